# Softmax. An int16 result shows far more of the fixed-point exponential and reciprocal than an int8 one.
op: tflite.SOFTMAX
vectors: ../../vectors/tflite/softmax.npz
x-rows: &rows
  shape: [[3, 1], [64, 2], [2, 24, 3], [16, 12], [5, 16], [4, 35], [2, 259]]
x-outputs:
  - &y8 {dtype: int8, quant: {scale: 0.00390625, zero_point: -128}, data: frozen}
  - &wide {dtype: int16, quant: {scale: 0.0000152587890625, zero_point: -32768}, data: frozen}
  - &y16 {dtype: int16, quant: {fraction_bits: 15}, data: frozen}
x-inputs:
  - &x8 {dtype: int8, shape: $shape, quant: {scale: 0.031, zero_point: 14}, random: uniform}
  - &x16 {dtype: int16, shape: $shape, quant: {scale: 0.00011}, random: uniform}
cases:
  - {name: int8, matrix: *rows, inputs: [*x8], golden: *y8}
  - {name: int8_to_int16, matrix: *rows, inputs: [*x8], golden: *wide}
  - {name: int16, matrix: *rows, inputs: [*x16], golden: *y16}

  # From nearly flat rows to differences past `diff_min` and past the table's end.
  - name: int8_scales
    attrs: {beta: $beta}
    matrix:
      scale, beta: [[0.002, 1], [0.0625, 1], [0.1, 0.7], [0.14, 1], [0.11, 3], [2, 1]]
      y: [*y8, *wide]
    inputs: [{dtype: int8, shape: [160, 5], quant: {scale: $scale, zero_point: -3}, random: uniform}]
    golden: $y
  - name: int16_scales
    attrs: {beta: $beta}
    matrix:
      scale, beta: [[0.00001, 1], [0.0003, 0.7], [0.001, 2]]
    inputs: [{dtype: int16, shape: [120, 5], quant: {scale: $scale}, random: uniform}]
    golden: *y16

  # Equal maxima, which make the sum a power of two, and the widest differences.
  - name: limits
    matrix:
      dtype, scale, y: [[int8, 0.05, *y8], [int8, 0.3, *wide], [int16, 0.0002, *y16]]
    inputs: [{dtype: $dtype, shape: [40, 4], quant: {scale: $scale}, random: edges}]
    golden: $y

  # Every maximum is far below zero.
  - name: negative
    matrix:
      dtype, scale, low, high, y: [[int8, 0.2, -128, -110, *y8], [int16, 0.002, -32768, -31000, *y16]]
    inputs: [{dtype: $dtype, shape: [6, 7], quant: {scale: $scale}, random: {low: $low, high: $high}}]
    golden: $y

  - {name: float32, attrs: {beta: 0.7}, inputs: [{shape: [2, 3, 11], random: {std: 4}}], golden: frozen}

  - name: log_int8
    op: tflite.LOG_SOFTMAX
    matrix:
      shape, scale: [[[32, 3], 0.03], [[8, 35], 0.011], [[16, 9], 0.2]]
    inputs: [{dtype: int8, shape: $shape, quant: {scale: $scale, zero_point: 14}, random: uniform}]
    golden: {dtype: int8, quant: {scale: 0.0625, zero_point: 127}, data: frozen}
  - {name: log_float32, op: tflite.LOG_SOFTMAX, inputs: [{shape: [4, 11], random: {std: 4}}], golden: frozen}
