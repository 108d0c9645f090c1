# Weights, ignored targets and what a mean divides by; and Dropout, which in inference does not rescale.
tags: [losses]
vectors: ../../vectors/onnx/losses.npz
golden: frozen
x-ops: &ops [NegativeLogLikelihoodLoss, SoftmaxCrossEntropyLoss]
cases:
  - name: shapes
    op: $op
    matrix:
      op: *ops
      reduction: [none, sum, mean]
      scores, targets: [[[7, 5], [7]], [[2, 5, 3], [2, 3]], [[2, 17, 3, 2], [2, 3, 2]]]
      dtype, index: [[float32, int64], [float16, int32]]
    attrs: {reduction: $reduction}
    inputs:
      - {dtype: $dtype, shape: $scores, random: {kind: normal, mean: -2}}
      - {dtype: $index, shape: $targets, random: {kind: uniform, low: 0, high: 4}}

  - name: weights_and_ignored
    op: $op
    matrix: {op: *ops, reduction: [none, sum, mean], ignored: [1, -1, 100], weights: [null, [0.5, 2, 1.25, 3]]}
    attrs: {reduction: $reduction, ignore_index: $ignored}
    inputs: [{shape: [2, 4, 3], random: {kind: normal, mean: -2}}, [[0, $ignored, 3], [2, 2, $ignored]], $weights]

  - name: large_scores
    op: SoftmaxCrossEntropyLoss
    matrix: {"mean, std": [[0, 1], [1000, 2], [0, 80]]}
    attrs: {reduction: none}
    inputs: [{shape: [3, 9], random: {kind: normal, mean: $mean, std: $std}}, [8, 0, 3]]
    golden: [{data: frozen}, {data: frozen}]

  - name: dropout
    op: Dropout
    matrix: {"ratio, training": [[null, null], [0.75, null], [0.75, false], [0, true]]}
    inputs: [[1, -2, 0.5], $ratio, $training]
    golden: [{data: [1, -2, 0.5]}, {dtype: bool, data: [1, 1, 1]}]
    lint: &copy {copy: in inference the op is a copy}

  - name: dropout_ratio_attribute
    op: Dropout
    opset: 11
    attrs: {ratio: 0.75}
    inputs: [[1, -2, 0.5]]
    golden: [1, -2, 0.5]
    lint: *copy
