"""The comparator against a plain loop over exact fractions, whole and cut into tiles."""

import math
from fractions import Fraction

import numpy as np
import pytest

from vxcheck.ir.value import Bound
from vxcheck.spec.tolerance import parse
from vxcheck.tensor import dtypes, tiles
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare, mismatches
from vxcheck.verdict.expected import Expected

TOLERANCES = [
    "auto", "exact", "abs=1", "abs=0.25,rel=0.125", "rel=0.0009765625", "steps=2", "steps=1,wrap=true", "sqnr_db=20",
]  # fmt: skip


def draw_pair(random, dtype, shape):
    """Goldens from every bit pattern or from small numbers; outputs a few patterns away, or anywhere."""
    unsigned, mask = f"u{dtype.itemsize}", 1 if dtype is dtypes.BOOL else (1 << dtype.bits) - 1
    want, wild = random.integers(0, mask, (2, *shape), unsigned, endpoint=True)
    if random.integers(2):
        pool = [0, -0.0, 1, -1, 2.5, 3, *([math.nan, math.inf] if dtype.has_inf and random.integers(2) else [])]
        pool = np.array(pool) if dtype.is_float else np.array([dtype.min, dtype.max, 0, 1], dtype.wide)
        want = dtype.store(random.choice(pool, shape)).view(unsigned)
    near = want + (random.integers(-5, 6, shape) * (random.random(shape) < random.choice([0, 0.1, 1]))).astype(unsigned)
    got = np.where(random.random(shape) < random.choice([0, 0.2]), wild, near & mask)
    return got.view(dtype.numpy), want.view(dtype.numpy)


def rank(value, dtype):
    """How many stored values lie between zero and `value`, from the format's definition."""
    if not dtype.is_float:
        return int(value)
    exponent = max(math.frexp(value)[1] - 1, dtype.emin) if value else dtype.emin
    count = (exponent - dtype.emin << dtype.fraction) + Fraction(abs(value)) / Fraction(2) ** (
        exponent - dtype.fraction
    )
    return int(count) if value > 0 else -int(count)


def within(got, want, dtype, tolerance, scale, zero):
    if not (math.isfinite(got) and math.isfinite(want)):
        return got == want or (got != got and want != want)
    steps = abs(rank(got, dtype) - rank(want, dtype))
    if tolerance.kind == "auto" and dtype.is_float:
        return steps <= {64: 4, 32: 4, 16: 2}.get(dtype.bits, 0)
    if tolerance.sqnr_db is not None:
        return True
    if tolerance.kind != "limits" or dtype is dtypes.BOOL:
        return steps == 0
    if tolerance.steps is not None:
        return (
            min(steps, (1 << dtype.bits) - steps if tolerance.wrap and dtype.is_integer else steps) <= tolerance.steps
        )
    allowed = Fraction(tolerance.abs or 0) + Fraction(tolerance.rel or 0) * abs(Fraction(want) - zero) * scale
    return abs(Fraction(got) - Fraction(want)) * scale <= allowed


def root(square):
    shift = (square.numerator.bit_length() - square.denominator.bit_length()) // 2
    return Fraction(math.sqrt(square / Fraction(4) ** shift)) * Fraction(2) ** shift


def check_statistics(stats, reals):
    errors = [got - want for got, want in reals]
    if not any(errors):
        assert (stats.max_abs, stats.rms, stats.sqnr_db) == (0, 0, None)
        return
    top = max(map(abs, errors))
    if not 1e-300 < top < 1e300:
        return
    noise, signal, output = (sum(x * x for x in each) for each in (errors, *list(zip(*reals))[::-1]))
    assert stats.max_abs == pytest.approx(top, 1e-6, 0)
    assert stats.mean_abs == pytest.approx(sum(map(abs, errors)) / len(errors), 1e-5, 0)
    assert stats.bias == pytest.approx(sum(errors) / len(errors), 0, 1e-5 * float(top))
    assert stats.rms == pytest.approx(root(noise / len(errors)), 1e-5, 0)
    relative = max((abs(got - want) / abs(want) for got, want in reals if want), default=0)
    assert relative > 1e300 or stats.max_rel == pytest.approx(relative, 1e-6, 0)
    if signal and output and max(signal, output) > Fraction(1, 10**600):
        ratio = signal / noise
        assert (
            stats.sqnr_db == pytest.approx(10 * (math.log10(ratio.numerator) - math.log10(ratio.denominator)), abs=1e-3)
            or signal < 1e-300
        )
        cosine = sum(got * want for got, want in reals) / root(signal * output)
        assert stats.cosine == pytest.approx(cosine, abs=1e-5) or min(signal, output) < 1e-300


@pytest.mark.parametrize("dtype", dtypes.ALL, ids=str)
@pytest.mark.parametrize("tile", [1, 7, 1000])
def test_against_the_oracle(dtype, tile, monkeypatch):
    monkeypatch.setattr(tiles, "TILE", tile)
    random = np.random.default_rng([tile, dtypes.ALL.index(dtype)])
    for tolerance in map(parse, TOLERANCES * 3):
        shape = tuple(random.integers(1, 5, random.integers(1, 4)).tolist())
        got, want = draw_pair(random, dtype, shape)
        counted = random.random(shape[-1]) < random.choice([0.7, 1])
        counted[0] = True
        scales, zero = np.ones(shape[0]), 0
        if quantised := dtype.is_integer and dtype.bits < 64 and random.integers(2):
            scales, zero = 2.0 ** random.integers(-3, 2, shape[0]), 1
        quant = Quant(tuple(scales), (zero,), 0) if quantised else None
        actual = Tensor(np.asfortranarray(got) if random.integers(2) else got)
        expected = Expected(Tensor(want, quant), tolerance, None, None if counted.all() else counted)

        missed, reals, steps = np.zeros(shape, bool), [], 0
        for index in np.ndindex(shape):
            a, b, scale = got.item(index), want.item(index), Fraction(scales[index[0]])
            missed[index] = counted[index[-1]] and not within(a, b, dtype, tolerance, scale, zero)
            if counted[index[-1]] and math.isfinite(a) and math.isfinite(b):
                reals.append(((Fraction(a) - zero) * scale, (Fraction(b) - zero) * scale))
                steps = max(steps, abs(rank(a, dtype) - rank(b, dtype)))

        stats = compare(actual, expected)
        assert mismatches(actual, expected).tolist() == missed.tolist()
        assert (stats.mismatched, stats.compared) == (missed.sum(), np.broadcast_to(counted, shape).sum())
        assert stats.nonfinite == stats.compared - len(reals)
        assert (stats.max_ulp if dtype.is_float else stats.max_steps) == steps
        assert stats.passed == (
            not missed.any() and (stats.sqnr_db or 0) >= 20 if tolerance.sqnr_db and stats.rms else not missed.any()
        )
        if missed.any():
            assert [missed[tuple(each.index)] for each in stats.worst] == [True] * min(missed.sum(), 5)
        check_statistics(stats, reals)


@pytest.mark.parametrize("dtype", dtypes.ALL, ids=str)
@pytest.mark.parametrize("tile", [3, 1000])
def test_intervals_against_the_oracle(dtype, tile, monkeypatch):
    monkeypatch.setattr(tiles, "TILE", tile)
    random = np.random.default_rng([tile, dtypes.ALL.index(dtype)])
    for _ in range(10):
        got, want = draw_pair(random, dtype, (3, 9))
        limits = [Tensor(random.permuted(each, axis=1)[:rows]).real() for each in (got, want) for rows in (1, 3)]
        intervals = [(limits[0], limits[1]), (limits[2], limits[3])]
        expected = Expected(Tensor(want), accepted=Bound(*intervals[0], (intervals[1],)))
        whole = (-math.inf, math.inf) if dtype.is_float else (dtype.min, dtype.max)
        missed, left_out = np.zeros((3, 9), bool), 0
        for row, column in np.ndindex(3, 9):
            a, b = got.item(row, column), want.item(row, column)
            spans = [(low.item(0, column), high.item(row, column)) for low, high in intervals]
            if whole in spans and dtype is not dtypes.BOOL and (dtype.is_float or dtype.bits >= 8):
                left_out += 1
                continue
            fits = (low <= a <= high or (a != a and (low != low or high != high)) for low, high in [(b, b), *spans])
            missed[row, column] = not any(fits)
        stats = compare(Tensor(got), expected)
        assert mismatches(Tensor(got), expected).tolist() == missed.tolist()
        assert (stats.passed, stats.mismatched, stats.left_out) == (not missed.any(), missed.sum(), left_out)
