# Functions of one tensor, activations and conversions. A quantised input runs through all of its 256 values.
vectors: ../../vectors/timvx/unary.npz
x-y: &y {dtype: $dtype, quant: $quant, data: frozen}
x-codes: &codes {dtype: uint8, shape_whcn: [256], quant: {scale: 0.0625, zero_point: 125}, iota: {shuffled: true}}
x-ramp: &ramp {dtype: $dtype, shape_whcn: [13, 5], iota: {start: -8, step: 0.25, shuffled: true}}
x-functions: &functions
  # The op, its attributes, and an output scale at which few results saturate.
  - [timvx.Abs, {}, 0.125]
  - [timvx.Neg, {}, 0.125]
  - [timvx.Sign, {}, 0.03125]
  - [timvx.Square, {}, 0.5]
  - [timvx.Floor, {}, 0.125]
  - [timvx.Ceil, {}, 0.125]
  - [timvx.Round, {}, 0.125]
  - [timvx.Sin, {}, 0.01]
  - [timvx.Cos, {}, 0.01]
  - [timvx.Tan, {}, 0.0625]
  - [timvx.Exp, {}, 2]
  - [timvx.Erf, {}, 0.01]
  - [timvx.Tanh, {}, 0.01]
  - [timvx.Relu, {}, 0.125]
  - [timvx.Relu1, {}, 0.125]
  - [timvx.Relu6, {}, 0.125]
  - [timvx.Clip, {min: -2.5, max: 3.3}, 0.125]
  - [timvx.LeakyRelu, {alpha: 0.25}, 0.0625]
  - [timvx.Linear, {a: -0.5, b: 1.25}, 0.0625]
  - [timvx.Dropout, {ratio: 0.75}, 0.0625]
  - [timvx.Sigmoid, {}, 0.0078125]
  - [timvx.HardSigmoid, {alpha: 0.125, beta: 0.4}, 0.0078125]
  - [timvx.Swish, {}, 0.0625]
  - [timvx.HardSwish, {}, 0.0625]
  - [timvx.Mish, {}, 0.0625]
  - [timvx.SoftRelu, {}, 0.0625]
  - [timvx.SoftSign, {}, 0.0078125]
  - [timvx.Gelu, {}, 0.0625]
  - [timvx.Gelu, {approximate: false}, 0.0625]
  - [timvx.Elu, {alpha: 1.5}, 0.0625]
  - [timvx.Selu, {}, 0.0625]
  - [timvx.Selu, {alpha: 0.5, gamma: 0.75}, 0.0625]
  - [timvx.Celu, {alpha: 1.3}, 0.0625]
cases:
  - name: quantised
    op: $op
    attrs: $attrs
    matrix:
      op, attrs, scale: *functions
    inputs: [*codes]
    golden: {dtype: int8, quant: {scale: $scale, zero_point: -9}, data: frozen}

  - name: float
    op: $op
    matrix:
      op: [timvx.Abs, timvx.Neg, timvx.Sign, timvx.Square, timvx.Floor, timvx.Ceil, timvx.Round, timvx.Sin, timvx.Cos,
           timvx.Tan, timvx.Exp, timvx.Erf, timvx.Tanh, timvx.Relu, timvx.Relu1, timvx.Relu6, timvx.Sigmoid,
           timvx.Swish, timvx.HardSwish, timvx.Mish, timvx.SoftRelu, timvx.SoftSign, timvx.Gelu, timvx.Elu, timvx.Selu]
      dtype: [float32, float16]
    inputs: [*ramp]
    golden: {dtype: $dtype, data: frozen}

  - name: float_with_attributes
    op: $op
    attrs: $attrs
    matrix:
      op, attrs:
        - [timvx.Clip, {min: -2.5, max: 3.3}]
        - [timvx.LeakyRelu, {alpha: 0.1}]
        - [timvx.Linear, {a: -0.3, b: 1.25}]
        - [timvx.Dropout, {ratio: 0.7}]
        - [timvx.HardSigmoid, {alpha: 0.3, beta: 0.4}]
        - [timvx.Gelu, {approximate: false}]
        - [timvx.Elu, {alpha: 1.5}]
        - [timvx.Selu, {alpha: 0.5, gamma: 0.75}]
        - [timvx.Celu, {alpha: 1.3}]
      dtype: [float32, float16]
    inputs: [*ramp]
    golden: {dtype: $dtype, data: frozen}

  - name: positive
    op: $op
    matrix:
      op: [timvx.Sqrt, timvx.Rsqrt, timvx.Log, timvx.Rcp]
      dtype, quant: [[float32, null], [float16, null], [int8, {scale: 0.03125, zero_point: -9}]]
    inputs: [{dtype: uint8, shape_whcn: [256], quant: {scale: 0.0625}, iota: {shuffled: true}}]
    golden: *y

  - name: large_arguments
    # A kernel that forms exp(x) first overflows here.
    op: $op
    matrix: {op: [timvx.Sigmoid, timvx.Tanh, timvx.Swish, timvx.Mish, timvx.SoftRelu, timvx.Gelu, timvx.Elu]}
    inputs: [[-100, -1000, -20, 20, -1, 0.5, 100, 1000]]
    golden: frozen

  - name: integers
    op: $op
    matrix:
      op: [timvx.Abs, timvx.Neg, timvx.Sign, timvx.Square, timvx.Relu, timvx.Relu6]
      dtype: [int8, int32]
    inputs: [{dtype: $dtype, data: [-1, 127, 5, 1, 0, 7, -12, -11, 11, 6, -128, -3]}]
    golden: {dtype: $dtype, data: frozen}

  - name: slopes
    op: timvx.Prelu
    matrix:
      alpha: [[5], [1, 1, 3], [1, 4, 3]]
      dtype, quant: [[float32, null], [uint8, {scale: 0.03125, zero_point: 120}]]
    inputs:
      - {dtype: $dtype, quant: $quant, shape_whcn: [5, 4, 3, 2], random: normal}
      - {dtype: $dtype, quant: $quant, shape_whcn: $alpha, random: normal}
    golden: *y

  - name: requantise
    op: timvx.DataConvert
    matrix:
      dtype, quant:
        - [float32, null]
        - [float16, null]
        - [int32, null]
        - [int8, {scale: 0.125, zero_point: -9}]
        - [uint8, {scale: 0.05, zero_point: 131}]
        - [int16, {fraction_bits: 3}]
    inputs: [*codes]
    golden: *y

  - name: quantise
    op: timvx.DataConvert
    matrix:
      dtype, quant: [[uint8, {scale: 0.5, zero_point: 9}], [int8, {fraction_bits: 4}], [int16, {scale: 0.0003}]]
    inputs: [{shape_whcn: [13, 5], iota: {start: -8.25, step: 0.25, shuffled: true}}]
    golden: *y

  - name: cast_truncates_and_saturates
    op: timvx.Cast
    matrix: {from: [float32, float16], to: [int8, uint8, int32, bool]}
    inputs: [{dtype: $from, data: [127.5, 1.5, inf, -2.75, -300, 300, -inf, 99.75, -128.5, 255.5, 0, -0.5, 0.75, 2.5]}]
    golden: {dtype: $to, data: frozen}

  - name: cast_ignores_quant
    op: timvx.Cast
    matrix: {to: [float32, int8, int16]}
    inputs: [{<<: *codes, shape_whcn: [32], iota: {step: 5, shuffled: true}}]
    golden: {dtype: $to, data: frozen}
