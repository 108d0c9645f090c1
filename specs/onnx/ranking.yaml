# Ties, which go to the lower index, every axis, and integers that floats cannot tell apart.
tags: [ranking]
vectors: ../../vectors/onnx/ranking.npz
golden: frozen
cases:
  - name: places
    op: $op
    matrix:
      op: [ArgMax, ArgMin]
      axis, keepdims: [[0, 1], [1, 0], [-1, 1]]
      last: [0, 1]
      dtype: [float32, float16, int32, int8, uint8]
    attrs: {axis: $axis, keepdims: $keepdims, select_last_index: $last}
    inputs: [{dtype: $dtype, shape: [3, 4, 9], cycle: [1, 3, 0, 3, 2, 0, 1]}]

  - name: places_in_the_tail
    op: $op
    matrix:
      op, step: [[ArgMax, 1], [ArgMin, -1]]
      size, last: [[7, 6], [17, 16], [33, 32], [65, 64], [300, 299]]
    inputs: [{shape: [$size], iota: {start: -500, step: $step}}]
    golden: {data: [$last]}

  - name: places_among_neighbours
    op: ArgMax
    matrix: {"dtype, low, high": [[int32, 16777216, 16777217], [int64, 9007199254740992, 9007199254740993], [float32, -inf, -3e38]]}
    inputs: [{dtype: $dtype, data: [$low, $low, $high, $low]}]
    golden: {data: [2]}

  - name: top
    op: TopK
    matrix:
      largest: [1, 0]
      sorted: [1, 0]
      shape, axis, k: [[[2, 17], -1, 1], [[2, 17], 1, 5], [[7, 3], 0, 7], [[2, 9, 2], 1, 3], [[65], 0, 17]]
      dtype: [float32, int64]
    attrs: {axis: $axis, largest: $largest, sorted: $sorted}
    inputs: [{dtype: $dtype, shape: $shape, random: uniform}, [$k]]
    golden: [{data: frozen}, {data: frozen}]

  - name: top_ties
    op: TopK
    matrix:
      dtype: [float32, float16, int32, uint8]
      largest, values, indices: [[1, [7, 7, 5, 5], [1, 4, 0, 3]], [0, [0, 0, 5, 5], [2, 6, 0, 3]]]
    attrs: {largest: $largest}
    inputs: [{dtype: $dtype, data: [5, 7, 0, 5, 7, 5, 0]}, [4]]
    golden: [{data: $values}, {data: $indices}]

  - name: more_than_there_are
    op: TopK
    inputs: [[1, 2, 3], [4]]
    golden: rejected
