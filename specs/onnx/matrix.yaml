# Edges of register tiles, batch broadcasting, transposes, bias shapes, packed constants and long sums.
tags: [matrix]
vectors: ../../vectors/onnx/matrix.npz
golden: frozen
cases:
  - name: tiles
    op: MatMul
    matrix:
      m, k, n: [[1, 1, 5], [1, 33, 17], [17, 9, 1], [3, 7, 5], [5, 16, 9], [7, 65, 3], [2, 31, 33], [13, 2, 7]]
      dtype: [float32, float16, bfloat16]
      const: [false, true]
    inputs: [{dtype: $dtype, shape: [$m, $k], random: normal}, {dtype: $dtype, shape: [$k, $n], random: normal, const: $const}]

  - name: batches
    op: MatMul
    matrix:
      a, b:
        - [[5], [5]]
        - [[5], [2, 5, 3]]
        - [[2, 3, 5], [5]]
        - [[2, 3, 5], [5, 4]]
        - [[3, 5], [2, 5, 4]]
        - [[2, 3, 5], [2, 5, 4]]
        - [[2, 1, 3, 5], [1, 3, 5, 2]]
        - [[1, 2, 5], [2, 3, 5, 2]]
      dtype, low, high: [[float32, -1, 1], [float64, -1, 1], [int32, -9000, 9000], [int64, -900000000, 900000000]]
    inputs: [{dtype: $dtype, shape: $a, random: &range {low: $low, high: $high}}, {dtype: $dtype, shape: $b, random: *range}]

  - name: long_sums
    # Past the depth at which libraries block the sum. A half-precision accumulator fails on the positive data.
    op: MatMul
    matrix: {k: [129, 257, 1025], low: [-1, 0], dtype: [float32, float16, bfloat16]}
    inputs:
      - {dtype: $dtype, shape: [2, $k], random: {low: $low, high: 1}}
      - {dtype: $dtype, shape: [$k, 3], random: {low: $low, high: 1}}

  - name: every_bit_counts
    # TF32 and bfloat16 passes drop the 2^-20.
    op: MatMul
    inputs: [[[1.00000095367431640625, 1], [3, 2]], [[1024, 1], [-1023, 0]]]
    golden: {data: [[1.0009765625, 1.00000095367431640625], [1026, 3]]}

  - name: zero_times_infinity
    op: MatMul
    inputs: [[[0, 1], [2, 1]], [[inf, 1], [1, 1]]]
    golden: {data: [[nan, 1], [inf, 3]]}

  - name: gemm
    op: Gemm
    matrix:
      transA, a: [[0, [3, 9]], [1, [9, 3]]]
      transB, b: [[0, [9, 5]], [1, [5, 9]]]
      c: [[], [5], [1, 5], [3, 1], [3, 5]]
      alpha, beta, const: [[1, 1, false], [0.75, -1.5, false], [1, 0.25, true]]
    attrs: {transA: $transA, transB: $transB, alpha: $alpha, beta: $beta}
    inputs: [{shape: $a, random: normal}, {shape: $b, random: normal, const: $const}, {shape: $c, random: normal, const: $const}]

  - name: gemm_types
    op: Gemm
    matrix: {dtype: [float16, bfloat16, float64], k: [7, 33, 130], alpha: [1, 0.5]}
    attrs: {transB: 1, alpha: $alpha}
    inputs:
      - {dtype: $dtype, shape: [2, $k], random: normal}
      - {dtype: $dtype, shape: [9, $k], random: normal}
      - {dtype: $dtype, shape: [9], random: normal}

  - name: gemm_without_c
    op: Gemm
    matrix: {"c, beta": [[null, 1], [null, 3], [[100, 200], 0]]}
    attrs: {alpha: 2, beta: $beta}
    inputs: [[[1, 2, 3]], [[1, 0], [0, 1], [2, -1]], $c]
    golden: {data: [[14, -2]]}

  - name: gemm_of_no_terms
    op: Gemm
    attrs: {beta: 2}
    inputs: [{shape: [2, 0], data: []}, {shape: [0, 3], data: []}, [1, 2, 3]]
    golden: {data: [[2, 4, 6], [2, 4, 6]]}

  - name: gemm_batches
    op: Gemm
    opset: 29
    matrix: {"a, transA": [[[7], 0], [[7], 1], [[2, 3, 7], 0], [[2, 7, 3], 1], [[2, 1, 2, 7], 0]]}
    attrs: {transA: $transA, alpha: 0.5}
    inputs: [{shape: $a, random: normal}, {shape: [7, 5], random: normal}, {shape: [5], random: normal}]

  - name: grouped
    op: GroupedMatMul
    matrix:
      transB, w: [[0, [4, 9, 5]], [1, [4, 5, 9]]]
      groups: [[[2], [0], [2]], [[3, 0], [1, 1], [0, 3]]]
      dtype: [float32, float16]
    attrs: {transB: $transB}
    inputs:
      - {dtype: $dtype, shape: [3, 9], random: normal}
      - {dtype: $dtype, shape: $w, random: normal}
      - $groups
      - {dtype: $dtype, shape: [4, 5], random: normal}

  - name: einsum
    op: Einsum
    matrix:
      dtype: [float32, float64, int32]
      equation, a, b:
        - ["ij,jk->ik", [3, 9], [9, 5]]
        - ["ij,kj", [3, 9], [5, 9]]
        - ["i,i", [17], [17]]
        - ["i,j->ji", [3], [5]]
        - ["bij,bjk->bki", [2, 3, 7], [2, 7, 4]]
        - ["bqhd,bkhd->bhqk", [1, 3, 2, 5], [1, 4, 2, 5]]
        - ["...ij,...j->...i", [2, 3, 4, 5], [1, 3, 5]]
        - ["ijk,jkl->li", [2, 3, 4], [3, 4, 5]]
        - ["ij,jk->k", [3, 4], [4, 5]]
        - ["cb,ba", [2, 5], [5, 3]]
        - ["ii,ij->j", [4, 4], [4, 3]]
    attrs: {equation: $equation}
    inputs: [{dtype: $dtype, shape: $a, random: &digits {low: -9, high: 9}}, {dtype: $dtype, shape: $b, random: *digits}]

  - name: einsum_of_one
    op: Einsum
    matrix:
      equation, shape: [["ii", [5, 5]], ["ii->i", [5, 5]], ["ba", [3, 5]], ["ijk->kj", [2, 3, 4]], ["...ii->...i", [2, 3, 3]]]
    attrs: {equation: $equation}
    inputs: [{shape: $shape, random: normal}]

  - name: determinants
    op: Det
    matrix: {shape: [[2, 2], [3, 3], [5, 4, 4], [2, 3, 5, 5], [2, 9, 9]], dtype: [float32, float64]}
    inputs: [{dtype: $dtype, shape: $shape, random: normal}]

  - name: determinant_needs_pivoting
    op: Det
    inputs: [[[[0, 2, 0], [3, 0, 0], [0, 0, 5]], [[1e-20, 1, 0], [1, 1, 0], [0, 0, 2]]]]
    golden: {data: [-30, -2]}

  - name: inner_sizes_differ
    op: $op
    matrix: {op: [MatMul, Gemm]}
    inputs: [{shape: [2, 3], fill: 1}, {shape: [4, 2], fill: 1}]
    golden: rejected
