# Normalisations and softmax. beta comes before gamma, except in BatchNorm.
vectors: ../../vectors/timvx/normalisation.npz
x-kinds: &kinds
  - [float32, null]
  - [float16, null]
  - [uint8, {scale: 0.03125, zero_point: 120}]
x-x: &x {dtype: $dtype, quant: $quant, random: normal}
x-y: &y {dtype: $dtype, quant: $quant, data: frozen}
x-f: &f {random: normal}
cases:
  - name: batch_norm
    op: timvx.BatchNorm
    matrix:
      layout, x: [[whcn, [5, 4, 3, 2]], [cwhn, [3, 5, 4, 2]], [whcn, [3, 7]]]
      dtype, quant: *kinds
    attrs: {eps: 0.01, input_layout: $layout}
    inputs:
      - {<<: *x, shape_whcn: $x}
      - {dtype: float32, data: [0.5, -1, 0.25]}
      - {dtype: float32, data: [0.7, 4, 0.01]}
      - {dtype: float32, data: [0.75, -1.5, 0.125]}
      - {dtype: float32, data: [0.5, 0, -1]}
    golden: *y

  - name: instance_norm
    op: timvx.InstanceNormalization
    matrix:
      layout, x: [[whcn, [5, 4, 3, 2]], [cwhn, [3, 5, 4, 2]], [whcn, [17, 3, 2]]]
      dtype, quant: *kinds
    attrs: {eps: 0.1, input_layout: $layout}
    inputs: [{<<: *x, shape_whcn: $x}, [0.5, 0, -1], [0.75, -1.5, 1]]
    golden: *y

  - name: layer_norm
    op: timvx.LayerNormalization
    matrix:
      axis, along: [[0, [17]], [1, [1, 4]], [2, [1, 1, 3]]]
      dtype, quant: *kinds
    attrs: {axis: $axis, eps: 0.01}
    inputs:
      - {<<: *x, shape_whcn: [17, 4, 3]}
      - {shape_whcn: $along, random: uniform}
      - {shape_whcn: $along, random: {low: 0.5, high: 1.5}}
    golden: *y

  - name: large_mean
    # The mean of the squares minus the square of the mean loses the variance here.
    op: $op
    matrix:
      op, x, count: [[timvx.LayerNormalization, [33, 3], [33]], [timvx.InstanceNormalization, [33, 3, 1], [3]]]
    inputs:
      - {shape_whcn: $x, random: {kind: normal, mean: 1000, std: 1}}
      - {<<: *f, shape_whcn: $count}
      - {<<: *f, shape_whcn: $count}
    golden: frozen

  - name: l2_norm
    op: timvx.L2Normalization
    matrix: {axis: [0, 1, -1], "dtype, quant": *kinds}
    attrs: {axis: $axis}
    inputs: [{<<: *x, shape_whcn: [9, 4, 3]}]
    golden: *y

  - name: response_norm
    op: timvx.LocalResponseNormalization
    matrix: {"axis, size": [[0, 5], [1, 5], [2, 3]], "dtype, quant": *kinds}
    attrs: {size: $size, alpha: 0.3, beta: 0.75, bias: 1.5, axis: $axis}
    inputs: [{<<: *x, shape_whcn: [7, 3, 4, 1]}]
    golden: *y

  - name: softmax
    op: $op
    matrix:
      op, out: [[timvx.Softmax, {scale: 0.00390625}], [timvx.LogSoftmax, {scale: 0.0625, zero_point: 255}]]
      axis, beta: [[0, 1], [1, 0.5], [-1, 2]]
    attrs: {axis: $axis, beta: $beta}
    inputs: [{dtype: uint8, shape_whcn: [9, 4, 3], quant: {scale: 0.03125, zero_point: 120}, random: normal}]
    golden: {dtype: uint8, quant: $out, data: frozen}

  - name: softmax_of_large_logits
    op: $op
    matrix:
      op: [timvx.Softmax, timvx.LogSoftmax]
      axis, beta: [[0, 1], [1, 0.5], [-1, 2]]
      dtype: [float32, float16]
    attrs: {axis: $axis, beta: $beta}
    inputs: [{dtype: $dtype, shape_whcn: [9, 4, 3], random: {kind: normal, mean: 100, std: 1}}]
    golden: {dtype: $dtype, data: frozen}
