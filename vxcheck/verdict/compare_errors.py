"""How far one flat block of an output lies from its golden. Nothing here knows a tolerance."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from vxcheck.tensor.dtypes import BOOL, FLOAT16, Array, DType

SIGNED = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}
UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}
SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
# BLAS starts threads of its own on longer rows, and float32 sums drift on them.
_ROW = 4096
_ONES: dict[int, Array] = {4: np.ones(_ROW, SINGLE), 8: np.ones(_ROW, DOUBLE)}
# Sums of squares in this range have neither overflowed nor lost their terms to underflow.
_SAFE = {4: (1e-28, 1e36), 8: (1e-280, 1e300)}


@dataclass(slots=True)
class Measures:
    """Errors in real values, over `count` elements that are counted and finite on both sides."""

    count: int = 0
    differing: int = 0
    max_abs: float = 0.0
    max_rel: float = 0.0
    max_steps: int = 0
    total: float = 0.0
    total_abs: float = 0.0
    # Roots of means, since the sums of float64 squares overflow.
    rms: float = 0.0
    rms_got: float = 0.0
    rms_want: float = 0.0
    cosine: float = 1.0

    def add(self, other: Measures) -> None:
        count = self.count + other.count
        if not count:
            return
        mine, theirs = math.sqrt(self.count / count), math.sqrt(other.count / count)
        got = math.hypot(self.rms_got * mine, other.rms_got * theirs)
        want = math.hypot(self.rms_want * mine, other.rms_want * theirs)
        if got and want:
            self.cosine *= (self.rms_got * mine / got) * (self.rms_want * mine / want)
            self.cosine += other.cosine * (other.rms_got * theirs / got) * (other.rms_want * theirs / want)
        self.count, self.rms_got, self.rms_want = count, got, want
        self.rms = math.hypot(self.rms * mine, other.rms * theirs)
        self.differing += other.differing
        self.total += other.total
        self.total_abs += other.total_abs
        self.max_abs = max(self.max_abs, other.max_abs)
        self.max_rel = max(self.max_rel, other.max_rel)
        self.max_steps = max(self.max_steps, other.max_steps)


class BlockErrors:
    """Two flat arrays of stored values, and their errors.

    `steps`, `error`, `size`, `real_got` and `real_want` are zero where an element is not counted or not finite.
    If `measures.differing` is 0, only `steps` and `real_want` are set. NumPy's warnings must be off.
    """

    __slots__ = (
        "counted", "dtype", "error", "got", "largest", "measures", "nonfinite", "real_got", "real_want", "rel_covers",
        "scale", "size", "steps", "unmatched", "want",
    )  # fmt: skip
    real_got: Array
    error: Array
    size: Array
    largest: int
    """The index of the largest error."""
    rel_covers: bool
    """Whether `max_rel` bounds every error: it leaves out goldens of zero."""

    def __init__(
        self,
        got: Array,
        want: Array,
        dtype: DType,
        counted: Array | None,
        quant: tuple[Array, Array] | None,
        work: np.dtype,
    ) -> None:
        self.got, self.want, self.dtype, self.counted = got, want, dtype, counted
        self.scale = quant[0] if quant else None
        self.nonfinite = 0
        self.unmatched: Array | None = None
        """True where a counted NaN or infinity has not its like on the other side."""
        self.steps = distance(got, want, dtype)
        if not self._measure(counted, quant, work):
            self._measure(self._finite(), quant, work, finite=True)

    def _measure(
        self, keep: Array | None, quant: tuple[Array, Array] | None, work: np.dtype, finite: bool = False
    ) -> bool:
        """Fill in the errors of the elements in `keep`. False if some may not be finite."""
        if keep is not None:
            self.steps = self.steps * keep
        differing = int(np.count_nonzero(self.steps))
        count = self.got.size if keep is None else int(np.count_nonzero(keep))
        self.real_want = want = _real(self.want, self.dtype, quant, keep, work)
        want_squares = _dot(want, want)
        if not finite and not want_squares < math.inf:
            return False
        if not differing:
            # A NaN can lie no steps from a number only by having its bits.
            rms = _rms(want, want_squares, count)
            self.measures = Measures(count, 0, 0.0, 0.0, 0, 0.0, 0.0, 0.0, rms, rms)
            return True
        self.real_got = got = _real(self.got, self.dtype, quant, keep, work)
        got_squares = _dot(got, got)
        if not finite and not got_squares < math.inf:
            return False
        max_steps = self.steps.item(self.steps.argmax())
        if quant or (self.dtype.bits == 64 and self.dtype.is_integer):
            error = self._whole_error(keep, max_steps) * (quant[0] if quant else 1.0)
        else:
            error = got - want
        self.error, self.size = error, np.abs(error)
        self.largest = int(self.size.argmax())
        max_abs = self.size.item(self.largest)
        if max_abs == math.inf and work is SINGLE:
            return self._measure(keep, quant, DOUBLE, finite)
        rms = _rms(error, _dot(error, error), count)
        rms_got, rms_want = _rms(got, got_squares, count), _rms(want, want_squares, count)
        self.measures = Measures(
            count, differing, max_abs, self._max_rel(), max_steps,
            _sum(error), _sum(self.size), rms, rms_got, rms_want, _cosine(got, want, rms_got, rms_want, rms, count),
        )  # fmt: skip
        return True

    def _whole_error(self, keep: Array | None, max_steps: int) -> Array:
        """The error in stored integers. Subtracting real values would round twice, or lose low bits."""
        if max_steps >> 63:
            return np.where(self.got < self.want, -1.0, 1.0) * self.steps
        error = self.got.astype(np.int64, copy=False) - self.want.astype(np.int64, copy=False)
        return error if keep is None else error * keep

    def _max_rel(self) -> float:
        ratio = np.abs(self.real_want)
        np.divide(self.size, ratio, out=ratio)
        top = ratio.item(ratio.argmax())
        if top != top:
            top = float(np.fmax.reduce(ratio))
        self.rel_covers = top < math.inf
        if not self.rel_covers:
            # Zero times infinity is a NaN, which fmax passes over. Selecting by a mask is twenty times slower.
            top = float(np.fmax.reduce(ratio * (self.real_want != 0), initial=0.0))
            if top == math.inf:
                top = float(np.fmax.reduce(self.size / np.abs(self.real_want, dtype=DOUBLE) * (self.real_want != 0)))
        return top

    def _finite(self) -> Array:
        """Note the NaNs and infinities, and return where the elements are counted and finite."""
        got, want = values(self.got, self.dtype), values(self.want, self.dtype)
        finite = np.isfinite(got) & np.isfinite(want)
        odd = ~finite if self.counted is None else ~finite & self.counted
        self.nonfinite = int(np.count_nonzero(odd))
        unmatched = odd & (got != want) & ((got == got) | (want == want))
        self.unmatched = unmatched if np.count_nonzero(unmatched) else None
        return finite if self.counted is None else finite & self.counted


def values(stored: Array, dtype: DType) -> Array:
    """The same values, in a type that NumPy computes in at full speed."""
    if not dtype.is_float:
        return stored if dtype.native and dtype is not BOOL else stored.astype(np.int8)
    if dtype.bits <= 8:
        return _tables(dtype)[0].take(stored.view(np.uint8))
    if dtype is FLOAT16 and stored.size > _ROW:
        return _halves().take(stored.view(np.uint16), mode="wrap")
    return stored if dtype.bits >= 32 else stored.astype(SINGLE)


def distance(got: Array, want: Array, dtype: DType) -> Array:
    """How many stored values apart the elements are, unsigned and exact. 0 and -0 are one value."""
    if not dtype.is_float:
        got, want = values(got, dtype), values(want, dtype)
    elif dtype.bits <= 8:
        ranks = _tables(dtype)[1]
        got, want = ranks.take(got.view(np.uint8)), ranks.take(want.view(np.uint8))
    else:
        signed = SIGNED[dtype.itemsize]
        got, want = got.view(signed), want.view(signed)
        apart = got - want
        apart = np.abs(apart, out=apart).view(UNSIGNED[dtype.itemsize])
        # Bit patterns count floats of one sign, and finite ones of opposite signs are at least this far apart.
        if apart.item(apart.argmax()) < 1 << dtype.fraction:
            return apart
        got, want = _rank(got, dtype.bits), _rank(want, dtype.bits)
    apart = np.maximum(got, want)
    apart -= np.minimum(got, want)
    return apart.view(UNSIGNED[apart.itemsize])


def _rank(bits: Array, width: int) -> Array:
    """Sign and magnitude as two's complement."""
    sign = bits >> (width - 1)
    rank = bits & ((1 << (width - 1)) - 1)
    rank ^= sign
    rank -= sign
    return rank


@cache
def _halves() -> Array:
    """Every float16 as a float32: looking them up is faster than NumPy's conversion."""
    return np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(SINGLE)


@cache
def _tables(dtype: DType) -> tuple[Array, Array]:
    """The value of each byte of a small float type, and its rank among the values."""
    table = np.arange(256, dtype=np.uint8).view(dtype.numpy).astype(SINGLE)
    return table, np.unique(table, return_inverse=True)[1].astype(np.uint8)


def _real(stored: Array, dtype: DType, quant: tuple[Array, Array] | None, keep: Array | None, work: np.dtype) -> Array:
    real = (values(stored, dtype) if dtype.bits <= 16 and dtype.is_float else stored).astype(work, copy=False)
    if quant:
        real = (real - quant[1]) * quant[0]
    return real if keep is None else np.where(keep, real, 0.0)


def _dot(x: Array, y: Array) -> float:
    if x.size <= _ROW:
        return float(x.dot(y))
    whole = x.size - x.size % _ROW
    total = sum(np.vecdot(x[:whole].reshape(-1, _ROW), y[:whole].reshape(-1, _ROW)).tolist())
    return total + float(x[whole:].dot(y[whole:])) if whole < x.size else total


def _sum(x: Array) -> float:
    ones = _ONES[x.itemsize]
    if x.size <= _ROW:
        total = float(x.dot(ones[: x.size]))
    else:
        whole = x.size - x.size % _ROW
        total = sum(np.vecdot(x[:whole].reshape(-1, _ROW), ones).tolist())
        total += _sum(x[whole:]) if whole < x.size else 0.0
    return total if total - total == 0 else float(x.sum(dtype=DOUBLE))


def _rms(x: Array, squares: float, count: int) -> float:
    low, high = _SAFE[x.itemsize]
    if low < squares < high:
        return math.sqrt(squares / count)
    top = float(np.abs(x).max())
    if top in (0, math.inf):
        return top
    scaled = np.divide(x, top, dtype=DOUBLE)
    return top * math.sqrt(_dot(scaled, scaled) / count)


def _cosine(got: Array, want: Array, rms_got: float, rms_want: float, rms: float, count: int) -> float:
    if not (rms_got and rms_want):
        return 0.0
    if rms < 2 * min(rms_got, rms_want):
        # The law of cosines needs no further pass, and keeps its digits where it matters: near 1.
        gap = rms_got - rms_want
        return 1 - ((rms - gap) / rms_got) * ((rms + gap) / rms_want) / 2
    return _dot(np.divide(got, rms_got, dtype=DOUBLE), np.divide(want, rms_want, dtype=DOUBLE)) / count
