# The common shortcuts of several engines at once. A golden, which may come from any of them, is held to this.
vxcheck: 1
rules:
  - {ops: [MatMul, Gemm, Einsum, GroupedMatMul, ConvTranspose, Col2Im], partial_sums: narrow}
  - {ops: Conv, dtypes: [float16, bfloat16], winograd: true}
  - {dtypes: [float16, bfloat16], folds: true}
  # Polynomials, which are no better in the tails than near 1.
  - {ops: Sigmoid, dtypes: [float32, float16, bfloat16], abs: 2.1e-7}
  - {ops: Sigmoid, dtypes: float64, abs: 3.9e-16}
  - {ops: Erf, dtypes: [float32, float16, bfloat16], abs: 7.2e-7}
