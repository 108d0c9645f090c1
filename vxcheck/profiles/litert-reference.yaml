# LiteRT's reference kernels.
vxcheck: 1
extends: litert
rules:
  # These compute in TFLite's fixed point.
  - {ops: [Softmax, HardSwish], dtypes: [int8, uint8], rounding: bit_exact}
  - {ops: Resize, dtypes: [int8, int16], rounding: bit_exact}
  # Below -9 it gives exp(x), which is exp(2x) too much.
  - {ops: Sigmoid, dtypes: float32, abs: 1.6e-8}
