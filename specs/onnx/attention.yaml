# Head sharing, masks and their alignment, caches, and scores too large for a plain exp.
tags: [attention]
vectors: ../../vectors/onnx/attention.npz
golden: frozen
x-heads: &heads [[2, 2], [4, 2], [3, 1]]
x-q: &q {shape: [2, 2, 3, 4], random: normal}
x-k: &k {shape: [2, 2, 5, 4], random: normal}
x-v: &v {shape: [2, 2, 5, 3], random: normal}
cases:
  - name: heads
    op: Attention
    matrix: {"queries, keys": *heads, causal: [0, 1], dtype: [float32, float16, bfloat16]}
    attrs: {is_causal: $causal}
    inputs:
      - {dtype: $dtype, shape: [1, $queries, 3, 8], random: normal}
      - {dtype: $dtype, shape: [1, $keys, 5, 8], random: normal}
      - {dtype: $dtype, shape: [1, $keys, 5, 3], random: normal}

  - name: packed_heads
    op: Attention
    matrix: {"queries, keys, q, k, v": [[2, 2, 8, 8, 6], [4, 2, 16, 8, 6], [3, 1, 12, 4, 3]], scale: [0.1, 1]}
    attrs: {q_num_heads: $queries, kv_num_heads: $keys, scale: $scale}
    inputs:
      - {shape: [2, 3, $q], random: normal}
      - {shape: [2, 5, $k], random: normal}
      - {shape: [2, 5, $v], random: normal}

  - name: tails
    op: Attention
    matrix: {keys: [2, 17, 65, 130], size: [1, 7, 33]}
    inputs:
      - {shape: [1, 1, 2, $size], random: normal}
      - {shape: [1, 1, $keys, $size], random: normal}
      - {shape: [1, 1, $keys, 9], random: normal}

  - name: masks
    op: Attention
    matrix: {shape: [[3, 5], [2, 3, 5], [2, 1, 3, 5], [2, 2, 3, 5]], dtype: [bool, float32], causal: [0, 1]}
    attrs: {is_causal: $causal}
    inputs: [*q, *k, *v, {dtype: $dtype, shape: $shape, random: uniform}]

  # The second query sees no key, and gives zeros rather than NaN.
  - name: blind_query
    op: Attention
    matrix: {"dtype, mask": [[bool, [[1, 1], [0, 0]]], [float32, [[0, 0], [-inf, -inf]]]]}
    inputs:
      - {shape: [1, 1, 2, 1], fill: 1}
      - {shape: [1, 1, 2, 1], fill: 2}
      - {shape: [1, 1, 2, 2], data: [1, 2, 3, 8]}
      - {dtype: $dtype, data: $mask}
    golden: {shape: [1, 1, 2, 2], data: [2, 5, 0, 0]}

  - name: large_scores
    op: Attention
    matrix: {mean: [5, -5]}
    attrs: {scale: 1}
    inputs:
      - {shape: [1, 2, 3, 4], random: {kind: normal, mean: 6, std: 0.1}}
      - {shape: [1, 2, 9, 4], random: {kind: normal, mean: $mean, std: 0.1}}
      - {shape: [1, 2, 9, 3], random: normal}

  # The cap comes before the mask, which it would otherwise undo.
  - name: softcap
    op: Attention
    matrix: {cap: [0.5, 3], dtype: [bool, float32]}
    attrs: {softcap: $cap}
    inputs: [*q, *k, *v, {dtype: $dtype, shape: [3, 5], random: uniform}]

  # Under a causal mask, queries come after the past.
  - name: past
    op: Attention
    matrix: {steps: [1, 3], causal: [0, 1], mode: [0, 1, 2, 3]}
    attrs: {is_causal: $causal, qk_matmul_output_mode: $mode, softcap: 2}
    inputs:
      - {shape: [1, 4, $steps, 4], random: normal}
      - {shape: [1, 2, $steps, 4], random: normal}
      - {shape: [1, 2, $steps, 3], random: normal}
      - null
      - {shape: [1, 2, 2, 4], random: normal}
      - {shape: [1, 2, 2, 3], random: normal}
    golden: [{data: frozen}, {data: frozen}, {data: frozen}, {data: frozen}]

  # Here the last query lines up with the last valid key.
  - name: padded_cache
    op: Attention
    opset: 24
    matrix: {valid: [[5, 3], [2, 4]], causal: [0, 1]}
    attrs: {is_causal: $causal}
    inputs: [*q, *k, *v, null, null, null, $valid]

  - name: windows
    op: Attention
    opset: 25
    matrix: {"left, right": [[1, 0], [0, 2], [1, 1], [-1, 1], [1, -1]], valid: [null, [5, 4]]}
    attrs: {left_window_size: $left, right_window_size: $right}
    inputs: [*q, *k, *v, null, null, null, $valid]

  - name: flex
    op: FlexAttention
    matrix: {"queries, keys": *heads, dtype: [float32, float16], scale: [0.2, 1]}
    attrs: {scale: $scale}
    inputs:
      - {dtype: $dtype, shape: [1, $queries, 3, 4], random: normal}
      - {dtype: $dtype, shape: [1, $keys, 5, 4], random: normal}
      - {dtype: $dtype, shape: [1, $keys, 5, 3], random: normal}

  - name: rotary
    op: RotaryEmbedding
    matrix:
      shape: [[2, 2, 3, 10], [2, 3, 20]]
      width, half: [[0, 5], [4, 2]]
      interleaved: [0, 1]
      dtype: [float32, float16]
    attrs: {interleaved: $interleaved, num_heads: 2, rotary_embedding_dim: $width}
    inputs:
      - {dtype: $dtype, shape: $shape, random: normal}
      - {dtype: $dtype, shape: [7, $half], random: uniform}
      - {dtype: $dtype, shape: [7, $half], random: uniform}
      - [[0, 6, 2], [3, 3, 1]]

  - name: rotary_without_positions
    op: RotaryEmbedding
    matrix: {"size, half": [[2, 1], [16, 8], [34, 17]], interleaved: [0, 1]}
    attrs: {interleaved: $interleaved}
    inputs:
      - {shape: [2, 1, 2, $size], random: normal}
      - {shape: [2, 2, $half], random: uniform}
      - {shape: [2, 2, $half], random: uniform}

  - name: linear
    op: LinearAttention
    matrix: {"queries, q": &groups [[2, 6], [4, 12]], steps: [1, 5], dtype: [float32, float16]}
    attrs: {update_rule: linear, q_num_heads: $queries, kv_num_heads: 2}
    inputs:
      - {dtype: $dtype, shape: [2, $steps, $q], random: normal}
      - {dtype: $dtype, shape: [2, $steps, 6], random: uniform}
      - {dtype: $dtype, shape: [2, $steps, 8], random: normal}

  - name: linear_gated
    op: LinearAttention
    matrix: {"queries, q": *groups, decays: [2, 6]}
    attrs: {update_rule: gated, q_num_heads: $queries, kv_num_heads: 2, scale: 0.3}
    inputs:
      - {shape: [1, 5, $q], random: normal}
      - &keys {shape: [1, 5, 6], random: {kind: uniform, low: -0.6, high: 0.6}}
      - &values {shape: [1, 5, 8], random: normal}
      - &state {shape: [1, 2, 3, 4], random: normal}
      - {shape: [1, 5, $decays], random: &decay {kind: uniform, low: -1, high: 0}}

  - name: linear_delta
    op: LinearAttention
    matrix: {"queries, q": *groups, rates: [1, 2]}
    attrs: {update_rule: delta, q_num_heads: $queries, kv_num_heads: 2}
    inputs:
      - {shape: [1, 5, $q], random: normal}
      - *keys
      - *values
      - *state
      - null
      - {shape: [1, 5, $rates], random: &rate {kind: uniform, low: 0.1, high: 1}}

  # The state decays before the delta rule reads it. Chunks of 2 leave a tail.
  - name: linear_gated_delta
    op: LinearAttention
    matrix: {decays: [2, 6], rates: [1, 2], chunk: [2, 64]}
    attrs: {q_num_heads: 2, kv_num_heads: 2, chunk_size: $chunk}
    inputs:
      - {shape: [1, 5, 6], random: normal}
      - *keys
      - *values
      - *state
      - {shape: [1, 5, $decays], random: *decay}
      - {shape: [1, 5, $rates], random: *rate}

  - name: linear_value_heads
    op: LinearAttention
    opset: 29
    matrix: {decays: [4, 12]}
    attrs: {q_num_heads: 2, kv_num_heads: 2, v_num_heads: 4}
    inputs:
      - {shape: [1, 5, 6], random: normal}
      - *keys
      - *values
      - null
      - {shape: [1, 5, $decays], random: *decay}
      - {shape: [1, 5, 4], random: *rate}
    golden: [{data: frozen}, {data: frozen}, {data: frozen}]
