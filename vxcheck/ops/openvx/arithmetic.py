"""Arithmetic, pixel by pixel."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound
from vxcheck.ops.image.draws import draw_image, draw_shape
from vxcheck.ops.image.pixels import S16, Depth, U8OrS16, check_images, saturate
from vxcheck.ops.image.regions import pixelwise
from vxcheck.ops.openvx.allowance import Policy, narrow, narrow_limits, one_step, opened, wide_span
from vxcheck.tensor.dtypes import INT16, UINT8, Array


def _check_pair(a: Array, b: Array, out_dtype: Depth) -> None:
    check_images(a, b)
    if out_dtype == "uint8" and not a.dtype == b.dtype == np.uint8:
        require(False, f"a uint8 output needs uint8 inputs, not {a.dtype} and {b.dtype}; set out_dtype: int16")


def _narrowed(call: Call, low: Array, high: Array) -> Bound:
    return narrow_limits(low, high, call.attrs["policy"], call.attrs["out_dtype"])


def _difference_span(call: Call) -> tuple[Array, Array]:
    (a_low, a_high), (b_low, b_high) = wide_span(call, 0), wide_span(call, 1)
    return a_low - b_high, a_high - b_low


def _size_span(low: Array, high: Array) -> tuple[Array, Array]:
    """The limits of the absolute value."""
    return np.maximum(np.maximum(low, -high), 0), np.maximum(high, -low)


def _draw_pair(d: Draw) -> Sample:
    shape, first, second = draw_shape(d), d.dtype(0), d.dtype(1)
    out_dtype = d.choice(("uint8", "int16")) if first is second is UINT8 else "int16"
    images = [draw_image(d, shape, first), draw_image(d, shape, second)]
    return Sample(images, d.options("policy") | {"out_dtype": out_dtype})


def _draw_alike(d: Draw) -> Sample:
    shape, dtype = draw_shape(d), d.dtype()
    return Sample([draw_image(d, shape, dtype), draw_image(d, shape, dtype)])


def _abs_diff_limits(call: Call) -> Loss:
    """Exact."""
    if not call.inexact:
        return None
    low, high = _size_span(*_difference_span(call))
    return Bound(saturate(low, call.result.dtype), saturate(high, call.result.dtype))


@op("openvx", error=_abs_diff_limits, draw=_draw_alike, undefined=pixelwise, stored=True, outputs="dst")
def AbsDiff(a: U8OrS16, b: U8OrS16) -> Array:
    """|a - b|, saturated. Inputs and output have one type."""
    check_images(a, b)
    require(a.dtype == b.dtype, f"the images must have one dtype, not {a.dtype} and {b.dtype}")
    return saturate(np.abs(np.subtract(a, b, dtype=np.int32)), a.dtype)


def _sum_limits(call: Call) -> Loss:
    """Exact."""
    return _narrowed(call, *map(np.add, wide_span(call, 0), wide_span(call, 1))) if call.inexact else None


@op("openvx", error=_sum_limits, draw=_draw_pair, undefined=pixelwise, stored=True, outputs="dst")
def Add(a: U8OrS16, b: U8OrS16, *, policy: Policy = "saturate", out_dtype: Depth = "uint8") -> Array:
    """a + b. A uint8 output needs two uint8 inputs."""
    _check_pair(a, b, out_dtype)
    return narrow(np.add(a, b, dtype=np.int32), policy, out_dtype)


def _difference_limits(call: Call) -> Loss:
    """Exact."""
    return _narrowed(call, *_difference_span(call)) if call.inexact else None


@op(
    "openvx",
    error=_difference_limits,
    draw=_draw_pair,
    undefined=pixelwise,
    stored=True,
    outputs="dst",
    traits=Trait.ORDERED,
)
def Subtract(a: U8OrS16, b: U8OrS16, *, policy: Policy = "saturate", out_dtype: Depth = "uint8") -> Array:
    """a - b. A uint8 output needs two uint8 inputs."""
    _check_pair(a, b, out_dtype)
    return narrow(np.subtract(a, b, dtype=np.int32), policy, out_dtype)


def _product_limits(call: Call) -> Loss:
    """Exact for scale 1; otherwise the real product rounded down, or one more, wrapping around under `wrap`."""
    scale = call.attrs["scale"]
    if scale == 1 and not call.inexact:
        return None
    ends = [wide_span(call, i) if i in call.inexact else [call.inputs[i].astype(np.int32)] for i in (0, 1)]
    products = np.array([a * b for a in ends[0] for b in ends[1]])
    low, high = (np.floor(end * scale).astype(np.int64) for end in (products.min(0), products.max(0)))
    return _narrowed(call, low, high + (scale != 1))


def _draw_multiply(d: Draw) -> Sample:
    inputs, attrs, *_ = _draw_pair(d)
    scale = d.choice((None, 0.5, 1 / 255, 2.0**-3, 2.0**-8, 2.0**-15, 0.3, 3.0))
    return Sample(inputs, {**attrs, **d.options("rounding"), "scale": scale})


@op("openvx", error=_product_limits, draw=_draw_multiply, undefined=pixelwise, stored=True, outputs="dst")
def Multiply(
    a: U8OrS16,
    b: U8OrS16,
    *,
    scale: float = 1.0,
    policy: Policy = "saturate",
    rounding: Literal["to_zero", "to_nearest_even"] = "to_zero",
    out_dtype: Depth = "uint8",
) -> Array:
    """scale * (a * b) in float64, rounded to an integer. A uint8 output needs two uint8 inputs."""
    _check_pair(a, b, out_dtype)
    require(0 <= scale <= 2**32, f"scale must be from 0 to 2**32, not {scale}")
    product = np.multiply(a, b, dtype=np.int32)
    if scale != 1:
        real = product * scale
        product = (real if rounding == "to_zero" else np.rint(real)).astype(np.int64)
    return narrow(product, policy, out_dtype)


def _shifted(x: Array, shift: int, out_dtype: Depth) -> Array:
    return x.astype(np.int32) << shift if out_dtype == "int16" else x >> shift


def _depth_limits(call: Call) -> Loss:
    """Exact."""
    if not call.inexact:
        return None
    return _narrowed(call, *(_shifted(end, call.attrs["shift"], call.attrs["out_dtype"]) for end in wide_span(call, 0)))


def _draw_depth(d: Draw) -> Sample:
    dtype = d.dtype()
    attrs = {"shift": d.integer(0, 7), "out_dtype": "int16" if dtype is UINT8 else "uint8"}
    return Sample([draw_image(d, draw_shape(d), dtype)], attrs | d.options("policy"))


@op("openvx", error=_depth_limits, draw=_draw_depth, undefined=pixelwise, stored=True, outputs="dst")
def ConvertDepth(src: U8OrS16, *, out_dtype: Depth = "uint8", shift: int = 0, policy: Policy = "saturate") -> Array:
    """uint8 to int16 is `src << shift`; int16 to uint8 is `src >> shift`, and then the policy."""
    check_images(src)
    require(0 <= shift <= 7, f"shift must be from 0 to 7, not {shift}")
    require(src.dtype != out_dtype, f"the input is {out_dtype} already; set out_dtype to the other of uint8 and int16")
    return narrow(_shifted(src, shift, out_dtype), policy, out_dtype)


def _draw_gradients(d: Draw) -> Sample:
    shape = draw_shape(d)
    return Sample([draw_image(d, shape, INT16), draw_image(d, shape, INT16)])


def _length(gx: Array, gy: Array) -> Array:
    return saturate(np.sqrt(np.square(gx, dtype=np.float64) + np.square(gy, dtype=np.float64)) + 0.5, np.int16)


def _magnitude_limits(call: Call) -> Loss:
    """Within 1."""
    if not call.inexact:
        return one_step(call.result, call.result)
    return one_step(*map(_length, _size_span(*wide_span(call, 0)), _size_span(*wide_span(call, 1))))


@op("openvx", error=_magnitude_limits, draw=_draw_gradients, undefined=pixelwise, stored=True, outputs="magnitude")
def Magnitude(gx: S16, gy: S16) -> Array:
    """The length of (gx, gy), rounded to nearest and saturated."""
    check_images(gx, gy)
    return _length(gx, gy)


def _angle(gx: Array, gy: Array) -> Array:
    angle = np.arctan2(gy, gx, dtype=np.float64)
    angle += (angle < 0) * math.tau
    return (angle / math.tau * 256 + 0.5).astype(np.int16).astype(np.uint8)


def _phase_limits(call: Call) -> Loss:
    """Within 1, counting around the circle: 255 is next to 0."""
    centre = call.result.astype(np.int16)
    if not call.inexact:
        return narrow_limits(centre - 1, centre + 1, "wrap", "uint8")
    xs, ys = wide_span(call, 0), wide_span(call, 1)
    # A box of gradients that keeps off the origin spans less than half a turn, between two of its corners.
    turns = np.array([(_angle(x, y) - centre + 128) % 256 - 128 for x in xs for y in ys])
    limits = narrow_limits(centre + turns.min(0) - 1, centre + turns.max(0) + 1, "wrap", "uint8")
    at_origin = (xs[0] <= 0) & (xs[1] >= 0) & (ys[0] <= 0) & (ys[1] >= 0) & ((xs[0] < xs[1]) | (ys[0] < ys[1]))
    return opened(limits, at_origin | (turns.min(0) == -128))


@op(
    "openvx",
    error=_phase_limits,
    draw=_draw_gradients,
    undefined=pixelwise,
    stored=True,
    outputs="phase",
    traits=Trait.ORDERED,
)
def Phase(gx: S16, gy: S16) -> Array:
    """The angle of (gx, gy) in 256ths of a turn, rounded to nearest. That of (0, 0) is 0."""
    check_images(gx, gy)
    return _angle(gx, gy)
