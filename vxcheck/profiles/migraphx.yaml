# AMD's MIGraphX, as measured on its target `ref`.
vxcheck: 1
rules:
  # Its own float16 and bfloat16 classes drop the low bits of a result.
  - {dtypes: [float16, bfloat16], store: either}
