"""Arithmetic, logic, activations and casts."""

from __future__ import annotations

from functools import reduce

import torch
import torch.nn.functional as F

from vxcheck.engines.torch.kernels import T, direct, kernel, need, torch_dtype
from vxcheck.ir.attributes import float32
from vxcheck.tensor.dtypes import DType

_SAME_NAME = """Abs Acos Acosh Add Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Expm1 Floor Greater IsNaN Less Log Log1p
Mul Neg Reciprocal Relu Round Sigmoid Sin Sinh Sqrt Sub Tan Tanh Where"""
direct(**{name: getattr(torch, name.lower()) for name in _SAME_NAME.split()})
direct(Equal=torch.eq, GreaterOrEqual=torch.ge, LessOrEqual=torch.le)
direct(And=torch.logical_and, Not=torch.logical_not, Or=torch.logical_or, Xor=torch.logical_xor)
direct(BitwiseAnd=torch.bitwise_and, BitwiseNot=torch.bitwise_not)
direct(BitwiseOr=torch.bitwise_or, BitwiseXor=torch.bitwise_xor)
direct(HardSwish=F.hardswish, Mish=F.mish, Softsign=F.softsign)


@kernel
def Sign(x: T) -> T:
    need(not x.isnan().any(), "torch gives 0 for the sign of NaN")
    return torch.sign(x)


@kernel
def IsInf(x: T, *, detect_negative: int, detect_positive: int) -> T:
    if detect_negative and detect_positive:
        return torch.isinf(x)
    need(detect_negative or detect_positive, "torch has no IsInf that detects nothing")
    return torch.isneginf(x) if detect_negative else torch.isposinf(x)


@kernel
def Div(a: T, b: T) -> T:
    return torch.div(a, b, rounding_mode=None if a.is_floating_point() else "trunc")


@kernel
def Mod(a: T, b: T, *, fmod: int) -> T:
    return torch.fmod(a, b) if fmod else torch.remainder(a, b)


@kernel
def Pow(x: T, y: T) -> T:
    if x.dtype != y.dtype:
        # torch would narrow the exponent to the base's type, or compute in the exponent's.
        narrowed = y.to(x.dtype)
        need(((narrowed.double() == y.double()) | y.isnan()).all(), "torch's Pow takes both operands in one dtype")
        y = narrowed
    return torch.pow(x, y)


@kernel
def Max(*operands: T) -> T:
    return reduce(torch.maximum, operands)


@kernel
def Min(*operands: T) -> T:
    return reduce(torch.minimum, operands)


@kernel
def Sum(*operands: T) -> T:
    return torch.stack(torch.broadcast_tensors(*operands)).sum(0, dtype=operands[0].dtype)


@kernel
def Mean(*operands: T) -> T:
    return torch.stack(torch.broadcast_tensors(*operands)).mean(0)


@kernel
def Clip(x: T, low: T | None = None, high: T | None = None) -> T:
    if low is None and high is None:
        return x
    return torch.clamp(x, *(None if limit is None else limit.reshape(()) for limit in (low, high)))


@kernel
def BitShift(x: T, y: T, *, direction: str) -> T:
    return torch.bitwise_left_shift(x, y) if direction == "LEFT" else torch.bitwise_right_shift(x, y)


@kernel
def Celu(x: T, *, alpha: float) -> T:
    need(alpha > 0, "torch's Celu picks its branch by the sign of x, which needs a positive alpha")
    return F.celu(x, alpha)


@kernel
def Elu(x: T, *, alpha: float) -> T:
    return F.elu(x, alpha)


@kernel
def Selu(x: T, *, alpha: float, gamma: float) -> T:
    return torch.ops.aten.elu(x, alpha, gamma)


@kernel
def Gelu(x: T, *, approximate: str) -> T:
    return F.gelu(x, approximate=approximate)


@kernel
def HardSigmoid(x: T, *, alpha: float, beta: float) -> T:
    need(alpha == float32(1 / 6) and beta == 0.5, "torch's HardSigmoid has alpha 1/6 and beta 0.5")
    return F.hardsigmoid(x)


@kernel
def LeakyRelu(x: T, *, alpha: float) -> T:
    return F.leaky_relu(x, alpha)


@kernel
def PRelu(x: T, slope: T) -> T:
    # torch has one slope a channel, so each element becomes a channel.
    return F.prelu(x.reshape(1, -1), slope.expand(x.shape).reshape(-1)).reshape(x.shape)


@kernel
def Shrink(x: T, *, bias: float, lambd: float) -> T:
    need(bias in (0, lambd) and lambd >= 0, "torch's Shrink has a bias of 0 or of lambd")
    need(not x.isnan().any(), "torch's Shrink keeps NaN")
    return F.softshrink(x, lambd) if bias else F.hardshrink(x, lambd)


@kernel
def Softplus(x: T) -> T:
    # Above the threshold torch gives x itself, and its default is too low for float64.
    return F.softplus(x, threshold=40 if x.dtype == torch.float64 else 20)


@kernel
def Swish(x: T, *, alpha: float) -> T:
    need(alpha == 1, "torch's Swish has alpha 1")
    return F.silu(x)


@kernel
def ThresholdedRelu(x: T, *, alpha: float) -> T:
    need(not x.isnan().any(), "torch's ThresholdedRelu keeps NaN")
    return F.threshold(x, alpha, 0)


@kernel
def Dropout(x: T, ratio: T | None = None, training_mode: T | None = None, *, seed: int = 0) -> tuple[T, T]:
    """`seed` has no effect when nothing is dropped."""
    drops = training_mode is not None and training_mode.item() and (ratio is None or ratio.item())
    need(not drops, "torch draws its own random mask")
    return F.dropout(x, training=False), torch.ones_like(x, dtype=torch.bool)


def _cast(x: T, dtype: torch.dtype) -> T:
    if dtype.is_floating_point and dtype.itemsize == 1:
        need(dtype != torch.float8_e8m0fnu, "torch rounds to float8_e8m0fnu by another rule")
        need(not (x.double().abs() > torch.finfo(dtype).max).any(), "torch has no choice of saturation for float8")
    return x.to(dtype)


@kernel
def Cast(x: T, *, to: DType, saturate: int = 1, round_mode: str = "up") -> T:
    """`saturate` and `round_mode` only bear on what `_cast` declines."""
    return _cast(x, torch_dtype(to))


@kernel
def CastLike(x: T, like: T, *, saturate: int = 1, round_mode: str = "up") -> T:
    return _cast(x, like.dtype)


@kernel
def BitCast(x: T, *, to: DType) -> T:
    return x.view(torch_dtype(to))


def _along(x: T, parameter: T, axis: int, block_size: int) -> T:
    """A scale or zero point, in a shape that broadcasts against `x`."""
    if parameter.numel() == 1:
        return parameter.reshape(())
    if block_size:
        return parameter.repeat_interleave(block_size, axis).narrow(axis, 0, x.shape[axis])
    return parameter.reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim))


# These two are written in torch's arithmetic, as its own export path writes them, so that quantised cases can run.
@kernel
def QuantizeLinear(
    x: T, scale: T, zero: T | None = None, *, axis: int = 1, block_size: int = 0, output_dtype: DType | int = 0
) -> T:
    stated = torch_dtype(output_dtype) if isinstance(output_dtype, DType) else torch.uint8
    dtype = stated if zero is None else zero.dtype
    need(x.dtype == scale.dtype == torch.float32 and not dtype.is_floating_point, "torch quantises float32 to integers")
    steps = torch.round(x / _along(x, scale, axis, block_size)).nan_to_num(0)
    if zero is not None:
        steps = steps + _along(x, zero.float(), axis, block_size)
    return steps.clamp(torch.iinfo(dtype).min, torch.iinfo(dtype).max).to(dtype)


@kernel
def DequantizeLinear(x: T, scale: T, zero: T | None = None, *, axis: int = 1, block_size: int = 0) -> T:
    need(scale.dtype == torch.float32, "torch dequantises to float32")
    steps = x.float() if zero is None else x.float() - _along(x, zero.float(), axis, block_size)
    return steps * _along(x, scale, axis, block_size)
