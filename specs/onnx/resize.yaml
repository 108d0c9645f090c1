# Resize, Upsample and CenterCropPad.
vectors: ../../vectors/onnx/resize.npz
golden: frozen
op: Resize
x-transforms: &transforms [half_pixel, asymmetric, align_corners, pytorch_half_pixel, half_pixel_symmetric]
x-image: &image {shape: [1, 1, 4, 6], random: normal}
cases:
  - name: nearest
    # Doubling and halving put coordinates on exact ties, which tell the modes apart.
    matrix:
      transform: *transforms
      rounding: [round_prefer_floor, round_prefer_ceil, floor, ceil]
      sizes: [[1, 1, 8, 12], [1, 1, 2, 3], [1, 1, 7, 11], [1, 1, 3, 18], [1, 1, 1, 5]]
    attrs: {coordinate_transformation_mode: $transform, nearest_mode: $rounding}
    inputs: {X: *image, sizes: $sizes}

  - name: sizes
    matrix:
      mode: [linear, cubic]
      transform: *transforms
      sizes: [[1, 1, 8, 12], [1, 1, 3, 4], [1, 1, 7, 5], [1, 1, 4, 17], [1, 1, 1, 9]]
    attrs: {mode: $mode, coordinate_transformation_mode: $transform}
    inputs: {X: *image, sizes: $sizes}

  - name: scales
    # Where length times scale is not whole, coordinates still follow the scale.
    matrix:
      mode: [nearest, linear, cubic]
      transform: *transforms
      scales: [[1, 1, 2, 3], [1, 1, 0.6, 0.6], [1, 1, 1.7, 1.4], [1, 1, 0.8, 2.25]]
    attrs: {mode: $mode, coordinate_transformation_mode: $transform}
    inputs: {X: *image, scales: $scales}

  - name: length_in_float32
    # 10 times the float32 0.7 is 7 in float32, and just short of it in float64.
    attrs: {coordinate_transformation_mode: asymmetric, nearest_mode: floor}
    inputs: {X: {shape: [10], iota: {start: 1}}, scales: [0.7]}
    golden: {data: [1, 2, 3, 5, 6, 8, 9]}

  - name: cubic_edges
    matrix:
      a: [-0.5, -0.75]
      exclude_outside: [0, 1]
      transform: [half_pixel, asymmetric]
      sizes: [[1, 1, 9, 11], [1, 1, 3, 5]]
    attrs: {mode: cubic, cubic_coeff_a: $a, exclude_outside: $exclude_outside, coordinate_transformation_mode: $transform}
    inputs: {X: *image, sizes: $sizes}

  - name: antialias
    matrix:
      mode: [linear, cubic]
      exclude_outside: [0, 1]
      transform: [half_pixel, asymmetric, align_corners]
      sizes: [[1, 2, 4, 6], [1, 2, 3, 5], [1, 2, 9, 2]]
    attrs: {mode: $mode, antialias: 1, exclude_outside: $exclude_outside, coordinate_transformation_mode: $transform}
    inputs: {X: {shape: [1, 2, 8, 12], random: normal}, sizes: $sizes}

  - name: crop
    # A plain box, one that leaves the image, and a mirrored one.
    matrix:
      mode: [nearest, linear, cubic]
      roi: [[0.25, 0.1, 0.75, 0.9], [-0.2, 0.4, 0.7, 1.3], [0.9, 1, 0.15, 0]]
      sizes: [[5, 7], [1, 9], [3, 2]]
    attrs: {mode: $mode, axes: [2, 3], coordinate_transformation_mode: tf_crop_and_resize, extrapolation_value: 10}
    inputs: {X: *image, roi: $roi, sizes: $sizes}

  - name: aspect_ratio
    matrix:
      mode: [nearest, linear]
      policy: [stretch, not_larger, not_smaller]
      axes: [[2, 3], [3, 2], [-1, -2]]
      sizes: [[7, 9]]
    attrs: {mode: $mode, axes: $axes, keep_aspect_ratio_policy: $policy}
    inputs: {X: *image, sizes: $sizes}

  - name: layouts_and_types
    matrix:
      mode: [nearest, linear]
      shape, sizes:
        - [[2, 3, 5], [2, 3, 17]]
        - [[2, 3, 2, 3], [2, 3, 3, 5]]
        - [[1, 2, 3, 9], [1, 3, 5, 9]]
        - [[1, 2, 2, 3, 4], [1, 2, 3, 5, 3]]
        - [[1, 17, 1, 2], [1, 17, 2, 3]]
      dtype: [float32, float16, uint8, int8]
    attrs: {mode: $mode}
    inputs: {X: {dtype: $dtype, shape: $shape, random: uniform}, sizes: $sizes}

  - name: long_rows
    # A coordinate that is stepped, or kept in fixed point, drifts along the row.
    matrix:
      mode: [nearest, linear]
      from, to: [[701, 263], [97, 311]]
    attrs: {mode: $mode, axes: [3]}
    inputs: {X: {shape: [1, 1, 1, $from], random: normal}, sizes: [$to]}

  - name: nearest_moves_wide_integers
    inputs: {X: {dtype: int64, data: [9007199254740993, -9223372036854775807]}, sizes: [4]}
    golden: {dtype: int64, data: [9007199254740993, 9007199254740993, -9223372036854775807, -9223372036854775807]}

  - name: nearest_keeps_nan_in_place
    inputs: {X: [1, nan, inf, 4], scales: [2]}
    golden: {data: [1, 1, nan, nan, inf, inf, 4, 4]}

  - name: opset_11
    opset: 11
    matrix:
      transform: [tf_half_pixel_for_nn, half_pixel]
      rounding: [floor, round_prefer_floor]
      sizes: [[1, 1, 7, 9], [1, 1, 3, 4]]
    attrs: {coordinate_transformation_mode: $transform, nearest_mode: $rounding}
    inputs: [*image, {shape: [0], data: []}, {shape: [0], data: []}, $sizes]

  - name: refuses_scales_with_sizes
    inputs: {X: *image, scales: [1, 1, 2, 2], sizes: [1, 1, 8, 12]}
    golden: rejected

  - name: upsample
    op: Upsample
    opset: 9
    matrix:
      mode: [nearest, linear]
      scales: [[1, 1, 2, 2], [1, 1, 1, 3], [1, 1, 1.5, 2.5], [1, 1, 1.7, 1.4]]
      dtype: [float32, float16]
    attrs: {mode: $mode}
    inputs: [{dtype: $dtype, shape: [1, 2, 3, 4], random: normal}, $scales]

  - name: center_crop_pad
    # Odd differences show which side gets the extra element.
    op: CenterCropPad
    matrix:
      shape: [[3, 4], [2, 3], [7, 8], [8, 9], [2, 9], [5, 1]]
      axes: [[0, 1], [-2, 0]]
      dtype: [float32, int8]
    attrs: {axes: $axes}
    inputs: [{dtype: $dtype, shape: [5, 6, 2], random: uniform}, $shape]
