# Layers that engines fuse into one kernel, with constant weights so that they do.
tags: [fused]
vectors: ../../vectors/onnx/fused.npz
golden: frozen
x-weight: &weight {dtype: $dtype, random: {kind: normal, std: 0.4}, const: true}
x-positive: &positive {dtype: $dtype, random: {low: 0.5, high: 2}, const: true}
cases:
  - name: conv_batch_norm_activation
    matrix: {dtype: [float32, float16], activation: [Relu, HardSwish, Sigmoid, LeakyRelu]}
    graph:
      - {op: Conv, attrs: {pads: [1, 1, 1, 1]}, inputs: [x, w, b], outputs: [c]}
      - {op: BatchNormalization, inputs: [c, scale, shift, mean, var], outputs: [n]}
      - {op: $activation, inputs: [n], outputs: [y]}
    inputs:
      x: {dtype: $dtype, shape: [1, 3, 3, 4], random: normal}
      w: {<<: *weight, shape: [5, 3, 3, 3]}
      b: {<<: *weight, shape: [5]}
      scale: {<<: *positive, shape: [5]}
      shift: {<<: *weight, shape: [5]}
      mean: {<<: *weight, shape: [5]}
      var: {<<: *positive, shape: [5]}

  - name: dense_activation
    matrix: {dtype: [float32, float16], activation: [Relu, Gelu, Tanh, Softmax]}
    graph:
      - {op: MatMul, inputs: [x, w], outputs: [p]}
      - {op: Add, inputs: [p, b], outputs: [s]}
      - {op: $activation, inputs: [s], outputs: [y]}
    inputs:
      x: {dtype: $dtype, shape: [3, 17], random: normal}
      w: {<<: *weight, shape: [17, 9]}
      b: {<<: *weight, shape: [9]}

  - name: dense_residual_layer_norm
    matrix: {dtype: [float32, float16]}
    graph:
      - {op: MatMul, inputs: [x, w], outputs: [p]}
      - {op: Add, inputs: [p, x], outputs: [s]}
      - {op: LayerNormalization, inputs: [s, scale, shift], outputs: [y]}
    inputs:
      x: {dtype: $dtype, shape: [1, 3, 17], random: normal}
      w: {<<: *weight, shape: [17, 17]}
      scale: {<<: *positive, shape: [17]}
      shift: {<<: *weight, shape: [17]}

  - name: scaled_transposed_product
    matrix: {dtype: [float32, float16]}
    graph:
      - {op: Transpose, attrs: {perm: [0, 2, 1]}, inputs: [k], outputs: [t]}
      - {op: MatMul, inputs: [q, t], outputs: [p]}
      - {op: Mul, inputs: [p, scale], outputs: [s]}
      - {op: Softmax, inputs: [s], outputs: [y]}
    inputs:
      q: {dtype: $dtype, shape: [2, 3, 9], random: normal}
      k: {dtype: $dtype, shape: [2, 5, 9], random: normal}
      scale: {dtype: $dtype, data: 0.33, const: true}
