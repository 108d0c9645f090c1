# OpenVX's pyramids, at even and odd sizes.
vectors: ../../vectors/openvx/pyramids.npz
golden: frozen
cases:
  - name: gaussian
    op: openvx.GaussianPyramid
    matrix:
      shape, levels, scale:
        - [[16, 32], 2, half]
        - [[15, 19], 2, half]
        - [[26, 35], 3, half]
        - [[16, 21], 2, orb]
        - [[28, 33], 3, orb]
      border, value: [[undefined, 0], [constant, 173], [replicate, 0]]
    attrs: {levels: $levels, scale: $scale, border: $border, border_value: $value}
    inputs: [{shape: $shape, random: uniform}]

  - name: orb_sizes_restart_each_octave
    op: openvx.GaussianPyramid
    attrs: {levels: 6, scale: orb, border: replicate}
    inputs: [{shape: [37, 6], iota: {start: 20}}]

  - name: laplacian
    lint: {fault: the border attributes must have no effect here}
    # The border is replicated whatever is asked for.
    op: openvx.LaplacianPyramid
    matrix:
      - shape, levels: [[[12, 20], 1], [[7, 17], 1], [[12, 24], 2], [[13, 19], 2], [[17, 34], 3]]
        border, value: [[constant, 173], [replicate, 0]]
      - {shape: [[32, 36], [31, 35]], levels: [1], border: [undefined], value: [0]}
    attrs: {levels: $levels, border: $border, border_value: $value}
    inputs: [{shape: $shape, random: uniform}]

  - name: reconstruct
    op: openvx.LaplacianReconstruct
    matrix:
      top, middle, bottom:
        - [[8, 16], [4, 8], [2, 4]]
        - [[12, 24], [6, 12], [3, 6]]
        - [[7, 15], [4, 8], [2, 4]]
        - [[9, 17], [5, 9], [3, 5]]
        - [[6, 34], [3, 17], [2, 9]]
      border: [undefined, replicate]
    attrs: {border: $border}
    inputs:
      - {shape: $top, random: {kind: uniform, low: -70, high: 70}}
      - {shape: $middle, random: {kind: uniform, low: -140, high: 140}}
      - {dtype: uint8, shape: $bottom, random: uniform}

  - name: reconstruct_enlarges_with_a_gaussian
    # Along the row, even pixels weigh (1, 6, 1) / 8 and odd ones (4, 4) / 8: 48, 96, 144, 160 from 32 and 160.
    op: openvx.LaplacianReconstruct
    attrs: {border: replicate}
    inputs: [[[-5, 10, -15, 20]], {dtype: uint8, data: [[32, 160]]}]
    golden: [[[43, 106, 129, 180]]]
