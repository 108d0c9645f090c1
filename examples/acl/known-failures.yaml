# The faults of ACL 20.08 itself. Each has a minimal spec in specs/faults/.
exec:
  - reason: for an image of one row, the filters read that row in place of a constant border
    expect: values
    seen: {wrong: 39, max_error: 388}
    cases:
      - "acl/filters::smaller_than_the_window[shape=1x9,border=constant,value=255]"
      - "acl/pyramids::down_to_a_few_pixels[op=acl.GaussianPyramidHalf,shape=1x19]"
      - "acl/pyramids::down_to_a_few_pixels[op=acl.LaplacianPyramid,shape=1x19]"
      - "faults/acl::constant_border_of_one_row"
      - "openvx/neighbourhoods::three_by_three[op=openvx.Box3x3,shape=1x9,border=constant,value=90]"
      - "openvx/neighbourhoods::three_by_three[op=openvx.Gaussian3x3,shape=1x9,border=constant,value=90]"
      - "openvx/neighbourhoods::three_by_three[op=openvx.Median3x3,shape=1x9,border=constant,value=90]"
      - "openvx/neighbourhoods::three_by_three[op=openvx.Sobel3x3,shape=1x9,border=constant,value=90]"
  - reason: NEIntegralImage is wrong for an image of one row
    expect: values
    seen: {wrong: 9, max_error: 125}
    cases:
      - "faults/acl::integral_of_one_row"
      - "openvx/tables::integral[shape=1x9]"
  - reason: NEArithmeticSubtraction negates the saturated b - a in a uint8 image one pixel wide
    expect: values
    seen: {wrong: 3, max_error: 183}
    cases:
      - "faults/acl::subtract_one_column_of_uint8"
  - reason: NEPixelWiseMultiplication writes only the first vector of a row of uint8
    expect: unwritten
    cases:
      - "faults/acl::multiply_two_vectors_of_uint8"
  - reason: NEPixelWiseMultiplication adds a half and truncates, which is wrong below zero
    expect: values
    seen: {wrong: 19, max_error: 1}
    cases:
      - "faults/acl::multiply_rounds_a_negative_product"
      - "openvx/arithmetic::multiply_wrapping[a=uint8,b=int16,out=int16,scale=0.003921569,rounding=to_nearest_even]"
      - "openvx/arithmetic::multiply_wrapping[a=int16,b=uint8,out=int16,scale=0.003921569,rounding=to_nearest_even]"
      - "openvx/arithmetic::multiply_wrapping[a=int16,b=int16,out=int16,scale=0.003921569,rounding=to_nearest_even]"
      - "openvx/arithmetic::multiply_saturating[a=int16,b=uint8,out=int16,scale=0.003921569,rounding=to_nearest_even]"
  - reason: NEScale's AREA reads outside the image
    expect: overread
    seen: {wrong: 35}
    cases:
      - "faults/acl::area_stays_inside_the_image"
      - "openvx/geometry::scale_area[from=1x240,to=2x35]"
  - reason: NEPoolingLayer starts a maximum at the lowest finite float
    expect: values
    seen: {wrong: 1}
    cases:
      - "faults/windows::maxpool_of_minus_infinity"
  - reason: under CEIL, NEPoolingLayer reads past the end of a row
    expect: values
    seen: {wrong: 12}
    cases:
      - "faults/acl::pool_window_overhangs_the_row"
      - "onnx/pooling::max_window[kernel=3x2,strides=2x3,pads=0x1x2x0,dilations=1x1,ceil=1]"
      - "onnx/pooling::max_window[kernel=3x4,strides=3x2,pads=0x0x0x0,dilations=1x1,ceil=1]"
      - "onnx/pooling::average_window[kernel=3x2,strides=2x3,pads=0x1x2x0,dilations=1x1,ceil=1,counted=1]"
      - "onnx/pooling::average_window[kernel=3x4,strides=3x2,pads=0x0x0x0,dilations=1x1,ceil=1,counted=0]"
      - "onnx/pooling::average_window[kernel=3x4,strides=3x2,pads=0x0x0x0,dilations=1x1,ceil=1,counted=1]"
      - "quantisation/windows::average[attrs=kernel_shape:2x3;strides:2x2;ceil_mode:1,dtype=uint8,x=scale:0.05;zero_point:150,y=scale:0.05;zero_point:150]"
      - "quantisation/windows::maximum[attrs=kernel_shape:2x3;strides:2x2;ceil_mode:1,dtype=uint8,x=scale:0.05;zero_point:150,y=scale:0.05;zero_point:150]"
      - "timvx/definitions::on_an_image[op=timvx.Pool2d,attrs=type:max;ksize:3x1;stride:2x1;round_type:ceiling,shape=2x2x1x1,want=3x4x7x8]"
      - "timvx/pooling::pool2d[type=max,padding=valid,pad=0x0x0x0,ksize=3x2,stride=2x2,round_type=ceiling,dtype=float32,quant=null]"
      - "timvx/pooling::pool2d[type=max,padding=valid,pad=0x0x0x0,ksize=3x2,stride=2x2,round_type=ceiling,dtype=uint8,quant=scale:0.03125;zero_point:120]"
      - "timvx/pooling::pool2d[type=max,padding=auto,pad=1x0x1x1,ksize=4x3,stride=3x2,round_type=ceiling,dtype=float32,quant=null]"
      - "timvx/pooling::pool2d[type=max,padding=auto,pad=1x0x1x1,ksize=4x3,stride=3x2,round_type=ceiling,dtype=uint8,quant=scale:0.03125;zero_point:120]"
      - "timvx/pooling::pool2d[type=avg_android,padding=valid,pad=0x0x0x0,ksize=3x2,stride=2x2,round_type=ceiling,dtype=float32,quant=null]"
      - "timvx/pooling::pool2d[type=avg_android,padding=valid,pad=0x0x0x0,ksize=3x2,stride=2x2,round_type=ceiling,dtype=uint8,quant=scale:0.03125;zero_point:120]"
      - "timvx/pooling::pool2d[type=avg_android,padding=auto,pad=1x0x1x1,ksize=4x3,stride=3x2,round_type=ceiling,dtype=float32,quant=null]"
      - "timvx/pooling::pool2d[type=avg_android,padding=auto,pad=1x0x1x1,ksize=4x3,stride=3x2,round_type=ceiling,dtype=uint8,quant=scale:0.03125;zero_point:120]"
  - reason: NEPoolingLayer rounds a mean to the input's step before it requantises
    expect: values
    seen: {wrong: 21, max_error: 0.25}
    cases:
      - "faults/acl::quantised_mean_is_rounded_once"
      - "onnx/quantised_windows::global_average_pool[dtype=uint8,x_zero=121,y_zero=133,shape=2x19x7x7,y_scale=0.05]"
      - "onnx/quantised_windows::global_average_pool[dtype=uint8,x_zero=121,y_zero=133,shape=1x17x19x17,y_scale=0.03]"
  - reason: NEROIAlignLayer does not clamp a sample to the image
    expect: overread, values
    seen: {wrong: 26}
    cases:
      - "faults/acl::roi_align_in_the_last_pixel"
      - "first/roi_align::roi_align"
      - "onnx/quantised_windows::roi_align[dtype=uint8,x_zero=121,y_zero=133,transform=output_half_pixel,ratio=1]"
      - "onnx/quantised_windows::roi_align[dtype=uint8,x_zero=121,y_zero=133,transform=output_half_pixel,ratio=2]"
      - "onnx/regions::align_whole[mode=avg,transform=output_half_pixel,ratio=0]"
      - "onnx/regions::align_whole[mode=avg,transform=output_half_pixel,ratio=2]"
      - "onnx/regions::align_whole[mode=avg,transform=output_half_pixel,ratio=3]"
      - "onnx/regions::align_fractional[mode=avg,transform=output_half_pixel,ratio=0]"
      - "onnx/regions::align_fractional[mode=avg,transform=output_half_pixel,ratio=2]"
      - "onnx/regions::align_fractional[mode=avg,transform=output_half_pixel,ratio=3]"
      - "onnx/regions::align_tiny[mode=avg,transform=output_half_pixel,ratio=0]"
      - "onnx/regions::align_tiny[mode=avg,transform=output_half_pixel,ratio=1]"
      - "onnx/regions::align_tiny[mode=avg,transform=output_half_pixel,ratio=2]"
      - "onnx/regions::align_tiny[mode=avg,transform=output_half_pixel,ratio=3]"
      - "onnx/regions::align_overhanging[mode=avg,transform=output_half_pixel,ratio=0]"
      - "onnx/regions::align_overhanging[mode=avg,transform=output_half_pixel,ratio=1]"
      - "onnx/regions::align_overhanging[mode=avg,transform=output_half_pixel,ratio=2]"
      - "onnx/regions::align_overhanging[mode=avg,transform=output_half_pixel,ratio=3]"
      - "onnx/regions::align_scaled[scale=0.3,transform=output_half_pixel,ratio=0]"
      - "onnx/regions::align_scaled[scale=0.3,transform=output_half_pixel,ratio=2]"
      - "timvx/regions::roi_align[width_ratio=2,height_ratio=2,across=2,down=2,dtype=float32,quant=null]"
      - "timvx/regions::roi_align[width_ratio=2,height_ratio=2,across=2,down=2,dtype=uint8,quant=scale:0.03125;zero_point:120]"
      - "timvx/regions::roi_align[width_ratio=2,height_ratio=2,across=0,down=0,dtype=float32,quant=null]"
      - "timvx/regions::roi_align[width_ratio=2,height_ratio=2,across=0,down=0,dtype=uint8,quant=scale:0.03125;zero_point:120]"
      - "timvx/regions::roi_align[width_ratio=2,height_ratio=4,across=2,down=2,dtype=float32,quant=null]"
      - "timvx/regions::roi_align[width_ratio=2,height_ratio=4,across=2,down=2,dtype=uint8,quant=scale:0.03125;zero_point:120]"
      - "timvx/regions::roi_align[width_ratio=2,height_ratio=4,across=0,down=0,dtype=float32,quant=null]"
      - "timvx/regions::roi_align[width_ratio=2,height_ratio=4,across=0,down=0,dtype=uint8,quant=scale:0.03125;zero_point:120]"
  - reason: NEQuantizationLayer overflows an int32 after its last vector, as on a quotient by zero
    expect: values
    seen: {wrong: 2, max_error: 255}
    cases:
      - "faults/acl::quantize_infinity_to_uint8"
      - "first/division::broadcast_uint8"
      - "first/division::broadcast_scaled_uint8"
      - "onnx/quantise::quantize_saturates[dtype=uint8,low=0,high=255]"
  - reason: NEQuantizationLayer's vectors add the zero point before they round
    expect: values
    seen: {wrong: 33, max_error: 1}
    cases:
      - "faults/acl::quantize_vector_tie_with_odd_zero_point"
      - "onnx/quantise::quantize_tails[length=16,scale=0.25,dtype=uint8,zero=119]"
      - "onnx/quantise::quantize_tails[length=33,scale=0.25,dtype=uint8,zero=119]"
      - "onnx/quantise::quantize_tails[length=33,scale=0.07,dtype=uint8,zero=119]"
      - "onnx/quantise::quantize_tails[length=65,scale=0.25,dtype=uint8,zero=119]"
      - "onnx/quantise::quantize_tails[length=65,scale=0.07,dtype=uint8,zero=119]"
  - reason: NEFloor's vectors go through int32
    expect: values
    seen: {wrong: 31}
    cases:
      - "faults/acl::floor_past_int32"
      - "stress/values::past_the_integers[op=Floor]"
  - reason: NELogLayer's vectors know no zero, negative number, infinity or NaN
    expect: values
    seen: {wrong: 4}
    cases:
      - "faults/acl::log_of_special_values"
      - "onnx/unary::special_values[dtype=float32,op=Log,y=nan_nan_nan_-inf_inf_0]"
      - "timvx/unary::positive[op=timvx.Log,dtype=float32,quant=null]"
  - reason: NEActivationLayer's tanh can exceed 1
    expect: values
    seen: {wrong: 4, max_error: 1.2e-7}
    cases:
      - "faults/acl::tanh_stays_below_one"
