# Tensors made from a description.
tags: [generators]
vectors: ../../vectors/onnx/generators.npz
golden: frozen
cases:
  - name: constant
    op: Constant
    matrix: {dtype: [float32, float16, int8, int64]}
    attrs: {value: {dtype: $dtype, data: [[1, -2, 3], [4, 5, -6]]}}
    golden: {dtype: $dtype, data: [[1, -2, 3], [4, 5, -6]]}

  - {name: constant_float, op: Constant, attrs: {value_float: 0.1}, golden: {shape: [], data: [0.1]}}
  - {name: constant_floats, op: Constant, attrs: {value_floats: [1.5, -2]}, golden: {data: [1.5, -2]}}
  - {name: constant_int, op: Constant, attrs: {value_int: 4294967297}, golden: {dtype: int64, shape: [], data: [4294967297]}}
  - {name: constant_ints, op: Constant, attrs: {value_ints: [3, -1]}, golden: {dtype: int64, data: [3, -1]}}

  - name: constant_of_shape
    op: ConstantOfShape
    matrix: {shape: [[1], [17], [2, 3, 5]], dtype: [float32, float16, int8, int64]}
    attrs: {value: {dtype: $dtype, data: [-3]}}
    inputs: [$shape]
    golden: {dtype: $dtype, shape: $shape, fill: -3}

  - name: eye_like
    op: EyeLike
    matrix: {shape: [[3, 5], [6, 3]], k: [0, 1, -2], dtype: [float32, int32, float64]}
    attrs: {k: $k, dtype: $dtype}
    inputs: [{shape: $shape, fill: 7}]

  - name: range_integers
    op: Range
    matrix:
      start, limit, delta: [[1, 18, 1], [3, 9, 3], [3, 10, 3], [10, 4, -2], [10, 3, -2], [-7, 8, 4]]
      dtype: [int16, int32, int64]
    inputs: [{dtype: $dtype, data: $start}, {dtype: $dtype, data: $limit}, {dtype: $dtype, data: $delta}]

  - name: range_floats
    op: Range
    opset: 27
    matrix:
      start, limit, delta: [[0.5, 4, 0.25], [1, 4.25, 0.1], [2, -2.15, -0.3]]
      dtype: [float32, float64, float16]
    inputs: [{dtype: $dtype, data: $start}, {dtype: $dtype, data: $limit}, {dtype: $dtype, data: $delta}]

  # Neither the count nor the values fit in a float64.
  - name: range_past_2_pow_53
    op: Range
    inputs: [{dtype: int64, data: 9007199254740993}, {dtype: int64, data: 9007199254740996}, {dtype: int64, data: 1}]
    golden: {dtype: int64, data: [9007199254740993, 9007199254740994, 9007199254740995]}

  - name: range_empty
    op: Range
    matrix: {"limit, delta": [[5, 1], [2, 1], [9, -1]]}
    inputs: [5, $limit, $delta]
    golden: {shape: [0], data: []}
