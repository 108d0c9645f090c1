# Bit for bit with TFLite Micro's reference kernels.
vxcheck: 1
rules:
  - {rounding: bit_exact}
