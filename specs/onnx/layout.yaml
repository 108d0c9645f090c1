# Ops that move elements. Sizes are odd and unequal, so that a swapped axis or a dropped tail shows.
tags: [layout]
vectors: ../../vectors/onnx/layout.npz
golden: frozen
x-widths: &widths [float32, float16, int8, int64]
x-copy: &copy {copy: the op keeps its elements in order}
cases:
  - name: identity_special_values
    op: Identity
    matrix: {dtype: [float32, float16, bfloat16, float64]}
    inputs: [{dtype: $dtype, data: &special [-0.0, 0, inf, -inf, 1.5, -3, 6.103515625e-5]}]
    golden: {dtype: $dtype, data: *special}
    tolerance: bitwise
    lint: *copy

  - name: identity_wide_integers
    op: Identity
    inputs: [{dtype: int64, data: &wide [9007199254740993, -9223372036854775808, 9223372036854775807]}]
    golden: {dtype: int64, data: *wide}
    lint: *copy

  - name: shape
    op: Shape
    matrix: {"start, end": [[0, 4], [1, 3], [-1, 4], [0, -1], [-9, 9], [-3, -2]]}
    attrs: {start: $start, end: $end}
    inputs: [{shape: [2, 3, 5, 7], fill: 0}]

  - name: size
    op: Size
    matrix: {"shape, size": [[[], 1], [[5], 5], [[2, 3, 7], 42]]}
    inputs: [{shape: $shape, fill: 0}]
    golden: {dtype: int64, shape: [], data: [$size]}

  - name: reshape
    op: Reshape
    matrix: {target: [[30], [5, 6], [-1, 3], [0, -1], [0, 0, -1, 1], [5, 0, 2]], dtype: [float32, int8]}
    inputs: [{dtype: $dtype, shape: [2, 3, 5], random: uniform}, $target]
    lint: *copy

  - name: reshape_allowzero
    op: Reshape
    attrs: {allowzero: 1}
    inputs: [{shape: [0, 3, 4], data: []}, [3, 4, 0]]
    golden: {shape: [3, 4, 0], data: []}

  - name: flatten
    op: Flatten
    matrix: {axis: [0, 1, 2, 4, -1, -4]}
    attrs: {axis: $axis}
    inputs: [{shape: [2, 3, 1, 5], random: uniform}]
    lint: *copy

  - name: squeeze
    op: Squeeze
    matrix: {axes: [[0], [-1], [2, 0], [-1, 0, 2], null]}
    inputs: [{shape: [1, 3, 1, 5, 1], random: uniform}, $axes]
    lint: *copy

  - name: unsqueeze
    op: Unsqueeze
    matrix: {axes: [[0], [-1], [1], [3, 0], [4, -4, 2]]}
    inputs: [{shape: [3, 5], random: uniform}, $axes]
    lint: *copy

  - name: axes_as_attribute
    op: $op
    opset: 11
    matrix: {op: [Squeeze, Unsqueeze], axes: [[0], [2, 0], [-2]]}
    attrs: {axes: $axes}
    inputs: [{shape: [1, 3, 1, 5], random: uniform}]
    lint: *copy

  - name: transpose
    op: Transpose
    matrix:
      perm: [[0, 2, 3, 1], [0, 3, 1, 2], [3, 2, 1, 0], [1, 0, 2, 3], [0, 1, 3, 2], [2, 3, 0, 1], [0, 2, 1, 3]]
      dtype: *widths
    attrs: {perm: $perm}
    inputs: [{dtype: $dtype, shape: [2, 3, 4, 5], random: uniform}]

  # Tiled kernels treat the last partial tile apart.
  - name: transpose_tiles
    op: Transpose
    matrix: {shape: [[7, 9], [8, 8], [17, 15], [16, 33], [65, 3]], dtype: [float32, float16, uint8]}
    inputs: [{dtype: $dtype, shape: $shape, random: uniform}]

  - name: transpose_rank_5
    op: Transpose
    matrix: {perm: [[4, 0, 3, 1, 2], [0, 2, 3, 4, 1], [1, 2, 0, 4, 3]]}
    attrs: {perm: $perm}
    inputs: [{dtype: int16, shape: [2, 3, 1, 4, 5], iota: {start: 1}}]

  - name: concat
    op: Concat
    matrix:
      axis, a, b, c:
        - [0, [1, 3, 5], [2, 3, 5], [1, 3, 5]]
        - [1, [2, 1, 5], [2, 4, 5], [2, 2, 5]]
        - [-1, [2, 3, 7], [2, 3, 1], [2, 3, 9]]
        - [-2, [2, 0, 3], [2, 5, 3], [2, 2, 3]]
        - [0, [15], [17], [1]]
      dtype: *widths
    attrs: {axis: $axis}
    inputs:
      - {dtype: $dtype, shape: $a, random: uniform}
      - {dtype: $dtype, shape: $b, random: uniform}
      - {dtype: $dtype, shape: $c, random: uniform}

  # Each input has to be requantised from its own scale and zero point.
  - name: concat_requantised
    op: Concat
    matrix: {axis: [0, 1], "dtype, zero": [[uint8, 120], [int8, -7]]}
    attrs: {axis: $axis}
    inputs:
      - {dtype: $dtype, shape: [3, 9], quant: {scale: 0.25, zero_point: $zero}, random: uniform}
      - {dtype: $dtype, shape: [3, 9], quant: {scale: 0.125, zero_point: 3}, random: uniform}
    golden: {dtype: $dtype, quant: {scale: 0.5, zero_point: $zero}, data: frozen}

  - name: split
    op: Split
    matrix: {"axis, parts": [[0, [1, 2, 1]], [1, [1, 3, 1]], [-1, [4, 1, 2]], [-1, [3, 0, 4]]], dtype: *widths}
    attrs: {axis: $axis}
    inputs: [{dtype: $dtype, shape: [4, 5, 7], random: uniform}, $parts]

  - name: split_short_last_part
    op: Split
    matrix: {"axis, count": [[0, 2], [0, 4], [1, 3], [-1, 4]]}
    attrs: {axis: $axis, num_outputs: $count}
    inputs: [{shape: [7, 10], random: uniform}]

  - name: split_equally
    op: Split
    matrix: {opset: [11, 13], axis: [0, 1]}
    opset: $opset
    attrs: {axis: $axis}
    inputs: [{shape: [3, 6], random: uniform}]
    golden: [{data: frozen}, {data: frozen}, {data: frozen}]

  - name: slice
    op: Slice
    matrix:
      start, end, step:
        - [1, 6, 1]
        - [-4, -1, 1]
        - [0, 9223372036854775807, 2]
        - [-100, 100, 3]
        - [2, 3, 100]
        - [6, 0, -1]
        - [-1, -9223372036854775808, -1]
        - [100, -100, -2]
        - [-2, 1, -3]
        - [-100, -100, -1]  # The start is clamped to 0 and the end to -1, which leaves one element.
      axis: [0, -1]
      dtype: [float32, int8]
    inputs: [{dtype: $dtype, shape: [7, 9], random: uniform}, [$start], [$end], [$axis], [$step]]

  - name: slice_several_axes
    op: Slice
    matrix: {axes: [[0, 1], [2, 0], [-1, -2]], index: [int32, int64]}
    inputs:
      - {shape: [4, 5, 6], random: uniform}
      - {dtype: $index, data: [1, -1]}
      - {dtype: $index, data: [4, 0]}
      - {dtype: $index, data: $axes}
      - {dtype: $index, data: [2, -2]}

  - name: slice_empty
    op: Slice
    matrix: {"start, end, step": [[3, 3, 1], [3, 1, 1], [1, 3, -1], [9, 12, 1]]}
    inputs: [[1, 2, 3, 4], [$start], [$end], null, [$step]]
    golden: {shape: [0], data: []}

  - name: pad
    op: Pad
    matrix:
      mode: [constant, reflect, edge, wrap]
      pads: [[0, 1, 2, 0, 2, 1], [0, 0, 0, 0, 3, 4], [1, 2, 0, 1, 0, 0], [0, 0, 3, 0, 0, 0]]
      dtype: [float32, float16, int8]
    attrs: {mode: $mode}
    inputs: [{dtype: $dtype, shape: [2, 4, 5], random: uniform}, $pads]

  - name: pad_value_and_axes
    op: Pad
    matrix: {axes: [[0, 1], [2, 0], [-1, -2]], dtype: *widths}
    inputs: [{dtype: $dtype, shape: [2, 3, 5], random: uniform}, [1, 0, 2, 3], {dtype: $dtype, data: -7}, $axes]

  - name: pad_crops
    op: Pad
    matrix: {mode: [constant, reflect, edge], pads: [[-1, 0, 0, -2], [2, -2, -1, 1], [-1, 1, 1, -3]]}
    attrs: {mode: $mode}
    inputs: [{shape: [5, 6], random: uniform}, $pads]

  - name: pad_longer_than_input
    op: Pad
    matrix:
      mode, want:
        - [wrap, [3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1]]
        - [edge, [1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3]]
    attrs: {mode: $mode}
    inputs: [[1, 2, 3], [4, 4]]
    golden: $want

  # A real zero is the zero point, not a stored 0.
  - name: pad_quantised
    op: Pad
    matrix: {"dtype, zero": [[uint8, 128], [uint8, 7], [int8, -20], [int16, 300]]}
    inputs: [{dtype: $dtype, shape: [3, 5], quant: {scale: 0.5, zero_point: $zero}, random: uniform}, [1, 2, 0, 1]]
    golden: {dtype: $dtype, quant: {scale: 0.5, zero_point: $zero}, data: frozen}

  - name: expand
    op: Expand
    matrix:
      shape, target: [[[3, 1], [3, 17]], [[1, 9], [4, 9]], [[3, 1], [2, 1, 5]], [[2, 1, 3], [4, 1]], [[], [2, 3]]]
      dtype: *widths
    inputs: [{dtype: $dtype, shape: $shape, random: uniform}, $target]

  - name: tile
    op: Tile
    matrix: {repeats: [[2, 1, 1], [1, 3, 1], [1, 1, 5], [2, 2, 3]], dtype: *widths}
    inputs: [{dtype: $dtype, shape: [2, 2, 3], random: uniform}, $repeats]

  - name: depth_to_space
    op: DepthToSpace
    matrix:
      block, shape: [[2, [1, 8, 2, 3]], [2, [2, 12, 1, 5]], [3, [1, 18, 2, 3]], [4, [1, 32, 1, 2]]]
      mode: [DCR, CRD]
      dtype: [float32, float16, uint8]
    attrs: {blocksize: $block, mode: $mode}
    inputs: [{dtype: $dtype, shape: $shape, random: uniform}]

  - name: space_to_depth
    op: SpaceToDepth
    matrix:
      block, shape: [[2, [1, 3, 4, 6]], [2, [2, 1, 2, 10]], [3, [1, 2, 6, 9]], [4, [1, 2, 4, 8]]]
      dtype: [float32, float16, uint8]
    attrs: {blocksize: $block}
    inputs: [{dtype: $dtype, shape: $shape, random: uniform}]

  - name: space_to_depth_modes
    op: SpaceToDepth
    opset: 28
    matrix: {block: [2, 3], mode: [DCR, CRD]}
    attrs: {blocksize: $block, mode: $mode}
    inputs: [{shape: [1, 2, 6, 6], random: uniform}]

  - name: reverse_sequence
    op: ReverseSequence
    matrix:
      time, batch, shape: [[0, 1, [5, 3]], [0, 1, [5, 3, 2]], [1, 0, [3, 5]], [1, 0, [3, 5, 3]]]
      lengths: [[5, 1, 3], [2, 4, 5]]
      dtype: [float32, int8]
    attrs: {time_axis: $time, batch_axis: $batch}
    inputs: [{dtype: $dtype, shape: $shape, random: uniform}, $lengths]

  - name: trilu
    op: Trilu
    matrix: {shape: [[4, 7], [2, 6, 3]], upper: [0, 1], k: [0, 1, -1, -2], dtype: [float32, int64]}
    attrs: {upper: $upper}
    inputs: [{dtype: $dtype, shape: $shape, random: uniform}, $k]

  # A kernel that multiplies by a mask turns the dropped infinities into NaN.
  - name: trilu_drops_infinities
    op: Trilu
    inputs: [[[1, inf], [-inf, 4]]]
    golden: [[1, inf], [0, 4]]

  - name: refused
    op: $op
    matrix:
      op, second:
        - [Reshape, [4, 2]]
        - [Reshape, [-1, -1]]
        - [Squeeze, [1]]
        - [Unsqueeze, [0, 0]]
        - [Expand, [2, 4]]
        - [Tile, [2]]
    inputs: [{shape: [2, 3], fill: 1}, $second]
    golden: rejected
