# Cases on which the NEON functions of Arm Compute Library 20.08 are wrong, run through examples/acl.
# Goldens are model-derived from the text of ONNX or OpenVX.
tags: [faults]
cases:
  # WRONG: ACL gives 85 (for an image of one row, it reads that row in place of the border). Its pyramids and filters share this.
  # Text: the window holds one 255 and eight pixels of the border, so the mean is 28.
  - name: constant_border_of_one_row
    op: openvx.Box3x3
    attrs: {border: constant}
    inputs: [{shape: [1, 1], data: [255]}]
    golden: {dtype: uint8, shape: [1, 1], data: [28]}

  # WRONG: ACL gives 0 for an image of one row.
  # Text: each sum includes its own pixel.
  - name: integral_of_one_row
    op: openvx.IntegralImage
    inputs: [{shape: [1, 1], data: [1]}]
    golden: {dtype: uint32, shape: [1, 1], data: [1]}

  # WRONG: ACL gives [183, 0, 0] (in an image one pixel wide, it saturates b - a and negates that).
  # Text: under saturate, a negative difference is 0.
  - name: subtract_one_column_of_uint8
    op: openvx.Subtract
    attrs: {policy: saturate}
    inputs: [{dtype: uint8, shape: [3, 1], data: [1, 80, 90]}, {dtype: uint8, shape: [3, 1], fill: 74}]
    golden: {dtype: uint8, shape: [3, 1], data: [0, 6, 16]}

  # WRONG: ACL writes only the first 16 pixels of a row of uint8.
  - name: multiply_two_vectors_of_uint8
    op: openvx.Multiply
    inputs: [{dtype: uint8, shape: [2, 32], fill: 2}, {dtype: uint8, shape: [2, 32], fill: 3}]
    golden: {dtype: uint8, shape: [2, 32], fill: 6}

  # WRONG: ACL gives -73 (it adds a half and truncates, which is wrong below zero).
  # Text: -236 * 80 / 255 is -74.04.
  - name: multiply_rounds_a_negative_product
    lint: {fault: ACL takes this scale only with this rounding}
    op: openvx.Multiply
    attrs: {out_dtype: int16, rounding: to_nearest_even, scale: 0.003921569}
    inputs: [{dtype: int16, shape: [1, 1], data: [-236]}, {dtype: uint8, shape: [1, 1], data: [80]}]
    golden: {dtype: int16, shape: [1, 1], data: [-74]}

  # WRONG: ACL mixes in what lies outside the image, and for an image of one row reads before its buffer.
  # Text: each output is the mean of the source that it covers.
  - name: area_stays_inside_the_image
    lint: {copy: a flat image shows what else is read, fault: a flat image shows what else is read}
    op: openvx.ScaleImage
    attrs: {interpolation: area, out_shape: [2, 1]}
    inputs: [{shape: [1, 2], data: [2, 2]}]
    golden: {dtype: uint8, shape: [2, 1], data: [2, 2]}

  # WRONG: ACL gives 5 for the second window of the first row (under ceil_mode it reads on into the next row, or past the tensor). AveragePool shares this.
  # Text: the last window holds only 3 and 4.
  - name: pool_window_overhangs_the_row
    lint: {fault: the fewest columns that overhang}
    op: MaxPool
    attrs: {kernel_shape: [1, 3], strides: [1, 2], ceil_mode: 1}
    inputs: [{shape: [1, 1, 2, 4], data: [1, 2, 3, 4, 5, 6, 7, 8]}]
    golden: {shape: [1, 1, 2, 2], data: [3, 4, 7, 8]}

  # WRONG: ACL gives 0 (it rounds the mean to the input's step before it requantises). AveragePool shares this.
  # The mean of the real values is -0.75, which is 96 steps below the zero point.
  - name: quantised_mean_is_rounded_once
    op: GlobalAveragePool
    inputs: [{dtype: uint8, shape: [1, 1, 2, 2], quant: {scale: 0.5, zero_point: 128}, data: [128, 124, 120, 134]}]
    golden: {dtype: uint8, shape: [1, 1, 1, 1], quant: {scale: 0.0078125, zero_point: 128}, data: [32]}

  # WRONG: ACL blends in whatever follows the last row or column.
  # Text: the one sample lies at (1.5, 1.5), within the last pixel, and is clamped to it.
  - name: roi_align_in_the_last_pixel
    lint: {fault: every sample of this roi is clamped alike}
    op: RoiAlign
    attrs: {coordinate_transformation_mode: output_half_pixel, sampling_ratio: 1}
    inputs: [{shape: [1, 1, 2, 2], data: [1, 2, 3, 4]}, [[1, 1, 2, 2]], [0]]
    golden: {shape: [1, 1, 1, 1], data: [4]}

  # WRONG: ACL gives 0 (the scalar loop after its vectors overflows an int32).
  # Text: the result saturates.
  - name: quantize_infinity_to_uint8
    lint: {saturation: that is the point}
    op: QuantizeLinear
    inputs: [[inf], 1]
    golden: {dtype: uint8, data: [255]}

  # WRONG: ACL gives 2 for whole vectors (it adds the zero point before it rounds).
  # Text: 0.5 rounds to the even 0, and then the zero point is added.
  - name: quantize_vector_tie_with_odd_zero_point
    op: QuantizeLinear
    inputs: [{shape: [16], fill: 0.5}, 1, {dtype: uint8, shape: [], data: [1]}]
    golden: {dtype: uint8, shape: [16], fill: 1}

  # WRONG: ACL gives -2147483648 for whole vectors (it goes through int32).
  - name: floor_past_int32
    lint: {copy: every float this large is whole}
    op: Floor
    inputs: [{shape: [4], fill: -4294967296}]
    golden: {shape: [4], fill: -4294967296}

  # WRONG: ACL gives finite numbers for whole vectors, such as -88.03 for 0 (its polynomial knows no special values).
  - name: log_of_special_values
    op: Log
    inputs: [[0, -1, inf, nan]]
    golden: {data: [-inf, nan, inf, nan]}

  # WRONG: ACL gives 1.0000001 for whole vectors.
  # Text: tanh is never above 1.
  - name: tanh_stays_below_one
    op: Tanh
    inputs: [{shape: [4], fill: 9.8}]
    golden: {shape: [4], fill: 1}
