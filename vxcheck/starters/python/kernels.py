"""Kernels under test: vxcheck run -e python:kernels.py

Each function is named after its op (timvx.Div would be timvx_Div). It takes NumPy arrays of stored values by position
and the case's attributes by keyword. A case with an attribute that the function lacks is unsupported.
"""

import numpy as np


def Softmax(x, axis=-1):
    shifted = np.exp(x - x.max(axis, keepdims=True))
    return shifted / shifted.sum(axis, keepdims=True)


def Add(a, b, *, input_quant, output_quant, output_dtypes):
    """Naming these parameters asks for each tensor's quantisation (None where it has none) and the outputs' dtypes."""
    (qa, qb), (out,), (dtype,) = input_quant, output_quant, output_dtypes
    if not any((qa, qb, out)):
        return a + b
    if not all(quant and quant.axis is None for quant in (qa, qb, out)):
        raise NotImplementedError("only per-tensor quantisation")
    real = (a - np.float64(qa.zero_point[0])) * qa.scale[0] + (b - np.float64(qb.zero_point[0])) * qb.scale[0]
    limits = np.iinfo(dtype)
    return np.clip(np.rint(real / out.scale[0]) + out.zero_point[0], limits.min, limits.max).astype(dtype)
