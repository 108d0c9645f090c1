"""The neighbourhood ops. `outside` is the two border attributes."""

from __future__ import annotations

from functools import partial
from typing import Any

import cv2
import numpy as np

from vxcheck.engines.opencv.common import Kernels, bordered, gaussian, narrowed
from vxcheck.tensor.dtypes import Array

_SQUARE = np.ones((3, 3), np.uint8)


def _box(src: Array, **outside: Any) -> Array:
    sums = bordered(lambda image: cv2.boxFilter(image, cv2.CV_16S, (3, 3), normalize=False), src, 1, **outside)
    return narrowed(sums // 9, "uint8")


def _sobel(src: Array, **outside: Any) -> list[Array]:
    return [bordered(partial(cv2.Sobel, ddepth=cv2.CV_16S, dx=dx, dy=1 - dx), src, 1, **outside) for dx in (1, 0)]


def _convolve(src: Array, kernel: Array, *, scale: int, out_dtype: str, **outside: Any) -> Array:
    run = partial(cv2.filter2D, ddepth=cv2.CV_64F, kernel=cv2.flip(kernel.astype(np.float64), -1))
    # Large kernels go through a Fourier transform, whose sums are only nearly whole.
    sums = np.rint(bordered(run, src.astype(np.float64), max(kernel.shape) // 2, **outside))
    return narrowed(sums / scale, out_dtype)


def _masked_median(image: Array, mask: Array) -> Array:
    """medianBlur takes only full squares. The rim, where rolling wraps around, is cut off afterwards."""
    shifts = np.array(mask.shape) // 2 - np.argwhere(mask)
    windows = np.stack([np.roll(image, shift, (0, 1)).ravel() for shift in shifts], 1)
    return np.asarray(cv2.sort(windows, cv2.SORT_EVERY_ROW)[:, len(shifts) // 2]).reshape(image.shape)


def _non_linear(src: Array, mask: Array = _SQUARE, *, function: str, **outside: Any) -> Array:
    if function != "median":
        run = partial(cv2.erode if function == "min" else cv2.dilate, kernel=mask)
    elif mask.all() and mask.shape[0] == mask.shape[1] and mask.size % 2:
        run = partial(cv2.medianBlur, ksize=len(mask))
    else:
        run = partial(_masked_median, mask=mask)
    return bordered(run, src, max(mask.shape) // 2, **outside)


KERNELS: Kernels = {
    "acl.Gaussian5x5": partial(gaussian, size=5),
    "openvx.Gaussian3x3": partial(gaussian, size=3),
    "openvx.Box3x3": _box,
    "openvx.Median3x3": partial(_non_linear, function="median"),
    "openvx.Erode3x3": partial(_non_linear, function="min"),
    "openvx.Dilate3x3": partial(_non_linear, function="max"),
    "openvx.Sobel3x3": _sobel,
    "openvx.Convolve": _convolve,
    "openvx.NonLinearFilter": _non_linear,
}
