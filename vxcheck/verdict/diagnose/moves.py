"""The right values in the wrong places."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from vxcheck.tensor.dtypes import Array
from vxcheck.verdict.diagnose.cause import Cause, Rank, axis_noun, listed
from vxcheck.verdict.diagnose.sample import Elements, distance, gather, wide

_PROBES = 8
"""Wrong elements on which every candidate is tried, before the few that are left meet the whole sample."""
_ORDERS = {(0, 2, 3, 1): "NHWC for NCHW", (0, 3, 1, 2): "NCHW for NHWC", (1, 0): "transposed"}
_ORDERS |= {(1, 2, 0): "HWC for CHW", (2, 0, 1): "CHW for HWC", (0, 2, 3, 4, 1): "NDHWC for NCDHW"}


def _strides(shape: tuple[int, ...]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


class _Search:
    """Looks for each expected value at another row-major position of the output."""

    def __init__(self, sample: Elements, data: Array) -> None:
        self.sample, self.data = sample, data
        wrong = np.flatnonzero(sample.wrong)
        self.probes = wrong[(np.arange(_PROBES) * 0.381966 % 1 * wrong.size).astype(np.int64)]

    def fit(self, at: Array | slice, positions: Array) -> Array:
        found = wide(gather(self.data, self.data.shape, positions.ravel())).reshape(positions.shape)
        return distance(found, self.sample.want[at]) <= self.sample.room[at]

    def first(self, positions: Callable[[Array | slice, Array | slice], tuple[Array, Array | bool]]) -> int | None:
        """The first candidate that finds every value. `positions` gives theirs, and which are inside the tensor."""
        where, inside = positions(slice(None), self.probes)
        fits = self.fit(self.probes, where * inside)
        likely = (fits | np.logical_not(inside)).all(1) & (fits & inside).any(1)
        for candidate in np.flatnonzero(likely)[:4]:
            where, inside = positions(np.array([candidate]), slice(None))
            fits = self.fit(slice(None), where * inside)
            explained = np.count_nonzero(fits & inside & self.sample.wrong)
            if (fits | np.logical_not(inside)).all() and 2 * explained >= self.sample.count:
                return int(candidate)
        return None

    def coordinates(self, at: Array | slice) -> Array:
        return np.array([each[at] for each in self.sample.coordinates])


@lru_cache(64)
def _orders(shape: tuple[int, ...]) -> tuple[list[tuple[int, ...]], Array]:
    """The orders of the axes, well-known ones first, and where each puts the next index of each axis in memory."""
    rank = len(shape)
    known = [order for order in _ORDERS if len(order) == rank]
    orders = [tuple(range(rank)), *known, *itertools.islice(itertools.permutations(range(rank)), 720)]
    orders = list(dict.fromkeys(orders))
    moved = [dict(zip(order, _strides(tuple(shape[axis] for axis in order)))) for order in orders]
    return orders, np.array([[each[axis] for axis in range(rank)] for each in moved], np.int64)


def _order(order: tuple[int, ...]) -> str:
    return f"the order {list(order)}" + (f" ({_ORDERS[order]})" if order in _ORDERS else "")


def _permuted(search: _Search) -> tuple[int, ...] | None:
    shape = search.sample.shape
    orders, strides = _orders(shape)
    if search.data.shape != shape:
        # Of orders that differ only in axes of one element, take the one that gives the output's shape.
        ranked = sorted(range(len(orders)), key=lambda i: tuple(shape[a] for a in orders[i]) != search.data.shape)
        orders, strides = [orders[i] for i in ranked], strides[ranked]
    found = search.first(lambda which, at: (strides[which] @ search.coordinates(at), True))
    return None if found is None else orders[found]


def other_shape(sample: Elements, data: Array) -> Iterator[Cause]:
    """For an output `data` of as many elements in another shape. `sample` holds the expected values."""
    order = _permuted(_Search(sample, data)) if sample.shape else None
    if order is None:
        return
    long = [axis for axis in order if sample.shape[axis] > 1]
    if long == sorted(long):
        yield Cause(Rank.RULE, "shape", "the values are right and in the right order; only the shape differs")
    else:
        yield Cause(Rank.RULE, "layout", f"the right values, with the axes in {_order(order)}")


def moves(sample: Elements) -> Iterator[Cause]:
    if sample.count < 2 or (sample.count < 4 and sample.got.size > 6):
        return
    search = _Search(sample, sample.actual.data)
    for find in (_layout, _reversal, _shift, _byte_order, _shuffle):
        if cause := find(search):
            yield cause
            return


def _layout(search: _Search) -> Cause | None:
    shape, flat = search.sample.shape, search.sample.flat
    if len(shape) < 2:
        return None
    if order := _permuted(search):
        return Cause(Rank.RULE, "layout", f"the right values, stored with the axes in {_order(order)}")
    orders, strides = _orders(shape)

    def misread(which: Array | slice, at: Array | slice) -> tuple[Array, bool]:
        indices = flat[at][:, None] // strides[which][:, None] % shape
        return indices @ _strides(shape), True

    if (found := search.first(misread)) is None:
        return None
    return Cause(Rank.RULE, "layout", f"the right values, rearranged as if they had been in {_order(orders[found])}")


def _reversal(search: _Search) -> Cause | None:
    shape = search.sample.shape
    axes = [(axis,) for axis, n in enumerate(shape) if n > 1] + [(len(shape) - 2, len(shape) - 1)] * (len(shape) > 1)
    flips = np.array([[axis in each for axis in range(len(shape))] for each in axes]) * _strides(shape)

    def mirrored(which: Array | slice, at: Array | slice) -> tuple[Array, bool]:
        change = np.array(shape)[:, None] - 1 - 2 * search.coordinates(at)
        return search.sample.flat[at] + flips[which] @ change, True

    if (found := search.first(mirrored)) is None:
        return None
    what = listed([f"{axis_noun(axis, len(shape))}s (axis {axis})" for axis in axes[found]])
    return Cause(Rank.RULE, "layout", f"the right values, with the {what} in reverse order")


@lru_cache(64)
def _offsets(shape: tuple[int, ...]) -> Array:
    """Small moves along one axis or two neighbouring ones, the shortest first."""
    unit, near = np.eye(len(shape), dtype=np.int64), (1, -1, 2, -2, 3, -3)
    offsets = [n * row for n in (*near, 4, -4, 8, -8) for row in unit]
    offsets += [m * a + n * b for a, b in itertools.pairwise(unit) for m in near for n in near]
    return np.array([each for each in offsets if (2 * np.abs(each) <= shape).all()]).reshape(-1, len(shape))


def _shift(search: _Search) -> Cause | None:
    sample = search.sample
    shape, offsets = sample.shape, _offsets(sample.shape)
    distances = np.array([n * sign for n in range(1, min(65, sample.size // 4 + 2)) for sign in (1, -1)], np.int64)

    def along_axes(which: Array | slice, at: Array | slice) -> tuple[Array, Array]:
        moved = search.coordinates(at) + offsets[which][:, :, None]
        inside = ((moved >= 0) & (moved < np.array(shape)[:, None])).all(1)
        return sample.flat[at] + (offsets[which] @ _strides(shape))[:, None], np.asarray(inside)

    def in_memory(which: Array | slice, at: Array | slice) -> tuple[Array, Array]:
        moved = sample.flat[at] + distances[which][:, None]
        return moved, (moved >= 0) & (moved < sample.size)

    flat, found = search.first(in_memory), search.first(along_axes)
    # A move along the last axis that carries on into the next row is one of the whole buffer.
    if flat is not None and (found is None or (len(shape) > 1 and offsets[found][-1] == distances[flat])):
        return Cause(Rank.RULE, "shift", f"the right values, shifted by {distances[flat]:+} in memory")
    if found is None:
        return None
    parts = [f"{n:+} along axis {axis}" for axis, n in enumerate(offsets[found].tolist()) if n]
    return Cause(Rank.RULE, "shift", f"the right values, shifted by {listed(parts)}")


def _byte_order(search: _Search) -> Cause | None:
    sample = search.sample
    for at in (search.probes, slice(None)):
        if (distance(wide(sample.stored[at].byteswap()), sample.want[at]) > sample.room[at]).any():
            return None
    return Cause(Rank.RULE, "layout", "the right values, with their bytes in the other order")


def _shuffle(search: _Search) -> Cause | None:
    sample = search.sample
    got, want, room = sample.got[sample.wrong], sample.want[sample.wrong], sample.room[sample.wrong]
    if not sample.whole or abs(got.sum() - want.sum()) > room.sum() + 1e-9 * np.abs(want).sum():
        return None
    # Sorted, any two dense sets of values are close, so the room must be far less than their spacing.
    if room.max() * 4 * want.size > np.ptp(want) or (distance(np.sort(got), np.sort(want)) > room.max()).any():
        return None
    if sample.count < 16 and np.unique(want).size < 4:
        return None
    return Cause(Rank.RULE, "layout", "the right values in another order, which no permutation of the axes gives")
