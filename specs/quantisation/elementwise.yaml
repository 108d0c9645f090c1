# Arithmetic and activations, with unequal scales and zero points.
vectors: ../../vectors/quantisation/elementwise.npz
x-a: &a {dtype: $dtype, quant: $a, random: normal}
x-b: &b {dtype: $dtype, quant: $b, random: normal}
x-y: &y {dtype: $dtype, quant: $y, data: frozen}
x-pairs: &pairs
  dtype, a, b, y:
    - [int8, {scale: 0.03125, zero_point: -3}, {scale: 0.015625, zero_point: 8}, {scale: 0.0625, zero_point: 5}]
    - [int8, {scale: 0.027, zero_point: 11}, {scale: 0.041, zero_point: -20}, {scale: 0.052, zero_point: -9}]
    - [uint8, {scale: 0.03125, zero_point: 120}, {scale: 0.03125, zero_point: 139}, {scale: 0.0625, zero_point: 128}]
    - [uint8, {scale: 0.035, zero_point: 131}, {scale: 0.012, zero_point: 101}, {scale: 0.029, zero_point: 117}]
    - [int16, {scale: 0.0001}, {scale: 0.00017}, {scale: 0.00031}]
x-shapes: &shapes [[[3, 37], [3, 37]], [[2, 5, 9], [9]], [[4, 1, 7], [1, 3, 1]], [[1, 3, 4, 5], [3, 1, 1]]]
# Every 8-bit value once, which is all that an activation can be given.
x-every: &every {dtype: $dtype, quant: $a, shape: [256], iota: {start: $first, shuffled: true}}
cases:
  - name: arithmetic
    op: $op
    matrix:
      op: [Add, Sub, Mul]
      <<: *pairs
      first, second: *shapes
    inputs: [{<<: *a, shape: $first}, {<<: *b, shape: $second}]
    golden: *y

  # The limits of the type against each other: results must saturate, not wrap.
  - name: saturation
    op: $op
    matrix: {op: [Add, Sub, Mul], <<: *pairs}
    inputs: [{<<: *a, shape: [90], random: edges}, {<<: *b, shape: [90], random: edges}]
    golden: *y

  - name: extremes
    op: $op
    matrix: {op: [Max, Min], <<: *pairs}
    inputs: [{<<: *a, shape: [4, 17]}, {<<: *b, shape: [17]}]
    golden: *y

  - name: prelu
    op: PRelu
    matrix: {<<: *pairs, slope: [[3, 1, 1], [7]]}
    inputs: [{<<: *a, shape: [1, 3, 4, 7]}, {<<: *b, shape: $slope, const: true}]
    golden: *y

  - name: quotient
    op: Div
    matrix: {scale: [0.5, 0.3], zero: [0, -17]}
    inputs:
      - {dtype: int8, shape: [5, 13], quant: {scale: 0.25, zero_point: 3}, random: uniform}
      - {dtype: int8, shape: [13], quant: {scale: 0.5, zero_point: -1}, cycle: [1, 3, -5, 7, -3, 2, -9]}
    golden: {dtype: int8, quant: {scale: $scale, zero_point: $zero}, data: frozen}

  - name: activation
    op: $op
    matrix:
      op, attrs:
        - [Relu, {}]
        - [LeakyRelu, {alpha: 0.25}]
        - [LeakyRelu, {alpha: 0.1}]
        - [HardSwish, {}]
        - [Elu, {}]
        - [Gelu, {}]
        - [Softplus, {}]
        - [Abs, {}]
        - [Neg, {}]
      dtype, first, a, y:
        - [int8, -128, {scale: 0.03125, zero_point: -9}, {scale: 0.0625, zero_point: -30}]
        - [int8, -128, {scale: 0.037, zero_point: 14}, {scale: 0.043, zero_point: -6}]
        - [uint8, 0, {scale: 0.03, zero_point: 140}, {scale: 0.04, zero_point: 100}]
    attrs: $attrs
    inputs: [*every]
    golden: *y

  - name: bounded_activation
    op: $op
    matrix:
      - op: [Sigmoid, HardSigmoid]
        dtype, first, y: [[int8, -128, {scale: 0.00390625, zero_point: -128}], [uint8, 0, {scale: 0.00390625}]]
        scale, shift: [[0.015625, 40], [0.023, 100]]
      - op: [Tanh, Softsign]
        dtype, first, y: [[int8, -128, {scale: 0.0078125}], [uint8, 0, {scale: 0.0078125, zero_point: 128}]]
        scale, shift: [[0.015625, 40], [0.011, 100]]
    inputs: [{<<: *every, quant: {scale: $scale, zero_point: $shift}}]
    golden: *y

  - name: clip
    op: Clip
    matrix:
      low, high: [[0, 6], [-1, 1], [-0.7, 2.3]]
      dtype, first, a, y:
        - [int8, -128, {scale: 0.03125, zero_point: -70}, {scale: 0.0625, zero_point: -50}]
        - [uint8, 0, {scale: 0.033, zero_point: 50}, {scale: 0.033, zero_point: 50}]
    inputs: [*every, {data: $low, const: true}, {data: $high, const: true}]
    golden: *y

  # A comparison of stored integers is wrong here.
  - name: comparison
    op: $op
    matrix: {op: [Less, GreaterOrEqual, Equal]}
    inputs:
      - {dtype: int8, shape: [9, 1], quant: {scale: 0.5, zero_point: 3}, iota: {start: -1, shuffled: true}}
      - {dtype: int8, shape: [11], quant: {scale: 0.25, zero_point: -2}, iota: {start: -7, shuffled: true}}
    golden: frozen
