# Quantisation with scales as operands: ties, odd zero points, saturation, and scales per axis and per block.
tags: [quantised]
vectors: ../../vectors/onnx/quantise.npz
golden: frozen
x-scales: &scales {kind: uniform, low: 0.02, high: 0.2}
x-zeros: &zeros {kind: uniform, low: 1, high: 7}
cases:
  # Rounding comes before the zero point is added, so an odd one does not change which way a tie goes.
  - name: quantize_ties
    op: QuantizeLinear
    matrix:
      dtype, zero, want:
        - [int8, 0, [-2, -2, 0, 0, 2, 2, 4]]
        - [int8, -3, [-5, -5, -3, -3, -1, -1, 1]]
        - [uint8, 127, [125, 125, 127, 127, 129, 129, 131]]
        - [int16, 1001, [999, 999, 1001, 1001, 1003, 1003, 1005]]
        - [int4, 1, [-1, -1, 1, 1, 3, 3, 5]]
      real: [float32, float16]
    inputs:
      - {dtype: $real, data: [-1.25, -0.75, -0.25, 0.25, 0.75, 1.25, 1.75]}
      - {dtype: $real, data: 0.5}
      - {dtype: $dtype, data: $zero}
    golden: {dtype: $dtype, data: $want}

  - name: quantize_saturates
    op: QuantizeLinear
    matrix:
      dtype, low, high: [[int8, -128, 127], [uint8, 0, 255], [int16, -32768, 32767], [uint16, 0, 65535], [int4, -8, 7]]
    inputs: [[-inf, -3e9, -70000, 70000, 3e9, inf, -0.5, 0, 0.25, 0.5, 1, 1.25, 1.5], 0.5, {dtype: $dtype, data: 2}]
    golden: {dtype: $dtype, data: [$low, $low, $low, $high, $high, $high, 1, 2, 2, 3, 4, 4, 5]}

  - name: quantize_tails
    op: QuantizeLinear
    matrix: {length: [7, 16, 33, 65], scale: [0.25, 0.07], "dtype, zero": [[uint8, 119], [int8, -5], [uint16, 30001]]}
    inputs: [{shape: [$length], iota: {start: -4.125, step: 0.125, shuffled: true}}, $scale, {dtype: $dtype, data: $zero}]

  - name: quantize_per_axis
    op: QuantizeLinear
    matrix: {"axis, count": [[0, 3], [1, 4], [2, 5], [-2, 4]], dtype: [uint8, int8, int16], real: [float32, float16]}
    attrs: {axis: $axis}
    inputs:
      - {dtype: $real, shape: [3, 4, 5], iota: {start: -1, step: 0.125, shuffled: true}}
      - {dtype: $real, shape: [$count], cycle: [0.25, 0.0625, 0.5, 0.11]}
      - {dtype: $dtype, shape: [$count], random: {kind: uniform, low: 20, high: 40}}

  - name: quantize_per_block
    op: QuantizeLinear
    matrix:
      axis, block, grid: &blocks [[1, 2, [5, 5]], [1, 4, [5, 3]], [0, 2, [3, 9]], [-1, 16, [5, 1]]]
      dtype: [uint8, int8, uint4]
    attrs: {axis: $axis, block_size: $block}
    inputs:
      - {shape: [5, 9], iota: {start: -0.5, step: 0.0625, shuffled: true}}
      - {shape: $grid, cycle: [0.25, 0.125, 0.5, 0.3]}
      - {dtype: $dtype, shape: $grid, random: *zeros}

  - name: quantize_output_dtype
    op: QuantizeLinear
    matrix: {dtype: [int8, int16, int4, float8_e4m3fn, float8_e5m2]}
    attrs: {output_dtype: $dtype}
    inputs: [{shape: [33], iota: {start: -4, step: 0.25, shuffled: true}}, 0.5]

  - name: quantize_to_float8_overflow
    op: QuantizeLinear
    matrix:
      dtype, saturate, want:
        - [float8_e4m3fn, 1, [448, -448, 16, 3]]
        - [float8_e4m3fn, 0, [nan, nan, 16, 3]]
        - [float8_e5m2, 1, [57344, -57344, 16, 3]]
        - [float8_e5m2, 0, [inf, -inf, 16, 3]]
    attrs: {saturate: $saturate}
    inputs: [[1e6, -1e6, 34, 6], 2, {dtype: $dtype, data: 0}]
    golden: {dtype: $dtype, data: $want}

  # The difference from the zero point does not fit in the stored type.
  - name: dequantize
    op: DequantizeLinear
    matrix:
      dtype, zero: [[uint8, 200], [int8, -100], [int16, 20000], [uint16, 40000], [int4, -5], [uint4, 9], [int32, 0]]
      length: [7, 33]
      real: [float32, float16]
      exclude: [{dtype: int32, real: float16}]
    inputs: [{dtype: $dtype, shape: [$length], random: uniform}, {dtype: $real, data: 0.037}, {dtype: $dtype, data: $zero}]

  - name: dequantize_per_axis
    op: DequantizeLinear
    matrix: {"axis, count": [[0, 3], [1, 4], [2, 5], [-2, 4]], dtype: [uint8, int8, int4]}
    attrs: {axis: $axis}
    inputs:
      - {dtype: $dtype, shape: [3, 4, 5], random: uniform}
      - {shape: [$count], random: *scales}
      - {dtype: $dtype, shape: [$count], random: *zeros}

  - name: dequantize_per_block
    op: DequantizeLinear
    matrix: {"axis, block, grid": *blocks, dtype: [uint8, int4, uint4]}
    attrs: {axis: $axis, block_size: $block}
    inputs:
      - {dtype: $dtype, shape: [5, 9], random: uniform}
      - {shape: $grid, random: *scales}
      - {dtype: $dtype, shape: $grid, random: *zeros}

  - name: dequantize_small_floats
    op: DequantizeLinear
    opset: 23
    matrix: {dtype: [float8_e4m3fn, float8_e5m2, float8_e4m3fnuz, float4_e2m1fn], output: [float32, float16]}
    attrs: {output_dtype: $output}
    inputs: [{dtype: $dtype, shape: [17], random: edges}, 0.3]

  # The range is widened to hold zero when all values have one sign.
  - name: dynamic_quantize
    op: DynamicQuantizeLinear
    matrix: {"low, high": [[-1, 1], [-0.3, 5], [2, 9], [-9, -2]], shape: [[7], [3, 11], [65]]}
    inputs: [{shape: $shape, random: {kind: uniform, low: $low, high: $high}}]

  - name: dynamic_quantize_ties
    op: DynamicQuantizeLinear
    inputs: [[-1.5, 126, 0.25, 0.75, 1.25, -0.25]]
    golden: [{dtype: uint8, data: [0, 255, 3, 5, 5, 3]}, {shape: [], data: [0.5]}, {dtype: uint8, shape: [], data: [3]}]

  - name: matmul_integer
    op: MatMulInteger
    matrix:
      a, b: &shapes [[[3, 7], [7, 5]], [[1, 33], [33, 9]], [[5, 64], [64, 1]], [[2, 3, 17], [17, 4]], [[2, 1, 2, 5], [3, 5, 3]]]
      left, left_zero, right, right_zero: [[uint8, 131, uint8, 120], [uint8, 100, int8, 0], [int8, -9, int8, 4], [int8, 5, uint8, 250]]
    inputs:
      - {dtype: $left, shape: $a, random: uniform}
      - {dtype: $right, shape: $b, random: uniform}
      - {dtype: $left, data: $left_zero}
      - {dtype: $right, data: $right_zero}

  # Two such products overflow the 16 bits in which some instructions add pairs.
  - name: matmul_integer_extremes
    op: MatMulInteger
    matrix: {"weight, depth, want": [[127, 2, 64770], [-128, 64, -2088960], [127, 1031, 33388935]]}
    inputs: [{dtype: uint8, shape: [2, $depth], fill: 255}, {dtype: int8, shape: [$depth, 3], fill: $weight}]
    golden: {dtype: int32, shape: [2, 3], fill: $want}

  - name: matmul_integer_per_column
    op: MatMulInteger
    matrix: {columns: [3, 9, 17], dtype: [uint8, int8]}
    inputs:
      - {dtype: uint8, shape: [3, 10], random: uniform}
      - {dtype: $dtype, shape: [10, $columns], random: uniform}
      - {dtype: uint8, data: 77}
      - {dtype: $dtype, shape: [$columns], random: uniform}

  - name: matmul_integer_per_row
    op: MatMulInteger
    inputs: [{dtype: uint8, data: [[3, 4], [5, 9]]}, {dtype: uint8, data: [[1, 2], [3, 4]]}, {dtype: uint8, data: [1, 7]}]
    golden: {dtype: int32, data: [[11, 16], [4, 4]]}

  - name: qlinear_matmul
    lint: {ties: these multipliers must be rounded; qlinear_matmul_ties has the ties}
    op: QLinearMatMul
    matrix:
      a, b: *shapes
      left, left_zero, right, right_zero: [[uint8, 131, uint8, 120], [uint8, 125, int8, 0], [int8, -9, int8, 4]]
      scale: [0.013, 0.0071]
    inputs:
      - {dtype: $left, shape: $a, random: uniform}
      - $scale
      - {dtype: $left, data: $left_zero}
      - {dtype: $right, shape: $b, random: uniform}
      - 0.021
      - {dtype: $right, data: $right_zero}
      - 0.25
      - {dtype: $left, data: $left_zero}

  # The multiplier is a power of two, so many sums are ties.
  - name: qlinear_matmul_ties
    op: QLinearMatMul
    matrix: {scale: [0.25, 0.5, 2], depth: [3, 16], "dtype, zero": [[uint8, 129], [int8, -3]]}
    inputs:
      - {dtype: $dtype, shape: [5, $depth], random: {kind: uniform, low: 0, high: 8}}
      - 0.5
      - {dtype: $dtype, data: 3}
      - {dtype: $dtype, shape: [$depth, 9], random: {kind: uniform, low: 0, high: 8}}
      - 0.25
      - {dtype: $dtype, data: 4}
      - $scale
      - {dtype: $dtype, data: $zero}

  - name: qlinear_matmul_per_column
    op: QLinearMatMul
    matrix: {columns: [3, 9, 17], "dtype, zero, low, high": [[uint8, 127, 119, 135], [int8, 2, -6, 10]]}
    inputs:
      - {dtype: $dtype, shape: [12, 10], random: {low: $low, high: $high}}
      - 0.125
      - {dtype: $dtype, data: $zero}
      - {dtype: int8, shape: [10, $columns], random: uniform}
      - {shape: [$columns], cycle: [0.0625, 0.03, 0.125, 0.011]}
      - {dtype: int8, shape: [$columns], random: *zeros}
      - 0.5
      - {dtype: $dtype, data: $zero}
