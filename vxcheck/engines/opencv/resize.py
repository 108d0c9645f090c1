"""ONNX Resize on cv2.resize, one axis at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from vxcheck.engines.opencv.common import Kernels
from vxcheck.errors import Unsupported
from vxcheck.tensor.dtypes import Array

_ROUNDING: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}
_NEAREST_TYPES = ("uint8", "int8", "uint16", "int16", "int32", "float32", "float64")


def _need(condition: object, convention: str) -> None:
    if not condition:
        raise Unsupported(f"OpenCV's resize {convention}")


def _resize_rows(rows: Array, size: int, scale: float | None, interpolation: int) -> Array:
    """`scale` is given where it is not the ratio of the sizes."""
    if scale is None:
        return np.asarray(cv2.resize(rows, (rows.shape[1], size), interpolation=interpolation))
    _need(round(len(rows) * scale) == size, "rounds a scaled size to nearest, not down")
    _need(size != len(rows), "ignores a scale that leaves the size unchanged")
    return np.asarray(cv2.resize(rows, None, fx=1, fy=scale, interpolation=interpolation))


def _nearest_flag(length: int, size: int, scale: float | None, transform: str, nearest_mode: str) -> int:
    """Whichever of OpenCV's two nearest modes reads the pixels that the attributes name."""
    half = 0.0 if transform == "asymmetric" else 0.5
    steps = np.arange(size) + half
    places = (steps * length / size if scale is None else steps / scale) - half
    wanted = np.clip(_ROUNDING[nearest_mode](places), 0, length - 1)
    ramp = np.arange(length, dtype=np.float64)[:, None]
    for flag in (cv2.INTER_NEAREST, cv2.INTER_NEAREST_EXACT):
        if np.array_equal(_resize_rows(ramp, size, scale, flag).ravel(), wanted):
            return int(flag)
    raise Unsupported(f"OpenCV's nearest modes pick other pixels than {transform} with {nearest_mode} does here")


def _check_interpolation(x: Array, transform: str, attrs: dict[str, Any]) -> None:
    _need(transform != "asymmetric", "interpolates only between half-pixel centres")
    _need(x.dtype == np.float32, f"interpolates {x.dtype} with weights that are coarser than ONNX's")
    _need(np.isfinite(x).all(), "spreads NaN and infinities through zero weights")
    _need(not attrs.get("antialias"), "has no antialiasing")
    if attrs["mode"] == "cubic":
        _need(attrs["cubic_coeff_a"] == -0.75, "has only the cubic coefficient -0.75")
        _need(not attrs["exclude_outside"], "replicates the border, and cannot exclude it")


def _resize_axis(x: Array, axis: int, size: int, scale: float | None, attrs: dict[str, Any]) -> Array:
    transform, moved = attrs["coordinate_transformation_mode"], np.moveaxis(x, axis, 0)
    centred = transform == "half_pixel" or (transform == "pytorch_half_pixel" and size > 1)
    centred = centred or (transform == "half_pixel_symmetric" and scale is None)
    _need(centred or transform == "asymmetric", f"has no {transform} coordinates")
    if attrs["mode"] == "nearest":
        _need(x.dtype.name in _NEAREST_TYPES, f"does not take {x.dtype}")
        flag = _nearest_flag(len(moved), size, scale, transform, attrs["nearest_mode"])
    else:
        _check_interpolation(x, transform, attrs)
        flag = cv2.INTER_LINEAR if attrs["mode"] == "linear" else cv2.INTER_CUBIC
    rows = _resize_rows(np.ascontiguousarray(moved).reshape(len(moved), -1), size, scale, flag)
    return np.moveaxis(rows.reshape(size, *moved.shape[1:]), 0, axis)


def _resize(
    x: Array, roi: Array | None = None, scales: Array | None = None, sizes: Array | None = None, **attrs: Any
) -> Array:
    transform = attrs["coordinate_transformation_mode"]
    _need(not transform.startswith("tf_"), f"has no {transform} coordinates")
    axes = attrs.get("axes") or range(x.ndim)
    if scales is not None and scales.size:
        lengths = np.array([x.shape[axis] for axis in axes], np.float32)
        targets = [(int(size), float(scale)) for size, scale in zip(lengths * scales, scales)]
        plan = [(size, None if n * scale == size else scale) for n, (size, scale) in zip(lengths.tolist(), targets)]
    else:
        _need(attrs.get("keep_aspect_ratio_policy", "stretch") == "stretch", "does not keep an aspect ratio")
        plan = [(int(size), None) for size in ([] if sizes is None else sizes)]
    _need(x.size and all(size for size, _ in plan), "takes no empty image")
    for axis, (size, scale) in zip(axes, plan):
        if size != x.shape[axis] or scale is not None:
            x = _resize_axis(x, axis, size, scale, attrs)
    return x


KERNELS: Kernels = {"Resize": _resize}
