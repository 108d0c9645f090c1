# Codes that straddle words, rows that end inside one, and every GGUF block format.
tags: [packing]
vectors: ../../vectors/onnx/packing.npz
golden: frozen
cases:
  - name: pack
    op: Pack
    matrix: {"bits, top": [[1, 1], [2, 3], [3, 7], [4, 15], [5, 31], [7, 127]], word: [uint8, uint32], axis: [0, -1]}
    attrs: {bits: $bits, output_type: $word, axis: $axis}
    inputs: [{shape: [5, 13], random: {kind: uniform, low: 0, high: $top}}]

  - name: pack_groups
    op: Pack
    matrix: {"radix, size, top": [[3, 5, 2], [5, 3, 4], [6, 7, 5], [3, 39, 2]], word: [uint8, uint32]}
    attrs: {radix: $radix, group_size: $size, output_type: $word}
    inputs: [{shape: [2, 43], random: {kind: uniform, low: 0, high: $top}}]

  # The spare bits of each row's last word are not zero here, and must be ignored.
  - name: unpack
    op: Unpack
    matrix:
      bits, word, words:
        - [1, uint8, 2]
        - [2, uint8, 4]
        - [3, uint8, 5]
        - [4, uint8, 7]
        - [6, uint8, 10]
        - [3, uint32, 2]
        - [5, uint32, 3]
        - [8, uint32, 4]
      axis: [0, -1]
    attrs: {bits: $bits, axis: $axis}
    inputs: [{dtype: $word, shape: [$words, $words], random: uniform}, 13]

  # 102 = 0 + 1 * 3 + 2 * 9 + 0 * 27 + 1 * 81, and 7 = 1 + 2 * 3.
  - name: unpack_ternary
    op: Unpack
    attrs: {radix: 3, group_size: 5}
    inputs: [[102, 242, 7], 12]
    golden: {dtype: uint8, data: [0, 1, 2, 0, 1, 2, 2, 2, 2, 2, 1, 2]}

  # The seed gives blocks whose scales are finite.
  - name: dequantize_packed
    op: DequantizePacked
    matrix:
      format, elements, bytes:
        - ["gguf:q4_0", 64, 36]
        - ["gguf:q4_1", 64, 40]
        - ["gguf:q5_0", 64, 44]
        - ["gguf:q5_1", 64, 48]
        - ["gguf:q8_0", 64, 68]
        - ["gguf:q8_1", 64, 72]
        - ["gguf:q2_k", 256, 84]
        - ["gguf:q3_k", 256, 110]
        - ["gguf:q4_k", 256, 144]
        - ["gguf:q5_k", 256, 176]
        - ["gguf:q6_k", 256, 210]
        - ["gguf:q8_k", 256, 292]
        - ["gguf:iq2_xxs", 256, 66]
        - ["gguf:iq2_xs", 256, 74]
        - ["gguf:iq2_s", 256, 82]
        - ["gguf:iq3_xxs", 256, 98]
        - ["gguf:iq3_s", 256, 110]
        - ["gguf:iq1_s", 256, 50]
        - ["gguf:iq1_m", 256, 56]
        - ["gguf:iq4_nl", 64, 36]
        - ["gguf:iq4_xs", 256, 136]
        - ["gguf:tq1_0", 256, 54]
        - ["gguf:tq2_0", 256, 66]
        - ["gguf:mxfp4", 64, 34]
        - ["gguf:nvfp4", 128, 72]
        - ["gguf:q1_0", 256, 36]
        - ["gguf:q2_0", 128, 36]
      output: [float32, bfloat16]
    attrs: {format: $format, shape: [$elements], output_dtype: $output}
    inputs: [{shape: [$bytes], random: {kind: uniform, seed: 1}}]
