# Convolution, pooling and sampling cases on which an engine is wrong. Goldens follow the ONNX operator text.
# Seen on x86-64 with onnxruntime 1.32.0, OpenVINO 2026.5.1, torch 2.13 and onnx.reference 1.24.0.
tags: [faults]
cases:
  # WRONG: onnxruntime and OpenVINO give shape [1, 1, 3]; onnx.reference gives [0, 10, 0, 20].
  # Text: SAME_* makes the output input times stride long.
  - name: convtranspose_same_stride_past_kernel
    op: ConvTranspose
    attrs: {strides: [2], auto_pad: SAME_UPPER}
    inputs: [[[[1, 2]]], [[[10]]]]
    golden: {data: [[[10, 0, 20, 0]]]}

  # WRONG: onnx.reference refuses it.
  # Text: unless auto_pad is SAME_UPPER, the odd pad of an output_shape goes at the start.
  - name: convtranspose_output_shape_odd_pad
    op: ConvTranspose
    attrs: {output_shape: [3]}
    inputs: [[[[1, 2]]], [[[1, 10, 100]]]]
    golden: {data: [[[12, 120, 200]]]}

  # WRONG: onnxruntime gives [1, 0, 2, 20, 0, 0].
  # Text: the block's taps lie a dilation apart.
  - name: col2im_3d_dilated
    op: Col2Im
    attrs: {dilations: [1, 1, 2]}
    inputs: [[[[1], [2], [10], [20]]], [2, 1, 3], [2, 1, 2]]
    golden: {shape: [1, 1, 2, 1, 3], data: [1, 0, 2, 10, 0, 20]}

  # WRONG: onnxruntime and OpenVINO give a third window.
  # Text: with VALID, the length under ceil_mode is ceil((5 - 2 + 1) / 2) = 2.
  - name: maxpool_valid_ceil
    op: MaxPool
    attrs: {kernel_shape: [2], strides: [2], auto_pad: VALID, ceil_mode: 1}
    inputs: [[[[1, 2, 3, 4, 5]]]]
    golden: {data: [[[2, 4]]]}
    lint: {fault: ceil_mode must have no effect here}

  # WRONG: onnxruntime gives [2, 5] (it pads by -1); onnx.reference refuses it.
  # Text: pads are never negative, so the first window starts at the first pixel.
  - name: averagepool_same_stride_past_kernel
    op: AveragePool
    attrs: {kernel_shape: [1], strides: [3], auto_pad: SAME_UPPER}
    inputs: [[[[1, 2, 3, 4, 5, 6]]]]
    golden: {data: [[[1, 4]]]}
    lint: {fault: auto_pad must add nothing here}

  # WRONG: onnxruntime, OpenVINO and ACL give -3.4028235e+38 for the first element.
  # Text: the result is the maximum of the window's elements.
  - name: maxpool_of_minus_infinity
    op: MaxPool
    attrs: {kernel_shape: [1, 2], pads: [0, 1, 0, 0]}
    inputs: [[[[[-inf, 2, 1]]]]]
    golden: {data: [[[[-inf, 2, 2]]]]}

  # WRONG: OpenVINO gives Indices the shape [1, 1, 2, 1].
  # Text: storage_order only changes how an index is flattened.
  - name: maxpool_storage_order_keeps_the_shape
    op: MaxPool
    attrs: {kernel_shape: [1, 2], storage_order: 1}
    inputs: [[[[[1, 2, 3]]]]]
    golden: [{data: [[[[2, 3]]]]}, {data: [[[[1, 2]]]]}]
    lint: {fault: the fault is in the shape}

  # WRONG: onnx.reference gives [3, 3], and one of ONNX's node cases was made that way. Right: onnxruntime, torch.
  # Text: count_include_pad counts the pads, and there are none.
  - name: averagepool_ceil_counts_no_overhang
    op: AveragePool
    attrs: {kernel_shape: [2], strides: [2], ceil_mode: 1, count_include_pad: 1}
    inputs: [[[[2, 4, 6]]]]
    golden: {data: [[[3, 6]]]}
    lint: {fault: count_include_pad must have no effect here}

  # WRONG: onnxruntime gives shape [1, 2], and OpenVINO [3, 4].
  # Text: a negative axis counts from the back, and the smaller ratio is 4 / 2.
  - name: resize_aspect_ratio_negative_axes
    op: Resize
    attrs: {axes: [-2, -1], keep_aspect_ratio_policy: not_larger}
    inputs: {X: [[1, 2]], sizes: [3, 4]}
    golden: {data: [[1, 1, 2, 2], [1, 1, 2, 2]]}

  # WRONG: onnxruntime gives [0, 10, 20] (the roi has no effect on an axis that keeps its length).
  # Text: the samples lie at 0, 0.5 and 1 whatever the output's length.
  - name: resize_crop_to_the_same_length
    op: Resize
    attrs: {mode: linear, coordinate_transformation_mode: tf_crop_and_resize}
    inputs: {X: [[0, 10, 20]], roi: [0, 0, 1, 0.5], sizes: [1, 3]}
    golden: {data: [[0, 5, 10]]}

  # WRONG: onnxruntime and onnx.reference give shape [1, 8] (the roi is left out of the length).
  # Text: the length is floor(4 * (0.5 - 0) * 2).
  - name: resize_crop_by_scales
    op: Resize
    attrs: {mode: linear, coordinate_transformation_mode: tf_crop_and_resize}
    inputs: {X: [[0, 10, 20, 30]], roi: [0, 0, 1, 0.5], scales: [1, 2]}
    golden: {data: [[0, 5, 10, 15]]}

  # WRONG: onnxruntime gives [0, 0, 12, 16] (it clamps int8 as uint8); OpenVINO gives [-16, -16, 16, 16].
  # Text: the taps are 1/8, 3/8, 3/8 and 1/8.
  - name: resize_antialias_int8
    op: Resize
    attrs: {mode: linear, antialias: 1}
    inputs: {X: {dtype: int8, data: [[[[-16, -16, -16, -16, 16, 16, 16, 16]]]]}, sizes: [1, 1, 1, 4]}
    golden: {dtype: int8, data: [[[[-16, -12, 12, 16]]]]}

  # WRONG: onnxruntime gives [1, 1].
  # Text: border uses the border's value for any location outside.
  - name: gridsample_border_far_outside
    op: GridSample
    attrs: {padding_mode: border}
    inputs: [[[[[1, 2], [3, 4]]]], [[[[1e30, -1e30], [-1e30, 1e30]]]]]
    golden: {data: [[[[2, 3]]]]}

  # WRONG: torch on the CPU and onnx.reference give 0 (they compute the coordinate in float16).
  # The float16 0.30005 is at 39.0015 pixels, between a 0 and a 1000.
  - name: gridsample_float16_coordinates
    op: GridSample
    attrs: {align_corners: 1}
    inputs:
      - {dtype: float16, shape: [1, 1, 1, 61], cycle: [1000, 0]}
      - {dtype: float16, data: [[[[0.300048828125, 0]]]]}
    golden: {dtype: float16, data: [[[[1.46484375]]]]}

  # WRONG: onnxruntime, OpenVINO and onnx.reference all drop the second row.
  # Text: only a score less than the threshold is removed.
  - name: suppression_score_at_the_threshold
    op: NonMaxSuppression
    inputs: [[[[0, 0, 1, 1], [0, 2, 1, 3]]], [[[0.5, 0.75]]], [2], [0.5], [0.5]]
    golden: {data: [[0, 0, 1], [0, 0, 0]]}
