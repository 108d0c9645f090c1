# Arithmetic, pixel by pixel: every pairing of types, both policies, and widths around the vector widths.
vectors: ../../vectors/openvx/arithmetic.npz
golden: frozen
x-types: &types
  - [uint8, uint8, uint8]
  - [uint8, uint8, int16]
  - [uint8, int16, int16]
  - [int16, uint8, int16]
  - [int16, int16, int16]
cases:
  - name: add_subtract
    op: $op
    matrix:
      op: [openvx.Add, openvx.Subtract]
      a, b, out: *types
      policy: [wrap, saturate]
      shape: [[3, 17], [2, 35]]
    attrs: {policy: $policy, out_dtype: $out}
    inputs: [{dtype: $a, shape: $shape, random: uniform}, {dtype: $b, shape: $shape, random: uniform}]

  - name: add_past_int16
    op: openvx.Add
    matrix:
      policy, sum:
        - [wrap, [[-32768, 32767, -2, 0, 300, -1, 7, -9, 256]]]
        - [saturate, [[32767, -32768, 32767, -32768, 300, -1, 7, -9, 256]]]
    attrs: {policy: $policy, out_dtype: int16}
    inputs:
      - {dtype: int16, data: [[32767, -32768, 32767, -32768, 100, -32768, 3, -4, 255]]}
      - {dtype: int16, data: [[1, -1, 32767, -32768, 200, 32767, 4, -5, 1]]}
    golden: {data: $sum}

  - name: subtract_past_int16
    op: openvx.Subtract
    matrix:
      policy, difference:
        - [wrap, [[-32768, 32767, -32768, 32767, -100, 5, 9, -1, 255]]]
        - [saturate, [[32767, -32768, 32767, 32767, -100, 5, 9, -1, 255]]]
    attrs: {policy: $policy, out_dtype: int16}
    inputs:
      - {dtype: int16, data: [[32767, -32768, 0, -1, 100, 8, 4, 0, 256]]}
      - {dtype: int16, data: [[-1, 1, -32768, -32768, 200, 3, -5, 1, 1]]}
    golden: {data: $difference}

  - name: abs_diff
    op: openvx.AbsDiff
    matrix:
      dtype: [uint8, int16]
      shape: [[1, 7], [3, 16], [3, 17], [2, 35]]
    inputs: [{dtype: $dtype, shape: $shape, random: uniform}, {dtype: $dtype, shape: $shape, random: uniform}]

  - name: abs_diff_saturates
    op: openvx.AbsDiff
    inputs:
      - {dtype: int16, data: [[-32768, 32767, -32768, -5, 9, -32768]]}
      - {dtype: int16, data: [[32767, -1, -1, 7, -9, -32700]]}
    golden: [[[32767, 32767, 32767, 12, 18, 68]]]

  - name: multiply_wrapping
    op: openvx.Multiply
    matrix:
      a, b, out: *types
      scale, rounding: [[1, to_zero], [0.125, to_zero], [0.00390625, to_zero], [0.003921569, to_nearest_even]]
    attrs: {scale: $scale, rounding: $rounding, policy: wrap, out_dtype: $out}
    inputs: [{dtype: $a, shape: [3, 19], random: uniform}, {dtype: $b, shape: [3, 19], random: uniform}]

  - name: multiply_saturating
    # Each scale leaves most products in range, and some beyond it.
    op: openvx.Multiply
    matrix:
      a, b, out, scale:
        - [uint8, uint8, uint8, 0.0078125]
        - [uint8, uint8, uint8, 0.003921569]
        - [uint8, uint8, int16, 1]
        - [uint8, int16, int16, 0.0078125]
        - [int16, uint8, int16, 0.003921569]
        - [int16, int16, int16, 0.00006103515625]
      rounding: [to_zero, to_nearest_even]
    attrs: {scale: $scale, rounding: $rounding, policy: saturate, out_dtype: $out}
    inputs:
      - {dtype: $a, shape: [3, 19], random: uniform}
      - {dtype: $b, shape: [3, 19], random: uniform}

  - name: widen
    op: openvx.ConvertDepth
    matrix: {shift: [0, 1, 4, 7]}
    attrs: {shift: $shift, out_dtype: int16}
    inputs: [{dtype: uint8, shape: [3, 19], random: uniform}]

  - name: narrow
    op: openvx.ConvertDepth
    matrix:
      shift, low, high: [[0, -40, 300], [1, -80, 600], [4, -600, 4800], [7, -5000, 32767]]
      policy: [wrap, saturate]
    attrs: {shift: $shift, policy: $policy, out_dtype: uint8}
    inputs: [{dtype: int16, shape: [3, 19], random: {kind: uniform, low: $low, high: $high}}]

  - name: gradients
    op: $op
    matrix:
      op: [openvx.Magnitude, openvx.Phase]
      low, high: [[-6, 6], [-1020, 1020], [-26000, 26000]]
      shape: [[3, 17], [2, 35]]
    inputs:
      - {shape: $shape, random: {kind: uniform, low: $low, high: $high}}
      - {shape: $shape, random: {kind: uniform, low: $low, high: $high}}

  - name: magnitude_of_right_triangles
    # The last sum of squares is 2**31, which overflows int32.
    op: openvx.Magnitude
    inputs: [[[3, -5, 8000, 0, -18000, -32768]], [[4, 12, -15000, -7, -24000, -32768]]]
    golden: [[[5, 13, 17000, 7, 30000, 32767]]]

  - name: phase_around_the_compass
    # An eighth of a turn is 32. Just short of a full turn wraps to 0, and so does no gradient at all.
    op: openvx.Phase
    inputs: [[[9, 9, 0, -9, -9, -32768, 0, 9, 32767, 0]], [[0, 9, 9, 9, 0, -32768, -9, -9, -1, 0]]]
    golden: [[[0, 32, 64, 96, 128, 160, 192, 224, 0, 0]]]
