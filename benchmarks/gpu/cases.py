"""References, inputs, and the correct and faulty kernels for each. The labels are model-written."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

BF16, FP16, FP32, FP8 = torch.bfloat16, torch.float16, torch.float32, torch.float8_e4m3fn
CAUSES = {
    "dropped_block": ("tail", "unwritten"),
    "wrong_tile": ("unwritten",),
    "head_modulo": ("group",),
    "no_rescale": ("rescale",),
    "epsilon": ("constant",),
    "zero_point": ("constant",),
    "flipped": ("layout",),
    "runner_up": ("index",),
    **dict.fromkeys(("narrow_accumulator", "tf32", "narrow_operands"), ("precision",)),
    **dict.fromkeys(("no_bias", "no_delta", "no_projection", "no_renormalising", "swapped"), ("operands",)),
    **dict.fromkeys(("tanh_gelu", "sign"), ("formula",)),
    **dict.fromkeys(("gain", "scale_off", "padded_divisor", "unscaled_dq"), ("scale",)),
    **dict.fromkeys(("next_scales", "first_scales", "next_page", "position"), ("index",)),
    **dict.fromkeys(("mask_late", "mask_early", "window_late", "unmasked_padding", "backward_mask"), ("mask",)),
}
"""The kinds of finding that name each planted fault."""


class Case(NamedTuple):
    name: str
    reference: Callable
    inputs: Callable[[Callable], list]
    """From a function that draws a normal tensor."""
    correct: dict[str, Callable]
    faulty: dict[str, Callable]
    grad: bool = False
    """The last input is then the upstream gradient."""
    profile: str = "default"

    def arguments(self, seed: int, device: str, on_host: bool) -> list:
        """Those drawn `on_host` are the same on every machine."""
        generator = torch.Generator("cpu" if on_host else device).manual_seed(zlib.crc32(self.name.encode()) + seed)

        def draw(*shape, dtype=FP32, scale=1.0):
            return (torch.randn(shape, generator=generator, device=generator.device) * scale).to(dtype)

        return [x.to(device) for x in self.inputs(draw)]

    def whole(self, function: Callable) -> Callable:
        """With the gradients as further outputs."""

        def both(*args):
            args, upstream = [x.detach().requires_grad_(x.is_floating_point()) for x in args[:-1]], args[-1]
            y = function(*args)
            return y.detach(), *torch.autograd.grad(y, [x for x in args if x.requires_grad], upstream.to(y.dtype))

        return both if self.grad else function


def in_float32(reference: Callable) -> Callable:
    return lambda *args: reference(*(x.float() if x.is_floating_point() else x for x in args))


def ours(name: str, **options) -> Callable:
    """Triton is imported only when a kernel runs."""

    def call(*args):
        from benchmarks.gpu import triton_kernels

        return getattr(triton_kernels, name)(*args, **options)

    return call


def planted(name: str, bugs: str, where: str = "bug", **options) -> dict[str, Callable]:
    return {bug: ours(name, **{where: bug}, **options) for bug in bugs.split()}


def compiled(reference: Callable) -> Callable:
    """Of the float32 form: from the narrow one, the compiler would store values that the float32 form does not."""

    def call(*args):
        return torch.compile(lambda *args: in_float32(reference)(*args).to(args[0].dtype), dynamic=False)(*args)

    return call


def product(a, b):
    return a @ b.T


def linear_gelu(a, b, bias):
    return F.gelu(F.linear(a, b, bias))


def scaled_product(a, b, scale_a, scale_b):
    return ((a.float() @ b.float().T) * scale_a * scale_b).bfloat16()


def block_product(a, b, scale_a, scale_b):
    a = a.float() * scale_a.repeat_interleave(128, 1)
    b = b.float() * scale_b.repeat_interleave(128, 0).repeat_interleave(128, 1)
    return (a @ b.T).bfloat16()


def int4_product(a, packed, scales):
    levels = torch.stack([packed & 15, packed >> 4], -1).flatten(1).to(a.dtype) - 8
    return a @ (levels * scales.repeat_interleave(64, 1)).T


def attention(q, k, v, causal=False, window=0):
    k, v = (x.repeat_interleave(q.shape[1] // k.shape[1], 1) for x in (k, v))
    scores = q @ k.mT * q.shape[-1] ** -0.5
    gap = torch.arange(q.shape[2], device=q.device)[:, None] - torch.arange(k.shape[2], device=q.device)
    if causal:
        scores = scores.masked_fill(gap < 0, -torch.inf)
    if window:
        scores = scores.masked_fill(gap >= window, -torch.inf)
    return scores.softmax(-1) @ v


def paged_attention(q, k, v, table):
    return attention(q, *(x[table].transpose(1, 2).flatten(2, 3) for x in (k, v)))


def rms_norm(x, w):
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * w


def rope(x, cos, sin):
    a, b = x.chunk(2, -1)
    first = a * cos - b * sin
    return torch.cat([first, b * cos + a * sin], -1)


def swiglu(gate, up):
    return F.silu(gate) * up


def softmax(x):
    return x.softmax(-1)


def cross_entropy(x, target):
    return F.cross_entropy(x, target, reduction="none")


def route(logits):
    weights, experts = logits.softmax(-1).topk(4)
    return weights / weights.sum(-1, keepdim=True), experts


def convolution(x, w, bias):
    return F.conv2d(x, w, bias, padding=1)


def _sdpa(backend: SDPBackend, causal: bool, q, k, v):
    with sdpa_kernel(backend):
        if backend == SDPBackend.EFFICIENT_ATTENTION:
            k, v = (x.repeat_interleave(q.shape[1] // k.shape[1], 1) for x in (k, v))
        return F.scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=q.shape[1] != k.shape[1])


def _products(dtype, real: bool) -> Iterator[Case]:
    m, n, k = (4096, 4096, 4096) if real else (96, 80, 328)
    narrow = dtype is not FP32

    def operands(draw, m=m, n=n, k=k):
        return [draw(m, k, dtype=dtype), draw(n, k, dtype=dtype, scale=k**-0.5)]

    faulty = planted("gemm", "dropped_block narrow_accumulator gain wrong_tile")
    faulty |= {} if narrow else {"tf32": ours("gemm", precision="tf32")}
    yield Case("gemm", product, operands, {"triton": ours("gemm"), "split-k": ours("gemm", splits=4)}, faulty)
    yield Case("gemm, cuBLAS", product, operands, {"cublas": product}, faulty, profile="cuda")
    odd = partial(operands, m=1023, n=1025) if real else partial(operands, m=33, n=65, k=512)
    yield Case("odd sizes, cuBLAS", product, odd, {"cublas": product}, {}, profile="cuda")
    long = partial(operands, m=16, n=4096 if real else 64, k=14336 if real else 4104)
    faulty = planted("gemm", "dropped_block narrow_accumulator", splits=8)
    yield Case("split-k", product, long, {"triton": ours("gemm", splits=8)}, faulty)
    yield Case("split-k, cuBLAS", product, long, {"cublas": product}, planted("gemm", "gain"), profile="cuda")
    faulty = planted("gemm", "no_bias tanh_gelu dropped_block narrow_accumulator")
    yield Case(
        "gelu", linear_gelu, lambda draw: [*operands(draw), draw(n, dtype=dtype)], {"triton": ours("gemm")}, faulty
    )
    if narrow:
        k4 = k if real else 512

        def quantised(draw):
            packed = (draw(n, k4 // 2, scale=1e4).long() % 256).to(torch.uint8)
            return [draw(m, k4, dtype=dtype), packed, (draw(n, k4 // 64, scale=0.3).exp() / 64).to(dtype)]

        faulty = planted("int4_gemm", "next_scales first_scales zero_point dropped_block narrow_accumulator")
        yield Case("int4", int4_product, quantised, {"triton": ours("int4_gemm")}, faulty)


def _float8(real: bool) -> Iterator[Case]:
    m, n, k = (4096, 4096, 4096) if real else (64, 256, 512)

    def operands(draw, *scales):
        return [draw(m, k, dtype=FP8), draw(n, k, dtype=FP8), *(draw(*each, scale=0.3).exp() / 8 for each in scales)]

    def scaled_mm(fast, a, b, scale_a, scale_b):
        return torch._scaled_mm(a, b.T, scale_a, scale_b, out_dtype=BF16, use_fast_accum=fast)

    def triton(bug, a, b, scale_a, scale_b):
        return (ours("gemm", dtype=FP32, bug=bug)(a, b) * scale_a * scale_b).bfloat16()

    correct = {"_scaled_mm": partial(scaled_mm, False), "_scaled_mm, fast": partial(scaled_mm, True)}
    correct["triton"] = partial(triton, "none")
    faulty = {bug: partial(triton, bug) for bug in ("dropped_block", "gain", "narrow_accumulator")}
    for name, scales in (("one scale", ((), ())), ("row scales", ((m, 1), (1, n)))):
        inputs = partial(lambda scales, draw: operands(draw, *scales), scales)
        yield Case(f"float8, {name}", scaled_product, inputs, correct, faulty, profile="cuda")
    yield Case(
        "float8, block scales",
        block_product,
        lambda draw: operands(draw, (m, k // 128), (n // 128, k // 128)),
        {"triton": ours("block_gemm")},
        planted("block_gemm", "next_scales first_scales dropped_block"),
        profile="cuda",
    )


def _attentions(dtype, real: bool) -> Iterator[Case]:
    heads, groups, length, size = (16, 4, 2048, 128) if real else (4, 2, 136, 32)
    narrow = dtype is not FP32

    def operands(draw, groups=groups, scale=1.0, length=length):
        shapes = ((heads, scale), (groups, 1.0), (groups, 1.0))
        return [draw(1, count, length, size, dtype=dtype, scale=each) for count, each in shapes]

    def backends(causal):
        chosen = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
        chosen += [SDPBackend.FLASH_ATTENTION, SDPBackend.CUDNN_ATTENTION] * narrow
        return {each.name.lower(): partial(_sdpa, each, causal) for each in chosen}

    causal = partial(attention, causal=True)
    correct = {"triton": ours("attention", causal=True), **backends(True)}
    prescaled = {"scaled query": ours("attention", causal=True, bug="scaled_query")}
    bugs = "mask_late mask_early head_modulo no_rescale scale_off dropped_block" + " narrow_accumulator" * narrow
    yield Case("causal attention", causal, operands, correct | prescaled, planted("attention", bugs, causal=True))
    faulty = planted("attention", "unmasked_padding no_rescale dropped_block scale_off")
    full = partial(operands, groups=heads, length=length - 24 * real)
    yield Case("attention", attention, full, {"triton": ours("attention"), **backends(False)}, faulty)
    options = {"causal": True, "window": length // 4}
    faulty = planted("attention", "window_late mask_late", **options)
    yield Case("window", partial(attention, **options), operands, {"triton": ours("attention", **options)}, faulty)
    batch, pages = (16, 128) if real else (3, 12)

    def paged(draw):
        cache = [draw(batch * pages, groups, 16, size, dtype=dtype) for _ in "kv"]
        return [draw(batch, heads, 1, size, dtype=dtype), *cache, draw(batch * pages).argsort().reshape(batch, -1)]

    faulty = planted("attention", "next_page head_modulo dropped_block no_rescale")
    yield Case("paged", paged_attention, paged, {"triton": ours("attention")}, faulty)
    faulty = planted("attention", "no_delta unscaled_dq backward_mask dropped_block", "backward_bug", causal=True)
    for name, scale in (("attention's gradient", 1.0), ("peaked attention's gradient", 4.0)):
        inputs = partial(lambda scale, draw: [*operands(draw, scale=scale), operands(draw)[0]], scale)
        yield Case(name, causal, inputs, correct, faulty if scale == 1 else {}, grad=True)


def _rows(dtype, real: bool) -> Iterator[Case]:
    m, n = (8192, 5120) if real else (24, 600)
    narrow = " narrow_accumulator" * (dtype is not FP32)

    def normed(draw):
        return [draw(m, n, dtype=dtype, scale=0.02), (1 + draw(n, scale=0.2)).to(dtype)]

    correct = {"triton": ours("rms_norm"), "compiled": compiled(rms_norm)}
    correct["fused"] = lambda x, w: F.rms_norm(x, w.shape, w, 1e-6)
    yield Case(
        "rms norm", rms_norm, normed, correct, planted("rms_norm", "epsilon padded_divisor dropped_block" + narrow)
    )
    faulty = planted("rms_norm", "no_projection dropped_block", "backward_bug")
    yield Case("rms norm's gradient", rms_norm, lambda d: [*normed(d), d(m, n, dtype=dtype)], correct, faulty, True)
    length, half = (4096, 64) if real else (50, 32)

    def rotated(draw):
        x = draw(32 if real else 2, length, 2 * half, dtype=dtype)
        angles = (torch.arange(length)[:, None] * 1e4 ** -(torch.arange(half) / half).double()).to(x.device)
        return [x, angles.cos().to(dtype), angles.sin().to(dtype)]

    yield Case("rope", rope, rotated, {"triton": ours("rope")}, planted("rope", "position sign"))
    correct, faulty = (
        {"triton": ours("swiglu"), "compiled": compiled(swiglu)},
        planted("swiglu", "swapped gain dropped_block"),
    )
    yield Case("swiglu", swiglu, lambda draw: [draw(m, n, dtype=dtype, scale=2) for _ in "gu"], correct, faulty)
    faulty = planted("softmax", "no_rescale dropped_block" + " unmasked_padding" * (not real) + narrow)
    correct = {"triton": ours("softmax"), "eager": softmax}
    yield Case("softmax", softmax, lambda draw: [draw(m, n, dtype=dtype, scale=2)], correct, faulty)
    rows, words = (2048, 128256) if real else (24, 1000)

    def labelled(draw):
        return [draw(rows, words, dtype=dtype, scale=2), draw(rows, scale=1e7).long() % words]

    correct = {"triton": ours("cross_entropy"), "compiled": compiled(cross_entropy)}
    yield Case("cross-entropy", cross_entropy, labelled, correct, planted("cross_entropy", "no_rescale dropped_block"))
    faulty = planted("cross_entropy", "position gain", "backward_bug")
    inputs = lambda draw: [*labelled(draw), draw(rows, dtype=dtype)]  # noqa: E731
    yield Case("cross-entropy's gradient", cross_entropy, inputs, correct, faulty, grad=True)
    correct = {"triton": ours("route"), "ties to the last": ours("route", bug="ties_to_last")}
    faulty = planted("route", "no_renormalising runner_up")
    yield Case("routing", route, lambda draw: [draw(16384 if real else 256, 64, dtype=dtype)], correct, faulty)


def _convolutions(dtype, real: bool) -> Iterator[Case]:
    batch, channels, filters, side = (32, 128, 128, 56) if real else (2, 40, 32, 12)

    def operands(draw):
        w = draw(filters, channels, 3, 3, dtype=dtype, scale=(9 * channels) ** -0.5)
        return [draw(batch, channels, side, side, dtype=dtype), w, draw(filters, dtype=dtype)]

    correct = {
        "cudnn": convolution,
        "channels last": lambda x, w, bias: convolution(x.contiguous(memory_format=torch.channels_last), w, bias),
    }
    faulty = {
        "dropped_block": lambda x, w, bias: convolution(
            x[:, : (channels - 1) // 32 * 32], w[:, : (channels - 1) // 32 * 32], bias
        ),
        "flipped": lambda x, w, bias: convolution(x, w.flip(2, 3), bias),
        "no_bias": lambda x, w, bias: convolution(x, w, None),
        "gain": lambda *args: convolution(*args) * 1.01,
    }
    if dtype is FP32:
        faulty["narrow_operands"] = lambda x, w, bias: convolution(x.bfloat16().float(), w.bfloat16().float(), bias)
    yield Case("convolution", convolution, operands, correct, faulty, profile="cuda")
    inputs = lambda draw: [*operands(draw), draw(batch, filters, side, side, dtype=dtype)]  # noqa: E731
    yield Case("convolution's gradient", convolution, inputs, correct, {}, grad=True, profile="cuda")


def cases(real: bool) -> Iterator[Case]:
    for dtype in (BF16,) if real else (BF16, FP16, FP32):
        for family in (_products, _attentions, _rows, _convolutions):
            for case in family(dtype, real):
                yield case._replace(name=f"{case.name}, {str(dtype).removeprefix('torch.')}")
    yield from _float8(real)
