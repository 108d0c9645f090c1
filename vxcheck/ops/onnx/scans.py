"""Running sums and products along an axis."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from vxcheck.bounds import drift
from vxcheck.bounds.rules import exact, first, narrow, ulps, widen, working
from vxcheck.bounds.sums import summation
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss, Split
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.signature import Axis, Flag, Float, Index, Numeric
from vxcheck.ir.split import across, along_axis
from vxcheck.ir.traits import Trait
from vxcheck.ops.onnx.reduction import product_error, straying
from vxcheck.tensor.dtypes import INT32, INT64, Array

_STEP_ROUNDINGS = 4
"""A margin, in roundings of 1, for the exponential and the logarithm of each step of a running log-sum-exp."""


def _scan(run: Callable[[Array], Array], x: Array, axis: Array, exclusive: int, reverse: int, start: int = 0) -> Array:
    """`run`, which works forward along the last axis, applied as the attributes say."""
    require(axis.size == 1, f"axis must be one number, not of shape {list(axis.shape)}")
    step = -1 if reverse else 1
    y = run(np.moveaxis(x, axis.item(), -1)[..., ::step])
    if exclusive:
        y = np.concatenate([np.full_like(y[..., :1], start), y[..., :-1]], -1)
    return np.moveaxis(y[..., ::step], -1, axis.item())


def _like(call: Call, run: Callable[[Array], Array]) -> Array:
    x, axis = call.inputs
    return _scan(run, x, axis, call.attrs["exclusive"], call.attrs["reverse"])


def _counts(x: Array) -> Array:
    return np.broadcast_to(np.arange(1, x.shape[-1] + 1), x.shape)


def _sum_error(call: Call) -> Loss:
    """The summation bound of each prefix. Integers are exact."""

    def prefixes(x: Array) -> Array:
        loss = summation(call, np.cumsum(np.abs(x), -1), _counts(x), np.cumsum(x, -1))
        if x.shape[-1] <= drift.SHORT:
            return loss
        wander, bias = drift.running(np.where(np.isfinite(x), x, 0), call.accumulator)
        return np.hypot(np.maximum(loss, wander), bias)

    carried = first(exact(call))
    return widen(carried, _like(call, prefixes)) if call.dtype.is_float else carried


def _product_error(call: Call) -> Loss:
    """One rounding a factor; open where a partial product leaves the accumulator's range."""
    return product_error(call, _like(call, _counts), _like(call, lambda x: straying(call, x)))


def _split(call: Call) -> Split:
    return across(call, [normalize_axis_index(call.operand(1).data.item(), call.operand(0).ndim)], ())


def _draw(d: Draw) -> Sample:
    dtype, shape = d.dtype(), d.shape(1, empty=True)
    x = d.tensor(shape, dtype, *((max(dtype.min, -2), 2) if d.op.name == "CumProd" else (None, None)))
    return Sample([x, d.given(d.axis(len(shape)), d.choice([INT64, INT32]))], d.options("exclusive", "reverse"))


@op(error=_sum_error, draw=_draw, split=_split, since=11, outputs="y", traits=Trait.SUMS)
def CumSum(x: Numeric, axis: Index, *, exclusive: Flag = 0, reverse: Flag = 0) -> Array:
    """The running sum; `exclusive` leaves out each element's own value. Integers wrap."""
    return _scan(lambda rows: np.cumsum(rows, -1, x.dtype), x, axis, exclusive, reverse)


@op(error=_product_error, draw=_draw, split=_split, since=26, outputs="y")
def CumProd(x: Numeric, axis: Index, *, exclusive: Flag = 0, reverse: Flag = 0) -> Array:
    """The running product; `exclusive` leaves out each element's own value."""
    return _scan(lambda rows: np.cumprod(rows, -1, x.dtype), x, axis, exclusive, reverse, 1)


def _log_sum_error(call: Call) -> Loss:
    """Each step rounds its result, and later steps keep that error in proportion to the share of the sum so far."""
    y, axis = call.result, call.attrs["axis"]
    steps = np.log(np.where(np.isfinite(y), working(call).unit * (np.abs(y) + _STEP_ROUNDINGS), 0))
    kept = np.exp(np.logaddexp.accumulate(np.where(np.isfinite(y), y + steps, -np.inf), axis) - y)
    return widen(first(exact(call)), kept + ulps(call, 2) + narrow(call))


def _draw_log_sum(d: Draw) -> Sample:
    shape = d.shape(1, empty=True)
    x = d.tensor(shape, d.dtype(), *d.choice([(None, None), (-100, 100)]), special=True)
    return Sample([x], {"axis": d.axis(len(shape)) if d.flag(0.7) else None})


@op(error=_log_sum_error, draw=_draw_log_sum, split=along_axis, since=29)
def LogCumSumExp(X: Float, *, axis: Axis = 0) -> Array:
    """The logarithm of the running sum of the exponentials, without their overflow."""
    require(X.ndim, "X cannot be a scalar")
    return np.logaddexp.accumulate(X, axis)
