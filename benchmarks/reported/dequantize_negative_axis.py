"""A negative axis becomes axis + rank - 1, so the scales run along its neighbour."""

import numpy as np
from parts import BUG, only, plain


@plain("int8", "uint8")
def DequantizeLinear(x, scale, zero=None, *, axis=1):
    only(scale.dtype == np.float32 and scale.ndim == 1 and -x.ndim <= axis < x.ndim and scale.size == x.shape[axis])
    axis = max(axis + x.ndim - BUG, 0) if axis < 0 else axis
    channel = np.indices(x.shape)[axis] % scale.size
    return (x.astype("f4") - (0 if zero is None else zero[channel])) * scale[channel]
