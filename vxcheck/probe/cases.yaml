# Cases that tell an engine's arithmetic apart. A case's tags are the settings of a profile that it has a say in.
# Lengths are odd, so that a vector loop and its tail are both seen.
golden: reference
x-floats: &floats [float32, float16, bfloat16]
x-narrow: &narrow [float16, bfloat16]
# The scales of two operands and a result: a shift by one, a shift by three, two in which a tenth or a sixth is
# exactly a tie, and two in which float32 rounds a near tie to a tie.
x-scales: &scales
  - [0.5, 0.5, 0.5]
  - [0.25, 0.5, 1]
  - [1, 1, 10]
  - [1, 1, 6]
  - [0.1, 0.1, 0.1]
  - [0.3, 0.1, 0.18]
  - [0.0371, 0.0193, 0.0021]
cases:
  - name: function
    tags: [store, accuracy, accumulator, intermediates]
    op: $op
    matrix:
      dtype: *floats
      op, low, high:
        - [Exp, -10, 10]
        - [Log, 0.001, 4]
        - [Log, 1, 60000]
        - [Sqrt, 0, 100]
        - [Reciprocal, 0.01, 100]
        - [Sin, -20, 20]
        - [Cos, -20, 20]
        - [Tan, -1.5, 1.5]
        - [Asin, -1, 1]
        - [Acos, -1, 1]
        - [Atan, -8, 8]
        - [Sinh, -8, 8]
        - [Cosh, -8, 8]
        - [Asinh, -8, 8]
        - [Acosh, 1, 20]
        - [Atanh, -0.99, 0.99]
        - [Tanh, -6, 6]
        - [Tanh, -0.05, 0.05]
        - [Erf, -4, 4]
        - [Erf, -0.05, 0.05]
        - [Sigmoid, -20, 20]
        - [Softplus, -20, 20]
        - [Gelu, -6, 6]
        - [HardSwish, -4, 4]
    inputs: [{dtype: $dtype, shape: [1, 8191], random: {low: $low, high: $high}}]
  - name: arithmetic
    tags: [store]
    op: $op
    matrix: {dtype: *floats, op: [Add, Sub, Mul]}
    inputs: [&row {dtype: $dtype, shape: [3, 347], random: normal}, *row]
  - name: quotient
    tags: [store, accuracy]
    op: $op
    matrix: {dtype: *floats, op: [Div, Pow]}
    inputs: [&positive {dtype: $dtype, shape: [1, 8191], random: {low: 0.1, high: 3}}, *positive]

  - name: subnormal
    tags: [subnormals]
    op: $op
    matrix:
      dtype, size: &tiny [[float32, 1.0e-38], [float16, 5.0e-5], [bfloat16, 1.0e-38]]
      op: [Relu, Abs, Sqrt]
    inputs: [&subnormal {dtype: $dtype, shape: [1, 67], random: {low: 0, high: $size}}]
  - name: subnormal_sum
    tags: [subnormals]
    op: $op
    matrix: {"dtype, size": *tiny, op: [Add, Sub]}
    inputs: [*subnormal, *subnormal]
  - name: subnormal_product
    tags: [subnormals]
    op: Mul
    matrix: {"dtype, size": *tiny, factor: [0.5, 1024]}
    inputs: [*subnormal, {dtype: $dtype, shape: [1, 67], fill: $factor}]

  - name: product
    tags: &products [store, operands, accumulator, partial_sums, intermediates]
    op: MatMul
    matrix: {dtype: *floats, "m, k, n": &sizes [[33, 7, 35], [33, 67, 35], [17, 4099, 19], [64, 1024, 64]]}
    inputs: [&left {dtype: $dtype, shape: [$m, $k], random: normal}, &right {dtype: $dtype, shape: [$k, $n], random: normal}]
  - name: product_with_bias
    tags: *products
    op: Gemm
    matrix: {dtype: *floats, "m, k, n": *sizes}
    inputs: [*left, *right, {dtype: $dtype, shape: [$n], random: normal}]
  - name: convolution
    tags: [store, operands, accumulator, winograd, intermediates]
    op: Conv
    matrix: {dtype: *floats, "channels, kernel": [[3, 3], [64, 3], [67, 1]]}
    inputs:
      - {dtype: $dtype, shape: [1, $channels, 14, 14], random: normal}
      - {dtype: $dtype, shape: [32, $channels, $kernel, $kernel], random: normal, const: true}
      - {dtype: $dtype, shape: [32], random: normal, const: true}
  - name: transposed_convolution
    tags: [store, operands, accumulator, partial_sums]
    op: ConvTranspose
    matrix: {dtype: *floats}
    inputs:
      - {dtype: $dtype, shape: [1, 19, 9, 9], random: normal}
      - {dtype: $dtype, shape: [19, 8, 3, 3], random: normal, const: true}
  - name: folded
    tags: [folds]
    matrix: {dtype: *narrow}
    graph:
      - {op: Conv, inputs: [x, w], outputs: [t]}
      - {op: BatchNormalization, inputs: [t, scale, bias, mean, variance], outputs: [y]}
    inputs:
      x: {dtype: $dtype, shape: [1, 16, 8, 8], random: normal}
      w: {dtype: $dtype, shape: [16, 16, 3, 3], random: normal, const: true}
      scale: &channel {dtype: $dtype, shape: [16], random: {low: 0.5, high: 2}, const: true}
      bias: *channel
      mean: *channel
      variance: *channel
    golden: {y: reference}
  # Small whole numbers, which every named arithmetic adds exactly. A gain or a lost term cannot pass for one of them.
  - name: exact_product
    op: $op
    matrix: {dtype: *floats, op: [MatMul, Gemm]}
    inputs:
      - {dtype: $dtype, shape: [19, 37], cycle: [1, 2, 3, 2, 1, 3, 3, 2, 1, 1, 2]}
      - {dtype: $dtype, shape: [37, 21], cycle: [2, 1, 3, 3, 1, 2, 3, 1, 1, 2, 3, 3, 2]}
    tolerance: exact
  - name: exact_convolution
    op: Conv
    matrix: {dtype: *floats}
    inputs:
      - {dtype: $dtype, shape: [1, 37, 5, 5], cycle: [1, 2, 3, 2, 1, 3, 3, 2, 1, 1, 2]}
      - {dtype: $dtype, shape: [9, 37, 1, 1], cycle: [2, 1, 3, 3, 1, 2, 3, 1, 1, 2, 3, 3, 2], const: true}
    tolerance: exact

  - name: reduction
    tags: [store, accumulator]
    op: $op
    matrix: {dtype: *floats, op: [ReduceSum, ReduceMean, ReduceL2], length: [5, 1031]}
    inputs: [{dtype: $dtype, shape: [257, $length], random: normal}, {dtype: int64, data: [1], const: true}]
  - name: scan
    tags: [store, accumulator]
    op: CumSum
    matrix: {dtype: *floats}
    inputs: [{dtype: $dtype, shape: [33, 131], random: normal}, {dtype: int64, data: 1, const: true}]
  - name: global_pool
    tags: [store, accumulator]
    op: GlobalAveragePool
    matrix: {dtype: *floats, side: [2, 29]}
    inputs: [{dtype: $dtype, shape: [1, 259, $side, $side], random: normal}]
  - name: pool
    tags: [store, accumulator]
    op: AveragePool
    attrs: {kernel_shape: [3, 3]}
    matrix: {dtype: *floats}
    inputs: [{dtype: $dtype, shape: [1, 19, 11, 11], random: normal}]
  - name: softmax
    tags: [store, accumulator, intermediates, accuracy]
    op: $op
    matrix: {dtype: *floats, op: [Softmax, LogSoftmax], length: &lengths [11, 523]}
    inputs: [&rows {dtype: $dtype, shape: [67, $length], random: normal}]
  - name: layer_normalisation
    tags: &norms [store, accumulator, intermediates]
    op: LayerNormalization
    matrix: {dtype: *floats, length: *lengths}
    inputs: [*rows, &weight {dtype: $dtype, shape: [$length], random: normal, const: true}, *weight]
  - name: rms_normalisation
    tags: *norms
    op: RMSNormalization
    matrix: {dtype: *floats, length: *lengths}
    inputs: [*rows, *weight]
  - name: attention
    tags: [store, operands, accumulator]
    op: Attention
    matrix: {dtype: *floats}
    inputs: [&heads {dtype: $dtype, shape: [1, 2, 67, 32], random: normal}, *heads, *heads]

  - name: tie
    tags: [ties]
    op: MaxPool
    attrs: {kernel_shape: [2, 3]}
    matrix: {dtype: *floats}
    inputs: [{dtype: $dtype, shape: [1, 19, 6, 23], cycle: [1, 1, 0, 1, 0, 0, 1]}]
    golden: [reference, reference]
  - name: nan_in_a_window
    tags: [nan]
    op: MaxPool
    attrs: {kernel_shape: [2, 3]}
    matrix: {dtype: *floats}
    inputs: [&nans {dtype: $dtype, shape: [1, 19, 6, 23], cycle: &cycle [3, -1, 4, nan, -5, 9, 2, -6, 5, 8, 7, -2, 1]}]
  - name: nan_in_a_row
    tags: [nan]
    op: $op
    matrix: {dtype: *floats, op: [ReduceMax, ReduceMin], length: [5, 37], axis: [0, 1]}
    inputs: [{dtype: $dtype, shape: [29, $length], cycle: *cycle}, {dtype: int64, data: [$axis], const: true}]
  - name: place_of_nan
    tags: [nan]
    op: $op
    attrs: {axis: 1}
    matrix: {dtype: *floats, op: [ArgMax, ArgMin], length: [5, 37]}
    inputs: [{dtype: $dtype, shape: [29, $length], cycle: *cycle}]
  - name: nan_in_a_pair
    tags: [nan]
    op: $op
    matrix: {dtype: *floats, op: [Max, Min]}
    inputs: [*nans, {dtype: $dtype, shape: [1, 19, 6, 23], cycle: [1, nan, -2, 6, 0]}]
  - {name: nan_under_relu, tags: [nan], op: Relu, matrix: {dtype: *floats}, inputs: [*nans]}
  - name: nan_under_clip
    tags: [nan]
    op: Clip
    matrix: {dtype: *floats}
    inputs: [*nans, {dtype: $dtype, data: 0, const: true}, {dtype: $dtype, data: 6, const: true}]

  - name: quantised_product
    tags: [rounding]
    op: $op
    matrix:
      op: [MatMul, Gemm]
      dtype, zero, low, high: &codes [[int8, 0, -9, 9], [uint8, 128, 119, 137]]
      a, b, y: *scales
    inputs:
      - {dtype: $dtype, shape: [67, 5], quant: &first {scale: $a, zero_point: $zero}, random: &few {low: $low, high: $high}}
      - {dtype: $dtype, shape: [5, 61], quant: &second {scale: $b, zero_point: $zero}, random: *few, const: true}
    golden: &result {dtype: $dtype, quant: {scale: $y, zero_point: $zero}, data: reference}
  - name: quantised_convolution
    tags: [rounding]
    op: Conv
    matrix: {"dtype, zero, low, high": *codes, "a, b, y": *scales, kernel: [1, 2]}
    inputs:
      - {dtype: $dtype, shape: [1, 3, 13, 13], quant: *first, random: *few}
      - {dtype: $dtype, shape: [19, 3, $kernel, $kernel], quant: *second, random: *few, const: true}
    golden: *result
  - name: quantised_pair
    tags: [rounding]
    op: $op
    matrix: {op: [Add, Sub, Mul], "dtype, zero, low, high": *codes, "a, b, y": *scales}
    inputs:
      - {dtype: $dtype, shape: [1, 2053], quant: *first, random: *few}
      - {dtype: $dtype, shape: [1, 2053], quant: *second, random: *few}
    golden: *result
  - name: quantised_mean
    tags: [rounding]
    op: AveragePool
    attrs: {kernel_shape: [2, $width]}
    matrix: {"dtype, zero": [[int8, 0], [int8, -7], [uint8, 0], [uint8, 128]], width: [2, 3]}
    inputs: [{dtype: $dtype, shape: [1, 19, 11, 11], quant: &same {scale: 0.1, zero_point: $zero}, random: uniform}]
    golden: {dtype: $dtype, quant: *same, data: reference}
  - name: linear_product
    tags: [rounding]
    op: QLinearMatMul
    matrix: {"dtype, zero, low, high": *codes, "a, b, y": *scales}
    inputs:
      - {dtype: $dtype, shape: [67, 5], random: *few}
      - &a {data: $a, const: true}
      - &zero {dtype: $dtype, data: $zero, const: true}
      - {dtype: $dtype, shape: [5, 61], random: *few, const: true}
      - &b {data: $b, const: true}
      - *zero
      - &y {data: $y, const: true}
      - *zero
  - name: linear_convolution
    tags: [rounding]
    op: QLinearConv
    matrix: {"dtype, zero, low, high": *codes, "a, b, y": *scales}
    inputs:
      - {dtype: $dtype, shape: [1, 3, 13, 13], random: *few}
      - *a
      - *zero
      - {dtype: $dtype, shape: [19, 3, 2, 2], random: *few, const: true}
      - *b
      - *zero
      - *y
      - *zero
