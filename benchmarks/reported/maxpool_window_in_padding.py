"""With ceil_mode, a last window that starts in the padding is kept."""

import numpy as np
from parts import BUG, only, plain


@plain("float32")
def MaxPool(x, *, kernel_shape, output_dtypes, strides=None, pads=None, ceil_mode=0):
    rank = x.ndim - 2
    only(len(output_dtypes) == 1 and len(kernel_shape) == rank and not np.isnan(x).any())
    strides, pads = strides or [1] * rank, pads or [0] * 2 * rank
    for axis, size, stride, before, after in zip(range(2, x.ndim), kernel_shape, strides, pads, pads[rank:]):
        length = x.shape[axis]
        only(length + before + after >= size > max(before, after))
        count = (length + before + after - size + ceil_mode * (stride - 1)) // stride + 1
        starts = [i * stride - before for i in range(count) if BUG or i * stride - before < length]
        windows = (x.take(range(max(start, 0), min(start + size, length)), axis) for start in starts)
        x = np.stack([window.max(axis, initial=-np.inf) for window in windows], axis)
    return x
