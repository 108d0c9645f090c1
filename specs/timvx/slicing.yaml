# Cutting, joining and padding.
vectors: ../../vectors/timvx/slicing.npz
x-kinds: &kinds
  # The last requantises as it moves, and half of its results are ties.
  - [float32, null, null]
  - [uint8, {scale: 0.03125, zero_point: 120}, {scale: 0.0625, zero_point: 101}]
x-x: &x {dtype: $dtype, quant: $quant, random: normal}
x-y: &y {dtype: $dtype, quant: $out, data: frozen}
cases:
  - name: slice
    op: timvx.Slice
    matrix:
      start, length, step: [[[2, 1, 0], [5, 3, 2], [1, 1, 1]], [[1, 0, 1], [8, 5, 2], [3, 2, 1]]]
      dtype, quant, out: *kinds
    attrs: {dims: 3, start: $start, length: $length, step: $step}
    inputs: [{<<: *x, shape_whcn: [9, 5, 3]}]
    golden: *y

  - name: strided_slice
    op: timvx.StridedSlice
    matrix:
      begin, end, stride:
        - [[1, 1, 1], [8, 4, 3], [2, 1, 1]]
        - [[-2, 3, -3], [1, 0, -1], [-3, -1, 1]]
        - [[2, -1, 1], [100, -100, 0], [4, -2, -1]]
      begin_mask, end_mask, shrink: [[0, 0, 0], [0b001, 0b110, 0], [0b100, 0b001, 0b010]]
      dtype, quant, out: *kinds
    attrs:
      begin_dims: $begin
      end_dims: $end
      stride_dims: $stride
      begin_mask: $begin_mask
      end_mask: $end_mask
      shrink_axis_mask: $shrink
    inputs: [{<<: *x, shape_whcn: [9, 5, 3]}]
    golden: *y

  - name: reverse
    op: timvx.Reverse
    matrix: {axis: [[0], [1], [-1, 0]], "dtype, quant, out": *kinds}
    attrs: {axis: $axis}
    inputs: [{<<: *x, shape_whcn: [9, 4, 3]}]
    golden: *y

  - name: concat
    # The quantised inputs differ in scale and zero point.
    op: timvx.Concat
    matrix:
      axis, other: [[0, [2, 4, 3]], [1, [5, 1, 3]], [2, [5, 4, 2]]]
      dtype, quant, out: *kinds
    attrs: {axis: $axis, input_cnt: 3}
    inputs: [&part {<<: *x, shape_whcn: [5, 4, 3]}, {<<: *x, quant: $out, shape_whcn: $other}, *part]
    golden: *y

  - name: stack
    op: timvx.Stack
    matrix: {axis: [0, 1, 2], "dtype, quant, out": *kinds}
    attrs: {axis: $axis, input_cnt: 3}
    inputs: [&sheet {<<: *x, shape_whcn: [5, 4]}, *sheet, *sheet]
    golden: *y

  - name: split
    op: timvx.Split
    matrix: {"axis, slices": [[0, [2, 6, 1]], [1, [1, 1, 3]], [2, [2, 1, 1]]], "dtype, quant, out": *kinds}
    attrs: {axis: $axis, slices: $slices}
    inputs: [{<<: *x, shape_whcn: [9, 5, 4]}]
    golden: [*y, *y, *y]

  - name: unstack
    op: timvx.Unstack
    matrix: {"axis, x": [[0, [3, 5, 4]], [1, [5, 3, 4]], [-1, [5, 4, 3]]], "dtype, quant, out": *kinds}
    attrs: {axis: $axis, output_num: 3}
    inputs: [{<<: *x, shape_whcn: $x}]
    golden: [*y, *y, *y]

  - name: pad
    op: $op
    matrix:
      op, mode, value:
        - [timvx.Pad, constant, 0]
        - [timvx.Pad, constant, -3]
        - [timvx.Pad, edge, 0]
        - [timvx.Pad, reflect, 0]
        - [timvx.Pad, symmetric, 0]
        - [timvx.PadV2, constant, 1.3]
        - [timvx.PadV2, symmetric, 0]
      dtype, quant, out: *kinds
    attrs: {front_size: [3, 0, 1], back_size: [1, 2, 0], const_val: $value, pad_mode: $mode}
    inputs: [{<<: *x, shape_whcn: [4, 3, 2]}]
    golden: *y

  - name: frames
    op: timvx.SignalFrame
    matrix: {"axis, step": [[0, 3], [1, 2]], pad_end: [0, 1], "dtype, quant, out": *kinds}
    attrs: {window_length: 4, step: $step, pad_end: $pad_end, axis: $axis}
    inputs: [{<<: *x, shape_whcn: [11, 7]}]
    golden: *y
