"""Attention, RMS normalisation, float8 products and short graphs for `benchmarks.verdicts`, in plain NumPy.

A graph is written once over `Machine`, which either records its nodes or computes them as one kind of kernel would.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from benchmarks.verdict_kernels import Array, F, Loop, conv, fast_gelu, gelu, layer_norm, matmul, softmax, truncated


class Machine(NamedTuple):
    """Runs each op in float32. Unless `fused`, it stores each result in the tensors' type."""

    kind: Any
    fused: bool = False
    loop: Loop = Loop()
    gain: float = 1.0
    """A fault: the first product is this much too large."""
    first: list[bool] | None = None
    stages: bool = False
    """Whether it also stores a convolution before its bias, and a normalised value before its scale."""

    def store(self, x: Array) -> Array:
        if self.fused:
            return x
        return (truncated(x, self.kind) if self.loop.fault == "truncating store" else x.astype(self.kind)).astype(F)

    def __call__(self, op: str, *inputs: Array, **attrs: Any) -> Array:
        y = _OPS[op](self.loop, *inputs)
        if self.stages and op == "Conv":
            y = self.store(conv(self.loop, *inputs[:2], 0 * inputs[2])) + inputs[2][:, None, None]
        elif self.stages and op.endswith("Normalization"):
            y = self.store(_OPS[op](self.loop, inputs[0], *[F(1), F(0)][: len(inputs) - 1])) * inputs[1]
            y = self.store(y) + sum(inputs[2:])
        elif self.stages and op == "Gelu":
            y = fast_gelu(self.loop, *inputs)
        if self.first and op in ("MatMul", "Conv"):
            y = y * F(self.gain)
            self.first.clear()
        return self.store(y)


def rms_norm(loop: Loop, x: Array, scale: Array, kind: Any = F) -> Array:
    """With a narrow `kind`, the normalised value is stored before it is scaled, as in Llama."""
    count = F(x.shape[-1] + (-x.shape[-1] % 32 or 32) * (loop.fault == "padded divisor"))
    return (x / np.sqrt(loop.total(x * x)[:, None] / count + F(1e-5))).astype(kind).astype(F) * scale


def attention(loop: Loop, q: Array, k: Array, v: Array, kind: Any = F, stages: bool = False) -> Array:
    """Causal. Probabilities are stored in `kind`; with `stages`, so is all else, as in ONNX's function."""

    def stored(x: Array) -> Array:
        return np.asarray(x).astype(kind).astype(F) if stages else x

    def head(q: Array, k: Array, v: Array) -> Array:
        scale = F(q.shape[1] ** -0.5 * {"scale 2% off": 1.02, "scale 0.1% off": 1.001}.get(loop.fault, 1))
        root = stored(np.sqrt(scale))
        scores = stored(matmul(loop, stored(q * root), stored(k * root).T))
        scores = np.where(np.tri(len(q), len(k), loop.fault == "mask off by one", bool), scores, -np.inf)
        terms = np.exp(stored(scores - scores.max(1, keepdims=True)))
        if stages:
            terms = stored(terms)
            return matmul(loop, stored(terms / stored(Loop().total(terms))[:, None]), v)
        return matmul(loop, terms.astype(kind).astype(F), v) / Loop().total(terms)[:, None]

    return np.stack([head(*each) for each in zip(q[0], k[0], v[0])])[None]


_OPS: dict[str, Callable[..., Array]] = {
    "MatMul": matmul,
    "Conv": conv,
    "Softmax": softmax,
    "Gelu": gelu,
    "LayerNormalization": layer_norm,
    "RMSNormalization": rms_norm,
    "Add": lambda loop, a, b: a + b,
    "Mul": lambda loop, a, b: a * b,
    "Relu": lambda loop, x: np.maximum(x, 0),
    "Sigmoid": lambda loop, x: 1 / (1 + np.exp(-x)),
    "Transpose": lambda loop, x: x.T,
}
Weights = Callable[..., Any]
"""Gives a tensor of a shape, with a standard deviation and a mean."""


def _dense(op: Any, weights: Weights, x: Any, width: int) -> Any:
    return op("MatMul", x, weights((x.shape[1], width), x.shape[1] ** -0.5))


def linear_gelu(op: Any, weights: Weights, rows: int, width: int) -> Any:
    return op("Gelu", op("Add", _dense(op, weights, weights((rows, width)), 24), weights((24,), 0.3)))


def feed_forward(op: Any, weights: Weights, rows: int, width: int) -> Any:
    x = weights((rows, 32))
    hidden = op("Relu", op("Add", _dense(op, weights, x, width), weights((width,), 0.1)))
    return op(
        "LayerNormalization", op("Add", _dense(op, weights, hidden, 32), x), weights((32,), 0.1, 1), weights((32,), 0.1)
    )


def gated(op: Any, weights: Weights, rows: int, width: int) -> Any:
    x = op("RMSNormalization", weights((rows, 32)), weights((32,), 0.1, 1))
    gate, up = _dense(op, weights, x, width), _dense(op, weights, x, width)
    return _dense(op, weights, op("Mul", op("Mul", gate, op("Sigmoid", gate)), up), 32)


def projected_attention(op: Any, weights: Weights, rows: int, width: int) -> Any:
    x = weights((rows, width))
    q, k, v = (op("MatMul", x, weights((width, 16), width**-0.5 * size)) for size in (0.25, 1, 1))
    return _dense(op, weights, op("MatMul", op("Softmax", op("MatMul", q, op("Transpose", k))), v), 16)


def convolutions(op: Any, weights: Weights, rows: int, width: int) -> Any:
    x, channels = weights((1, 4, 5, 2 + rows // 4)), max(2, min(width // 9, 24))
    for count in (channels, channels, 6):
        filters = weights((count, x.shape[1], 3, 3), (4.5 * x.shape[1]) ** -0.5)
        x = op("Relu", op("Conv", x, filters, weights((count,), 0.1), pads=(1, 1, 1, 1)))
    return x


GRAPHS = (linear_gelu, feed_forward, gated, projected_attention, convolutions)
