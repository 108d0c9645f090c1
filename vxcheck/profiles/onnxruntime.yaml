# ONNX Runtime's CPU provider.
vxcheck: 1
rules:
  # Its graph optimiser folds a BatchNormalization or a Mul into the weights before it.
  - {dtypes: [float16, bfloat16], folds: true}
  # Its sigmoid is a rational function, which is no better in the tails than near 1.
  - {ops: Sigmoid, dtypes: [float32, float16, bfloat16], abs: 2.1e-7}
