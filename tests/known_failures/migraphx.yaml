# Each reason is the name of a spec in specs/faults, and of its row in docs/engine-faults.md.
migraphx:
  - reason: abs_uint8
    expect: values
    cases: ["faults/migraphx::abs_uint8"]
  - reason: averagepool_adds_an_empty_window
    expect: crash, rejected
    cases:
      - "faults/migraphx::averagepool_adds_an_empty_window"
      - "onnx/pooling::average_window[kernel=1x2,*,ceil=1,counted=0]"
      - "onnx/pooling::norm_window[kernel=1x2,strides=3x4,pads=0x0x0x1,p=2,dilations=1x1,ceil=1]"
      - "onnx/pooling::ranks_and_types[op=AveragePool,x=1x2x3x4x5,*"
      - "onnx/pooling::ranks_and_types[op=LpPool,x=1x2x3x4x5,*"
  - reason: batchnorm_mixed_types
    expect: shape
    cases: ["faults/migraphx::batchnorm_mixed_types"]
  - reason: batchnorm_training_mode
    expect: missing
    cases:
      - "faults/migraphx::batchnorm_training_mode"
      - "onnx/normalisation::batch_training[*"
  - reason: cast_fraction_to_bool
    expect: values
    cases:
      - "faults/migraphx::cast_fraction_to_bool"
      - "faults/openvino::cast_nan_to_bool"
      - "onnx/casts::to_bool[*"
      - "timvx/unary::cast_truncates_and_saturates[*,to=bool]"
  - reason: cast_infinity_to_float16
    expect: values
    cases:
      - "faults/migraphx::cast_infinity_to_float16"
      - "onnx/casts::float8_overflow[*"
      - "timvx/unary::positive[op=timvx.Log,dtype=float16,quant=null]"
      - "timvx/unary::positive[op=timvx.Rcp,dtype=float16,quant=null]"
  - reason: cast_subnormal_to_float16
    expect: values
    cases:
      - "faults/migraphx::cast_subnormal_to_float16"
      - "stress/values::logits[op=Softmax,dtype=float16,kind=overflows]"
  - reason: conv_bfloat16_products
    expect: values
    cases:
      - "faults/migraphx::conv_bfloat16_products"
      - "onnx/convolution::conv_ranks_and_types[*,dtype=bfloat16]"
      - "onnx/convolution::conv_accumulation[dtype=bfloat16]"
  - reason: convtranspose_1d
    expect: rejected
    cases:
      - "faults/edges::convtranspose_grouped_bias"
      - "faults/migraphx::convtranspose_1d"
      - "faults/onnx_reference::convtranspose_groups_of_two"
      - "faults/windows::convtranspose_output_shape_odd_pad"
      - "onnx/convolution::transposed_ranks_and_types[x=2x3x9,*"
  - reason: convtranspose_output_padding_is_computed
    expect: values
    cases:
      - "faults/migraphx::convtranspose_output_padding_is_computed"
      - "onnx/convolution::transposed_window[*,strides=1x3,*,pads=1x0x0x2]"
      - "onnx/quantised_windows::transposed[*,strides=3x2,*,pads=1x0x0x1,*"
      - "quantisation/products::transposed[attrs=strides:2x2;output_padding:1x1;pads:1x1x1x0,*"
  - reason: convtranspose_output_shape_crops
    expect: values
    cases:
      - "faults/migraphx::convtranspose_output_shape_crops"
      - "onnx/convolution::transposed_output_shape[shape=6x8,pad=NOTSET]"
      - "onnx/convolution::transposed_output_shape[shape=5x6,pad=NOTSET]"
  - reason: cross_entropy_float16_mean
    expect: values
    cases: ["faults/fuzzed::cross_entropy_float16_mean"]
  - reason: cross_entropy_log_prob
    expect: shape
    cases:
      - "faults/migraphx::cross_entropy_log_prob"
      - "onnx/losses::large_scores[*"
  - reason: dequantize_one_block
    expect: rejected
    cases:
      - "faults/migraphx::dequantize_one_block"
      - "onnx/quantise::quantize_per_block[axis=-1,*"
      - "onnx/quantise::dequantize_per_block[axis=-1,block=16,grid=5x1,dtype=uint8]"
  - reason: dequantize_output_dtype
    expect: shape
    cases:
      - "faults/migraphx::dequantize_output_dtype"
      - "onnx/quantise::dequantize_small_floats[dtype=float8_e4m3fnuz,output=float16]"
  - reason: dynamic_quantize_gives_scalars
    expect: shape
    cases:
      - "faults/migraphx::dynamic_quantize_gives_scalars"
      - "onnx/quantise::dynamic_quantize[*,shape=3x11]"
  - reason: dynamic_quantize_zeros
    expect: values
    cases: ["faults/migraphx::dynamic_quantize_zeros"]
  - reason: equal_infinities
    expect: values
    cases:
      - "faults/migraphx::equal_infinities"
      - "onnx/logic::compare_special_values[*,op=Equal,*"
      - "timvx/elementwise::compare_special_values[op=timvx.Equal]"
      - "timvx/elementwise::compare_special_values[op=timvx.NotEqual]"
  - reason: equal_neighbours
    expect: values
    cases: ["faults/migraphx::equal_neighbours"]
  - reason: eyelike_diagonal_outside
    expect: rejected
    cases: ["faults/migraphx::eyelike_diagonal_outside"]
  - reason: gather_out_of_range
    expect: accepted, crash
    cases:
      - "faults/migraphx::gather_out_of_range"
      - "faults/onnx_reference::tile_with_too_few_repeats"
      - "onnx/indexing::index_out_of_range[op=Gather,*"
      - "onnx/indexing::index_out_of_range[op=GatherElements,indices=3]"
      - "onnx/layout::refused[op=Unsqueeze,second=0x0]"
      - "onnx/layout::refused[op=Tile,second=2]"
      - "onnx/ranking::more_than_there_are"
      - "onnx/resize::refuses_scales_with_sizes"
  - reason: gatherelements_negative_index
    expect: crash, values
    cases:
      - "faults/migraphx::gatherelements_negative_index"
      - "onnx/indexing::gather_elements[axis=1,*"
      - "onnx/indexing::gather_elements[axis=-1,*"
      - "onnx/indexing::gather_elements[axis=2,*"
      - "onnx/indexing::scatter_nd[*"
      - "onnx/indexing::scatter_nd_reduces[*"
  - reason: gridsample_cubic_border
    expect: values
    cases: ["faults/onnx_reference::gridsample_cubic_border"]
  - reason: gridsample_cubic_channels
    expect: rejected
    cases:
      - "faults/migraphx::gridsample_cubic_channels"
      - "onnx/warping::grid_sample[mode=cubic,*"
      - "onnx/warping::grid_sample_on_pixels_and_ties[mode=cubic,*"
      - "onnx/warping::grid_sample_opset_16[mode=bicubic,*"
  - reason: gridsample_linear_float64
    expect: rejected
    cases:
      - "faults/migraphx::gridsample_linear_float64"
      - "faults/onnx_reference::gridsample_float64"
      - "faults/windows::gridsample_float16_coordinates"
      - "onnx/warping::grid_sample_tails_and_types[*,mode=linear,dtype=float16]"
      - "onnx/warping::grid_sample_tails_and_types[*,mode=linear,dtype=float64]"
  - reason: groupnorm_18_scale_by_group
    expect: rejected
    cases:
      - "faults/migraphx::groupnorm_18_scale_by_group"
      - "onnx/normalisation::group_weights_by_group"
  - reason: layernorm_float16_statistics
    expect: values
    cases:
      - "faults/migraphx::layernorm_float16_statistics"
      - "onnx/normalisation::layer_statistics[dtype=float16,axis=2,epsilon=0.1]"
  - reason: layernorm_rank_1
    expect: rejected
    cases: ["faults/migraphx::layernorm_rank_1"]
  - reason: layernorm_scale_broadcasts
    expect: rejected
    cases:
      - "faults/migraphx::layernorm_scale_broadcasts"
      - "onnx/normalisation::layer[*,axis=-2,*"
      - "onnx/normalisation::layer_statistics[*,axis=1,*"
  - reason: logsoftmax_underflows
    expect: values
    cases:
      - "faults/migraphx::logsoftmax_underflows"
      - "onnx/softmax::log_does_not_underflow"
      - "stress/values::logits[op=LogSoftmax,*"
  - reason: lrn_channels_are_independent
    expect: crash, values
    cases:
      - "faults/fuzzed::lrn_rank_3"
      - "faults/migraphx::lrn_channels_are_independent"
      - "faults/numeric::lrn_even_size"
      - "onnx/normalisation::lrn[*"
      - "tflite/litert_only::local_response"
      - "timvx/normalisation::response_norm[*"
  - reason: lstm_input_forget
    expect: values
    cases:
      - "faults/onnx_reference::lstm_input_forget"
      - "onnx/recurrent::lstm_peepholes[*,coupled=1,*"
  - reason: matmul_int64_above_2_pow_53
    expect: values
    cases:
      - "faults/migraphx::matmul_int64_above_2_pow_53"
      - "onnx/arithmetic::large_dividends[op=Mod,dtype=int64]"
      - "onnx/arithmetic::large_dividends[op=Mod,dtype=uint64]"
      - "onnx/matrix::batches[*,dtype=int64,*"
  - reason: matmulinteger_default_zero_point
    expect: values
    cases:
      - "faults/migraphx::matmulinteger_default_zero_point"
      - "onnx/quantise::matmul_integer_extremes[*"
      - "onnx/quantised_windows::conv_integer_without_zero_points[*"
      - "stress/quantised::products_at_the_limits[a=uint8,*"
      - "stress/quantised::convolutions_at_the_limits[a=uint8,*"
  - reason: matmulinteger_only_second_zero_point
    expect: rejected
    cases: ["faults/migraphx::matmulinteger_only_second_zero_point"]
  - reason: matmulinteger_zero_points
    expect: rejected, values
    cases:
      - "faults/fuzzed::matmulinteger_zero_point_by_row"
      - "faults/fuzzed::matmulinteger_above_2_pow_24"
      - "faults/layout::matmul_integer_zero_point_per_row"
      - "faults/migraphx::matmulinteger_zero_points"
      - "microsoft/quantised::dynamic_matmul[*"
      - "microsoft/quantised::matmul_to_float"
      - "microsoft/quantised::gemm[*"
      - "onnx/quantise::matmul_integer[*,right=int8,*"
      - "onnx/quantise::matmul_integer[*,left=int8,*"
      - "onnx/quantise::matmul_integer[a=1x33,*"
      - "onnx/quantise::matmul_integer[a=5x64,*"
      - "onnx/quantise::matmul_integer[a=2x3x17,*"
      - "onnx/quantise::matmul_integer[a=2x1x2x5,*"
      - "onnx/quantise::matmul_integer_per_column[*"
      - "onnx/quantise::matmul_integer_per_row"
  - reason: maxpool_ceil_window_starts_in_padding
    expect: shape
    cases:
      - "faults/edges::maxpool_ceil_window_starts_in_padding"
      - "onnx/pooling::max_window[kernel=2x4,*,ceil=1]"
      - "onnx/pooling::average_window[kernel=2x4,*,ceil=1,*"
      - "onnx/pooling::norm_window[kernel=2x4,strides=1x3,pads=1x0x0x3,p=2,dilations=1x1,ceil=1]"
  - reason: maxpool_indices
    expect: missing
    cases:
      - "faults/migraphx::maxpool_indices"
      - "faults/windows::maxpool_storage_order_keeps_the_shape"
      - "onnx/pooling::max_indices[*"
  - reason: maxpool_of_minus_infinity
    expect: values
    cases: ["faults/windows::maxpool_of_minus_infinity"]
  - reason: maxpool_valid_ceil
    expect: shape
    cases: ["faults/windows::maxpool_valid_ceil"]
  - reason: mod_of_floats
    expect: rejected
    cases: ["faults/migraphx::mod_of_floats"]
  - reason: mvn_cancels
    expect: values
    cases: ["faults/migraphx::mvn_cancels"]
  - reason: mvn_epsilon
    expect: values
    cases:
      - "faults/migraphx::mvn_epsilon"
      - "onnx/normalisation::mean_variance_epsilon_after_the_root"
  - reason: mvn_over_one_axis
    expect: rejected
    cases:
      - "faults/migraphx::mvn_over_one_axis"
      - "onnx/normalisation::mean_variance[axes=2x3,*"
      - "onnx/normalisation::mean_variance[axes=3,*"
  - reason: nan_is_not_greater_or_equal
    expect: values
    cases:
      - "faults/migraphx::nan_is_not_greater_or_equal"
      - "onnx/logic::compare_special_values[*,op=GreaterOrEqual,*"
      - "onnx/logic::compare_special_values[*,op=LessOrEqual,*"
      - "timvx/elementwise::compare_special_values[op=timvx.LessOrEqual]"
      - "timvx/elementwise::compare_special_values[op=timvx.GreaterOrEqual]"
  - reason: nll_ignore_index_outside
    expect: crash
    cases: ["faults/migraphx::nll_ignore_index_outside"]
  - reason: nll_rank_3
    expect: rejected
    cases:
      - "faults/migraphx::nll_rank_3"
      - "onnx/losses::shapes[*,scores=2x5x3,*"
      - "onnx/losses::shapes[*,scores=2x17x3x2,*"
      - "onnx/losses::weights_and_ignored[*"
  - reason: nonzero_length
    expect: shape
    cases:
      - "faults/migraphx::nonzero_length"
      - "onnx/indexing::non_zero[*"
      - "onnx/indexing::non_zero_special_values"
      - "onnx/regions::suppression[*,boxes=1x33x4,*"
      - "onnx/regions::suppression[*,overlap=0,score=0.4,*"
      - "onnx/regions::suppression[centred=0,most=3,*,score=0.4,*"
      - "onnx/regions::suppression[centred=1,most=3,overlap=0,score=-1,boxes=2x9x4,scores=2x3x9]"
      - "onnx/regions::suppression[centred=1,*,overlap=0.2,score=0.4,*"
      - "onnx/regions::suppression_keeps_an_overlap_at_the_threshold"
      - "onnx/regions::suppression_needs_a_surviving_box"
  - reason: pad_crops
    expect: crash, rejected, timeout, values
    cases:
      - "faults/migraphx::pad_crops"
      - "onnx/layout::pad_crops[*"
  - reason: pad_into_conv
    expect: shape, values
    cases:
      - "faults/migraphx::pad_into_conv"
      - "onnx/fused::pad_conv[*,mode=constant,*,attrs=pads:1x0x0x1;strides:2x1]"
      - "onnx/fused::pad_conv[*,mode=constant,*,attrs=auto_pad:SAME_UPPER]"
      - "onnx/fused::pad_conv[dtype=float32,mode=constant,value=1.5,attrs=none]"
  - reason: pad_into_maxpool
    expect: values
    cases:
      - "faults/migraphx::pad_into_maxpool"
      - "onnx/fused::pad_pool[pool=MaxPool,*"
  - reason: pad_reflect_with_a_value
    expect: rejected
    cases:
      - "faults/migraphx::pad_reflect_with_a_value"
      - "onnx/fused::pad_conv[*,mode=reflect,*"
  - reason: qlinearconv_bias_scale
    expect: values
    cases:
      - "faults/migraphx::qlinearconv_bias_scale"
      - "microsoft/quantised::conv_channels_last"
      - "onnx/quantised_windows::qlinear[*"
  - reason: qlinearmatmul_broadcasts
    expect: rejected
    cases:
      - "faults/migraphx::qlinearmatmul_broadcasts"
      - "onnx/quantise::qlinear_matmul[a=2x3x17,*"
      - "onnx/quantise::qlinear_matmul[a=2x1x2x5,*"
  - reason: reducel2_float16_overflows
    expect: values
    cases:
      - "faults/migraphx::reducel2_float16_overflows"
      - "onnx/reduction::tails[dtype=float16,*,op=ReduceL2,*"
      - "onnx/reduction::long_sums[op=ReduceL2,dtype=float16,*"
      - "onnx/reduction::long_sums[op=ReduceL2,dtype=bfloat16,*"
      - "stress/values::large_sums[op=ReduceL2]"
  - reason: reducelogsumexp_int32
    expect: values
    cases: ["faults/migraphx::reducelogsumexp_int32"]
  - reason: reducesum_fed_negative_axis
    expect: crash
    cases:
      - "faults/migraphx::reducesum_fed_negative_axis"
      - "onnx/reduction::axes[axes=-1,*"
  - reason: relu_of_nan
    expect: values
    cases:
      - "faults/migraphx::relu_of_nan"
      - "onnx/activation::special_values[op=Relu,y=0_0_inf_nan]"
      - "onnx/activation::special_values[op=HardSigmoid,y=0_0.5_1_nan]"
      - "onnx/arithmetic::special_values[*,op=Max,*"
      - "onnx/arithmetic::special_values[*,op=Min,*"
      - "onnx/arithmetic::clip_keeps_nan"
  - reason: reshape_fed_zero
    expect: crash, rejected
    cases:
      - "faults/migraphx::reshape_fed_zero"
      - "onnx/layout::reshape[target=-1x3,*"
      - "onnx/layout::reshape[target=0x-1,*"
      - "onnx/layout::reshape[target=0x0x-1x1,*"
      - "onnx/layout::reshape[target=5x0x2,*"
  - reason: reshape_to_a_scalar
    expect: rejected
    cases:
      - "faults/migraphx::reshape_to_a_scalar"
      - "faults/openvino::pad_with_a_computed_value"
      - "tflite/movement::pad_with_a_value[*"
  - reason: resize_axes
    expect: rejected
    cases:
      - "faults/migraphx::resize_axes"
      - "onnx/resize::long_rows[*"
  - reason: resize_linear_antialias
    expect: values
    cases:
      - "faults/edges::resize_linear_antialias"
      - "faults/windows::resize_antialias_int8"
      - "onnx/resize::antialias[*"
  - reason: resize_linear_uint8
    expect: values
    cases:
      - "faults/migraphx::resize_linear_uint8"
      - "onnx/resize::layouts_and_types[mode=linear,*,dtype=uint8]"
      - "onnx/resize::layouts_and_types[mode=linear,*,dtype=int8]"
  - reason: resize_of_a_transpose
    expect: values
    cases:
      - "faults/migraphx::resize_of_a_transpose"
      - "tflite/movement::resize_nearest[*"
      - "tflite/reduction::bilinear[*"
      - "timvx/regions::resize_by_factor[*,layout=cwhn,*"
  - reason: rnn_activation_alpha
    expect: values
    cases:
      - "faults/migraphx::rnn_activation_alpha"
      - "onnx/recurrent::activations[op=RNN,rows=5,functions=LeakyRelu,alpha=0.25,beta=empty]"
      - "onnx/recurrent::activations[op=GRU,rows=15,functions=Sigmoid_Elu,alpha=0.5,beta=empty]"
      - "onnx/recurrent::activations[op=LSTM,*"
  - reason: rnn_clip
    expect: values
    cases:
      - "faults/layout::rnn_clip"
      - "onnx/recurrent::clip[*"
      - "timvx/definitions::rnn_batch_major"
  - reason: roialign_float64
    expect: values
    cases:
      - "faults/migraphx::roialign_float64"
      - "onnx/regions::align_tails_and_types[*,dtype=float64]"
  - reason: roialign_tiny_region
    expect: values
    cases:
      - "faults/migraphx::roialign_tiny_region"
      - "onnx/regions::align_tiny[*,transform=half_pixel,*"
      - "onnx/regions::align_scaled[scale=0.0625,transform=half_pixel,*"
  - reason: selu_cancels
    expect: values
    cases:
      - "faults/migraphx::selu_cancels"
      - "onnx/activation::tails[*,op=Selu,attrs=none]"
      - "onnx/activation::tails[dtype=float32,shape=3x11,op=Selu,attrs=alpha:2;gamma:3]"
      - "onnx/activation::tails[dtype=float16,shape=2x17,op=Selu,attrs=alpha:2;gamma:3]"
      - "onnx/activation::bfloat16[op=Selu]"
      - "onnx/activation::knees[op=Selu,attrs=none]"
      - "onnx/activation::saturated[*,op=Selu,*"
      - "stress/values::activations[op=Selu,*"
      - "timvx/unary::float[op=timvx.Selu,dtype=float16]"
      - "timvx/unary::float_with_attributes[op=timvx.Selu,attrs=alpha:0.5;gamma:0.75,dtype=float16]"
  - reason: shrink_int32_above_2_pow_24
    expect: values
    cases: ["faults/fuzzed::shrink_int32_above_2_pow_24"]
  - reason: slice_backwards_from_before_the_start
    expect: shape
    cases:
      - "faults/onnx_reference::slice_backwards_from_before_the_start"
      - "onnx/layout::slice[start=-100,end=-100,*"
  - reason: softmax_11_flattens
    expect: values
    cases:
      - "faults/numeric::softmax_11_flattens"
      - "onnx/softmax::axes[op=Softmax,axis=0,opset=11]"
      - "onnx/softmax::axes[op=Softmax,axis=1,opset=11]"
      - "onnx/softmax::axes[op=Softmax,axis=-2,opset=11]"
      - "onnx/softmax::axes[op=LogSoftmax,axis=0,opset=11]"
      - "onnx/softmax::axes[op=LogSoftmax,axis=1,opset=11]"
      - "onnx/softmax::axes[op=LogSoftmax,axis=-2,opset=11]"
      - "onnx/softmax::default_axis[op=Softmax,opset=11]"
      - "onnx/softmax::default_axis[op=LogSoftmax,opset=11]"
  - reason: softplus_overflows
    expect: values
    cases:
      - "faults/migraphx::softplus_overflows"
      - "onnx/activation::saturated[*,op=Softplus,*"
      - "onnx/reduction::log_sum_exp_does_not_overflow"
      - "stress/values::activations[op=Softplus,*"
      - "timvx/unary::large_arguments[op=timvx.SoftRelu]"
  - reason: space_to_depth_crd
    expect: values
    cases:
      - "faults/layout::space_to_depth_crd"
      - "onnx/layout::space_to_depth_modes[*,mode=CRD]"
  - reason: suppression_of_two_classes
    expect: crash
    cases:
      - "faults/migraphx::suppression_of_two_classes"
      - "onnx/regions::suppression[*,most=100,*,score=-1,boxes=2x9x4,*"
      - "onnx/regions::suppression[centred=0,most=100,overlap=0.2,score=0.4,boxes=2x9x4,scores=2x3x9]"
      - "onnx/regions::suppression[centred=0,most=100,overlap=0.5,score=0.4,boxes=2x9x4,scores=2x3x9]"
  - reason: trilu_of_infinity
    expect: values
    cases:
      - "faults/migraphx::trilu_of_infinity"
      - "onnx/layout::trilu_drops_infinities"
  - reason: unsqueeze_scalar
    expect: shape
    cases: ["faults/migraphx::unsqueeze_scalar"]
  - reason: upsample_is_asymmetric
    expect: values
    cases:
      - "faults/migraphx::upsample_is_asymmetric"
      - "faults/openvino::upsample_rounds_down"
      - "onnx/resize::upsample[*,scales=1_1_1.7_1.4,*"
      - "onnx/resize::upsample[mode=linear,*"
