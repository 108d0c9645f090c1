"""Classification losses, and Dropout as inference runs it."""

from __future__ import annotations

from typing import Annotated, Literal

import numpy as np

from vxcheck.bounds.rules import ulps
from vxcheck.bounds.sums import summation
from vxcheck.errors import Rejected, Unsupported, require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import composite, op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import scalar, shaped
from vxcheck.ir.signature import FLOATS, Bool, Float, Index
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound, IndexValue, Value
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import BOOL, FLOAT32, INT32, INT64, Array

Reduction = Literal["mean", "sum", "none"]
FloatValue = Annotated[Value, FLOATS]
_TERM_DEVIATIONS = 4
"""A margin: the narrow terms' own roundings add up to at most this many times their root sum of squares."""


def _picked(input: Array, target: Array, weight: Array | None, ignore_index: int | None) -> tuple[Array, Array]:
    """Each target's entry of `input`, and its weight. Both are 0 where the target is ignored."""
    require(input.ndim >= 2, f"the scores must have rank 2 or more, not {input.ndim}")
    classes = input.shape[1]
    shaped(target, "the targets", input.shape[0], *input.shape[2:])
    counted = np.ones(target.shape, bool) if ignore_index is None else target != ignore_index
    chosen = target * counted
    if (wrong := chosen[(chosen < 0) | (chosen >= classes)]).size:
        raise Rejected(f"a target must be 0 to {classes - 1} or ignore_index, not {wrong[0]}")
    weights = 1.0 if weight is None else shaped(weight, "the weights", classes)[chosen]
    entries = np.take_along_axis(input, chosen[:, None], 1)[:, 0]
    return np.where(counted, entries, 0.0), np.where(counted, weights, 0.0)


def _likelihood_error(call: Call) -> Loss:
    """The weighted terms are rounded, then summed as any sum is; a mean divides by a second such sum."""
    x, target, weight = call.inputs
    ignored, reduction = call.attrs["ignore_index"], call.attrs["reduction"]
    entries, weights = (np.abs(each) for each in _picked(x, target, weight, ignored))
    spread, drift = np.zeros(entries.shape), np.zeros(entries.shape)
    if call.inexact:
        radius = call.radius(0)
        spread, drift = _picked(np.zeros(x.shape) if radius is None else radius, target, call.radius(2), ignored)
        drift = drift * (2 in call.inexact)
    terms = entries * weights
    carried = spread * (weights + drift) + entries * drift
    if reduction == "none":
        return carried
    narrow = call.dtype.unit * (call.dtype.bits < call.accumulator.bits)
    total = np.abs(call.result) * (weights.sum() if reduction == "mean" else 1)
    loss = summation(call, terms.sum(), terms.size, total) + carried.sum()
    if weight is not None:
        loss = loss + narrow * min(terms.sum(), _TERM_DEVIATIONS * np.linalg.norm(terms.ravel()))
    if reduction == "sum":
        return loss
    divisor = np.abs(_picked(x, target, weight, ignored)[1].sum())
    slack = drift.sum() + (0 if weight is None else summation(call, weights.sum(), weights.size, divisor))
    # A narrow kernel may round both sums before it divides.
    own = ulps(call, 2) + 2 * narrow * np.abs(call.result)
    return own + (loss + np.abs(call.result) * slack) / np.maximum(divisor - slack, 0)


def _draw_loss(d: Draw) -> Sample:
    dtype, batch, classes, rest = d.dtype(), d.size(9), d.size(33, 2), d.shape(0, 3, 20)
    dtype = dtype if dtype.bits >= 16 else FLOAT32
    target = d.tensor((batch, *rest), INT64, 0, classes - 1).data
    ignored = d.choice((None, 1, -1, classes))
    if ignored is not None:
        target = np.where(target == 1, ignored, target)
        # A mean over nothing is 0 / 0.
        target.flat[0] = 0
    weight = d.tensor([classes], dtype, 0.25, 2) if d.flag() else None
    inputs = [d.tensor((batch, classes, *rest), dtype), d.given(target, d.choice((INT64, INT32))), weight]
    return Sample(inputs, {"ignore_index": ignored, **d.options("reduction")}, d.integer(1, len(d.op.output_names)))


@op(error=_likelihood_error, draw=_draw_loss, since=12, outputs="loss")
def NegativeLogLikelihoodLoss(
    input: Float,
    target: Index,
    weight: Float | None = None,
    *,
    ignore_index: int | None = None,
    reduction: Reduction = "mean",
) -> Array:
    """Minus each target's entry on axis 1, times its class's weight. A mean divides by the sum of those weights."""
    entries, weights = _picked(input, target, weight, ignore_index)
    losses = 0.0 - entries * weights
    return losses if reduction == "none" else losses.sum() / (weights.sum() if reduction == "mean" else 1)


@composite(draw=_draw_loss, since=12, outputs="output log_prob?")
def SoftmaxCrossEntropyLoss(
    ops: Builder,
    scores: FloatValue,
    labels: IndexValue,
    weights: FloatValue | None = None,
    *,
    ignore_index: int | None = None,
    reduction: Reduction = "mean",
) -> list[Value]:
    """NegativeLogLikelihoodLoss of the LogSoftmax of `scores` over axis 1, which is the second output."""
    log_prob = ops.LogSoftmax(scores, axis=1)
    loss = ops.NegativeLogLikelihoodLoss(log_prob, labels, weights, ignore_index=ignore_index, reduction=reduction)
    return [loss, log_prob]


def _dropout_error(call: Call) -> list[Loss]:
    """Exact. Before opset 12 the text does not say what the mask holds in inference, so it is open."""
    mask = Bound(np.zeros((), bool), np.ones((), bool)) if call.opset < 12 else None
    return [Bound(*call.operand(0).span()) if 0 in call.inexact else None, mask]


def _draw_dropout(d: Draw) -> Sample:
    data = d.tensor(d.shape(empty=True), d.dtype(), special=True)
    if "ratio" in d.op.attributes:
        return Sample([data], {"ratio": d.choice((None, 0.25))})
    training = d.choice((None, False, True))
    ratio = d.given(0 if training else 0.25, FLOAT32) if training or d.flag() else None
    return Sample([data, ratio, None if training is None else d.given(training, BOOL)], {}, d.integer(1, 2))


@op(error=_dropout_error, draw=_draw_dropout, since=10, outputs="output mask?", traits=Trait.KEEPS_ORDER)
def Dropout_11(data: Float, *, ratio: float = 0.5) -> tuple[Array, Array]:
    """A copy of the input: this version runs only as inference, where `ratio` has no effect."""
    require(0 <= ratio < 1, f"ratio must be in [0, 1), not {ratio}")
    return Dropout(data)


@op(error=_dropout_error, draw=_draw_dropout, since=12, outputs="output mask?", lossless=True, traits=Trait.KEEPS_ORDER)
def Dropout(
    data: Float,
    ratio: Annotated[Array, FLOATS.apart()] | None = None,
    training_mode: Bool | None = None,
    *,
    seed: int | None = None,
) -> tuple[Array, Array]:
    """A copy of the input, and a mask that is all true.

    Training with a ratio above 0 is random, which no golden can check: it is unsupported, so `seed` has no effect.
    """
    if training_mode is not None and scalar(training_mode, "training_mode"):
        share = 0.5 if ratio is None else scalar(ratio, "ratio")
        require(0 <= share < 1, f"ratio must be in [0, 1), not {share}")
        if share:
            raise Unsupported("Dropout in training mode is random; use ratio 0, or no training_mode")
    return data, np.broadcast_to(True, data.shape)
