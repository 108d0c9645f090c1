# Cases on which an engine is wrong, from `vxcheck fuzz`. Goldens follow the ONNX operator text.
# Seen on x86-64 with onnxruntime 1.32.0, torch 2.13.0 and OpenVINO 2026.5.1.
tags: [faults]
cases:
  # WRONG: onnxruntime gives shape [1, 1, 2] (auto_pad ignores the dilation, as it does in the other pools).
  # Text: SAME_* with stride 1 keeps the length; pads are 1 and 1.
  - name: lppool_same_upper_dilated
    op: LpPool
    attrs: {kernel_shape: [2], dilations: [2], auto_pad: SAME_UPPER, p: 1}
    inputs: [[[[1, 2, 4]]]]
    golden: {data: [[[2, 5, 2]]]}

  # WRONG: onnxruntime gives -4096 (once its optimiser has fused the constant weights, the small operand is lost).
  # The real values are (1 / 512) * 2 - 2 * 4, which is -4094 steps of 1 / 512.
  - name: matmul_int16_by_constant_int8
    op: MatMul
    inputs:
      - {dtype: int16, quant: {scale: 0.001953125}, data: [[1, -1024]]}
      - {dtype: int8, quant: {scale: 0.5}, data: [[4], [8]], const: true}
    golden: {dtype: int16, quant: {scale: 0.001953125}, data: [[-4094]]}

  # WRONG: onnxruntime refuses it (its optimiser makes a QuantizeLinear whose zero point is uint8 and result int8).
  - name: int8_stack_of_a_constant
    op: timvx.Stack
    attrs: {axis: 0}
    inputs:
      - {dtype: int8, quant: {scale: 0.125}, data: [1, 2]}
      - {dtype: int8, quant: {scale: 0.125}, data: [-8, 5], const: true}
    golden: {dtype: int8, shape: [2, 2], quant: {scale: 0.125}, data: [1, -8, 2, 5]}

  # WRONG: onnxruntime refuses a zero point for each row, as it does in QLinearMatMul.
  # Text: for A of shape [M, K], the zero point may be a vector of M elements.
  - name: matmulinteger_zero_point_by_row
    op: MatMulInteger
    inputs: [{dtype: uint8, data: [[2], [7]]}, {dtype: uint8, data: [[3]]}, {dtype: uint8, data: [3, 2]}]
    golden: {data: [[-3], [15]]}

  # WRONG: onnxruntime refuses any rank but 4. Text: X is N x C x D1 x ... x Dn.
  - name: lrn_rank_3
    op: LRN
    attrs: {size: 1, alpha: 1, beta: 1}
    inputs: [[[[1], [2]]]]
    golden: {data: [[[0.5], [0.4]]]}

  # WRONG: onnxruntime and OpenVINO refuse it (the pads leave no output). Text: given output_shape, pads are ignored.
  - name: maxunpool_output_shape_overrides_pads
    op: MaxUnpool
    attrs: {kernel_shape: [2], pads: [1, 1]}
    inputs: [[[[5]]], [[[1]]], [1, 1, 2]]
    golden: {data: [[[0, 5]]]}
    lint: {fault: the pads must have no effect here}

  # WRONG: onnxruntime accepts the types, and then stops at a failed type check. Text: every mode takes integers.
  - name: resize_cubic_int32
    op: Resize
    attrs: {mode: cubic}
    inputs: {X: {dtype: int32, data: [[-2]]}, sizes: [2, 2]}
    golden: {data: [[-2, -2], [-2, -2]]}
    lint: {fault: the fault is that the case is refused}

  # WRONG: onnxruntime refuses a sequence of no steps. The text sets no least length.
  - name: causal_conv_of_no_steps
    op: CausalConvWithState
    opset: 27
    inputs: [{shape: [1, 1, 0], data: []}, [[[2, 3]]], null, [[[7]]]]
    golden: [{shape: [1, 1, 0], data: []}, {data: [[[7]]]}]

  # WRONG: onnxruntime gives 16777216 (it computes integers in float32).
  - name: shrink_int32_above_2_pow_24
    op: Shrink
    attrs: {lambd: 1.5}
    inputs: [{dtype: int32, data: [16777217, 1, -3]}]
    golden: {data: [16777217, 0, -3]}

  # WRONG: onnxruntime gives 0.5 (it takes alpha to be 0).
  # Text: an activation's defaults are those of the op of its name, and ThresholdedRelu's alpha is 1.
  - name: rnn_thresholdedrelu_default_alpha
    op: RNN
    attrs: {hidden_size: 1, activations: [ThresholdedRelu]}
    inputs: [{shape: [1, 2, 1], data: [0.25, 2]}, [[[2]]], [[[1]]]]
    golden: {shape: [1, 1, 2, 1], data: [0, 4]}

  # WRONG: onnxruntime refuses it. Text: the minimum of no values is the largest value of the type.
  - name: reducemin_of_no_booleans
    op: ReduceMin
    inputs: [{dtype: bool, shape: [0], data: []}]
    golden: {data: [true]}

  # WRONG: onnxruntime gives [1, 2] (it ignores the zero point).
  # Text: a zero point is unusual for float8, but the formula stays the same.
  - name: quantize_float8_zero_point
    op: QuantizeLinear
    inputs: [{dtype: float16, data: [2, 4]}, {dtype: float16, data: [2]}, {dtype: float8_e5m2, data: [1]}]
    golden: {dtype: float8_e5m2, data: [2, 3]}

  # WRONG: onnxruntime gives NaN for the first element.
  # Text: without saturation, a value that rounds past the largest float8_e5m2 is infinite.
  - name: cast_overflows_float8_e5m2
    op: Cast
    attrs: {to: float8_e5m2, saturate: 0}
    inputs: [{dtype: float16, data: [-65504, 2.25]}]
    golden: {dtype: float8_e5m2, data: [-inf, 2]}

  # WRONG: onnxruntime stops at a failed type check. Text: as in NumPy, a sum of no products is 0.
  - name: matmul_uint32_of_no_terms
    op: MatMul
    inputs: [&none {dtype: uint32, shape: [0], data: []}, *none]
    golden: {shape: [], data: [0]}
    lint: {zeros: the fault is that the case is refused}

  # WRONG: torch on the CPU gives NaN (1 / sqrt(epsilon) overflows float16).
  # Text: x - mean is 0, so the result is the bias.
  - name: instancenorm_float16_constant
    op: InstanceNormalization
    attrs: {epsilon: 1e-12}
    inputs:
      - {dtype: float16, shape: [1, 2, 2], fill: 1}
      - {dtype: float16, data: [1, 2]}
      - {dtype: float16, data: [4, 8]}
    golden: {data: [[[4, 4], [8, 8]]]}
    lint: {fault: the fault is the NaN}

  # WRONG: torch on the CPU gives 0.12305 (it rounds each partial product to bfloat16). The product is 0.123647.
  - name: reduceprod_bfloat16
    op: ReduceProd
    inputs: [{dtype: bfloat16, data: [1.046875, -0.53515625, -0.220703125]}]
    golden: {data: [0.12353515625]}

  # WRONG: OpenVINO gives 654564544 (integers pass through float32).
  - name: div_int32_above_2_pow_24
    op: Div
    inputs: [{dtype: int32, data: [1309129090, 6]}, {dtype: int32, data: [2, 2]}]
    golden: {data: [654564545, 3]}

  # WRONG: OpenVINO gives 255 (it saturates). Text: the bits move left, so the highest one is lost.
  - name: bitshift_drops_the_high_bit
    op: BitShift
    attrs: {direction: LEFT}
    inputs: [{dtype: uint8, data: [205, 3]}, {dtype: uint8, data: [1, 1]}]
    golden: {data: [154, 6]}

  # WRONG: OpenVINO gives the scalar. Text: operands broadcast as in NumPy, so an empty one empties the result.
  - name: sum_with_an_empty_constant
    op: Sum
    inputs: [-2, {shape: [0], data: [], const: true}]
    golden: {shape: [0], data: []}

  # WRONG: OpenVINO refuses it when the axis is negative. Text: where the parts cannot be equal, the last is smaller.
  - name: split_unevenly
    op: Split
    attrs: {num_outputs: 2, axis: -1}
    inputs: [[1, 2, 3]]
    golden: [{data: [1, 2]}, {data: [3]}]

  # WRONG: OpenVINO gives NaN for the first element. Text: y is x where x > alpha, and 0 otherwise.
  - name: thresholdedrelu_of_minus_infinity
    op: ThresholdedRelu
    inputs: [[-inf, 2]]
    golden: {data: [0, 2]}

  # WRONG: onnxruntime 1.32.0 gives 0.
  # Text: the input 6 is clipped to 0.5, and a recurrent op's ThresholdedRelu is x where x >= alpha.
  - name: rnn_thresholdedrelu_at_alpha
    op: RNN
    attrs: {hidden_size: 1, activations: [ThresholdedRelu], activation_alpha: [0.5], clip: 0.5}
    inputs: [{shape: [1, 1, 1], data: [3]}, {shape: [1, 1, 1], data: [2]}, {shape: [1, 1, 1], data: [0]}]
    golden: [{shape: [1, 1, 1, 1], data: [0.5]}]

  # WRONG: onnxruntime gives NaN (it takes the variance as E[x^2] - E[x]^2, which comes out negative).
  # Text: x - mean is 0, so the result is the bias.
  - name: groupnorm_of_a_constant
    op: GroupNormalization
    attrs: {num_groups: 1}
    inputs: [{shape: [1, 1, 300], fill: 7.3}, [1], [2]]
    golden: {shape: [1, 1, 300], fill: 2}
    lint: {fault: every attribute gives the bias for a constant}

  # WRONG: onnxruntime gives -1.0000001, which no tanh reaches.
  - name: tanh_past_one
    op: Tanh
    inputs: [[-8.536198]]
    golden: {data: [-0.99999992]}

  # WRONG: torch gives inf for whole vectors (it multiplies x by 1 + erf, which is 2, before it halves).
  - name: gelu_near_overflow
    op: Gelu
    inputs: [{shape: [17], fill: 3e38}]
    golden: {shape: [17], fill: 3e38}
    lint: {copy: large values are the function's fixed points}

  # WRONG: torch gives inf (it sums the float16 losses before it divides). Text: both losses, and their mean, are 40000.
  - name: cross_entropy_float16_mean
    op: SoftmaxCrossEntropyLoss
    inputs: [{dtype: float16, data: [[0, 40000], [0, 40000]]}, [0, 0]]
    golden: {data: 40000}

  # WRONG: onnxruntime gives -2 (its optimiser quantises a float bias to int32, in steps of the two scales, and overflows).
  - name: conv_bias_past_int32
    op: Conv
    inputs:
      - {dtype: int16, quant: {scale: 1}, data: [[[0]]]}
      - {dtype: int8, quant: {scale: 1}, data: [[[1]]], const: true}
      - {data: [8589934592], const: true}
    golden: {dtype: int16, quant: {scale: 1073741824}, data: [[[8]]]}

  # WRONG: OpenVINO loses the low bits (it sums in float32). The sum is 515 * 255 * 255.
  - name: matmulinteger_above_2_pow_24
    op: MatMulInteger
    inputs: [{dtype: uint8, shape: [1, 515], fill: 255}, {dtype: uint8, shape: [515, 1], fill: 255}]
    golden: {data: [[33487875]]}

  # WRONG: OpenVINO refuses it (its own constant for alpha is float32).
  - name: celu_float16
    op: Celu
    inputs: [{dtype: float16, data: [-1, 2]}]
    golden: {data: [-0.632, 2]}
