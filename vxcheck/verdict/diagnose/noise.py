"""What the errors of a float output say as a whole, even where each one is small: their size, bias and gain."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from vxcheck.bounds.noise import ROUNDING
from vxcheck.tensor.dtypes import Array
from vxcheck.verdict.diagnose.cause import Cause, Rank
from vxcheck.verdict.diagnose.elements import Elements

_FEWEST = 32
"""Fewer values have no statistics worth stating."""
_SIGNIFICANT = 8
"""In standard errors."""
_NOISE_MARGIN = 2.5
"""Errors up to this many times the RMS of one rounding count as rounding. Both tensors are rounded, and an op may
round an intermediate as well."""


def rms(values: Array) -> float:
    largest = float(np.abs(values).max(initial=0))
    return largest * math.sqrt(np.mean(np.square(values / largest))) if largest else 0.0


class Errors:
    """The errors of the elements that are finite on both sides."""

    def __init__(self, sample: Elements) -> None:
        finite = np.isfinite(sample.got) & np.isfinite(sample.want)
        self.got, self.want, self.dtype = sample.got[finite], sample.want[finite], sample.precision
        self.error = self.got - self.want
        self.step = self.dtype.ulp(self.want)
        self.rms, self.typical = rms(self.error), rms(self.want)
        self.rounding = ROUNDING * rms(self.step)
        """The RMS error of rounding the expected values once."""
        self.enough = self.error.size >= _FEWEST and self.typical > 0 and np.isfinite(sample.error).all()

    def fitted(self, basis: Array) -> tuple[float, float]:
        """The multiple of `basis` that fits the errors best, and the RMS that it leaves. It is 0 unless significant."""
        unit = basis / rms(basis)
        share = float(np.mean(self.error * unit))
        left = rms(self.error - share * unit)
        if abs(share) * math.sqrt(np.unique(self.want).size) <= _SIGNIFICANT * left:
            return 0.0, self.rms
        return share / rms(basis), left

    @property
    def truncated(self) -> bool:
        """Truncation changes about half of the rounded values, each by one step toward zero."""
        moved = (np.abs(self.got) - np.abs(self.dtype.round(self.want))) / self.step
        changed = np.count_nonzero(moved)
        inward = np.count_nonzero((moved < 0) & (moved >= -1))
        return bool(inward >= 0.9 * changed and abs(inward / moved.size - 0.5) < 0.04 + 2 / math.sqrt(moved.size))

    @property
    def stalled(self) -> bool:
        """A running sum stops growing at a power of two, once each term is under half of its last place."""
        values, counts = np.unique(np.abs(self.got), return_counts=True)
        top = values[counts.argmax()]
        there = np.abs(self.got) == top
        short = np.abs(self.want[there]) > top * (1 + 4 * self.dtype.unit)
        return bool(math.frexp(top)[0] == 0.5 and 4 * np.count_nonzero(short) >= there.size and top == values[-1])

    @property
    def like_noise(self) -> bool:
        """Whether the errors are small and spread over the whole output, and are no plain gain or offset."""
        spread = 2 * np.count_nonzero(np.abs(self.error) > self.rms / 8) >= self.error.size
        lefts = (self.fitted(basis)[1] for basis in (self.want, np.ones(self.want.size)))
        return bool(spread and self.rms < self.typical / 4 and min(lefts) > _NOISE_MARGIN * self.rounding)


def systematic(sample: Elements) -> Iterator[Cause]:
    """A truncating store, a gain or an offset, which rounding noise hides in any one element."""
    if not sample.dtype.is_float or not (errors := Errors(sample)).enough or not errors.rms:
        return
    if errors.truncated:
        text = f"about half of the values are one {errors.dtype} ULP toward zero: truncation in place of rounding"
        yield Cause(Rank.RULE, "rounding", text)
        return
    (gain, after_gain), (offset, after_offset) = errors.fitted(errors.want), errors.fitted(np.ones(errors.want.size))
    left = min(after_gain, after_offset)
    if after_gain <= after_offset:
        digits = 3 + max(0, round(-math.log10(abs(gain) or 1)))
        kind, text = "scale", f"the output is {1 + gain:.{digits}g} times the expected one"
    else:
        kind, text = "offset", f"the output is off by {offset:+.3g}"
    if left < 0.9 * errors.rms and left <= _NOISE_MARGIN * errors.rounding and errors.got.any():
        yield Cause(Rank.RULE, kind, f"{text}, apart from rounding noise")
    elif left < errors.rms / 2 and errors.got.any():
        share = 1 - (left / errors.rms) ** 2
        yield Cause(Rank.HINT, kind, f"on average {text}, which is {min(share, 0.99):.0%} of the squared error")


def imprecise(sample: Elements, sums: bool | None) -> Iterator[Cause]:
    """Errors that are everywhere and random. `sums` says whether the op adds up many terms; None if not known."""
    if not sample.dtype.is_float or not (errors := Errors(sample)).rms:
        return
    dtype, largest = errors.dtype, float(sample.error.max())
    if sample.expected.accepted is None and dtype.bits >= 32 and largest <= 2 * sample.rounding_noise:
        text = f"no error is over {largest:.2g}, a few roundings of a typical value: it looks like rounding noise"
        yield Cause(Rank.HINT, "tolerance", f"{text}; if that is fine, allow abs={2 * largest:.1g}")
    elif not errors.enough:
        return
    elif errors.rms <= _NOISE_MARGIN * errors.rounding:
        if sample.expected.accepted is None and largest <= 8 * dtype.unit * max(errors.typical, abs(errors.want).max()):
            text = f"the errors are the size of one or two roundings to {dtype}: they look like rounding noise"
            yield Cause(Rank.PLACE, "tolerance", text)
    elif dtype.bits <= 16 and sums is not False and (errors.stalled or errors.like_noise):
        like = f"as when a long sum is accumulated in {dtype}"
        if errors.stalled:
            yield Cause(Rank.CONDITION, "precision", f"values stop growing at {np.abs(errors.got).max():g}, {like}")
        else:
            size = f"errors everywhere are {errors.rms / errors.rounding:.0f} times what one rounding gives"
            yield Cause(Rank.PLACE, "precision", f"{size}, {like}; a missing term can look the same")
    elif 2 * sample.count > sample.got.size:
        relative = errors.error / np.maximum(np.abs(errors.want), errors.typical)
        bits = -math.log2(rms(relative))
        like = "bfloat16" if 6.5 < bits < 10 else "float16 or TF32" if 10 <= bits < 13.5 else ""
        if like and dtype.fraction > bits + 1 and np.abs(relative).max() <= 1 / 16:
            text = f"errors are everywhere and about {bits:.0f} bits are right: an approximation, or working in {like}"
            yield Cause(Rank.HINT, "precision", text)
