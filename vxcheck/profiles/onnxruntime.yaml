# ONNX Runtime's CPU provider.
vxcheck: 1
rules:
  # Its graph optimiser folds a BatchNormalization or a Mul into the weights before it.
  - {dtypes: [float16, bfloat16], folds: true}
  # Its sigmoid is a rational function, which is no better in the tails than near 1.
  - {ops: Sigmoid, dtypes: [float32, float16, bfloat16], abs: 2.1e-7}
  - {ops: Sigmoid, dtypes: float64, abs: 3.9e-16}
  # In float16 this one is a step further off than ONNX's Gelu.
  - {ops: microsoft.Gelu, dtypes: float16, ulp: 1, abs: 6.0e-5}
