# DEPTHWISE_CONV_2D. Libraries choose a kernel by the depth multiplier `m`, the batch, dilation and a 3x3 window, and
# take channels in blocks of up to 124. `scale` is as in convolution.yaml.
op: tflite.DEPTHWISE_CONV_2D
vectors: ../../vectors/tflite/depthwise.npz
lint: {ties: the cases without a bias have them}
attrs: {depth_multiplier: $m, padding: $pad, stride_h: $sh, stride_w: $sw, dilation_h_factor: $dh, dilation_w_factor: $dw}
matrix:
  x, w, k, m, pad, sh, sw, dh, dw, scale:
    # 3x3
    - &square [[1, 6, 7, 11], [1, 3, 3, 11], 11, 1, SAME, 1, 1, 1, 1, 0.024]
    - [[1, 8, 7, 8], [1, 3, 3, 8], 8, 1, SAME, 2, 2, 1, 1, 0.024]
    - [[1, 7, 10, 5], [1, 3, 3, 5], 5, 1, SAME, 2, 3, 1, 1, 0.024]
    - [[1, 9, 6, 3], [1, 3, 3, 3], 3, 1, VALID, 2, 1, 1, 1, 0.024]
    - [[1, 1, 2, 259], [1, 3, 3, 259], 259, 1, SAME, 1, 1, 1, 1, 0.04]
    - [[1, 5, 1, 6], [1, 3, 3, 6], 6, 1, SAME, 1, 1, 1, 1, 0.04]
    - &batched [[3, 4, 5, 5], [1, 3, 3, 5], 5, 1, SAME, 1, 1, 1, 1, 0.024]
    # Other windows
    - &general [[1, 7, 6, 7], [1, 5, 2, 7], 7, 1, SAME, 1, 2, 1, 1, 0.023]
    - [[1, 5, 8, 17], [1, 3, 5, 17], 17, 1, SAME, 2, 1, 1, 1, 0.02]
    - [[1, 4, 3, 125], [1, 4, 3, 125], 125, 1, VALID, 1, 1, 1, 1, 0.021]
    - [[1, 1, 13, 4], [1, 1, 4, 4], 4, 1, SAME, 1, 1, 1, 1, 0.036]
    - [[1, 23, 24, 3], [1, 23, 23, 3], 3, 1, VALID, 1, 1, 1, 1, 0.0032]
    # Depth multipliers
    - &four [[1, 6, 5, 3], [1, 3, 4, 12], 12, 4, SAME, 1, 1, 1, 1, 0.022]
    - [[1, 9, 7, 2], [1, 5, 2, 16], 16, 8, SAME, 2, 3, 1, 1, 0.023]
    - [[1, 7, 9, 1], [1, 4, 3, 12], 12, 12, VALID, 1, 2, 1, 1, 0.021]
    - [[2, 4, 4, 2], [1, 2, 2, 8], 8, 4, SAME, 1, 1, 1, 1, 0.036]
    - &three [[1, 5, 6, 3], [1, 3, 3, 9], 9, 3, SAME, 1, 1, 1, 1, 0.024]
    - [[2, 7, 5, 5], [1, 2, 3, 10], 10, 2, VALID, 2, 1, 1, 1, 0.03]
    # Dilation
    - &dilated [[2, 9, 10, 3], [1, 3, 4, 3], 3, 1, SAME, 1, 1, 2, 3, 0.026]
    - [[1, 8, 7, 4], [1, 3, 3, 4], 4, 1, SAME, 1, 1, 3, 1, 0.027]
    - [[1, 6, 9, 2], [1, 3, 3, 8], 8, 4, SAME, 1, 2, 1, 2, 0.026]
    - [[1, 7, 6, 1], [1, 3, 2, 4], 4, 4, VALID, 1, 1, 2, 1, 0.03]
    - [[1, 5, 8, 5], [1, 3, 3, 5], 5, 1, SAME, 1, 1, 1, 2, 0.026]
x-some: &some
  x, w, k, m, pad, sh, sw, dh, dw, scale: [*square, *batched, *general, *four, *three, *dilated]
x-int8: &int8
  - &x8 {dtype: int8, shape: $x, quant: {scale: $scale, zero_point: -7}, random: uniform}
  - &w8
    dtype: int8
    shape: $w
    quant: {scale: {cycle: [0.01, 0.0047, 0.0163, 0.0071, 0.0219, 0.0034, 0.0118]}, axis: 3}
    random: {low: -127, high: 127}
    const: true
  - &b8 {dtype: int32, shape: [$k], random: {low: -12000, high: 24000}, const: true}
x-int16: &int16
  - &x16 {dtype: int16, shape: $x, quant: {scale: $scale}, random: uniform}
  - &w16 {<<: *w8, quant: {scale: {cycle: [3.9e-5, 1.8e-5, 6.4e-5, 2.8e-5, 8.6e-5, 1.3e-5, 4.6e-5]}, axis: 3}}
  - &b16 {dtype: int64, shape: [$k], random: {low: -3000000, high: 6000000}, const: true}
# Small operands and multipliers near 1, so that one count of the accumulator shows, and many results are ties.
x-counts:
  - &few8 {dtype: int8, shape: $x, quant: {scale: $scale, zero_point: 3}, random: {low: 1, high: 5}}
  - &few16 {dtype: int16, shape: $x, quant: {scale: $scale}, random: {low: -40, high: 40}}
  - &unit {<<: *w8, quant: {scale: {cycle: [1, 0.5, 1.5, 0.375, 2.3]}, axis: 3}, random: {low: -2, high: 2}, x-channels: $k}
x-outputs:
  - &y8 {dtype: int8, quant: {scale: 0.07, zero_point: -11}, data: frozen}
  - &six8 {dtype: int8, quant: {scale: 0.04, zero_point: -70}, data: frozen}
  - &counts8 {dtype: int8, quant: {scale: $scale, zero_point: 5}, data: frozen}
  - &y16 {dtype: int16, quant: {scale: 0.00027}, data: frozen}
  - &counts16 {dtype: int16, quant: {scale: $scale}, data: frozen}
x-others:
  - &w4 {dtype: int4, shape: $w, quant: {scale: {cycle: [0.17, 0.08, 0.27, 0.12, 0.37]}, axis: 3}, random: uniform, const: true, x-channels: $k}
  - &b4 {<<: *b8, random: {low: -700, high: 1400}}
  - &w1 {<<: *w8, quant: {scale: 0.0113}}
cases:
  - {name: int8, inputs: *int8, golden: *y8}
  - {name: int8_relu6, attrs: {fused_activation_function: RELU6}, inputs: *int8, golden: *six8}
  - {name: int8_no_bias, inputs: [*few8, *unit], golden: *counts8}
  - {name: int16, inputs: *int16, golden: *y16}
  - {name: int16_relu6, matrix: *some, attrs: {fused_activation_function: RELU6}, inputs: *int16, golden: *y16}
  - {name: int16_no_bias, matrix: *some, inputs: [*few16, *unit], golden: *counts16}
  - {name: int4, attrs: {fused_activation_function: RELU6}, inputs: [*x8, *w4, *b4], golden: *six8}
  - {name: int4_no_bias, matrix: *some, inputs: [*x8, *w4], golden: *y8}
  - name: one_scale
    matrix: {"x, w, k, m, pad, sh, sw, dh, dw, scale": [*square, *four]}
    attrs: {fused_activation_function: RELU}
    inputs: [*x8, *w1, *b8]
    golden: *six8

  # One size away from the conditions of a 3x3 kernel, or of one for multipliers of 4, so that it must not be chosen.
  - name: near_misses
    matrix:
      x, w, k, m, pad, sh, sw, dh, dw, scale:
        - [[1, 4, 5, 5], [1, 3, 4, 5], 5, 1, SAME, 1, 1, 1, 1, 0.024]
        - [[1, 4, 5, 5], [1, 3, 2, 5], 5, 1, SAME, 1, 1, 1, 1, 0.03]
        - [[1, 5, 4, 5], [1, 4, 3, 5], 5, 1, SAME, 1, 1, 1, 1, 0.024]
        - [[1, 5, 4, 5], [1, 2, 3, 5], 5, 1, SAME, 1, 1, 1, 1, 0.03]
        - [[2, 4, 3, 5], [1, 3, 3, 5], 5, 1, SAME, 1, 1, 1, 1, 0.024]
        - [[1, 4, 5, 3], [1, 3, 3, 6], 6, 2, SAME, 1, 1, 1, 1, 0.024]
        - [[1, 6, 4, 5], [1, 3, 3, 5], 5, 1, VALID, 1, 1, 2, 1, 0.024]
        - [[1, 4, 6, 5], [1, 3, 3, 5], 5, 1, VALID, 1, 1, 1, 2, 0.024]
        - [[1, 4, 3, 2], [1, 2, 2, 10], 10, 5, SAME, 1, 1, 1, 1, 0.036]
        - [[1, 4, 3, 2], [1, 2, 2, 12], 12, 6, SAME, 1, 1, 1, 1, 0.036]
    inputs: *int8
    golden: *y8

  - name: int8_limits
    matrix:
      x, w, k, m, pad, sh, sw, dh, dw, scale: [*square, *general, *four]
      zero: [-128, 127]
    inputs:
      - {<<: *x8, quant: {scale: $scale, zero_point: $zero}, random: edges}
      - {<<: *w8, random: {kind: edges, low: -127, high: 127}}
      - *b8
    golden: {dtype: int8, quant: {scale: 0.3, zero_point: 9}, data: frozen}

  # The sums pass 2^31, and so does the bias.
  - name: int16_limits
    matrix:
      x, w, m, pad, sh, sw, dh, dw: [[[1, 25, 26, 3], [1, 24, 25, 3], 1, VALID, 1, 1, 1, 1]]
    inputs:
      - {dtype: int16, shape: $x, quant: {scale: 1.0e-5}, random: {low: -32768, high: -30000}}
      - {<<: *w16, random: {low: 120, high: 127}}
      - {dtype: int64, shape: [3], random: {low: -9000000000, high: 9000000000}, const: true}
    golden: *y16

  - name: float32
    attrs: {fused_activation_function: $activation}
    matrix:
      x, w, k, m, pad, sh, sw, dh, dw, activation:
        - [[1, 6, 7, 5], [1, 3, 3, 5], 5, 1, SAME, 2, 2, 1, 1, NONE]
        - [[2, 9, 8, 3], [1, 3, 2, 6], 6, 2, VALID, 1, 2, 2, 3, RELU_N1_TO_1]
    inputs: [{shape: $x, random: uniform}, {shape: $w, random: uniform}, {shape: [$k], random: uniform}]
    golden: frozen
