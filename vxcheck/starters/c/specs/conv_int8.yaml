# An int8 convolution with per-channel weights. vxcheck computes the goldens and derives the tolerance.
op: Conv
inputs:
  X: {dtype: int8, shape: $image, quant: {scale: 0.05, zero_point: -3}, random: uniform}
  W: {dtype: int8, shape: [3, 4, 3, 3], quant: {scale: [0.01, 0.02, 0.005], axis: 0}, random: uniform, const: true}
  B: {dtype: int32, shape: [3], quant: {scale: [0.0005, 0.001, 0.00025], axis: 0}, data: [900, -2000, 31], const: true}
golden: {dtype: int8, quant: {scale: 0.5, zero_point: 5}, data: reference}
lint: {ties: "the scales are like a real network's, and a kernel may round a tie either way"}
cases:
  - name: explicit_pads
    attrs: {strides: $strides, pads: $pads, dilations: $dilations}
    matrix:
      image: [[1, 4, 7, 9], [2, 4, 6, 17]]
      strides, dilations: [[[1, 1], [1, 1]], [[2, 1], [1, 2]]]
      pads: [[0, 0, 0, 0], [1, 2, 0, 1]]
  - name: same
    attrs: {strides: [2, 2], auto_pad: $side}
    matrix:
      image: [[1, 4, 8, 5]]
      side: [SAME_UPPER, SAME_LOWER]
