"""The per-pixel and whole-image ops."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from vxcheck.engines.opencv.common import DEPTHS, Kernels, gather, narrowed
from vxcheck.errors import Unsupported
from vxcheck.tensor.dtypes import Array


def _arithmetic(function: Callable[..., Array], a: Array, b: Array, *, policy: str, out_dtype: str) -> Array:
    if policy == "saturate":
        return function(a, b, dtype=DEPTHS[out_dtype])
    return function(a, b, dtype=cv2.CV_32S).astype(out_dtype)


def _multiply(a: Array, b: Array, *, scale: float, policy: str, rounding: str, out_dtype: str) -> Array:
    product = cv2.multiply(a.astype(np.float64), b.astype(np.float64), scale=scale)
    return narrowed(product if rounding == "to_zero" else np.rint(product), out_dtype, policy)


def _convert_depth(src: Array, *, out_dtype: str, shift: int, policy: str) -> Array:
    factor = 2.0 ** (shift if out_dtype == "int16" else -shift)
    # Taking off just under a half turns OpenCV's rounding into the shift's floor.
    return narrowed(cv2.addWeighted(src, factor, src, 0, -127.5 / 256, dtype=cv2.CV_16S), out_dtype, policy)


def _magnitude(gx: Array, gy: Array) -> Array:
    return narrowed(cv2.magnitude(gx.astype(np.float64), gy.astype(np.float64)) + 0.5, "int16")


def angle_steps(radians: Array) -> Array:
    return narrowed(radians / math.tau * 256 + 0.5, "uint8", "wrap")


def _phase(gx: Array, gy: Array) -> Array:
    x, y = gx.astype(np.float64), gy.astype(np.float64)
    rough = cv2.phase(x, y)
    # OpenCV's arctangent is a short polynomial. What it misses is the cross product with that direction.
    missed = (y * np.cos(rough) - x * np.sin(rough)) / np.maximum(cv2.magnitude(x, y), 1)
    return angle_steps(rough + np.arcsin(missed))


def _threshold(
    src: Array, *, type: str, value: int, lower: int, upper: int, true_value: int, false_value: int
) -> Array:
    def above(limit: int) -> Array:
        return np.asarray(cv2.threshold(src, min(max(limit, -40000), 40000), 1, cv2.THRESH_BINARY)[1], np.uint8)

    holds = above(value) if type == "binary" else cv2.subtract(above(lower - 1), above(upper))
    return np.asarray(cv2.LUT(holds, np.array([false_value] + [true_value] * 255, np.uint8)))


def _table_lookup(src: Array, table: Array) -> Array:
    if table.dtype == np.uint8:
        return np.asarray(cv2.LUT(src, np.resize(table, 256)))
    # OpenCV 4 has no 16-bit LUT, so the table becomes an image to sample.
    row, column = np.divmod(src.astype(np.int32) + len(table) // 2, 256)
    return gather(np.resize(table, (len(table) // 256 + 1, 256)), column, row)


def _histogram(src: Array, *, bins: int, offset: int, range: int) -> Array:
    if src.size > 1 << 24 or max(bins, abs(offset) + range) > 1024:
        raise Unsupported("OpenCV keeps a histogram's counts and range in float32, which is too coarse for this one")
    # OpenCV bins in floating point; moving the edges off the whole numbers keeps a pixel on an edge in its bin.
    start = offset - 0.25 / bins
    return np.asarray(cv2.calcHist([src], [0], None, [bins], [start, start + range]), np.uint32).ravel()


def _equalize(src: Array) -> Array:
    result: Array = cv2.equalizeHist(src)
    at_most = np.cumsum(_histogram(src, bins=256, offset=0, range=256), dtype=np.int64)
    darkest = at_most[src.min()]
    levels = (at_most - darkest) * 255 / max(src.size - darkest, 1)
    for level in np.flatnonzero(np.abs(levels % 1 - 0.5) < 1e-4):
        if (result[src == level] < levels[level]).any():
            raise Unsupported("a grey level falls on a half, which OpenCV rounds to even and the op rounds up")
    return result


def _integral(src: Array) -> Array:
    return narrowed(cv2.integral(src, sdepth=cv2.CV_64F)[1:, 1:], "uint32", "wrap")


KERNELS: Kernels = {
    "openvx.AbsDiff": cv2.absdiff,
    "openvx.Add": partial(_arithmetic, cv2.add),
    "openvx.Subtract": partial(_arithmetic, cv2.subtract),
    "openvx.Multiply": _multiply,
    "openvx.ConvertDepth": _convert_depth,
    "openvx.Magnitude": _magnitude,
    "openvx.Phase": _phase,
    "openvx.Threshold": _threshold,
    "openvx.TableLookup": _table_lookup,
    "openvx.Histogram": _histogram,
    "openvx.EqualizeHist": _equalize,
    "openvx.IntegralImage": _integral,
}
