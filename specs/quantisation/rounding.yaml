# Which rounding rule does an engine use? The cases that pass say:
#
#     vxcheck run builtin:quantisation/rounding --tags nightly -v -e ENGINE | grep ^PASS
#
# Each of those names one rule, and no two rules give the same golden, so an engine passes at most one for each op.
# The `nightly` tag keeps them out of ordinary runs, which hold only the three cases that any correct kernel passes.
# The goldens are plain integer arithmetic on the definitions in docs/quantisation.md.

# With weights of 1, each input is an accumulator, and it meets the multipliers 1/4, 1/6 and 7/6 in turn. The first
# has ties, and quarters that go up when rounded twice. The others have ties that a finite multiplier just misses.
x-accumulators: &accumulators {dtype: int8, quant: {scale: 1}, data: [5, 10, -6, -10, 3, -3, 9, 21, -51, -99]}
x-ones: &ones {dtype: int8, fill: 1, const: true}
x-conv: &conv
  op: Conv
  inputs:
    - {<<: *accumulators, shape: [10, 1, 1, 1]}
    - {<<: *ones, shape: [3, 1, 1, 1], quant: {scale: [0.75, 0.5, 3.5], axis: 0}}
x-matmul: &matmul
  op: MatMul
  inputs:
    - {<<: *accumulators, shape: [10, 1]}
    - {<<: *ones, shape: [1, 3], quant: {scale: [0.75, 0.5, 3.5], axis: 1}}
# a / 2 + b / 4, and b / 2^22 more, which turns ties into near-ties.
x-add: &add
  op: Add
  inputs:
    - {dtype: int8, quant: {scale: 0.5}, data: [-9, -9, -9, -9, -9, -8, -7, 1, 2, 3, 3, 1]}
    - {dtype: int8, quant: {scale: 0.2500002384185791}, data: [-16, -15, -12, -4, 0, -2, 0, 0, -2, -4, 0, 2]}
x-image: &image {dtype: int8, shape: [10, 3, 1, 1]}
x-matrix: &matrix {dtype: int8, shape: [10, 3]}

x-products:
  - &half_even
    [1, 1, 6, 2, 2, 12, -2, -1, -7, -2, -2, -12, 1, 0, 4, -1, 0, -4, 2, 2, 10, 5, 4, 24, -13, -8, -60, -25, -16, -116]
  - &half_away
    [1, 1, 6, 3, 2, 12, -2, -1, -7, -3, -2, -12, 1, 1, 4, -1, -1, -4, 2, 2, 11, 5, 4, 25, -13, -9, -60, -25, -17, -116]
  - &half_up
    [1, 1, 6, 3, 2, 12, -1, -1, -7, -2, -2, -12, 1, 1, 4, -1, 0, -3, 2, 2, 11, 5, 4, 25, -13, -8, -59, -25, -16, -115]
  - &toward_zero
    [1, 0, 5, 2, 1, 11, -1, -1, -7, -2, -1, -11, 0, 0, 3, 0, 0, -3, 2, 1, 10, 5, 3, 24, -12, -8, -59, -24, -16, -115]
  - &floor
    [1, 0, 5, 2, 1, 11, -2, -1, -7, -3, -2, -12, 0, 0, 3, -1, -1, -4, 2, 1, 10, 5, 3, 24, -13, -9, -60, -25, -17, -116]
  - &tflite_double
    [2, 1, 6, 3, 2, 12, -2, -1, -7, -3, -2, -12, 1, 1, 4, -1, -1, -4, 3, 2, 11, 6, 4, 25, -13, -9, -60, -25, -17, -116]
  - &tflite_double_up
    [2, 1, 6, 3, 2, 12, -1, -1, -7, -2, -2, -12, 1, 1, 4, 0, 0, -4, 3, 2, 11, 6, 4, 25, -12, -8, -60, -24, -16, -116]
  - &tflite_single
    [1, 1, 6, 3, 2, 12, -1, -1, -7, -2, -2, -12, 1, 0, 4, -1, 0, -4, 2, 1, 11, 5, 3, 25, -13, -8, -60, -25, -16, -116]
  - &xnnpack_fp32
    [1, 1, 6, 2, 2, 12, -2, -1, -7, -2, -2, -12, 1, 0, 4, -1, 0, -4, 2, 2, 10, 5, 4, 24, -13, -8, -59, -25, -16, -115]
  - &xnnpack_rndnu
    [1, 1, 6, 3, 2, 12, -1, -1, -7, -2, -2, -12, 1, 1, 3, -1, -1, -3, 2, 2, 10, 5, 4, 24, -13, -9, -59, -25, -17, -115]
  - &xnnpack_rndnu16
    [2, 1, 6, 3, 2, 12, -1, -1, -7, -2, -1, -12, 1, 1, 4, 0, -1, -4, 3, 1, 11, 6, 3, 25, -12, -9, -60, -24, -17, -116]

cases:
  - {<<: *conv, name: conv_any_rule, golden: {<<: *image, quant: {scale: 3}, data: *half_even}}
  - {<<: *matmul, name: matmul_any_rule, golden: {<<: *matrix, quant: {scale: 3}, data: *half_even}}
  - <<: *add
    name: add_any_rule
    golden: {dtype: int8, quant: {scale: 1}, data: [-9, -8, -8, -6, -4, -5, -4, 0, 0, 0, 2, 1]}

  - {<<: *conv, name: conv_half_even, tags: [nightly],
     golden: {<<: *image, quant: {scale: 3, rounding: half_even}, data: *half_even}}
  - {<<: *conv, name: conv_half_away, tags: [nightly],
     golden: {<<: *image, quant: {scale: 3, rounding: half_away}, data: *half_away}}
  - {<<: *conv, name: conv_half_up, tags: [nightly],
     golden: {<<: *image, quant: {scale: 3, rounding: half_up}, data: *half_up}}
  - {<<: *conv, name: conv_toward_zero, tags: [nightly],
     golden: {<<: *image, quant: {scale: 3, rounding: toward_zero}, data: *toward_zero}}
  - {<<: *conv, name: conv_floor, tags: [nightly],
     golden: {<<: *image, quant: {scale: 3, rounding: floor}, data: *floor}}
  - {<<: *conv, name: conv_tflite_double, tags: [nightly],
     golden: {<<: *image, quant: {scale: 3, rounding: tflite_double}, data: *tflite_double}}
  - {<<: *conv, name: conv_tflite_double_up, tags: [nightly],
     golden: {<<: *image, quant: {scale: 3, rounding: tflite_double_up}, data: *tflite_double_up}}
  - {<<: *conv, name: conv_tflite_single, tags: [nightly],
     golden: {<<: *image, quant: {scale: 3, rounding: tflite_single}, data: *tflite_single}}
  - {<<: *conv, name: conv_xnnpack_fp32, tags: [nightly],
     golden: {<<: *image, quant: {scale: 3, rounding: xnnpack_fp32}, data: *xnnpack_fp32}}
  - {<<: *conv, name: conv_xnnpack_rndnu, tags: [nightly],
     golden: {<<: *image, quant: {scale: 3, rounding: xnnpack_rndnu}, data: *xnnpack_rndnu}}
  - {<<: *conv, name: conv_xnnpack_rndnu16, tags: [nightly],
     golden: {<<: *image, quant: {scale: 3, rounding: xnnpack_rndnu16}, data: *xnnpack_rndnu16}}

  - {<<: *matmul, name: matmul_half_even, tags: [nightly],
     golden: {<<: *matrix, quant: {scale: 3, rounding: half_even}, data: *half_even}}
  - {<<: *matmul, name: matmul_half_away, tags: [nightly],
     golden: {<<: *matrix, quant: {scale: 3, rounding: half_away}, data: *half_away}}
  - {<<: *matmul, name: matmul_half_up, tags: [nightly],
     golden: {<<: *matrix, quant: {scale: 3, rounding: half_up}, data: *half_up}}
  - {<<: *matmul, name: matmul_toward_zero, tags: [nightly],
     golden: {<<: *matrix, quant: {scale: 3, rounding: toward_zero}, data: *toward_zero}}
  - {<<: *matmul, name: matmul_floor, tags: [nightly],
     golden: {<<: *matrix, quant: {scale: 3, rounding: floor}, data: *floor}}
  - {<<: *matmul, name: matmul_tflite_double, tags: [nightly],
     golden: {<<: *matrix, quant: {scale: 3, rounding: tflite_double}, data: *tflite_double}}
  - {<<: *matmul, name: matmul_tflite_double_up, tags: [nightly],
     golden: {<<: *matrix, quant: {scale: 3, rounding: tflite_double_up}, data: *tflite_double_up}}
  - {<<: *matmul, name: matmul_tflite_single, tags: [nightly],
     golden: {<<: *matrix, quant: {scale: 3, rounding: tflite_single}, data: *tflite_single}}
  - {<<: *matmul, name: matmul_xnnpack_fp32, tags: [nightly],
     golden: {<<: *matrix, quant: {scale: 3, rounding: xnnpack_fp32}, data: *xnnpack_fp32}}
  - {<<: *matmul, name: matmul_xnnpack_rndnu, tags: [nightly],
     golden: {<<: *matrix, quant: {scale: 3, rounding: xnnpack_rndnu}, data: *xnnpack_rndnu}}
  - {<<: *matmul, name: matmul_xnnpack_rndnu16, tags: [nightly],
     golden: {<<: *matrix, quant: {scale: 3, rounding: xnnpack_rndnu16}, data: *xnnpack_rndnu16}}

  # No kernel adds by xnnpack_fp32 or xnnpack_rndnu16.
  - {<<: *add, name: add_half_even, tags: [nightly],
     golden: {dtype: int8, quant: {scale: 1, rounding: half_even}, data: [-9, -8, -8, -6, -4, -5, -4, 0, 0, 0, 2, 1]}}
  - {<<: *add, name: add_half_away, tags: [nightly],
     golden: {dtype: int8, quant: {scale: 1, rounding: half_away}, data: [-9, -8, -8, -6, -5, -5, -4, 1, 0, 0, 2, 1]}}
  - {<<: *add, name: add_half_up, tags: [nightly],
     golden: {dtype: int8, quant: {scale: 1, rounding: half_up}, data: [-9, -8, -8, -6, -4, -5, -3, 1, 0, 0, 2, 1]}}
  - {<<: *add, name: add_toward_zero, tags: [nightly],
     golden: {dtype: int8, quant: {scale: 1, rounding: toward_zero}, data: [-8, -8, -7, -5, -4, -4, -3, 0, 0, 0, 1, 1]}}
  - {<<: *add, name: add_floor, tags: [nightly],
     golden: {dtype: int8, quant: {scale: 1, rounding: floor}, data: [-9, -9, -8, -6, -5, -5, -4, 0, 0, 0, 1, 1]}}
  - {<<: *add, name: add_tflite_double, tags: [nightly],
     golden: {dtype: int8, quant: {scale: 1, rounding: tflite_double}, data: [-9, -8, -8, -6, -5, -5, -4, 1, 1, 1, 2, 1]}}
  - {<<: *add, name: add_tflite_double_up, tags: [nightly],
     golden: {dtype: int8, quant: {scale: 1, rounding: tflite_double_up}, data: [-9, -8, -8, -5, -4, -4, -3, 1, 1, 1, 2, 1]}}
  - {<<: *add, name: add_tflite_single, tags: [nightly],
     golden: {dtype: int8, quant: {scale: 1, rounding: tflite_single}, data: [-9, -8, -8, -6, -4, -4, -3, 1, 1, 0, 2, 1]}}
  - {<<: *add, name: add_xnnpack_rndnu, tags: [nightly],
     golden: {dtype: int8, quant: {scale: 1, rounding: xnnpack_rndnu}, data: [-8, -8, -7, -5, -4, -4, -3, 1, 1, 1, 2, 1]}}
