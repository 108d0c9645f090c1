# Which axes a variance is over, where epsilon goes, means far from zero, and windows at the edge.
tags: [normalisation]
vectors: ../../vectors/onnx/normalisation.npz
golden: frozen
x-data: &data
  # With a deviation near the root of epsilon, its place shows. With an offset, E[x^2] - E[x]^2 cancels.
  dtype, mean, std: [[float32, 0, 1], [float32, 0, 0.003], [float32, 100, 1], [float16, 1, 2], [bfloat16, 0, 1]]
x-values: &values {kind: normal, mean: $mean, std: $std}
x-scale: &scale {low: 0.5, high: 2}
cases:
  - name: layer
    op: LayerNormalization
    matrix:
      <<: *data
      shape, axis, inner: [[[3, 7], -1, [7]], [[2, 33], 1, [33]], [[2, 3, 5], 1, [3, 5]], [[2, 3, 5], -2, [5]], [[3, 6], 0, [3, 6]]]
    attrs: {axis: $axis}
    inputs:
      - {dtype: $dtype, shape: $shape, random: *values}
      - {dtype: $dtype, shape: $inner, random: *scale}
      - {dtype: $dtype, shape: $inner, random: normal}

  - name: layer_statistics
    op: LayerNormalization
    matrix: {dtype: [float32, float16], axis: [1, 2], epsilon: [1e-5, 0.1]}
    attrs: {axis: $axis, epsilon: $epsilon}
    inputs: [{dtype: $dtype, shape: [2, 3, 9], random: {low: -1, high: 3}}, {dtype: $dtype, shape: [9], random: *scale}]
    golden: [{data: frozen}, {data: frozen}, {data: frozen}]

  - name: layer_of_a_constant
    op: LayerNormalization
    inputs: [[[3, 3, 3, 3], [0, 0, 0, 0]], [2, 2, 2, 2], [1, -1, 5, 0.5]]
    golden: {data: [[1, -1, 5, 0.5], [1, -1, 5, 0.5]]}

  - name: squares_overflow_float16
    op: $op
    matrix: {op: [LayerNormalization, RMSNormalization]}
    inputs:
      - {dtype: float16, shape: [2, 17], random: {kind: normal, std: 500}}
      - {dtype: float16, shape: [17], random: *scale}

  - name: rms
    op: RMSNormalization
    matrix:
      <<: *data
      shape, axis, inner: [[[3, 7], -1, [7]], [[2, 33], 1, [33]], [[2, 3, 5], 1, [3, 5]], [[2, 3, 5], -2, [5]]]
    attrs: {axis: $axis}
    inputs: [{dtype: $dtype, shape: $shape, random: *values}, {dtype: $dtype, shape: $inner, random: *scale}]

  - name: instance
    op: InstanceNormalization
    matrix: {<<: *data, shape: [[2, 3, 7], [1, 3, 3, 6], [2, 3, 2, 2, 3]]}
    inputs:
      - {dtype: $dtype, shape: $shape, random: *values}
      - {dtype: $dtype, shape: [3], random: *scale}
      - {dtype: $dtype, shape: [3], random: normal}

  - name: group
    op: GroupNormalization
    matrix: {<<: *data, groups: [1, 2, 3, 6]}
    attrs: {num_groups: $groups}
    inputs:
      - {dtype: $dtype, shape: [2, 6, 5], random: *values}
      - {dtype: $dtype, shape: [6], random: *scale}
      - {dtype: $dtype, shape: [6], random: normal}

  - name: group_weights_by_group
    op: GroupNormalization
    opset: 18
    attrs: {num_groups: 2, epsilon: 3}
    inputs: [[[[1], [3], [6], [4]]], [2, 4], [10, 20]]
    golden: {data: [[[9], [11], [22], [18]]]}

  - name: batch
    op: BatchNormalization
    matrix:
      shape, c: [[[3, 17], [17]], [[2, 3, 7], [3]], [[1, 9, 2, 3], [9]], [[2, 2, 2, 3, 2], [2]]]
      dtype: [float32, float16]
      epsilon, most, const: [[1e-5, 4, false], [1e-5, 1e-4, true], [0.1, 1, true]]
    attrs: {epsilon: $epsilon}
    inputs:
      - {dtype: $dtype, shape: $shape, random: normal}
      - {dtype: $dtype, shape: $c, random: normal, const: $const}
      - {dtype: $dtype, shape: $c, random: normal, const: $const}
      - {dtype: $dtype, shape: $c, random: normal, const: $const}
      - {dtype: $dtype, shape: $c, random: {low: 0, high: $most}, const: $const}

  - name: batch_training
    # The running variance is the population's, and momentum weighs the old value.
    op: BatchNormalization
    matrix: {shape: [[5, 3], [2, 3, 2, 3]], momentum: [0.9, 0.25]}
    attrs: {training_mode: 1, momentum: $momentum}
    inputs: [{shape: $shape, random: {low: -1, high: 3}}, [1, 2, -0.5], [0, 1, 2], [0.5, -1, 2], [1, 2, 0.25]]
    golden: [{data: frozen}, {data: frozen}, {data: frozen}]

  - name: mean_variance
    op: MeanVarianceNormalization
    matrix: {axes: [[0, 2, 3], [2, 3], [1, 2, 3], [3]], "dtype, std": [[float32, 1], [float32, 0.001], [float64, 5]]}
    attrs: {axes: $axes}
    inputs: [{dtype: $dtype, shape: [2, 3, 2, 5], random: {kind: normal, std: $std}}]

  - name: mean_variance_epsilon_after_the_root
    op: MeanVarianceNormalization
    opset: 29
    attrs: {axes: [1], epsilon: 2}
    inputs: [[[1, 5], [7, 7]]]
    golden: {data: [[-0.5, 0.5], [0, 0]]}

  - name: lp
    op: LpNormalization
    matrix: {p: [1, 2], axis: [0, 1, -1], "dtype, std": [[float32, 1], [float32, 1e-8], [float16, 3], [float64, 1]]}
    attrs: {p: $p, axis: $axis}
    inputs: [{dtype: $dtype, shape: [2, 3, 9], random: {kind: normal, std: $std}}]

  - name: lp_of_zeros
    op: LpNormalization
    matrix: {"p, y": [[1, [[0, 0], [0.42857143, -0.57142857]]], [2, [[0, 0], [0.6, -0.8]]]]}
    attrs: {p: $p}
    inputs: [[[0, 0], [3, -4]]]
    golden: {data: $y}

  - name: lrn
    # Alpha is divided by the whole size, also where the window hangs over the first or last channel.
    op: LRN
    matrix:
      size: [1, 2, 3, 4, 5]
      shape: [[2, 7, 1, 3], [1, 2, 3, 3]]
      alpha, beta, bias: [[0.01, 0.75, 1], [2, 0.5, 0.5], [0.3, 1.25, 2]]
    attrs: {size: $size, alpha: $alpha, beta: $beta, bias: $bias}
    inputs: [{shape: $shape, random: {kind: normal, std: 3}}]
