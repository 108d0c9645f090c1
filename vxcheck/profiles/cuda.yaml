# PyTorch's defaults on an NVIDIA GPU: cuDNN, cuBLAS and tensor cores.
vxcheck: 1
extends: torch
rules:
  # cuDNN's convolutions and recurrent layers use TF32 unless it is turned off. cuBLAS's float32 products do not.
  - {ops: [Conv, ConvTranspose, RNN, GRU, LSTM], dtypes: float32, operands: tfloat32}
  - {ops: [Conv, ConvTranspose], winograd: true}
  # cuBLAS splits a long product, and keeps the parts in the output's type.
  - {ops: [MatMul, Gemm, Einsum], dtypes: [float16, bfloat16], partial_sums: narrow}
  # Hopper's float8 tensor cores keep 13 fraction bits of a sum, and truncate.
  - {ops: [MatMul, Gemm, Einsum], dtypes: [float8_e4m3fn, float8_e5m2], accumulator: float22}
  # The tanh of cuDNN's recurrent layers is off by up to 7.7e-6.
  - {ops: [RNN, GRU, LSTM], abs: 8.0e-6}
  # PyTorch's scans, products of many terms and summed losses keep their running value in the tensor's own type.
  - {ops: [CumSum, CumProd, LogCumSumExp, ReduceProd, NegativeLogLikelihoodLoss], dtypes: float16, accumulator: float16}
  - {ops: [CumSum, CumProd, LogCumSumExp, ReduceProd, NegativeLogLikelihoodLoss], dtypes: bfloat16, accumulator: bfloat16}
