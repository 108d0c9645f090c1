# Filters over a window: each border, tails, images smaller than the window, and windows with no symmetry.
vectors: ../../vectors/openvx/neighbourhoods.npz
golden: frozen
x-borders: &borders [[undefined, 0], [constant, 173], [replicate, 0]]
x-filters: &filters
  [openvx.Box3x3, openvx.Gaussian3x3, openvx.Median3x3, openvx.Erode3x3, openvx.Dilate3x3, openvx.Sobel3x3]
cases:
  - name: three_by_three
    op: $op
    matrix:
      - {op: *filters, shape: [[4, 9], [5, 16], [4, 18], [3, 35]], "border, value": *borders}
      - {op: *filters, shape: [[1, 9], [9, 2]], "border, value": [[constant, 90], [replicate, 0]]}
    attrs: {border: $border, border_value: $value}
    inputs: [{shape: $shape, random: uniform}]

  - name: sobel_signs
    # Each pixel is 1 more than the one to its left and 10 more than the one above: 4 * 2 and 4 * 20 in the middle.
    op: openvx.Sobel3x3
    attrs: {border: replicate}
    inputs: [[[0, 1, 2], [10, 11, 12], [20, 21, 22]]]
    golden: [[[4, 8, 4], [4, 8, 4], [4, 8, 4]], [[40, 40, 40], [80, 80, 80], [40, 40, 40]]]

  - name: convolve_to_uint8
    op: openvx.Convolve
    matrix:
      window, scale: [[[3, 3], 32], [[5, 5], 128], [[3, 7], 128], [[9, 3], 128], [[9, 9], 256]]
      border, value: *borders
    attrs: {scale: $scale, border: $border, border_value: $value}
    inputs:
      - {shape: [11, 18], random: uniform}
      - {shape: $window, random: {kind: uniform, low: -3, high: 9}}

  - name: convolve_to_int16
    # The widest weights need 32-bit sums.
    op: openvx.Convolve
    matrix:
      window, low, high, scale:
        - [[3, 3], -20, 20, 1]
        - [[5, 3], -100, 100, 4]
        - [[3, 9], -3000, 3000, 128]
        - [[7, 7], -32768, 32767, 2048]
      border, value: *borders
    attrs: {scale: $scale, out_dtype: int16, border: $border, border_value: $value}
    inputs:
      - {shape: [9, 17], random: uniform}
      - {shape: $window, random: {kind: uniform, low: $low, high: $high}}

  - name: convolve_reverses_the_kernel
    # A true convolution of an impulse is the kernel the right way round.
    op: openvx.Convolve
    attrs: {out_dtype: int16, border: constant}
    inputs: [[[0, 0, 0], [0, 10, 0], [0, 0, 0]], [[1, 2, 3], [4, 5, 6], [-7, -8, -9]]]
    golden: [[[10, 20, 30], [40, 50, 60], [-70, -80, -90]]]

  - name: non_linear
    # Two boxes, a cross, and three masks that show a reversed window or the lower median of an even count.
    op: openvx.NonLinearFilter
    matrix:
      function: [min, max, median]
      window, entries:
        - [[3, 3], [255]]
        - [[5, 5], [255]]
        - [[3, 3], [0, 255, 0, 255, 255, 255, 0, 255, 0]]
        - [[5, 5], [0, 255]]
        - [[3, 3], [255, 255, 255, 255, 0, 0, 0, 0, 0]]
        - [[3, 5], [255, 0, 0, 255]]
      border, value: *borders
    attrs: {function: $function, border: $border, border_value: $value}
    inputs: [{shape: [7, 18], random: uniform}, {shape: $window, cycle: $entries}]

  - name: edge_strength
    # The undefined rim grows from node to node.
    graph:
      - {op: openvx.Gaussian3x3, attrs: {border: $border}, inputs: [src], outputs: [smooth]}
      - {op: openvx.Sobel3x3, attrs: {border: $border}, inputs: [smooth], outputs: [gx, gy]}
      - {op: openvx.Magnitude, inputs: [gx, gy], outputs: [strength]}
      - {op: openvx.Phase, inputs: [gx, gy], outputs: [direction]}
    matrix: {border: [undefined, constant, replicate]}
    inputs: {src: {dtype: uint8, shape: [9, 19], random: uniform}}

  - name: opening_and_its_difference
    graph:
      - {op: openvx.Erode3x3, attrs: {border: $border}, inputs: [src], outputs: [eroded]}
      - {op: openvx.Dilate3x3, attrs: {border: $border}, inputs: [eroded], outputs: [opened]}
      - {op: openvx.Subtract, inputs: [src, opened], outputs: [peaks]}
    matrix: {border: [undefined, constant, replicate]}
    inputs: {src: {dtype: uint8, shape: [9, 19], random: uniform}}
