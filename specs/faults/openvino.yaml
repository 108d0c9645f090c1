# Cases on which OpenVINO 2026.5.1 is wrong, on the CPU. Goldens are model-derived from the ONNX operator text.
tags: [faults]
cases:
  # WRONG: OpenVINO gives 127 (Add, Sub and Mul saturate 8-bit integers, and BitShift int32). Right: onnxruntime, torch.
  - name: add_int8_wraps
    op: Add
    inputs: [{dtype: int8, data: [127]}, {dtype: int8, data: [1]}]
    golden: {dtype: int8, data: [-128]}

  # WRONG: OpenVINO gives 16777216 (integer products are summed in float32, in MatMulInteger too).
  - name: matmul_int32_above_2_pow_24
    op: MatMul
    inputs: [{dtype: int32, data: [[16777216, 1]]}, {dtype: int32, data: [[1], [1]]}]
    golden: {dtype: int32, data: [[16777217]]}

  # WRONG: OpenVINO gives 2147483647 (it holds int64 as int32).
  - {name: constant_int64, op: Constant, attrs: {value_int: 4294967297}, golden: {dtype: int64, data: 4294967297}}

  # WRONG: OpenVINO gives NaN (saturate has no effect; QuantizeLinear always saturates). Text: by default it saturates.
  - {name: cast_saturates_float8, op: Cast, attrs: {to: float8_e4m3fn}, inputs: [[1000]], golden: {data: [448]}}

  # WRONG: OpenVINO gives 1024 (it truncates an integer to bfloat16). The nearest is 1032.
  - name: cast_int32_to_bfloat16
    op: Cast
    attrs: {to: bfloat16}
    inputs: [{dtype: int32, data: [1031]}]
    golden: {data: [1032]}

  # WRONG: OpenVINO gives false. Text: all but zero is true.
  - {name: cast_nan_to_bool, op: Cast, attrs: {to: bool}, inputs: [[.nan]], golden: {data: [1]}}

  # WRONG: OpenVINO refuses it (its alpha is a float32). Text: from opset 28, Celu takes float16.
  - name: celu_float16
    lint: {copy: it shows one engine's fault}
    op: Celu
    opset: 28
    inputs: [{dtype: float16, data: [1]}]
    golden: {dtype: float16, data: [1]}

  # WRONG: OpenVINO gives 3 (it divides the last window by the whole kernel, as LpPool multiplies by it).
  # Text: count_include_pad counts the pads, and not what hangs over them.
  - name: averagepool_ceil_with_pads
    op: AveragePool
    attrs: {kernel_shape: [2], strides: [2], pads: [1, 0], ceil_mode: 1, count_include_pad: 1}
    inputs: [[[[2, 4, 4, 6]]]]
    golden: [[[1, 4, 6]]]

  # WRONG: OpenVINO gives 52 (it pools the stored integers, and pads them with 0). Text: the pads are real zeros.
  - name: averagepool_quantised_pads
    op: AveragePool
    attrs: {kernel_shape: [1, 2], pads: [0, 1, 0, 0], count_include_pad: 1}
    inputs: [{dtype: uint8, quant: {scale: 0.5, zero_point: 100}, data: [[[[104]]]]}]
    golden: {dtype: uint8, quant: {scale: 0.5, zero_point: 100}, data: [[[[102]]]]}

  # WRONG: OpenVINO gives [2, 3] (it puts the odd pad at the start). Text: with SAME_UPPER it goes at the end.
  - name: convtranspose_same_upper_output_shape
    op: ConvTranspose
    attrs: {output_shape: [2], auto_pad: SAME_UPPER}
    inputs: [[[[1]]], [[[1, 2, 3]]]]
    golden: [[[1, 2]]]

  # WRONG: OpenVINO transforms axis 1 (it does not read the operand `axis`). Text: from opset 20 the axis is an operand.
  - name: dft_axis_operand
    op: DFT
    inputs: [[[[1, 0]], [[2, 0]]], null, {dtype: int64, data: 0}]
    golden: [[[3, 0]], [[-1, 0]]]

  # WRONG: OpenVINO refuses one spatial axis. Text: X is N x C x D1 x ... x Dn.
  - {name: deformconv_1d, op: DeformConv, inputs: [[[[2]]], [[[3]]], [[[0]]]], golden: [[[6]]]}

  # WRONG: OpenVINO refuses it. Text: a repeated label that is not in the result is summed along the diagonal.
  - {name: einsum_trace, op: Einsum, attrs: {equation: ii}, inputs: [[[1, 2], [3, 4]]], golden: {data: 5}}

  # WRONG: OpenVINO refuses it. Text: the indices need only have the rank of the data.
  - {name: gatherelements_fewer_columns, op: GatherElements, inputs: [[[1, 2], [3, 4]], [[1]]], golden: [[3]]}

  # WRONG: OpenVINO gives 0.087 (its coefficients are 25 / 46 and 21 / 46, whatever is given). Text: the end is alpha - beta.
  - name: hamming_alpha
    op: HammingWindow
    opset: 29
    attrs: {alpha: 0.75, beta: 0.25}
    inputs: [{dtype: int64, data: 2}]
    golden: [0.5, 1]

  # WRONG: OpenVINO gives 0.5 (it truncates bias to an integer). Text: x / (bias + alpha x x) ** beta.
  - {name: lrn_fractional_bias, op: LRN, attrs: {size: 1, alpha: 1, beta: 1, bias: 1.5}, inputs: [[[[[1]]]]], golden: [[[[0.4]]]]}

  # WRONG: OpenVINO gives the wrong channel its scale, or refuses it (it reads w_scale along axis 1, and takes only one
  # scale in QLinearMatMul). Text: there is one for each output channel.
  - name: qlinearconv_scale_by_channel
    op: QLinearConv
    inputs: [{dtype: int8, data: [[[4]]]}, 1, &zero {dtype: int8, data: 0}, {dtype: int8, data: [[[1]], [[1]]]}, [1, 2],
             {dtype: int8, data: [0, 0]}, 1, *zero]
    golden: {dtype: int8, data: [[[4], [8]]]}

  # WRONG: OpenVINO refuses it. Text: the last block may be short.
  - name: quantize_short_last_block
    op: QuantizeLinear
    attrs: {axis: 1, block_size: 2}
    inputs: [[[2, 4, 8]], [[1, 2]]]
    golden: {dtype: uint8, data: [[2, 4, 4]]}

  # WRONG: OpenVINO gives [5, 6, 7]. Text: the length is max(ceil((limit - start) / delta), 0).
  - {name: range_is_empty, op: Range, inputs: [5, 2, 1], golden: {shape: [0], data: []}}

  # WRONG: OpenVINO gives -3.4028235e+38. Text: the maximum of no values is minus infinity.
  - {name: reducemax_of_nothing, op: ReduceMax, inputs: [{shape: [0], data: []}], golden: [-.inf]}

  # WRONG: OpenVINO gives 14.2 for the last element (exclude_outside has no effect).
  # Text: the weights of taps outside are 0, and the rest sum to 1.
  - name: resize_exclude_outside
    op: Resize
    attrs: {mode: cubic, exclude_outside: 1, coordinate_transformation_mode: asymmetric}
    inputs: {X: [[[[0, 13]]]], sizes: [1, 1, 1, 4]}
    golden: [[[[0, 6.5, 13, 15.4375]]]]

  # WRONG: OpenVINO gives 2 (it takes the largest of the interpolated samples). Text: as onnxruntime and ONNX's reference
  # have it, the largest of the weighted corners.
  - name: roialign_max
    lint: {fault: it shows one engine's fault}
    op: RoiAlign
    attrs: {mode: max, sampling_ratio: 1}
    inputs: [[[[[1, 3]]]], [[0.5, 0, 1.5, 1]], [0]]
    golden: [[[[1.5]]]]

  # WRONG: OpenVINO drops the last element (its length overflows). Text: INT_MAX slices to the end.
  - name: slice_to_int64_max_by_2
    op: Slice
    inputs: [[1, 2, 3], [0], [9223372036854775807], [0], [2]]
    golden: [1, 3]

  # WRONG: OpenVINO drops the second box (it suppresses at the threshold). Text: only an overlap above it suppresses.
  - name: suppression_at_no_overlap
    op: NonMaxSuppression
    inputs: [[[[0, 0, 1, 1], [2, 2, 3, 3]]], [[[0.9, 0.8]]], [2], [0]]
    golden: {dtype: int64, data: [[0, 0, 0], [0, 0, 1]]}

  # WRONG: OpenVINO pads with 0 (it loses a value that another op has made).
  - name: pad_with_a_computed_value
    inputs: {x: [1], pads: {dtype: int64, data: [0, 1], const: true}, v: [5], scalar: {dtype: int64, shape: [0], data: [], const: true}}
    graph:
      - {op: Reshape, inputs: [v, scalar], outputs: [value]}
      - {op: Pad, inputs: [x, pads, value], outputs: [y]}
    golden: {y: [1, 5]}

  # WRONG: OpenVINO gives 0 (it adds 32768 in float32 before it rounds, which also moves ties).
  - name: quantize_int16_near_a_tie
    lint: {ties: it shows one engine's fault}
    op: QuantizeLinear
    inputs: [[0.501], 1, {dtype: int16, data: 0}]
    golden: {dtype: int16, data: [1]}

  # WRONG: OpenVINO gives 5 (it moves the limit onto the stored integers, and truncates it). The nearest to 5.75 is 6.
  - name: clip_quantised_limit
    lint: {ties: it shows one engine's fault}
    op: Clip
    inputs: [{dtype: uint8, quant: {scale: 1}, data: [9]}, {data: 0, const: true}, {data: 5.75, const: true}]
    golden: {dtype: uint8, quant: {scale: 1}, data: [6]}

  # WRONG: OpenVINO gives [[1, 1], [2, 2]] (fused into a reduction that drops its axis, the bias runs along the wrong one).
  - name: reducesum_then_add
    inputs: {x: {shape: [2, 2, 2], fill: 0}, axes: {dtype: int64, data: [2], const: true}, b: {data: [1, 2], const: true}}
    graph:
      - {op: ReduceSum, attrs: {keepdims: 0}, inputs: [x, axes], outputs: [sum]}
      - {op: Add, inputs: [sum, b], outputs: [y]}
    golden: {y: [[1, 2], [1, 2]]}

  # WRONG: OpenVINO gives 0 for a 2 (from five rows on, it misreads int4 weights whose rows have an odd length).
  - name: gemm_int4_odd_rows
    op: Gemm
    attrs: {transB: 1}
    inputs:
      - {dtype: int8, quant: {scale: 1}, shape: [5, 17], fill: 1}
      - dtype: int4
        quant: {scale: 1}
        const: true
        data: [[1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2]]
    golden: {dtype: float32, data: [[1, 2], [1, 2], [1, 2], [1, 2], [1, 2]]}

  # WRONG: OpenVINO gives [2, 10], as if both halves of a byte were the low one (only when the MatMul follows).
  # The byte 0x9A unpacks to 10 and 9, which less 8 are 2 and 1.
  - name: matmul_of_unpacked_weights
    inputs:
      x: [[1, 1]]
      packed: {dtype: uint8, shape: [2, 1, 1], fill: 154, const: true}
      shifts: {dtype: uint8, data: [0, 4], const: true}
      mask: {dtype: uint8, data: 15, const: true}
      shape: {dtype: int64, data: [2, 2], const: true}
      zero: {data: 8, const: true}
      scales: {data: [[0, 1], [2, 3]], const: true}
    graph:
      - {op: BitShift, attrs: {direction: RIGHT}, inputs: [packed, shifts], outputs: [shifted]}
      - {op: BitwiseAnd, inputs: [shifted, mask], outputs: [halves]}
      - {op: Reshape, inputs: [halves, shape], outputs: [codes]}
      - {op: Cast, attrs: {to: float32}, inputs: [codes], outputs: [floats]}
      - {op: Sub, inputs: [floats, zero], outputs: [centred]}
      - {op: Mul, inputs: [centred, scales], outputs: [rows]}
      - {op: Transpose, inputs: [rows], outputs: [w]}
      - {op: MatMul, inputs: [x, w], outputs: [y]}
    golden: {y: [[1, 7]]}

  # WRONG: OpenVINO gives about 0.1 (it adds an epsilon to the norm). Text: there is none.
  - {name: lpnormalization_of_tiny_values, lint: {fault: it shows one engine's fault},
     op: LpNormalization, attrs: {p: 1}, inputs: [[1.0e-8]], golden: [1]}

  # WRONG: OpenVINO gives [1, 1, 2, 3, 3]. Text: nearest takes the pixel at floor(x / scale).
  - {name: upsample_rounds_down, op: Upsample, opset: 9, inputs: [[[[[1, 2, 3]]]], [1, 1, 1, 1.7]], golden: [[[[1, 1, 2, 2, 3]]]]}
