# Operators that only move data. Frozen from TFLite Micro, or from LiteRT's reference kernels where it has none.
vectors: ../../vectors/tflite/movement.npz
x-types: &types [&float [float32, null], &int8 [int8, {scale: 0.03125, zero_point: -7}], [int16, {scale: 0.0001220703125}]]
x-x: &x {dtype: $dtype, quant: $quant, random: normal}
x-y: &y {dtype: $dtype, quant: $quant, data: frozen}
cases:
  - name: reshape
    op: tflite.RESHAPE
    matrix: {"dtype, quant": *types, shape: [[5, -1], [30]]}
    inputs: [{<<: *x, shape: [2, 3, 5]}, $shape]
    golden: *y

  - name: reshape_by_attribute
    op: tflite.RESHAPE
    attrs: {new_shape: [3, 2]}
    inputs: [[[1, 2, 3], [4, 5, 6]]]
    golden: [[1, 2], [3, 4], [5, 6]]

  - name: squeeze
    op: tflite.SQUEEZE
    matrix: {"dtype, quant": *types, attrs: [{}, {squeeze_dims: [-2]}]}
    attrs: $attrs
    inputs: [{<<: *x, shape: [1, 3, 1, 5]}]
    golden: *y

  - name: expand_dims
    op: tflite.EXPAND_DIMS
    matrix: {"dtype, quant": *types, axis: [1, -1]}
    inputs: [{<<: *x, shape: [3, 5]}, [$axis]]
    golden: *y

  - name: shape
    op: tflite.SHAPE
    inputs: [{shape: [2, 3, 5], random: normal}]
    golden: {dtype: int32, data: [2, 3, 5]}

  - name: concatenation
    op: tflite.CONCATENATION
    matrix:
      dtype, quant: *types
      axis, second: [[-1, [2, 3, 17]], [1, [2, 1, 5]], [0, [4, 3, 5]]]
    attrs: {axis: $axis}
    inputs: [{<<: *x, shape: [2, 3, 5]}, {<<: *x, shape: $second}, {<<: *x, shape: [2, 3, 5]}]
    golden: *y

  - name: pack
    op: tflite.PACK
    matrix: {"dtype, quant": *types, axis: [0, 1, -1]}
    attrs: {values_count: 2, axis: $axis}
    inputs: [{<<: *x, shape: [3, 5]}, {<<: *x, shape: [3, 5]}]
    golden: *y

  - name: unpack
    op: tflite.UNPACK
    matrix:
      dtype, quant: *types
      axis, shape: [[0, [2, 3, 5]], [1, [3, 2, 5]], [-1, [3, 5, 2]]]
    attrs: {num: 2, axis: $axis}
    inputs: [{<<: *x, shape: $shape}]
    golden: [*y, *y]

  - name: split
    op: tflite.SPLIT
    matrix: {"dtype, quant": *types, axis: [1, -1]}
    attrs: {num_splits: 3}
    inputs: [$axis, {<<: *x, shape: [2, 6, 9]}]
    golden: [*y, *y, *y]

  - name: split_v
    op: tflite.SPLIT_V
    matrix:
      dtype, quant: *types
      axis, sizes: [[1, [1, 3, 2]], [-1, [2, 6, 1]]]
    attrs: {num_splits: 3}
    inputs: [{<<: *x, shape: [2, 6, 9]}, $sizes, $axis]
    golden: [*y, *y, *y]

  - name: split_v_takes_the_rest
    op: tflite.SPLIT_V
    attrs: {num_splits: 2}
    inputs: [[1, 2, 3, 4, 5], [-1, 2], 0]
    golden: [{data: [1, 2, 3]}, {data: [4, 5]}]

  - name: tile
    op: tflite.TILE
    inputs: [[[1, 2], [3, 4]], [2, 3]]
    golden: [[1, 2, 1, 2, 1, 2], [3, 4, 3, 4, 3, 4], [1, 2, 1, 2, 1, 2], [3, 4, 3, 4, 3, 4]]

  - name: broadcast_to
    op: tflite.BROADCAST_TO
    matrix: {"dtype, quant": *types, shape: [[3, 1], [2, 1, 5]]}
    inputs: [{<<: *x, shape: $shape}, [4, 2, 3, 5]]
    golden: *y

  - name: broadcast_args
    op: tflite.BROADCAST_ARGS
    inputs: [[4, 1, 3], [5, 1]]
    golden: {dtype: int32, data: [4, 5, 3]}

  - name: fill
    op: tflite.FILL
    inputs: [[2, 3], 1.5]
    golden: [[1.5, 1.5, 1.5], [1.5, 1.5, 1.5]]

  - name: zeros_like
    op: tflite.ZEROS_LIKE
    lint: {zeros: zeros are its result}
    inputs: [[[1, .inf, -2]]]
    golden: [[0, 0, 0]]

  - name: reverse
    op: tflite.REVERSE_V2
    matrix: {"dtype, quant": *types, axes: [[0], [2], [1, 2]]}
    inputs: [{<<: *x, shape: [2, 3, 5]}, $axes]
    golden: *y

  - name: transpose
    op: tflite.TRANSPOSE
    matrix:
      dtype, quant: *types
      shape, perm: [[[9, 17], [1, 0]], [[2, 3, 4, 5], [0, 3, 1, 2]], [[2, 3, 4, 5], [2, 0, 3, 1]], [[3, 4, 5], [1, 2, 0]]]
    inputs: [{<<: *x, shape: $shape}, $perm]
    golden: *y

  # A quantised tensor is padded with its zero point.
  - name: pad
    op: tflite.PAD
    matrix:
      dtype, quant: *types
      paddings: [[[0, 0], [1, 2], [3, 0], [0, 0]], [[1, 0], [0, 1], [2, 1], [1, 3]]]
    inputs: [{<<: *x, shape: [2, 3, 4, 5]}, $paddings]
    golden: *y

  - name: pad_with_a_value
    op: tflite.PADV2
    matrix: {"dtype, quant": *types}
    inputs: [{<<: *x, shape: [1, 3, 4, 5]}, [[0, 0], [2, 1], [0, 3], [1, 0]], {<<: *x, shape: [1]}]
    golden: *y

  - name: mirror_pad
    op: tflite.MIRROR_PAD
    matrix: {"dtype, quant": *types, mode: [REFLECT, SYMMETRIC]}
    attrs: {mode: $mode}
    inputs: [{<<: *x, shape: [2, 3, 5]}, [[0, 1], [2, 1], [3, 4]]]
    golden: *y

  - name: space_to_depth
    op: tflite.SPACE_TO_DEPTH
    matrix: {"dtype, quant": [*float, *int8], block: [2, 3]}
    attrs: {block_size: $block}
    inputs: [{<<: *x, shape: [2, 6, 12, 5]}]
    golden: *y

  - name: depth_to_space
    op: tflite.DEPTH_TO_SPACE
    matrix: {"dtype, quant": [*float, *int8], block: [2, 3]}
    attrs: {block_size: $block}
    inputs: [{<<: *x, shape: [2, 1, 3, 72]}]
    golden: *y

  # Padding with a zero point other than 0 is in specs/faults, since TFLite Micro gets it wrong.
  - name: space_to_batch
    op: tflite.SPACE_TO_BATCH_ND
    matrix:
      dtype, quant: [[float32, null], [int8, {scale: 0.03125}]]
      shape, blocks, paddings: [[[2, 3, 7, 5], [2, 3], [[1, 0], [0, 2]]], [[2, 7, 3], [4], [[2, 3]]]]
    inputs: [{<<: *x, shape: $shape}, $blocks, $paddings]
    golden: *y

  - name: batch_to_space
    op: tflite.BATCH_TO_SPACE_ND
    matrix:
      dtype, quant: *types
      shape, blocks, crops: [[[12, 2, 3, 5], [2, 3], [[1, 0], [0, 2]]], [[8, 3, 2], [4], [[2, 3]]]]
    inputs: [{<<: *x, shape: $shape}, $blocks, $crops]
    golden: *y

  - name: resize_nearest
    op: tflite.RESIZE_NEAREST_NEIGHBOR
    matrix:
      dtype, quant: *types
      attrs: [{}, {align_corners: true}, {half_pixel_centers: true}]
      size: [[11, 4], [3, 13]]
    attrs: $attrs
    inputs: [{<<: *x, shape: [2, 5, 7, 3]}, $size]
    golden: *y

  - name: slice
    op: tflite.SLICE
    matrix: {"dtype, quant": *types}
    inputs: [{<<: *x, shape: [2, 4, 6, 9]}, [1, 0, 2, 3], [1, 3, -1, 5]]
    golden: *y

  - name: strided_slice
    op: tflite.STRIDED_SLICE
    matrix:
      dtype, quant: *types
      attrs: [{}, {begin_mask: 5, end_mask: 2}, {shrink_axis_mask: 1}]
    attrs: $attrs
    inputs: [{<<: *x, shape: [3, 6, 9]}, [1, -2, 1], [3, 0, 100], [1, -2, 3]]
    golden: *y

  - name: gather
    op: tflite.GATHER
    matrix:
      dtype, quant: *types
      attrs: [{axis: 1}, {axis: -1}, {axis: 2, batch_dims: 1}]
    attrs: $attrs
    inputs: [{<<: *x, shape: [2, 4, 5]}, [[3, 0, 3], [1, 2, 0]]]
    golden: *y

  - name: gather_nd
    op: tflite.GATHER_ND
    matrix: {"dtype, quant": *types, indices: [[[1, 3], [0, 2], [1, 0]], [[[1, 2, 4]], [[0, 3, 1]]]]}
    inputs: [{<<: *x, shape: [2, 4, 5]}, $indices]
    golden: *y

  - name: embedding_lookup
    op: tflite.EMBEDDING_LOOKUP
    matrix:
      dtype, quant, out, out_quant:
        - [float32, null, float32, null]
        - [int8, {scale: 0.03125}, int8, {scale: 0.03125}]
        - [int8, {scale: 0.03125}, float32, null]
    inputs: [[6, 0, 2, 2], {<<: *x, shape: [7, 3, 5], const: true}]
    golden: {dtype: $out, quant: $out_quant, data: frozen}

  - name: dynamic_update_slice
    op: tflite.DYNAMIC_UPDATE_SLICE
    matrix: {"dtype, quant": *types, start: [[1, 2, 3], [-1, 9, 0]]}
    inputs: [{<<: *x, shape: [3, 5, 7]}, {<<: *x, shape: [1, 2, 3]}, $start]
    golden: *y

  - name: select
    op: tflite.SELECT_V2
    matrix: {"dtype, quant": *types, shape: [[2, 3, 5], [3, 1]]}
    inputs: [{shape: $shape, random: uniform}, {<<: *x, shape: [2, 3, 5]}, {<<: *x, shape: [5]}]
    golden: *y
