"""Gaussian and Laplacian pyramids."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.signature import Types
from vxcheck.ops.image.border import REPLICATE, Border, BorderMode
from vxcheck.ops.image.draws import draw_border, draw_image, draw_laplacian_levels, draw_pyramid
from vxcheck.ops.image.filters import binomial, extreme
from vxcheck.ops.image.pixels import U8, Shape, add_saturated, check_pixel, saturate
from vxcheck.ops.image.pyramids import check_levels, check_pyramid, gaussian_levels, half_shapes, level_masks
from vxcheck.ops.image.regions import Cancelling, Mask, carried, filled, rim, spread, union, widened
from vxcheck.ops.image.sampling import halved
from vxcheck.ops.openvx.allowance import Source, one_step, within_one
from vxcheck.ops.openvx.scaling import filtered_choices, near_undefined
from vxcheck.tensor.dtypes import INT16, UINT8, Array

Level = Annotated[Array, Types((INT16, UINT8), shared=False)]


def _orb_shapes(shape: Shape, count: int) -> list[Shape]:
    step = np.float32(0.8408964)
    factors = step, step * step, step * step * step, np.float32(0.5)
    shapes = [shape]
    for index in range(count - 1):
        octave, factor = shapes[index // 4 * 4], factors[index % 4]
        shapes.append(tuple(int(np.ceil(np.float32(size) * factor)) for size in octave))
    return shapes


def _gaussian_limits(call: Call) -> list[Loss]:
    """Level 0 is exact. A later one is within 1 of the blurred value at any of the four pixels around its position,
    blurred from whatever the level before it may hold.
    """
    source = Source.of(call.operand(0), Border.of(call))
    levels: list[Loss] = [call.operand(0).bound]
    for result in call.results[1:]:
        limits = filtered_choices(source, 5, result.shape, range(2))
        levels.append(limits)
        source = Source(*limits.hull(), source.border)
    return levels


def _gaussian_masks(call: Call) -> list[Mask]:
    """The conformance suite takes the blur of the level before as undefined for 2 + level pixels from each side."""
    shapes, border, masks = [result.shape for result in call.results], Border.of(call), [carried(call.operand(0))]
    needed = [level for level, _ in level_masks(masks[0], shapes, border)]
    for level, (source, shape) in enumerate(pairwise(shapes), 1):
        blurred = union(spread(masks[-1], source, (5, 5), border), rim(source, 2 + level) if border.undefined else None)
        masks.append(widened(needed[level], near_undefined(blurred, source, shape, border, range(2))))
    return masks


def _draw_gaussian(d: Draw) -> Sample:
    inputs, attrs, *_ = draw_pyramid(d)
    return Sample(inputs, {**attrs, "scale": "orb", "levels": attrs["levels"] * 2} if d.flag(0.3) else attrs)


@op("openvx", error=_gaussian_limits, draw=_draw_gaussian, undefined=_gaussian_masks, stored=True, outputs="levels*")
def GaussianPyramid(
    src: U8,
    *,
    levels: int,
    scale: Literal["half", "orb"] = "half",
    border: BorderMode = "undefined",
    border_value: int = 0,
) -> list[Array]:
    """`levels` images: the input, then each the 5x5 Gaussian of the last, scaled by nearest pixel.

    With `half` each level halves the size, rounding up; with `orb` every fourth does.
    """
    check_pyramid(src, levels)
    shapes = (half_shapes if scale == "half" else _orb_shapes)(src.shape, levels)
    return gaussian_levels(src, shapes, Border.checked(border, border_value))


def _interleaved(image: Array, shape: Shape) -> Array:
    """`image` and a replicated rim on the even places of a grid of zeros: what a 5x5 window reads to give `shape`."""
    grid = np.zeros((shape[0] + 4, shape[1] + 4), image.dtype)
    grid[::2, ::2] = REPLICATE.extend(image, (3, 3))
    return grid


def _enlarged(image: Array, shape: Shape) -> Array:
    # Multiplying last drops two bits, as the sample implementation and the conformance suite do.
    return binomial(_interleaved(image, shape), 5) << 2


def _enlarged_mask(mask: Mask, shape: Shape) -> Mask:
    return None if mask is None else extreme(_interleaved(mask, shape), (5, 5), np.logical_or)


def _gaussians(src: Array, levels: int) -> list[Array]:
    return gaussian_levels(src, half_shapes(src.shape, levels + 1), REPLICATE)


def _differences(added: Sequence[Array], taken: Sequence[Array]) -> list[Array]:
    levels = (np.subtract(a, _enlarged(b, a.shape), dtype=np.int16) for a, b in zip(added, taken[1:]))
    return [*levels, added[-1]]


def _laplacian_limits(call: Call) -> list[Loss]:
    """Within 1."""
    lows = highs = call.results
    if call.inexact:
        low, high = (_gaussians(end, call.attrs["levels"]) for end in call.operand(0).span())
        lows, highs = _differences(low, high), _differences(high, low)
    return [one_step(low, high) for low, high in zip(lows, highs)]


def _laplacian_masks(call: Call) -> list[Mask]:
    shapes = [result.shape for result in call.results]
    levels = [level for level, _ in level_masks(carried(call.operand(0)), shapes, REPLICATE)]
    masks = [union(level, _enlarged_mask(below, shape)) for level, below, shape in zip(levels, levels[1:], shapes)]
    masks.append(levels[-1])
    if Border.of(call).undefined:
        # As in the conformance suite.
        masks = [widened(mask, rim(shape, 4)) for mask, shape in zip(masks, shapes)]
    # A residual that is too small to have a rim still tells the reconstruction that those of the levels cancel.
    residual = filled(masks[-1], shapes[-1]) if any(mask is not None for mask in masks) else None
    return [*masks[:-1], Cancelling.mark(residual, call.results, levels[0])]


@op("openvx", error=_laplacian_limits, draw=draw_pyramid, undefined=_laplacian_masks, stored=True, outputs="levels*")
def LaplacianPyramid(src: U8, *, levels: int, border: BorderMode = "undefined", border_value: int = 0) -> list[Array]:
    """`levels` int16 images, each a Gaussian level minus the next one enlarged, then the uint8 residual.

    Enlarging inserts zeros, applies the 5x5 Gaussian and multiplies by 4. As the standard prescribes, the border is
    replicated whatever the attributes say, but under `undefined` the outer 4 pixels of each output do not count.
    """
    check_pyramid(src, levels)
    check_pixel("border_value", border_value)
    gaussians = _gaussians(src, levels)
    return _differences(gaussians, gaussians)


def _reconstruct_mask(call: Call) -> Mask:
    values = [value for value in call.operands if value]
    if (cancelling := Cancelling.among(values)) is not None:
        return cancelling.left
    mask = carried(values[-1])
    for level in reversed(values[:-1]):
        mask = union(_enlarged_mask(mask, level.shape), carried(level))
    return mask


def _draw_reconstruct(d: Draw) -> Sample:
    levels = draw_laplacian_levels(d)
    return Sample([*levels, draw_image(d, halved(levels[-1].shape))], draw_border(d))


@op("openvx", error=within_one, draw=_draw_reconstruct, undefined=_reconstruct_mask, stored=True, outputs="dst")
def LaplacianReconstruct(*levels: Level, border: BorderMode = "undefined", border_value: int = 0) -> Array:
    """The inverse of LaplacianPyramid: from the residual up, enlarge, add the level and clamp to uint8.

    As the standard prescribes, the border is replicated whatever the attributes say.
    """
    check_pixel("border_value", border_value)
    require(len(levels) >= 2 and all(x is not None for x in levels), "the inputs are the levels, then the residual")
    *upper, image = levels
    if image.dtype != np.uint8 or any(level.dtype != np.int16 for level in upper):
        require(False, f"the levels are int16 and the residual uint8, not {', '.join(str(x.dtype) for x in levels)}")
    check_levels(levels)
    for level in reversed(upper):
        image = saturate(add_saturated(_enlarged(image, level.shape), level), np.uint8)
    return image
