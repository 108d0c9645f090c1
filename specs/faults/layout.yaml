# Layout, cast, sequence and signal cases on which an engine is wrong. Goldens follow the ONNX operator text.
# Seen on x86-64 with onnxruntime 1.32.0, OpenVINO 2026.5.1 and onnx.reference 1.24.0.
tags: [faults]
cases:
  # WRONG: onnxruntime and OpenVINO give [2, 8] (round_mode has no effect).
  - name: castlike_round_mode
    op: CastLike
    opset: 24
    attrs: {round_mode: down}
    inputs: [[1.5, 7], {dtype: float8_e8m0fnu, data: [1]}]
    golden: {dtype: float8_e8m0fnu, data: [1, 4]}

  # WRONG: onnx.reference gives [-2, 1] (an infinity is converted to an integer before it is clamped).
  - name: quantize_infinity_to_int2
    op: QuantizeLinear
    opset: 25
    attrs: {output_dtype: int2}
    inputs: [[inf, -1], 1]
    golden: {dtype: int2, data: [1, -1]}

  # WRONG: onnx.reference gives shape [1, 2, 1, 1] (it inserts the axes one by one, in the order given).
  # Text: the axes are positions in the output, and their order does not matter.
  - name: unsqueeze_11_unsorted_axes
    op: Unsqueeze
    opset: 11
    attrs: {axes: [1, 2, 0]}
    inputs: [[1, 2]]
    golden: {shape: [1, 1, 1, 2], data: [1, 2]}
    lint: {copy: the fault is in the shape}

  # WRONG: onnxruntime gives [3, 1, -1, 1] (it takes the last bin given for the Nyquist bin, whatever dft_length is).
  # OpenVINO drops the last axis. Text: the spectrum is padded to [4, 8, 0] and mirrored to [4, 8, 0, 8].
  - name: inverse_one_sided_dft_padded
    op: DFT
    attrs: {inverse: 1, onesided: 1}
    inputs: [{shape: [1, 2, 2], data: [4, 0, 8, 0]}, 4]
    golden: {shape: [1, 4, 1], data: [5, 1, -3, 1]}

  # WRONG: onnxruntime gives 1.0000000298 (it divides by the length in float32).
  - name: inverse_dft_float64
    op: DFT
    attrs: {inverse: 1}
    inputs: [{dtype: float64, shape: [1, 3, 1], data: [3, 0, 0]}]
    golden: {dtype: float64, shape: [1, 3, 2], data: [1, 0, 1, 0, 1, 0]}

  # WRONG: onnxruntime and OpenVINO give 4 (with a past, a single query ignores is_causal).
  # Text: query 0 sees keys up to 0 + 1, the length of the past, so the mean of 1 and 2.
  - name: attention_causal_single_query
    op: Attention
    attrs: {is_causal: 1}
    inputs:
      - {shape: [1, 1, 1, 1], data: [1]}
      - {shape: [1, 1, 2, 1], data: [1, 1]}
      - {shape: [1, 1, 2, 1], data: [2, 9]}
      - null
      - {shape: [1, 1, 1, 1], data: [1]}
      - {shape: [1, 1, 1, 1], data: [1]}
    golden: [{shape: [1, 1, 1, 1], data: [1.5]}, null, null]

  # WRONG: onnx.reference gives 0.9993 (the capped score).
  # Text: mode 0 is the raw product; the cap comes with mode 1.
  - name: attention_raw_scores_with_softcap
    lint: {fault: softcap must have no effect here}
    op: Attention
    attrs: {softcap: 1}
    inputs: [&two {shape: [1, 1, 1, 1], data: [2]}, *two, {shape: [1, 1, 1, 1], data: [5]}]
    golden: [null, null, null, {shape: [1, 1, 1, 1], data: [4]}]

  # WRONG: onnx.reference gives [1, 3] (sequence_lens is ignored, as it is in GRU and LSTM).
  # Text: Y_h is the last output of the sequence, which here has one step.
  - name: rnn_sequence_lens
    op: RNN
    attrs: {hidden_size: 1}
    inputs: [{shape: [2, 1, 1], data: [0.5, 3]}, &one {shape: [1, 1, 1], data: [1]}, *one, null, [1]]
    golden: [null, {shape: [1, 1, 1], data: [0.46211716]}]

  # WRONG: onnx.reference gives tanh(3) (clip is ignored, as it is in GRU and LSTM).
  - name: rnn_clip
    op: RNN
    attrs: {hidden_size: 1, clip: 0.5}
    inputs: [{shape: [1, 1, 1], data: [3]}, *one, *one]
    golden: {shape: [1, 1, 1, 1], data: [0.46211716]}

  # WRONG: OpenVINO gives [2, 2] (it adds the zero point before it rounds).
  # Text: x / y_scale rounds to even, and then the zero point is added.
  - name: quantize_tie_with_odd_zero_point
    op: QuantizeLinear
    inputs: [[0.5, 1.5], 1, {dtype: int8, data: 1}]
    golden: {dtype: int8, data: [1, 3]}

  # WRONG: OpenVINO gives [1, 8] (round_mode has no effect).
  - name: cast_to_power_of_two_rounds_up
    op: Cast
    opset: 24
    attrs: {to: float8_e8m0fnu}
    inputs: [[1.25, 9]]
    golden: {dtype: float8_e8m0fnu, data: [2, 16]}

  # WRONG: OpenVINO gives the order of DCR, [1, 5, 2, 6, 3, 7, 4, 8].
  - name: space_to_depth_crd
    op: SpaceToDepth
    opset: 28
    attrs: {blocksize: 2, mode: CRD}
    inputs: [{shape: [1, 2, 2, 2], iota: {start: 1}}]
    golden: {shape: [1, 8, 1, 1], iota: {start: 1}}
    lint: {copy: the fault is that the order changes}

  # WRONG: OpenVINO gives [0, 0, 0].
  # Text: unsorted values come in the order of their first occurrence.
  - name: unique_unsorted
    op: Unique
    attrs: {sorted: 0}
    inputs: [[0, 1, -1, -1]]
    golden: [0, 1, -1]

  # WRONG: OpenVINO gives 0.2311 (the peepholes are ignored).
  # Text: with i = f = o = sigmoid(0) but for P, C = 0.5 and H = sigmoid(4 * C) tanh(C).
  - name: lstm_peepholes
    op: LSTM
    attrs: {hidden_size: 1}
    inputs: [*one, &zeros {shape: [1, 4, 1], fill: 0}, *zeros, null, null, null, *one, [[0, 4, 0]]]
    golden: {shape: [1, 1, 1, 1], data: [0.40703144]}

  # WRONG: OpenVINO gives [5, 5] (the window has no effect).
  - name: attention_window
    op: Attention
    opset: 25
    attrs: {left_window_size: 0}
    inputs: [&pair {shape: [1, 1, 2, 1], data: [1, 1]}, *pair, {shape: [1, 1, 2, 1], data: [2, 8]}]
    golden: {shape: [1, 1, 2, 1], data: [5, 8]}

  # WRONG: torch 2.13 on the CPU gives 2048 (it adds float16 losses in float16, where 2048 + 1 is 2048).
  - name: nll_float16_sum
    op: NegativeLogLikelihoodLoss
    attrs: {reduction: sum}
    inputs: [{dtype: float16, data: [[-1], [-2048], [-1]]}, [0, 0, 0]]
    golden: {dtype: float16, shape: [], data: [2050]}

  # WRONG: onnxruntime refuses it, as it does QLinearMatMul with scales per row.
  # Text: the zero point of a matrix [M, K] may be a vector of M.
  - name: matmul_integer_zero_point_per_row
    op: MatMulInteger
    inputs: [{dtype: uint8, data: [[3], [5]]}, {dtype: uint8, data: [[2]]}, {dtype: uint8, data: [1, 7]}]
    golden: {dtype: int32, data: [[4], [-4]]}
