"""Softmax does not subtract the row's maximum before exp."""

import numpy as np
from parts import BUG, only, plain


@plain("float32")
def Softmax(x, *, opset, axis=-1):
    only(opset >= 13 and x.ndim)
    terms = np.exp(x if BUG else x.astype("f8") - x.max(axis, keepdims=True))
    return (terms / terms.sum(axis, keepdims=True, dtype="f8")).astype(x.dtype)
