# GridSample, AffineGrid and DeformConv.
vectors: ../../vectors/onnx/warping.npz
golden: frozen
x-paddings: &paddings [zeros, border, reflection]
cases:
  - name: grid_sample
    # A reach of 4 is reflected more than once.
    op: GridSample
    matrix:
      mode: [linear, nearest, cubic]
      padding: *paddings
      align: [0, 1]
      low, high: [[-1, 1], [-1.4, 1.4], [-4, 2]]
    attrs: {mode: $mode, padding_mode: $padding, align_corners: $align}
    inputs: [{shape: [2, 2, 4, 7], random: normal}, {shape: [2, 3, 9, 2], random: {low: $low, high: $high}}]

  - name: grid_sample_on_pixels_and_ties
    op: GridSample
    matrix:
      mode: [linear, nearest, cubic]
      padding: *paddings
      align, shape: [[0, [1, 2, 4, 8]], [1, [1, 2, 5, 9]]]
    attrs: {mode: $mode, padding_mode: $padding, align_corners: $align}
    inputs:
      - {shape: $shape, random: normal}
      - {shape: [1, 3, 11, 2], cycle: [-1, -0.75, 0.5, 0, -0.25, 0.125, 1, 0.25, -0.5, 0.75, -0.375]}

  - name: grid_sample_volumes
    op: GridSample
    matrix: {mode: [linear, nearest], padding: *paddings, align: [0, 1]}
    attrs: {mode: $mode, padding_mode: $padding, align_corners: $align}
    inputs: [{shape: [2, 2, 3, 4, 5], random: normal}, {shape: [2, 2, 3, 4, 3], random: {low: -1.3, high: 1.3}}]

  - name: grid_sample_tails_and_types
    op: GridSample
    matrix:
      x, grid: [[[1, 17, 3, 4], [1, 2, 3, 2]], [[1, 2, 1, 9], [1, 1, 33, 2]], [[1, 3, 6, 1], [1, 17, 1, 2]]]
      mode: [linear, nearest]
      dtype: [float32, float16, float64]
    attrs: {mode: $mode}
    inputs: [{dtype: $dtype, shape: $x, random: normal}, {dtype: $dtype, shape: $grid, random: {low: -1.1, high: 1.1}}]

  - name: grid_sample_opset_16
    op: GridSample
    opset: 16
    matrix: {mode: [bilinear, nearest, bicubic], align: [0, 1]}
    attrs: {mode: $mode, align_corners: $align}
    inputs: [{shape: [1, 2, 4, 7], random: normal}, {shape: [1, 3, 5, 2], random: {low: -1.2, high: 1.2}}]

  - name: grid_sample_ties_go_to_even
    # The coordinates are 0.5, 1.5, 2.5 and 3.5.
    op: GridSample
    attrs: {mode: nearest, align_corners: 1}
    inputs: [[[[10, 11, 12, 13, 14]]], [[[-0.75], [-0.25], [0.25], [0.75]]]]
    golden: {data: [[[10, 12, 12, 14]]]}

  - name: grid_sample_far_outside
    # As an int32 index, these would wrap.
    op: GridSample
    matrix:
      padding, y: [[zeros, [[[[0, 0, 2.5]]]]], [border, [[[[3, 2, 2.5]]]]]]
    attrs: {padding_mode: $padding}
    inputs: [[[[[1, 2], [3, 4]]]], [[[[-1e10, 1e10], [4294967296, -3e30], [0, 0]]]]]
    golden: {data: $y}

  - name: affine_grid
    op: AffineGrid
    matrix:
      theta, size:
        - [[2, 2, 3], [2, 3, 4, 5]]
        - [[1, 2, 3], [1, 1, 2, 17]]
        - [[3, 2, 3], [3, 2, 9, 2]]
        - [[2, 3, 4], [2, 1, 2, 3, 4]]
      align: [0, 1]
      dtype: [float32, float64]
    attrs: {align_corners: $align}
    inputs: [{dtype: $dtype, shape: $theta, random: normal}, $size]

  - name: deform
    op: DeformConv
    matrix:
      group, per_group: [[1, 4], [2, 2]]
      offset_group, offsets, masks: [[1, 12, 6], [2, 24, 12]]
      strides, dilations, pads, height, width:
        - [[1, 1], [1, 1], [0, 0, 0, 0], 4, 4]
        - [[2, 1], [1, 1], [1, 1, 1, 1], 3, 6]
        - [[1, 2], [2, 1], [0, 1, 2, 0], 5, 3]
      low, high: [[-0.9, 0.9], [-4, 4]]
    attrs: {group: $group, offset_group: $offset_group, strides: $strides, dilations: $dilations, pads: $pads}
    inputs:
      X: {shape: [1, 4, 5, 6], random: normal}
      W: {shape: [2, $per_group, 2, 3], random: normal}
      offset: {shape: [1, $offsets, $height, $width], random: {low: $low, high: $high}}
      B: {shape: [2], random: normal}
      mask: {shape: [1, $masks, $height, $width], random: {low: 0, high: 1}}

  - name: deform_without_mask
    op: DeformConv
    matrix: {m: [1, 9, 17], dtype: [float32, float16]}
    inputs:
      - {dtype: $dtype, shape: [2, 3, 3, 4], random: normal}
      - {dtype: $dtype, shape: [$m, 3, 2, 2], random: normal}
      - {dtype: $dtype, shape: [2, 8, 2, 3], cycle: [0.25, -1, 0.5, 0, -0.75, 1.5, -0.125]}

  - name: deform_fades_at_the_edge
    # The taps move to -0.25, 1.5 and 2.75; beyond the image lies zero.
    op: DeformConv
    inputs: [[[[8, 16, 32]]], [[[1]]], [[[-0.25, 0.5, 0.75]]]]
    golden: {data: [[[6, 24, 8]]]}
