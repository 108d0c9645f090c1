# Run these with `vxcheck run`, and on an engine with `vxcheck run -e onnxruntime`.
# `vxcheck ops` lists the ops, and `vxcheck ops Conv` describes one.
cases:
  # The golden is typed. The tolerance is derived from the op and these inputs.
  - name: add_broadcast
    op: Add
    inputs:
      - [[1, 2, 3], [4, 5, 6]]
      - [0.1, 0.2, 0.3]
    golden: {data: [[1.1, 2.2, 3.3], [4.1, 5.2, 6.3]]}

  # Quantised tensors hold their stored integers: real = (stored - zero_point) * scale.
  - name: add_int8_saturates
    op: Add
    inputs:
      - {dtype: int8, quant: {scale: 0.5, zero_point: -1}, data: [-1, 3, 21, -41, 127]}
      - {dtype: int8, quant: {scale: 0.25}, data: [4, -2, 7, 9, 100]}
    golden: {dtype: int8, quant: {scale: 0.5, zero_point: 2}, data: [4, 5, 28, -34, 127]}

  # A sweep: one case for each row. With `golden: reference`, vxcheck would compute the answer for you.
  - name: conv_stride
    op: Conv
    matrix:
      stride, result: [[1, [14, 20, 26]], [2, [14, 26]]]
    attrs: {strides: [$stride]}
    inputs:
      X: {shape: [1, 1, 5], iota: {start: 1}}
      W: {shape: [1, 1, 3], data: [1, 2, 3]}
    golden: {data: [[$result]]}
