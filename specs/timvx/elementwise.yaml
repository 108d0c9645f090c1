# Arithmetic, comparisons and logic. Broadcasting aligns axis 0.
vectors: ../../vectors/timvx/elementwise.npz
x-kinds: &kinds
  - [float32, null]
  - [float16, null]
  - [uint8, {scale: 0.03125, zero_point: 120}]
x-x: &x {dtype: $dtype, quant: $quant, random: normal}
x-y: &y {dtype: $dtype, quant: $quant, data: frozen}
x-u8: &u8 {dtype: uint8, quant: {scale: 0.03125, zero_point: 120}, random: normal}
x-i8: &i8 {dtype: int8, quant: {scale: 0.0625, zero_point: -7}, random: normal}
golden: frozen
cases:
  - name: broadcast
    op: $op
    matrix:
      op: [timvx.Add, timvx.Sub, timvx.Multiply, timvx.Minimum, timvx.Maximum]
      a, b: [[[17, 3], [17]], [[1, 3, 2], [9, 1, 2]], [[1], [33]]]
      dtype, quant: *kinds
      exclude: [{op: timvx.Minimum, a: [1]}, {op: timvx.Maximum, a: [1]}]
    inputs: [{<<: *x, shape_whcn: $a}, {<<: *x, shape_whcn: $b}]
    golden: *y

  - name: three_scales
    # Each tensor has its own type, scale and zero point, and many results are ties.
    op: $op
    matrix:
      op: [timvx.Add, timvx.Sub, timvx.Multiply, timvx.Minimum, timvx.Maximum]
      dtype, quant: [[int8, {scale: 0.125, zero_point: 11}], [int16, {fraction_bits: 4}], [float16, null]]
    inputs: [{<<: *u8, shape_whcn: [19, 3]}, {<<: *i8, shape_whcn: [19, 3]}]
    golden: *y

  - name: integers_saturate
    op: $op
    matrix:
      op: [timvx.Add, timvx.Sub, timvx.Multiply]
      dtype: [int8, uint8, int16]
    inputs:
      - {dtype: int8, shape_whcn: [41], random: uniform}
      - {dtype: int8, shape_whcn: [41], cycle: [1, -2, 0, 100, -1, 2, -128]}
    golden: {dtype: $dtype, data: frozen}

  - name: scaled
    op: $op
    matrix:
      op: [timvx.Multiply, timvx.Div]
      scale: [1, 0.5, -0.3]
      dtype, quant: [[float32, null], [int8, {scale: 0.125, zero_point: 11}]]
    attrs: {scale: $scale}
    inputs: [{<<: *u8, shape_whcn: [7, 5]}, {shape_whcn: [7], data: [1, -2, 0.5, 3, -0.75, 4, 1.25]}]
    golden: *y

  - name: signs_of_quotients
    op: $op
    matrix:
      op: [timvx.Div, timvx.FloorDiv, timvx.Mod]
      dtype: [float32, float16, int32, int8]
    inputs:
      - {dtype: $dtype, shape_whcn: [23, 1], iota: {start: -34, step: 3, shuffled: true}}
      - {dtype: $dtype, shape_whcn: [1, 4], data: [5, -5, 2, -7]}
    golden: {dtype: $dtype, data: frozen}

  - name: sign_of_the_dividend
    op: timvx.Mod
    attrs: {fmod: 1}
    matrix: {dtype: [float32, int32]}
    inputs:
      - {dtype: $dtype, shape_whcn: [23, 1], iota: {start: -34, step: 3, shuffled: true}}
      - {dtype: $dtype, shape_whcn: [1, 2], data: [5, -7]}
    golden: {dtype: $dtype, data: frozen}

  - name: zero_divisor
    op: $op
    matrix:
      op: [timvx.Div, timvx.FloorDiv]
      dtype, quant: [[float32, null], [int8, {scale: 0.5}]]
    inputs: [[7, -7, 7, -7, 3, 1], [0, 0, 2, 2, 4, -1]]
    golden: *y

  - name: power
    op: timvx.Pow
    matrix: {dtype: [float32, float16], "low, exponents": [[0.1, [0.5, -1.5, 0, 2.25]], [-3, [2, 3, 0, 1]]]}
    inputs:
      - {dtype: $dtype, shape_whcn: [4, 9], random: {low: $low, high: 3}}
      - {dtype: $dtype, data: $exponents}
    golden: {dtype: $dtype, data: frozen}

  - name: several_terms
    op: timvx.AddN
    attrs: {num_inputs: 3}
    matrix: {"dtype, quant": *kinds}
    inputs: [&term {<<: *x, shape_whcn: [17, 2]}, *term, *term]
    golden: *y

  - name: compare
    op: $op
    matrix:
      op: &comparisons
        [timvx.Equal, timvx.NotEqual, timvx.Less, timvx.LessOrEqual, timvx.Greater, timvx.GreaterOrEqual]
      dtype, first, second:
        - [int32, null, null]
        - [float16, null, null]
        - [int8, {scale: 0.5, zero_point: 2}, {scale: 0.25, zero_point: -1}]
    inputs:
      - {dtype: $dtype, quant: $first, shape_whcn: [9, 1], iota: {start: -4, shuffled: true}}
      - {dtype: $dtype, quant: $second, shape_whcn: [1, 5], iota: {start: -3, shuffled: true}}
    golden: {dtype: bool, data: frozen}

  - name: compare_special_values
    op: $op
    matrix: {op: *comparisons}
    inputs:
      - {shape_whcn: [6, 1], data: &specials [nan, -inf, -0.0, 0, 1, inf]}
      - {shape_whcn: [1, 6], data: *specials}
    golden: {dtype: bool, data: frozen}

  - name: logic
    op: $op
    matrix: {op: [timvx.LogicalAnd, timvx.LogicalOr], b: [[17, 3], [17]]}
    inputs: [{dtype: bool, shape_whcn: [17, 3], random: uniform}, {dtype: bool, shape_whcn: $b, random: uniform}]
    golden: {dtype: bool, data: frozen}

  - name: negate
    op: timvx.LogicalNot
    inputs: [{dtype: bool, shape_whcn: [17, 3], random: uniform}]
    golden: {dtype: bool, data: frozen}

  - name: select
    op: timvx.Select
    matrix: {condition: [[9, 5], [1, 5]], "dtype, quant": *kinds}
    inputs:
      - {dtype: bool, shape_whcn: $condition, cycle: [1, 0, 0, 1]}
      - {<<: *x, shape_whcn: [9, 5]}
      - {<<: *x, shape_whcn: [9]}
    golden: *y
