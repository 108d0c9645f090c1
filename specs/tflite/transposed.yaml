# TRANSPOSE_CONV. Libraries scatter rows of the input, four pixels at a time, or above about 16 input channels run a
# convolution with the filter reversed. `scale` is as in convolution.yaml.
op: tflite.TRANSPOSE_CONV
vectors: ../../vectors/tflite/transposed.npz
lint: {ties: the cases without a bias have them}
attrs: {padding: $pad, stride_h: $sh, stride_w: $sw}
matrix:
  y, w, x, k, pad, sh, sw, scale:
    - &square [[1, 8, 14, 3], [3, 3, 3, 5], [1, 4, 7, 5], 3, SAME, 2, 2, 0.022]
    - [[2, 6, 22, 2], [2, 4, 4, 4], [2, 3, 11, 4], 2, SAME, 2, 2, 0.018]
    - &unstrided [[2, 5, 7, 5], [5, 5, 3, 3], [2, 5, 7, 3], 5, SAME, 1, 1, 0.012]
    - [[1, 4, 6, 2], [2, 7, 2, 1], [1, 4, 6, 1], 2, SAME, 1, 1, 0.026]
    - &valid [[3, 9, 11, 4], [4, 5, 3, 2], [3, 3, 5, 2], 4, VALID, 2, 2, 0.028]
    - [[2, 8, 5, 3], [3, 2, 3, 7], [2, 3, 3, 7], 3, VALID, 3, 1, 0.02]
    - [[1, 9, 6, 2], [2, 2, 1, 3], [1, 3, 3, 3], 2, SAME, 3, 2, 0.042]
    - [[1, 3, 12, 3], [3, 3, 5, 6], [1, 3, 4, 6], 3, SAME, 1, 3, 0.014]
    - [[1, 2, 12, 2], [2, 1, 2, 3], [1, 2, 4, 3], 2, SAME, 1, 3, 0.042]
    - [[1, 4, 3, 9], [9, 4, 3, 16], [1, 1, 1, 16], 9, VALID, 1, 1, 0.018]
    # A filter that is larger than the image
    - [[2, 1, 9, 3], [3, 3, 7, 2], [2, 1, 9, 2], 3, SAME, 1, 1, 0.02]
    - [[2, 2, 3, 3], [3, 7, 2, 5], [2, 2, 3, 5], 3, SAME, 1, 1, 0.016]
    # An output that the stride does not divide
    - [[1, 7, 5, 3], [3, 3, 3, 4], [1, 4, 3, 4], 3, SAME, 2, 2, 0.024]
    - [[1, 8, 6, 2], [2, 3, 3, 3], [1, 3, 2, 3], 2, VALID, 2, 2, 0.03]
    # Many input channels
    - &deep [[2, 6, 8, 5], [5, 3, 4, 17], [2, 3, 4, 17], 5, SAME, 2, 2, 0.01]
    - [[2, 5, 7, 4], [4, 3, 3, 18], [2, 3, 3, 18], 4, VALID, 1, 2, 0.01]
    - [[1, 6, 5, 3], [3, 5, 2, 20], [1, 3, 5, 20], 3, SAME, 2, 1, 0.008]
    - [[1, 3, 5, 2], [2, 3, 5, 33], [1, 3, 5, 33], 2, SAME, 1, 1, 0.004]
    # Just outside the reversed form, with rows that need more scratch memory than it would
    - [[1, 6, 18, 7], [7, 4, 3, 17], [1, 2, 9, 17], 7, SAME, 3, 2, 0.013]
    - [[1, 4, 21, 6], [6, 3, 4, 19], [1, 2, 7, 19], 6, SAME, 2, 3, 0.012]
    - [[1, 4, 14, 7], [7, 2, 3, 16], [1, 2, 7, 16], 7, SAME, 2, 2, 0.015]
x-some: &some
  y, w, x, k, pad, sh, sw, scale: [*square, *unstrided, *valid, *deep]
x-shape: &shape {dtype: int32, data: $y, const: true}
x-int8:
  - &x8 {dtype: int8, shape: $x, quant: {scale: $scale, zero_point: -7}, random: uniform}
  - &w8
    dtype: int8
    shape: $w
    quant: {scale: {cycle: [0.01, 0.0047, 0.0163, 0.0071, 0.0219, 0.0034, 0.0118]}, axis: 0}
    random: {low: -127, high: 127}
    const: true
  - &b8 {dtype: int32, shape: [$k], random: {low: -12000, high: 24000}, const: true}
x-int16:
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
cases:
  - {name: int8, inputs: [*shape, *w8, *x8, *b8], golden: *y8}
  - {name: int8_relu6, attrs: {fused_activation_function: RELU6}, inputs: [*shape, *w8, *x8, *b8], golden: *six8}
  - {name: int8_no_bias, inputs: [*shape, *unit, *few8], golden: *counts8}
  - {name: int16, matrix: *some, inputs: [*shape, *w16, *x16, *b16], golden: *y16}
  - {name: int16_no_bias, matrix: *some, inputs: [*shape, *unit, *few16], golden: *counts16}
  - name: float32
    attrs: {fused_activation_function: $activation}
    matrix:
      y, w, x, k, pad, sh, sw, activation:
        - [[1, 7, 6, 3], [3, 3, 4, 4], [1, 4, 3, 4], 3, SAME, 2, 2, NONE]
        - [[2, 8, 5, 3], [3, 2, 3, 7], [2, 3, 3, 7], 3, VALID, 3, 1, RELU_N1_TO_1]
    inputs: [*shape, {shape: $w, random: uniform}, {shape: $x, random: uniform}, {shape: [$k], random: uniform}]
    golden: frozen
