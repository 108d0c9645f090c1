"""The places of the largest and smallest values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from vxcheck.bounds.rules import exact, first, opened
from vxcheck.bounds.sums import merely_rounded
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.signature import Axis, Flag, Index, Numeric
from vxcheck.ir.split import along_axis
from vxcheck.ir.value import Bound
from vxcheck.tensor.dtypes import FLOAT32, Array


def _reversed_order(x: Array) -> Array:
    """Values that sort the other way. Negation would not do for unsigned integers, or for the least signed one."""
    return -x if x.dtype.kind == "f" else ~x


def _place(pick: Any, data: Array, axis: int, keepdims: int, last: int) -> Array:
    size = data.shape[normalize_axis_index(axis, data.ndim)]
    require(size, f"axis {axis} of shape {list(data.shape)} is empty, so it has no extreme")
    if last:
        return size - 1 - pick(np.flip(data, axis), axis, keepdims=bool(keepdims))
    return pick(data, axis, keepdims=bool(keepdims))


def _place_error(call: Call) -> Loss:
    """Exact, ties included, but any inexact value that may be the extreme passes. A slice with NaN is open."""
    x, axis, keepdims = call.inputs[0], call.attrs["axis"], call.attrs["keepdims"]
    loss: Loss = None
    if merely_rounded(call, 0):
        rounded = call.rerun([FLOAT32.round(x)])[0]
        loss = Bound(call.result, call.result, ((rounded, rounded),))
    elif call.inexact:
        low, high = call.operand(0).span()
        if call.op.name == "ArgMin":
            low, high = _reversed_order(high), _reversed_order(low)
        rivals = high >= low.max(axis, keepdims=True)
        unsure = (rivals & (low < high)).any(axis, keepdims=bool(keepdims))

        def ends(mask: Array) -> list[Array]:
            some = unsure & mask.any(axis, keepdims=bool(keepdims))
            return [np.where(some, _place(np.argmax, mask, axis, keepdims, last), call.result) for last in (0, 1)]

        # The first and the last rival on their own, and those between them as one interval.
        rank = np.cumsum(rivals, axis)
        between = rivals & (rank > 1) & (rank < rank.max(axis, keepdims=True))
        start, stop = ends(between)
        loss = Bound(start, stop, (*((end, end) for end in ends(rivals)), (call.result, call.result)))
    if x.dtype.kind != "f" or call.arithmetic.nan == "propagate":
        return loss
    if call.arithmetic.nan == "ignore" and loss is None:
        others = call.rerun([np.where(np.isnan(x), -np.inf if call.op.name == "ArgMax" else np.inf, x)])[0]
        # Beside infinities, or with nothing but NaN, the place depends on what the kernel starts from.
        unsure = np.isnan(x).any(axis, keepdims=bool(keepdims)) & ~np.isfinite(x).any(axis, keepdims=bool(keepdims))
        return opened(call, Bound(others, others), unsure)
    return opened(call, loss, np.isnan(x).any(axis, keepdims=bool(keepdims)))


def _draw_place(d: Draw) -> Sample:
    shape = d.shape(1)
    axis = d.axis(len(shape)) if d.flag(0.8) else None
    return Sample(
        [d.tensor(shape, d.dtype(), special=True)], {"axis": axis, **d.options("keepdims", "select_last_index")}
    )


placing = partial(
    op, error=_place_error, draw=_draw_place, outputs="reduced", split=along_axis, added={"select_last_index": 12}
)


@placing()
def ArgMax(data: Numeric, *, axis: Axis = 0, keepdims: Flag = 1, select_last_index: Flag = 0) -> Array:
    """The index of the largest value along the axis: the first of equal ones, unless the last is asked for."""
    return _place(np.argmax, data, axis, keepdims, select_last_index)


@placing()
def ArgMin(data: Numeric, *, axis: Axis = 0, keepdims: Flag = 1, select_last_index: Flag = 0) -> Array:
    """The index of the smallest value along the axis: the first of equal ones, unless the last is asked for."""
    return _place(np.argmin, data, axis, keepdims, select_last_index)


def _order(x: Array, axis: int, largest: int) -> Array:
    """The indices that rank `x`, equal values by index. NaN counts as the largest."""
    if not largest:
        return np.argsort(x, axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)


def _top(x: Array, axis: int, largest: int, count: int) -> Array:
    """The first `count` of `_order`. A partition finds them without sorting the rest, unless a tie or NaN decides."""
    if 0 < count < x.shape[axis] // 2:
        keys = np.moveaxis(_reversed_order(x) if largest else x, axis, -1)
        chosen = keys <= np.partition(keys, count - 1)[..., count - 1 : count]
        if (chosen.sum(-1) == count).all() and not np.isnan(x).any():
            places = np.moveaxis(chosen.nonzero()[-1].reshape(*keys.shape[:-1], count), -1, axis)
            return np.take_along_axis(places, _order(np.take_along_axis(x, places, axis), axis, largest), axis)
    return np.take(_order(x, axis, largest), np.arange(count), axis)


def _top_error(call: Call) -> list[Loss]:
    """Exact, ties included, but inexact values that overlap may come in any order. A slice with NaN is open."""
    x, axis = call.inputs[0], call.attrs["axis"]
    values, indices = first(exact(call)), call.results[1]
    unsure = np.isnan(x).any(axis, keepdims=True) if x.dtype.kind == "f" else np.zeros((), bool)
    values = opened(call, values, unsure)
    if merely_rounded(call, 0):
        unsure = unsure | (call.rerun([FLOAT32.round(x), call.inputs[1]])[1] != indices)
    elif 0 in call.inexact and x.size:
        order = _order(x, axis, call.attrs["largest"])
        low, high = (np.take_along_axis(end, order, axis) for end in call.operand(0).span())
        if call.attrs["largest"]:
            low, high = _reversed_order(high), _reversed_order(low)
        low, high = np.moveaxis(low, axis, -1), np.moveaxis(high, axis, -1)
        # Whether something before each gap in the ranking may change places with something after it.
        later = np.minimum.accumulate(low[..., ::-1], -1)[..., ::-1]
        crossed = np.maximum.accumulate(high, -1)[..., :-1] >= later[..., 1:]
        crossed = np.pad(crossed & (low < high).any(-1, keepdims=True), [(0, 0)] * (x.ndim - 1) + [(1, 1)])
        unsure = unsure | np.moveaxis((crossed[..., :-1] | crossed[..., 1:])[..., : indices.shape[axis]], -1, axis)
    if not unsure.any():
        return [values, None]
    return [values, Bound(np.where(unsure, 0, indices), np.where(unsure, x.shape[axis] - 1, indices))]


def _ranked(attrs: Mapping[str, Any], outputs: list[Array], expected: Sequence[Array] = ()) -> list[Array]:
    """An engine's unsorted values and indices, as they would be sorted."""
    axis = attrs.get("axis", -1)
    if attrs.get("sorted", 1) or len({x.shape for x in outputs}) != 1 or not -outputs[0].ndim <= axis < outputs[0].ndim:
        return outputs
    if len(outputs) > 1:
        by_index = np.argsort(outputs[1], axis)
        outputs = [np.take_along_axis(x, by_index, axis) for x in outputs]
        if expected and np.array_equal(outputs[1], np.sort(expected[1], axis)):
            # Quantising can make unequal values equal, so that they no longer tell their order.
            ranks = np.argsort(np.argsort(expected[1], axis), axis)
            return [np.take_along_axis(x, ranks, axis) for x in outputs]
    values = outputs[0] if outputs[0].dtype.kind in "iu" else outputs[0].astype(np.float64)
    order = _order(values, axis, attrs.get("largest", 1))
    return [np.take_along_axis(x, order, axis) for x in outputs]


def _draw_top(d: Draw) -> Sample:
    shape = d.shape(1)
    axis = d.axis(len(shape)) if d.flag(0.7) else None
    count = d.size(shape[-1 if axis is None else axis])
    inputs = [d.tensor(shape, d.dtype(), special=True), d.given([count])]
    return Sample(inputs, {"axis": axis, **d.options("largest", "sorted")})


@op(
    error=_top_error,
    draw=_draw_top,
    since=10,
    outputs="Values Indices",
    added={"largest": 11, "sorted": 11},
    canonical=_ranked,
    split=along_axis,
)
def TopK(X: Numeric, K: Index, *, axis: Axis = -1, largest: Flag = 1, sorted: Flag = 1) -> tuple[Array, Array]:
    """The K largest or smallest values and their indices, equal values by index. Unless `sorted`, any order passes."""
    size = X.shape[normalize_axis_index(axis, X.ndim)]
    require(K.size == 1 and 0 <= K.item() <= size, f"K must be one number from 0 to {size}, not {K.tolist()}")
    indices = _top(X, axis, largest, K.item())
    return np.take_along_axis(X, indices, axis), indices
