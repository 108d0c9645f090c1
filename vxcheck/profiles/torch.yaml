# PyTorch on the CPU.
vxcheck: 1
rules:
  # Its vectorised erf is Abramowitz and Stegun's 1 minus a tail, whose error does not shrink near zero.
  - {ops: Erf, dtypes: [float32, float16, bfloat16], abs: 7.2e-7}
  # Overlapping patches are added in the output's type.
  - {ops: [ConvTranspose, Col2Im], dtypes: [float16, bfloat16], partial_sums: narrow}
