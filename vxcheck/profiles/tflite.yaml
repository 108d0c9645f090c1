# Bit for bit with TFLite Micro's reference kernels.
vxcheck: 1
rules:
  # The tflite.* ops, and the ONNX ops that TFLite computes by table or in fixed point.
  - {rounding: bit_exact}
  - ops: [Conv, ConvTranspose, Gemm, MatMul, Add, Sub, Mul, AveragePool, ReduceMean, ReduceSum, Relu, LeakyRelu, PRelu]
    rounding: tflite_double
  # Below -9 the float sigmoid is exp(x), which is too large by up to exp(-18).
  - {ops: Sigmoid, dtypes: float32, abs: 1.6e-8}
