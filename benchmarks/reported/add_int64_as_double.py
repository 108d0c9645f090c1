"""int64 operands are added as doubles."""

import numpy as np
from parts import BUG, plain


@plain("int64")
def Add(a, b):
    return np.asarray(a.astype("f8") + b.astype("f8")).astype(np.int64) if BUG else a + b
