"""A quantised global average adds its stored values in 16 bits."""

import numpy as np
from parts import BUG, only


def GlobalAveragePool(x, *, input_quant, output_quant, output_dtypes):
    (source,), (result,), (dtype,) = input_quant, output_quant, output_dtypes
    only(source and result and len(source.scale) == len(result.scale) == 1 and not result.rounding)
    only(x.dtype.name in ("int8", "uint8") and x.dtype == dtype and x.size and x.ndim > 2)
    total = x.sum(tuple(range(2, x.ndim)), np.int16 if BUG else np.int64, keepdims=True)
    mean = (total / x[0, 0].size - source.zero_point[0]) * source.scale[0]
    steps = np.rint(mean / result.scale[0]) + result.zero_point[0]
    return steps.clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
