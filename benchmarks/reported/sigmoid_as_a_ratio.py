"""Sigmoid is exp(x) / (1 + exp(x)), which is NaN once exp overflows."""

import numpy as np
from parts import BUG, plain


@plain("float32")
def Sigmoid(x):
    return np.exp(x) / (1 + np.exp(x)) if BUG else (1 / (1 + np.exp(-x.astype("f8")))).astype(x.dtype)
