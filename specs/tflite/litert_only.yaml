# Ops and forms that TFLite Micro has no kernel for. The goldens are those of LiteRT's optimised kernels.
vectors: ../../vectors/tflite/litert_only.npz
op: $op
golden: frozen
cases:
  - name: function
    matrix: {op: [tflite.SIGN, tflite.RELU_N1_TO_1, tflite.RELU_0_TO_1]}
    inputs: [{shape: [35], random: {low: -2, high: 2}}]
  - name: gelu
    op: tflite.GELU
    attrs: {approximate: $approximate}
    matrix: {approximate: [false, true]}
    inputs: [{shape: [35], random: {low: -3, high: 3}}]
  - name: table
    matrix:
      op: [tflite.EXP, tflite.GELU]
      dtype, x, y:
        - [int8, {scale: 0.014, zero_point: 9}, {scale: 0.021, zero_point: -110}]
        - [int16, {scale: 0.000055}, {scale: 0.00019}]
    inputs: [{dtype: $dtype, shape: [515], quant: $x, random: uniform}]
    golden: {dtype: $dtype, quant: $y, data: frozen}
  - name: power
    op: tflite.POW
    inputs: [{shape: [3, 7], random: {low: 0.25, high: 4}}, {shape: [7], random: {low: -3, high: 3}}]
  - name: product
    op: tflite.REDUCE_PROD
    inputs: [{shape: [2, 3, 5], random: normal}, [0, -1]]
  - name: any
    op: tflite.REDUCE_ANY
    inputs: [{dtype: bool, shape: [2, 19], random: uniform}, [0]]
  - name: local_response
    op: tflite.LOCAL_RESPONSE_NORMALIZATION
    xfail: {'litert:reference': its window leaves out the last channel}
    attrs: {radius: 2, bias: 2, alpha: 0.3, beta: 0.75}
    inputs: [{shape: [1, 2, 3, 7], random: normal}]

  - name: lstm_with_every_part
    op: &lstm tflite.UNIDIRECTIONAL_SEQUENCE_LSTM
    attrs: {cell_clip: 0.3, proj_clip: 0.5}
    x-tensors:
      - &x {shape: [2, 4, 3], random: uniform}
      - &w {shape: [5, 3], random: uniform}
      - &r {shape: [5, 2], random: uniform}
      - &v {shape: [5], random: uniform}
      - &p {shape: [2, 5], random: uniform}
      - &b {shape: [2], random: uniform}
      - &h {shape: [2, 2], random: uniform}
    inputs: [*x, *w, *w, *w, *w, *r, *r, *r, *r, *v, *v, *v, *v, *v, *v, *v, *p, *b, *h, *p, *v, *v, *v, *v]
  - name: lstm_with_coupled_gates
    op: *lstm
    attrs: {fused_activation_function: RELU}
    inputs: [*x, null, *w, *w, *w, null, *r, *r, *r, null, *v, *v, null, *v, *v, *v, *p, *b, *h, *p]
