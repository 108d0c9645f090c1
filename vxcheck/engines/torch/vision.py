"""Resizing and sampling."""

from __future__ import annotations

import math

import torch.nn.functional as F

from vxcheck.engines.torch.kernels import Ints, T, kernel, listed, need
from vxcheck.ir.attributes import float32

_NEAREST = {("asymmetric", "floor"): "nearest", ("half_pixel", "round_prefer_ceil"): "nearest-exact"}


@kernel
def Resize(
    x: T,
    roi: T | None = None,
    scales: T | None = None,
    sizes: T | None = None,
    *,
    mode: str,
    coordinate_transformation_mode: str,
    nearest_mode: str,
    cubic_coeff_a: float,
    exclude_outside: int,
    extrapolation_value: float,
    antialias: int = 0,
    axes: Ints = (),
) -> T:
    """`roi` and `extrapolation_value` only bear on tf_crop_and_resize, which torch lacks."""
    by_size = sizes is not None and sizes.numel() > 0
    shape, factors = _target(x, axes, listed(sizes if by_size else scales), by_size)
    # torch resizes the last axes, up to three, of a batch of channels.
    changed = next((i for i, factor in enumerate(factors) if factor != 1), x.ndim - 1)
    rank = max(x.ndim - changed, 2 if mode == "cubic" or antialias else 1)
    need(rank <= min(x.ndim, 2 if mode == "cubic" or antialias else 3), "torch resizes 3 axes, and 2 for cubic filters")
    coordinates = coordinate_transformation_mode
    if coordinates == "pytorch_half_pixel" and all(m > 1 or n == 1 for n, m in zip(x.shape, shape)):
        coordinates = "half_pixel"
    whole = by_size or all(n * factor == m for n, factor, m in zip(x.shape, factors, shape))
    if not whole:
        need(coordinates != "align_corners", "with align_corners, torch takes the scale from the rounded size")
        for n, factor, m in zip(x.shape, factors, shape):
            need(math.floor(n * factor) == m, "torch computes the output's size in float64")
            need(factor == 1 or m not in (n, 2 * n), "torch drops the scale of an axis that stays or doubles in size")
    batch = x.reshape(1, -1, *x.shape[-rank:])
    target = {"size": shape[-rank:]} if whole else {"scale_factor": factors[-rank:]}
    if mode == "nearest":
        need((coordinates, nearest_mode) in _NEAREST, f"torch has no nearest with {coordinates} and {nearest_mode}")
        return F.interpolate(batch, **target, mode=_NEAREST[coordinates, nearest_mode]).reshape(shape)
    _check_filter(x, mode, coordinates, cubic_coeff_a, exclude_outside, antialias)
    name = "bicubic" if mode == "cubic" else ("linear", "bilinear", "trilinear")[rank - 1]
    corners = coordinates == "align_corners"
    return F.interpolate(batch, **target, mode=name, align_corners=corners, antialias=bool(antialias)).reshape(shape)


def _target(x: T, axes: Ints, given: list[int], by_size: bool) -> tuple[list[int], list[float]]:
    """The output's shape, and the scale of each axis."""
    need(x.numel(), "torch does not resize an empty tensor")
    shape, factors = list(x.shape), [1.0] * x.ndim
    for axis, value in zip(axes or range(x.ndim), given, strict=True):
        n = x.shape[axis]
        shape[axis], factors[axis] = (value, value / n) if by_size else (math.floor(float32(n * value)), value)
    return shape, factors


def _check_filter(x: T, mode: str, coordinates: str, coefficient: float, exclude_outside: int, antialias: int) -> None:
    need(x.is_floating_point(), "torch filters integer images in fixed point")
    known = ("half_pixel",) if antialias else ("half_pixel", "align_corners")
    need(coordinates in known, f"torch has no {mode} filter with {coordinates}")
    need(not antialias or exclude_outside, "torch's antialiasing has exclude_outside")
    if mode == "cubic":
        need(antialias or not exclude_outside, "torch's cubic filter has no exclude_outside")
        need(coefficient == (-0.5 if antialias else -0.75), "torch's cubic_coeff_a is -0.75, or -0.5 with antialias")


@kernel
def GridSample(x: T, grid: T, *, mode: str, padding_mode: str, align_corners: int) -> T:
    need(x.ndim in (4, 5), "torch samples 2 or 3 axes")
    name = {"linear": "bilinear", "cubic": "bicubic"}.get(mode, mode)
    return F.grid_sample(x, grid, name, padding_mode, bool(align_corners))


@kernel
def AffineGrid(theta: T, size: T, *, align_corners: int) -> T:
    need(not align_corners or 1 not in listed(size)[2:], "with align_corners, torch puts a single pixel at 0")
    return F.affine_grid(theta, listed(size), bool(align_corners))
