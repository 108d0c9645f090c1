"""Colour conversion. cvtColor's YUV is studio-range BT.601, so the full-range matrices go through `transform`."""

from __future__ import annotations

import cv2
import numpy as np

from vxcheck.engines.opencv.common import Kernels, half, narrowed
from vxcheck.tensor.dtypes import Array

_TO_YUV = [[0.2126, 0.7152, 0.0722], [-0.1146, -0.3854, 0.5], [0.5, -0.4542, -0.0458]]
_TO_RGB = {
    "bt709": [[1, 0, 1.5748], [1, -0.1873, -0.4681], [1, 1.8556, 0]],
    "bt601": [[1, 0, 1.403], [1, -0.344, -0.714], [1, 1.773, 0]],
}
_CENTRE = np.array([0.0, 128, 128])


def _interleaved(planes: tuple[Array, ...], name: str) -> Array:
    """One image of three channels."""
    if name in ("rgb", "rgbx"):
        return planes[0] if name == "rgb" else cv2.cvtColor(planes[0], cv2.COLOR_RGBA2RGB)
    if name in ("yuyv", "uyvy"):
        luma, packed = cv2.split(planes[0])[:: 1 if name == "yuyv" else -1]
        chroma = cv2.split(packed.reshape(len(packed), -1, 2))
    elif name in ("nv12", "nv21"):
        luma, chroma = planes[0], cv2.split(planes[1])[:: 1 if name == "nv12" else -1]
    else:
        luma, chroma = planes[0], planes[1:]
    full = (cv2.resize(each, luma.shape[::-1], interpolation=cv2.INTER_NEAREST) for each in chroma)
    return np.asarray(cv2.merge([luma, *full]))


def _planes(image: Array, name: str) -> list[Array]:
    if name in ("rgb", "rgbx"):
        return [image if name == "rgb" else cv2.cvtColor(image, cv2.COLOR_RGB2RGBA)]
    luma, *chroma = cv2.split(image)
    if name != "yuv4":
        means = (cv2.resize(each.astype(np.float32), half(luma)[::-1], interpolation=cv2.INTER_AREA) for each in chroma)
        chroma = [narrowed(mean, "uint8") for mean in means]
    return [luma, cv2.merge(chroma[:: 1 if name == "nv12" else -1])] if name in ("nv12", "nv21") else [luma, *chroma]


def _transformed(image: Array, matrix: list[list[float]]) -> Array:
    return np.trunc(cv2.transform(image, np.array(matrix, np.float32).astype(np.float64)))


def _color_convert(*planes: Array, src_format: str, dst_format: str, color_space: str) -> list[Array]:
    image = _interleaved(planes, src_format)
    from_rgb, to_rgb = src_format.startswith("rgb"), dst_format.startswith("rgb")
    if from_rgb and not to_rgb:
        image = narrowed(_transformed(image.astype(np.float64), _TO_YUV) + _CENTRE, "uint8")
    elif to_rgb and not from_rgb:
        image = narrowed(_transformed(image - _CENTRE, _TO_RGB[color_space]), "uint8")
    return _planes(image, dst_format)


KERNELS: Kernels = {"openvx.ColorConvert": _color_convert}
