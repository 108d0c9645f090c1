"""Scaling, warps and remapping. `outside` is the two border attributes.

OpenCV's own bilinear rounds to nearest and its nearest breaks ties to even, so `remap` only fetches pixels here.
"""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from vxcheck.engines.opencv.common import Kernels, centres, gather, gaussian, half, narrowed, nearest
from vxcheck.tensor.dtypes import Array


def _sample(src: Array, x: Array, y: Array, interpolation: str, pixel_first: bool, outside: dict[str, Any]) -> Array:
    if interpolation == "nearest":
        return gather(src, np.floor(x + 0.5), np.floor(y + 0.5), **outside)
    x, y = (np.nan_to_num(each) for each in np.broadcast_arrays(x, y))
    left, top = np.floor(x), np.floor(y)
    total = np.zeros(x.shape, np.float32)
    for row, down in ((top, 1 - (y - top)), (top + 1, y - top)):
        for column, across in ((left, 1 - (x - left)), (left + 1, x - left)):
            pixel = gather(src, column, row, **outside).astype(np.float32)
            first, last = (pixel, down) if pixel_first else (down, pixel)
            total = cv2.add(total, cv2.multiply(cv2.multiply(first, across), last))
    return narrowed(total, "uint8")


def _scale(src: Array, *, out_shape: tuple[int, int] | None, interpolation: str, **outside: Any) -> Array:
    height, width = out_shape or src.shape
    if interpolation == "nearest":
        return nearest(src, (height, width))
    if interpolation == "bilinear":
        x, y = centres(src, (height, width))
        return _sample(src, x - 0.5, y - 0.5, interpolation, False, outside)
    # OpenCV averages areas only if no axis grows while the other shrinks, so they go one at a time.
    rows = cv2.resize(src.astype(np.float64), (src.shape[1], height), interpolation=cv2.INTER_AREA)
    # Its weights are float32, so a half may come out just short.
    return narrowed(cv2.resize(rows, (width, height), interpolation=cv2.INTER_AREA) + 0.50005, "uint8")


def _half_scale(src: Array, *, kernel_size: int, **outside: Any) -> Array:
    return nearest(gaussian(src, kernel_size, **outside), half(src))


def _warp(src: Array, matrix: Array, *, out_shape: tuple[int, int] | None, interpolation: str, **outside: Any) -> Array:
    row, column = np.indices(out_shape or src.shape, np.float32)
    with np.errstate(all="ignore"):
        x, y, *z = (column * a + row * b + c for a, b, c in matrix.T)
        return _sample(src, *((x / z[0], y / z[0]) if z else (x, y)), interpolation, True, outside)


def _remap(src: Array, places: Array, *, interpolation: str, **outside: Any) -> Array:
    return _sample(src, places[..., 0], places[..., 1], interpolation, False, outside)


KERNELS: Kernels = {
    "openvx.ScaleImage": _scale,
    "openvx.HalfScaleGaussian": _half_scale,
    "openvx.WarpAffine": _warp,
    "openvx.WarpPerspective": _warp,
    "openvx.Remap": _remap,
}
