"""The Gelu family."""

from __future__ import annotations

from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.split import by_row
from vxcheck.ir.value import Value
from vxcheck.ops.microsoft.family import Real, contrib, draw_float, plus
from vxcheck.reference.apply import Builder


def _draw(d: Draw) -> Sample:
    x = d.tensor(d.shape(1), draw_float(d))
    biases = [d.tensor(x.shape[-1:], x.dtype, -1, 1) for each in d.op.operands[1:] if not each.optional or d.flag()]
    return Sample([x, *biases], {name: d.choice((None, 1.0, 0.5)) for name in d.op.attributes})


@contrib(split=by_row, draw=_draw)
def Gelu(ops: Builder, X: Real) -> Value:
    """X * (1 + erf(X / sqrt(2))) / 2."""
    return ops.Gelu(X)


@contrib(split=by_row, draw=_draw, outputs="C")
def BiasGelu(ops: Builder, A: Real, B: Real) -> Value:
    """Gelu(A + B), where B lies along the last axis."""
    return ops.Gelu(plus(ops, A, B, "B"))


@contrib(split=by_row, draw=_draw)
def FastGelu(ops: Builder, X: Real, bias: Real | None = None) -> Value:
    """Gelu(X + bias) by its tanh approximation."""
    return ops.Gelu(plus(ops, X, bias), approximate="tanh")


@contrib(split=by_row, draw=_draw)
def QuickGelu(ops: Builder, X: Real, *, alpha: float = 1.702) -> Value:
    """X * sigmoid(alpha * X). With an `alpha` of 1 it is SiLU."""
    return ops.Mul(X, ops.Sigmoid(X if alpha == 1 else ops.Mul(X, alpha)))
