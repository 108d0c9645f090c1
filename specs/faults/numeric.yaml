# Elementwise, normalisation and reduction cases on which an engine is wrong. Goldens follow the ONNX operator text.
# Seen on x86-64 with onnxruntime 1.32.0, torch 2.13.0, OpenVINO 2026.5.1 and onnx.reference 1.24.0.
tags: [faults]
cases:
  # WRONG: onnxruntime refuses an even size. Text: the window is floor((size - 1) / 2) before and ceil after.
  - name: lrn_even_size
    op: LRN
    attrs: {size: 2, alpha: 2, beta: 1}
    inputs: [{shape: [1, 2, 1, 1], data: [1, 2]}]
    golden: {shape: [1, 2, 1, 1], data: [0.16666667, 0.4]}

  # WRONG: onnxruntime gives 0.9217067957 (it computes float64 in float32).
  - name: shrink_float64
    op: Shrink
    inputs: [{dtype: float64, data: [0.921706771234, 0.25]}]
    golden: {data: [0.921706771234, 0]}

  # WRONG: torch gives NaN for whole vectors, where the quotient overflows. Text: the remainder is below the divisor.
  - name: mod_huge_quotient
    op: Mod
    attrs: {fmod: 1}
    inputs: [{shape: [64], fill: 1.2676506002282294e30}, {shape: [64], fill: 2.3665827156630354e-30}]
    # 2^100 over 3 * 2^-100, and 2^200 leaves 1 over 3.
    golden: {shape: [64], fill: 7.888609052210118e-31}

  # WRONG: torch gives NaN.
  - name: gelu_of_infinity
    op: Gelu
    inputs: [[inf, 1]]
    golden: {data: [inf, 0.84134475]}

  # WRONG: torch gives inf for whole vectors (exp(89) overflows before it is halved).
  - name: cosh_near_overflow
    op: Cosh
    inputs: [{shape: [64], fill: 89}]
    golden: {shape: [64], fill: 2.2448064e38}

  # WRONG: OpenVINO gives a negative number, -1.9e-6.
  - name: softplus_far_below_zero
    op: Softplus
    inputs: [[-20, 0]]
    golden: {data: [2.0611536e-9, 0.69314718]}

  # WRONG: OpenVINO gives [1, 1].
  - name: nan_is_not_greater
    op: Greater
    inputs: [[nan, 2], [1, 1]]
    golden: {data: [0, 1]}

  # WRONG: OpenVINO gives [16777216, 0] (integers pass through float32).
  - name: relu_int32_above_2_pow_24
    op: Relu
    inputs: [{dtype: int32, data: [16777217, -1]}]
    golden: {data: [16777217, 0]}

  # WRONG: OpenVINO gives [-2, 3]. Text: with no axes to reduce, the op's other steps are still done.
  - name: reduce_l1_of_no_axes
    op: ReduceL1
    attrs: {noop_with_empty_axes: 1}
    inputs: [[-2, 3]]
    golden: {data: [2, 3]}

  # WRONG: OpenVINO gives the indices [4, 1, 0, 3]. Text: of equal values, the lower index comes first.
  - name: top_k_ties
    op: TopK
    inputs: [[5, 7, 0, 5, 7, 5, 0], [4]]
    golden: [{data: [7, 7, 5, 5]}, {data: [1, 4, 0, 3]}]

  # WRONG: onnx.reference gives 0.5 everywhere. Text: before opset 13, all the axes from `axis` on are one.
  - name: softmax_11_flattens
    op: Softmax
    opset: 11
    inputs: [{shape: [1, 2, 2], fill: 1}]
    golden: {shape: [1, 2, 2], fill: 0.25}

  # WRONG: onnx.reference gives 0.5204998851 (it computes float64 in float32).
  - name: erf_float64
    op: Erf
    inputs: [{dtype: float64, data: [0.5]}]
    golden: {data: [0.5204998778130465]}
