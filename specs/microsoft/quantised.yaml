# The ops that onnxruntime's quantisers put into models. Frozen from onnxruntime's own kernels.
vectors: ../../vectors/microsoft/quantised.npz
x-x: &x {random: normal}
x-bytes: &bytes {dtype: uint8, random: uniform, const: true}
x-q: &q {dtype: $dtype, random: uniform}
x-zero: &zero {dtype: $dtype, data: $zero}
x-types: &types [[uint8, 121], [int8, -7]]
# Without VNNI, x86 adds pairs of 8-bit products in 16 bits, which full-range weights would saturate.
x-w: &w {dtype: int8, random: {kind: uniform, low: -63, high: 63}, const: true}
x-scales: &scales {random: {kind: uniform, low: 0.002, high: 0.01}, const: true}
x-w-zero: &w_zero {dtype: int8, data: 0}
golden: frozen
cases:
  # 0x1B holds the codes 11 and 1, which the default zero point 8 makes 3 and -7: 0.5 * 8 * (3 * 1 - 7 * 2).
  - name: nbits_low_half_first
    op: microsoft.MatMulNBits
    attrs: {K: 16, N: 1, block_size: 16}
    inputs: [[[1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2]], [[[27, 27, 27, 27, 27, 27, 27, 27]]], [[0.5]]]
    golden: [[-44]]

  # Three blocks, the last cut short, so that a column's packed zero points end within a byte.
  - name: nbits
    op: microsoft.MatMulNBits
    matrix:
      bits, weights, zeros: [[4, [9, 3, 16], [9, 2]], [8, [9, 3, 32], [9, 3]], [2, [9, 3, 8], [9, 1]]]
      a: [[1, 80], [2, 5, 80]]
    attrs: {K: 80, N: 9, block_size: 32, bits: $bits}
    inputs: [{<<: *x, shape: $a}, {<<: *bytes, shape: $weights}, {<<: *scales, shape: [9, 3]}, {<<: *bytes, shape: $zeros}, null, {<<: *x, shape: [9]}]

  - name: nbits_symmetric
    op: microsoft.MatMulNBits
    matrix: {dtype: [float32, float16], level: [0, 4]}
    lint: {fault: accuracy_level lets a kernel be less exact and never obliges it}
    attrs: {K: 256, N: 17, block_size: 128, accuracy_level: $level}
    inputs: [{<<: *x, dtype: $dtype, shape: [3, 256]}, {<<: *bytes, shape: [17, 2, 64]}, {<<: *scales, dtype: $dtype, shape: [17, 2]}]

  - name: gather_blocks
    op: microsoft.GatherBlockQuantized
    matrix: {"dtype, table, zeros": [[uint8, [7, 24], [7, 2]], [int4, [7, 48], [7, 3]]]}
    attrs: {block_size: 16}
    inputs: [{<<: *q, shape: $table, const: true}, [[6, 0], [3, 3]], {<<: *scales, shape: [7, 3]}, {<<: *q, shape: $zeros, const: true}]

  - name: dynamic_matmul
    op: microsoft.DynamicQuantizeMatMul
    matrix: {grid: [[], [9]]}
    inputs: [{<<: *x, shape: [2, 3, 33]}, {<<: *w, shape: [33, 9]}, {<<: *scales, shape: $grid}, null, {<<: *x, shape: [9]}]

  - name: matmul_to_float
    op: microsoft.MatMulIntegerToFloat
    inputs: [{dtype: uint8, shape: [3, 33], random: uniform}, {<<: *w, shape: [33, 9]}, 0.02, {<<: *scales, shape: [9]}, 121, null, {<<: *x, shape: [9]}]

  - name: dynamic_lstm
    op: microsoft.DynamicQuantizeLSTM
    attrs: {hidden_size: 5, direction: bidirectional}
    inputs:
      - {<<: *x, shape: [4, 2, 9]}
      - {<<: *w, shape: [2, 9, 20]}
      - {<<: *w, shape: [2, 5, 20]}
      - {<<: *x, shape: [2, 40]}
      - null
      - null
      - null
      - null
      - {<<: *scales, shape: [2, 20]}
      - {dtype: int8, shape: [2, 20], fill: 0}
      - {<<: *scales, shape: [2]}
      - {dtype: int8, data: [0, 0]}
    golden: [frozen, frozen, frozen]

  - name: quantised_attention
    op: microsoft.QAttention
    attrs: {num_heads: 2}
    inputs: [{dtype: uint8, shape: [2, 5, 9], random: uniform}, {<<: *w, shape: [9, 24]}, {<<: *x, shape: [24]}, 0.02, {<<: *scales, shape: [24]}, [5, 3], 121]

  - name: quantised_embed_layer_normalisation
    op: microsoft.QEmbedLayerNormalization
    lint: {fault: normalising removes the shift that a table's zero point makes}
    inputs: [[[6, 0, 3]], null, {<<: *bytes, shape: [7, 17]}, {<<: *bytes, shape: [5, 17]}, null, {<<: *bytes, shape: [17]}, {<<: *bytes, shape: [17]},
             [[1, 1, 0]], 0.02, 0.01, null, 0.011, 0.003, 121, 140, null, 9, 130]
    golden: [frozen, frozen]

  - name: binary
    matrix: {op: [microsoft.QLinearAdd, microsoft.QLinearMul], "dtype, zero": *types, b: [[3, 37], [3, 1]]}
    op: $op
    inputs: [{<<: *q, shape: [3, 37]}, 0.021, *zero, {<<: *q, shape: $b}, 0.013, {dtype: $dtype, data: 60}, 0.037, *zero]

  - name: unary
    matrix: {"op, scale": [[microsoft.QLinearLeakyRelu, 0.031], [microsoft.QLinearSigmoid, 0.0079]], "dtype, zero": *types}
    op: $op
    inputs: [{<<: *q, shape: [300]}, 0.043, *zero, $scale, {dtype: $dtype, data: 5}]

  - name: softmax
    op: microsoft.QLinearSoftmax
    lint: {fault: a softmax does not depend on its input's zero point}
    matrix: {opset: [11, 13], "dtype, zero": [[uint8, 0], [int8, -128]]}
    attrs: {opset: $opset, axis: 1}
    inputs: [{<<: *q, shape: [2, 3, 5]}, 0.02, *zero, 0.00390625, *zero]

  - name: global_average_pool
    op: microsoft.QLinearGlobalAveragePool
    matrix: {last: [0, 1], "dtype, zero": *types}
    attrs: {channels_last: $last}
    inputs: [{<<: *q, shape: [2, 9, 3, 17]}, 0.021, *zero, 0.0057, *zero]

  - name: average_pool
    op: microsoft.QLinearAveragePool
    matrix: {"last, pads_count": [[0, 0], [1, 1]], "dtype, zero": *types}
    attrs: {kernel_shape: [3, 2], strides: [2, 1], pads: [1, 0, 1, 1], channels_last: $last, count_include_pad: $pads_count}
    inputs: [{<<: *q, shape: [1, 5, 7, 6]}, 0.021, *zero, 0.017, *zero]

  - name: concat
    op: microsoft.QLinearConcat
    matrix: {"dtype, zero": *types}
    attrs: {axis: 1}
    inputs: [&scale {dtype: float32, data: 0.021}, *zero, {<<: *q, shape: [2, 3, 5]}, *scale, *zero,
             {<<: *q, shape: [2, 4, 5]}, {dtype: float32, data: 0.013}, {dtype: $dtype, data: 60}]

  - name: where
    op: microsoft.QLinearWhere
    matrix: {"dtype, zero": *types}
    inputs: [{shape: [3, 17], random: uniform}, {<<: *q, shape: [3, 17]}, 0.021, *zero, {<<: *q, shape: [17]}, 0.013, *zero, 0.019, *zero]

  - name: conv_channels_last
    op: microsoft.QLinearConv
    attrs: {channels_last: 1, pads: [1, 0, 1, 1], strides: [2, 1]}
    inputs: [{dtype: uint8, shape: [1, 7, 6, 3], random: uniform}, 0.02, 121, {<<: *w, shape: [5, 3, 3, 2]}, {<<: *scales, shape: [5]}, *w_zero, 0.04, 130,
             [900, -4000, 0, 17, 2500]]

  - name: gemm
    op: microsoft.QGemm
    matrix: {"scale, out": [[0.03, 130], [null, null]]}
    attrs: {transB: 1, alpha: 0.5}
    inputs: [{dtype: uint8, shape: [3, 33], random: uniform}, 0.02, 121, {<<: *w, shape: [5, 33]}, 0.006, *w_zero, [900, -4000, 0, 17, 2500], $scale, $out]

  - name: quantise_to_16_bits
    op: microsoft.QuantizeLinear
    opset: 17
    inputs: [[0.125, 0.375, -1, 20000], 0.25, {dtype: uint16, data: 1000}]
    golden: {dtype: uint16, data: [1000, 1002, 996, 65535]}

  - name: dequantise_from_16_bits
    op: microsoft.DequantizeLinear
    opset: 17
    attrs: {axis: 0}
    inputs: [{dtype: int16, data: [[-32768, 4], [7, 32767]]}, [0.5, 2], {dtype: int16, data: [0, 7]}]
    golden: [[-16384, 2], [0, 65520]]
