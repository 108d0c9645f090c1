# One long axis at a time: remainders of blocks of 8 to 16, and just past the sizes of tables, tiles, grids and 16-bit counters.
# Where the output is long too, the inputs repeat with a prime period, which keeps the frozen file small.
tags: [stress]
vectors: ../../vectors/stress/lengths.npz
golden: frozen
x-lengths: &lengths [19, 24, 130, 258, 515, 4099, 65539]
x-long: &long [130, 258, 515, 4099, 65539]
x-signed: &signed [3.44, 3.65, -3.28, -1.81, 1.34, -3.49, 0.71, 1.76, -1.6, -0.13, -1.39, 0.92, 2.39, -2.65, 0.08, 1.97,
  3.23, 3.86, -0.76, 1.13, 0.29, -0.97, 3.02, -3.7, 2.6, -3.07, -2.44, 1.55, -1.18, 0.5, -0.55, 2.18, 2.81, -2.23,
  -0.34, -2.86, -2.02]
x-positive: &positive [3.55, 3.68, 2.9, 2.77, 2.38, 2.64, 1.86, 1.08, 1.34, 0.95, 0.43, 0.82, 3.29, 1.6, 0.56, 0.69,
  1.99, 0.3, 1.47, 3.81, 3.16, 3.03, 3.94, 1.73, 1.21, 2.51, 2.25, 2.12, 3.42]
cases:
  - name: unary
    op: $op
    matrix:
      op: [Abs, Neg, Exp, Erf, Floor, Relu, LeakyRelu, Elu, Sigmoid, Tanh, Softplus, HardSwish, Gelu, Mish]
      dtype, n: [[float32, 24], [float32, 300], [float16, 515], [float32, 65539]]
    inputs: [{dtype: $dtype, shape: [$n], cycle: *signed}]

  - name: binary
    op: $op
    matrix:
      op: [Add, Sub, Mul, Div, Max]
      a, b: [[[24], [24]], [[300], [300]], [[65539], [65539]], [[2, 4099], [4099]], [[4099, 2], [4099, 1]], [[65539, 2], [2]]]
    inputs: [{shape: $a, cycle: *signed}, {shape: $b, cycle: *positive}]

  - name: reductions
    op: $op
    matrix:
      op: [ReduceSum, ReduceMean, ReduceMax, ReduceL2, ReduceLogSumExp]
      shape, axis: [[[3, 24], 1], [[3, 258], 1], [[515, 3], 0], [[3, 4099], 1], [[2, 70001], 1], [[70001, 2], 0]]
    inputs: [{shape: $shape, random: {low: -1, high: 3}}, [$axis]]

  - name: many_reductions
    op: $op
    matrix: {op: [ReduceSum, ReduceMax], "shape, axis": [[[258, 3], 1], [[3, 4099], 0], [[65539, 2], 1]]}
    inputs: [{shape: $shape, cycle: *signed}, [$axis]]

  - name: places
    # About half of the answers need more bits than the axis before them.
    op: $op
    matrix: {op: [ArgMax, ArgMin], n: [260, 520, 4200, 131075]}
    attrs: {axis: 1}
    inputs: [{shape: [6, $n], random: uniform}]

  - name: top
    op: TopK
    matrix: {"n, k": [[300, 5], [515, 130], [4099, 258], [131075, 9]]}
    inputs: [{shape: [1, $n], random: uniform}, [$k]]

  - name: scans
    op: CumSum
    matrix: {n: *long}
    inputs: [{dtype: int32, shape: [$n], cycle: [3, -5, 9, 1, -7, 2, -3]}, 0]
    tolerance: exact

  - name: softmax
    op: $op
    matrix:
      op: [Softmax, LogSoftmax]
      shape, kind: [[[2, 24], uniform], [[2, 258], uniform], [[1, 1027], uniform], [[1, 4099], runs], [[2, 65539], runs]]
    inputs: [{shape: $shape, random: {kind: $kind, low: -4, high: 4}}]

  - name: many_softmaxes
    op: Softmax
    matrix: {"shape, axis": [[[258, 3], 1], [[3, 4099], 0], [[65539, 2], 1]]}
    attrs: {axis: $axis}
    inputs: [{shape: $shape, cycle: *signed}]

  - name: norms
    op: $op
    matrix:
      op: [LayerNormalization, RMSNormalization]
      dtype, rows, n: [[float32, 2, 24], [float32, 2, 258], [float16, 2, 1027], [float32, 1, 4099], [float32, 1, 65539], [float32, 65539, 3]]
    inputs: [{dtype: $dtype, shape: [$rows, $n], cycle: *signed}, {dtype: $dtype, shape: [$n], cycle: *positive}]

  - name: deep_products
    op: MatMul
    matrix: {k: [19, 24, 515, 4099, 65539]}
    inputs: [{shape: [2, $k], random: {low: -1, high: 2}}, {shape: [$k, 3], random: {low: -1, high: 2}}]

  - name: wide_products
    op: $op
    matrix:
      op: [MatMul, Gemm]
      m, n: [[19, 24], [2, 130], [258, 2], [2, 515], [130, 130], [4099, 1], [1, 65539], [65539, 1]]
    inputs: [{shape: [$m, 3], cycle: *signed}, {shape: [3, $n], cycle: *positive}]

  - name: many_products
    op: MatMul
    matrix: {n: [258, 65539]}
    inputs: [{shape: [$n, 1, 2], cycle: *signed}, {shape: [$n, 2, 1], cycle: *positive}]

  - name: convolutions
    op: Conv
    matrix:
      - {"x, w, b": [[[1, 19, 2, 3], [24, 19, 1, 2], [24]], [[1, 258, 2, 3], [2, 258, 2, 2], [2]], [[1, 4099, 1, 2], [2, 4099, 1, 1], [2]],
          [[1, 2, 1, 3], [258, 2, 1, 2], [258]], [[1, 2, 1, 2], [4099, 2, 1, 1], [4099]], [[1, 1, 2, 515], [2, 1, 2, 3], [2]],
          [[1, 1, 1, 65539], [1, 1, 1, 3], [1]], [[1, 1, 65539, 1], [1, 1, 3, 1], [1]], [[65539, 1, 1, 2], [1, 1, 1, 2], [1]],
          [[1, 2, 12, 13], [2, 2, 11, 11], [2]]], group: [1]}
      - {"x, w, b, group": [[[1, 258, 2, 3], [258, 1, 2, 2], [258], 258]]}
    attrs: {group: $group}
    inputs: [{shape: $x, cycle: *signed}, {shape: $w, cycle: *positive}, {shape: $b, cycle: *signed}]

  - name: pools
    op: $op
    matrix:
      op: [MaxPool, AveragePool]
      shape, kernel:
        - [[1, 258, 2, 3], [2, 2]]
        - [[1, 1, 2, 515], [2, 3]]
        - [[1, 2, 18, 18], [17, 16]]
        - [[1, 1, 1, 65539], [1, 3]]
        - [[1, 65539, 1, 2], [1, 2]]
        - [[65539, 1, 1, 2], [1, 2]]
    attrs: {kernel_shape: $kernel}
    inputs: [{shape: $shape, cycle: *signed}]

  - name: global_pools
    op: $op
    matrix: {op: [GlobalAveragePool, GlobalMaxPool], shape: [[1, 3, 19, 24], [1, 130, 2, 2], [1, 2, 257, 257]]}
    inputs: [{shape: $shape, random: {low: -1, high: 3}}]

  - name: attention
    op: Attention
    matrix:
      queries, keys, size, causal: [[2, 258, 4, 0], [1, 4099, 4, 0], [1, 65539, 2, 0], [2, 5, 130, 0], [130, 130, 4, 1], [258, 3, 4, 0]]
    attrs: {is_causal: $causal}
    inputs:
      - {shape: [1, 1, $queries, $size], random: normal}
      - {shape: [1, 1, $keys, $size], random: normal}
      - {shape: [1, 1, $keys, 2], random: {low: -1, high: 3}}

  - name: transpose
    op: Transpose
    matrix: {shape: [[19, 24], [130, 67], [2, 4099], [65539, 2], [2, 65539]]}
    inputs: [{shape: $shape, cycle: *signed}]

  - name: far_rows
    op: Gather
    matrix: {"n, rows": [[515, [514, 256, -258, 3]], [65539, [65538, 32768, -65539, 65536, 4097]]]}
    inputs: [{shape: [$n, 2], random: uniform}, $rows]

  - name: far_slices
    op: Slice
    matrix: {"n, start": [[300, 250], [4099, 4090], [65539, 65530]]}
    inputs: [{shape: [2, $n], random: uniform}, [$start], [$n], [1]]

  - name: concat
    op: Concat
    matrix: {n: *lengths}
    attrs: {axis: 1}
    inputs: [{shape: [2, $n], cycle: *signed}, {shape: [2, 3], random: uniform}]

  - name: resize
    op: Resize
    matrix: {mode: [nearest, linear], "n, to": [[130, 520], [4099, 8198], [32770, 65540]]}
    attrs: {mode: $mode}
    inputs: {X: {shape: [1, 1, 1, $n], cycle: *signed}, sizes: [1, 1, 1, $to]}
