"""Colour conversion."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, get_args

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.value import Bound
from vxcheck.ops.image.draws import draw_image, draw_shape
from vxcheck.ops.image.pixels import U8, Shape, saturate, strips
from vxcheck.ops.image.regions import Mask, carried, filled, pruned
from vxcheck.ops.openvx.allowance import one_step
from vxcheck.tensor.dtypes import Array

Planar = Literal["rgb", "rgbx", "yuv4", "iyuv", "nv12", "nv21"]
Format = Literal["rgb", "rgbx", "yuv4", "iyuv", "nv12", "nv21", "yuyv", "uyvy"]
# How many rows and columns share one chroma sample.
_SHARING = {"iyuv": (2, 2), "nv12": (2, 2), "nv21": (2, 2), "yuyv": (1, 2), "uyvy": (1, 2)}
_CHROMA_OFFSETS = (0, 128, 128)
_MATRICES = {
    "yuv": [[0.2126, 0.7152, 0.0722], [-0.1146, -0.3854, 0.5], [0.5, -0.4542, -0.0458]],
    "bt709": [[1, 0, 1.5748], [1, -0.1873, -0.4681], [1, 1.8556, 0]],
    "bt601": [[1, 0, 1.403], [1, -0.344, -0.714], [1, 1.773, 0]],
}


def _is_rgb(name: str) -> bool:
    return name.startswith("rgb")


def _plane_shapes(name: str, height: int, width: int) -> list[Shape]:
    full, half = (height, width), (height // 2, width // 2)
    if name in ("nv12", "nv21"):
        return [full, (*half, 2)]
    if name in ("yuv4", "iyuv"):
        return [full, *[full if name == "yuv4" else half] * 2]
    return [(*full, {"rgb": 3, "rgbx": 4}.get(name, 2))]


def _check_planes(planes: Sequence[Array], src_format: str, dst_format: str) -> None:
    require(all(p is not None and p.ndim >= 2 and p.size for p in planes), "each plane needs a height and a width")
    height, width = planes[0].shape[:2]
    for name in (src_format, dst_format):
        rows, columns = _SHARING.get(name, (1, 1))
        even = "height and width" if rows == 2 else "width"
        require(not height % rows and not width % columns, f"{name} needs an even {even}, not [{height}, {width}]")
    wanted, found = (
        [list(s) for s in each] for each in (_plane_shapes(src_format, height, width), map(np.shape, planes))
    )
    require(found == wanted, f"the planes of this {src_format} image must be {wanted}, not {found}")


def _unpack(planes: Sequence[Array], name: str) -> list[Array]:
    """Three channels at full resolution."""
    if _is_rgb(name):
        return [planes[0][..., i] for i in range(3)]
    if name in ("yuv4", "iyuv"):
        luma, u, v = planes
    elif name in ("nv12", "nv21"):
        luma, u, v = planes[0], planes[1][..., int(name == "nv21")], planes[1][..., int(name == "nv12")]
    else:
        luma, chroma = planes[0][..., int(name == "uyvy")], planes[0][..., int(name == "yuyv")]
        u, v = chroma[:, 0::2], chroma[:, 1::2]
    rows, columns = _SHARING.get(name, (1, 1))
    return [luma, *(each.repeat(columns, 1).repeat(rows, 0) for each in (u, v))]


def _block_sums(channel: Array) -> Array:
    rows = np.add(channel[0::2], channel[1::2], dtype=np.uint16)
    return rows[:, 0::2] + rows[:, 1::2]


def _block_means(channel: Array) -> Array:
    return (_block_sums(channel) >> 2).astype(np.uint8)


def _pack(
    channels: Sequence[Array], name: str, shrink: Callable[[Array], Array] = _block_means, fourth: int = 255
) -> list[Array]:
    first, second, third = channels
    if _is_rgb(name):
        return [np.stack([*channels, np.full_like(first, fourth)][: len(name)], -1)]
    if name != "yuv4":
        second, third = shrink(second), shrink(third)
    if name in ("nv12", "nv21"):
        return [first, np.stack((second, third) if name == "nv12" else (third, second), -1)]
    return [first, second, third]


def _matrix(attrs: Mapping[str, Any]) -> list[list[float]] | None:
    """The float32 coefficients; None if the channels only move."""
    from_rgb = _is_rgb(attrs["src_format"])
    if from_rgb == _is_rgb(attrs["dst_format"]):
        return None
    return list(np.array(_MATRICES["yuv" if from_rgb else attrs["color_space"]], np.float32).tolist())


def _convert(added: Sequence[Array], taken: Sequence[Array], attrs: Mapping[str, Any]) -> list[Array]:
    """The converted planes. Negative coefficients read `taken`, so that limits convert as values do."""
    channels = _unpack(added, attrs["src_format"])
    if matrix := _matrix(attrs):
        signed = channels, (channels if taken is added else _unpack(taken, attrs["src_format"]))
        to_rgb = _is_rgb(attrs["dst_format"])
        before, after = (_CHROMA_OFFSETS, (0, 0, 0)) if to_rgb else ((0, 0, 0), _CHROMA_OFFSETS)
        channels = [np.empty(channels[0].shape, np.uint8) for _ in matrix]
        for rows in strips(len(channels[0]), 8 * channels[0].shape[1]):
            for out, weights, offset in zip(channels, matrix, after):
                # Float64 holds these sums exactly, so their order is free.
                total = sum(w * signed[w < 0][i][rows] for i, w in enumerate(weights) if w) - np.dot(weights, before)
                out[rows] = saturate(total.astype(np.int16) + offset, np.uint8)
    return _pack(channels, attrs["dst_format"])


def _limits(call: Call) -> list[Loss]:
    """Within 1 between RGB and YUV; otherwise exact."""
    lows = highs = call.results
    if call.inexact:
        low, high = zip(*(value.span() for value in call.operands if value))
        lows, highs = _convert(low, high, call.attrs), _convert(high, low, call.attrs)
    if _matrix(call.attrs):
        return [one_step(*ends) for ends in zip(lows, highs)]
    return [Bound(*ends) for ends in zip(lows, highs) if call.inexact]


def _masks(call: Call) -> list[Mask]:
    masks = [(carried(value), value.shape) for value in call.operands if value]
    if all(mask is None for mask, _ in masks):
        return []
    channels = _unpack([filled(*each) for each in masks], call.attrs["src_format"])
    if matrix := _matrix(call.attrs):
        channels = [np.any([channel for channel, w in zip(channels, weights) if w], 0) for weights in matrix]
    return [pruned(mask) for mask in _pack(channels, call.attrs["dst_format"], lambda m: _block_sums(m) > 0, False)]


def _draw(d: Draw) -> Sample:
    source = d.choice(get_args(Format))
    target = d.choice([name for name in get_args(Planar) if name != source])
    sharing = np.maximum(_SHARING.get(source, (1, 1)), _SHARING.get(target, (1, 1))).tolist()
    height, width = (size + size % step for size, step in zip(draw_shape(d), sharing))
    planes = [draw_image(d, shape) for shape in _plane_shapes(source, height, width)]
    space = d.options("color_space") if _is_rgb(target) else {}
    return Sample(planes, {"src_format": source, "dst_format": target, **space})


@op("openvx", error=_limits, draw=_draw, undefined=_masks, stored=True, outputs="planes*")
def ColorConvert(
    *planes: U8, src_format: Format, dst_format: Planar, color_space: Literal["bt709", "bt601"] = "bt709"
) -> list[Array]:
    """The planes of one format from those of another, in full range, rounding toward zero.

    rgb is [H, W, 3] and rgbx [H, W, 4]; yuv4 is Y, U and V, each [H, W]; iyuv has U and V of [H/2, W/2]; nv12 is Y
    and [H/2, W/2, 2] holding (U, V), and nv21 (V, U); yuyv and uyvy are [H, W, 2]. Chroma is enlarged by repeating
    it and shrunk by the mean of four, rounded down. As in OpenVX, `color_space` matters only on the way to RGB.
    """
    _check_planes(planes, src_format, dst_format)
    attrs = {"src_format": src_format, "dst_format": dst_format, "color_space": color_space}
    return [np.ascontiguousarray(plane) for plane in _convert(planes, planes, attrs)]
