"""Pooling over regions of interest."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from functools import partial
from typing import Any, Literal, NamedTuple, cast

import numpy as np

from vxcheck.bounds import drift
from vxcheck.bounds.products import products
from vxcheck.bounds.rules import opened, widen, working
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import allocatable, shaped
from vxcheck.ir.signature import Float, Index, Ints
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound
from vxcheck.ops.onnx import sampling
from vxcheck.ops.onnx.sampling import PLAIN, Probe, Sampler, Taps
from vxcheck.tensor.dtypes import FLOAT32, Array
from vxcheck.tensor.quant import REAL_RULES

_LEGACY = {"coordinate_transformation_mode": "output_half_pixel"}
_COORDINATE_ROUNDINGS = 5
"""A margin, for the float32 steps from a region's corners to a sample's coordinate."""


class Bins(NamedTuple):
    """How every region is divided along one axis. The arrays have an entry for each region."""

    bins: int
    start: Array
    extent: Array
    samples: Array
    """In each bin."""
    slack: Array
    """How far off a kernel's coordinates may be."""
    sharp: Array
    """Whether every type computes the coordinates exactly."""
    lenience: int = 0
    """1 keeps the samples that rounding may put on either side of the image's limits, and -1 drops them."""


def _bins(rois: Array, axis: int, attrs: Mapping[str, Any], work: Any = np.float32, fused: bool = False) -> Bins:
    """The bins along axis 2 or 3 of X. The adaptive count of samples is computed in the type `work`."""
    bins, scale = attrs["output_height" if axis == 2 else "output_width"], attrs["spatial_scale"]
    shift = 0.5 * (attrs["coordinate_transformation_mode"] == "half_pixel")

    def measure(kind: Any, fused: bool = False) -> tuple[Array, Array]:
        start, end = rois[:, 3 - axis] * scale, rois[:, 5 - axis] * scale
        start, end = ((x - shift).astype(kind) if fused else x.astype(kind) - kind(shift) for x in (start, end))
        return start, end - start if shift else np.maximum(end - start, kind(1))

    start, extent = measure(np.float64)
    samples = np.maximum(np.ceil(measure(work, fused)[1] / work(bins)), 0).astype(np.float64)
    if attrs["sampling_ratio"]:
        samples = np.full(len(rois), float(attrs["sampling_ratio"]))
    allocatable((len(rois), bins, int(np.fmin(samples.max(initial=0), 2.0**62)), 2))
    step = extent / bins / np.maximum(samples, 1)
    sharp = (np.float32(step) * 256 % 1 == 0) & (step * 256 % 1 == 0) & (start * 256 % 1 == 0)
    slack = _COORDINATE_ROUNDINGS * FLOAT32.unit * (np.abs(start) + np.abs(extent) + 1)
    return Bins(bins, start, extent, samples.astype(np.int64), slack, sharp)


def _bin_taps(bins: Bins, chosen: Array, length: int, sign: int) -> Taps:
    """Taps [regions, bins, 2 * samples] for regions that have the same number of samples."""
    count = int(bins.samples[chosen[0]])
    start, extent, slack, sharp = (each[chosen, None] for each in (bins.start, bins.extent, bins.slack, bins.sharp))
    x = start + (np.arange(bins.bins * count) + 0.5) * extent / (bins.bins * count)
    margin = bins.lenience * slack * ~sharp
    pixel, weight = sampling.clamped(sampling.filter_taps(np.clip(x + sign * slack, 0, length - 1)), length)
    weight *= ((x >= -1 - margin) & (x <= length + margin))[..., None]
    return Taps(*(each.reshape(len(chosen), bins.bins, 2 * count) for each in (pixel, weight)))


def _pool_region(image: Array, rows: Taps, columns: Taps, mode: str, finite: bool) -> Array:
    """One region of an image [C, H, W]."""
    top, left = rows.pixel.min(), columns.pixel.min()
    image = image[:, top : rows.pixel.max() + 1, left : columns.pixel.max() + 1]
    rows, columns = Taps(rows.pixel - top, rows.weight), Taps(columns.pixel - left, columns.weight)
    (height, down), (width, across) = rows.pixel.shape, columns.pixel.shape
    if mode == "avg":
        image = sampling.resample(image, 1, Taps(rows.pixel, rows.weight * (2 / down)), finite)
        return sampling.resample(image, 2, Taps(columns.pixel, columns.weight * (2 / across)), finite)
    # Weights are never negative, so the largest weighted corner can be found one axis at a time.
    corners = 1 if mode == "max" else 2
    allocatable((len(image), height * down, width * across))
    for axis, taps in ((1, rows), (2, columns)):
        image = sampling.resample(image, axis, Taps(*(each.reshape(-1, corners) for each in taps)), False)
        if mode == "max":
            image = image.reshape(*image.shape[:axis], *taps.pixel.shape, *image.shape[axis + 1 :]).max(axis + 1)
    return image if mode == "max" else image.reshape(len(image), height, down // 2, width, across // 2).max((2, 4))


def _align(rows: Bins, columns: Bins, images: Array, mode: str, x: Array, probe: Probe) -> Array:
    y = np.zeros((len(images), x.shape[1], rows.bins, columns.bins))
    finite = bool(np.isfinite(x).all())
    for counts in set(zip(rows.samples.tolist(), columns.samples.tolist())):
        if not all(counts) or not y.size:
            continue
        chosen = np.flatnonzero((rows.samples == counts[0]) & (columns.samples == counts[1]))
        down, across = (
            probe.weighed(_bin_taps(bins, chosen, x.shape[axis], probe.sign * (probe.axis == axis)))
            for axis, bins in ((2, rows), (3, columns))
        )
        for i, region in enumerate(chosen):
            own_rows, own_columns = (Taps(each.pixel[i], each.weight[i]) for each in (down, across))
            y[region] = _pool_region(x[images[region]], own_rows, own_columns, mode, finite)
    return y


def _check_regions(x: Array, rois: Array, columns: int, pooled: Ints) -> None:
    require(x.ndim == 4 and all(x.shape[2:]), f"X must be [N, C, H, W] with at least one pixel, not {list(x.shape)}")
    require(rois.shape[1:] == (columns,), f"rois must be [regions, {columns}], not {list(rois.shape)}")
    require(np.isfinite(rois).all(), "rois must be finite")
    require(len(pooled) == 2 and min(pooled) >= 1, f"the output needs a height and a width, not {list(pooled)}")
    allocatable((len(rois), x.shape[1], *pooled))


def _check_images(images: Array, batch: int) -> None:
    if images.size:
        low, high = images.min(), images.max()
        require(low >= 0 and high < batch, f"batch indices must be from 0 to {batch - 1}, not {low:g} to {high:g}")


def _roi_align(x: Array, rois: Array, images: Array, attrs: Mapping[str, Any]) -> Array:
    _check_regions(x, rois, 4, (attrs["output_height"], attrs["output_width"]))
    shaped(images, "batch_indices", len(rois))
    require(attrs["sampling_ratio"] >= 0, f"sampling_ratio cannot be {attrs['sampling_ratio']}")
    require(np.isfinite(attrs["spatial_scale"]), f"spatial_scale cannot be {attrs['spatial_scale']}")
    _check_images(images, len(x))
    return _align(_bins(rois, 2, attrs), _bins(rois, 3, attrs), images, attrs["mode"], x, PLAIN)


def roi_align_max_of_samples(X: Array, rois: Array, batch_indices: Array, **attrs: Any) -> Array:
    """The other reading of RoiAlign's `max`: the largest interpolated sample. It takes `Call.inputs` and `.attrs`."""
    return _roi_align(X, rois, batch_indices, _LEGACY | attrs | {"mode": "max_of_samples"})


def _grazes(bins: Bins, length: int) -> bool:
    """Whether rounding decides if some sample lies inside the image's limits."""
    step = bins.extent / np.maximum(bins.bins * bins.samples, 1)
    limits = np.array([[-1], [length]]) - bins.start
    nearest = np.clip(np.nan_to_num(np.floor(limits / step)), 0, bins.bins * bins.samples - 1)
    return bool(((np.abs((nearest + 0.5) * step - limits) <= bins.slack) & ~bins.sharp).any())


def _bin_variants(call: Call, axis: int, attrs: Mapping[str, Any]) -> list[Bins]:
    """The bins for each way that rounding may decide the count of samples, and which of them lie outside."""
    rois, radius = call.inputs[1], call.radius(1)
    found = [_bins(rois, axis, attrs, *way) for way in ((np.float32,), (np.float32, True), (np.float64,))]
    first = found[0]._replace(slack=found[0].slack * working(call).unit / FLOAT32.unit)
    if radius is not None:
        found += [_bins(rois + sign * radius * [-1, -1, 1, 1], axis, attrs) for sign in (-1, 1)]
        moved = radius[:, 3 - axis :: 2].max(axis=1) * abs(attrs["spatial_scale"])
        first = first._replace(slack=first.slack + moved, sharp=first.sharp & (moved == 0))
    variants = []
    for samples in sampling.distinct(*(bins.samples for bins in found)):
        bins = first._replace(samples=samples, sharp=first.sharp & (samples == first.samples))
        leniences = (0, 1, -1) if _grazes(bins, call.operand(0).shape[axis]) else (0,)
        variants += [bins._replace(lenience=lenience) for lenience in leniences]
    return variants


def _steepness(x: Array, axis: int) -> Array:
    """The larger step from each pixel to a neighbour along `axis`."""
    steps = np.abs(np.diff(x, axis=axis, prepend=x.take([0], axis), append=x.take([-1], axis)))
    return np.maximum(np.delete(steps, 0, axis), np.delete(steps, -1, axis))


def _average_limits(call: Call, sample: Sampler, rows: Bins, columns: Bins) -> Loss:
    x = np.nan_to_num(call.inputs[0], nan=0, posinf=0, neginf=0)
    counts = (rows.samples * columns.samples)[:, None, None, None]
    # Each sample's coordinates round on their own, so slopes of opposite signs do not cancel.
    radius = sum(
        sample(_steepness(x, axis), PLAIN) * bins.slack[:, None, None, None] for axis, bins in ((2, rows), (3, columns))
    )
    if counts.max(initial=0) > drift.SHORT:
        radius = radius + products(call, sample(np.abs(x), PLAIN), counts, [x])
    return widen(sampling.interpolation_limits(call, sample, (2, 3), (), 4 * counts), radius)


def _maximum_limits(call: Call, sample: Sampler) -> Loss:
    limits = sampling.interpolation_limits(call, sample, (2, 3), (2, 3), 1)
    # A maximum may pass over a NaN, and a zero weight times an infinity may make one.
    return opened(call, limits, np.isnan(limits.also[0][0])) if limits.also else limits


def _align_loss(call: Call) -> Loss:
    """The error of interpolating at float32 coordinates. Where rounding decides if a sample counts, both pass."""
    attrs, found = _LEGACY | call.attrs, []
    for rows, columns in itertools.product(_bin_variants(call, 2, attrs), _bin_variants(call, 3, attrs)):
        sample = partial(_align, rows, columns, call.inputs[2], attrs["mode"])
        limits = (
            _average_limits(call, sample, rows, columns) if attrs["mode"] == "avg" else _maximum_limits(call, sample)
        )
        found.append(cast(Bound, limits))
    return sampling.either(*found)


def _draw_regions(d: Draw, overhang: int) -> tuple[Any, list[list[float]], list[int], float | None]:
    """An input, boxes as x1, y1, x2, y2, their images, and the scale that they are given in."""
    dtype, scale = d.dtype(), d.choice((None, 0.5, 0.25, 2.0, 0.3))
    shape = (d.integer(1, 2), d.size(9), d.size(9), d.size(17))
    boxes = []
    for _ in range(d.integer(1, 4)):
        grain = d.choice((1, 4, 10))
        starts = [d.integer(0, (n - 1) * grain) / grain - overhang * d.flag(0.15) for n in shape[:1:-1]]
        ends = [start + d.integer(0, (n + overhang) * grain) / grain for start, n in zip(starts, shape[:1:-1])]
        boxes.append([value / (scale or 1) for value in starts + ends])
    return d.tensor(shape, dtype), boxes, [d.integer(0, shape[0] - 1) for _ in boxes], scale


def _draw_align(d: Draw) -> Sample:
    x, boxes, images, scale = _draw_regions(d, 2)
    attrs = d.options(*(name for name in ("mode", *_LEGACY) if name in d.op.attributes))
    attrs |= {"output_height": d.integer(1, 4), "output_width": d.integer(1, 7), "sampling_ratio": d.integer(0, 3)}
    return Sample([x, d.given(boxes, x.dtype), d.given(images)], attrs | {"spatial_scale": scale})


@op(error=_align_loss, traits=Trait.JUMPS | Trait.COSTLY, draw=_draw_align, since=16)
def RoiAlign(
    X: Float,
    rois: Float,
    batch_indices: Index,
    *,
    coordinate_transformation_mode: Literal["half_pixel", "output_half_pixel"] = "half_pixel",
    mode: Literal["avg", "max"] = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
) -> Array:
    """Pools bilinear samples in each bin of each region x1, y1, x2, y2. A sample over a pixel outside X is 0.

    With output_half_pixel a region is at least 1x1. `max` is the largest weighted corner of any sample, as in ONNX's
    own test vector, and not the largest sample.
    """
    attrs = {
        "coordinate_transformation_mode": coordinate_transformation_mode,
        "mode": mode,
        "output_height": output_height,
        "output_width": output_width,
        "sampling_ratio": sampling_ratio,
        "spatial_scale": spatial_scale,
    }
    return _roi_align(X, rois, batch_indices, attrs)


@op(error=_align_loss, traits=Trait.JUMPS | Trait.COSTLY, draw=_draw_align, since=10)
def RoiAlign_10(
    X: Float,
    rois: Float,
    batch_indices: Index,
    *,
    mode: Literal["avg", "max"] = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
) -> Array:
    """RoiAlign, always with output_half_pixel coordinates."""
    return RoiAlign(
        X,
        rois,
        batch_indices,
        coordinate_transformation_mode="output_half_pixel",
        mode=mode,
        output_height=output_height,
        output_width=output_width,
        sampling_ratio=sampling_ratio,
        spatial_scale=spatial_scale,
    )


def _bin_maxima(x: Array, rois: Array, pooled: Ints, scale: float, work: Any, rounded_bins: bool) -> Array:
    """MaxRoiPool with corners computed in the type `work`, and the bins' edges in float32 or exactly."""
    corners = REAL_RULES["half_away"]((rois[:, 1:] * scale).astype(work).astype(np.float64))
    edges = []
    for axis, bins in zip((2, 3), pooled):
        start, steps = corners[:, 3 - axis, None], np.arange(bins + 1)
        extent = np.maximum(corners[:, 5 - axis, None] - start + 1, 1)
        cuts = steps.astype(np.float32) * (extent.astype(np.float32) / bins) if rounded_bins else steps * extent / bins
        ends = (np.floor(cuts[:, :-1]) + start, np.ceil(cuts[:, 1:]) + start)
        edges.append([np.clip(end, 0, x.shape[axis]).astype(np.int64) for end in ends])
    y = np.zeros((len(rois), x.shape[1], *pooled))
    for region, image in enumerate(rois[:, 0].astype(np.int64)):
        (top, bottom), (left, right) = ((first[region], stop[region]) for first, stop in edges)
        rows, columns = (
            np.minimum(first[:, None] + np.arange(max(1, (stop - first).max())), stop[:, None] - 1)
            for first, stop in ((top, bottom), (left, right))
        )
        maxima = x[image].take(rows.T, 1).max(1).take(columns.T, 2).max(2)
        y[region] = np.where((top < bottom)[:, None] & (left < right), maxima, 0.0)
    return y


def _roi_pool_loss(call: Call) -> Loss:
    """Exact, with corners and the edges of bins computed either in float32 or exactly; a NaN may be passed over."""
    pooled, scale = call.attrs["pooled_shape"], call.attrs["spatial_scale"]
    low, high = call.operand(0).span()
    if np.isnan(low).any():
        low, high = np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), call.dtype.min, high)
    boxes = sampling.distinct(*(np.c_[call.inputs[1][:, :1], end[:, 1:]] for end in call.operand(1).span()))
    pairs = []
    for rois, way in itertools.product(boxes, ((np.float32, True), (np.float32, False), (np.float64, False))):
        least = _bin_maxima(low, rois, pooled, scale, *way)
        pairs.append((least, least if high is low else _bin_maxima(high, rois, pooled, scale, *way)))
    return Bound(call.result, call.result, tuple(pairs))


def _draw_roi_pool(d: Draw) -> Sample:
    x, boxes, images, scale = _draw_regions(d, 2)
    rois = d.given([[image, *box] for image, box in zip(images, boxes)], x.dtype)
    return Sample([x, rois], {"pooled_shape": (d.integer(1, 4), d.integer(1, 7)), "spatial_scale": scale})


@op(error=_roi_pool_loss, traits=Trait.JUMPS | Trait.COSTLY, draw=_draw_roi_pool)
def MaxRoiPool(X: Float, rois: Float, *, pooled_shape: Ints, spatial_scale: float = 1.0) -> Array:
    """The largest pixel in each bin of each region (image, x1, y1, x2, y2), or 0 in an empty bin.

    As in Fast R-CNN, corners round half away from zero and are inclusive, and bins run from floor to ceiling.
    """
    _check_regions(X, rois, 5, pooled_shape)
    require(0 < spatial_scale < np.inf, f"spatial_scale must be finite and above 0, not {spatial_scale}")
    _check_images(rois[:, 0], len(X))
    return _bin_maxima(X, rois, pooled_shape, spatial_scale, np.float32, True)
