# Layers with state. Each starts from a state that is not zero, and its last state is checked too.
vectors: ../../vectors/tflite/recurrent.npz
x-sizes: &sizes
  x, w, r, units, state, major:
    - [[1, 6, 7], [5, 7], [5, 5], 5, [1, 5], false]
    - [[3, 4, 16], [8, 16], [8, 8], 8, [3, 8], false]
    - [[5, 2, 9], [19, 9], [19, 19], 19, [2, 19], true]
cases:
  - name: lstm
    op: tflite.UNIDIRECTIONAL_SEQUENCE_LSTM
    attrs: {time_major: $major, cell_clip: $clip}
    matrix:
      <<: *sizes
      dtype, input, hidden, bias, reach:
        - [int8, {scale: 0.008, zero_point: -7}, {scale: 0.0074, zero_point: 5}, int32, 9000]
        - [int16, {scale: 0.000031}, {scale: 0.000029}, int64, 2000000]
      # Cell states finer and coarser than the gates' 12 fraction bits take different shifts.
      bits, clip: [[12, 0], [14, 0.9], [11, 10]]
    x-weights:
      - &w {dtype: int8, shape: $w, random: {low: -127, high: 127}, const: true}
      - &r {<<: *w, shape: $r}
      - &b {dtype: $bias, shape: [$units], random: {std: $reach, mean: 0}, const: true}
    inputs:
      - {dtype: $dtype, shape: $x, quant: $input, random: uniform}
      - {<<: *w, quant: {scale: 0.0071}}
      - {<<: *w, quant: {scale: 0.0093}}
      - {<<: *w, quant: {scale: 0.0058}}
      - {<<: *w, quant: {scale: 0.0112}}
      - {<<: *r, quant: {scale: 0.0049}}
      - {<<: *r, quant: {scale: 0.0067}}
      - {<<: *r, quant: {scale: 0.0083}}
      - {<<: *r, quant: {scale: 0.0036}}
      - null
      - null
      - null
      - *b
      - *b
      - *b
      - *b
      - null
      - null
      - {dtype: $dtype, shape: $state, quant: $hidden, random: normal}
      - {dtype: int16, shape: $state, quant: {fraction_bits: $bits}, random: {low: -4000, high: 4000}}
    golden:
      - {dtype: $dtype, quant: $hidden, data: frozen}
      - {dtype: $dtype, quant: $hidden, data: frozen}
      - {dtype: int16, quant: {fraction_bits: $bits}, data: frozen}

  - name: lstm_float32
    op: tflite.UNIDIRECTIONAL_SEQUENCE_LSTM
    attrs: {time_major: $major, cell_clip: $clip}
    matrix: {<<: *sizes, clip: [0, 0.6]}
    x-tensors:
      - &fx {shape: $x, random: uniform}
      - &fw {shape: $w, random: {std: 0.4}, const: true}
      - &fr {shape: $r, random: {std: 0.3}, const: true}
      - &fb {shape: [$units], random: uniform, const: true}
      - &fs {shape: $state, random: uniform}
    inputs: [*fx, *fw, *fw, *fw, *fw, *fr, *fr, *fr, *fr, null, null, null, *fb, *fb, *fb, *fb, null, null, *fs, *fs]
    golden: [frozen, frozen, frozen]

  - name: svdf
    op: tflite.SVDF
    lint: {ties: 'the kernel rounds the state first, so a tie in the exact result is none of its own'}
    attrs: {rank: $rank}
    matrix:
      x, features, times, units, state, rank:
        - [[1, 7], [9, 7], [9, 5], 9, [1, 45], 1]
        - [[3, 16], [8, 16], [8, 8], 4, [3, 64], 2]
        - [[2, 35], [15, 35], [15, 3], 5, [2, 45], 3]
        - [[4, 18], [7, 18], [7, 1], 7, [4, 7], 1]
      dtype, memory, weight, reach:
        - [int8, {scale: 0.033}, {scale: 0.0081}, 127]
        - [int16, {scale: 0.00013}, {scale: 0.002}, 512]
    inputs:
      - {dtype: int8, shape: $x, quant: {scale: 0.008, zero_point: -7}, random: uniform}
      - {dtype: int8, shape: $features, quant: {scale: 0.011}, random: {low: -127, high: 127}, const: true}
      - {dtype: $dtype, shape: $times, quant: $weight, random: {low: -127, high: $reach}, const: true}
      - {dtype: int32, shape: [$units], random: {low: -9000, high: 9000}, const: true}
      - {dtype: $dtype, shape: $state, quant: $memory, random: uniform}
    golden:
      - {dtype: int8, quant: {scale: 0.08, zero_point: -11}, data: frozen}
      - {dtype: $dtype, quant: $memory, data: frozen}

  - name: svdf_float32
    op: tflite.SVDF
    attrs: {rank: 2, fused_activation_function: RELU}
    inputs:
      - {shape: [3, 7], random: uniform}
      - {shape: [10, 7], random: uniform, const: true}
      - {shape: [10, 4], random: uniform, const: true}
      - {shape: [5], random: uniform, const: true}
      - {shape: [3, 40], random: uniform}
    golden: [frozen, frozen]
