"""Arm Compute Library's Gaussian filter and pyramids, as its v18.08 validation reference computes them."""

from __future__ import annotations

import numpy as np

from vxcheck.bounds import rules
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.value import Bound
from vxcheck.ops.image.border import Border, BorderMode
from vxcheck.ops.image.draws import draw_border, draw_image, draw_laplacian_levels, draw_pyramid, filtering
from vxcheck.ops.image.filters import blur
from vxcheck.ops.image.pixels import S16, U8, add_saturated, check_images, check_pixel, saturate, strips
from vxcheck.ops.image.pyramids import check_levels, check_pyramid, gaussian_levels, half_shapes, level_masks
from vxcheck.ops.image.regions import Cancelling, Mask, carried, picked, rim, union, widened, windowed
from vxcheck.ops.image.sampling import halved, nearest_pixels, pick
from vxcheck.tensor.dtypes import INT16, Array


@op("acl", error=rules.exact, draw=filtering(5), undefined=windowed(5), stored=True, outputs="dst")
def Gaussian5x5(src: U8, *, border: BorderMode = "undefined", border_value: int = 0) -> Array:
    """The [1, 4, 6, 4, 1] filter on both axes, divided by 256 and rounded down."""
    check_images(src)
    return blur(src, Border.checked(border, border_value))


def _level_masks(call: Call) -> list[tuple[Mask, Mask]]:
    src = call.operand(0)
    return list(level_masks(carried(src), half_shapes(src.shape, call.attrs["levels"]), Border.of(call)))


def _gaussian_masks(call: Call) -> list[Mask]:
    return [level for level, _ in _level_masks(call)]


@op("acl", error=rules.exact, draw=draw_pyramid, undefined=_gaussian_masks, stored=True, outputs="levels*")
def GaussianPyramidHalf(
    src: U8, *, levels: int, border: BorderMode = "undefined", border_value: int = 0
) -> list[Array]:
    """`levels` images: the input, then each the Gaussian5x5 of the last at half its size, rounded up.

    Halving keeps pixels 1, 3, 5, ... of an even axis and 0, 2, 4, ... of an odd one.
    """
    check_pyramid(src, levels)
    return gaussian_levels(src, half_shapes(src.shape, levels), Border.checked(border, border_value))


def _blurred_levels(src: Array, levels: int, border: Border) -> list[tuple[Array, Array]]:
    """Each Gaussian level and its blurred image."""
    pairs = [(src, blur(src, border))]
    while len(pairs) < levels:
        level = pick(pairs[-1][1], halved(pairs[-1][1].shape))
        pairs.append((level, blur(level, border)))
    return pairs


def _differences(added: list[tuple[Array, Array]], taken: list[tuple[Array, Array]]) -> list[Array]:
    levels = [np.subtract(level, blurred, dtype=np.int16) for (level, _), (_, blurred) in zip(added, taken)]
    return [*levels, added[-1][1].astype(np.int16)]


def _laplacian_limits(call: Call) -> Loss | list[Loss]:
    """Exact."""
    if not call.inexact:
        return None
    low, high = (_blurred_levels(end, call.attrs["levels"], Border.of(call)) for end in call.operand(0).span())
    return [Bound(*ends) for ends in zip(_differences(low, high), _differences(high, low))]


def _laplacian_masks(call: Call) -> list[Mask]:
    pairs = _level_masks(call)
    last_level, residual = pairs[-1]
    return [*(blurred for _, blurred in pairs), Cancelling.mark(residual, call.results[-2:], last_level)]


@op("acl", error=_laplacian_limits, draw=draw_pyramid, undefined=_laplacian_masks, stored=True, outputs="levels*")
def LaplacianPyramid(src: U8, *, levels: int, border: BorderMode = "undefined", border_value: int = 0) -> list[Array]:
    """Each level of GaussianPyramidHalf minus its Gaussian5x5, then the residual: the last of those Gaussians.

    All `levels` + 1 outputs are int16.
    """
    check_pyramid(src, levels)
    pairs = _blurred_levels(src, levels, Border.checked(border, border_value))
    return _differences(pairs, pairs)


def _finish(total: Array, top: Array) -> Array:
    """The last step of a reconstruction. It holds most of the pixels, so it goes a strip at a time."""
    out, sources = np.empty(top.shape, np.uint8), nearest_pixels(len(total), len(top))
    for rows in strips(len(top), 2 * top.shape[1]):
        first, last = sources[rows.start], sources[rows.stop - 1]
        widened = pick(total[first : last + 1], (last + 1 - first, top.shape[1]))
        out[rows] = saturate(add_saturated(widened.take(sources[rows] - first, 0), top[rows]), np.uint8)
    return out


def _reconstruct_mask(call: Call) -> Mask:
    *upper, last, residual = (value for value in call.operands if value)
    cancelling = Cancelling.among([last, residual])
    mask = union(carried(last), carried(residual)) if cancelling is None else cancelling.left
    for level in reversed(upper):
        mask = union(picked(mask, level.shape), carried(level))
    # The library's own test leaves this much out. Its functions skip what lies outside their inputs' valid regions.
    margin = rim(call.result.shape, 2 ** (len(upper) + 1))
    if cancelling is not None:
        return union(mask, margin)
    return widened(mask, margin) if Border.of(call).undefined else mask


def _draw_reconstruct(d: Draw) -> Sample:
    levels = draw_laplacian_levels(d)
    return Sample([*levels, draw_image(d, levels[-1].shape, INT16)], draw_border(d))


@op("acl", error=rules.exact, draw=_draw_reconstruct, undefined=_reconstruct_mask, stored=True, outputs="dst")
def LaplacianReconstruct(*levels: S16, border: BorderMode = "undefined", border_value: int = 0) -> Array:
    """From the residual up, add each level and enlarge by nearest pixel, saturating in int16; then clamp to uint8.

    The inputs are LaplacianPyramid's outputs. With more than one level this does not give its input back.
    The border changes no value, but under `undefined` 2 ** levels pixels on each side do not count.
    """
    check_pixel("border_value", border_value)
    require(len(levels) >= 2 and all(x is not None for x in levels), "the inputs are the levels, then the residual")
    *upper, last, residual = levels
    check_levels(levels[:-1])
    check_images(last, residual)
    total = add_saturated(residual, last)
    for level in reversed(upper[1:]):
        total = add_saturated(pick(total, level.shape), level)
    return _finish(total, upper[0]) if upper else saturate(total, np.uint8)
