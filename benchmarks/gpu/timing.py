"""The time and the memory of `expect` and one `compare`, beside one float64 run of the reference."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import torch

import vxcheck
from benchmarks.gpu import cases
from benchmarks.harness import best


def _measured(work: Callable) -> tuple[float, float]:
    """Seconds once warm, and the peak of memory in GB beyond what is held already."""

    def finished() -> None:
        work()
        torch.cuda.synchronize()

    finished()
    torch.cuda.reset_peak_memory_stats()
    held = torch.cuda.memory_allocated()
    return best(finished, 4), (torch.cuda.max_memory_allocated() - held) / 1e9


def _row(name: str, reference: Callable, kernel: Callable, args: list) -> str:
    outputs = kernel(*args)

    def judged() -> None:
        assert (comparison := vxcheck.expect(reference, *args).compare(outputs)), str(comparison)

    seconds, memory = _measured(judged)
    plain, least = _measured(lambda: reference(*(x.double() if x.is_floating_point() else x for x in args)))
    return f"| {name} | {seconds:.3g} s, {memory:.3g} GB | {plain * 1e3:.2g} ms, {least:.3g} GB |"


def report() -> Iterator[str]:
    draw = partial(torch.randn, device="cuda", dtype=torch.bfloat16)
    causal, flash = partial(cases.attention, causal=True), cases.ours("attention", causal=True)
    yield "| Size | `expect` and `compare` | One float64 run of the reference |\n|---|---|---|"
    yield _row("GEMM, 4096 cubed", cases.product, cases.ours("gemm"), [draw(4096, 4096) for _ in "ab"])
    yield _row("Attention, 32 heads, 4,096 tokens, size 128", causal, flash, [draw(1, 32, 4096, 128) for _ in "qkv"])
    yield _row("RMSNorm, 8192 x 5120", cases.rms_norm, cases.ours("rms_norm"), [draw(8192, 5120), draw(5120)])
    args = [draw(8192, 128256), torch.randint(128256, (8192,), device="cuda")]
    yield _row("Cross-entropy, 8192 x 128,256", cases.cross_entropy, cases.ours("cross_entropy"), args)
    yield _row("GEMM, 128 cubed", cases.product, cases.ours("gemm"), [draw(128, 128) for _ in "ab"])
    yield _row("Attention, 4 heads, 128 tokens, size 64", causal, flash, [draw(1, 4, 128, 64) for _ in "qkv"])
    yield _row("RMSNorm, 32 x 512", cases.rms_norm, cases.ours("rms_norm"), [draw(32, 512), draw(512)])
