"""Convolutions and matrix products."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vxcheck.engines.litert.elementwise import labelled, quant_from, unlabelled
from vxcheck.engines.litert.model import Model, integers, need
from vxcheck.engines.litert.step import OnnxNode, converts, scale_of
from vxcheck.engines.litert.windows import VALID, LiteWindow, from_nhwc, nhwc_shape, planar, to_nhwc
from vxcheck.errors import Unsupported
from vxcheck.formats.tflite_model import ModelTensor
from vxcheck.tensor.dtypes import FLOAT32, INT8, INT16, INT32, INT64, UINT8, Array
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor


def _weights(step: OnnxNode, w: ModelTensor, axis: int, data: Array, new_axis: int = 0) -> ModelTensor:
    """`w`, whose output channels were on `axis`, as the constant `data` that has them on `new_axis`."""
    x, quant = step.inputs[0], w.quant
    step.require_alike(x)
    wanted = {FLOAT32: FLOAT32, UINT8: UINT8}.get(x.dtype, INT8)
    need(w.dtype is wanted and bool(quant) == bool(x.quant), f"needs {wanted} weights for {x.dtype} inputs")
    if quant:
        need(wanted is UINT8 or not any(quant.zero_point), "needs int8 weights with a zero point of 0")
        if len(quant.scale) > 1:
            need(wanted is INT8 and quant.axis == axis, "has per-channel scales only for int8 output channels")
            quant = replace(quant, axis=new_axis)
        multipliers = scale_of(x) * np.array(quant.scale) / scale_of(step.out)
        need(((multipliers >= 2.0**-31) & (multipliers < 128)).all(), "needs multipliers from 2^-31 to 128")
    return ModelTensor.of(Tensor(np.ascontiguousarray(data), quant))


def _bias(step: OnnxNode, bias: ModelTensor | None, w: ModelTensor, channels: int) -> ModelTensor:
    """One value for each channel; zeros if there is none, which some kernels do not allow."""
    x = step.inputs[0]
    if bias is not None:
        need(math.prod(bias.shape[:-1]) == 1, "has one bias for each output channel")
    data = np.zeros(channels) if bias is None else np.broadcast_to(bias.known().data.ravel(), (channels,))
    if not w.quant:
        need(bias is None or (bias.dtype is FLOAT32 and not bias.quant), "needs a float32 bias for float32 inputs")
        return ModelTensor.of(Tensor(data.astype(np.float32)))
    scales = FLOAT32.round(scale_of(x) * np.array(w.quant.scale))
    dtype = bias.dtype if bias else INT64 if x.dtype is INT16 else INT32
    need(dtype is INT32 or (dtype is INT64 and x.dtype is INT16), f"has no {dtype} bias for {x.dtype} inputs")
    if bias is not None:
        own = bias.quant or Quant((1.0,))
        fits = not any(own.zero_point) and not own.block and np.allclose(own.scale, scales, 2.0**-21, 0)
        need(fits, "needs a bias at input scale times weight scale")
    return ModelTensor.of(Tensor(data.astype(dtype.numpy), Quant(tuple(scales), axis=0 if len(scales) > 1 else None)))


def _image(w: ModelTensor) -> Array:
    return w.known().data.reshape(*w.shape[:2], *planar(w.shape[2:]))


@converts("Conv")
def convolution(model: Model, step: OnnxNode) -> ModelTensor:
    source, w, bias = step.inputs
    x, window = to_nhwc(model, source), LiteWindow.of(step, w.shape[2:])
    channels, group = w.shape[0], step.attrs["group"]
    fields = {"stride_h": window.strides[0], "stride_w": window.strides[1], "padding": window.mode}
    fields |= {"dilation_h_factor": window.dilations[0], "dilation_w_factor": window.dilations[1]}
    if window.mode is None:
        x, fields["padding"] = window.padded(model, x), VALID
    if group > 1 and w.shape[1] == 1:
        name, fields["depth_multiplier"] = "DEPTHWISE_CONV_2D", channels // group
        weights = _weights(step, w, 0, _image(w).transpose(1, 2, 3, 0), 3)
    else:
        name = "CONV_2D"
        weights = _weights(step, w, 0, _image(w).transpose(0, 2, 3, 1))
    inputs = [x, weights, _bias(step, bias, weights, channels)]
    y = model.add(name, inputs, step.out._replace(shape=nhwc_shape(step.shape)), **fields)
    return from_nhwc(model, y, step.shape)


@converts("ConvTranspose")
def transposed_convolution(model: Model, step: OnnxNode) -> ModelTensor:
    (source, w, bias), attrs = step.inputs, step.attrs
    x, strides, kernel = to_nhwc(model, source), planar(attrs["strides"]), planar(w.shape[2:])
    need(attrs["group"] == 1 and planar(attrs["dilations"]) == (1, 1), "has no grouped or dilated ConvTranspose")
    extra, wanted = planar(attrs["output_padding"], 0), planar(step.shape[2:])
    full = [(n - 1) * s + k + e for n, s, k, e in zip(x.shape[1:3], strides, kernel, extra)]
    before: Sequence[int] = planar((attrs["pads"] or ())[: w.ndim - 2], 0)
    if attrs["output_shape"] or attrs["auto_pad"].startswith("SAME"):
        totals = [a - b for a, b in zip(full, wanted)]
        before = [n // 2 if attrs["auto_pad"] == "SAME_UPPER" else n - n // 2 for n in totals]
    fits = all(0 <= b <= f - n and e < s for b, f, n, e, s in zip(before, full, wanted, extra, strides))
    need(fits, "cannot extend a ConvTranspose by a whole stride or at its start")
    weights = _weights(step, w, 1, _image(w).transpose(1, 2, 3, 0))
    shape = (x.shape[0], *full, w.shape[1])
    inputs = [integers(shape), weights, x, _bias(step, bias, weights, w.shape[1])]
    fields = {"padding": VALID, "stride_h": strides[0], "stride_w": strides[1]}
    y = model.add("TRANSPOSE_CONV", inputs, step.out._replace(shape=shape), **fields)
    if shape != (cropped := nhwc_shape(step.shape)):
        y = model.add("SLICE", [y, integers([0, *before, 0]), integers(cropped)], y.shaped(cropped))
    return from_nhwc(model, y, step.shape)


def _fully_connected(
    model: Model, step: OnnxNode, x: ModelTensor, w: ModelTensor, axis: int, bias: ModelTensor | None
) -> ModelTensor:
    data = w.known().data
    weights = _weights(step, w, axis, data.T if axis else data)
    channels, depth = weights.shape
    need(depth, "kernels are not made for empty tensors")
    x = model.reshape(x, (math.prod(x.shape) // depth, depth))
    inputs = [x, weights, _bias(step, bias, weights, channels)]
    y = model.add("FULLY_CONNECTED", inputs, step.out._replace(shape=(x.shape[0], channels)))
    return model.reshape(y, step.shape)


@converts("Gemm")
def gemm(model: Model, step: OnnxNode) -> ModelTensor:
    (a, b, c), attrs = step.inputs, step.attrs
    need(attrs["alpha"] == 1 and (c is None or attrs["beta"] == 1), "has no alpha or beta")
    if attrs["transA"] and a.ndim > 1:
        a = model.transpose(a, (*range(a.ndim - 2), a.ndim - 1, a.ndim - 2))
    return _fully_connected(model, step, a, b, 0 if attrs["transB"] else 1, c)


@converts("MatMul")
def matrix_product(model: Model, step: OnnxNode) -> ModelTensor:
    a, b = step.inputs
    symmetric = not b.quant or b.dtype is UINT8 or (b.dtype is INT8 and not any(b.quant.zero_point))
    if b.ndim == 2 and b.data is not None and symmetric:
        return _fully_connected(model, step, a, b, 1, None)
    step.require_alike(a, b)
    a = model.reshape(a, (1, *a.shape)) if a.ndim == 1 else a
    b = model.reshape(b, (*b.shape, 1)) if b.ndim == 1 else b
    shape = (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
    return model.reshape(model.add("BATCH_MATMUL", [a, b], step.out._replace(shape=shape)), step.shape)


@converts("QLinearConv", "QLinearMatMul")
def linear(model: Model, step: OnnxNode) -> ModelTensor:
    """The same kernels, with the quantisation given as operands."""
    is_convolution = step.op == "QLinearConv"
    x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero = step.inputs[:8]
    x = labelled(x, quant_from(x_scale, x_zero, None))
    w = labelled(w, quant_from(w_scale, w_zero, 0 if is_convolution else w.ndim - 1))
    out = step.out._replace(quant=quant_from(y_scale, y_zero, None))
    if not is_convolution:
        return unlabelled(matrix_product(model, step._replace(inputs=[x, w], outputs=[out])), step.out)
    bias = step.inputs[8]
    if bias is not None:
        if w.quant is None or bias.data is None:
            raise Unsupported("LiteRT needs a bias that no node computes")
        bias = replace(bias, quant=Quant(tuple(scale_of(x) * scale for scale in w.quant.scale), axis=0))
    return unlabelled(convolution(model, step._replace(inputs=[x, w, bias], outputs=[out])), step.out)
