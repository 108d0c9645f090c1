# Each reason is the name of a spec in specs/faults, and of its row in docs/engine-faults.md.
onnx-reference:
  - reason: attention_raw_scores_with_softcap
    expect: values
    cases:
      - "faults/layout::attention_raw_scores_with_softcap"
      - "onnx/attention::past[*,mode=0]"
  - reason: averagepool_ceil_counts_no_overhang
    expect: values
    cases:
      - "faults/windows::averagepool_ceil_counts_no_overhang"
      - "onnx/pooling::average_window[*,pads=0x0x0x0,*,ceil=1,counted=1]"
      - "onnx/pooling::average_window[kernel=3x2,*,ceil=1,counted=1]"
      - "onnx/pooling::average_window[kernel=3x4,*,dilations=1x1,ceil=1,*"
      - "onnx/pooling::norm_window[kernel=3x4,strides=3x2,pads=0x0x0x0,p=2,dilations=1x1,ceil=1]"
      - "timvx/pooling::pool2d[type=avg_android,*,pad=1x0x1x1,*"
      - "timvx/pooling::pool2d[type=l2,*,pad=1x0x1x1,*"
  - reason: averagepool_ceil_with_pads
    expect: values
    cases: ["faults/openvino::averagepool_ceil_with_pads"]
  - reason: averagepool_of_nan
    expect: values
    cases:
      - "faults/litert::xnnpack_average_of_nan"
      - "faults/onnx_reference::averagepool_of_nan"
      - "onnx/pooling::average_keeps_nan_in_its_windows"
  - reason: averagepool_same_stride_past_kernel
    expect: rejected
    cases: ["faults/windows::averagepool_same_stride_past_kernel"]
  - reason: convtranspose_grouped_bias
    expect: values
    cases:
      - "faults/edges::convtranspose_grouped_bias"
      - "onnx/convolution::transposed_groups[group=9,*"
      - "timvx/convolution::deconv2d[*,group=6,*"
      - "timvx/definitions::depthwise_deconvolution"
  - reason: convtranspose_groups_of_two
    expect: rejected
    cases:
      - "faults/onnx_reference::convtranspose_groups_of_two"
      - "onnx/convolution::transposed_groups[group=2,*"
      - "onnx/convolution::transposed_groups[group=3,*"
      - "onnx/fused::folded_batch_norm[dtype=float32,conv=ConvTranspose,w=4x3x2x2,group=2]"
  - reason: convtranspose_output_shape_crops
    expect: rejected
    cases: ["faults/migraphx::convtranspose_output_shape_crops"]
  - reason: convtranspose_output_shape_odd_pad
    expect: rejected, values
    cases:
      - "faults/windows::convtranspose_output_shape_odd_pad"
      - "onnx/convolution::transposed_output_shape[shape=6x8,pad=NOTSET]"
      - "onnx/convolution::transposed_output_shape[shape=5x6,pad=NOTSET]"
      - "onnx/convolution::transposed_output_shape[shape=8x10,pad=SAME_UPPER]"
  - reason: convtranspose_same_stride_past_kernel
    expect: values
    cases:
      - "faults/windows::convtranspose_same_stride_past_kernel"
      - "onnx/convolution::transposed_same_with_a_stride_past_the_kernel"
  - reason: erf_float64
    expect: values
    cases:
      - "faults/numeric::erf_float64"
      - "onnx/unary::domains[op=Erf,low=-3,high=3,dtype=float64,shape=9]"
  - reason: gridsample_cubic_border
    expect: values
    cases:
      - "faults/onnx_reference::gridsample_cubic_border"
      - "onnx/warping::grid_sample[mode=cubic,padding=border,*,low=-1.4,*"
      - "onnx/warping::grid_sample[mode=cubic,padding=border,*,low=-4,*"
  - reason: gridsample_float16_coordinates
    expect: values
    cases:
      - "faults/windows::gridsample_float16_coordinates"
      - "onnx/warping::grid_sample_tails_and_types[*,mode=linear,dtype=float16]"
  - reason: gridsample_float64
    expect: values
    cases:
      - "faults/onnx_reference::gridsample_float64"
      - "onnx/warping::grid_sample_tails_and_types[*,mode=linear,dtype=float64]"
  - reason: gru_activations
    expect: rejected, values
    cases:
      - "faults/onnx_reference::gru_activations"
      - "onnx/recurrent::activations[*,beta=empty]"
      - "onnx/recurrent::activations[*,alpha=0.25,*"
      - "onnx/recurrent::activations[op=LSTM,*"
      - "timvx/definitions::gru_reset[*"
      - "timvx/recurrent::rnn[act_type=relu1,*"
      - "timvx/recurrent::gru_cell[*,activation=relu,*"
      - "timvx/recurrent::lstm[attrs=return_sequences:true;recurrent_act_typ~56c08065,x=3x4x2]"
  - reason: lstm_input_forget
    expect: values
    cases:
      - "faults/onnx_reference::lstm_input_forget"
      - "onnx/recurrent::lstm_peepholes[*,coupled=1,lengths=null]"
  - reason: matmul_integer_zero_point_per_row
    expect: rejected, values
    cases:
      - "faults/fuzzed::matmulinteger_zero_point_by_row"
      - "faults/layout::matmul_integer_zero_point_per_row"
      - "onnx/quantise::matmul_integer_per_row"
  - reason: maxpool_1d_stride_1_pads
    expect: rejected, shape
    cases:
      - "faults/edges::maxpool_1d_stride_1_pads"
      - "onnx/pooling::max_window[kernel=3x3,strides=1x1,pads=1x1x1x1,dilations=1x1,ceil=1]"
      - "quantisation/windows::maximum[attrs=kernel_shape:2x3;pads:1x2x1x0,*"
      - "tflite/pooling::maximum[*,x=2x2x3x3,*"
  - reason: maxpool_of_minus_infinity
    expect: rejected
    cases: ["faults/windows::maxpool_of_minus_infinity"]
  - reason: maxpool_same_lower_dilated
    expect: shape, values
    cases:
      - "faults/edges::maxpool_same_lower_dilated"
      - "onnx/pooling::auto_pad[op=MaxPool,pad=SAME_LOWER,kernel=3x3,strides=2x2]"
      - "onnx/pooling::auto_pad[op=MaxPool,pad=SAME_LOWER,kernel=2x4,strides=2x3]"
      - "onnx/pooling::auto_pad[op=MaxPool,pad=SAME_LOWER,kernel=4x3,strides=3x1]"
      - "onnx/pooling::same_counts_the_dilation[op=MaxPool,pad=SAME_LOWER,y=2x3x4x5x3]"
  - reason: mvn_cancels
    expect: values
    cases: ["faults/migraphx::mvn_cancels"]
  - reason: qlinearconv_scale_by_channel
    expect: shape
    cases: ["faults/openvino::qlinearconv_scale_by_channel"]
  - reason: quantize_float8_zero_point
    expect: values
    cases: ["faults/fuzzed::quantize_float8_zero_point"]
  - reason: quantize_infinity_to_int2
    expect: values
    cases:
      - "faults/layout::quantize_infinity_to_int2"
      - "faults/litert::litert_quantize_huge"
      - "first/division::floor_broadcast_uint8"
      - "first/division::broadcast_uint8"
      - "first/division::broadcast_scaled_uint8"
      - "onnx/quantise::quantize_saturates[*"
      - "quantisation/types::saturates_and_takes_nan_to_the_zero_point"
      - "timvx/elementwise::zero_divisor[*,dtype=int8,*"
      - "timvx/unary::positive[op=timvx.Log,dtype=int8,quant=scale:0.03125;zero_point:-9]"
  - reason: quantize_infinity_to_uint8
    expect: values
    cases: ["faults/acl::quantize_infinity_to_uint8"]
  - reason: reducesum_float16_stalls
    expect: values
    cases:
      - "faults/onnx_reference::reducesum_float16_stalls"
      - "onnx/reduction::tails[dtype=float16,shape=2x17,axis=1,op=ReduceMean,low=-2,high=2]"
      - "onnx/reduction::tails[dtype=float16,shape=5x33,axis=0,op=ReduceSum,low=-2,high=2]"
      - "onnx/reduction::tails[dtype=float16,shape=5x33,axis=0,op=ReduceMean,low=-2,high=2]"
      - "onnx/reduction::tails[dtype=float16,shape=5x33,axis=0,op=ReduceL1,low=-2,high=2]"
      - "onnx/reduction::tails[dtype=float16,shape=5x33,axis=0,op=ReduceSumSquare,low=-2,high=2]"
      - "onnx/reduction::long_sums[op=ReduceSum,dtype=float16,shape=1027x3,axis=0]"
      - "onnx/reduction::long_sums[op=ReduceSum,dtype=bfloat16,*"
      - "onnx/reduction::long_sums[op=ReduceMean,dtype=float16,shape=1027x3,axis=0]"
      - "onnx/reduction::long_sums[op=ReduceMean,dtype=bfloat16,*"
      - "onnx/reduction::long_sums[op=ReduceLogSumExp,dtype=bfloat16,*"
      - "timvx/reduction::reduce[op=timvx.ReduceMean,*,dtype=float16,*"
      - "timvx/reduction::sum[axis=-1x1,keep_dims=true,dtype=float16,quant=null,out=null]"
      - "timvx/reduction::sum[axis=2x0x2,keep_dims=false,dtype=float16,quant=null,out=null]"
  - reason: reducesumsquare_int32
    expect: shape
    cases:
      - "faults/onnx_reference::reducesumsquare_int32"
      - "onnx/reduction::integers[op=ReduceSumSquare,*,dtype=int32,*"
  - reason: resize_11_half_pixel_for_nn
    expect: rejected
    cases:
      - "faults/onnx_reference::resize_11_half_pixel_for_nn"
      - "onnx/resize::opset_11[transform=tf_half_pixel_for_nn,*"
  - reason: resize_crop_by_scales
    expect: shape
    cases: ["faults/windows::resize_crop_by_scales"]
  - reason: resize_length_in_float32
    expect: shape
    cases:
      - "faults/onnx_reference::resize_length_in_float32"
      - "onnx/resize::length_in_float32"
  - reason: resize_nearest_beside_nan
    expect: values
    cases:
      - "faults/onnx_reference::resize_nearest_beside_nan"
      - "onnx/resize::crop[mode=cubic,roi=-0.2_0.4_0.7_1.3,sizes=5x7]"
      - "onnx/resize::nearest_moves_wide_integers"
      - "onnx/resize::nearest_keeps_nan_in_place"
  - reason: rnn_clip
    expect: values
    cases:
      - "faults/layout::rnn_clip"
      - "onnx/recurrent::clip[*"
  - reason: rnn_sequence_lens
    expect: values
    cases:
      - "faults/layout::rnn_sequence_lens"
      - "onnx/recurrent::directions[*,lengths=4x1x3,*"
      - "onnx/recurrent::lstm_peepholes[*,lengths=2x3]"
  - reason: roialign_10_has_no_shift
    expect: values
    cases:
      - "faults/onnx_reference::roialign_10_has_no_shift"
      - "onnx/regions::align_opset_10[*"
  - reason: slice_backwards_from_before_the_start
    expect: shape
    cases:
      - "faults/onnx_reference::slice_backwards_from_before_the_start"
      - "onnx/layout::slice[start=-100,end=-100,*"
  - reason: softmax_11_flattens
    expect: values
    cases:
      - "faults/numeric::softmax_11_flattens"
      - "onnx/softmax::axes[*,axis=0,opset=11]"
      - "onnx/softmax::axes[*,axis=1,opset=11]"
      - "onnx/softmax::axes[*,axis=-2,opset=11]"
      - "onnx/softmax::default_axis[*,opset=11]"
  - reason: suppression_score_at_the_threshold
    expect: shape
    cases: ["faults/windows::suppression_score_at_the_threshold"]
  - reason: tile_with_too_few_repeats
    expect: accepted
    cases:
      - "faults/onnx_reference::tile_with_too_few_repeats"
      - "onnx/layout::refused[op=Tile,second=2]"
      - "onnx/resize::refuses_scales_with_sizes"
  - reason: unsqueeze_11_unsorted_axes
    expect: rejected, shape
    cases:
      - "faults/layout::unsqueeze_11_unsorted_axes"
      - "onnx/layout::axes_as_attribute[*,axes=2x0]"
