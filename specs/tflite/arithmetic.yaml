# Elementwise arithmetic. Kernels take two or four elements at a time, and the rest one by one.
vectors: ../../vectors/tflite/arithmetic.npz
lint: {ties: the case `ties` has them}
x-schemes: &schemes
  dtype, a, b, y:
    - [int8, {scale: 0.031, zero_point: -7}, {scale: 0.012, zero_point: 20}, {scale: 0.033, zero_point: -12}]
    - [int8, {scale: 0.006, zero_point: -128}, {scale: 0.027, zero_point: 127}, {scale: 0.05, zero_point: 60}]
    - [int16, {scale: 0.00012}, {scale: 0.000047}, {scale: 0.00013}]
    - [int16, {scale: 0.000023}, {scale: 0.00011}, {scale: 0.00009}]
x-plain: &plain
  dtype, a, b, y:
    - [int8, {scale: 0.031, zero_point: -7}, {scale: 0.012, zero_point: 20}, {scale: 0.033, zero_point: -12}]
    - [int16, {scale: 0.00012}, {scale: 0.000047}, {scale: 0.00013}]
x-y: &y {dtype: $dtype, quant: $y, data: frozen}
x-ops: &ops [tflite.ADD, tflite.SUB, tflite.MUL]
op: $op
cases:
  - name: values
    matrix: {op: *ops, <<: *schemes}
    inputs:
      - {dtype: $dtype, shape: [259], quant: $a, random: uniform}
      - {dtype: $dtype, shape: [259], quant: $b, random: uniform}
    golden: *y

  - name: squared_difference
    op: tflite.SQUARED_DIFFERENCE
    matrix:
      dtype, a, b, y:
        - [int8, {scale: 0.031, zero_point: -7}, {scale: 0.012, zero_point: 20}, {scale: 0.09, zero_point: -128}]
        - [int16, {scale: 0.00012}, {scale: 0.000047}, {scale: 0.0007}]
    inputs:
      - {dtype: $dtype, shape: [3, 67], quant: $a, random: uniform}
      - {dtype: $dtype, shape: [67], quant: $b, random: uniform}
    golden: *y

  # The results are, in turn: inside, above, below, inside, inside, below and above RELU_N1_TO_1's limits. The lengths
  # bring each kind to every place of a block, and to its remainder.
  - name: remainders
    attrs: {fused_activation_function: RELU_N1_TO_1}
    matrix:
      op: [tflite.ADD, tflite.MUL]
      length: [1, 3, 5, 6, 7, 9, 11, 32]
      dtype, a, b, y, first, second:
        - - int8
          - {scale: 0.031, zero_point: -7}
          - {scale: 0.012, zero_point: 20}
          - {scale: 0.013, zero_point: -12}
          - [5, 90, -120, -33, 20, -100, 127]
          - [55, 110, 70, 81, -41, 64, 99]
        - - int16
          - {scale: 0.00012}
          - {scale: 0.000047}
          - {scale: 0.00005}
          - [3101, 25003, -29017, -6703, 7001, -24011, 32767]
          - [8903, 23011, 12799, 15601, -15607, 11213, 20201]
    inputs:
      - {dtype: $dtype, shape: [$length], quant: $a, cycle: $first}
      - {dtype: $dtype, shape: [$length], quant: $b, cycle: $second}
    golden: *y

  - name: ties
    matrix:
      op: *ops
      dtype, a, b, y:
        - [int8, {scale: 0.5, zero_point: 3}, {scale: 0.25, zero_point: -2}, {scale: 1, zero_point: 1}]
        - [int16, {scale: 0.5}, {scale: 0.25}, {scale: 1}]
    inputs:
      - {dtype: $dtype, shape: [131], quant: $a, random: {low: -20, high: 20}}
      - {dtype: $dtype, shape: [131], quant: $b, random: {low: -20, high: 20}}
    golden: *y

  # An output finer than the inputs shows one count of each operand, in the remainder too.
  - name: fine
    matrix:
      op: [tflite.ADD, tflite.MUL]
      dtype, a, b, y:
        - [int8, {scale: 0.7, zero_point: 1}, {scale: 0.4, zero_point: -1}, {scale: 0.11, zero_point: 2}]
        - [int16, {scale: 0.7}, {scale: 0.4}, {scale: 0.0007}]
    inputs:
      - {dtype: $dtype, shape: [67], quant: $a, random: {low: -5, high: 5}}
      - {dtype: $dtype, shape: [67], quant: $b, random: {low: -5, high: 5}}
    golden: *y

  - name: limits
    matrix: {op: *ops, <<: *plain}
    inputs:
      - {dtype: $dtype, shape: [99], quant: $a, random: edges}
      - {dtype: $dtype, shape: [99], quant: $b, random: edges}
    golden: *y

  - name: broadcast
    attrs: {fused_activation_function: RELU6}
    matrix:
      op: *ops
      <<: *plain
      first, second: [[[2, 3, 4, 5], [5]], [[2, 1, 4, 1], [3, 1, 5]]]
    inputs:
      - {dtype: $dtype, shape: $first, quant: $a, random: uniform}
      - {dtype: $dtype, shape: $second, quant: $b, random: uniform}
    golden: *y

  - name: extremes
    matrix:
      op: [tflite.MAXIMUM, tflite.MINIMUM]
      dtype, y: [[int8, {scale: 0.031, zero_point: -7}], [int16, {scale: 0.00012}]]
      first, second: [[[67], [67]], [[2, 3, 4, 5], [5]], [[2, 1, 4, 1], [3, 1, 5]], [[1], [2, 19]]]
    inputs:
      - {dtype: $dtype, shape: $first, quant: $y, random: normal}
      - {dtype: $dtype, shape: $second, quant: $y, random: uniform}
    golden: *y

  - name: quotient
    op: tflite.DIV
    matrix: {"low, high": [[4, 127], [-128, -12]]}
    inputs:
      - {dtype: int8, shape: [4, 33], quant: {scale: 0.031, zero_point: -7}, random: {low: 0, high: 127}}
      - {dtype: int8, shape: [33], quant: {scale: 0.012, zero_point: -4}, random: {low: $low, high: $high}}
    golden: {dtype: int8, quant: {scale: 0.06, zero_point: -12}, data: frozen}

  - name: many
    op: tflite.ADD_N
    x-term: &term {dtype: int8, shape: [3, 11], quant: {scale: 0.031}, random: uniform}
    inputs: [*term, *term, *term]
    golden: {dtype: int8, quant: {scale: 0.06, zero_point: -12}, data: frozen}

  - name: float32
    matrix:
      op: [tflite.ADD, tflite.SUB, tflite.MUL, tflite.DIV, tflite.FLOOR_DIV, tflite.FLOOR_MOD, tflite.SQUARED_DIFFERENCE, tflite.MAXIMUM, tflite.MINIMUM]
    inputs: [{shape: [2, 1, 9], random: {std: 3}}, {shape: [3, 9], random: normal}]
    golden: frozen

  - name: comparisons
    matrix:
      op: [tflite.EQUAL, tflite.NOT_EQUAL, tflite.GREATER, tflite.GREATER_EQUAL, tflite.LESS, tflite.LESS_EQUAL]
    inputs:
      - {dtype: int8, shape: [4, 17], quant: {scale: 0.125, zero_point: 2}, random: {low: -4, high: 8}}
      - {dtype: int8, shape: [17], quant: {scale: 0.25, zero_point: -1}, random: {low: -4, high: 2}}
    golden: frozen

  - name: logic
    matrix: {op: [tflite.LOGICAL_AND, tflite.LOGICAL_OR]}
    inputs: [{dtype: bool, shape: [3, 7], random: uniform}, {dtype: bool, shape: [7], random: uniform}]
    golden: frozen
  - {name: not, op: tflite.LOGICAL_NOT, inputs: [{dtype: bool, shape: [3, 7], random: uniform}], golden: frozen}
