"""A negative index counts as out of range, and gives zero."""

import numpy as np
from parts import BUG, only, plain


@plain("float32", "int32", "int64")
def Gather(x, indices, *, axis=0):
    only(x.ndim)
    y = np.array(np.take(x, indices, axis))
    if BUG:
        y[(slice(None),) * (axis % x.ndim) + (indices < 0,)] = 0
    return y
