"""The right values in the wrong places."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from vxcheck.tensor.dtypes import Array
from vxcheck.verdict.diagnose.cause import Cause, Rank, axis_noun, listed
from vxcheck.verdict.diagnose.elements import Elements, distance, gather, wide

Index = Array | slice
_PROBES = 8
"""Every candidate is first tried on this many wrong elements. Only those that fit are checked on the whole sample."""
_ORDERS = {(0, 2, 3, 1): "NHWC for NCHW", (0, 3, 1, 2): "NCHW for NHWC", (1, 0): "transposed"}
_ORDERS |= {(1, 2, 0): "HWC for CHW", (2, 0, 1): "CHW for HWC", (0, 2, 3, 4, 1): "NDHWC for NCDHW"}


def _strides(shape: tuple[int, ...]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


class _Lookup:
    """Looks for each expected value at another row-major position of the output."""

    def __init__(self, sample: Elements, data: Array) -> None:
        self.sample, self.data, self.reshaped = sample, data, data.shape != sample.shape
        wrong = np.flatnonzero(sample.wrong)
        self.probes = wrong[(np.arange(_PROBES) * 0.381966 % 1 * wrong.size).astype(np.int64)]

    def fit(self, at: Index, positions: Array) -> Array:
        found = wide(gather(self.data, self.data.shape, positions.ravel())).reshape(positions.shape)
        return distance(found, self.sample.want[at]) <= self.sample.room[at]

    def first(self, positions: Callable[[Index, Index], tuple[Array, Array | bool]]) -> int | None:
        """The first candidate move that accounts for the errors.

        `positions(candidates, elements)` gives where each move puts each element, and whether that is in the tensor.
        """
        where, inside = positions(slice(None), self.probes)
        fits = self.fit(self.probes, where * inside)
        likely = (fits | np.logical_not(inside)).all(1) & (fits & inside).any(1)
        for candidate in np.flatnonzero(likely)[:4]:
            where, inside = positions(np.array([candidate]), slice(None))
            fits = self.fit(slice(None), where * inside)
            # A value that is nearly right where it should be fits any move that leaves it there or near.
            moved = (where != self.sample.flat) & (self.sample.error > 2 * self.sample.room)
            explained = np.count_nonzero(fits & inside & self.sample.wrong & (moved | self.reshaped))
            if (fits | np.logical_not(inside)).all() and 2 * explained >= self.sample.count:
                return int(candidate)
        return None

    def coordinates(self, at: Index) -> Array:
        return np.array([each[at] for each in self.sample.coordinates])


@lru_cache(64)
def _orders(shape: tuple[int, ...]) -> tuple[list[tuple[int, ...]], Array]:
    """The orders of the axes, well-known ones first, and the strides that each order gives the axes."""
    rank = len(shape)
    known = [order for order in _ORDERS if len(order) == rank]
    orders = [tuple(range(rank)), *known, *itertools.islice(itertools.permutations(range(rank)), 720)]
    orders = list(dict.fromkeys(orders))
    moved = [dict(zip(order, _strides(tuple(shape[axis] for axis in order)))) for order in orders]
    return orders, np.array([[each[axis] for axis in range(rank)] for each in moved], np.int64)


def _order(order: tuple[int, ...]) -> str:
    return f"the order {list(order)}" + (f" ({_ORDERS[order]})" if order in _ORDERS else "")


def _permuted(lookup: _Lookup) -> tuple[int, ...] | None:
    shape = lookup.sample.shape
    orders, strides = _orders(shape)
    if lookup.data.shape != shape:
        # Of orders that differ only in axes of one element, take the one that gives the output's shape.
        ranked = sorted(range(len(orders)), key=lambda i: tuple(shape[a] for a in orders[i]) != lookup.data.shape)
        orders, strides = [orders[i] for i in ranked], strides[ranked]
    found = lookup.first(lambda which, at: (strides[which] @ lookup.coordinates(at), True))
    return None if found is None else orders[found]


def other_shape(sample: Elements, data: Array) -> Iterator[Cause]:
    """For an output `data` of as many elements in another shape. `sample` holds the expected values."""
    order = _permuted(_Lookup(sample, data)) if sample.shape else None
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
    lookup = _Lookup(sample, sample.actual.data)
    for find in (_layout, _reversal, _shift, _padded_rows, _lanes, _byte_order, _shuffle):
        if cause := find(lookup):
            yield cause
            return


def _layout(lookup: _Lookup) -> Cause | None:
    shape, flat = lookup.sample.shape, lookup.sample.flat
    if len(shape) < 2:
        return None
    if order := _permuted(lookup):
        return Cause(Rank.RULE, "layout", f"the right values, stored with the axes in {_order(order)}")
    orders, strides = _orders(shape)

    def misread(which: Index, at: Index) -> tuple[Array, bool]:
        indices = flat[at][:, None] // strides[which][:, None] % shape
        return indices @ _strides(shape), True

    if (found := lookup.first(misread)) is None:
        return None
    return Cause(Rank.RULE, "layout", f"the right values, rearranged as if they had been in {_order(orders[found])}")


def _reversal(lookup: _Lookup) -> Cause | None:
    shape = lookup.sample.shape
    axes = [(axis,) for axis, n in enumerate(shape) if n > 1] + [(len(shape) - 2, len(shape) - 1)] * (len(shape) > 1)
    flips = np.array([[axis in each for axis in range(len(shape))] for each in axes]) * _strides(shape)

    def mirrored(which: Index, at: Index) -> tuple[Array, bool]:
        change = np.array(shape)[:, None] - 1 - 2 * lookup.coordinates(at)
        return lookup.sample.flat[at] + flips[which] @ change, True

    if (found := lookup.first(mirrored)) is None:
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


def _shift(lookup: _Lookup) -> Cause | None:
    sample = lookup.sample
    shape, offsets = sample.shape, _offsets(sample.shape)
    distances = np.array([n * sign for n in range(1, min(65, sample.size // 4 + 2)) for sign in (1, -1)], np.int64)

    def along_axes(which: Index, at: Index) -> tuple[Array, Array]:
        moved = lookup.coordinates(at) + offsets[which][:, :, None]
        inside = ((moved >= 0) & (moved < np.array(shape)[:, None])).all(1)
        return sample.flat[at] + (offsets[which] @ _strides(shape))[:, None], np.asarray(inside)

    def in_memory(which: Index, at: Index) -> tuple[Array, Array]:
        moved = sample.flat[at] + distances[which][:, None]
        return moved, (moved >= 0) & (moved < sample.size)

    flat, found = lookup.first(in_memory), lookup.first(along_axes)
    # A shift along the last axis that carries over into the next row is a shift of the whole buffer.
    if flat is not None and (found is None or (len(shape) > 1 and offsets[found][-1] == distances[flat])):
        return Cause(Rank.RULE, "shift", f"the right values, shifted by {distances[flat]:+} in memory")
    if found is None:
        return None
    parts = [f"{n:+} along axis {axis}" for axis, n in enumerate(offsets[found].tolist()) if n]
    return Cause(Rank.RULE, "shift", f"the right values, shifted by {listed(parts)}")


def _padded_rows(lookup: _Lookup) -> Cause | None:
    """One side keeps its rows or planes at an aligned stride, and the other takes them to be dense."""
    sample = lookup.sample
    for noun, width in (("row", math.prod(sample.shape[-1:])), ("plane", math.prod(sample.shape[-2:]))):
        aligned = {-(-width // (1 << bits)) << bits for bits in range(1, 9)}
        strides = np.array(sorted({*aligned, *range(width + 1, width + 9)} - {width}))[:, None]
        if not 1 < width < sample.size:
            continue

        def stored(which: Index, at: Index, width: int = width, strides: Array = strides) -> tuple[Array, Array]:
            moved = sample.flat[at] // width * strides[which] + sample.flat[at] % width
            return moved, moved < sample.size

        def read(which: Index, at: Index, width: int = width, strides: Array = strides) -> tuple[Array, Array]:
            row, column = np.divmod(sample.flat[at], strides[which])
            return row * width + column, column < width

        for positions, verb in ((stored, "stored"), (read, "read")):
            if (found := lookup.first(positions)) is not None:
                text = f"the right values, {verb} with a {noun} stride of {strides[found, 0]:,}, not {width:,}"
                return Cause(Rank.RULE, "layout", f"{text}: padded {noun}s are confused with dense ones")
    return None


@lru_cache(1)
def _lane_orders() -> dict[str, Array]:
    """The ways in which vector code misplaces the values of a register, as orders of 64 lanes."""
    lanes = np.arange(64)
    orders = {"each pair swapped, as when nibbles are unpacked in the other order": lanes ^ 1}
    for size in (4, 8, 16, 32, 64):
        half, start, lane = size // 2, lanes // size * size, lanes % size
        orders[f"the halves of each {size} swapped"] = lanes ^ half
        orders[f"each {size} in reverse order"] = lanes ^ (size - 1)
        orders[f"the halves of each {size} interleaved"] = start + lane % half * 2 + lane // half
        orders[f"the even ones of each {size} before the odd ones"] = start + lane % 2 * half + lane // 2
        if size > 4:
            quarter = size // 4
            middle = np.isin(lane // quarter, (1, 2))
            orders[f"the middle quarters of each {size} swapped"] = lanes ^ middle * 3 * quarter
    return orders


def _lanes(lookup: _Lookup) -> Cause | None:
    sample, words, orders = lookup.sample, list(_lane_orders()), np.array(list(_lane_orders().values()))

    def positions(which: Index, at: Index) -> tuple[Array, Array]:
        moved = sample.flat[at] // 64 * 64 + orders[which][:, sample.flat[at] % 64]
        return moved, moved < sample.size

    found = lookup.first(positions) if sample.count > 7 else None
    return None if found is None else Cause(Rank.RULE, "layout", f"the right values, with {words[found]}")


def _byte_order(lookup: _Lookup) -> Cause | None:
    sample = lookup.sample
    for at in (lookup.probes, slice(None)):
        if (distance(wide(sample.stored[at].byteswap()), sample.want[at]) > sample.room[at]).any():
            return None
    return Cause(Rank.RULE, "layout", "the right values, with their bytes in the other order")


def _shuffle(lookup: _Lookup) -> Cause | None:
    sample = lookup.sample
    got, want, room = sample.got[sample.wrong], sample.want[sample.wrong], sample.room[sample.wrong]
    if not sample.whole or abs(got.sum() - want.sum()) > room.sum() + 1e-9 * np.abs(want).sum():
        return None
    # Any two dense sets of values are close once sorted, so the tolerance must be far below their spacing.
    if room.max() * 4 * want.size > np.ptp(want) or (distance(np.sort(got), np.sort(want)) > room.max()).any():
        return None
    # Errors of a step or two leave the sorted values as close as a permutation does.
    if np.median(sample.error[sample.wrong] - 4 * room) <= 0 or np.median(sample.error[sample.wrong]) < want.std() / 8:
        return None
    if sample.count < 16 and np.unique(want).size < 4:
        return None
    return Cause(Rank.RULE, "layout", "the right values in another order, which no permutation of the axes gives")
