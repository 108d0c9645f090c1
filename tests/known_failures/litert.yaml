# What LiteRT 2.4.1 fails in specs/. Each reason is a case of docs/engine-faults.md, or a fault that it describes.
"litert:reference":
  - reason: micro_div_small_quotient
    cases: ["faults/tflite_micro::micro_div_small_quotient"]
  - reason: micro_log_softmax_long_row
    cases: ["faults/tflite_micro::micro_log_softmax_long_row"]
  - reason: micro_softmax_long_row
    expect: crash
    cases: ["faults/tflite_micro::micro_softmax_long_row"]
  - reason: micro_bilinear_reads_past_the_image
    expect: fail, nondeterministic
    cases: ["faults/tflite_micro::micro_bilinear_reads_past_the_image"]
  - reason: litert_quantize_ties
    cases:
      - "faults/acl::quantize_vector_tie_with_odd_zero_point"
      - "faults/layout::quantize_tie_with_odd_zero_point"
      - "faults/litert::litert_quantize_ties"
      - "onnx/quantise::quantize_ties[dtype=int8,zero=0,want=-2x-2x0x0x2x2x4,real=float32]"
      - "onnx/quantise::quantize_ties[dtype=int8,zero=-3,want=-5x-5x-3x-3x-1x-1x1,real=float32]"
      - "onnx/quantise::quantize_ties[dtype=uint8,zero=127,want=125x125x127x127x129x129x131,real=float32]"
      - "onnx/quantise::quantize_tails[length=7,scale=0.25,dtype=uint8,zero=119]"
      - "onnx/quantise::quantize_tails[length=7,scale=0.25,dtype=int8,zero=-5]"
      - "onnx/quantise::quantize_tails[length=16,scale=0.25,dtype=uint8,zero=119]"
      - "onnx/quantise::quantize_tails[length=16,scale=0.25,dtype=int8,zero=-5]"
      - "onnx/quantise::quantize_tails[length=33,scale=0.25,dtype=uint8,zero=119]"
      - "onnx/quantise::quantize_tails[length=33,scale=0.25,dtype=int8,zero=-5]"
      - "onnx/quantise::quantize_tails[length=33,scale=0.07,dtype=uint8,zero=119]"
      - "onnx/quantise::quantize_tails[length=33,scale=0.07,dtype=int8,zero=-5]"
      - "onnx/quantise::quantize_tails[length=65,scale=0.25,dtype=uint8,zero=119]"
      - "onnx/quantise::quantize_tails[length=65,scale=0.25,dtype=int8,zero=-5]"
      - "onnx/quantise::quantize_tails[length=65,scale=0.07,dtype=uint8,zero=119]"
      - "onnx/quantise::quantize_tails[length=65,scale=0.07,dtype=int8,zero=-5]"
      - "onnx/quantise::quantize_output_dtype[dtype=int8]"
      - "onnx/quantise::quantize_output_dtype[dtype=int16]"
      - "stress/quantised::long_quantise[n=24]"
      - "stress/quantised::long_quantise[n=300]"
      - "stress/quantised::long_quantise[n=65539]"
  - reason: litert_clamps_infinity
    cases:
      - "faults/litert::litert_clamps_infinity"
      - "faults/windows::maxpool_of_minus_infinity"
      - "first/division::by_zero_is_infinite[op=timvx.Div]"
      - "onnx/arithmetic::special_values[dtype=float32,op=Add,y=inf_nan_inf_1_0_nan_nan]"
      - "onnx/arithmetic::special_values[dtype=float32,op=Sub,y=nan_inf_-inf_1_0_nan_nan]"
      - "onnx/arithmetic::special_values[dtype=float32,op=Mul,y=inf_-inf_nan_0_0_nan_nan]"
      - "onnx/arithmetic::special_values[dtype=float32,op=Div,y=nan_nan_0_inf_nan_nan_nan]"
      - "onnx/convolution::conv_keeps_nan_in_its_windows"
      - "onnx/matrix::zero_times_infinity"
      - "onnx/pooling::max_of_infinities"
      - "onnx/pooling::average_keeps_nan_in_its_windows"
      - "timvx/elementwise::zero_divisor[op=timvx.Div,dtype=float32,quant=null]"
  - reason: litert_max_drops_nan
    cases:
      - "faults/litert::litert_max_drops_nan"
      - "onnx/arithmetic::special_values[dtype=float32,op=Max,y=inf_inf_inf_1_0_nan_nan]"
      - "onnx/arithmetic::special_values[dtype=float32,op=Min,y=inf_-inf_0_0_0_nan_nan]"
  - reason: litert_quantize_huge
    cases:
      - "faults/acl::quantize_infinity_to_uint8"
      - "faults/litert::litert_quantize_huge"
      - "onnx/quantise::quantize_saturates[dtype=int8,low=-128,high=127]"
      - "onnx/quantise::quantize_saturates[dtype=uint8,low=0,high=255]"
  - reason: litert_quantises_nan
    cases:
      - "faults/litert::litert_quantises_nan"
      - "quantisation/types::saturates_and_takes_nan_to_the_zero_point"
"litert:optimised":
  - reason: micro_div_small_quotient
    cases: ["faults/tflite_micro::micro_div_small_quotient"]
  - reason: micro_bilinear_reads_past_the_image
    expect: fail, nondeterministic
    cases: ["faults/tflite_micro::micro_bilinear_reads_past_the_image"]
  - reason: litert_quantize_ties
    cases:
      - "faults/layout::quantize_tie_with_odd_zero_point"
      - "faults/litert::litert_quantize_ties"
      - "onnx/quantise::quantize_ties[dtype=int8,zero=0,want=-2x-2x0x0x2x2x4,real=float32]"
      - "onnx/quantise::quantize_ties[dtype=int8,zero=-3,want=-5x-5x-3x-3x-1x-1x1,real=float32]"
      - "onnx/quantise::quantize_ties[dtype=uint8,zero=127,want=125x125x127x127x129x129x131,real=float32]"
      - "onnx/quantise::quantize_tails[length=7,scale=0.25,dtype=uint8,zero=119]"
      - "onnx/quantise::quantize_tails[length=7,scale=0.25,dtype=int8,zero=-5]"
      - "onnx/quantise::quantize_output_dtype[dtype=int8]"
      - "onnx/quantise::quantize_output_dtype[dtype=int16]"
      - "stress/quantised::long_quantise[n=300]"
  - reason: litert_clamps_infinity
    cases:
      - "faults/litert::litert_clamps_infinity"
      - "faults/windows::maxpool_of_minus_infinity"
      - "first/division::by_zero_is_infinite[op=timvx.Div]"
      - "onnx/arithmetic::special_values[dtype=float32,op=Add,y=inf_nan_inf_1_0_nan_nan]"
      - "onnx/arithmetic::special_values[dtype=float32,op=Sub,y=nan_inf_-inf_1_0_nan_nan]"
      - "onnx/arithmetic::special_values[dtype=float32,op=Mul,y=inf_-inf_nan_0_0_nan_nan]"
      - "onnx/arithmetic::special_values[dtype=float32,op=Div,y=nan_nan_0_inf_nan_nan_nan]"
      - "onnx/convolution::conv_keeps_nan_in_its_windows"
      - "onnx/matrix::zero_times_infinity"
      - "onnx/pooling::max_of_infinities"
      - "onnx/pooling::average_keeps_nan_in_its_windows"
      - "timvx/elementwise::zero_divisor[op=timvx.Div,dtype=float32,quant=null]"
  - reason: litert_max_drops_nan
    cases:
      - "faults/litert::litert_max_drops_nan"
      - "onnx/arithmetic::special_values[dtype=float32,op=Max,y=inf_inf_inf_1_0_nan_nan]"
      - "onnx/arithmetic::special_values[dtype=float32,op=Min,y=inf_-inf_0_0_0_nan_nan]"
  - reason: litert_quantize_huge
    cases:
      - "faults/acl::quantize_infinity_to_uint8"
      - "faults/litert::litert_quantize_huge"
      - "onnx/quantise::quantize_saturates[dtype=int8,low=-128,high=127]"
      - "onnx/quantise::quantize_saturates[dtype=uint8,low=0,high=255]"
  - reason: litert_quantises_nan
    cases:
      - "faults/litert::litert_quantises_nan"
      - "quantisation/types::saturates_and_takes_nan_to_the_zero_point"
  - reason: litert_dequantize_cancels
    cases:
      - "faults/litert::litert_dequantize_cancels"
      - "onnx/quantise::dequantize[dtype=uint8,zero=200,length=33,real=float32]"
      - "onnx/quantise::dequantize[dtype=int8,zero=-100,length=33,real=float32]"
      - "tflite/activation::dequantise[dtype=int8,x=scale:0.031;zero_point:-7]"
  - reason: a depthwise convolution without a bias crashes
    expect: crash
    cases:
      - "tflite/depthwise::int8_no_bias[*"
      - "tflite/depthwise::int4_no_bias[*"
"litert:xnnpack":
  - reason: micro_div_small_quotient
    cases: ["faults/tflite_micro::micro_div_small_quotient"]
  - reason: averagepool_of_nan
    cases: ["faults/onnx_reference::averagepool_of_nan"]
  - reason: litert_quantises_nan
    cases:
      - "faults/litert::litert_quantises_nan"
      - "quantisation/types::saturates_and_takes_nan_to_the_zero_point"
  - reason: xnnpack_conv_spreads_nan
    cases:
      - "faults/litert::xnnpack_conv_spreads_nan"
      - "onnx/convolution::conv_keeps_nan_in_its_windows"
  - reason: xnnpack_average_of_nan
    cases:
      - "faults/litert::xnnpack_average_of_nan"
      - "onnx/pooling::average_keeps_nan_in_its_windows"
  - reason: xnnpack_exp_of_nan
    cases:
      - "faults/litert::xnnpack_exp_of_nan"
      - "onnx/unary::special_values[dtype=float32,op=Exp,y=nan_0_0.36787944_1_inf_2.7182818]"
  - reason: xnnpack_log_near_the_largest_float
    cases:
      - "faults/litert::xnnpack_log_near_the_largest_float"
      - "onnx/unary::wide_arguments[op=Log,x=3e+38_1e-37_1e-10_0.999_10000000000.0_1.001]"
  - reason: xnnpack_sqrt_near_the_largest_float
    cases:
      - "faults/litert::xnnpack_sqrt_near_the_largest_float"
      - "onnx/unary::wide_arguments[op=Sqrt,x=10000000000.0_1e-37_3e+38_2_1e-10]"
  - reason: xnnpack_cos_of_a_huge_angle
    cases:
      - "faults/litert::xnnpack_cos_of_a_huge_angle"
  - reason: litert_quantize_ties
    cases:
      - "onnx/quantise::quantize_output_dtype[dtype=int16]"
  - reason: a depthwise convolution without a bias crashes
    expect: crash
    cases:
      - "tflite/depthwise::int8_no_bias[*"
      - "tflite/depthwise::int4_no_bias[*"
