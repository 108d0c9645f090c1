# Magnitudes across the range, both sides of each point where a step overflows, and long runs of masked or equal values.
tags: [stress]
vectors: ../../vectors/stress/values.npz
golden: frozen
x-spreads: &spreads
  dtype, kind, low, high:
    - [float32, overflows, -1000, 1000]
    - [float32, magnitudes, -1e6, 1e6]
    - [float16, overflows, -1000, 1000]
x-spread: &spread {kind: $kind, low: $low, high: $high}
x-masked: &masked [-inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf,
  -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf,
  -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf,
  -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, -inf, 1.5, -2, 0.25, 3, -0.5]
cases:
  - name: activations
    op: $op
    matrix:
      op: [Elu, Selu, Celu, HardSigmoid, HardSwish, Sigmoid, Tanh, Softplus, Softsign, Mish, Swish, Gelu, Erf, Atan, Asinh]
      <<: *spreads
    inputs: [{dtype: $dtype, shape: [67], random: *spread}]

  - name: gelu_cubes
    # The cube overflows float16 from 40.3.
    op: Gelu
    matrix: *spreads
    attrs: {approximate: tanh}
    inputs: [{dtype: $dtype, shape: [67], random: *spread}]

  - name: every_octave
    op: $op
    matrix: {op: [Sqrt, Log, Log1p, Reciprocal], "dtype, low, high": [[float32, 1e-30, 1e30], [float16, 0.001, 10000]]}
    inputs: [{dtype: $dtype, shape: [131], random: {kind: magnitudes, low: $low, high: $high}}]

  - name: past_the_integers
    # A kernel that rounds by way of an integer type fails these.
    op: $op
    matrix: {op: [Floor, Ceil, Round]}
    inputs: [{shape: [131], random: overflows}]
    lint: {copy: large floats are whole already}

  - name: unlike_magnitudes
    op: $op
    matrix: {op: [Add, Sub, Mul, Div], "dtype, low, high": [[float32, -1e9, 1e9], [float16, -250, 250]]}
    inputs: [&any {dtype: $dtype, shape: [67], random: {kind: magnitudes, low: $low, high: $high}}, *any]

  - name: logits
    op: $op
    matrix: {op: [Softmax, LogSoftmax], dtype: [float32, float16], kind: [overflows, runs]}
    inputs: [{dtype: $dtype, shape: [7, 19], random: {kind: $kind, low: -110, high: 110}}]

  - name: masked_blocks
    # An online softmax meets whole blocks of -inf before its first finite maximum.
    op: Softmax
    matrix: {dtype: [float32, float16]}
    inputs: [{dtype: $dtype, shape: [3, 77], cycle: *masked}]

  - name: masked_keys
    op: Attention
    matrix: {dtype: [float32, float16]}
    inputs:
      - {dtype: $dtype, shape: [1, 1, 4, 4], random: normal}
      - {dtype: $dtype, shape: [1, 1, 139, 4], random: normal}
      - {dtype: $dtype, shape: [1, 1, 139, 3], random: normal}
      - {dtype: $dtype, shape: [4, 139], cycle: *masked}

  - name: large_scores
    # The products overflow float16 before they are scaled.
    op: Attention
    attrs: {scale: 0.001}
    inputs:
      - {dtype: float16, shape: [1, 1, 3, 16], random: {low: 60, high: 80}}
      - {dtype: float16, shape: [1, 1, 9, 16], random: {low: 60, high: 80}}
      - {dtype: float16, shape: [1, 1, 9, 3], random: normal}

  - name: large_sums
    # The sum, or a square, overflows float16, and the result does not.
    op: $op
    matrix: {op: [ReduceMean, ReduceL2]}
    inputs: [{dtype: float16, shape: [3, 130], random: {low: 300, high: 2000}}, [1]]

  - name: large_means
    op: GlobalAveragePool
    inputs: [{dtype: float16, shape: [1, 3, 12, 12], random: {low: 300, high: 2000}}]

  - name: outliers
    op: $op
    matrix: {op: [LayerNormalization, RMSNormalization], dtype: [float32, float16, bfloat16]}
    inputs:
      - {dtype: $dtype, shape: [3, 67], random: {kind: magnitudes, low: -4000, high: 4000}}
      - {dtype: $dtype, shape: [67], random: {low: 0.5, high: 2}}

  - name: equal_values
    op: $op
    matrix: {op: [ArgMax, ArgMin], last: [0, 1], dtype: [float32, int8]}
    attrs: {axis: 1, select_last_index: $last}
    inputs: [{dtype: $dtype, shape: [5, 131], random: runs}]
