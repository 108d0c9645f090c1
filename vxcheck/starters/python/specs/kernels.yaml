# vxcheck computes these goldens and derives the tolerances. Run them with `vxcheck run -e python:kernels.py`.
cases:
  - name: softmax
    op: Softmax
    attrs: {axis: $axis}
    matrix:
      shape: [[3, 17], [2, 5, 33]]
      axis: [0, -1]
    inputs: [{shape: $shape, random: {kind: normal, std: 4}}]
    golden: reference

  - name: add_int8
    op: Add
    inputs:
      - {dtype: int8, shape: [4, 19], quant: {scale: 0.25, zero_point: -3}, random: uniform}
      - {dtype: int8, shape: [19], quant: {scale: 0.125, zero_point: 7}, random: uniform}
    golden: {dtype: int8, quant: {scale: 0.5, zero_point: 1}, data: reference}
