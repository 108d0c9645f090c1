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

  # Zeros that were padded count in a mean and can win a maximum, so they are not the pool's own pads.
  - name: pad_pool
    matrix:
      - {pool: [AveragePool, MaxPool], attrs: [{kernel_shape: [3, 3]}, {kernel_shape: [3, 2], strides: [2, 2], pads: [1, 0, 0, 1]}]}
      - {pool: [AveragePool], attrs: [{kernel_shape: [3, 3], pads: [1, 1, 1, 1], count_include_pad: 1}]}
    graph:
      - {op: Pad, inputs: [x, pads], outputs: [p]}
      - {op: $pool, attrs: $attrs, inputs: [p], outputs: [y]}
    inputs:
      x: {shape: [1, 3, 5, 6], random: {low: -3, high: 0.5}}
      pads: {data: [0, 0, 1, 2, 0, 0, 2, 1], const: true}

  - name: pad_conv
    matrix:
      dtype: [float32]
      mode, value: [[constant, 0], [constant, 1.5], [reflect, 0]]
      attrs: [{}, {pads: [1, 0, 0, 1], strides: [2, 1]}, {auto_pad: SAME_UPPER}]
    graph:
      - {op: Pad, attrs: {mode: $mode}, inputs: [x, pads, value], outputs: [p]}
      - {op: Conv, attrs: $attrs, inputs: [p, w], outputs: [y]}
    inputs:
      x: {shape: [1, 2, 4, 5], random: normal}
      pads: {data: [0, 0, 1, 2, 0, 0, 2, 1], const: true}
      value: {data: $value, const: true}
      w: {<<: *weight, shape: [3, 2, 3, 2]}

  # With no bias to fold into, groups, a negative scale, and variances near epsilon.
  - name: folded_batch_norm
    matrix:
      dtype: [float32]
      conv, w, group: [[Conv, [6, 4, 2, 2], 1], [Conv, [6, 2, 2, 2], 2], [ConvTranspose, [4, 6, 2, 2], 1], [ConvTranspose, [4, 3, 2, 2], 2]]
    graph:
      - {op: $conv, attrs: {group: $group}, inputs: [x, w], outputs: [c]}
      - {op: BatchNormalization, attrs: {epsilon: 0.01}, inputs: [c, scale, shift, mean, var], outputs: [y]}
    inputs:
      x: {shape: [1, 4, 3, 4], random: normal}
      w: {<<: *weight, shape: $w}
      scale: {<<: *weight, shape: [6]}
      shift: {<<: *weight, shape: [6]}
      mean: {<<: *weight, shape: [6]}
      var: {shape: [6], random: {low: 0.001, high: 0.02}, const: true}

  # Only an operand with one value for each channel can be folded. The image is as wide as there are channels.
  - name: conv_operand_relu
    matrix: {dtype: [float32], op: [Add, Mul], shape: [[], [4, 1, 1], [4], [1, 4, 3, 4]]}
    graph:
      - {op: Conv, inputs: [x, w, b], outputs: [c]}
      - {op: $op, inputs: [c, other], outputs: [s]}
      - {op: Relu, inputs: [s], outputs: [y]}
    inputs:
      x: {shape: [1, 3, 4, 5], random: normal}
      w: {<<: *weight, shape: [4, 3, 2, 2]}
      b: {<<: *weight, shape: [4]}
      other: {shape: $shape, random: normal, const: true}

  - name: relu_clip
    matrix: {"low, high": [[0, 6], [-1, 1], [1, 3]]}
    graph:
      - {op: Relu, inputs: [x], outputs: [r]}
      - {op: Clip, inputs: [r, low, high], outputs: [y]}
    inputs:
      x: {shape: [33], random: {low: -4, high: 8}}
      low: {data: $low, const: true}
      high: {data: $high, const: true}

  - name: two_transposes
    matrix: {second: [[1, 2, 0], [2, 0, 1], [0, 2, 1]]}
    graph:
      - {op: Transpose, attrs: {perm: [1, 2, 0]}, inputs: [x], outputs: [t]}
      - {op: Transpose, attrs: {perm: $second}, inputs: [t], outputs: [y]}
    inputs:
      x: {shape: [3, 3, 3], random: normal}
