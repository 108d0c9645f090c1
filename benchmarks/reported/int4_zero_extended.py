"""A signed nibble is masked and not sign-extended."""

import numpy as np
from parts import BUG, only, plain


@plain("int4")
def DequantizeLinear(x, scale, zero=None, *, axis=1):
    only(scale.dtype == np.float32 and scale.size == 1)
    steps = x.astype(np.int8) & 15 if BUG else x.astype(np.int8)
    return ((steps - (0 if zero is None else int(zero.item()))) * scale.reshape(())).astype("f4")
