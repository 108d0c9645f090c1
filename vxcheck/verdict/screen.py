"""The fast path for a large output: it is checked block by block, and the whole reference is never in memory.

A block that lies within a cheap radius passes at once. Any other gets its full intervals. Whatever this cannot pass is
judged again as a whole, so it never decides a failure.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from vxcheck.bounds.rules import first
from vxcheck.ir.call import Call
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound, Value
from vxcheck.reference.apply import Builder
from vxcheck.reference.blocked import Blocked
from vxcheck.spec.tolerance import AUTO, EXACT
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array, DType
from vxcheck.tensor.tensor import Tensor
from vxcheck.tensor.tiles import release
from vxcheck.verdict import whole
from vxcheck.verdict.compare import Tally, filled, tally_of, why_inconclusive
from vxcheck.verdict.compare_errors import DOUBLE, SINGLE, BlockErrors, values
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.result import Element, Stats


class _Part(NamedTuple):
    tally: Tally
    sampled: Array
    """Which elements of the whole-tensor test's sample lie in this block."""
    want: Array
    width: Array
    """Their reference values, and widths that are no more than their intervals'."""
    share: float = 0.0
    """The largest share of the cheap radius that an element takes."""


@np.errstate(all="ignore")
def screen(output: Array, value: Blocked, name: str, ahead: Sequence[tuple[Array, Array]] = ()) -> Stats | None:
    """The statistics of an output that passes under `auto`; None if it may not.

    `ahead` has the `cheap_limits` of the first blocks.
    """
    if (output.shape, output.dtype) != (value.shape, value.dtype.numpy) or not output.size:
        return None
    blocks, index = value.blocks, whole.sample(output.size)
    located = value.locator(index)

    def expecting(block: Value) -> Expected:
        accepted = block.accepted()
        return Expected(block.tensor(), AUTO if accepted else EXACT, accepted, None, "reference", name)

    last = None if value.position else _last_step(blocks.part(blocks.corner))

    def cheaply(got: Array, number: int) -> _Part | None:
        box = blocks.boxes[number]
        if last is None or not _is_within(got, last.op.range):
            return None
        if number < len(ahead):
            exact, radius = ahead[number]
            part = _cheaply(got, exact, lambda: radius, *located(box))
            release(exact)
            release(radius)
            return part
        if (call := _last_step(blocks.part(box))) is None:
            return None
        return _cheaply(got, call.result.reshape(-1), lambda: _cheap_radius(call), *located(box))

    def judged(number: int) -> _Part:
        got = output[value.place(box := blocks.boxes[number])]
        return cheaply(got, number) or _in_full(got, expecting(value.block(box)), *located(box))

    parts: list[_Part] = []
    with closing(blocks.each(judged, range(len(blocks.boxes)))) as found:
        for part in found:
            if part.tally.mismatched:
                return None
            parts.append(part)
    # The block that came nearest to failing gives the report its share of the bound, and shows that zeros would fail.
    nearest = max(range(len(parts)), key=lambda i: parts[i].share)
    expected = expecting(block := value.block(box := blocks.boxes[nearest]))
    parts[nearest] = _in_full(output[value.place(box)], expected, *located(box))
    if expected.accepted and why_inconclusive(expected, parts[nearest].tally.compared, certain=True):
        return None
    total, want, width = Tally(), np.empty(index.shape), np.empty(index.shape)
    for part, box in zip(parts, blocks.boxes):
        for _, _, element in part.tally.worst:
            element.index = [at + side.start for at, side in zip(element.index, value.place(box))]
        total.add(part.tally)
        want[part.sampled], width[part.sampled] = part.want, part.width
    stats = filled(total, expected._replace(value=Tensor(output)))
    test = whole.test_of(value, None, block) if stats.differing else None
    if test and not whole.is_quiet(output.flat[index], want, width) and whole.excess(Tensor(output), test):
        return None
    return stats if stats.passed else None


def _in_full(got: Array, expected: Expected, sampled: Array, places: Array) -> _Part:
    width = whole.widths(expected.accepted, got.shape, places) if expected.accepted else np.zeros(places.shape)
    tally = tally_of(got, expected)
    return _Part(tally, sampled, expected.value.data.flat[places], width, tally.bound_used or 0.0)


@np.errstate(all="ignore")
def cheap_limits(call: Call) -> tuple[Array, Array] | None:
    """A block's exact result and cheap radius, both flat; None unless it has both."""
    if (last := _last_step(call)) is None or (radius := _cheap_radius(last)) is None:
        return None
    return last.result.reshape(-1), radius.astype(np.float64, copy=False)


def _last_step(call: Call) -> Call | None:
    """Compute a block, and give the call that its result comes from: its own, or the last step of its lowering.

    The block's intervals hold those of that step alone. None where they may not: a second sum narrows them, and some
    profiles move them.
    """
    calls: list[Call] = []
    result = Builder(accumulator=call.stated_accumulator, profile=call.profile, calls=calls).apply(call)[0]
    if not calls or calls[-1].result is not result.data or result.store != "nearest":
        return None
    is_moved = any(each.arithmetic.chooses or each.arithmetic.states_accuracy for each in (call, *calls))
    return None if is_moved or sum(Trait.SUMS in each.op.traits for each in calls) > 1 else calls[-1]


def _is_within(got: Array, limits: tuple[float, float] | None) -> bool:
    if limits is None:
        return True
    real = values(got, dtypes.of(got.dtype))
    return bool(limits[0] <= real.min() <= real.max() <= limits[1])


def _cheaply(
    got: Array, exact: Array, cheap_radius: Callable[[], Array | None], sampled: Array, places: Array
) -> _Part | None:
    """A block all of whose elements equal the reference's or lie within the cheap radius; else None."""
    dtype = dtypes.of(got.dtype)
    work = SINGLE if dtype.is_float and dtype.bits <= 32 else DOUBLE
    block = BlockErrors(got.reshape(-1), dtype.store(exact), dtype, None, None, work)
    if block.nonfinite:
        return None
    tally = Tally(block.measures, block.measures.count)
    if not block.measures.differing:
        return _Part(tally, sampled, block.want[places], np.zeros(places.shape))
    if (radius := cheap_radius()) is None:
        return None
    real = values(block.got, dtype)
    shares = np.abs(real - exact)
    shares /= radius
    if not (share := float(shares.max())) <= 1:
        # The ends of an interval are rounded, and so may reach further than the radius.
        beyond = np.flatnonzero(~(shares <= 1) & (block.steps != 0))
        low, high = _ends(exact[beyond], radius[beyond], dtype)
        if not ((low <= real[beyond]) & (real[beyond] <= high)).all():
            return None
        share = 1.0 if beyond.size else 0.0
    at = block.largest
    worst = Element(list(map(int, np.unravel_index(at, got.shape))), float(real[at]), float(block.want[at]))
    tally.worst.append((False, block.measures.max_abs, worst))
    low, high = _ends(exact[places], radius[places], dtype)
    return _Part(tally, sampled, block.want[places], high - low, share)


def _cheap_radius(call: Call) -> Array | None:
    """A flat lower bound on each element's tolerance: the op's `floor`, or else its rule. None unless it is finite."""
    assert call.op.error
    if not call.dtype.is_float:
        return None
    radius = call.op.floor(call) if call.op.floor else first(call.op.error(call))
    if isinstance(radius, Bound):
        radius = np.minimum(radius.high - call.result, call.result - radius.low)
    if radius is None or not np.min(radius) >= 0 or not np.max(radius) < np.inf:
        return None
    return np.broadcast_to(radius, call.result.shape).reshape(-1)


def _ends(exact: Array, radius: Array, dtype: DType) -> tuple[Array, Array]:
    return dtype.round(exact - radius), dtype.round(exact + radius)
