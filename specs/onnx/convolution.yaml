# Float convolutions. No two axes have one length, so that a kernel which confuses them fails.
vectors: ../../vectors/onnx/convolution.npz
golden: frozen
cases:
  - name: conv_window
    op: Conv
    matrix:
      w: [[2, 3, 3, 3], [2, 3, 1, 1], [2, 3, 2, 4], [2, 3, 3, 1]]
      strides: [[1, 1], [2, 2], [1, 3]]
      dilations: [[1, 1], [2, 1]]
      pads: [[0, 0, 0, 0], [1, 1, 1, 1], [0, 1, 2, 0], [3, 0, 0, 2]]
    attrs: {strides: $strides, dilations: $dilations, pads: $pads}
    inputs: [{shape: [1, 3, 6, 7], random: normal}, {shape: $w, random: normal}, {shape: [2], random: normal}]

  - name: conv_auto_pad
    # An odd total pad tells UPPER from LOWER, and a stride past the kernel needs no pad at all.
    op: Conv
    matrix:
      pad: [SAME_UPPER, SAME_LOWER, VALID]
      w: [[2, 3, 3, 3], [2, 3, 2, 4], [2, 3, 1, 2]]
      strides: [[1, 1], [2, 2], [3, 2]]
      dilations: [[1, 1], [3, 2]]
    attrs: {auto_pad: $pad, strides: $strides, dilations: $dilations}
    inputs: [{shape: [1, 3, 8, 7], random: normal}, {shape: $w, random: normal}]

  - name: conv_filter_tails
    op: Conv
    matrix:
      m: [1, 3, 7, 8, 9, 15, 17, 19, 33]
      k: [1, 3]
      const: [false, true]
    inputs:
      - {shape: [1, 2, 3, 4], random: normal}
      - {shape: [$m, 2, $k, $k], random: normal, const: $const}
      - {shape: [$m], random: normal, const: $const}

  - name: conv_channel_tails
    op: Conv
    matrix: {c: [1, 7, 9, 16, 17, 31, 33, 65], k: [1, 3]}
    inputs: [{shape: [2, $c, 3, 5], random: normal}, {shape: [3, $c, $k, $k], random: normal}]

  - name: conv_row_tails
    op: Conv
    matrix: {width: [1, 2, 7, 9, 15, 17, 31, 33], stride: [1, 2]}
    attrs: {pads: [1, 1, 1, 1], strides: [$stride, $stride]}
    inputs: [{shape: [1, 3, 2, $width], random: normal}, {shape: [2, 3, 3, 3], random: normal}]

  - name: conv_groups
    op: Conv
    matrix:
      group, c, per_group, m: [[2, 6, 3, 4], [3, 6, 2, 9], [5, 5, 1, 5], [4, 4, 1, 8], [17, 17, 1, 17]]
      stride: [1, 2]
      k, pad: [[3, 1], [5, 2], [1, 0]]
    attrs: {group: $group, strides: [$stride, $stride], pads: [$pad, $pad, $pad, $pad]}
    inputs:
      - {shape: [1, $c, 3, 4], random: normal}
      - {shape: [$m, $per_group, $k, $k], random: normal, const: true}
      - {shape: [$m], random: normal, const: true}

  - name: conv_ranks_and_types
    op: Conv
    matrix:
      x, w, strides, pads:
        - [[2, 3, 17], [4, 3, 5], [1], [4, 0]]
        - [[1, 3, 17], [4, 3, 2], [3], [0, 1]]
        - [[2, 3, 4, 5], [2, 3, 3, 2], [1, 2], [1, 0, 0, 1]]
        - [[1, 2, 3, 4, 5], [3, 2, 2, 3, 1], [1, 1, 2], [0, 1, 0, 1, 0, 1]]
      dtype: [float32, float16, bfloat16, float64]
    attrs: {strides: $strides, pads: $pads}
    inputs: [{dtype: $dtype, shape: $x, random: normal}, {dtype: $dtype, shape: $w, random: normal}]

  - name: conv_accumulation
    # 2,304 positive terms: a float16 accumulator stalls long before the end.
    op: Conv
    matrix: {dtype: [float32, float16, bfloat16]}
    inputs:
      - {dtype: $dtype, shape: [1, 256, 3, 4], random: {low: 0.5, high: 1.5}}
      - {dtype: $dtype, shape: [2, 256, 3, 3], random: {low: 0.5, high: 1.5}}

  - name: conv_does_not_flip_its_kernel
    op: Conv
    attrs: {pads: [1, 1]}
    inputs: [[[[1, 2, 3, 4]]], [[[100, 10, 1]]]]
    golden: {data: [[[12, 123, 234, 340]]]}

  - name: conv_keeps_nan_in_its_windows
    op: Conv
    inputs: [[[[1, 2, nan, 4, 5, inf, 7]]], [[[1, -2]]]]
    golden: {data: [[[-3, nan, nan, -6, -inf, inf]]]}

  - name: conv_refuses_the_wrong_channels
    op: Conv
    inputs: [{shape: [1, 3, 4, 4], fill: 1}, {shape: [2, 2, 3, 3], fill: 1}]
    golden: rejected

  - name: transposed_window
    op: ConvTranspose
    matrix:
      w: [[3, 2, 3, 3], [3, 2, 2, 4], [3, 2, 1, 2]]
      strides, extra: [[[1, 1], [0, 0]], [[2, 2], [0, 0]], [[2, 2], [1, 0]], [[1, 3], [0, 2]]]
      dilations: [[1, 1], [2, 1]]
      pads: [[0, 0, 0, 0], [1, 0, 0, 2]]
    attrs: {strides: $strides, output_padding: $extra, dilations: $dilations, pads: $pads}
    inputs: [{shape: [1, 3, 3, 4], random: normal}, {shape: $w, random: normal}, {shape: [2], random: normal}]

  - name: transposed_auto_pad
    op: ConvTranspose
    matrix:
      pad: [SAME_UPPER, SAME_LOWER, VALID]
      w: [[3, 2, 3, 3], [3, 2, 2, 4]]
      strides: [[1, 1], [2, 1], [2, 3]]
    attrs: {auto_pad: $pad, strides: $strides}
    inputs: [{shape: [1, 3, 2, 4], random: normal}, {shape: $w, random: normal}]

  - name: transposed_output_shape
    # The kernels reach 7x9.
    op: ConvTranspose
    matrix: {shape: [[7, 9], [6, 8], [5, 6], [8, 10]], pad: [NOTSET, SAME_UPPER, SAME_LOWER]}
    attrs: {strides: [2, 2], output_shape: $shape, auto_pad: $pad}
    inputs: [{shape: [1, 2, 3, 4], random: normal}, {shape: [2, 1, 3, 3], random: normal}, [0.5]]

  - name: transposed_groups
    op: ConvTranspose
    matrix:
      group, c, per_group, m: [[2, 6, 2, 4], [3, 3, 3, 9], [9, 9, 1, 9], [1, 17, 9, 9], [1, 2, 17, 17]]
      stride: [1, 2]
    attrs: {group: $group, strides: [$stride, 1]}
    inputs:
      - {shape: [1, $c, 2, 3], random: normal}
      - {shape: [$c, $per_group, 2, 2], random: normal}
      - {shape: [$m], random: normal}

  - name: transposed_ranks_and_types
    op: ConvTranspose
    matrix:
      x, w, strides:
        - [[2, 3, 9], [3, 2, 4], [2]]
        - [[2, 3, 2, 4], [3, 1, 3, 2], [2, 1]]
        - [[1, 3, 2, 1, 3], [3, 2, 2, 3, 1], [1, 2, 2]]
      dtype: [float32, float16, float64]
    attrs: {strides: $strides}
    inputs: [{dtype: $dtype, shape: $x, random: normal}, {dtype: $dtype, shape: $w, random: normal}]

  - name: transposed_same_with_a_stride_past_the_kernel
    # The output is input times stride long, and what no kernel reaches holds the bias.
    op: ConvTranspose
    attrs: {strides: [3], auto_pad: SAME_UPPER}
    inputs: [[[[1, 2]]], [[[10, 20]]], [5]]
    golden: {data: [[[15, 25, 5, 25, 45, 5]]]}

  - name: col2im
    op: Col2Im
    matrix:
      block, strides, dilations, pads, shape:
        - [[2, 3], [1, 1], [1, 1], [0, 0, 0, 0], [1, 12, 20]]
        - [[2, 3], [2, 3], [1, 1], [0, 0, 0, 0], [2, 12, 4]]
        - [[1, 2], [2, 3], [1, 1], [0, 0, 0, 0], [1, 6, 6]]
        - [[2, 3], [1, 1], [2, 3], [0, 0, 0, 0], [1, 12, 3]]
        - [[3, 3], [2, 2], [1, 1], [1, 1, 1, 1], [1, 18, 12]]
        - [[2, 2], [1, 2], [1, 2], [0, 1, 2, 0], [1, 8, 18]]
        - [[5, 7], [1, 1], [1, 1], [1, 0, 0, 1], [1, 35, 4]]
      dtype: [float32, float16, int32]
    attrs: {strides: $strides, dilations: $dilations, pads: $pads}
    inputs: [{dtype: $dtype, shape: $shape, random: {low: -50, high: 50}}, [5, 7], $block]

  - name: col2im_3d
    op: Col2Im
    matrix:
      dilations, shape: [[[1, 1, 1], [1, 8, 32]], [[2, 1, 3], [1, 8, 8]]]
    attrs: {dilations: $dilations}
    inputs: [{shape: $shape, random: normal}, [3, 4, 5], [2, 1, 2]]

  - name: causal
    # A chunk shorter than the history keeps some of the old state.
    op: CausalConvWithState
    opset: 29
    matrix:
      length: [1, 2, 9]
      k, dilation, history: [[4, 1, 3], [3, 2, 4], [1, 1, 0]]
      activation: [none, silu]
    attrs: {dilation: $dilation, activation: $activation}
    inputs:
      - {shape: [2, 3, $length], random: normal}
      - {shape: [3, 1, $k], random: normal}
      - {shape: [3], random: normal}
      - {shape: [2, 3, $history], random: normal}

  - name: causal_first_chunk
    op: CausalConvWithState
    matrix: {c: [1, 9, 17], activation: [none, swish], dtype: [float32, float16]}
    attrs: {activation: $activation}
    inputs: [{dtype: $dtype, shape: [1, $c, 5], random: normal}, {dtype: $dtype, shape: [$c, 1, 4], random: normal}]
