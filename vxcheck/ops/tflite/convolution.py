"""Convolutions."""

from __future__ import annotations

from vxcheck.errors import require
from vxcheck.ir.call import Call
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import allocatable, vector
from vxcheck.ir.split import by_item
from vxcheck.ir.value import Value
from vxcheck.ops.tflite import draws
from vxcheck.ops.tflite.family import (
    Activation,
    Bias,
    BiasType,
    Indices,
    Real,
    activate,
    builtin,
    channels_first,
    channels_last,
    require_bias,
    require_shape,
)
from vxcheck.ops.tflite.hybrid import layer_of
from vxcheck.ops.tflite.scaling import exactly, requantise
from vxcheck.ops.tflite.weights import is_symmetric, layer
from vxcheck.ops.tflite.windows import Padding, draw_window, onnx_attrs, pad_parameters, window
from vxcheck.reference.apply import Builder
from vxcheck.reference.integer_kernel import Kernel, Parameters, Site, needs
from vxcheck.tensor.dtypes import INT32, Array


def _convolve(ops: Builder, image: Value, kernel: Value, bias: Value | None, call: Call) -> Value:
    """NCHW by OIHW, giving NHWC."""
    require_bias(bias, kernel.shape[0])
    path = window(call.attrs, image.shape[1:], kernel.shape[2:])
    group = image.shape[1] // kernel.shape[1]
    attrs = {"dilations": path.dilations, "group": group, **onnx_attrs(path)}
    y = layer_of(ops, call, lambda ops, *operands: ops.Conv(*operands, **attrs), (1, 2, 3), image, kernel, bias)
    return activate(ops, channels_last(ops, y), call.attrs["fused_activation_function"])


def _padding(site: Site, image: tuple[int, ...] | None) -> Parameters:
    weights = site.input(1)
    needs(is_symmetric(weights))
    assert weights.shape
    return pad_parameters(window(site.attrs, image, weights.shape[1:3]))


def _prepare_conv(site: Site) -> Parameters:
    return layer(site) | _padding(site, site.input().shape)


def _run_conv(site: Site, p: Parameters, x: Array, weights: Array, bias: Array | None) -> Array:
    return requantise(exactly(site, x + p["input_offset"], weights, bias), p)


def _draw_conv(d: Draw) -> Sample:
    attrs, kernel, image = draw_window(d, dilated=True)
    groups, depth = d.integer(2, 3) if d.flag(0.15) else 1, d.size(17)
    count = groups * d.size(17)
    x = draws.activations(d, (d.integer(1, 2), *image, groups * depth), draws.draw_type(d))
    w = draws.weights(d, (count, *kernel, depth), x, 0, draws.weight_type(d, x))
    bias = draws.bias(d, count, x, w, narrow=True) if d.flag(0.8) else None
    if bias is None and x.quant and x.dtype.bits > 8:
        attrs |= d.options("quantized_bias_type")
    return draws.calibrated(d, [x, w, bias], attrs, x)


@builtin(draw=_draw_conv, split=by_item(), weights=1, integer_kernel=Kernel(_prepare_conv, _run_conv, {2: (0, 1)}))
def CONV_2D(
    ops: Builder,
    input: Real,
    filter: Real,
    bias: Bias | None = None,
    *,
    padding: Padding = "SAME",
    stride_w: int = 1,
    stride_h: int = 1,
    fused_activation_function: Activation = "NONE",
    dilation_w_factor: int = 1,
    dilation_h_factor: int = 1,
    quantized_bias_type: BiasType = "FLOAT32",
    call: Call,
) -> Value:
    """Correlates an NHWC input with an OHWI filter. A filter with fewer channels than the input makes groups.

    `quantized_bias_type: INT32` makes an int16 layer without a bias sum in 32 bits. With a float input and a quantised
    filter, a kernel may round each image to int8.
    """
    image = channels_first(ops, input)
    require_shape("filter", filter, "output channels, height, width, input channels")
    channels, count, depth = input.shape[3], filter.shape[0], filter.shape[3]
    fits = 0 < depth <= channels and channels % depth == 0 and count % (channels // depth) == 0
    require(fits, f"filter {list(filter.shape)} does not fit the {channels} channels of the input")
    return _convolve(ops, image, ops.Transpose(filter, perm=[0, 3, 1, 2]), bias, call)


def _prepare_depthwise(site: Site) -> Parameters:
    x, weights = site.input().shape, site.input(1).shape
    assert x and weights
    return layer(site, axis=3, narrow=False) | _padding(site, x) | {"depth_multiplier": weights[3] // x[3]}


def _draw_depthwise(d: Draw) -> Sample:
    attrs, kernel, image = draw_window(d, dilated=True)
    depth, attrs["depth_multiplier"] = d.size(33), d.choice((1, 1, 1, 2, 3, 4, 8))
    count = depth * attrs["depth_multiplier"]
    x = draws.activations(d, (d.integer(1, 2), *image, depth), draws.draw_type(d))
    w = draws.weights(d, (1, *kernel, count), x, 3, draws.weight_type(d, x))
    return draws.calibrated(d, [x, w, draws.bias(d, count, x, w) if d.flag(0.8) else None], attrs, x)


@builtin(
    draw=_draw_depthwise, split=by_item(), weights=1, integer_kernel=Kernel(_prepare_depthwise, _run_conv, {2: (0, 1)})
)
def DEPTHWISE_CONV_2D(
    ops: Builder,
    input: Real,
    filter: Real,
    bias: Bias | None = None,
    *,
    padding: Padding = "SAME",
    stride_w: int = 1,
    stride_h: int = 1,
    depth_multiplier: int = 1,
    fused_activation_function: Activation = "NONE",
    dilation_w_factor: int = 1,
    dilation_h_factor: int = 1,
    call: Call,
) -> Value:
    """Correlates each channel of an NHWC input with its own kernels, from a filter [1, H, W, C * depth_multiplier].

    Output channel `c * depth_multiplier + m` reads input channel `c`.
    """
    image = channels_first(ops, input)
    require_shape("filter", filter, "1, height, width, output channels")
    count = input.shape[3] * depth_multiplier
    need = f"{input.shape[3]} channels times depth_multiplier {depth_multiplier} need a filter [1, H, W, {count}]"
    require(count > 0 and (filter.shape[0], filter.shape[3]) == (1, count), f"{need}, not {list(filter.shape)}")
    return _convolve(ops, image, ops.Transpose(filter, perm=[3, 0, 1, 2]), bias, call)


def _prepare_transposed(site: Site) -> Parameters:
    return layer(site, (2, 1, 3), narrow=False) | _padding(site, site.output.shape)


def _run_transposed(site: Site, p: Parameters, shape: Array, weights: Array, x: Array, bias: Array | None) -> Array:
    return requantise(exactly(site, shape, weights, x + p["input_offset"], bias), p)


def _draw_transposed(d: Draw) -> Sample:
    attrs, kernel, image = draw_window(d, longest=4)
    shape, depth = (d.integer(1, 2), *image, d.size(9)), d.size(17)
    steps = window(d.op.with_defaults(attrs), shape, kernel).steps
    x = draws.activations(d, (shape[0], *steps, depth), draws.draw_type(d))
    w = draws.weights(d, (shape[3], *kernel, depth), x, 0)
    bias = draws.bias(d, shape[3], x, w) if d.flag(0.8) else None
    return draws.calibrated(d, [d.given(shape, INT32), w, x, bias], attrs, x)


@builtin(draw=_draw_transposed, weights=1, integer_kernel=Kernel(_prepare_transposed, _run_transposed, {3: (2, 1)}))
def TRANSPOSE_CONV(
    ops: Builder,
    output_shape: Indices,
    weights: Real,
    input: Real,
    bias: Bias | None = None,
    *,
    padding: Padding = "SAME",
    stride_w: int = 1,
    stride_h: int = 1,
    fused_activation_function: Activation = "NONE",
    quantized_bias_type: BiasType = "FLOAT32",
    call: Call,
) -> Value:
    """The transpose of the CONV_2D that takes `output_shape` to the input's shape. The weights are OHWI.

    TFLite Micro ignores `quantized_bias_type` here, and always sums int16 inputs in 64 bits.
    """
    image, shape = channels_first(ops, input), allocatable(vector(output_shape.data, "output_shape", 4))
    require_shape("weights", weights, "output channels, height, width, input channels")
    require_bias(bias, weights.shape[0])
    path = window(call.attrs, shape, weights.shape[1:3])
    forward = [shape[0], *path.steps, weights.shape[3]]
    need = f"output_shape {list(shape)} and weights {list(weights.shape)} need"
    require(shape[3] == weights.shape[0], f"{need} the same number of output channels")
    require(list(input.shape) == forward, f"{need} an input {forward}, not {list(input.shape)}")
    spare = [reach - begin - size for reach, begin, size in zip(path.reach, path.begin, path.image)]
    y = ops.ConvTranspose(
        image,
        ops.Transpose(weights, perm=[3, 0, 1, 2]),
        bias,
        strides=path.strides,
        pads=[*path.begin, *(max(n, 0) for n in spare)],
        output_padding=[max(-n, 0) for n in spare],
    )
    return activate(ops, channels_last(ops, y), fused_activation_function)
