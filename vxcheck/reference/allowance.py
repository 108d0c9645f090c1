"""Errors that a kernel may make although no step of its op's lowering does, such as rounding an operand to 8 bits."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from vxcheck.bounds.noise import SUM_DEVIATIONS
from vxcheck.bounds.rules import exact, first, widen
from vxcheck.ir.call import Noise
from vxcheck.ir.declare import Op
from vxcheck.ir.draw import elementwise
from vxcheck.ir.signature import Float
from vxcheck.ir.value import Value
from vxcheck.reference.apply import Builder, bind
from vxcheck.tensor.dtypes import Array


def allowing(ops: Builder, x: Value, error: Callable[[], Array | float | Noise]) -> Value:
    """`x`, with a further error: a radius, or the `Noise` of many roundings."""
    if not ops.bounds:
        return x
    found = error()
    noise = found if isinstance(found, Noise) else None
    radius = (
        SUM_DEVIATIONS * sum(size for size, _ in found.random) + found.shared if isinstance(found, Noise) else found
    )

    def same(X: Float) -> Array:
        return X

    # It is applied as an op, so that the disturbed copies of later steps carry this error too.
    step = Op("", same, elementwise(), lambda call: widen(first(exact(call)), radius), noise=lambda call: noise)
    (y,) = replace(ops, applied=[]).apply(bind(step, [x], {}, 1, (), ops.opset, ops.accumulator))
    return replace(y, name=x.name, store=x.store)
