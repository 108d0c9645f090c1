# Comparisons with ties and NaN, values that only 64 bits tell apart, shifts and broadcast selection.
tags: [logic]
vectors: ../../vectors/onnx/logic.npz
golden: frozen
x-comparisons: &comparisons [Equal, Greater, GreaterOrEqual, Less, LessOrEqual]
x-broadcasts: &broadcasts
  a, b: [[[2, 33], [2, 33]], [[3, 17], [17]], [[9, 1], [1, 7]], [[2, 1, 5, 3], [3, 5, 1]]]
cases:
  - name: compare
    op: $op
    matrix: {op: *comparisons, dtype: [float32, float16, int32, int64, uint8], <<: *broadcasts}
    inputs: [{dtype: $dtype, shape: $a, cycle: [3, 1, 2, 2, 0, 1, 3]}, {dtype: $dtype, shape: $b, cycle: [2, 1, 3, 0, 2]}]

  - name: compare_special_values
    op: $op
    matrix:
      dtype: [float32, float16]
      op, y:
        - [Equal, [0, 0, 0, 1, 1, 0, 0]]
        - [Greater, [0, 0, 0, 0, 0, 0, 1]]
        - [GreaterOrEqual, [0, 0, 0, 1, 1, 0, 1]]
        - [Less, [0, 0, 0, 0, 0, 1, 0]]
        - [LessOrEqual, [0, 0, 0, 1, 1, 1, 0]]
    inputs:
      - {dtype: $dtype, data: [nan, 1, nan, -0.0, inf, -inf, inf]}
      - {dtype: $dtype, data: [1, nan, nan, 0, inf, -65504, 65504]}
    golden: {data: $y}

  - name: compare_neighbours
    op: $op
    matrix:
      dtype, low, high:
        - [int32, 16777216, 16777217]
        - [int64, 9007199254740992, 9007199254740993]
        - [int64, -9223372036854775808, 9223372036854775807]
        - [uint32, 2147483647, 2147483648]
        - [uint64, 9223372036854775807, 9223372036854775808]
        - [float64, 1, 1.000000000001]
      op, y: [[Equal, [0, 1, 0]], [Greater, [0, 0, 1]], [LessOrEqual, [1, 1, 0]]]
    inputs: [{dtype: $dtype, data: [$low, $high, $high]}, {dtype: $dtype, data: [$high, $high, $low]}]
    golden: {data: $y}

  - name: booleans
    op: $op
    matrix: {op: [And, Or, Xor, Equal], <<: *broadcasts}
    inputs: [{dtype: bool, shape: $a, random: uniform}, {dtype: bool, shape: $b, cycle: [1, 0, 0, 1, 1]}]

  - name: not
    op: Not
    matrix: {shape: [[7], [3, 11], [65]]}
    inputs: [{shape: $shape, cycle: [1, 0, 0]}]
    golden: {shape: $shape, cycle: [0, 1, 1]}

  - name: bits
    op: $op
    matrix: {op: [BitwiseAnd, BitwiseOr, BitwiseXor], dtype: [int8, uint8, int16, uint16, int32, uint32, int64, uint64]}
    inputs: [{dtype: $dtype, shape: [2, 1, 5], random: uniform}, {dtype: $dtype, shape: [3, 5], random: uniform}]

  - name: bits_flipped
    op: BitwiseNot
    matrix: {dtype: [int8, uint8, int16, uint16, int32, uint32, int64, uint64]}
    inputs: [{dtype: $dtype, shape: [17], random: uniform}]

  - name: shift
    op: BitShift
    matrix:
      direction: [LEFT, RIGHT]
      dtype, most, opset: [[uint8, 7, 21], [uint16, 15, 21], [uint32, 31, 21], [uint64, 63, 21], [int8, 7, 28], [int32, 31, 28]]
    opset: $opset
    attrs: {direction: $direction}
    inputs: [{dtype: $dtype, shape: [2, 9], random: uniform}, {dtype: $dtype, shape: [9], random: {low: 0, high: $most}}]

  - name: shift_out_of_range
    # x86 and Arm take the count modulo the width; the operator shifts every bit out.
    op: BitShift
    opset: 28
    matrix: {"direction, y": [[LEFT, [0, 0, 0, 0, -10]], [RIGHT, [0, -1, -1, 0, -3]]]}
    attrs: {direction: $direction}
    inputs: [{dtype: int32, data: [5, -5, -5, 5, -5]}, {dtype: int32, data: [32, 33, -1, 64, 1]}]
    golden: {data: $y}

  - name: where
    op: Where
    matrix:
      dtype: [float32, float16, int32, int64, uint8]
      c, x, y: [[[19], [19], [19]], [[3, 1], [5], []], [[5], [], [3, 1]], [[2, 1, 3], [1, 4, 1], [4, 3]]]
    inputs:
      - {shape: $c, cycle: [1, 0, 1, 0, 0]}
      - {dtype: $dtype, shape: $x, random: uniform}
      - {dtype: $dtype, shape: $y, random: uniform}

  - name: where_does_not_multiply
    # c * x + (1 - c) * y would let the other side's NaN or infinity through.
    op: Where
    inputs: [[1, 0, 1, 0], [1, nan, -inf, inf], [nan, 2, inf, 4]]
    golden: {data: [1, 2, -inf, 4]}
