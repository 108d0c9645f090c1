# Scaling, warps and remapping. Nearest sampling may take a neighbour, so every map moves pixels further than that.
vectors: ../../vectors/openvx/geometry.npz
golden: frozen
x-borders: &borders [[undefined, 0], [constant, 173], [replicate, 0]]
x-warp-borders: &warp_borders [[undefined, 0], [constant, 173]]
cases:
  - name: scale
    op: openvx.ScaleImage
    matrix:
      from, to:
        - [[5, 9], [10, 18]]
        - [[4, 6], [12, 18]]
        - [[12, 34], [6, 17]]
        - [[15, 27], [5, 9]]
        - [[13, 21], [10, 17]]
        - [[7, 23], [12, 11]]
        - [[8, 16], [9, 17]]
      interpolation: [nearest, bilinear]
      border, value: *borders
    attrs: {out_shape: $to, interpolation: $interpolation, border: $border, border_value: $value}
    inputs: [{shape: $from, random: uniform}]

  - name: scale_area
    # On noise, the range that OpenVX allows would hold nearly any value.
    op: openvx.ScaleImage
    matrix:
      from, to:
        - [[60, 4], [15, 1]]
        - [[60, 4], [23, 3]]
        - [[30, 3], [60, 6]]
        - [[1, 240], [1, 60]]
        - [[1, 240], [2, 35]]
    attrs: {out_shape: $to, interpolation: area, border: replicate}
    inputs: [{shape: $from, iota: {start: 10}}]

  - name: bilinear_aligns_centres
    # Output pixels lie at -0.25, 0.25, 0.75 and 1.25, so the outer ones take a quarter from the border.
    op: openvx.ScaleImage
    matrix:
      border, row: [[replicate, [[40, 80, 160, 200]]], [constant, [[30, 80, 160, 150]]]]
    attrs: {out_shape: [1, 4], interpolation: bilinear, border: $border}
    inputs: [[[40, 200]]]
    golden: {data: $row}

  - name: half_scale
    op: openvx.HalfScaleGaussian
    matrix:
      size: [1, 3, 5]
      shape: [[14, 32], [15, 19], [16, 35]]
      border, value: *borders
    attrs: {kernel_size: $size, border: $border, border_value: $value}
    inputs: [{shape: $shape, random: uniform}]

  - name: affine
    # A shift, a transposition, a rotation, a shear with a reduction, and a mirror with an enlargement.
    op: openvx.WarpAffine
    matrix:
      m:
        - [1, 0, 0, 1, 3.25, -2.5]
        - [0, 1, 1, 0, 0.5, 0.25]
        - [0.866, 0.5, -0.5, 0.866, 4, -2]
        - [1.25, 0, 0.375, 1.5, -3, -1]
        - [-0.5, 0, 0, 0.75, 12, 2]
      interpolation: [nearest, bilinear]
      border, value: *warp_borders
    attrs: {out_shape: [11, 17], interpolation: $interpolation, border: $border, border_value: $value}
    inputs: [{shape: [15, 19], random: uniform}, {shape: [3, 2], data: $m}]

  - name: affine_maps_output_to_source
    # X = x + 0.5 and Y = y + 1: the mean of two pixels of the next row, and of the border past the last.
    op: openvx.WarpAffine
    attrs: {out_shape: [1, 3], interpolation: bilinear, border: constant, border_value: 10}
    inputs: [[[1, 2, 3], [20, 60, 200]], [[1, 0], [0, 1], [0.5, 1]]]
    golden: [[[40, 130, 105]]]

  - name: perspective
    # A tilt on each axis, one on both, and a matrix whose last entry is not 1.
    op: openvx.WarpPerspective
    matrix:
      m:
        - [1, 0, 0.03, 0, 1, 0, 3, 2, 1]
        - [1, 0, 0, 0.5, 1.5, 0.05, -2, 0.5, 1]
        - [1.2, 0.3, 0.02, -0.4, 1.1, -0.015, 3, -1, 1]
        - [-2, 0, 0.01, 0, 2.5, 0.02, 35, 1, 2]
      interpolation: [nearest, bilinear]
      border, value: *warp_borders
    attrs: {out_shape: [11, 17], interpolation: $interpolation, border: $border, border_value: $value}
    inputs: [{shape: [15, 19], random: uniform}, {shape: [3, 3], data: $m}]

  - name: remap
    op: openvx.Remap
    matrix:
      map: [[3, 17, 2], [5, 8, 2], [2, 35, 2]]
      interpolation: [nearest, bilinear]
      border, value: *warp_borders
    attrs: {interpolation: $interpolation, border: $border, border_value: $value}
    inputs: [{shape: [17, 19], random: uniform}, {shape: $map, random: {kind: uniform, low: -2, high: 19}}]

  - name: remap_left_of_the_image
    # -0.25 rounds down to -1, not toward zero, so a quarter of the first output is border.
    op: openvx.Remap
    attrs: {interpolation: bilinear, border: constant, border_value: 20}
    inputs: [[[100, 200], [60, 0]], [[[-0.25, 0], [0.5, 0], [0, 0.75], [-7, 0]]]]
    golden: [[[80, 150, 70, 20]]]
