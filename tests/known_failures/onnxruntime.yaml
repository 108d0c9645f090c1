# Each reason is the name of a spec in specs/faults, and of its row in docs/engine-faults.md.
onnxruntime:
  - reason: attention_causal_single_query
    expect: values
    cases: ["faults/layout::attention_causal_single_query"]
  - reason: averagepool_same_stride_past_kernel
    expect: values
    cases: ["faults/windows::averagepool_same_stride_past_kernel"]
  - reason: averagepool_same_upper_dilated
    expect: shape
    cases:
      - "faults/edges::averagepool_same_upper_dilated"
      - "onnx/pooling::same_counts_the_dilation[op=AveragePool,*"
  - reason: cast_overflows_float8_e5m2
    expect: values
    cases: ["faults/fuzzed::cast_overflows_float8_e5m2"]
  - reason: castlike_round_mode
    expect: values
    cases: ["faults/layout::castlike_round_mode"]
  - reason: causal_conv_of_no_steps
    expect: rejected
    cases: ["faults/fuzzed::causal_conv_of_no_steps"]
  - reason: col2im_3d_dilated
    expect: values
    cases:
      - "faults/windows::col2im_3d_dilated"
      - "onnx/convolution::col2im_3d[dilations=2x1x3,shape=1x8x8]"
  - reason: conv_bias_past_int32
    expect: values
    cases:
      - "faults/fuzzed::conv_bias_past_int32"
      - "tflite/convolution::int16_limits[*"
      - "tflite/depthwise::int16_limits[x=1x25x26x3,w=1x24x25x3,m=1,pad=VALID,sh=1,sw=1,dh=1,dw=1]"
      - "tflite/matrix::int16_limits[w=5x600]"
  - reason: convtranspose_same_stride_past_kernel
    expect: shape
    cases:
      - "faults/windows::convtranspose_same_stride_past_kernel"
      - "onnx/convolution::transposed_same_with_a_stride_past_the_kernel"
  - reason: gridsample_border_far_outside
    expect: values
    cases:
      - "faults/windows::gridsample_border_far_outside"
      - "onnx/warping::grid_sample_far_outside[padding=border,y=3_2_2.5]"
  - reason: groupnorm_of_a_constant
    expect: values
    cases: ["faults/fuzzed::groupnorm_of_a_constant"]
  - reason: int8_stack_of_a_constant
    expect: rejected
    cases:
      - "faults/fuzzed::int8_stack_of_a_constant"
      - "tflite/recurrent::svdf[x=1x7,*,dtype=int8,*"
      - "tflite/recurrent::svdf[x=3x16,*,dtype=int8,*"
      - "tflite/recurrent::svdf[x=2x35,*,dtype=int8,*"
  - reason: inverse_dft_float64
    expect: values
    cases: ["faults/layout::inverse_dft_float64"]
  - reason: inverse_one_sided_dft_padded
    expect: values
    cases:
      - "faults/layout::inverse_one_sided_dft_padded"
      - "onnx/signal::dft_one_sided[length=7,inverse=1,*"
      - "onnx/signal::dft_one_sided[length=10,inverse=1,parts=2,dtype=float64]"
  - reason: lppool_same_upper_dilated
    expect: shape
    cases: ["faults/fuzzed::lppool_same_upper_dilated"]
  - reason: lrn_even_size
    expect: rejected
    cases:
      - "faults/numeric::lrn_even_size"
      - "onnx/normalisation::lrn[size=2,*"
      - "onnx/normalisation::lrn[size=4,*"
  - reason: lrn_rank_3
    expect: rejected
    cases: ["faults/fuzzed::lrn_rank_3"]
  - reason: matmul_int16_by_constant_int8
    expect: values
    cases:
      - "faults/fuzzed::matmul_int16_by_constant_int8"
      - "quantisation/products::matmul_int16_wide_sums"
      - "quantisation/products::gemm[transA=0,*,transB=0,*,dtype=int16,*"
  - reason: matmul_integer_zero_point_per_row
    expect: rejected
    cases:
      - "faults/layout::matmul_integer_zero_point_per_row"
      - "onnx/quantise::matmul_integer_per_row"
  - reason: matmul_uint32_of_no_terms
    expect: rejected
    cases: ["faults/fuzzed::matmul_uint32_of_no_terms"]
  - reason: matmulinteger_zero_point_by_row
    expect: rejected
    cases: ["faults/fuzzed::matmulinteger_zero_point_by_row"]
  - reason: maxpool_of_minus_infinity
    expect: values
    cases: ["faults/windows::maxpool_of_minus_infinity"]
  - reason: maxpool_same_lower_dilated
    expect: shape
    cases:
      - "faults/edges::maxpool_same_lower_dilated"
      - "onnx/pooling::same_counts_the_dilation[op=MaxPool,*"
  - reason: maxpool_valid_ceil
    expect: shape
    cases: ["faults/windows::maxpool_valid_ceil"]
  - reason: maxunpool_output_shape_overrides_pads
    expect: rejected
    cases: ["faults/fuzzed::maxunpool_output_shape_overrides_pads"]
  - reason: quantize_float8_zero_point
    expect: values
    cases: ["faults/fuzzed::quantize_float8_zero_point"]
  - reason: reducemin_of_no_booleans
    expect: rejected
    cases: ["faults/fuzzed::reducemin_of_no_booleans"]
  - reason: resize_antialias_int8
    expect: values
    cases: ["faults/windows::resize_antialias_int8"]
  - reason: resize_aspect_ratio_negative_axes
    expect: shape
    cases:
      - "faults/windows::resize_aspect_ratio_negative_axes"
      - "onnx/resize::aspect_ratio[*,policy=not_larger,axes=-1x-2,*"
      - "onnx/resize::aspect_ratio[*,policy=not_smaller,axes=-1x-2,*"
  - reason: resize_crop_by_scales
    expect: shape
    cases: ["faults/windows::resize_crop_by_scales"]
  - reason: resize_crop_to_the_same_length
    expect: values
    cases: ["faults/windows::resize_crop_to_the_same_length"]
  - reason: resize_cubic_int32
    expect: rejected
    cases: ["faults/fuzzed::resize_cubic_int32"]
  - reason: rnn_thresholdedrelu_at_alpha
    expect: values
    cases: ["faults/fuzzed::rnn_thresholdedrelu_at_alpha"]
  - reason: rnn_thresholdedrelu_default_alpha
    expect: values
    cases: ["faults/fuzzed::rnn_thresholdedrelu_default_alpha"]
  - reason: shrink_float64
    expect: values
    cases: ["faults/numeric::shrink_float64"]
  - reason: shrink_int32_above_2_pow_24
    expect: values
    cases: ["faults/fuzzed::shrink_int32_above_2_pow_24"]
  - reason: slice_backwards_to_int64_max
    expect: shape
    cases: ["faults/edges::slice_backwards_to_int64_max"]
  - reason: suppression_score_at_the_threshold
    expect: shape
    cases: ["faults/windows::suppression_score_at_the_threshold"]
  - reason: tanh_above_one
    expect: values
    cases: ["faults/microsoft::tanh_above_one"]
  - reason: tanh_past_one
    expect: values
    cases: ["faults/fuzzed::tanh_past_one"]
