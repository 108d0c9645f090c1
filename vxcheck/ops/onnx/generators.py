"""Ops that make a tensor from a description of it."""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import allocatable, scalar, vector
from vxcheck.ir.signature import Anything, Floats, Index, Ints, types
from vxcheck.ir.value import Typed
from vxcheck.ops.onnx.shape import any_tensor, certain
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import FLOAT32, FLOAT64, INT64, Array, DType
from vxcheck.tensor.tensor import Tensor

Step = Annotated[Array, types("float32 float64 int16 int32 int64 float16 bfloat16")]
_COMMON = types("float32 float64 float16 int64 int32 int16 int8 uint8 bool").allowed


def _draw_constant(d: Draw) -> Sample:
    name = d.choice(list(d.op.attributes))
    if name == "value":
        return Sample([], {name: d.tensor(d.shape(), d.choice(_COMMON), special=True)})
    values = d.tensor([d.size(9)] if name.endswith("s") else [], FLOAT32 if "float" in name else INT64)
    return Sample([], {name: values.data.tolist()})


@op(
    error=certain,
    lossless=True,
    draw=_draw_constant,
    outputs="output",
    added={"value_float": 12, "value_floats": 12, "value_int": 12, "value_ints": 12},
)
def Constant(
    *,
    value: Tensor | None = None,
    value_float: float | None = None,
    value_floats: Floats | None = None,
    value_int: int | None = None,
    value_ints: Ints | None = None,
) -> Typed:
    """The one value attribute that is given. Strings and sparse tensors are not tensors here."""
    plain = (value_float, FLOAT32), (value_floats, FLOAT32), (value_int, INT64), (value_ints, INT64)
    found = [Typed(np.array(data, dtype.wide), dtype) for data, dtype in plain if data is not None]
    found += [] if value is None else [Typed(value.data, value.dtype)]
    require(len(found) == 1, f"exactly one value attribute must be given, not {len(found)}")
    return found[0]


def _draw_constant_of_shape(d: Draw) -> Sample:
    value = d.tensor([1], d.choice(_COMMON), special=True) if d.flag(0.8) else None
    return Sample([d.given(d.shape(empty=True))], {"value": value})


@op(error=certain, lossless=True, draw=_draw_constant_of_shape, since=9, outputs="output")
def ConstantOfShape(input: Index, *, value: Tensor | None = None) -> Typed:
    """A tensor of the shape given, filled with the one element of `value`: by default a float32 zero."""
    fill, dtype = (np.zeros((), np.float32), FLOAT32) if value is None else (value.data, value.dtype)
    shape = allocatable(vector(input, "input"), dtype.wide.itemsize)
    require(fill.size == 1, f"value must hold one element, not {fill.size}")
    return Typed(np.broadcast_to(fill.reshape(()), shape), dtype)


def _draw_eye(d: Draw) -> Sample:
    shape = d.shape(2, 2, empty=True)
    k = d.integer(0, max(shape)) * d.choice((1, -1))
    return Sample([any_tensor(d, shape)], {"k": k or None, "dtype": d.choice((None, *_COMMON))})


@op(error=certain, lossless=True, draw=_draw_eye, since=9, outputs="output")
def EyeLike(input: Anything, *, dtype: DType | None = None, k: int = 0, call: Call) -> Typed:
    """A matrix of the input's shape, and by default its dtype, with ones on diagonal `k` and zeros elsewhere."""
    require(input.ndim == 2, f"the input must have rank 2, not {input.ndim}")
    dtype = dtype or call.operand(0).dtype
    return Typed(np.eye(input.shape[0], input.shape[1], k, dtype.numpy), dtype)


def _range_error(call: Call) -> Loss:
    """Element i may be start + i * delta, or i additions of delta, in float32 at least or in `stash_type`."""
    if not call.dtype.is_float:
        return None
    working = call.attrs.get("stash_type", FLOAT32) if call.dtype.bits < 32 else call.accumulator
    start, _, delta = call.inputs
    counts = np.arange(len(call.result))
    spacing = working.ulp(np.maximum(np.abs(start.item()), np.abs(call.result)))
    # Sums of whole multiples of the spacing are exact.
    inexact = (np.fmod(start.item(), spacing) != 0) | (np.fmod(delta.item(), spacing) != 0)
    loss = np.cumsum(inexact * spacing / 2) + inexact * working.ulp(counts * delta.item())
    for position, weight in ((0, 1), (2, counts)):
        if (radius := call.radius(position)) is not None:
            loss = loss + weight * radius.item()
    return np.asarray(loss)


def _draw_range(d: Draw) -> Sample:
    dtype, count = d.dtype(), 0 if d.flag(0.05) else d.size()
    if dtype.is_integer:
        start, delta = d.integer(0, 40) - 20.0, d.choice((1.0, -1.0, 3.0, -7.0))
        limit = start + delta * count - math.copysign(d.integer(0, abs(int(delta)) - 1), delta)
    else:
        start, delta = d.integer(0, 40) / 4 - 5, d.choice((1.0, -1.0, 0.25, 0.1, -0.3))
        # Halfway between two elements, so that the count does not hang on a rounding.
        limit = start + delta * (count - 0.5)
    return Sample([d.given(each, dtype) for each in (start, limit, delta)])


@op(error=_range_error, draw=_draw_range, since=11, outputs="output", unwidened=True)
def Range_11(start: Step, limit: Step, delta: Step, *, call: Call) -> Typed:
    """start, start + delta and so on, up to but not including `limit`. The count is worked out in float64."""
    return Range(start, limit, delta, call=call)


@op(error=_range_error, draw=_draw_range, since=27, outputs="output", unwidened=True)
def Range(start: Step, limit: Step, delta: Step, *, stash_type: DType = FLOAT32, call: Call) -> Typed:
    """start, start + delta and so on, up to but not including `limit`. The count is worked out in float64.

    `stash_type` is what a kernel for 16-bit floats adds in, and so sets the tolerance.
    """
    require(stash_type in (FLOAT32, FLOAT64, dtypes.FLOAT16, dtypes.BFLOAT16), f"stash_type cannot be {stash_type}")
    first, last, step = scalar(start, "start"), scalar(limit, "limit"), scalar(delta, "delta")
    require(step and math.isfinite((last - first) / step), f"no range leads from {first} to {last} in steps of {step}")
    count = math.ceil((last - first) / step) if start.dtype.kind == "f" else -((first - last) // step)
    dtype = call.operand(0).dtype
    values: Array = np.arange(allocatable([max(count, 0)])[0], dtype=np.float64 if dtype.is_float else np.int64)
    values *= step
    values += first
    return Typed(values.astype(dtype.wide, copy=False), dtype)
