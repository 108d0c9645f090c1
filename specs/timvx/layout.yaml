# Changing shapes, and moving elements between axes.
vectors: ../../vectors/timvx/layout.npz
x-kinds: &kinds
  # The last requantises as it moves, and half of its results are ties.
  - [float32, null, null]
  - [uint8, {scale: 0.03125, zero_point: 120}, {scale: 0.0625, zero_point: 101}]
x-x: &x {dtype: $dtype, quant: $quant, random: normal}
x-y: &y {dtype: $dtype, quant: $out, data: frozen}
cases:
  - name: rearrange
    op: $op
    matrix:
      op, attrs, x:
        - [timvx.Transpose, {perm: [1, 0]}, [17, 5]]
        - [timvx.Transpose, {perm: [1, 2, 0]}, [5, 4, 3]]
        - [timvx.Transpose, {perm: [2, 0, 1, 3]}, [5, 4, 3, 2]]
        - [timvx.Transpose, {perm: [3, 0, 4, 2, 1]}, [2, 3, 1, 4, 5]]
        - [timvx.Tile, {multiples: [2, 1, 3]}, [5, 4, 2]]
        - [timvx.Tile, {multiples: [1, 3]}, [7, 2]]
        - [timvx.Broadcast, {shape: [5, 4, 3]}, [5, 1, 3]]
        - [timvx.Broadcast, {shape: [5, 4, 3], dimensions: [1]}, [4]]
        - [timvx.Broadcast, {shape: [5, 4, 3], dimensions: [0, 2]}, [5, 3]]
        - [timvx.ShuffleChannel, {num_groups: 2, index_axis: 0}, [10, 3]]
        - [timvx.ShuffleChannel, {num_groups: 3, index_axis: 2}, [4, 2, 6, 2]]
        - [timvx.Reorg, {stride: 2}, [6, 4, 8, 1]]
        - [timvx.Reorg, {stride: 3}, [6, 3, 9, 2]]
      dtype, quant, out: *kinds
    attrs: $attrs
    inputs: [{<<: *x, shape_whcn: $x}]
    golden: *y

  - name: relabel
    # These move nothing, so only a change of type tells them from a copy.
    op: $op
    matrix:
      op, attrs:
        - [timvx.Reshape, {target_shape: [4, 15]}]
        - [timvx.Reshape, {target_shape: [2, 1, 5, 6]}]
        - [timvx.Squeeze, {axis: [1]}]
        - [timvx.Squeeze, {axis: []}]
    attrs: $attrs
    inputs: [{dtype: uint8, shape_whcn: [5, 1, 4, 1, 3], quant: {scale: 0.03125, zero_point: 120}, random: normal}]
    golden: {dtype: int8, quant: {scale: 0.0625, zero_point: -5}, data: frozen}

  - name: depth_to_space
    op: timvx.DepthToSpace
    matrix:
      mode: [dcr, crd]
      block, layout, x: [[2, whcn, [5, 3, 8, 2]], [3, whcn, [4, 1, 18, 1]], [2, cwhn, [12, 5, 2, 1]]]
      dtype, quant, out: *kinds
    attrs: {block_size: $block, mode: $mode, layout: $layout}
    inputs: [{<<: *x, shape_whcn: $x}]
    golden: *y

  - name: space_to_depth
    op: timvx.SpaceToDepth
    matrix:
      block, layout, x: [[[2, 2], whcn, [6, 4, 3, 2]], [[3, 2], whcn, [6, 4, 5, 1]], [[2, 3], cwhn, [5, 4, 6, 1]]]
      dtype, quant, out: *kinds
    attrs: {block_size: $block, layout: $layout}
    inputs: [{<<: *x, shape_whcn: $x}]
    golden: *y

  - name: space_to_batch
    op: timvx.Space2Batch
    matrix:
      block, pad: [[[2, 2], [0, 1, 0, 0]], [[3, 2], [1, 0, 2, 0]], [[1, 3], [0, 0, 0, 2]]]
      dtype, quant, out: *kinds
    attrs: {block_size: $block, pad: $pad}
    inputs: [{<<: *x, shape_whcn: [5, 4, 3, 2]}]
    golden: *y

  - name: batch_to_space
    op: timvx.Batch2Space
    matrix:
      block, crop: [[[2, 2], [0, 0, 0, 0]], [[3, 2], [1, 0, 2, 0]], [[1, 3], [0, 1, 0, 2]]]
      dtype, quant, out: *kinds
    attrs: {block_size: $block, crop: $crop}
    inputs: [{<<: *x, shape_whcn: [4, 3, 2, 12]}]
    golden: *y
