"""Quantised cases through the reference: named rules, and what `auto` accepts."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import rounding_oracle as oracle

from vxcheck.errors import InputError
from vxcheck.fuzz.draw_quantised import quantise_sample
from vxcheck.ir import registry
from vxcheck.ir.draw import Draw, as_graph, opset_for
from vxcheck.ir.graph import Graph, Node
from vxcheck.reference.evaluate import before_rounding, evaluate
from vxcheck.tensor.dtypes import INT4, INT8, INT16, INT32, INT64, UINT8
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType
from vxcheck.verdict.rounding import rules_that_reproduce

ROUNDING = Path(__file__).parents[2] / "specs" / "quantisation" / "rounding.yaml"
REAL_KERNELS = [rule for rule in oracle.RULES if rule not in ("toward_zero", "floor")]
f32 = oracle.f32


def tensor(values, dtype, scale, zero=0, axis=None, block=None):
    scales = tuple(map(f32, np.ravel(scale)))
    return Tensor(dtype.store(np.asarray(values)), Quant(scales, (zero,), axis, block))


def case(op, inputs, scale, zero=0, dtype=INT8, rule=None, **attrs):
    named = {f"x{i}": x for i, x in enumerate(inputs)}
    declaration = registry.lookup(op, 21)
    attrs = {key: declaration.convert_attribute(key, value, 21) for key, value in attrs.items()}
    out = TensorType(dtype, None, Quant((f32(scale),), (zero,), rounding=rule))
    return Graph((Node(op, tuple(named), ("y",), attrs),), tuple(named), ("y",), {"y": out}), named


def result(*arguments, **options):
    return evaluate(*case(*arguments, **options), bounds=True).outputs[0]


def passes(value, actual):
    bound = value.accepted()
    if bound is None:
        return actual == value.tensor().data
    return np.any([(low <= actual) & (actual <= high) for low, high in (bound[:2], *bound.also)], axis=0)


class Layer:
    """Five rows times weights for four channels, and the same sums as each op would be given them."""

    def __init__(self, seed, dtype=INT8, bias=INT32):
        r = np.random.default_rng(seed)
        reach, gain = (int(r.choice([4, 100])), 1) if dtype is INT8 else (30000, 256)
        self.dtype, self.zero = dtype, 3 * (dtype is INT8)
        self.x, self.w = r.integers(-reach, reach, (5, 6)), r.integers(-min(reach, 127), min(reach, 127), (4, 6))
        self.b = r.integers(-50, 50, 4)
        self.sums = (self.x - self.zero) @ self.w.T + self.b
        self.s_x, self.s_w = f32(r.choice([0.1, 0.5])), [f32(s) for s in (0.25, 0.5, 0.3, r.uniform(0.1, 1))]
        self.s_y = f32(self.s_x * 2.0 ** np.ceil(np.log2(np.abs(self.sums).max() / 200 / gain)))
        self.bias = tensor(self.b, bias, np.multiply(self.s_x, self.s_w), axis=0)

    def want(self, rule, wide=False):
        steps = [
            [oracle.requantise(int(a), self.s_x, s, self.s_y, rule, wide) for a, s in zip(row, self.s_w)]
            for row in self.sums
        ]
        return np.clip(np.array(steps) - self.zero, self.dtype.min, self.dtype.max)

    def case(self, op, rule=None):
        image, filters = self.x.reshape(5, 6, 1, 1), self.w.reshape(4, 6, 1, 1)
        x, w, axis, attrs = {
            "Conv": (image, filters, 0, {}),
            "ConvTranspose": (image, filters.swapaxes(0, 1), 1, {}),
            "Gemm": (self.x.T, self.w.T, 1, {"transA": 1}),
            "timvx.Conv2d": (image, filters, 0, {"padding": "valid"}),
            "timvx.DeConv2d": (image, filters, 0, {"stride": [1, 1], "output_padding": [0, 0]}),
            "timvx.FullyConnected": (self.x, self.w, 0, {"axis": 0}),
        }[op]
        inputs = [tensor(x, self.dtype, self.s_x, self.zero), tensor(w, INT8, self.s_w, axis=axis), self.bias]
        return case(op, inputs, self.s_y, -self.zero, self.dtype, rule, **attrs)

    def result(self, op, rule=None):
        return evaluate(*self.case(op, rule), bounds=True).outputs[0]


@pytest.mark.parametrize(
    "op", ["Conv", "ConvTranspose", "Gemm", "timvx.Conv2d", "timvx.DeConv2d", "timvx.FullyConnected"]
)
def test_named_rules_are_bit_exact_and_auto_accepts_them(op):
    for seed in range(12):
        layer = Layer(seed)
        free = layer.result(op)
        for rule in oracle.RULES:
            named, want = layer.result(op, rule), layer.want(rule).reshape(free.shape)
            assert named.tensor().data.tolist() == want.tolist()
            assert named.accepted() is None
            assert rule not in REAL_KERNELS or passes(free, want).all()


def test_auto_accepts_nothing_that_no_rule_gives():
    for seed in range(60):
        layer = Layer(seed)
        given, (low, high, _) = [layer.want(rule) for rule in REAL_KERNELS], layer.result("Gemm").accepted()
        steps = layer.sums * np.multiply(layer.s_x, layer.s_w) / layer.s_y
        clear = np.abs(steps * 16 - np.rint(steps * 16)) > 1e-2
        clear[:, :2] = steps[:, :2] % 1 != 0.5
        assert (low == np.min(given, 0))[clear].all() and (high == np.max(given, 0))[clear].all()


def test_auto_fails_truncation_and_a_bias_of_one_step():
    for seed in range(1, 20):
        layer = Layer(seed)
        value, right = layer.result("Gemm"), layer.want("half_even")
        if len(np.unique(layer.sums % 8)) > 4 and layer.s_y > layer.s_x:
            assert not passes(value, layer.want("floor")).all()
            assert not passes(value, layer.want("toward_zero")).all()
        assert not passes(value, right + 1).all() and not passes(value, right - 1).all()
        assert not passes(value, right + 2).any() and not passes(value, right - 2).any()


@pytest.mark.parametrize(("bias", "stated", "wide"), [(INT64, None, True), (INT32, None, False), (INT32, INT64, True)])
def test_int16_activations(bias, stated, wide):
    for seed in range(8):
        layer = Layer(seed, INT16, bias)
        for rule in oracle.TFLITE:
            graph, inputs = layer.case("Gemm", rule)
            got = evaluate(graph._replace(accumulator=stated), inputs).outputs[0].tensor().data
            assert got.tolist() == layer.want(rule, wide).tolist()
            assert passes(layer.result("Gemm"), got).all()


def test_a_large_bias_counts_exactly():
    # The bias's scale is the product rounded to float32, which is 30 counts off at this size.
    x, w = tensor([[1]], INT8, 0.1), tensor([[1]], INT8, 0.3)
    bias = tensor([2**31 - 2], INT32, f32(0.1) * f32(0.3))
    for rule in ("floor", "tflite_single"):
        want = oracle.requantise(2**31 - 1, f32(0.1), f32(0.3), 0.0625, rule)
        assert result("Gemm", [x, w, bias], 0.0625, dtype=INT32, rule=rule).tensor().data.item() == want


def test_grouped_transposed_convolution_takes_each_channels_scale():
    x, w = tensor([[[5], [10]]], INT8, 1), tensor([[[1], [1]], [[1], [1]]], INT8, [0.25, 0.125], axis=1)
    got = result("ConvTranspose", [x, w], 1, rule="tflite_double", group=2).tensor().data
    assert got.ravel().tolist() == [2, 1, 3, 1]


def test_tflite_pools_round_the_stored_mean():
    # The stored means are -125.5 and 2.5. Counted from the zero point, both ties would go up.
    x = tensor([[[-126, -125, 2, 3]]], INT8, 0.05, -128)
    y = result("AveragePool", [x], 0.05, -128, rule="tflite_double", kernel_shape=[2], strides=[2])
    assert y.tensor().data.ravel().tolist() == [-126, 3]


@pytest.mark.parametrize("rule", oracle.RULES)
def test_other_accumulators(rule):
    r = random.Random(rule)
    a, b = ([r.randint(-20, 20) for _ in range(24)] for _ in range(2))
    s_a, s_b, s_y = f32(0.3), 0.25, f32(0.3) * 4
    x, y = tensor(np.add(a, 5), INT8, s_a, 5), tensor(b, INT8, s_b)
    pairs = x._replace(data=x.data.reshape(1, 1, 4, 6))

    def check(op, inputs, want, scale=s_y, **attrs):
        assert result(op, inputs, scale, rule=rule, **attrs).tensor().data.ravel().tolist() == want
        free = result(op, inputs, scale, **attrs)
        assert rule not in REAL_KERNELS or passes(free, np.reshape(want, free.shape)).all()

    sums = [sum(a[i : i + 6]) for i in range(0, 24, 6)]
    means = [oracle.requantise(n, s_a, 1, s_a, rule, terms=6) for n in sums]
    last = Tensor(np.array([3]))
    check("Mul", [x, y], [oracle.requantise(i * j, s_a, s_b, s_y, rule) for i, j in zip(a, b)])
    check("Flatten", [pairs], [oracle.requantise(i, s_a, 1, s_y, rule) for i in a])
    check("Relu", [x], [oracle.requantise(max(i, 0), s_a, 1, s_y, rule) for i in a])
    check("LeakyRelu", [x], [oracle.requantise(i, s_a, 0.5 if i < 0 else 1, s_y, rule) for i in a], alpha=0.5)
    both = [oracle.requantise(i, s, 1, s_y, rule) for values, s in ((a, s_a), (b, s_b)) for i in values]
    check("Concat", [x, y], both, axis=0)
    check("ReduceSum", [pairs, last], [oracle.requantise(n, s_a, 1, s_y, rule) for n in sums])
    check("ReduceMean", [pairs, last], means, s_a)
    if rule.startswith("tflite"):
        means = [oracle.requantise(n, s_a, 1, s_a, "half_away", terms=6) for n in sums]
    check("AveragePool", [pairs], means, s_a, kernel_shape=[1, 6])
    if rule in oracle.SUM_RULES:
        for op, sign in (("Add", 1), ("Sub", -1), ("timvx.Add", 1)):
            check(op, [x, y], [oracle.add(i, s_a, j, s_b, 0.5, rule, sign) for i, j in zip(a, b)], 0.5)


def test_a_rule_with_no_meaning_is_an_error():
    x, w = tensor([[1, 2, 3, 4]], INT8, 0.5), tensor([[1], [2], [3], [4]], INT8, 0.5)
    blocks = tensor(w.data, INT4, [0.5, 0.25], axis=0, block=2)
    for op, inputs, rule, reason in [
        ("Sigmoid", [x], "tflite_double", "no integer accumulator"),
        ("Add", [x, x], "xnnpack_fp32", "no kernel adds"),
        ("MatMul", [x, blocks], "tflite_single", "with one scale"),
        ("MatMul", [x, Tensor(np.ones((4, 1), np.float32))], "xnnpack_rndnu", "no integer accumulator"),
        ("Gemm", [x, w, tensor([3], INT32, 0.3)], "tflite_double", "bias is not stored"),
    ]:
        with pytest.raises(InputError, match=f"{rule}.*{reason}.*use one of half_even"):
            result(op, inputs, 1, rule=rule)
    assert result("MatMul", [x, blocks], 1, rule="floor").tensor().data.item() == 4  # 1.25 + 3.125


@pytest.mark.parametrize("dtype", [INT4, UINT8, INT16, INT32])
def test_moving_between_equal_quantisations_is_exact(dtype):
    values = np.random.default_rng(0).integers(dtype.min, dtype.max, (6, 7), endpoint=True)
    for op, attrs in (("Transpose", {}), ("Flatten", {}), ("timvx.Transpose", {"perm": [1, 0]})):
        low, high, also = result(op, [tensor(values, dtype, 0.37, 1)], 0.37, 1, dtype, **attrs).accepted()
        assert low.tolist() == high.tolist() == (values if op == "Flatten" else values.T).tolist() and not also


def test_a_float_bias_is_not_rounded_to_coarse_counts():
    x, w = tensor([[1], [2], [3]], INT8, 1), tensor([[1]], INT8, 1)
    low, high, _ = result("Gemm", [x, w, Tensor(np.float32([0.3]))], 0.25).accepted()
    assert low.ravel().tolist() == high.ravel().tolist() == [5, 9, 13]


def test_large_tensors_are_bounded_as_small_ones():
    x = np.random.default_rng(0).integers(-128, 128, (2, 3, 100, 170))
    whole = result("Identity", [tensor(x, INT8, [0.3, 0.25, 1], axis=1)], 1).accepted()
    part = result("Identity", [tensor(x[:, :, -9:], INT8, [0.3, 0.25, 1], axis=1)], 1).accepted()
    assert (whole.low[:, :, -9:] == part.low).all() and (whole.high[:, :, -9:] == part.high).all()


def test_a_jump_that_float32_dequantising_crosses():
    # 10 * float32(0.1) is just over 1, and is 1 in float32.
    value = result("Ceil", [tensor([10, 15], INT8, 0.1)], 0.125)
    assert value.tensor().data.tolist() == [16, 16]
    assert [passes(value, np.array([n, n])).tolist() for n in (8, 12, 16)] == [[True, False], [False] * 2, [True] * 2]


def chain(first=None, second=None):
    """x / 4, which may round either way, then times 8."""
    nodes = (Node("Identity", ("x",), ("h",)), Node("Mul", ("h", "k"), ("y",)))
    inputs = {"x": tensor([4, 10, 5, -6], INT8, 0.25), "k": tensor(8, INT8, 1)}
    types = {name: TensorType(INT8, None, Quant((1.0,), rounding=r)) for name, r in (("h", first), ("y", second))}
    return Graph(nodes, tuple(inputs), ("y",), types), inputs


@pytest.mark.parametrize("last", [None, "tflite_double"])
def test_an_intermediates_bound_is_carried(last):
    low, high, _ = evaluate(*chain(None, last), bounds=True).outputs[0].accepted()
    assert (low.tolist(), high.tolist()) == ([8, 16, 8, -16], [8, 24, 16, -8])
    pinned = evaluate(*chain("half_up", last), bounds=True).outputs[0]
    assert passes(pinned, np.array([8, 24, 8, -8])).all() and not passes(pinned, np.array([9, 16, 16, -16])).any()


def test_naming_the_rule():
    layer = Layer(1)
    for rule in oracle.RULES:
        actual = layer.want(rule).astype(np.int8)
        same = [other for other in oracle.RULES if (layer.want(other) == actual).all()]
        assert rules_that_reproduce(*layer.case("Gemm"), "y", actual) == same
    assert rules_that_reproduce(*layer.case("Gemm"), "y", actual // 2) == []
    assert rules_that_reproduce(*layer.case("Gemm"), "y", actual.T) == []
    assert rules_that_reproduce(*chain(), "y", np.array([8, 24, 16, -16], np.int8)) == ["tflite_double"]


def test_naming_the_rule_of_ops_on_stored_values():
    def plain(op, *arrays):
        inputs = {f"x{i}": Tensor(np.asarray(x)) for i, x in enumerate(arrays)}
        return Graph((Node(op, tuple(inputs), ("y",)),), tuple(inputs), ("y",)), inputs

    zero, one, quarter = np.int8(0), np.float32(1), np.float32(0.25)
    sums, double = np.int8([5, 10, -6, -10]), np.int8([2, 3, -2, -3])
    for op, shape in (("QLinearMatMul", (-1, 1)), ("QLinearConv", (-1, 1, 1, 1))):
        graph, inputs = plain(op, sums.reshape(shape), one, zero, np.int8(1).reshape(shape), quarter, zero, one, zero)
        assert rules_that_reproduce(graph, inputs, "y", double.reshape(shape)) == ["tflite_double"]
        named = graph._replace(types={"y": TensorType(INT8, None, Quant((1.0,), rounding="tflite_double"))})
        assert evaluate(named, inputs).outputs[0].tensor().data.ravel().tolist() == double.tolist()
    graph, inputs = plain("QuantizeLinear", np.float32([0.5, -0.5, 0.3]), one, zero)
    assert rules_that_reproduce(graph, inputs, "y", np.int8([1, -1, 0])) == ["half_away"]


def test_the_shipped_cases_tell_every_rule_apart():
    import yaml

    goldens = {}
    for each in yaml.safe_load(ROUNDING.read_text())["cases"]:
        (a, b), out = each["inputs"], each["golden"]["quant"]
        rule, scales = out.get("rounding", "half_even"), b["quant"]["scale"]
        if each["op"] == "Add":
            want = [oracle.add(x, a["quant"]["scale"], y, scales, 1, rule) for x, y in zip(a["data"], b["data"])]
        else:
            want = [oracle.requantise(x, 1, s, out["scale"], rule) for x in a["data"] for s in scales]
        assert each["golden"]["data"] == want
        goldens.setdefault(each["op"], set()).add(tuple(want))
    assert {op: len(found) for op, found in goldens.items()} == {"Conv": 11, "MatMul": 11, "Add": 9}


def drawn(name, seeds):
    op = registry.lookup(name, registry.default_opset(name))
    for seed in range(seeds):
        d = Draw(op, seed)
        if sample := quantise_sample(d, op.draw(d)):
            yield as_graph(op, sample, opset_for(op))


@pytest.mark.parametrize("name", registry.names())
def test_quantised_draws_are_valid_for_every_op(name):
    for graph, inputs in drawn(name, 3):
        assert any(x.quant for x in inputs.values())
        for value in evaluate(graph, inputs, bounds=True).outputs:
            assert not value.quantised or passes(value, value.tensor().data).all()


@pytest.mark.parametrize("name", ["Conv", "ConvTranspose", "timvx.Conv2d", "timvx.FullyConnected"])
def test_drawn_layers_are_as_converters_make_them(name):
    seen = {"per channel": 0, "bias": 0, "ties": 0, "saturation": 0}
    for graph, inputs in drawn(name, 50):
        evaluation = evaluate(graph, inputs)
        pending, stored = before_rounding(evaluation, "output_0"), evaluation.outputs[0].tensor()
        if not stored.data.size:
            continue
        assert not pending.refusal("tflite_double")
        saturated = np.abs(pending.real - stored.real()) > pending.scale
        seen["per channel"] += len(inputs["input_1"].quant.scale) > 1
        seen["bias"] += "input_2" in inputs
        seen["ties"] += (pending.value("half_up") != pending.value("half_even")).any()
        seen["saturation"] += saturated.any()
    assert min(seen.values()) >= 2, seen


def test_a_rule_leaves_the_lowering_alone():
    from vxcheck.reference.lowering import lower

    graph, inputs = case("Sqrt", [tensor([-4, 25], INT8, 0.25)], 1, 7, rule="half_up")
    settled = evaluate(graph, inputs).graph
    plain = {name: Tensor(x.data) for name, x in inputs.items()}
    unnamed = settled.types["y"]._replace(quant=replace(settled.types["y"].quant, rounding=None))
    for each in (settled, settled._replace(types={**settled.types, "y": unnamed})):
        # NaN is the zero point, and 2.5 goes to even.
        assert evaluate(lower(each, inputs), plain).outputs[0].tensor().data.tolist() == [7, 9]
