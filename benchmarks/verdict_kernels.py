"""Plain serial float32 kernels, and the faults that can be planted in them. They share no code with vxcheck's ops."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import erf

Array = Any
F = np.float32
EPSILON = F(1e-5)
SUMS = ("dropped term", "half accumulator")
PRODUCTS = (*SUMS, "tf32")
ORDERS = ("4 lanes", "split in 2")


class Loop(NamedTuple):
    """The steps that kernels are made of, with at most one fault."""

    fault: str = ""
    half: Any = np.float16
    """The type of a half-precision accumulator."""
    order: str = "serial"
    """Or one of `ORDERS`."""

    def total(self, terms: Array, start: Array | None = None) -> Array:
        """The sum along the last axis, first term to last, perhaps begun from a bias."""
        if self.fault == "dropped term":
            terms = terms[..., :-1]
        if start is not None:
            terms = np.concatenate([np.broadcast_to(start[..., None], (*terms.shape[:-1], 1)), terms], -1)
        if self.order != "serial":
            padded = np.pad(terms, [(0, 0)] * (terms.ndim - 1) + [(0, -terms.shape[-1] % 4)])
            lanes = padded.reshape(*terms.shape[:-1], -1, 4).swapaxes(-1, -2)
            return Loop().total(
                Loop().total(lanes if self.order == "4 lanes" else padded.reshape(*lanes.shape[:-2], 2, -1))
            )
        kind = self.half if self.fault == "half accumulator" else F
        return np.add.accumulate(terms.astype(kind, copy=False), -1, kind)[..., -1].astype(F)

    def factor(self, x: Array) -> Array:
        if self.fault != "tf32":
            return x
        return ((np.ascontiguousarray(x).view(np.uint32) + np.uint32(0x1000)) & np.uint32(0xFFFFE000)).view(F)

    def windows(self, x: Array) -> Array:
        """The 3x3 window of each pixel of an NCHW image, with a border of zeros."""
        padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)], "edge" if self.fault == "edge padding" else "constant")
        return sliding_window_view(padded, (3, 3), (2, 3))

    def mean(self, x: Array) -> Array:
        return self.total(x) / F(x.shape[-1])


def truncated(x: Array, kind: Any) -> Array:
    """`x` in a 16-bit float type, rounded toward zero."""
    nearest = x.astype(kind)
    return (nearest.view(np.uint16) - (np.abs(nearest.astype(F)) > np.abs(x))).view(kind)


def matmul(loop: Loop, a: Array, b: Array, bias: Array | None = None) -> Array:
    return loop.total(loop.factor(a)[:, None] * np.ascontiguousarray(loop.factor(b).T), bias)


def stored_parts(a: Array, b: Array, count: int, kind: Any) -> Array:
    """A long matrix product in `count` parts, each stored in the output's type, as GPU libraries do by default."""
    parts = np.array_split(np.arange(len(b)), count)
    return sum(matmul(Loop(), a[:, part], b[part]).astype(kind).astype(F) for part in parts)


def conv(loop: Loop, x: Array, w: Array, bias: Array) -> Array:
    patches = loop.windows(x)[0].transpose(1, 2, 0, 3, 4).reshape(-1, w[0].size)
    return matmul(loop, patches, w.reshape(len(w), -1).T, bias).T.reshape(1, len(w), *x.shape[2:])


def softmax(loop: Loop, x: Array) -> Array:
    terms = np.exp(x - x.max(-1, keepdims=True))
    return terms / loop.total(terms)[:, None]


def online_softmax(loop: Loop, x: Array) -> Array:
    top, total = x[:, 0], np.ones(len(x), F)
    for column in x.T[1:]:
        new = np.maximum(top, column)
        top, total = new, total * np.exp(top - new) + np.exp(column - new)
    return np.exp(x - top[:, None]) / total[:, None]


def _standardise(loop: Loop, centred: Array, squares: Array) -> Array:
    variance = squares[:, None] / F(centred.shape[-1] - (loop.fault == "sample variance"))
    return centred / (np.sqrt(variance) + EPSILON if loop.fault == "epsilon outside" else np.sqrt(variance + EPSILON))


def layer_norm(loop: Loop, x: Array, scale: Array, bias: Array) -> Array:
    centred = x - loop.mean(x)[:, None]
    return _standardise(loop, centred, loop.total(centred * centred)) * scale + bias


def welford_norm(loop: Loop, x: Array, scale: Array, bias: Array) -> Array:
    mean, squares = np.zeros((2, len(x)), F)
    for count, column in enumerate(x.T, 1):
        step = column - mean
        mean = mean + step / F(count)
        squares = squares + step * (column - mean)
    return _standardise(loop, x - mean[:, None], squares) * scale + bias


def gelu(loop: Loop, x: Array) -> Array:
    if loop.fault == "tanh for erf":
        return F(0.5) * x * (1 + np.tanh(F(math.sqrt(2 / math.pi)) * (x + F(0.044715) * x * x * x)))
    return F(0.5) * x * (1 + erf(x * F(math.sqrt(0.5))))


def fast_gelu(loop: Loop, x: Array) -> Array:
    """With erf from formula 7.1.26 of Abramowitz and Stegun, as vectorised libraries have it."""
    t = 1 / (1 + F(0.3275911 * math.sqrt(0.5)) * np.abs(x))
    tail = np.polyval(F([1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0]), t)
    return F(0.5) * x * (1 + np.copysign(1 - tail * np.exp(-x * x / 2), x))


Shapes = list[tuple[int, ...]]


class Job(NamedTuple):
    op: str
    shapes: Callable[[int, int, int], Shapes]
    """From the length of a sum and two small sizes."""
    kernel: Callable[..., Array]
    faults: tuple[str, ...] = ()
    attrs: dict[str, Any] = {}  # noqa: RUF012
    variant: Callable[..., Array] | None = None
    """Another correct serial kernel: online, or begun from the bias."""


def _rows(k: int, m: int, n: int) -> Shapes:
    return [(m, k)]


def _conv_shapes(k: int, m: int, n: int) -> Shapes:
    channels = max(1, k // 9)
    return [(1, channels, 3 + m % 4, 3 + n % 5), (m, channels, 3, 3), (m,)]


_LAST = {"axes": [-1], "keepdims": 0}
_PADS = {"pads": (1, 1, 1, 1), "kernel_shape": (3, 3)}
JOBS = (
    Job("MatMul", lambda k, m, n: [(m, k), (k, n)], matmul, PRODUCTS),
    Job(
        "Gemm",
        lambda k, m, n: [(m, k), (n, k), (n,)],
        lambda loop, a, b, c: matmul(loop, a, b.T) + c,
        PRODUCTS,
        {"transB": 1},
        lambda loop, a, b, c: matmul(loop, a, b.T, c),
    ),
    Job("Conv", _conv_shapes, conv, (*PRODUCTS, "edge padding"), _PADS),
    Job(
        "AveragePool",
        lambda k, m, n: [(1, m, 3 + k % 11, n)],
        lambda loop, x: loop.mean(loop.windows(x).reshape(*x.shape, 9)),
        (*SUMS, "edge padding"),
        {**_PADS, "count_include_pad": 1},
    ),
    Job(
        "GlobalAveragePool",
        lambda k, m, n: [(1, m, k // (8 if k % 8 == 0 else 1), 8 if k % 8 == 0 else 1)],
        lambda loop, x: loop.mean(x.reshape(*x.shape[:2], 1, 1, -1)),
        SUMS,
    ),
    Job("Softmax", _rows, softmax, SUMS, variant=online_softmax),
    Job(
        "LayerNormalization",
        lambda k, m, n: [(m, k), (k,), (k,)],
        layer_norm,
        (*SUMS, "sample variance", "epsilon outside"),
        variant=welford_norm,
    ),
    Job("ReduceSum", _rows, Loop.total, SUMS, _LAST),
    Job("ReduceMean", _rows, Loop.mean, SUMS, _LAST),
    Job("ReduceL2", _rows, lambda loop, x: np.sqrt(loop.total(x * x)), SUMS, _LAST),
    Job("Gelu", _rows, gelu, ("tanh for erf",), variant=fast_gelu),
    Job("Exp", _rows, lambda loop, x: np.exp(x)),
    Job("Tanh", _rows, lambda loop, x: np.tanh(x)),
    Job("Sigmoid", _rows, lambda loop, x: 1 / (1 + np.exp(-x))),
)
