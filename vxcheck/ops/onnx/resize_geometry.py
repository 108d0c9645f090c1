"""The geometry of Resize: each axis's new length, and where its samples lie."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.operands import allocatable, axes_of, vector
from vxcheck.ir.signature import Ints
from vxcheck.tensor.dtypes import FLOAT32, Array

CROP = "tf_crop_and_resize"
_COORDINATE_ROUNDINGS = 4
"""A margin, for the float32 steps that make a coordinate."""


class Stretch(NamedTuple):
    """How one axis is resized."""

    transform: str
    length: int
    size: int
    scale: tuple[float, float]
    """As a fraction: a float32 over 1, or one size over another."""
    start: float
    end: float

    @property
    def is_identity(self) -> bool:
        unscaled = self.scale[0] == self.scale[1] or self.transform in ("align_corners", CROP)
        return self.length == self.size and unscaled and (self.start, self.end) == (0, 1)


Plan = Mapping[int, Stretch]


class Spread(NamedTuple):
    """Where kernels put the samples of an axis."""

    low: Array
    high: Array
    """The limits of what the usual formulas give."""
    slack: Array
    """How far from the exact coordinate any float32 kernel may be; nothing if all those formulas are exact."""


def _terms(stretch: Stretch) -> tuple[float, float, float, float]:
    """Every transform is (i + half) * over / under + shift. Returns the four in that order."""
    transform, length, size, (under, over), start, end = stretch
    if transform in ("align_corners", CROP):
        extent = (end - start) * (length - 1)
        return 0.0, extent, max(size - 1, 1), start * (length - 1) + (size == 1 and transform == CROP) * extent / 2
    if transform == "asymmetric" or (transform == "pytorch_half_pixel" and size == 1):
        return 0.0, over, under, 0.0
    if transform == "half_pixel_symmetric":
        return 0.5, over, under, (length - size * over / under) / 2 - 0.5
    return 0.5, over, under, 0.0 if transform == "tf_half_pixel_for_nn" else -0.5


def coordinates(stretch: Stretch) -> Array:
    half, over, under, shift = _terms(stretch)
    return (np.arange(stretch.size) + half) * over / under + shift


def _in_float32(stretch: Stretch) -> Iterator[Array]:
    """The coordinates in each order that kernels round them in, the standard's own formula first."""
    transform, length, size, _, start, end = stretch
    half, over, under, shift = _terms(stretch)
    single = np.float32
    i = np.arange(size) + half
    i32, scale = i.astype(single), single(under) / single(over)
    offsets = [single(shift)]
    if transform == "half_pixel_symmetric":
        offset = single(length / 2) * (1 - single(size) / (scale * single(length)))
        yield offset + i32 / scale - single(0.5)
        offsets.append(offset - single(0.5))
    elif transform in ("align_corners", CROP):
        extent, last = single(end) - single(start), single(length - 1)
        first = single(start) * last if size > 1 else single(shift)
        yield first + i32 * extent * last / single(under)
        yield first + i32 * (extent * last / single(under))
    else:
        # MIGraphX holds only the scale in float32, and computes in float64.
        yield i / float(scale) + shift
    for offset in offsets:
        yield i32 / scale + offset
        yield i32 * single(over) / single(under) + offset
        yield (i / float(scale) + float(offset)).astype(single)
        for step in (single(over / under), 1 / scale):
            yield i32 * step + offset
            yield (i * float(step) + float(offset)).astype(single)
            yield (i32 - single(half)) * step + (single(half) * step + offset)


def deciding(stretch: Stretch) -> Array:
    """The coordinates that choose a nearest pixel, or that a sample is outside a crop.

    A float32 scale stands for the decimal that it was written as, which float32 arithmetic recovers.
    """
    return next(_in_float32(stretch)).astype(np.float64) if stretch.scale[1] == 1 else coordinates(stretch)


def spread(stretch: Stretch) -> Spread:
    low = high = x = coordinates(stretch)
    for other in _in_float32(stretch):
        low, high = np.minimum(low, other), np.maximum(high, other)
    shift, symmetric = _terms(stretch)[3], stretch.transform == "half_pixel_symmetric"
    slack = (
        _COORDINATE_ROUNDINGS
        * FLOAT32.unit
        * (np.abs(x - shift) + (stretch.length if symmetric else abs(shift)))
        * (low != high).any()
    )
    if (symmetric and shift != -0.5) or (stretch.start, stretch.end) != (0, 1):
        # These origins are themselves rounded, in too many ways to list.
        low, high = np.minimum(low, x - slack), np.maximum(high, x + slack)
    return Spread(low, high, slack)


def listed_axes(axes: Ints | None, rank: int) -> list[int]:
    return list(range(rank)) if axes is None else axes_of(axes, rank)


def _listed(name: str, values: Array | None, count: int) -> list[Any] | None:
    """An empty operand counts as one left out."""
    if values is None or (count and not values.size):
        return None
    return vector(values, name, count)


def _sized(lengths: list[int], sizes: list[int], policy: str) -> list[tuple[int, tuple[float, float]]]:
    require(min(sizes, default=0) >= 0, f"sizes {sizes} cannot be negative")
    require(all(n or not size for n, size in zip(lengths, sizes)), f"an empty axis of {lengths} cannot grow to {sizes}")
    if policy == "stretch" or not all(lengths):
        return [(size, (size, n)) for n, size in zip(lengths, sizes)]
    over, under = (min if policy == "not_larger" else max)(zip(sizes, lengths), key=lambda pair: pair[0] / pair[1])
    return [((2 * over * n + under) // (2 * under), (over, under)) for n in lengths]


def plan_of(
    shape: Ints, roi: Array | None, scales: Array | None, sizes: Array | None, attrs: Mapping[str, Any]
) -> Plan:
    """The axes that change, those that shrink first."""
    transform, axes = attrs["coordinate_transformation_mode"], listed_axes(attrs.get("axes"), len(shape))
    count, lengths = len(axes), [shape[axis] for axis in axes]
    factors, wanted = _listed("scales", scales, count), _listed("sizes", sizes, count)
    require((factors is None) != (wanted is None), "exactly one of scales and sizes must be given")
    box = _listed("roi", roi, 2 * count) if transform == CROP else [0.0] * count + [1.0] * count
    require(box is not None and all(map(math.isfinite, box)), f"{CROP} needs a finite roi, not {box}")
    assert box is not None
    if factors is None:
        targets = _sized(lengths, wanted or [], attrs.get("keep_aspect_ratio_policy", "stretch"))
    else:
        require(all(0 < scale < math.inf for scale in factors), f"scales {factors} must be finite and above 0")
        extents = np.subtract(box[count:], box[:count], dtype=np.float32)
        products = np.array(lengths, np.float32) * extents * np.array(factors, np.float32)
        require(((products >= 0) & (products < np.inf)).all(), f"scales {factors} give sizes {products.tolist()}")
        targets = [(n if s == e == 1 else int(p), (s, 1.0)) for n, p, s, e in zip(lengths, products, factors, extents)]
    plan = {
        axis: Stretch(transform, n, size, scale, start, end)
        for axis, n, (size, scale), start, end in zip(axes, lengths, targets, box, box[count:])
    }
    allocatable([plan[axis].size if axis in plan else n for axis, n in enumerate(shape)])
    changed = [(axis, stretch) for axis, stretch in plan.items() if not stretch.is_identity]
    return dict(sorted(changed, key=lambda item: (item[1].size / max(item[1].length, 1), -item[0])))
