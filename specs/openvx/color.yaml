# Colour conversion between every pair of formats that OpenVX has.
op: openvx.ColorConvert
vectors: ../../vectors/openvx/color.npz
golden: frozen
x-luma: &luma {shape: [4, 18], random: uniform}
cases:
  - name: from_rgb
    matrix:
      - {src: [rgb], shape: [[4, 18, 3], [2, 34, 3]], dst: [rgbx, nv12, iyuv, yuv4]}
      - {src: [rgbx], shape: [[4, 18, 4], [2, 34, 4]], dst: [rgb, nv12, iyuv, yuv4]}
      - {src: [rgb], shape: [[3, 7, 3]], dst: [rgbx, yuv4]}
    attrs: {src_format: $src, dst_format: $dst}
    inputs: [{shape: $shape, random: uniform}]

  - name: from_packed
    matrix:
      src: [yuyv, uyvy]
      dst, space: [[rgb, bt709], [rgb, bt601], [rgbx, bt709], [rgbx, bt601], [nv12, bt709], [iyuv, bt709], [yuv4, bt709]]
    attrs: {src_format: $src, dst_format: $dst, color_space: $space}
    inputs: [{shape: [4, 18, 2], random: {kind: uniform, low: 50, high: 205}}]

  - name: from_two_planes
    matrix:
      src: [nv12, nv21]
      dst, space: [[rgb, bt709], [rgb, bt601], [rgbx, bt709], [rgbx, bt601], [iyuv, bt709], [yuv4, bt709]]
    attrs: {src_format: $src, dst_format: $dst, color_space: $space}
    inputs: [*luma, {shape: [2, 9, 2], random: {kind: uniform, low: 60, high: 195}}]

  - name: from_three_planes
    matrix:
      dst, space: [[rgb, bt709], [rgb, bt601], [rgbx, bt709], [rgbx, bt601], [nv12, bt709], [yuv4, bt709]]
    attrs: {src_format: iyuv, dst_format: $dst, color_space: $space}
    inputs:
      - *luma
      - {shape: [2, 9], random: {kind: uniform, low: 60, high: 195}}
      - {shape: [2, 9], random: {kind: uniform, low: 60, high: 195}}

  - name: primaries_are_full_range
    # Each output is 200 times a column of the BT.709 matrix, rounded toward zero, with 128 added to U and V.
    attrs: {src_format: rgb, dst_format: yuv4}
    inputs: [[[[200, 0, 0], [0, 200, 0], [0, 0, 200]]]]
    golden: [[[42, 143, 14]], [[106, 51, 228]], [[228, 38, 119]]]
