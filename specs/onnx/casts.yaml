# Conversions: ties, overflow, wrapping and the special values of each float type.
tags: [casts]
vectors: ../../vectors/onnx/casts.npz
golden: frozen
x-copy: &copy {copy: the values are meant to survive the conversion}
cases:
  - name: narrower_float
    op: Cast
    matrix:
      from, to: [[float32, float16], [float32, bfloat16], [float64, float32], [float64, float16], [float16, bfloat16]]
      length: [7, 16, 33]
    attrs: {to: $to}
    inputs: [{dtype: $from, shape: [$length], random: {kind: normal, std: 100}}]
    lint: *copy

  - name: wider_float
    op: Cast
    matrix: {"from, to": [[float16, float32], [bfloat16, float32], [float32, float64], [float8_e4m3fn, float32], [float8_e5m2, float16]]}
    attrs: {to: $to}
    inputs: [{dtype: $from, shape: [33], random: edges}]
    lint: *copy

  # Halfway cases go to the even neighbour; 65520 is the first value to overflow, and 2^-25 the last to vanish.
  - name: float16_edges
    op: Cast
    attrs: {to: float16}
    inputs: [[2049, 2051, -2049, 65519, 65520, -65520, 2.98023223876953125e-8, 4.5e-8, 8.94069671630859375e-8, nan]]
    golden: {dtype: float16, data: [2048, 2052, -2048, 65504, inf, -inf, 0, 5.9604645e-8, 1.1920929e-7, nan]}

  # Dropping the low 16 bits would give 258 for 259, and 256 for 257.5.
  - name: bfloat16_ties
    op: Cast
    attrs: {to: bfloat16}
    inputs: [[257, 259, 257.5, -259, 3.4e38, nan]]
    golden: {dtype: bfloat16, data: [256, 260, 258, -260, inf, nan]}

  - name: float8_overflow
    op: Cast
    matrix:
      to, saturate, want:
        - [float8_e4m3fn, 1, [448, -448, 448, 16, 20, 1, nan]]
        - [float8_e4m3fn, 0, [nan, nan, nan, 16, 20, 1, nan]]
        - [float8_e4m3fnuz, 1, [240, -240, 240, 16, 20, 1, nan]]
        - [float8_e4m3fnuz, 0, [nan, nan, nan, 16, 20, 1, nan]]
        - [float8_e5m2, 1, [57344, -57344, 57344, 16, 20, 1, nan]]
        - [float8_e5m2, 0, [inf, -inf, inf, 16, 20, 1, nan]]
        - [float8_e5m2fnuz, 1, [57344, -57344, 57344, 16, 20, 1, nan]]
        - [float8_e5m2fnuz, 0, [nan, nan, nan, 16, 20, 1, nan]]
    opset: 24
    attrs: {to: $to, saturate: $saturate}
    inputs: [[1e6, -1e6, inf, 17, 19, 1.0625, nan]]
    golden: {dtype: $to, data: $want}

  - name: to_small_floats
    op: Cast
    opset: 25
    matrix: {to: [float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz, float4_e2m1fn], from: [float32, float16]}
    attrs: {to: $to}
    inputs: [{dtype: $from, shape: [65], iota: {start: -4, step: 0.125, shuffled: true}}]

  - name: to_powers_of_two
    op: Cast
    opset: 24
    matrix: {"mode, want": [[up, [1, 2, 2, 2, 0.5, 8]], [down, [1, 1, 1, 1, 0.25, 4]], [nearest, [1, 1, 2, 2, 0.25, 8]]]}
    attrs: {to: float8_e8m0fnu, round_mode: $mode}
    inputs: [[1, 1.25, 1.5, 1.75, 0.3, 6]]
    golden: {dtype: float8_e8m0fnu, data: $want}

  - name: truncates
    op: Cast
    matrix: {from: [float32, float16, float64], to: [int8, int16, int32, int64]}
    attrs: {to: $to}
    inputs: [{dtype: $from, data: [0.5, 0.75, 1.5, 2.5, -0.75, -1.5, -2.5, 127.5, -128.5]}]
    golden: {dtype: $to, data: [0, 0, 1, 2, 0, -1, -2, 127, -128]}

  # The top half of an unsigned range is lost by way of a signed conversion.
  - name: to_unsigned
    op: Cast
    matrix: {"to, top": [[uint8, 255], [uint16, 65535], [uint32, 4294967040], [uint64, 18446742974197923840]]}
    attrs: {to: $to}
    inputs: [[1.75, $top]]
    golden: {dtype: $to, data: [1, $top]}

  - name: wraps
    op: Cast
    matrix: {from: [int16, int32, int64, uint32], to: [int8, uint8, int16, uint16, uint64], exclude: [{from: int16, to: int16}, {from: uint32, to: uint64}]}
    attrs: {to: $to}
    inputs: [{dtype: $from, shape: [33], random: uniform}]

  - name: from_integers
    op: Cast
    matrix: {from: [int8, uint8, int32, uint32, int64, uint64], to: [float32, float64, bfloat16]}
    attrs: {to: $to}
    inputs: [{dtype: $from, shape: [17], random: uniform}]
    lint: *copy

  - name: to_bool
    op: Cast
    matrix:
      from, values:
        - [float32, [0, -0.0, 0.25, nan, -inf, 256]]
        - [float16, [0, -0.0, 0.25, nan, -inf, 256]]
        - [int32, [0, 0, 256, 2, -1, 65536]]
        - [int64, [0, 0, 4294967296, 2, -1, 65536]]
    attrs: {to: bool}
    inputs: [{dtype: $from, data: $values}]
    golden: {dtype: bool, data: [0, 0, 1, 1, 1, 1]}

  - name: from_bool
    op: Cast
    matrix: {to: [float32, float16, int8, int64]}
    attrs: {to: $to}
    inputs: [{dtype: bool, data: [1, 0, 1]}]
    golden: {dtype: $to, data: [1, 0, 1]}
    lint: *copy

  - name: from_four_bits
    op: Cast
    opset: 23
    matrix: {from: [int4, uint4, float4_e2m1fn], length: [7, 16]}
    attrs: {to: float32}
    inputs: [{dtype: $from, shape: [$length], random: edges}]
    lint: *copy

  - name: cast_like
    op: CastLike
    matrix: {from: [float32, float64], to: [float16, bfloat16, int8, int32, float8_e4m3fn]}
    inputs: [{dtype: $from, shape: [17], random: {kind: uniform, low: -100, high: 100}}, {dtype: $to, data: [1]}]
    lint: *copy

  - name: bit_cast
    op: BitCast
    matrix:
      from, to, values, want:
        - [float32, int32, [1, -2, -0.0], [0x3F800000, -1073741824, -2147483648]]
        - [uint32, float32, [0x3FC00000, 0xFF800000, 1], [1.5, -inf, 1.4e-45]]
        - [float16, uint16, [1, -2, inf], [0x3C00, 0xC000, 0x7C00]]
        - [bfloat16, uint16, [1, -2, inf], [0x3F80, 0xC000, 0x7F80]]
        - [float64, uint64, [1, -2, 0], [0x3FF0000000000000, 0xC000000000000000, 0]]
        - [int8, uint8, [-1, -128, 5], [255, 128, 5]]
    attrs: {to: $to}
    inputs: [{dtype: $from, data: $values}]
    golden: {dtype: $to, data: $want}
