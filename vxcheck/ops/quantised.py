"""Quantising a declared op's real result, once."""

from __future__ import annotations

import numpy as np

from vxcheck.errors import Rejected
from vxcheck.ops.call import Call
from vxcheck.ops.value import Bound, Value
from vxcheck.tensor.dtypes import FLOAT32, DType
from vxcheck.tensor.quant import REAL_RULES, Quant
from vxcheck.tensor.tensor import Tensor


def quantise(call: Call, value: Value, dtype: DType, quant: Quant, bounds: bool) -> Value:
    """`value`, a result of `call`, as a quantised tensor with the steps that a correct kernel may give."""
    rule = quant.rounding or "half_even"
    if rule not in REAL_RULES:
        raise Rejected(f"rounding '{rule}' needs an integer accumulator, which this op does not have")
    real = value.data.astype(np.float64, copy=False)
    stored = quant.quantise(real, dtype, rule)
    data = quant.dequantise(stored)
    result = Value(data, FLOAT32, Bound(data, data), value.undefined, Tensor(dtype.store(stored), quant))
    if bounds and not quant.rounding:
        low, high = (end.astype(np.float64) for end in value.span())
        # Kernels divide by the scale, or multiply by its reciprocal, in float32.
        slack = np.where(np.isfinite(real), np.abs(real), 0) * 4 * FLOAT32.unit
        scale = quant.broadcast(real.shape)[0]
        low = quant.quantise(np.fmax(low - slack, data - scale), dtype)
        high = quant.quantise(np.fmin(high + slack, data + scale), dtype)
        result.steps = Bound(np.minimum(low, stored), np.maximum(high, stored))
        result.bound = Bound(quant.dequantise(result.steps.low), quant.dequantise(result.steps.high))
    return result
