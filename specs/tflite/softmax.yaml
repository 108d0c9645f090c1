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

  # In each row, one result is a tie in 31 bits, or one count below a tie. So the last bit of every step shows.
  - name: ties
    inputs:
      - dtype: int8
        shape: [120, 4]
        quant: {scale: 0.04}
        data: [
          120, -112, -104, 36, 109, -28, -118, 110, 51, 48, 7, -60, 91, 95, 9, -93, 55, 60, -18, -113, -27, -33, -121,
          -41, -63, 41, -59, 34, 0, -4, 101, 93, 106, 115, 6, 44, 35, -2, 109, 99, -22, -11, -71, -49, 104, 122, 125,
          109, 51, -57, 123, 106, -90, 75, 33, 57, -89, -108, -80, -98, -18, 111, -88, 92, 57, 72, 52, -18, 74, -112,
          48, 53, 0, -66, 4, 25, -93, 75, 46, -34, -83, 60, -15, 30, 8, -6, 39, 28, -123, 13, 45, -65, 55, 90, -78, -65,
          75, 39, -7, 18, 13, -107, -24, 6, -73, -61, 110, 72, 6, 17, -46, 46, -66, -40, -81, -55, -121, -119, 66, 108,
          112, 69, 25, 17, 104, 46, 82, 126, 98, -50, 16, 53, 19, -11, -108, 37, 17, -36, -6, 65, -27, 115, 88, 65, 1,
          -95, -41, 10, -99, 26, -27, -16, -38, -57, -44, 11, 25, 83, 68, 124, 22, 17, -78, -35, -23, -109, -45, 38, 50,
          -75, -122, -13, -86, -20, -51, -21, 40, 26, -85, 94, 30, -60, 101, 55, 95, 44, -67, 116, 7, 29, 89, 105, -76,
          -34, 43, -84, 105, 77, 27, -126, 25, -47, -38, 41, -57, 26, -109, 0, -52, -58, 57, -27, 78, -103, 28, 112,
          -17, 38, -47, -35, 8, 78, -8, -102, -17, 71, 68, -73, -28, -9, -95, 86, 9, -117, -11, 86, 71, 102, 4, 17, -46,
          80, 29, -18, -5, -21, 69, 97, 125, 13, -127, 20, -48, -4, 46, 60, -115, -29, -51, 61, -123, -55, 57, 41, -21,
          49, -66, -120, -86, 34, -89, 31, -12, 106, -16, -42, 38, 91, -32, -62, 88, -30, -37, -96, 43, 56, -71, -5, 84,
          -88, 31, -44, 95, -22, 59, 111, 19, -120, 61, -73, -10, 40, -76, -95, -31, 20, 77, 105, 71, 53, -68, 69, 13,
          -37, -35, -127, -76, -123, 65, -49, 67, 28, -75, -6, -14, 55, -88, -48, -101, -86, 50, 14, -26, -69, -78, 83,
          110, -92, -43, -9, 73, -81, -111, -65, -112, -128, -107, 28, 88, 101, 69, -56, -20, -46, 113, 104, -84, -107,
          52, -113, 85, 111, -49, 50, 38, -100, -61, 102, 53, -4, -112, -86, -72, 94, -121, -105, -73, -115, 53, 21,
          123, -50, -101, -26, -6, -69, 110, -64, -56, 60, -42, 118, 93, 86, -59, 118, -29, 61, -118, -121, -12, -115,
          65, -65, -123, 58, -62, -35, 25, -123, -74, 62, 32, -61, -37, 125, 77, -127, -110, -33, 126, -63, 26, -94,
          127, -66, 2, 120, 75, -121, -49, -61, 104, 1, 86, -98, -113, 7, -87, 117, 115, 33, 99, -90, 57, 57, 98, -110,
          -96, 116, -123, 95, 115, -72, -101, -8, 46, 109, -110, -51, -103, -52, 122, 58, -115, 47, 83, 118, -109, 124,
          -111, 109, -44, 68, -114, 123, 124, -112, 126, -89
        ]
    golden: *wide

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
