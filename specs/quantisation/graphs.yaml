# Quantised intermediates. A step that an early layer may round either way widens the bound of what depends on it.
vectors: ../../vectors/quantisation/graphs.npz
x-w: &w {dtype: int8, quant: {scale: 0.0078125}, random: normal, const: true}
x-mid: &mid {dtype: int8, quant: {scale: $scale, zero_point: -4}}
x-y: &y {dtype: int8, quant: {scale: 0.0625, zero_point: 3}, data: frozen}
x-x: &x {dtype: int8, shape: [1, 3, 6, 5], quant: {scale: 0.03125, zero_point: 2}, random: normal}
matrix: {scale: [0.03125, 0.043]}
cases:
  - name: conv_relu_pool
    graph:
      - {op: Conv, attrs: {pads: [1, 1, 1, 1]}, inputs: [x, w], outputs: [c]}
      - {op: Relu, inputs: [c], outputs: [r]}
      - {op: MaxPool, attrs: {kernel_shape: [2, 2]}, inputs: [r], outputs: [y]}
    inputs: {x: *x, w: {<<: *w, shape: [4, 3, 3, 3]}}
    types: {c: *mid, r: *mid}
    golden: {y: *y}

  - name: separable
    graph:
      - {op: Conv, attrs: {group: 3}, inputs: [x, depthwise], outputs: [d]}
      - {op: Conv, inputs: [d, pointwise], outputs: [y]}
    inputs: {x: *x, depthwise: {<<: *w, shape: [3, 1, 3, 3]}, pointwise: {<<: *w, shape: [7, 3, 1, 1]}}
    types: {d: *mid}
    golden: {y: {<<: *y, quant: {scale: 0.015625, zero_point: 3}}}

  - name: residual
    graph:
      - {op: Conv, attrs: {pads: [1, 1, 1, 1]}, inputs: [x, w], outputs: [c]}
      - {op: Add, inputs: [c, x], outputs: [y]}
    inputs: {x: *x, w: {<<: *w, shape: [3, 3, 3, 3]}}
    types: {c: *mid}
    golden: {y: *y}

  - name: classifier
    graph:
      - {op: Flatten, attrs: {axis: 3}, inputs: [x], outputs: [rows]}
      - {op: MatMul, inputs: [rows, w], outputs: [logits]}
      - {op: Softmax, inputs: [logits], outputs: [y]}
    inputs: {x: *x, w: {<<: *w, shape: [5, 4], quant: {scale: 0.015625}}}
    types: {rows: {dtype: int8, quant: {scale: 0.03125, zero_point: 2}}, logits: *mid}
    golden: {y: {<<: *y, quant: {scale: 0.00390625, zero_point: -128}}}
