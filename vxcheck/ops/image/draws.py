"""Drawing images and borders."""

from __future__ import annotations

from typing import Any

from vxcheck.ir.draw import Draw, Drawer, Sample
from vxcheck.ops.image.pixels import Shape
from vxcheck.ops.image.pyramids import half_shapes
from vxcheck.tensor.dtypes import INT16, UINT8, DType
from vxcheck.tensor.tensor import Tensor


def draw_shape(d: Draw, least: int = 1) -> Shape:
    return d.size(least + 17, least), d.size(max(65, least + 17), least)


def draw_image(d: Draw, shape: Shape, dtype: DType = UINT8) -> Tensor:
    ranges = [(0, 255), (100, 110), (250, 255)] if dtype is UINT8 else [(-255, 255), (dtype.min, dtype.max), (-3, 3)]
    return d.tensor(shape, dtype, *(d.choice(ranges) if d.flag(0.6) else ranges[0]), special=True)


def draw_border(d: Draw) -> dict[str, Any]:
    border = d.choice(("replicate", "constant", "undefined"))
    return {"border": border, "border_value": d.choice((0, 255, 173, 1)) if border == "constant" else None}


def draw_bordered(d: Draw, least: int) -> tuple[Tensor, dict[str, Any]]:
    """An image and a border. Under `undefined` each side is at least `least`, so that some pixel counts."""
    attrs = draw_border(d)
    return draw_image(d, draw_shape(d, least if attrs["border"] == "undefined" else 1)), attrs


def filtering(size: int) -> Drawer:
    def draw(d: Draw) -> Sample:
        image, attrs = draw_bordered(d, size)
        return Sample([image], attrs)

    return draw


def draw_pyramid(d: Draw) -> Sample:
    levels = d.integer(1, 3)
    image, attrs = draw_bordered(d, 5 << levels)
    return Sample([image], attrs | {"levels": levels + (attrs["border"] != "undefined" and d.flag(0.2))})


def draw_laplacian_levels(d: Draw) -> list[Tensor]:
    return [draw_image(d, shape, INT16) for shape in half_shapes(draw_shape(d), d.integer(1, 4))]
