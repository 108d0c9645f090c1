"""The 32-bit fixed-point functions of gemmlowp and TFLite, bit for bit, on int64 arrays.

A number in Qn has n integer bits and 31 - n fraction bits. The product of Qm and Qn is in Q(m + n).
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.requantise import shift_away

ONE = 2**31 - 1
"""The nearest to 1 in Q0."""


def constant(real: float, integer_bits: int = 0) -> int:
    return round(math.ldexp(real, 31 - integer_bits))


def times(a: Any, b: Any) -> Array:
    """The high half of the doubled product, ties upward."""
    return np.asarray(np.minimum((a * b + 2**30) >> 31, ONE))


def shift_left(x: Array, n: Any) -> Array:
    """Saturating."""
    return np.asarray(np.clip(x << n, -(2**31), ONE))


def leading_zeros(x: Array) -> Array:
    """Of a uint32."""
    return np.asarray(32 - np.frexp(x)[1], np.int64)


def exp(x: Array, integer_bits: int) -> Array:
    """e^x in Q0, for x <= 0 with at most 5 integer bits."""
    quarter = 1 << (29 - integer_bits)
    part = (x & (quarter - 1)) - quarter
    # A Taylor series around -1/8 covers the last quarter; each bit of the rest is a constant factor.
    t = (part << integer_bits) + 2**28
    t2 = times(t, t)
    higher = shift_away(times(shift_away(times(t2, t2), 2) + times(t2, t), constant(1 / 3)) + t2, 1)
    y = constant(math.exp(-1 / 8)) + times(constant(math.exp(-1 / 8)), t + higher)
    for bit in range(integer_bits + 2):
        y = np.where((part - x) & (quarter << bit), times(y, constant(math.exp(-(2.0 ** (bit - 2))))), y)
    return np.where(x == 0, ONE, y)


def _two_over_one_plus(x: Array) -> Array:
    """2 / (1 + x) in Q2, for x in Q0, by three Newton steps."""
    half = shift_away(x + ONE, 1)
    y = constant(48 / 17, 2) + times(half, constant(-32 / 17, 2))
    for _ in range(3):
        y = y + shift_left(times(y, constant(1, 2) - times(half, y)), 2)
    return np.asarray(y)


def one_over_one_plus(x: Array) -> Array:
    return shift_left(_two_over_one_plus(x), 1)


def reciprocal(x: Array, integer_bits: int) -> tuple[Array, Array]:
    """For x > 0: r in Q0 and n, such that 1 / x is r / 2^n."""
    headroom = leading_zeros(x)
    return one_over_one_plus((x << headroom) - 2**31), integer_bits - headroom


def logistic(x: Array) -> Array:
    """From Q4 to Q0."""
    y = one_over_one_plus(exp(-np.abs(x), 4))
    return np.select([x > 0, x < 0], [y, ONE - y], constant(0.5))


def tanh(x: Array) -> Array:
    """From Q4 to Q0."""
    return np.asarray(np.sign(x) * shift_left(_two_over_one_plus(exp(-np.abs(x), 5)) - constant(1, 2), 2))


def log(x: Array) -> Array:
    """From Q12 to Q5, for x >= 1: a power of two is split off, and a rational function covers the rest."""
    root, half_root = 2**0.25, constant(0.5**0.5)
    first, second = leading_zeros(x), leading_zeros(times(x, half_root)) - 1
    r = np.minimum(shift_left(times(shift_left(x, first - 1), half_root), 1), shift_left(x, second))
    power = np.maximum(((12 - first) << 25) + constant(0.25, 6), ((12 - second) << 25) - constant(0.25, 6))
    p, q = shift_away(r + constant(1 / root), 1), 2 * (r - constant(1 / root))
    square = times(q, q)
    numerator = times(q, r) + times(times(q, square), constant(11 / 240 * root))
    inner = constant(2 / root - root) + q + times(constant(root / 20), square)
    ratio = times(shift_away(numerator, 6), one_over_one_plus(times(p, inner) + times(constant(root / 4), q)))
    return shift_left(times(power, constant(math.log(2))) + ratio, 1)


def inverse_root(x: Array) -> tuple[Array, Array]:
    """The multiplier and shift of 1 / sqrt(x) for a whole number x, by five Newton steps. 0 counts as 1."""
    pairs = (leading_zeros(np.maximum(x, 1)) - 1) // 2 - 1
    half = shift_away((x << np.maximum(2 * pairs, 0) >> np.maximum(-2 * pairs, 0)) >> 1, 1)
    y = np.full_like(x, constant(1, 3))
    for _ in range(5):
        cube = shift_left(times(times(y, y), y), 6)
        y = shift_left(times(constant(1.5, 3), y) - times(half, cube), 3)
    y = times(y, constant(0.5**0.5)) << np.maximum(pairs - 11, 0)
    return np.where(x <= 1, ONE, y), np.where(x <= 1, 0, np.minimum(pairs - 11, 0))
