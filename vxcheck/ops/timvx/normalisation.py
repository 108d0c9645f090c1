"""Normalisations and softmax."""

from __future__ import annotations

import math

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.signature import Axis
from vxcheck.ir.value import Value
from vxcheck.ops.timvx.family import Number, draw_float, real, widened
from vxcheck.ops.timvx.whcn import Layout2d, axis_of, draw_axis, reshape, shown, swap
from vxcheck.reference.apply import Builder


def _channels_second(ops: Builder, x: Value, layout: str) -> Value:
    """Row-major [N, C, the rest], whatever the rank: C is next to the outermost axis, or in cwhn the fastest."""
    require(x.ndim >= 2, f"x needs a channel axis and a batch axis, not the shape {shown(x)}")
    if layout == "cwhn":
        return swap(ops, reshape(ops, x, (x.shape[0], math.prod(x.shape[1:-1]), x.shape[-1])), 1, 2)
    return reshape(ops, x, (*x.shape[:2], math.prod(x.shape[2:])))


def _as_given(ops: Builder, y: Value, x: Value, layout: str) -> Value:
    return reshape(ops, swap(ops, y, 1, 2) if layout == "cwhn" else y, x.shape)


def _per_channel(ops: Builder, image: Value, **parameters: Value) -> list[Value]:
    count = image.shape[1]
    for name, value in parameters.items():
        require(math.prod(value.shape) == count, f"{name} must be [{count}], one for each channel, not {shown(value)}")
    return [reshape(ops, value, (count,)) for value in parameters.values()]


def _draw_per_channel(d: Draw) -> Sample:
    shape, dtype = (d.integer(1, 2), *d.shape(2, 3, elements=400)), draw_float(d)
    attrs = d.options("input_layout") | {"eps": d.choice([1e-5, 1e-3, 0.25])}
    count = shape[-1 if attrs.get("input_layout") == "cwhn" else 1]
    rest = [d.tensor((count,), dtype, 0 if operand.name == "variance" else None) for operand in d.op.operands[1:]]
    return Sample([d.tensor(shape, dtype), *rest], attrs)


@real(_draw_per_channel)
def BatchNorm(
    ops: Builder,
    x: Number,
    mean: Number,
    variance: Number,
    gamma: Number,
    beta: Number,
    *,
    eps: float,
    input_layout: Layout2d = "whcn",
) -> Value:
    """gamma * (x - mean) / sqrt(variance + eps) + beta, channel by channel."""
    image = _channels_second(ops, x, input_layout)
    parameters = _per_channel(ops, image, gamma=gamma, beta=beta, mean=mean, variance=variance)
    return _as_given(ops, ops.BatchNormalization(image, *parameters, epsilon=eps), x, input_layout)


@real(_draw_per_channel)
def InstanceNormalization(
    ops: Builder, x: Number, beta: Number, gamma: Number, *, eps: float = 1e-5, input_layout: Layout2d = "whcn"
) -> Value:
    """Normalises each channel of each image by its own mean and biased variance. A rank-3 x is [W,C,N]."""
    image = _channels_second(ops, x, input_layout)
    parameters = _per_channel(ops, image, gamma=gamma, beta=beta)
    return _as_given(ops, ops.InstanceNormalization(image, *parameters, epsilon=eps), x, input_layout)


def _draw_layer_norm(d: Draw) -> Sample:
    shape, dtype = d.shape(1), draw_float(d)
    axis, at = draw_axis(d, shape)
    along = (shape[at],) + (1,) * (len(shape) - 1 - at)
    inputs = [d.tensor(each, dtype) for each in (shape, along, d.broadcastable(shape) if d.flag(0.2) else along)]
    return Sample(inputs, {"axis": axis, "eps": d.choice([None, 1e-3, 0.25])})


@real(_draw_layer_norm)
def LayerNormalization(
    ops: Builder, x: Number, beta: Number, gamma: Number, *, axis: Axis = 0, eps: float = 1e-5
) -> Value:
    """Normalises by the mean and biased variance along that one axis. gamma and beta broadcast against x."""
    at = axis_of(axis, x.ndim)
    normal = ops.LayerNormalization(swap(ops, x, at, -1), np.ones(x.shape[at]), epsilon=eps)
    y = ops.Add(ops.Mul(swap(ops, normal, at, -1), gamma), beta)
    require(y.shape == x.shape, f"gamma {shown(gamma)} and beta {shown(beta)} must broadcast to x {shown(x)}")
    return y


def _draw_along(d: Draw) -> Sample:
    shape = d.shape(1)
    attrs = {"beta": d.choice([1.0, 0.5, 2.5])} if "beta" in d.op.attributes else {}
    return Sample([d.tensor(shape, draw_float(d))], attrs | {"axis": d.axis(len(shape))})


@real(_draw_along)
def L2Normalization(ops: Builder, x: Number, *, axis: Axis) -> Value:
    """x over its Euclidean norm along `axis`."""
    return ops.LpNormalization(x, axis=axis_of(axis, x.ndim), p=2)


def _draw_response(d: Draw) -> Sample:
    shape = d.shape(1)
    attrs = {"size": d.choice([3, 1, 5, 7]), "alpha": d.choice([1.0, 1e-4, 0.3]), "beta": d.choice([0.5, 0.75, 1.0])}
    return Sample([d.tensor(shape, draw_float(d))], attrs | {"bias": d.choice([1.0, 9.0]), "axis": d.axis(len(shape))})


@real(_draw_response)
def LocalResponseNormalization(
    ops: Builder, x: Number, *, size: int, alpha: float, beta: float, bias: float, axis: Axis
) -> Value:
    """x / (bias + alpha * the sum of `size` neighbouring squares along `axis`) ** beta.

    Unlike ONNX's, alpha is not divided by the size. An even window has its extra element at the end.
    """
    at = axis_of(axis, x.ndim)
    image = reshape(ops, x, (math.prod(x.shape[:at]), x.shape[at], math.prod(x.shape[at + 1 :]), 1))
    return reshape(ops, ops.LRN(image, size=size, alpha=alpha * size, beta=beta, bias=bias), x.shape)


def _logits(ops: Builder, x: Value, beta: float) -> Value:
    return x if beta == 1 else ops.Mul(widened(ops, x), beta)


@real(_draw_along)
def Softmax(ops: Builder, x: Number, *, beta: float = 1.0, axis: Axis) -> Value:
    """exp(beta * x) over its sum along that one axis."""
    return ops.Softmax(_logits(ops, x, beta), axis=axis_of(axis, x.ndim))


@real(_draw_along)
def LogSoftmax(ops: Builder, x: Number, *, axis: Axis, beta: float = 1.0) -> Value:
    """The logarithm of Softmax."""
    return ops.LogSoftmax(_logits(ops, x, beta), axis=axis_of(axis, x.ndim))
