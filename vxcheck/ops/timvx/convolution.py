"""Convolutions and matrix products."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal

from vxcheck.errors import require
from vxcheck.ir.draw import Draw, Drawer, Sample
from vxcheck.ir.signature import Axis, Ints
from vxcheck.ir.value import Value
from vxcheck.ops.timvx import whcn
from vxcheck.ops.timvx.family import Number, draw_float, draw_number, real, whole
from vxcheck.ops.timvx.whcn import Layout1d, Layout2d, Layout3d, Padding, axis_of, per_axis, reshape, shown, swap
from vxcheck.reference.apply import Builder

Kernel1d = Literal["wicoc"]
Kernel2d = Literal["whicoc", "ocicwh", "icocwh", "icwhoc"]
Kernel3d = Literal["whdicoc", "ocicwhd"]
Sizes = int | Sequence[int]


def _kernel(ops: Builder, weight: Value, layout: str) -> Value:
    """The weights as row-major [Oc, Ic, ...]."""
    return whcn.arrange(ops, weight, layout, layout.replace("ic", "").replace("oc", "") + "icoc")


def _bias(ops: Builder, bias: Value | None, count: int) -> Value | None:
    if bias is None:
        return None
    require(math.prod(bias.shape) == count, f"bias must be [{count}], one for each output channel, not {shown(bias)}")
    return reshape(ops, bias, (count,))


def _convolve(
    ops: Builder,
    operands: tuple[Value, Value, Value | None],
    layouts: tuple[str, str],
    window: tuple[Padding, Ints | None, Sizes, Sizes],
    multiplier: int = 0,
    group: int = 1,
) -> Value:
    (x, weight, bias), (padding, pad, stride, dilation) = operands, window
    image, kernel = whcn.planar(ops, x, layouts[0]), _kernel(ops, weight, layouts[1])
    channels, sizes, taps = image.shape[1], image.shape[2:], kernel.shape[2:]
    require(multiplier >= 0 and group > 0, f"multiplier {multiplier} cannot be negative, nor {group} groups below 1")
    if multiplier:
        group, count = channels, channels * multiplier
        fits = math.prod(kernel.shape[:2]) == count
        require(fits, f"{channels} channels times multiplier {multiplier} need {count} kernels, not {shown(weight)}")
        kernel = reshape(ops, kernel, (count, 1, *taps))
    fits = kernel.shape[1] * group == channels and kernel.shape[0] % group == 0
    require(fits, f"weight {shown(weight)} does not fit x {shown(x)} with {channels} channels in {group} groups")
    strides = per_axis("stride", stride, len(sizes))
    dilations = [max(step, 1) for step in per_axis("dilation", dilation, len(sizes), least=0)]
    spans = [(n - 1) * step + 1 for n, step in zip(taps, dilations)]
    before, after = whcn.window_padding(padding, pad, sizes, spans, strides)
    bias = _bias(ops, bias, kernel.shape[0])
    y = ops.Conv(image, kernel, bias, strides=strides, dilations=dilations, pads=before + after, group=group)
    return whcn.restored(ops, y, layouts[0], x.ndim)


def _listed(values: list[int]) -> int | list[int]:
    return values if len(values) > 1 else values[0]


def _draw_operands(d: Draw, attrs: dict[str, Any], image: dict[str, int], kernel: dict[str, int], count: int) -> Sample:
    attrs |= d.options("input_layout", "kernel_layout")
    stated, dtype = d.op.with_defaults(attrs), draw_float(d)
    x = d.tensor(whcn.shape_in(stated["input_layout"], n=d.integer(1, 2), **image), dtype)
    weight = d.tensor(whcn.shape_in(stated["kernel_layout"], **kernel), dtype)
    return Sample([x, weight, d.tensor((count,), dtype) if d.flag() else None], attrs)


def _forward(axes: str, grouping: str = "multiplier", stride: str = "stride") -> Drawer:
    def draw(d: Draw) -> Sample:
        kernel = {axis: d.integer(1, 3) for axis in axes}
        dilations = [d.choice([1, 0, 2]) for _ in axes]
        image = {a: (kernel[a] - 1) * max(step, 1) + d.size(17 // len(axes)) for a, step in zip(axes, dilations)}
        attrs = d.options("padding") | {
            stride: _listed([d.integer(1, 3) for _ in axes]),
            "dilation": _listed(dilations),
        }
        if attrs.get("padding", "auto") == "auto":
            attrs["pad"] = [d.integer(0, 2) for _ in axes * 2]
        groups, each = d.integer(1, 3), d.size(9)
        if grouping == "multiplier" and d.flag(0.3):
            attrs[grouping] = groups
            return _draw_operands(d, attrs, image | {"c": each}, kernel | {"ic": each * groups, "oc": 1}, each * groups)
        if grouping == "multiplier":
            groups = 1
        else:
            attrs[grouping] = groups
        count = groups * d.size(9)
        return _draw_operands(d, attrs, image | {"c": each * groups}, kernel | {"ic": each, "oc": count}, count)

    return draw


@real(_forward("w"))
def Conv1d(
    ops: Builder,
    x: Number,
    weight: Number,
    bias: Number | None = None,
    *,
    weights: int = 0,
    padding: Padding = "auto",
    ksize: int = 0,
    stride: int = 1,
    dilation: int = 1,
    pad: Ints | None = None,
    multiplier: int = 0,
    input_layout: Layout1d = "wcn",
    kernel_layout: Kernel1d = "wicoc",
) -> Value:
    """Conv2d for x [W,C,N] and weight [K,Ic,Oc]. `weights` and `ksize` only repeat that shape, and are not read."""
    return _convolve(
        ops, (x, weight, bias), (input_layout, kernel_layout), (padding, pad, stride, dilation), multiplier
    )


@real(_forward("wh"))
def Conv2d(
    ops: Builder,
    x: Number,
    weight: Number,
    bias: Number | None = None,
    *,
    weights: int = 0,
    padding: Padding = "auto",
    ksize: Ints = (0, 0),
    stride: Ints = (1, 1),
    dilation: Ints = (1, 1),
    pad: Ints | None = None,
    multiplier: int = 0,
    input_layout: Layout2d = "whcn",
    kernel_layout: Kernel2d = "whicoc",
) -> Value:
    """Correlates x [W,H,C,N] with weight [Kw,Kh,Ic,Oc]. A dilation of 0 means 1.

    With a `multiplier` it is depthwise: weight is [Kw,Kh,C*multiplier,1], and output channel c * multiplier + m
    reads input channel c. `weights` and `ksize` only repeat the weight's shape, and are not read.
    """
    return _convolve(
        ops, (x, weight, bias), (input_layout, kernel_layout), (padding, pad, stride, dilation), multiplier
    )


@real(_forward("whd"))
def Conv3d(
    ops: Builder,
    x: Number,
    weight: Number,
    bias: Number | None = None,
    *,
    weights: int = 0,
    padding: Padding = "auto",
    ksize: Ints = (0, 0, 0),
    stride: Ints = (1, 1, 1),
    dilation: Ints = (1, 1, 1),
    pad: Ints | None = None,
    multiplier: int = 0,
    input_layout: Layout3d = "whdcn",
    kernel_layout: Kernel3d = "whdicoc",
) -> Value:
    """Conv2d for x [W,H,D,C,N] and weight [Kw,Kh,Kd,Ic,Oc]. `weights` and `ksize` are not read."""
    return _convolve(
        ops, (x, weight, bias), (input_layout, kernel_layout), (padding, pad, stride, dilation), multiplier
    )


@real(_forward("w", "group"))
def GroupedConv1d(
    ops: Builder,
    x: Number,
    weight: Number,
    bias: Number | None = None,
    *,
    padding: Padding = "auto",
    pad: Ints | None = None,
    stride: int = 1,
    dilation: int = 1,
    group: int,
    input_layout: Layout1d = "wcn",
    kernel_layout: Kernel1d = "wicoc",
) -> Value:
    """Conv1d on each of `group` runs of channels, with weight [K,C/group,Oc]."""
    window = (padding, pad, stride, dilation)
    return _convolve(ops, (x, weight, bias), (input_layout, kernel_layout), window, group=group)


@real(_forward("wh", "group_number", "strides"))
def GroupedConv2d(
    ops: Builder,
    x: Number,
    weight: Number,
    bias: Number | None = None,
    *,
    padding: Padding = "auto",
    pad: Ints | None = None,
    strides: Ints = (1, 1),
    dilation: Ints = (1, 1),
    grouped_number: int | None = None,
    group_number: int | None = None,
    input_layout: Layout2d = "whcn",
    kernel_layout: Kernel2d = "whicoc",
) -> Value:
    """Conv2d on each of several runs of channels, with weight [Kw,Kh,C/groups,Oc].

    TIM-VX calls the count `grouped_number` in one constructor and `group_number` in the other: give either.
    """
    counts = {count for count in (grouped_number, group_number) if count is not None}
    require(len(counts) == 1, "give the number of groups once, as grouped_number or group_number")
    window = (padding, pad, strides, dilation)
    return _convolve(ops, (x, weight, bias), (input_layout, kernel_layout), window, group=counts.pop())


def _deconvolve(
    ops: Builder,
    operands: tuple[Value, Value, Value | None],
    layouts: tuple[str, str],
    window: tuple[Ints | None, Sizes, Sizes],
    group: int,
) -> Value:
    (x, weight, bias), (pad, stride, output_padding) = operands, window
    image, kernel = whcn.planar(ops, x, layouts[0]), swap(ops, _kernel(ops, weight, layouts[1]), 0, 1)
    channels, rank = image.shape[1], image.ndim - 2
    require(group in (1, channels), f"group must be 1 or the number of channels, {channels}, not {group}")
    require(kernel.shape[0] == channels, f"weight {shown(weight)} does not fit the {channels} channels of x {shown(x)}")
    strides, (before, after) = per_axis("stride", stride, rank), whcn.sides("pad", pad, rank)
    added = [extra - cut for cut, extra in zip(after, per_axis("output_padding", output_padding, rank, least=0))]
    # ONNX wants output_padding below the stride. A zero after the input stands for each whole stride of it.
    zeros, rest = zip(*(divmod(max(count, 0), step) for count, step in zip(added, strides)))
    y = ops.ConvTranspose(
        whcn.pad_end(ops, image, zeros),
        kernel,
        _bias(ops, bias, kernel.shape[1] * group),
        strides=strides,
        pads=before + [max(-count, 0) for count in added],
        output_padding=rest,
        group=group,
    )
    return whcn.restored(ops, y, layouts[0], x.ndim)


def _backward(axes: str) -> Drawer:
    def draw(d: Draw) -> Sample:
        kernel, channels = {axis: d.integer(1, 4) for axis in axes}, d.size(9)
        attrs = {
            "stride": _listed([d.integer(1, 3) for _ in axes]),
            "output_padding": _listed([d.integer(0, 2) for _ in axes]),
            "pad": [d.integer(0, (kernel[axis] - side) // 2) for axis in axes for side in (0, 1)],
        }
        attrs["group"], each = (channels, 1) if d.flag(0.3) else (1, d.size(9))
        image = {axis: d.size(9) for axis in axes} | {"c": channels}
        count = each if attrs["group"] == 1 else channels
        return _draw_operands(d, attrs, image, kernel | {"ic": channels, "oc": each}, count)

    return draw


@real(_backward("w"))
def DeConv1d(
    ops: Builder,
    x: Number,
    weight: Number,
    bias: Number | None = None,
    *,
    oc_count_: int = 0,
    pad_type: Padding = "auto",
    ksize: int = 0,
    stride: int = 1,
    output_padding: int = 0,
    pad: Ints | None = None,
    group: int = 1,
    input_layout: Layout1d = "wcn",
    kernel_layout: Kernel1d = "wicoc",
) -> Value:
    """DeConv2d for x [W,C,N] and weight [K,Ic,Oc]. TIM-VX ignores `oc_count_`, `pad_type` and `ksize`."""
    return _deconvolve(ops, (x, weight, bias), (input_layout, kernel_layout), (pad, stride, output_padding), group)


@real(_backward("wh"))
def DeConv2d(
    ops: Builder,
    x: Number,
    weight: Number,
    bias: Number | None = None,
    *,
    oc_count_: int = 0,
    pad_type: Padding = "auto",
    ksize: Ints = (0, 0),
    stride: Ints = (1, 1),
    output_padding: Ints = (0, 0),
    pad: Ints | None = None,
    group: int = 1,
    input_layout: Layout2d = "whcn",
    kernel_layout: Kernel2d = "whicoc",
) -> Value:
    """The transposed convolution, with weight [Kw,Kh,Ic,Oc]; with `group` C it is depthwise, with [Kw,Kh,C,1].

    Each size becomes (in - 1) * stride + K - both pads + output_padding. Only `pad` crops: TIM-VX ignores
    `pad_type`, even `same`. `oc_count_` and `ksize` only repeat the weight's shape, and are not read.
    """
    return _deconvolve(ops, (x, weight, bias), (input_layout, kernel_layout), (pad, stride, output_padding), group)


def dense(ops: Builder, x: Value, weight: Value, bias: Value | None = None) -> Value:
    """Row-major x [N, K] times weight [Oc, K] transposed, plus bias."""
    fits = x.ndim == weight.ndim == 2 and weight.shape[1] == x.shape[1]
    require(fits, f"an input [K,N] needs a weight [K,Oc], not {shown(x)} and {shown(weight)}")
    return ops.Gemm(x, weight, _bias(ops, bias, weight.shape[0]), transB=1)


def _draw_fully_connected(d: Draw) -> Sample:
    shape, dtype, count = d.shape(1, elements=300), draw_float(d), d.size(17)
    axis, at = whcn.draw_axis(d, shape)
    weight = d.tensor((count, math.prod(shape[at:])), dtype)
    inputs = [d.tensor(shape, dtype), weight, d.tensor((count,), dtype) if d.flag() else None]
    return Sample(inputs, {"axis": axis, "weights": count})


@real(_draw_fully_connected)
def FullyConnected(
    ops: Builder, x: Number, weight: Number, bias: Number | None = None, *, axis: Axis = 0, weights: int = 0
) -> Value:
    """x [K,N] and weight [K,Oc] give [Oc,N]. Axes 0 to `axis` of x are merged into K, and the others stay.

    `weights` only repeats Oc, and is not read.
    """
    outer = x.shape[: axis_of(axis, x.ndim)]
    y = dense(ops, reshape(ops, x, (math.prod(outer), math.prod(x.shape[len(outer) :]))), weight, bias)
    return reshape(ops, y, (*outer, y.shape[1]))


def _draw_matmul(d: Draw) -> Sample:
    batch, dtype, (m, k, n) = d.shape(0, 2, elements=6), draw_number(d), (d.size(17) for _ in range(3))
    attrs, inputs = {}, []
    for side, sizes in (("a", (m, k)), ("b", (k, n))):
        if flipped := d.flag():
            attrs[f"transpose_{side}"] = True
        inputs.append(d.tensor(d.broadcastable(batch) + (sizes[::-1] if flipped else sizes), dtype))
    return Sample(inputs, attrs)


@whole(_draw_matmul)
def Matmul(
    ops: Builder,
    a: Number,
    b: Number,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
) -> Value:
    """a [K,M,...] and b [N,K,...] give [N,M,...]. A transpose flag swaps axes 0 and 1 of its operand.

    TIM-VX ignores `adjoint_a` and `adjoint_b`.
    """
    require(min(a.ndim, b.ndim) >= 2, f"a and b must be matrices, not {shown(a)} and {shown(b)}")
    left = swap(ops, a, -1, -2) if transpose_a else a
    right = swap(ops, b, -1, -2) if transpose_b else b
    require(left.shape[-1] == right.shape[-2], f"a {shown(a)} and b {shown(b)} do not agree on the summed length")
    return ops.MatMul(left, right)
