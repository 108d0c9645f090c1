# XNNPACK, as LiteRT uses it. What it lacks falls to LiteRT's optimised kernels.
vxcheck: 1
extends: litert-optimised
over_read: 16  # XNN_EXTRA_BYTES
rules:
  - {dtypes: float32, subnormals: flush}
  # Rational approximations, whose error does not shrink with the result.
  - {ops: [Sin, Cos, Log], dtypes: float32, ulp: 4, abs: 3.0e-7}
  # A reciprocal root, refined once.
  - {ops: Sqrt, dtypes: float32, ulp: 3}
  # Its maxima and minima are the processor's, which give one operand if either is NaN.
  - {ops: [Max, Min, Relu, Clip, MaxPool, GlobalMaxPool, ReduceMax, ReduceMin], nan: any}
  # It requantises with a multiplier of 8 fraction bits, and interpolates with weights of 11.
  - ops: [Identity, tflite.QUANTIZE, LeakyRelu, tflite.LEAKY_RELU, Resize, tflite.RESIZE_BILINEAR]
    dtypes: [int8, uint8]
    tolerance: {steps: 1}
  # LiteRT's kernels for these keep their input's scale, so another output scale is requantised as above.
  - {ops: [MaxPool, GlobalMaxPool, ReduceMax, ReduceMin], dtypes: [int8, uint8], tolerance: {steps: 1}}
