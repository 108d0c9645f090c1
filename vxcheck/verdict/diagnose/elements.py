"""The elements that patterns are looked for in: all of a small output, and a fixed sample of a large one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from vxcheck.ir.value import Bound
from vxcheck.tensor import tiles
from vxcheck.tensor.dtypes import BFLOAT16, FLOAT16, FLOAT32, TFLOAT32, Array, DType
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import mismatches
from vxcheck.verdict.compare_limits import limits_of
from vxcheck.verdict.expected import Expected

_ENOUGH_BITS = 6.0
"""An explanation with less evidence than this may be chance."""
_RUN = 32
_LINE = 192
"""A large output is sampled in runs and lines of these lengths."""
_NOISE = 32
"""The rounding noise of a long sum, in roundings of a typical value."""
_GOLDEN_RATIO = 0.6180339887498949


def narrower(dtype: DType) -> list[DType]:
    """The types that a kernel for `dtype` may work in by mistake, the coarsest first."""
    known = (BFLOAT16, FLOAT16, TFLOAT32, FLOAT32)
    return [each for each in known if dtype.is_float and each.fraction < dtype.fraction]


def type_name(dtype: DType) -> str:
    return "TF32" if dtype is TFLOAT32 else dtype.name


def holds(dtype: DType, values: Array) -> bool:
    return not any(distance(dtype.round(part), part).any() for part in (values[:16], values))


def overflow_points(size: int, itemsize: int) -> dict[int, str]:
    """The positions in a tensor at which a narrow index or byte offset overflows, with words for each."""
    points = {1 << bits: f"2^{bits}, where a 32-bit index overflows" for bits in (31, 32)}
    points |= {(1 << n) // itemsize: f"{1 << n - 30} GiB, where a 32-bit byte offset overflows" for n in (31, 32)}
    points |= {1 << 16: "2^16, where a 16-bit index overflows", 1 << 24: "2^24, which a float32 index cannot pass"}
    return {position: words for position, words in points.items() if position < size}


def gather(array: Array, shape: tuple[int, ...], flat: Array | None) -> Array:
    """The elements at row-major positions `flat`, or all, of an array that broadcasts to `shape`."""
    array = np.asarray(array)
    if array.shape != shape:
        array = np.broadcast_to(array, shape)
    if flat is None:
        return array.reshape(-1)
    if array.nbytes < 1 << 26:
        return np.asarray(array.reshape(-1)[flat] if array.flags.c_contiguous else array.flat[flat])
    # Each element read from a mapped file brings in the pages around it.
    parts = []
    for start in range(0, max(flat.size, 1), 1024):
        parts.append(array.flat[flat[start : start + 1024]])
        tiles.release(array)
    return np.concatenate(parts)


def wide(stored: Array) -> Array:
    return stored.astype(np.float64)


def distance(a: Array, b: Array) -> Array:
    """Zero between two NaNs or equal infinities, and infinite between those and anything else."""
    apart = np.abs(a - b)
    if math.isfinite(apart.sum()):
        return apart
    return np.where((a == b) | ((a != a) & (b != b)), 0.0, np.where(apart == apart, apart, np.inf))


def _positions(shape: tuple[int, ...], count: int, suspects: Sequence[Sequence[int]], itemsize: int) -> Array:
    """Short runs spread evenly but with no period, both ends, and lines along each axis through known errors."""
    size = math.prod(shape)
    starts = (np.arange(count // _RUN) * _GOLDEN_RATIO % 1 * (size - _RUN)).astype(np.int64)
    parts = [(starts[:, None] + np.arange(_RUN)).ravel(), np.arange(_LINE), size - 1 - np.arange(_LINE)]
    parts += [np.arange(at - _RUN, min(at + _RUN, size)) for at in overflow_points(size, itemsize)]
    for index in suspects[:2]:
        at = int(np.ravel_multi_index(tuple(index), shape))
        for axis, length in enumerate(shape):
            near = np.arange(-_LINE // 3, _LINE // 3)
            line = np.arange(length) if length <= _LINE else np.concatenate([near, near + index[axis]]) % length
            parts.append(at + (line - index[axis]) * math.prod(shape[axis + 1 :]))
    flat = np.sort(np.concatenate(parts))
    return flat[np.append(True, flat[1:] != flat[:-1])]


class Elements:
    """Counted elements of a pair of one shape and dtype, flat. `got` and `want` are stored values, as float64."""

    def __init__(self, actual: Tensor, expected: Expected, most: int, suspects: Sequence[Sequence[int]] = ()) -> None:
        self.actual, self.expected = actual, expected
        self.shape, self.dtype, self.size = expected.value.shape, expected.value.dtype, expected.value.data.size
        self.whole = self.size <= most
        count = max(most // 8, 4096)
        self.flat = np.arange(self.size) if self.whole else _positions(self.shape, count, suspects, self.dtype.itemsize)
        """Row-major positions, ascending."""
        if expected.counted is not None:
            self.flat = self.flat[self._cut(expected.counted).astype(bool)]
        self.stored, stored_want = self._cut(actual.data), self._cut(expected.value.data)
        self.got, self.want = wide(self.stored), wide(stored_want)
        self.error = distance(self.got, self.want)
        self.wrong = self._missed(stored_want)
        self.only_as_a_whole = not self.wrong.any()
        """Only the whole-tensor test failed, so every one that differs counts as wrong."""
        if self.only_as_a_whole:
            self.wrong = self.error > 0
        self.noise = 0.0
        """Errors up to this size are overlooked, since there are far larger ones."""
        if expected.accepted is None and self.precision is not self.dtype:
            self._overlook(8 * self.precision.unit * self.typical, 8)
        elif expected.accepted is None and self.dtype.is_float and self.dtype.bits >= 32:
            self._overlook(self.rounding_noise, 30)
        elif expected.accepted is None and self.dtype.is_integer and expected.tolerance.kind != "limits":
            # Quantised kernels that round differently are a step apart here and there.
            self._overlook(1.0, 4)
        self.count = int(np.count_nonzero(self.wrong))

    def _cut(self, array: Array) -> Array:
        return gather(array, self.shape, None if self.flat.size == self.size else self.flat)

    @cached_property
    def _bound(self) -> Bound | None:
        bound = self.expected.accepted if self.expected.tolerance.kind == "auto" else None
        if bound is None:
            return None
        also = tuple((self._cut(low), self._cut(high)) for low, high in bound.also)
        return Bound(self._cut(bound.low), self._cut(bound.high), also)

    @cached_property
    def _quant(self) -> tuple[Array, Array]:
        quant = self.expected.value.quant
        scale, zero = quant.broadcast(self.shape) if quant else (np.ones(()), np.zeros(()))
        return self._cut(scale) if scale.ndim else scale, self._cut(zero) if zero.ndim else zero

    @property
    def zero(self) -> Array:
        """The stored value of a real zero."""
        return self._quant[1]

    def _missed(self, want: Array) -> Array:
        quant, tolerance = None, self.expected.tolerance
        if self.expected.value.quant and (tolerance.abs or tolerance.rel):
            scale, zero = np.broadcast_arrays(*self._quant)
            quant = Quant(tuple(scale.ravel().tolist()), tuple(zero.ravel().tolist()), 0 if scale.ndim else None)
        return mismatches(Tensor(self.stored, quant), Expected(Tensor(want, quant), tolerance, self._bound))

    @cached_property
    def precision(self) -> DType:
        """The type that the output was stored in before it was widened: the coarsest that holds all of it."""
        for narrow in narrower(self.dtype):
            # A value fits by chance once in 2^(the bits that the types differ by).
            bits = np.unique(self.got[self.got != 0][:64]).size * (self.dtype.fraction - narrow.fraction)
            if bits >= 20 and holds(narrow, self.got) and not holds(narrow, self.want):
                return narrow
        return self.dtype

    @cached_property
    def far(self) -> Array:
        """The wrong elements whose error is far too large to come from rounding."""
        if self.dtype.is_float:
            return self.wrong & ~(self.error < np.abs(self.want) / 16)
        return self.wrong & (self.error > 2) if self.dtype.is_integer and self.expected.accepted else self.wrong

    @property
    def gross(self) -> bool:
        return bool(self.far.any())

    @cached_property
    def typical(self) -> float:
        """The RMS of the finite expected values."""
        finite = self.want[np.isfinite(self.want)]
        return math.sqrt(finite @ finite / finite.size) if finite.size else 0.0

    @property
    def rounding_noise(self) -> float:
        return _NOISE * self.dtype.unit * self.typical

    def _overlook(self, noise: float, gap: int) -> None:
        gross = self.wrong & (self.error > noise)
        far = np.count_nonzero(gross & (self.error > gap * noise))
        if far and 3 * far >= 2 * np.count_nonzero(gross) and (gross != self.wrong).any():
            self.wrong, self.noise = gross, noise

    @cached_property
    def step(self) -> Array | float:
        """The spacing of stored values around the expected ones."""
        return self.dtype.ulp(np.nan_to_num(self.want)) if self.dtype.is_float else 1.0

    @cached_property
    def room(self) -> Array:
        """How far each element may be from `want`."""
        if self._bound is not None:
            room = np.fmax(wide(self._bound.high) - self.want, self.want - wide(self._bound.low))
            return np.fmax(room, 0.0)
        limits = limits_of(self.expected.tolerance, self.dtype)
        room = np.zeros(self.want.shape) + (limits.steps or 0) * self.step
        if limits.real:
            room += limits.real[0] / self._quant[0] + limits.real[1] * np.abs(self.want - self.zero)
        elif self.dtype.is_float and self.dtype.bits >= 32 and self.error.max(initial=0) > 1e3 * self.rounding_noise:
            room += self.rounding_noise
        elif limits.steps is None:
            room += self.step
        return np.fmax(np.where(np.isfinite(room), room, 0.0), self.noise)

    @cached_property
    def coordinates(self) -> tuple[Array, ...]:
        return np.unravel_index(self.flat, self.shape or (1,))

    @cached_property
    def at_limit(self) -> Array:
        """Where the expected value is the least or the greatest of an integer type."""
        if not self.dtype.is_integer:
            return np.zeros(self.want.shape, bool)
        return (self.want <= self.dtype.min) | (self.want >= self.dtype.max)

    @cached_property
    def conclusive(self) -> bool:
        """Whether the wrong values are too many or too particular for an explanation to give them by chance."""
        at = np.flatnonzero(self.wrong)
        at = at[:: at.size // 64 + 1]
        got, others = self.got[at], self.got[:: self.got.size // 256 + 1]
        rarity = np.log2(others.size / np.maximum((distance(got[:, None], others) == 0).sum(1), 1)).sum()
        # Zeros and saturated values come from many faults, and a repeated value is evidence only once.
        plain = ~np.isfinite(got) | (got == 0) | (got <= self.dtype.min) | (got >= self.dtype.max)
        plain |= np.triu(got[:, None] == got, 1).any(0)
        step = self.dtype.ulp(got) if self.dtype.is_float else 1.0
        precision = np.log2(1 + self.error[at] / (self.room[at] + step))[~plain].sum()
        return bool(rarity + precision >= _ENOUGH_BITS)

    def caveat(self, exclusive: bool = False) -> str:
        """The qualifier that a finding needs, such as "in a sample". An `exclusive` one says nothing else is wrong."""
        notes = [] if self.whole else [f"in a sample of {self.got.size:,} elements"]
        notes += [f"apart from errors up to {self.noise:.2g}"] if self.noise and exclusive else []
        return f" ({', '.join(notes)})" if notes else ""
