"""Sliding windows. Each function takes an image that `Border.extend` has given its rim."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from vxcheck.ops.image.border import Border
from vxcheck.ops.image.pixels import Shape, strips
from vxcheck.tensor.dtypes import Array


def _inner(extended: Array, window: Shape) -> tuple[int, int]:
    return extended.shape[0] - window[0] + 1, extended.shape[1] - window[1] + 1


def _taps(extended: Array, footprint: Array) -> list[Array]:
    """The image as each non-zero entry of `footprint` sees it."""
    height, width = _inner(extended, footprint.shape)
    return [extended[j : j + height, i : i + width] for j, i in np.argwhere(footprint).tolist()]


def _binomial(height: int, width: int, size: int, extended_rows: Callable[[slice], Array]) -> Array:
    """`extended_rows` gives a strip with its rim, as a new uint16 array."""
    out, reach = np.empty((height, width), np.uint8), size - 1
    pitch = width + reach
    for rows in strips(height, 2 * pitch):
        # [1, 4, 6, 4, 1] is [1, 1] four times over. Flat rows make each pass one long loop, and 16 bits hold the sum.
        sums = extended_rows(rows).ravel()
        spare, count = np.empty_like(sums), sums.size
        for step in (pitch, 1) * reach:
            count -= step
            np.add(sums[:count], sums[step : step + count], out=spare[:count])
            sums, spare = spare, sums
        sums[:count] >>= 2 * reach
        out[rows] = sums.reshape(-1, pitch)[: rows.stop - rows.start, :width]
    return out


def binomial(extended: Array, size: int) -> Array:
    """The Gaussian of 1, 3 or 5 taps a side, rounded down."""
    height, width = _inner(extended, (size, size))
    return _binomial(height, width, size, lambda rows: extended[rows.start : rows.stop + size - 1].astype(np.uint16))


def blur(image: Array, border: Border, size: int = 5) -> Array:
    """`binomial`, of an image without its rim."""
    height, width = image.shape
    return _binomial(height, width, size, lambda rows: border.extend(image, (size, size), rows, np.uint16))


def correlate(extended: Array, kernel: Array) -> Array:
    """Exact sums of 8-bit pixels times `kernel`, in the narrowest signed type that holds them."""
    weights = kernel[kernel != 0].tolist()
    dtype = np.promote_types(np.int16, np.min_scalar_type(-255 * sum(map(abs, weights)) - 1))
    out = np.zeros(_inner(extended, kernel.shape), dtype)
    for rows in strips(len(out), dtype.itemsize * extended.shape[1]):
        sums, pixels = out[rows], extended[rows.start : rows.stop + len(kernel) - 1].astype(dtype)
        for weight, tap in zip(weights, _taps(pixels, kernel)):
            sums += tap if weight == 1 else tap * weight
    return out


def extreme(extended: Array, window: Shape, choose: np.ufunc) -> Array:
    """`np.minimum` or `np.maximum` over a whole window, one axis at a time."""
    for side in ((window[0], 1), (1, window[1])):
        extended = _fold(_taps(extended, np.ones(side, bool)), choose)
    return extended


def _fold(taps: list[Array], choose: np.ufunc) -> Array:
    out = taps[0].copy()
    for tap in taps[1:]:
        choose(out, tap, out=out)
    return out


def rank(extended: Array, footprint: Array, index: int) -> Array:
    """Of the 8-bit pixels under `footprint`, the one at `index` when they are sorted."""
    taps = _taps(extended, footprint)
    if index in (0, len(taps) - 1):
        return _fold(taps, np.maximum if index else np.minimum)
    out = np.zeros(taps[0].shape, np.uint8)
    counter = np.min_scalar_type(len(taps))
    for rows in strips(len(out), len(taps) * extended.shape[1]):
        stack, found = np.array([tap[rows] for tap in taps]), out[rows]
        # Finding it bit by bit is many times faster than sorting each window.
        for bit in map(np.uint8, (128, 64, 32, 16, 8, 4, 2, 1)):
            below = np.add.reduce((stack < (found | bit)).view(np.uint8), 0, counter)
            found |= (below <= index) * bit
    return out
