# Each reason is the name of a spec in specs/faults, and of its row in docs/engine-faults.md.
openvino:
  - reason: add_int8_wraps
    expect: values
    cases:
      - "faults/openvino::add_int8_wraps"
      - "onnx/arithmetic::integers_wrap[op=Add,dtype=int8]"
      - "onnx/arithmetic::integers_wrap[op=Add,dtype=uint8]"
      - "onnx/arithmetic::integers_wrap[op=Sub,dtype=int8]"
      - "onnx/arithmetic::integers_wrap[op=Sub,dtype=uint8]"
      - "onnx/arithmetic::integers_wrap[op=Mul,dtype=int8]"
      - "onnx/arithmetic::integers_wrap[op=Mul,dtype=uint8]"
      - "onnx/logic::shift_out_of_range[*"
  - reason: attention_causal_single_query
    expect: values
    cases: ["faults/layout::attention_causal_single_query"]
  - reason: attention_window
    expect: values
    cases:
      - "faults/layout::attention_window"
      - "onnx/attention::windows[*"
  - reason: averagepool_ceil_with_pads
    expect: values
    cases:
      - "faults/openvino::averagepool_ceil_with_pads"
      - "onnx/pooling::average_window[kernel=3x2,*,ceil=1,counted=1]"
      - "onnx/pooling::norm_window[*,pads=0x0x0x0,*,ceil=1]"
  - reason: averagepool_quantised_pads
    expect: values
    cases:
      - "faults/openvino::averagepool_quantised_pads"
      - "onnx/quantised_windows::average_pool[*,kernel=3x3,*,counted=1,*"
      - "onnx/quantised_windows::average_pool[*,kernel=2x4,*,counted=1,*"
      - "quantisation/windows::average[attrs=kernel_shape:3x3;pads:1x1x1x1;count_inc~a27b7909,dtype=int8,*"
      - "quantisation/windows::average[attrs=kernel_shape:3x3;pads:1x1x1x1;count_inc~a27b7909,dtype=uint8,*"
      - "timvx/pooling::pool2d[type=avg,padding=same,*,dtype=uint8,*"
      - "timvx/pooling::pool2d[type=avg,padding=auto,*,dtype=uint8,*"
      - "timvx/pooling::pool1d[type=avg,*,dtype=uint8,*"
  - reason: batchnorm_mixed_types
    expect: rejected
    cases: ["faults/migraphx::batchnorm_mixed_types"]
  - reason: bitshift_drops_the_high_bit
    expect: values
    cases:
      - "faults/fuzzed::bitshift_drops_the_high_bit"
      - "onnx/logic::shift[direction=LEFT,*,most=7,*"
  - reason: cast_int32_to_bfloat16
    expect: values
    cases:
      - "faults/openvino::cast_int32_to_bfloat16"
      - "onnx/casts::from_integers[from=int32,to=bfloat16]"
  - reason: cast_nan_to_bool
    expect: values
    cases:
      - "faults/openvino::cast_nan_to_bool"
      - "onnx/casts::to_bool[*,values=0_-0.0_0.25_nan_-inf_256]"
  - reason: cast_saturates_float8
    expect: values
    cases:
      - "faults/openvino::cast_saturates_float8"
      - "onnx/casts::float8_overflow[*,saturate=1,*"
      - "onnx/quantise::quantize_to_float8_overflow[*,saturate=0,*"
  - reason: cast_to_power_of_two_rounds_up
    expect: values
    cases:
      - "faults/layout::cast_to_power_of_two_rounds_up"
      - "onnx/casts::to_powers_of_two[mode=up,want=1_2_2_2_0.5_8]"
      - "onnx/casts::to_powers_of_two[mode=down,want=1_1_1_1_0.25_4]"
  - reason: castlike_round_mode
    expect: values
    cases: ["faults/layout::castlike_round_mode"]
  - reason: celu_float16
    expect: rejected
    cases:
      - "faults/fuzzed::celu_float16"
      - "faults/openvino::celu_float16"
      - "onnx/activation::tails[dtype=float16,*,op=Celu,*"
      - "onnx/activation::saturated[dtype=float16,op=Celu,*"
      - "stress/values::activations[op=Celu,dtype=float16,kind=overflows,low=-1000,high=1000]"
  - reason: clip_quantised_limit
    expect: values
    cases:
      - "faults/openvino::clip_quantised_limit"
      - "quantisation/elementwise::clip[*,dtype=uint8,*"
      - "quantisation/elementwise::clip[low=-0.7,*"
      - "tflite/pooling::average_clamped[dtype=int8,*"
  - reason: constant_int64
    expect: values
    cases:
      - "faults/openvino::constant_int64"
      - "onnx/generators::constant_int"
  - reason: convtranspose_same_stride_past_kernel
    expect: shape
    cases:
      - "faults/windows::convtranspose_same_stride_past_kernel"
      - "onnx/convolution::transposed_same_with_a_stride_past_the_kernel"
  - reason: convtranspose_same_upper_output_shape
    expect: values
    cases:
      - "faults/openvino::convtranspose_same_upper_output_shape"
      - "onnx/convolution::transposed_output_shape[shape=6x8,pad=SAME_UPPER]"
      - "onnx/convolution::transposed_output_shape[shape=5x6,pad=SAME_UPPER]"
  - reason: deformconv_1d
    expect: rejected
    cases:
      - "faults/openvino::deformconv_1d"
      - "onnx/warping::deform_fades_at_the_edge"
  - reason: dft_axis_operand
    expect: shape, values
    cases:
      - "faults/openvino::dft_axis_operand"
      - "onnx/signal::dft_axes_and_lengths[axis=0,*"
      - "onnx/signal::dft_axes_and_lengths[axis=-2,*"
  - reason: div_int32_above_2_pow_24
    expect: values
    cases:
      - "faults/fuzzed::div_int32_above_2_pow_24"
      - "onnx/arithmetic::large_dividends[op=Div,dtype=int32]"
      - "onnx/logic::shift[direction=RIGHT,dtype=int32,most=31,opset=28]"
  - reason: einsum_trace
    expect: rejected
    cases:
      - "faults/openvino::einsum_trace"
      - "onnx/matrix::einsum_of_one[equation=ii,shape=5x5]"
  - reason: gather_out_of_range
    expect: accepted
    cases:
      - "faults/migraphx::gather_out_of_range"
      - "faults/onnx_reference::tile_with_too_few_repeats"
      - "onnx/indexing::index_out_of_range[op=Gather,*"
      - "onnx/layout::refused[op=Squeeze,second=1]"
      - "onnx/layout::refused[op=Unsqueeze,second=0x0]"
      - "onnx/layout::refused[op=Tile,second=2]"
      - "onnx/resize::refuses_scales_with_sizes"
  - reason: gatherelements_fewer_columns
    expect: rejected
    cases:
      - "faults/openvino::gatherelements_fewer_columns"
      - "onnx/indexing::gather_elements[*,picked=2x3x2,*"
      - "onnx/indexing::gather_elements[*,picked=2x6x3,*"
      - "onnx/indexing::gather_elements[axis=2,*"
  - reason: gelu_near_overflow
    expect: values
    cases: ["faults/fuzzed::gelu_near_overflow"]
  - reason: gelu_of_infinity
    expect: values
    cases: ["faults/numeric::gelu_of_infinity"]
  - reason: gemm_int4_odd_rows
    expect: values
    cases:
      - "faults/openvino::gemm_int4_odd_rows"
      - "tflite/matrix::int4[x=12x35,w=2x35,k=2,scale=0.012]"
      - "tflite/matrix::int4[x=5x531,w=11x531,k=11,scale=0.0032]"
      - "tflite/matrix::int4_no_bias[x=5x531,w=11x531,k=11,scale=0.0032]"
  - reason: hamming_alpha
    expect: values
    cases:
      - "faults/openvino::hamming_alpha"
      - "onnx/signal::hamming_coefficients"
  - reason: inverse_one_sided_dft_padded
    expect: shape
    cases:
      - "faults/layout::inverse_one_sided_dft_padded"
      - "onnx/signal::dft_one_sided[*"
  - reason: layernorm_scale_broadcasts
    expect: rejected
    cases:
      - "faults/migraphx::layernorm_scale_broadcasts"
      - "onnx/normalisation::layer[*,axis=-2,*"
      - "onnx/normalisation::layer_statistics[*,axis=1,*"
  - reason: lpnormalization_of_tiny_values
    expect: values
    cases:
      - "faults/openvino::lpnormalization_of_tiny_values"
      - "onnx/normalisation::lp[*,std=1e-08]"
  - reason: lrn_even_size
    expect: values
    cases:
      - "faults/numeric::lrn_even_size"
      - "onnx/normalisation::lrn[size=2,*,alpha=0.01,*"
      - "onnx/normalisation::lrn[size=2,*,alpha=0.3,*"
      - "onnx/normalisation::lrn[size=4,shape=2x7x1x3,alpha=0.01,beta=0.75,bias=1]"
      - "onnx/normalisation::lrn[size=4,shape=2x7x1x3,alpha=0.3,beta=1.25,bias=2]"
  - reason: lrn_fractional_bias
    expect: values
    cases:
      - "faults/openvino::lrn_fractional_bias"
      - "onnx/normalisation::lrn[*,alpha=2,*"
      - "timvx/normalisation::response_norm[*"
  - reason: lstm_input_forget
    expect: values
    cases: ["faults/onnx_reference::lstm_input_forget"]
  - reason: lstm_peepholes
    expect: values
    cases:
      - "faults/layout::lstm_peepholes"
      - "onnx/recurrent::lstm_peepholes[*"
  - reason: matmul_int32_above_2_pow_24
    expect: values
    cases:
      - "faults/openvino::matmul_int32_above_2_pow_24"
      - "onnx/matrix::batches[a=5,b=2x5x3,dtype=int32,low=-9000,high=9000]"
      - "onnx/matrix::batches[a=2x3x5,*,dtype=int32,*"
      - "onnx/matrix::batches[a=3x5,b=2x5x4,dtype=int32,low=-9000,high=9000]"
      - "onnx/matrix::batches[a=2x1x3x5,b=1x3x5x2,dtype=int32,low=-9000,high=9000]"
      - "onnx/matrix::batches[a=1x2x5,b=2x3x5x2,dtype=int32,low=-9000,high=9000]"
      - "onnx/quantise::matmul_integer_extremes[weight=127,depth=1031,want=33388935]"
      - "stress/quantised::products_at_the_limits[a=uint8,low=255,high=255,b=uint8,k=515]"
  - reason: matmul_of_unpacked_weights
    expect: values
    cases:
      - "faults/openvino::matmul_of_unpacked_weights"
      - "microsoft/quantised::nbits[bits=4,*"
      - "microsoft/quantised::nbits[bits=2,*"
      - "microsoft/quantised::nbits_symmetric[*"
  - reason: matmulinteger_above_2_pow_24
    expect: values
    cases: ["faults/fuzzed::matmulinteger_above_2_pow_24"]
  - reason: maxpool_ceil_window_starts_in_padding
    expect: shape
    cases:
      - "faults/edges::maxpool_ceil_window_starts_in_padding"
      - "onnx/pooling::max_window[kernel=2x4,*,ceil=1]"
      - "onnx/pooling::max_indices[x=1x2x3x4x5,*,order=0,ceil=1]"
  - reason: maxpool_of_minus_infinity
    expect: values
    cases: ["faults/windows::maxpool_of_minus_infinity"]
  - reason: maxpool_storage_order_keeps_the_shape
    expect: shape
    cases:
      - "faults/windows::maxpool_storage_order_keeps_the_shape"
      - "onnx/pooling::max_indices[x=2x3x4x5,*,order=1,*"
      - "onnx/pooling::max_indices[x=1x2x3x4x5,*,order=1,*"
  - reason: maxpool_valid_ceil
    expect: shape
    cases: ["faults/windows::maxpool_valid_ceil"]
  - reason: maxunpool_output_shape_overrides_pads
    expect: rejected
    cases: ["faults/fuzzed::maxunpool_output_shape_overrides_pads"]
  - reason: mod_huge_quotient
    expect: values
    cases: ["faults/numeric::mod_huge_quotient"]
  - reason: mod_int32_above_2_pow_24
    expect: values
    cases:
      - "faults/edges::mod_int32_above_2_pow_24"
      - "onnx/arithmetic::large_dividends[op=Mod,dtype=int32]"
  - reason: mod_of_floats
    expect: rejected
    cases:
      - "faults/migraphx::mod_of_floats"
      - "onnx/arithmetic::float_remainders[*,fmod=0,*"
  - reason: mvn_epsilon
    expect: values
    cases:
      - "faults/migraphx::mvn_epsilon"
      - "onnx/normalisation::mean_variance_epsilon_after_the_root"
  - reason: nan_is_not_greater
    expect: values
    cases:
      - "faults/numeric::nan_is_not_greater"
      - "onnx/logic::compare_special_values[*,op=Greater,*"
      - "onnx/logic::compare_special_values[*,op=GreaterOrEqual,*"
      - "timvx/elementwise::compare_special_values[op=timvx.Greater]"
      - "timvx/elementwise::compare_special_values[op=timvx.GreaterOrEqual]"
  - reason: nan_is_not_greater_or_equal
    expect: values
    cases: ["faults/migraphx::nan_is_not_greater_or_equal"]
  - reason: pad_with_a_computed_value
    expect: values
    cases:
      - "faults/litert::micro_space_to_batch_pads_with_0"
      - "faults/openvino::pad_with_a_computed_value"
      - "tflite/movement::pad_with_a_value[*"
  - reason: qlinearconv_scale_by_channel
    expect: rejected, values
    cases:
      - "faults/openvino::qlinearconv_scale_by_channel"
      - "microsoft/quantised::conv_channels_last"
      - "onnx/quantise::qlinear_matmul_per_column[*"
      - "onnx/quantised_windows::qlinear[*,w_scale=0.25_0.125_0.5_0.0625,*"
  - reason: quantize_float8_zero_point
    expect: values
    cases: ["faults/fuzzed::quantize_float8_zero_point"]
  - reason: quantize_int16_near_a_tie
    expect: values
    cases:
      - "faults/openvino::quantize_int16_near_a_tie"
      - "quantisation/elementwise::arithmetic[op=Mul,first=2x5x9,*,dtype=int16,*"
      - "quantisation/types::from_float[dtype=int16,zero=0,scale=1]"
      - "tflite/arithmetic::squared_difference[dtype=int16,*"
      - "tflite/arithmetic::ties[*,dtype=int16,*"
      - "tflite/softmax::int16[shape=2x259]"
  - reason: quantize_short_last_block
    expect: rejected
    cases:
      - "faults/openvino::quantize_short_last_block"
      - "onnx/quantise::quantize_per_block[*"
  - reason: quantize_tie_with_odd_zero_point
    expect: values
    cases:
      - "faults/layout::quantize_tie_with_odd_zero_point"
      - "onnx/quantise::quantize_ties[*,zero=-3,*"
      - "onnx/quantise::quantize_ties[dtype=uint8,*"
      - "onnx/quantise::quantize_ties[dtype=int16,*"
      - "onnx/quantise::quantize_ties[dtype=int4,*"
      - "onnx/quantise::quantize_tails[*,scale=0.25,*"
      - "onnx/quantise::quantize_tails[length=33,*"
      - "onnx/quantise::quantize_tails[length=65,*"
      - "onnx/quantise::quantize_per_axis[*,dtype=uint8,real=float32]"
      - "onnx/quantise::quantize_per_axis[*,dtype=int8,real=float32]"
      - "onnx/quantise::quantize_per_axis[axis=0,*,dtype=int16,*"
      - "onnx/quantise::quantize_per_axis[*,count=4,*,real=float16]"
      - "onnx/quantise::quantize_per_axis[axis=2,*"
      - "onnx/quantise::quantize_per_axis[axis=-2,count=4,dtype=int16,real=float32]"
      - "onnx/quantise::dynamic_quantize_ties"
      - "stress/quantised::long_quantise[*"
  - reason: quantize_vector_tie_with_odd_zero_point
    expect: values
    cases: ["faults/acl::quantize_vector_tie_with_odd_zero_point"]
  - reason: range_is_empty
    expect: shape
    cases:
      - "faults/openvino::range_is_empty"
      - "onnx/generators::range_empty[limit=2,delta=1]"
      - "onnx/generators::range_empty[limit=9,delta=-1]"
  - reason: reduce_l1_of_no_axes
    expect: values
    cases:
      - "faults/numeric::reduce_l1_of_no_axes"
      - "onnx/reduction::no_axes_is_elementwise[*,y=2_0.5_3]"
      - "onnx/reduction::no_axes_is_elementwise[op=ReduceLogSum,y=nan_-0.69314718_1.0986123]"
  - reason: reducemax_of_nothing
    expect: values
    cases:
      - "faults/openvino::reducemax_of_nothing"
      - "onnx/reduction::empty_set[op=ReduceMax,y=-inf]"
  - reason: reducesum_then_add
    expect: values
    cases:
      - "faults/openvino::reducesum_then_add"
      - "tflite/recurrent::svdf[x=3x16,*,dtype=int8,*"
      - "tflite/recurrent::svdf[x=2x35,*,dtype=int8,*"
      - "tflite/recurrent::svdf[x=4x18,*"
      - "tflite/recurrent::svdf_float32"
  - reason: relu_int32_above_2_pow_24
    expect: values
    cases:
      - "faults/numeric::relu_int32_above_2_pow_24"
      - "onnx/activation::integer_relu[dtype=int32]"
  - reason: relu_of_nan
    expect: values
    cases:
      - "faults/litert::litert_max_drops_nan"
      - "faults/migraphx::relu_of_nan"
      - "onnx/activation::special_values[op=Relu,y=0_0_inf_nan]"
      - "onnx/activation::special_values[op=HardSigmoid,y=0_0.5_1_nan]"
      - "onnx/arithmetic::special_values[*,op=Max,*"
      - "onnx/arithmetic::special_values[*,op=Min,*"
  - reason: resize_antialias_int8
    expect: values
    cases: ["faults/windows::resize_antialias_int8"]
  - reason: resize_aspect_ratio_negative_axes
    expect: shape
    cases:
      - "faults/windows::resize_aspect_ratio_negative_axes"
      - "onnx/resize::aspect_ratio[*,policy=not_larger,*"
      - "onnx/resize::aspect_ratio[*,policy=not_smaller,*"
  - reason: resize_exclude_outside
    expect: values
    cases:
      - "faults/openvino::resize_exclude_outside"
      - "onnx/resize::cubic_edges[*,exclude_outside=1,*"
  - reason: resize_linear_antialias
    expect: values
    cases:
      - "faults/edges::resize_linear_antialias"
      - "onnx/resize::antialias[*"
  - reason: roialign_max
    expect: values
    cases:
      - "faults/openvino::roialign_max"
      - "onnx/regions::align_whole[mode=max,*"
      - "onnx/regions::align_fractional[mode=max,*"
      - "onnx/regions::align_tiny[mode=max,*"
      - "onnx/regions::align_overhanging[mode=max,*"
      - "onnx/regions::align_opset_10[mode=max,*"
  - reason: slice_to_int64_max_by_2
    expect: shape
    cases:
      - "faults/openvino::slice_to_int64_max_by_2"
      - "onnx/layout::slice[start=0,*"
      - "onnx/layout::slice[start=-1,*"
  - reason: softplus_far_below_zero
    expect: values
    cases:
      - "faults/numeric::softplus_far_below_zero"
      - "onnx/activation::saturated[*,op=Softplus,*"
      - "stress/values::activations[op=Softplus,*"
      - "timvx/unary::float[op=timvx.SoftRelu,dtype=float32]"
      - "timvx/unary::large_arguments[op=timvx.SoftRelu]"
  - reason: space_to_depth_crd
    expect: values
    cases:
      - "faults/layout::space_to_depth_crd"
      - "onnx/layout::space_to_depth_modes[*,mode=CRD]"
  - reason: split_unevenly
    expect: rejected
    cases:
      - "faults/fuzzed::split_unevenly"
      - "onnx/layout::split_short_last_part[axis=-1,count=4]"
  - reason: sum_with_an_empty_constant
    expect: shape
    cases: ["faults/fuzzed::sum_with_an_empty_constant"]
  - reason: suppression_at_no_overlap
    expect: shape
    cases:
      - "faults/openvino::suppression_at_no_overlap"
      - "onnx/regions::suppression[*,overlap=0,*"
      - "onnx/regions::suppression_keeps_an_overlap_at_the_threshold"
  - reason: suppression_score_at_the_threshold
    expect: shape
    cases: ["faults/windows::suppression_score_at_the_threshold"]
  - reason: thresholdedrelu_of_minus_infinity
    expect: values
    cases: ["faults/fuzzed::thresholdedrelu_of_minus_infinity"]
  - reason: top_k_ties
    expect: values
    cases:
      - "faults/numeric::top_k_ties"
      - "onnx/ranking::top_ties[*"
  - reason: unique_unsorted
    expect: values
    cases: ["faults/layout::unique_unsorted"]
  - reason: upsample_rounds_down
    expect: values
    cases:
      - "faults/openvino::upsample_rounds_down"
      - "onnx/resize::upsample[mode=nearest,scales=1_1_1.7_1.4,*"
  - reason: xnnpack_exp_of_nan
    expect: values
    cases:
      - "faults/litert::xnnpack_exp_of_nan"
      - "onnx/unary::special_values[*,op=Exp,*"
