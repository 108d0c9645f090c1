"""The variance is the mean of the squares less the square of the mean, in float32."""

import numpy as np
from parts import BUG, only, plain, trailing_axes


@plain("float32")
def LayerNormalization(x, scale, bias=None, *, output_dtypes, axis=-1, epsilon=1e-5):
    only(len(output_dtypes) == 1)
    axes = trailing_axes(x, axis)
    x = x.astype("f4" if BUG else "f8")
    mean = x.mean(axes, keepdims=True)
    variance = (x * x).mean(axes, keepdims=True) - mean * mean if BUG else x.var(axes, keepdims=True)
    return ((x - mean) / np.sqrt(variance + epsilon) * scale + (0 if bias is None else bias)).astype("f4")
