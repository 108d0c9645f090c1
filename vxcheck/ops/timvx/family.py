"""Declaring a TIM-VX op, whose operands may differ in dtype where those of an ONNX op may not.

`real`, `whole` and `moving` each bring the data operands to one type before the lowering sees them. Indices arrive
as int64 and conditions as bool. A result that the case does not declare returns to the operands' common type.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, wraps
from typing import Annotated, Any, Unpack

import numpy as np

from vxcheck.ir.call import Call
from vxcheck.ir.declare import Body, OpOptions, composite
from vxcheck.ir.draw import Draw, Drawer
from vxcheck.ir.signature import INTEGERS, Types, types
from vxcheck.ir.value import Bound, Value
from vxcheck.reference.apply import Builder
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import BOOL, FLOAT16, FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, UINT8, DType

_NUMBERS = types("float32 float16 bfloat16 float64 int32 int4 int8 int16 int64 uint4 uint8 uint16 uint32")
_TRUTHS = types("bool") | _NUMBERS

Number = Annotated[Value, _NUMBERS]
Data = Annotated[Value, _NUMBERS | _TRUTHS]
Truth = Annotated[Value, _TRUTHS]
"""A condition: anything but zero is true."""
Indices = Annotated[Value, Types(INTEGERS.allowed, shared=False, index=True)]
"""Any integer type; int32 unless the case says, as in TIM-VX."""

Working = Callable[[DType, Sequence[DType], DType | None], DType]
"""The type to compute in, from the operands' common type, their own types and the first output's."""


def cast(ops: Builder, x: Value, dtype: DType) -> Value:
    return x if x.dtype is dtype else ops.Cast(x, to=dtype)


def saturated(ops: Builder, x: Value, dtype: DType) -> Value:
    """`x` as `dtype`. Into an integer type it is truncated and clamped, and NaN becomes 0."""
    if not dtype.is_integer or x.dtype is BOOL or x.dtype is dtype:
        return cast(ops, x, dtype)
    if x.dtype.is_integer:
        low, high = max(dtype.min, x.dtype.min), min(dtype.max, x.dtype.max)
        return cast(ops, ops.Clip(cast(ops, x, INT64) if x.dtype.bits < 64 else x, low, high), dtype)
    x = cast(ops, x, FLOAT64)
    top = float(dtype.max) if dtype.bits < 64 else np.nextafter(float(dtype.max), 0)
    inside = ops.Cast(ops.Clip(ops.Where(ops.IsNaN(x), 0.0, x), float(dtype.min), top), to=dtype)
    # The largest 64-bit integers are not float64 values.
    return inside if dtype.bits < 64 else ops.Where(ops.Greater(x, top), dtype.max, inside)


def as_float(ops: Builder, x: Value) -> Value:
    """`x` in a float type that holds it, for a step of an integer op that needs fractions."""
    return x if x.dtype.is_float else ops.Cast(x, to=FLOAT64)


def widened(ops: Builder, x: Value) -> Value:
    """A narrow float as float32, for steps that kernels keep in their accumulators and so never round to it."""
    return cast(ops, x, FLOAT32) if x.dtype.bits < 32 else x


def either(ops: Builder, results: Sequence[Value], others: Callable[[], Sequence[Value]]) -> list[Value]:
    """`results`, whose bounds also accept `others`. It is for what TIM-VX documents one way and computes another."""
    if not ops.bounds:
        return list(results)
    return [replace(y, bound=Bound(*y.span(), (other.span(),)), copies=None) for y, other in zip(results, others())]


def _common(given: Sequence[DType]) -> DType:
    if all(dtype is given[0] for dtype in given):
        return given[0]
    if any(dtype.is_float for dtype in given):
        return FLOAT64 if FLOAT64 in given else FLOAT32
    return dtypes.of(np.result_type(*(dtype.wide for dtype in given)))


def _float_type(common: DType, given: Sequence[DType], output: DType | None) -> DType:
    if output and output.is_float:
        return _common([common, output])
    if common.is_float:
        return common
    # Only the first two operands decide: an int32 bias does not make an 8-bit op wide.
    return FLOAT64 if any(dtype.bits > 8 for dtype in given[:2]) else FLOAT32


def _exact_type(common: DType, given: Sequence[DType], output: DType | None) -> DType:
    return _float_type(common, given, output) if common.is_float else INT64


def _lowering(body: Callable[..., Any], working: Working) -> Callable[..., Any]:
    signature = inspect.signature(body, eval_str=True)
    takes_call = "call" in signature.parameters

    @wraps(body)
    def lowering(ops: Builder, *operands: Value | None, call: Call, **attrs: Any) -> list[Value]:
        kinds = [call.op.operand(position).types for position in range(len(operands))]
        fixed = [INT64 if kind.index else BOOL if kind is _TRUTHS else None for kind in kinds]
        given = [x.dtype for x, dtype in zip(operands, fixed) if x and not dtype]
        common, output = _common(given or [FLOAT32]), call.declared_type()
        work = working(common, given, output.dtype if output else None)
        converted = [x and cast(ops, x, dtype or work) for x, dtype in zip(operands, fixed)]
        out = body(ops, *converted, **attrs, **({"call": call} if takes_call else {}))
        results = list(out) if isinstance(out, tuple | list) else [out]
        if call.op.least_outputs is not None:
            results = results[: call.wanted]
        return [y if call.declared_type(i) else _natural(ops, y, common) for i, y in enumerate(results)]

    if not takes_call:
        extra = inspect.Parameter("call", inspect.Parameter.KEYWORD_ONLY)
        signature = signature.replace(parameters=[*signature.parameters.values(), extra])
    lowering.__signature__ = signature  # type: ignore[attr-defined]
    return lowering


def _natural(ops: Builder, y: Value, common: DType) -> Value:
    """A data result in the operands' type. Indices and truths, which are never float or int64, stay as they are."""
    if y.dtype.is_float:
        return saturated(ops, ops.Round(y) if common.is_integer else y, common)
    return saturated(ops, y, common) if y.dtype is INT64 else y


def _declare(working: Working, draw: Drawer, **options: Unpack[OpOptions]) -> Callable[[Body], Body]:
    def declare(body: Body) -> Body:
        composite("timvx", draw=draw, **options)(_lowering(body, working))
        return body

    return declare


real = partial(_declare, _float_type)
"""Declares an op on real numbers. Plain integers are computed in floats, and the result is rounded to nearest."""
whole = partial(_declare, _exact_type)
"""Declares an op that keeps integers whole. They are computed in int64, so the result saturates and never wraps."""
moving = partial(_declare, lambda common, given, output: common)
"""Declares an op that only moves its operands' values."""


def draw_float(d: Draw) -> DType:
    return FLOAT16 if d.flag(0.2) else FLOAT32


def draw_number(d: Draw) -> DType:
    return d.choice([INT32, INT8, UINT8, INT16]) if d.flag(0.3) else draw_float(d)
