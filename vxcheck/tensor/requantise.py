"""From an integer accumulator to stored integers, by each rounding rule, bit for bit. See docs/quantisation.md."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from vxcheck.tensor.dtypes import FLOAT32, Array
from vxcheck.tensor.quant import REAL_RULES

ONE = np.ones(())
TFLITE_RULES = ("tflite_double", "tflite_double_up", "tflite_single")
SUM_RULES = (*TFLITE_RULES, "xnnpack_rndnu")
"""The fixed-point rules that real kernels have for adding two tensors."""


class Multiplier(NamedTuple):
    """`scale / (step * terms)`: what one count of the accumulator is worth in steps of the output.

    The parts stay apart because kernels differ in where they round. They are float64 and broadcast against the counts.
    """

    scale: Array
    step: Array
    terms: Array = ONE
    """How many values a mean is taken over."""

    @property
    def divisor(self) -> Array:
        return self.step if self.terms is ONE else self.step * self.terms

    @property
    def double(self) -> Array:
        return np.asarray(self.scale / self.divisor)

    @property
    def single(self) -> Array:
        """As a kernel forms it in float32: the product of the scales first, then the quotient."""
        return np.fmin(np.divide(self.scale, self.divisor, dtype=np.float32), FLOAT32.max, dtype=np.float64)

    def fixed(self) -> tuple[Array, Array]:
        """TFLite's M and e, where the multiplier is M * 2^(e - 31). A mean divides M and leaves it unnormalised."""
        m, e = split(np.asarray(self.scale / self.step))
        if self.terms is ONE:
            return m, e
        shift = np.clip(np.minimum(np.frexp(self.terms)[1] - 1, 31 + e), 0, 32)
        return (m << shift) // self.terms.astype(np.int64), e - shift


def rescale(counts: Array, multiplier: Multiplier, rule: str, wide: bool = False) -> Array:
    """`counts * multiplier` rounded by `rule`, as whole float64 numbers, before the zero point and clamping.

    `counts` are whole numbers. `wide` says that the accumulator has 64 bits, for which TFLite has a rule of its own.
    """
    counts = np.asarray(counts)
    with np.errstate(all="ignore"):
        if rule in REAL_RULES:
            return _exactly(counts, multiplier, rule)
        if rule == "xnnpack_fp32":
            return np.rint(counts.astype(np.float32) * multiplier.single.astype(np.float32)).astype(np.float64)
        if rule == "xnnpack_rndnu16":
            return rndnu16(counts, *short_factors(multiplier.single))
        if rule == "xnnpack_rndnu":
            return _on_integers(_rndnu, counts, *split(multiplier.single))
        return _on_integers(round_wide if wide else _TFLITE[rule], counts, *multiplier.fixed())


def rescale_sum(terms: tuple[Term, Term], step: Array, rule: str, bits: int) -> Array:
    """The sum of two terms in steps of size `step`, by one of `SUM_RULES`, for operands of that many bits."""
    largest = np.maximum(terms[0].scale, terms[1].scale)
    if rule == "xnnpack_rndnu":
        # Two 21-bit multipliers share one shift.
        shift = 21 - np.frexp(Multiplier(largest, step).single)[1]
        parts = (t.sign * t.counts * np.rint(np.ldexp(Multiplier(t.scale, step).single, shift)) for t in terms)
        return REAL_RULES["half_up"](np.ldexp(sum(parts), -shift))
    headroom = 2.0 ** (20 if bits <= 8 else 15)
    first, second = (t.sign * rescale(t.counts * headroom, Multiplier(t.scale, 2 * largest), rule) for t in terms)
    return rescale(first + second, Multiplier(2 * largest, headroom * step), rule)


class Term(NamedTuple):
    """`sign * counts * scale`"""

    counts: Array
    scale: Array
    sign: int = 1


def _exactly(counts: Array, multiplier: Multiplier, rule: str) -> Array:
    product = counts * multiplier.scale
    steps = np.array(product / multiplier.divisor)
    # Float64 decides all but near-ties whose product it had to round.
    doubtful = np.abs(2 * steps - np.rint(2 * steps)) < np.abs(steps) * 2.0**-50
    if doubtful.any():
        mantissa = np.ldexp(np.frexp(multiplier.scale)[0], 53).astype(np.int64)
        doubtful &= (np.abs(counts) * (mantissa / (mantissa & -mantissa)) >= 2.0**53) & (np.abs(steps) < 2.0**50)
        operands = (
            np.broadcast_to(x, steps.shape)[doubtful].tolist() for x in (counts, multiplier.scale, multiplier.divisor)
        )
        steps[doubtful] = [_to_quarters(Fraction(a) * Fraction(b) / Fraction(c)) for a, b, c in zip(*operands)]
    return REAL_RULES[rule](steps)


def _to_quarters(x: Fraction) -> float:
    """A number that every rule rounds as it does `x`, and that float64 holds."""
    halves, rest = divmod(2 * x, 1)
    return halves / 2 + (0.25 if rest else 0)


def split(multiplier: Array) -> tuple[Array, Array]:
    """M and e with 2^30 <= M < 2^31, such that M * 2^(e - 31) is nearest to `multiplier`."""
    fraction, e = np.frexp(multiplier)
    m = np.floor(np.ldexp(fraction, 31) + 0.5).astype(np.int64)
    return m >> (m >> 31), e.astype(np.int64) + (m >> 31)


def _on_integers(rule: Callable[[Array, Array, Array], Array], counts: Array, m: Array, e: Array) -> Array:
    operands = [np.atleast_1d(x) for x in (counts.astype(np.int64), m, e)]
    if counts.size and (np.abs(counts).max() >= 2.0**31 or e.max() > 14):
        # Python's integers do not overflow.
        operands = [x.astype(object) for x in operands]
    return rule(*operands).astype(np.float64).reshape(np.broadcast_shapes(counts.shape, m.shape))


def shift_up(x: Array, n: Array) -> Array:
    """x / 2^n, ties upward."""
    if (n > 0).all():
        return ((x >> (n - 1)) + 1) >> 1
    return (((x << np.maximum(1 - n, 0)) >> np.maximum(n - 1, 0)) + 1) >> 1


def _flushed(m: Array, e: Array) -> Array:
    return np.where(e < -31, 0, m)


def _high_half(a: Array, m: Array, e: Array) -> Array:
    return shift_up(a * _flushed(m, e), 31 - np.maximum(e, 0))


def shift_away(x: Array, n: Array | int) -> Array:
    """x / 2^n, ties away from zero."""
    return np.sign(x) * shift_up(np.abs(x), np.asarray(n))


def round_twice(a: Array, m: Array, e: Array) -> Array:
    """a * M * 2^(e - 31), as TFLite rounds a 32-bit accumulator."""
    return shift_away(_high_half(a, m, e), np.maximum(-e, 0))


def _double_up(a: Array, m: Array, e: Array) -> Array:
    return shift_up(_high_half(a, m, e), np.maximum(-e, 0))


def _single(a: Array, m: Array, e: Array) -> Array:
    return shift_up(a * np.where(e > 30, (1 << 31) - 1, _flushed(m, e)), 31 - np.minimum(e, 30))


def shortened(m: Array) -> Array:
    """The top 16 bits of M, which is what TFLite multiplies a 64-bit accumulator by."""
    return np.minimum((m + (1 << 15)) >> 16, 32767)


def round_wide(a: Array, m: Array, e: Array) -> Array:
    """a * M * 2^(e - 31), as TFLite rounds a 64-bit accumulator."""
    return shift_up(a * shortened(_flushed(m, e)), 15 - e)


def _rndnu(a: Array, m: Array, e: Array) -> Array:
    return shift_up(a * m, 31 - e)


def short_factors(multiplier: Array) -> tuple[Array, Array]:
    """A float32 multiplier as a power of two and a fraction of 15 bits."""
    fraction, e = np.frexp(multiplier)
    fraction = np.floor(fraction * 2.0**15 + 0.5) * 2.0**-15
    carry = fraction == 1
    return np.ldexp(1.0, e + carry), np.where(carry, 0.5, fraction)


def rndnu16(counts: Array, power: Array, fraction: Array) -> Array:
    # Every step is exact in float64, which is faster than shifting by an array.
    v = np.asarray(counts * power)
    v += 0.5
    np.floor(v, out=v).clip(-32768, 32767, out=v)
    v *= fraction
    v += 0.5
    return np.floor(v, out=v)


_TFLITE = dict(zip(TFLITE_RULES, (round_twice, _double_up, _single)))
