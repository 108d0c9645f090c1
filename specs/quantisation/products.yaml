# Convolutions and matrix products. Power-of-two scales make ties; the others make multipliers that must be rounded.
vectors: ../../vectors/quantisation/products.npz
x-x: &x {dtype: $dtype, quant: $x, random: normal}
x-w: &w {dtype: $weights, quant: $w, random: normal, const: true}
x-b: &b {dtype: $bias, quant: $b, random: {low: -2000, high: 2000}, const: true}
x-y: &y {dtype: $dtype, quant: $y, data: frozen}
x-schemes: &schemes
  dtype, weights, bias, x, w, b, y:
    - [int8, int8, int32, {scale: 0.5, zero_point: -3}, {scale: 0.25}, {scale: 0.125}, {scale: 32, zero_point: 4}]
    - [int8, int8, int32, {scale: 0.03, zero_point: 9}, {scale: 0.011}, {scale: 0.00033}, {scale: 0.07, zero_point: -11}]
    - [uint8, uint8, int32, {scale: 0.02, zero_point: 121}, {scale: 0.05, zero_point: 133}, {scale: 0.001},
       {scale: 0.19, zero_point: 126}]
    - [int16, int8, int64, {scale: 0.001}, {scale: 0.02}, {scale: 0.00002}, {scale: 0.005}]
x-five: &five [0.25, 0.125, 0.171, 0.0625, 0.093]
x-five-halved: &five-halved [0.125, 0.0625, 0.0855, 0.03125, 0.0465]
x-int8: &int8 {dtype: int8, quant: {scale: 0.5, zero_point: 6}, random: normal}
x-weights: &weights {dtype: int8, random: normal, const: true}
x-bias: &bias {dtype: int32, shape: [5], quant: {scale: *five-halved, axis: 0}, random: {low: -3000, high: 3000}, const: true}
x-out: &out {dtype: int8, quant: {scale: 16, zero_point: -5}, data: frozen}
cases:
  # The padding is the zero point, not 0.
  - name: conv_windows
    op: Conv
    matrix:
      <<: *schemes
      attrs:
        - {}
        - {pads: [1, 0, 2, 1]}
        - {auto_pad: SAME_UPPER, strides: [2, 2]}
        - {auto_pad: SAME_LOWER, strides: [1, 3]}
        - {dilations: [2, 1], pads: [2, 1, 2, 0]}
        - {strides: [3, 2]}
    attrs: $attrs
    inputs: [{<<: *x, shape: [1, 4, 7, 8]}, {<<: *w, shape: [5, 4, 3, 2]}, {<<: *b, shape: [5]}]
    golden: *y

  - name: conv_channel_tails
    op: Conv
    matrix:
      <<: *schemes
      input, filters, count:
        - [[2, 7, 3, 2], [17, 7, 1, 1], [17]]
        - [[2, 9, 7, 5], [15, 9, 1, 1], [15]]
        - [[1, 17, 2, 3], [9, 17, 1, 1], [9]]
        - [[1, 33, 3, 3], [3, 33, 1, 1], [3]]
        - [[2, 6, 11], [7, 6, 3], [7]]
    inputs: [{<<: *x, shape: $input}, {<<: *w, shape: $filters}, {<<: *b, shape: $count}]
    golden: *y

  - name: conv_groups
    op: Conv
    matrix:
      <<: *schemes
      group, filters, count: [[6, [6, 1, 3, 3], [6]], [6, [18, 1, 3, 3], [18]], [2, [10, 3, 3, 2], [10]]]
      strides: [[1, 1], [2, 1]]
    attrs: {group: $group, strides: $strides, pads: [1, 1, 1, 1]}
    inputs: [{<<: *x, shape: [1, 6, 5, 4]}, {<<: *w, shape: $filters}, {<<: *b, shape: $count}]
    golden: *y

  - name: conv_per_channel
    op: Conv
    matrix:
      group, input, filters: [[1, [1, 3, 6, 7], [5, 3, 3, 3]], [5, [2, 5, 6, 4], [5, 1, 3, 3]], [1, [1, 19, 5, 4], [5, 19, 1, 1]]]
      pads: [[0, 0, 0, 0], [1, 2, 1, 0]]
      const: [true, false]
    attrs: {group: $group, pads: $pads}
    inputs:
      - {<<: *int8, shape: $input}
      - {<<: *weights, shape: $filters, quant: {scale: *five, axis: 0}, const: $const}
      - {<<: *bias, const: $const}
    golden: *out

  - name: conv_per_channel_zero_points
    op: Conv
    inputs:
      - {<<: *int8, shape: [2, 3, 13, 10]}
      - {<<: *weights, shape: [5, 3, 2, 3], quant: {scale: *five, zero_point: [0, 7, -12, 20, -3], axis: 0}}
      - *bias
    golden: *out

  # Small sums and large multipliers: every rule shows here, and truncation fails on half of the outputs.
  - name: conv_ties
    op: Conv
    matrix: {scale: [0.5, 2, 4, 8, 6], zero: [0, -7]}
    inputs:
      - {dtype: int8, shape: [1, 2, 8, 9], quant: {scale: 1, zero_point: 2}, random: {low: -6, high: 10}}
      - {dtype: int8, shape: [4, 2, 2, 1], quant: {scale: 1}, random: {low: -3, high: 3}, const: true}
    golden: {dtype: int8, quant: {scale: $scale, zero_point: $zero}, data: frozen}

  # Two such products overflow 16 bits, as they do in a kernel built on a saturating multiply-add of pairs.
  - name: matmul_extreme_pairs
    op: MatMul
    matrix: {depth: [2, 16, 64], const: [true, false]}
    inputs:
      - {dtype: uint8, shape: [6, $depth], quant: {scale: 1}, random: {low: 170, high: 255}}
      - {dtype: int8, shape: [$depth, 4], quant: {scale: 1}, cycle: [127, -127, 100, -90], const: $const}
    golden: {dtype: int16, quant: {scale: 64}, data: frozen}

  # More than 16 bits of sum, and a bias that float32 does not hold.
  - name: gemm_large_bias
    lint: {ties: the point is the width of the sum}
    op: Gemm
    attrs: {transB: 1}
    inputs:
      - {dtype: int8, shape: [4, 40], quant: {scale: 1}, random: uniform}
      - {dtype: int8, shape: [3, 40], quant: {scale: 1}, random: {low: -127, high: 127}, const: true}
      - {dtype: int32, quant: {scale: 1}, data: [16777217, -30000001, 70001], const: true}
    golden: {dtype: int16, quant: {scale: 1024}, data: frozen}

  # The sums pass 2^31, so a 32-bit accumulator wraps.
  - name: matmul_int16_wide_sums
    lint: {ties: the point is the width of the sum}
    op: MatMul
    inputs:
      - {dtype: int16, shape: [3, 900], quant: {scale: 0.001}, random: {low: 20000, high: 32767}}
      - {dtype: int8, shape: [900, 4], quant: {scale: 0.01}, random: {low: 90, high: 127}, const: true}
    golden: {dtype: int16, quant: {scale: 1.1}, data: frozen}

  - name: transposed
    op: ConvTranspose
    matrix:
      <<: *schemes
      attrs:
        - {}
        - {strides: [2, 2]}
        - {strides: [2, 1], pads: [1, 0, 0, 1]}
        - {strides: [2, 2], output_padding: [1, 1], pads: [1, 1, 1, 0]}
    attrs: $attrs
    inputs: [{<<: *x, shape: [1, 6, 3, 4]}, {<<: *w, shape: [6, 5, 3, 2]}, {<<: *b, shape: [5]}]
    golden: *y

  - name: transposed_per_channel
    op: ConvTranspose
    matrix: {strides: [[1, 1], [2, 1], [2, 3]]}
    attrs: {strides: $strides}
    inputs: [{<<: *int8, shape: [2, 5, 6, 4]}, {<<: *weights, shape: [5, 5, 3, 3], quant: {scale: *five, axis: 1}}, *bias]
    golden: *out

  - name: gemm
    op: Gemm
    matrix:
      <<: *schemes
      transA, a: [[0, [33, 19]], [1, [19, 33]]]
      transB, filters: [[0, [19, 9]], [1, [9, 19]]]
    attrs: {transA: $transA, transB: $transB}
    inputs: [{<<: *x, shape: $a}, {<<: *w, shape: $filters}, {<<: *b, shape: [9]}]
    golden: *y

  # Square weights, so that scales on the wrong axis fit and give wrong values.
  - name: gemm_per_channel
    op: Gemm
    matrix:
      transB, axis: [[0, 1], [1, 0]]
      rows: [1, 5, 17]
    attrs: {transB: $transB}
    inputs: [{<<: *int8, shape: [$rows, 5]}, {<<: *weights, shape: [5, 5], quant: {scale: *five, axis: $axis}}, *bias]
    golden: {<<: *out, quant: {scale: 8, zero_point: 3}}

  - name: matmul
    op: MatMul
    matrix:
      dtype, x, w, y:
        - [int8, {scale: 0.5, zero_point: -3}, {scale: 0.25, zero_point: 5}, {scale: 32, zero_point: 4}]
        - [uint8, {scale: 0.02, zero_point: 121}, {scale: 0.05, zero_point: 133}, {scale: 0.19, zero_point: 126}]
        - [int16, {scale: 0.001}, {scale: 0.0007}, {scale: 0.04}]
      a, b:
        - [[5, 17], [17, 9]]
        - [[2, 3, 16], [2, 16, 7]]
        - [[2, 1, 4, 9], [3, 9, 5]]
        - [[3, 4, 33], [33, 3]]
        - [[15], [15, 33]]
        - [[33, 15], [15]]
    inputs: [{<<: *x, shape: $a}, {<<: *x, shape: $b, quant: $w}]
    golden: *y
