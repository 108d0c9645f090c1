# Functions of one operand.
vectors: ../../vectors/tflite/activation.npz
op: $op
x-x: &x {dtype: $dtype, shape: [515], quant: $x, random: uniform}
x-y: &y {dtype: $dtype, quant: $y, data: frozen}
x-units:
  - &sigmoid8 {scale: 0.00390625, zero_point: -128}
  - &tanh8 {fraction_bits: 7}
  - &unit16 {fraction_bits: 15}
inputs: [*x]
golden: *y
cases:
  # The larger scales pass the radius beyond which int8 kernels saturate, and the end of the int16 table.
  - name: sigmoids_int8
    matrix:
      op, dtype, y: [[tflite.LOGISTIC, int8, *sigmoid8], [tflite.TANH, int8, *tanh8]]
      x: [{scale: 0.021, zero_point: 9}, {scale: 0.0625}, {scale: 0.13, zero_point: -40}]
  - name: sigmoids_int16
    matrix:
      op: [tflite.LOGISTIC, tflite.TANH]
      dtype, y: [[int16, *unit16]]
      x: [{fraction_bits: 12}, {fraction_bits: 11}, {scale: 0.000093}, {scale: 0.00037}]

  - name: rescaled
    matrix:
      op: [tflite.RELU, tflite.ABS]
      dtype, x, y: &schemes
        - [int8, {scale: 0.031, zero_point: -7}, {scale: 0.019, zero_point: -60}]
        - [int16, {scale: 0.00012}, {scale: 0.000173}]
        - [int8, {scale: 0.125, zero_point: 3}, {scale: 0.25, zero_point: -20}]
  - name: relu6
    op: tflite.RELU6
    lint: {ties: nothing is rounded}
    matrix:
      dtype, x, y:
        - [int8, {scale: 0.055, zero_point: -50}, {scale: 0.055, zero_point: -50}]
        - [int16, {scale: 0.00024}, {scale: 0.00024}]
  - name: leaky
    op: tflite.LEAKY_RELU
    attrs: {alpha: $alpha}
    matrix: {alpha: [0.1, 1.5, -0.25], "dtype, x, y": *schemes}
  - name: prelu
    op: tflite.PRELU
    matrix: {"dtype, x, y": *schemes}
    inputs: [{<<: *x, shape: [2, 3, 4, 5]}, {dtype: int8, shape: [5], quant: {scale: 0.006, zero_point: 11}, random: uniform}]
  - name: smooth
    matrix:
      op: [tflite.HARD_SWISH, tflite.ELU]
      dtype, x, y:
        - [int8, {scale: 0.037, zero_point: 9}, {scale: 0.02, zero_point: -80}]
        - [int8, {scale: 0.004, zero_point: -20}, {scale: 0.004, zero_point: -40}]
  - name: rsqrt
    op: tflite.RSQRT
    matrix: {"dtype, x, y": [[int8, {scale: 0.02, zero_point: -128}, {scale: 0.012, zero_point: -128}]]}

  - name: requantise
    op: tflite.QUANTIZE
    matrix:
      dtype, x, to, y:
        - [int8, {scale: 0.031, zero_point: -7}, int8, {scale: 0.027, zero_point: 12}]
        - [int8, {scale: 0.25, zero_point: -7}, int8, {scale: 1, zero_point: 12}]
        - [int8, {scale: 0.031, zero_point: -7}, uint8, {scale: 0.031, zero_point: 121}]
        - [uint8, {scale: 0.031, zero_point: 140}, int8, {scale: 0.04, zero_point: 3}]
        - [int8, {scale: 0.031, zero_point: -7}, int16, {scale: 0.00013}]
        - [int16, {scale: 0.00012}, int8, {scale: 0.029, zero_point: 5}]
        - [int16, {scale: 0.00012}, int32, {scale: 0.00000017}]
    golden: {dtype: $to, quant: $y, data: frozen}
  # Every second value is a tie.
  - name: quantise
    op: tflite.QUANTIZE
    matrix: {"dtype, y": [[int8, {scale: 0.25, zero_point: -7}], [int16, {scale: 0.25}]]}
    inputs: [{shape: [547], iota: {start: -33, step: 0.125}}]
  - name: dequantise
    op: tflite.DEQUANTIZE
    matrix: {"dtype, x": [[int8, {scale: 0.031, zero_point: -7}], [int16, {scale: 0.00012}]]}
    inputs: [{<<: *x, shape: [67]}]
    golden: {dtype: float32, data: frozen}
  - name: cast
    op: tflite.CAST
    matrix: {"from, to": [[float32, int8], [int32, int16], [int8, float32]]}
    inputs: [{dtype: $from, shape: [35], random: {low: -100, high: 100}}]
    golden: {dtype: $to, data: frozen}

  - name: float32
    matrix:
      op: [tflite.LOGISTIC, tflite.TANH, tflite.RELU, tflite.RELU6, tflite.HARD_SWISH, tflite.ELU, tflite.ABS, tflite.NEG, tflite.EXP, tflite.SQUARE, tflite.SIN, tflite.COS]
    inputs: [{shape: [67], random: {low: -7, high: 7}}]
    golden: frozen
  - name: positive
    matrix: {op: [tflite.SQRT, tflite.RSQRT, tflite.LOG]}
    inputs: [{shape: [35], random: {low: 0.01, high: 9}}]
    golden: frozen
  - name: whole
    matrix: {op: [tflite.FLOOR, tflite.CEIL, tflite.ROUND]}
    inputs: [[2.5, -0.5, 1.25, -3, -1.5, 0.75, 3.5, -2.75]]
    golden: frozen
