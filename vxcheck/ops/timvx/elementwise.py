"""Elementwise arithmetic. Broadcasting aligns axis 0, which is NumPy's rule once shapes are reversed."""

from __future__ import annotations

from vxcheck.ops.apply import Builder
from vxcheck.ops.declare import composite
from vxcheck.ops.draw import Draw, Sample
from vxcheck.ops.value import Value
from vxcheck.tensor.dtypes import FLOAT32


def _draw_div(d: Draw) -> Sample:
    shape = d.shape(1)
    inputs = [d.tensor(d.broadcastable(shape), FLOAT32, special=True) for _ in range(2)]
    return Sample(inputs, {"scale": d.choice([None, 0.5, 3.0])})


@composite("timvx", draw=_draw_div)
def Div(ops: Builder, a: Value, b: Value, *, scale: float = 1.0) -> Value:
    """scale * a / b. A positive value over zero is +inf, which saturates in a quantised output."""
    return ops.Div(a, b) if scale == 1 else ops.Mul(ops.Div(a, b), scale)
