# Cases on which LiteRT 2.4.1 or TFLite Micro is wrong. Goldens are model-derived from the operator text.
tags: [faults]
cases:
  # WRONG: LiteRT gives 3.4028235e+38, as do its reference kernels (no activation still clamps to the finite range). So
  # fail the shipped cases with infinite results of Add, Sub, Mul, Div, Conv, MatMul and the pools.
  - name: litert_clamps_infinity
    op: Add
    inputs: [[.inf, 1], [1, 1]]
    golden: [.inf, 2]

  # WRONG: LiteRT gives 2, as do its reference kernels; onnx/arithmetic::special_values shows it for Min too.
  # Text: as NumPy's maximum, which keeps a NaN.
  - name: litert_max_drops_nan
    op: Max
    inputs: [[.nan, 1], [2, 3]]
    golden: [.nan, 3]

  # WRONG: LiteRT gives [1, 3], as do its reference kernels (ties go away from zero). So fail the ties of
  # onnx/quantise. Text: ties go to even.
  - name: litert_quantize_ties
    op: QuantizeLinear
    inputs: [[0.5, 2.5], 1, {dtype: int8, data: 0}]
    golden: {dtype: int8, data: [0, 2]}

  # WRONG: LiteRT gives -128, as do its reference kernels (the quotient overflows an int32 before it is clamped).
  # Text: the result saturates.
  - name: litert_quantize_huge
    op: QuantizeLinear
    inputs: [[1.0e+30, 1], 1, {dtype: int8, data: 0}]
    golden: {dtype: int8, data: [127, 1]}

  # WRONG: LiteRT and XNNPACK give an end of the range. So fails quantisation/types::saturates_and_takes_nan_to_the_zero_point.
  - name: litert_quantises_nan
    op: Identity
    inputs: [[.nan, 1]]
    golden: {dtype: int8, quant: {scale: 0.5, zero_point: 3}, data: [3, 5]}

  # WRONG: LiteRT is 8 ULP off in whole vectors (it rounds x * scale and zero point * scale before it subtracts). So fail
  # onnx/quantise::dequantize and tflite/activation::dequantise. Text: (x - zero point) * scale.
  - name: litert_dequantize_cancels
    op: DequantizeLinear
    inputs: [{dtype: uint8, shape: [16], fill: 232}, 0.037, {dtype: uint8, data: 200}]
    golden: {shape: [16], fill: 1.184}

  # WRONG: XNNPACK gives NaN first (the next pixel meets a weight of zero). So fails
  # onnx/convolution::conv_keeps_nan_in_its_windows.
  - name: xnnpack_conv_spreads_nan
    op: Conv
    inputs: [[[[1, 2, .nan]]], [[[1, -2]]]]
    golden: [[[-3, .nan]]]

  # WRONG: XNNPACK gives -inf (its clamp takes NaN to the lower limit). So fails
  # onnx/pooling::average_keeps_nan_in_its_windows.
  - name: xnnpack_average_of_nan
    op: AveragePool
    attrs: {kernel_shape: [2]}
    inputs: [[[[.nan, 3, 5]]]]
    golden: [[[.nan, 4]]]

  # WRONG: XNNPACK gives 0. So fails onnx/unary::special_values.
  - name: xnnpack_exp_of_nan
    op: Exp
    inputs: [[.nan, 0]]
    golden: [.nan, 1]

  # WRONG: XNNPACK gives inf. So fails onnx/unary::wide_arguments.
  - name: xnnpack_log_near_the_largest_float
    op: Log
    inputs: [[3.0e+38]]
    golden: [88.596846]

  # WRONG: XNNPACK gives 2.598e+19. So fails onnx/unary::wide_arguments.
  - name: xnnpack_sqrt_near_the_largest_float
    op: Sqrt
    inputs: [[3.0e+38]]
    golden: [1.7320508e+19]

  # WRONG: XNNPACK gives NaN, for Sin too, from about 6e+8 on.
  - name: xnnpack_cos_of_a_huge_angle
    op: Cos
    inputs: [[1.0e+30]]
    golden: [-0.6116048]

  # WRONG: TFLite Micro pads with 0 (its Prepare never sets the value). Right: LiteRT, which pads with the zero point.
  - name: micro_space_to_batch_pads_with_0
    op: tflite.SPACE_TO_BATCH_ND
    inputs: [{dtype: int8, quant: &quant {scale: 0.5, zero_point: -7}, data: [[[9]]]}, [2], [[1, 0]]]
    golden: {dtype: int8, quant: *quant, data: [[[-7]], [[9]]]}
