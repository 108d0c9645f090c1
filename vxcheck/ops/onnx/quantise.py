"""Linear quantisation whose scales and zero points are operands."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np

from vxcheck.bounds.rules import corners, first, hull, opened, widen
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss, Split
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import axis_of, shaped
from vxcheck.ir.signature import Axis, Flag, Types, types
from vxcheck.ir.split import across
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound, Typed
from vxcheck.ops.onnx.casts import E8M0, narrowed
from vxcheck.ops.onnx.layout import resized
from vxcheck.reference.quantised import Requantisation
from vxcheck.tensor.dtypes import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, INT32, UINT8, Array, DType
from vxcheck.tensor.tensor import Tensor

FLOAT8 = "float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz"
CODES = types(f"uint8 int8 uint16 int16 uint4 int4 uint2 int2 {FLOAT8} float4_e2m1fn float6_e2m3fn float6_e3m2fn")
Real = Annotated[Array, types("float32 float16 bfloat16 int32")]
Divisor = Annotated[Array, types("float32 float16 bfloat16 int32 float8_e8m0fnu")]
Scale = Annotated[Array, types("float32 float16 bfloat16 float8_e8m0fnu")]
Code = Annotated[Array, CODES]
WideCode = Annotated[Array, CODES | Types((INT32,))]
Chosen = DType | Literal[0]
"""A dtype attribute for which ONNX writes 0 to mean that it follows from the operands."""


def _spread(
    shape: tuple[int, ...], scale: Array, zero: Array | None, axis: int, block_size: int
) -> tuple[Array, Array]:
    """The scale and zero point as float64 arrays that broadcast against `shape`."""
    require(block_size >= 0, f"block_size cannot be negative, as {block_size} is")
    zero = np.zeros(scale.shape) if zero is None else zero.astype(np.float64)
    scale = scale.astype(np.float64, copy=False)
    if scale.size == zero.size == 1 and scale.ndim <= 1 and not block_size:
        return scale.reshape(()), zero.reshape(())
    if zero.size == scale.size == 1 or zero.shape == scale.shape:
        zero = zero.reshape(scale.shape)
    shaped(zero, "the zero point", *scale.shape)
    axis = axis_of(axis, len(shape))
    if not block_size:
        shaped(scale, f"a scale for axis {axis}", shape[axis])
        grid = resized([1] * len(shape), axis, shape[axis])
        return scale.reshape(grid), zero.reshape(grid)
    shaped(scale, f"a scale for blocks of {block_size}", *resized(shape, axis, -(-shape[axis] // block_size)))
    blocks = np.arange(shape[axis]) // block_size
    return scale.take(blocks, axis), zero.take(blocks, axis)


def _split(call: Call) -> Split:
    """The axis that the scales vary along stays whole."""
    if call.attrs["block_size"]:
        return across(call, [axis_of(call.attrs["axis"], call.operand(0).ndim)])
    is_per_axis = math.prod(call.operand(1).shape) > 1
    return across(call, [axis_of(call.attrs["axis"], call.operand(0).ndim)] if is_per_axis else [], ())


def encoded(quotient: Array, zero: Array | float, dtype: DType, saturate: int = 1) -> Array:
    """Quotients, which are overwritten, as codes in `dtype.wide`. For an integer type, NaN becomes the zero point."""
    if dtype.is_float:
        return narrowed(np.where(zero == 0, quotient, quotient + zero).astype(np.float64, copy=False), dtype, saturate)
    steps = np.asarray(quotient)
    np.rint(steps, out=steps)
    if np.isnan(steps.max(initial=0)):
        steps[np.isnan(steps)] = 0
    steps += np.asarray(zero, steps.dtype)
    return steps.clip(dtype.min, dtype.max, steps).astype(dtype.wide)


def _divided(x: Array, scale: Array, precision: DType) -> Array:
    """x / scale rounded to `precision`, in float32 or float64."""
    if precision is FLOAT32:
        return np.asarray(x.astype(np.float32, copy=False) / scale.astype(np.float32))
    return precision.round(x / scale.astype(np.float64, copy=False))


def _quotients(x: Array, scale: Array, precision: DType) -> Iterator[Array]:
    """x / scale as a kernel working in `precision` may have it: by division, or by a rounded reciprocal."""
    rounded = precision.round
    x, scale = rounded(x), rounded(scale)
    yield rounded(x / scale)
    reciprocal = rounded(1 / scale)
    yield rounded(np.where(np.isfinite(reciprocal), x * reciprocal, x / scale))


def _precision(call: Call) -> DType:
    stated: DType = call.attrs.get("precision") or call.operand(1).dtype
    return FLOAT32 if stated is E8M0 else stated if stated.is_float else FLOAT64


def _quantise_error(call: Call) -> Loss:
    """Exact, ties to even, but for the codes that dividing or multiplying by a rounded reciprocal gives instead.

    That is in float32 or in the op's own precision. NaN may become any code of a type that lacks it.
    """
    x, attrs = call.inputs[0], call.attrs
    outcomes = [call.result]
    ends = [call.operand(i).span() if i in call.inexact else [data] for i, data in enumerate(call.inputs)]
    for value, *parameters in itertools.product(*ends):
        value = value.astype(np.float64, copy=False)
        scale, zero = _spread(x.shape, parameters[0], parameters[1], attrs["axis"], attrs["block_size"])
        quotients = [q for working in {FLOAT32, _precision(call)} for q in _quotients(value, scale, working)]
        if call.arithmetic_for(_precision(call)).store != "nearest":
            quotients.append(_precision(call).truncate(value / scale))
        outcomes += [encoded(q, zero, call.dtype, attrs["saturate"]) for q in (value / scale, *quotients)]
    bound = hull(outcomes)
    sure = not call.dtype.is_float and (bound.low == bound.high).all()
    return opened(call, None if sure else bound, np.isnan(x / scale) & (not call.dtype.has_nan))


def draw_scale(d: Draw, shape: tuple[int, ...] | list[int], dtype: DType = FLOAT32) -> Tensor:
    """Powers of two, which make exact ties, or any scales."""
    if d.flag():
        return d.tensor(shape, dtype, 0.02, 0.9)
    return d.given(2.0 ** (1 - d.tensor(shape, INT32, 0, 4).data), dtype)


def _draw_granularity(d: Draw) -> tuple[tuple[int, ...], list[int], dict[str, Any]]:
    """A tensor's shape, that of its scales, and the attributes that relate them."""
    kind = d.choice(("tensor", "axis", "block"))
    if kind == "tensor":
        return d.shape(empty=True), [], {}
    shape = d.shape(2)
    axis = d.axis(len(shape))
    if kind == "axis":
        return shape, [shape[axis]], {"axis": None if axis == 1 else axis}
    block = d.choice((2, 3, 4, 16, 32))
    return shape, resized(shape, axis, -(-shape[axis] // block)), {"axis": axis, "block_size": block}


def _draw_code_type(d: Draw, operand: int) -> DType:
    # Types that came after the default opset would make the draw invalid there.
    known = [t for t in d.op.operand(operand).types.allowed if d.op.since >= 23 or t.onnx <= 22]
    return d.choice(known if d.flag(0.25) else known[:2])


def _draw_zero(d: Draw, grid: list[int], dtype: DType) -> Tensor:
    return d.given(np.zeros(grid), dtype) if dtype.is_float or dtype is INT32 else d.tensor(grid, dtype)


def _draw_quantise(d: Draw) -> Sample:
    shape, grid, attrs = _draw_granularity(d)
    real, code = d.choice((FLOAT32, FLOAT32, FLOAT16, BFLOAT16)), _draw_code_type(d, 2)
    ties = d.flag()
    x = d.given(d.tensor(shape, INT32, -200, 200).data / 16, real) if ties else d.tensor(shape, real, special=True)
    zero = _draw_zero(d, grid, code) if d.flag(0.8) else None
    if zero is None and code is not UINT8:
        attrs["output_dtype"] = code
    if code.is_float:
        attrs |= d.options("saturate")
    if "precision" in d.op.attributes and d.flag(0.2):
        attrs["precision"] = d.choice((FLOAT32, FLOAT16))
    return Sample([x, draw_scale(d, grid, real), zero], attrs)


def _pending(call: Call) -> Requantisation:
    (x, scale, zero), attrs = call.inputs, call.attrs
    scale, zero = _spread(x.shape, scale, zero, attrs["axis"], attrs["block_size"])
    return Requantisation(_precision(call).round(np.asarray(x / scale)), None, np.ones(()), zero, call.dtype)


@op(
    accumulate=_pending,
    error=_quantise_error,
    draw=_draw_quantise,
    split=_split,
    since=10,
    outputs="y",
    added={"axis": 13, "saturate": 19, "block_size": 21, "output_dtype": 21},
    stored=True,
    unwidened=True,
    traits=Trait.DIVIDES,
)
def QuantizeLinear_11(
    x: Real,
    y_scale: Divisor,
    y_zero_point: Code | None = None,
    *,
    axis: Axis = 1,
    block_size: int = 0,
    output_dtype: Chosen = 0,
    saturate: Flag = 1,
    call: Call,
) -> Typed:
    """saturate(round(x / y_scale) + y_zero_point), ties to even, with a scale per tensor, per axis or per block."""
    return QuantizeLinear(
        x,
        y_scale,
        y_zero_point,
        axis=axis,
        block_size=block_size,
        output_dtype=output_dtype,
        saturate=saturate,
        call=call,
    )


@op(
    error=_quantise_error,
    draw=_draw_quantise,
    split=_split,
    since=23,
    outputs="y",
    stored=True,
    unwidened=True,
    accumulate=_pending,
    traits=Trait.DIVIDES,
)
def QuantizeLinear(
    x: Real,
    y_scale: Divisor,
    y_zero_point: Code | None = None,
    *,
    axis: Axis = 1,
    block_size: int = 0,
    output_dtype: Chosen = 0,
    precision: Chosen = 0,
    saturate: Flag = 1,
    call: Call,
) -> Typed:
    """saturate(round(x / y_scale) + y_zero_point), ties to even, with a scale per tensor, per axis or per block.

    The quotient is rounded to `precision`, by default the scale's type. Float codes round as in Cast.
    """
    dtype = output_dtype or UINT8 if y_zero_point is None else call.operand(2).dtype
    require(output_dtype in (0, dtype), f"output_dtype is {output_dtype}, but the zero point is {dtype}")
    require(
        dtype in CODES.allowed, f"output_dtype must be an integer or float type of 16 or 8 bits or fewer, not {dtype}"
    )
    require(not precision or precision.is_float, f"precision must be a float type, not {precision}")
    scale, zero = _spread(x.shape, y_scale, y_zero_point, axis, block_size)
    return Typed(encoded(_divided(x, scale, precision or _precision(call)), zero, dtype, saturate), dtype)


def _dequantise_error(call: Call) -> Loss:
    """Correctly rounded, after the difference and the scale have each been rounded to the output type, or not."""
    x, scale, zero = call.inputs
    scale, zero = _spread(x.shape, scale, zero, call.attrs["axis"], call.attrs["block_size"])
    steps, rounded = x - zero, call.dtype.round
    loss = np.abs(rounded(steps) * rounded(scale) - call.result)
    loss = np.where(np.isfinite(loss), loss, 0.0)
    if call.dtype.bits < 32:
        loss = loss + FLOAT32.ulp(call.result)
    return widen(first(corners(call)), loss)


def _draw_dequantise(d: Draw) -> Sample:
    shape, grid, attrs = _draw_granularity(d)
    code, real = _draw_code_type(d, 0), d.choice((FLOAT32, FLOAT32, FLOAT16, BFLOAT16))
    if "output_dtype" in d.op.attributes and d.flag(0.3):
        attrs["output_dtype"] = d.choice((FLOAT32, FLOAT16))
    zero = _draw_zero(d, grid, code) if d.flag(0.8) else None
    return Sample([d.tensor(shape, code, special=True), draw_scale(d, grid, real), zero], attrs)


@op(
    error=_dequantise_error,
    draw=_draw_dequantise,
    split=_split,
    since=10,
    outputs="y",
    added={"axis": 13, "block_size": 21},
    stored=True,
    unwidened=True,
)
def DequantizeLinear_11(
    x: WideCode,
    x_scale: Scale,
    x_zero_point: WideCode | None = None,
    *,
    axis: Axis = 1,
    block_size: int = 0,
    call: Call,
) -> Typed:
    """(x - x_zero_point) * x_scale, in the scale's type, with a scale per tensor, per axis or per block."""
    return DequantizeLinear(x, x_scale, x_zero_point, axis=axis, block_size=block_size, call=call)


@op(error=_dequantise_error, draw=_draw_dequantise, split=_split, since=23, outputs="y", stored=True, unwidened=True)
def DequantizeLinear(
    x: WideCode,
    x_scale: Scale,
    x_zero_point: WideCode | None = None,
    *,
    axis: Axis = 1,
    block_size: int = 0,
    output_dtype: Chosen = 0,
    call: Call,
) -> Typed:
    """(x - x_zero_point) * x_scale, with a scale per tensor, per axis or per block.

    The result has `output_dtype`, by default the scale's type.
    """
    dtype = output_dtype or call.operand(1).dtype
    require(dtype in (FLOAT32, FLOAT16, BFLOAT16), f"output_dtype must be float32, float16 or bfloat16, not {dtype}")
    scale, zero = _spread(x.shape, x_scale, x_zero_point, axis, block_size)
    # With a float32 scale as stored, and codes that float32 holds, one float32 product is the correctly rounded one.
    working = np.float32 if x_scale.dtype == np.float32 and dtype is FLOAT32 and x.itemsize <= 2 else np.float64
    real = np.subtract(x, zero.astype(working), dtype=working)
    real *= scale.astype(working, copy=False)
    return Typed(real, dtype)


def _dynamic_error(call: Call) -> list[Loss]:
    """The scale may be 2 ULP off, and the zero point and codes are whatever such a scale gives in float32."""
    low, high = call.operand(0).span()
    least, most = (low.min(initial=0), high.min(initial=0)), (low.max(initial=0), high.max(initial=0))
    scale = float(call.results[1])
    if not np.isfinite(most[1] - least[0]) or most[1] - least[0] > FLOAT32.max:
        codes = Bound(np.zeros((), np.uint8), np.full((), 255, np.uint8))
        return [opened(call, None, np.ones(low.shape, bool)), Bound(np.asarray(-np.inf), np.asarray(np.inf)), codes]
    width = most[1] - least[0]
    # A range of 255 times a power of two gives that scale in any arithmetic, so its ties are held to even.
    sure = not call.inexact and np.frexp(scale)[0] == 0.5 and width in (0, 255 * scale)
    slack = 0 if sure else 2 * FLOAT32.ulp(scale)
    scales = (scale, scale) if sure else ((most[0] - least[1]) / 255 - slack, width / 255 + slack)
    zeros = hull([encoded(np.asarray(-bottom / s), 0, UINT8) for bottom in least for s in scales])
    ends = [encoded(x / s, zero, UINT8) for x, zero in ((low, zeros.low), (high, zeros.high)) for s in scales]
    # For an input of zeros the operator text gives a scale of 0, and onnxruntime 1.
    also = ((np.zeros(()), np.zeros(())),) if width == 0 else ()
    return [hull([call.result, *ends]), hull([np.asarray(s) for s in (scale, *scales)])._replace(also=also), zeros]


def _draw_dynamic(d: Draw) -> Sample:
    low, high = d.choice(((None, None), (0, 6), (-6, -1), (0, 0)))
    return Sample([d.tensor(d.shape(1), FLOAT32, low, high)])


@op(error=_dynamic_error, draw=_draw_dynamic, since=11, outputs="y y_scale y_zero_point", stored=True, unwidened=True)
def DynamicQuantizeLinear(x: Annotated[Array, types("float32")]) -> tuple[Array, Array, Array]:
    """Quantises to uint8 over the input's own range, widened to hold 0. An input of zeros has scale 1, or 0."""
    x = x.astype(np.float32, copy=False)
    least = x.min(initial=0)
    width = x.max(initial=0) - least
    scale = np.asarray(width / 255 if width else 1, np.float32)
    zero = encoded(-least / scale, 0, UINT8)
    return encoded(x / scale, zero, UINT8), scale, zero
