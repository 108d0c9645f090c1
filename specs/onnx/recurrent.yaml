# Gate order, both biases, directions with ragged lengths, and each optional input and attribute.
tags: [recurrent]
vectors: ../../vectors/onnx/recurrent.npz
golden: [{data: frozen}, {data: frozen}]
x-three: &three [{data: frozen}, {data: frozen}, {data: frozen}]
x-weights: &weights {kind: uniform, low: -0.6, high: 0.6}
x-cells: &cells [[RNN, 5, 10], [GRU, 15, 30], [LSTM, 20, 40]]
x-ways: &ways [[forward, 1], [reverse, 1], [bidirectional, 2]]
cases:
  - name: directions
    op: $op
    matrix: {"op, rows, biases": *cells, "direction, ways": *ways, lengths: [null, [4, 1, 3]], dtype: [float32, float16]}
    attrs: {hidden_size: 5, direction: $direction}
    inputs:
      - {dtype: $dtype, shape: [4, 3, 2], random: normal}
      - {dtype: $dtype, shape: [$ways, $rows, 2], random: *weights}
      - {dtype: $dtype, shape: [$ways, $rows, 5], random: *weights}
      - {dtype: $dtype, shape: [$ways, $biases], random: *weights}
      - $lengths
      - {dtype: $dtype, shape: [$ways, 3, 5], random: uniform}

  - name: tails
    op: $op
    matrix:
      op, hidden, rows:
        [[RNN, 1, 1], [RNN, 17, 17], [GRU, 1, 3], [GRU, 8, 24], [GRU, 17, 51], [LSTM, 1, 4], [LSTM, 8, 32], [LSTM, 17, 68]]
      width: [1, 9]
    attrs: {hidden_size: $hidden}
    inputs:
      - {shape: [3, 1, $width], random: normal}
      - {shape: [1, $rows, $width], random: *weights}
      - {shape: [1, $rows, $hidden], random: *weights}

  - name: batch_first
    op: $op
    matrix: {"op, rows, biases": *cells, "direction, ways": *ways}
    attrs: {hidden_size: 5, direction: $direction, layout: 1}
    inputs:
      - {shape: [3, 4, 2], random: normal}
      - {shape: [$ways, $rows, 2], random: *weights}
      - {shape: [$ways, $rows, 5], random: *weights}
      - {shape: [$ways, $biases], random: *weights}
      - null
      - {shape: [3, $ways, 5], random: uniform}

  - name: clip
    op: $op
    matrix: {"op, rows, biases": *cells, clip: [0.4, 1]}
    attrs: {hidden_size: 5, clip: $clip}
    inputs:
      - {shape: [3, 2, 4], random: normal}
      - {shape: [1, $rows, 4], random: uniform}
      - {shape: [1, $rows, 5], random: *weights}
      - {shape: [1, $biases], random: *weights}

  # Only activations that have an alpha or a beta take one from the lists.
  - name: activations
    op: $op
    matrix:
      op, rows, functions, alpha, beta:
        - [RNN, 5, [Relu], [], []]
        - [RNN, 5, [LeakyRelu], [0.25], []]
        - [RNN, 5, [Affine], [0.5], [0.25]]
        - [RNN, 5, [Softsign], [], []]
        - [RNN, 5, [Softplus], [], []]
        - [RNN, 5, [ThresholdedRelu], [0.3], []]
        - [GRU, 15, [HardSigmoid, Tanh], [0.25], [0.4]]
        - [GRU, 15, [Sigmoid, Elu], [0.5], []]
        - [GRU, 15, [Sigmoid, Relu], [], []]
        - [LSTM, 20, [HardSigmoid, Tanh, Tanh], [0.25], [0.4]]
        - [LSTM, 20, [Sigmoid, ScaledTanh, Softsign], [1.5], [0.5]]
        - [LSTM, 20, [Sigmoid, LeakyRelu, Elu], [0.1, 0.7], []]
    attrs: {hidden_size: 5, activations: $functions, activation_alpha: $alpha, activation_beta: $beta}
    inputs:
      - {shape: [3, 2, 4], random: normal}
      - {shape: [1, $rows, 4], random: *weights}
      - {shape: [1, $rows, 5], random: *weights}

  - name: gru_linear_before_reset
    op: GRU
    matrix: {"direction, ways": *ways, dtype: [float32, float16]}
    attrs: {hidden_size: 5, direction: $direction, linear_before_reset: 1}
    inputs:
      - {dtype: $dtype, shape: [3, 2, 4], random: normal}
      - {dtype: $dtype, shape: [$ways, 15, 4], random: *weights}
      - {dtype: $dtype, shape: [$ways, 15, 5], random: *weights}
      - {dtype: $dtype, shape: [$ways, 30], random: uniform}

  # The output gate looks at the new cell state, the other two at the old one.
  - name: lstm_peepholes
    op: LSTM
    matrix: {"direction, ways": *ways, coupled: [0, 1], lengths: [null, [2, 3]]}
    attrs: {hidden_size: 5, direction: $direction, input_forget: $coupled}
    inputs:
      - {shape: [3, 2, 4], random: normal}
      - {shape: [$ways, 20, 4], random: *weights}
      - {shape: [$ways, 20, 5], random: *weights}
      - {shape: [$ways, 40], random: *weights}
      - $lengths
      - {shape: [$ways, 2, 5], random: uniform}
      - {shape: [$ways, 2, 5], random: normal}
      - {shape: [$ways, 15], random: uniform}
    golden: *three

  # exp overflows in a sigmoid or tanh that is written as a plain quotient.
  - name: saturated_gates
    op: $op
    matrix: {"op, rows": [[GRU, 15], [LSTM, 20]]}
    attrs: {hidden_size: 5}
    inputs:
      - {shape: [3, 2, 1], data: [400, 0.5, -1, -400, 0.7, 1]}
      - {shape: [1, $rows, 1], random: uniform}
      - {shape: [1, $rows, 5], random: *weights}

  - name: long_sequence
    op: $op
    matrix: {"op, rows": [[RNN, 5], [GRU, 15], [LSTM, 20]]}
    attrs: {hidden_size: 5}
    inputs:
      - {shape: [40, 1, 2], random: normal}
      - {shape: [1, $rows, 2], random: *weights}
      - {shape: [1, $rows, 5], random: *weights}
