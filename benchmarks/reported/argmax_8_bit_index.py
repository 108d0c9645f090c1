"""The index of the maximum is kept in 8 bits."""

import numpy as np
from parts import BUG, only, plain


@plain("float32")
def ArgMax(x, *, axis=0, keepdims=1):
    only(x.ndim and not np.isnan(x).any())
    return np.asarray(x.argmax(axis, keepdims=bool(keepdims))).astype(np.uint8 if BUG else np.int64).astype(np.int64)
