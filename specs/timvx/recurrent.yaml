# Recurrent ops with 3 inputs, 5 units, a batch of 2 and 4 time steps, all starting from a state that is not zero.
vectors: ../../vectors/timvx/recurrent.npz
golden: frozen
x-W: &W {shape_whcn: [3, 5], random: uniform}
x-R: &R {shape_whcn: [5, 5], random: {low: -0.5, high: 0.5}}
x-v: &v {shape_whcn: [5], random: uniform}
x-h: &h {shape_whcn: [5, 2], random: uniform}
x-step: &step {shape_whcn: [3, 2], random: normal}
x-sequence: &x {shape_whcn: $x, random: {low: -3, high: 3}}
x-orders: &orders [[true, [3, 2, 4]], [false, [3, 4, 2]]]
x-f: &f {dtype: float32, data: frozen}
cases:
  - name: rnn_cell
    op: timvx.RNNCell
    matrix:
      dtype, quant: [[float32, null], [int8, {scale: 0.0078125}]]
    attrs: {activation: tanh}
    inputs: [*step, *W, *v, *h, *R]
    golden: [*f, {dtype: $dtype, quant: $quant, data: frozen}]

  - name: rnn
    op: timvx.UnidirectionalSequenceRnn
    matrix:
      act_type: [tanh, sigmoid, relu, relu1, relu6, hardsigmoid, none]
      time_major, x: *orders
    attrs: {act_type: $act_type, time_major: $time_major}
    inputs: [*x, *W, *R, *v, *v, *h]

  - name: bidirectional_rnn
    op: timvx.BidirectionalSequenceRnn
    matrix:
      act_type: [tanh, relu]
      time_major, x: *orders
      merge_outputs: [false, true]
    attrs: {act_type: $act_type, time_major: $time_major, merge_outputs: $merge_outputs}
    inputs: [*x, *W, *R, *v, *v, *h, *W, *R, *v, *v, *h]

  - name: packed_rnn
    op: $op
    matrix:
      op, W, R, bias, h:
        - [timvx.UnidirectionalSequenceRnnExt, [3, 5, 1], [5, 5, 1], [10, 1], [5, 2, 1]]
        - [timvx.BidirectionalSequenceRnnExt, [3, 5, 2], [5, 5, 2], [10, 2], [5, 2, 2]]
      act_type: [tanh, sigmoid, relu]
    attrs: {act_type: $act_type}
    inputs:
      - {<<: *x, shape_whcn: [3, 2, 4]}
      - {<<: *W, shape_whcn: $W}
      - {<<: *R, shape_whcn: $R}
      - {<<: *v, shape_whcn: $bias}
      - {<<: *h, shape_whcn: $h}

  - name: gru_cell
    op: timvx.GRUCell
    matrix:
      reset_after: [true, false]
      activation, recurrent_activation: [[tanh, sigmoid], [relu, hardsigmoid]]
    attrs: {num_units: 5, activation: $activation, recurrent_activation: $recurrent_activation, reset_after: $reset_after}
    inputs: [*step, *h, *W, *W, *W, *R, *R, *R, *v, *v, *v, *v, *v, *v]
    golden: [*f, *f]

  - name: gru
    op: timvx.UnidirectionalSequenceGRU
    matrix:
      reset_after: [true, false]
      return_sequences: [true, false]
      time_major, x: *orders
    attrs: {num_units: 5, reset_after: $reset_after, return_sequences: $return_sequences, time_major: $time_major}
    inputs: [*x, *h, *W, *W, *W, *R, *R, *R, *v, *v, *v, *v, *v, *v]
    golden: [*f, *f]

  - name: lstm
    op: timvx.UnidirectionalSequenceLstm
    matrix:
      attrs, x:
        - [{return_sequences: true}, [3, 4, 2]]
        - [{return_sequences: true, time_major: true}, [3, 2, 4]]
        - [{return_sequences: false}, [3, 4, 2]]
        - [{return_sequences: true, forget_bias: 1}, [3, 4, 2]]
        - [{return_sequences: true, recurrent_act_type: hardsigmoid}, [3, 4, 2]]
        - [{return_sequences: true, cell_clip: 0.5}, [3, 2, 2]]
    attrs: $attrs
    inputs: [*x, *h, *h, *W, *W, *W, *W, *R, *R, *R, *R, null, null, null, *v, *v, *v, *v]
    golden: &three [*f, *f, *f]

  - name: lstm_peepholes
    op: timvx.UnidirectionalSequenceLstm
    attrs: {return_sequences: true}
    inputs: [{<<: *x, shape_whcn: [3, 4, 2]}, *h, *h, *W, *W, *W, *W, *R, *R, *R, *R, *v, *v, *v, *v, *v, *v, *v]
    golden: *three

  - name: lstm_coupled_gates
    op: timvx.UnidirectionalSequenceLstm
    attrs: {return_sequences: true}
    inputs: [&short {<<: *x, shape_whcn: [3, 2, 2]}, *h, *h, null, *W, *W, *W, null, *R, *R, *R, null, *v, *v, null, *v, *v, *v]
    golden: *three

  - name: lstm_projection
    lint: {fault: TIM-VX never applies proj_clip}
    op: timvx.UnidirectionalSequenceLstm
    matrix: {proj_clip: [0, 0.5]}
    attrs: {return_sequences: true, proj_clip: $proj_clip}
    x-P: &P {<<: *R, shape_whcn: [4, 5]}
    inputs: [*short, {<<: *h, shape_whcn: [4, 2]}, *h, *W, *W, *W, *W, *P, *P, *P, *P, null, null, null, *v, *v, *v, *v,
             {<<: *W, shape_whcn: [5, 4]}, {<<: *R, shape_whcn: [4]}]
    golden: *three

  - name: lstm_layer_norm
    op: timvx.UnidirectionalSequenceLstm
    attrs: {return_sequences: true}
    inputs: [*short, *h, *h, *W, *W, *W, *W, *R, *R, *R, *R, null, null, null, *v, *v, *v, *v, null, null, *v, *v, *v, *v]
    golden: *three

  - name: bidirectional_lstm
    op: timvx.BidirectionalSequenceLstm
    matrix: {"time_major, x": *orders}
    attrs: {time_major: $time_major, return_sequences: true}
    inputs: [*x,
             *W, *W, *W, *W, *R, *R, *R, *R, null, null, null, *v, *v, *v, *v, null, null,
             *W, *W, *W, *W, *R, *R, *R, *R, *v, *v, *v, *v, *v, *v, *v, null, null,
             *h, *h, *h, *h]
    golden: [*f, *f, *f, *f, *f, *f]

  - name: svdf
    op: timvx.Svdf
    matrix: {"rank, units": [[1, 6], [2, 3], [3, 2]]}
    attrs: {rank: $rank, num_units: $units, spectrogram_length: 4}
    inputs: [*step, {<<: *h, shape_whcn: [24, 2]}, {<<: *W, shape_whcn: [3, 6]}, {<<: *W, shape_whcn: [4, 6]}]
    golden: [*f, *f]
