# Pools, with windows that overlap, skip, overhang and lie partly in the padding.
vectors: ../../vectors/timvx/pooling.npz
x-x: &x {dtype: $dtype, quant: $quant, random: normal}
x-y: &y {dtype: $dtype, quant: $quant, data: frozen}
x-two: &two [[float32, null], [uint8, {scale: 0.03125, zero_point: 120}]]
x-types: &types [max, avg, avg_android, l2]
cases:
  - name: pool2d
    op: timvx.Pool2d
    matrix:
      type: *types
      padding, pad, ksize, stride, round_type:
        - [valid, [0, 0, 0, 0], [3, 2], [2, 1], floor]
        - [valid, [0, 0, 0, 0], [3, 2], [2, 2], ceiling]
        - [same, [0, 0, 0, 0], [4, 3], [3, 2], floor]
        - [auto, [2, 0, 0, 1], [3, 2], [1, 3], floor]
        - [auto, [1, 0, 1, 1], [4, 3], [3, 2], ceiling]
      dtype, quant: *two
      # TIM-VX does not say whether `avg` counts what lies past the padding.
      exclude: &unsaid [{type: avg, round_type: ceiling}]
    attrs: {type: $type, padding: $padding, pad: $pad, ksize: $ksize, stride: $stride, round_type: $round_type}
    inputs: [{<<: *x, shape_whcn: [10, 7, 3, 1]}]
    golden: *y

  - name: pool1d
    op: timvx.Pool1d
    matrix:
      type: *types
      padding, pad, round_type: [[same, [0, 0], floor], [auto, [2, 0], ceiling]]
      dtype, quant: *two
      exclude: *unsaid
    attrs: {type: $type, padding: $padding, pad: $pad, ksize: 4, stride: 3, round_type: $round_type}
    inputs: [{<<: *x, shape_whcn: [19, 3, 2]}]
    golden: *y

  - name: padding_is_never_the_maximum
    op: timvx.Pool2d
    attrs: {type: max, pad: [1, 2, 1, 0], ksize: [3, 2], stride: [2, 1]}
    matrix:
      dtype, quant: [[float16, null], [int8, null], [int8, {scale: 0.1, zero_point: 20}]]
    inputs: [{dtype: $dtype, quant: $quant, shape_whcn: [7, 4, 3, 1], random: {low: -100, high: -1}}]
    golden: *y

  - name: global_and_adaptive
    op: timvx.Pool2d
    matrix:
      type: [max, avg]
      output_size: [[1, 1], [3, 2]]
      layout, x: [[whcn, [10, 7, 5, 2]], [cwhn, [5, 10, 7, 2]]]
    attrs: {type: $type, input_size: [10, 7], output_size: $output_size, layout: $layout}
    inputs: [{shape_whcn: $x, random: normal}]
    golden: frozen

  - name: pool3d
    op: timvx.MaxPool3d
    matrix:
      pad_type, pad, round_type:
        - [valid, [0, 0, 0, 0, 0, 0], ceiling]
        - [same, [0, 0, 0, 0, 0, 0], floor]
        - [auto, [2, 0, 0, 1, 1, 2], floor]
      dtype, quant: *two
    attrs: {ksize: [3, 2, 4], stride: [2, 1, 3], pad_type: $pad_type, pad: $pad, round_type: $round_type}
    inputs: [{<<: *x, shape_whcn: [6, 4, 5, 2, 1]}]
    golden: *y

  - name: first_maximum
    # With four values in all, most windows hold a tie.
    op: $op
    matrix:
      op, index: [[timvx.MaxpoolWithArgmax, uint8], [timvx.MaxpoolWithArgmax2, int32]]
      padding, round_type: [[valid, floor], [valid, ceiling], [same, floor]]
      quant: [null, {scale: 0.1, zero_point: 2}]
    attrs: {padding: $padding, ksize: [3, 2], stride: [2, 2], round_type: $round_type}
    inputs: [{dtype: int8, quant: $quant, shape_whcn: [8, 5, 3, 2], random: {low: -4, high: -1}}]
    golden: [{dtype: int8, quant: $quant, data: frozen}, {dtype: $index, data: frozen}]

  - name: gradient
    op: timvx.MaxpoolGrad
    matrix:
      padding, stride, dy: [[valid, [3, 2], [2, 2, 3, 2]], [valid, [1, 1], [6, 4, 3, 2]], [same, [2, 1], [4, 5, 3, 2]]]
      dtype, quant: *two
    attrs: {padding: $padding, ksize: [3, 2], stride: $stride}
    inputs: [{<<: *x, shape_whcn: [8, 5, 3, 2]}, {<<: *x, shape_whcn: $dy}]
    golden: *y

  - name: unpool
    op: timvx.MaxUnpool2d
    attrs: {ksize: [3, 2], stride: [3, 2]}
    matrix:
      shape: [[12, 6, 2], [11, 5, 2], [14, 7, 2]]
      dtype, quant: *two
    inputs: [{<<: *x, shape_whcn: [4, 3, 2]}, {dtype: uint8, shape_whcn: [4, 3, 2], random: {low: 0, high: 5}}]
    golden: {<<: *y, shape_whcn: $shape}
