"""The squares are taken in float16, so a value over 255.9 makes its row zero."""

import numpy as np
from parts import BUG, only, plain, trailing_axes


@plain("float16")
def RMSNormalization(x, scale, *, axis=-1, epsilon=1e-5):
    only(scale.dtype == x.dtype)
    squares = np.square(x.astype("f8"))
    squares = np.where(np.isinf(x * x), np.inf, squares) if BUG else squares
    return (x / np.sqrt(squares.mean(trailing_axes(x, axis), keepdims=True) + epsilon) * scale).astype(x.dtype)
