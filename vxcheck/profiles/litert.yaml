# What all of LiteRT's kernel sets share.
vxcheck: 1
rules:
  # These interpolate in TFLite's tables.
  - {ops: [Softmax, Sigmoid, Tanh, Exp, Gelu], dtypes: int16, rounding: bit_exact}
  # Its LSTM has other fixed-point sigmoids than TFLite Micro's. Up to 0.012 apart on the shipped cases.
  - {ops: tflite.UNIDIRECTIONAL_SEQUENCE_LSTM, dtypes: int8, tolerance: {abs: 0.016}}
  # Its root is truncated, and its quotient comes from a fixed-point reciprocal.
  - {ops: [tflite.SQRT, tflite.DIV], dtypes: [int8, uint8, int16], tolerance: {steps: 1}}
