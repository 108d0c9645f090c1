# Cases on which an engine returns a wrong result without any error. Goldens are model-derived from the ONNX operator text.
# Seen on x86-64 with onnxruntime 1.32.0, OpenVINO 2026.5.1 and onnx.reference 1.24.0.
tags: [faults]
opset: 22
cases:
  # WRONG: onnxruntime and onnx.reference give [4, 4]. Right: OpenVINO.
  # Text: SAME_* output length is ceil(5 / 2) = 3; the dilated kernel spans 5, so pads are 2 and 2.
  - name: maxpool_same_lower_dilated
    op: MaxPool
    attrs: {kernel_shape: [3], strides: [2], dilations: [2], auto_pad: SAME_LOWER}
    inputs:
      - {shape: [1, 1, 5], data: [1, 2, 3, 4, 5]}
    golden: {shape: [1, 1, 3], data: [3, 5, 5]}

  # WRONG: onnxruntime gives [2, 3, 3] (auto_pad ignores the dilation).
  # Text: SAME_* with stride 1 keeps the length; pads are 1 and 1.
  - name: averagepool_same_upper_dilated
    op: AveragePool
    attrs: {kernel_shape: [2], dilations: [2], auto_pad: SAME_UPPER}
    inputs:
      - {shape: [1, 1, 4], data: [1, 2, 3, 4]}
    golden: {shape: [1, 1, 4], data: [2, 2, 3, 3]}

  # WRONG: onnxruntime gives [4, 3, 2, 1] (reads INT64_MAX as "to the end" when stepping back).
  # Text: with a negative step, ends is clamped to [-1, 3]; start 3 to end 3 is empty.
  - name: slice_backwards_to_int64_max
    op: Slice
    inputs:
      - {shape: [4], data: [1, 2, 3, 4]}
      - {dtype: int64, shape: [1], data: [3]}
      - {dtype: int64, shape: [1], data: [9223372036854775807]}
      - {dtype: int64, shape: [1], data: [0]}
      - {dtype: int64, shape: [1], data: [-1]}
    golden: {shape: [0], data: []}

  # WRONG: OpenVINO gives [0, 0] (integers above 2**24 lose their low bits).
  - name: mod_int32_above_2_pow_24
    op: Mod
    inputs:
      - {dtype: int32, shape: [2], data: [16777217, 2147483647]}
      - {dtype: int32, shape: [2], data: [2, 10]}
    golden: {dtype: int32, shape: [2], data: [1, 7]}

  # WRONG: OpenVINO gives [3, -3.4028235e+38].
  # Text (opset 22): a window must begin before the trailing pad.
  - name: maxpool_ceil_window_starts_in_padding
    op: MaxPool
    attrs: {kernel_shape: [3], strides: [3], pads: [0, 1], ceil_mode: 1}
    inputs:
      - {shape: [1, 1, 3], data: [1, 2, 3]}
    golden: {shape: [1, 1, 1], data: [3]}
    lint: {fault: the pad and ceil_mode must have no effect here}

  # WRONG: OpenVINO gives [0, 4, 0, 0] (antialias has no effect).
  # Text: the filter is stretched by 1 / scale = 2, so the taps are 1/8, 3/8, 3/8, 1/8.
  - name: resize_linear_antialias
    op: Resize
    attrs: {mode: linear, antialias: 1}
    inputs:
      - {shape: [1, 1, 1, 8], data: [0, 0, 0, 8, 0, 0, 0, 0]}
      - null
      - null
      - {dtype: int64, shape: [4], data: [1, 1, 1, 4]}
    golden: {shape: [1, 1, 1, 4], data: [0, 3, 1, 0]}

  # WRONG: onnx.reference gives [101, 102, 106, 108] (every group gets the first group's bias).
  - name: convtranspose_grouped_bias
    op: ConvTranspose
    attrs: {group: 2}
    inputs:
      - {shape: [1, 2, 2], data: [1, 2, 3, 4]}
      - {shape: [2, 1, 1], data: [1, 2]}
      - {shape: [2], data: [100, 200]}
    golden: {shape: [1, 2, 2], data: [101, 102, 206, 208]}

  # WRONG: onnx.reference gives [2, 3] (the pad is dropped).
  # Text: output length is floor((3 + 1 - 2) / 1 + 1) = 3.
  - name: maxpool_1d_stride_1_pads
    op: MaxPool
    attrs: {kernel_shape: [2], pads: [0, 1]}
    inputs:
      - {shape: [1, 1, 3], data: [1, 2, 3]}
    golden: {shape: [1, 1, 3], data: [2, 3, 3]}
