"""Ops that sample an image at coordinates given as an operand."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Literal, cast

import numpy as np

from vxcheck.bounds.rules import narrow, opened, widen, working
from vxcheck.bounds.sums import summation
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import allocatable, shaped, vector
from vxcheck.ir.signature import FLOATS, Flag, Float, Index, Ints
from vxcheck.ir.split import by_channel
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound
from vxcheck.ops.onnx import convolution, sampling, windows
from vxcheck.ops.onnx.sampling import PLAIN, Image, Probe, Taps
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import FLOAT32, Array
from vxcheck.tensor.quant import saturate

Grid = Annotated[Array, FLOATS.apart()]
Padding = Literal["zeros", "border", "reflection"]
_FAR = 2.0**40
"""Outside every image, and still an integer index."""
_COORDINATE_ROUNDINGS = 3
"""A margin, for the steps from a grid's value to a pixel coordinate, and again for those of a reflection."""


def _within_reach(x: Array) -> Array:
    return np.fmax(np.fmin(x, _FAR), -_FAR)


def _by_axis(grid: Array) -> list[Array]:
    """The grid's coordinates as [N, points], outermost axis first."""
    flat = grid.reshape(len(grid), math.prod(grid.shape[1:-1]), grid.shape[-1])
    return [flat[..., i] for i in reversed(range(grid.shape[-1]))]


def _unnormalised(grid: Array, image: Ints, align_corners: int) -> list[Array]:
    return [_within_reach((g * (n - align_corners) + (n - 1)) / 2) for g, n in zip(_by_axis(grid), image)]


def _reflected(x: Array, length: int, align_corners: int) -> Array:
    """Coordinates folded back at the centres of the edge pixels, or at their outer sides."""
    span, margin = length - align_corners, (1 - align_corners) / 2
    return span - np.abs((x + margin) % (2 * span) - span) - margin if span else np.zeros(x.shape)


def _nearest(x: Array, length: int, attrs: Mapping[str, Any]) -> Array:
    """The pixel to read; `length` for the padding's zero."""
    if attrs["padding_mode"] == "reflection":
        x = _reflected(x, length, attrs["align_corners"])
    pixel = np.rint(x).astype(np.int64)
    inside = np.clip(pixel, 0, length - 1)
    return np.where(inside == pixel, pixel, length) if attrs["padding_mode"] == "zeros" else inside


def _pick(shape: Ints, x: Array, pixels: Any) -> Array:
    frame = np.pad(x, [(0, 0)] * 2 + [(0, 1)] * (x.ndim - 2))
    return np.moveaxis(frame, 1, -1)[np.arange(len(x))[:, None], *pixels].swapaxes(1, 2).reshape(shape)


def _taps(x: Array, length: int, attrs: Mapping[str, Any]) -> Taps:
    taps = sampling.filter_taps(x, -0.75 if attrs["mode"].endswith("cubic") else None)
    if attrs["padding_mode"] == "reflection":
        return Taps(_reflected(taps.pixel, length, attrs["align_corners"]).astype(np.int64), taps.weight)
    return (sampling.zeroed if attrs["padding_mode"] == "zeros" else sampling.clamped)(taps, length)


def _interpolate(
    shape: Ints, places: list[Array], slack: list[Array], attrs: Mapping[str, Any], x: Array, probe: Probe
) -> Array:
    """`slack` is read only by a probe that moves an axis."""
    moved = (each + probe.sign * slack[i] if probe.axis == i + 2 else each for i, each in enumerate(places))
    taps = [probe.weighed(_taps(each, length, attrs)) for each, length in zip(moved, x.shape[2:])]
    return sampling.gather(x, taps).reshape(shape)


def _grid_sample(x: Array, grid: Array, attrs: Mapping[str, Any]) -> Array:
    require(x.ndim >= 3 and all(x.shape[2:]), f"X must be [N, C, *image] with at least one pixel, not {list(x.shape)}")
    require(
        grid.ndim == x.ndim and len(grid) == len(x) and grid.shape[-1] == x.ndim - 2,
        f"grid must have rank {x.ndim} and the shape [{len(x)}, ..., {x.ndim - 2}], not {list(grid.shape)}",
    )
    shape = allocatable(x.shape[:2] + grid.shape[1:-1])
    places = _unnormalised(grid, x.shape[2:], attrs["align_corners"])
    if attrs["mode"] == "nearest":
        return _pick(shape, x, [_nearest(each, length, attrs) for each, length in zip(places, x.shape[2:])])
    require(x.dtype != bool, f"mode {attrs['mode']} cannot interpolate booleans")
    y = _interpolate(shape, places, [], attrs, x.astype(np.float64, copy=False), PLAIN)
    return y if x.dtype.kind == "f" else saturate(np.trunc(y), dtypes.of(x.dtype))


def _grid_slack(call: Call, places: list[Array]) -> list[Array]:
    """How far off a kernel's coordinates may be: not at all where the grid is a multiple of a small power of two."""
    x, grid = call.inputs
    unit = max(working(call).unit, min(call.operand(1).dtype.unit, FLOAT32.unit))
    radius = call.radius(1)
    carried = _by_axis(np.zeros(grid.shape) if radius is None else radius)
    slack = []
    for g, place, length, drift in zip(_by_axis(grid), places, x.shape[2:], carried):
        sharp = (g * 2 ** max(20 - length.bit_length(), 0) % 1 == 0) & (np.abs(g) <= 4) & (unit <= FLOAT32.unit)
        own = np.where(sharp, 0.0, _COORDINATE_ROUNDINGS * unit * (np.abs(place) + length / 2))
        if call.attrs["padding_mode"] == "reflection":
            # Kernels reflect before or after they round, and reflect with a division.
            own = own + _COORDINATE_ROUNDINGS * unit * (np.abs(place) + length) * ((place < 0) | (place > length - 1))
        slack.append(own + drift * length / 2)
    return slack


def _grid_loss(call: Call) -> Loss:
    """Interpolation loses what its sum does, and what the image changes over the error of a coordinate.

    The nearest pixel may be either one where that error reaches a tie. A coordinate that is not finite is open.
    """
    (x, grid), attrs, shape = call.inputs, call.attrs, call.result.shape
    places = _unnormalised(grid, x.shape[2:], attrs["align_corners"])
    slack = _grid_slack(call, places)
    if attrs["mode"] == "nearest":
        options = [
            sampling.distinct(*(_nearest(place + sign * each, length, attrs) for sign in (0, -1, 1)))
            for place, each, length in zip(places, slack, x.shape[2:])
        ]
        limits = sampling.nearest_limits(call, partial(_pick, shape), options)
    else:
        axes, cubic = range(2, x.ndim), attrs["mode"].endswith("cubic")
        sample = partial(_interpolate, shape, places, slack, attrs)
        limits = sampling.interpolation_limits(call, sample, axes, axes, (4 if cubic else 2) ** len(axes), cubic)
        limits = sampling.integer_limits(call, limits, rounds=False)
    is_open = ~np.isfinite(grid).all(axis=-1)
    for place, each, length in zip(places, slack, x.shape[2:]):
        # Probing both ends says nothing of a range that holds whole pixels.
        matters = (attrs["padding_mode"] == "reflection") | (np.abs(place - length / 2) < length / 2 + 2 + each)
        is_open |= ((each > 0.5) & matters).reshape(is_open.shape)
    return opened(call, limits, is_open[:, None])


def _draw_grid_sample(d: Draw) -> Sample:
    attrs, dtype = d.options("mode", "padding_mode", "align_corners"), d.dtype()
    dtype = FLOAT32 if dtype.kind == "bool" and attrs.get("mode") != "nearest" else dtype
    rank = 2 if d.op.since < 20 else d.choice((2, 2, 2, 3, 1))
    batch, points = d.integer(1, 2), windows.draw_image(d, [1] * rank)
    x = windows.draw_pixels(d, (batch, d.size(9), *windows.draw_image(d, [1] * rank)), dtype)
    grid_type = dtype if dtype.is_float else FLOAT32
    reach = d.choice((1, 1.25, 4))
    grid = d.tensor((batch, *points, rank), FLOAT32, -reach, reach).real()
    # Sixteenths fall on pixels, ties and edges.
    return Sample([x, d.given(np.rint(grid * 16) / 16 if d.flag(0.3) else grid, grid_type)], attrs)


@op(error=_grid_loss, traits=Trait.JUMPS, draw=_draw_grid_sample, split=by_channel((0,)), since=20)
def GridSample(
    X: Image,
    grid: Grid,
    *,
    align_corners: Flag = 0,
    mode: Literal["linear", "nearest", "cubic"] = "linear",
    padding_mode: Padding = "zeros",
) -> Array:
    """Samples X [N, C, *image] at grid [N, *points, axes], whose coordinates run from -1 to 1, innermost axis first.

    Nearest takes ties to even. Cubic has a = -0.75 and pads each of its taps. Integers are truncated and saturate.
    """
    return _grid_sample(X, grid, {"align_corners": align_corners, "mode": mode, "padding_mode": padding_mode})


@op(error=_grid_loss, traits=Trait.JUMPS, draw=_draw_grid_sample, split=by_channel((0,)), since=16)
def GridSample_16(
    X: Image,
    grid: Grid,
    *,
    align_corners: Flag = 0,
    mode: Literal["bilinear", "nearest", "bicubic"] = "bilinear",
    padding_mode: Padding = "zeros",
) -> Array:
    """GridSample for X [N, C, H, W] only, with the older names of its modes."""
    require(X.ndim == 4, f"before opset 20, X must be [N, C, H, W], not {list(X.shape)}")
    return _grid_sample(X, grid, {"align_corners": align_corners, "mode": mode, "padding_mode": padding_mode})


def _draw_affine(d: Draw) -> Sample:
    dtype, rank, batch = d.dtype(), d.integer(2, 3), d.integer(1, 3)
    size = (batch, d.integer(1, 3), *windows.draw_image(d, [1] * rank))
    return Sample([d.tensor((batch, rank, rank + 1), dtype), d.given(size)], d.options("align_corners"))


def _affine_loss(call: Call) -> Loss:
    """The bound of a sum of products, with positions rounded to the type. One aligned pixel may be at -1, 0 or 1."""
    theta, size = call.inputs
    spread, linear = (len(theta), *(1,) * theta.shape[1], theta.shape[1]), theta[..., :-1]
    loss = summation(call, np.abs(theta).sum(axis=2).reshape(spread), theta.shape[2])
    loss = loss + 2 * call.dtype.unit * np.abs(linear).sum(axis=2).reshape(spread)
    if (radius := call.radius(0)) is not None:
        loss = loss + radius.sum(axis=2).reshape(spread)
    single = size[:1:-1] == 1
    if not (call.attrs["align_corners"] and single.any()):
        return loss
    centres = (call.result + end * linear[..., single].sum(axis=2).reshape(spread) for end in (0, -1, 1))
    return sampling.either(*(cast(Bound, widen(Bound(centre, centre), loss)) for centre in centres))


@op(error=_affine_loss, draw=_draw_affine, since=20, outputs="grid")
def AffineGrid(theta: Float, size: Index, *, align_corners: Flag = 0) -> Array:
    """The grid for GridSample that maps each position of an image of shape `size` through theta [N, r, r + 1]."""
    sizes = vector(size, "size")
    require(len(sizes) in (4, 5), f"size must be [N, C, H, W] or [N, C, D, H, W], not {sizes}")
    batch, image, rank = sizes[0], sizes[2:], len(sizes) - 2
    shaped(theta, "theta", batch, rank, rank + 1)
    allocatable((batch, *image, rank))
    *outer, last = ((2 * np.arange(n) - (n - 1)) / max(n - align_corners, 1) for n in image)
    # Where each row starts, and then the rows, so that NumPy's inner loop is a whole row.
    starts = theta[:, :, rank]
    for axis, positions in enumerate(outer):
        column = theta[:, :, rank - 1 - axis].reshape(batch, *(1,) * (axis + 1), rank)
        starts = starts[..., None, :] + positions[:, None] * column
    along = (last[:, None] * theta[:, None, :, 0]).reshape(batch, *(1,) * (rank - 1), len(last) * rank)
    grid = np.tile(starts, len(last))
    grid += along
    return grid.reshape(batch, *image, rank)


def _deformed(window: windows.Window, offset: Array, groups: int) -> list[Array]:
    """For each axis, the coordinate of every tap at every step, as [N * groups, taps * steps]."""
    rank, taps = len(window.kernel), math.prod(window.kernel)
    offset = offset.reshape(len(offset) * groups, taps, rank, *window.steps)
    places = []
    for axis in range(rank):
        shape = [1] * 2 * rank
        shape[axis], shape[rank + axis] = window.kernel[axis], window.steps[axis]
        regular = np.broadcast_to(window.positions(axis).T.reshape(shape), window.kernel + window.steps)
        place = offset[:, :, axis] + regular.reshape(taps, *window.steps)
        places.append(_within_reach(place).reshape(len(offset), regular.size))
    return places


def _deformed_patches(places: list[Array], slack: list[Array], groups: int, x: Array, probe: Probe) -> Array:
    grouped = x.reshape(len(x) * groups, x.shape[1] // groups, *x.shape[2:])
    shape = (*grouped.shape[:2], places[0].shape[1])
    return _interpolate(shape, places, slack, {"mode": "linear", "padding_mode": "zeros"}, grouped, probe)


def _filtered(patches: Array, w: Array, bias: Array | None, mask: Array | None, shape: Ints, group: int) -> Array:
    if mask is not None:
        patches = patches * mask.reshape(len(patches), 1, patches.shape[2])
    terms = math.prod(w.shape[1:])
    y = w.reshape(group, len(w) // group, terms) @ patches.reshape(shape[0], group, terms, math.prod(shape[2:]))
    return convolution.add_bias(y.reshape(shape), bias)


def _deform_loss(call: Call) -> Loss:
    """The error of each interpolated sample, through a sum of products. An offset that is not finite is open."""
    x, w, offset, bias, _ = call.inputs
    groups = call.attrs["offset_group"]
    window = windows.window_of(call.op.name, call.attrs, [x.shape, w.shape])
    places, radius = _deformed(window, offset, groups), call.radius(2)
    slack = [2 * working(call).unit * (np.abs(place) + 1) for place in places]
    if radius is not None:
        moved = _deformed(window, offset + radius, groups)
        slack = [own + far - place for own, far, place in zip(slack, moved, places)]
    sample = partial(_deformed_patches, places, slack, groups)
    patches = sample(x, PLAIN)
    reach = sampling.interpolation_radius(call, sample, x, patches, range(2, x.ndim), 1, cubic=False)
    if not np.isfinite(offset).all():
        reach = np.where(np.abs(places).max(axis=0)[:, None] < _FAR, reach, np.inf)
    sizes = {i: np.abs(call.inputs[i]) for i in (1, 3, 4) if call.inputs[i] is not None}
    wider = {i: size if (own := call.radius(i)) is None else size + own for i, size in sizes.items()}

    def total(samples: Array, by: Mapping[int, Array]) -> Array:
        return _filtered(samples, by[1], by.get(3), by.get(4), call.result.shape, call.attrs["group"])

    magnitude = total(np.abs(patches), sizes)
    loss = summation(call, magnitude, convolution.filter_size(call)) + total(np.abs(patches) + reach, wider) - magnitude
    if bias is not None:
        loss = loss + narrow(call, call.result - bias.reshape(-1, *(1,) * (x.ndim - 2)))
    return loss


def _draw_deform(d: Draw) -> Sample:
    dtype = d.dtype()
    image, kernel, attrs = windows.draw_window(d, auto_pad=False)
    group, groups, batch = d.integer(1, 2), d.integer(1, 2), d.integer(1, 2)
    x = d.tensor((batch, math.lcm(group, groups) * d.integer(1, 3), *image), dtype)
    w = d.tensor((group * d.size(9), x.shape[1] // group, *kernel), dtype)
    steps, taps = windows.window_of("DeformConv", attrs, [x.shape, w.shape]).steps, groups * math.prod(kernel)
    offset = d.tensor((batch, taps * len(kernel), *steps), dtype, -2, 2)
    bias = d.tensor(w.shape[:1], dtype) if d.flag() else None
    mask = d.tensor((batch, taps, *steps), dtype, 0, 1) if d.flag() else None
    return Sample([x, w, offset, bias, mask], attrs | {"group": group, "offset_group": groups})


@op(error=_deform_loss, draw=_draw_deform, since=19, traits=Trait.SUMS | Trait.CONVOLVES, weights=1)
def DeformConv(
    X: Float,
    W: Float,
    offset: Float,
    B: Float | None = None,
    mask: Float | None = None,
    *,
    dilations: Ints | None = None,
    group: int = 1,
    kernel_shape: Ints | None = None,
    offset_group: int = 1,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Array:
    """Conv with each tap moved by `offset`, outermost axis first, read by linear interpolation and scaled by `mask`."""
    convolution.check_filters(X.shape, W.shape, group)
    require(all(X.shape[2:]), f"the spatial axes of X {list(X.shape)} cannot be empty")
    channels = X.shape[1]
    require(offset_group >= 1 and channels % offset_group == 0, f"offset_group {offset_group} must divide {channels}")
    window = windows.sliding(X.shape[2:], windows.kernel_of(W.shape, kernel_shape), strides, dilations, pads)
    taps = offset_group * math.prod(window.kernel)
    shaped(offset, "offset", len(X), taps * (X.ndim - 2), *window.steps)
    if mask is not None:
        shaped(mask, "mask", len(X), taps, *window.steps)
    patches = _deformed_patches(_deformed(window, offset, offset_group), [], offset_group, X, PLAIN)
    return _filtered(patches, W, B, mask, allocatable((len(X), len(W), *window.steps)), group)
