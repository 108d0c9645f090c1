# Cases on which TFLite Micro is wrong, most from `vxcheck fuzz tflite`. Goldens are model-derived from the real values.
tags: [faults]
x-unit: &unit {scale: 1}
cases:
  # WRONG: TFLite Micro gives 13 (it starts the sum at the input's offset, so the zero point counts once too often).
  # The real values are 1 and 2.
  - name: micro_add_n_zero_point
    op: tflite.ADD_N
    inputs:
      - {dtype: int8, quant: {scale: 1, zero_point: -10}, data: [-9]}
      - {dtype: int8, quant: {scale: 1, zero_point: -10}, data: [-8]}
    golden: {dtype: int8, quant: *unit, data: [3]}

  # WRONG: TFLite Micro gives [11, 13] (as in ADD_N, the sum starts at the input's offset). The real values are 1 and 2.
  - name: micro_cumsum_zero_point
    op: tflite.CUMSUM
    inputs: [{dtype: int8, quant: {scale: 1, zero_point: -10}, data: [-9, -8]}, 0]
    golden: {dtype: int8, quant: *unit, data: [1, 3]}

  # WRONG: TFLite Micro gives 127 (a small quotient needs a right shift past 31 bits, which C leaves undefined).
  # 1 / 117 is 0.14 steps.
  - name: micro_div_small_quotient
    lint: {zeros: it shows one engine's fault, ties: it shows one engine's fault}
    op: tflite.DIV
    inputs:
      - {dtype: int8, quant: {scale: 0.03125}, data: [1]}
      - {dtype: int8, quant: {scale: 0.0314}, data: [117]}
    golden: {dtype: int8, quant: {scale: 0.0625}, data: [0]}

  # WRONG: TFLite Micro is wrong in every element (the sum of exponentials overflows its 12 integer bits).
  # -ln(9000) is -145.7 steps.
  - name: micro_log_softmax_long_row
    op: tflite.LOG_SOFTMAX
    inputs: [{dtype: int8, shape: [9000], quant: {scale: 0.125}, fill: 0}]
    golden: {dtype: int8, shape: [9000], quant: {scale: 0.0625, zero_point: 127}, fill: -19}

  # WRONG: TFLite Micro aborts once a row's exponentials add up to 512. 1 / 600 is 0.43 steps.
  - name: micro_softmax_long_row
    lint: {zeros: it shows one engine's fault}
    op: tflite.SOFTMAX
    inputs: [{dtype: int8, shape: [600], quant: {scale: 0.125}, fill: 0}]
    golden: {dtype: int8, shape: [600], quant: {scale: 0.00390625, zero_point: -128}, fill: -128}

  # WRONG: TFLite Micro reads past the image for the last pixel (its step of 1/55 is rounded up to 19/1024).
  - name: micro_bilinear_reads_past_the_image
    op: tflite.RESIZE_BILINEAR
    inputs: [{dtype: int8, shape: [1, 1, 1, 1], quant: *unit, data: [-71]}, [1, 55]]
    golden: {dtype: int8, shape: [1, 1, 55, 1], quant: *unit, fill: -71}

  # WRONG: TFLite Micro's new state is 92 (it clamps before it adds the state's zero point, and the sum wraps).
  # -100 steps from -64 saturate. The time weight of 0 keeps the state out of the output.
  - name: micro_svdf_state_wraps
    lint: {saturation: it shows one engine's fault}
    op: tflite.SVDF
    attrs: {rank: 1}
    inputs:
      - {dtype: int8, quant: *unit, data: [[10]]}
      - {dtype: int8, quant: *unit, data: [[-10]]}
      - {dtype: int8, quant: *unit, data: [[0]]}
      - {dtype: int32, data: [5]}
      - {dtype: int8, quant: {scale: 1, zero_point: -64}, data: [[0]]}
    golden:
      - {dtype: int8, quant: *unit, data: [[5]]}
      - {dtype: int8, quant: {scale: 1, zero_point: -64}, data: [[-128]]}

  # WRONG: TFLite Micro crashes (it reads the scale of the bias, which is optional).
  - name: micro_svdf_without_bias
    op: tflite.SVDF
    attrs: {rank: 1}
    inputs:
      - {dtype: int8, quant: *unit, data: [[2]]}
      - {dtype: int8, quant: *unit, data: [[3]]}
      - {dtype: int8, quant: *unit, data: [[4]]}
      - null
      - {dtype: int8, quant: *unit, data: [[0]]}
    golden: {dtype: int8, quant: *unit, data: [[24]]}

  # WRONG: TFLite Micro gives a stored 0, which stands for 64.
  - name: micro_zeros_like_zero_point
    lint: {zeros: it shows one engine's fault}
    op: tflite.ZEROS_LIKE
    inputs: [{dtype: int8, quant: {scale: 1, zero_point: -64}, data: [1]}]
    golden: {dtype: int8, quant: {scale: 1, zero_point: -64}, data: [-64]}

  # WRONG: TFLite Micro gives [-3, 7] (its int32 kernel ignores the activation, which those of SUB and MUL apply).
  - name: micro_add_int32_activation
    op: tflite.ADD
    attrs: {fused_activation_function: RELU6}
    inputs: [{dtype: int32, data: [-1, 3]}, {dtype: int32, data: [-2, 4]}]
    golden: {dtype: int32, data: [0, 6]}

  # WRONG: TFLite Micro gives false throughout (only int8 operands have their multipliers prepared).
  - name: micro_greater_int16
    op: tflite.GREATER
    inputs:
      - {dtype: int16, quant: {scale: 0.5}, data: [9, 1]}
      - {dtype: int16, quant: {scale: 0.5}, data: [2, 3]}
    golden: {dtype: bool, data: [true, false]}

  # WRONG: TFLite Micro aborts at rank 5, where it could decline the model.
  - name: micro_prelu_rank_5
    op: tflite.PRELU
    inputs: [{shape: [1, 1, 1, 1, 2], data: [2, -1]}, [3]]
    golden: {shape: [1, 1, 1, 1, 2], data: [2, -3]}

  # WRONG: TFLite Micro aborts at rank 6, where it could decline the model.
  - name: micro_slice_rank_6
    op: tflite.SLICE
    inputs: [{shape: [1, 1, 1, 1, 1, 2], data: [3, 4]}, [0, 0, 0, 0, 0, 1], [1, 1, 1, 1, 1, 1]]
    golden: {shape: [1, 1, 1, 1, 1, 1], data: [4]}
