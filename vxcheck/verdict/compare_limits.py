"""What a tolerance asks of each element of one dtype."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vxcheck.ir.value import Bound
from vxcheck.spec.tolerance import Tolerance
from vxcheck.tensor.dtypes import BOOL, FLOAT64, Array, DType
from vxcheck.verdict.compare_errors import DOUBLE, UNSIGNED, BlockErrors, values

Intervals = Sequence[tuple[Array, Array]]
# Maxima found in float32 decide a block only when they clear the limit by more than their own rounding.
_CLEAR = 1 - 2.0**-20


class Limits(NamedTuple):
    """Each that is set must hold. With none, any finite value passes."""

    text: str
    steps: int | None = None
    """Stored values: integers, or representable floats."""
    wrap: bool = False
    real: tuple[float, float] | None = None
    """abs and rel."""
    bitwise: bool = False


def default_ulp(dtype: DType) -> int:
    """What `auto` allows where no op derives a bound. A step of a narrow float is already a large error."""
    return 0 if not dtype.is_float or dtype.bits <= 8 else 2 if dtype.bits == 16 else 4


@lru_cache(maxsize=1024)
def limits_of(tolerance: Tolerance, dtype: DType) -> Limits:
    text = str(tolerance)
    if tolerance.kind == "auto":
        return Limits(text, default_ulp(dtype))
    if tolerance.kind != "limits":
        return Limits(text, 0, bitwise=tolerance.kind == "bitwise" and (dtype.is_float or dtype is BOOL))
    real = None if tolerance.abs is None and tolerance.rel is None else (tolerance.abs or 0, tolerance.rel or 0)
    if real is None and tolerance.ulp is None and tolerance.steps is None:
        return Limits(text, 0 if tolerance.outliers else None)
    if dtype is BOOL:
        return Limits(f"{text} (booleans are exact)", 0)
    if dtype.is_float:
        count = tolerance.steps if tolerance.ulp is None else math.floor(tolerance.ulp)
        return Limits(text, count, real=real)
    if real is None and tolerance.steps is None:
        # An index that is four off is not "within four ULP".
        return Limits(f"{text} (integers are exact)", 0)
    return Limits(text, tolerance.steps, tolerance.wrap, real)


def misses(block: BlockErrors, limits: Limits) -> Array | None:
    """Where counted elements miss the limits; None if none does."""
    if limits.bitwise:
        return _other_bits(block)
    found, measures = block.unmatched, block.measures
    if not measures.differing:
        return found
    if limits.steps is not None and measures.max_steps > limits.steps:
        found = _either(found, _steps(block, limits) > limits.steps)
    if limits.real:
        absolute, relative = limits.real
        if not (
            measures.max_abs < absolute * _CLEAR or (block.rel_covers and 1e-30 < measures.max_rel < relative * _CLEAR)
        ):
            found = _either(found, _beyond(block, _real_allowance(block, *limits.real)))
    return found


def far_misses(block: BlockErrors, limits: Limits, slack: float) -> Array | None:
    """Where elements miss the limits by more than `slack`, in real values: too far to count as outliers."""
    found = block.unmatched
    if not block.measures.differing:
        return found
    if limits.real:
        found = _either(found, _beyond(block, _real_allowance(block, *limits.real) + slack))
    if limits.steps is not None:
        steps, allowed = _steps(block, limits), min(limits.steps, block.measures.max_steps)
        if block.dtype.is_float:
            far = block.size > allowed * block.dtype.ulp(block.real_want) + slack
        elif block.scale is None:
            far = steps > allowed + math.floor(slack)
        else:
            far = (steps - allowed) * np.abs(block.scale) > slack
        found = _either(found, far & (steps > allowed))
    return found


def _either(found: Array | None, more: Array) -> Array:
    return more if found is None else found | more


def _steps(block: BlockErrors, limits: Limits) -> Array:
    if not limits.wrap:
        return block.steps
    return np.minimum(block.steps, -block.steps & ((1 << block.dtype.bits) - 1))


def _other_bits(block: BlockErrors) -> Array:
    unsigned = UNSIGNED[block.dtype.itemsize]
    other = (block.got.view(unsigned) ^ block.want.view(unsigned)) & ((1 << block.dtype.bits) - 1) != 0
    return other if block.counted is None else other & block.counted


def _real_allowance(block: BlockErrors, absolute: float, relative: float) -> Array | float:
    if not relative:
        return absolute
    # Kept finite, or it would cover an error that has overflowed.
    return np.minimum(absolute + float(relative) * np.abs(block.real_want, dtype=DOUBLE), FLOAT64.max)


def _beyond(block: BlockErrors, allowance: Array | float) -> Array:
    if block.dtype.is_float or block.scale is not None:
        if block.size.itemsize < 8:
            return np.abs(np.subtract(block.real_got, block.real_want, dtype=DOUBLE)) > allowance
        return block.size > allowance
    # Whole numbers on both sides: float64 cannot tell large 64-bit errors apart.
    if not isinstance(allowance, np.ndarray):
        return block.steps > math.floor(min(allowance, 2.0**64))
    if block.dtype.bits < 64:
        return block.steps > allowance
    return (block.steps > allowance.astype(np.uint64)) & (allowance < 2.0**64)


def left_open(intervals: Intervals, dtype: DType) -> Array | None:
    """Where an interval holds every value, so that the element tells nothing; None if nowhere."""
    if dtype is BOOL or not (dtype.is_float or dtype.bits >= 8):
        return None
    least, most = (-math.inf, math.inf) if dtype.is_float else (dtype.min, dtype.max)
    found = None
    for low, high in intervals:
        if not low.item(low.argmin()) > least:
            found = _either(found, (low <= least) & (high >= most))
    return found


def outside(block: BlockErrors, intervals: Intervals) -> Array | None:
    """Where counted elements neither equal the golden nor lie in an interval; None if none does."""
    if not block.measures.differing and block.unmatched is None:
        return None
    got = values(block.got, block.dtype)
    inside = None
    for low, high in intervals:
        inside = _either(inside, (low <= got) & (got <= high))
        if block.unmatched is not None:
            inside |= (got != got) & ((low != low) | (high != high))
    assert inside is not None
    if np.count_nonzero(inside) == inside.size:
        return None
    return _either(block.unmatched, block.steps != 0) & ~inside


def share_used(block: BlockErrors, intervals: Intervals) -> float:
    """The largest error, as a share of the way from the golden to the farthest accepted value on its side."""
    if not block.measures.differing:
        return 0.0
    low, high = intervals[0] if len(intervals) == 1 else Bound(*intervals[0], tuple(intervals[1:])).hull()
    if block.dtype.is_float:
        share = block.size / np.abs(np.where(block.error > 0, high, low) - block.real_want)
    else:
        got, want = values(block.got, block.dtype), values(block.want, block.dtype)
        edge = np.where(got > want, high, low)
        share = block.steps / (np.maximum(edge, want) - np.minimum(edge, want).astype(_room_type(edge)))
    top = float(np.fmax.reduce(share))
    return abs(top) if top == top else 0.0


def _room_type(edge: Array) -> np.dtype:
    """A type in which the distance to an edge neither wraps nor rounds away."""
    return edge.dtype if edge.itemsize == 8 else DOUBLE
