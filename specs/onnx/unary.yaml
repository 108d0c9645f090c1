# Functions of one operand: vector tails, each branch of an approximation, and special values.
tags: [unary]
vectors: ../../vectors/onnx/unary.npz
golden: frozen
x-tails: &tails
  dtype, shape: [[float32, [3, 11]], [float32, [7]], [float16, [2, 17]], [bfloat16, [19]], [float64, [9]]]
cases:
  - name: domains
    op: $op
    matrix:
      op, low, high:
        - [Abs, -4, 4]
        - [Neg, -4, 4]
        - [Sign, -4, 4]
        - [Ceil, -9, 9]
        - [Floor, -9, 9]
        - [Round, -9, 9]
        - [Reciprocal, -3, 3]
        - [Sqrt, 0, 50]
        - [Exp, -9, 9]
        - [Expm1, -3, 3]
        - [Log, 0.01, 20]
        - [Log1p, -0.9, 4]
        - [Erf, -3, 3]
        - [Sin, -7, 7]
        - [Cos, -7, 7]
        - [Tan, -1.5, 1.5]
        - [Asin, -1, 1]
        - [Acos, -1, 1]
        - [Atan, -6, 6]
        - [Sinh, -6, 6]
        - [Cosh, -6, 6]
        - [Asinh, -20, 20]
        - [Acosh, 1, 20]
        - [Atanh, -0.98, 0.98]
      <<: *tails
    inputs: [{dtype: $dtype, shape: $shape, random: {low: $low, high: $high}}]

  - name: near_zero
    # The result keeps its relative precision, which exp(x) - 1 and log(1 + x) do not.
    op: $op
    matrix: {op: [Expm1, Log1p, Erf, Sin, Tan, Asin, Atan, Sinh, Asinh, Atanh]}
    inputs: [[0.1, 1e-5, -1e-3, -3e-5, 2e-4, 0.49, -0.03, 0.01, -0.3]]

  - name: wide_arguments
    op: $op
    matrix:
      op, x:
        - [Sin, [31415.9, 100, -100000, 1000.5, -355]]
        - [Cos, [31415.9, 100, -100000, 1000.5, -355]]
        - [Tan, [1.57, 100, -4.71, 1000.5, -355]]
        - [Exp, [88, -87, -50, -20, 50, 20]]
        - [Log, [3e38, 1e-37, 1e-10, 0.999, 1e10, 1.001]]
        - [Sqrt, [1e10, 1e-37, 3e38, 2, 1e-10]]
        - [Reciprocal, [1e10, 1e-37, -1e37, 3, -1e-10]]
        - [Asinh, [1e10, -1e30, 1e30, -300, -1e10]]
        - [Acosh, [1e10, 1, 1e30, 300, 1.0001]]
        - [Sinh, [30, -88, 88, 11, -30]]
        - [Cosh, [30, -88, 88, 11, -30]]
        - [Atan, [1000, -1e30, 1e30, 2.4143, -1000]]
    inputs: [$x]

  - name: special_values
    op: $op
    matrix:
      dtype: [float32, float16]
      op, y:
        - [Abs, [nan, inf, 1, 0, inf, 1]]
        - [Neg, [nan, inf, 1, 0, -inf, -1]]
        - [Reciprocal, [nan, 0, -1, inf, 0, 1]]
        - [Sqrt, [nan, nan, nan, 0, inf, 1]]
        - [Log, [nan, nan, nan, -inf, inf, 0]]
        - [Exp, [nan, 0, 0.36787944, 1, inf, 2.7182818]]
        - [Expm1, [nan, -1, -0.63212056, 0, inf, 1.7182818]]
        - [Log1p, [nan, nan, -inf, 0, inf, 0.69314718]]
        - [Erf, [nan, -1, -0.84270079, 0, 1, 0.84270079]]
        - [Sin, [nan, nan, -0.84147098, 0, nan, 0.84147098]]
        - [Cos, [nan, nan, 0.54030231, 1, nan, 0.54030231]]
        - [Asin, [nan, nan, -1.5707963, 0, nan, 1.5707963]]
        - [Acos, [nan, nan, 3.1415927, 1.5707963, nan, 0]]
        - [Atan, [nan, -1.5707963, -0.78539816, 0, 1.5707963, 0.78539816]]
        - [Atanh, [nan, nan, -inf, 0, nan, inf]]
        - [Acosh, [nan, nan, nan, nan, inf, 0]]
    inputs: [{dtype: $dtype, data: [nan, -inf, -1, 0, inf, 1]}]
    golden: {data: $y}

  - name: ties
    # Adding 0.5 and flooring fails just below a half, and on odd numbers past 2^23.
    op: $op
    matrix:
      op, y:
        - [Round, [-2, -2, 0, 0, 0, 2, 2, 8388609, -3e38, inf, nan]]
        - [Floor, [-3, -2, -1, 0, 0, 1, 2, 8388609, -3e38, inf, nan]]
        - [Ceil, [-2, -1, 0, 1, 1, 2, 3, 8388609, -3e38, inf, nan]]
    inputs: [[-2.5, -1.5, -0.5, 0.49999997, 0.5, 1.5, 2.5, 8388609, -3e38, inf, nan]]
    golden: {data: $y}

  - name: integers
    op: $op
    matrix: {op: [Abs, Neg, Sign], dtype: [int8, int16, int32, int64]}
    inputs: [{dtype: $dtype, shape: [35], random: uniform}]

  - name: is_nan
    op: IsNaN
    matrix: {dtype: [float32, float16, bfloat16, float64]}
    inputs: [{dtype: $dtype, shape: [5, 7], cycle: [nan, 0, inf, -1, -inf, nan]}]
    golden: {shape: [5, 7], cycle: [1, 0, 0, 0, 0, 1]}

  - name: is_inf
    op: IsInf
    matrix:
      dtype: [float32, float16, float64]
      negative, positive: [[1, 1], [1, 0], [0, 1]]
    attrs: {detect_negative: $negative, detect_positive: $positive}
    inputs: [{dtype: $dtype, data: [-inf, -65504, 0, nan, inf]}]
    golden: {data: [$negative, 0, 0, 0, $positive]}
