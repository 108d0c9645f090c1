# Pools. The inputs of MaxPool are negative, so that padding with zeros would win.
vectors: ../../vectors/onnx/pooling.npz
golden: frozen
x-windows: &windows
  - [[2, 2], [2, 2], [0, 0, 0, 0]]
  - [[3, 3], [2, 2], [1, 1, 1, 1]]
  - [[3, 3], [1, 1], [1, 1, 1, 1]]
  - [[3, 2], [2, 3], [0, 1, 2, 0]]
  - [[2, 4], [1, 3], [1, 0, 0, 3]]
  - [[1, 2], [3, 4], [0, 0, 0, 1]]
  - [[3, 4], [3, 2], [0, 0, 0, 0]]
x-ranks: &ranks
  - [[2, 3, 17], [3], [2], [2, 0]]
  - [[2, 3, 4, 5], [2, 3], [1, 2], [0, 1, 1, 0]]
  - [[1, 2, 3, 4, 5], [2, 3, 2], [1, 2, 3], [1, 0, 0, 0, 2, 1]]
x-images: &images [[2, 3, 17], [1, 17, 3, 5], [2, 9, 7, 7], [1, 33, 1, 2], [1, 2, 19, 33], [2, 3, 2, 4, 5]]
x-negative: &negative {low: -9, high: -1}
cases:
  - name: max_window
    op: MaxPool
    matrix:
      kernel, strides, pads: *windows
      dilations: [[1, 1], [2, 1]]
      ceil: [0, 1]
    attrs: {kernel_shape: $kernel, strides: $strides, pads: $pads, dilations: $dilations, ceil_mode: $ceil}
    inputs: [{shape: [1, 2, 7, 9], random: *negative}]

  - name: average_window
    op: AveragePool
    matrix:
      kernel, strides, pads: *windows
      dilations: [[1, 1], [2, 1]]
      ceil: [0, 1]
      counted: [0, 1]
    attrs:
      {kernel_shape: $kernel, strides: $strides, pads: $pads, dilations: $dilations, ceil_mode: $ceil,
       count_include_pad: $counted}
    inputs: [{shape: [1, 2, 7, 9], random: normal}]

  - name: norm_window
    op: LpPool
    matrix:
      kernel, strides, pads: *windows
      p, dilations, ceil: [[1, [1, 1], 0], [2, [1, 1], 1], [2, [2, 1], 0], [3, [1, 1], 0]]
    attrs: {kernel_shape: $kernel, strides: $strides, pads: $pads, dilations: $dilations, ceil_mode: $ceil, p: $p}
    inputs: [{shape: [1, 2, 7, 9], random: normal}]

  - name: auto_pad
    op: $op
    matrix:
      op: [MaxPool, AveragePool, LpPool]
      pad: [SAME_UPPER, SAME_LOWER, VALID]
      kernel, strides: [[[2, 2], [1, 1]], [[3, 3], [2, 2]], [[2, 4], [2, 3]], [[4, 3], [3, 1]]]
    attrs: {kernel_shape: $kernel, strides: $strides, auto_pad: $pad}
    inputs: [{shape: [1, 2, 7, 8], random: *negative}]

  - name: average_auto_pad_counted
    op: AveragePool
    matrix: {pad: [SAME_UPPER, SAME_LOWER], kernel: [[2, 2], [3, 4]], stride: [1, 2]}
    attrs: {kernel_shape: $kernel, strides: [$stride, $stride], auto_pad: $pad, count_include_pad: 1}
    inputs: [{shape: [1, 2, 5, 7], random: normal}]

  - name: tails
    op: $op
    matrix:
      op: [MaxPool, AveragePool]
      c, width: [[1, 15], [1, 18], [2, 33], [1, 67], [7, 4], [9, 5], [17, 3], [33, 3]]
    attrs: {kernel_shape: [2, 3], strides: [1, 2], pads: [0, 1, 0, 1]}
    inputs: [{shape: [1, $c, 3, $width], random: *negative}]

  - name: ranks_and_types
    op: $op
    matrix:
      - op: [MaxPool, AveragePool, LpPool]
        x, kernel, strides, pads: *ranks
        dtype: [float32, float16, float64]
      - op: [MaxPool]
        x, kernel, strides, pads: *ranks
        dtype: [bfloat16, int8, uint8]
    attrs: {kernel_shape: $kernel, strides: $strides, pads: $pads}
    inputs: [{dtype: $dtype, shape: $x, random: uniform}]

  - name: max_indices
    # Indices count through the batch and the channels, and never through the padding.
    op: MaxPool
    matrix:
      x, kernel, strides, pads: *ranks
      order: [0, 1]
      ceil: [0, 1]
    attrs: {kernel_shape: $kernel, strides: $strides, pads: $pads, storage_order: $order, ceil_mode: $ceil}
    inputs: [{shape: $x, random: *negative}]
    golden: [{data: frozen}, {data: frozen}]

  - name: same_counts_the_dilation
    # The dilated kernel spans 4, so there are three pads.
    op: $op
    matrix:
      op, pad, y:
        - [MaxPool, SAME_UPPER, [[[3, 4, 5, 3, 4]]]]
        - [MaxPool, SAME_LOWER, [[[2, 3, 4, 5, 3]]]]
        - [AveragePool, SAME_UPPER, [[[3, 2.5, 3.5, 3, 4]]]]
        - [AveragePool, SAME_LOWER, [[[2, 3, 2.5, 3.5, 3]]]]
    attrs: {kernel_shape: [2], dilations: [3], auto_pad: $pad}
    inputs: [[[[1, 2, 3, 4, 5]]]]
    golden: {data: $y}

  - name: max_of_infinities
    op: MaxPool
    attrs: {kernel_shape: [2], strides: [2]}
    inputs: [[[[-inf, -3, inf, 1, -inf, inf, -3e38, -2e38]]]]
    golden: {data: [[[-3, inf, inf, -2e38]]]}

  - name: average_keeps_nan_in_its_windows
    # A running sum would carry it along the row.
    op: AveragePool
    attrs: {kernel_shape: [2]}
    inputs: [[[[1, nan, 3, 5, inf, 2, 4]]]]
    golden: {data: [[[nan, nan, 4, inf, inf, 3]]]}

  - name: global
    op: $op
    matrix:
      op: [GlobalAveragePool, GlobalMaxPool, GlobalLpPool]
      shape: *images
      dtype: [float32, float16]
    inputs: [{dtype: $dtype, shape: $shape, random: *negative}]

  - name: global_norms
    op: GlobalLpPool
    matrix: {p: [1, 3], shape: *images}
    attrs: {p: $p}
    inputs: [{shape: $shape, random: normal}]

  - name: global_average_past_float16
    # The sum is past 65,504, though the mean is not.
    op: GlobalAveragePool
    inputs: [{dtype: float16, shape: [1, 3, 28, 29], random: {low: 100, high: 300}}]

  - name: unpool
    op: MaxUnpool
    matrix:
      kernel, strides, pads, indices:
        - [[2, 2], [2, 2], [0, 0, 0, 0], [1, 6, 11, 12, 21, 19, 24, 31]]
        - [[3, 2], [3, 2], [0, 0, 0, 0], [9, 2, 13, 23, 24, 35, 44, 38]]
        - [[3, 3], [2, 2], [1, 1, 1, 1], [0, 2, 7, 5, 12, 10, 15, 17]]
        - [[2, 2], [3, 2], [0, 0, 0, 0], [5, 2, 12, 19, 20, 27, 37, 34]]
      dtype: [float32, float16]
    attrs: {kernel_shape: $kernel, strides: $strides, pads: $pads}
    inputs: [{dtype: $dtype, shape: [1, 2, 2, 2], random: normal}, {shape: [1, 2, 2, 2], data: $indices}]

  - name: unpool_to_a_shape
    # The indices count in the shape given, and not in the 4 elements that the attributes imply.
    op: MaxUnpool
    attrs: {kernel_shape: [2], strides: [2]}
    inputs: [[[[5, -6], [7, 8]]], [[[1, 2], [5, 8]]], [1, 2, 5]]
    golden: {data: [[[0, 5, -6, 0, 0], [7, 0, 0, 8, 0]]]}
    lint: {fault: output_shape overrides the strides}
