"""The search for a row's maximum starts at 0, so a row of very negative values gives 0 / 0."""

import numpy as np
from parts import BUG, only, plain


@plain("float32")
def Softmax(x, *, opset, axis=-1):
    only(opset >= 13 and x.ndim)
    terms = np.exp(x.astype("f8") - x.max(axis, keepdims=True, initial=0 if BUG else -np.inf)).astype("f4")
    return (terms / terms.sum(axis, keepdims=True, dtype="f8")).astype(x.dtype)
