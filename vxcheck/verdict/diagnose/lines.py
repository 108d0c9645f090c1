"""Outputs that are the expected values plus an offset or times a gain, for the tensor or for each channel."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vxcheck.tensor.dtypes import Array
from vxcheck.verdict.diagnose.cause import Cause, Rank, axis_noun
from vxcheck.verdict.diagnose.elements import Elements, distance

_FORMS = ((False, True), (True, False), (True, True))
"""The lines that are tried, as (has a gain, has an offset)."""


class _Line(NamedTuple):
    gain: Array
    offset: Array
    """One of each for every group."""
    exact: bool
    """False if the line accounts for most of the error, but not all."""


class _Points:
    """Values around their zero point. Saturated ones are left out of the fit, and then checked against it."""

    def __init__(self, sample: Elements) -> None:
        self.sample, dtype = sample, sample.dtype
        self.x, self.y = sample.want - sample.zero, sample.got - sample.zero
        self.free = np.isfinite(self.x) & np.isfinite(self.y) & ~sample.at_limit
        if dtype.is_integer:
            self.free &= (sample.got > dtype.min) & (sample.got < dtype.max)
        self.step = dtype.ulp(np.nan_to_num(sample.got)) if dtype.is_float else 1.0

    def line(self, groups: Array | None, gain: bool, offset: bool) -> _Line | None:
        """The least-squares line of each group, if it accounts for the errors."""
        sample, free = self.sample, self.free
        x, y, room = self.x, self.y, sample.room
        index = np.zeros(x.size, np.intp) if groups is None else groups
        used, size = index[free], int(index.max()) + 1
        counts = np.bincount(used, minlength=size)
        if used.size < (gain + offset + 1 + sample.dtype.is_integer) * max(int(np.count_nonzero(counts)), 1):
            return None

        def mean(values: Array) -> Array:
            return np.bincount(used, values, size) / np.maximum(counts, 1)

        u, v = x[free], y[free]
        centre = (mean(u), mean(v)) if offset else (np.zeros(size), np.zeros(size))
        gains = np.ones(size)
        if gain:
            centred = u - centre[0][used]
            spread = mean(centred * centred)
            gains = np.where(spread > 0, mean(centred * (v - centre[1][used])) / spread, 1.0)
        offsets = centre[1] - gains * centre[0]
        step = self.step
        slope = np.abs(gains)[index]
        if sample.dtype.is_float:
            # The fitted line has an error of its own: about the mean tolerance of its points.
            slack = (room + (mean(room[free])[index] if offset else 0)) * (1 + slope) + 2 * step
            slack += np.abs(x) * (mean(room[free]) / mean(np.abs(u)))[index] if gain else 0
        elif gain:
            slack = room * slope + 0.75 * (1 + slope)
        else:
            # An offset that is not whole before rounding gives either neighbour.
            slack = room + (0.99 if groups is not None or np.abs(offsets).max() > 1.5 else 0.49)
        predicted = gains[index] * x + offsets[index]
        residual = distance(predicted, y)
        exact = not (residual[free] > slack[free]).any() and self._agrees(predicted, slack, counts[index] > 0)
        error = sample.error[free]
        clear = (2.5 if sample.dtype.is_integer else 8.0) if exact else 30.0
        if error @ error < clear**2 * (residual[free] @ residual[free]) or (gain and not np.abs(gains).max() > 1e-12):
            return None
        # Any two points lie on a line, so only wrong values beyond that many are evidence.
        changed = np.unique(index[free & sample.wrong]).size if groups is not None else 1
        needed = gain + offset + 1 + (sample.dtype.is_integer and gain) + 4 * (not exact)
        if np.count_nonzero(sample.wrong) < needed * changed or not (gain or offsets.any()):
            return None
        return _Line(gains, offsets, exact)

    def _agrees(self, predicted: Array, slack: Array, placed: Array) -> bool:
        """Whether the elements that are not finite, or that saturate, agree with the line."""
        sample, rest = self.sample, ~self.free
        if not rest.any():
            return True
        got, want, dtype = sample.got, sample.want, sample.dtype
        predicted = predicted + got - self.y if dtype.is_integer else predicted
        if dtype.is_float:
            return bool((distance(dtype.round(predicted), got)[rest] == 0).all())
        miss = got - np.clip(predicted, dtype.min, dtype.max)
        # A saturated value stands for any value beyond the limit.
        miss = np.where(want >= dtype.max, np.minimum(miss, 0), np.where(want <= dtype.min, np.maximum(miss, 0), miss))
        return bool((np.abs(miss) <= slack)[rest & (placed | sample.wrong)].all())


def lines(sample: Elements) -> Iterator[Cause]:
    if sample.dtype.kind == "bool" or 8 * sample.count < sample.got.size:
        return
    if sample.dtype.is_integer and np.abs(sample.want).max() >= 2.0**53:
        return
    if cause := _wrapped_offset(sample):
        yield cause
        return
    points = _Points(sample)
    if not (points.free & sample.wrong).any():
        return
    probe = int((points.free & sample.wrong).argmax())
    rough = []
    for groups, where in _groupings(sample):
        # One group is enough to refute most lines.
        among = np.arange(sample.got.size) if groups is None else np.flatnonzero(groups == groups[probe])
        among = among[:: among.size // 64 + 1]
        if not _roughly_straight(points, among):
            continue
        for gain, offset in _FORMS:
            if line := points.line(groups, gain, offset):
                cause = _cause(sample, line, gain, offset, where)
                if line.exact:
                    yield cause
                    return
                rough.append(Cause(Rank.HINT, cause.kind, f"roughly, {cause.text}"))
    yield from rough[:1]


def _roughly_straight(points: _Points, among: Array) -> bool:
    among = among[points.free[among]]
    if among.size < 4:
        return True
    x, y = points.x[among], points.y[among]
    x, y = x - x.mean(), y - y.mean()
    residual = y - x * (x @ y / (x @ x) if x.any() else 0.0)
    room = points.sample.room[among].max() + (
        points.step if isinstance(points.step, float) else points.step[among].max()
    )
    return bool(np.abs(residual).max() <= 0.1 * points.sample.error[among].max() + 4 * room)


def _groupings(sample: Elements) -> Iterator[tuple[Array | None, str]]:
    yield None, ""
    shape, rank = sample.shape, len(sample.shape)
    for axis in sorted(range(rank), key=lambda axis: axis != 1):
        if 1 < shape[axis] < min(sample.size, sample.got.size):
            yield sample.coordinates[axis], f"{axis_noun(axis, rank)} (axis {axis})"
    for axis in range(2, rank):
        length = int(np.prod(shape[axis:]))
        if length > 1 and sum(n > 1 for n in shape[:axis]) > 1:
            rows = sample.flat // length
            yield np.append(0, np.cumsum(rows[1:] != rows[:-1])), f"index of axes 0..{axis - 1}"


def _wrapped_offset(sample: Elements) -> Cause | None:
    """An offset added without saturating, such as a flipped sign bit."""
    if not sample.dtype.is_integer or sample.dtype.bits > 32 or sample.count < 3:
        return None
    span = 2.0**sample.dtype.bits
    moved = sample.got - sample.want
    if np.ptp(moved) != span or ((moved != moved.max()) & (moved != moved.min())).any():
        return None
    offset = min(moved.max(), moved.min(), key=abs)
    note = ": signed and unsigned are confused" if abs(offset) == span / 2 else ""
    return Cause(
        Rank.RULE, "zero_point", f"every value is off by {abs(offset) if note else offset:.0f}, wrapping{note}"
    )


def _cause(sample: Elements, line: _Line, gain: bool, offset: bool, where: str) -> Cause:
    integer = sample.dtype.is_integer
    kind = "scale" if gain else "zero_point" if integer else "offset"
    digits = 3 - integer + int(np.clip(-np.log10(np.abs(line.gain - 1).max() + 1e-300), 0, 9)) if gain else 4
    offsets = np.round(line.offset, 1) if integer else line.offset

    def span(values: Array, style: str) -> str:
        low, high = format(values.min(), style), format(values.max(), style)
        return low if low == high else f"{low} to {high}"

    gains, steps = span(line.gain, f".{digits}g"), span(offsets + 0.0, "+.6g" if integer else "+.4g")
    if not where:
        text = f"every value is {gains} times the expected one" if gain else f"every value is off by {steps}"
        text += f", {steps}" if gain and offset else ""
        if not gain and integer and sample.zero.ndim == 0 and offsets[0] == -sample.zero:
            text += ": the zero point is not added"
        return Cause(Rank.RULE, kind, text)
    parts = [f"gain ({gains})"] * gain + [f"offset ({steps})"] * offset
    text = f"each {where} is right but for its own {' and '.join(parts)}"
    changed = np.abs(line.gain - 1) if gain else np.abs(line.offset)
    # If only a few channels are changed, or some are zeroed, naming those channels is the better finding.
    widespread = np.count_nonzero(changed > changed.max() / 100) > max(changed.size / 3, 1) and line.gain.all()
    return Cause(Rank.RULE if widespread else Rank.HINT, kind, text)
