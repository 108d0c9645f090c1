"""Warps and remapping. Each maps an output pixel to its place in the source."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Drawer, Sample
from vxcheck.ir.signature import Ints, types
from vxcheck.ops.image.border import Border, BorderMode
from vxcheck.ops.image.draws import draw_bordered, draw_shape
from vxcheck.ops.image.pixels import U8, Shape, check_images
from vxcheck.ops.image.regions import Mask, carried, pruned, spoiled, touched, union, widened
from vxcheck.ops.image.sampling import Positions, whole
from vxcheck.ops.openvx.allowance import Source, one_step
from vxcheck.ops.openvx.scaling import output_shape
from vxcheck.tensor.dtypes import FLOAT32, Array

F32 = Annotated[Array, types("float32")]
Interpolation = Literal["nearest", "bilinear"]


def _positions(mapping: Array, shape: Shape) -> Positions:
    """From a map of (X, Y), or from the matrix of either warp."""
    mapping = mapping.astype(np.float32)
    if mapping.ndim == 3:
        return Positions(mapping[..., 1], mapping[..., 0])
    y, x = np.arange(shape[0], dtype=np.float32)[:, None], np.arange(shape[1], dtype=np.float32)
    across, down, *depth = (x * by_x + y * by_y + offset for by_x, by_y, offset in mapping.T)
    return Positions(down / depth[0], across / depth[0]) if depth else Positions(down, across)


def _sample(src: Array, mapping: Array, shape: Shape, interpolation: Interpolation, border: Border) -> Array:
    positions = _positions(mapping, shape)
    if interpolation == "nearest":
        return border.read(src, *positions.closest())[0]
    return positions.bilinear(src, border, weights_first=mapping.ndim == 3)


def _within_reach(position: Array) -> list[Array]:
    """The three or four coordinates no further than 1.5 from each position."""
    position = position.astype(np.float64)
    first, last = whole(np.ceil(position - 1.5)), whole(position + 1.5)
    return [first, first + 1, first + 2, *([last] if (last - first > 2).any() else [])]


def _limits(call: Call) -> Loss:
    """Bilinear: within 1. Nearest: any pixel within 1.5 pixels of the position on each axis."""
    src, mapping = call.operand(0), call.inputs[1]
    if call.attrs["interpolation"] == "bilinear":
        ends = [call.rerun([end, mapping])[0] for end in src.span()] if 0 in call.inexact else [call.result] * 2
        return one_step(*ends)
    rows, columns = map(_within_reach, _positions(mapping, call.result.shape))
    return Source.of(src, Border.of(call)).choose(rows, columns)


def _mask(call: Call) -> Mask:
    src, mapping = call.operand(0), call.operand(1)
    positions, holes = _positions(mapping.data, call.result.shape), carried(mapping)
    unmapped = np.asarray(holes.any(-1)) if holes is not None and holes.ndim == 3 else spoiled(call, 1)
    nowhere = pruned(~(np.isfinite(positions.y) & np.isfinite(positions.x)))
    reading = partial(touched, carried(src), src.shape, Border.of(call))
    if call.attrs["interpolation"] == "bilinear":
        # Kernels skip a blend if any of its four pixels is outside, even one whose weight is zero.
        return union(unmapped, nowhere, reading(*positions.around()))
    # Kernels that round a position down skip what is just outside, and the conformance suite all that they may choose.
    mask = widened(union(unmapped, nowhere, reading(*positions.closest())), reading(*([whole(at)] for at in positions)))
    return widened(mask, reading(*map(_within_reach, positions)))


def _draw_matrix(d: Draw, columns: int) -> Array:
    """Near the identity, so that most positions are inside. Eighths give ties."""
    noise = d.tensor((3, columns), FLOAT32, -1, 1).data * [[0.5], [0.5], [3]]
    noise = np.round(noise * 8) / 8 if d.flag() else noise
    if columns == 3:
        noise[:, 2] *= [1 / 128, 1 / 64, 1 / 32]
    return np.eye(3, columns) + noise


def _draw_warp(columns: int) -> Drawer:
    def draw(d: Draw) -> Sample:
        image, attrs = draw_bordered(d, 12)
        matrix, shape = _draw_matrix(d, columns), draw_shape(d) if d.flag() else None
        if attrs["border"] == "undefined":
            # The first pixel, at least, is to count.
            matrix[2, :2] = np.abs(matrix[2, :2])
        return Sample([image, d.given(matrix, FLOAT32)], attrs | d.options("interpolation") | {"out_shape": shape})

    return draw


def _draw_remap(d: Draw) -> Sample:
    image, attrs = draw_bordered(d, 4)
    share = d.tensor((*draw_shape(d), 2), FLOAT32, 0.01, 0.99).data
    places = share * (np.array(image.shape[::-1]) + 3) - 2
    places = np.round(places * 2) / 2 if d.flag() else places
    places[0, 0] = places[0, 0].clip(0, 2)
    return Sample([image, d.given(places, FLOAT32)], attrs | d.options("interpolation"))


def _warp(draw: Drawer) -> Callable[[Any], Any]:
    return op("openvx", error=_limits, draw=draw, undefined=_mask, stored=True, outputs="dst")


@_warp(_draw_warp(2))
def WarpAffine(
    src: U8,
    matrix: F32,
    *,
    out_shape: Ints | None = None,
    interpolation: Interpolation = "nearest",
    border: BorderMode = "undefined",
    border_value: int = 0,
) -> Array:
    """Output (x, y) reads the source at (X, Y) = (x, y, 1) times the [3, 2] matrix, in float32.

    Nearest takes the later pixel at a tie, and bilinear rounds down.
    """
    require(matrix.shape == (3, 2), f"the matrix is [3, 2], not {list(matrix.shape)}")
    return _sample(src, matrix, output_shape(src, out_shape), interpolation, Border.checked(border, border_value))


@_warp(_draw_warp(3))
def WarpPerspective(
    src: U8,
    matrix: F32,
    *,
    out_shape: Ints | None = None,
    interpolation: Interpolation = "nearest",
    border: BorderMode = "undefined",
    border_value: int = 0,
) -> Array:
    """As WarpAffine, at (X / Z, Y / Z), where (X, Y, Z) = (x, y, 1) times the [3, 3] matrix. Z = 0 is undefined."""
    require(matrix.shape == (3, 3), f"the matrix is [3, 3], not {list(matrix.shape)}")
    return _sample(src, matrix, output_shape(src, out_shape), interpolation, Border.checked(border, border_value))


@_warp(_draw_remap)
def Remap(
    src: U8,
    map: F32,
    *,
    interpolation: Interpolation = "nearest",
    border: BorderMode = "undefined",
    border_value: int = 0,
) -> Array:
    """Output (x, y) reads the source at (X, Y) = map[y, x], sampled as by WarpAffine."""
    check_images(src)
    require(map.ndim == 3 and map.shape[2] == 2 and map.size, f"the map is [height, width, 2], not {list(map.shape)}")
    return _sample(src, map, map.shape[:2], interpolation, Border.checked(border, border_value))
