"""The allowances for sums, held from both sides to the figures of docs/tolerances.md."""

import math

import numpy as np
import pytest
from bound_support import called, inexact, value

from vxcheck.bounds import products, rules, sums
from vxcheck.ir.value import Value
from vxcheck.tensor.dtypes import FLOAT16, FLOAT32, FLOAT64, INT32
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # evaluate() turns them off
U = 2.0**-24


def near(figure, share=0.02):
    return pytest.approx(figure, rel=share, abs=0)


def law(magnitude, terms, size, unit=U):
    return unit * (4 * magnitude + 1.8 * math.sqrt(terms) * size)


def loss_of(name, *operands, **options):
    call = called(name, *operands, **options)
    return np.ravel(rules.first(call.op.error(call)))


def serial_error(terms):
    return np.abs(np.cumsum(terms, -1, np.float32)[..., -1] - terms.sum(-1))


def test_the_summation_bound():
    def bound(result, magnitude, terms, dtype=FLOAT32, **options):
        call = called("Identity", value(result, dtype), **options)
        return sums.summation(call, np.asarray(magnitude, float), terms).tolist()

    assert bound([-3, 0], [5, 5], 100) == near([law(5, 100, 3), law(5, 100, 0)])
    assert bound([0], [5], 100, accumulator=FLOAT64) == near([5 * U])
    assert bound([3], [5], 100, FLOAT16, accumulator=FLOAT16) == near([law(5, 100, 3, 2.0**-11)])
    call = called("Identity", value([9]))
    assert sums.summation(call, np.array([5.0]), 100, np.array([-3.0])) == near([law(5, 100, 3)])
    # Each term may be flushed, but no more is lost than there is.
    assert bound([0, 0], [1e-36, 1e-39], 10) == near([10 * FLOAT32.tiny, 1e-39])
    assert bound([0], [2.0**-20], 10, FLOAT16, accumulator=FLOAT16) == near([10 * 2.0**-25])
    # Open only where the terms of one sign overflow, and those of the other could bring the sum back.
    found = bound([3e38, 1e38, 6e38, 1], [9e38, 5e38, 6e38, 1], 3)
    assert np.isinf(found).tolist() == [True, False, False, False]
    assert bound([3e38], [4e38], 3) == [np.inf]
    assert sums.summation(called("Identity", value([])), np.zeros(0), 3).size == 0


def summed(terms, **options):
    return sums.summed(called("Identity", value(terms), **options), np.asarray(terms, float), [1]).ravel()


def test_a_short_sum_gets_its_worst_case():
    # Partial sums of 12, 15 and 16 lose half an ULP each, and each term one rounding.
    assert summed([[1, -3, 4, 8]]) == near([(8 + 8 + 16 + 16) * U])
    assert summed([[1, -3, 4, 8]], accumulator=FLOAT64) == near([16 * U])
    # Just below 2, a rounded partial sum may reach the next binade.
    assert summed([[1, 1 - 2.0**-23]]) == near([4 * U])
    assert summed([[1, 1 - 2.0**-20]]) == near([3 * U])
    assert summed([[1] * 16]) == near([(2 * 2 + 4 * 4 + 8 * 8 + 16 + 16) * U])
    assert summed([[1, 1], [2, 2]]) == near([4 * U, 8 * U])
    assert summed(np.zeros((2, 0))).tolist() == [0, 0]


def test_a_long_sum_gets_the_law_or_what_is_measured():
    assert summed([[1, -1] * 32, [2, -2] * 32]) == near([law(64, 64, 0), law(128, 64, 0)])
    assert summed([[-1] * 1000 + [0] * 9000]) == near([law(1000, 10000, 700)])
    constant = np.full((1, 8192), float(np.float32(0.1)))
    assert 1 < summed(constant) / serial_error(constant) < 3


@pytest.mark.parametrize("terms", [8, 33, 400])
def test_a_product_of_random_data_gets_the_law(terms):
    a, b = np.random.default_rng(terms).standard_normal((2, 6, terms)).astype(np.float32).astype(float)
    want = law(np.abs(a) @ np.abs(b.T), terms, np.abs(a @ b.T))
    assert loss_of("MatMul", value(a), value(b.T)) == near(want.ravel())


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (3, 5), (200, 200)])
def test_constant_rows_of_a_product_get_what_they_drift_and_little_more(rows, columns):
    terms, random = 1024, np.random.default_rng(0)
    a, b = (np.float32(random.choice([-0.01, 0.01], (count, terms))).astype(float) for count in (rows, columns))
    a[-rows // 10 :], b[-columns // 2 :] = float(np.float32(0.7)), -float(np.float32(0.3))
    error = serial_error(np.float32(a[-1] * b[-1]).astype(float))
    assert error > 2 * law(0.21 * terms, terms, 0.21 * terms)
    call = called("MatMul", value(a), value(b.T))
    assert 1 < products.products(call, np.abs(a) @ np.abs(b.T), terms, [a, b])[-1, -1] / error < 3


@pytest.mark.parametrize("name", ["Conv", "ConvTranspose"])
def test_a_convolution_of_constant_data_gets_what_it_drifts(name):
    x, w = (np.full((1, 1024, 3), float(np.float32(each))) for each in (0.7, 0.3))
    w = w[..., :1] if name == "Conv" else w[..., :1].swapaxes(0, 1)
    error = serial_error(np.float32(x[0, :, 0] * w.ravel()).astype(float))
    assert 1 < loss_of(name, value(x), value(w))[0] / error < 3


def test_a_sum_may_start_from_its_bias():
    x, w = value([[[1], [-2]]]), value([[[1], [1]]])
    plain = loss_of("Conv", x, w, value([-8]))
    assert plain == near([law(3 + 8, 2, 9 + 8)], 0.15)
    assert loss_of("Conv", x, w, inexact([-8], [-8.5], [-8])) - plain == near([0.5])
    assert loss_of("Conv", x, w, inexact([-8], [-8], [-8])) - plain == near([8 * U])
    assert loss_of("Conv", x, w) == near([law(3, 2, 1)], 0.15)
    assert loss_of("Conv", x, w, value([2.0**-9])) == near([law(3, 2, 1)], 0.15)


@pytest.mark.parametrize("bias", [None, value([1]), inexact([1], [1], [1]), inexact([1], [1 - 2 * U], [1])])
def test_a_convolution_carries_its_inputs_error_with_or_without_a_bias(bias):
    assert loss_of("Conv", inexact([[[1]]], [[[0.5]]], [[[1]]]), value([[[3]]]), bias) == near([1.5])


def test_a_narrow_product_may_truncate_and_round_before_its_bias():
    call, magnitude, none = called("Identity", value([-3], FLOAT16)), np.array([5.0]), np.zeros(0)
    assert products.products(call, magnitude, 100, [none]) == near([law(5, 100, 3)])
    assert products.products(call, magnitude, 100, [none] * 2) - law(5, 100, 3) == near([U / 6 * (300 + 2 * 10 * 5)])
    start = np.array([-2.5 + 2.0**-13])
    assert products.products(call, magnitude, 4, [none], start) - law(5, 4, 5.5) == near([2.0**-13])
    start = np.array([-2.5 + 2.0**-10])
    assert products.products(call, magnitude, 4, [none], start) == near([law(5, 4, 5.5)])
    assert products.products(call, magnitude, 100, [none, np.ones(100)]) < 2 * law(5, 100, 3)


def test_integer_products_are_exact():
    assert (
        products.sum_of_products(products.as_product(lambda call: 1))(
            called("MatMul", value([[2]], INT32), value([[3]], INT32))
        )
        is None
    )


def carried(x, w):
    """What a dot product carries."""
    call = called("MatMul", x, w)
    return float(
        products.carried_products(call, [0, 1], lambda pair: pair[0] @ pair[1], np.abs(x.data) @ np.abs(w.data))
    )


def unsure(data, below, above):
    return inexact(data, np.subtract(data, below), np.add(data, above))


def test_carried_errors_are_independent_or_one_shift_or_one_gain():
    r, ones, signs = 2.0**-10, np.ones(400), np.resize([1.0, -1], 400)
    assert carried(value(ones), value(ones)) == 0
    assert carried(unsure(ones, r, r), value(2 * signs)) == near(1.25 * r * 2 * 20)
    assert carried(unsure(signs, r, r), value(-2 * ones)) == near(r * 2 * 400)
    assert carried(unsure(signs, r, r), value(-2 * signs)) == near(r * 2 * 400)
    uneven = np.resize([r, r, r / 2, r / 2], 400)
    assert carried(unsure(ones, uneven, uneven), value(signs)) == near(1.25 * math.hypot(*uneven))
    assert carried(value(2 * signs), unsure(ones, r, r)) == near(1.25 * r * 2 * 20)
    # Never more than the worst case, in which both operands err at once.
    assert carried(unsure([-2.0], 1, 1), unsure([-5.0], 3, 3)) == near(3 * 8 - 10)


def test_errors_that_reach_their_limit_count_for_more():
    r, ones, signs = 2.0**-10, np.ones(400), value(np.resize([1.0, -1], 400))
    for x, radius in [(unsure(ones, r, 0), r), (unsure(ones, 0, r), r), (unsure(ones, 2 * U, 2 * U), 2 * U)]:
        assert carried(x, signs) == near(3.75 * radius * 20)
    steps = unsure(ones, r, r)
    steps.stored = Tensor(np.ones(400, np.int8), Quant((1.0,)))
    assert carried(steps, signs) == near(3.75 * r * 20)


def test_a_dequantised_operand_carries_one_rounding():
    x = Value.of(Tensor(np.int8([2, -4]), Quant((0.5,))))
    assert (carried(x, value([3, 3])), carried(x, x)) == near((9 * U, 2 * 5 * U))


def test_an_open_operand_opens_only_the_sums_that_read_it():
    x = inexact([1, 1], [-np.inf, 0.5], [np.inf, 1.5])
    assert (carried(x, value([2.0**-9, 2])), carried(x, value([0, 2]))) == (np.inf, 1)


def test_a_sum_of_one_operand_carries_its_errors_in_full():
    x = unsure(np.ones((1, 1, 4)), 0.25, 0.25)
    call = called("Identity", x)
    assert products.carried_products(call, [0], lambda one: one[0].sum(), np.ones(1)) == 1


def excess(*factors):
    """What the products of one row of each factor get beyond the law, in roundings of their magnitude."""
    terms = np.prod([np.resize(x, len(factors[0])) for x in factors], 0)
    magnitude, count = np.abs(terms).sum(keepdims=True), len(terms)
    loss = products.products(called("Identity", value([terms.sum()])), magnitude, count, factors)
    return ((loss - law(magnitude, count, abs(terms.sum()))) / magnitude / U).item()


def test_a_few_dominant_terms_widen_the_bound_of_a_long_product():
    def uneven(count):
        terms = np.resize([2.0**-14, -(2.0**-14)], count)
        terms[-2:] = 1, -1
        return terms

    assert excess(uneven(100)) == near(4 * (math.sqrt(100 / 2) / 2 - 1))
    assert excess(uneven(34)) == near(4 * (math.sqrt(34 / 2) / 2 - 1))
    assert products._unevenness_loss(called("Neg", value([1])), np.ones((1, 40)), np.array([40.0])) == 0
    assert excess(uneven(32)) == excess(np.resize([1.0, -1], 100)) == 0


def test_sorted_terms_get_the_wander_of_their_partial_sums():
    # They are exact here, but six deviations of each step's rounding are allowed.
    terms = np.repeat([1.0, -1], 512)
    wander = 6 / math.sqrt(12) * math.hypot(*FLOAT32.ulp(np.cumsum(terms)))
    assert excess(terms) + 4 == near(wander / 1024 / U)


def test_factors_of_any_size_are_sampled_in_whole_rows():
    row = np.full(1024, float(np.float32(0.1)))
    assert excess(row, np.ones(2048)) == excess(row, np.ones(2050)) == excess(row, np.ones(3)) > 10


def test_a_convolutions_terms_are_sampled_across_its_channels():
    # Neighbours in memory cancel, but each output sums a constant over the channels.
    x, w = np.tile(np.float32([0.7, -0.7]), (1, 1024, 1)), np.full((1, 1024, 1), np.float32(0.3))
    error = serial_error((x[0, :, 0] * w.ravel()).astype(float))
    assert 1 < loss_of("Conv", value(x), value(w))[0] / error < 3
    # Only the second place in the image, and only the later channels, drift.
    x[:, :, 0] = x[:, :8] = 0
    assert 1 < loss_of("Conv", value(x), value(w))[1] / error < 3


def test_the_sample_of_a_product_stays_small():
    assert [sums.sample_size(count) for count in (33, 1 << 16, 1 << 30)] == [128, 32, 4]
    assert products._patches(np.ones((1, 64, 9)), 64).shape == (16, 64)
    assert products._whole_rows(np.ones(70), 33).shape == (2, 33)


def test_a_convolution_of_no_images_has_an_empty_bound():
    assert loss_of("Conv", value(np.ones((0, 40, 1))), value(np.ones((1, 40, 1)))).size == 0


def test_a_large_pool_is_sampled_without_weights():
    x = value(np.full((1, 1, 1024), float(np.float32(0.1))))
    assert 1 < loss_of("AveragePool", x, kernel_shape=(1024,))[0] * 1024 / serial_error(x.data[0, 0]) < 4


def test_a_narrow_sum_near_a_tie_may_round_to_its_farther_neighbour():
    def bound(total, further, dtype=FLOAT16):
        call = called("Identity", value([total], dtype))
        return products.products(call, np.zeros(1), 1, [np.zeros(0)], np.zeros(1), further).item() / step

    step = 2.0**-10
    assert bound(1 + 0.2 * step, 0.1 * step) == near(0.3)
    assert bound(1 + 0.4 * step, 0.15 * step) == bound(1 + 0.6 * step, 0.15 * step) == near(0.6)
    assert bound(1e5, 0.0) < 100 and bound(1, 0.0, FLOAT32) < 0.001
