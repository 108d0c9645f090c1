"""Quantisation and the rounding rules against integer and Fraction arithmetic."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest
import rounding_oracle as oracle

from vxcheck.tensor import dtypes
from vxcheck.tensor.generate import Random, generate
from vxcheck.tensor.quant import ROUNDINGS, Quant
from vxcheck.tensor.requantise import SUM_RULES, Multiplier, Term, rescale, rescale_sum


def scale(r, low=-12, high=2):
    return oracle.f32(r.choice([1, 1, 3, 5, r.uniform(1, 2), 2 - 2.0**-23]) * 2.0 ** r.randint(low, high))


@pytest.mark.parametrize(
    ("rule", "want"),
    [
        ("tflite_double", [2, 3, -2, -3]),
        ("tflite_double_up", [2, 3, -1, -2]),
        ("tflite_single", [1, 3, -1, -2]),
        ("xnnpack_fp32", [1, 2, -2, -2]),
        ("xnnpack_rndnu", [1, 3, -1, -2]),
        ("xnnpack_rndnu16", [2, 3, -1, -2]),
    ],
)
def test_quarters(rule, want):
    assert rescale(np.array([5, 10, -6, -10]), Multiplier(np.array(0.25), np.array(1.0)), rule).tolist() == want


@pytest.mark.parametrize("rule", ROUNDINGS)
def test_rules_match_integer_arithmetic(rule):
    r = random.Random(rule)
    for _ in range(250):
        s_in, s_weight, s_out = scale(r), scale(r, -26), scale(r)
        wide, terms = r.random() < 0.2, r.choice([1, 1, 1, 6, 49])
        ratio = s_in * s_weight / s_out / terms
        sums = [r.randint(-(2**bits), 2**bits - 1) for bits in (2, 6, 12, 24, 40 if wide else 31)]
        sums += [int((r.randint(-200, 200) + 0.5) / ratio) + offset for offset in (-1, 0, 1)]
        sums = [a for a in sums if abs(a) < 2**46 and abs(a * ratio) < 2**40]
        multiplier = Multiplier(np.array(s_in * s_weight), np.array(s_out), np.array(float(terms)))
        want = [oracle.requantise(a, s_in, s_weight, s_out, rule, wide, terms) for a in sums]
        assert rescale(np.array(sums, np.float64), multiplier, rule, wide).tolist() == want


def test_a_near_tie_that_float64_takes_for_a_tie():
    a, s = 2**40 + 1, 1 - 2.0**-40
    assert a * s == 2**40 and a * Fraction(s) < 2**40
    multiplier = Multiplier(np.array(s), np.array(2.0**41))
    assert rescale(np.array([a, -a], np.float64), multiplier, "half_away").tolist() == [0, 0]


@pytest.mark.parametrize("rule", SUM_RULES)
def test_sums_match_integer_arithmetic(rule):
    r = random.Random(rule)
    for _ in range(100):
        s_a, s_b, s_out = (scale(r, -6, 0) for _ in range(3))
        sign, bits = r.choice([1, -1]), r.choice([8, 16])
        a, b = ([r.randint(1 - 2**bits, 2**bits - 1) // r.choice([1, 40]) for _ in range(10)] for _ in range(2))
        terms = Term(np.array(a, float), np.array(s_a)), Term(np.array(b, float), np.array(s_b), sign)
        want = [oracle.add(x, s_a, y, s_b, s_out, rule, sign, 20 if bits == 8 else 15) for x, y in zip(a, b)]
        assert rescale_sum(terms, np.array(s_out), rule, bits).tolist() == want


@pytest.mark.parametrize("name", ["int4", "uint4", "int8", "uint8", "int16", "uint16", "int32"])
def test_quantise_and_dequantise_match_fractions(name):
    dtype, r, shape = dtypes.named(name), random.Random(name), (3, 5)
    for _ in range(30):
        axis, block = r.choice([(None, None), (0, None), (1, None), (1, 2)])
        count = 1 if axis is None else 9 if block else shape[axis]
        zeros = tuple(r.randint(max(dtype.min, -100), min(dtype.max, 100)) for _ in range(count))
        quant, rule = Quant(tuple(scale(r) for _ in range(count)), zeros, axis, block), r.choice(list(oracle.REAL))
        real, want, back = np.empty(shape), np.empty(shape, np.int64), np.empty(shape)
        for i, j in np.ndindex(shape):
            k = 0 if axis is None else i * 3 + j // 2 if block else (i, j)[axis]
            s = quant.scale[k]
            real[i, j] = oracle.f32(s * r.choice([r.randint(-20, 20) / 2, r.uniform(-2, 2) * dtype.max]))
            steps = oracle.REAL[rule](Fraction(real[i, j]) / Fraction(s))
            want[i, j] = min(max(steps + zeros[k], dtype.min), dtype.max)
            back[i, j] = float((int(want[i, j]) - zeros[k]) * Fraction(s))
        assert quant.quantise(real, dtype, rule).tolist() == want.tolist()
        assert quant.dequantise(dtype.store(want)).tolist() == back.tolist()


def test_infinities_saturate_and_nan_is_the_zero_point():
    real = np.array([math.inf, -math.inf, math.nan])
    for rule in oracle.REAL:
        assert Quant((0.5,), (3,)).quantise(real, dtypes.INT8, rule).tolist() == [127, -128, 3]


def test_edges_hold_ties_around_each_channels_zero_point():
    quant = Quant((1.0, 1.0), (40, -61), axis=0)
    for row, zero in zip(generate(Random("edges"), 1, dtypes.INT8, (2, 64), quant).astype(int), quant.zero_point):
        assert {-128, 127, zero} <= set(row)
        for step in (2, 4, 8, 16, 32):
            # Ties that go up to even and down to even, on both sides of zero.
            assert {zero + odd * step // 2 for odd in (-3, -1, 1, 3)} <= set(row)
