"""Bilinear resizing."""

from __future__ import annotations

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import vector
from vxcheck.ir.value import Value
from vxcheck.ops.tflite import draws
from vxcheck.ops.tflite.family import Indices, Real, builtin, channels_first, channels_last
from vxcheck.ops.tflite.scaling import data_type, same_quant
from vxcheck.reference.apply import Builder
from vxcheck.reference.integer_kernel import Kernel, Parameters, Site, needs
from vxcheck.tensor.dtypes import INT8, INT32, Array
from vxcheck.tensor.requantise import shift_away

_BITS = 10
"""The fraction bits of the integer kernel's coordinates."""


def _prepare(site: Site) -> Parameters:
    x, y = site.input(), site.output
    data_type(x, y)
    needs(same_quant(x, y))
    assert x.shape and y.shape
    p = {}
    for name, old, new in zip(("height_step", "width_step"), x.shape[1:3], y.shape[1:3]):
        ends = site.attrs["align_corners"] and new > 1
        p[name] = (((old - ends) << _BITS) + (new - ends) // 2) // (new - ends)
    return p


def _run(site: Site, p: Parameters, x: Array, *size: Array) -> Array:
    assert site.output.shape
    for axis, step, count in zip((1, 2), (p["height_step"], p["width_step"]), site.output.shape[1:3]):
        start = step // 2 - (1 << (_BITS - 1)) if site.attrs["half_pixel_centers"] else 0
        low, part = np.divmod(np.maximum(start + step * np.arange(count), 0), 1 << _BITS)
        # A step that was rounded up can carry the kernel past the image.
        needs(low.max() < x.shape[axis])
        first, second = x.take(low, axis), x.take(low + 1, axis, mode="clip")
        x = (first << _BITS) + (second - first) * part.reshape(-1, *[1] * (3 - axis))
    return shift_away(x, 2 * _BITS)


def _draw(d: Draw) -> Sample:
    x = draws.activations(d, (d.integer(1, 2), d.size(9), d.size(9), d.size(9)), draws.draw_type(d, INT8))
    attrs = d.choice(({}, {"half_pixel_centers": True}, {"align_corners": True}))
    return draws.with_output([x, d.given([d.size(17), d.size(17)], INT32)], attrs, x.dtype, x.quant)


@builtin(draw=_draw, integer_kernel=Kernel(_prepare, _run))
def RESIZE_BILINEAR(
    ops: Builder, input: Real, size: Indices, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Value:
    """Resizes an NHWC input to `size`, which is [height, width].

    The integer kernel keeps the input's quantisation, and its coordinates have 10 fraction bits.
    """
    require(not (align_corners and half_pixel_centers), "align_corners and half_pixel_centers exclude each other")
    image, sizes = channels_first(ops, input), vector(size.data, "size", 2)
    require(min(sizes) > 0, f"size must be positive, not {sizes}")
    mode = "align_corners" if align_corners else "half_pixel" if half_pixel_centers else "asymmetric"
    y = ops.Resize(image, None, None, [*image.shape[:2], *sizes], mode="linear", coordinate_transformation_mode=mode)
    return channels_last(ops, y)
