# OpenVINO on the CPU, at its precision f32.
vxcheck: 1
rules:
  # It folds a BatchNormalization into a scale and a shift, or into the weights before it, in the operands' type.
  - {dtypes: [float16, bfloat16], folds: true}
  - {ops: [BatchNormalization, HardSigmoid], dtypes: float16, accumulator: float16}
  # Its erf is 1 minus a tail, whose error does not shrink near zero.
  - {ops: Erf, dtypes: [float32, float16, bfloat16], abs: 7.2e-7}
  # It takes a norm's root as a power of 0.5.
  - {ops: [LpNormalization, timvx.L2Normalization], dtypes: float32, ulp: 8}
  # The sum of squares is stored before its root is taken.
  - {ops: ReduceL2, dtypes: bfloat16, ulp: 1}
  # It computes x * scale - zero_point * scale, which rounds twice more.
  - {ops: tflite.DEQUANTIZE, tolerance: {ulp: 2}}
