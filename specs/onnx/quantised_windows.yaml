# Quantised convolutions, pools and resampling. Scales that are powers of two put results on ties.
vectors: ../../vectors/onnx/quantised_windows.npz
golden: frozen
x-types: &types [[int8, -3, 5], [uint8, 121, 133]]
cases:
  - name: conv_window
    # Padding holds the input's zero point, not the integer 0.
    op: Conv
    matrix:
      dtype, x_zero, y_zero: *types
      w: [[3, 2, 3, 3], [3, 2, 2, 4]]
      strides: [[1, 1], [2, 2], [1, 3]]
      dilations: [[1, 1], [2, 1]]
      pads: [[0, 0, 0, 0], [1, 1, 1, 1], [0, 1, 2, 0]]
    attrs: {strides: $strides, dilations: $dilations, pads: $pads}
    inputs:
      - {dtype: $dtype, shape: [1, 2, 9, 11], quant: {scale: 0.5, zero_point: $x_zero}, random: uniform}
      - {dtype: int8, shape: $w, quant: {scale: 0.25}, random: {low: -2, high: 2}, const: true}
      - {dtype: int32, shape: [3], quant: {scale: 0.125}, random: {low: -200, high: 200}, const: true}
    golden: {dtype: $dtype, quant: {scale: 2, zero_point: $y_zero}, data: frozen}

  - name: conv_per_channel
    op: Conv
    matrix:
      dtype, x_zero, y_zero: *types
      group, per_group: [[1, 3], [3, 1]]
      pad: [VALID, SAME_UPPER, SAME_LOWER]
      stride: [1, 2]
      x_scale, bias_scales, y_scale:
        - [0.5, [0.125, 0.0625, 0.25], 4]
        - [0.0235, [0.005875, 0.0029375, 0.01175], 0.188]
    attrs: {group: $group, auto_pad: $pad, strides: [$stride, $stride]}
    inputs:
      - {dtype: $dtype, shape: [1, 3, 8, 11], quant: {scale: $x_scale, zero_point: $x_zero}, random: uniform}
      - dtype: int8
        shape: [3, $per_group, 3, 2]
        quant: {scale: [0.25, 0.125, 0.5], axis: 0}
        random: {low: -3, high: 3}
        const: true
      - {dtype: int32, shape: [3], quant: {scale: $bias_scales, axis: 0}, random: {low: -200, high: 200}, const: true}
    golden: {dtype: $dtype, quant: {scale: $y_scale, zero_point: $y_zero}, data: frozen}

  - name: conv_tails
    op: Conv
    matrix:
      m: [1, 7, 9, 17, 19, 33]
      c, y_scale: [[3, 2], [9, 4], [17, 4], [33, 8]]
    inputs:
      - {dtype: int8, shape: [1, $c, 5, 13], quant: {scale: 0.5, zero_point: -7}, random: uniform}
      - {dtype: int8, shape: [$m, $c, 2, 1], quant: {scale: 0.25}, random: {low: -3, high: 3}, const: true}
      - {dtype: int32, shape: [$m], quant: {scale: 0.125}, random: {low: -200, high: 200}, const: true}
    golden: {dtype: int8, quant: {scale: $y_scale, zero_point: 3}, data: frozen}

  - name: conv_weight_zero_point
    op: Conv
    matrix:
      zero, low, high: [[128, 125, 131], [3, 0, 6], [252, 249, 255]]
      pad: [0, 1]
    attrs: {pads: [$pad, $pad, $pad, $pad]}
    inputs:
      - {dtype: uint8, shape: [1, 2, 7, 9], quant: {scale: 0.5, zero_point: 117}, random: uniform}
      - {dtype: uint8, shape: [3, 2, 3, 3], quant: {scale: 0.25, zero_point: $zero}, random: {low: $low, high: $high}}
    golden: {dtype: uint8, quant: {scale: 2, zero_point: 130}, data: frozen}

  - name: conv_pairs_do_not_saturate
    # 255 * 127 twice is past int16, where x86's pairwise multiply-add stops. The sums are 129,540 and 254.
    op: Conv
    inputs:
      - {dtype: uint8, shape: [1, 4, 1, 2], quant: {scale: 1}, data: [255, 2, 255, 0, 255, 0, 255, 0]}
      - {dtype: int8, shape: [1, 4, 1, 1], quant: {scale: 1}, fill: 127, const: true}
    golden: {dtype: uint8, shape: [1, 1, 1, 2], quant: {scale: 1016, zero_point: 1}, data: [129, 1]}

  - name: conv_saturates
    op: Conv
    inputs:
      - {dtype: int8, shape: [1, 1, 9], quant: {scale: 1}, data: [100, 100, -3, 4, -100, -100, 6, 7, -2]}
      - {dtype: int8, shape: [1, 1, 2], quant: {scale: 1}, data: [3, 1]}
    golden: {dtype: int8, shape: [1, 1, 8], quant: {scale: 4, zero_point: 30}, data: [127, 104, 29, 8, -70, -44, 36, 35]}

  - name: conv_int16
    op: Conv
    matrix: {stride: [1, 2], pad: [0, 1]}
    attrs: {strides: [$stride, $stride], pads: [$pad, 0, 0, $pad]}
    inputs:
      - {dtype: int16, shape: [1, 2, 7, 9], quant: {scale: 0.5}, random: uniform}
      - {dtype: int8, shape: [3, 2, 3, 3], quant: {scale: 0.25}, random: {low: -3, high: 3}, const: true}
    golden: {dtype: int16, quant: {scale: 2}, data: frozen}

  - name: transposed
    op: ConvTranspose
    matrix:
      dtype, x_zero, y_zero: *types
      strides, extra: [[[1, 1], [0, 0]], [[2, 2], [1, 0]], [[3, 2], [0, 1]]]
      pads: [[0, 0, 0, 0], [1, 0, 0, 1]]
      w_quant: [{scale: 0.25}, {scale: [0.25, 0.125], axis: 1}]
    attrs: {strides: $strides, output_padding: $extra, pads: $pads}
    inputs:
      - {dtype: $dtype, shape: [1, 3, 4, 5], quant: {scale: 0.5, zero_point: $x_zero}, random: uniform}
      - {dtype: int8, shape: [3, 2, 3, 3], quant: $w_quant, random: {low: -3, high: 3}, const: true}
    golden: {dtype: $dtype, quant: {scale: 2, zero_point: $y_zero}, data: frozen}

  - name: conv_integer
    op: ConvInteger
    matrix:
      x_type, x_zero: [[uint8, 121], [int8, -3]]
      w_type, w_zero: [[uint8, 133], [int8, 0], [int8, [-5, 0, 7, 2]]]
      group, per_group: [[1, 4], [4, 1]]
      strides, pads: [[[1, 1], [0, 0, 0, 0]], [[2, 3], [1, 0, 2, 1]]]
    attrs: {group: $group, strides: $strides, pads: $pads}
    inputs:
      - {dtype: $x_type, shape: [1, 4, 5, 7], random: uniform}
      - {dtype: $w_type, shape: [4, $per_group, 3, 2], random: uniform}
      - {dtype: $x_type, data: $x_zero}
      - {dtype: $w_type, data: $w_zero}

  - name: conv_integer_without_zero_points
    op: ConvInteger
    matrix: {c: [1, 17, 65], pad: [VALID, SAME_LOWER], dilation: [1, 2]}
    attrs: {auto_pad: $pad, dilations: [$dilation, 1]}
    inputs: [{shape: [2, $c, 4, 3], random: uniform}, {dtype: int8, shape: [3, $c, 2, 2], random: uniform}]

  - name: qlinear
    op: QLinearConv
    matrix:
      dtype, x_zero, y_zero: *types
      w_scale, w_zero: [[0.25, 0], [[0.25, 0.125, 0.5, 0.0625], [0, 0, 0, 0]]]
      group, per_group: [[1, 4], [2, 2], [4, 1]]
      strides, dilations, pads:
        - [[1, 1], [1, 1], [0, 0, 0, 0]]
        - [[2, 2], [1, 1], [1, 1, 1, 1]]
        - [[1, 2], [2, 1], [0, 1, 2, 0]]
    attrs: {group: $group, strides: $strides, dilations: $dilations, pads: $pads}
    inputs:
      x: {dtype: $dtype, shape: [1, 4, 7, 9], random: uniform}
      x_scale: 0.5
      x_zero_point: {dtype: $dtype, data: $x_zero}
      w: {dtype: int8, shape: [4, $per_group, 3, 2], random: {low: -3, high: 3}, const: true}
      w_scale: $w_scale
      w_zero_point: {dtype: int8, data: $w_zero}
      y_scale: 4
      y_zero_point: {dtype: $dtype, data: $y_zero}
      B: {shape: [4], random: {low: -200, high: 200}}

  - name: qlinear_full_range
    op: QLinearConv
    matrix:
      m: [1, 9, 17]
      w_type, w_zero: [[uint8, 131], [int8, 0]]
    inputs:
      x: {shape: [1, 5, 6, 7], random: uniform}
      x_scale: 0.0235
      x_zero_point: 119
      w: {dtype: $w_type, shape: [$m, 5, 2, 3], random: uniform, const: true}
      w_scale: 0.0041
      w_zero_point: {dtype: $w_type, data: $w_zero}
      y_scale: 0.061
      y_zero_point: 127
    lint: {ties: "the scales are like a real network's, and the sweep above has the ties"}

  - name: average_pool
    op: AveragePool
    matrix:
      dtype, x_zero, y_zero: *types
      kernel, strides, pads:
        - [[2, 2], [2, 2], [0, 0, 0, 0]]
        - [[3, 3], [2, 2], [1, 1, 1, 1]]
        - [[2, 4], [1, 2], [1, 0, 0, 2]]
      counted: [0, 1]
      y_scale: [0.5, 0.25]
    attrs: {kernel_shape: $kernel, strides: $strides, pads: $pads, count_include_pad: $counted}
    inputs: [{dtype: $dtype, shape: [1, 3, 7, 10], quant: {scale: 0.25, zero_point: $x_zero}, random: uniform}]
    golden: {dtype: $dtype, quant: {scale: $y_scale, zero_point: $y_zero}, data: frozen}

  - name: global_average_pool
    op: GlobalAveragePool
    matrix:
      dtype, x_zero, y_zero: *types
      shape, y_scale: [[[2, 33, 2, 2], 0.25], [[3, 17, 2, 4], 0.125], [[2, 19, 7, 7], 0.05], [[1, 17, 19, 17], 0.03]]
    inputs: [{dtype: $dtype, shape: $shape, quant: {scale: 0.25, zero_point: $x_zero}, random: uniform}]
    golden: {dtype: $dtype, quant: {scale: $y_scale, zero_point: $y_zero}, data: frozen}

  - name: max_pool
    # Every value is below the zero point, so padding with it would win.
    op: MaxPool
    matrix:
      dtype, zero, low, high: [[int8, 100, -128, 90], [uint8, 250, 0, 240]]
      kernel, strides, pads: [[[2, 2], [2, 2], [0, 0, 1, 1]], [[3, 2], [1, 2], [1, 1, 1, 0]]]
      y_scale: [0.25, 0.5]
    attrs: {kernel_shape: $kernel, strides: $strides, pads: $pads}
    inputs:
      - {dtype: $dtype, shape: [1, 3, 5, 9], quant: {scale: 0.25, zero_point: $zero}, random: {low: $low, high: $high}}
    golden: {dtype: $dtype, quant: {scale: $y_scale, zero_point: $zero}, data: frozen}

  - name: resize
    op: Resize
    matrix:
      dtype, x_zero, y_zero: *types
      mode: [linear, nearest]
      transform: [half_pixel, asymmetric, align_corners]
      sizes: [[1, 2, 10, 14], [1, 2, 9, 13], [1, 2, 3, 5]]
    attrs: {mode: $mode, coordinate_transformation_mode: $transform}
    inputs:
      X: {dtype: $dtype, shape: [1, 2, 5, 7], quant: {scale: 0.25, zero_point: $x_zero}, random: uniform}
      sizes: $sizes
    golden: {dtype: $dtype, quant: {scale: 0.5, zero_point: $y_zero}, data: frozen}

  - name: roi_align
    op: RoiAlign
    matrix:
      dtype, x_zero, y_zero: *types
      transform: [half_pixel, output_half_pixel]
      ratio: [1, 2]
    attrs: {output_height: 2, output_width: 4, sampling_ratio: $ratio, coordinate_transformation_mode: $transform}
    inputs:
      - {dtype: $dtype, shape: [2, 5, 7, 9], quant: {scale: 0.25, zero_point: $x_zero}, random: uniform}
      - [[0, 0, 8, 4], [1, 2, 5, 6], [6, 5, 14, 9]]
      - [1, 0, 1]
    golden: {dtype: $dtype, quant: {scale: 0.25, zero_point: $y_zero}, data: frozen}
