"""`tolerance: auto` passes correct kernels, fails faulty ones, and stays narrow through deep graphs."""

from pathlib import Path

import networks
import numpy as np
import pytest

from vxcheck.engines.registry import load, profile_of
from vxcheck.ir import registry
from vxcheck.ir.draw import Sample, as_graph
from vxcheck.reference.evaluate import evaluate
from vxcheck.spec.tolerance import AUTO
from vxcheck.tensor.dtypes import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, named
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare
from vxcheck.verdict.trial import derived


def reference(name, *inputs, accumulator=None, **attrs):
    graph, tensors = as_graph(registry.lookup(name, 21), Sample([Tensor(np.asarray(x)) for x in inputs], attrs), 21)
    return evaluate(graph._replace(accumulator=accumulator), tensors, bounds=True).outputs[0]


def passes(output, value):
    output = Tensor(value.dtype.store(np.reshape(output, value.shape)))
    return compare(output, derived(value, AUTO, None, "reference", "")).passed


def serial(terms, dtype=None):
    return np.add.accumulate(terms, -1, dtype)[..., -1]


def lanes(terms, count):
    return serial(serial(terms.reshape(*terms.shape[:-1], -1, count).swapaxes(-1, -2)))


DATA = {
    "zero-mean": lambda r, shape: r.standard_normal(shape),
    "positive": lambda r, shape: r.random(shape),
    "constant": lambda r, shape: r.random((shape[0], 1)) * np.ones(shape),
    "periodic": lambda r, shape: np.tile(r.random((shape[0], 4)), shape[1] // 4),
    "sorted": lambda r, shape: np.sort(r.standard_normal(shape)),
    "one large term": lambda r, shape: np.where(np.arange(shape[1]) == 0, 1000, r.random(shape) / 1000),
    "heavy tails": lambda r, shape: np.exp(3 * r.standard_normal(shape)),
}


@pytest.mark.parametrize("length", [16, 512, 32768])
@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("dtype", [FLOAT32, FLOAT64], ids=str)
def test_sums_pass_in_any_usual_order(dtype, data, length):
    random = np.random.default_rng(length)
    x = dtype.store(DATA[data](random, (4, length)))
    weights = dtype.store(np.stack([np.full(length, 0.3), random.random(length)]))
    for terms, value in (
        (x, reference("ReduceSum", x, [1])),
        (x[:, None] * weights, reference("MatMul", x, weights.T)),
    ):
        halves = serial(serial(terms.reshape(*terms.shape[:-1], 2, -1)))
        for total in (serial(terms), lanes(terms, 4), lanes(terms, 16), halves, terms.sum(-1)):
            assert passes(total, value)
    assert passes(np.cumsum(x, 1), reference("CumSum", x, 1))


def test_one_term_of_16384_is_missed_where_every_sum_is_exact():
    ones = np.ones((1, 16384), np.float32)
    assert not passes([16383], reference("ReduceSum", ones, [1]))
    assert not passes([16383], reference("MatMul", ones, ones.T))


@pytest.mark.parametrize("dtype", [FLOAT16, BFLOAT16], ids=str)
def test_a_narrow_accumulator_passes_only_when_stated(dtype):
    x = dtype.store(np.random.default_rng(0).random((8, 3000)))
    total = serial(x, dtype.numpy)
    assert not passes(total, reference("ReduceSum", x, [1]))
    assert passes(total, reference("ReduceSum", x, [1], accumulator=dtype))


def test_a_wide_accumulator_narrows_the_bound():
    x = np.full((1, 5000), 0.1, np.float32)
    assert not passes(serial(x), reference("ReduceSum", x, [1], accumulator=FLOAT64))
    assert passes(serial(x, np.float64), reference("ReduceSum", x, [1], accumulator=FLOAT64))


def test_float8_results_round_once():
    fp8 = named("float8_e4m3fn")
    value = reference("MatMul", fp8.store(np.array([[1.5, 3.0]])), fp8.store(np.array([[2.5], [0.75]])))
    assert passes([6.0], value) and not passes([6.5], value) and not passes([5.5], value)


def test_overflow_is_open_only_where_the_order_decides_it():
    big = np.float32(3e38)
    value = reference("ReduceSum", np.array([[big, big, -big], [big, big, 1], [big, -big / 2, 0]]).astype("f4"), [1])
    assert passes([np.inf, np.inf, big / 2], value) and passes([big, np.inf, big / 2], value)
    assert not passes([big, big, big / 2], value) and not passes([big, np.inf, 0], value)


@pytest.mark.parametrize("name", ["Tanh", "Erf", "Sin", "Gelu", "Softsign"])
def test_zeros_fail_for_tiny_results(name):
    assert not passes([0, 0], reference(name, np.float32([1e-9, -3e-9])))


def test_a_one_pass_variance_passes_until_it_cancels():
    noise, scale = np.random.default_rng(0).standard_normal((16, 256)), np.ones(256, np.float32)
    for offset, right in ((0, True), (1.5, True), (300, False)):
        x = (noise + offset).astype(np.float32)
        mean, square = (serial(terms)[:, None] / 256 for terms in (x, x * x))
        y = (x - mean) / np.sqrt(square - mean * mean + np.float32(1e-5))
        assert passes(y, reference("LayerNormalization", x, scale)) == right


NETWORKS = [networks.convolutions, networks.dense, networks.attention]


@pytest.mark.parametrize("build", NETWORKS)
def test_a_fault_in_the_first_of_twelve_layers_is_found(build):
    graph, inputs = build(FLOAT32, 12)
    value = evaluate(graph, inputs, bounds=True).outputs[0]
    low, high, _ = value.accepted()
    assert np.median(high - low) < 3e-4 * value.data.std()
    faulty = inputs | {"x": Tensor(BFLOAT16.store(inputs["x"].data).astype(np.float32))}
    assert not passes(evaluate(graph, faulty).outputs[0].data, value)


@pytest.mark.parametrize("engine", ["onnxruntime", "torch"])
@pytest.mark.parametrize("dtype", [FLOAT32, FLOAT16], ids=str)
@pytest.mark.parametrize("build", NETWORKS)
def test_fused_and_folded_networks_pass(build, dtype, engine):
    pytest.importorskip(engine)
    for depth in (1, 6):
        graph, inputs = build(dtype, depth, seed=depth)
        evaluation = evaluate(graph._replace(profile=profile_of(engine)), inputs, bounds=True)
        assert passes(load(engine).prepare(evaluation.graph)(inputs)[0], evaluation.outputs[0])


def test_the_benchmark_has_no_false_alarm_and_misses_only_slight_faults(monkeypatch):
    pytest.importorskip("onnxruntime")
    pytest.importorskip("torch")
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks.verdicts import outcomes

    found = outcomes(seed=7, share=0.06)
    assert [each for each in found if each.correct and not each.passed[0]] == []
    faults = [each for each in found if not each.correct and not each.patterned]
    missed = [each for each in faults if each.passed[0]]
    assert min(len(faults), sum(each.correct for each in found)) >= 300 and len(missed) < 0.025 * len(faults)
    # These move a result by an ULP or a few, which some correct kernel may do as well.
    assert all(each.ratio < 8 or each.kernel.endswith(("1e-06", "truncating store")) for each in missed)
