# Version 0.1 froze these from onnxruntime, and wrote the shards' reports on it. Never write them again.
x-half: &half {dtype: float16, random: normal, const: true}
cases:
  - {name: sigmoid, op: Sigmoid, inputs: [[-17, -9, 0.5]], golden: frozen}
  - name: folded
    graph:
      - {op: Conv, inputs: [x, w], outputs: [c]}
      - {op: Mul, inputs: [c, s], outputs: [y]}
    inputs: {x: {<<: *half, shape: [1, 4, 5, 5], const: false}, w: {<<: *half, shape: [4, 4, 3, 3]}, s: {<<: *half, shape: [4, 1, 1]}}
    golden: frozen
  - name: quantised
    op: Add
    inputs: [&q {dtype: uint8, shape: [40], quant: {scale: 0.05, zero_point: 128}, random: uniform}, *q]
    golden: {dtype: uint8, quant: {scale: 0.07, zero_point: 128}, data: frozen}
  - {name: digest, op: Neg, inputs: [{shape: [20000], random: normal}], tolerance: exact, golden: frozen}
