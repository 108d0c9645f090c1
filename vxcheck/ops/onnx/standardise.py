"""The two stages that normalisations share, and their errors: standardising, then a scale and a bias."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np

from vxcheck.bounds.moments import ONE_PASS_OFFSET, MomentErrors, Moments, moment_errors, moments
from vxcheck.bounds.rules import (
    hull,
    narrow,
    widen,
    working,
)
from vxcheck.bounds.sums import least_summed
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.draw import Draw
from vxcheck.ir.signature import FLOATS
from vxcheck.tensor.dtypes import Array, DType
from vxcheck.tensor.tensor import Tensor

Weight = Annotated[Array, FLOATS.apart()]
Axes = tuple[int, ...]
_SAVING = ("BatchNormalization", "GroupNormalization", "InstanceNormalization")
"""Narrow kernels of these save the mean and the reciprocal deviation in their own type, and read them back."""
EPSILONS = (None, 1e-2, 1e-12, 0.5)
_RSQRT_ROUNDINGS = 4
"""The 2 ULP of a reciprocal square root."""
_RANGE_MARGIN = 8
"""A margin, in roundings, on the largest value that can be standardised."""


def standardised(x: Array, axes: Axes, epsilon: float, centre: bool = True) -> tuple[Array, Moments]:
    found = moments(x, axes, centre)
    return found.centred * (1 / np.sqrt(found.variance + epsilon)), found


def affine(normal: Array, scale: Array, bias: Array | None) -> Array:
    normal *= scale
    if bias is not None:
        normal += bias
    return normal


def per_channel(x: Array, rank: int) -> Array:
    return x.reshape(-1, *[1] * (rank - 2))


def check_channels(x: Array, count: int, **vectors: Array) -> None:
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
    """The error of 1 / standard deviation."""


def stashed(call: Call) -> Call:
    """`call` with its first stage in `stash_type`, where that is the coarser."""
    stash = call.attrs.get("stash_type")
    return replace(call, stated_accumulator=stash) if stash and stash.unit > call.accumulator.unit else call


def standard_errors(
    call: Call, axes: Axes, shape: Axes | None = None, centre: bool = True, offset: float = ONE_PASS_OFFSET
) -> Standard:
    """The first stage's errors, with the first operand seen in `shape`."""
    call, x, radius = stashed(call), call.inputs[0], call.radius(0)
    if shape is not None:
        x, radius = x.reshape(shape), None if radius is None else radius.reshape(shape)
    found = moments(x, axes, centre)
    errors = moment_errors(call, x, radius, axes, found, offset)
    epsilon, unit = call.attrs.get("epsilon", 1e-9), max(call.accumulator.unit, working(call).unit)

    def reciprocal(variance: Array) -> Array:
        return 1 / (np.sqrt(variance) + epsilon if "axes" in call.attrs else np.sqrt(variance + epsilon))

    inverse, largest = reciprocal(found.variance), reciprocal(np.maximum(found.variance - errors.variance, 0))
    inverse_loss = np.maximum(largest - inverse, inverse - reciprocal(found.variance + errors.variance))
    inverse_loss = inverse_loss + _RSQRT_ROUNDINGS * unit * inverse
    # Many kernels compute x * inverse - mean * inverse.
    shift = errors.mean + errors.centred + 2 * unit * np.abs(found.mean)
    if call.op.name in _SAVING:
        shift, inverse_loss = shift + narrow(call, found.mean), inverse_loss + narrow(call, inverse)
        shift = np.where(inverse > call.dtype.max, np.inf, shift)
    loss = shift * largest + np.abs(found.centred) * inverse_loss
    normal = found.centred * inverse
    if offset < math.inf:
        # Whatever its input, no standardised value exceeds the root of the count.
        loss = np.fmin(loss, np.abs(normal) + math.sqrt(found.size) * (1 + _RANGE_MARGIN * unit))
    loss = np.where(found.variance * found.size > call.accumulator.max, np.inf, loss)
    return Standard(normal, loss, found, errors, inverse_loss)


def affine_loss(call: Call, normal: Array, loss: Array, rank: int | None = None) -> Loss:
    """The second stage, whose scale and bias are operands 1 and 2: per channel, if `rank` is given."""

    def placed(x: Array | None) -> Array:
        return np.zeros(()) if x is None else x if rank is None else per_channel(x, rank)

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


def standard_floor(call: Call, x: Array, axes: Axes, scale: Array, bias: Array | None, centre: bool = True) -> Array:
    """A lower bound on `standard_errors` and `affine_loss`. `x` is the first operand, with its groups along `axes`."""
    found, unit = moments(x, axes, centre), working(call).unit
    inverse, size = 1 / np.sqrt(found.variance + call.attrs["epsilon"]), np.abs(found.centred)
    gain = (
        least_summed(call, found.variance, found.size, found.variance) * inverse**2 / 2 + (_RSQRT_ROUNDINGS + 2) * unit
    )
    # The terms' mean magnitude is at least half that of their deviations.
    shift = centre * least_summed(call, size.mean(axes, keepdims=True) / 2, found.size, 0.0) * inverse
    size *= np.minimum(gain, 1) * inverse
    size += np.minimum(shift, 1)
    floor = size.reshape(call.result.shape) * np.abs(scale)
    return floor if bias is None else floor + 2 * unit * np.abs(bias)


def draw_values(d: Draw, shape: Axes, dtype: DType) -> Tensor:
    return d.tensor(shape, dtype, *d.choice([(None, None), (0, 4), (-0.01, 0.01), (None, None)]))


def draw_channels(d: Draw, dtype: DType, channels: int, least: int = 1) -> Tensor:
    return draw_values(d, (d.integer(1, 3), channels, *d.shape(least, 3, 100)), dtype)
