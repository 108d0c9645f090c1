"""Convolutions, matrix products, pools and the other operators on images."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from vxcheck.importers.tflite.step import Operator, converts, need

_SAME = 0


def _pair(step: Operator, name: str) -> list[int]:
    """The option `name`, with h and then w for its {}; 1 where the operator has none."""
    return [step.options.get(name.format(axis), 1) for axis in "hw"]


def _same_padding(size: int, extent: int, stride: int) -> int:
    return max((-(-size // stride) - 1) * stride + extent - size, 0)


def _window(step: Operator, kernel: Sequence[int]) -> dict[str, Any]:
    """Pads are spelt out, since engines differ over auto_pad, and attributes at their defaults are left out."""
    strides, dilations = _pair(step, "stride_{}"), _pair(step, "dilation_{}_factor")
    totals = [
        _same_padding(size, (k - 1) * dilation + 1, stride) if step.options["padding"] == _SAME else 0
        for size, k, stride, dilation in zip(step.shape()[1:3], kernel, strides, dilations, strict=True)
    ]
    pads = [total // 2 for total in totals] + [total - total // 2 for total in totals]
    attrs = {"strides": strides, "dilations": dilations, "pads": pads}
    return {name: values for name, values in attrs.items() if set(values) != {0 if name == "pads" else 1}}


@converts("CONV_2D", "DEPTHWISE_CONV_2D")
def convolution(step: Operator) -> None:
    step.nchw = True
    channels, kernel, depthwise = step.shape()[3], step.shape(1), step.op != "CONV_2D"
    attrs = _window(step, kernel[1:3])
    if (group := channels if depthwise else channels // kernel[3]) != 1:
        attrs["group"] = group
    weights = step.weights(1, (3, 0, 1, 2) if depthwise else (0, 3, 1, 2))
    step.add("Conv", step.read(), weights, step.optional(2), **attrs)


@converts("TRANSPOSE_CONV")
def transposed_convolution(step: Operator) -> None:
    step.nchw = True
    strides, before, after = _pair(step, "stride_{}"), [], []
    for wanted, k, size, stride in zip(step.integers(0)[1:3], step.shape(1)[1:3], step.shape(2)[1:3], strides):
        before.append(_same_padding(wanted, k, stride) // 2 if step.options["padding"] == _SAME else 0)
        after.append((size - 1) * stride + k - before[-1] - wanted)
    attrs: dict[str, Any] = {"strides": strides, "pads": before + [max(n, 0) for n in after]}
    if min(after) < 0:
        attrs["output_padding"] = [max(-n, 0) for n in after]
    step.add("ConvTranspose", step.read(2), step.weights(1, (3, 0, 1, 2)), step.optional(3), **attrs)


@converts("FULLY_CONNECTED")
def fully_connected(step: Operator) -> None:
    need(not step.options["weights_format"], "shuffled weights")
    shape, (channels, depth) = step.shape(), step.shape(1)
    x = step.forms.read(step.inputs[0], shape=(math.prod(shape) // depth, depth))
    y = step.add("Gemm", x, step.read(1), step.optional(2), transB=1)
    if step.options["keep_num_dims"] and len(shape) != 2:
        step.add("Reshape", y, step.constant([*shape[:-1], channels]))


@converts("BATCH_MATMUL")
def matrix_product(step: Operator) -> None:
    def operand(position: int, adjoint: bool) -> str:
        *batch, rows, columns = range(len(step.shape(position)))
        return step.weights(position, (*batch, columns, rows)) if adjoint else step.read(position)

    step.add("MatMul", operand(0, step.options["adj_x"]), operand(1, step.options["adj_y"]))


@converts("AVERAGE_POOL_2D", "MAX_POOL_2D")
def pool(step: Operator) -> None:
    step.nchw = True
    kernel = [step.options["filter_height"], step.options["filter_width"]]
    op = "MaxPool" if step.op == "MAX_POOL_2D" else "AveragePool"
    step.add(op, step.read(), kernel_shape=kernel, **_window(step, kernel))


@converts("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
def resize(step: Operator) -> None:
    step.nchw = True
    corners, centres = step.options["align_corners"], step.options["half_pixel_centers"]
    need(not (corners and centres), "aligned corners together with half-pixel centres")
    attrs: dict[str, Any] = {
        "coordinate_transformation_mode": "align_corners" if corners else "half_pixel" if centres else "asymmetric"
    }
    if step.op == "RESIZE_BILINEAR":
        attrs["mode"] = "linear"
    else:
        attrs["nearest_mode"] = "round_prefer_ceil" if corners or centres else "floor"
    batch, _, _, channels = step.shape()
    step.add("Resize", step.read(), "", "", step.constant([batch, channels, *step.integers(1)]), **attrs)


@converts("DEPTH_TO_SPACE", "SPACE_TO_DEPTH")
def blocks(step: Operator) -> None:
    step.nchw = True
    step.add(step.op.title().replace("_", ""), step.read(), blocksize=step.options["block_size"])


@converts("LOCAL_RESPONSE_NORMALIZATION")
def local_response(step: Operator) -> None:
    step.nchw = True
    options = step.options
    size = 2 * options["radius"] + 1
    # ONNX divides alpha by the size.
    step.add("LRN", step.read(), size=size, alpha=options["alpha"] * size, beta=options["beta"], bias=options["bias"])
