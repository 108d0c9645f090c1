# The limits of OpenCL C's full profile, from its tables of ULP values.
vxcheck: 1
rules:
  # Subnormals are optional in single and half precision.
  - {dtypes: [float32, float16], subnormals: flush}
  - {ops: Log1p, dtypes: [float32, float64], ulp: 2}
  - {ops: [Exp, Expm1, Log], dtypes: [float32, float64], ulp: 3}
  - {ops: [Acos, Acosh, Asin, Asinh, Cos, Cosh, Sin, Sinh], dtypes: [float32, float64], ulp: 4}
  - {ops: [Atan, Atanh, Tan, Tanh], dtypes: [float32, float64], ulp: 5}
  - {ops: [Erf, Pow], dtypes: [float32, float64], ulp: 16}
  - {ops: [Div, Reciprocal], dtypes: float32, ulp: 2.5}
  - {ops: Sqrt, dtypes: float32, ulp: 3}
  - {ops: [Div, Reciprocal, Sqrt], dtypes: float64, ulp: 0.5}
  - {ops: [Div, Reciprocal], dtypes: float16, ulp: 1}
  - {ops: Sqrt, dtypes: float16, ulp: 1.5}
  - ops: [Acos, Acosh, Asin, Asinh, Atan, Atanh, Cos, Cosh, Exp, Expm1, Log, Log1p, Sin, Sinh, Tanh]
    dtypes: float16
    ulp: 2
  - {ops: Tan, dtypes: float16, ulp: 2.5}
  - {ops: [Erf, Pow], dtypes: float16, ulp: 4}
