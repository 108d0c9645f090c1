"""Turning an error rule's loss into an interval, and applying the op's range and the profile to it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vxcheck.bounds.noise import ROUNDING
from vxcheck.bounds.rules import opened, stored_noise, widen
from vxcheck.ir.call import Call, Loss, Noise
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound, Value
from vxcheck.tensor.dtypes import FLOAT32, Array, DType
from vxcheck.tensor.quant import saturate

_APPROXIMATION_BIAS = 0.3
"""The share of a narrow function's half ULP that may be bias: enough for a table's, and a third of truncation's."""


def bound_results(call: Call, values: list[Value]) -> None:
    """Give each result of an op that has a rule its bound."""
    assert call.op.error
    found = call.op.error(call)
    losses = found if isinstance(found, list) else [found]
    if call.profile.clauses and losses:
        losses[0] = _with_nan(call, _with_accuracy(call, losses[0]))
    for value, loss in zip(values, losses):
        value.bound = bound_of(value, loss, call.arithmetic_for(value.dtype).subnormals)
    result = values[0] if values else None
    if result and result.bound and call.op.range and result.dtype.is_float:
        result.bound = _within(result.bound, *call.op.range)
    if result and call.arithmetic.chooses:
        for value in values:
            _move_inside(value)
        call.results = [value.data for value in values]


def bound_of(value: Value, loss: Loss, subnormals: str = "flush_results") -> Bound | None:
    """A rule's loss as limits around an unrounded result."""
    if loss is None:
        return None
    data, dtype = value.data, value.dtype
    if not dtype.is_float:
        return loss if isinstance(loss, Bound) else _integer_limits(data, dtype, loss)
    low, high, also = loss if isinstance(loss, Bound) else _around(data, loss)
    if may_flush(dtype, subnormals) and _reaches_zero(data, dtype) and (flushed := _subnormal(data, dtype)).any():
        low, high = np.where(flushed, np.minimum(low, 0), low), np.where(flushed, np.maximum(high, 0), high)
    return Bound(low, high, also)


def own_radius(call: Call, position: int = 0) -> Array | None:
    """How far an op's own errors can move a result, with its operands taken as exact; None if it never rounds."""
    operands = [Value(x.data, x.dtype, stored=x.stored) if x and x.bound else x for x in call.operands]
    values = [Value(result, dtype) for result, dtype in zip(call.results, call.result_dtypes)]
    bound_results(replace(call, operands=operands), values)
    result = values[position]
    if result.bound is None:
        return None
    low, high = result.bound.hull()
    return np.where(np.isfinite(result.data), np.maximum(high - result.data, result.data - low), 0)


def function_noise(stored: Callable[[Call], Array] = lambda call: call.result) -> Callable[[Call], Noise | None]:
    """For a function with a narrow output, whose kernel may round one intermediate, `stored`, on its way.

    Wider outputs have none, since a polynomial's error can keep its sign over a whole tensor.
    """

    def noise(call: Call) -> Noise | None:
        stated = call.arithmetic.states_accuracy
        if call.dtype.bits >= 32 or call.accumulator.bits < 32 or stated or call.arithmetic.store != "nearest":
            return None
        wide = own_radius(replace(call, arithmetic=call.arithmetic._replace(intermediates="wide")))
        whole = own_radius(call)
        assert wide is not None and whole is not None
        key = stored_noise(call.dtype, stored(call))[1]
        return Noise([(2 * ROUNDING * (whole - wide), key)], wide + (whole - wide) * _APPROXIMATION_BIAS)

    return noise


def may_flush(dtype: DType, subnormals: str) -> bool:
    """Most accelerators flush subnormal results to zero, except in float16 and float8, where those are common."""
    return subnormals == "flush" or (subnormals == "flush_results" and dtype.emin <= FLOAT32.emin)


def _reaches_zero(data: Array, dtype: DType) -> bool:
    """False only if every value is a normal number or infinite. It is a quicker test than `_subnormal`."""
    sizes = np.abs(data)
    return bool(sizes.size) and not sizes.item(sizes.argmin()) >= dtype.tiny


def _subnormal(data: Array, dtype: DType) -> Array:
    return np.asarray((np.abs(data) < dtype.tiny) & (data != 0))


def flushed_operand(value: Value) -> Value:
    """An operand as a kernel that reads subnormals as zero may see it."""
    if not value.dtype.is_float or value.quantised or not _subnormal(value.data, value.dtype).any():
        return value
    return replace(_plain(value), bound=bound_of(value, value.bound or 0.0, "flush"))


def folded_weights(value: Value) -> Value:
    """Narrow weights, as they may be once the scale that follows their layer is folded into them."""
    if value.bound or not value.dtype.is_float or value.dtype.bits >= 32:
        return value
    return replace(_plain(value), bound=_around(value.data, np.abs(value.data) * value.dtype.unit), store="never")


def _plain(value: Value) -> Value:
    return Value(value.data, value.dtype, value.bound, value.undefined, name=value.name, copies=value.copies)


def _around(data: Array, radius: Array | float) -> Bound:
    if isinstance(radius, float) and not radius:
        # The sum turns -0 into 0, so that the next op may get either.
        return Bound(data, np.asarray(data + radius))
    low, high = np.asarray(data - radius), np.asarray(data + radius)
    if np.isfinite(high.sum()):
        return Bound(low, high)
    finite = np.isfinite(data)
    radius = np.where(finite, np.where(np.isnan(radius), np.inf, radius), 0.0)
    return Bound(np.where(finite, data - radius, data), np.where(finite, data + radius, data))


def _integer_limits(data: Array, dtype: DType, loss: Array | float) -> Bound | None:
    if not np.any(loss):
        return None
    radius = np.floor(loss)
    low, high = (np.where(radius == 0, data, saturate(data + sign * radius, dtype)) for sign in (-1, 1))
    return Bound(low, high)


def _within(bound: Bound, least: float, most: float) -> Bound:
    """Clip a bound to the op's range. Open elements (see `Bound`) stay open, since they may be NaN."""
    low, high = np.clip(bound.low, least, most), np.clip(bound.high, least, most)
    if (is_open := (bound.low == -np.inf) & (bound.high == np.inf)).any():
        low, high = np.where(is_open, -np.inf, low), np.where(is_open, np.inf, high)
    return Bound(np.asarray(low), np.asarray(high), bound.also)


def _with_accuracy(call: Call, loss: Loss) -> Loss:
    """A stated accuracy takes the place of a function's own loss. It adds to a sum's, and to what operands carry."""
    count, absolute, result, dtype = call.arithmetic.ulp, call.arithmetic.abs, call.result, call.dtype
    if not call.arithmetic.states_accuracy or not dtype.is_float or Trait.MOVES in call.op.traits:
        return loss
    radius = np.where(np.isfinite(result), np.maximum((count or 0) * dtype.ulp(result), absolute or 0), 0)
    if call.inexact or Trait.SUMS in call.op.traits or count is None or isinstance(loss, Bound):
        return widen(loss, radius)
    # The accuracy is that of the stored value, so the limits are rounded inward.
    low, high = result - radius, result + radius
    low, high = np.ceil(low / dtype.ulp(low)) * dtype.ulp(low), np.floor(high / dtype.ulp(high)) * dtype.ulp(high)
    return Bound(np.minimum(low, result), np.maximum(high, result))


def _with_nan(call: Call, loss: Loss) -> Loss:
    """What the profile says of NaN under a maximum, a minimum or a clamp."""
    habit, result = call.arithmetic.nan, call.result
    if habit == "either" or not call.op.traits & (Trait.SELECTS | Trait.CLAMPS) or not call.dtype.is_float:
        return loss
    if not (is_nan := np.isnan(result)).any():
        return loss
    if habit == "any":
        return opened(call, loss, is_nan)
    low = high = other = result
    if habit == "ignore":
        # One of the two infinities loses to every other value.
        below, above = (call.rerun([_without_nan(x, end) for x in call.inputs])[0] for end in (-np.inf, np.inf))
        low = high = np.where(above == np.inf, below, above)
        other = np.where(below == -np.inf, above, below)
        # Where every operand is NaN, kernels return their initial value, whatever that is.
        nothing = (below == -np.inf) & (above == np.inf)
        low, high = np.where(nothing, -np.inf, low), np.where(nothing, np.inf, high)
    usual = loss if isinstance(loss, Bound) else Bound(result, result)
    also = [(np.where(is_nan, other, a), np.where(is_nan, other, b)) for a, b in usual.also or [usual[:2]]]
    return Bound(np.where(is_nan, low, usual.low), np.where(is_nan, high, usual.high), tuple(also))


def _without_nan(x: Array | None, instead: float) -> Array | None:
    return x if x is None or x.dtype.kind != "f" else np.where(np.isnan(x), instead, x)


def _move_inside(value: Value) -> None:
    """Where a profile rules out the reference's usual result, take the nearest that it allows."""
    if value.bound is None:
        return
    data, (low, high, also) = value.data, value.bound
    inside = (low == -np.inf) & (high == np.inf)
    for least, most in ((low, high), *also):
        inside = inside | ((least <= data) & (data <= most)) | ((data != data) & (least != least))
    if not inside.all():
        value.data = np.where(inside, data, np.where(data > high, high, low))
