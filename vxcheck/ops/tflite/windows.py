"""SAME and VALID padding."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from vxcheck.ir.draw import Draw
from vxcheck.ops.onnx.windows import Window, sliding
from vxcheck.reference.integer_kernel import Parameters

Padding = Literal["SAME", "VALID"]


def window(attrs: Mapping[str, Any], image: Sequence[int] | None, kernel: Sequence[int]) -> Window:
    """The path of a [height, width] kernel over an NHWC shape. SAME puts an odd pixel of padding at the end."""
    assert image is not None
    strides = attrs["stride_h"], attrs["stride_w"]
    dilations = attrs.get("dilation_h_factor", 1), attrs.get("dilation_w_factor", 1)
    auto_pad = "SAME_UPPER" if attrs["padding"] == "SAME" else "VALID"
    return sliding(tuple(image[1:3]), tuple(kernel), strides, dilations, None, auto_pad)


def onnx_attrs(path: Window) -> dict[str, Any]:
    return {"strides": path.strides, "pads": path.begin + path.end}


def pad_parameters(path: Window) -> Parameters:
    return {"pad_top": path.begin[0], "pad_left": path.begin[1], "pad_bottom": path.end[0], "pad_right": path.end[1]}


def draw_window(d: Draw, dilated: bool = False, longest: int = 3) -> tuple[dict[str, Any], list[int], list[int]]:
    """Attributes, and the [height, width] of a kernel and of an image that it fits."""
    attrs = d.options("padding", "fused_activation_function")
    kernel, image = [], []
    for axis in "hw":
        attrs[f"stride_{axis}"] = d.choice((1, 1, 2, 3))
        dilation = d.choice((1, 1, 1, 2, 3)) if dilated else 1
        if dilation > 1:
            attrs[f"dilation_{axis}_factor"] = dilation
        kernel.append(d.integer(1, longest))
        image.append((kernel[-1] - 1) * dilation * (attrs.get("padding") == "VALID") + d.size(9))
    return attrs, kernel, image
