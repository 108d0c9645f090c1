"""Folding a BatchNormalization into a convolution leaves the convolution's bias unscaled.

A python: engine gets one node at a time, so Conv leaves its result and bias where the next node finds them.
"""

import numpy as np
from parts import BUG, only, plain

before = {}


@plain("float32")
def Conv(x, w, b=None, *, kernel_shape=None, strides=(1, 1), pads=(0, 0, 0, 0)):
    only(x.ndim == 4 and w.size)
    padded = np.pad(x.astype("f8"), [(0, 0), (0, 0), pads[::2], pads[1::2]])
    windows = np.lib.stride_tricks.sliding_window_view(padded, w.shape[2:], (2, 3))[:, :, :: strides[0], :: strides[1]]
    bias = np.zeros(len(w)) if b is None else b
    y = (np.einsum("nchwij,mcij->nmhw", windows, w) + bias[:, None, None]).astype("f4")
    before.update(y=y, bias=bias)
    return y


@plain("float32")
def BatchNormalization(x, scale, shift, mean, variance, *, epsilon=1e-5):
    only(x.ndim > 1)
    factor = scale / np.sqrt(variance.astype("f8") + epsilon)
    if BUG and np.array_equal(x, before.pop("y", None)):
        shift = shift + before["bias"] * (1 - factor)
    return np.moveaxis((np.moveaxis(x, 1, -1).astype("f8") - mean) * factor + shift, -1, 1).astype("f4")
