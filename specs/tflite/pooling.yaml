# Pools. Kernels take channels in blocks, and may clamp each batch's results as one run, which has its own remainder.
vectors: ../../vectors/tflite/pooling.npz
attrs: {filter_height: $kh, filter_width: $kw, stride_h: $sh, stride_w: $sw, padding: $pad}
x-windows: &windows
  x, kh, kw, sh, sw, pad:
    - [[1, 8, 6, 8], 2, 2, 2, 2, VALID]
    - &padded [[2, 5, 7, 7], 3, 3, 1, 1, SAME]
    - [[1, 8, 10, 5], 3, 4, 2, 3, SAME]
    - [[2, 9, 5, 2], 5, 2, 3, 1, SAME]
    - &tails [[24, 1, 4, 5], 1, 2, 1, 1, VALID]
    - [[3, 7, 5, 1], 2, 1, 1, 2, VALID]
    - [[2, 2, 3, 3], 4, 7, 1, 1, SAME]
    - &lone [[2, 3, 4, 35], 1, 1, 2, 1, SAME]
    - [[1, 3, 2, 259], 3, 2, 1, 1, VALID]
x-some: &some
  x, kh, kw, sh, sw, pad: [*padded, *tails, *lone]
inputs: [{dtype: $dtype, shape: $x, quant: $quant, random: uniform}]
golden: {dtype: $dtype, quant: $quant, data: frozen}
cases:
  # At a zero point of -128, a tie that goes away from 0 differs from one that goes away from the zero point.
  - name: average
    op: tflite.AVERAGE_POOL_2D
    matrix: &plain
      <<: *windows
      dtype, quant: [[int8, {scale: 0.05, zero_point: -128}], [int16, {scale: 0.0002}]]
  - {name: maximum, op: tflite.MAX_POOL_2D, matrix: *plain}
  - name: average_clamped
    op: tflite.AVERAGE_POOL_2D
    attrs: {fused_activation_function: RELU_N1_TO_1}
    matrix:
      <<: *some
      dtype, quant: [[int8, {scale: 0.025, zero_point: 5}], [int16, {scale: 0.0001}]]
  - name: maximum_clamped
    lint: &unrounded {ties: nothing is rounded}
    op: tflite.MAX_POOL_2D
    attrs: {fused_activation_function: RELU_N1_TO_1}
    matrix:
      <<: *some
      dtype, quant: [[int8, {scale: 0.014, zero_point: 45}], [int16, {scale: 0.00004}]]
    inputs: [{dtype: $dtype, shape: $x, quant: $quant, random: edges}]
  - name: maximum_relu6
    lint: *unrounded
    op: tflite.MAX_POOL_2D
    attrs: {fused_activation_function: RELU6}
    matrix:
      <<: *some
      dtype, quant: [[int8, {scale: 0.06, zero_point: 3}], [int16, {scale: 0.00024}]]

  # Padding must not win over the lowest values, nor count in their mean. The largest window's sum passes 16 bits.
  - name: lowest
    op: $op
    matrix:
      op: [tflite.AVERAGE_POOL_2D, tflite.MAX_POOL_2D]
      x, kh, kw, sh, sw, pad: [[[1, 3, 5, 5], 2, 3, 1, 1, SAME], [[1, 17, 17, 5], 17, 17, 9, 9, SAME]]
      dtype, quant, low, high:
        - [int8, {scale: 0.05, zero_point: 20}, -128, -100]
        - [int16, {scale: 0.0002}, -32768, -30000]
    inputs: [{dtype: $dtype, shape: $x, quant: $quant, random: {low: $low, high: $high}}]

  # Sums of -1, 0 and 1, where rounding changes direction.
  - name: near_zero
    op: tflite.AVERAGE_POOL_2D
    matrix:
      x, kh, kw, sh, sw, pad: [[[1, 5, 6, 5], 2, 2, 1, 1, SAME]]
      dtype, quant: [[int8, {scale: 0.05, zero_point: 20}], [int16, {scale: 0.0002}]]
    inputs: [{dtype: $dtype, shape: $x, quant: $quant, random: {low: -2, high: 2}}]

  - name: float32
    op: $op
    attrs: {fused_activation_function: $activation}
    matrix:
      op: [tflite.AVERAGE_POOL_2D, tflite.MAX_POOL_2D, tflite.L2_POOL_2D]
      x, kh, kw, sh, sw, pad, activation:
        - [[1, 8, 10, 3], 3, 4, 2, 3, SAME, NONE]
        - [[2, 4, 5, 5], 1, 2, 2, 1, VALID, RELU_N1_TO_1]
    inputs: [{shape: $x, random: normal}]
    golden: frozen
