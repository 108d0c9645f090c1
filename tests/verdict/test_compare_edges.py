"""The comparator's rarer paths: each limit's last step, odd storage, long rows, and what tiles must not change."""

import dataclasses
import math
import tracemalloc

import numpy as np
import pytest

from vxcheck.ir.value import Bound
from vxcheck.spec.tolerance import parse
from vxcheck.tensor import dtypes, tiles
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare, mismatches
from vxcheck.verdict.expected import Expected

NAN, INF = math.nan, math.inf
ULP = 2.0**-23
TENTH = float(np.float32(0.1))


def pair(got, want, dtype="float32", tolerance="auto", quant=None, **more):
    stored = dtypes.named(dtype).numpy
    return Tensor(np.asarray(got, stored)), Expected(Tensor(np.asarray(want, stored), quant), parse(tolerance), **more)


def judged(*arguments, **more):
    return compare(*pair(*arguments, **more))


def about(figures, rel):
    return {name: pytest.approx(x, rel, 0) if isinstance(x, int | float) else x for name, x in figures.items()}


def outliers(slack, **limits):
    return limits | {"outliers": {"fraction": 1, "abs": slack}}


@pytest.fixture(params=[1000, 1], ids=["whole", "tiled"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(tiles, "TILE", request.param)


@pytest.mark.parametrize(
    ("dtype", "want", "last", "beyond", "tolerance", "quant"),
    [
        ("float32", 1, 1 + 5 * ULP, 1 + 6 * ULP, outliers(3 * ULP, ulp=2), None),
        ("float32", 1, 1 + 3 * ULP, 1 + 4 * ULP, outliers(3 * ULP), None),
        # Two steps up from here are three of its own ULP, and still no outlier.
        ("float32", 2 - ULP, 2 + 2 * ULP, 2 + 4 * ULP, outliers(0, ulp=2), None),
        ("int8", 0, 3, 4, outliers(2.9, steps=1), None),
        ("int64", 2**60, 2**60 + 3, 2**60 + 4, outliers(2, steps=1), None),
        ("int8", 0, 5, 6, outliers(1, steps=1), Quant((0.25,))),
        ("int8", 0, 5, 6, outliers(1, steps=1), Quant((-0.25,))),
        ("uint8", 0, 253, 252, outliers(2, steps=1, wrap=True), None),
        ("int8", 0, 1, 2, {"abs": 1.9}, None),
        ("int8", 10, 11, 12, {"rel": 0.19}, None),
        ("int8", 0, 4, 5, {"abs": 1}, Quant((0.25,))),
        ("int8", 9, 13, 14, {"rel": 0.5}, Quant((0.25,), (1,))),
        ("int32", 2**30, 2**30 + 1, 2**30 + 2, {"abs": 1}, None),
        ("int64", 2**60, 2**61, 2**61 + 1, {"rel": 1}, None),
        ("uint64", 0, 2**63, 2**63 + 1, {"abs": 2.0**63}, None),
        ("int64", -(2**63), 0, 1, {"rel": 1}, None),
        ("int32", 2**31 - 9, 2**31 - 8, 2**31 - 7, {"abs": TENTH}, Quant((TENTH,))),
        ("int32", 2**31 - 6, 2**31 - 5, 2**31 - 4, {"abs": TENTH}, Quant((TENTH,))),
        ("float32", 1, 1, 1 + ULP, "bitwise", None),
        ("float32", 0, 0, 1e-9, {"rel": 0.5}, None),
        ("float32", 3, 4, 4 + 4 * ULP, {"rel": 1 / 3}, None),
        ("float32", 4, 8, 8 + 8 * ULP, {"rel": 1 + ULP}, None),
        ("float32", 2.0**-30, -(1 - ULP / 2), -1, {"abs": 1}, None),
        ("float32", 1, 0, -(2.0**-30), {"rel": 1 + 2.0**-40}, None),
    ],
)
def test_the_last_value_that_passes_and_the_first_that_fails(either_way, dtype, want, last, beyond, tolerance, quant):
    assert judged([last, want], [want, want], dtype, tolerance, quant).passed
    assert not judged([beyond, want], [want, want], dtype, tolerance, quant).passed


def test_a_small_relative_error_elsewhere_does_not_excuse_a_golden_of_zero():
    assert judged([1e-9, 1.001], [0, 1], tolerance="rel=0.5").mismatched == 1


def test_an_outlier_elsewhere_does_not_make_a_passing_element_too_far():
    assert judged([2 + 2 * ULP, 3 * 2.0**-149], [2 - ULP, 0], tolerance=outliers(1e-30, ulp=2)).passed


def test_outliers_alone_count_every_difference():
    tolerance = "outliers.fraction=0.5,outliers.abs=9"
    assert [judged(got, [0, 0], "int8", tolerance).passed for got in ([1, 0], [1, 1])] == [True, False]


@pytest.mark.parametrize("tolerance", [{"abs": 1e30}, {"rel": 2}, {"rel": 4}])
def test_an_allowance_beyond_64_bits_covers_any_integer(tolerance):
    assert judged([2**63 - 1, 0], [-(2**63), 0], "int64", tolerance).passed


def test_bitwise_sees_only_counted_elements_and_the_bits_of_the_type():
    counted = np.array([False, True, True])
    found = mismatches(*pair([1, -0.0, 2], [9, 0, 2], tolerance="bitwise", counted=counted))
    assert found.tolist() == [False, True, False]
    for name, byte, passes in [("float4_e2m1fn", 0x11, True), ("float4_e2m1fn", 0x09, False), ("bool", 0xFF, False)]:
        got, want = (Tensor(np.uint8([each]).view(dtypes.named(name).numpy)) for each in (byte, 1))
        assert compare(got, Expected(want, parse("bitwise"))).passed is passes


def test_byte_order_is_no_part_of_a_value():
    assert compare(Tensor(np.array([1.5, 2], ">f4")), Expected(Tensor(np.array([1.5, 2], "<f4")))).passed
    assert compare(Tensor(np.array([1, 256], ">i2")), Expected(Tensor(np.array([256, 256], "<i2")))).mismatched == 1


def test_mismatches_of_a_scalar_and_where_no_value_is_compared():
    assert mismatches(*pair([1], [2], source="any")).tolist() == [False]
    assert mismatches(*pair(1, 2)).tolist() is True
    assert mismatches(*pair([1], [1, 1])).tolist() == [True, True]
    assert mismatches(*pair([], [], accepted=Bound(np.zeros(0), np.zeros(0)))).tolist() == []


def test_open_and_uncounted_elements_are_both_left_out():
    accepted, counted = Bound(np.array([-INF, 0, 0, 0]), np.array([INF, 2, 2, 2])), np.array([1, 0, 1, 1], bool)
    stats = judged([9, NAN, 9, 1], [1, 1, 1, 1], accepted=accepted, counted=counted)
    assert (stats.compared, stats.left_out, stats.mismatched, stats.nonfinite) == (2, 2, 1, 0)
    stats = judged([9, NAN, NAN, 2], [1, 1, NAN, 1], accepted=accepted, counted=counted)
    assert (stats.passed, stats.nonfinite, stats.max_abs) == (True, 1, 1)
    assert judged([1, 1], [0, 1], "float4_e2m1fn", accepted=Bound(np.array([-INF, 1]), np.array(INF))).left_out == 1


@pytest.mark.parametrize(
    ("got", "share"), [([1, 1], 0), ([1.5, 1], 0.125), ([0.75, 1], 0.125), ([1.5, 0], 0.5), ([5, 1], 1)]
)
def test_the_share_of_a_bound_reaches_to_its_farthest_alternative(either_way, got, share):
    accepted = Bound(np.array(0.5), np.array(2.0), ((np.array(5.0),) * 2, (np.array(-1.0), np.array(0.0))))
    assert judged(got, [1, 1], accepted=accepted).bound_used == share


def test_a_bound_of_nan_has_no_share():
    assert judged([2], [1], accepted=Bound(np.array(NAN), np.array(NAN))).bound_used == 0


@pytest.mark.parametrize(
    ("got", "want", "dtype", "tolerance", "problem"),
    [
        ([0, 1], [1, 1], "int8", "cosine=0.7071", ""),
        ([1, 0], [1, 1], "int8", "cosine=0.7071", ""),
        ([1, 1], [1, 0], "int8", "cosine=0.7071", ""),
        ([0, 1], [1, 1], "int8", "cosine=0.7072", "cosine is 0.707106781, below 0.7072"),
        ([1, 2], [0, 0], "int8", "cosine=-1", "no cosine: the golden alone is all zero"),
        ([-99, 2], [-100, 1], "int8", "rms_range=0.01", ""),
        ([-99, 2], [-100, 1], "int8", "rms_range=0.0099", "RMS error is 0.01 of the golden's range, above 0.0099"),
        ([1, 0], [1, 0], "int8", "rms_range=0,bias=0", ""),
        ([1, 2], [0, 1], "int8", "rms_range=0", "RMS error is 1 of the golden's range, above 0"),
        # 0.1 + 0.2 is a little more than 0.3.
        ([0.1 + 0.2, 0.1 + 0.2], [0, 0], "float64", "bias=0.3", ""),
        ([0.1 + 0.2, 0.1 + 0.2], [0, 0], "float64", "bias=0.299999999999", "bias is 0.3, beyond 0.3"),
        ([1.1, 1.1], [1, 1], "float64", "rms_range=0.1", ""),
        # In float32, this error would round to 1.
        ([1, 1], [-(2.0**-30)] * 2, "float32", "bias=1", "bias is 1, beyond 1"),
        ([5e-324, 0, 0, 0, 1], [0, 0, 0, 0, 1], "float64", "sqnr_db=100", ""),
    ],
)
def test_limits_on_the_whole_tensor(either_way, got, want, dtype, tolerance, problem):
    stats = judged(got, want, dtype, tolerance)
    assert (stats.passed, stats.problem) == (not problem, problem)


@pytest.mark.parametrize(
    ("got", "want", "dtype", "figures"),
    [
        ([1, 2], [1, 2], "float32", {"cosine": 1, "max_ulp": 0, "max_steps": None, "differing": 0}),
        ([NAN, NAN], [NAN, NAN], "float32", {"cosine": None, "nonfinite": 2, "differing": 0}),
        ([NAN, 1 + ULP, INF], [1, 1, INF], "float32", {"differing": 2, "mismatched": 1, "nonfinite": 2, "max_ulp": 1}),
        ([0, 0], [1, 2], "float32", {"cosine": 0, "sqnr_db": 0, "max_rel": 1}),
        ([1, 2], [0, 0], "float32", {"cosine": 0, "sqnr_db": -INF, "max_rel": 0}),
        ([-3, -4], [3, 4], "float32", {"cosine": -1, "bias": -7, "mean_abs": 7}),
        ([3e-12, 4e-12], [4, 3], "float64", {"cosine": 0.96}),
        ([0, 3, 5], [0, 2, 4], "float32", {"max_rel": 0.5}),
        ([0, 1, 3, 5], [0, 0, 2, 4], "float32", {"max_rel": 0.5}),
        ([1, 2.0**100, 3], [0, 2.0**-100, 1], "float32", {"max_rel": 2.0**200}),
        ([1, 2.0**100, 1], [0, 1, 2.0**-100], "float32", {"max_rel": 2.0**100}),
        ([2.0**127] * 2, [-(2.0**127)] * 2, "float32", {"max_abs": 2.0**128, "bias": 2.0**128, "rms": 2.0**128}),
        ([2.0**127] * 4, [0] * 4, "float32", {"bias": 2.0**127, "rms": 2.0**127}),
        ([2.0**-100] * 2, [0] * 2, "float32", {"rms": 2.0**-100}),
        ([2**30 + 1] * 2, [2**30] * 2, "int32", {"max_abs": 1}),
        ([2**60 + 1] * 2, [2**60] * 2, "int64", {"max_abs": 1, "bias": 1}),
        ([-(2**63), 0], [2**63 - 1, 0], "int64", {"bias": -(2.0**63)}),
        ([1 + 2.0**-40] * 2, [1] * 2, "float64", {"max_abs": 2.0**-40}),
        ([1, 1e300, 3], [0, 1e-300, 1], "float64", {"max_rel": INF}),
        ([1, 1.5], [1, 1], "float32", {"max_abs": 0.5}),
        ([3 * 2.0**-149] * 2, [2.0**-149] * 2, "float32", {"max_ulp": 2}),
        ([65504, 65504], [-0.0, -0.0], "float16", {"max_ulp": 0x7BFF}),
        ([2.0**127, 1], [2.0**-127, 1], "float8_e8m0fnu", {"max_ulp": 254}),
        ([-8, 7], [7, 7], "int4", {"max_steps": 15}),
        ([-6, 6], [6, 6], "float4_e2m1fn", {"max_ulp": 14}),
        ([-1, 2], [1, 1], "float16", {"max_ulp": 2 * 0x3C00}),
        ([-1, -1], [1, 1], "float16", {"max_ulp": 2 * 0x3C00}),
        ([65504, 65504], [-65504, -65504], "float16", {"max_ulp": 2 * 0x7BFF}),
    ],
)
@pytest.mark.parametrize("tile", [1000, 2, 1])
def test_figures(monkeypatch, tile, got, want, dtype, figures):
    monkeypatch.setattr(tiles, "TILE", tile)
    stats = judged(got, want, dtype)
    assert {name: getattr(stats, name) for name in figures} == about(figures, 1e-7)


@pytest.mark.parametrize(("dtype", "size"), [("float16", 9000), ("float32", 8192), ("int8", 20000)])
def test_figures_of_long_rows(dtype, size):
    random = np.random.default_rng(size)
    got, want = (dtypes.named(dtype).store(random.integers(-90, 100, size)).astype(float) for _ in range(2))
    error, stats = got - want, judged(got, want, dtype)
    assert (stats.bias, stats.mean_abs, stats.rms**2, stats.cosine) == pytest.approx(
        (error.mean(), np.abs(error).mean(), (error**2).mean(), got @ want / math.sqrt((got @ got) * (want @ want)))
    )


def test_the_worst_elements_come_first_wherever_they_lie(either_way):
    def listed(got, tolerance, want=0):
        return [each.index[0] for each in judged(got, np.broadcast_to(want, len(got)), tolerance=tolerance).worst]

    assert listed([9, 1, 0, 8, 7, 2, 6, 3, NAN, 5], "exact") == [8, 0, 3, 4, 6]
    assert listed([5, 4, 3, 2, 1], "exact") == [0, 1, 2, 3, 4]
    assert listed([1, 3, 2, 0], "abs=5") == listed([1, 3, 2, 0], "abs=3") == [1]
    assert listed([105, 2, 109, 3], "rel=0.1", [100, 1, 100, 1]) == [3, 1]
    assert listed([0, -0.0, 0, -0.0], "bitwise") == [1, 3]
    assert listed([0, 0], "exact") == []
    assert type(judged([1, 1], [2, 2], "int8").worst[0].got) is int


@pytest.mark.parametrize(
    ("dtype", "tolerance", "more"),
    [
        ("float32", "rms_range=0.01,abs=3,outliers.fraction=0.1,outliers.abs=20", {}),
        ("float16", "auto", {"accepted": Bound(np.array(-90.0), np.array(90.0)), "counted": np.arange(7) != 2}),
        ("int8", "abs=0.7", {"quant": Quant((0.1, 0.2, 0.3, 0.4, 0.5), (1, 2, 3, 4, 5), 0)}),
    ],
)
@pytest.mark.parametrize("tile", [2, 12])
def test_tiles_change_nothing(monkeypatch, tile, dtype, tolerance, more):
    random = np.random.default_rng(0)
    want = random.integers(-50, 50, (5, 7)).astype(float)
    got = want + random.permutation(35).reshape(5, 7) * (random.random((5, 7)) < 0.7)
    if dtype != "int8":
        got[1, 1], got[3, 3], want[3, 3], got[4, 5] = NAN, INF, INF, -INF
    whole = dataclasses.asdict(judged(got, want, dtype, tolerance, **more))
    monkeypatch.setattr(tiles, "TILE", tile)
    tiled = dataclasses.asdict(judged(np.asfortranarray(got), np.asfortranarray(want), dtype, tolerance, **more))
    assert repr(tiled.pop("worst")) == repr(whole.pop("worst"))
    assert tiled == about(whole, 1e-9 if dtype == "int8" else 1e-5)


def test_each_channel_has_its_own_scale_and_zero_point(either_way):
    found = mismatches(*pair([[12], [12]], [[10], [10]], "int8", "rel=0.2", Quant((0.5, 4), (0, 5), 0)))
    assert found.tolist() == [[False], [True]]


def test_a_passing_element_in_an_early_tile_gives_way_to_five_failing_ones(monkeypatch):
    monkeypatch.setattr(tiles, "TILE", 8)
    stats = judged([1] * 8 + [9] * 8, [0] * 16, tolerance="abs=1")
    assert [each.index for each in stats.worst] == [[8], [9], [10], [11], [12]]


def test_rounding_never_takes_a_cosine_beyond_one():
    for want in np.random.default_rng(0).random((20, 5)):
        assert 1 - 1e-12 < judged(1.9 * want, want, "float64").cosine <= 1
        assert -1 <= judged(-3 * want, want, "float64").cosine < 1e-12 - 1


def test_a_large_pair_is_read_a_tile_at_a_time_and_then_released(monkeypatch):
    released = []
    monkeypatch.setattr(tiles, "TILE", 1 << 13)
    monkeypatch.setattr(tiles, "keep_heap", lambda: None)
    monkeypatch.setattr(tiles, "release", lambda view: released.append(view.size))
    both = pair(np.ones(1 << 17), np.zeros(1 << 17))
    tracemalloc.start()
    compare(*both)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (sum(released), peak < 1 << 20) == (2 << 17, True)
