"""Ops as the one OpenCV call that an application would make. They round their own way, within what OpenVX allows."""

from __future__ import annotations

from functools import partial
from typing import Any

import cv2
import numpy as np

from vxcheck.engines.opencv.common import BORDERS, LONGEST_SIDE, Kernels, bordered
from vxcheck.engines.opencv.pixels import angle_steps
from vxcheck.errors import Unsupported
from vxcheck.tensor.dtypes import Array

_RESIZING = {"nearest": cv2.INTER_NEAREST_EXACT, "bilinear": cv2.INTER_LINEAR, "area": cv2.INTER_AREA}
_SAMPLING = {"nearest": cv2.INTER_NEAREST, "bilinear": cv2.INTER_LINEAR}


def _no_constant(function: str, border: str) -> None:
    if border == "constant":
        raise Unsupported(f"OpenCV's {function} has no constant border")


def _check_sides(*sides: int) -> None:
    if max(sides) > LONGEST_SIDE:
        raise Unsupported(f"OpenCV's warps take images of up to {LONGEST_SIDE} pixels a side")


def _scale(src: Array, *, out_shape: Any, interpolation: str, border: str, border_value: int) -> Any:
    if interpolation == "bilinear":
        _no_constant("resize", border)
    height, width = out_shape or src.shape
    if interpolation == "area" and (height - src.shape[0]) * (width - src.shape[1]) < 0:
        raise Unsupported("OpenCV's resize does not average areas when one axis grows and the other shrinks")
    return cv2.resize(src, (width, height), interpolation=_RESIZING[interpolation])


def _warp(src: Array, matrix: Array, *, out_shape: Any, interpolation: str, border: str, border_value: int) -> Any:
    warp = cv2.warpAffine if matrix.shape[1] == 2 else cv2.warpPerspective
    size, flags = (out_shape or src.shape)[::-1], _SAMPLING[interpolation] | cv2.WARP_INVERSE_MAP
    _check_sides(*src.shape, *size)
    return warp(src, matrix.T.astype(np.float64), size, None, flags, BORDERS[border], border_value)


def _remap(src: Array, places: Array, *, interpolation: str, border: str, border_value: int) -> Any:
    _check_sides(*src.shape, *places.shape)
    return cv2.remap(src, places, None, _SAMPLING[interpolation], None, BORDERS[border], border_value)


def _gaussian_pyramid(src: Array, *, levels: int, scale: str, border: str, border_value: int) -> list[Array]:
    _no_constant("pyrDown", border)
    if scale != "half":
        raise Unsupported("OpenCV's pyrDown only halves")
    images = [src]
    while len(images) < levels:
        images.append(cv2.pyrDown(images[-1], borderType=BORDERS[border]))
    return images


KERNELS: Kernels = {
    "openvx.Box3x3": partial(bordered, partial(cv2.blur, ksize=(3, 3)), reach=1),
    "openvx.EqualizeHist": cv2.equalizeHist,
    "openvx.Phase": lambda gx, gy: angle_steps(cv2.phase(gx.astype(np.float32), gy.astype(np.float32))),
    "openvx.ScaleImage": _scale,
    "openvx.WarpAffine": _warp,
    "openvx.WarpPerspective": _warp,
    "openvx.Remap": _remap,
    "openvx.GaussianPyramid": _gaussian_pyramid,
}
