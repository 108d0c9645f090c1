"""Errors that each lie in their interval must also look like rounding as a whole, and a pass must mean something."""

import networks
import numpy as np
import pytest
from single_op import apply

from vxcheck.bounds import noise, whole
from vxcheck.ir.graph import Graph, Node
from vxcheck.ir.value import Bound
from vxcheck.reference.evaluate import evaluate
from vxcheck.spec.tolerance import AUTO
from vxcheck.tensor.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT8
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType
from vxcheck.verdict.compare import compare
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.trial import derived


def judged(output, value):
    dtype, _, quant = value.type
    return compare(Tensor(dtype.store(output), quant), derived(value, AUTO, None, "reference", ""))


def normal(*shape, seed=0, dtype=FLOAT32):
    return dtype.store(np.random.default_rng([seed, *shape]).standard_normal(shape))


def serial_product(a, b):
    return np.add.accumulate(a[:, None] * b.T, -1)[..., -1]


@pytest.mark.parametrize("length", [8, 100, 3000])
@pytest.mark.parametrize("offset", [0, 2])
def test_the_model_of_a_serial_sum_is_within_a_quarter_of_a_real_one(length, offset):
    a, b = normal(40, length) + offset, normal(length, 40) + offset
    exact, norm = a.astype(float) @ b, np.sqrt(a.astype(float) ** 2 @ b**2)
    ratio = (serial_product(a, b) - exact) / noise.serial_sum(FLOAT32.unit, length, exact, norm)
    assert 0.75 < np.sqrt(np.mean(ratio**2)) < 1.1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda exact, error: exact + error, ""),
        (lambda exact, error: exact + 2 * error, "their RMS"),
        (lambda exact, error: exact + 0.7 * error.std(), "upward bias"),
        (lambda exact, error: exact - 0.7 * error.std(), "downward bias"),
        (lambda exact, error: exact + 0.7 * error.std() * np.sign(exact), "away from zero"),
        (lambda exact, error: exact - 0.7 * error.std() * np.sign(exact), "toward zero"),
    ],
)
def test_a_serial_loop_passes_and_twice_its_error_or_a_bias_fails(change, words):
    a, b = normal(48, 500), normal(500, 48)
    exact = a.astype(float) @ b
    stats = judged(change(exact, serial_product(a, b) - exact), apply("MatMul", a, b)[0])
    assert (stats.mismatched, stats.passed) == (0, not words) and words in stats.problem


def test_limits_hold_noise_like_the_copies_and_no_more():
    random, signs = np.random.default_rng(0), np.resize([1, -1], 400)

    def averages(size=1.0, shift=0.0):
        return whole.averages(size * random.standard_normal(400) + shift, signs)

    for _ in range(200):
        most = whole.limits([averages() for _ in range(12)], whole.Averages(0, 0, 0), 400)
        assert not whole.excess(averages(), most)
        assert whole.excess(averages(2), most) and whole.excess(averages(1, 1), most)


@pytest.mark.parametrize("name", ["Exp", "Tanh", "Sigmoid", "Gelu", "Swish"])
@pytest.mark.parametrize("dtype", [FLOAT16, BFLOAT16], ids=str)
def test_a_narrow_function_may_round_but_not_truncate(name, dtype):
    x = normal(2000, dtype=dtype)
    value, exact = apply(name, x)[0], apply(name, x.astype(float))[0].data
    assert judged(exact.astype(np.float32), value).passed and not judged(dtype.truncate(exact), value).passed


def test_a_softmax_scale_that_is_two_percent_off_fails_in_bfloat16():
    q, k, v = (normal(1, 2, 100, 64, seed=seed, dtype=BFLOAT16) for seed in range(3))
    for scale, passed in ((0.125, True), (0.1275, False)):
        output = apply("Attention", *(x.astype(float) for x in (q, k, v)), scale=scale)[0].data
        assert judged(output, apply("Attention", q, k, v)[0]).passed == passed


@pytest.mark.parametrize("build", [networks.convolutions, networks.dense, networks.attention])
def test_a_deep_narrow_graph_passes_unrounded_and_fails_with_a_gain(build):
    graph, inputs = build(BFLOAT16, 4)
    value = evaluate(graph, inputs, bounds=True).outputs[0]
    exact = evaluate(graph, {name: Tensor(x.real()) for name, x in inputs.items()}).outputs[0].data
    stats = judged(exact, value)
    assert stats.passed and not stats.inconclusive and not judged(exact * 1.05, value).passed


def chain(op, depth, inputs, types):
    nodes = tuple(Node(op, (f"x{i}", f"w{i}"), (f"x{i + 1}",)) for i in range(depth))
    return evaluate(Graph(nodes, tuple(inputs), nodes[-1].outputs, types), inputs, bounds=True).outputs[0]


def test_a_dialects_graph_gets_the_bound_of_the_same_onnx_one():
    inputs = {"x0": Tensor(normal(8, 32))} | {f"w{i}": Tensor(normal(32, 32, seed=i) / 5) for i in range(12)}
    own, other = (chain(op, 12, inputs, {}).accepted() for op in ("MatMul", "timvx.Matmul"))
    assert 0.5 < np.median((own.high - own.low) / (other.high - other.low)) < 2


def test_a_deep_quantised_graph_passes_by_another_rule_and_fails_as_zeros():
    def codes(*shape, seed, scale):
        return Tensor(np.rint(normal(*shape, seed=seed) * 30).clip(-127, 127).astype(np.int8), Quant((scale,)))

    inputs = {"x0": codes(8, 64, seed=9, scale=0.03)} | {f"w{i}": codes(64, 64, seed=i, scale=2**-8) for i in range(7)}
    value, other = (
        chain(
            "MatMul", 7, inputs, {f"x{i}": TensorType(INT8, None, Quant((0.03,), rounding=rule)) for i in range(1, 8)}
        )
        for rule in (None, "tflite_double")
    )
    stats = judged(other.tensor().data, value)
    assert stats.passed and stats.differing and not stats.inconclusive
    assert not judged(np.zeros(value.shape), value).passed


def test_a_pass_that_zeros_would_share_is_inconclusive(check, write):
    spec = (
        "op: ReduceSum\ninputs: [[[1.0e+8, 3, -1.0e+8], [1.0e+8, 2, -1.0e+8], [$x, 0, 0]], [1]]\nmatrix: {x: [0, 7]}\n"
    )
    kernel = write("def ReduceSum(x, axes): return x.astype('d').sum(1, keepdims=True).astype('f')", "k.py")
    vague, clear = check(spec + "golden: reference", f"python:{kernel}").values()
    assert (vague.status, clear.status) == ("inconclusive", "pass")
    assert "zeros would pass too" in vague.reason and "state a tolerance" in vague.reason


@pytest.mark.parametrize(
    ("values", "radii", "counted", "zero_point", "reason"),
    [
        ([2, -2, 2], [4, 4, 4], None, None, "about 2 times the result"),
        ([2, 2, 2], [2, 2, 2], None, None, "about 1 times the result"),
        ([-2, -2, -2], [2, 2, 2], None, None, "about 1 times the result"),
        ([2, 2, 2], [4, 4, 1.9], None, None, ""),
        ([2, 2, -2], [4, 4, 1.9], None, None, ""),
        ([2, 2, 2], [4, 4, 1.9], [True, True, False], None, "zeros would pass too"),
        ([2, 2, 0], [4, 4, 4], None, None, "zeros would pass too"),
        ([2, 2, 0, 0], [4, 4, 4, 4], None, None, ""),
        ([2, 0, 0], [4, 4, 4], [True, False, False], None, "zeros would pass too"),
        ([0, 2, 2], [4, 4, 4], [True, False, False], None, ""),
        ([0.5, 0.5, 0.5], [1, 1, 1], None, None, "zeros would pass too"),
        ([2**-126] * 3, [1, 1, 1], None, None, ""),
        ([12, 8, 12], [4, 4, 4], None, 10, "about 2 times the result"),
        ([11, 9, 11], [4, 4, 4], None, 10, ""),
        ([12, 12, 12], [4, 4, 1], None, 10, ""),
    ],
)
def test_when_a_pass_is_inconclusive(values, radii, counted, zero_point, reason):
    values, radii = np.array(values, float), np.array(radii)
    tensor = Tensor(np.int8(values), Quant((0.5,), (zero_point,))) if zero_point else Tensor(np.float32(values))
    ends = (np.int8(end) if zero_point else end for end in (values - radii, values + radii))
    stats = compare(tensor, Expected(tensor, AUTO, Bound(*ends), counted and np.array(counted)))
    assert stats.passed and reason in stats.inconclusive and bool(stats.inconclusive) == bool(reason)


@pytest.mark.parametrize(
    ("name", "x", "outside", "inside"),
    [("Softplus", -30, -1e-7, 1e-7), ("Tanh", 20, 1 + 2**-23, 1 - 2**-24), ("Cos", 0, 1 + 2**-23, 1 - 2**-24)],
)
def test_an_interval_never_leaves_the_ops_range(name, x, outside, inside):
    value = apply(name, np.float32([x]))[0]
    assert judged([inside], value).passed and not judged([outside], value).passed


@pytest.mark.parametrize("junk", [np.nan, np.inf, 3e38])
def test_what_a_kernel_must_not_read_cannot_spoil_the_result(junk):
    def spoilt(x, place):
        x = x.copy()
        x[place] = junk
        return x

    q, k, v = (normal(1, 2, 6, 8, seed=seed) for seed in range(3))
    x, w, r = normal(5, 2, 3), normal(1, 4, 3), normal(1, 4, 4)
    image, filters = normal(1, 40, 6, 6), normal(3, 40, 1, 1)
    scores, targets = normal(4, 5), np.array([0, 9, 2, 9])
    rest = [None, None, None, np.array([4])]
    for name, clean, dirty, attrs in (
        ("Attention", [q, k, v, *rest], [q, *(spoilt(t, np.s_[:, :, 4:]) for t in (k, v)), *rest], {"opset": 24}),
        ("RNN", [x, w, r, None, np.int32([5, 2])], [spoilt(x, np.s_[2:, 1]), w, r, None, np.int32([5, 2])], {}),
        ("Conv", [image, filters], [spoilt(image, np.s_[..., 1::2]), filters], {"strides": [2, 2]}),
        ("AveragePool", [image], [spoilt(image, np.s_[..., 5])], {"strides": [3, 3], "kernel_shape": [2, 2]}),
        ("NegativeLogLikelihoodLoss", [scores, targets], [spoilt(scores, 1), targets], {"ignore_index": 9}),
    ):
        want, value = apply(name, *clean, **attrs)[0].data, apply(name, *dirty, **attrs)[0]
        stats = judged(want, value)
        assert stats.passed and not stats.inconclusive and not stats.left_out, name
        assert not judged(want * 1.001, value).passed and not judged(want * np.nan, value).passed, name


def test_nan_at_a_masked_key_may_give_nan_or_be_passed_over():
    q, k, v = (normal(1, 1, 4, 8, seed=seed) for seed in range(3))
    clean = apply("Attention", q, k, v, is_causal=1)[0].data
    v[0, 0, 3] = np.nan
    value, skipping = apply("Attention", q, k, v, is_causal=1)[0], np.where(np.arange(4)[:, None] == 3, np.nan, clean)
    assert judged(skipping, value).passed and judged(clean * np.nan, value).passed
    assert not judged(clean, value).passed and not judged(skipping * 1.001, value).passed


@pytest.mark.parametrize("fused", [False, True])
def test_a_deep_graph_of_plain_codes_stays_conclusive(fused):
    def run(scale, bounds):
        inputs = {"scale": np.float32(0.03), "fine": np.float32(scale), "zero": np.int8(0)}
        inputs |= {f"w{i}": np.rint(normal(64, 64, seed=i) * 30).clip(-127, 127).astype(np.int8) for i in range(8)}
        inputs["x0"], nodes = inputs.pop("w7")[:8], []
        for i in range(7):
            x, w, y = f"x{i}", f"w{i}", f"x{i + 1}"
            if fused:
                nodes += [Node("QLinearMatMul", (x, "scale", "zero", w, "fine", "zero", "scale", "zero"), (y,))]
            else:
                nodes += [Node("DequantizeLinear", (t, s), (f"r{t}",)) for t, s in ((x, "scale"), (w, "fine"))]
                nodes += [Node("MatMul", (f"r{x}", f"r{w}"), (f"m{i}",))]
                nodes += [Node("QuantizeLinear", (f"m{i}", "scale", "zero"), (y,))]
        tensors = {name: Tensor(np.asarray(x)) for name, x in inputs.items()}
        return evaluate(Graph(tuple(nodes), tuple(tensors), ("x7",)), tensors, bounds).outputs[0]

    # Another kernel's multiplier differs in its last bit, which sends ties the other way.
    value, other = run(2**-8, True), run(2**-8 * (1 + 2**-23), False)
    stats = judged(other.data, value)
    assert stats.passed and stats.differing and not stats.inconclusive
    assert not judged(np.zeros(value.shape), value).passed


def test_float64_zeros_have_no_share_in_the_averages():
    x = np.concatenate([normal(40).astype(float), np.full(40, -1000.0)])
    (value,) = apply("Softmax", x)
    assert judged(np.where(value.data > 0, np.nextafter(value.data, 1), 0), value).passed
    assert (derived(value, AUTO, None, "reference", "").whole.limits.scale > 0).all()
