# Goldens worked out from TIM-VX's definitions, small enough to check by eye. The frozen sweeps beside this file ran
# the ops' ONNX lowerings, so only these show that a lowering has its axes, operands and attributes the right way round.
x-grid: &grid {shape_whcn: [3, 2], data: [1, 2, 3,  4, 5, 6]}
x-signed: &signed {shape_whcn: [3, 2], data: [1, -2, 3,  -4, 5, 8]}
x-image: &image {shape_whcn: [4, 2, 1, 1], data: [1, 2, 3, 4,  5, 6, 7, 8]}
x-truths: &truths {dtype: bool, shape_whcn: [3, 2], data: [1, 0, 1,  1, 0, 0]}
x-row: &row {shape_whcn: [3, 1, 1], data: [1, 2, 4]}
cases:
  - name: with_a_row
    op: $op
    matrix:
      op, want:
        - [timvx.Add, [3, 5, 2, 6, 8, 5]]
        - [timvx.Sub, [-1, -1, 4, 2, 2, 7]]
        - [timvx.Multiply, [2, 6, -3, 8, 15, -6]]
        - [timvx.Maximum, [2, 3, 3, 4, 5, 6]]
        - [timvx.Pow, [1, 8, 0.333333333, 16, 125, 0.166666667]]
    inputs: [*grid, [2, 3, -1]]
    golden: {shape_whcn: [3, 2], data: $want}

  - name: scaled_product
    op: timvx.Multiply
    attrs: {scale: 0.5}
    inputs: [*grid, {shape_whcn: [1, 2], data: [4, -1]}]
    golden: {shape_whcn: [3, 2], data: [2, 4, 6, -2, -2.5, -3]}

  - name: integer_division
    op: $op
    attrs: $attrs
    matrix:
      op, attrs, want:
        - [timvx.Div, {}, [2, -2, -3, 3, 2]]
        - [timvx.FloorDiv, {}, [2, -3, -3, 2, 2]]
        - [timvx.Mod, {fmod: 0}, [1, 2, -1, -2, 0]]
        - [timvx.Mod, {fmod: 1}, [1, -1, 2, -2, 0]]
    inputs: [{dtype: int32, data: [7, -7, 8, -8, 6]}, {dtype: int32, data: [3, 3, -3, -3, 3]}]
    golden: {dtype: int32, data: $want}

  - name: functions
    op: $op
    attrs: $attrs
    matrix:
      op, attrs, want:
        - [timvx.Abs, {}, [2, 0.5, 1, 7]]
        - [timvx.Neg, {}, [2, 0.5, -1, -7]]
        - [timvx.Square, {}, [4, 0.25, 1, 49]]
        - [timvx.Relu, {}, [0, 0, 1, 7]]
        - [timvx.Relu1, {}, [-1, -0.5, 1, 1]]
        - [timvx.Relu6, {}, [0, 0, 1, 6]]
        - [timvx.Clip, {min: -1.5, max: 3}, [-1.5, -0.5, 1, 3]]
        - [timvx.Dropout, {ratio: 0.25}, [-0.5, -0.125, 0.25, 1.75]]
        - [timvx.Exp, {}, [0.135335283, 0.60653066, 2.71828183, 1096.63316]]
        - [timvx.Sin, {}, [-0.909297427, -0.479425539, 0.841470985, 0.656986599]]
        - [timvx.Sigmoid, {}, [0.119202922, 0.377540669, 0.731058579, 0.999088949]]
        - [timvx.Swish, {}, [-0.238405844, -0.188770334, 0.731058579, 6.99362264]]
        - [timvx.SoftRelu, {}, [0.126928011, 0.474076984, 1.31326169, 7.00091147]]
        - [timvx.Mish, {}, [-0.252501483, -0.220743775, 0.865098388, 6.99998838]]
    inputs: [[-2, -0.5, 1, 7]]
    golden: {data: $want}

  - name: functions_of_positives
    op: $op
    matrix:
      op, want:
        - [timvx.Sqrt, [0.5, 1, 4]]
        - [timvx.Rsqrt, [2, 1, 0.25]]
        - [timvx.Log, [-1.38629436, 0, 2.77258872]]
    inputs: [[0.25, 1, 16]]
    golden: {data: $want}

  - name: slopes_broadcast
    lint: {fault: TIM-VX ignores the axis}
    op: timvx.Prelu
    attrs: {axis: 1}
    matrix:
      shape, alpha, want: [[[3], [0.5, 2, 3], [1, -4, 3, -2, 5, 8]], [[1, 2], [0.5, 2], [1, -1, 3, -8, 5, 8]]]
    inputs: [*signed, {shape_whcn: $shape, data: $alpha}]
    golden: {shape_whcn: [3, 2], data: $want}

  - name: quantised_remainder_follows_the_divisor
    op: timvx.Mod
    attrs: {fmod: $fmod}
    matrix: {"fmod, want": [[0, [1, 2, -1, -2]], [1, [1, -1, 2, -2]]]}
    inputs: [{dtype: int8, quant: {scale: 0.5}, data: [7, -7, 2, -2]}, {dtype: int8, quant: {scale: 0.5}, data: [3, 3, -3, -3]}]
    golden: {dtype: int8, quant: {scale: 0.5}, data: $want}

  - name: cast_ignores_quant
    op: timvx.Cast
    inputs: [{dtype: int16, quant: {scale: 0.5, zero_point: 3}, data: [-7, 20, 9, 131, 300]}]
    golden: {dtype: uint8, quant: {scale: 4, zero_point: 100}, data: [0, 20, 9, 131, 255]}

  - name: logic
    op: $op
    matrix:
      op, want: [[timvx.LogicalAnd, [0, 0, 1, 0, 0, 0]], [timvx.LogicalOr, [1, 0, 1, 1, 0, 1]]]
    inputs: [*truths, {dtype: bool, data: [0, 0, 1]}]
    golden: {dtype: bool, shape_whcn: [3, 2], data: $want}

  - name: not
    op: timvx.LogicalNot
    inputs: [*truths]
    golden: {dtype: bool, shape_whcn: [3, 2], data: [0, 1, 0, 0, 1, 1]}

  - name: select
    op: timvx.Select
    inputs: [*truths, *grid, [-1, -2, -3]]
    golden: {shape_whcn: [3, 2], data: [1, -2, 3, 4, -2, -3]}

  - name: on_a_grid
    op: $op
    attrs: $attrs
    matrix:
      op, attrs, shape, want:
        - [timvx.ReduceMean, {axis: [0], keep_dims: true}, [1, 2], [2, 5]]
        - [timvx.ReduceMin, {axis: [0]}, [2], [1, 4]]
        - [timvx.ReduceProd, {axis: [-1]}, [3], [4, 10, 18]]
        - [timvx.Reverse, {axis: [0]}, [3, 2], [3, 2, 1, 6, 5, 4]]
        - [timvx.Transpose, {}, [2, 3], [1, 4, 2, 5, 3, 6]]
        - [timvx.Broadcast, {shape: [2, 3], dimensions: [1, 0]}, [2, 3], [1, 4, 2, 5, 3, 6]]
        - [timvx.Pad, {front_size: [2, 0], back_size: [1, 0], pad_mode: symmetric}, [6, 2], [2, 1, 1, 2, 3, 3, 5, 4, 4, 5, 6, 6]]
        - [timvx.SignalFrame, {window_length: 2, step: 2, pad_end: 1}, [2, 2, 2], [1, 2, 3, 0, 4, 5, 6, 0]]
        - [timvx.SignalFrame, {window_length: 2, step: 1, pad_end: 1, axis: 1}, [3, 2, 2], [1, 2, 3, 4, 5, 6, 4, 5, 6, 0, 0, 0]]
    inputs: [*grid]
    golden: {shape_whcn: $shape, data: $want}

  - name: begin_is_masked_and_clamped_first
    op: timvx.StridedSlice
    matrix:
      begin, stride, begin_mask, shrink, shape, want:
        - [1, 1, 1, 1, [2], [1, 4]]
        - [1, -1, 1, 1, [2], [3, 6]]
        - [7, 1, 0, 1, [2], [3, 6]]
        - [7, 1, 0, 0, [1, 2], [3, 6]]
    attrs: {begin_dims: [$begin, 0], end_dims: [3, 2], stride_dims: [$stride, 1], begin_mask: $begin_mask,
            shrink_axis_mask: $shrink}
    inputs: [*grid]
    golden: {shape_whcn: $shape, data: $want}

  - name: short_lists_are_for_the_outer_axes
    op: timvx.StridedSlice
    matrix: {"shrink, shape": [[0, [3, 1]], [0b10, [3]]]}
    attrs: {begin_dims: [1], end_dims: [2], stride_dims: [1], shrink_axis_mask: $shrink}
    inputs: [*grid]
    golden: {shape_whcn: $shape, data: [4, 5, 6]}

  - name: rank_3_is_w_c_n
    op: $op
    matrix:
      op, attrs, from, to, want:
        - [timvx.Pool2d, {type: max, ksize: [2, 2], stride: [2, 2]}, [4, 2, 1], [2, 2, 1], [2, 4, 6, 8]]
        - [timvx.Space2Batch, {block_size: [2]}, [4, 2, 1], [2, 2, 2], [1, 3, 5, 7, 2, 4, 6, 8]]
        - [timvx.Batch2Space, {block_size: [2]}, [2, 2, 2], [4, 2, 1], [1, 5, 2, 6, 3, 7, 4, 8]]
    attrs: $attrs
    inputs: [{<<: *image, shape_whcn: $from}]
    golden: {shape_whcn: $to, data: $want}

  - name: mask_bit_0_is_w
    op: timvx.StridedSlice
    matrix:
      begin_mask, end_mask, shrink, shape, want:
        - [0, 0, 0, [1, 1], [2]]
        - [0b01, 0, 0, [2, 1], [3, 2]]
        - [0, 0b01, 0, [2, 1], [2, 1]]
        - [0, 0b10, 0b01, [2], [2, 5]]
    attrs:
      begin_dims: [-2, 0]
      end_dims: [0, 1]
      stride_dims: [-1, 1]
      begin_mask: $begin_mask
      end_mask: $end_mask
      shrink_axis_mask: $shrink
    inputs: [*grid]
    golden: {shape_whcn: $shape, data: $want}

  - name: any
    op: timvx.ReduceAny
    attrs: {axis: [1]}
    inputs: [*truths]
    golden: {dtype: bool, data: [1, 0, 1]}

  - name: top_k
    op: timvx.Topk
    attrs: {k: 2}
    inputs: [*signed]
    golden: [{shape_whcn: [2, 2], data: [3, 1, 8, 5]}, {dtype: int32, shape_whcn: [2, 2], data: [2, 0, 2, 1]}]

  - name: concat
    op: timvx.Concat
    attrs: {axis: 0, input_cnt: 2}
    inputs: [*grid, {shape_whcn: [1, 2], data: [7, 8]}]
    golden: {shape_whcn: [4, 2], data: [1, 2, 3, 7, 4, 5, 6, 8]}

  - name: split
    op: timvx.Split
    attrs: {axis: 0, slices: [1, 2]}
    inputs: [*grid]
    golden: [{shape_whcn: [1, 2], data: [1, 4]}, {shape_whcn: [2, 2], data: [2, 3, 5, 6]}]

  - name: squeeze
    op: timvx.Squeeze
    attrs: {axis: [0]}
    inputs: [{dtype: int8, shape_whcn: [1, 3, 1, 2], quant: {scale: 2}, iota: {start: 1}}]
    golden: {dtype: float32, shape_whcn: [3, 1, 2], data: [2, 4, 6, 8, 10, 12]}

  - name: gather_nd_takes_x_before_y
    op: timvx.GatherNd
    inputs: [*grid, {dtype: int32, shape_whcn: [2, 3], data: [2, 0,  0, 1,  1, 0]}]
    golden: {data: [3, 4, 2]}

  - name: scatter_nd_takes_y_before_x
    op: timvx.ScatterND
    attrs: {shape: [3, 2]}
    inputs: [{dtype: int32, shape_whcn: [2, 3], data: [0, 2,  1, 0,  0, 2]}, [1, 2, 4]]
    golden: {shape_whcn: [3, 2], data: [0, 0, 5, 2, 0, 0]}

  - name: scatter_reductions
    op: timvx.ScatterND_ONNX_V16
    attrs: {reduction: $reduction}
    matrix:
      reduction, want:
        - [add, [1, 2, 3, 6, 12, 5]]
        - [mul, [1, 2, 3, 8, 35, -6]]
        - [max, [1, 2, 3, 4, 7, 6]]
        - [min, [1, 2, 3, 2, 5, -1]]
    inputs: [*grid, {dtype: int32, shape_whcn: [1, 1], data: [1]}, {shape_whcn: [3, 1], data: [2, 7, -1]}]
    golden: {shape_whcn: [3, 2], data: $want}

  - name: one_hot_does_not_wrap
    op: timvx.OneHot
    attrs: {depth: 3, axis: -1}
    inputs: [{dtype: int32, data: [2, -1]}]
    golden: {shape_whcn: [3, 2], data: [0, 0, 1, 0, 0, 0]}

  - name: on_an_image
    op: $op
    attrs: $attrs
    matrix:
      op, attrs, shape, want:
        - [timvx.Space2Batch, {block_size: [3, 1], pad: [2, 0, 0, 0]}, [2, 2, 1, 3], [0, 2, 0, 6, 0, 3, 0, 7, 1, 4, 5, 8]]
        - [timvx.Pool2d, {type: avg, pad: [1, 0, 0, 0], ksize: [2, 2], stride: [3, 1]}, [2, 1, 1, 1], [1.5, 5.5]]
        - [timvx.Pool2d, {type: avg_android, pad: [1, 0, 0, 0], ksize: [2, 2], stride: [3, 1]}, [2, 1, 1, 1], [3, 5.5]]
        - [timvx.Pool2d, {type: l2, ksize: [2, 1], stride: [3, 2]}, [1, 1, 1, 1], [1.58113883]]
        - [timvx.Pool2d, {type: max, padding: same, ksize: [2, 1], stride: [1, 2]}, [4, 1, 1, 1], [2, 3, 4, 4]]
        - [timvx.Pool2d, {type: max, ksize: [3, 1], stride: [2, 1], round_type: ceiling}, [2, 2, 1, 1], [3, 4, 7, 8]]
        - [timvx.Pool2d, {type: avg, input_size: [4, 2], output_size: [3, 1]}, [3, 1, 1, 1], [3.5, 4.5, 5.5]]
        - [timvx.Resize, {type: bilinear, half_pixel_centers: true, target_width: 2, target_height: 1}, [2, 1, 1, 1], [3.5, 5.5]]
        - [timvx.Resize, {type: bilinear, target_width: 2, target_height: 1}, [2, 1, 1, 1], [1, 3]]
    inputs: [*image]
    golden: {shape_whcn: $shape, data: $want}

  - name: space_to_depth
    op: timvx.SpaceToDepth
    attrs: {block_size: [3, 2]}
    inputs: [{shape_whcn: [3, 2, 2, 1], iota: {start: 1}}]
    golden: {shape_whcn: [1, 1, 12, 1], data: [1, 7, 2, 8, 3, 9, 4, 10, 5, 11, 6, 12]}

  - name: depth_to_space
    op: timvx.DepthToSpace
    attrs: {block_size: 2, mode: $mode}
    matrix:
      mode, want:
        - [dcr, [0, 4, 1, 5, 8, 12, 9, 13, 2, 6, 3, 7, 10, 14, 11, 15]]
        - [crd, [0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15]]
    inputs: [{shape_whcn: [2, 1, 8, 1], iota: {}}]
    golden: {shape_whcn: [4, 2, 2, 1], data: $want}

  - name: batch_to_space
    op: timvx.Batch2Space
    attrs: {block_size: [3, 1], crop: [2, 0, 0, 0]}
    inputs: [{shape_whcn: [2, 2, 1, 3], data: [0, 2, 0, 6, 0, 3, 0, 7, 1, 4, 5, 8]}]
    golden: *image

  - name: nearest
    # Of 3 pixels, the 5 outputs read 0, .6, 1.2, 1.8, 2.4; centred, .3, .9, 1.5, 2.1, 2.7; the 4 aligned, 0, .67, 1.33, 2.
    op: timvx.Resize1d
    attrs: {type: nearest_neighbor, target_size: $size, align_corners: $aligned, half_pixel_centers: $centred}
    matrix:
      size, aligned, centred, want:
        - [5, false, false, [1, 1, 2, 2, 4]]
        - [5, false, true, [1, 1, 2, 4, 4]]
        - [4, true, false, [1, 2, 2, 4]]
    inputs: [*row]
    golden: {shape_whcn: [$size, 1, 1], data: $want}

  - name: roi_align_per_axis
    # The roi is x 0 to 4, y 0 to 1. One sample lies at x 2, two at 1 and 3, four at 0.5 to 3.5. The rows add 10.
    op: timvx.RoiAlign
    matrix:
      across, down, want: [[2, 1, [18.5]], [1, 2, [14]], [0, 1, [17.25]]]
    attrs: {output_width: 1, output_height: 1, width_ratio: 2, height_ratio: 8, width_sample_num: $across,
            height_sample_num: $down}
    inputs:
      - {shape_whcn: [4, 2, 1, 1], data: [0, 1, 4, 16,  20, 21, 24, 36]}
      - {shape_whcn: [4, 1], data: [0, 0, 8, 8]}
      - {dtype: int32, data: [0]}
    golden: {shape_whcn: [1, 1, 1, 1], data: $want}

  - name: roi_pool_size_is_w_then_h
    op: timvx.RoiPool
    attrs: {type: max, scale: 1, size: [2, 1]}
    inputs: [*image, {shape_whcn: [5, 1], data: [0, 0, 0, 3, 1]}]
    golden: {shape_whcn: [2, 1, 1, 1], data: [6, 8]}

  - name: position_in_a_padded_window
    # `same` adds a column on each side, so the first pixel is at position 1 of the first window. Ties take the first.
    op: timvx.MaxpoolWithArgmax
    attrs: {padding: same, ksize: [3, 2], stride: [2, 2]}
    inputs: [{shape_whcn: [3, 2, 1], data: [-1, -5, -7,  -1, -3, -2]}]
    golden: [{shape_whcn: [2, 1, 1], data: [-1, -2]}, {dtype: uint8, shape_whcn: [2, 1, 1], data: [1, 4]}]

  - name: unpool
    op: timvx.MaxUnpool2d
    attrs: {ksize: [3, 2], stride: [3, 2]}
    inputs: [{shape_whcn: [2, 1, 1], data: [7, 9]}, {dtype: uint8, shape_whcn: [2, 1, 1], data: [2, 3]}]
    golden: {shape_whcn: [5, 2, 1], data: [0, 0, 7, 0, 0,  0, 0, 0, 9, 0]}

  - name: pad_is_left_right_top_bottom
    op: timvx.Conv2d
    attrs: {pad: [1, 0, 0, 1], stride: [2, 1]}
    inputs: [*image, {shape_whcn: [2, 1, 1, 1], data: [10, 1]}]
    golden: {shape_whcn: [2, 3, 1, 1], data: [1, 23, 5, 67, 0, 0]}

  - name: channels_first
    # Two channels of a row of three, interleaved; the kernel is [Ic, Kw, Kh, Oc].
    op: timvx.Conv2d
    attrs: {input_layout: cwhn, kernel_layout: icwhoc}
    inputs:
      - {shape_whcn: [2, 3, 1, 1], data: [1, 2, 3, 4, 5, 6]}
      - {shape_whcn: [2, 2, 1, 1], data: [1000, 100, 10, 1]}
    golden: {shape_whcn: [1, 2, 1, 1], data: [1234, 3456]}

  - name: depthwise_deconvolution
    op: timvx.DeConv2d
    attrs: {stride: [2, 1], output_padding: [2, 0], pad: [1, 0, 0, 0], group: 2}
    inputs:
      - {shape_whcn: [2, 1, 2, 1], data: [1, 2,  3, 4]}
      - {shape_whcn: [3, 1, 2, 1], data: [100, 10, 1,  1, 0, -1]}
      - [0.5, 0]
    golden: {shape_whcn: [6, 1, 2, 1], data: [10.5, 201.5, 20.5, 2.5, 0.5, 0.5,  0, 1, 0, -4, 0, 0]}

  - name: fully_connected_merges_axes
    op: timvx.FullyConnected
    attrs: {axis: 1, weights: 1}
    inputs: [{shape_whcn: [3, 2, 2], iota: {}}, {shape_whcn: [6, 1], data: [1, 0, 0, 0, 10, 0]}]
    golden: {shape_whcn: [1, 2], data: [40, 106]}

  - name: softmax_beta
    # beta is ln 2, so the terms are 1, 2, 4, 1.
    op: timvx.Softmax
    attrs: {beta: 0.693147181, axis: 0}
    inputs: [[0, 1, 2, 0]]
    golden: {data: [0.125, 0.25, 0.5, 0.125]}

  - name: instance_norm_channels_first
    # The channels are 1, 3 and 10, 30.
    lint: {fault: eps is 0 only to keep the arithmetic plain}
    op: timvx.InstanceNormalization
    attrs: {eps: 0, input_layout: cwhn}
    inputs: [{shape_whcn: [2, 1, 2, 1], data: [1, 10, 3, 30]}, [100, 200], [2, 3]]
    golden: {shape_whcn: [2, 1, 2, 1], data: [98, 197, 102, 203]}

  - name: rnn_batch_major
    # h = min(x + 2 h + 1 - 1, 6), from h = 0.25 and h = -3.
    op: timvx.UnidirectionalSequenceRnn
    attrs: {act_type: relu6, time_major: false}
    inputs:
      - {shape_whcn: [1, 3, 2], data: [1, 2, 3,  4, 1, 0]}
      - &one {shape_whcn: [1, 1], data: [1]}
      - &two {shape_whcn: [1, 1], data: [2]}
      - [1]
      - [-1]
      - {shape_whcn: [1, 2], data: [0.25, -3]}
    golden: [{shape_whcn: [1, 2], data: [6, 2]}, {shape_whcn: [1, 3, 2], data: [1.5, 5, 6, 0, 1, 2]}]

  - name: rnn_merged
    # Forward h = x + h; backward h = x + 2 h.
    op: timvx.BidirectionalSequenceRnn
    attrs: {act_type: none, time_major: true, merge_outputs: true}
    inputs: [{<<: *row, shape_whcn: [1, 1, 3]}, *one, *one, null, null, null, *one, *two]
    golden:
      - {shape_whcn: [1, 1], data: [7]}
      - {shape_whcn: [1, 1], data: [21]}
      - {shape_whcn: [2, 1, 3], data: [1, 21, 3, 10, 7, 4]}

  - name: gru_reset
    # z = 0.2 * 1 + 0.5 = 0.7 and r = 0.5. The candidate is 2 + r * (2 * 4 + 6), or 2 + 2 * (r * 4) + 6.
    op: timvx.GRUCell
    attrs: {num_units: 1, activation: relu, recurrent_activation: hardsigmoid, reset_after: $after}
    matrix: {"after, want": [[true, 5.5], [false, 6.4]]}
    inputs: [*one, {shape_whcn: [1, 1], data: [4]}, *one, &zero {shape_whcn: [1, 1], data: [0]}, *two,
             *zero, *zero, *two, null, null, null, null, null, [6]]
    golden: {shape_whcn: [1, 1], data: [$want]}

  - name: lstm_step
    # With x = 1, c = 2 and gates of 0.2 v + 0.5: i has v = -1 + 0.5 c, so 0.5; f has v = -2 + 1 + c, so 0.7; o has
    # v = 1 + 0.25 c from the old c, so 0.8. The candidate tanh(20) is 1, so c becomes 1.9, or 1 where it is clipped.
    # The projection gives 2 * 0.8 * tanh(c) - 1.
    op: timvx.UnidirectionalSequenceLstm
    attrs: {recurrent_act_type: hardsigmoid, forget_bias: 1, cell_clip: $cell_clip}
    matrix: {"cell_clip, h, c": [[0, 0.52997993, 1.9], [1, 0.21855065, 1]]}
    inputs: [{shape_whcn: [1, 1, 1], data: [1]}, null, *two, {shape_whcn: [1, 1], data: [-1]},
             {shape_whcn: [1, 1], data: [-2]}, {shape_whcn: [1, 1], data: [20]}, *one,
             *zero, *zero, *zero, *zero, [0.5], [1], [0.25], [0], [0], [0], [0], *two, [-1]]
    golden: [&h {shape_whcn: [1, 1], data: [$h]}, *h, {shape_whcn: [1, 1], data: [$c]}]
    tolerance: {abs: 1.0e-6}

  - name: lstm_always_uses_tanh
    lint: {fault: TIM-VX reads these as tanh and sigmoid}
    # Each gate is sigmoid(0), so c = 0.5 * 2 + 0.5 * tanh(-20) = 0.5, and h = 0.5 * tanh(0.5).
    op: timvx.UnidirectionalSequenceLstm
    attrs: {act_type: relu, recurrent_act_type: none}
    inputs: [{shape_whcn: [1, 1, 1], data: [1]}, null, *two, *zero, *zero, {shape_whcn: [1, 1], data: [-20]}, *zero,
             *zero, *zero, *zero, *zero]
    golden: {shape_whcn: [1, 1], data: [0.23105858]}

  - name: svdf_memory
    # The new activations 10 and 20 replace the last slots: 1 + 2 * 2 + 3 * 10, plus 5 - 20, plus the bias.
    op: timvx.Svdf
    attrs: {rank: 2, num_units: 1, spectrogram_length: 3}
    inputs:
      - {shape_whcn: [1, 1], data: [10]}
      - {shape_whcn: [6, 1], data: [1, 2, 3,  4, 5, 6]}
      - {shape_whcn: [1, 2], data: [1, 2]}
      - {shape_whcn: [3, 2], data: [1, 2, 3,  0, 1, -1]}
      - [0.5]
    golden: [{shape_whcn: [1, 1], data: [20.5]}, {shape_whcn: [6, 1], data: [2, 10, 0, 5, 20, 0]}]
