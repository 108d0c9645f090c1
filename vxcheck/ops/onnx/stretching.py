"""The geometry of Resize: each axis's new length, and where its samples lie."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from vxcheck.errors import require
from vxcheck.ops.operands import allocatable, axes_of, vector
from vxcheck.ops.signature import Ints
from vxcheck.tensor.dtypes import FLOAT32, Array

CROP = "tf_crop_and_resize"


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


class Coordinates(NamedTuple):
    exact: Array
    variants: Array
    """What kernels compute instead, a row for each way. The first is the standard's formula in float32."""
    slack: Array
    """How far from `exact` a float32 kernel may be."""


@lru_cache(256)
def coordinates(stretch: Stretch) -> Coordinates:
    """Every transform is (i + half) * over / under + shift; kernels differ in the order that they round it in."""
    transform, length, size, (under, over), start, end = stretch
    half, shift, shift32 = 0.5, -0.5, None
    single = np.float32
    if transform in ("align_corners", CROP):
        half, over, under = 0.0, (end - start) * (length - 1), max(size - 1, 1)
        shift = start * (length - 1) + (over / 2 if size == 1 and transform == CROP else 0)
    elif transform == "asymmetric" or (transform == "pytorch_half_pixel" and size == 1):
        half, shift = 0.0, 0.0
    elif transform == "tf_half_pixel_for_nn":
        shift = 0.0
    elif transform == "half_pixel_symmetric":
        shift += (length - size * over / under) / 2
        adjustment = single(size) / (single(under / over) * single(length))
        shift32 = single(length / 2) * (1 - adjustment) - single(0.5)
    i = np.arange(size) + half
    x, i32, scale32 = i * over / under + shift, i.astype(single), single(under) / single(over)
    rows = []
    for offset in [single(shift)] if shift32 is None else [shift32, single(shift)]:
        divided = [i32 / scale32 + offset, i32 * single(over) / single(under) + offset]
        rows += divided[::-1] if transform in ("align_corners", CROP) else divided
        rows.append((i / float(scale32) + float(offset)).astype(single))
        for step in (single(over / under), 1 / scale32):
            fused = (i * float(step) + float(offset)).astype(single)
            rows += [i32 * step + offset, fused, (i32 - single(half)) * step + (single(half) * step + offset)]
    if transform == CROP:
        extent, last = single(end) - single(start), single(length - 1)
        first = single(start) * last if size > 1 else single(0.5) * (single(start) + single(end)) * last
        rows += [first + i32 * extent * last / single(under), first + i32 * (extent * last / single(under))]
    variants = np.array([*rows, x], np.float64)
    origin = length if transform == "half_pixel_symmetric" else abs(shift)
    slack = 4 * FLOAT32.unit * (np.abs(x - shift) + origin) * (variants != x).any()
    return Coordinates(x, variants, slack)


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
