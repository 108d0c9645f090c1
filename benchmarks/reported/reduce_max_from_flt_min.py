"""The running maximum starts at FLT_MIN, the smallest positive float."""

import numpy as np
from parts import BUG, only, plain, reduced_axes


@plain("float32")
def ReduceMax(x, axes=None, *, keepdims=1):
    only(not np.isnan(x).any())
    return x.max(reduced_axes(x, axes), keepdims=bool(keepdims), initial=np.finfo("f4").tiny if BUG else -np.inf)
