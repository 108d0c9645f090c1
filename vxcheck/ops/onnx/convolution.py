"""Convolutions on real numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from vxcheck.bounds.products import as_product, product_floor, sum_of_products
from vxcheck.bounds.rules import exact, first, narrow, ulps, widen, working
from vxcheck.bounds.sums import summation
from vxcheck.errors import Rejected, require
from vxcheck.ir.call import Call, Loss, Rule
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import allocatable, shaped, vector
from vxcheck.ir.signature import Anything, Float, Index, Ints
from vxcheck.ir.split import by_item
from vxcheck.ir.traits import Trait
from vxcheck.ops.onnx import windows
from vxcheck.ops.onnx.windows import AutoPad, Window
from vxcheck.reference import accumulate
from vxcheck.tensor.dtypes import Array

_BLOCK = 1 << 16
"""How many elements of unrolled patches are made at a time, so that they stay in the cache."""
_WINOGRAD = 48
"""Roundings of a sum's magnitude: F(4x4, 3x3) has a standard deviation of up to 7, at the corner of its tile."""
_OF_PATCHES, _OF_RESULT = 2, 1.5
"""Margins for patches that are added in a narrow type: roundings of their sizes, and of the result by sqrt(overlap)."""
_SILU_SLOPE = 1.1
"""The steepest slope of x * sigmoid(x) is 1.0998."""


def check_filters(x: Ints, w: Ints, group: int) -> None:
    if len(x) != len(w) or len(x) < 3:
        raise Rejected(f"the input {list(x)} and the weights {list(w)} need one rank, of at least 3")
    if group < 1 or x[1] != w[1] * group or w[0] % group:
        raise Rejected(
            f"with group {group}, weights {list(w)} do not fit {x[1]} input channels: "
            "they must be [a multiple of group, channels / group, *kernel]"
        )


def add_bias(y: Array, bias: Array | None) -> Array:
    """Adds in place."""
    if bias is not None:
        y += shaped(bias, "the bias", y.shape[1]).reshape(bias.shape + (1,) * (y.ndim - 2))
    return y


def convolve(x: Array, w: Array, window: Window, group: int) -> Array:
    """Unrolled patches times filters, a block at a time."""
    batch, filters, terms = x.shape[0], w.shape[0], math.prod(w.shape[1:])
    shape, count = (batch, filters, *window.steps), math.prod(window.steps)
    allocatable(shape)
    view = windows.patches(windows.padded(x, window), window)
    w = w.reshape(group, filters // group, terms)
    if view.size <= _BLOCK or view.flags.c_contiguous:
        return (w @ view.reshape(batch, group, terms, count)).reshape(shape)
    y = np.empty((batch, group, filters // group, count), np.result_type(x, w))
    channels, height, width = x.shape[1] // group, window.steps[0], count // window.steps[0]
    # Many filters repay a longer block, since each block reads them all.
    block = max(_BLOCK, min(8 * w[0].size, 32 * _BLOCK))
    rows = min(height, max(1, block // (terms * width)))
    groups = min(group, max(1, block // (terms * width * rows)))
    images = max(1, block // (terms * width * rows * groups))
    allocatable((terms, width))
    taps = (slice(None),) * len(window.kernel)
    for n, g, row in np.ndindex(-(-batch // images), -(-group // groups), -(-height // rows)):
        n, g, row = n * images, g * groups, row * rows
        part = view[n : n + images, g * channels : (g + groups) * channels, *taps, row : row + rows]
        out = y[n : n + images, g : g + groups, :, row * width : (row + rows) * width]
        np.matmul(w[g : g + groups], part.reshape(*out.shape[:2], terms, -1), out=out)
    return y.reshape(shape)


def draw_filters(d: Draw) -> tuple[int, int, int]:
    """Groups, and the input and output channels of each."""
    style = d.choice(("plain", "plain", "depthwise", "grouped"))
    if style == "plain":
        return 1, d.size(17), d.size(17)
    return (d.size(17), 1, d.integer(1, 2)) if style == "depthwise" else (d.integer(2, 3), d.size(4), d.size(9))


def draw_conv_shapes(d: Draw) -> tuple[Ints, Ints, dict[str, Any]]:
    """The shapes of an input and its weights, and attributes."""
    image, kernel, attrs = windows.draw_window(d)
    group, channels, filters = draw_filters(d)
    attrs["group"] = group if group > 1 else None
    return (windows.draw_batch(d), group * channels, *image), (group * filters, channels, *kernel), attrs


def _draw_conv(d: Draw) -> Sample:
    dtype = d.dtype()
    x, w, attrs = draw_conv_shapes(d)
    bias = d.tensor(w[:1], dtype) if d.flag() else None
    return Sample([windows.draw_pixels(d, x, dtype), d.tensor(w, dtype), bias], attrs)


def filter_size(call: Call) -> int:
    return math.prod(call.operand(1).shape[1:])


def _winograd_loss(call: Call, magnitude: Array) -> Array | float:
    """Winograd's transform, in float32, mixes the pixels of a tile. It serves filters of stride and dilation 1."""
    steps = (*(call.attrs["strides"] or ()), *(call.attrs["dilations"] or ()))
    if not call.arithmetic.winograd or max(call.operand(1).shape[2:]) < 2 or max(steps, default=1) > 1:
        return 0.0
    image = tuple(range(2, magnitude.ndim))
    return _WINOGRAD * working(call).unit * magnitude.max(image, keepdims=True, where=np.isfinite(magnitude), initial=0)


_convolution = as_product(filter_size, (0, 1), 2, _winograd_loss)


@op(
    error=sum_of_products(_convolution, 2),
    noise=lambda call: _convolution(call).noise(call),
    split=by_item(),
    floor=lambda call: product_floor(call, lambda x, w: call.rerun([x, w])[0], filter_size(call)),
    draw=_draw_conv,
    accumulate=accumulate.convolution,
    traits=Trait.SUMS | Trait.CONVOLVES | Trait.SLIDES,
    weights=1,
)
def Conv(
    X: Float,
    W: Float,
    B: Float | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints | None = None,
    group: int = 1,
    kernel_shape: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Array:
    """Correlates X [N, C, *image] with W [M, C / group, *kernel] and adds B [M]. The padding is zeros."""
    check_filters(X.shape, W.shape, group)
    window = windows.sliding(X.shape[2:], windows.kernel_of(W.shape, kernel_shape), strides, dilations, pads, auto_pad)
    return add_bias(convolve(X, W, window, group), B)


def _draw_transposed(d: Draw) -> Sample:
    dtype = d.dtype()
    _, kernel, attrs = windows.draw_window(d)
    rank = len(kernel)
    strides = attrs.get("strides", (1,) * rank)
    pads = attrs.get("pads", (0,) * 2 * rank)
    image = windows.draw_image(d, [1 - (k - a - b - 1) // s for k, s, a, b in zip(kernel, strides, pads, pads[rank:])])
    if d.flag(0.4):
        attrs["output_padding"] = tuple(d.integer(0, stride - 1) for stride in strides)
    if "pads" not in attrs and d.flag(0.3):
        full = windows.transposed(image, kernel, strides, attrs.get("dilations")).image
        attrs["output_shape"] = tuple(max(1, n + s - 1 - d.integer(0, 4)) for n, s in zip(full, strides))
    group, channels, filters = draw_filters(d)
    x = windows.draw_pixels(d, (windows.draw_batch(d), group * channels, *image), dtype)
    w = d.tensor((group * channels, filters, *kernel), dtype)
    bias = d.tensor((group * filters,), dtype) if d.flag() else None
    return Sample([x, w, bias], attrs | {"group": group if group > 1 else None})


def _overlap(kernel: Sequence[int], attrs: Mapping[str, Any]) -> int:
    """How many taps can fall on one pixel."""
    strides, dilations = (attrs[name] or (1,) * len(kernel) for name in ("strides", "dilations"))
    return math.prod(-(-k * math.gcd(s, d) // s) for k, s, d in zip(kernel, strides, dilations))


def _folding(
    overlap: Callable[[Call], int],
    channels: Callable[[Call], int],
    partial_sizes: Callable[[Call], Array],
    **operands: Any,
) -> Rule:
    """The rule of an op that adds `overlap` partial sums of `channels` terms each into its output."""
    whole = sum_of_products(as_product(lambda call: overlap(call) * channels(call), **operands), operands.get("bias"))

    def rule(call: Call) -> Loss:
        """The bound of a sum of products. Under `partial_sums: narrow`, patches are added in the output's own type."""
        loss = first(whole(call))
        is_narrow = call.dtype.is_float and call.dtype.bits < call.accumulator.bits
        if not is_narrow or call.arithmetic.partial_sums == "wide" or overlap(call) == 1:
            return loss
        sizes = _OF_PATCHES * partial_sizes(call) + _OF_RESULT * math.sqrt(overlap(call)) * np.abs(call.result)
        return widen(loss, call.dtype.unit * sizes)

    return rule


def _spread(x: Array, w: Array, window: Window, group: int) -> Array:
    """Each pixel's patch, as [batch, filters, *kernel, *steps]."""
    batch, channels = x.shape[:2]
    shape = allocatable((batch, group * w.shape[1], *window.kernel, *window.steps))
    filters = w.reshape(group, channels // group, math.prod(w.shape[1:])).swapaxes(1, 2)
    return (filters @ x.reshape(batch, group, channels // group, math.prod(window.steps))).reshape(shape)


def _patch_sizes(call: Call) -> Array:
    x, w, _ = call.inputs
    window = windows.window_of(call.op.name, call.attrs, [x.shape, w.shape])
    return windows.fold(np.abs(_spread(x, w, window, call.attrs["group"])), window)


_transposed_loss = _folding(
    lambda call: _overlap(call.operand(1).shape[2:], call.attrs),
    lambda call: call.operand(1).shape[0] // call.attrs["group"],
    _patch_sizes,
    bias=2,
)


@op(
    error=_transposed_loss,
    split=by_item(),
    draw=_draw_transposed,
    since=11,
    accumulate=accumulate.transposed_convolution,
    traits=Trait.SUMS | Trait.CONVOLVES,
    weights=1,
)
def ConvTranspose(
    X: Float,
    W: Float,
    B: Float | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints | None = None,
    group: int = 1,
    kernel_shape: Ints | None = None,
    output_padding: Ints | None = None,
    output_shape: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Array:
    """Spreads each pixel of X [N, C, *image] over W [C, M / group, *kernel] and adds B [M].

    Pads are never negative: an output that is longer than the kernels reach grows at its end.
    """
    require(X.ndim == W.ndim >= 3, f"X {list(X.shape)} and W {list(W.shape)} need one rank, of at least 3")
    channels = X.shape[1]
    require(
        group >= 1 and channels == W.shape[0] and channels % group == 0,
        f"W {list(W.shape)} must begin with the {channels} channels of X, and group {group} must divide them",
    )
    kernel = windows.kernel_of(W.shape, kernel_shape)
    window = windows.transposed(X.shape[2:], kernel, strides, dilations, pads, auto_pad, output_padding, output_shape)
    return add_bias(windows.fold(_spread(X, W, window, group), window), B)


def _draw_col2im(d: Draw) -> Sample:
    dtype = d.dtype()
    image, block, attrs = windows.draw_window(d, auto_pad=False)
    attrs.pop("kernel_shape", None)
    if len(image) == 1:
        image, block = (1, *image), (1, *block)
        attrs = {k: (0, v[0], 0, v[1]) if k == "pads" else (1, *v) for k, v in attrs.items()}
    steps = windows.sliding(image, block, **attrs).steps
    shape = (d.integer(1, 2), d.integer(1, 3) * math.prod(block), math.prod(steps))
    return Sample([windows.draw_pixels(d, shape, dtype), d.given(image), d.given(block)], attrs)


_col2im_loss = _folding(
    lambda call: _overlap(call.inputs[2].tolist(), call.attrs),
    lambda call: 1,
    lambda call: call.rerun([np.abs(call.inputs[0]), *call.inputs[1:]])[0],
    data=(0,),
)


@op(error=_col2im_loss, draw=_draw_col2im, since=18, outputs="output", unwidened=True)
def Col2Im(
    input: Anything,
    image_shape: Index,
    block_shape: Index,
    *,
    dilations: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Array:
    """Adds blocks [N, C * block, positions] back into the image that they were cut from. Integers wrap."""
    require(input.ndim == 3, f"input must be [N, C * block, positions], not {list(input.shape)}")
    image = windows.per_axis("image_shape", vector(image_shape, "image_shape"), image_shape.size, 0)
    block = windows.per_axis("block_shape", vector(block_shape, "block_shape"), len(image), 1)
    window = windows.sliding(image, block, strides, dilations, pads)
    taps, positions = math.prod(block), math.prod(window.steps)
    require(
        input.shape[1] % taps == 0 and input.shape[2] == positions,
        f"input must be [N, a multiple of {taps}, {positions}] for this image and block, not {list(input.shape)}",
    )
    columns = input.reshape(input.shape[0], input.shape[1] // taps, *block, *window.steps)
    return windows.fold(columns, window).astype(input.dtype, copy=False)


def _draw_causal(d: Draw) -> Sample:
    dtype = d.dtype()
    batch, channels, kernel, dilation = d.integer(1, 2), d.size(17), d.integer(1, 5), d.integer(1, 3)
    x = d.tensor((batch, channels, 0 if d.flag(0.03) else d.size(33)), dtype)
    bias = d.tensor((channels,), dtype) if d.flag() else None
    state = d.tensor((batch, channels, (kernel - 1) * dilation), dtype) if d.flag() else None
    attrs = d.options("activation") | {"dilation": dilation if dilation > 1 else None}
    return Sample([x, d.tensor((channels, 1, kernel), dtype), bias, state], attrs)


def _causal_loss(call: Call) -> list[Loss]:
    """The bound of a sum of products; SiLU scales it by its slope, and adds the error of its exponential."""

    def linear(inputs: list[Any]) -> Array:
        return call.rerun(inputs, activation="none")[0]

    sizes = [None if x is None else np.abs(x) for x in call.inputs]
    z, magnitude = linear(call.inputs), linear(sizes)
    loss = summation(call, magnitude, filter_size(call), z)
    if call.inexact:
        radii = [call.radius(i) for i in range(len(sizes))]
        loss = loss + linear([x if r is None else x + r for x, r in zip(sizes, radii)]) - magnitude
    if sizes[2] is not None:
        loss = loss + narrow(call, z - call.inputs[2][:, None])
    loss = loss + narrow(call, z)
    if call.attrs["activation"] != "none":
        # A sigmoid from a polynomial is accurate in absolute terms, not in relative ones.
        loss = _SILU_SLOPE * loss + ulps(call, 4, z) + narrow(call)
    carried = exact(call)
    return [loss, carried[1] if isinstance(carried, list) and {0, 3} & set(call.inexact) else None]


@op(
    error=_causal_loss,
    traits=Trait.SUMS,
    draw=_draw_causal,
    since=27,
    outputs="output present_state",
    added={"dilation": 29},
)
def CausalConvWithState(
    input: Float,
    weight: Float,
    bias: Float | None = None,
    past_state: Float | None = None,
    *,
    activation: Literal["none", "silu", "swish"] = "none",
    dilation: int = 1,
) -> tuple[Array, Array]:
    """A depthwise convolution of input [B, C, L] that sees only the past, and the samples that the next call needs."""
    require(input.ndim == 3, f"input must be [batch, channels, length], not {list(input.shape)}")
    batch, channels, length = input.shape
    require(
        weight.ndim == 3 and weight.shape[:2] == (channels, 1) and weight.shape[2],
        f"weight must be [{channels}, 1, at least 1], not {list(weight.shape)}",
    )
    require(dilation >= 1, f"dilation must be at least 1, not {dilation}")
    state = (batch, channels, (weight.shape[2] - 1) * dilation)
    allocatable(state)
    past = np.zeros(state) if past_state is None else shaped(past_state, "past_state", *state)
    samples = np.concatenate([past, input], axis=2)
    z = np.zeros(input.shape)
    if input.size:
        z = convolve(samples, weight, windows.sliding(samples.shape[2:], weight.shape[2:], None, (dilation,)), channels)
    z = add_bias(z, bias)
    return z if activation == "none" else z / (1 + np.exp(-z)), samples[:, :, length:]
