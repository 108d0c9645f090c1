# Pooling, reductions, Softmax and Resize.
vectors: ../../vectors/quantisation/windows.npz
x-x: &x {dtype: $dtype, quant: $x, random: normal}
x-y: &y {dtype: $dtype, quant: $y, data: frozen}
x-schemes: &schemes
  dtype, x, y:
    - [int8, {scale: 0.125, zero_point: 21}, {scale: 0.125, zero_point: 21}]
    - [int8, {scale: 0.031, zero_point: -7}, {scale: 0.024, zero_point: -12}]
    - [int8, {scale: 0.125, zero_point: 21}, {scale: 0.25, zero_point: -3}]
    - [uint8, {scale: 0.05, zero_point: 150}, {scale: 0.05, zero_point: 150}]
    - [int16, {scale: 0.001}, {scale: 0.001}]
cases:
  # Means of two or four values are often ties. Padding that counts is the zero point.
  - name: average
    op: AveragePool
    matrix:
      <<: *schemes
      attrs:
        - {kernel_shape: [2, 2], strides: [2, 2]}
        - {kernel_shape: [1, 2]}
        - {kernel_shape: [3, 3], pads: [1, 1, 1, 1]}
        - {kernel_shape: [3, 3], pads: [1, 1, 1, 1], count_include_pad: 1}
        - {kernel_shape: [3, 2], strides: [2, 2], auto_pad: SAME_UPPER}
        - {kernel_shape: [2, 3], strides: [2, 2], ceil_mode: 1}
    attrs: $attrs
    inputs: [{<<: *x, shape: [1, 3, 7, 6]}]
    golden: *y

  # Many windows lie wholly below the zero point, which padding must not win.
  - name: maximum
    op: MaxPool
    matrix:
      <<: *schemes
      attrs:
        - {kernel_shape: [2, 2], strides: [2, 2]}
        - {kernel_shape: [2, 3], pads: [1, 2, 1, 0]}
        - {kernel_shape: [2, 3], strides: [2, 2], ceil_mode: 1}
    attrs: $attrs
    inputs: [{<<: *x, shape: [1, 3, 7, 6]}]
    golden: *y

  - name: global
    op: $op
    matrix: {op: [GlobalAveragePool, GlobalMaxPool], <<: *schemes, shape: [[2, 17, 2, 2], [1, 19, 7, 7]]}
    inputs: [{<<: *x, shape: $shape}]
    golden: *y

  - name: reduction
    op: $op
    matrix: {op: [ReduceMean, ReduceMax, ReduceMin], <<: *schemes, axes: [[1], [0, 2], [-1]]}
    attrs: {keepdims: 0}
    inputs: [{<<: *x, shape: [3, 2, 5, 4]}, {data: $axes, const: true}]
    golden: *y

  # Each term carries the zero point.
  - name: sum
    op: ReduceSum
    matrix:
      dtype, x, y:
        - [int8, {scale: 0.125, zero_point: 9}, {scale: 0.5, zero_point: 3}]
        - [uint8, {scale: 0.03, zero_point: 122}, {scale: 0.13, zero_point: 110}]
      axes: [[0], [1], [0, 2]]
    inputs: [{<<: *x, shape: [3, 17, 5]}, {data: $axes, const: true}]
    golden: *y

  - name: softmax
    op: Softmax
    matrix:
      dtype, y: [[int8, {scale: 0.00390625, zero_point: -128}], [uint8, {scale: 0.00390625}]]
      x: [{scale: 0.03125, zero_point: 3}, {scale: 0.047, zero_point: 100}]
      axis: [-1, 0, 1]
    attrs: {axis: $axis}
    inputs: [{<<: *x, shape: [3, 4, 9]}]
    golden: *y

  - name: resize
    op: Resize
    matrix:
      <<: *schemes
      attrs, sizes:
        - [{mode: linear}, [1, 2, 8, 10]]
        - [{mode: linear, coordinate_transformation_mode: align_corners}, [1, 2, 7, 9]]
        - [{mode: linear, coordinate_transformation_mode: asymmetric}, [1, 2, 8, 4]]
        - [{mode: nearest, coordinate_transformation_mode: asymmetric, nearest_mode: floor}, [1, 2, 7, 11]]
    attrs: $attrs
    inputs: [{<<: *x, shape: [1, 2, 4, 5]}, null, null, {data: $sizes, const: true}]
    golden: *y
