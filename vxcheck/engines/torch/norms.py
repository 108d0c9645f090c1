"""Normalisations, softmax and losses."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F

from vxcheck.engines.torch.kernels import T, kernel, need


def _over_axis(function: Callable[[T, int], T], x: T, axis: int, opset: int) -> T:
    """Before opset 13, the axis and all that follow it count as one."""
    return function(x, axis) if opset >= 13 else function(x.flatten(axis), -1).reshape(x.shape)


@kernel
def Softmax(x: T, *, axis: int, opset: int) -> T:
    return _over_axis(torch.softmax, x, axis, opset)


@kernel
def LogSoftmax(x: T, *, axis: int, opset: int) -> T:
    return _over_axis(torch.log_softmax, x, axis, opset)


@kernel
def BatchNormalization(x: T, scale: T, bias: T, mean: T, var: T, *, epsilon: float, momentum: float) -> T:
    """`momentum` only bears on training, for which torch keeps another variance."""
    # A case's tensors are dense. The view that a Transpose leaves would select a kernel that works in float16.
    batch = x[:, None] if x.ndim == 1 else x.contiguous()
    return F.batch_norm(batch, mean, var, scale, bias, eps=epsilon).reshape(x.shape)


@kernel
def InstanceNormalization(x: T, scale: T, bias: T, *, epsilon: float) -> T:
    return F.instance_norm(x, weight=scale, bias=bias, eps=epsilon)


@kernel
def GroupNormalization(x: T, scale: T, bias: T, *, epsilon: float, num_groups: int, opset: int) -> T:
    if opset < 21:
        scale, bias = (each.repeat_interleave(x.shape[1] // num_groups) for each in (scale, bias))
    return torch.group_norm(x, num_groups, scale, bias, epsilon)


def _affine(parameter: T | None, shape: torch.Size) -> T | None:
    if parameter is None:
        return None
    leading = parameter.shape[: max(parameter.ndim - len(shape), 0)]
    need(math.prod(leading) == 1, "torch's scale and bias span only the normalised axes")
    return parameter.reshape(parameter.shape[len(leading) :]).expand(shape).contiguous()


@kernel
def LayerNormalization(x: T, scale: T, bias: T | None = None, *, axis: int, epsilon: float) -> tuple[T, T, T]:
    shape = x.shape[axis:]
    results: tuple[T, T, T] = torch.native_layer_norm(x, shape, _affine(scale, shape), _affine(bias, shape), epsilon)
    return results


@kernel
def RMSNormalization(x: T, scale: T, *, axis: int, epsilon: float) -> T:
    need(x.dtype == scale.dtype, "torch's RMSNormalization takes both operands in one dtype")
    return F.rms_norm(x, x.shape[axis:], _affine(scale, x.shape[axis:]), epsilon)


@kernel
def LpNormalization(x: T, *, axis: int, p: int) -> T:
    need(x.ne(0).any(axis).all(), "torch divides by an epsilon where the norm is 0")
    return F.normalize(x, p, axis, eps=0)


@kernel
def LRN(x: T, *, alpha: float, beta: float, bias: float, size: int) -> T:
    # An even window reaches further back in torch, and further forward in ONNX.
    channels = x.reshape(*x.shape[:2], -1).flip(1)
    return F.local_response_norm(channels, size, alpha, beta, bias).flip(1).reshape(x.shape)


def _loss(scores: T, target: T, weight: T | None, reduction: str, ignore_index: int | None) -> T:
    # torch always ignores some label, so name one that cannot occur.
    ignored = torch.iinfo(torch.int64).min if ignore_index is None else ignore_index
    # On a GPU, a bad label would end the process's use of the device.
    need(((target == ignored) | (target >= 0) & (target < scores.shape[1])).all(), "torch's labels count from 0")
    return F.nll_loss(scores, target, weight, ignore_index=ignored, reduction=reduction)


@kernel
def NegativeLogLikelihoodLoss(
    x: T, target: T, weight: T | None = None, *, reduction: str, ignore_index: int | None = None
) -> T:
    return _loss(x, target, weight, reduction, ignore_index)


@kernel
def SoftmaxCrossEntropyLoss(
    scores: T, labels: T, weights: T | None = None, *, reduction: str, ignore_index: int | None = None
) -> tuple[T, T]:
    log_prob = torch.log_softmax(scores, 1)
    return _loss(log_prob, labels, weights, reduction, ignore_index), log_prob
