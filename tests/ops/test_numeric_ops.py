"""The elementwise, matrix, normalisation and reduction ops: values, refusals, and what they carry."""

import numpy as np
import pytest
from draws import drawn_case

from vxcheck.errors import Rejected
from vxcheck.ir import registry
from vxcheck.ir.draw import Draw, Sample, as_graph, opset_for
from vxcheck.ir.value import Bound, Value
from vxcheck.reference.apply import Builder, bind
from vxcheck.reference.evaluate import evaluate
from vxcheck.runner.check import Checker, Options
from vxcheck.runner.task import Watch
from vxcheck.tensor.dtypes import FLOAT32
from vxcheck.tensor.tensor import Tensor

FAMILIES = """activation arithmetic batch_normalisation logic lp_norm_and_lrn matrix normalisation ranking reduction
scans softmax unary"""
OPS = [
    registry.versions(name)[-1]
    for name in registry.names()
    if registry.module_of(name) in [f"vxcheck.ops.onnx.{family}" for family in FAMILIES.split()]
]


def run(name, *inputs, opset=None, outputs=None, **attrs):
    opset = opset or registry.default_opset(name)
    tensors = [None if x is None else Tensor(np.asarray(x)) for x in inputs]
    graph, named = as_graph(registry.lookup(name, opset), Sample(tensors, attrs, outputs), opset)
    results = [value.tensor().data for value in evaluate(graph, named, bounds=True).outputs]
    return results if len(results) > 1 else results[0]


def inside(result, value):
    bound = value.bound or Bound(value.data, value.data)
    found = (result == value.data) | ((result != result) & (value.data != value.data))
    for low, high in ((bound.low, bound.high), *bound.also):
        found = found | ((low <= result) & (result <= high)) | ((result != result) & ((low != low) | (high != high)))
    return found | ((bound.low == -np.inf) & (bound.high == np.inf))


@pytest.mark.parametrize("op", OPS, ids=lambda op: op.name)
@np.errstate(all="ignore")
def test_the_bound_holds_any_result_of_inexact_operands(op):
    for seed in range(14):
        random, opset = np.random.default_rng(seed), opset_for(op)
        sample = op.draw(Draw(op, seed))
        graph, _ = as_graph(op, sample, opset)
        operands = [tensor and Value.of(tensor) for tensor in sample.inputs]
        floats = [value for value in operands if value and value.dtype is FLOAT32]
        if not floats or not all((np.abs(value.data) < 1e6).all() for value in floats):
            continue
        for value in floats[: 1 + seed % 3]:
            radius = random.choice([1e-4, 0.02]) * random.random((2, *value.shape))
            value.bound = Bound(value.data - radius[0], value.data + radius[1])

        def apply(values, bounds):
            call = bind(op, values, graph.nodes[0].attrs, len(graph.outputs), (), opset, None)  # noqa: B023
            return Builder(bounds).apply(call)

        bounded = apply(operands, True)
        for share in (0.001, 0.999, None, None):
            moved = list(operands)
            for i, value in enumerate(operands):
                if value and value.bound:
                    low, high, _ = value.bound
                    part = random.random(low.shape) if share is None else share
                    moved[i] = Value(np.clip(low + (high - low) * part, low, high), FLOAT32)
            for result, value in zip(apply(moved, False), bounded):
                assert inside(result.data, value).all(), (seed, share)


NORMS = [op.name for op in OPS if op.name.endswith("Normalization") and "Variance" not in op.name] + ["LRN"]


def torch_norm(torch, name, x, attrs):
    """By torch's own functions, with no adapter between."""
    functional, eps = torch.nn.functional, attrs.get("epsilon")
    if name == "BatchNormalization":
        return functional.batch_norm(x[0], x[3], x[4], x[1], x[2], bool(attrs["training_mode"]), eps=eps)
    if name == "GroupNormalization":
        return torch.group_norm(x[0], attrs["num_groups"], x[1], x[2], eps)
    if name == "InstanceNormalization":
        return functional.instance_norm(x[0], weight=x[1], bias=x[2], eps=eps)
    if name == "LpNormalization":
        return functional.normalize(x[0], attrs["p"], attrs["axis"])
    if name == "LRN":
        # torch's even window reaches further down, and ONNX's further up.
        settings = (attrs[key] for key in ("size", "alpha", "beta", "bias"))
        return functional.local_response_norm(x[0].flip(1), *settings).flip(1)
    norm = functional.layer_norm if name == "LayerNormalization" else functional.rms_norm
    return norm(x[0], x[0].shape[attrs["axis"] :], eps=eps) * x[1] + sum(x[2:])


@pytest.mark.parametrize("name", NORMS)
def test_norms_agree_with_torch_in_float64(name):
    torch = pytest.importorskip("torch")
    op, compared = registry.versions(name)[-1], 0
    for seed in range(60):
        sample = op.draw(Draw(op, seed))
        inputs = [tensor.real() for tensor in sample.inputs if tensor]
        attrs = op.with_defaults(as_graph(op, sample, opset_for(op))[0].nodes[0].attrs)
        try:
            want = torch_norm(torch, name, [torch.tensor(x) for x in inputs], attrs).numpy()
        except ValueError:
            continue  # torch refuses a variance of one value.
        np.testing.assert_allclose(run(name, *inputs, **attrs), want, rtol=1e-9, atol=1e-8)
        compared += 1
    assert compared > 40


@pytest.mark.parametrize("engine", ["onnxruntime", "torch"])
def test_float32_draws_are_within_the_bound_on_real_engines(engine):

    pytest.importorskip(engine)
    checker, passed = Checker(engine, Options()), 0
    checker.start(Watch())
    for op in OPS:
        for seed in range(8):
            case = drawn_case(registry.lookup(op.name, registry.default_opset(op.name)), seed)
            values = [tensor.real() for tensor in case.make_inputs().values() if tensor.dtype is FLOAT32]
            # The engines' own faults, at the ends of the range and on even windows, are in specs/faults.
            if (
                values
                and op.name != "LRN"
                and all(((x == 0) | (np.abs(np.log(np.abs(x) + 1e-99)) < 30)).all() for x in values)
            ):
                result = checker(case)
                assert result.status != "fail", result
                passed += result.status == "pass"
    assert passed > 200


def test_integers_stay_exact_past_2_to_the_53():
    big = np.array([2**62 + 1, -(2**62) - 3])
    assert run("Div", big, [3, 2]).tolist() == [(2**62 + 1) // 3, -(2**61) - 1]
    assert run("Mod", big, [10, 10]).tolist() == [(2**62 + 1) % 10, (-(2**62) - 3) % 10]
    assert run("Pow", [3, -1, 2], [39, -3, -1]).tolist() == [3**39, -1, 0]
    assert run("Shrink", big, bias=2.0).tolist() == [2**62 - 1, -(2**62) - 1]
    assert run("ReduceMean", [2**61 + 1, 2**61 + 4]).tolist() == [2**61 + 2]
    assert run("Gemm", [[2**60 + 1]], [[1]], [1], alpha=2.0, beta=-1.0).tolist() == [[2**61 + 1]]
    wide = np.full((40, 40), 2**31 - 1)
    assert (run("MatMul", wide, np.eye(40, dtype=np.int64) * (2**31 - 1)) == (2**31 - 1) ** 2).all()


def test_top_k_orders_unsigned_values_and_ties():
    values, indices = run("TopK", np.array([0, 255, 7, 255, 0], np.uint8), [4])
    assert (values.tolist(), indices.tolist()) == ([255, 255, 7, 0], [1, 3, 2, 0])


def test_unsorted_top_k_passes_in_any_order_but_not_with_crossed_indices():
    canonical = registry.lookup("TopK").canonical
    values = np.array([5.0, 7.0, 5.0], np.float32)
    assert [x.tolist() for x in canonical({"sorted": 0}, [values, np.array([3, 1, 0])])] == [[7, 5, 5], [1, 0, 3]]
    assert canonical({"sorted": 0}, [values, np.array([1, 3, 0])])[1].tolist() != [1, 0, 3]


ONES = np.ones((2, 3), np.float32)


@pytest.mark.parametrize(
    ("name", "inputs", "attrs", "message"),
    [
        ("Add", [ONES, ONES.T], {}, "do not broadcast"),
        ("Div", [[1], [0]], {}, "cannot be zero"),
        ("Mod", [ONES, ONES], {}, "fmod must be 1"),
        ("Clip", [ONES, ONES], {}, "min must be a scalar"),
        ("PRelu", [ONES[0], ONES], {}, "must broadcast to"),
        ("SwiGLU", [ONES, ONES[0]], {}, "one shape"),
        ("Softmax", [ONES], {"axis": 2}, "axis 2 is out of bounds"),
        ("MatMul", [ONES, ONES], {}, "inner sizes"),
        ("MatMul", [np.ones((10**6, 0)), np.ones((0, 10**6))], {}, "too many"),
        ("Gemm", [ONES, ONES.T, ONES], {}, "C of shape"),
        ("Gemm", [ONES[None], ONES.T], {}, "before opset 29"),
        ("Einsum", [ONES], {"equation": "ij,jk"}, "2 terms for 1"),
        ("GroupedMatMul", [ONES, ONES.T[None], [[0], [-1]]], {}, "from 0 to 0"),
        ("Det", [ONES], {}, "square"),
        ("GroupNormalization", [ONES, ONES[0], ONES[0]], {"num_groups": 2}, "must divide"),
        ("InstanceNormalization", [ONES[None], ONES[0], ONES[0]], {}, r"scale must have shape \[2\]"),
        ("ReduceSum", [ONES, [1, -1]], {}, "repeated axis"),
        ("ArgMax", [ONES[:0]], {}, "is empty"),
        ("TopK", [ONES, [4]], {}, "from 0 to 3"),
    ],
)
def test_invalid_operands_are_rejected_with_their_constraint(name, inputs, attrs, message):
    with pytest.raises(Rejected, match=message):
        run(name, *inputs, **attrs)


def test_blocks_join_up_under_broadcasting():
    random = np.random.default_rng(0)
    x, y = random.random((3, 1, 70, 101), np.float32), random.random((2, 1, 101), np.float32)
    wide = x.astype(np.float64)
    assert np.array_equal(run("Pow", x, y), (wide**y).astype(np.float32))
    for axis in range(4):
        want = np.exp(wide) / np.exp(wide).sum(axis, keepdims=True)
        np.testing.assert_allclose(run("Softmax", x, axis=axis), want, rtol=1e-7)
        np.testing.assert_allclose(run("ReduceL2", x, [axis], keepdims=0), np.linalg.norm(wide, axis=axis), rtol=1e-7)


def test_the_root_of_minus_infinity_follows_pow_for_any_shape_of_exponent():
    for exponent in (0.5, [0.5, 0.5]):
        assert run("Pow", [-np.inf, 4.0], exponent).tolist() == [np.inf, 2]


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize("distinct", [5, 30, 10**6])
@pytest.mark.parametrize("dtype", [np.float64, np.int32])
def test_a_few_top_values_are_the_first_of_a_stable_sort(largest, distinct, dtype):
    from vxcheck.ops.onnx.ranking import TopK

    for seed in range(20):
        x = np.random.default_rng(seed).integers(-distinct, distinct, (2, 30, 2)).astype(dtype)
        values, indices = TopK(x, np.array([4]), axis=1, largest=largest)
        assert np.array_equal(indices, np.argsort(-x if largest else x, 1, kind="stable")[:, :4])
        assert np.array_equal(values, np.take_along_axis(x, indices, 1))
