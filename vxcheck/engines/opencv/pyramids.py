"""The pyramids of both dialects. `outside` is the two border attributes."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from vxcheck.engines.opencv.common import Kernels, gaussian, half, nearest
from vxcheck.tensor.dtypes import Array

_ORB = [*np.cumprod([0.8408964] * 3, dtype=np.float32), np.float32(0.5)]


def _gaussian_pyramid(src: Array, *, levels: int, scale: str = "half", **outside: Any) -> list[Array]:
    images = [src]
    for index in range(levels - 1):
        shape: tuple[int, ...] = half(images[-1])
        if scale == "orb":
            octave = np.array(images[index - index % 4].shape, np.float32)
            shape = tuple(map(int, np.ceil(octave * _ORB[index % 4])))
        images.append(nearest(gaussian(images[-1], 5, **outside), shape))
    return images


def _acl_laplacian(src: Array, *, levels: int, **outside: Any) -> list[Array]:
    results = []
    for _ in range(levels):
        blurred = gaussian(src, 5, **outside)
        results.append(cv2.subtract(src, blurred, dtype=cv2.CV_16S))
        src = nearest(blurred, half(blurred))
    return [*results, blurred.astype(np.int16)]


def _acl_reconstruct(*levels: Array, **_outside: Any) -> Array:
    total = levels[-1]
    for index in reversed(range(len(levels) - 1)):
        level = levels[index]
        enlarged = total if total.shape == level.shape else nearest(total, level.shape)
        total = cv2.add(enlarged, level, dtype=cv2.CV_16S if index else cv2.CV_8U)
    return total


def _up(image: Array, shape: tuple[int, ...]) -> Array:
    """pyrUp reflects at the top and left, so it gets a replicated rim; and the op keeps only multiples of 4."""
    extended = cv2.copyMakeBorder(image, 1, 1, 1, 1, cv2.BORDER_REPLICATE).astype(np.float32)
    return np.asarray(cv2.pyrUp(extended)[2 : shape[0] + 2, 2 : shape[1] + 2], np.uint8) & 0xFC


def _openvx_laplacian(src: Array, *, levels: int, **_outside: Any) -> list[Array]:
    images = _gaussian_pyramid(src, levels=levels + 1, border="replicate", border_value=0)
    return [*(cv2.subtract(a, _up(b, a.shape), dtype=cv2.CV_16S) for a, b in pairwise(images)), images[-1]]


def _openvx_reconstruct(*levels: Array, **_outside: Any) -> Array:
    image = levels[-1]
    for level in reversed(levels[:-1]):
        image = cv2.add(_up(image, level.shape), level, dtype=cv2.CV_8U)
    return image


KERNELS: Kernels = {
    "acl.GaussianPyramidHalf": _gaussian_pyramid,
    "acl.LaplacianPyramid": _acl_laplacian,
    "acl.LaplacianReconstruct": _acl_reconstruct,
    "openvx.GaussianPyramid": _gaussian_pyramid,
    "openvx.LaplacianPyramid": _openvx_laplacian,
    "openvx.LaplacianReconstruct": _openvx_reconstruct,
}
