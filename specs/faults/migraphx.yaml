# Cases on which MIGraphX is wrong, on its target `ref`. Goldens are model-derived from the ONNX operator text.
tags: [faults]
cases:
  # WRONG: MIGraphX gives 0 for NaN, as do Max, Min, Clip, Celu and HardSigmoid.
  # Text: as NumPy's maximum, which keeps a NaN.
  - {name: relu_of_nan, lint: {copy: it shows one engine's fault},
     op: Relu, inputs: [[.nan, 1]], golden: [.nan, 1]}

  # WRONG: MIGraphX gives false (it compares floats by their distance, which is NaN for two infinities).
  - {name: equal_infinities, op: Equal, inputs: [[.inf], [.inf]], golden: {dtype: bool, data: [1]}}

  # WRONG: MIGraphX gives true (it computes not less, and LessOrEqual as not greater). Text: Greater or Equal.
  - {name: nan_is_not_greater_or_equal, lint: {fault: it shows one engine's fault, zeros: it shows one engine's fault},
     op: GreaterOrEqual, inputs: [[.nan], [1]], golden: {dtype: bool, data: [0]}}

  # WRONG: MIGraphX gives false (it converts to an integer first). Text: all but zero is true.
  - {name: cast_fraction_to_bool, op: Cast, attrs: {to: bool}, inputs: [[0.25]], golden: {data: [1]}}

  # WRONG: MIGraphX gives 65504 (every conversion clamps to the finite range). Text: an infinity stays one.
  - {name: cast_infinity_to_float16, op: Cast, attrs: {to: float16}, inputs: [[.inf]], golden: {data: [.inf]}}

  # WRONG: MIGraphX gives inf (it computes log(1 + exp(x)) as written; ReduceLogSumExp overflows likewise).
  - {name: softplus_overflows, lint: {copy: it shows one engine's fault},
     op: Softplus, inputs: [[100]], golden: [100]}

  # WRONG: MIGraphX gives -inf (it takes the logarithm of a softmax that has underflowed).
  - {name: logsoftmax_underflows, lint: {copy: it shows one engine's fault},
     op: LogSoftmax, inputs: [[0, -200]], golden: [0, -200]}

  # WRONG: MIGraphX gives 0 (it adds and subtracts alpha exp(x), which swamps x; its default constants also have only
  # six digits). Text: gamma x, for x above 0.
  - {name: selu_cancels, op: Selu, attrs: {gamma: 2}, inputs: [[30]], golden: [60]}

  # WRONG: MIGraphX gives inf (it squares in float16, which also costs precision). The norm is 500.
  - name: reducel2_float16_overflows
    op: ReduceL2
    inputs: [{dtype: float16, data: [300, 400]}]
    golden: {dtype: float16, data: [500]}

  # WRONG: MIGraphX gives 9007199254740992 (integers pass through float64, as they do in Mod).
  - name: matmul_int64_above_2_pow_53
    lint: {fault: it shows one engine's fault, copy: it shows one engine's fault}
    op: MatMul
    inputs: [{dtype: int64, data: [[9007199254740993]]}, {dtype: int64, data: [[1]]}]
    golden: {dtype: int64, data: [[9007199254740993]]}

  # WRONG: MIGraphX gives 127 (it takes a missing uint8 zero point to be 128, as it does in ConvInteger). Text: it is 0.
  - name: matmulinteger_default_zero_point
    op: MatMulInteger
    inputs: [{dtype: uint8, data: [[255]]}, {dtype: int8, data: [[1]]}]
    golden: {dtype: int32, data: [[255]]}

  # WRONG: MIGraphX refuses it, and with other shapes gives wrong sums (it multiplies the zero points, not the operands).
  - name: matmulinteger_zero_points
    op: MatMulInteger
    inputs: [{dtype: int8, data: [[5]]}, {dtype: int8, data: [[3]]}, {dtype: int8, data: 1}, {dtype: int8, data: 1}]
    golden: {dtype: int32, data: [[8]]}

  # WRONG: MIGraphX gives 8 (it adds the bias as a real value). Text: the bias has the scale x_scale * w_scale.
  - name: qlinearconv_bias_scale
    op: QLinearConv
    inputs: [&zeros {dtype: int8, data: [[[0]]]}, 0.5, &zero {dtype: int8, data: 0}, *zeros, 0.5, *zero, 1, *zero,
             {dtype: int32, data: [8]}]
    golden: {dtype: int8, data: [[[2]]]}

  # WRONG: MIGraphX refuses operands of different ranks. Text: it behaves as NumPy's matmul.
  - name: qlinearmatmul_broadcasts
    op: QLinearMatMul
    inputs: [{dtype: int8, data: [[[2]]]}, 1, *zero, {dtype: int8, data: [[3]]}, 1, *zero, 1, *zero]
    golden: {dtype: int8, data: [[[6]]]}

  # WRONG: MIGraphX refuses it, as it does in QuantizeLinear (its limit divides by the number of blocks less 1).
  # Text: the last block may be short.
  - name: dequantize_one_block
    op: DequantizeLinear
    attrs: {axis: 1, block_size: 4}
    inputs: [{dtype: int8, data: [[1, 2], [3, 4]]}, [[2], [3]]]
    golden: [[2, 4], [9, 12]]

  # WRONG: MIGraphX gives float32 (output_dtype has no effect).
  - name: dequantize_output_dtype
    op: DequantizeLinear
    opset: 23
    attrs: {output_dtype: float16}
    inputs: [{dtype: int8, data: [1]}, 2]
    golden: {dtype: float16, data: [2]}

  # WRONG: MIGraphX gives the scale and the zero point the shape [1, 1]. Text: they are scalars.
  - name: dynamic_quantize_gives_scalars
    op: DynamicQuantizeLinear
    inputs: [[[0, 255]]]
    golden: [{dtype: uint8, data: [[0, 255]]}, {data: 1}, {dtype: uint8, data: 0}]

  # WRONG: MIGraphX gives [0.5, 0.4] (it carries each channel's scale into the next one's sum, in float32).
  # Text: x / (bias + alpha x x) ** beta, for each channel.
  - name: lrn_channels_are_independent
    op: LRN
    attrs: {size: 1, alpha: 1, beta: 1}
    inputs: [[[[[1]], [[1]]]]]
    golden: [[[[0.5]], [[0.5]]]]

  # WRONG: MIGraphX gives one output, from the running statistics (training_mode has no effect).
  - name: batchnorm_training_mode
    lint: {fault: it shows one engine's fault}
    op: BatchNormalization
    attrs: {training_mode: 1, epsilon: 0, momentum: 0}
    inputs: [[[1], [3]], [1], [0], [0], [4]]
    golden: [{data: [[-1], [1]]}, {data: [2]}, {data: [1]}]

  # WRONG: MIGraphX refuses a scale of lower rank than the normalised axes. Text: it need only broadcast to X.
  - name: layernorm_scale_broadcasts
    lint: {fault: it shows one engine's fault}
    op: LayerNormalization
    attrs: {axis: 1, epsilon: 0}
    inputs: [[[[1, 3], [1, 3], [1, 3]]], [1, 2]]
    golden: [[[-1, 2], [-1, 2], [-1, 2]]]

  # WRONG: MIGraphX refuses it. Text: in opset 18 the scale and the bias have one value for each group.
  - name: groupnorm_18_scale_by_group
    lint: {fault: it shows one engine's fault}
    op: GroupNormalization
    opset: 18
    attrs: {num_groups: 1, epsilon: 0}
    inputs: [[[[1], [3]]], [2], [0]]
    golden: [[[-2], [2]]]

  # WRONG: MIGraphX refuses it (it wants all axes but one). Text: any axes may be given.
  - name: mvn_over_one_axis
    op: MeanVarianceNormalization
    attrs: {axes: [2]}
    inputs: [[[[1, 3]]]]
    golden: [[[-1, 1]]]

  # WRONG: MIGraphX gives [-1, 1] (epsilon has no effect). Text: it is added to the standard deviation.
  - name: mvn_epsilon
    op: MeanVarianceNormalization
    opset: 29
    attrs: {axes: [1], epsilon: 1}
    inputs: [[[1, 3]]]
    golden: [[-0.5, 0.5]]

  # WRONG: MIGraphX refuses scores of rank 3 or more, as it does in SoftmaxCrossEntropyLoss. Text: N x C x D1 x ... x Dk.
  - name: nll_rank_3
    op: NegativeLogLikelihoodLoss
    attrs: {reduction: none}
    inputs: [[[[1, 2, 3], [4, 5, 6]]], [[0, 1, 0]]]
    golden: [[-1, -5, -3]]

  # WRONG: MIGraphX gives log_prob the shape [1]. Text: it has the shape of the scores.
  - name: cross_entropy_log_prob
    op: SoftmaxCrossEntropyLoss
    inputs: [[[0, 0]], [0]]
    golden: [{data: 0.6931472}, {data: [[-0.6931472, -0.6931472]]}]

  # WRONG: MIGraphX gives -0.01 (activation_alpha has no effect, in GRU and LSTM too).
  - name: rnn_activation_alpha
    op: RNN
    attrs: {hidden_size: 1, activations: [LeakyRelu], activation_alpha: [0.5]}
    inputs: [[[[-1]]], [[[1]]], [[[0]]]]
    golden: [{data: [[[[-0.5]]]]}, {data: [[[-0.5]]]}]

  # WRONG: MIGraphX gives no Indices.
  - name: maxpool_indices
    op: MaxPool
    attrs: {kernel_shape: [2]}
    inputs: [[[[1, 2]]]]
    golden: [{data: [[[2]]]}, {dtype: int64, data: [[[1]]]}]

  # WRONG: MIGraphX refuses it, or aborts (it adds a window that lies wholly in the padding, with ceil_mode or by making
  # uneven pads even). Text: a window must begin before the trailing pad.
  - name: averagepool_adds_an_empty_window
    lint: {fault: it shows one engine's fault}
    op: AveragePool
    attrs: {kernel_shape: [2], strides: [4], pads: [0, 1], ceil_mode: 1}
    inputs: [[[[1, 3, 5, 7]]]]
    golden: [[[2]]]

  # WRONG: MIGraphX refuses one spatial axis unless strides, pads and dilations are all given.
  - {name: convtranspose_1d, op: ConvTranspose, inputs: [[[[1, 2]]], [[[3]]]], golden: [[[3, 6]]]}

  # WRONG: MIGraphX gives 0 for the last element (it crops the pad, and then appends output_padding as zeros).
  # Text: output_padding lengthens the result, here by what the pad took.
  - name: convtranspose_output_padding_is_computed
    lint: {copy: it shows one engine's fault}
    op: ConvTranspose
    attrs: {strides: [1, 2], pads: [0, 0, 0, 1], output_padding: [0, 1]}
    inputs: [[[[[1]]]], [[[[2, 3]]]]]
    golden: [[[[2, 3]]]]

  # WRONG: MIGraphX aborts, or damages its heap, when a fed axis is negative. Text: it counts from the back.
  - {name: reducesum_fed_negative_axis, op: ReduceSum, inputs: [[[1, 2], [3, 4]], [-1]], golden: [[3], [7]]}

  # WRONG: MIGraphX refuses a fed shape that holds 0, and runs out of memory on -1. Text: 0 keeps the length.
  - {name: reshape_fed_zero, op: Reshape, inputs: [[[1, 2]], [0, 2]], golden: [[1, 2]]}

  # WRONG: MIGraphX gives 2 (a negative index is added to the flat offset; ScatterND aborts on one).
  # Text: it counts from the back of its own axis.
  - name: gatherelements_negative_index
    op: GatherElements
    attrs: {axis: 1}
    inputs: [[[1, 2], [3, 4]], [[0], [-1]]]
    golden: [[1], [4]]

  # WRONG: MIGraphX aborts on an index that is out of range, and runs invalid cases of Resize, Tile and TopK.
  # Text: it is an error.
  - {name: gather_out_of_range, op: Gather, inputs: [[1, 2], [3]], golden: rejected}

  # WRONG: MIGraphX refuses it; with other pads it hangs, or writes outside its output. Text: a negative pad crops.
  - {name: pad_crops, lint: {fault: it shows one engine's fault},
     op: Pad, attrs: {mode: reflect}, inputs: [[1, 2, 3], [-1, 0]], golden: [2, 3]}

  # WRONG: MIGraphX refuses it (it looks for axes by the number of operands, and takes the value for them).
  - name: pad_reflect_with_a_value
    op: Pad
    attrs: {mode: reflect}
    inputs: [[[1, 2]], [0, 1, 0, 0], 0]
    golden: [[2, 1, 2]]

  # WRONG: MIGraphX gives -1 (it folds the Pad into the pool, whose padding does not count). The pad is a 0.
  - name: pad_into_maxpool
    lint: {zeros: it shows one engine's fault}
    inputs: {x: [[[[-1]]]], pads: {dtype: int64, data: [0, 0, 1, 1, 0, 0, 1, 1], const: true}}
    graph:
      - {op: Pad, inputs: [x, pads], outputs: [padded]}
      - {op: MaxPool, attrs: {kernel_shape: [3, 3]}, inputs: [padded], outputs: [y]}
    golden: {y: [[[[0]]]]}

  # WRONG: MIGraphX gives NaN (it multiplies by a mask). Text: the other elements are 0.
  - {name: trilu_of_infinity, op: Trilu, inputs: [[[1, 2], [.inf, 4]]], golden: [[1, 2], [0, 4]]}

  # WRONG: MIGraphX pads the result with zeros to its largest size, as it does for NonMaxSuppression.
  - {name: nonzero_length, op: NonZero, inputs: [[0, 5, 0]], golden: {dtype: int64, data: [[1]]}}

  # WRONG: MIGraphX aborts (its result has room for the boxes of only one class).
  - name: suppression_of_two_classes
    op: NonMaxSuppression
    inputs: [[[[0, 0, 1, 1]]], [[[1], [1]]], [1]]
    golden: {dtype: int64, data: [[0, 0, 0], [0, 1, 0]]}

  # WRONG: MIGraphX refuses it (`axes` has no effect).
  - {name: resize_axes, op: Resize, attrs: {axes: [1]}, inputs: {X: [[1, 2]], sizes: [4]}, golden: [[1, 1, 2, 2]]}

  # WRONG: MIGraphX gives [0, 0, 8] (its weights have the operand's type).
  - name: resize_linear_uint8
    lint: {fault: it shows one engine's fault}
    op: Resize
    attrs: {mode: linear, coordinate_transformation_mode: align_corners}
    inputs: {X: {dtype: uint8, data: [0, 8]}, sizes: [3]}
    golden: {dtype: uint8, data: [0, 4, 8]}

  # WRONG: MIGraphX gives [0, 1, 3, 4] (it takes Resize's half-pixel default). Text: the source is at x / scale.
  - {name: upsample_is_asymmetric, op: Upsample, opset: 9, attrs: {mode: linear}, inputs: [[0, 4], [2]], golden: [0, 2, 4, 4]}

  # WRONG: MIGraphX refuses cubic with two channels. Text: X is N x C x H x W.
  - name: gridsample_cubic_channels
    lint: {fault: it shows one engine's fault}
    op: GridSample
    attrs: {mode: cubic, align_corners: 1}
    inputs: [[[[[1, 2]], [[3, 4]]]], [[[[1, 0]]]]]
    golden: [[[[2]], [[4]]]]

  # WRONG: MIGraphX refuses linear in any type but float32.
  - name: gridsample_linear_float64
    op: GridSample
    inputs: [{dtype: float64, data: [[[[2]]]]}, {dtype: float64, data: [[[[0, 0]]]]}]
    golden: {dtype: float64, data: [[[[2]]]]}

  # WRONG: MIGraphX gives 1 (it widens a region to one pixel). Text: only output_half_pixel does that.
  - name: roialign_tiny_region
    lint: {fault: it shows one engine's fault}
    op: RoiAlign
    attrs: {sampling_ratio: 1}
    inputs: [[[[[0, 2]]]], [[0.5, 0, 1, 1]], [0]]
    golden: [[[[0.5]]]]

  # WRONG: MIGraphX gives 0.10000002 (it computes float64 coordinates in float32).
  - name: roialign_float64
    lint: {fault: it shows one engine's fault}
    op: RoiAlign
    attrs: {sampling_ratio: 1}
    inputs: [{dtype: float64, data: [[[[0, 1]]]]}, {dtype: float64, data: [[0.1, 0, 1.1, 1]]}, [0]]
    golden: {dtype: float64, data: [[[[0.1]]]]}

  # WRONG: MIGraphX gives [2, 0] (it folds the Pad into the convolution, and loses its value and the Conv's own pads).
  - name: pad_into_conv
    inputs:
      x: [[[[1]]]]
      pads: {dtype: int64, data: [0, 0, 0, 0, 0, 0, 1, 0], const: true}
      value: {data: 5, const: true}
      w: [[[[2]]]]
    graph:
      - {op: Pad, inputs: [x, pads, value], outputs: [padded]}
      - {op: Conv, inputs: [padded, w], outputs: [y]}
    golden: {y: [[[[2], [10]]]]}

  # WRONG: MIGraphX refuses it. Text: an empty shape makes a scalar.
  - name: reshape_to_a_scalar
    op: Reshape
    inputs: [[7], {dtype: int64, shape: [0], data: [], const: true}]
    golden: {data: 7}

  # WRONG: MIGraphX gives the pixels of x in their old order (its Resize ignores the strides of a transposed operand).
  - name: resize_of_a_transpose
    inputs: {x: [[1, 2], [3, 4]], sizes: {dtype: int64, data: [2, 4], const: true}}
    graph:
      - {op: Transpose, inputs: [x], outputs: [t]}
      - {op: Resize, inputs: [t, null, null, sizes], outputs: [y]}
    golden: {y: [[1, 1, 3, 3], [2, 2, 4, 4]]}

  # WRONG: MIGraphX gives [1, 2] (it keeps the start), and with other shapes damages its heap.
  # Text: unless auto_pad is SAME_UPPER, the odd pad goes at the start.
  - name: convtranspose_output_shape_crops
    op: ConvTranspose
    attrs: {output_shape: [1, 2]}
    inputs: [[[[[1]]]], [[[[1, 2, 3]]]]]
    golden: [[[[2, 3]]]]

  # WRONG: MIGraphX gives 5.2e-5 (it keeps the top bits of a subnormal float32, whatever the new exponent).
  - {name: cast_subnormal_to_float16, lint: {zeros: it shows one engine's fault},
     op: Cast, attrs: {to: float16}, inputs: [[1.0e-38]], golden: {data: [0]}}

  # WRONG: MIGraphX gives 0 (it truncates each product to bfloat16). The sum is 1.0625 * 1.0625 - 1.125 = 1 / 256.
  - name: conv_bfloat16_products
    op: Conv
    opset: 22
    inputs: [{dtype: bfloat16, data: [[[1.0625, 1.125]]]}, {dtype: bfloat16, data: [[[1.0625, -1]]]}]
    golden: {dtype: bfloat16, data: [[[0.00390625]]]}

  # WRONG: MIGraphX gives too large an InvStdDev (it has truncated epsilon to float16). Text: with stash_type 1, the
  # statistics are float32.
  - name: layernorm_float16_statistics
    op: LayerNormalization
    attrs: {epsilon: 0.1}
    inputs: [{dtype: float16, data: [[0, 0]]}, {dtype: float16, data: [1, 1]}]
    golden: [{dtype: float16, data: [[0, 0]]}, {data: [[0]]}, {data: [[3.1622777]]}]

  # WRONG: MIGraphX gives 64 (it reads an unsigned operand as signed).
  - {name: abs_uint8, lint: {copy: it shows one engine's fault},
     op: Abs, inputs: [{dtype: uint8, data: [192]}], golden: {dtype: uint8, data: [192]}}

  # WRONG: MIGraphX gives true (floats one step apart count as equal).
  - {name: equal_neighbours, lint: {zeros: it shows one engine's fault},
     op: Equal, inputs: [[1], [0.99999994]], golden: {dtype: bool, data: [0]}}

  # WRONG: MIGraphX gives float32. Text: Y has the type of X, whatever that of the parameters.
  - name: batchnorm_mixed_types
    lint: {fault: it shows one engine's fault}
    op: BatchNormalization
    attrs: {epsilon: 0}
    inputs: [{dtype: float16, data: [[3]]}, [1], [0], [1], [4]]
    golden: {dtype: float16, data: [[1]]}

  # WRONG: MIGraphX refuses it. Text: k may be any diagonal, and all other elements are 0.
  - {name: eyelike_diagonal_outside, lint: {zeros: it shows one engine's fault},
     op: EyeLike, attrs: {k: 1}, inputs: [[[5]]], golden: [[0]]}

  # WRONG: MIGraphX refuses it. Text: X may have any rank.
  - {name: layernorm_rank_1, op: LayerNormalization, attrs: {epsilon: 0}, inputs: [[1, 3], [1, 1]], golden: [-1, 1]}

  # WRONG: MIGraphX is far off (it takes the variance as the mean square less the squared mean, in the operand's type).
  - name: mvn_cancels
    op: MeanVarianceNormalization
    attrs: {axes: [1]}
    inputs: [{dtype: float16, data: [[10, 10.25]]}]
    golden: {dtype: float16, data: [[-1, 1]]}

  # WRONG: MIGraphX refuses it, as it does in ConvInteger (it takes an operand that is left out for one of another type).
  - name: matmulinteger_only_second_zero_point
    op: MatMulInteger
    inputs: [{dtype: uint8, data: [[2]]}, {dtype: uint8, data: [[5]]}, null, {dtype: uint8, data: 4}]
    golden: {dtype: int32, data: [[2]]}

  # WRONG: MIGraphX refuses it, and with other shapes rounds the result (it adds the divisor, and reduces again).
  # Text: from opset 28, fmod 0 takes floats.
  - {name: mod_of_floats, lint: {copy: it shows one engine's fault},
     op: Mod, opset: 28, inputs: [1, 2], golden: {data: 1}}

  # WRONG: MIGraphX aborts on an ignore_index outside the classes, as it does in SoftmaxCrossEntropyLoss.
  - name: nll_ignore_index_outside
    op: NegativeLogLikelihoodLoss
    attrs: {ignore_index: -1}
    inputs: [[[-2, -3], [-4, -5]], [0, 0]]
    golden: {data: 3}

  # WRONG: MIGraphX gives -2147483648 (each step is done in the integer type, as in ReduceLogSum, so exp(-3) is 0).
  - name: reducelogsumexp_int32
    lint: {copy: it shows one engine's fault}
    op: ReduceLogSumExp
    inputs: [{dtype: int32, data: [-3]}]
    golden: {dtype: int32, data: [-3]}

  # WRONG: MIGraphX gives shape [1] (it has no rank 0, so it also refuses ScatterND's scalar updates).
  - {name: unsqueeze_scalar, op: Unsqueeze, inputs: [7, [0, 1]], golden: [[7]]}

  # WRONG: MIGraphX divides by a scale of 0, and gives codes of 255. Right: onnxruntime.
  # Text: its formula is 0 / 0 here, so this golden is the convention of onnxruntime.
  - name: dynamic_quantize_zeros
    lint: {zeros: the input is zeros}
    op: DynamicQuantizeLinear
    inputs: [[0]]
    golden: [{dtype: uint8, data: [0]}, {data: 1}, {dtype: uint8, data: 0}]
