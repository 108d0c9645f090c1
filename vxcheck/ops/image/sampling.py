"""Reading an image at other positions than its own pixels. Coordinates and weights are float32."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from vxcheck.ops.image.border import Border
from vxcheck.ops.image.pixels import Shape
from vxcheck.tensor.dtypes import Array

HALF = np.float32(0.5)


def _centres(source: int, target: int) -> Array:
    """Where the centres of `target` pixels fall on an axis that runs from 0 to `source`."""
    return (np.arange(target, dtype=np.float32) + HALF) * (np.float32(source) / np.float32(target))


def nearest_pixels(source: int, target: int) -> Array:
    """The pixel that each of `target` pixels takes from an axis of `source`."""
    return np.minimum(_centres(source, target).astype(np.intp), source - 1)


def _pick_axis(image: Array, target: int, axis: int) -> Array:
    source = image.shape[axis]
    if source == target:
        return image
    if source == 2 * target:
        return image[:, 1::2] if axis else image[1::2]
    if axis and 2 * source == target and image.itemsize <= 2:
        # One multiplication writes each pixel twice, several times faster than a gather.
        size, doubled = image.itemsize, np.dtype(f"u{2 * image.itemsize}")
        return np.multiply(image.view(f"u{size}"), doubled.type(256**size + 1), order="C").view(image.dtype)
    return image.take(nearest_pixels(source, target), axis, mode="clip")


def pick(image: Array, shape: Shape) -> Array:
    """Nearest resampling to `shape`."""
    # Columns cost more than rows, so they are picked while the rows are fewest.
    for axis in (0, 1) if shape[0] < image.shape[0] else (1, 0):
        image = _pick_axis(image, shape[axis], axis)
    return np.ascontiguousarray(image)


def halved(shape: Shape) -> Shape:
    return tuple((size + 1) // 2 for size in shape)


def whole(position: Array) -> Array:
    """Positions rounded down. Those beyond any image, and NaN, become coordinates that are still outside."""
    return np.fmin(np.fmax(np.floor(position), -8), 1 << 33).astype(np.int64)


class Positions(NamedTuple):
    """A place in the source for each output pixel. Pixel centres are whole numbers, and `y` and `x` broadcast."""

    y: Array
    x: Array

    @staticmethod
    def scaling(source: Shape, target: Shape) -> Positions:
        y, x = (_centres(n, m) - HALF for n, m in zip(source, target))
        return Positions(y[:, None], x[None, :])

    def closest(self) -> tuple[list[Array], list[Array]]:
        """The row and the column of the nearest pixel, as `Border.read` takes them."""
        return [whole(self.y + HALF)], [whole(self.x + HALF)]

    def around(self) -> tuple[list[Array], list[Array]]:
        """The two rows and the two columns on either side."""
        y, x = whole(self.y), whole(self.x)
        return [y, y + 1], [x, x + 1]

    def bilinear(self, image: Array, border: Border, weights_first: bool) -> Array:
        """The blend of four pixels, rounded down. The order of its products shows in the result."""
        t, s = (np.fmax(position - np.floor(position), 0) for position in self)
        total, pixels = np.float32(0), border.read(image, *self.around())
        for pixel, across, down in zip(pixels, (1 - s, s, 1 - s, s), (1 - t, 1 - t, t, t)):
            total = total + (across * down * pixel if weights_first else pixel * across * down)
        return np.asarray(total).astype(np.uint8)


def _cover_rows(image: Array, target: int) -> Array:
    """The sum under each of `target` equal bands of rows, counted in 1/target of a row."""
    row, part = np.divmod(np.arange(target + 1) * len(image), target)
    above = np.zeros((len(image) + 1, image.shape[1]), np.int64)
    np.cumsum(image, 0, np.int64, above[1:])
    return np.diff(above[row] * target + image.take(row, 0, mode="clip") * part[:, None], axis=0)


def cover(image: Array, shape: Shape) -> Array:
    """The mean of the source area under each output pixel, times the source's pixel count. It is exact."""
    if shape[0] * image.shape[1] > shape[1] * image.shape[0]:
        return _cover_rows(_cover_rows(image.T, shape[1]).T, shape[0])
    return _cover_rows(_cover_rows(image, shape[0]).T, shape[1]).T
