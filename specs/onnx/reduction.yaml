# Axes that are apart or negative, empty sets, long sums, integers past 2^24, and scans in each direction.
tags: [reduction]
vectors: ../../vectors/onnx/reduction.npz
golden: frozen
x-ops: &ops
  op, low, high:
    - [ReduceSum, -2, 2]
    - [ReduceMean, -2, 2]
    - [ReduceL1, -2, 2]
    - [ReduceL2, -2, 2]
    - [ReduceSumSquare, -2, 2]
    - [ReduceLogSum, 0.1, 3]
    - [ReduceLogSumExp, -4, 4]
    - [ReduceProd, -2, 2]
    # A kernel that starts from 0 fails these.
    - [ReduceMax, -3, -1]
    - [ReduceMin, 1, 3]
x-range: &range {low: $low, high: $high}
cases:
  - name: axes
    op: $op
    matrix:
      <<: *ops
      axes, keepdims: [[null, 0], [[0], 1], [[1], 0], [[-1], 1], [[0, 2], 0], [[3, 1], 1], [[-2, -1], 0], [[0, 1, 3], 1]]
    attrs: {keepdims: $keepdims}
    inputs: [{shape: [2, 3, 2, 3], random: *range}, $axes]

  - name: axes_as_an_attribute
    op: $op
    opset: 11
    matrix: {<<: *ops, axes: [[1], [-1, 0]]}
    attrs: {axes: $axes}
    inputs: [{shape: [2, 3, 5], random: *range}]

  - name: tails
    op: $op
    matrix:
      <<: *ops
      dtype: [float32, float16]
      shape, axis: [[[3, 7], 1], [[2, 17], 1], [[5, 33], 0]]
    inputs: [{dtype: $dtype, shape: $shape, random: *range}, [$axis]]

  - name: long_sums
    # A float16 accumulator stalls at 2048, and a bfloat16 one at 256.
    op: $op
    matrix:
      op: [ReduceSum, ReduceMean, ReduceL2, ReduceLogSumExp]
      dtype: [float32, float16, bfloat16]
      shape, axis: [[[2, 2051], 1], [[1027, 3], 0]]
    inputs: [{dtype: $dtype, shape: $shape, random: {low: 0.5, high: 2}}, [$axis]]

  - name: no_axes_is_elementwise
    op: $op
    matrix:
      op, y: [[ReduceL1, [2, 0.5, 3]], [ReduceL2, [2, 0.5, 3]], [ReduceSumSquare, [4, 0.25, 9]], [ReduceLogSum, [nan, -0.69314718, 1.0986123]]]
    attrs: {noop_with_empty_axes: 1}
    inputs: [[-2, 0.5, 3]]
    golden: {data: $y}

  - name: empty_set
    op: $op
    matrix: {"op, y": [[ReduceProd, 1], [ReduceMax, -inf], [ReduceMin, inf], [ReduceLogSum, -inf], [ReduceLogSumExp, -inf]]}
    inputs: [{shape: [2, 0], data: []}, [1]]
    golden: {data: [[$y], [$y]]}

  - name: integers
    op: $op
    matrix:
      op, most: [[ReduceSum, 200000000], [ReduceMean, 200000000], [ReduceL1, 200000000], [ReduceSumSquare, 15000], [ReduceProd, 10]]
      dtype: [int32, int64]
      axis: [0, 1]
    inputs: [{dtype: $dtype, shape: [3, 9], random: {low: -9, high: $most}}, [$axis]]

  - name: integer_mean_truncates
    op: ReduceMean
    inputs: [{dtype: int32, data: [[1, 2, 2], [-1, -2, -2]]}, [1]]
    golden: {data: [[1], [-1]]}

  - name: extremes
    op: $op
    matrix: {op: [ReduceMax, ReduceMin], dtype: [int8, uint8, int32, int64, float64], axis: [0, 1]}
    inputs: [{dtype: $dtype, shape: [5, 17], random: uniform}, [$axis]]

  - name: extremes_of_booleans
    op: $op
    matrix: {"op, y": [[ReduceMax, [[1], [1], [0]]], [ReduceMin, [[1], [0], [0]]]]}
    inputs: [{dtype: bool, data: [[1, 1], [0, 1], [0, 0]]}, [1]]
    golden: {data: $y}

  - name: log_sum_exp_does_not_overflow
    op: ReduceLogSumExp
    inputs: [[[1000, 1000], [-1000, -1000], [-inf, 2], [-inf, -inf], [inf, 1]], [1]]
    golden: {data: [[1000.69315], [-999.30685], [2], [-inf], [inf]]}

  - name: scans
    op: $op
    matrix:
      op: [CumSum, CumProd]
      exclusive: [0, 1]
      reverse: [0, 1]
      dtype, shape, axis: [[float32, [17], 0], [float32, [3, 4, 3], 1], [float16, [2, 5], -1], [float64, [4, 3], -2], [int32, [2, 4], 1], [int64, [4, 2], 0]]
    attrs: {exclusive: $exclusive, reverse: $reverse}
    inputs: [{dtype: $dtype, shape: $shape, random: {low: 1, high: 3}}, $axis]

  - name: exclusive_does_not_subtract
    # The inclusive sum minus the element would give NaN here, and lose the 1 beside 1e30.
    op: CumSum
    attrs: {exclusive: 1}
    inputs: [[1, 1e30, inf, 2], 0]
    golden: {data: [0, 1, 1e30, inf]}

  - name: log_scans
    op: LogCumSumExp
    matrix: {axis: [0, -1], "dtype, std": [[float32, 1], [float32, 100], [float16, 2], [float64, 2]]}
    attrs: {axis: $axis}
    inputs: [{dtype: $dtype, shape: [5, 9], random: {kind: normal, std: $std}}]
