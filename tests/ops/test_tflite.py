"""The tflite dialect. specs/tflite holds TFLite Micro's own results; these tests cover what a spec cannot say."""

import contextlib
import random
from pathlib import Path

import numpy as np
import pytest

from vxcheck.errors import InputError, Rejected
from vxcheck.ir import registry
from vxcheck.ir.draw import Draw, Sample, as_graph
from vxcheck.ops.tflite import fixed_point
from vxcheck.reference.evaluate import evaluate
from vxcheck.reference.integer_kernel import parameters
from vxcheck.reference.lowering import lower
from vxcheck.spec import profile
from vxcheck.spec.load import load
from vxcheck.tensor.dtypes import FLOAT32, INT8, INT16, INT32, UINT8
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType
from vxcheck.verdict.trial import prepare, targets, with_profile

SPECS = Path(__file__).parents[2] / "specs" / "tflite"
OPS = [registry.lookup(name) for name in registry.names() if name.startswith("tflite.")]
KERNELS = [op for op in OPS if op.integer_kernel]
TFLITE = profile.load("tflite")
by_name = {"ids": lambda op: op.name}


def drawn(op, seed):
    return as_graph(op, op.draw(Draw(op, seed)), 21)


def stored(name, inputs, output, chosen=TFLITE, **attrs):
    graph, tensors = as_graph(registry.lookup(name), Sample(inputs, attrs, declared=[output]), 21)
    return evaluate(graph._replace(profile=chosen), tensors, bounds=True).outputs[0]


@pytest.mark.parametrize("path", sorted(SPECS.glob("*.yaml")), ids=lambda path: path.stem)
def test_the_kernels_give_the_frozen_integers_bit_for_bit(path):
    compared = 0
    for case in load([path]):
        if case.skip or case.rejected:
            continue
        trial = prepare(with_profile(case, TFLITE))
        for name, target in zip(trial.graph.outputs, targets(trial)):
            if target and target.golden is not None and not target.golden.dtype.is_float:
                assert np.array_equal(target.golden.data, trial.reference.values[name].tensor().data), case.id
                compared += 1
    assert compared


# The most steps between a kernel's result and the exact one. The recurrent layers' states saturate, and have no limit.
STEPS = {
    "EXP": 12,
    "GELU": 2,
    "LOG_SOFTMAX": 4,
    "RESIZE_BILINEAR": 2,
    "SOFTMAX": 12,
    "SQUARED_DIFFERENCE": 12,
    "TANH": 2,
}


@pytest.mark.parametrize("op", KERNELS, **by_name)
def test_a_kernel_and_its_lowering_are_the_same_op(op):
    distances = []
    for seed in range(8):
        graph, inputs = drawn(op, seed)
        exact, own = (evaluate(each, inputs).outputs[0].tensor() for each in (graph, graph._replace(profile=TFLITE)))
        if exact.dtype.is_integer:
            distances.append(np.abs(exact.data.astype(np.int64) - own.data).max(initial=0))
    if len(op.output_names) > 1 and op.weights:
        assert np.median(distances) <= 16
    else:
        assert max(distances, default=0) <= STEPS.get(op.name.removeprefix("tflite."), 1)


@pytest.mark.parametrize("op", OPS, **by_name)
def test_the_onnx_form_gives_what_the_op_accepts(op):
    for seed in range(3):
        graph, inputs = drawn(op, seed)
        whole = evaluate(graph, inputs, bounds=True)
        plain = lower(whole.graph, inputs)
        assert all(node.dialect.is_onnx for node in plain.nodes)
        stripped = {name: Tensor(tensor.data) for name, tensor in inputs.items()}
        for want, got in zip(whole.outputs, evaluate(plain, stripped).outputs, strict=True):
            expected, actual = (each.tensor().data.astype(np.float64) for each in (want, got))
            np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1 if want.quantised else 1e-4)


def test_a_lowered_convolution_lies_between_its_conversions():
    """That is the pattern that runtimes replace by an integer kernel."""
    x = Tensor(np.arange(24, dtype=np.int8).reshape(1, 2, 4, 3), Quant((0.5,), (3,)))
    w = Tensor(np.ones((2, 1, 1, 3), np.int8), Quant((0.5, 0.25), axis=0))
    graph, inputs = as_graph(
        registry.lookup("tflite.CONV_2D"), Sample([x, w], declared=[x.type._replace(shape=None)]), 21
    )
    nodes = lower(evaluate(graph, inputs).graph, inputs).nodes
    assert [node.op for node in nodes] == [
        *["Transpose"] * 2,
        *["DequantizeLinear"] * 2,
        "Conv",
        "QuantizeLinear",
        "Transpose",
    ]


def spoilt(op, sample, r):
    """The sample with one thing changed, which may or may not leave it valid."""
    inputs, attrs, declared = list(sample.inputs), dict(sample.attrs), list(sample.declared)
    position = r.choice([i for i, x in enumerate(inputs) if x])
    data, quant = inputs[position].data, inputs[position].quant and Quant(inputs[position].quant.scale[:1])
    extreme = Quant((r.choice((2.0**-120, 2.0**-30, 2.0**20, 2.0**100)),))
    numbers = [a.name for a in op.attributes.values() if a.annotation in (int, float)]
    kind = r.randrange(6)
    if kind == 0 and numbers:
        attrs[r.choice(numbers)] = r.choice((0, -1, 1000))
    elif kind == 1 and declared:
        declared[0] = TensorType(r.choice((INT8, INT16, INT32, UINT8)), None, extreme)
    elif kind == 2 and quant:
        inputs[position] = Tensor(data, extreme)
    elif kind == 3:
        inputs[position] = Tensor(np.ones(data.shape, r.choice((np.int8, np.uint8, np.int16, np.int64))), quant)
    else:
        inputs[position] = Tensor(
            r.choice((data[None], np.atleast_1d(data)[..., :0], np.atleast_1d(data)[..., :1])), quant
        )
    return sample._replace(inputs=inputs, attrs=attrs, declared=declared)


@pytest.mark.parametrize("op", KERNELS, **by_name)
def test_a_spoilt_case_is_computed_or_refused(op):
    for seed in range(8):
        graph, inputs = as_graph(op, spoilt(op, op.draw(Draw(op, seed)), random.Random(seed)), 21)
        with contextlib.suppress(InputError, Rejected):
            settled = evaluate(graph._replace(profile=TFLITE), inputs, bounds=True).graph
            assert all(value.dtype == np.int32 for value in parameters(settled, settled.nodes[0]).values())


def test_one_step_fails_only_under_the_tflite_profile():
    # 5 * 1/4 is 1.25, which TFLite rounds twice: to 1.5 and then to 2.
    x, w = Tensor(np.array([[5]], np.int8), Quant((1.0,))), Tensor(np.array([[1]], np.int8), Quant((1.0,)))
    y = TensorType(INT8, None, Quant((4.0,)))
    exact = stored("tflite.FULLY_CONNECTED", [x, w], y)
    assert (exact.tensor().data.item(), exact.accepted()) == (2, None)
    low, high = stored("tflite.FULLY_CONNECTED", [x, w], y, profile.load("default")).accepted().hull()
    assert (low.item(), high.item()) == (1, 2)


def test_an_onnx_op_has_tflites_kernel_only_where_the_profile_says():
    x = Tensor(
        np.array([[2, 57, -3, -12, 3, 27, 18, -45, 1, -9, 16, 12]], np.int8).T, Quant((float(np.float32(0.14)),))
    )
    y = TensorType(INT8, None, Quant((2.0**-8,), (-128,)))
    # LiteRT's reference kernel gives 122 for the largest, whose exact value is 121.497.
    assert stored("Softmax", [x], y, axis=0).tensor().data[1, 0] == 122
    assert stored("Softmax", [x], y, profile.load("default"), axis=0).accepted().hull()[1][1, 0] == 121


def test_without_a_kernel_the_usual_bound_holds():
    x = Tensor(np.array([[1, 2]], np.int8), Quant((0.5,)))
    odd_scale = stored("tflite.SOFTMAX", [x], TensorType(INT8, None, Quant((0.125,))))
    assert odd_scale.tensor().data.tolist() == [[3, 5]] and odd_scale.accepted() is not None
    assert stored("tflite.SOFTMAX", [x], TensorType(FLOAT32)).data.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("function", "exact", "low", "high", "bits", "result_bits", "error"),
    [
        (lambda x: fixed_point.exp(x, 5), np.exp, -31, 0, 5, 0, 3e-7),
        (fixed_point.one_over_one_plus, lambda x: 1 / (1 + x), 0, 0.999, 0, 0, 1e-8),
        (fixed_point.logistic, lambda x: 1 / (1 + np.exp(-x)), -15, 15, 4, 0, 3e-7),
        (fixed_point.tanh, np.tanh, -15, 15, 4, 0, 3e-7),
        (fixed_point.log, np.log, 1, 4000, 12, 5, 1e-6),
    ],
)
def test_the_fixed_point_functions_are_accurate(function, exact, low, high, bits, result_bits, error):
    x = np.rint(np.ldexp(np.linspace(low, high, 4001), 31 - bits)).astype(np.int64)
    assert np.abs(np.ldexp(function(x), result_bits - 31) - exact(np.ldexp(x, bits - 31))).max() < error


LAYER = """op: tflite.FULLY_CONNECTED
inputs:
  - {dtype: int8, quant: {scale: 0.5}, data: [[2]]}
  - {dtype: int8, shape: [3, 1], quant: %s, fill: 1}
  - {dtype: int32, data: [1, 2, 3]}
golden: {dtype: float32, data: reference}
"""


def test_scales_cycle_and_a_bias_takes_their_product(tmp_path):
    (tmp_path / "s.yaml").write_text(LAYER % "{scale: {cycle: [1, 4]}, axis: 0}")
    assert prepare(load([tmp_path / "s.yaml"])[0]).reference.outputs[0].data.tolist() == [[1.5, 8, 2.5]]


@pytest.mark.parametrize(
    "quant", ["{scale: {cycle: [1]}}", "{scale: {cycle: []}, axis: 0}", "{scale: {fill: 1}, axis: 0}"]
)
def test_a_cycle_of_scales_needs_values_and_an_axis(tmp_path, quant):
    (tmp_path / "s.yaml").write_text(LAYER % quant)
    with pytest.raises(InputError, match="scale"):
        load([tmp_path / "s.yaml"])
