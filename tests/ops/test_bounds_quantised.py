"""The steps that a quantised result may take: those that a real kernel gives, and not the next one."""

import math

import numpy as np
import pytest
import rounding_oracle as oracle
from bound_support import called, inexact, limits, value

from vxcheck.errors import InputError
from vxcheck.ir.value import Bound, Value
from vxcheck.reference import quantised
from vxcheck.reference.accumulate import Accumulator
from vxcheck.reference.apply import Builder
from vxcheck.reference.quantised import Requantisation
from vxcheck.tensor.dtypes import INT8, INT16, INT32, INT64, UINT8, named
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # evaluate() turns them off
NAN, INF, U = np.nan, np.inf, 2.0**-24
REAL_KERNELS = [rule for rule in oracle.RULES if rule not in ("toward_zero", "floor")]
f32 = oracle.f32


def pending(real, accumulator=None, scale=1.0, zero=0, dtype=INT8):
    return Requantisation(np.asarray(real, float), accumulator, np.asarray(scale), np.asarray(float(zero)), dtype)


def counts(scale, **more):
    return Accumulator(np.asarray(float(scale)), **more)


def steps(result, radius=0.0):
    return limits(result.accepted(radius))[0]


def stored(values, scale, dtype=INT8):
    return Tensor(dtype.store(np.asarray(values)), Quant((f32(scale),)))


def test_only_a_value_within_four_roundings_of_a_tie_may_go_either_way():
    near, far = 100.5 * 3 * U, 100.5 * 5 * U
    real = np.array([100.5 - far, 100.5 - near, 100.5 + near, 100.5 + far])
    assert steps(pending(real)) == [[100, 100, 100, 101], [100, 101, 101, 101]]
    assert steps(pending(-real)) == [[-100, -101, -101, -101], [-100, -100, -100, -101]]


def test_nan_becomes_the_zero_point_and_infinities_saturate():
    result = pending([NAN, INF, -INF], zero=3)
    assert result.value("floor").tolist() == [3, 127, -128]
    assert result.value().tolist() == [3, 127, -128] and steps(result) == [[3, 127, -128]] * 2
    assert pending([INF], dtype=INT64).value().tolist() == [INT64.max]


def test_dequantising():
    assert pending([], scale=0.5, zero=3).dequantise(np.array([7])).tolist() == [2]


@pytest.mark.parametrize("odd", [0, -1, INF, NAN])
def test_an_accumulator_needs_every_scale_to_be_positive_and_finite(odd):
    for scale, y_scale in (([1, odd], 1), (1, [1, odd])):
        assert Requantisation.of(np.ones(2), np.array(scale), y_scale, 0, INT8).accumulator is None


def test_sums_that_are_off_by_some_counts_move_by_as_many_steps():
    result = Requantisation.of(np.array([40, 40]), 0.5, 2, 0, INT8)
    assert steps(result) == [[10, 10], [10, 10]]
    assert steps(Requantisation.of(np.array([2]), 0.5, 0.25, 0, INT8), 1) == [[2], [6]]
    assert steps(result, np.array([0, 12])) == [[10, 7], [10, 13]]


def test_an_operands_own_rounding_moves_a_result_by_one_step_at_most():
    result, ends = pending([10.25, 10]), (np.array([5.0, 5]), np.array([15.0, 15]))
    assert limits(result.limits(*ends, carried=False)) == [[[9, 9], [11, 11]]]
    assert limits(result.limits(*ends, carried=True)) == [[[5, 5], [15, 15]]]
    assert limits(result._replace(dtype=INT16).limits(*ends, carried=False)) == [[[9, 9], [11, 11]]]
    assert limits(result._replace(dtype=INT32).limits(*ends, carried=False)) == [[[9, 10], [11, 10]]]
    assert limits(result.limits(*ends, True, "floor")) == [[[5, 5], [15, 15]]]
    assert limits(result.limits(result.real - 0.5, result.real + 0.5, True, "floor")) == [[[9, 9], [10, 10]]]
    # The nearest step passes even if the limits leave it out.
    assert limits(result.limits(*[np.array([5.0, 15])] * 2, True)) == [[[5, 10], [10, 15]]]


@pytest.mark.parametrize(
    ("scale", "y_scale", "divisor", "bits", "wide", "dtype", "sums"),
    [
        (0.25, 1, 1, 8, False, INT8, range(-20, 20)),
        (1 / 64, 1, 1, 8, False, INT8, range(-100, 100)),
        (0.75, 1, 1, 8, False, INT8, range(-20, 20)),
        (1, 3, 1, 8, False, INT8, range(-20, 20)),
        (1, 12, 1, 8, False, INT8, range(-40, 40)),
        (1, 1, 12, 8, False, INT8, range(-40, 40)),
        (f32(0.0123), 1, 1, 8, False, INT8, range(9900, 10300)),
        (f32(0.0123), 1, 1, 8, False, INT16, range(2000000, 2000200)),
        (f32(0.0123), 1, 1, 16, True, INT16, range(2000000, 2000200)),
        (f32(0.0123), 1, 1, 8, True, INT16, range(-2000200, -2000000)),
        # Here xnnpack_rndnu16 saturates, and only wide kernels have a short multiplier.
        (f32(0.0086), 1, 1, 8, False, INT16, range(3400000, 3400200)),
        (f32(0.0086), 1, 1, 16, False, INT16, range(3400000, 3400200)),
        (f32(0.0086), 1, 1, 8, True, INT16, range(-3400200, -3400000)),
        (f32(0.0086), 1, 1, 8, False, INT16, range(2097400, 2097600)),
        (f32(1.004995), 1, 1, 8, False, INT8, range(90, 110)),
        (1.5, 1, 1, 8, False, INT8, range(-20, 20)),
    ],
)
def test_auto_spans_what_real_kernels_give(scale, y_scale, divisor, bits, wide, dtype, sums):
    found = counts(scale, divisor=np.asarray(float(divisor)), bits=bits, wide=wide)
    result = pending(np.array(sums) * scale / divisor, found, float(y_scale), dtype=dtype)
    kernels = [(rule, False) for rule in REAL_KERNELS] + [("tflite_single", True)] * (wide or bits > 8)
    given = np.array([[oracle.requantise(a, scale, 1, y_scale, *kernel, divisor) for a in sums] for kernel in kernels])
    low, high = np.array(steps(result))
    # No kernel gets more than one step.
    given = np.where(np.abs(given - result.value()) <= 1, given, result.value())
    assert (low <= given).all() and (given <= high).all()
    # A tie may go either way, and an inexact multiplier may move it a little.
    exact = result.real / y_scale
    clear = np.abs(exact % 1 - 0.5) > 8 * U * np.abs(exact)
    spare = (low < given.min(0)) | (high > given.max(0))
    assert np.mean(spare & clear) <= (0 if scale < 1 and dtype is INT8 else 0.05)


def test_counts_that_are_not_whole_may_be_rounded_unless_they_are_as_coarse_as_steps():
    def span(real, count, **more):
        return steps(pending([real], counts(count, **more)))

    assert span(0.4, 0.5, flaw="a float bias") == [[0], [1]]
    assert span(0.6, 2, flaw="a float bias") == span(0.6, 1, flaw="a float bias") == [[1], [1]]
    assert pending([0.9], counts(0.5, flaw="a float bias")).value("floor").tolist() == [0]


def test_a_named_rule_clamps_after_rounding():
    found = counts(0.25, flaw="a clip", clamp=(-0.6, 1.4))
    result = pending([-0.6, 0.25, 1.25, 1.4], found)
    assert result.refusal("tflite_double") == ""
    assert result.value("tflite_double").tolist() == [-1, 1, 1, 1]
    assert result.value("floor").tolist() == [-1, 0, 1, 1]
    at_limits = pending([1.4, 2.6], counts(2, flaw="a clip", clamp=(1.4, 2.6)))
    assert at_limits.value("tflite_single").tolist() == [1, 3]


def added(a, b, y_scale):
    call = called("Add", Value.of(a), Value.of(b))
    return pending(call.result, call.op.accumulate(call), y_scale)


def test_an_addition_loses_a_small_share_of_its_coarser_input():
    result = added(stored([0] * 4, 8), stored([0] * 4, 1), 2.0)
    slack = 2.0**-12 * 8 / 2
    result = result._replace(real=2 * (0.5 + slack * np.array([-2, -0.5, 0.5, 2])))
    assert steps(result) == [[0, 0, 0, 1], [0, 1, 1, 1]]


def test_a_named_addition_moves_by_whole_steps_as_far_as_its_operands_may():
    result, slack = added(stored([5] * 3, 8), stored([0] * 3, 1), 2.0), 2.0**-12 * 8
    change = np.array([slack / 2, 2 * slack, 4.5])
    found = result.limits(result.real - change, result.real + change, True, "tflite_double")
    assert limits(found) == [[[20, 19, 17], [20, 21, 23]]]


def test_blocks_change_nothing(monkeypatch):
    real, scale = np.random.default_rng(0).integers(-99, 99, (2, 3, 7)) / 4, np.array([[1], [0.5], [2]])
    result = pending(real, counts(0.25), scale)
    whole = result.value().tolist(), steps(result)
    for block in (2, 14):
        monkeypatch.setattr(quantised, "_BLOCK", block)
        assert (result.value().tolist(), steps(result)) == whole
    assert pending([[1, 2, 3, 4]] * 4, scale=np.array([1, 2, 1, 2.0])).value().tolist() == [[1, 1, 3, 2]] * 4


def quantise(result, *operands, scale=1.0, rule=None, bounds=True, dtype=INT8):
    call = called("Sum", *operands or [Value.of(stored([1], 1))])
    return quantised.quantise(call, result, dtype, Quant((scale,), (0,), rounding=rule), bounds)


def unsure(low, high, *also):
    """A quantised operand that may be other steps."""
    operand = Value.of(stored([low, low], 1))
    operand.steps = Bound(np.array([low, low]), np.array([low, high]), tuple((np.array([x, x]),) * 2 for x in also))
    return operand


def test_limits_count_in_full_only_if_an_operand_carries_an_error():
    wide = inexact([10], [7], [13])
    for operand in (unsure(1, 2), unsure(1, 1, 5), inexact([1], [1], [1])):
        assert limits(quantise(wide, value([1]), operand).steps) == [[[7], [13]]]
        assert limits(quantise(wide, operand, rule="floor", scale=2.0).bound) == [[[6], [12]]]
    for operand in (unsure(1, 1), value([1]), Value.of(stored([1], 1))):
        assert limits(quantise(wide, operand).steps) == [[[9], [11]]]
        assert quantise(wide, operand, rule="floor").steps is None
    assert quantise(wide, unsure(1, 2), bounds=False).steps is None


def test_a_result_without_limits_still_has_its_ties():
    assert limits(quantise(value([2.5, 2.25])).steps) == [[[2, 2], [3, 2]]]
    # Whole numbers are an accumulator: rounding twice takes 1/4 up.
    assert limits(quantise(value([1], INT32), scale=4.0).steps) == [[[0], [1]]]
    assert limits(quantise(value([1]), scale=4.0).steps) == [[[0], [0]]]
    assert limits(quantise(value([2**30]), dtype=INT32).steps) == [[[2**30], [2**30]]]
    assert steps(pending([2**30], dtype=INT32)) == [[2**30], [2**30]]


def test_open_elements_stay_open_and_alternatives_are_quantised_apart():
    result = inexact([0, 0, 0, 0], [-INF, -INF, 0, 0], [INF, 0, INF, 0])
    assert limits(quantise(result).steps) == [[[-128, -1, 0, 0], [127, 0, 1, 0]]]
    result = inexact([0, 0], [0, 0], [0, 0])
    result.bound = result.bound._replace(also=((np.array([20.0, 40]), np.array([20.0, 60])),))
    assert limits(quantise(result).steps) == [[[0, 0], [0, 0]], [[20, 49], [20, 51]]]


def test_only_a_one_sided_jump_of_an_inexactly_dequantised_operand_is_crossed():
    def others(data, low, high, operands=None):
        operands = operands or [stored([3], 0.1), stored([1], 1)]
        return limits(quantise(inexact(data, low, high), *map(Value.of, operands), value([0.1]), scale=0.5).steps)[1:]

    assert others([8, 8, 8], [4, 8, 4], [8, 12, 12]) == [[[8, 24, 16], [8, 24, 16]]]
    assert others([8], [8 - 0.5 / 2048], [8.75]) and not others([8], [8 - 0.5 / 512], [12])
    assert not others([8], [8], [8.5])
    assert not quantise(inexact([8], [4], [8]), Value.of(stored([3], 0.1)), unsure(1, 2)).steps.also
    far = quantise(inexact([0], [0], [2**30]), Value.of(stored([3], 0.1)), dtype=INT32)
    assert limits(far.steps)[1] == [[2**30], [2**30]]
    assert not others([8], [4], [8], [stored([3], 0.5)])
    assert others([8], [4], [8], [stored([1, 3], 0.1)])
    assert not limits(quantise(inexact([8], [4], [8], INT32), Value.of(stored([3], 0.1))).steps)[1:]


def test_at_an_edge_or_a_pole_the_result_for_float32_operands_passes_too():
    def others(name, x, scale):
        call = called(name, Value.of(x))
        (result,) = Builder(bounds=True).apply(call)
        return limits(quantised.quantise(call, result, INT32, Quant((scale,)), True).steps)[1:]

    # 10 * float32(0.1) is just over 1, and is 1 in float32.
    assert others("Asin", stored([10, 0], 0.1), 2.0**-4)[-1] == [[25, 0], [25, 0]]
    assert others("Asin", stored([5, 0], 0.1), 2.0**-4) == []
    assert len(others("Asin", stored([3], 0.5), 2.0**-4)) < len(others("Asin", stored([15], 0.1), 2.0**-4))
    low, high = others("Asin", stored([10], 0.1), 2.0**-28)[-1]
    assert high[0] - low[0] <= 2
    pole = stored([3, 3], 1.5707 / 3)
    want = round(math.tan(f32(pole.real()[0])))
    assert abs(want - math.tan(pole.real()[0])) > 2 and others("Tan", pole, 1.0)[-1] == [[want] * 2] * 2


@pytest.mark.parametrize(
    ("declared", "operand", "exact"),
    [
        (["floor", "floor"], unsure(1, 1), True),
        (["floor", "floor"], unsure(1, 2), False),
        (["floor", None], unsure(1, 1), False),
    ],
)
def test_a_call_is_bit_exact_if_every_result_names_its_rule_and_nothing_is_carried(declared, operand, exact):
    call = called("Sum", value([1]), operand)
    call.declared = [TensorType(INT8, None, Quant((1.0,), rounding=rule)) for rule in declared]
    assert bool(quantised.is_bit_exact(call)) is exact
    for plain in (None, TensorType(INT8)):
        call.declared = [plain]
        assert not quantised.is_bit_exact(call)


def test_an_op_on_stored_values_takes_a_rule_for_its_first_integer_result_only():
    def by_rule(call, bound=None):
        return quantised.by_named_rule(call, Value(call.result, call.dtype, bound), "floor")

    one, zero, limit = value(1), value(0, INT8), Bound(np.zeros(1), np.ones(1))

    def product(x):
        return called("QLinearMatMul", x, one, zero, value([[1]], INT8), one, zero, value(4), zero)

    exact, carrying = product(value([[7]], INT8)), product(inexact([[7]], [[6]], [[8]], INT8))
    assert (by_rule(exact, limit).data.tolist(), by_rule(exact, limit).bound) == ([[1]], None)
    assert by_rule(carrying, limit).bound is limit
    assert quantised.own_requantisation(called("QuantizeLinear", one, one))
    quantised_sum = called("Add", *[Value.of(stored([1], 1))] * 2)
    assert quantised.own_requantisation(called("openvx.AbsDiff", *[value([[1]], UINT8)] * 2)) is None
    to_float8 = called("QuantizeLinear", one, one, value(0, named("float8_e4m3fn")))
    for call in (called("Neg", zero), called("Mul", *[Value.of(Tensor(np.int8([1])))] * 2), quantised_sum, to_float8):
        assert quantised.own_requantisation(call) is None
    with pytest.raises(InputError, match="no meaning for this output"):
        quantised.by_named_rule(exact, value([[1]], INT8), "floor")
    with pytest.raises(InputError, match="no meaning for this output"):
        by_rule(called("Add", zero, zero))
    with pytest.raises(InputError, match="no integer accumulator"):
        call = called("QLinearMatMul", *exact.operands[:6], value(-4), zero)
        quantised.by_named_rule(call, Value(call.result, INT8), "tflite_single")


@pytest.mark.parametrize(
    ("scale", "divisor", "either"), [(5 / 12 - 2.0**-30, 1, True), (2 * f32(5 / 12), 2, True), (f32(5 / 12), 1, False)]
)
def test_a_multiplier_that_kernels_form_differently_may_tip_a_double_rounding(scale, divisor, either):
    # 72003 * 5/12 is 30001.25, where the first of two roundings has its tie.
    found = counts(scale, divisor=np.asarray(float(divisor)))
    result = pending(np.array([72003, -72003]) * scale / divisor, found, dtype=INT16)
    assert steps(result) == [[30001, -30001 - either], [30001 + either, -30001]]


def test_the_fixed_point_rules_apply_to_the_ends_only_of_carried_limits():
    # Three counts are 1.3125, which two roundings take to 2.
    result, ends = pending([-0.875, 0.875], counts(0.4375)), np.array([[-1.3125, 0.875], [-0.875, 1.3125]])
    assert limits(result.limits(*ends, carried=True)) == [[[-2, 1], [-1, 2]]]
    assert limits(result.limits(*ends, carried=False)) == [[[-1, 1], [-1, 1]]]


def test_only_an_addition_gets_the_slack_of_one():
    assert steps(pending([1024 * 1025 / 2048 + 2.0**-4], counts(1024, flaw="a float bias"), dtype=INT16)) == [
        [513],
        [513],
    ]


def test_an_empty_result_has_empty_limits():
    found = Accumulator(np.ones(0), bits=16)
    assert steps(pending([], found, dtype=INT16)) == [[], []]


def test_a_rule_that_needs_an_accumulator_is_refused_without_one():
    with pytest.raises(InputError, match=r"use one of half_even, half_away, half_up, toward_zero, floor$"):
        quantise(value([1]), rule="tflite_double")
    whole = value([1], INT32)
    whole.accumulator = counts(1, wide=True)
    assert quantised.pending(whole, INT8, Quant((1.0,))).accumulator is whole.accumulator


def test_the_result_for_float32_operands_leaves_other_operands_and_shapes_alone():
    def others(name, *operands, width=9.0):
        call = called(name, *operands)
        near = np.nan_to_num(call.result)
        result = Value(call.result, call.dtype, Bound(near - width, near + width))
        return [low for low, _ in limits(quantised.quantise(call, result, INT8, Quant((0.25,)), True).steps)[1:]]

    one = Value.of(stored(10, 0.1))
    assert others("Clip", one, None, value(5)) == [4]
    assert others("Clip", Value.of(stored(1, 1)), None, value(5)) == []
    assert others("Gather", Value.of(stored([0, 10], 0.1)), value(1, INT64)) == [4]
    assert others("Range", value(0), one, value(1)) == []
    assert others("Asin", one, width=0.0) == [6]
