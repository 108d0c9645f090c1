# Every axis, logits that overflow a plain exp, masks, and the flattening of opsets before 13.
tags: [softmax]
vectors: ../../vectors/onnx/softmax.npz
golden: frozen
x-ops: &ops [Softmax, LogSoftmax, Hardmax]
cases:
  - name: axes
    op: $op
    matrix: {op: *ops, axis: [0, 1, 2, -1, -2], opset: [11, 21]}
    opset: $opset
    attrs: {axis: $axis}
    inputs: [{shape: [2, 3, 5], random: {kind: normal, std: 2}}]

  - name: default_axis
    op: $op
    matrix: {op: *ops, opset: [11, 13]}
    opset: $opset
    inputs: [{shape: [2, 3, 4], random: normal}]

  - name: tails
    op: $op
    matrix: {op: *ops, shape: [[3, 2], [2, 7], [2, 17], [33], [65]], dtype: [float32, float16, bfloat16]}
    inputs: [{dtype: $dtype, shape: $shape, random: {kind: normal, std: 2}}]

  - name: large_logits
    # All below zero too, which fails a kernel that starts its maximum, or pads its last vector, with 0.
    op: $op
    matrix: {op: *ops, mean: [1000, -1000, 90], dtype: [float32, float16], axis: [0, 1]}
    attrs: {axis: $axis}
    inputs: [{dtype: $dtype, shape: [3, 9], random: {kind: normal, mean: $mean, std: 2}}]

  - name: a_maximum_for_each_row
    op: $op
    matrix: {op: [Softmax, LogSoftmax]}
    inputs: [[[0, 1, 2], [500, 501, 499], [-300, -302, -301]]]

  - name: log_does_not_underflow
    op: LogSoftmax
    inputs: [[5, -195, -995]]
    golden: {data: [0, -200, -1000]}

  - name: masked
    op: $op
    matrix:
      dtype: [float32, float16]
      op, y: [[Softmax, [0, 0.5, 0, 0.5]], [LogSoftmax, [-inf, -0.69314718, -inf, -0.69314718]], [Hardmax, [0, 1, 0, 0]]]
    inputs: [{dtype: $dtype, data: [-inf, 3, -inf, 3]}]
    golden: {data: $y}
