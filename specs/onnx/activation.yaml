# Each side of every knee, the tails where approximations saturate or overflow, and slopes by channel.
tags: [activation]
vectors: ../../vectors/onnx/activation.npz
golden: frozen
x-activations: &activations
  op, attrs:
    - [Relu, {}]
    - [LeakyRelu, {}]
    - [LeakyRelu, {alpha: 1.5}]
    - [LeakyRelu, {alpha: -0.25}]
    - [ThresholdedRelu, {}]
    - [ThresholdedRelu, {alpha: -0.5}]
    - [Shrink, {}]
    - [Shrink, {lambd: 1.5, bias: 1}]
    - [Elu, {}]
    - [Elu, {alpha: 2.5}]
    - [Selu, {}]
    - [Selu, {alpha: 2, gamma: 3}]
    - [Celu, {}]
    - [Celu, {alpha: 0.5}]
    - [HardSigmoid, {}]
    - [HardSigmoid, {alpha: 0.125, beta: 0.625}]
    - [HardSwish, {}]
    - [Sigmoid, {}]
    - [Tanh, {}]
    - [Softplus, {}]
    - [Softsign, {}]
    - [Mish, {}]
    - [Swish, {}]
    - [Swish, {alpha: 1.702}]
    - [Gelu, {}]
    - [Gelu, {approximate: tanh}]
cases:
  - name: tails
    op: $op
    matrix:
      <<: *activations
      dtype, shape: [[float32, [3, 11]], [float32, [15]], [float16, [2, 17]]]
    attrs: $attrs
    inputs: [{dtype: $dtype, shape: $shape, random: {low: -4, high: 4}}]

  - name: bfloat16
    op: $op
    opset: 24
    matrix: {op: [Relu, LeakyRelu, Elu, Selu, HardSigmoid, HardSwish, Sigmoid, Tanh, Softplus, Softsign, Mish, Swish, Gelu]}
    inputs: [{dtype: bfloat16, shape: [35], random: {low: -4, high: 4}}]

  - name: knees
    op: $op
    matrix: *activations
    attrs: $attrs
    inputs: [[3.0001, 1.5, 0, 1.0000001, 1, 3, -1.5, -0.001, -3.0001, -2.5, 0.5, -0.5, -3, 2.5, 0.5000001, 0.001, -1]]

  - name: saturated
    # exp(x) overflows from 88.7, and in float16 from 11.1.
    op: $op
    matrix: {<<: *activations, dtype: [float32, float16]}
    attrs: $attrs
    inputs: [{dtype: $dtype, data: [12, 0.8, 1000, -12, -100, 100, -1000, 6, -20, 20, -2.7, -6, -0.8, 2.7]}]

  - name: special_values
    op: $op
    matrix:
      op, y:
        - [Relu, [0, 0, inf, nan]]
        - [LeakyRelu, [-inf, 0, inf, nan]]
        - [Elu, [-1, 0, inf, nan]]
        - [Sigmoid, [0, 0.5, 1, nan]]
        - [HardSigmoid, [0, 0.5, 1, nan]]
        - [Tanh, [-1, 0, 1, nan]]
        - [Softplus, [0, 0.69314718, inf, nan]]
    inputs: [[-inf, 0, inf, nan]]
    golden: {data: $y}
    lint: {copy: these values are the function's fixed points}

  - name: integer_relu
    op: Relu
    matrix: {dtype: [int8, int16, int32, int64]}
    inputs: [{dtype: $dtype, shape: [33], random: uniform}]

  - name: prelu
    # The slope aligns with the last axis, so one for each channel has the shape [C, 1, 1].
    op: PRelu
    matrix: {slope: [[1], [5], [3, 1, 1], [1, 3, 3, 5], [2, 1, 1, 1]], dtype: [float32, float16], const: [false, true]}
    inputs:
      - {dtype: $dtype, shape: [2, 3, 3, 5], random: normal}
      - {dtype: $dtype, shape: $slope, random: {low: -2, high: 2}, const: $const}

  - name: gated
    op: $op
    matrix:
      op, attrs: [[SwiGLU, {}], [SwiGLU, {alpha: 1.702}], [GeGLU, {}], [GeGLU, {approximate: tanh}]]
      dtype, shape: [[float32, [2, 17]], [float32, [7]], [float16, [33]], [bfloat16, [3, 5]]]
    attrs: $attrs
    inputs: [{dtype: $dtype, shape: $shape, random: {low: -4, high: 4}}, {dtype: $dtype, shape: $shape, random: normal}]
