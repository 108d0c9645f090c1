# Convolutions and matrix products. No two axes of a tensor have one size, so a swapped pair shows.
vectors: ../../vectors/timvx/convolution.npz
x-x: &x {dtype: $dtype, quant: $quant, random: normal}
x-y: &y {dtype: $dtype, quant: $out, data: frozen}
x-plain: &plain [[float32, null, null], [int8, {scale: 0.03125, zero_point: -7}, {scale: 0.25, zero_point: 3}]]
x-f: &f {random: normal}
golden: frozen
cases:
  - name: conv1d
    op: timvx.Conv1d
    matrix:
      attrs:
        - {padding: valid, stride: 2}
        - {padding: same, stride: 3}
        - {padding: same, dilation: 2}
        - {pad: [2, 1], stride: 2, dilation: 0}
      dtype, quant, out: *plain
    attrs: $attrs
    inputs: [{<<: *x, shape_whcn: [17, 3, 2]}, {<<: *x, shape_whcn: [4, 3, 5]}]
    golden: *y

  - name: conv2d_windows
    op: timvx.Conv2d
    matrix:
      padding, pad: [[valid, [0, 0, 0, 0]], [same, [0, 0, 0, 0]], [auto, [2, 0, 1, 3]]]
      stride, dilation: [[[1, 1], [0, 0]], [[2, 1], [1, 2]], [[3, 2], [2, 1]]]
      dtype, quant, out: *plain
    attrs: {padding: $padding, pad: $pad, stride: $stride, dilation: $dilation}
    inputs: [{<<: *x, shape_whcn: [10, 7, 4, 1]}, {<<: *x, shape_whcn: [3, 2, 4, 5]}]
    golden: *y

  - name: conv2d_channel_tails
    op: timvx.Conv2d
    attrs: {padding: same}
    matrix:
      x, weight, count: [[[3, 2, 17, 2], [1, 1, 17, 9], [9]], [[4, 3, 7, 1], [2, 3, 7, 19], [19]]]
      dtype: [float32, float16]
    inputs:
      - {<<: *f, dtype: $dtype, shape_whcn: $x}
      - {<<: *f, dtype: $dtype, shape_whcn: $weight, const: true}
      - {<<: *f, dtype: $dtype, shape_whcn: $count, const: true}
    golden: {dtype: $dtype, data: frozen}

  - name: per_channel
    op: $op
    matrix:
      op, attrs, x, weight, axis:
        - [timvx.Conv2d, {padding: same, stride: [2, 1]}, [7, 5, 6, 1], [3, 2, 6, 4], 3]
        - [timvx.Conv2d, {padding: same, multiplier: 2}, [7, 5, 2, 1], [3, 2, 4, 1], 2]
        - [timvx.Conv2d, {pad: [1, 0, 2, 1], multiplier: 1}, [7, 5, 4, 1], [3, 2, 4, 1], 2]
        - [timvx.Conv1d, {padding: same}, [11, 5, 2], [3, 5, 4], 2]
        - [timvx.GroupedConv2d, {padding: same, grouped_number: 2}, [7, 5, 6, 1], [3, 2, 3, 4], 3]
        - [timvx.DeConv2d, {stride: [2, 1]}, [4, 3, 5, 1], [3, 2, 5, 4], 3]
        - [timvx.FullyConnected, {axis: 0}, [19, 7], [19, 4], 1]
      zero_point: [0, -21]
    attrs: $attrs
    inputs:
      - {dtype: int8, shape_whcn: $x, quant: {scale: 0.5, zero_point: $zero_point}, random: {low: -30, high: 12}}
      - dtype: int8
        shape_whcn: $weight
        quant: {scale: [0.25, 0.125, 0.5, 0.0625], axis: $axis}
        random: {low: -9, high: 9}
      - {dtype: int32, quant: {scale: [0.125, 0.0625, 0.25, 0.03125], axis: 0}, data: [40, -75, 13, 300]}
    golden: {dtype: int8, quant: {scale: 2, zero_point: 5}, data: frozen}

  - name: fixed_point
    op: timvx.Conv2d
    attrs: {padding: same}
    matrix: {"dtype, bits, out": [[int8, 5, 2], [int16, 13, 9]]}
    inputs:
      - {dtype: $dtype, shape_whcn: [9, 7, 4, 1], quant: {fraction_bits: $bits}, random: normal}
      - {dtype: $dtype, shape_whcn: [3, 2, 4, 6], quant: {fraction_bits: $bits}, random: normal}
    golden: {dtype: $dtype, quant: {fraction_bits: $out}, data: frozen}

  - name: depthwise
    op: timvx.Conv2d
    matrix:
      multiplier, weight: [[1, [3, 2, 5, 1]], [3, [3, 2, 15, 1]]]
      stride, dilation: [[[2, 1], [1, 1]], [[1, 1], [1, 3]]]
      dtype, quant, out: *plain
    attrs: {padding: same, stride: $stride, dilation: $dilation, multiplier: $multiplier}
    inputs: [{<<: *x, shape_whcn: [6, 4, 5, 1]}, {<<: *x, shape_whcn: $weight}]
    golden: *y

  - name: layouts
    op: timvx.Conv2d
    matrix:
      input_layout, x: [[whcn, [7, 6, 4, 2]], [cwhn, [4, 7, 6, 2]]]
      kernel_layout, weight: [[whicoc, [3, 2, 4, 5]], [icwhoc, [4, 3, 2, 5]], [ocicwh, [5, 4, 3, 2]], [icocwh, [4, 5, 3, 2]]]
    attrs: {stride: [2, 1], input_layout: $input_layout, kernel_layout: $kernel_layout}
    inputs: [{<<: *f, shape_whcn: $x}, {<<: *f, shape_whcn: $weight}, {<<: *f, shape_whcn: [5]}]

  - name: conv3d
    op: timvx.Conv3d
    matrix:
      attrs, x, weight:
        - [{padding: same, stride: [2, 1, 3]}, [11, 7, 8, 3, 2], [3, 2, 1, 3, 5]]
        - [{pad: [1, 0, 0, 2, 1, 1], dilation: [1, 2, 1]}, [4, 3, 2, 5, 1], [1, 2, 3, 5, 2]]
        - [{input_layout: cwhdn, kernel_layout: ocicwhd}, [3, 6, 5, 4, 1], [2, 3, 4, 1, 2]]
      dtype, quant, out: *plain
    attrs: $attrs
    inputs: [{<<: *x, shape_whcn: $x}, {<<: *x, shape_whcn: $weight}]
    golden: *y

  - name: grouped
    op: $op
    matrix:
      op, attrs, x, weight:
        - [timvx.GroupedConv1d, {padding: same, stride: 2, group: 2}, [34, 8, 2], [3, 4, 6]]
        - [timvx.GroupedConv1d, {pad: [0, 3], dilation: 2, group: 3}, [11, 6, 1], [4, 2, 6]]
        - [timvx.GroupedConv2d, {padding: same, strides: [2, 1], grouped_number: 2}, [7, 5, 8, 1], [3, 2, 4, 6]]
        - [timvx.GroupedConv2d, {pad: [1, 0, 0, 2], dilation: [1, 2], group_number: 3}, [7, 5, 3, 1], [3, 2, 1, 6]]
      dtype, quant, out: *plain
    attrs: $attrs
    inputs: [{<<: *x, shape_whcn: $x}, {<<: *x, shape_whcn: $weight}]
    golden: *y

  - name: deconv1d
    op: timvx.DeConv1d
    matrix:
      stride, output_padding, pad: [[1, 0, [0, 0]], [2, 1, [1, 0]], [3, 1, [0, 2]], [1, 2, [2, 0]]]
      dtype, quant, out: *plain
    attrs: {stride: $stride, output_padding: $output_padding, pad: $pad}
    inputs: [{<<: *x, shape_whcn: [7, 3, 2]}, {<<: *x, shape_whcn: [4, 3, 5]}]
    golden: *y

  - name: deconv2d
    op: timvx.DeConv2d
    matrix:
      stride, output_padding, pad:
        - [[1, 1], [0, 0], [1, 0, 0, 1]]
        - [[2, 3], [1, 0], [0, 0, 0, 0]]
        - [[3, 2], [1, 1], [2, 1, 0, 1]]
      group, weight: [[1, [3, 2, 6, 6]], [6, [3, 2, 6, 1]]]
    attrs: {stride: $stride, output_padding: $output_padding, pad: $pad, group: $group}
    inputs: [{<<: *f, shape_whcn: [4, 3, 6, 1]}, {<<: *f, shape_whcn: $weight}, {<<: *f, shape_whcn: [6]}]

  - name: fully_connected
    op: timvx.FullyConnected
    matrix:
      axis, x, weight: [[0, [33, 3], [33, 9]], [1, [5, 3, 4], [15, 9]], [2, [4, 3, 5, 2], [60, 9]], [0, [7, 2, 3], [7, 9]]]
      dtype, quant, out: *plain
    attrs: {axis: $axis, weights: 9}
    inputs: [{<<: *x, shape_whcn: $x}, {<<: *x, shape_whcn: $weight}]
    golden: *y

  - name: matmul
    op: timvx.Matmul
    matrix:
      attrs, a, b:
        - [{}, [17, 3], [5, 17]]
        - [{transpose_a: true}, [3, 17, 2], [5, 17, 2]]
        - [{transpose_b: true}, [17, 3, 2], [17, 5]]
        - [{transpose_a: true, transpose_b: true}, [3, 9, 1, 2], [9, 5, 4, 1]]
      dtype, quant, out: *plain
    attrs: $attrs
    inputs: [{<<: *x, shape_whcn: $a}, {<<: *x, shape_whcn: $b}]
    golden: *y
