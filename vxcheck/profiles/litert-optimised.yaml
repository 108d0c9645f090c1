# LiteRT's optimised kernels.
vxcheck: 1
extends: litert
rules:
  # With a scale that is a power of two, these use gemmlowp's fixed-point functions in place of the table.
  - {ops: [Sigmoid, Tanh, tflite.LOGISTIC, tflite.TANH], dtypes: int16, tolerance: {steps: 12}}
  # These round more than once in fixed point.
  - {ops: [HardSwish, tflite.HARD_SWISH, ReduceMean, tflite.MEAN], dtypes: [int8, uint8], tolerance: {steps: 1}}
