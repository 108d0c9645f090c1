"""Changing an image's size."""

from __future__ import annotations

from typing import Literal

import numpy as np

from vxcheck import limits
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.signature import Ints
from vxcheck.ir.value import Bound
from vxcheck.ops.image.border import Border, BorderMode
from vxcheck.ops.image.draws import draw_bordered, draw_shape
from vxcheck.ops.image.filters import binomial, blur
from vxcheck.ops.image.pixels import U8, Shape, check_images
from vxcheck.ops.image.regions import Mask, carried, picked, spread, touched, widened
from vxcheck.ops.image.sampling import Positions, cover, halved, pick, whole
from vxcheck.ops.openvx.allowance import Source, any_of, one_step, rising
from vxcheck.tensor.dtypes import Array

# Sampling keeps several 8-byte coordinates for each pixel.
_MOST_PIXELS = limits.TENSOR_BYTES // 16
# The pixels around a position that the conformance suite lets a kernel choose from.
_CHOICES = {"nearest": range(-1, 2), "area": range(-2, 3)}


def output_shape(src: Array, out_shape: Shape | None) -> Shape:
    check_images(src)
    if out_shape is None:
        return src.shape
    fits = len(out_shape) == 2 and min(out_shape) >= 1 and out_shape[0] * out_shape[1] <= _MOST_PIXELS
    require(fits, f"out_shape is [height, width], with 1 to {_MOST_PIXELS} pixels, not {list(out_shape)}")
    return out_shape


def _nearby(source: Shape, target: Shape, offsets: range, rim: int = 0) -> tuple[list[Array], list[Array]]:
    """The rows and the columns at `offsets` from each output's position, rounded down."""
    y, x = (whole(position) + rim for position in Positions.scaling(source, target))
    return [y + offset for offset in offsets], [x + offset for offset in offsets]


def filtered_choices(source: Source, size: int, shape: Shape, offsets: range) -> Bound:
    """Within 1 of the Gaussian at any of `offsets` from each position."""
    # The choices reach one pixel beyond the image.
    window, border = (size + 2, size + 2), source.border
    dark, bright = (Border("constant", 0), Border("constant", 255)) if border.undefined else (border, border)
    low, high = binomial(dark.extend(source.low, window), size), binomial(bright.extend(source.high, window), size)
    low, high, _ = one_step(low, high)
    return Source(low, high, border).choose(*_nearby(source.low.shape, shape, offsets, rim=1))


def near_undefined(mask: Mask, source: Shape, target: Shape, border: Border, offsets: range) -> Mask:
    """The outputs with an undefined pixel at one of `offsets` from their position. The conformance suite skips them."""
    return touched(mask, source, border, *_nearby(source, target, offsets))


def _has_no_ties(source: int, target: int) -> bool:
    """A whole enlargement or an odd whole reduction, which the conformance suite holds to the nearest pixel."""
    return target % source == 0 or (source % target == 0 and source // target % 2 == 1)


def _is_exact(source: Shape, target: Shape, method: str) -> bool:
    return source == target or (method == "nearest" and all(map(_has_no_ties, source, target)))


def _scale_limits(call: Call) -> Loss:
    """Exact at the same size. Bilinear: within 1. Nearest: exact for whole enlargements and odd whole reductions,
    else any of the 3x3 pixels around the position. Area: within 1, or within the range of the 5x5 pixels around it.
    """
    src, shape, method = call.operand(0), call.result.shape, call.attrs["interpolation"]
    if _is_exact(src.shape, shape, method):
        return rising(call)[0] if call.inexact else None
    source = Source.of(src, Border.of(call))
    if method == "nearest":
        return source.choose(*_nearby(src.shape, shape, _CHOICES[method]))
    near = one_step(*rising(call)[0][:2])
    if method == "bilinear":
        return near
    return any_of([near, Bound(*source.choose(*_nearby(src.shape, shape, _CHOICES[method])).hull())])


def _scale_mask(call: Call) -> Mask:
    src, shape, border = call.operand(0), call.result.shape, Border.of(call)
    mask, method = carried(src), call.attrs["interpolation"]
    if method != "bilinear":
        needed = picked(mask, shape) if method == "nearest" or mask is None else cover(mask, shape) > 0
        if _is_exact(src.shape, shape, method):
            return needed
        return widened(needed, near_undefined(mask, src.shape, shape, border, _CHOICES[method]))
    # A pixel whose weight is zero is not needed.
    rows, columns = ([whole(position), whole(np.ceil(position))] for position in Positions.scaling(src.shape, shape))
    return touched(mask, src.shape, border, rows, columns)


def _draw_scale(d: Draw) -> Sample:
    image, attrs = draw_bordered(d, 4)
    factor = d.choice((None, 2, 3, 1 / 2, 1 / 3, 1))
    shape = draw_shape(d) if factor is None else [max(1, round(size * factor)) for size in image.shape]
    return Sample([image], attrs | d.options("interpolation") | {"out_shape": shape})


@op("openvx", error=_scale_limits, draw=_draw_scale, undefined=_scale_mask, stored=True, outputs="dst")
def ScaleImage(
    src: U8,
    *,
    out_shape: Ints | None = None,
    interpolation: Literal["nearest", "bilinear", "area"] = "nearest",
    border: BorderMode = "undefined",
    border_value: int = 0,
) -> Array:
    """Resizes to `out_shape`, [height, width], with pixel centres aligned: X = (x + 0.5) * (W / W_out) - 0.5.

    Nearest takes the later pixel at a tie. Bilinear rounds down. Area is the mean of the source that the output
    pixel covers, rounded to nearest with halves up.
    """
    shape, outside = output_shape(src, out_shape), Border.checked(border, border_value)
    if interpolation == "nearest":
        return pick(src, shape)
    if interpolation == "area":
        return ((2 * cover(src, shape) + src.size) // (2 * src.size)).astype(np.uint8, order="C")
    return Positions.scaling(src.shape, shape).bilinear(src, outside, weights_first=True)


def _half_limits(call: Call) -> Loss:
    """Within 1 of the filtered value at any of the 3x3 pixels around the position."""
    source = Source.of(call.operand(0), Border.of(call))
    return filtered_choices(source, call.attrs["kernel_size"], call.result.shape, _CHOICES["nearest"])


def _half_mask(call: Call) -> Mask:
    src, size = call.operand(0), call.attrs["kernel_size"]
    shape, border = call.result.shape, Border.of(call)
    blurred = spread(carried(src), src.shape, (size, size), border)
    return widened(picked(blurred, shape), near_undefined(blurred, src.shape, shape, border, _CHOICES["nearest"]))


def _draw_half(d: Draw) -> Sample:
    image, attrs = draw_bordered(d, 10)
    return Sample([image], attrs | d.options("kernel_size"))


@op("openvx", error=_half_limits, draw=_draw_half, undefined=_half_mask, stored=True, outputs="dst")
def HalfScaleGaussian(
    src: U8, *, kernel_size: Literal[1, 3, 5] = 3, border: BorderMode = "undefined", border_value: int = 0
) -> Array:
    """A Gaussian of `kernel_size` taps a side, rounded down, then nearest scaling to half the size, rounded up."""
    check_images(src)
    return pick(blur(src, Border.checked(border, border_value), kernel_size), halved(src.shape))
