"""The comparator on the pairs where other harnesses go wrong, and at the edge of each limit."""

import math
import tracemalloc

import numpy as np
import pytest

from vxcheck.errors import InputError
from vxcheck.ir.value import Bound
from vxcheck.spec.tolerance import parse
from vxcheck.tensor import dtypes
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare, mismatches
from vxcheck.verdict.expected import Expected

NAN, INF = math.nan, math.inf
AGGREGATES = ["rms_range=1e-3", "sqnr_db=40", "cosine=0.999", "bias=1e-3"]


def judged(got, want, dtype="float32", tolerance="auto", quant=None, **more):
    stored = dtypes.named(dtype).numpy
    expected = Expected(Tensor(np.asarray(want, stored), quant), parse(tolerance), **more)
    return compare(Tensor(np.asarray(got, stored)), expected)


def bound(*intervals, dtype=float):
    first, *others = [(np.asarray(low, dtype), np.asarray(high, dtype)) for low, high in intervals]
    return Bound(*first, tuple(others))


@pytest.mark.parametrize(
    ("got", "want", "dtype", "tolerance", "passes"),
    [
        ([NAN, INF, -0.0], [NAN, INF, 0.0], "float32", "exact", True),
        (NAN, 1, "float32", "abs=1", False),
        (INF, -INF, "float32", "abs=1", False),
        (INF, 65504, "float16", "ulp=9", False),
        (1, INF, "float32", "rel=1", False),
        (0, 255, "uint8", "abs=1", False),
        (-(2**31), 0, "int32", "auto", False),
        (2**31 - 1, -(2**31), "int32", "abs=1", False),
        (3, 4, "uint64", "abs=1", True),
        (2**53 + 1, 2**53, "int64", "abs=0", False),
        (2**60 + 1, 0, "int64", {"abs": 2**60}, False),
        (2**60 + 1, 0, "int64", {"abs": 2**60 + 1}, True),
        (2**63 - 1, -(2**63), "int64", {"steps": 2**64 - 2}, False),
        (200001, 200000, "int32", "auto", False),
        (6e4, -6e4, "float16", "abs=7e4", False),
        (4e4, -4e4, "float16", "abs=1e5", True),
        (1 + 2**-7, 1, "bfloat16", "abs=0", False),
        (1.125, 1, "float8_e4m3fn", "abs=0.2", True),
        (448, -448, "float8_e4m3fn", "abs=0.2", False),
        (0, 1e-9, "float32", "auto", False),
        (1 + 4 * 2**-23, 1, "float32", "auto", True),
        (1 + 5 * 2**-23, 1, "float32", "auto", False),
        (1 + 2 * 2**-10, 1, "float16", "auto", True),
        (1 + 3 * 2**-10, 1, "float16", "auto", False),
        (1.125, 1, "float8_e4m3fn", "auto", False),
        (-(2.0**-149), 2.0**-149, "float32", "ulp=2", True),
        (-(2.0**-149), 2.0**-149, "float32", "ulp=1.9", False),
        (-0.0, 0.0, "float32", "bitwise", False),
        (-NAN, NAN, "float32", "bitwise", False),
        (NAN, NAN, "float32", "bitwise", True),
        (3, 2, "float32", "rel=0.5", True),
        (2, 1, "float32", "rel=0.5", False),
        (2, 1, "float32", "abs=0.5,rel=0.5", True),
        (2, 1, "float32", "abs=1,ulp=4", False),
        (255, 0, "uint8", "steps=1,wrap=true", True),
        (254, 0, "uint8", "steps=1,wrap=true", False),
        (7, -8, "int4", "steps=1,wrap=true", True),
        (2, 1, "float32", "steps=1", False),
        (2, 1, "int32", "ulp=4", False),
        (True, False, "bool", "steps=1", False),
        ([2, 4], [1, 2], "float32", "cosine=1", True),
        ([0, 0], [0, 0], "float32", "cosine=0.9,sqnr_db=40,rms_range=0", True),
        ([0, 0], [1, 2], "float32", "cosine=-1", False),
        ([1, 2], [0, 0], "float32", "cosine=0.9", False),
        ([1e-9, 0], [0, 0], "float32", "rms_range=1", False),
        ([1e-9, 0], [0, 0], "float32", "sqnr_db=-100", False),
        ([11, -9], [10, -10], "int8", "rms_range=0.1,sqnr_db=20,bias=1", True),
        ([11, -9], [10, -10], "int8", "rms_range=0.099", False),
        ([11, -9], [10, -10], "int8", "sqnr_db=20.01", False),
        ([9, -11], [10, -10], "int8", "bias=0.99", False),
        ([11, -11], [10, -10], "int8", "bias=0", True),
        ([11, -11], [10, -10], "int8", "bias=0,steps=0", False),
        ([1.1e300, 1e300], [1e300, 1e300], "float64", "sqnr_db=40", False),
        ([1.1e-300, 1e-300], [1e-300, 1e-300], "float64", "sqnr_db=40", False),
        ([1.001e300, 1e300], [1e300, 1e300], "float64", "sqnr_db=40,cosine=0.9999", True),
        ([1.7e308, 1], [-1.7e308, 1], "float64", "rms_range=1", False),
        (1.7e308, -1.7e308, "float64", "rel=1.5", False),
    ],
)
def test_verdicts(got, want, dtype, tolerance, passes):
    assert judged(got, want, dtype, tolerance).passed is passes


@pytest.mark.parametrize("tolerance", [*AGGREGATES, "outliers.fraction=1,outliers.abs=1e30"])
@pytest.mark.parametrize(("got", "want"), [(NAN, 1), (1, NAN), (INF, -INF), (INF, NAN)])
def test_no_limit_on_the_whole_excuses_a_nan(tolerance, got, want):
    stats = judged([1, got], [1, want], tolerance=tolerance)
    assert (stats.passed, stats.mismatched, stats.worst[0].index) == (False, 1, [1])


@pytest.mark.parametrize(("got", "want"), [((), (3,)), ((), (0,)), ((5, 1), (5,)), ((5, 1), (1, 5))])
def test_shapes_never_broadcast(got, want):
    stats = judged(np.ones(got), np.ones(want), source="any")
    assert (stats.passed, stats.problem) == (False, f"shape {list(got)}, expected {list(want)}")


def test_dtype_empty_and_any():
    pair = Tensor(np.int32([1])), Expected(Tensor(np.float32([1])))
    assert (compare(*pair).passed, compare(*pair).problem) == (False, "dtype int32, expected float32")
    assert mismatches(*pair).tolist() == [True]
    assert (judged([], []).passed, judged([], []).compared) == (True, 0)
    assert (judged([1], [2], source="any").passed, judged([1], [2], source="any").compared) == (True, 0)


@pytest.mark.parametrize("tolerance", ["auto", "rms_range=1e-3"])
def test_one_huge_error_among_a_million(tolerance):
    got = np.ones(1 << 20)
    got[777_777] = 1e30
    stats = judged(got, np.ones(1 << 20), tolerance=tolerance)
    assert (stats.passed, stats.worst[0].index, stats.rms) == (False, [777_777], pytest.approx(1e30 / 1024))


def test_one_huge_value_does_not_hide_the_rest():
    assert judged([1e6, *[-1] * 99], [1e6, *[1] * 99]).mismatched == 99


def test_statistics_are_in_real_values():
    stats = judged([[3, 1], [9, 5]], [[3, 3], [5, 5]], "int8", "steps=2", Quant((0.5, 0.25), (1,), 0))
    assert (stats.compared, stats.differing, stats.mismatched, stats.max_steps, stats.max_ulp) == (4, 2, 1, 4, None)
    assert (stats.max_abs, stats.mean_abs, stats.max_rel, stats.bias) == (1, 0.5, 1, 0)
    assert (stats.rms, stats.sqnr_db, stats.cosine) == pytest.approx((0.5**0.5, 10 * math.log10(2), 2 / 6**0.5))
    assert [(each.index, each.got, each.want) for each in stats.worst] == [([1, 0], 9, 5)]


@pytest.mark.parametrize(("count", "error", "passes"), [(29, 3, True), (30, 3, False), (1, 4, False)])
@pytest.mark.parametrize(("dtype", "limit"), [("int8", "steps=1"), ("int8", "abs=1"), ("float32", "abs=1")])
def test_outliers(count, error, passes, dtype, limit):
    stats = judged(
        [error] * count + [1] * (100 - count), [0] * 100, dtype, f"{limit},outliers.fraction=0.29,outliers.abs=2"
    )
    assert (stats.passed, stats.mismatched, bool(stats.problem)) == (passes, count, not passes)


def test_intervals():
    accepted = bound((0, [2, 2, 2, 2, 2]), (5, 5), ([9, 9, 9, NAN, 9], 9))
    assert judged([0, 2, 5, NAN, 7], [1, 1, 1, 1, 7], accepted=accepted).passed
    stats = judged([-0.5, 3, 5, 1, NAN], [1] * 5, accepted=accepted)
    assert [(each.index, each.low, each.high) for each in stats.worst] == [([4], 0, 2), ([1], 0, 2), ([0], 0, 2)]
    assert not judged([2], [1], tolerance="exact", accepted=bound((0, 2))).passed
    assert not judged([1], [NAN], accepted=bound((NAN, NAN))).passed
    assert judged([INF], [1], accepted=bound((0, INF))).passed


def test_the_share_of_the_bound():
    assert judged([1.5, 0.75], [1, 1], accepted=bound((0.5, 5))).bound_used == 0.5
    assert judged([100], [-100], "int8", accepted=bound((-100, 100), dtype="i1")).bound_used == 1
    assert judged([2**62 + 1], [2**62], "int64", accepted=bound((0, 2**62 + 4), dtype="i8")).bound_used == 0.25
    assert judged([2**63 - 1], [-2], "int64", accepted=bound((-2, 2**63 - 1), dtype="i8")).bound_used == 1


def test_open_elements_are_left_out():
    stats = judged([NAN, 1], [0, 1], accepted=bound(([-INF, 1], [INF, 1])))
    assert (stats.passed, stats.compared, stats.left_out, stats.nonfinite) == (True, 1, 1, 0)
    assert judged([9, 1], [0, 1], "uint8", accepted=bound(([0, 1], 255), dtype="u1")).left_out == 1
    assert judged([7], [0], "int4", accepted=bound((-8, 7), dtype="i1")).compared == 1
    assert judged([True], [False], "bool", accepted=bound((0, 1), dtype=bool)).passed
    assert "any value would pass" in judged([1], [1], accepted=bound((-INF, INF))).inconclusive
    with pytest.raises(InputError, match="nothing is compared"):
        judged([1], [1], counted=np.array(False))


def test_float32_sums_never_decide_a_large_tensor():
    got, want = np.zeros((2, 1 << 18), np.float32)
    got[5], want[5] = 1, -(2.0**-30)
    assert judged(got, want, tolerance="abs=1").mismatched == 1
    assert judged(got, want, tolerance={"abs": 1 + 2.0**-30}).passed


def test_memory_does_not_grow_with_the_tensor():
    got, want = (np.broadcast_to(np.float32(value), (1 << 12, 1 << 13)) for value in (1, 2))
    tracemalloc.start()
    stats = compare(Tensor(got), Expected(Tensor(want)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert stats.mismatched == 1 << 25
    assert peak < 64 << 20
