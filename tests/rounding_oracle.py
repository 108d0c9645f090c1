"""The rounding rules in Python integers and fractions, written from their definitions. Nothing here uses vxcheck.

The goldens of specs/quantisation/rounding.yaml come from these functions.
"""

import math
import struct
from fractions import Fraction

HALF = Fraction(1, 2)
REAL = {
    "half_even": round,
    "half_away": lambda x: math.floor(x + HALF) if x >= 0 else math.ceil(x - HALF),
    "half_up": lambda x: math.floor(x + HALF),
    "toward_zero": math.trunc,
    "floor": math.floor,
}
TFLITE = ["tflite_double", "tflite_double_up", "tflite_single"]
RULES = [*REAL, *TFLITE, "xnnpack_fp32", "xnnpack_rndnu", "xnnpack_rndnu16"]
SUM_RULES = [*REAL, *TFLITE, "xnnpack_rndnu"]


def f32(x):
    return struct.unpack("f", struct.pack("f", x))[0]


def up(x, n):
    """x / 2^n, ties upward."""
    return (x + (1 << (n - 1))) >> n if n > 0 else x << -n


def tflite(a, s, rule, wide=False, terms=1):
    f, e = math.frexp(s)
    m = REAL["half_away"](Fraction(f) * 2**31)
    if m == 2**31:
        m, e = m // 2, e + 1
    if e < -31:
        m = e = 0
    shift = min(terms.bit_length() - 1, 31 + e)
    m, e = (m << shift) // terms, e - shift
    if wide:
        return up(a * min((m + 2**15) >> 16, 32767), 15 - e)
    if rule == "tflite_single":
        return up(a * m, 31 - e)
    h, n = (a * 2 ** max(e, 0) * m + 2**30) >> 31, max(-e, 0)
    return up(h, n) if rule == "tflite_double_up" or h >= 0 else -up(-h, n)


def requantise(a, s_in, s_weight, s_out, rule, wide=False, terms=1):
    """The accumulator `a`, or its mean over `terms`, in steps of the output, before the zero point and clamping."""
    if rule in REAL:
        return REAL[rule](a * Fraction(s_in) * Fraction(s_weight) / Fraction(s_out) / terms)
    if rule in TFLITE:
        return tflite(a, s_in * s_weight / s_out, rule, wide, terms)
    s = f32(f32(s_in * s_weight) / f32(s_out * terms))
    if rule == "xnnpack_fp32":
        return round(f32(f32(a) * s))
    f, e = math.frexp(s)
    m = int(f * 2**24)
    if rule == "xnnpack_rndnu":
        return up(a * m, 24 - e)
    m = (m + 256) >> 9
    if m == 2**15:
        m, e = m // 2, e + 1
    return (max(-32768, min(up(a, -e), 32767)) * m + 2**14) >> 15


def add(a, s_a, b, s_b, s_out, rule, sign=1, headroom=20):
    """a + sign * b, each less its zero point, in steps of the output."""
    if rule in REAL:
        return REAL[rule]((a * Fraction(s_a) + sign * b * Fraction(s_b)) / Fraction(s_out))
    if rule in TFLITE:
        common = 2 * max(s_a, s_b)
        total = tflite(a << headroom, s_a / common, rule) + sign * tflite(b << headroom, s_b / common, rule)
        return tflite(total, common / (2**headroom * s_out), rule)
    ratios = f32(s_a / s_out), f32(s_b / s_out)
    shift = 21 - math.frexp(max(ratios))[1]
    m_a, m_b = (round(ratio * 2**shift) for ratio in ratios)
    return up(a * m_a + sign * b * m_b, shift)
