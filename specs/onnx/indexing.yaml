# Reading and writing by index: negative and repeated indices, both index types, and indices smaller than the data.
tags: [indexing]
vectors: ../../vectors/onnx/indexing.npz
golden: frozen
x-widths: &widths [float32, float16, int8, int64]
x-small: &small {kind: uniform, low: -3, high: 3}
cases:
  - name: gather
    op: Gather
    matrix: {axis: [0, 1, -1], indices: [2, [2, 0, 0, -1, -3], [[1, -2], [0, 2]]], dtype: *widths}
    attrs: {axis: $axis}
    inputs: [{dtype: $dtype, shape: [3, 4, 5], random: uniform}, $indices]

  - name: gather_rows
    op: Gather
    matrix: {width: [1, 7, 16, 33], index: [int32, int64]}
    inputs:
      - {shape: [300, $width], iota: {start: 1}}
      - {dtype: $index, data: [299, 0, 128, 256, -300, 255]}

  - name: gather_requantised
    op: Gather
    matrix: {axis: [0, 1]}
    attrs: {axis: $axis}
    inputs:
      - {dtype: int8, shape: [4, 9], quant: {scale: [0.5, 0.25, 0.125, 0.25], axis: 0}, random: uniform}
      - [3, 0, -2]
    golden: {dtype: int8, quant: {scale: 0.5, zero_point: 1}, data: frozen}

  - name: gather_elements
    op: GatherElements
    matrix:
      axis, picked: [[0, [5, 4, 5]], [1, [3, 2, 5]], [-1, [3, 4, 9]], [0, [2, 3, 2]], [1, [2, 6, 3]], [2, [1, 2, 7]]]
      dtype, index: [[float32, int64], [float16, int32], [int8, int64], [int64, int32]]
    attrs: {axis: $axis}
    inputs:
      - {dtype: $dtype, shape: [3, 4, 5], random: uniform}
      - {dtype: $index, shape: $picked, random: {kind: uniform, low: -3, high: 2}}

  - name: gather_nd
    op: GatherND
    matrix:
      batch, picked: [[0, [5, 1]], [0, [2, 3, 2]], [0, [7, 3]], [0, [2]], [1, [3, 2, 1]], [1, [3, 4, 2]], [2, [3, 4, 1]]]
      dtype: *widths
    attrs: {batch_dims: $batch}
    inputs:
      - {dtype: $dtype, shape: [3, 4, 5], random: uniform}
      - {dtype: int64, shape: $picked, random: {kind: uniform, low: -3, high: 2}}

  - name: scatter_elements
    op: ScatterElements
    matrix:
      axis, shape, indices:
        - [0, [2, 3], [[3, 0, -2], [1, -1, 0]]]
        - [1, [3, 2], [[4, 0], [-2, 1], [2, -5]]]
        - [-1, [1, 5], [[4, 2, 0, 1, 3]]]
      dtype, index: [[float32, int64], [float16, int32], [int8, int64], [int64, int32]]
    attrs: {axis: $axis}
    inputs:
      - {dtype: $dtype, shape: [4, 5], random: uniform}
      - {dtype: $index, data: $indices}
      - {dtype: $dtype, shape: $shape, random: uniform}

  - name: scatter
    op: Scatter
    opset: 10
    matrix: {axis: [0, 1], dtype: [float32, int32]}
    attrs: {axis: $axis}
    inputs:
      - {dtype: $dtype, shape: [3, 4], random: uniform}
      - [[1, 0, 2], [0, 2, 1]]
      - {dtype: $dtype, shape: [2, 3], random: uniform}

  # Most targets are hit more than once, which a vectorised read, modify and write gets wrong.
  - name: scatter_elements_reduces
    op: ScatterElements
    matrix: {reduction: [add, mul, max, min], axis: [0, 1], dtype: [float32, float16, int32]}
    attrs: {axis: $axis, reduction: $reduction}
    inputs:
      - {dtype: $dtype, shape: [5, 5], random: *small}
      - {dtype: int64, shape: [5, 5], random: {kind: uniform, low: -2, high: 2}}
      - {dtype: $dtype, shape: [5, 5], random: *small}

  # (1 + 4 + 2) / 3 and (-3 + 0) / 2: the original counts, and integers round down.
  - name: scatter_mean
    op: $op
    opset: 29
    matrix:
      op, indices: [[ScatterElements, [0, 2, 0]], [ScatterND, [[0], [2], [0]]]]
      dtype, want: [[float32, [2.3333333, 5, -1.5]], [int32, [2, 5, -2]]]
    attrs: {reduction: mean}
    inputs: [{dtype: $dtype, data: [1, 5, -3]}, $indices, {dtype: $dtype, data: [4, 0, 2]}]
    golden: {dtype: $dtype, data: $want}

  - name: scatter_nd
    op: ScatterND
    matrix:
      shape, indices:
        - [[2, 4, 5], [[2], [-3]]]
        - [[3, 5], [[0, 3], [2, 1], [-2, -4]]]
        - [[2, 2], [[[0, 1, 4], [2, 3, 0]], [[1, -1, -2], [0, 0, 0]]]]
      dtype: *widths
    inputs: [{dtype: $dtype, shape: [3, 4, 5], random: uniform}, $indices, {dtype: $dtype, shape: $shape, random: uniform}]

  - name: scatter_nd_reduces
    op: ScatterND
    matrix:
      reduction: [add, mul, max, min]
      picked, shape: [[[5, 1], [5, 3, 3]], [[9, 2], [9, 3]]]
      dtype: [float32, int32]
    attrs: {reduction: $reduction}
    inputs:
      - {dtype: $dtype, shape: [2, 3, 3], random: *small}
      - {dtype: int64, shape: $picked, random: {kind: uniform, low: -2, high: 1}}
      - {dtype: $dtype, shape: $shape, random: *small}

  - name: tensor_scatter
    op: TensorScatter
    matrix:
      mode, starts: [[linear, null], [linear, [3, 1]], [circular, [4, 0]], [circular, [7, 9]]]
      axis, cache, update: [[-2, [2, 2, 5, 3], [2, 2, 2, 3]], [1, [2, 5, 3], [2, 2, 3]], [-1, [2, 3, 5], [2, 3, 2]]]
      dtype: [float32, float16]
    attrs: {mode: $mode, axis: $axis}
    inputs: [{dtype: $dtype, shape: $cache, random: uniform}, {dtype: $dtype, shape: $update, random: uniform}, $starts]

  - name: compress
    op: Compress
    matrix: {axis: [0, 1, -1], keep: [[0, 1, 1, 0], [1, 0, 0, 1], [0, 1]], dtype: [float32, int8]}
    attrs: {axis: $axis}
    inputs: [{dtype: $dtype, shape: [4, 5, 4], random: uniform}, $keep]

  - name: compress_flattened
    op: Compress
    matrix: {length: [9, 35]}
    inputs: [{shape: [5, 7], random: uniform}, {shape: [$length], random: uniform}]

  - name: non_zero
    op: NonZero
    matrix: {shape: [[17], [3, 9], [2, 3, 5]], dtype: [float32, int32, uint8, bool]}
    inputs: [{dtype: $dtype, shape: $shape, cycle: [0, 1, 1, 0, 0, 1, 0]}]

  - name: non_zero_special_values
    op: NonZero
    inputs: [[0, -0.0, nan, inf, 1e-30, -2]]
    golden: {dtype: int64, data: [[2, 3, 4, 5]]}

  - name: unique
    op: Unique
    matrix: {sorted: [0, 1], shape: [[17], [3, 7]], dtype: [float32, int8, int64]}
    attrs: {sorted: $sorted}
    inputs: [{dtype: $dtype, shape: $shape, cycle: [3, -1, 3, 7, 0, -1, -5, 3]}]
    golden: &all_four [{data: frozen}, {data: frozen}, {data: frozen}, {data: frozen}]

  - name: unique_slices
    op: Unique
    matrix: {sorted: [0, 1], axis: [0, 1, -1]}
    attrs: {sorted: $sorted, axis: $axis}
    inputs: [[[2, 1, 2, -1], [-1, 5, -1, 0], [2, 1, 2, -1], [-1, 4, -1, 9]]]
    golden: *all_four

  # Indices past either end turn nothing on.
  - name: one_hot
    op: OneHot
    matrix:
      axis: [-1, 0, 1]
      depth: [3, 9]
      index, dtype: [[int64, float32], [int32, int32], [float32, float32], [int64, int64]]
    attrs: {axis: $axis}
    inputs: [{dtype: $index, data: [[0, 2, -1], [8, -4, 9]]}, $depth, {dtype: $dtype, data: [-2, 5]}]

  - name: index_out_of_range
    op: $op
    matrix: {"op, indices": [[Gather, [3]], [Gather, [-4]], [GatherElements, [3]], [GatherND, [[3]]]]}
    inputs: [[1, 2, 3], $indices]
    golden: rejected
