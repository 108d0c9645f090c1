"""Conversions between element types."""

from __future__ import annotations

from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

from vxcheck.bounds.rules import hull, opened
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.signature import EVERY, Anything, Flag
from vxcheck.ir.split import across
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound, Typed, Value
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import BOOL, FLOAT32, FLOAT64, Array, DType
from vxcheck.tensor.quant import REAL_RULES
from vxcheck.tensor.tensor import Tensor

RoundMode = Literal["up", "down", "nearest"]
Other = Annotated[Array, EVERY.apart()]
E8M0 = dtypes.BY_NAME["float8_e8m0fnu"]


def narrowed(x: Array, to: DType, saturate: int = 1) -> Array:
    """Float64 values rounded to a float type. Past its range, types of 8 bits or fewer saturate if asked."""
    y = to.round(x)
    if to.bits > 8:
        return y
    if not to.has_nan:
        return np.where(np.isnan(y), -0.0, np.clip(y, to.min, to.max))
    if saturate:
        return np.clip(y, to.min, to.max)
    return y if to.has_inf else np.where(np.isinf(y), np.copysign(np.nan, y), y)


def _power_of_two(x: Array, saturate: int, round_mode: str) -> Array:
    size = np.abs(x)
    fraction, exponent = np.frexp(size)
    up = fraction > 0.5 if round_mode == "up" else (fraction >= 0.75) & (round_mode == "nearest")
    outside = np.clip(size, E8M0.min, E8M0.max) if saturate else np.nan
    return np.where((size >= E8M0.min) & (size <= E8M0.max), np.ldexp(0.5, exponent + up), outside)


def _as_float(x: Array, to: DType) -> Array:
    """`x` in float64, such that rounding it to `to` rounds the original once."""
    if x.dtype.kind == "f" or x.itemsize < 8 or to is FLOAT64:
        return x.astype(np.float64, copy=False)
    # Past 2^53, fold the low bits into one sticky bit, which float64 can hold and no narrower type rounds at.
    large = np.abs(x.astype(np.float64)) >= 2.0**53
    return np.where(large & (x & 0xFFF != 0), x >> 12 << 12 | 0x800, x).astype(np.float64)


def _as_integer(x: Array, to: DType) -> Array:
    if x.dtype.kind == "f":
        # Out of range is undefined, and what NumPy gives depends on the CPU. ONNX's own vectors have 0.
        whole = np.trunc(x, dtype=np.float64)
        return np.where((whole >= to.min) & (whole < float(to.max + 1)), whole, 0).astype(to.wide)
    spare = 8 - to.bits
    return x.astype(to.wide, copy=False) if spare <= 0 else x.astype(to.wide) << spare >> spare


def _holds(to: DType, source: DType) -> bool:
    """Whether every value of `source` is a value of the float type `to`."""
    if not source.is_float:
        return to.bits > 8 and source.max.bit_length() <= to.fraction + 1
    return to.bits > 8 and to.fraction >= source.fraction and to.max >= source.max


def converted(x: Array, source: DType, to: DType, saturate: int = 1, round_mode: str = "up") -> Array:
    """Values of `source` as Cast makes them values of `to`, in a type that holds them."""
    if to is BOOL:
        return np.asarray(x != 0)
    if to.is_integer:
        return _as_integer(x, to)
    if to is E8M0:
        return _power_of_two(_as_float(x, to), saturate, round_mode)
    if _holds(to, source):
        return x.astype(np.float64, copy=False)
    return x.astype(to.numpy) if to.native and source.is_float else narrowed(_as_float(x, to), to, saturate)


def _infinity_is_nan(to: DType) -> bool:
    return to.name.endswith("fnuz")


def _cast_error(call: Call) -> Loss:
    """Correctly rounded, directly or by way of float32. A value that has no place in the type may become anything.

    A float becomes an integer by truncation; for types under 8 bits, where kernels differ, also by rounding.
    """
    value, to = call.operand(0), call.dtype
    low, high = value.span()
    if to.is_float:
        return None if value.bound is None and _holds(to, value.dtype) else _float_limits(call, value)
    if to is BOOL:
        return None if value.bound is None else Bound(~((low <= 0) & (high >= 0)), (low != 0) | (high != 0))
    if value.dtype.is_float:
        rules = (np.trunc, np.rint, REAL_RULES["half_away"]) if to.bits < 8 else (np.trunc,)
        least, most, _ = hull([rule(end) for end in (low, high) for rule in rules])
        limits = Bound(_as_integer(least, to), _as_integer(most, to)) if value.bound or to.bits < 8 else None
        return opened(call, limits, ~((least >= to.min) & (most < float(to.max + 1))))
    if value.bound is None:
        return None
    least, most = _as_integer(low, to), _as_integer(high, to)
    return opened(call, Bound(least, most), high.astype(np.float64) - low != most.astype(np.float64) - least)


def _float_limits(call: Call, value: Value) -> Loss:
    to, saturate, round_mode = call.dtype, call.attrs["saturate"], call.attrs.get("round_mode", "up")
    ends = [end.astype(np.float64) for end in (value.span() if value.bound else (value.data,))]
    routes = ends + ([FLOAT32.round(end) for end in ends] if to.bits < 32 and not _holds(FLOAT32, value.dtype) else [])
    outcomes = [call.result, *(converted(x, value.dtype, to, saturate, round_mode) for x in routes)]
    if call.op.since < 24 and _infinity_is_nan(to):
        outcomes[1:] = [np.where(np.isinf(value.data), np.nan, each) for each in outcomes[1:]]
    if to.bits > 8:
        # A fused kernel may skip the rounding, and most accelerators flush subnormal results.
        outcomes += ends
        if to.emin <= FLOAT32.emin:
            outcomes.append(np.where(np.abs(call.result) < to.tiny, 0.0, call.result))
    return opened(call, hull(outcomes), np.signbit(ends[0]) if to is E8M0 else np.isnan(ends[0]) & (not to.has_nan))


def _draw_conversion(d: Draw) -> tuple[Tensor, DType, dict[str, Any]]:
    source, to, shape = d.dtype(), d.dtype(), d.shape(empty=True)
    if d.op.since >= 24 and d.flag(0.3):
        return d.tensor(shape, FLOAT32, 0.001, 64), E8M0, d.options("saturate", "round_mode")
    if source.is_float and to.is_integer:
        return d.tensor(shape, source, max(to.min, source.min, -200), min(to.max, source.max, 200)), to, {}
    if d.flag(0.1):
        to = dtypes.named(d.choice(("float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz")))
    return d.tensor(shape, source, special=True), to, d.options("saturate") if to.is_float and to.bits == 8 else {}


def _draw_cast(d: Draw) -> Sample:
    x, to, attrs = _draw_conversion(d)
    return Sample([x], {"to": to, **attrs})


def _draw_cast_like(d: Draw) -> Sample:
    x, to, attrs = _draw_conversion(d)
    return Sample([x, d.given([1], to)], attrs)


casting = partial(op, error=_cast_error, outputs="output", unwidened=True, split=lambda call: across(call, (), ()))


@casting(draw=_draw_cast, since=9, added={"saturate": 19}, traits=Trait.KEEPS_SCALE | Trait.CONVERTS)
def Cast_11(input: Anything, *, to: DType, saturate: Flag = 1, call: Call) -> Typed:
    """Converts to the type `to`. Floats round to nearest even, or truncate to integers; integers wrap.

    With `saturate`, what is too large for a float8 type becomes its largest value. So does an infinity, except in
    the FNUZ types, where it becomes NaN until opset 24.
    """
    y = converted(input, call.operand(0).dtype, to, saturate)
    return Typed(np.where(np.isinf(input), np.nan, y) if _infinity_is_nan(to) else y, to)


@casting(draw=_draw_cast, since=24, traits=Trait.KEEPS_SCALE | Trait.CONVERTS)
def Cast(input: Anything, *, to: DType, saturate: Flag = 1, round_mode: RoundMode = "up", call: Call) -> Typed:
    """Converts to the type `to`. Floats round to nearest even, or truncate to integers; integers wrap.

    With `saturate`, what is too large for a float8 type, infinities too, becomes its largest value.
    `round_mode` applies to float8_e8m0fnu alone.
    """
    return Typed(converted(input, call.operand(0).dtype, to, saturate, round_mode), to)


@casting(draw=_draw_cast_like, since=15, added={"saturate": 19}, traits=Trait.CONVERTS)
def CastLike_15(input: Anything, target_type: Other, *, saturate: Flag = 1, call: Call) -> Typed:
    """Cast to the dtype of `target_type`, whose values are not read."""
    return Cast_11(input, to=call.operand(1).dtype, saturate=saturate, call=call)


@casting(draw=_draw_cast_like, since=24, traits=Trait.CONVERTS)
def CastLike(
    input: Anything, target_type: Other, *, saturate: Flag = 1, round_mode: RoundMode = "up", call: Call
) -> Typed:
    """Cast to the dtype of `target_type`, whose values are not read."""
    return Cast(input, to=call.operand(1).dtype, saturate=saturate, round_mode=round_mode, call=call)


def _draw_bit_cast(d: Draw) -> Sample:
    source = d.dtype()
    to = d.choice([t for t in dtypes.ALL if t.bits == source.bits and t is not BOOL and (t.native or t.bits != 8)])
    return Sample([d.tensor(d.shape(empty=True), source, special=True)], {"to": to})


def _bit_cast_error(call: Call) -> Loss:
    """Exact. An element that a correct kernel may hold as another value can become anything."""
    value = call.operand(0)
    if (accepted := value.accepted()) is None:
        return None
    low, high = accepted.hull()
    return opened(call, None, low != high)


@op(
    error=_bit_cast_error,
    draw=_draw_bit_cast,
    since=26,
    outputs="output",
    stored=True,
    lossless=True,
    traits=Trait.KEEPS_ORDER | Trait.JUMPS,
)
def BitCast(input: Anything, *, to: DType, call: Call) -> Typed:
    """The same bits, read as another type of the same width."""
    value = call.operand(0)
    require(to.bits == value.dtype.bits, f"{value.dtype} has {value.dtype.bits} bits, but {to} has {to.bits}")
    bits = value.dtype.store(input) if value.stored is None or value.undefined is not None else value.stored.data
    if to.bits < 8:
        bits = np.asarray(bits.view(np.uint8) & (1 << to.bits) - 1)
    return Typed(bits.view(np.uint8) != 0 if to is BOOL else bits.view(to.numpy), to)
