# What all of LiteRT's kernel sets share.
vxcheck: 1
rules:
  # These interpolate in TFLite's tables.
  - {ops: [Softmax, Sigmoid, Tanh, Exp, Gelu], dtypes: int16, rounding: bit_exact}
