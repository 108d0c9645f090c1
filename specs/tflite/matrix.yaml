# FULLY_CONNECTED. Kernels take two to four units at a time, and have one form for each of: one scale, a scale for each
# unit, and weights with a zero point. `scale` is as in convolution.yaml.
op: tflite.FULLY_CONNECTED
vectors: ../../vectors/tflite/matrix.npz
lint: {ties: the cases without a bias have them}
matrix:
  x, w, k, scale:
    - [[1, 7], [35, 7], 35, 0.028]
    - &odd [[33, 7], [5, 7], 5, 0.028]
    - &even [[9, 16], [12, 16], 12, 0.018]
    - [[24, 1], [3, 1], 3, 0.07]
    - [[16, 18], [1, 18], 1, 0.017]
    - [[12, 35], [2, 35], 2, 0.012]
    - &flattened [[4, 3, 3, 7], [7, 63], 7, 0.0092]
    - [[1, 4], [259, 4], 259, 0.036]
    - &long [[5, 531], [11, 531], 11, 0.0032]
x-some: &some
  x, w, k, scale: [*odd, *even, *flattened, *long]
x-int8: &int8
  - &x8 {dtype: int8, shape: $x, quant: {scale: $scale, zero_point: -7}, random: uniform}
  - &w8
    dtype: int8
    shape: $w
    quant: {scale: {cycle: [0.01, 0.0047, 0.0163, 0.0071, 0.0219, 0.0034, 0.0118]}, axis: 0}
    random: {low: -127, high: 127}
    const: true
  - &b8 {dtype: int32, shape: [$k], random: {low: -12000, high: 24000}, const: true}
x-int16: &int16
  - &x16 {dtype: int16, shape: $x, quant: {scale: $scale}, random: uniform}
  - &w16 {<<: *w8, quant: {scale: {cycle: [3.9e-5, 1.8e-5, 6.4e-5, 2.8e-5, 8.6e-5, 1.3e-5, 4.6e-5]}, axis: 0}}
  - &b16 {dtype: int64, shape: [$k], random: {low: -3000000, high: 6000000}, const: true}
# Small operands and multipliers near 1, so that one count of the accumulator shows, and many results are ties.
x-counts:
  - &few8 {dtype: int8, shape: $x, quant: {scale: $scale, zero_point: 3}, random: {low: 1, high: 5}}
  - &few16 {dtype: int16, shape: $x, quant: {scale: $scale}, random: {low: -40, high: 40}}
  - &unit {<<: *w8, quant: {scale: {cycle: [1, 0.5, 1.5, 0.375, 2.3]}, axis: 0}, random: {low: -2, high: 2}, x-channels: $k}
x-outputs:
  - &y8 {dtype: int8, quant: {scale: 0.07, zero_point: -11}, data: frozen}
  - &six8 {dtype: int8, quant: {scale: 0.04, zero_point: -70}, data: frozen}
  - &counts8 {dtype: int8, quant: {scale: $scale, zero_point: 5}, data: frozen}
  - &y16 {dtype: int16, quant: {scale: 0.00027}, data: frozen}
  - &counts16 {dtype: int16, quant: {scale: $scale}, data: frozen}
x-others:
  - &w4 {dtype: int4, shape: $w, quant: {scale: 0.17}, random: uniform, const: true, x-channels: $k}
  - &b4 {<<: *b8, random: {low: -700, high: 1400}}
  - &w1 {<<: *w8, quant: {scale: 0.0113}}
  - &w16_1 {<<: *w8, quant: {scale: 4.4e-5}}
  - &offset {<<: *w8, quant: {scale: 0.0113, zero_point: -9}}
  - &unit_1 {<<: *unit, quant: {scale: 0.75}}
x-relu6: &relu6 {fused_activation_function: RELU6}
cases:
  - {name: int8, inputs: [*x8, *w1, *b8], golden: *y8}
  - {name: int8_relu6, matrix: *some, attrs: *relu6, inputs: [*x8, *w1, *b8], golden: *six8}
  - {name: int8_no_bias, matrix: *some, inputs: [*few8, {<<: *unit, quant: {scale: 1.25}}], golden: *counts8}
  - {name: per_channel, inputs: *int8, golden: *y8}
  - {name: per_channel_relu6, matrix: *some, attrs: *relu6, inputs: *int8, golden: *six8}
  - {name: per_channel_no_bias, matrix: *some, inputs: [*few8, *unit], golden: *counts8}
  - {name: filter_offset, matrix: *some, inputs: [*x8, *offset, *b8], golden: *y8}
  - {name: filter_offset_relu6, matrix: *some, attrs: *relu6, inputs: [*x8, *offset, *b8], golden: *six8}
  - name: filter_offset_no_bias
    matrix: *some
    inputs: [*few8, {<<: *unit, quant: {scale: 0.75, zero_point: 1}, random: {low: -1, high: 3}}]
    golden: *counts8
  # TFLite's own kernels ignore this zero point, and CMSIS-NN's take it. The goldens are onnx.reference's.
  - name: per_channel_offset
    matrix: *some
    attrs: *relu6
    skip: &symmetric {litert: per-channel weights must be symmetric, tflite-micro: per-channel weights must be symmetric}
    inputs: [*x8, {<<: *w8, quant: {scale: {cycle: [0.01, 0.0047, 0.0163, 0.0071]}, zero_point: 6, axis: 0}}, *b8]
    golden: *six8
  - name: per_channel_offset_no_bias
    matrix: *some
    skip: *symmetric
    inputs: [*few8, {<<: *unit, quant: {scale: {cycle: [1, 0.5, 1.5, 2.3]}, zero_point: -1, axis: 0}}]
    golden: *counts8
  - {name: int4, attrs: *relu6, inputs: [*x8, *w4, *b4], golden: *six8}
  - {name: int4_no_bias, matrix: *some, inputs: [*x8, *w4], golden: *y8}
  - {name: int16, inputs: [*x16, *w16_1, *b16], golden: *y16}
  - {name: int16_relu6, matrix: *some, attrs: *relu6, inputs: [*x16, *w16_1, *b16], golden: *y16}
  - {name: int16_no_bias, matrix: *some, inputs: [*few16, *unit_1], golden: *counts16}
  - {name: int16_per_channel, matrix: *some, inputs: *int16, golden: *y16}
  - {name: int16_int32_bias, matrix: *some, inputs: [*x16, *w16_1, {<<: *b16, dtype: int32}], golden: *y16}

  - name: int8_limits
    matrix: {"x, w, k, scale": [*odd, *long], zero: [-128, 127]}
    inputs:
      - {<<: *x8, quant: {scale: $scale, zero_point: $zero}, random: edges}
      - {<<: *w1, random: {kind: edges, low: -127, high: 127}}
      - *b8
    golden: {dtype: int8, quant: {scale: 0.3, zero_point: 9}, data: frozen}

  # The sums pass 2^31, and so does the bias.
  - name: int16_limits
    matrix: {w: [[5, 600]]}
    inputs:
      - {dtype: int16, shape: [2, 600], quant: {scale: 1.0e-5}, random: {low: -32768, high: -30000}}
      - {<<: *w16_1, random: {low: 120, high: 127}}
      - {dtype: int64, shape: [5], random: {low: -9000000000, high: 9000000000}, const: true}
    golden: *y16

  # A multiplier near 1, whose top 16 bits round up past int16.
  - name: int16_full_multiplier
    matrix: {"x, w, k, scale": [[[8, 5], [3, 5], 3, 0.25]]}
    inputs: [{<<: *x16, random: {low: -6000, high: 6000}}, {<<: *unit, quant: {scale: 0.999999}}]
    golden: *counts16

  - name: float32
    attrs: {keep_num_dims: $keep, fused_activation_function: $activation}
    matrix: {"keep, activation": [[false, NONE], [true, RELU_N1_TO_1]]}
    inputs: [{shape: [2, 3, 7], random: uniform}, {shape: [5, 7], random: uniform}, {shape: [5], random: uniform}]
    golden: frozen

  - name: batched
    op: tflite.BATCH_MATMUL
    attrs: {adj_x: $adj_x, adj_y: $adj_y}
    matrix:
      x, y, adj_x, adj_y:
        - [[2, 5, 17], [2, 17, 7], false, false]
        - [[3, 4, 16], [9, 16], false, true]
        - [[2, 1, 19, 3], [3, 19, 2], true, false]
        - [[15, 6], [2, 5, 15], true, true]
      dtype, first, second, result:
        - [int8, {scale: 0.02, zero_point: -7}, {scale: 0.009, zero_point: 4}, {scale: 0.07, zero_point: -11}]
        - [int16, {scale: 8.0e-5}, {scale: 3.5e-5}, {scale: 0.00027}]
    inputs:
      - {dtype: $dtype, shape: $x, quant: $first, random: uniform}
      - {dtype: $dtype, shape: $y, quant: $second, random: uniform}
    golden: {dtype: $dtype, quant: $result, data: frozen}
