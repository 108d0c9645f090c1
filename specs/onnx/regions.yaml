# RoiAlign, MaxRoiPool and NonMaxSuppression.
vectors: ../../vectors/onnx/regions.npz
golden: frozen
x-image: &image {shape: [2, 2, 7, 11], random: normal}
x-align: &align
  op: RoiAlign
  matrix: {mode: [avg, max], transform: [half_pixel, output_half_pixel], ratio: [0, 1, 2, 3]}
  attrs:
    {mode: $mode, coordinate_transformation_mode: $transform, sampling_ratio: $ratio, output_height: 2, output_width: 3}
x-pool: &pool
  op: MaxRoiPool
  matrix: {pooled: [[1, 1], [2, 3], [3, 7]], scale: [1, 0.5]}
  attrs: {pooled_shape: $pooled, spatial_scale: $scale}
x-negative: &negative {shape: [2, 2, 7, 11], random: {low: -9, high: -1}}
cases:
  - name: align_whole
    <<: *align
    inputs: [*image, [[0, 0, 11, 7], [2, 1, 8, 5], [3, 0, 7, 7]], [1, 0, 1]]

  - name: align_fractional
    <<: *align
    inputs: [*image, [[0.3, 1.2, 9.6, 5.9], [4.25, 0.5, 10.75, 6.5], [1.1, 2.7, 3.9, 6.2]], [1, 0, 1]]

  - name: align_tiny
    <<: *align
    inputs: [*image, [[2.2, 3.1, 2.6, 3.4], [5, 2, 5.5, 6], [9.5, 0.25, 10.5, 0.75]], [1, 0, 1]]

  - name: align_overhanging
    <<: *align
    inputs: [*image, [[-3.1, -2.2, 4, 3], [7, 4, 14.3, 9.9], [-0.9, 5.2, 11.4, 7.8]], [1, 0, 1]]

  - name: align_scaled
    op: RoiAlign
    matrix: {scale: [0.25, 0.0625, 0.3], transform: [half_pixel, output_half_pixel], ratio: [0, 2]}
    attrs:
      {spatial_scale: $scale, coordinate_transformation_mode: $transform, sampling_ratio: $ratio, output_height: 3,
       output_width: 2}
    inputs: [*image, [[0, 0, 35, 22], [9, 5, 31, 19]], [1, 0]]

  - name: align_tails_and_types
    op: RoiAlign
    matrix: {c: [1, 9, 17], dtype: [float32, float16, float64]}
    attrs: {output_height: 1, output_width: 7, sampling_ratio: 2}
    inputs:
      - {dtype: $dtype, shape: [1, $c, 5, 9], random: normal}
      - {dtype: $dtype, data: [[0.5, 0.75, 8.25, 4]]}
      - [0]

  - name: align_opset_10
    # Before opset 16 there is no half-pixel shift.
    op: RoiAlign
    opset: 10
    matrix: {mode: [avg, max], ratio: [0, 2]}
    attrs: {mode: $mode, sampling_ratio: $ratio, output_height: 2, output_width: 3}
    inputs: [*image, [[0.3, 1.2, 9.6, 5.9], [2.2, 3.1, 2.6, 3.4]], [1, 0]]

  - name: align_limits
    # Samples at -1.5, -1, ..., 2.5: from -1 to the width they read the edge, and beyond that they are 0.
    op: RoiAlign
    attrs: {output_width: 9}
    inputs: [[[[[4, 8]]]], [[-1.25, 0, 3.25, 1]], [0]]
    golden: {data: [[[[0, 4, 4, 4, 6, 8, 8, 8, 0]]]]}

  - name: pool_whole
    <<: *pool
    inputs: [*negative, [[1, 0, 0, 10, 6], [0, 2, 1, 8, 5], [1, 3, 3, 3, 3]]]

  - name: pool_rounds_corners_away_from_zero
    <<: *pool
    inputs: [*negative, [[0, 0.5, 2.5, 8.5, 4.5], [1, 1, 1, 9, 5], [1, 1.4, 0.6, 6.6, 5.4]]]

  - name: pool_overhanging
    # A bin wholly outside the image is 0.
    <<: *pool
    inputs: [*negative, [[1, -4, -2.5, 4, 3], [0, 7, 4, 25, 15], [0, 6, 5, 2, 1]]]

  - name: suppression
    op: NonMaxSuppression
    matrix:
      centred: [0, 1]
      most: [3, 100]
      overlap: [0, 0.2, 0.5]
      score: [-1, 0.4]
      boxes, scores: [[[1, 33, 4], [1, 1, 33]], [[2, 9, 4], [2, 3, 9]]]
    attrs: {center_point_box: $centred}
    inputs:
      - {shape: $boxes, random: {low: 0, high: 10}}
      - {shape: $scores, random: {low: -0.5, high: 1}}
      - [$most]
      - [$overlap]
      - [$score]

  - name: suppression_keeps_an_overlap_at_the_threshold
    # The second box shares 1/2 of its union with the first, and the third 3/4.
    op: NonMaxSuppression
    inputs: [[[[0, 0, 4, 1], [0, 0, 2, 1], [0, 0, 3, 1]]], [[[0.9, 0.8, 0.7]]], [9], [0.5]]
    golden: {data: [[0, 0, 0], [0, 0, 1]]}

  - name: suppression_needs_a_surviving_box
    # The second box goes, so it cannot take the third with it.
    op: NonMaxSuppression
    inputs: [[[[0, 0, 1, 4], [0, 2, 1, 6], [0, 4, 1, 8]]], [[[0.9, 0.8, 0.7]]], [9], [0.25]]
    golden: {data: [[0, 0, 0], [0, 0, 2]]}
