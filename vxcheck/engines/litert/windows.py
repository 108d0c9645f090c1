"""Pooling and resizing, and the NHWC layout and padding that convolutions share with them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vxcheck.engines.litert.model import Model, integers, need, same_quant
from vxcheck.engines.litert.step import OnnxNode, converts
from vxcheck.formats.tflite_model import ModelTensor

SAME, VALID = "SAME", "VALID"
Pair = tuple[int, int]


def planar(values: Sequence[int] | None, fill: int = 1) -> Pair:
    """Height and width. A signal is an image of one row."""
    height, width = (fill, fill, *(values or ()))[-2:]
    return height, width


def to_nhwc(model: Model, x: ModelTensor) -> ModelTensor:
    need(x.ndim in (3, 4), "has these kernels for one or two spatial axes only")
    return model.transpose(model.reshape(x, (*x.shape[:2], *planar(x.shape[2:]))), (0, 2, 3, 1))


def from_nhwc(model: Model, y: ModelTensor, shape: tuple[int, ...]) -> ModelTensor:
    return model.reshape(model.transpose(y, (0, 3, 1, 2)), shape)


def nhwc_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (shape[0], *planar(shape[2:]), shape[1])


class LiteWindow(NamedTuple):
    strides: Pair
    dilations: Pair
    pads: list[Pair]
    """What the windows reach beyond each end of the height and the width."""
    mode: str | None
    """LiteRT's own padding that does the same, if there is one."""

    @staticmethod
    def of(step: OnnxNode, kernel: Sequence[int]) -> LiteWindow:
        attrs, rank = step.attrs, len(kernel)
        strides, dilations = planar(attrs["strides"]), planar(attrs.get("dilations"))
        sizes, counts = planar(step.inputs[0].shape[2:]), planar(step.shape[2:])
        stated = planar((attrs["pads"] or ())[:rank] if attrs["auto_pad"] == "NOTSET" else (), 0)
        pads, same = [], True
        for size, count, k, stride, dilation, before in zip(sizes, counts, planar(kernel), strides, dilations, stated):
            total = max((count - 1) * stride + (k - 1) * dilation + 1 - size, 0)
            before = {"SAME_UPPER": total // 2, "SAME_LOWER": total - total // 2}.get(attrs["auto_pad"], before)
            pads.append((before, max(total - before, 0)))
            same &= count == -(-size // stride) and before == total // 2
        return LiteWindow(strides, dilations, pads, VALID if not np.any(pads) else SAME if same else None)

    def padded(self, model: Model, x: ModelTensor, stored: float | None = None) -> ModelTensor:
        return model.pad(x, [(0, 0), *self.pads, (0, 0)], stored)


def _pool(
    model: Model, step: OnnxNode, name: str, x: ModelTensor, kernel: Sequence[int], strides: Pair, mode: str
) -> ModelTensor:
    height, width = planar(kernel)
    fields = {"stride_h": strides[0], "stride_w": strides[1], "filter_height": height, "filter_width": width}
    y = model.add(name, [x], x.shaped(nhwc_shape(step.shape)), padding=mode, **fields)
    return from_nhwc(model, y, step.shape)


@converts("MaxPool", "AveragePool")
def pool(model: Model, step: OnnxNode) -> ModelTensor:
    x, kernel = to_nhwc(model, step.inputs[0]), step.attrs["kernel_shape"]
    step.require_alike(x)
    window = LiteWindow.of(step, kernel)
    need(window.dilations == (1, 1), "has no dilated pooling")
    mode = window.mode
    if step.op == "MaxPool":
        if mode is None:
            x, mode = window.padded(model, x, x.dtype.min if x.quant else -np.inf), VALID
        return model.retype(_pool(model, step, "MAX_POOL_2D", x, kernel, window.strides, mode), step.out)
    need(same_quant(x.quant, step.out.quant), "averages only between equal quantisations")
    if step.attrs["count_include_pad"] and mode != VALID:
        stated = planar((step.attrs["pads"] or ())[len(kernel) :], 0)
        overhang = step.attrs["ceil_mode"] and any(after > most for (_, after), most in zip(window.pads, stated))
        need(not overhang, "cannot count the padding and leave out a window's overhang")
        x, mode = window.padded(model, x), VALID
    need(mode is not None, "leaves only SAME padding out of an average")
    return _pool(model, step, "AVERAGE_POOL_2D", x, kernel, window.strides, mode or SAME)


@converts("GlobalMaxPool")
def global_maximum(model: Model, step: OnnxNode) -> ModelTensor:
    x = step.inputs[0]
    step.require_alike(x)
    return model.retype(_pool(model, step, "MAX_POOL_2D", to_nhwc(model, x), x.shape[2:], (1, 1), VALID), step.out)


# What LiteRT's align_corners and half_pixel_centers mean in ONNX's terms, for linear and then for nearest.
_COORDINATES = {"asymmetric": (False, False), "align_corners": (True, False), "half_pixel": (False, True)}
_NEAREST = {"asymmetric": "floor", "align_corners": "round_prefer_ceil", "half_pixel": "round_prefer_ceil"}


@converts("Resize")
def resize(model: Model, step: OnnxNode) -> ModelTensor:
    source, attrs = step.inputs[0], step.attrs
    step.require_alike(source)
    x, size = to_nhwc(model, source), planar(step.shape[2:])
    coordinates = attrs["coordinate_transformation_mode"]
    need(source.shape[:2] == step.shape[:2], "resizes only height and width")
    need(attrs["mode"] != "cubic" and not attrs.get("antialias"), "has no cubic or antialiased resize")
    need(attrs.get("keep_aspect_ratio_policy", "stretch") == "stretch", "has no keep_aspect_ratio_policy")
    need(coordinates in _COORDINATES, f"has no {coordinates} coordinates")
    if scales := step.values(2):
        axes = attrs.get("axes") or range(source.ndim)
        whole = all(source.shape[axis] * scale == step.shape[axis] for axis, scale in zip(axes, scales))
        need(whole, "takes its scale from the sizes, which give another one here")
    corners, centres = _COORDINATES[coordinates]
    if attrs["mode"] == "nearest":
        need(attrs["nearest_mode"] == _NEAREST[coordinates], f"has {coordinates} with {_NEAREST[coordinates]} only")
        name = "RESIZE_NEAREST_NEIGHBOR"
    else:
        need(same_quant(x.quant, step.out.quant), "interpolates only between equal quantisations")
        name = "RESIZE_BILINEAR"
    resized = x.shaped(nhwc_shape(step.shape))
    y = model.add(name, [x, integers(size)], resized, align_corners=corners, half_pixel_centers=centres)
    return model.retype(from_nhwc(model, y, step.shape), step.out)
