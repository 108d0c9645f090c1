"""A PNG of where an output's errors lie."""

from __future__ import annotations

import math

import numpy as np

from vxcheck import atomic
from vxcheck.spec.tolerance import EXACT
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import mismatches
from vxcheck.verdict.expected import Expected

_GAP, _EQUAL, _WITHIN, _OUTSIDE = range(4)
_COLOURS = np.array([(255, 255, 255), (40, 44, 52), (70, 130, 180), (255, 80, 40)], np.uint8)
_SMALLEST, _LARGEST = 512, 2048


def write(path: str, actual: Tensor, expected: Expected) -> None:
    """Dark where equal, blue where different but within the limit, red where outside it."""
    from PIL import Image

    levels = mismatches(actual, expected._replace(tolerance=EXACT)).view(np.uint8) + np.uint8(_EQUAL)
    levels = np.where(mismatches(actual, expected), np.uint8(_OUTSIDE), levels)
    with atomic.writing(path) as stream:
        Image.fromarray(_COLOURS[_fitted(_sheet(_planes(levels)))]).save(stream, "PNG")


def _planes(levels: Array) -> Array:
    """[planes, height, width], from the last two axes, or from the two before a short last axis of channels."""
    if levels.ndim < 2 or sorted(levels.shape)[-2] == 1:
        width = min(levels.size, 1 << max(6, levels.size.bit_length() // 2)) or 1
        return np.pad(levels.ravel(), (0, -levels.size % width)).reshape(1, -1, width)
    if levels.ndim >= 3 and levels.shape[-1] <= 4 < min(levels.shape[-3:-1]):
        levels = np.moveaxis(levels, -1, -3)
    return levels.reshape(-1, *levels.shape[-2:])


def _sheet(planes: Array) -> Array:
    """The planes side by side in reading order, with a gap between them."""
    count, height, width = planes.shape
    if count == 1:
        return planes[0]
    across = min(count, math.ceil(math.sqrt(count * (height + 1) / (width + 1))))
    padded = np.pad(planes, ((0, -count % across), (0, 1), (0, 1)), constant_values=_GAP)
    return padded.reshape(-1, across, height + 1, width + 1).swapaxes(1, 2).reshape(-1, across * (width + 1))[:-1, :-1]


def _fitted(sheet: Array) -> Array:
    """At a size that a screen shows. Shrinking keeps the worst of each patch, so one wrong element stays visible."""
    zoom = max(_SMALLEST // max(sheet.shape), 1)
    for axis, length in enumerate(sheet.shape):
        sheet = np.maximum.reduceat(sheet, np.arange(0, length, -(-length // _LARGEST)), axis).repeat(zoom, axis)
    return sheet
