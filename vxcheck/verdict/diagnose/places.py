"""Errors that are confined to one part of a tensor: a tail, a border, some channels."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vxcheck.tensor.dtypes import Array
from vxcheck.verdict.diagnose.cause import Cause, Rank, axis_noun, blocks_leaving, listed, remainder
from vxcheck.verdict.diagnose.elements import Elements, overflow_points

_SIDES = {1: ("left", "right"), 2: ("top", "bottom", "left", "right")}
_SIDES[3] = ("front", "back", *_SIDES[2])
_PLANES: dict[int, list[tuple[int, ...]]] = {0: [], 1: [(0,)], 3: [(2,), (1, 2), (0, 1)], 4: [(2, 3), (1, 2)]}
_PLANES[5] = [(2, 3, 4), (1, 2, 3)]


class _Region(NamedTuple):
    kind: str
    text: str
    held: int
    """How many elements of the sample lie in it."""
    cost: float
    """A penalty in bits. The more regions of its sort there are, the more easily one of them fits by chance."""


def places(sample: Elements, windowed: bool | None, errors: int = 0) -> Iterator[Cause]:
    """The regions that hold every error, the best supported first.

    `windowed` says whether the op reads past edges. If the wrong elements are those of several runs, `errors` is
    their count over all the runs.
    """
    if sample.count == sample.got.size:
        return
    spots = [each[sample.wrong] for each in sample.coordinates]
    yield from _past_a_limit(sample, spots)
    regions = list(_flat_tail(sample))
    # One or two errors lie near some edge by chance, so they prove no region.
    if sample.count > 2 or sample.got.size < 16:
        regions += _borders(sample, spots, windowed)
        for axis in range(len(sample.shape)):
            regions += _along(sample, axis, spots[axis])

    def bits(region: _Region) -> float:
        return (errors or sample.count) * math.log2(sample.got.size / region.held) - region.cost

    # A region that is far larger than the errors in it describes them badly.
    regions = [region for region in regions if bits(region) > 1 and region.held < 12 * sample.count]
    regions.sort(key=bits, reverse=True)
    for region in regions:
        if bits(region) < bits(regions[0]) - 4:
            break
        if region is regions[0] or (region.held == regions[0].held and "channel" not in (region.kind, regions[0].kind)):
            rank = Rank.PLACE if regions[0].kind == "channel" else Rank.EDGE
            cause = Cause(rank, region.kind, region.text)
            yield cause if bits(region) >= 5 else cause.doubted()


def _past_a_limit(sample: Elements, spots: list[Array]) -> Iterator[Cause]:
    """Errors that begin just where an index, an offset or a table of a usual size ends."""
    first = int(sample.flat[sample.wrong.argmax()])
    for start, words in overflow_points(sample.size, sample.dtype.itemsize).items():
        # A few elements past 2^16 are also the remainder after most blocks.
        is_remainder = start == 1 << 16 and sample.size - start < 64
        if not is_remainder and 0 <= first - start < 8 and 4 * sample.count >= np.count_nonzero(sample.flat >= start):
            yield Cause(Rank.LIMIT, "size", f"only the elements from {start} on: that is {words}")
            return
    for axis, (length, at) in enumerate(zip(sample.shape, spots)):
        start = int(at.min())
        usual = start >= 128 and (start & (start - 1) == 0 or start == 65535)
        if usual and sample.count > 2 and 4 * sample.count >= np.count_nonzero(sample.coordinates[axis] >= start):
            blocks = blocks_leaving(length, start)
            text = f"only the {axis_noun(axis, len(spots))}s from {start} on, of {length:,} (axis {axis})"
            text += ": a table, an index or a grid that ends there"
            # If small blocks leave the same remainder, a tail is the likelier cause.
            if not blocks or blocks[0] >= 128:
                yield Cause(Rank.LIMIT, "size", text + (f", or {remainder(blocks)}" if blocks else ""))


def _remainders(length: int, first: int) -> Iterator[tuple[int, list[int], float]]:
    """The remainders that begin at the first error or a little before it, as (start, block sizes, cost)."""
    starts = (length - length % block for block in (4, 8, 16, 32, 64, 128))
    for start in {first, next((start for start in starts if start <= first), first)}:
        if blocks := blocks_leaving(length, start):
            yield (
                start,
                blocks,
                (1.0 if blocks[0] & (blocks[0] - 1) == 0 and blocks[0] > 2 else 4.0) + 2 * (start < first),
            )


def _flat_tail(sample: Elements) -> Iterator[_Region]:
    size, first = sample.size, int(sample.flat[sample.wrong.argmax()])

    def region(start: int, note: str, cost: float) -> _Region:
        what = f"{size - start:,} elements" if size - start > 1 else "element"
        return _Region("tail", f"only the last {what} of {size:,}{note}", int(np.sum(sample.flat >= start)), cost)

    for start, blocks, cost in _remainders(size, first):
        yield region(start, f": {remainder(blocks)}", cost + 0.25)
    for axis in range(2, len(sample.shape) - 1):
        if (block := math.prod(sample.shape[axis:])) <= first < 1.1 * block < size and 3 < block < math.prod(
            sample.shape[1:]
        ) < size:
            held = int(np.sum(sample.flat >= block))
            if 2 * sample.count > held:
                text = f"only the first batch item or channel of {size // block:,} (axes 0..{axis - 1}) is right"
                yield _Region("batch", text, held, 2.0)
                break
    last = region(first, "", 1.5 if first == size - 1 else 6 + math.log2(size))
    if last.held == sample.count:
        yield last


def _along(sample: Elements, axis: int, spots: Array) -> Iterator[_Region]:
    length, rank = sample.shape[axis], len(sample.shape)
    if length == 1:
        return
    every = sample.coordinates[axis]
    if length <= every.size:
        seen = np.bincount(spots, minlength=length) > 0
        indices, held = np.flatnonzero(seen), int(np.count_nonzero(seen[every]))
    else:
        indices = np.unique(spots)
        held = int(np.count_nonzero(np.isin(every, indices)))
    first, count = int(indices[0]), indices.size
    noun, suffix = axis_noun(axis, rank), f" of {length:,}" + (f" (axis {axis})" if rank > 1 else "")
    for start, blocks, cost in _remainders(length, first):
        text = f"only {_named(noun, np.arange(start, length))}{suffix}: {remainder(blocks)}"
        # One last channel of three is more likely wrong as a channel than as a remainder.
        cost += 3 * (noun in ("channel", "batch item") and blocks[0] < 4 and length <= 8)
        yield _Region("tail", text, int(np.count_nonzero(every >= start)), cost)
    if held == every.size:
        return
    gaps = np.diff(indices)
    regular = count > 2 and (gaps == gaps[0]).all()
    if length == sample.size and not regular:
        return
    choices = (math.lgamma(length + 1) - math.lgamma(count + 1) - math.lgamma(length - count + 1)) / math.log(2)
    cost = 3.5 + (min(choices, 2 * math.log2(length)) if regular else choices)
    # Any errors lie in some channels, so a channel is named only if much of it is wrong.
    if 8 * sample.count >= held and sample.count >= (count if regular else 2 * count):
        yield _Region("channel", f"only {_named(noun, indices)}{suffix}", held, cost)


def _named(noun: str, indices: Array) -> str:
    first, last, gaps = int(indices[0]), int(indices[-1]), np.diff(indices)
    if indices.size == 1:
        return f"{noun} {first}"
    if (gaps == 1).all():
        return f"{noun}s {first}..{last}"
    if indices.size > 3 and (gaps == gaps[0]).all():
        return f"{noun}s {first}, {first + int(gaps[0])}, ... {last}"
    more = [f"{indices.size - 6:,} more"] if indices.size > 8 else []
    return f"{noun}s {listed([*indices[: 6 if more else 8].tolist(), *more])}"


def _planes(shape: tuple[int, ...]) -> list[tuple[int, ...]]:
    """The axes that may be an image's, with channels first or last."""
    rank = len(shape)
    return _PLANES.get(rank, [(rank - 2, rank - 1)])


def _borders(sample: Elements, spots: list[Array], windowed: bool | None) -> Iterator[_Region]:
    shape = sample.shape
    for position, axes in enumerate(_planes(shape)):
        depths = _depths([spots[axis] for axis in axes], [shape[axis] for axis in axes])
        if not depths:
            continue
        inside = np.ones(sample.got.size, bool)
        for axis, before, after in zip(axes, depths[::2], depths[1::2]):
            inside &= (sample.coordinates[axis] >= before) & (sample.coordinates[axis] < shape[axis] - after)
        held = inside.size - int(np.count_nonzero(inside))
        sides = {side: depth for side, depth in zip(_SIDES[len(axes)], depths) if depth}
        # Errors on only one of axes 1 and 2 are more likely in NCHW channels than on an NHWC border.
        if held == inside.size or (len(shape) > 2 and axes[-1] != len(shape) - 1 and not all(_cut(depths))):
            continue
        if len(shape) == 3 and axes == (1, 2) and len(sides) == 1 and not any(depths[2:]) and not windowed:
            continue
        of_axes = f" of ax{'es' if len(axes) > 1 else 'is'} {listed(axes)}" if len(shape) > 2 else ""
        cost = {True: 0.5, None: 3.0, False: 12.0}[windowed] + position / 8 + max(depths) - 1
        yield _Region("border", f"only the border{of_axes}: {_deep(sides, len(depths))}", held, cost)
        if list(sides) == ["bottom", "right"]:
            blocks = [blocks_leaving(shape[axis], shape[axis] - n) for axis, n in zip(axes[-2:], sides.values())]
            if all(each and each[0] >= 4 for each in blocks):
                rows, columns = (f"{n} of {shape[axis]}" for axis, n in zip(axes[-2:], sides.values()))
                text = f"only the last {rows} rows and {columns} columns: the remainder after tiles of "
                yield _Region("tail", f"{text}{blocks[0][-1]}x{blocks[1][-1]} or smaller", held, 3.5)


def _cut(depths: list[int]) -> list[bool]:
    """For each axis, whether either of its sides has errors."""
    return [bool(before or after) for before, after in zip(depths[::2], depths[1::2])]


def _depths(spots: list[Array], lengths: list[int]) -> list[int]:
    """The depth of each side of a border that holds every error; empty if the errors reach the middle."""
    gaps = [gap for at, n in zip(spots, lengths) for gap in (at, n - 1 - at)]
    limits = [min(n // 2, 16) for n in lengths for _ in "ab"]
    if not np.logical_or.reduce([gap < limit for gap, limit in zip(gaps, limits)]).all():
        return []
    usable = [np.where(gap < limit, gap, 99) for gap, limit in zip(gaps, limits)]
    deepest = int(np.minimum.reduce(usable).max()) + 1
    depths = [min(deepest, limit) for limit in limits]
    # A corner belongs to two sides. It is given to the side that has more errors.
    shares = [np.count_nonzero(gap == 0) * lengths[side // 2] for side, gap in enumerate(gaps)]
    for side in sorted(range(len(gaps)), key=shares.__getitem__):
        covered = np.logical_or.reduce([gap < depths[i] for i, gap in enumerate(gaps) if i != side])
        depths[side] = int(gaps[side][~covered].max(initial=-1)) + 1
    return [] if any(a + b >= n for a, b, n in zip(depths[::2], depths[1::2], lengths)) else depths


def _deep(sides: dict[str, int], possible: int) -> str:
    depths = set(sides.values())
    if len(depths) > 1:
        return listed([f"{side} {depth} deep" for side, depth in sides.items()])
    return f"{'every side' if len(sides) == possible > 2 else listed(list(sides))}, {depths.pop()} deep"
