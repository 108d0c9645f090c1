# Resizing, and regions of interest.
vectors: ../../vectors/timvx/regions.npz
x-x: &x {dtype: $dtype, quant: $quant, random: normal}
x-y: &y {dtype: $dtype, quant: $quant, data: frozen}
x-two: &two [[float32, null], [uint8, {scale: 0.03125, zero_point: 120}]]
x-flags: &flags [[false, false], [true, false], [false, true]]
x-types: &types [nearest_neighbor, bilinear]
cases:
  - name: resize
    op: timvx.Resize
    matrix:
      type: *types
      align_corners, half_pixel_centers: *flags
      width, height: [[12, 3], [4, 8]]
      dtype, quant: *two
    attrs:
      type: $type
      align_corners: $align_corners
      half_pixel_centers: $half_pixel_centers
      target_width: $width
      target_height: $height
    inputs: [{<<: *x, shape_whcn: [7, 5, 2, 1]}]
    golden: *y

  - name: resize_by_factor
    # The positions come from the sizes, 7 to 10 and 5 to 7, and not from the factor.
    op: timvx.Resize
    matrix:
      type: *types
      factor: [1.5, 0.6]
      layout, x: [[whcn, [7, 5, 2, 1]], [cwhn, [2, 7, 5, 1]]]
    attrs: {type: $type, factor: $factor, layout: $layout}
    inputs: [{shape_whcn: $x, random: normal}]
    golden: frozen

  - name: resize1d
    op: timvx.Resize1d
    matrix:
      type: *types
      align_corners, half_pixel_centers: *flags
      size, dtype, quant: [[17, float16, null], [4, int8, {scale: 0.03125, zero_point: -7}]]
    attrs: {type: $type, align_corners: $align_corners, half_pixel_centers: $half_pixel_centers, target_size: $size}
    inputs: [{<<: *x, shape_whcn: [11, 3, 2]}]
    golden: *y

  - name: roi_align
    # The last two rois are narrower than a pixel, and end on the border.
    op: timvx.RoiAlign
    matrix:
      width_ratio, height_ratio: [[2, 2], [2, 4]]
      across, down: [[2, 2], [0, 0], [1, 3], [0, 2]]
      dtype, quant: *two
    attrs:
      output_width: 3
      output_height: 2
      width_ratio: $width_ratio
      height_ratio: $height_ratio
      width_sample_num: $across
      height_sample_num: $down
    inputs:
      - {<<: *x, shape_whcn: [9, 7, 3, 2]}
      - {shape_whcn: [4, 4], data: [1, 2, 15, 13,  4.5, 0.5, 12, 7,  6, 3, 7, 4,  9, 5, 18, 14]}
      - {dtype: int32, data: [1, 0, 0, 1]}
    golden: *y

  - name: roi_pool
    op: timvx.RoiPool
    matrix:
      scale: [0.5, 0.25]
      size: [[3, 2], [1, 4]]
      dtype, quant: *two
    attrs: {type: max, scale: $scale, size: $size}
    inputs:
      - {<<: *x, shape_whcn: [9, 7, 3, 2]}
      - {shape_whcn: [5, 3], data: [1, 0, 0, 16, 12,  0, 4.2, 0.6, 12.4, 7.5,  1, 8, 4, 8, 4]}
    golden: *y
