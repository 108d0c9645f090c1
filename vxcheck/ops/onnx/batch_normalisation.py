"""Batch normalisation, in inference and in training."""

from __future__ import annotations

from functools import partial
from typing import Annotated

import numpy as np

from vxcheck.bounds.rules import (
    corners,
    first,
    narrow,
    widen,
    working,
)
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss, Split
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.signature import FLOATS, Flag, Float
from vxcheck.ir.split import CHANNELS, across
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Typed
from vxcheck.ops.onnx.standardise import (
    EPSILONS,
    Weight,
    affine,
    affine_loss,
    check_channels,
    draw_channels,
    per_channel,
    standard_errors,
    standardised,
)
from vxcheck.tensor.dtypes import FLOAT32, Array

Statistic = Annotated[Array, FLOATS.apart()]
_OF_CENTRED, _OF_MEAN = 5, 3
"""Margins for BatchNormalization: roundings of (x - mean) * s, and of mean * s."""
_FOLDED_OF_X, _FOLDED_OF_MEAN = 2, 4
"""Margins where it is folded into narrow weights: roundings of x * s, and of mean * s."""
_RUNNING_ROUNDINGS = 3
"""Of a running statistic: two products and their sum."""


def _batch(inputs: list[Array], epsilon: float, momentum: float, training: bool, call: Call) -> list[Array | Typed]:
    """Y; in training also the running mean and variance, and the batch's own."""
    x, scale, bias, mean, var = inputs
    require(x.ndim, "X cannot be a scalar")
    check_channels(x, x.shape[1] if x.ndim > 1 else 1, scale=scale, B=bias, mean=mean, var=var)
    scale, bias = per_channel(scale, x.ndim), per_channel(bias, x.ndim)
    if not training:
        require(call.wanted == 1, "only training_mode gives more than one output")
        gain = scale / np.sqrt(per_channel(var, x.ndim) + epsilon)
        return [affine(x - per_channel(mean, x.ndim), gain, bias)]
    normal, found = standardised(x, (0, *range(2, x.ndim)), epsilon)
    own = [found.mean.ravel(), found.variance.ravel()]
    running = [old * momentum + new * (1 - momentum) for old, new in zip((mean, var), own)]
    return [
        affine(normal, scale, bias),
        *(Typed(each, call.operand(3).dtype) for each in running + own),
    ]


def _batch_error(call: Call) -> Loss | list[Loss]:
    """A few roundings of each part of x * s + (B - mean * s); in training, as LayerNormalization."""
    x, scale, bias, mean, var = call.inputs
    if call.attrs.get("training_mode", len(call.results) > 1):
        return _training_error(call)
    gain = per_channel(np.abs(scale) / np.sqrt(var + call.attrs["epsilon"]), x.ndim)
    mean, bias = per_channel(mean, x.ndim), per_channel(bias, x.ndim)
    scaled = np.abs(x - mean) * gain
    # x * s, mean * s and the offset are each rounded at the size of mean * s, however much of them cancels.
    loss = working(call).unit * (_OF_CENTRED * scaled + _OF_MEAN * np.abs(mean) * gain + np.abs(bias))
    loss = loss + narrow(call, scaled)
    if call.arithmetic.folds and 0 in call.inexact and call.dtype.bits < 32:
        # Folded into the layer before, the gain and the offset are worked out in the narrow type.
        loss = loss + call.dtype.unit * (
            _FOLDED_OF_X * np.abs(x) * gain + _FOLDED_OF_MEAN * np.abs(mean) * gain + np.abs(bias)
        )
    if call.inexact == [0]:
        return widen(first(corners(call)), loss)
    radii = [np.zeros(1) if (radius := call.radius(i)) is None else radius for i in range(5)]
    largest = (np.abs(scale) + radii[1]) / np.sqrt(np.maximum(var - radii[4] + call.attrs["epsilon"], 0))
    largest, by_bias, by_mean = (per_channel(each, x.ndim) for each in (largest, *radii[2:4]))
    return loss + np.abs(x - mean) * (largest - gain) + (radii[0] + by_mean) * largest + by_bias


def _training_error(call: Call) -> list[Loss]:
    rank, momentum = call.result.ndim, call.attrs["momentum"]
    standard = standard_errors(call, (0, *range(2, rank)))
    own = [standard.errors.mean.ravel(), standard.errors.variance.ravel()]
    running: list[Loss] = []
    for position, error, new in zip((3, 4), own, (standard.moments.mean, standard.moments.variance)):
        old, radius = call.operand(position), call.radius(position)
        rounding = (
            _RUNNING_ROUNDINGS * max(old.dtype.unit, working(call).unit) * (np.abs(old.data) + np.abs(new.ravel()))
        )
        running.append(error * abs(1 - momentum) + rounding + (0 if radius is None else radius * abs(momentum)))
    return [affine_loss(call, standard.normal, standard.loss, rank), *running, *own]


def _draw_batch(d: Draw) -> Sample:
    dtype, channels = d.dtype(), d.size(17)
    others = FLOAT32 if d.op.since >= 15 and dtype.bits < 32 and d.flag(0.3) else dtype
    vectors = [*(d.tensor((channels,), others) for _ in range(3)), d.tensor((channels,), others, 0, 4)]
    inputs, attrs = [draw_channels(d, dtype, channels, 0), *vectors], {"epsilon": d.choice(EPSILONS)}
    if d.op.since >= 14 and d.flag(0.25):
        return Sample(inputs, {**attrs, "training_mode": 1, "momentum": d.choice([None, 0.5, 0.99])}, 3)
    return Sample(inputs, attrs)


def _batch_split(call: Call) -> Split | None:
    is_training = call.attrs.get("training_mode") or call.wanted != 1
    return None if is_training else across(call, (), [CHANNELS] * 4)


batch = partial(
    op,
    error=_batch_error,
    draw=_draw_batch,
    split=_batch_split,
    outputs="Y running_mean? running_var?",
    traits=Trait.SCALES | Trait.NORMALISES,
)


@batch(since=15)
def BatchNormalization(
    X: Float,
    scale: Weight,
    B: Weight,
    input_mean: Statistic,
    input_var: Statistic,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: Flag = 0,
    call: Call,
) -> list[Array | Typed]:
    """(X - mean) / sqrt(var + epsilon) * scale + B for each channel. Training uses the moments of the batch."""
    return _batch([X, scale, B, input_mean, input_var], epsilon, momentum, bool(training_mode), call)


@batch(since=14)
def BatchNormalization_14(
    X: Float,
    scale: Float,
    B: Float,
    input_mean: Statistic,
    input_var: Statistic,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: Flag = 0,
    call: Call,
) -> list[Array | Typed]:
    """(X - mean) / sqrt(var + epsilon) * scale + B for each channel. Training uses the moments of the batch."""
    return _batch([X, scale, B, input_mean, input_var], epsilon, momentum, bool(training_mode), call)


@batch(since=9, outputs="Y mean? var? saved_mean? saved_var?")
def BatchNormalization_9(
    X: Float,
    scale: Float,
    B: Float,
    mean: Float,
    var: Float,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    call: Call,
) -> list[Array | Typed]:
    """(X - mean) / sqrt(var + epsilon) * scale + B for each channel. A node with more outputs than Y is training."""
    return _batch([X, scale, B, mean, var], epsilon, momentum, call.wanted != 1, call)
