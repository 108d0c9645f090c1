# CONV_2D, on each path that integer libraries have: 1x1, 1xN, 3x3 and general kernels, with every remainder of their
# blocks of pixels and channels. `scale` is 0.073 / sqrt(terms of a sum), which gives results a deviation of about 4.
op: tflite.CONV_2D
vectors: ../../vectors/tflite/convolution.npz
lint: {ties: the cases without a bias have them}
attrs: {padding: $pad, stride_h: $sh, stride_w: $sw, dilation_h_factor: $dh, dilation_w_factor: $dw}
matrix:
  x, w, k, pad, sh, sw, dh, dw, scale:
    # 1x1
    - &pointwise [[1, 5, 7, 7], [33, 1, 1, 7], 33, SAME, 1, 1, 1, 1, 0.028]
    - &even [[2, 2, 4, 16], [8, 1, 1, 16], 8, VALID, 1, 1, 1, 1, 0.018]
    - [[1, 1, 1, 33], [259, 1, 1, 33], 259, SAME, 1, 1, 1, 1, 0.013]
    - [[1, 6, 5, 258], [1, 1, 1, 258], 1, SAME, 1, 1, 1, 1, 0.0045]
    - &strided [[3, 7, 9, 5], [7, 1, 1, 5], 7, SAME, 2, 2, 1, 1, 0.033]
    - [[2, 4, 11, 18], [6, 1, 1, 18], 6, VALID, 1, 3, 1, 1, 0.017]
    - [[2, 8, 3, 3], [2, 1, 1, 3], 2, SAME, 3, 1, 1, 1, 0.042]
    # 1xN and Nx1
    - &row [[2, 1, 11, 4], [5, 1, 3, 4], 5, SAME, 1, 1, 1, 1, 0.021]
    - [[1, 1, 18, 6], [9, 1, 5, 6], 9, SAME, 1, 2, 1, 1, 0.013]
    - [[3, 1, 9, 3], [4, 1, 4, 3], 4, VALID, 1, 1, 1, 1, 0.021]
    - [[2, 9, 2, 4], [3, 3, 1, 4], 3, SAME, 1, 1, 1, 1, 0.021]
    # 3x3. Many small batches give the last, odd pixel many values.
    - &square [[1, 5, 7, 3], [5, 3, 3, 3], 5, SAME, 1, 1, 1, 1, 0.014]
    - [[2, 8, 6, 8], [16, 3, 3, 8], 16, SAME, 2, 2, 1, 1, 0.0086]
    - &tails [[17, 3, 5, 2], [7, 3, 3, 2], 7, VALID, 1, 1, 1, 1, 0.017]
    # Unlike heights and widths, dilation, and a kernel larger than the image
    - &general [[2, 7, 10, 5], [3, 2, 5, 5], 3, SAME, 1, 2, 1, 1, 0.01]
    - [[1, 8, 5, 1], [17, 5, 2, 1], 17, SAME, 3, 1, 1, 1, 0.023]
    - &dilated [[2, 9, 8, 3], [5, 3, 2, 3], 5, SAME, 1, 1, 2, 3, 0.017]
    - [[1, 12, 11, 4], [2, 2, 3, 4], 2, VALID, 2, 3, 3, 2, 0.015]
    - [[3, 2, 3, 4], [1, 5, 4, 4], 1, SAME, 1, 1, 1, 1, 0.015]
    # Sums of 512 terms and more, where int16 kernels change to 64 bits
    - [[2, 2, 4, 128], [5, 2, 2, 128], 5, VALID, 1, 1, 1, 1, 0.0032]
    - [[3, 3, 5, 57], [7, 3, 3, 57], 7, VALID, 1, 1, 1, 1, 0.0032]
    - &long [[4, 2, 7, 101], [5, 2, 3, 101], 5, VALID, 1, 1, 1, 1, 0.003]
    # Groups
    - &grouped [[3, 5, 3, 6], [10, 3, 3, 3], 10, SAME, 1, 1, 1, 1, 0.016]
    - [[2, 5, 6, 12], [12, 2, 2, 4], 12, VALID, 1, 2, 1, 1, 0.018]
    - [[5, 3, 3, 10], [6, 1, 1, 5], 6, SAME, 1, 1, 1, 1, 0.033]
x-some: &some
  x, w, k, pad, sh, sw, dh, dw, scale: [*pointwise, *even, *strided, *row, *square, *tails, *general, *dilated, *long]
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
  - &w4 {dtype: int4, shape: $w, quant: {scale: {cycle: [0.17, 0.08, 0.27, 0.12, 0.37]}, axis: 0}, random: uniform, const: true, x-channels: $k}
  - &b4 {<<: *b8, random: {low: -700, high: 1400}}
  - &w1 {<<: *w8, quant: {scale: 0.0113}}
cases:
  - {name: int8, inputs: *int8, golden: *y8}
  - {name: int8_relu6, attrs: {fused_activation_function: RELU6}, inputs: *int8, golden: *six8}
  - {name: int8_no_bias, inputs: [*few8, *unit], golden: *counts8}
  - {name: int16, inputs: *int16, golden: *y16}
  - {name: int16_relu6, matrix: *some, attrs: {fused_activation_function: RELU6}, inputs: *int16, golden: *y16}
  - {name: int16_no_bias, matrix: *some, inputs: [*few16, *unit], golden: *counts16}
  - name: int16_int32_bias
    matrix: *some
    attrs: {fused_activation_function: RELU6}
    inputs: [*x16, *w16, {<<: *b16, dtype: int32}]
    golden: *y16
  - name: int16_int32_sum
    matrix: *some
    attrs: {quantized_bias_type: INT32}
    lint: {fault: 'the two accumulators differ by one step at ties, which only the profile tflite tells apart'}
    inputs: [*few16, *unit]
    golden: *counts16
  - {name: int4, attrs: {fused_activation_function: RELU6}, inputs: [*x8, *w4, *b4], golden: *six8}
  - {name: int4_no_bias, matrix: *some, inputs: [*x8, *w4], golden: *y8}
  - name: one_scale
    matrix: {"x, w, k, pad, sh, sw, dh, dw, scale": [*pointwise, *square, *grouped]}
    attrs: {fused_activation_function: RELU}
    inputs: [*x8, *w1, *b8]
    golden: *six8

  # One size away from a 1x1 or 1xN kernel's conditions, so that it must not be chosen.
  - name: near_misses
    matrix:
      x, w, k, pad, sh, sw, dh, dw, scale:
        - [[1, 5, 3, 4], [3, 2, 1, 4], 3, VALID, 1, 1, 1, 1, 0.026]
        - [[1, 3, 5, 4], [3, 1, 2, 4], 3, VALID, 1, 1, 1, 1, 0.026]
        - [[1, 5, 4, 4], [3, 1, 1, 4], 3, VALID, 2, 1, 1, 1, 0.036]
        - [[1, 4, 5, 4], [3, 1, 1, 4], 3, VALID, 1, 2, 1, 1, 0.036]
        - [[1, 2, 7, 4], [3, 1, 3, 4], 3, SAME, 1, 1, 1, 1, 0.021]
        - [[1, 1, 7, 4], [3, 2, 3, 4], 3, SAME, 1, 1, 1, 1, 0.021]
        - [[1, 1, 9, 4], [3, 1, 3, 4], 3, SAME, 1, 1, 1, 2, 0.021]
        - [[1, 1, 9, 5], [3, 1, 3, 5], 3, SAME, 1, 2, 1, 1, 0.019]
        - [[1, 1, 9, 8], [4, 1, 3, 4], 4, SAME, 1, 1, 1, 1, 0.021]
    inputs: *int8
    golden: *y8

  # An offset of 128 does not fit int8, and the largest products overflow a 16-bit pair sum.
  - name: int8_limits
    matrix:
      x, w, k, pad, sh, sw, dh, dw, scale: [*pointwise, *row, *square, *grouped]
      zero: [-128, 127]
    inputs:
      - {<<: *x8, quant: {scale: $scale, zero_point: $zero}, random: edges}
      - {<<: *w8, random: {kind: edges, low: -127, high: 127}}
      - *b8
    golden: {dtype: int8, quant: {scale: 0.3, zero_point: 9}, data: frozen}

  # The sums pass 2^31, and so does the bias.
  - name: int16_limits
    attrs: {padding: VALID, stride_h: 1, stride_w: 1, dilation_h_factor: 1, dilation_w_factor: 1}
    matrix:
      x, w: [[[1, 2, 6, 101], [5, 2, 3, 101]], [[1, 2, 7, 101], [5, 2, 3, 101]], [[1, 2, 2, 600], [5, 1, 1, 600]]]
    inputs:
      - {dtype: int16, shape: $x, quant: {scale: 1.0e-5}, random: {low: -32768, high: -30000}}
      - {<<: *w16, random: {low: 120, high: 127}}
      - {dtype: int64, shape: [5], random: {low: -9000000000, high: 9000000000}, const: true}
    golden: *y16

  - name: float32
    attrs: {fused_activation_function: $activation}
    matrix:
      x, w, k, pad, sh, sw, dh, dw, activation:
        - [[1, 3, 5, 7], [9, 1, 1, 7], 9, SAME, 1, 1, 1, 1, NONE]
        - [[2, 8, 6, 3], [5, 3, 3, 3], 5, SAME, 2, 2, 1, 1, RELU]
        - [[2, 9, 8, 6], [4, 3, 2, 3], 4, VALID, 1, 2, 2, 3, RELU_N1_TO_1]
    inputs: [{shape: $x, random: uniform}, {shape: $w, random: uniform}, {shape: [$k], random: uniform}]
    golden: frozen
