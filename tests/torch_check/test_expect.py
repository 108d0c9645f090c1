"""The bounds of PyTorch functions, from both sides. The kernels imitate fused ones."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import vxcheck

BF16, FP8 = torch.bfloat16, torch.float8_e4m3fn


def normal(*shape, dtype=BF16):
    return torch.randn(shape).to(dtype)


def wide(function):
    return lambda *args: function(*(x.float() for x in args))


def attention(q, k, v):
    k, v = (x.repeat_interleave(2, 1) for x in (k, v))
    future = torch.ones(q.shape[2], k.shape[2], dtype=torch.bool).triu(1)
    return (q @ k.mT * q.shape[-1] ** -0.5).masked_fill(future, -torch.inf).softmax(-1) @ v


def flash(q, k, v, bug=""):
    k, v = (x.repeat(1, 2, 1, 1) if bug == "group" else x.repeat_interleave(2, 1) for x in (k, v))
    top, mass, total = torch.tensor(-1e30), 0, 0
    for keys in torch.arange(k.shape[2]).split(16)[: -1 if bug == "tail" else None]:
        scores = q.float() @ k[:, :, keys].float().mT * q.shape[-1] ** -0.5 * (1.02 if bug == "scale" else 1)
        scores = scores.masked_fill(keys > torch.arange(q.shape[2])[:, None] + (bug == "mask"), -torch.inf)
        new_top = scores.amax(-1, keepdim=True).maximum(top)
        weights, rescale, top = (scores - new_top).exp(), (top - new_top).exp(), new_top
        mass = mass * rescale + weights.sum(-1, keepdim=True)
        total = total * (1 if bug == "rescale" else rescale) + weights.to(v.dtype).float() @ v[:, :, keys].float()
    return (total / mass).to(q.dtype)


@pytest.mark.parametrize("reference", [attention, wide(attention)], ids=["narrow", "float32"])
def test_flash_attention_passes_and_its_faults_are_named(reference):
    args = normal(1, 4, 40, 24), normal(1, 2, 40, 24), normal(1, 2, 40, 24)
    expected = vxcheck.expect(reference, *args)
    assert expected.compare(flash(*args))
    for bug in ("mask", "group", "rescale", "tail", "scale"):
        comparison = expected.compare(flash(*args, bug))
        assert not comparison and comparison.findings[0].kind == bug, str(comparison)


@pytest.mark.parametrize("draw", [torch.randn, torch.rand])
@pytest.mark.parametrize("sharpness", [1, 6])
def test_the_gradients_of_pytorchs_flash_attention_pass_against_float32(draw, sharpness):
    def gradients(function):
        def run(upstream, *args):
            args = [x.detach().requires_grad_() for x in args]
            return torch.autograd.grad(y := function(*args), args, upstream.to(y.dtype))

        return run

    args = normal(1, 4, 48, 16), draw(1, 4, 48, 16).to(BF16) * sharpness, *(draw(1, 2, 48, 16).to(BF16) for _ in "kv")
    expected = vxcheck.expect(gradients(wide(attention)), *args)
    dq, dk, dv = gradients(lambda *x: F.scaled_dot_product_attention(*x, is_causal=True, enable_gqa=True))(*args)
    assert expected.compare((dq, dk, dv))
    assert not expected.compare((dq, dk, dv * 1.01))
    assert not expected.compare((dq, dk * 1.1, dv))


def blocked(a, b, accumulator=torch.float32):
    total = 0
    for left, right in zip(a.split(32, 1), b.split(32)):
        total = (total + left.float() @ right.float()).to(accumulator).float()
    return total


@pytest.mark.parametrize("profile", [None, "cuda"])
def test_a_product_may_be_summed_in_any_order_but_not_in_a_narrow_type(profile):
    a, b = normal(25, 1024), normal(1024, 23)
    expected = vxcheck.expect(torch.matmul, a, b, profile=profile)
    assert expected.compare(blocked(a, b).to(BF16)) and expected.compare(blocked(a, b))
    assert "accumulated in bfloat16, in blocks of 32" in str(expected.compare(blocked(a, b, BF16).to(BF16)))
    halves = (blocked(a[:, :512], b[:512]).to(BF16) + blocked(a[:, 512:], b[512:])).to(BF16)
    assert expected.compare(halves).passed == (profile == "cuda")


def test_tf32_needs_a_profile():
    def cut(x, half=0):
        return ((x.view(torch.int32) + half) & -(1 << 13)).view(torch.float32)

    a, b, x, w = torch.randn(16, 64), torch.randn(64, 16), torch.randn(1, 8, 8, 8), torch.randn(8, 8, 3, 3)
    assert "truncated to TF32" in str(vxcheck.expect(torch.mm, a, b, profile="cuda").compare(cut(a) @ cut(b)))
    assert vxcheck.expect(torch.mm, a, b, profile="tf32").compare(cut(a) @ cut(b))
    y = F.conv2d(cut(x, 1 << 12), cut(w, 1 << 12))
    assert not vxcheck.expect(F.conv2d, x, w).compare(y)
    assert (expected := vxcheck.expect(F.conv2d, x, w, profile="cuda")).compare(y) and not expected.compare(y * 1.001)


def test_a_narrower_output_is_allowed_one_rounding_to_nearest():
    x = torch.randn(500)
    expected = vxcheck.expect(torch.exp, x)
    assert all(expected.compare(x.exp().to(dtype)) for dtype in (torch.float32, torch.float16, BF16, FP8))
    cut = (x.exp().view(torch.int32) & -(1 << 16)).view(torch.float32).to(BF16)
    assert expected.compare(cut).findings[0].kind == "rounding"
    assert not expected.compare(x.exp().to(BF16).float())


def test_a_float64_reference_is_held_to_the_inputs_precision():
    x = torch.randn(8, 64)
    assert vxcheck.expect(lambda x: x.double().softmax(-1), x).compare(x.softmax(-1))
    expected = vxcheck.expect(lambda x: x.softmax(-1), x.double())
    assert expected.compare(x.double().log_softmax(-1).exp()) and not expected.compare(x.softmax(-1).double())


def route(logits):
    weights, experts = logits.float().softmax(-1).topk(2)
    return weights / weights.sum(-1, keepdim=True), experts.int()


def test_ties_in_routing_go_either_way():
    logits = (normal(64, 8) * 2).round()
    expected = vxcheck.expect(route, logits)
    (weights, first), last = route(logits), 7 - route(logits.flip(-1))[1]
    assert not first.equal(last) and expected.compare((weights, first)) and expected.compare((weights, last))
    worst = first.clone()
    worst[5, 1] = logits[5].argmin()
    assert expected.compare((weights, worst)).stats.worst[0].index == [5, 1]
    assert not expected.compare((weights, first[:, :1].expand(-1, 2)))
    assert not expected.compare((weights, first - 8))


def test_other_outputs_must_follow_the_kernels_side_of_a_tie():
    def pick(scores, values):
        return values.gather(1, best := scores.argmax(1, keepdim=True)), best

    scores, values, last = torch.ones(16, 3), torch.randn(16, 3), torch.full((16, 1), 2)
    expected = vxcheck.expect(pick, scores, values)
    assert expected.compare((values[:, 2:], last)) and not expected.compare((values[:, :1], last))


def test_order_is_free_only_where_the_reference_says_so():
    x = torch.randn(6, 9)
    backwards = [each.flip(-1) for each in x.topk(3)]
    assert vxcheck.expect(lambda x: x.topk(3, sorted=False), x).compare(backwards)
    assert not vxcheck.expect(lambda x: x.topk(3), x).compare(backwards)
    ids, other = torch.tensor([1, 0, 1, 0]), torch.tensor([3, 1, 2, 0])
    assert vxcheck.expect(torch.argsort, ids).compare(other)
    assert not vxcheck.expect(lambda x: x.argsort(stable=True), ids).compare(other)


def test_quantisation_may_round_a_near_tie_either_way():
    def quantise(x):
        scale = x.abs().amax(-1, keepdim=True) / 127
        return (x / scale).round().to(torch.int8), scale

    x = normal(64, 256).float()
    expected, (levels, scale) = vxcheck.expect(quantise, x), quantise(x)
    other = (x * (1 / scale)).round().to(torch.int8)
    assert not other.equal(levels) and expected.compare((other, scale))
    assert not expected.compare(((x / scale).to(torch.int8), scale))


def experts(x, router, weights):
    shares, chosen = (x @ router).softmax(-1).topk(2)
    y = torch.zeros_like(x)
    for expert, w in enumerate(weights):
        tokens, slots = torch.where(chosen == expert)
        if len(tokens):
            y.index_add_(0, tokens, (x[tokens] @ w) * shares[tokens, slots, None])
    return y


def test_shapes_that_depend_on_a_near_tie():
    args = normal(96, 16), normal(16, 6) / 16, normal(6, 16, 16)
    expected, eager, fused = vxcheck.expect(experts, *args), experts(*args), wide(experts)(*args).to(BF16)
    assert (eager - fused).abs().max() > 0.5, "some token must go to another expert"
    assert expected.compare(eager) and expected.compare(fused)
    assert not expected.compare(fused * 1.05)


def in_place(x):
    y = x.clone()
    y[:, ::2].mul_(3).exp_()
    y[1] += x[0]
    return torch.add(y, 1, out=torch.empty(0))


def rotated(x):
    turns = torch.polar(torch.ones(16), torch.arange(16.0) * 37)
    return torch.view_as_real(torch.view_as_complex(x.reshape(8, 16, 2)) * turns)


@pytest.mark.parametrize(
    "function",
    [
        in_place,
        rotated,
        lambda x: x / x.abs().max().item(),
        lambda x: x[x > 0].sqrt(),
        lambda x: torch.fft.irfft(torch.fft.rfft(x) ** 2),
        lambda x: F.gelu(x).cumsum(1),
        lambda x: F.interpolate(x[None, None], scale_factor=1.7, mode="bilinear"),
        lambda x: torch.linalg.solve_triangular(x[:, :8] + 4 * torch.eye(8), x, upper=True),
        nn.LSTM(32, 8),
        nn.Sequential(nn.Linear(32, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.GroupNorm(2, 16)),
        nn.TransformerEncoderLayer(32, 2, 16, dropout=0),
    ],
)
def test_eager_passes_and_a_small_gain_does_not(function):
    x = torch.randn(8, 32)
    expected, y = vxcheck.expect(function, x), function(x)
    assert expected.compare(y)
    assert not expected.compare((y[0] * 1.001, y[1]) if isinstance(y, tuple) else y * 1.001)


def test_nans_and_infinities_must_match():
    x = torch.tensor([-1.0, 0.0, 1.0, torch.inf, 2.0])
    expected = vxcheck.expect(torch.log, x)
    assert expected.compare(x.log())
    for place, value in enumerate((0, -1e38, torch.nan, 3e38, torch.inf)):
        assert expected.compare(x.log().index_fill(0, torch.tensor(place), value)).stats.mismatched == 1


def test_a_bound_that_zeros_would_pass_is_inconclusive():
    x = normal(64) / 64
    comparison = vxcheck.expect(lambda x: x + 1000 - 1000, x).compare(x)
    assert comparison.status == "inconclusive" and not comparison and "zeros would pass" in str(comparison)
    x = torch.randn(16, 8)
    assert vxcheck.expect(lambda x: (x - x.mean(1, keepdim=True)).sum(1), x).compare(torch.zeros(16))


def test_shapes_types_and_counts_must_match():
    x = torch.randn(4, 4)
    expected = vxcheck.expect(torch.relu, x)
    problems = [expected.compare(each).stats.problem for each in (x[0], x.long(), (x, x), None)]
    assert problems == [
        "shape [4], expected [4, 4]",
        "dtype int64, expected float32",
        "2 outputs, expected 1",
        "0 outputs, expected 1",
    ]


def test_errors_are_placed_by_head_and_tile():
    q = torch.randn(1, 4, 64, 8)
    y = (q @ q.mT).softmax(-1) @ q
    y[0, 2, 32:48] += torch.randn(16, 8)
    found = vxcheck.expect(lambda q: (q @ q.mT).softmax(-1) @ q, q).compare(y).findings[-1].text
    assert "head 2 of 4" in found and "rows 32..47 of 64 (axis 2), which is tile 2 of size 16" in found


@pytest.mark.parametrize(
    "function, words",
    [
        (lambda x: F.dropout(x), "bernoulli.*random"),
        (lambda x: torch.linalg.svdvals(x), "test_expect.py:.*_linalg_svd"),
        (lambda x: torch.nextafter(x, x), "nextafter"),
        (lambda x: torch.empty_like(x) + 1, "no PyTorch op wrote it"),
        (lambda x: torch.from_numpy(x.numpy() * 2), "NumPy"),
        (lambda x: x.exp().view(torch.int32), "bits of a rounded value"),
        (lambda x: "text", "is a str"),
        (lambda x: None, "returned no tensor"),
    ],
)
def test_what_cannot_be_bounded_is_named(function, words):
    with pytest.raises(vxcheck.InputError, match=words):
        vxcheck.expect(function, torch.randn(4, 4))


def test_the_bound_is_repeatable_and_nothing_of_the_users_changes():
    module, x = nn.Sequential(nn.ReLU(inplace=True), nn.BatchNorm1d(8)), torch.randn(16, 8)
    before = [each.clone() for each in (x, torch.get_rng_state(), *module.buffers())]
    first, second = (vxcheck.expect(module, x).bounds[0].radius for _ in "12")
    assert first.equal(second)
    assert all(map(torch.equal, before, (x, torch.get_rng_state(), *module.buffers())))


def test_a_reference_that_calls_backward():
    def gradient(x):
        (layer(x.requires_grad_()) * x.detach().max().item()).square().sum().backward()
        return x.grad, layer.weight.grad

    layer, x = nn.Linear(8, 8), torch.randn(16, 8)
    expected = vxcheck.expect(gradient, x)
    assert x.grad is None and not x.requires_grad
    layer.zero_grad()
    assert expected.compare(gradient(x))


def test_a_bias_rounds_alike_in_every_element():
    x, bias = (1 + torch.rand(32, 4096) / 2).to(BF16), normal(32, 1) / 8

    def centred(x, bias):
        return (x + bias).float().mean(1) - 1.25

    expected = vxcheck.expect(centred, x, bias)
    assert expected.compare(centred(x, bias)) and not expected.compare(centred(x, bias) + 0.01)


def test_float8_tensor_cores_need_the_cuda_profile():
    def tensor_core(a, b):
        """Each term is cut to 14 bits of the running sum."""
        total = torch.zeros(len(a), b.shape[1])
        for terms in (a.float()[:, :, None] * b.float()).split(32, 1):
            step = torch.maximum(total.abs(), terms.abs().amax(1)).log2().floor().exp2() / 2**13
            total = ((total / step).trunc() + (terms / step[:, None]).trunc().sum(1)) * step
        return total

    for draw in (torch.randn, torch.rand):
        a, b = draw(16, 1024).to(FP8), draw(1024, 16).to(FP8)
        assert not vxcheck.expect(wide(torch.mm), a, b).compare(y := tensor_core(a, b))
        expected = vxcheck.expect(wide(torch.mm), a, b, profile="cuda")
        assert expected.compare(y) and not expected.compare(y * (1.01 if draw is torch.randn else 1.2))


def test_float8_attention_may_narrow_its_weights():
    def reference(q, k, v):
        return (q.float() @ k.float().T / 4).softmax(-1) @ v.float()

    q, k, v = (normal(64, 16, dtype=FP8) for _ in "qkv")
    scores = q.float() @ k.float().T / 4
    weights = (scores - scores.amax(1, keepdim=True)).exp() * 256
    y = weights.to(FP8).float() @ v.float() / weights.sum(1, keepdim=True)
    assert (expected := vxcheck.expect(reference, q, k, v)).compare(y) and not expected.compare(y * 1.03)


def test_a_tie_that_shows_only_in_its_effects():
    def dense(logits):
        return torch.zeros_like(logits).scatter(1, logits.topk(2).indices, 0.5)

    logits = (torch.randn(200, 16) / 2).round()
    expected = vxcheck.expect(dense, logits)
    for order in (torch.arange(16), -torch.arange(16)):
        assert expected.compare(dense(logits + order / 100))
    assert not expected.compare(dense(-logits))


def test_random_values_that_the_reference_seeds_are_constants():
    def seeded(x):
        torch.manual_seed(3)
        return F.dropout(x) + torch.randn_like(x)

    x = torch.randn(8, 8)
    state = torch.get_rng_state()
    expected = vxcheck.expect(seeded, x)
    assert torch.get_rng_state().equal(state)
    assert expected.compare(seeded(x)) and not expected.compare(F.dropout(x) + torch.randn_like(x))


@pytest.mark.parametrize(
    "kink", [torch.relu, torch.relu_, lambda y: y.clamp(-1, 1), lambda y: y.new_zeros(()).maximum(y)]
)
def test_a_value_just_inside_a_clamp_may_leave_it(kink):
    def layers(x, a, b):
        return kink(x @ a @ b)

    args = normal(2048, 16), normal(16, 16) / 4, normal(16, 64) / 4
    expected, y = vxcheck.expect(layers, *args), layers(*args)
    assert expected.compare(y) and not expected.compare(y * 1.01) and not expected.compare(y + 0.002)
