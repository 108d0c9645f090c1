# Arm Compute Library's NEON functions, as measured on version 20.08.
vxcheck: 1
# Its matrix kernels load biases 16 at a time.
over_read: 60
rules:
  # Its logarithm is a polynomial, which is no better near 1 than elsewhere.
  - {ops: Log, abs: 4.0e-6}
  # Its tanh is (exp(2x) - 1) / (exp(2x) + 1), which cancels near 0.
  - {ops: Tanh, abs: 2.0e-7}
  # A vector passes NaN on, and the scalar loop after it may not.
  - {ops: [Max, Min, Clip], dtypes: float32, nan: any}
  # Its quantised means and activations round in one way in a vector and in another in the scalar loop after it.
  - ops: [AveragePool, GlobalAveragePool, ReduceMean, Relu, Clip]
    dtypes: uint8
    tolerance: {steps: 1}
