"""Cutting a large call into blocks changes no result and no verdict. Tiny blocks make every drawn case a large one."""

import tracemalloc

import numpy as np
import pytest

from vxcheck.bounds.intervals import own_radius
from vxcheck.errors import Rejected
from vxcheck.ir import blocks, registry
from vxcheck.ir.call import Block
from vxcheck.ir.draw import Draw, as_graph, opset_for
from vxcheck.ir.graph import Graph, Node
from vxcheck.ir.profile import Clause, Profile
from vxcheck.ir.value import Value
from vxcheck.reference.apply import Builder
from vxcheck.reference.blocked import Blocked
from vxcheck.reference.evaluate import bind_node, evaluate
from vxcheck.spec import profile
from vxcheck.spec.load import load
from vxcheck.spec.write import case_of
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict import screen as screening
from vxcheck.verdict.judge import judge
from vxcheck.verdict.screen import screen
from vxcheck.verdict.trial import BlockedTarget, prepare, targets, with_profile

OPS = [op for name in registry.names() for op in registry.versions(name)]
each_split = pytest.mark.parametrize("op", [op for op in OPS if op.split], ids=lambda op: f"{op.name}-{op.since}")


def draws(op, count):
    return (as_graph(op, op.draw(Draw(op, seed)), opset_for(op)) for seed in range(count))


def cut_finely(patch, inputs):
    patch.setattr(blocks, "BLOCK", max(1, max(tensor.data.size for tensor in inputs.values()) // 3))
    patch.setattr(blocks, "FEWEST", 0)


def assert_same_steps(cut, whole):
    assert np.array_equal(cut.tensor().data, whole.tensor().data) and np.array_equal(cut.data, whole.data)
    assert (cut.steps is None) == (whole.steps is None)
    assert not whole.steps or np.array_equal(cut.steps.hull(), whole.steps.hull())


def normal(*shape, dtype=np.float32):
    return Tensor(np.random.default_rng(shape).standard_normal(shape).astype(dtype))


def graph_of(name, inputs, **attrs):
    types = {key: tensor.type for key, tensor in inputs.items()}
    return Graph((Node(name, tuple(inputs), ("y",), attrs),), tuple(inputs), ("y",), types, opset=23)


def judged(graph, inputs, output):
    trial = prepare(case_of("large", graph, inputs, {"y": "reference"}))
    (target,) = targets(trial)
    return target, judge(trial, [target], [output], explain=False)[0][0]


@each_split
def test_blocks_give_the_results_and_the_intervals_of_the_whole(op):
    for graph, inputs in draws(op, 40 if "Attention" in op.name else 6):
        whole = evaluate(graph, inputs, True).outputs
        with pytest.MonkeyPatch.context() as patch:
            cut_finely(patch, inputs)
            for cut, value in zip(evaluate(graph, inputs, True).outputs, whole, strict=True):
                assert cut.type == value.type
                if value.quantised:
                    assert_same_steps(cut, value)
                    continue
                if value.dtype.is_integer and value.bound:
                    assert np.array_equal(cut.accepted().hull(), value.accepted().hull())
                size = np.abs(np.nan_to_num(value.data * 1.0, posinf=0, neginf=0)).max(initial=0)
                np.testing.assert_allclose(cut.data, value.data, rtol=1e-12, atol=1e-13 * size)
                ours, theirs = cut.accepted(), value.accepted()
                assert (ours is None) == (theirs is None)
                if ours and value.dtype.bits == 32:
                    # A product's drift is sampled in each block.
                    with np.errstate(all="ignore"):
                        widths = [np.broadcast_to(b.high - b.low, value.shape) for b in (ours, theirs)]
                    np.testing.assert_allclose(*widths, rtol=0.3 * (op.weights is not None), atol=3e-7 * size)


@pytest.mark.parametrize("name", ["default", "tflite"])
def test_blocks_give_the_steps_of_the_shipped_quantised_cases(name):
    cases = [case for case in load(["builtin:quantisation", "builtin:tflite"]) if not case.rejected]
    were_cut = 0
    for case in cases[::5]:
        case = with_profile(case, profile.load(name))
        whole = prepare(case)
        with pytest.MonkeyPatch.context() as patch:
            cut_finely(patch, whole.inputs)
            for cut, value in zip(prepare(case).reference.outputs, whole.reference.outputs):
                if value.quantised:
                    assert_same_steps(cut, value)
                    were_cut += type(cut) is not type(value)
    assert were_cut > 40


@each_split
def test_blocks_refuse_operands_that_do_not_fit(op):
    for seed, (graph, inputs) in enumerate(draws(op, 6)):
        name = list(inputs)[seed % len(inputs)]
        data = inputs[name].data
        if data.ndim:
            inputs[name] = Tensor(np.concatenate([data, data], seed // 2 % data.ndim))

        def outcome(graph=graph, inputs=inputs):
            try:
                return [value.tensor().shape for value in evaluate(graph, inputs).outputs]
            except Rejected as error:
                return str(error)

        whole = outcome()
        with pytest.MonkeyPatch.context() as patch:
            cut_finely(patch, inputs)
            assert outcome() == whole


@pytest.mark.parametrize("op", [op for op in OPS if op.floor], ids=lambda op: f"{op.name}-{op.since}")
@pytest.mark.parametrize("name", ["default", "lenient"])
def test_a_floor_is_never_above_its_rule(op, name):
    compared = 0
    for graph, inputs in draws(op, 40):
        graph = graph._replace(profile=profile.load(name))
        call, _ = bind_node(graph, graph.nodes[0], {key: Value.of(tensor) for key, tensor in inputs.items()})
        if "Attention" in op.name:
            call.block = Block(tuple(slice(0, n) for n in op.split(call).grid), op.split(call).grid)
        with np.errstate(all="ignore"):
            result = Builder().apply(call)[0]
            if result.dtype.is_float and result.data.size and np.isfinite(result.data).all():
                compared += 1
                floor = op.floor(call)
                radius = op.error(call)[0] if op.name.startswith("Layer") else own_radius(call)
                radius = np.asarray(0 if radius is None else radius)
                assert (floor <= radius * 1.000001 + 2e-16 * np.abs(result.data)).all()
    assert compared > 5


LAYERS = {
    "Gelu": ({"x": normal(60, 70)}, {}),
    "Softmax": ({"x": normal(40, 300)}, {}),
    "LayerNormalization": ({"x": normal(40, 300), "scale": normal(300)}, {}),
    "MatMul": ({"a": normal(50, 30), "b": normal(30, 70)}, {}),
    "Conv": ({"x": normal(6, 3, 9, 9), "w": normal(4, 3, 3, 3)}, {}),
    "Attention": (dict.fromkeys("qkv", normal(2, 2, 40, 8)), {"is_causal": 1}),
    "Einsum": ({"a": normal(3, 50, 30), "b": normal(3, 40, 30)}, {"equation": "hqd,hkd->hqk"}),
    "tflite.SOFTMAX": ({"x": normal(40, 300)}, {"beta": 0.3}),
    "microsoft.BiasGelu": ({"x": normal(60, 70), "b": normal(70)}, {}),
    "microsoft.SkipLayerNormalization": ({"x": normal(40, 300), "skip": normal(40, 300), "g": normal(300)}, {}),
    "Sigmoid": ({"x": normal(60, 70, dtype=np.float16)}, {}),
}


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("change", ["none", "ulp", "one at its limit", "one past its limit", "nan", "all near a limit"])
def test_a_large_output_gets_the_verdict_of_a_small_one(name, change, monkeypatch):
    inputs, attrs = LAYERS[name]
    graph = graph_of(name, inputs, **attrs)
    value = evaluate(graph, inputs, True).values["y"]
    output, high = value.tensor().data.copy(), value.dtype.store(value.accepted().high)
    if change == "ulp":
        output.flat[::7] = np.minimum(np.nextafter(output, np.inf), high).flat[::7]
    elif change == "all near a limit":
        output = value.dtype.store(value.data + 0.7 * (high - value.data))
    elif change != "none":
        output.flat[-5] = {"one at its limit": high, "nan": high * np.nan}.get(change, high + 3 * (high - output)).flat[
            -5
        ]
    _, small = judged(graph, inputs, output)
    cut_finely(monkeypatch, inputs)
    target, large = judged(graph, inputs, output)
    assert isinstance(target, BlockedTarget)
    assert (large.passed, large.mismatched, large.differing) == (small.passed, small.mismatched, small.differing)
    assert (large.max_ulp, large.max_abs) == (small.max_ulp, pytest.approx(small.max_abs))
    assert (screen(output, target.value, "y") is not None) == small.passed
    assert small.passed or change not in ("none", "ulp", "one at its limit")


def passed_cheaply(patch, graph, inputs, output):
    """Whether the first block passes without its intervals. A second check would hide a wrong pass from the verdict."""
    found, cheaply = [], screening._cheaply
    patch.setattr(screening, "_cheaply", lambda *arguments: found.append(part := cheaply(*arguments)) or part)
    patch.setattr("vxcheck.tensor.tiles.on_all_cores", map)
    cut_finely(patch, inputs)
    value = evaluate(graph, inputs, True).values["y"]
    value.blocks.boxes = value.blocks.boxes[:1]
    patch.setattr(screening, "why_inconclusive", lambda *arguments, **options: "stop here")
    screen(output, value, "y")
    return any(found)


SATURATED = {"Tanh": ({"x": Tensor(np.full((60, 70), 20, np.float32))}, {})}
SATURATED["Softplus"] = {"x": Tensor(np.full((60, 70), -30, np.float32))}, {}


@pytest.mark.parametrize("name", [*LAYERS, *SATURATED])
@pytest.mark.parametrize("end", ["low", "high"])
@pytest.mark.parametrize("rules", [{}, {"ulp": 0}, {"store": "truncate"}, {"intermediates": "narrow"}], ids=str)
def test_the_cheap_radius_passes_nothing_outside_an_interval(name, end, rules):
    inputs, attrs = (LAYERS | SATURATED)[name]
    graph = graph_of(name, inputs, **attrs)._replace(profile=Profile("p", (Clause((), (), rules),)))
    value = evaluate(graph, inputs, True).values["y"]
    limit = value.dtype.store(getattr(value.accepted(), end))
    outside = np.nextafter(limit, limit.dtype.type(np.inf if end == "high" else -np.inf))
    for place in range(3):
        output = value.tensor().data.copy()
        output.flat[place] = outside.flat[place]
        with pytest.MonkeyPatch.context() as patch:
            assert not passed_cheaply(patch, graph, inputs, output)


@pytest.mark.parametrize("name", [name for name in LAYERS if name != "Sigmoid"])
def test_a_usual_error_passes_cheaply_and_is_reported_in_its_place(name, monkeypatch):
    inputs, attrs = LAYERS[name]
    graph = graph_of(name, inputs, **attrs)
    output = evaluate(graph, inputs).values["y"].tensor().data.copy()
    output.flat[[0, -1]] = np.nextafter(output, 0).flat[[0, -1]]
    _, small = judged(graph, inputs, output)
    with pytest.MonkeyPatch.context() as patch:
        assert passed_cheaply(patch, graph, inputs, output)
    cut_finely(monkeypatch, inputs)
    _, large = judged(graph, inputs, output)
    assert large.passed and large.bound_used > 0
    assert (large.worst[0].index, large.worst[0].got) == (small.worst[0].index, small.worst[0].got)


def test_a_large_output_of_the_wrong_shape_or_dtype_fails(monkeypatch):
    inputs = {"x": Tensor(np.ones((60, 70), np.float32))}
    cut_finely(monkeypatch, inputs)
    for output in (np.ones((61, 70), np.float32), np.ones((60, 70), np.float64)):
        target, stats = judged(graph_of("Sqrt", inputs), inputs, output)
        assert isinstance(target, BlockedTarget) and not stats.passed and stats.problem


@pytest.mark.parametrize(
    ("keys", "change", "passed"),
    [
        ("tolerance: exact", "ulp", False),
        ("tolerance: {abs: 9}", "edge", True),
        ("margin: 1", "edge", True),
        ("tolerance: auto", "edge", False),
        ("tolerance: auto", "missing", False),
    ],
)
def test_a_large_output_keeps_its_tolerance_and_margin(write, keys, change, passed):
    spec = f"op: Exp\ninputs: [{{shape: [800, 700], random: uniform}}]\ngolden: reference\n{keys}"
    trial = prepare(load([write(spec)])[0])
    output = trial.reference.outputs[0].tensor().data.copy()
    output[0, 0] = np.nextafter(output[0, 0], 9) if change == "ulp" else 9
    (stats,), _ = judge(trial, targets(trial), [None if change == "missing" else output], explain=False)
    assert isinstance(trial.reference.outputs[0], Blocked) and stats.passed == passed


def test_a_large_output_that_zeros_would_pass_is_inconclusive(monkeypatch):
    x = np.tile(np.float32([1e8, 1, -1e8, 1]), (64, 8))
    inputs = {"x": Tensor(x), "axes": Tensor(np.int64([1]))}
    cut_finely(monkeypatch, inputs)
    target, stats = judged(graph_of("ReduceSum", inputs), inputs, np.full((64, 1), 15, np.float32))
    assert isinstance(target, BlockedTarget) and "zeros would pass" in stats.inconclusive


@pytest.mark.parametrize("after", ["Relu", None])
def test_attention_never_holds_all_its_scores(after, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK", 1 << 12)
    inputs = dict.fromkeys("qkv", normal(1, 1, 600, 2))
    graph = graph_of("Attention", inputs)
    if after:
        graph = graph._replace(nodes=(*graph.nodes, Node(after, ("y",), ("z",), {})), outputs=("z",))
    evaluate(graph, inputs)
    tracemalloc.start()
    monkeypatch.setattr("vxcheck.tensor.tiles.keep_heap", lambda: None)
    monkeypatch.setattr("vxcheck.tensor.tiles.cores", lambda: 1)
    (value,) = evaluate(graph, inputs, True).outputs
    assert isinstance(value, Blocked) == (after is None) and value.accepted()
    if after:
        value.copies.at(np.arange(8))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 600 * 600 * 8
