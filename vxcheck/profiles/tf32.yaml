# As cuda, with TF32 in float32 matrix products too: Triton's default, and PyTorch's with allow_tf32.
vxcheck: 1
extends: cuda
rules:
  # cuBLAS rounds the operands to TF32, and Triton truncates them.
  - {ops: [MatMul, Gemm, Einsum, Attention], dtypes: float32, operands: tfloat32, store: either}
