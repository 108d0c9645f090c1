# Ops that mix the elements along some axes.
vectors: ../../vectors/tflite/reduction.npz
op: $op
x-x: &x {dtype: int8, shape: [2, 5, 7, 6], quant: &same {scale: 0.031, zero_point: -7}, random: uniform}
x-axes: &axes {dtype: int32, data: $axes, const: true}
x-same: &kept {dtype: int8, quant: *same, data: frozen}
cases:
  - name: mean
    op: tflite.MEAN
    attrs: {keep_dims: $keep}
    matrix:
      axes, keep: [[[1, 2], true], [[2, 1], false], [[-1], false], [[0], true], [[0, 2, 2], false]]
      dtype, x, y:
        - [int8, *same, *same]
        - [int8, {scale: 0.031, zero_point: -128}, {scale: 0.024, zero_point: -120}]
        - [int16, {scale: 0.00012}, {scale: 0.00009}]
    inputs: [{<<: *x, dtype: $dtype, quant: $x}, *axes]
    golden: {dtype: $dtype, quant: $y, data: frozen}
  - name: sum
    op: tflite.SUM
    matrix:
      axes: [[2], [0, -1]]
      dtype, x, y: [[int8, *same, {scale: 0.124, zero_point: 4}], [int16, {scale: 0.00012}, {scale: 0.0005}]]
    inputs: [{<<: *x, dtype: $dtype, quant: $x}, *axes]
    golden: {dtype: $dtype, quant: $y, data: frozen}
  - name: extreme
    matrix: {op: [tflite.REDUCE_MAX, tflite.REDUCE_MIN], axes: [[1], [0, -1]]}
    inputs: [*x, *axes]
    golden: *kept
  - name: all
    op: tflite.REDUCE_ALL
    matrix: {axes: [[0]]}
    inputs: [{dtype: bool, shape: [2, 19], random: uniform}, *axes]
    golden: frozen
  # Few values, so that many rows hold their extreme twice.
  - name: position
    matrix: {op: [tflite.ARG_MAX, tflite.ARG_MIN], axes: [1, -1]}
    inputs: [{<<: *x, random: {low: -4, high: 4}}, *axes]
    golden: frozen
  - name: running
    op: tflite.CUMSUM
    attrs: {exclusive: $exclusive, reverse: $reverse}
    matrix: {"axes, exclusive, reverse": [[1, false, false], [-1, true, false], [2, true, true]]}
    inputs: [{<<: *x, quant: {scale: 0.031}}, *axes]
    golden: {dtype: int8, quant: {scale: 0.09, zero_point: 4}, data: frozen}
  - name: float32
    matrix: {op: [tflite.MEAN, tflite.SUM, tflite.REDUCE_MAX, tflite.REDUCE_MIN], axes: [[1, 2]]}
    inputs: [{shape: [2, 3, 5, 4], random: uniform}, *axes]
    golden: frozen

  - name: unit_length
    op: tflite.L2_NORMALIZATION
    lint: {ties: a quotient by a square root is hardly ever one}
    matrix: {shape: [[40, 2], [2, 4, 19], [2, 259]]}
    inputs: [{<<: *x, shape: $shape}]
    golden: {dtype: int8, quant: {fraction_bits: 7}, data: frozen}
  - {name: unit_length_float32, op: tflite.L2_NORMALIZATION, inputs: [{shape: [3, 11], random: normal}], golden: frozen}

  - name: bilinear
    op: tflite.RESIZE_BILINEAR
    attrs: {align_corners: $corners, half_pixel_centers: $centres}
    matrix:
      corners, centres: [[false, false], [true, false], [false, true]]
      size: [[10, 14], [3, 11]]
    inputs: [{<<: *x, shape: [2, 5, 7, 3]}, {dtype: int32, data: $size, const: true}]
    golden: *kept
