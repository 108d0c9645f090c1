"""What onnxruntime's own ops share."""

from __future__ import annotations

from functools import partial
from typing import Annotated

from vxcheck.errors import require
from vxcheck.ir.declare import composite
from vxcheck.ir.draw import Draw
from vxcheck.ir.signature import types
from vxcheck.ir.value import Value
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import FLOAT16, FLOAT32, DType

contrib = partial(composite, "microsoft")
"""Declares an op. onnxruntime calls these contrib ops."""

Real = Annotated[Value, types("float32 float16 bfloat16 float64")]
Float32 = Annotated[Value, types("float32")]
Int32 = Annotated[Value, types("int32")]
Int64 = Annotated[Value, types("int64")]
Byte = Annotated[Value, types("uint8 int8")]
"""Quantised values, or their zero point. Their scale is another operand."""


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
