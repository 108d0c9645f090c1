"""Reading pixels at fractional coordinates, and what a correct kernel may lose in doing so."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Annotated, NamedTuple

import numpy as np

from vxcheck.bounds.sums import summation
from vxcheck.ir.call import Call
from vxcheck.ir.operands import allocatable
from vxcheck.ir.signature import NUMBERS, types
from vxcheck.ir.value import Bound
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.quant import saturate

Image = Annotated[Array, NUMBERS | types("bool")]

_RUN = 32
_STEP = 2.0**-20
"""Small enough that adding it to every weight measures a first derivative."""
_LINEAR_WEIGHT, _CUBIC_WEIGHT = 0.25, 4.5
"""Margins for a weight's absolute error, as a magnitude under the summation bound, which takes 4 roundings of it."""


class Taps(NamedTuple):
    """The pixels of one axis that each sample reads, and their weights. The last axis of both runs over the taps."""

    pixel: Array
    weight: Array


class Probe(NamedTuple):
    """How an error rule varies an interpolation. The default is the op itself."""

    axis: int | None = None
    sign: int = 0
    """Moves the coordinates of `axis` to that end of what a kernel may compute."""
    lift: float | None = None
    """Replaces each weight by its magnitude plus this."""

    def weighed(self, taps: Taps) -> Taps:
        return taps if self.lift is None else Taps(taps.pixel, np.abs(taps.weight) + self.lift)


PLAIN = Probe()
Sampler = Callable[[Array, Probe], Array]
"""An interpolation with its coordinates fixed: linear in the pixels."""


def filter_taps(x: Array, cubic: float | None = None, stretch: float = 1.0) -> Taps:
    """The taps around `x` of the triangle filter, or of Keys' cubic with that coefficient; they may lie outside."""
    half = int(np.ceil((1 if cubic is None else 2) * stretch))
    allocatable((*x.shape, 2 * half))
    base = np.floor(x)[..., None]
    offsets = np.arange(1 - half, half + 1)
    t = np.abs(x[..., None] - base - offsets)
    if stretch != 1:
        t /= stretch
    if cubic is None:
        weight = np.maximum(1 - t, 0)
    else:
        # In factors, so that a tap at a whole distance has a weight of exactly 0.
        inner, outer = (t - 1) * (((cubic + 2) * t - 1) * t - 1), cubic * (t - 1) * (t - 2) ** 2
        weight = np.where(t <= 1, inner, np.where(t < 2, outer, 0.0))
    return Taps(base.astype(np.int64) + offsets, weight)


def clamped(taps: Taps, length: int) -> Taps:
    """Taps outside the axis read its edge."""
    return Taps(np.minimum(np.maximum(taps.pixel, 0), length - 1), taps.weight)


def zeroed(taps: Taps, length: int) -> Taps:
    """Taps outside the axis have a weight of 0."""
    inside = clamped(taps, length).pixel
    return Taps(inside, taps.weight * (inside == taps.pixel))


def _weighted(values: Array, weight: Array, finite: bool) -> Array:
    """The product, in place. A pixel of weight 0 adds nothing, even if it is NaN or infinite."""
    values *= weight
    return values if finite else np.where(weight == 0, 0.0, values)


def _banded(x: Array, taps: Taps) -> Array:
    """`resample` along the middle axis of three, as a dense product for each run of samples and the pixels under it."""
    y = np.empty((len(x), len(taps.pixel), x.shape[2]))
    for start in range(0, len(taps.pixel), _RUN):
        pixel, weight = taps.pixel[start : start + _RUN], taps.weight[start : start + _RUN]
        first, stop, count = pixel.min(), pixel.max() + 1, len(pixel)
        cells = pixel - first + (stop - first) * np.arange(count)[:, None]
        matrix = np.bincount(cells.ravel(), weight.ravel(), count * (stop - first)).reshape(count, -1)
        if x.shape[2] == 1:
            np.matmul(x[:, first:stop, 0], matrix.T, out=y[:, start : start + _RUN, 0])
        else:
            np.matmul(matrix, x[:, first:stop], out=y[:, start : start + _RUN])
    return y


def resample(x: Array, axis: int, taps: Taps, finite: bool) -> Array:
    """`x` with one axis replaced by samples, whose taps are [samples, taps]. `finite` says that all of `x` is."""
    count, width = taps.pixel.shape
    before, after = math.prod(x.shape[:axis]), math.prod(x.shape[axis + 1 :])
    shape = (*x.shape[:axis], count, *x.shape[axis + 1 :])
    if finite and (count <= _RUN or before * after >= 128):
        return _banded(x.reshape(before, x.shape[axis], after), taps).reshape(shape)
    spread = (1,) * (x.ndim - axis - 1)
    if width > count:
        return _weighted(x.take(taps.pixel, axis), taps.weight.reshape(count, width, *spread), finite).sum(axis + 1)
    y = np.zeros(shape)
    for pixel, weight in zip(taps.pixel.T, taps.weight.T):
        y += _weighted(x.take(pixel, axis), weight.reshape(count, *spread), finite)
    return y


def gather(x: Array, taps: Sequence[Taps]) -> Array:
    """Samples [N, C, points] of `x` [N, C, *image], given taps [N, points, taps] for each axis of the image."""
    batch, channels, *image = x.shape
    finite = bool(np.isfinite(x).all())
    # With channels last, one index serves them all.
    rows = np.moveaxis(x, 1, -1).reshape(batch * math.prod(image), channels)
    allocatable((*taps[0].pixel.shape[:2], channels))
    y = np.zeros((*taps[0].pixel.shape[:2], channels))
    for corner in itertools.product(*(range(each.pixel.shape[-1]) for each in taps)):
        row, weight = np.arange(batch)[:, None], np.ones(())
        for length, each, k in zip(image, taps, corner):
            row, weight = row * length + each.pixel[..., k], weight * each.weight[..., k]
        y += _weighted(rows.take(row, 0), weight[..., None], finite)
    return y.swapaxes(1, 2)


def interpolation_radius(
    call: Call, sample: Sampler, x: Array, centre: Array, loose: Sequence[int], terms: Array | float, cubic: bool
) -> Array:
    """How far a kernel may be from `centre`, the samples of `x`, with inexact coordinates on the axes `loose`."""
    size = np.abs(x)
    magnitude = sample(size, Probe(lift=0.0))
    # A weight is off by some roundings of 1, however small it is; a cubic's polynomial has terms of about 6.
    reach = (sample(size, Probe(lift=_STEP)) - magnitude) / _STEP
    radius = summation(call, magnitude + (_CUBIC_WEIGHT if cubic else _LINEAR_WEIGHT) * reach, terms, centre)
    if call.dtype.is_float and call.dtype.bits < 32:
        # Narrow kernels store their weights, and what one axis hands to the next, in the tensor's type.
        radius = radius + call.dtype.unit * (2 * magnitude + _LINEAR_WEIGHT * reach)
    for axis in loose:
        radius = radius + np.maximum(*(np.abs(sample(x, Probe(axis, sign)) - centre) for sign in (-1, 1)))
    carried = call.radius(0)
    return radius if carried is None else radius + sample(carried, Probe(lift=0.0))


def _grown(mask: Array, axes: Sequence[int]) -> Array:
    for axis in axes:
        places = np.arange(mask.shape[axis])
        mask = mask | mask.take(places - 1, axis, mode="clip") | mask.take(places + 1, axis, mode="clip")
    return mask


def interpolation_limits(
    call: Call, sample: Sampler, axes: Sequence[int], loose: Sequence[int], terms: Array | float, cubic: bool = False
) -> Bound:
    """The real limits of `sample` on the first operand, which it interpolates along `axes`.

    Kernels differ on whether a pixel of weight 0 is read, so next to one that is not finite the result may be
    NaN or infinite; under one, it must be.
    """
    x = call.inputs[0].astype(np.float64, copy=False)
    broken = ~np.isfinite(x)
    clean = np.where(broken, 0.0, x)
    centre = sample(clean, PLAIN)
    radius = interpolation_radius(call, sample, clean, centre, loose, terms, cubic)
    radius = np.where(np.isnan(radius), np.inf, radius + call.accumulator.tiny * (centre != 0))
    low, high = centre - radius, centre + radius
    if not broken.any():
        return Bound(low, high)
    under = sample(broken.astype(np.float64), Probe(lift=0.0)) > 2.0**-8
    # On an axis that keeps its size, a cubic kernel still reads two pixels to a side.
    read = _grown(_grown(broken, axes) if cubic else broken, axes)
    near = sample(read.astype(np.float64), Probe(lift=_STEP)) > 0
    low, high = np.where(under, np.nan, low), np.where(under, np.nan, high)
    # Weights of both signs make either infinity; positive ones keep those of the input.
    values = [np.nan, *(v for v in (np.inf, -np.inf) if (np.isinf(x) if cubic else x == v).any())]
    return Bound(low, high, tuple((np.where(near, v, low), np.where(near, v, high)) for v in values))


def integer_limits(call: Call, limits: Bound, rounds: bool) -> Bound:
    """Real limits as integers, truncated or, if the op allows it, rounded to nearest. Floats keep theirs."""
    if call.dtype.is_float:
        return limits

    def whole(low: Array, high: Array) -> tuple[Array, Array]:
        least, most = np.trunc(low), np.trunc(high)
        if rounds:
            least, most = np.minimum(least, np.ceil(low - 0.5)), np.maximum(most, np.floor(high + 0.5))
        return saturate(least, call.dtype), saturate(most, call.dtype)

    return Bound(*whole(limits.low, limits.high), tuple(whole(*pair) for pair in limits.also))


def nearest_limits(
    call: Call, pick: Callable[[Array, Sequence[Array]], Array], options: Sequence[list[Array]]
) -> Bound:
    """The limits of `pick(x, pixels)`, where each axis has one or more arrays of pixels that a kernel may choose."""
    low, high = call.operand(0).span()
    pairs = []
    for pixels in itertools.product(*options):
        least = pick(low, pixels)
        pairs.append((least, least if high is low else pick(high, pixels)))
    return Bound(*pairs[0], tuple(pairs[1:]))


def either(first: Bound, *others: Bound) -> Bound:
    """Limits that accept what any of these does."""
    return Bound(*first[:2], first.also + tuple(pair for each in others for pair in (each[:2], *each.also)))


def distinct(*arrays: Array) -> list[Array]:
    """`arrays` without repeats."""
    return list({array.tobytes(): array for array in arrays}.values())
