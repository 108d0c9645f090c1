"""Reductions. The axes were an attribute until opset 18, or 13 for ReduceSum, and are an operand since."""

from __future__ import annotations

import math
from functools import partial
from typing import Annotated

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from vxcheck.bounds import drift
from vxcheck.bounds.rules import exact, first, hull, narrow, opened, rerounded, ulps, widen, working
from vxcheck.bounds.sums import least_summed, mean_noise, sum_noise, summed
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss, Noise, Split
from vxcheck.ir.declare import POSITIVE, op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.signature import NUMBERS, Flag, Index, Ints, Numeric, types
from vxcheck.ir.split import across
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound, Value
from vxcheck.ops.onnx.arithmetic import truncated_quotient
from vxcheck.ops.onnx.softmax import Axes, exponential_sum_error
from vxcheck.reference import accumulate
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor

Ordered = Annotated[Array, NUMBERS | types("bool")]
_STORED_SUM = 4
"""A margin, in narrow roundings of 1, for ReduceLogSumExp's stored exponentials and their sum."""


def reduced_axes(data: Array | Value, axes: Array | Ints | None, noop: int = 0) -> Axes:
    require(not isinstance(axes, np.ndarray) or axes.ndim <= 1, "axes must be a list")
    listed = [] if axes is None else np.ravel(axes).tolist()
    return normalize_axis_tuple(listed, data.ndim) if listed or noop else tuple(range(data.ndim))


def _axes(call: Call) -> Axes:
    # Reading only this operand leaves a large input as it is stored.
    listed = call.operands[1] if len(call.operands) > 1 else None
    stated = listed.data if listed else call.attrs.get("axes")
    return reduced_axes(call.operand(0), stated, call.attrs.get("noop_with_empty_axes", 0))


def _split(call: Call) -> Split:
    return across(call, _axes(call), (), call.attrs["keepdims"])


def _count(data: Array, axes: Axes) -> int:
    return math.prod(data.shape[axis] for axis in axes)


def _total(terms: Array, axes: Axes, keepdims: int) -> Array:
    return terms.sum(axes, terms.dtype, keepdims=bool(keepdims))


def _mean(data: Array, axes: Axes, keepdims: int) -> Array:
    count = _count(data, axes)
    if data.dtype.kind == "f":
        return _total(data, axes, keepdims) / count
    wide = data.astype(np.int64 if data.dtype.kind == "i" else np.uint64)
    return truncated_quotient(_total(wide, axes, keepdims), np.array(count or 1, wide.dtype)).astype(data.dtype)


def _real(data: Array) -> Array:
    return data.astype(np.float64, copy=False)


def _total_of(term: np.ufunc, data: Array, axes: Axes, keepdims: int) -> Array:
    return _total(term(data), axes, keepdims)


def _length(data: Array, axes: Axes, keepdims: int) -> Array:
    return np.sqrt(_total_of(np.square, _real(data), axes, keepdims)).astype(data.dtype)


def _log_sum(data: Array, axes: Axes, keepdims: int) -> Array:
    return np.log(_total(_real(data), axes, keepdims)).astype(data.dtype)


def _peak(data: Array, axes: Axes) -> Array:
    top = np.maximum.reduce(data, axes, keepdims=True, initial=-np.inf)
    return np.where(np.isfinite(top), top, 0)


def _log_sum_exp(data: Array, axes: Axes, keepdims: int) -> Array:
    top = _peak(_real(data), axes)
    y = np.asarray(np.log(_total(np.exp(data - top), axes, 1)) + top, data.dtype)
    return y if keepdims else y.squeeze(axes)


def _extreme(pick: np.ufunc, data: Array, axes: Axes, keepdims: int) -> Array:
    if data.dtype.kind in "iu":
        ends: tuple[float, float] = (np.iinfo(data.dtype).min, np.iinfo(data.dtype).max)
    else:
        ends = (-np.inf, np.inf) if data.dtype.kind == "f" else (False, True)
    return pick.reduce(data, axes, keepdims=bool(keepdims), initial=ends[pick is np.minimum])


def _carried_sizes(call: Call) -> Loss:
    """The inherited error of an op that is non-decreasing in each element's absolute value."""
    if 0 not in call.inexact:
        return None
    low, high = call.operand(0).span()
    sizes = np.clip(0, low, high), np.maximum(np.abs(low), np.abs(high))
    return hull([call.result, *(call.rerun([size, *call.inputs[1:]])[0] for size in sizes)])


def _sum_loss(call: Call, terms: Array) -> Array:
    return summed(call, terms, _axes(call)).reshape(call.result.shape)


def _sum_floor(call: Call) -> Array:
    x, axes = call.inputs[0], _axes(call)
    magnitude = np.abs(x).sum(axes).reshape(call.result.shape)
    return least_summed(call, magnitude, _count(x, axes), np.abs(x.sum(axes)).reshape(call.result.shape))


def _mean_floor(call: Call) -> Array:
    return _sum_floor(call) / _count(call.inputs[0], _axes(call))


def _sum_noise(call: Call, terms: Array) -> Noise | None:
    if not terms.size:
        return None
    size, shared = (part.reshape(call.result.shape) for part in sum_noise(call, terms, _axes(call)))
    return Noise([(size, call.result)], shared)


def _total_noise(call: Call) -> Noise | None:
    return _sum_noise(call, call.inputs[0])


def _mean_noise(call: Call) -> Noise | None:
    return mean_noise(call, call.inputs[0], _axes(call)) if call.inputs[0].size else None


def _length_noise(call: Call) -> Noise | None:
    if (squares := _sum_noise(call, np.square(call.inputs[0]))) is None:
        return None
    slope, root = 0.5 / call.result, ulps(call, 0.5)
    return Noise([(np.hypot(squares.random[0][0] * slope, root), call.result)], squares.shared * slope + root)


def _truncated(call: Call, carried: Loss, real: Array, loss: Array) -> Loss:
    """For an integer result that kernels compute as a float and cut toward zero."""
    ends = [np.trunc(real + sign * loss).astype(call.result.dtype) for sign in (-1, 1)]
    limits = hull([call.result, *ends, *(carried[:2] if isinstance(carried, Bound) else ())])
    return opened(call, limits, ~((real - loss > call.dtype.min - 1) & (real + loss < call.dtype.max)))


def _sum_error(call: Call) -> Loss:
    """The summation bound. Integers are exact."""
    carried = first(exact(call))
    return widen(carried, _sum_loss(call, call.inputs[0])) if call.dtype.is_float else carried


def _size_error(call: Call) -> Loss:
    """The summation bound for the absolute values or the squares. Integers are exact."""
    x, carried = call.inputs[0], _carried_sizes(call)
    if not call.dtype.is_float:
        return carried
    if call.op.name == "ReduceL1":
        return widen(carried, _sum_loss(call, np.abs(x)))
    # A narrow kernel may round each square.
    return widen(carried, _sum_loss(call, x * x) + _narrow_sum(call, x * x))


def _narrow_sum(call: Call, terms: Array) -> Array | float:
    if call.dtype.bits >= 32:
        return 0.0
    return _total(np.asarray(rerounded(call, terms)), _axes(call), call.attrs["keepdims"])


def _mean_error(call: Call) -> Loss:
    """The summation bound over the count. The mean of nothing is open, as is an integer one whose sum overflows."""
    x, carried = call.inputs[0], first(exact(call))
    count = _count(x, _axes(call))
    if call.dtype.is_float and count:
        carried = widen(carried, _sum_loss(call, x) / count + ulps(call, 1))
    total = _total(_real(x), _axes(call), call.attrs["keepdims"])
    top = call.accumulator.max if call.dtype.is_float else call.dtype.max
    return opened(call, carried, ((np.abs(total) > top) & np.isfinite(total)) | (count == 0))


def _length_error(call: Call) -> Loss:
    """The summation bound for the squares, through the root; open where their sum overflows."""
    x = _real(call.inputs[0])
    squares = _total(x * x, _axes(call), call.attrs["keepdims"])
    if not call.dtype.is_float:
        limits = _truncated(call, _carried_sizes(call), np.sqrt(squares), np.where(squares < 2**48, 0, 1))
        return opened(call, limits, squares > call.dtype.max)
    loss = call.result - np.sqrt(np.maximum(squares - _sum_loss(call, x * x), 0)) + ulps(call, 1)
    overflows = (squares > call.accumulator.max) & np.isfinite(x).all()
    return opened(call, widen(_carried_sizes(call), loss), overflows)


def _log_sum_error(call: Call) -> Loss:
    """The summation bound, through the logarithm, and 4 ULP; open where the sum may be zero."""
    x = _real(call.inputs[0])
    total, error = _total(x, _axes(call), call.attrs["keepdims"]), _sum_loss(call, x)
    carried = first(exact(call))
    if not call.dtype.is_float:
        return _truncated(call, carried, np.log(total), np.asarray(1e-9))
    error = error + narrow(call, total) * (total != 0)
    if (radius := call.radius(0)) is not None:
        error, carried = error + _total(radius, _axes(call), call.attrs["keepdims"]), None
    loss = ulps(call, 4) + narrow(call) - np.log1p(-error / total)
    return opened(call, widen(carried, loss), (error > 0) & (error >= np.abs(total)) & np.isfinite(total))


def _log_sum_exp_error(call: Call) -> Loss:
    """The summation bound for the exponentials, as an absolute error, and the roundings of the maximum and the log."""
    x, axes, carried = _real(call.inputs[0]), _axes(call), first(exact(call))
    if not call.dtype.is_float:
        # Kernels may cut the logarithm before they add the maximum.
        return _truncated(call, carried, _log_sum_exp(x, axes, call.attrs["keepdims"]), np.asarray(1.0))
    top = _peak(x, axes)
    relative = exponential_sum_error(call, x - top, axes).reshape(call.result.shape)
    logarithm = call.result - top.reshape(call.result.shape)
    loss = relative + ulps(call, 2) + ulps(call, 3, logarithm) + narrow(call, logarithm)
    return widen(carried, loss + _STORED_SUM * narrow(call, np.ones(())) * (_count(x, axes) > 1))


def _extreme_error(call: Call) -> Loss:
    """Exact. The operator text does not say whether NaN wins, so any other value of its slice passes too."""
    x, loss = call.inputs[0], first(exact(call))
    if not call.dtype.is_float or not np.isnan(call.result).any():
        return loss
    low, high, also = loss if isinstance(loss, Bound) else Bound(call.result, call.result)
    ends = (pick.reduce(x, _axes(call), keepdims=True).reshape(call.result.shape) for pick in (np.fmin, np.fmax))
    least, most = (np.where(np.isnan(call.result), end, call.result) for end in ends)
    return Bound(low, high, (*also, (least, most)))


def product_error(call: Call, count: Array | int, strays: Array) -> Loss:
    """For a product of `count` factors. `strays` marks where some partial product leaves the type's range."""
    size, loss = np.abs(call.result), None
    if (radius := call.radius(0)) is not None:
        loss = call.rerun([np.abs(call.inputs[0]) + radius, *call.inputs[1:]])[0] - size
    if not call.dtype.is_float:
        return opened(call, loss, strays)
    relative = np.expm1(np.maximum(count - 1, 0) * max(call.accumulator.unit, working(call).unit))
    return opened(call, widen(loss, size * relative + narrow(call) * (count > 1)), strays)


def straying(call: Call, factors: Array) -> Array:
    """For each prefix of the last axis, whether the product of some run within it is out of range."""
    finite = np.isfinite(factors) & (factors != 0)
    levels = np.cumsum(np.log2(np.abs(np.where(finite, factors, 1.0))), -1)
    rise = levels - np.minimum(np.minimum.accumulate(levels, -1), 0)
    fall = levels - np.maximum(np.maximum.accumulate(levels, -1), 0)
    if not call.dtype.is_float:
        # An integer product that overflows is undefined in C, and some engines work in floats.
        return rise >= math.log2(call.dtype.max)
    top, bottom = math.log2(call.accumulator.max), call.accumulator.emin
    left = np.logical_or.accumulate((rise >= top) | (fall < bottom), -1)
    # A product that ends far out of range is an infinity or zero in any order.
    return left & ((np.abs(levels) < top + 32) | ~np.logical_and.accumulate(finite, -1))


def _product_error(call: Call) -> Loss:
    """One rounding a factor; open where a partial product leaves the accumulator's range."""
    x = call.inputs[0]
    if not x.size:
        return None
    rows = drift.as_rows(x, _axes(call))
    return product_error(call, rows.shape[1], straying(call, rows)[:, -1].reshape(call.result.shape))


def _draw(d: Draw) -> Sample:
    dtype, shape, name = d.dtype(), d.shape(empty=True), d.op.name
    low, high = {"ReduceLogSum": (1, 8), "ReduceProd": (max(dtype.min, -2), 2)}.get(name, (None, None))
    x = d.tensor(shape, dtype, low, high, special=name in ("ReduceMax", "ReduceMin"))
    chosen = d.permutation(len(shape))[: d.integer(0, len(shape))]
    axes = [axis - len(shape) * d.flag(0.3) for axis in chosen]
    if "axes" in d.op.attributes:
        return Sample([x], {"axes": axes or None, **d.options("keepdims")})
    operand: Tensor | None = d.given(axes) if axes or d.flag() else None
    return Sample([x, operand], d.options("keepdims", "noop_with_empty_axes"))


reducing = partial(op, draw=_draw, outputs="reduced", split=_split)


@reducing(
    error=_sum_error, noise=_total_noise, floor=_sum_floor, accumulate=accumulate.total, since=13, traits=Trait.SUMS
)
def ReduceSum(data: Numeric, axes: Index | None = None, *, keepdims: Flag = 1, noop_with_empty_axes: Flag = 0) -> Array:
    """The sum. Integers wrap."""
    return _total(data, reduced_axes(data, axes, noop_with_empty_axes), keepdims)


@reducing(error=_sum_error, noise=_total_noise, floor=_sum_floor, accumulate=accumulate.total, traits=Trait.SUMS)
def ReduceSum_1(data: Numeric, *, axes: Ints | None = None, keepdims: Flag = 1) -> Array:
    """The sum. Integers wrap."""
    return _total(data, reduced_axes(data, axes), keepdims)


@reducing(
    error=_mean_error, noise=_mean_noise, floor=_mean_floor, accumulate=accumulate.mean, since=18, traits=Trait.SUMS
)
def ReduceMean(
    data: Numeric, axes: Index | None = None, *, keepdims: Flag = 1, noop_with_empty_axes: Flag = 0
) -> Array:
    """The mean. Integers round toward zero."""
    return _mean(data, reduced_axes(data, axes, noop_with_empty_axes), keepdims)


@reducing(error=_mean_error, noise=_mean_noise, floor=_mean_floor, accumulate=accumulate.mean, traits=Trait.SUMS)
def ReduceMean_1(data: Numeric, *, axes: Ints | None = None, keepdims: Flag = 1) -> Array:
    """The mean. Integers round toward zero."""
    return _mean(data, reduced_axes(data, axes), keepdims)


@reducing(error=_size_error, range=POSITIVE, since=18, traits=Trait.SUMS)
def ReduceL1(data: Numeric, axes: Index | None = None, *, keepdims: Flag = 1, noop_with_empty_axes: Flag = 0) -> Array:
    """The sum of the absolute values."""
    return _total_of(np.abs, data, reduced_axes(data, axes, noop_with_empty_axes), keepdims)


@reducing(error=_size_error, range=POSITIVE, traits=Trait.SUMS)
def ReduceL1_1(data: Numeric, *, axes: Ints | None = None, keepdims: Flag = 1) -> Array:
    """The sum of the absolute values."""
    return _total_of(np.abs, data, reduced_axes(data, axes), keepdims)


@reducing(error=_size_error, range=POSITIVE, since=18, traits=Trait.SUMS)
def ReduceSumSquare(
    data: Numeric, axes: Index | None = None, *, keepdims: Flag = 1, noop_with_empty_axes: Flag = 0
) -> Array:
    """The sum of the squares."""
    return _total_of(np.square, data, reduced_axes(data, axes, noop_with_empty_axes), keepdims)


@reducing(error=_size_error, range=POSITIVE, traits=Trait.SUMS)
def ReduceSumSquare_1(data: Numeric, *, axes: Ints | None = None, keepdims: Flag = 1) -> Array:
    """The sum of the squares."""
    return _total_of(np.square, data, reduced_axes(data, axes), keepdims)


@reducing(error=_length_error, noise=_length_noise, range=POSITIVE, since=18, traits=Trait.SUMS)
def ReduceL2(data: Numeric, axes: Index | None = None, *, keepdims: Flag = 1, noop_with_empty_axes: Flag = 0) -> Array:
    """The root of the sum of the squares."""
    return _length(data, reduced_axes(data, axes, noop_with_empty_axes), keepdims)


@reducing(error=_length_error, noise=_length_noise, range=POSITIVE, traits=Trait.SUMS)
def ReduceL2_1(data: Numeric, *, axes: Ints | None = None, keepdims: Flag = 1) -> Array:
    """The root of the sum of the squares."""
    return _length(data, reduced_axes(data, axes), keepdims)


@reducing(error=_log_sum_error, since=18)
def ReduceLogSum(
    data: Numeric, axes: Index | None = None, *, keepdims: Flag = 1, noop_with_empty_axes: Flag = 0
) -> Array:
    """The logarithm of the sum."""
    return _log_sum(data, reduced_axes(data, axes, noop_with_empty_axes), keepdims)


@reducing(error=_log_sum_error)
def ReduceLogSum_1(data: Numeric, *, axes: Ints | None = None, keepdims: Flag = 1) -> Array:
    """The logarithm of the sum."""
    return _log_sum(data, reduced_axes(data, axes), keepdims)


@reducing(error=_log_sum_exp_error, since=18)
def ReduceLogSumExp(
    data: Numeric, axes: Index | None = None, *, keepdims: Flag = 1, noop_with_empty_axes: Flag = 0
) -> Array:
    """The logarithm of the sum of the exponentials, without their overflow."""
    return _log_sum_exp(data, reduced_axes(data, axes, noop_with_empty_axes), keepdims)


@reducing(error=_log_sum_exp_error)
def ReduceLogSumExp_1(data: Numeric, *, axes: Ints | None = None, keepdims: Flag = 1) -> Array:
    """The logarithm of the sum of the exponentials, without their overflow."""
    return _log_sum_exp(data, reduced_axes(data, axes), keepdims)


@reducing(error=_product_error, since=18)
def ReduceProd(
    data: Numeric, axes: Index | None = None, *, keepdims: Flag = 1, noop_with_empty_axes: Flag = 0
) -> Array:
    """The product."""
    return data.prod(reduced_axes(data, axes, noop_with_empty_axes), data.dtype, keepdims=bool(keepdims))


@reducing(error=_product_error)
def ReduceProd_1(data: Numeric, *, axes: Ints | None = None, keepdims: Flag = 1) -> Array:
    """The product."""
    return data.prod(reduced_axes(data, axes), data.dtype, keepdims=bool(keepdims))


@reducing(error=_extreme_error, unwidened=True, since=18, traits=Trait.SELECTS)
def ReduceMax(data: Ordered, axes: Index | None = None, *, keepdims: Flag = 1, noop_with_empty_axes: Flag = 0) -> Array:
    """The largest value; of no values, the type's least."""
    return _extreme(np.maximum, data, reduced_axes(data, axes, noop_with_empty_axes), keepdims)


@reducing(error=_extreme_error, unwidened=True, traits=Trait.SELECTS)
def ReduceMax_1(data: Numeric, *, axes: Ints | None = None, keepdims: Flag = 1) -> Array:
    """The largest value; of no values, the type's least."""
    return _extreme(np.maximum, data, reduced_axes(data, axes), keepdims)


@reducing(error=_extreme_error, unwidened=True, since=18, traits=Trait.SELECTS)
def ReduceMin(data: Ordered, axes: Index | None = None, *, keepdims: Flag = 1, noop_with_empty_axes: Flag = 0) -> Array:
    """The smallest value; of no values, the type's greatest."""
    return _extreme(np.minimum, data, reduced_axes(data, axes, noop_with_empty_axes), keepdims)


@reducing(error=_extreme_error, unwidened=True, traits=Trait.SELECTS)
def ReduceMin_1(data: Numeric, *, axes: Ints | None = None, keepdims: Flag = 1) -> Array:
    """The smallest value; of no values, the type's greatest."""
    return _extreme(np.minimum, data, reduced_axes(data, axes), keepdims)
