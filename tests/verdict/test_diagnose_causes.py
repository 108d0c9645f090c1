"""Each hypothesis names its own fault, and advice never passes another one."""

import numpy as np
import pytest

from benchmarks.planted.parts import conv, cut_bits, ints, normal, patches, quantised, softmax
from vxcheck.spec.load import load
from vxcheck.spec.profile import load as load_profile
from vxcheck.verdict.diagnose import combined
from vxcheck.verdict.judge import judge
from vxcheck.verdict.result import Finding
from vxcheck.verdict.trial import prepare, targets, with_profile

ml_dtypes = pytest.importorskip("ml_dtypes")


@pytest.fixture
def first(write):
    """The first finding for a kernel that takes a case's tensors, with attributes as keywords."""

    def of(op, inputs, kernel, attrs="", golden="reference", more="", engine=True, profile="", whole=False):
        spec = f"op: {op}\nattrs: {{{attrs}}}\ninputs: [{', '.join(inputs)}]\ngolden: {golden}\n" * bool(op) + more
        (case,) = load([write(spec)])
        trial = prepare(with_profile(case, load_profile(write(profile, "profile.yaml"))) if profile else case)

        def run(graph, tensors):
            if whole:
                return [kernel(graph, tensors)]
            given = [tensors[name] if name else None for name in graph.nodes[0].inputs]
            given = [t if t is None or t.quant else t.data for t in given]
            with np.errstate(all="ignore"):
                result = kernel(*given, **graph.nodes[0].attrs)
            return [np.asarray(result).astype(graph.types[graph.outputs[0]].dtype.numpy)]

        outputs = run(trial.graph, trial.inputs)
        stats, found = judge(trial._replace(engine=run if engine else None), targets(trial), outputs)
        assert not stats[0].passed
        return f"{found[0].kind}: {found[0].text}"

    return of


def saturating_pairs(products):
    return np.add.reduceat(products, range(0, products.shape[-1], 2), -1).clip(-32768, 32767).sum(-1)


def test_pairs_of_products_that_saturate(first):
    def kernel(a, b):
        return saturating_pairs(a[:, None].astype(int) * b.T)

    found = first("MatMulInteger", [ints(5, 33, dtype="uint8"), ints(33, 7)], kernel)
    assert "each pair of products saturated to 16 bits" in found


X = ints(1, 6, 6, 8, quant="scale: 0.05, zero_point: -20")
W = ints(3, 3, 3, 8, quant="scale: [0.01, 0.02, 0.03], axis: 0", span=(-127, 127))
Y = quantised("scale: 0.8, zero_point: 3")


def tflite_conv(fill, add):
    def kernel(x, w, **_):
        image = patches(x.data.astype(int).transpose(0, 3, 1, 2), (3, 3), (1, 1, 1, 1), constant_values=fill)
        rows, weights = image.transpose(0, 2, 3, 4, 5, 1).reshape(1, 6, 6, 1, -1), w.data.reshape(3, -1).astype(int)
        sums = add(rows, weights) + 20 * weights.sum(1)
        return (np.rint(sums * np.array(w.quant.scale) * 0.05 / 0.8) + 3).clip(-128, 127)

    return kernel


@pytest.mark.parametrize(
    "fill, add, words",
    [
        (0, lambda x, w: (x * w).sum(-1), "a stored 0 as padding"),
        (-20, lambda x, w: saturating_pairs((x + 128) * w) - 128 * w.sum(1), "once 128 is added"),
        (-20, lambda x, w: (x * w).sum(-1).astype(np.int16), "16-bit accumulator"),
    ],
)
def test_a_dialect_op_is_diagnosed_through_its_lowering(first, fill, add, words):
    assert words in first("tflite.CONV_2D", [X, W], tflite_conv(fill, add), golden=Y)


def test_a_32_bit_accumulator_that_wraps(first):
    bias = "{dtype: int32, data: [2147480000, 5, -2147480000], quant: {scale: 0.0005}}"
    inputs = [ints(1, 4, 5, 5, quant="scale: 0.05"), ints(3, 4, 3, 3, quant="scale: 0.01"), bias]

    def kernel(x, w, b):
        sums = conv(x.data.astype(int), w.data.astype(int), b.data).astype(np.int32)
        return np.rint(sums * 0.0005 / 0.5).clip(-128, 127)

    assert "32-bit accumulator that overflows" in first("Conv", inputs, kernel, golden=quantised("scale: 0.5"))


def test_output_scales_along_the_wrong_axis(first):
    inputs = [ints(6, 20, quant="scale: 0.05"), ints(20, 4, quant="scale: [0.01, 0.02, 0.03, 0.04], axis: 1")]

    def kernel(a, b):
        scales = np.resize(b.quant.scale, 6)[:, None]
        return np.rint(a.data.astype(int) @ b.data * scales * 0.05).clip(-128, 127)

    assert "scales read along axis 0" in first("MatMul", inputs, kernel, golden=quantised("scale: 1"))


@pytest.mark.parametrize(
    "scales, attrs, spread, words",
    [
        ((4,), "axis: 0", lambda s: np.resize(s, 8), "the scales read along axis 1"),
        ((4, 2), "block_size: 4", lambda s: np.tile(s, 4), "blocks interleaved"),
        ((4, 2), "block_size: 4", lambda s: s.reshape(2, 4).T.repeat(4, 1), "blocks read transposed"),
    ],
)
def test_scales_of_the_wrong_channel_or_block(first, scales, attrs, spread, words):
    inputs = [ints(4, 8), normal(*scales, mean=5)]
    assert words in first("DequantizeLinear", inputs, lambda x, s, **_: x * spread(s), attrs)


QKV = [normal(1, 4, 3, 8), normal(1, 2, 5, 8), normal(1, 2, 5, 8)]


def attention(q, k, v, mask=0.0, scale=8**-0.5, heads=(0, 0, 1, 1)):
    return softmax(q @ k[:, heads].swapaxes(2, 3) * np.float32(scale) + np.float32(mask)) @ v[:, heads]


@pytest.mark.parametrize(
    "attrs, changes, words",
    [
        ("is_causal: 1", {"mask": np.where(np.tri(3, 5, 2), 0, -np.inf)}, "causal mask at offset 2, not 0"),
        ("", {"heads": (0, 1, 0, 1)}, "key head h % 2, not h / 2"),
        ("", {"scale": 0.3}, "scale=0.3 (not 0.3536) (confirmed"),
    ],
)
def test_attention(first, attrs, changes, words):
    assert words in first("Attention", QKV, lambda *qkv, **_: attention(*qkv, **changes), attrs)


def test_a_masked_first_block(first):
    def kernel(q, k, v, mask):
        result = attention(q, k, v, np.where(mask, 0, -np.inf))
        return np.where(mask[:, :2].any(1, keepdims=True), result, np.nan)

    mask = "{dtype: bool, data: [[1, 0, 1, 1, 1], [0, 0, 1, 1, 0], [0, 1, 1, 0, 1]]}"
    assert "first key is unmasked" in first("Attention", [*QKV, mask], kernel)


def test_a_sum_that_ends_at_a_fixed_length(first):
    found = first("ReduceSum", [normal(3, 5000), "[1]"], lambda x, _: x[:, :1024].sum(1, keepdims=True))
    assert "passes with 1024 along axis 1 of data, and fails with 1025" in found


def test_a_tail_is_no_limit_on_the_length(first):
    def kernel(x):
        return np.where(np.arange(x.size) < x.size // 8 * 8, np.abs(x), x + 1)

    assert first("Abs", [normal(261)], kernel).startswith("tail")


@pytest.mark.parametrize("length", [17, 65539])
def test_a_tail_that_only_some_values_show(first, length):
    def kernel(x):
        return np.where(np.arange(x.size) % 24 < 16 + 8 * (np.arange(x.size) < x.size // 24 * 24), x.clip(0), x)

    values = normal(length) if length > 17 else str([*range(-8, 8), -1.5])
    assert first("Relu", [values], kernel).startswith("tail")


def test_a_negative_index(first):
    inputs = [normal(5, 4), "[1, -2, 0, -1]"]
    for engine, words in ((True, "a negative index is not counted"), (False, "negative indices clamped to 0")):
        assert words in first("Gather", inputs, lambda x, i: x[i.clip(0)], engine=engine)


def test_broadcasting(first):
    def kernel(a, b):
        return a + np.resize(b, a.shape)

    assert "with B written out in full" in first("Add", [normal(4, 6), normal(4, 1)], kernel)


def test_ops_that_fail_only_together(first):
    spec = f"""
inputs: {{x: {normal(3, 7)}}}
graph: [{{op: Neg, inputs: [x], outputs: [t]}}, {{op: Relu, inputs: [t], outputs: [y]}}]
golden: {{y: reference}}
"""

    def fused(graph, tensors):
        (x,) = (tensor.data for tensor in tensors.values())
        return {"Neg": -x, "Relu": x.clip(0), "Neg+Relu": np.abs(x) * (x < 0.5)}[graph.label]

    assert "passes each of Neg and Relu alone" in first("", [], fused, more=spec, whole=True)


RAMP = "[-3, -1, 0, 0.5, 1, 2, 10, 30, 50, 70, 90]"


@pytest.mark.parametrize("engine", [True, False])
def test_an_overflow_in_sorted_values_is_no_tail(first, engine):
    found = first("Tanh", [RAMP], lambda x: np.expm1(2 * x) / (np.exp(2 * x) + 1), engine=engine)
    assert "as when exp(2x) overflows float32 past 44.36" in found


def test_a_tail_in_sorted_values_is_no_overflow(first):
    assert first("Relu", [RAMP], lambda x: np.where(np.arange(x.size) < 8, x.clip(0), np.nan)).startswith("tail")


def test_a_variance_in_one_pass(first):
    def kernel(x, scale):
        mean = x.mean(-1, keepdims=True)
        return (x - mean) / np.sqrt((x * x).mean(-1, keepdims=True) - mean * mean + 1e-5) * scale

    assert "cancellation" in first("LayerNormalization", [normal(4, 32, mean=3000), normal(32)], kernel)


def test_a_fault_in_the_tail_loop_alone(first):
    def kernel(x):
        return np.where(np.arange(x.size) < 16, np.rint(x), np.floor(x + 0.5))

    found = first("Round", [str([n + 0.5 for n in range(23)])], kernel)
    assert "only" in found or "where it is wrong" in found


def test_an_engine_that_fails_once_shows_nothing_by_passing_later(first):
    calls = []

    def kernel(x, indices):
        calls.append(1)
        return x[indices] + (len(calls) == 1) * x[:3] ** 2

    assert "the engine passes" not in first("Gather", [normal(5, 4), "[1, -2, 0]"], kernel)


def bf16(x):
    return x.astype(ml_dtypes.bfloat16).astype(np.float32)


NORM = [normal(12, 1000, dtype="bfloat16"), normal(1000, dtype="bfloat16")]
FACTORS = [normal(16, 1024, dtype="bfloat16"), normal(1024, 16, dtype="bfloat16")]


def rms_norm(x, w, length=1000):
    return bf16(x) / np.sqrt((bf16(x) ** 2).sum(-1, keepdims=True) / length + 1e-5) * bf16(w)


def in_bfloat16(a, b):
    total = np.zeros((len(a), b.shape[1]), np.float32)
    for k in range(len(b)):
        total = bf16(total + bf16(a[:, k, None]) * bf16(b[k]))
    return total


@pytest.mark.parametrize("engine", [True, False])
@pytest.mark.parametrize(
    "op, inputs, kernel, words",
    [
        ("RMSNormalization", NORM, lambda x, w: rms_norm(x, w, 1024), "padded length 1,024"),
        ("RMSNormalization", NORM, lambda x, w: rms_norm(x, w) * 1.02, "1.02"),
        ("MatMul", FACTORS, lambda a, b: bf16(a) @ bf16(b) * 0.98, "0.98"),
        ("MatMul", FACTORS, lambda a, b: bf16(np.delete(a, 500, 1)) @ bf16(np.delete(b, 500, 0)), ""),
    ],
)
def test_a_small_fault_gets_no_advice_that_would_pass_it(first, op, inputs, kernel, words, engine):
    found = first(op, inputs, kernel, engine=engine)
    assert words in found and "if that is meant" not in found


@pytest.mark.parametrize(
    "op, inputs, kernel, setting",
    [
        ("MatMul", FACTORS, in_bfloat16, "accumulator: bfloat16"),
        ("MatMul", FACTORS, lambda a, b: cut_bits(bf16(a) @ bf16(b), 16), "store: truncate"),
        (
            "MatMul",
            [normal(16, 64), normal(64, 16)],
            lambda *ab: np.matmul(*(cut_bits(x, 13, True) for x in ab)),
            "operands: tfloat32",
        ),
        (
            "Mul",
            ["[1e-40, 3, -2e-39, 5e-41, 2]", "[1e30]"],
            lambda a, b: a * (abs(a) > 1.2e-38) * b,
            "subnormals: flush",
        ),
    ],
)
def test_arithmetic_is_named_with_its_setting(first, op, inputs, kernel, setting):
    assert setting in first(op, inputs, kernel)


@pytest.mark.parametrize(("scale", "kind", "advised"), [(0.1253, np.float32, False), (0.125, np.float16, True)])
def test_errors_that_only_look_random_get_no_accumulator(first, scale, kind, advised):
    def kernel(q, k, v):
        weights = softmax(q @ k.mT * scale)
        return np.add.accumulate((weights[..., None, :] * v.mT[:, :, None]).astype(kind), -1)[..., -1]

    assert ("accumulator: float16" in first("Attention", [normal(1, 2, 40, 64)] * 3, kernel)) == advised


def test_an_order_of_rounding_that_the_profile_rules_out(first):
    found = first("RMSNormalization", NORM, rms_norm, profile="rules: [{intermediates: narrow}]")
    assert "rounding: matches the reference with intermediates: wide" in found


def test_a_rounding_fault_is_no_permutation(first):
    def kernel(x, **_):
        return np.trunc((patches(x.data.astype(int), (2, 2), strides=(2, 2)).sum((4, 5)) + 2) / 4)

    quant, attrs = "scale: 0.125, zero_point: 21", "kernel_shape: [2, 2], strides: [2, 2]"
    assert first("AveragePool", [ints(1, 3, 6, 6, quant=quant)], kernel, attrs, quantised(quant)).startswith("rounding")


def test_the_better_supported_of_a_shrunk_and_an_unshrunk_case_comes_first():
    match, tail = Finding("operands", "matches the reference with B left out"), Finding("tail", "only the last 3")
    unknown = Finding("unknown", "not found")
    assert combined([unknown], [match]) == [Finding("operands", f"{match.text} (before shrinking)")]
    assert [each.kind for each in combined([match], [tail])] == ["operands", "tail"]
    assert combined([tail], [unknown]) == [tail]
    assert combined([match], [match]) == [match]
    other = Finding("attribute", "matches the reference with mode=edge (not constant)")
    assert combined([other], [match])[1].text.endswith("(not constant) (only after shrinking)")


@pytest.mark.parametrize(("rows", "named"), [("True", True), ("len(x) > 1000", False)])
def test_a_large_case_is_explained_on_one_block_if_that_fails_alone(check, write, rows, named):
    kernel = f"""
        import numpy as np
        def LeakyRelu(x, alpha): return np.where(x < 0, x * np.float32(0.01 if {rows} else alpha), x)
        """
    spec = "{op: LeakyRelu, attrs: {alpha: 0.2}, inputs: [{shape: [2048, 2048], random: uniform}], golden: reference}"
    result = check(spec, f"python:{write(kernel, 'k.py')}")["case"]
    assert result.status == "fail"
    assert ("alpha=0.01" in result.findings[0].text and "run alone" in result.findings[0].text) == named
