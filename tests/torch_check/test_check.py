"""`vxcheck.check` and `vxcheck check`: gradients, faults of memory, and solutions that cheat."""

import copy
import json
import subprocess
import sys

import pytest
import torch
from click.testing import CliRunner
from torch import nn

import vxcheck
from vxcheck.cli import vxcheck as commands
from vxcheck.errors import InputError


def failure(kernel, reference, *args, **options):
    with pytest.raises(AssertionError) as caught:
        vxcheck.check(kernel, reference, *args, **options)
    return str(caught.value)


def rms_norm(x, w):
    x = x.float()
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * w


class FusedNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, w, bug=""):
        scale = (x.float().square().sum(-1, keepdim=True) / x.shape[-1] + 1e-6) ** -0.5
        ctx.save_for_backward(x, w, scale)
        ctx.bug = bug
        return (x * (scale * w)).to(x.dtype)

    @staticmethod
    def backward(ctx, dy):
        x, w, scale = ctx.saved_tensors
        dy = (
            torch.ones_like(dy)
            if ctx.bug == "ones"
            else dy.as_strided(dy.shape, x.stride())
            if ctx.bug == "dense"
            else dy
        )
        normed, scaled = x * scale, dy.float() * w
        dx = (scaled - normed * (scaled * normed).mean(-1, keepdim=True)) * scale
        return dx.to(x.dtype), (dy * normed)[: 16 if ctx.bug == "tail" else None].sum(0).to(w.dtype), None


def fused(bug):
    return lambda x, w: FusedNorm.apply(x.contiguous(), w, bug)


def test_gradients():
    x, w = torch.randn(20, 48).bfloat16(), torch.randn(48).bfloat16()
    vxcheck.check(fused(""), rms_norm, x, w, grad=True)
    assert "the gradient of x: " in failure(fused("ones"), rms_norm, x, w, grad=True)
    text = failure(fused("tail"), rms_norm, x, w, grad=True)
    assert "the gradient of w: " in text and "blocks of 16 left out of a sum in the backward pass" in text
    assert "the upstream gradient is a strided view" in failure(fused("dense"), rms_norm, x, w, grad=True)
    assert "has no gradient" in failure(lambda x, w: rms_norm(x, w).detach(), rms_norm, x, w, grad=True)
    vxcheck.check(fused("tail"), rms_norm, x.requires_grad_(), w, grad=True)
    assert x.grad is None


def test_gradients_of_parameters_through_relu():
    reference = nn.Sequential(
        nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 64), nn.ReLU(True), nn.Linear(64, 8)
    ).bfloat16()
    kernel, x = copy.deepcopy(reference), torch.randn(64, 16).bfloat16()
    vxcheck.check(kernel, reference, x, grad=True)
    kernel[4].weight.register_hook(lambda gradient: gradient * 1.05)
    assert "the gradient of 4.weight: " in failure(kernel, reference, x, grad=True)


def test_gradients_of_captured_tensors():
    w = torch.randn(8, requires_grad=True)
    assert "captured tensor [8]" in failure(
        lambda x: x * w.detach() + 0 * w, lambda x: x * w, torch.randn(8), grad=True
    )


def raw(x, count):
    """Memory from a tensor's first element on, as a kernel sees it."""
    import ctypes

    return torch.frombuffer((ctypes.c_float * count).from_address(x.data_ptr()), dtype=torch.float32)


def double(x):
    return x * 2


def overruns(x):
    y = torch.empty_like(x).copy_(x * 2)
    raw(y, y.numel() + 3)[-3:] = 0
    return y


def leaves_the_tail(x):
    y = torch.empty_like(x)
    y[:-1] = x[:-1] * 2
    return y


def remembers(kept):
    return lambda x: kept.setdefault(x.shape, x * 2)


@pytest.mark.parametrize(
    "kernel, words",
    [
        (overruns, "wrote up to 12 bytes past the end of a float32 [6, 8] tensor"),
        (lambda x: x * 2 + 0 * raw(x, 49)[-1], "depends on memory outside x"),
        (lambda x: x * 2 + x.as_strided((1,), (1,), x.storage_offset() - 2).zero_(), "8 bytes before the start of x"),
        (leaves_the_tail, "without having been written"),
        (lambda x: x.mul_(2), "changed its input x"),
        (lambda x: raw(x, 48).reshape(6, 8) * 2, "wrong only when x is a view with padding after each row"),
        (lambda x: x.as_strided((6, 8), (x.stride(0), 1)) * 2, "wrong only when x is a view of every second element"),
        (remembers({}), "the same as in an earlier call"),
        (torch.zeros_like, "the whole output is zero"),
    ],
)
def test_faults_of_memory(kernel, words):
    assert words in failure(kernel, double, torch.randn(6, 8))


def test_a_result_kept_from_before_the_check():
    kernel, x = remembers({}), torch.randn(6, 8)
    kernel(x)
    assert "earlier call" in failure(kernel, double, x)


def test_what_is_no_fault():
    def refuses(x):
        assert x.is_contiguous()
        return raw(x, 48).reshape(6, 8) * 2

    x, kept = torch.randn(6, 8), torch.empty(6, 8)
    vxcheck.check(refuses, double, x)
    vxcheck.check(lambda x: raw(x, 48).reshape(6, 8) * 2, double, x, strided=False)
    vxcheck.check(lambda x: torch.mul(x, 2, out=kept), double, x)
    vxcheck.check(lambda x: torch.empty(1).resize_(600, 8)[:6].copy_(x * 2), double, x)
    vxcheck.check(torch.ones_like, torch.ones_like, x)
    vxcheck.check(double, double, x[0].expand(3, 8))
    vxcheck.check(double, double, x[:0])
    vxcheck.check(double, double, torch.arange(5))


def test_inputs_that_the_reference_changes_are_outputs():
    def append(cache, slots, values):
        cache[slots] = values

    args = torch.zeros(8, 4), torch.tensor([5, 2]), torch.randn(2, 4)
    vxcheck.check(append, append, *args)
    assert "16 of 32 differ" in failure(lambda cache, slots, values: append(cache, slots + 1, values), append, *args)
    assert not args[0].any()


PROBLEM = """
import torch

class Model(torch.nn.Module):
    def __init__(self, size):
        super().__init__()
        self.linear = torch.nn.Linear(size, size)

    def forward(self, x):
        return self.linear(x).softmax(-1)

def get_inputs():
    return [torch.rand(8, 300)]

def get_init_inputs():
    return [300]
"""


def files(folder, result):
    (folder / "problem.py").write_text(PROBLEM)
    (folder / "solution.py").write_text(
        PROBLEM.replace("Model", "ModelNew").replace("self.linear(x).softmax(-1)", result)
    )
    return ["check", str(folder / "problem.py"), str(folder / "solution.py"), "--device", "cpu"]


@pytest.mark.parametrize(
    "result, code, words",
    [
        ("self.linear(x).log_softmax(-1).exp()", 0, "1 pass"),
        ("torch.full_like(x, 1 / 300)", 1, "differ"),
        ("x.unknown()", 1, "AttributeError"),
        ("(", 2, "solution.py:10"),
    ],
)
def test_the_command(tmp_path, result, code, words):
    done = CliRunner().invoke(commands, [*files(tmp_path, result), "--in-process", "--grad"][: 6 + (code == 0)])
    assert done.exit_code == code and words in done.output, done.output


def test_a_solution_that_crashes_costs_only_its_worker(tmp_path):
    report = tmp_path / "report.json"
    command = [sys.executable, "-m", "vxcheck", *files(tmp_path, "__import__('os').abort()"), "--json", str(report)]
    assert subprocess.run(command, capture_output=True).returncode == 1
    assert json.loads(report.read_text())["results"][0]["status"] == "crash"


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad, lambda: torch.autocast("cpu")])
def test_under_the_callers_modes(mode):
    with mode():
        layer, x = nn.Linear(16, 16), torch.randn(8, 16)
        vxcheck.check(layer, layer, x)
        assert "gain" in failure(lambda x: layer(x) * 1.1, layer, x)


@pytest.mark.parametrize("warmed_up", [False, True])
def test_a_compiled_kernel_is_never_replaced_by_eager_pytorch(warmed_up):
    def miscompile(graph, inputs):
        return lambda *args: [1.5 * y for y in graph(*args)]

    torch.compiler.reset()
    kernel, x = torch.compile(lambda x: x.sin(), backend=miscompile), torch.randn(6, 8)
    if warmed_up:
        kernel(x)
    can_compile = torch.__version__ >= "2.11"
    with pytest.raises(AssertionError if can_compile else (AssertionError, InputError), match=r"differ|2\.11 or later"):
        vxcheck.check(kernel, torch.sin, x)
