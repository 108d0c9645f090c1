# AMD's MIGraphX, as measured on its target `ref`.
vxcheck: 1
rules:
  # Its own float16 and bfloat16 classes drop the low bits of a result.
  - {dtypes: [float16, bfloat16], store: either}
  # Each step of these is done in the operands' type.
  - ops: [BatchNormalization, Conv, ConvTranspose, CumSum, Gelu, HardSwish, LogSoftmax, LSTM, Resize, Softplus]
    dtypes: float16
    accumulator: float16
  - {ops: [BatchNormalization, Gelu, HardSwish, Softplus], dtypes: bfloat16, accumulator: bfloat16}
