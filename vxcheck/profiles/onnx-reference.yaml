# The evaluator of the onnx package.
vxcheck: 1
rules:
  # NumPy rounds each step of a formula to the operands' type.
  - {ops: [BatchNormalization, CumSum, Gelu, Sigmoid, Softmax], dtypes: float16, accumulator: float16}
  - {ops: [BatchNormalization, CumSum, Gelu, Sigmoid, Softmax], dtypes: bfloat16, accumulator: bfloat16}
  # Overlapping patches are added in the output's type.
  - {ops: [ConvTranspose, Col2Im], dtypes: [float16, bfloat16], partial_sums: narrow}
