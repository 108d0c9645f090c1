"""Normalisations by a mean and a variance."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import Annotated, NamedTuple, cast

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from vxcheck.bounds import noise
from vxcheck.bounds.moments import ONE_PASS_OFFSET, MomentErrors, Moments, moment_errors, moments
from vxcheck.bounds.rules import (
    corners,
    first,
    hull,
    narrow,
    narrow_noise,
    noise_before_bias,
    opened,
    stores_narrow,
    together,
    widen,
    working,
)
from vxcheck.bounds.sums import least_summed, sum_noise
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss, Noise, Split
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.signature import FLOATS, Axis, Flag, Float, Ints
from vxcheck.ir.split import CHANNELS, across, by_channel, by_item, from_axis
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Typed, Value
from vxcheck.ops.onnx.arithmetic import broadcast_to
from vxcheck.tensor.dtypes import FLOAT32, Array, DType
from vxcheck.tensor.tensor import Tensor

Weight = Annotated[Array, FLOATS.apart()]
Statistic = Annotated[Array, FLOATS.apart()]
Axes = tuple[int, ...]
_SAVING = ("BatchNormalization", "GroupNormalization", "InstanceNormalization")
"""Narrow kernels of these save the mean and the reciprocal deviation in their own type, and read them back."""
_ROW_BIAS = 0.5
"""The error that all rows' moments may share, in standard deviations. Welford's updates are biased by up to this."""
_EPSILONS = (None, 1e-2, 1e-12, 0.5)


def _standardised(x: Array, axes: Axes, epsilon: float, centre: bool = True) -> tuple[Array, Moments]:
    found = moments(x, axes, centre)
    return found.centred * (1 / np.sqrt(found.variance + epsilon)), found


def _affine(normal: Array, scale: Array, bias: Array | None) -> Array:
    normal *= scale
    if bias is not None:
        normal += bias
    return normal


def _per_channel(x: Array, rank: int) -> Array:
    return x.reshape(-1, *[1] * (rank - 2))


def _check_channels(x: Array, count: int, **vectors: Array) -> None:
    for name, vector in vectors.items():
        require(
            vector.shape == (count,),
            f"{name} must have shape [{count}] for an input of shape {list(x.shape)}, not {list(vector.shape)}",
        )


class Standard(NamedTuple):
    """Standardised values, and the errors of all that went into them."""

    normal: Array
    loss: Array
    moments: Moments
    errors: MomentErrors
    inverse_loss: Array
    """Of the reciprocal of the standard deviation."""


def _stashed(call: Call) -> Call:
    """`call` with its first stage in `stash_type`, where that is the coarser."""
    stash = call.attrs.get("stash_type")
    return replace(call, stated_accumulator=stash) if stash and stash.unit > call.accumulator.unit else call


def _standard(
    call: Call, axes: Axes, shape: Axes | None = None, centre: bool = True, offset: float = ONE_PASS_OFFSET
) -> Standard:
    """The first stage's errors, with the first operand seen in `shape`."""
    call, x, radius = _stashed(call), call.inputs[0], call.radius(0)
    if shape is not None:
        x, radius = x.reshape(shape), None if radius is None else radius.reshape(shape)
    found = moments(x, axes, centre)
    errors = moment_errors(call, x, radius, axes, found, offset)
    epsilon, unit = call.attrs.get("epsilon", 1e-9), max(call.accumulator.unit, working(call).unit)

    def reciprocal(variance: Array) -> Array:
        return 1 / (np.sqrt(variance) + epsilon if "axes" in call.attrs else np.sqrt(variance + epsilon))

    inverse, largest = reciprocal(found.variance), reciprocal(np.maximum(found.variance - errors.variance, 0))
    inverse_loss = np.maximum(largest - inverse, inverse - reciprocal(found.variance + errors.variance))
    inverse_loss = inverse_loss + 4 * unit * inverse
    # Many kernels compute x * inverse - mean * inverse.
    shift = errors.mean + errors.centred + 2 * unit * np.abs(found.mean)
    if call.op.name in _SAVING:
        shift, inverse_loss = shift + narrow(call, found.mean), inverse_loss + narrow(call, inverse)
        shift = np.where(inverse > call.dtype.max, np.inf, shift)
    loss = shift * largest + np.abs(found.centred) * inverse_loss
    normal = found.centred * inverse
    if offset < math.inf:
        # Whatever its input, no standardised value exceeds the root of the count.
        loss = np.fmin(loss, np.abs(normal) + math.sqrt(found.size) * (1 + 8 * unit))
    loss = np.where(found.variance * found.size > call.accumulator.max, np.inf, loss)
    return Standard(normal, loss, found, errors, inverse_loss)


def _affine_loss(call: Call, normal: Array, loss: Array, rank: int | None = None) -> Loss:
    """The second stage, whose scale and bias are operands 1 and 2: per channel, if `rank` is given."""

    def placed(x: Array | None) -> Array:
        return np.zeros(()) if x is None else x if rank is None else _per_channel(x, rank)

    has_bias = len(call.operands) > 2
    scale, bias = np.abs(placed(call.inputs[1])), np.abs(placed(call.inputs[2] if has_bias else None))
    size, by_scale = np.abs(normal), placed(call.radius(1))
    # The operator text rounds the standardised value to the input's type, and then the product.
    dtype, intermediates = call.operand(0).dtype, call.arithmetic.intermediates
    is_narrow = dtype.bits < 32 and intermediates != "wide"
    stored = None
    if is_narrow and intermediates == "narrow" and call.arithmetic.store == "nearest" and call.op.name not in _SAVING:
        gain, offset = placed(call.inputs[1]), placed(call.inputs[2] if has_bias else None)
        stored, loss = hull([dtype.round(normal + sign * loss) * gain + offset for sign in (-1, 1)]), 0 * loss
    elif is_narrow:
        loss = loss + dtype.ulp(normal) * (0.5 if call.arithmetic.store == "nearest" else 1)
    loss = np.where(scale + by_scale == 0, 0, loss * (scale + by_scale)) + 2 * working(call).unit * (
        size * scale + bias
    )
    if has_bias and call.inputs[2] is not None:
        loss = loss + narrow(call, size * scale) + placed(call.radius(2))
    return widen(stored, loss + size * by_scale)


def _floor(call: Call, x: Array, axes: Axes, scale: Array, bias: Array | None, centre: bool = True) -> Array:
    """What `_standard` and `_affine_loss` give at least. `x` is the first operand, with its groups along `axes`."""
    found, unit = moments(x, axes, centre), working(call).unit
    inverse, size = 1 / np.sqrt(found.variance + call.attrs["epsilon"]), np.abs(found.centred)
    gain = least_summed(call, found.variance, found.size, found.variance) * inverse**2 / 2 + 6 * unit
    # The terms' mean magnitude is at least half that of their deviations.
    shift = centre * least_summed(call, size.mean(axes, keepdims=True) / 2, found.size, 0.0) * inverse
    size *= np.minimum(gain, 1) * inverse
    size += np.minimum(shift, 1)
    floor = size.reshape(call.result.shape) * np.abs(scale)
    return floor if bias is None else floor + 2 * unit * np.abs(bias)


def _layer_floor(call: Call, centre: bool = True) -> Array:
    x, scale, *rest = call.inputs
    return _floor(call, x, _from(call.attrs["axis"], x), scale, rest[0] if rest else None, centre)


def _instance_floor(call: Call) -> Array:
    x, (scale, bias) = call.inputs[0], (_per_channel(each, call.result.ndim) for each in call.inputs[1:])
    return _floor(call, x, tuple(range(2, x.ndim)), scale, bias)


def _group_floor(call: Call) -> Array:
    x, (scale, bias) = call.inputs[0], (_per_channel(each, call.result.ndim) for each in call.inputs[1:])
    return _floor(call, x.reshape(_grouped(x, call.attrs["num_groups"])), (2,), scale, bias)


def _draw_values(d: Draw, shape: Axes, dtype: DType) -> Tensor:
    return d.tensor(shape, dtype, *d.choice([(None, None), (0, 4), (-0.01, 0.01), (None, None)]))


def _from(axis: int, x: Array) -> Axes:
    return tuple(range(normalize_axis_index(axis, x.ndim), x.ndim))


def _layer_error(call: Call) -> list[Loss]:
    """The summation bounds of the mean and the variance, through the division, the scale and the bias."""
    standard = _standard(call, _from(call.attrs["axis"], call.inputs[0]))
    return [_affine_loss(call, standard.normal, standard.loss), standard.errors.mean, standard.inverse_loss]


def _layer_noise(call: Call, centre: bool = True) -> Noise | None:
    """Each row shares the errors of its mean and of its deviation."""
    if call.operand(0).dtype is not call.dtype or _stashed(call) is not call:
        return None
    x, scale, *rest = call.inputs
    exact = replace(call, operands=[Value(x, call.dtype), *call.operands[1:]])
    axes, unit, bias = _from(call.attrs["axis"], x), working(call).unit, rest[0] if rest else None
    normal, _, found, errors, inverse_loss = _standard(exact, axes, centre=centre)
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
    inputs = [_draw_values(d, shape, dtype), d.tensor(d.broadcastable(inner) if d.flag(0.2) else inner, dtype)]
    attrs = {"axis": axis, "epsilon": d.choice(_EPSILONS)}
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
    normal, found = _standardised(X, _from(axis, X), epsilon)
    inverse = 1 / np.sqrt(found.variance + epsilon)
    return _affine(normal, Scale, B), Typed(found.mean, stash_type), Typed(inverse, stash_type)


def _rms_error(call: Call) -> Loss:
    """The summation bound of the squares, through the division and the scale."""
    standard = _standard(call, _from(call.attrs["axis"], call.inputs[0]), centre=False)
    return _affine_loss(call, standard.normal, standard.loss + narrow(call, standard.normal) * _is_mixed(call))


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
    normal, _ = _standardised(X, _from(axis, X), epsilon, centre=False)
    return Typed(_affine(normal, scale, None), call.operand(1).dtype)


def _instance_error(call: Call) -> Loss:
    """The summation bounds of the mean and the variance, through the division, the scale and the bias."""
    rank = call.result.ndim
    standard = _standard(call, tuple(range(2, rank)))
    return _affine_loss(call, standard.normal, standard.loss, rank)


def _draw_channels(d: Draw, dtype: DType, channels: int, least: int = 1) -> Tensor:
    return _draw_values(d, (d.integer(1, 3), channels, *d.shape(least, 3, 100)), dtype)


def _draw_instance(d: Draw) -> Sample:
    dtype, channels = d.dtype(), d.size(9)
    inputs = [_draw_channels(d, dtype, channels), d.tensor((channels,), dtype), d.tensor((channels,), dtype)]
    return Sample(inputs, {"epsilon": d.choice(_EPSILONS)})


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
    _check_channels(input, input.shape[1], scale=scale, B=B)
    normal, _ = _standardised(input, tuple(range(2, input.ndim)), epsilon)
    return _affine(normal, _per_channel(scale, input.ndim), _per_channel(B, input.ndim))


def _grouped(x: Array, groups: int) -> Axes:
    require(x.ndim >= 2, f"X must be [N, C, ...], not {list(x.shape)}")
    require(groups > 0 and x.shape[1] % groups == 0, f"num_groups {groups} must divide the {x.shape[1]} channels")
    return len(x), groups, math.prod(x.shape[1:]) // groups


def _group_error(call: Call) -> Loss:
    """As LayerNormalization, with a one-pass variance at any offset, since ONNX's own function body has one."""
    shape = _grouped(call.inputs[0], call.attrs["num_groups"])
    standard = _standard(call, (2,), shape, offset=math.inf)
    seen = call.result.shape if call.op.since >= 21 else shape
    loss = _affine_loss(call, standard.normal.reshape(seen), standard.loss.reshape(seen), len(seen))
    return np.reshape(cast(Array, loss), call.result.shape)


def _draw_group(d: Draw) -> Sample:
    dtype, groups = d.dtype(), d.integer(1, 4)
    channels = groups * d.size(5)
    weights = (d.tensor((channels if d.op.since >= 21 else groups,), dtype) for _ in range(2))
    attrs = {"num_groups": groups, "epsilon": d.choice(_EPSILONS)}
    return Sample([_draw_channels(d, dtype, channels), *weights], attrs)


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
    normal, _ = _standardised(X.reshape(_grouped(X, num_groups)), (2,), epsilon)
    _check_channels(X, X.shape[1], scale=scale, bias=bias)
    return _affine(normal.reshape(X.shape), _per_channel(scale, X.ndim), _per_channel(bias, X.ndim))


@op(error=_group_error, draw=_draw_group, split=by_item(), since=18, traits=Trait.SUMS | Trait.NORMALISES)
def GroupNormalization_18(X: Float, scale: Float, bias: Float, *, num_groups: int, epsilon: float = 1e-5) -> Array:
    """(X - mean) / sqrt(variance + epsilon) in each group of channels, then a scale and a bias for each group."""
    normal, _ = _standardised(X.reshape(_grouped(X, num_groups)), (2,), epsilon)
    _check_channels(X, num_groups, scale=scale, bias=bias)
    return _affine(normal, _per_channel(scale, 3), _per_channel(bias, 3)).reshape(X.shape)


def _listed(axes: Ints, x: Array | Value) -> Axes:
    return normalize_axis_tuple(axes, x.ndim) if axes else tuple(range(x.ndim))


def _mean_variance_error(call: Call) -> Loss:
    """The summation bounds of the mean and the variance, which before opset 29 is defined by one pass."""
    one_pass = call.op.since < 29
    axes = _listed(call.attrs["axes"], call.inputs[0])
    standard = _standard(call, axes, offset=math.inf if one_pass else ONE_PASS_OFFSET)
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
    attrs = {"epsilon": d.choice(_EPSILONS)} if d.op.since >= 29 else {}
    return Sample([_draw_values(d, shape, dtype)], {"axes": axes, **attrs})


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


def _batch(inputs: list[Array], epsilon: float, momentum: float, training: bool, call: Call) -> list[Array | Typed]:
    """Y; in training also the running mean and variance, and the batch's own."""
    x, scale, bias, mean, var = inputs
    require(x.ndim, "X cannot be a scalar")
    _check_channels(x, x.shape[1] if x.ndim > 1 else 1, scale=scale, B=bias, mean=mean, var=var)
    scale, bias = _per_channel(scale, x.ndim), _per_channel(bias, x.ndim)
    if not training:
        require(call.wanted == 1, "only training_mode gives more than one output")
        gain = scale / np.sqrt(_per_channel(var, x.ndim) + epsilon)
        return [_affine(x - _per_channel(mean, x.ndim), gain, bias)]
    normal, found = _standardised(x, (0, *range(2, x.ndim)), epsilon)
    own = [found.mean.ravel(), found.variance.ravel()]
    running = [old * momentum + new * (1 - momentum) for old, new in zip((mean, var), own)]
    return [
        _affine(normal, scale, bias),
        *(Typed(each, call.operand(3).dtype) for each in running + own),
    ]


def _batch_error(call: Call) -> Loss | list[Loss]:
    """A few roundings of each part of x * s + (B - mean * s); in training, as LayerNormalization."""
    x, scale, bias, mean, var = call.inputs
    if call.attrs.get("training_mode", len(call.results) > 1):
        return _training_error(call)
    gain = _per_channel(np.abs(scale) / np.sqrt(var + call.attrs["epsilon"]), x.ndim)
    mean, bias = _per_channel(mean, x.ndim), _per_channel(bias, x.ndim)
    scaled = np.abs(x - mean) * gain
    # x * s, mean * s and the offset are each rounded at the size of mean * s, however much of them cancels.
    loss = working(call).unit * (5 * scaled + 3 * np.abs(mean) * gain + np.abs(bias)) + narrow(call, scaled)
    if call.arithmetic.folds and 0 in call.inexact and call.dtype.bits < 32:
        # Folded into the layer before, the gain and the offset are worked out in the narrow type.
        loss = loss + call.dtype.unit * (2 * np.abs(x) * gain + 4 * np.abs(mean) * gain + np.abs(bias))
    if call.inexact == [0]:
        return widen(first(corners(call)), loss)
    radii = [np.zeros(1) if (radius := call.radius(i)) is None else radius for i in range(5)]
    largest = (np.abs(scale) + radii[1]) / np.sqrt(np.maximum(var - radii[4] + call.attrs["epsilon"], 0))
    largest, by_bias, by_mean = (_per_channel(each, x.ndim) for each in (largest, *radii[2:4]))
    return loss + np.abs(x - mean) * (largest - gain) + (radii[0] + by_mean) * largest + by_bias


def _training_error(call: Call) -> list[Loss]:
    rank, momentum = call.result.ndim, call.attrs["momentum"]
    standard = _standard(call, (0, *range(2, rank)))
    own = [standard.errors.mean.ravel(), standard.errors.variance.ravel()]
    running: list[Loss] = []
    for position, error, new in zip((3, 4), own, (standard.moments.mean, standard.moments.variance)):
        old, radius = call.operand(position), call.radius(position)
        rounding = 3 * max(old.dtype.unit, working(call).unit) * (np.abs(old.data) + np.abs(new.ravel()))
        running.append(error * abs(1 - momentum) + rounding + (0 if radius is None else radius * abs(momentum)))
    return [_affine_loss(call, standard.normal, standard.loss, rank), *running, *own]


def _draw_batch(d: Draw) -> Sample:
    dtype, channels = d.dtype(), d.size(17)
    others = FLOAT32 if d.op.since >= 15 and dtype.bits < 32 and d.flag(0.3) else dtype
    vectors = [*(d.tensor((channels,), others) for _ in range(3)), d.tensor((channels,), others, 0, 4)]
    inputs, attrs = [_draw_channels(d, dtype, channels, 0), *vectors], {"epsilon": d.choice(_EPSILONS)}
    if d.op.since >= 14 and d.flag(0.25):
        return Sample(inputs, {**attrs, "training_mode": 1, "momentum": d.choice([None, 0.5, 0.99])}, 3)
    return Sample(inputs, attrs)


def _batch_split(call: Call) -> Split | None:
    is_training = call.attrs.get("training_mode") or call.wanted != 1
    return None if is_training else across(call, (), [CHANNELS] * 4)


batch = partial(op, error=_batch_error, draw=_draw_batch, split=_batch_split, outputs="Y running_mean? running_var?")


@batch(since=15, traits=Trait.SCALES | Trait.NORMALISES)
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


@batch(since=14, traits=Trait.SCALES | Trait.NORMALISES)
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


@batch(since=9, outputs="Y mean? var? saved_mean? saved_var?", traits=Trait.SCALES | Trait.NORMALISES)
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
