"""A tolerance as intervals of stored values, for a judge that has no comparator."""

from __future__ import annotations

import numpy as np

from vxcheck.errors import Unsupported
from vxcheck.tensor.dtypes import Array, DType
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import mismatches
from vxcheck.verdict.compare_limits import left_open
from vxcheck.verdict.expected import Expected


def intervals(expected: Expected) -> tuple[list[tuple[Array, Array]], Array | None]:
    """The accepted intervals, and where the op leaves an element open. The golden's own bits always pass."""
    tolerance, want = expected.tolerance, expected.value
    whole = (tolerance.rms_range, tolerance.sqnr_db, tolerance.cosine, tolerance.bias, tolerance.outliers)
    if any(limit is not None for limit in whole):
        raise Unsupported("a limit on the whole tensor is no interval; pass --tolerance auto")
    if tolerance.kind == "bitwise":
        return [], None
    same = [(want.data, want.data)]
    if tolerance.kind == "exact":
        return same, None
    if expected.accepted is None:
        return _searched(expected), None
    dtype, bound = want.dtype, expected.accepted
    found, limits = [], [(bound.low, bound.high), *bound.also]
    for low, high in limits:
        low, high = np.broadcast_to(low, want.shape), np.broadcast_to(high, want.shape)
        if dtype.is_float and not dtype.has_nan:
            low, high = (np.where(np.isnan(end), want.real(), end) for end in (low, high))
        if not dtype.has_inf and dtype.kind != "bool":
            low, high = (np.clip(end, dtype.min, dtype.max) for end in (low, high))
        found.append((dtype.store(low), dtype.store(high)))
    if dtype.is_float and (np.isnan(real := want.real()) | (real == 0)).any():
        # Another NaN, or the other zero, has other bits.
        found += same
    return found, left_open(limits, dtype)


def _keys(data: Array, dtype: DType) -> Array:
    """Unsigned numbers that rise with the value, one for each value."""
    if not dtype.is_float:
        return np.subtract(data.astype(dtype.wide).astype(np.uint64), np.uint64(dtype.min % (1 << 64)))
    bits, sign = data.view(f"u{dtype.itemsize}").astype(np.uint64), _sign(dtype)
    return np.where(bits & sign, np.subtract(sign, bits ^ sign), np.add(sign, bits))


def _sign(dtype: DType) -> np.uint64:
    return np.uint64(1 << (dtype.bits - 1) if dtype.min < 0 else 0)


def _values(keys: Array, dtype: DType) -> Array:
    if not dtype.is_float:
        return dtype.store(np.asarray(keys + np.uint64(dtype.min % (1 << 64))).astype(dtype.wide))
    sign = _sign(dtype)
    return np.where(keys < sign, (sign - keys) | sign, keys - sign).astype(f"u{dtype.itemsize}").view(dtype.numpy)


def _searched(expected: Expected) -> list[tuple[Array, Array]]:
    """The comparator is asked, by bisection, how far each element may go; so the two cannot disagree."""
    want, dtype = expected.value.data, expected.value.dtype
    expected = expected._replace(counted=None)
    bottom, top = _keys(dtype.store(np.array([dtype.min, dtype.max], dtype.wide)), dtype)
    start = _keys(want, dtype)
    finite = (start >= bottom) & (start <= top) & (want == want)
    wrap = expected.tolerance.wrap

    def reach(upward: bool) -> Array:
        def moved(distance: Array) -> Array:
            keys = start + distance if upward else start - distance
            return np.where(finite, _values(keys & top if wrap else keys, dtype), want)

        good = np.zeros(want.shape, np.uint64)
        room = np.full(want.shape, top // 2 + 1) if wrap else top - start if upward else start - bottom
        for bit in reversed(range(dtype.bits)):
            further = good | np.uint64(1 << bit)
            further = np.where(finite & (further <= room), further, good)
            good = np.where(mismatches(Tensor(moved(further), expected.value.quant), expected), good, further)
        return moved(good)

    with np.errstate(all="ignore"):
        low, high = reach(False), reach(True)
    if not wrap:
        return [(low, high)]
    # An interval that passes an end of the range goes on from the other end.
    least, most = (np.full(want.shape, end, dtype.numpy) for end in (dtype.min, dtype.max))
    under, over = low > want, high < want
    middle = np.where(under, least, low), np.where(over, most, high)
    return [
        middle,
        (np.where(under, low, np.where(over, least, want)), np.where(under, most, np.where(over, high, want))),
    ]
