"""Layer, RMS, instance, group and mean-variance normalisation."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from vxcheck.bounds import noise
from vxcheck.bounds.moments import ONE_PASS_OFFSET, moments
from vxcheck.bounds.rules import (
    narrow,
    narrow_noise,
    noise_before_bias,
    opened,
    stores_narrow,
    together,
    working,
)
from vxcheck.bounds.sums import sum_noise
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss, Noise, Split
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.signature import Axis, Float, Ints
from vxcheck.ir.split import CHANNELS, across, by_channel, by_item, from_axis
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Typed, Value
from vxcheck.ops.onnx.arithmetic import broadcast_to
from vxcheck.ops.onnx.standardise import (
    EPSILONS,
    Axes,
    Weight,
    affine,
    affine_loss,
    check_channels,
    draw_channels,
    draw_values,
    per_channel,
    standard_errors,
    standard_floor,
    standardised,
    stashed,
)
from vxcheck.tensor.dtypes import FLOAT32, Array, DType

_ROW_BIAS = 0.5
"""The error that all rows' moments may share, in standard deviations. Welford's updates are biased by up to this."""


def _layer_floor(call: Call, centre: bool = True) -> Array:
    x, scale, *rest = call.inputs
    return standard_floor(call, x, _from(call.attrs["axis"], x), scale, rest[0] if rest else None, centre)


def _instance_floor(call: Call) -> Array:
    x, (scale, bias) = call.inputs[0], (per_channel(each, call.result.ndim) for each in call.inputs[1:])
    return standard_floor(call, x, tuple(range(2, x.ndim)), scale, bias)


def _group_floor(call: Call) -> Array:
    x, (scale, bias) = call.inputs[0], (per_channel(each, call.result.ndim) for each in call.inputs[1:])
    return standard_floor(call, x.reshape(_grouped(x, call.attrs["num_groups"])), (2,), scale, bias)


def _from(axis: int, x: Array) -> Axes:
    return tuple(range(normalize_axis_index(axis, x.ndim), x.ndim))


def _layer_error(call: Call) -> list[Loss]:
    """The summation bounds of the mean and the variance, through the division, the scale and the bias."""
    standard = standard_errors(call, _from(call.attrs["axis"], call.inputs[0]))
    return [affine_loss(call, standard.normal, standard.loss), standard.errors.mean, standard.inverse_loss]


def _layer_noise(call: Call, centre: bool = True) -> Noise | None:
    """Each row shares the errors of its mean and of its deviation."""
    if call.operand(0).dtype is not call.dtype or stashed(call) is not call:
        return None
    x, scale, *rest = call.inputs
    exact = replace(call, operands=[Value(x, call.dtype), *call.operands[1:]])
    axes, unit, bias = _from(call.attrs["axis"], x), working(call).unit, rest[0] if rest else None
    normal, _, found, errors, inverse_loss = standard_errors(exact, axes, centre=centre)
    inverse, scaled = 1 / np.sqrt(found.variance + call.attrs["epsilon"]), normal * scale
    gain, shift = (size / noise.SUM_DEVIATIONS for size in (inverse_loss / inverse, errors.mean * inverse * scale))
    own = unit * np.hypot(
        np.hypot(scaled, noise.RELATIVE * call.result), noise.RELATIVE * 2 * found.mean * inverse * scale
    )
    (_, of_squares), (usual, of_values) = (
        sum_noise(call, terms, axes) for terms in (np.square(found.centred), x * centre)
    )
    drifts = of_squares / found.size, of_values / found.size
    # Beyond what random rounding gives, the mean's limit is a measured drift, which kernels do reach in part.
    shift = shift + np.maximum(errors.mean / noise.SUM_DEVIATIONS - usual / found.size, 0) * inverse * scale
    if stores_narrow(call):
        # With a deviation near a power of two, storing the standardised value undoes the division: a gain for the row.
        lost = ((call.dtype.round(normal) - normal) * normal).sum(axes, keepdims=True)
        gain = np.hypot(gain, np.nan_to_num(lost / np.square(normal).sum(axes, keepdims=True)))
    shared = np.abs(scaled) * (drifts[0] * inverse**2 / 2 + noise.FUNCTION_BIAS * unit + gain * _ROW_BIAS)
    shared += np.abs(drifts[1] * inverse * scale) + np.abs(shift) * _ROW_BIAS
    wide = Noise([(scaled * gain, found.variance), (shift, found.mean), (own, normal)], shared)
    return together(
        wide, narrow_noise(call, normal, scale), Noise(()) if bias is None else noise_before_bias(call, scaled, bias)
    )


def _draw_layer(d: Draw) -> Sample:
    dtype, shape = d.dtype(), d.shape(1)
    axis = d.axis(len(shape)) if d.flag(0.6) else None
    inner = shape[-1 if axis is None else axis :]
    inputs = [draw_values(d, shape, dtype), d.tensor(d.broadcastable(inner) if d.flag(0.2) else inner, dtype)]
    attrs = {"axis": axis, "epsilon": d.choice(EPSILONS)}
    if d.op.name == "RMSNormalization":
        return Sample(inputs, attrs)
    return Sample([*inputs, d.tensor(inputs[1].shape, dtype) if d.flag(0.7) else None], attrs, d.choice([1, 3, 1]))


@op(
    error=_layer_error,
    noise=_layer_noise,
    split=from_axis,
    floor=_layer_floor,
    draw=_draw_layer,
    since=17,
    outputs="Y Mean? InvStdDev?",
    traits=Trait.SUMS | Trait.NORMALISES,
)
def LayerNormalization(
    X: Float,
    Scale: Float,
    B: Float | None = None,
    *,
    axis: Axis = -1,
    epsilon: float = 1e-5,
    stash_type: DType = FLOAT32,
) -> tuple[Array, Typed, Typed]:
    """(X - mean) / sqrt(variance + epsilon) * Scale + B, over all the axes from `axis` on."""
    require(stash_type.is_float, f"stash_type must be a float type, not {stash_type}")
    broadcast_to("Scale", Scale, X.shape)
    if B is not None:
        broadcast_to("B", B, X.shape)
    normal, found = standardised(X, _from(axis, X), epsilon)
    inverse = 1 / np.sqrt(found.variance + epsilon)
    return affine(normal, Scale, B), Typed(found.mean, stash_type), Typed(inverse, stash_type)


def _rms_error(call: Call) -> Loss:
    """The summation bound of the squares, through the division and the scale."""
    standard = standard_errors(call, _from(call.attrs["axis"], call.inputs[0]), centre=False)
    return affine_loss(call, standard.normal, standard.loss + narrow(call, standard.normal) * _is_mixed(call))


def _is_mixed(call: Call) -> bool:
    return call.operand(0).dtype is not call.dtype


@op(
    error=_rms_error,
    noise=partial(_layer_noise, centre=False),
    split=from_axis,
    floor=partial(_layer_floor, centre=False),
    draw=_draw_layer,
    since=23,
    traits=Trait.SUMS | Trait.NORMALISES,
)
def RMSNormalization(
    X: Float, scale: Weight, *, axis: Axis = -1, epsilon: float = 1e-5, stash_type: DType = FLOAT32, call: Call
) -> Typed:
    """X / sqrt(mean square + epsilon) * scale, over all the axes from `axis` on, in the scale's type."""
    require(stash_type.is_float, f"stash_type must be a float type, not {stash_type}")
    broadcast_to("scale", scale, X.shape)
    normal, _ = standardised(X, _from(axis, X), epsilon, centre=False)
    return Typed(affine(normal, scale, None), call.operand(1).dtype)


def _instance_error(call: Call) -> Loss:
    """The summation bounds of the mean and the variance, through the division, the scale and the bias."""
    rank = call.result.ndim
    standard = standard_errors(call, tuple(range(2, rank)))
    return affine_loss(call, standard.normal, standard.loss, rank)


def _draw_instance(d: Draw) -> Sample:
    dtype, channels = d.dtype(), d.size(9)
    inputs = [draw_channels(d, dtype, channels), d.tensor((channels,), dtype), d.tensor((channels,), dtype)]
    return Sample(inputs, {"epsilon": d.choice(EPSILONS)})


@op(
    error=_instance_error,
    draw=_draw_instance,
    since=6,
    outputs="output",
    split=by_channel(CHANNELS, CHANNELS),
    floor=_instance_floor,
    traits=Trait.SUMS | Trait.NORMALISES,
)
def InstanceNormalization(input: Float, scale: Float, B: Float, *, epsilon: float = 1e-5) -> Array:
    """(x - mean) / sqrt(variance + epsilon) * scale + B, for each channel of each item."""
    require(input.ndim >= 3, f"the input must be [N, C, D1, ...], not {list(input.shape)}")
    check_channels(input, input.shape[1], scale=scale, B=B)
    normal, _ = standardised(input, tuple(range(2, input.ndim)), epsilon)
    return affine(normal, per_channel(scale, input.ndim), per_channel(B, input.ndim))


def _grouped(x: Array, groups: int) -> Axes:
    require(x.ndim >= 2, f"X must be [N, C, ...], not {list(x.shape)}")
    require(groups > 0 and x.shape[1] % groups == 0, f"num_groups {groups} must divide the {x.shape[1]} channels")
    return len(x), groups, math.prod(x.shape[1:]) // groups


def _group_error(call: Call) -> Loss:
    """As LayerNormalization, with a one-pass variance at any offset, since ONNX's own function body has one."""
    shape = _grouped(call.inputs[0], call.attrs["num_groups"])
    standard = standard_errors(call, (2,), shape, offset=math.inf)
    seen = call.result.shape if call.op.since >= 21 else shape
    loss = affine_loss(call, standard.normal.reshape(seen), standard.loss.reshape(seen), len(seen))
    return np.reshape(cast(Array, loss), call.result.shape)


def _draw_group(d: Draw) -> Sample:
    dtype, groups = d.dtype(), d.integer(1, 4)
    channels = groups * d.size(5)
    weights = (d.tensor((channels if d.op.since >= 21 else groups,), dtype) for _ in range(2))
    attrs = {"num_groups": groups, "epsilon": d.choice(EPSILONS)}
    return Sample([draw_channels(d, dtype, channels), *weights], attrs)


@op(
    error=_group_error,
    draw=_draw_group,
    split=by_item(),
    floor=_group_floor,
    since=21,
    traits=Trait.SUMS | Trait.NORMALISES,
)
def GroupNormalization(
    X: Float, scale: Float, bias: Float, *, num_groups: int, epsilon: float = 1e-5, stash_type: DType = FLOAT32
) -> Array:
    """(X - mean) / sqrt(variance + epsilon) in each group of channels, then a scale and a bias for each channel."""
    require(stash_type.is_float, f"stash_type must be a float type, not {stash_type}")
    normal, _ = standardised(X.reshape(_grouped(X, num_groups)), (2,), epsilon)
    check_channels(X, X.shape[1], scale=scale, bias=bias)
    return affine(normal.reshape(X.shape), per_channel(scale, X.ndim), per_channel(bias, X.ndim))


@op(error=_group_error, draw=_draw_group, split=by_item(), since=18, traits=Trait.SUMS | Trait.NORMALISES)
def GroupNormalization_18(X: Float, scale: Float, bias: Float, *, num_groups: int, epsilon: float = 1e-5) -> Array:
    """(X - mean) / sqrt(variance + epsilon) in each group of channels, then a scale and a bias for each group."""
    normal, _ = standardised(X.reshape(_grouped(X, num_groups)), (2,), epsilon)
    check_channels(X, num_groups, scale=scale, bias=bias)
    return affine(normal, per_channel(scale, 3), per_channel(bias, 3)).reshape(X.shape)


def _listed(axes: Ints, x: Array | Value) -> Axes:
    return normalize_axis_tuple(axes, x.ndim) if axes else tuple(range(x.ndim))


def _mean_variance_error(call: Call) -> Loss:
    """The summation bounds of the mean and the variance, which before opset 29 is defined by one pass."""
    one_pass = call.op.since < 29
    axes = _listed(call.attrs["axes"], call.inputs[0])
    standard = standard_errors(call, axes, offset=math.inf if one_pass else ONE_PASS_OFFSET)
    loss = standard.loss + narrow(call)
    if not one_pass:
        return loss
    # The text has no epsilon and the function body has one.
    loss = loss + np.abs(call.result) * np.nan_to_num(1e-9 / np.sqrt(standard.moments.variance), posinf=0)
    # One pass may leave a negative variance, whose root is NaN, and no variance at all is 0 / 0.
    return opened(call, loss, standard.errors.variance >= standard.moments.variance)


def _mean_variance_split(call: Call) -> Split:
    return across(call, _listed(call.attrs["axes"], call.operand(0)))


def _draw_mean_variance(d: Draw) -> Sample:
    dtype, shape = d.dtype(), d.shape(1) if d.flag() else d.shape(4, 4)
    axes = sorted(d.permutation(len(shape))[: d.integer(1, len(shape))]) if len(shape) < 4 or d.flag() else None
    attrs = {"epsilon": d.choice(EPSILONS)} if d.op.since >= 29 else {}
    return Sample([draw_values(d, shape, dtype)], {"axes": axes, **attrs})


@op(
    error=_mean_variance_error,
    draw=_draw_mean_variance,
    split=_mean_variance_split,
    since=29,
    traits=Trait.SUMS | Trait.NORMALISES,
)
def MeanVarianceNormalization(X: Float, *, axes: Ints = (0, 2, 3), epsilon: float = 1e-9) -> Array:
    """(X - mean) / (sqrt(variance) + epsilon) over the axes, or over all of them if none is listed."""
    found = moments(X, _listed(axes, X))
    return found.centred / (np.sqrt(found.variance) + epsilon)


@op(
    error=_mean_variance_error,
    draw=_draw_mean_variance,
    split=_mean_variance_split,
    since=9,
    traits=Trait.SUMS | Trait.NORMALISES,
)
def MeanVarianceNormalization_9(X: Float, *, axes: Ints = (0, 2, 3)) -> Array:
    """(X - mean) / (sqrt(variance) + 1e-9) over the axes."""
    return MeanVarianceNormalization(X, axes=axes, epsilon=float(np.float32(1e-9)))
