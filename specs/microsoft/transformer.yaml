# The ops that onnxruntime's optimiser puts into float models. Frozen from onnxruntime's own kernels.
vectors: ../../vectors/microsoft/transformer.npz
x-x: &x {random: normal}
x-w: &w {random: {kind: normal, std: 0.25}, const: true}
x-table: &table {random: {kind: uniform, low: -1, high: 1}, const: true}
golden: frozen
cases:
  - name: gelu
    matrix: {op: [microsoft.Gelu, microsoft.FastGelu, microsoft.QuickGelu]}
    op: $op
    inputs: [{shape: [3, 37], random: {kind: uniform, low: -6, high: 6}}]

  - name: gelu_with_bias
    matrix: {op: [microsoft.BiasGelu, microsoft.FastGelu]}
    op: $op
    inputs: [{<<: *x, shape: [2, 3, 19]}, {<<: *w, shape: [19]}]

  - name: silu
    op: microsoft.QuickGelu
    attrs: {alpha: 1}
    inputs: [{<<: *x, shape: [35]}]

  - name: normalisation
    matrix: {op: [microsoft.LayerNormalization, microsoft.SimplifiedLayerNormalization], "axis, scale": [[-1, [33]], [1, [2, 33]]]}
    op: $op
    opset: 14
    attrs: {axis: $axis, epsilon: 0.01}
    inputs: [{<<: *x, shape: [3, 2, 33]}, {<<: *x, shape: $scale, const: true}]
    golden: [frozen, frozen]

  - name: skip_layer_normalisation
    op: microsoft.SkipLayerNormalization
    matrix: {skip: [[2, 3, 33], [3, 33]]}
    attrs: {epsilon: 0.01}
    inputs: [{<<: *x, shape: [2, 3, 33]}, {<<: *x, shape: $skip}, {<<: *w, shape: [33]}, {<<: *w, shape: [33]}, {<<: *w, shape: [33]}]
    golden: [frozen, frozen, frozen, frozen]

  - name: skip_simplified_layer_normalisation
    op: microsoft.SkipSimplifiedLayerNormalization
    matrix: {dtype: [float32, float16]}
    attrs: {epsilon: 0.01}
    inputs: [{<<: *x, dtype: $dtype, shape: [2, 3, 33]}, {<<: *x, dtype: $dtype, shape: [2, 3, 33]}, {<<: *w, dtype: $dtype, shape: [33]}]
    golden: [frozen, null, null, frozen]

  - name: embed_layer_normalisation
    op: microsoft.EmbedLayerNormalization
    matrix: {positions: [null, [[4, 0, 2], [1, 1, 3]]]}
    inputs:
      - [[6, 0, 3], [2, 2, 5]]
      - [[0, 0, 1], [0, 1, 1]]
      - {<<: *table, shape: [7, 17]}
      - {<<: *table, shape: [5, 17]}
      - {<<: *table, shape: [2, 17]}
      - {<<: *w, shape: [17]}
      - {<<: *w, shape: [17]}
      - [[1, 1, 1], [1, 1, 0]]
      - $positions
    golden: [frozen, frozen, frozen]

  - name: fused_matmul
    op: microsoft.FusedMatMul
    matrix:
      attrs, a, b:
        - [{alpha: 0.125, transB: 1}, [2, 3, 17], [2, 5, 17]]
        - [{transA: 1}, [2, 17, 3], [17, 5]]
        - [{transBatchA: 1, transBatchB: 1, transB: 1}, [3, 2, 4, 17], [5, 2, 4, 17]]
    attrs: $attrs
    inputs: [{<<: *x, shape: $a}, {<<: *x, shape: $b}]

  - name: fused_gemm
    op: microsoft.FusedGemm
    matrix: {attrs: [{activation: Relu, transB: 1}, {activation: LeakyRelu, activation_alpha: 0.1, transB: 1, beta: 0.5}]}
    attrs: $attrs
    inputs: [{<<: *x, shape: [3, 17]}, {<<: *w, shape: [5, 17]}, {<<: *w, shape: [5]}]

  - name: fused_conv
    op: microsoft.FusedConv
    matrix:
      activation, parameters: [[Relu, []], [Clip, [0, 1]], [LeakyRelu, [0.1]], [HardSigmoid, [0.2, 0.5]]]
    attrs: {activation: $activation, activation_params: $parameters, pads: [1, 0, 1, 1], strides: [2, 1]}
    inputs: [{<<: *x, shape: [1, 3, 7, 6]}, {<<: *w, shape: [5, 3, 3, 2]}, {<<: *w, shape: [5]}, {<<: *x, shape: [1, 5, 4, 6]}]

  - name: attention_masks
    op: microsoft.Attention
    matrix:
      mask: [null, [5, 2], [5, 4, 0, 2], [[1, 1, 0, 1, 0], [0, 1, 1, 1, 1]]]
    attrs: {num_heads: 2, qkv_hidden_sizes: [12, 12, 8]}
    inputs: [{<<: *x, shape: [2, 5, 9]}, {<<: *w, shape: [9, 32]}, {<<: *w, shape: [32]}, $mask]

  - name: attention_with_a_past
    op: microsoft.Attention
    matrix: {x: [[2, 1, 9], [2, 3, 9]]}
    attrs: {num_heads: 3, unidirectional: 1, scale: 0.3}
    inputs: [{<<: *x, shape: $x}, {<<: *w, shape: [9, 36]}, {<<: *w, shape: [36]}, null, {<<: *x, shape: [2, 2, 3, 5, 4]}]
    golden: [frozen, frozen]

  - name: multi_head_cross_attention
    op: microsoft.MultiHeadAttention
    matrix: {kv: [[2, 7, 12], [2, 3, 7, 4]]}
    attrs: {num_heads: 3}
    inputs: [{<<: *x, shape: [2, 5, 12]}, {<<: *x, shape: $kv}, {<<: *x, shape: $kv}, {<<: *w, shape: [36]}, [7, 3], {<<: *x, shape: [1, 3, 5, 7]}]

  - name: multi_head_with_a_past
    op: microsoft.MultiHeadAttention
    attrs: {num_heads: 3, unidirectional: 1}
    inputs:
      - &new {<<: *x, shape: [1, 2, 12]}
      - *new
      - *new
      - null
      - null
      - null
      - &past {<<: *x, shape: [1, 3, 5, 4]}
      - *past
    golden: [frozen, frozen, frozen]

  - name: rotary_embedding
    op: microsoft.RotaryEmbedding
    matrix:
      interleaved: [0, 1]
      shape, positions, heads, width: [[[2, 3, 16], [4], 0, 0], [[2, 3, 24], [[0, 1, 2], [6, 3, 3]], 2, 8]]
    attrs: {interleaved: $interleaved, num_heads: $heads, rotary_embedding_dim: $width}
    inputs: [{<<: *x, shape: $shape}, $positions, {<<: *table, shape: [7, 4]}, {<<: *table, shape: [7, 4]}]

  # The second sequence is padded on the right.
  - name: grouped_query_prompt
    op: microsoft.GroupQueryAttention
    matrix: {window: [-1, 2], softcap: [0, 2]}
    attrs: {num_heads: 4, kv_num_heads: 2, local_window_size: $window, softcap: $softcap}
    inputs: [{<<: *x, shape: [2, 5, 64]}, {<<: *x, shape: [2, 5, 32]}, {<<: *x, shape: [2, 5, 32]}, null, null, [4, 2], 5]
    golden: [frozen, frozen, frozen]

  # A cache of 9 slots, of which the sequences have filled 6 and 3.
  - name: grouped_query_step
    op: microsoft.GroupQueryAttention
    matrix: {interleaved: [0, 1], sink: [null, [0.5, -1, 2, 0]]}
    attrs: {num_heads: 4, kv_num_heads: 2, do_rotary: 1, rotary_interleaved: $interleaved}
    inputs:
      - {<<: *x, shape: [2, 1, 128]}
      - null
      - null
      - &cache {<<: *x, shape: [2, 2, 9, 16]}
      - *cache
      - [6, 3]
      - 7
      - &angles {<<: *table, shape: [9, 8]}
      - *angles
      - null
      - null
      - $sink
    golden: [frozen, frozen, frozen]
