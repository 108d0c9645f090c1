"""What onnxruntime's own ops share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated

from vxcheck.bounds.noise import SUM_DEVIATIONS
from vxcheck.bounds.rules import exact, first, widen
from vxcheck.errors import require
from vxcheck.ir.call import Noise
from vxcheck.ir.declare import Op, composite
from vxcheck.ir.draw import Draw, elementwise
from vxcheck.ir.signature import Float, types
from vxcheck.ir.value import Value
from vxcheck.reference.apply import Builder, bind
from vxcheck.tensor.dtypes import FLOAT16, FLOAT32, Array, DType

contrib = partial(composite, "microsoft")
"""Declares an op. onnxruntime calls these contrib ops."""

Real = Annotated[Value, types("float32 float16 bfloat16 float64")]
Float32 = Annotated[Value, types("float32")]
Int32 = Annotated[Value, types("int32")]
Int64 = Annotated[Value, types("int64")]
Byte = Annotated[Value, types("uint8 int8")]
"""Quantised values, or their zero point. Their scale is another operand."""


def allowing(ops: Builder, x: Value, error: Callable[[], Array | float | Noise]) -> Value:
    """`x`, with a further error that no step of the lowering makes: a radius, or the `Noise` of many roundings."""
    if not ops.bounds:
        return x
    found = error()
    noise = found if isinstance(found, Noise) else None
    radius = SUM_DEVIATIONS * sum(size for size, _ in found.random) if isinstance(found, Noise) else found

    def same(X: Float) -> Array:
        return X

    # As a step of its own, it also reaches the copies from which the spread of later steps is found.
    step = Op("", same, elementwise(), lambda call: widen(first(exact(call)), radius), noise=lambda call: noise)
    (y,) = replace(ops, applied=[]).apply(bind(step, [x], {}, 1, (), ops.opset, ops.accumulator))
    return replace(y, name=x.name, store=x.store)


def plus(ops: Builder, x: Value, bias: Value | None, name: str = "bias") -> Value:
    """`x` with a bias, if there is one, added along its last axis."""
    if bias is None:
        return x
    require(bias.shape == x.shape[-1:], f"{name} must have shape {list(x.shape[-1:])}, not {list(bias.shape)}")
    total: Value = ops.Add(x, bias)
    return total


def cast(ops: Builder, x: Value, dtype: DType) -> Value:
    return x if x.dtype is dtype else ops.Cast(x, to=dtype)


def draw_float(d: Draw) -> DType:
    return FLOAT16 if d.flag(0.2) else FLOAT32
