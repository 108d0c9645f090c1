"""How losses become limits, and how limits pass through ops: each end, and what lies just beyond it."""

import dataclasses

import numpy as np
import pytest
from bound_support import called, inexact, limits, value

from vxcheck.bounds import rules, sums
from vxcheck.bounds.intervals import bound_of
from vxcheck.errors import Rejected
from vxcheck.ir.value import Bound, Value
from vxcheck.reference.apply import Builder, Recording
from vxcheck.tensor.dtypes import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, INT8, INT32, INT64, named
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # evaluate() turns them off
NAN, INF = np.nan, np.inf
ULP = 2.0**-23


def same(bound, *intervals):
    np.testing.assert_equal(limits(bound), [list(map(list, interval)) for interval in intervals])


def test_a_value_hands_on_its_limits_rounded_or_not():
    near = inexact([1, 1], [1 - 0.7 * ULP, 1 - 0.3 * ULP], [1 + 0.3 * ULP, 1 + 0.7 * ULP])
    same(Bound(*near.span()), ([1 - 0.7 * ULP, 1 - ULP / 2], [1 + 0.3 * ULP, 1 + ULP]))
    same(near.accepted(), ([1 - ULP / 2] * 2, [1, 1 + ULP]))
    assert value([1]).accepted() is None
    same(Bound(*value([1]).span()), ([1], [1]))


def test_integer_limits_stay_exact():
    large = inexact([2**30], [2**30 - 1], [2**30 + 1], INT32)
    same(large.accepted(), ([2**30 - 1], [2**30 + 1]))
    same(Bound(*large.span()), ([2**30 - 1], [2**30 + 1]))
    assert [end.item() for end in inexact([0], [1 - 2**30], [2**30 - 1], INT32).span()] == [1 - 2**30, 2**30 - 1]
    assert (large.type[:2], large.tensor().data.dtype) == ((INT32, (1,)), np.int32)


def test_alternatives_are_rounded_too_and_widen_the_span():
    either = value([1])
    either.bound = Bound(either.data, either.data, ((np.array([3 + ULP / 4]),) * 2, (np.array([-2.0]),) * 2))
    same(either.accepted(), ([1], [1]), ([3], [3]), ([-2], [-2]))
    same(Bound(*either.span()), ([-2], [3 + ULP / 4]))


def test_a_dequantised_input_may_be_rounded_and_a_plain_one_is_exact():
    stored = Tensor(np.int8([3]), Quant((float(np.float32(0.1)),)))
    quantised, plain = Value.of(stored), Value.of(Tensor(np.int8([3])))
    assert (quantised.quantised, plain.quantised, value([1]).quantised) == (True, False, False)
    assert (quantised.type, quantised.tensor(), quantised.accepted(), plain.bound) == (stored.type, stored, None, None)
    assert np.concatenate(quantised.span()).tolist() == [3 * float(np.float32(0.1)), float(np.float32(0.1) * 3)]


def test_a_type_without_infinity_may_saturate_or_give_nan_but_only_where_it_overflows():
    fp8 = named("float8_e4m3fn")
    found = inexact([1, 9e2, -9e2, 0, 0, -INF], [1, 4e2, -9e2, -INF, -INF, -INF], [1, 9e2, -384, INF, 1, -INF], fp8)
    ends = [1, 384, -448, -INF, -448, -448], [1, 448, -384, INF, 1, -448]
    same(found.accepted(), ends, ([1, *[NAN] * 5],) * 2)
    same(inexact([1], [1], [1], fp8).accepted(), ([1], [1]))
    same(inexact([0], [-9e2], [9e2], fp8).accepted(), ([-448], [448]), ([NAN], [NAN]))
    same(inexact([7e4], [7e4], [7e4], FLOAT16).accepted(), ([INF], [INF]))


def test_a_radius_reaches_both_ways_around_finite_results_only():
    assert bound_of(value([1]), None) is None
    same(bound_of(value([1, 0]), 0.5), ([0.5, -0.5], [1.5, 0.5]))
    found = bound_of(value([1, 1, INF, -INF, NAN]), np.array([0.5, NAN, INF, NAN, 1]))
    same(found, ([0.5, -INF, INF, -INF, NAN], [1.5, INF, INF, -INF, NAN]))


@pytest.mark.parametrize(("dtype", "flushes"), [(FLOAT32, True), (BFLOAT16, True), (FLOAT64, True), (FLOAT16, False)])
def test_only_subnormals_of_wide_ranged_types_may_be_flushed(dtype, flushes):
    tiny = dtype.tiny
    data = [tiny / 2, -tiny / 2, tiny, -tiny, 1]
    low, high = ([0, *data[1:]], [data[0], 0, *data[2:]]) if flushes else (data, data)
    same(bound_of(value(data, dtype), 0.0), (low, high))


def test_a_result_of_zero_keeps_its_own_limits():
    same(bound_of(value([0]), Bound(np.ones(1), np.ones(1))), ([1], [1]))


def test_integers_get_whole_steps_within_their_type():
    assert bound_of(value([5], INT8), np.zeros(1)) is None
    same(bound_of(value([5, 5, 126], INT8), np.array([0, 1.9, 3])), ([5, 4, 123], [5, 6, 127]))
    same(bound_of(value([2**60 + 1, 0], INT64), np.array([0.5, 1])), ([2**60 + 1, -1], [2**60 + 1, 1]))
    same(bound_of(value([5], INT8), Bound(np.array([4]), np.array([9]))), ([4], [9]))


def test_a_constant_is_inexact_only_if_its_type_cannot_hold_it():
    ops = Builder(bounds=True)
    same(ops.constant([0.1], FLOAT32).bound, ([0.1], [0.1]))
    recording = Recording()
    name = Builder(recording=recording).constant([0.5], FLOAT32).name
    assert recording.constants[name].data.tolist() == [0.5]
    for exact in (
        ops.constant([0.5, NAN], FLOAT32),
        ops.constant([2**30 + 1], INT32),
        Builder().constant([0.1], FLOAT32),
    ):
        assert exact.bound is None


def test_only_what_depends_on_an_undefined_element_is_undefined():
    def undefined(name, data, *others):
        first = value(data)
        first.undefined = np.array([True, False, False])
        return getattr(Builder(), name)(first, *others).undefined.tolist()

    assert undefined("Add", [1, NAN, 3], value([1, 1, 1])) == [True, False, False]
    assert undefined("Max", [1, 2, 3], value([5])) == undefined("Min", [9, 2, 3], value([5])) == [True, False, False]
    assert undefined("Mul", [1, 2, 3], value([0])) == [False] * 3
    assert undefined("Mul", [NAN, 2, 3], value([0])) == undefined("Acos", [0, 0, 0]) == [True, False, False]
    assert undefined("Clip", [1, 2, 3], None, value(5)) == [True, False, False]
    flags = Value(np.zeros(2, bool), named("bool"), undefined=np.array([True, False]))
    assert Builder().Not(flags).undefined.tolist() == [True, False]
    with pytest.raises(Rejected, match="shape depends on undefined"):
        undefined("NonZero", [0, 1, 0])


def test_a_hull_accepts_nan_only_if_an_outcome_is_nan():
    same(rules.hull([np.array([1.0, 5]), np.array([3.0, 2])]), ([1, 2], [3, 5]))
    same(rules.hull([np.array([1.0, 5]), np.array([3.0, NAN])]), ([1, 5], [3, 5]), ([1, NAN], [1, NAN]))


def test_exact_ops_carry_their_operands_limits():
    x, y = inexact([2], [1], [4]), inexact([20], [10], [40])
    assert rules.exact(called("Add", value([1]), value([1]))) is rules.corners(called("Neg", value([1]))) is None
    same(rules.first(rules.exact(called("Add", x, y))), ([11], [44]))
    same(rules.first(rules.corners(called("Sub", x, y))), ([-39], [-6]))
    four = called("Sum", *[x] * 4)
    four.op = dataclasses.replace(four.op, body=lambda a, b, c, d: a + b - c - d)
    same(rules.first(rules.corners(four)), ([-6], [8]))
    same(rules.first(rules.corners(called("Sum", *[x] * 5))), ([5], [20]))
    assert rules.first(0.5) == 0.5
    same(rules.first(rules.exact(called("NonZero", inexact([1], [0], [1])))), ([[0]], [[0]]))


def test_a_turning_point_inside_the_span_counts():
    rule, x = rules.turning(lambda call: [0.0]), inexact([1, 2], [-1, 1], [3, 3])
    same(rule(called("Abs", x)), ([0, 1], [3, 3]))
    assert rule(called("Abs", value([1]))) is None
    same(rule(called("Abs", inexact([1], [-1], [3]))), ([0], [3]))
    same(rule(called("Pow", value([-1]), inexact([2], [2], [3]))), ([-1], [1]))
    same(rule(called("Mul", value([2]), inexact([2], [1], [3]))), ([2], [6]))
    same(rule(called("Pow", inexact([1], [-1], [2]), value([2]))), ([0], [4]))
    same(rule(called("Pow", inexact([1], [-1], [1]), inexact([0], [0], [2]))), ([0], [1]))
    same(rule(called("Clip", inexact([1], [-1], [1]), None, value(0.5))), ([-1], [0.5]))
    same(rule(called("Sqrt", inexact([1], [-1], [4]))), ([0], [2]), ([NAN], [NAN]))


def test_widening_leaves_infinite_results_alone():
    assert (rules.widen(None, 2.0), rules.widen(1.0, 2.0)) == (2, 3)
    ends = Bound(np.array([1, 1, INF, -INF, 0, 1]), np.array([2, 2, INF, 0, INF, 2]))
    found = rules.widen(ends, np.array([1, NAN, INF, 1, 1, INF]))
    same(found, ([0, 1, INF, -INF, -1, -INF], [3, 2, INF, 1, INF, INF]))
    same(rules.widen(Bound(np.zeros(1), np.ones(1)), 1.0), ([-1], [2]))
    same(rules.widen(Bound(np.array([-INF]), np.array([-INF])), INF), ([-INF], [-INF]))


def test_only_the_masked_elements_are_opened():
    mask, floats = np.array([True, False, False]), called("Identity", value([1, 2, INF]))
    assert rules.opened(floats, 0.5, np.zeros(3, bool)) == 0.5
    same(rules.opened(floats, None, mask), ([-INF, 2, INF], [INF, 2, INF]))
    same(rules.opened(floats, np.array([9, 0.5, INF]), mask), ([-INF, 1.5, INF], [INF, 2.5, INF]))
    same(rules.opened(floats, Bound(np.zeros(3), np.ones(3)), mask), ([-INF, 0, 0], [INF, 1, 1]))
    same(rules.opened(called("Identity", value([1, 2, 3], INT8)), 5.0, mask), ([-128, 2, 3], [127, 2, 3]))


def test_an_elementwise_loss_is_for_floats_and_adds_to_what_is_carried():
    rule = rules.pointwise(lambda call: 0.5)
    assert rules.pointwise(rules.one_rounding).__doc__ == "Correctly rounded."
    assert (rule(called("Neg", value([1]))), rule(called("Neg", value([1], INT8)))) == (0.5, None)
    same(rule(called("Neg", inexact([2], [1], [3]))), ([-3.5], [-0.5]))
    assert rules.correctly_rounded(called("Neg", value([1]))) == 0


@pytest.mark.parametrize(
    ("dtype", "accumulator", "working"),
    [
        (FLOAT64, FLOAT32, FLOAT64),
        (FLOAT32, FLOAT64, FLOAT32),
        (FLOAT32, FLOAT16, FLOAT32),
        (FLOAT16, None, FLOAT32),
        (FLOAT16, FLOAT16, FLOAT16),
    ],
)
def test_ulps_are_those_of_the_working_type(dtype, accumulator, working):
    call = called("Neg", value([1], dtype), accumulator=accumulator)
    assert rules.ulps(call, 3) == 3 * 2.0**-working.fraction
    assert rules.ulps(call, 3, np.array([4.0])) == 12 * 2.0**-working.fraction


def test_only_a_narrow_float_rounds_once_more():
    half, odd = called("Neg", value([1], FLOAT16)), np.array([4 + 2.0**-12, 4 - 2.0**-12, NAN, 1e9])
    assert (rules.narrow(half), rules.narrow(half, odd)[0]) == (2.0**-11, 2.0**-9)
    assert rules.rerounded(half, odd).tolist() == [2.0**-12, 2.0**-12, 0, 0]
    assert rules.rerounded(called("Neg", inexact([1], [1], [1], FLOAT16)), odd)[0] == 2.0**-9
    single, tenth = called("Neg", value([1])), np.array([0.1])
    assert rules.narrow(single) == rules.rerounded(single, tenth) == rules.narrow(called("Neg", value([1], INT8))) == 0


def test_an_operand_is_merely_rounded_only_within_one_float32_rounding():
    def merely(operand):
        return sums.merely_rounded(called("Neg", operand), 0)

    data, rounded = np.array([0.1, 0.7]), np.float32([0.1, 0.7]).astype(float)
    low, high = np.minimum(data, rounded), np.maximum(data, rounded)
    off = np.array([0, 1e-7])
    assert merely(inexact(data, low, high))
    assert not merely(value(data)) and not merely(inexact(data, low, high, FLOAT16))
    for ends in [(data - off, data), (data, data + off)]:
        assert not merely(Value(data, FLOAT32, Bound(*ends)))


def test_sampling_allows_twice_the_largest_change():
    x = inexact(np.zeros(64), np.full(64, -3), np.ones(64))
    assert rules.sampled(called("Neg", value([1]))) == [0]
    assert rules.sampled(called("Neg", x), 2)[0].tolist() == [6] * 64
    assert rules.sampled(called("Neg", inexact([0], [-1], [3])), 2)[0].tolist() == [6]
    # Both at one end cancel, so only a mixed choice shows this.
    changes = rules.sampled(called("Sub", x, x))[0]
    assert set(changes) <= {0, 8} and np.mean(changes == 8) > 0.9
