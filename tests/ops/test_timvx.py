"""The TIM-VX dialect: its suite, the outside corpus, and what must hold for every lowering."""

from pathlib import Path

import numpy as np
import pytest

from vxcheck.errors import Rejected
from vxcheck.ir import registry
from vxcheck.ir.draw import Draw, Sample, as_graph
from vxcheck.reference.evaluate import evaluate
from vxcheck.reference.lowering import lower
from vxcheck.spec.load import load
from vxcheck.spec.select import select
from vxcheck.spec.tolerance import AUTO
from vxcheck.tensor.dtypes import INT8, INT16, INT32
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType
from vxcheck.verdict.compare import mismatches
from vxcheck.verdict.trial import derived

SUITE = Path(__file__).parents[2] / "specs" / "timvx"
NAMES = [name for name in registry.names() if name.startswith("timvx.")]


def run(name, *arrays, outputs=None, declared=(), **attrs):
    """The outputs, with their bounds. Arrays are row-major."""
    inputs = [x if x is None or isinstance(x, Tensor) else Tensor(np.asarray(x)) for x in arrays]
    sample = Sample(inputs, attrs, outputs, declared)
    return evaluate(*as_graph(registry.lookup(f"timvx.{name}"), sample, 21), bounds=True).outputs


def ones(*shape_whcn, dtype=np.float32):
    return np.ones(shape_whcn[::-1], dtype)


def failures(results):
    return {name: result.findings or result.reason for name, result in results.items() if result.status != "pass"}


def test_the_suite_passes_and_covers_every_op(check):
    results = check(SUITE)
    assert not failures(results)
    assert len(results) >= 1000
    assert {node.op for case in select(load([SUITE])) for node in case.graph.nodes} == set(NAMES)


def test_the_definitions_hold_on_onnxruntime(check):
    pytest.importorskip("onnxruntime")
    assert not failures(check(SUITE / "definitions.yaml", "onnxruntime"))


@pytest.mark.parametrize("engine", ["reference", "onnxruntime"])
def test_the_corpus_passes(check, corpus, engine):
    if engine != "reference":
        pytest.importorskip(engine)
    results = check(corpus / "timvx", engine)
    assert len(results) == 319
    assert not failures(results)


@pytest.mark.parametrize("name", NAMES)
def test_a_lowering_never_reads_values(name):
    op = registry.lookup(name)
    for seed in range(3):
        graph, inputs = as_graph(op, op.draw(Draw(op, seed)), 21)
        direct = evaluate(graph, inputs, bounds=True)
        # Lowered for other values of the same types, it must still give these results. 0 is a valid index.
        blank = {key: Tensor(np.full_like(x.data, name == "timvx.Mod")) for key, x in inputs.items()}
        lowered = lower(direct.graph, blank)
        assert all("." not in node.op for node in lowered.nodes)
        for want, got in zip(direct.outputs, evaluate(lowered, inputs).outputs, strict=True):
            assert got.type == want.type
            assert not mismatches(got.tensor(), derived(want, AUTO, None, "reference", "output")).any()


@pytest.mark.parametrize(
    ("name", "arrays", "attrs", "words"),
    [
        ("Softmax", [ones(3, 2)], {"axis": 2}, "axis 2 is not an axis"),
        ("Conv2d", [ones(5, 4, 3, 1), ones(2, 2, 4, 6)], {}, "weight [2, 2, 4, 6] does not fit x [5, 4, 3, 1]"),
        ("Conv2d", [ones(5, 4, 3, 1), ones(2, 2, 3, 1)], {"multiplier": 2}, "need 6 kernels"),
        ("Conv2d", [ones(5, 4, 3, 1), ones(2, 2, 3, 6), ones(5)], {}, "bias must be [6]"),
        ("Conv2d", [ones(5, 4, 3, 1), ones(2, 2, 3, 6)], {"pad": [1, 1]}, "pad must have 4 entries"),
        ("Conv2d", [ones(5, 4, 3, 1), ones(2, 2, 3, 6)], {"stride": [0, 1]}, "stride must be at least 1"),
        ("GroupedConv2d", [ones(5, 4, 4, 1), ones(2, 2, 2, 6)], {}, "number of groups"),
        ("DeConv2d", [ones(5, 4, 4, 1), ones(2, 2, 4, 1)], {"group": 2}, "group must be 1 or"),
        ("Pool2d", [ones(4, 4, 1, 1)], {"type": "max"}, "give ksize and stride"),
        ("Pool1d", [ones(4, 1, 1)], {"type": "max", "ksize": 1, "stride": 2, "round_type": "ceiling"}, "wholly"),
        ("Resize1d", [ones(4, 1, 1)], {"type": "bilinear"}, "give a factor or a target size"),
        ("Slice", [ones(4, 3)], {"start": [2, 0], "length": [3, 1]}, "reach past the shape [4, 3]"),
        ("StridedSlice", [ones(4)], {"begin_dims": [0], "end_dims": [4], "stride_dims": [0]}, "stride cannot be 0"),
        ("Pad", [ones(2)], {"front_size": [2], "back_size": [0], "pad_mode": "reflect"}, "too small to mirror"),
        ("Pad", [ones(2)], {"front_size": [2**40], "back_size": [0], "pad_mode": "edge"}, "too large"),
        ("OneHot", [ones(2, dtype=np.int32)], {"depth": 2**40}, "too large"),
        ("Split", [ones(4, 3)], {"axis": 1, "slices": [2, 2]}, "add up to 3"),
        ("Stack", [ones(2), ones(2)], {"axis": 0, "input_cnt": 3}, "input_cnt is 3"),
        ("Reshape", [ones(4, 3)], {"target_shape": [5, 2]}, "differ in their elements"),
        ("Matmul", [ones(4, 3), ones(4, 3)], {}, "do not agree"),
        ("ReduceSum", [ones(4, 3)], {"axis": []}, "cannot be empty"),
        ("UnidirectionalSequenceLstm", [ones(2, 1, 1)], {}, "cannot be skipped"),
    ],
)
def test_an_invalid_case_is_refused_in_its_own_terms(name, arrays, attrs, words):
    with pytest.raises(Rejected) as refusal:
        run(name, *arrays, **attrs)
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("at", "want"), [(-2.5, 0), (-1.5, None), (-0.25, None), (0.5, 15), (3.75, 40), (4, None), (4.5, None), (5.5, 0)]
)
def test_roi_align_is_undefined_where_timvx_misreads_the_edge(at, want):
    sizes = {f"{side}_{name}": 1 for side in ("width", "height") for name in ("ratio", "sample_num")}
    image, roi = np.float32([[[[10, 20, 30, 40]]]]), np.float32([[at - 0.5, 0, at + 0.5, 1]])
    [y] = run("RoiAlign", image, roi, np.int32([0]), output_width=1, output_height=1, **sizes)
    assert (y.data.item() if y.undefined is None else None) == want


def test_top_k_puts_the_later_of_equal_values_first():
    assert run("Topk", np.float32([5, 9, 5, 7, 1]), k=4)[1].data.tolist() == [1, 3, 2, 0]


def test_matmul_ignores_adjoint():
    a = np.float32([[1, 2], [3, 4]])
    assert run("Matmul", a, a, adjoint_a=True, adjoint_b=True)[0].data.tolist() == [[7, 10], [15, 22]]


def test_plain_integers_saturate_in_their_own_type_or_fit_a_wider_one():
    a = np.array([100, -100, 3], np.int8)
    assert run("Add", a, a)[0].tensor().data.tolist() == [127, -128, 6]
    assert run("Add", a, a, declared=[TensorType(INT16)])[0].tensor().data.tolist() == [200, -200, 6]
    mixed = run("Sub", a, np.array([255], np.uint8))[0]
    assert (mixed.dtype, mixed.data.tolist()) == (INT16, [-155, -355, -252])
    large = np.array([2**53 + 1], np.int64)
    assert run("Add", large, np.array([1], np.int32))[0].data.tolist() == [2**53 + 2]


def test_cast_saturates_64_bit_integers():
    x = np.array([np.inf, -np.inf, np.nan, -2.9], np.float32)
    y = run("Cast", x, declared=[Tensor(np.zeros(4, np.int64)).type])[0]
    assert y.data.tolist() == [2**63 - 1, -(2**63), 0, -2]


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_a_whole_quotient_has_one_floor(dtype):
    y = run("FloorDiv", np.array([6, -6, 7], dtype), np.array([2], dtype))[0]
    assert [end.tolist() for end in y.span()] == [[3, -3, 3]] * 2


def test_the_first_of_equal_quantised_values_is_the_only_maximum():
    x = Tensor(np.array([[3, 7, 7, 1]], np.int8), Quant((float(np.float32(0.1)),)))
    assert [end.tolist() for end in run("ArgMax", x, axis=0)[0].span()] == [[1]] * 2
    declared = [TensorType(INT8, quant=x.quant), TensorType(INT32)]
    _, indices = run("MaxpoolWithArgmax2", x, ksize=[4, 1], stride=[1, 1], declared=declared)
    assert [end.tolist() for end in indices.span()] == [[[1]]] * 2


@pytest.mark.parametrize(("rule", "want"), [("half_even", 1), ("tflite_single", 1), ("tflite_double", 2)])
@pytest.mark.parametrize(
    ("name", "attrs"),
    [("Conv2d", {}), ("Conv2d", {"multiplier": 1}), ("DeConv2d", {"output_padding": [1, 0]}), ("FullyConnected", {})],
)
def test_a_fixed_point_rule_reaches_the_accumulator(name, attrs, rule, want):
    # The sum 5 times a quarter, rounded twice, goes to 2.
    unit, shape = Quant((1.0,)), (1, 1) if name == "FullyConnected" else (1, 1, 1, 1)
    x, weight = (Tensor(np.full(shape, n, np.int8), unit) for n in (1, 2))
    declared = [TensorType(INT8, quant=Quant((4.0,), rounding=rule))]
    y = run(name, x, weight, Tensor(np.array([3], np.int32), unit), declared=declared, **attrs)[0]
    assert y.tensor().data.flat[0] == want


def test_an_even_response_window_has_its_extra_element_at_the_end():
    x = np.array([3, 4, 0], np.float32)
    y = run("LocalResponseNormalization", x, size=2, alpha=1, beta=0.5, bias=0.0001, axis=0)[0]
    np.testing.assert_allclose(y.data, [0.6, 1, 0], rtol=1e-5)
