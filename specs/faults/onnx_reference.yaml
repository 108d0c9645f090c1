# Cases on which onnx.reference 1.24.0 is wrong. Goldens are model-derived from the ONNX operator text.
tags: [faults]
cases:
  # WRONG: onnx.reference gives 2048 (it adds float16 in float16, where 2048 + 1 is 2048, as it does bfloat16).
  - name: reducesum_float16_stalls
    op: ReduceSum
    inputs: [{dtype: float16, data: [[2048, 2048], [1, 1], [1, 1], [1, 1], [1, 1]]}, [0]]
    golden: {dtype: float16, data: [[2052, 2052]]}

  # WRONG: onnx.reference gives int64. Text: the result has the type of the operand.
  - name: reducesumsquare_int32
    op: ReduceSumSquare
    inputs: [{dtype: int32, data: [1, 2]}]
    golden: {dtype: int32, data: [5]}

  # WRONG: onnx.reference gives 3 (it leaves a NaN out of the mean).
  - name: averagepool_of_nan
    op: AveragePool
    attrs: {kernel_shape: [2]}
    inputs: [[[[.nan, 3]]]]
    golden: [[[.nan]]]

  # WRONG: onnx.reference refuses it (it takes each group to have one output channel).
  - name: convtranspose_groups_of_two
    op: ConvTranspose
    attrs: {group: 2}
    inputs: [[[[1], [10]]], [[[1], [2]], [[3], [4]]]]
    golden: [[[1], [2], [30], [40]]]

  # WRONG: onnx.reference gives tanh(2) / 2 (activations are ignored, as they are in LSTM; RNN has only a few).
  # Text: z = sigmoid(0) and h = relu(2), so H = (1 - z) h = 1.
  - name: gru_activations
    op: GRU
    attrs: {hidden_size: 1, activations: [Sigmoid, Relu]}
    inputs: [[[[1]]], [[[0], [0], [2]]], [[[0], [0], [0]]]]
    golden: [{data: [[[[1]]]]}, {data: [[[1]]]}]

  # WRONG: onnx.reference gives tanh(2) / 2 (input_forget is ignored). Text: the forget gate is 1 - i, here 0.
  - name: lstm_input_forget
    lint: {zeros: it shows one engine's fault}
    op: LSTM
    attrs: {hidden_size: 1, input_forget: 1}
    inputs: [[[[1]]], [[[100], [100], [0], [0]]], [[[0], [0], [0], [0]]], null, null, null, [[[2]]]]
    golden: [{data: [[[[0]]]]}, {data: [[[0]]]}, {data: [[[0]]]}]

  # WRONG: onnx.reference gives 0 (it clamps the coordinate, and not each tap). Right: onnxruntime, torch.
  # The taps at -2, -1, 0 and 1 read 0, 0, 0 and 32, and the last has the weight -3/32.
  - name: gridsample_cubic_border
    lint: {fault: it shows one engine's fault}
    op: GridSample
    attrs: {mode: cubic, padding_mode: border, align_corners: 1}
    inputs: [[[[[0, 32]]]], [[[[-2, 0]]]]]
    golden: [[[[-3]]]]

  # WRONG: onnx.reference gives 0.55000001 (it computes a float64 grid's coordinates in float32).
  - name: gridsample_float64
    op: GridSample
    attrs: {align_corners: 1}
    inputs: [{dtype: float64, data: [[[[0, 1]]]]}, {dtype: float64, data: [[[[0.1, 0]]]]}]
    golden: {dtype: float64, data: [[[[0.55]]]]}

  # WRONG: onnx.reference gives NaN for a 1 (nearest is a weighted sum in float64, which also rounds wide integers, and
  # the extrapolation value of a crop).
  - name: resize_nearest_beside_nan
    op: Resize
    inputs: {X: [1, .nan], sizes: [4]}
    golden: [1, 1, .nan, .nan]

  # WRONG: onnx.reference gives 6 elements (it widens the float32 0.7 first). Right: onnxruntime, and ONNX's own shape
  # inference.
  - name: resize_length_in_float32
    op: Resize
    inputs: {X: {shape: [10], fill: 1}, scales: [0.7]}
    golden: [1, 1, 1, 1, 1, 1, 1]

  # WRONG: onnx.reference refuses it. Text: opset 11 has tf_half_pixel_for_nn, which is (x + 0.5) / scale.
  - name: resize_11_half_pixel_for_nn
    op: Resize
    opset: 11
    attrs: {coordinate_transformation_mode: tf_half_pixel_for_nn, nearest_mode: floor}
    inputs: [[1, 2], {shape: [0], data: []}, [2]]
    golden: [1, 1, 2, 2]

  # WRONG: onnx.reference gives 0.5 (it shifts by half a pixel). Text: opset 10 has no shift, so the sample is at 1.
  - name: roialign_10_has_no_shift
    lint: {fault: it shows one engine's fault}
    op: RoiAlign
    opset: 10
    attrs: {sampling_ratio: 1}
    inputs: [[[[[0, 1, 2]]]], [[0, 0, 2, 0]], [0]]
    golden: [[[[1]]]]

  # WRONG: onnx.reference gives nothing, as NumPy would. Text: stepping back, start is clamped to 0 and end to -1.
  - name: slice_backwards_from_before_the_start
    op: Slice
    inputs: [[5, 6], [-9], [-9], [0], [-1]]
    golden: [5]

  # WRONG: onnx.reference runs it, as it does a Resize with both scales and sizes. Text: there is a repeat for each axis.
  - name: tile_with_too_few_repeats
    op: Tile
    inputs: [[[1, 2]], [2]]
    golden: rejected
