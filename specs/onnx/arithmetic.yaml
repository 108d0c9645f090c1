# Broadcasting on each side, wrapping, signs of quotients and remainders, and 64-bit precision.
tags: [arithmetic]
vectors: ../../vectors/onnx/arithmetic.npz
golden: frozen
x-broadcasts: &broadcasts
  a, b:
    - [[2, 17], [2, 17]]
    - [[3, 9], []]
    - [[], [19]]
    - [[2, 3, 5], [5]]
    - [[2, 3, 5], [3, 1]]
    - [[4, 1], [1, 7]]
    - [[1, 3, 1, 2], [2, 1, 4, 1]]
    - [[3], [2, 1, 2, 1, 3]]
cases:
  - name: broadcast
    op: $op
    matrix: {op: [Add, Sub, Mul, Div, Max, Min, Sum, Mean], <<: *broadcasts}
    inputs: [{shape: $a, random: {kind: normal, std: 3}}, {shape: $b, random: {kind: normal, std: 3}}]

  - name: floats
    op: $op
    matrix:
      op: [Add, Sub, Mul, Div, Max, Min]
      dtype: [float16, bfloat16, float64]
      const: [false, true]
    inputs: [{dtype: $dtype, shape: [2, 17], random: normal}, {dtype: $dtype, shape: [17], random: normal, const: $const}]

  - name: integers_wrap
    op: $op
    matrix:
      op: [Add, Sub, Mul, Max, Min]
      dtype: [int8, uint8, int16, uint16, int32, uint32, int64, uint64]
    inputs: [{dtype: $dtype, shape: [2, 9], random: uniform}, {dtype: $dtype, shape: [9], random: uniform}]

  - name: integer_signs
    op: $op
    matrix:
      dtype: [int8, int16, int32, int64]
      op, attrs, y:
        - [Div, {}, [3, -3, -3, 3, 0, -2]]
        - [Mod, {}, [2, 1, -1, -2, 0, 0]]
        - [Mod, {fmod: 1}, [2, -2, 2, -2, 0, 0]]
    attrs: $attrs
    inputs: [{dtype: $dtype, data: [11, -11, 11, -11, 0, -6]}, {dtype: $dtype, data: [3, 3, -3, -3, 5, 3]}]
    golden: {data: $y}

  - name: large_dividends
    # A kernel that divides in floats loses the low bits.
    op: $op
    matrix: {op: [Div, Mod], dtype: [uint8, uint16, int32, uint32, int64, uint64]}
    inputs: [{dtype: $dtype, shape: [19], random: uniform}, {dtype: $dtype, shape: [19], random: {low: 2, high: 100}}]

  - name: float_remainders
    op: Mod
    matrix:
      dtype: [float32, float16, float64]
      fmod, opset: [[1, 21], [0, 28]]
      b: [[2, 9], [9], [2, 1]]
    opset: $opset
    attrs: {fmod: $fmod}
    inputs: [{dtype: $dtype, shape: [2, 9], random: {low: -90, high: 90}}, {dtype: $dtype, shape: $b, random: normal}]

  - name: special_values
    op: $op
    matrix:
      dtype: [float32, float16]
      op, y:
        - [Add, [inf, nan, inf, 1, 0, nan, nan]]
        - [Sub, [nan, inf, -inf, 1, 0, nan, nan]]
        - [Mul, [inf, -inf, nan, 0, 0, nan, nan]]
        - [Div, [nan, nan, 0, inf, nan, nan, nan]]
        - [Max, [inf, inf, inf, 1, 0, nan, nan]]
        - [Min, [inf, -inf, 0, 0, 0, nan, nan]]
    inputs: [{dtype: $dtype, data: [inf, inf, 0, 1, 0, nan, 2]}, {dtype: $dtype, data: [inf, -inf, inf, 0, 0, 2, nan]}]
    golden: {data: $y}

  - name: several_operands
    op: $op
    matrix: {op: [Max, Min, Sum, Mean], dtype: [float32, float16, float64], first: [[2, 3, 5], [1]]}
    inputs:
      - {dtype: $dtype, shape: $first, random: {kind: normal, std: 0.3}}
      - {dtype: $dtype, shape: [3, 1], random: normal}
      - {dtype: $dtype, shape: [5], random: normal}
      - {dtype: $dtype, shape: [2, 1, 5], random: normal}

  - name: powers
    op: Pow
    matrix: {<<: *broadcasts, dtype: [float32, float16]}
    inputs: [{dtype: $dtype, shape: $a, random: {low: 0.2, high: 5}}, {dtype: $dtype, shape: $b, random: {low: -3, high: 3}}]

  - name: powers_with_a_fast_path
    op: Pow
    matrix: {y: [2, 3, 4, 0.5, -0.5, -1, -2, 0], const: [false, true]}
    inputs: [[2, -3, 0.25, -1.5, -1, 100, 1, 0.7, 9.5], {data: $y, const: $const}]

  - name: powers_of_mixed_types
    op: Pow
    matrix:
      base, exponent: [[float32, int32], [float32, int64], [int32, int32], [int64, int64], [int32, float32], [int64, int32]]
    inputs: [{dtype: $base, data: [-3, -2, 0, 0, 7, 10]}, {dtype: $exponent, data: [3, 4, 0, 2, 1, 5]}]
    golden: {data: [-27, 16, 1, 0, 7, 100000]}

  - name: clip
    op: Clip
    matrix:
      dtype: [float32, float16, int8, uint8, int32, int64]
      low, high: [[20, 70], [null, 45], [45, null], [70, 20]]
    inputs: [{dtype: $dtype, shape: [33], random: {low: 0, high: 100}}, $low, $high]

  - name: clip_keeps_nan
    op: Clip
    inputs: [[nan, -inf, inf, 3, -1, 7], 0, 6]
    golden: {data: [nan, 0, 6, 3, 0, 6]}

  - name: shapes_that_do_not_broadcast
    op: $op
    matrix: {op: [Add, Mul, Max]}
    inputs: [{shape: [2, 3], fill: 1}, {shape: [2], fill: 1}]
    golden: rejected
