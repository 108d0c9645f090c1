"""The one comparator, for `run` and `diff`: shape, then dtype, then NaNs and infinities, then values."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from vxcheck.errors import InputError
from vxcheck.spec.tolerance import Tolerance
from vxcheck.tensor import tiles
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor
from vxcheck.tensor.tiles import Tile
from vxcheck.verdict import compare_limits
from vxcheck.verdict.compare_errors import DOUBLE, SINGLE, BlockErrors, Measures
from vxcheck.verdict.compare_limits import Intervals
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.result import Element, Stats

WORST = 5
"""How many failing elements are listed."""
_TILES_A_TASK = 16
# A figure that meets its limit exactly must not fail on the rounding of our own sums.
_ROUNDING = 2.0**-46
R = TypeVar("R")


def compare(actual: Tensor, expected: Expected) -> Stats:
    """Judge one output. Arrays may be strided or mapped from files; large ones are never copied whole."""
    want = expected.value.data
    if (problem := _type_problem(actual.data, want)) or expected.source == "any" or not want.size:
        return _blank(expected, problem)
    tally = tally_of(actual.data, expected)
    if not tally.compared and expected.counted is not None and not expected.counted.any():
        raise InputError(
            f"all {want.size:,} elements{f' of {expected.name}' if expected.name else ''} are left out, so "
            "nothing is compared; use a smaller margin, a larger tensor or inputs whose result the op defines"
        )
    stats = filled(tally, expected)
    if stats.passed and expected.accepted and expected.tolerance.kind == "auto":
        stats.problem = _as_a_whole(actual, expected) if stats.differing else ""
        stats.passed = not stats.problem
        stats.inconclusive = "" if stats.problem else why_inconclusive(expected, tally.compared)
    return stats


def tally_of(got: Array, expected: Expected) -> Tally:
    """For stored values of the right type and shape."""
    return _Compared(got, expected).tally()


def _blank(expected: Expected, problem: str = "") -> Stats:
    dtype, shape, _ = expected.value.type
    text = compare_limits.limits_of(expected.tolerance, dtype).text
    return Stats(expected.name, not problem, problem, dtype.name, list(shape or ()), text, expected.source)


def _as_a_whole(actual: Tensor, expected: Expected) -> str:
    if expected.whole is None or expected.accepted is None:
        return ""
    from vxcheck.verdict import whole

    want = expected.value
    if whole.sample_is_quiet(actual.data, want.data, expected.accepted):
        return ""
    return whole.excess(Tensor(actual.data, want.quant), expected.whole)


@np.errstate(all="ignore")
def why_inconclusive(expected: Expected, compared: int, certain: bool = False) -> str:
    """Why a pass says nothing, where zeros would pass too although the result is mostly not zero; else empty.

    For a part of an output, `certain` gives a reason unless some interval rules out zero.
    """
    assert expected.accepted
    value, (low, high, _) = expected.value, expected.accepted
    remedy = "use inputs that neither cancel nor overflow, check a graph's layers one by one, or state a tolerance"
    if not compared:
        return f"any value would pass, since no element has a bound; {remedy}"
    zero = value.quant.broadcast(value.shape)[1] if value.quant else np.zeros(())
    if value.dtype.kind == "bool" or (expected.counted is None and not zero.ndim and low.item(low.argmax()) > zero):
        return ""
    counted = np.broadcast_to(True if expected.counted is None else expected.counted, value.shape)
    wide = Tensor(value.data).real()
    if (counted & ((low > zero) | (high < zero) | (low != low)) & (wide != zero)).any():
        return ""
    if certain:
        return "zeros would pass here"
    # Zero is a right answer one step from a tie, and for a subnormal that may be flushed.
    large = counted & (np.abs(wide - zero) > (value.dtype.tiny if value.dtype.is_float else 1))
    zeros = Tensor(np.broadcast_to(value.dtype.store(zero), value.shape), value.quant)
    if 2 * np.count_nonzero(large) <= np.count_nonzero(counted) or _as_a_whole(zeros, expected):
        return ""
    times = np.median((np.subtract(high, low, dtype=np.float64) / 2 / np.abs(wide - zero))[large])
    width = f"about {times:.2g} times the result" if times < math.inf else "unlimited"
    return f"zeros would pass too, since what a correct kernel may lose here is {width}; {remedy}"


def mismatches(actual: Tensor, expected: Expected) -> Array:
    """True where a counted element misses the limit on elements; everywhere, if the shape or dtype is wrong."""
    want = expected.value.data
    found = np.full(want.shape, bool(problem := _type_problem(actual.data, want)))
    if not problem and expected.source != "any" and want.size:
        _Compared(actual.data, expected).mark(found)
    return found


def _type_problem(got: Array, want: Array) -> str:
    if got.shape != want.shape:
        return f"shape {list(got.shape)}, expected {list(want.shape)}"
    if got.dtype != want.dtype and got.dtype.name != want.dtype.name:
        return f"dtype {got.dtype.name}, expected {want.dtype.name}"
    return ""


@dataclass(slots=True)
class Tally:
    measures: Measures = field(default_factory=Measures)
    compared: int = 0
    mismatched: int = 0
    nonfinite: int = 0
    unmatched: int = 0
    too_far: int = 0
    peak: float = 0.0
    """The golden's largest magnitude; found only for `rms_range`."""
    bound_used: float | None = None
    worst: list[tuple[bool, float, Element]] = field(default_factory=list)
    """Whether it fails, its error and the element; the worst first."""

    def add(self, other: Tally) -> None:
        self.measures.add(other.measures)
        self.compared += other.compared
        self.mismatched += other.mismatched
        self.nonfinite += other.nonfinite
        self.unmatched += other.unmatched
        self.too_far += other.too_far
        self.peak = max(self.peak, other.peak)
        if other.bound_used is not None:
            self.bound_used = max(self.bound_used or 0.0, other.bound_used)
        if other.worst:
            ranked = sorted(self.worst + other.worst, key=lambda item: (not item[0], -item[1]))
            self.worst = [item for item in ranked[:WORST] if item[0]] or ranked[:1]

    def to_beat(self) -> tuple[bool, float]:
        """The rank that an element must pass to be listed."""
        worst = self.worst  # read once: threads ask while the list is being replaced
        if not worst:
            return False, -1.0
        fails, error, _ = worst[-1]
        return fails, -1.0 if fails and len(worst) < WORST else error


class _Compared:
    """An output and all that it is compared with, cut into blocks. The tile None is the whole of a small one."""

    def __init__(self, got: Array, expected: Expected) -> None:
        value, bound = expected.value, expected.accepted
        self.got, self.want, self.dtype, self.counted = got, value.data, value.dtype, expected.counted
        self.tolerance, self.limits = expected.tolerance, compare_limits.limits_of(expected.tolerance, self.dtype)
        self.quant = value.quant.broadcast(got.shape) if value.quant else None
        self.intervals = ((bound.low, bound.high), *bound.also) if bound and self.tolerance.kind == "auto" else ()
        self.work: np.dtype = DOUBLE
        if got.size > tiles.TILE and not self.quant and not _judges_sums(self.tolerance):
            # float32 nearly halves the time. Its sums are good to six digits: enough unless a stated limit is on them.
            self.work = SINGLE if self.dtype.bits <= (32 if self.dtype.is_float else 16) else DOUBLE

    def tally(self) -> Tally:
        if self.got.size <= tiles.TILE:
            return self._tally_small()
        total = Tally()
        for part in self._each_task(lambda task: self._tally_task(task, total.to_beat())):
            total.add(part)
        return total

    def mark(self, found: Array) -> None:
        def mark_task(task: list[Tile]) -> None:
            for tile in task:
                if (missed := self._judge(tile)[2]) is not None:
                    found[tile] = missed.reshape(found[tile].shape)

        for _ in self._each_task(mark_task):
            pass

    @np.errstate(all="ignore")
    def _tally_small(self) -> Tally:
        return self._tally_tile(None, (False, -1.0))

    def _tally_task(self, task: list[Tile], to_beat: tuple[bool, float]) -> Tally:
        total = Tally()
        for tile in task:
            total.add(self._tally_tile(tile, max(to_beat, total.to_beat())))
        return total

    def _each_task(self, work: Callable[[list[Tile]], R]) -> Iterator[R]:
        def run(box: Tile) -> R:
            got, want = self.got[box], self.want[box]
            with np.errstate(all="ignore"):
                done = work([_within(box, got.shape, tile) for tile in tiles.tiles((got, want), tiles.TILE)])
            tiles.release(got)
            tiles.release(want)
            return done

        boxes = tiles.tiles((self.got, self.want), tiles.TILE * _TILES_A_TASK)
        if self.got.size > tiles.TILE:
            tiles.keep_heap()
        return tiles.on_all_cores(run, boxes) if self.got.size > tiles.TILE * _TILES_A_TASK else map(run, boxes)

    def _cut(self, array: Array, tile: Tile | None) -> Array:
        """The flat part of an array that broadcasts to the output."""
        if array.shape != self.got.shape:
            array = np.broadcast_to(array, self.got.shape)
        flat = (array if tile is None else array[tile]).ravel()
        return flat if flat.dtype.isnative else flat.astype(flat.dtype.newbyteorder("="))

    def _judge(self, tile: Tile | None) -> tuple[BlockErrors, Intervals, Array | None]:
        cut = self._cut
        counted = None if self.counted is None else cut(np.asarray(self.counted, bool), tile)
        intervals = [(cut(np.asarray(low), tile), cut(np.asarray(high), tile)) for low, high in self.intervals]
        if intervals and (is_open := compare_limits.left_open(intervals, self.dtype)) is not None:
            counted = ~is_open if counted is None else counted & ~is_open
        quant = None
        if self.quant:
            scale, zero = self.quant
            quant = (cut(scale, tile) if scale.ndim else scale, cut(zero, tile) if zero.ndim else zero)
        block = BlockErrors(cut(self.got, tile), cut(self.want, tile), self.dtype, counted, quant, self.work)
        missed = compare_limits.outside(block, intervals) if intervals else compare_limits.misses(block, self.limits)
        return block, intervals, missed

    def _tally_tile(self, tile: Tile | None, to_beat: tuple[bool, float]) -> Tally:
        block, intervals, missed = self._judge(tile)
        measures = block.measures
        mismatched = 0 if missed is None else int(np.count_nonzero(missed))
        unmatched = 0 if block.unmatched is None else int(np.count_nonzero(block.unmatched))
        tally = Tally(measures, measures.count + block.nonfinite, mismatched, block.nonfinite, unmatched, worst=[])
        if intervals:
            tally.bound_used = compare_limits.share_used(block, intervals)
        if self.tolerance.rms_range is not None:
            tally.peak = float(np.abs(block.real_want).max())
        if mismatched and self.tolerance.outliers:
            far = compare_limits.far_misses(block, self.limits, self.tolerance.outliers.abs)
            tally.too_far = 0 if far is None else int(np.count_nonzero(far))
        if (mismatched > 0, math.inf if unmatched else measures.max_abs) > to_beat:
            if mismatched and missed is not None:
                for at, error in _worst_misses(block, missed, mismatched):
                    tally.worst.append((True, error, self._element(block, intervals, tile, at)))
            elif measures.differing:
                tally.worst.append((False, measures.max_abs, self._element(block, intervals, tile, block.largest)))
        return tally

    def _element(self, block: BlockErrors, intervals: Intervals, tile: Tile | None, at: int) -> Element:
        index, rest = [], at
        for length in reversed(self.got.shape if tile is None else self.got[tile].shape):
            rest, place = divmod(rest, length)
            index.append(place)
        index.reverse()
        if tile is not None:
            index = [place + part.start for place, part in zip(index, tile)]
        number = float if self.dtype.is_float else int
        element = Element(index, number(block.got.item(at)), number(block.want.item(at)))
        if intervals:
            element.low, element.high = intervals[0][0].item(at), intervals[0][1].item(at)
        return element


def _within(box: Tile, shape: tuple[int, ...], tile: Tile) -> Tile:
    """A tile of the part `box`, which has `shape`, as a tile of the whole."""
    return tuple(slice(b.start + t.start, b.start + min(t.stop, n)) for b, n, t in zip(box, shape, tile))


def _worst_misses(block: BlockErrors, missed: Array, count: int) -> Iterator[tuple[int, float]]:
    """The index and error of the failing elements with the largest errors. A wrong NaN or infinity outranks all."""
    score = np.where(missed, block.size if block.measures.differing else 0.0, -1.0)
    if block.unmatched is not None:
        score[block.unmatched & missed] = math.inf
    for _ in range(min(count, WORST)):
        at = int(score.argmax())
        yield at, score.item(at)
        score[at] = -1.0


def _judges_sums(tolerance: Tolerance) -> bool:
    stated = (tolerance.rms_range, tolerance.sqnr_db, tolerance.cosine, tolerance.bias, tolerance.outliers)
    return stated != (None,) * len(stated)


def filled(tally: Tally, expected: Expected) -> Stats:
    stats, measures = _blank(expected), tally.measures
    stats.compared, stats.left_out = tally.compared, expected.value.data.size - tally.compared
    stats.mismatched, stats.nonfinite, stats.bound_used = tally.mismatched, tally.nonfinite, tally.bound_used
    stats.differing = max(measures.differing + tally.unmatched, tally.mismatched)
    stats.worst = [element for _, _, element in tally.worst]
    if expected.value.dtype.is_float:
        stats.max_ulp = measures.max_steps
    else:
        stats.max_steps = measures.max_steps
    if measures.count:
        stats.cosine = 1.0
    if measures.differing:
        stats.max_abs, stats.max_rel, stats.rms = measures.max_abs, measures.max_rel, measures.rms
        stats.mean_abs, stats.bias = measures.total_abs / measures.count, measures.total / measures.count
        if measures.rms:
            signal = math.log10(measures.rms_want) if measures.rms_want else -math.inf
            stats.sqnr_db = 20 * (signal - math.log10(measures.rms))
        stats.cosine = max(-1.0, min(measures.cosine, 1.0)) if measures.rms_got and measures.rms_want else 0.0
    if expected.tolerance.kind == "limits":
        stats.problem = "; ".join(_broken_limits(stats, tally, expected.tolerance))
    stats.passed = not stats.problem and (not tally.mismatched or expected.tolerance.outliers is not None)
    return stats


def _broken_limits(stats: Stats, tally: Tally, tolerance: Tolerance) -> Iterator[str]:
    """The limits on the whole tensor that do not hold. Each test is written so that a NaN breaks it."""
    if outliers := tolerance.outliers:
        allowed = math.floor(outliers.fraction * tally.compared * (1 + _ROUNDING))
        if tally.mismatched > allowed:
            yield f"{tally.mismatched:,} outliers, where {allowed:,} are allowed"
        if tally.too_far:
            yield f"{tally.too_far:,} of the outliers miss the limit by more than {outliers.abs:g}"
    if not tally.measures.differing:
        return
    if tolerance.rms_range is not None:
        share = stats.rms / tally.peak if tally.peak else math.inf
        if not share <= tolerance.rms_range * (1 + _ROUNDING):
            yield f"RMS error is {share:.4g} of the golden's range, above {tolerance.rms_range:g}"
    if (
        tolerance.sqnr_db is not None
        and stats.sqnr_db is not None
        and not stats.sqnr_db >= tolerance.sqnr_db - _ROUNDING
    ):
        yield f"SQNR is {stats.sqnr_db:.4g} dB, below {tolerance.sqnr_db:g}"
    if tolerance.cosine is not None:
        if not (tally.measures.rms_got and tally.measures.rms_want):
            yield f"no cosine: the {'golden' if tally.measures.rms_got else 'output'} alone is all zero"
        elif not tally.measures.cosine >= tolerance.cosine - _ROUNDING:
            yield f"cosine is {stats.cosine:.9g}, below {tolerance.cosine:.9g}"
    if tolerance.bias is not None and not abs(stats.bias) <= tolerance.bias * (1 + _ROUNDING):
        yield f"bias is {stats.bias:.4g}, beyond {tolerance.bias:g}"
