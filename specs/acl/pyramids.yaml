# Arm Compute Library's pyramids. Halving keeps other pixels on an even axis than on an odd one, so sizes mix both.
vectors: ../../vectors/acl/pyramids.npz
golden: frozen
x-sweep: &sweep
  shape, levels: [[[12, 16], 2], [[13, 17], 2], [[14, 19], 2], [[21, 22], 3], [[22, 35], 3]]
  border, value: [[undefined, 0], [constant, 173], [replicate, 0]]
cases:
  - name: gaussian
    op: acl.GaussianPyramidHalf
    matrix: *sweep
    attrs: {levels: $levels, border: $border, border_value: $value}
    inputs: [{shape: $shape, random: uniform}]

  - name: laplacian
    op: acl.LaplacianPyramid
    matrix:
      shape, levels: [[[6, 9], 1], [[18, 16], 2], [[17, 17], 2], [[16, 19], 2], [[35, 38], 3]]
      border, value: [[undefined, 0], [constant, 173], [replicate, 0]]
    attrs: {levels: $levels, border: $border, border_value: $value}
    inputs: [{shape: $shape, random: uniform}]

  - name: down_to_a_few_pixels
    op: $op
    matrix:
      op: [acl.GaussianPyramidHalf, acl.LaplacianPyramid]
      shape: [[5, 12], [1, 19], [11, 2]]
    attrs: {levels: 3, border: constant, border_value: 40}
    inputs: [{shape: $shape, random: uniform}]

  - name: reconstruct
    op: acl.LaplacianReconstruct
    matrix:
      top, middle, bottom:
        - [[8, 16], [4, 8], [2, 4]]
        - [[7, 15], [4, 8], [2, 4]]
        - [[9, 17], [5, 9], [3, 5]]
        - [[6, 34], [3, 17], [2, 9]]
        - [[11, 21], [6, 11], [3, 6]]
        - [[1, 27], [1, 14], [1, 7]]
    inputs:
      - {shape: $top, random: {kind: uniform, low: -70, high: 70}}
      - {shape: $middle, random: {kind: uniform, low: -50, high: 50}}
      - {shape: $bottom, random: {kind: uniform, low: -30, high: 30}}
      - {shape: $bottom, random: {kind: uniform, low: 40, high: 215}}

  - name: reconstruct_to_an_odd_width
    # Three pixels become five as 0, 0, 1, 2, 2, which is not i // 2.
    op: acl.LaplacianReconstruct
    inputs: [[[1, 2, 3, 4, 5]], [[10, 20, 30]], [[100, 100, 100]]]
    golden: [[[111, 112, 123, 134, 135]]]

  - name: reconstruct_saturates_each_sum
    # 30000 + 30000 is 32767, and -30000 - 30000 is -32768, before the top level is added.
    op: acl.LaplacianReconstruct
    inputs: [[[-32700, -32600, 32767, 32767, 40, 90]], [[30000, -30000, 50]], [[30000, -30000, 60]]]
    golden: [[[67, 167, 0, 0, 150, 200]]]

  - name: round_trip
    lint: {fault: reconstruction takes the border and must not use it}
    graph:
      - op: acl.LaplacianPyramid
        attrs: {levels: $levels, border: $border, border_value: $value}
        inputs: [src]
        outputs: [pyramid*]
      - {op: acl.LaplacianReconstruct, attrs: {border: $border, border_value: $value}, inputs: [pyramid*], outputs: [dst]}
    matrix: *sweep
    inputs: {src: {dtype: uint8, shape: $shape, random: uniform}}
