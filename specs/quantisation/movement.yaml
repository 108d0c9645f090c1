# Data movement: exact between equal quantisations, and rounded once between others.
vectors: ../../vectors/quantisation/movement.npz
x-x: &x {dtype: $dtype, quant: $x, random: normal}
x-y: &y {dtype: $dtype, quant: $y, data: frozen}
x-schemes: &schemes
  dtype, x, y:
    - [int8, {scale: 0.037, zero_point: 21}, {scale: 0.037, zero_point: 21}]
    - [int8, {scale: 0.125, zero_point: -7}, {scale: 0.25, zero_point: 12}]
    - [uint8, {scale: 0.05, zero_point: 150}, {scale: 0.04, zero_point: 140}]
    - [int16, {scale: 0.001}, {scale: 0.0013}]
cases:
  - name: rearrange
    op: $op
    matrix:
      <<: *schemes
      op, attrs:
        - [Transpose, {perm: [0, 2, 3, 1]}]
        - [DepthToSpace, {blocksize: 2}]
        - [SpaceToDepth, {blocksize: 2}]
    attrs: $attrs
    inputs: [{<<: *x, shape: [1, 8, 2, 6]}]
    golden: *y

  - name: slice
    op: Slice
    matrix:
      <<: *schemes
      starts, ends, steps: [[[1, 2], [4, 15], [1, 1]], [[-1, 1], [-9, 17], [-1, 3]]]
    inputs:
      - {<<: *x, shape: [5, 17]}
      - {data: $starts, const: true}
      - {data: $ends, const: true}
      - {data: [0, 1], const: true}
      - {data: $steps, const: true}
    golden: *y

  # Zero pads with the zero point.
  - name: pad
    op: Pad
    matrix: {<<: *schemes, mode: [constant, reflect]}
    attrs: {mode: $mode}
    inputs: [{<<: *x, shape: [2, 4, 7]}, {data: [0, 1, 2, 0, 0, 1], const: true}]
    golden: *y

  - name: pad_with_a_real_value
    op: Pad
    matrix: *schemes
    inputs: [{<<: *x, shape: [4, 7]}, {data: [1, 2, 0, 1], const: true}, {data: -1.3, const: true}]
    golden: *y

  - name: gather
    op: Gather
    attrs: {axis: 1}
    matrix: *schemes
    inputs: [{<<: *x, shape: [3, 6, 5]}, {data: [4, 0, 5, 4], const: true}]
    golden: *y

  # Each part has its own scale and zero point.
  - name: concat
    op: Concat
    matrix: {<<: *schemes, axis: [0, 1]}
    attrs: {axis: $axis}
    inputs: [{<<: *x, shape: [4, 9]}, {<<: *x, shape: [4, 9], quant: $y}]
    golden: *y
