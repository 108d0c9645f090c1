"""Depths, borders and nearest sampling in OpenCV's terms. Nothing here is shared with the reference."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from vxcheck.errors import Unsupported
from vxcheck.tensor.dtypes import Array

Kernels = dict[str, Callable[..., Any]]
"""By op name. A kernel takes the op's operands, and all its attributes by keyword."""
DEPTHS = {"uint8": cv2.CV_8U, "int16": cv2.CV_16S}
# An undefined border is OpenCV's default, which differs from the reference's in every pixel that must not count.
BORDERS = {"undefined": cv2.BORDER_REFLECT_101, "constant": cv2.BORDER_CONSTANT, "replicate": cv2.BORDER_REPLICATE}
LONGEST_SIDE = 32766


def narrowed(x: Array, dtype: str, policy: str = "saturate") -> Array:
    """`x` rounded toward zero, which OpenCV's own conversions never do."""
    if policy == "wrap":
        return x.astype(np.int64).astype(dtype)
    return np.clip(x, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def bordered(run: Callable[[Array], Array], src: Array, reach: int, border: str, border_value: int) -> Array:
    """A filter over `src`. OpenCV's filters take no constant but zero, so the image gets its border first."""
    extended = cv2.copyMakeBorder(src, reach, reach, reach, reach, BORDERS[border], value=border_value)
    return run(extended)[reach : reach + src.shape[0], reach : reach + src.shape[1]]


def gaussian(src: Array, size: int, border: str, border_value: int) -> Array:
    taps = cv2.getGaussianKernel(size, 0, cv2.CV_32F)
    # OpenCV rounds to nearest; taking off just under a half makes that a floor.
    delta = -0.5 + 0.5 / 256

    def run(image: Array) -> Array:
        return np.asarray(cv2.sepFilter2D(image, -1, taps, taps, delta=delta, borderType=cv2.BORDER_REPLICATE))

    return run(src) if border == "replicate" else bordered(run, src, size // 2, border, border_value)


def gather(src: Array, x: Array, y: Array, border: str = "replicate", border_value: int = 0) -> Array:
    """The pixels at whole coordinates, which broadcast together."""
    places = np.empty((*np.broadcast_shapes(x.shape, y.shape), 2), np.int16)
    if max(*src.shape, *places.shape) > LONGEST_SIDE:
        raise Unsupported(f"OpenCV's remap takes images of up to {LONGEST_SIDE} pixels a side")
    places[..., 0], places[..., 1] = np.nan_to_num(x).clip(-1, src.shape[1]), np.nan_to_num(y).clip(-1, src.shape[0])
    return np.asarray(cv2.remap(src, places, None, cv2.INTER_NEAREST, None, BORDERS[border], border_value))


def centres(src: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The x and y of the output's pixel centres, in float32, measured from the source's corner."""
    y, x = ((np.arange(m, dtype=np.float32) + 0.5) * (np.float32(n) / m) for n, m in zip(src.shape, shape))
    return x[None, :], y[:, None]


def nearest(src: Array, shape: tuple[int, ...]) -> Array:
    """Nearest resampling. OpenCV's resize steps in fixed point, which breaks ties as the ops do only at 2:1 and 1:2."""
    if all(n == 2 * m or m == 2 * n for n, m in zip(src.shape, shape)) and max(*src.shape, *shape) <= LONGEST_SIDE:
        return np.asarray(cv2.resize(src, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT))
    x, y = centres(src, shape)
    return gather(src, np.floor(x), np.floor(y))


def half(image: Array) -> tuple[int, int]:
    return (image.shape[0] + 1) // 2, (image.shape[1] + 1) // 2
