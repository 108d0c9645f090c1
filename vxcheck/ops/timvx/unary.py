"""Functions of one tensor, activations and conversions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

from vxcheck.errors import require
from vxcheck.ir.call import Call
from vxcheck.ir.declare import composite
from vxcheck.ir.draw import Draw, Drawer, Sample
from vxcheck.ir.signature import EVERY, Axis
from vxcheck.ir.split import by_element
from vxcheck.ir.value import Value
from vxcheck.ops.timvx.elementwise import scaled
from vxcheck.ops.timvx.family import Data, Number, draw_float, draw_number, moving, real, saturated, whole, widened
from vxcheck.ops.timvx.whcn import shown
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import BOOL
from vxcheck.tensor.tensor import TensorType


def _one(low: float | None = None, high: float | None = None, **attrs: Sequence[Any]) -> Drawer:
    def draw(d: Draw) -> Sample:
        x = d.tensor(d.shape(1), draw_number(d) if d.flag(0.3) else draw_float(d), low, high, special=True)
        return Sample([x], {name: d.choice(values) for name, values in attrs.items()})

    return draw


function = real(_one(), split=by_element)
exact_function = whole(_one(), split=by_element)


@exact_function
def Abs(ops: Builder, x: Number) -> Value:
    """|x|."""
    return ops.Abs(x)


@exact_function
def Neg(ops: Builder, x: Number) -> Value:
    """-x."""
    return ops.Neg(x)


@exact_function
def Sign(ops: Builder, x: Number) -> Value:
    """-1, 0 or 1."""
    return ops.Sign(x)


@exact_function
def Square(ops: Builder, x: Number) -> Value:
    """x * x."""
    return ops.Mul(x, x)


@exact_function
def Floor(ops: Builder, x: Number) -> Value:
    """The largest whole number not above x."""
    return ops.Floor(x) if x.dtype.is_float else x


@exact_function
def Ceil(ops: Builder, x: Number) -> Value:
    """The smallest whole number not below x."""
    return ops.Ceil(x) if x.dtype.is_float else x


@exact_function
def Round(ops: Builder, x: Number) -> Value:
    """The nearest whole number. Ties go to even."""
    return ops.Round(x) if x.dtype.is_float else x


@function
def Rcp(ops: Builder, x: Number) -> Value:
    """1 / x."""
    return ops.Reciprocal(x)


@real(_one(0), split=by_element)
def Sqrt(ops: Builder, x: Number) -> Value:
    """The square root."""
    return ops.Sqrt(x)


@real(_one(0), split=by_element)
def Rsqrt(ops: Builder, x: Number) -> Value:
    """1 / sqrt(x)."""
    return ops.Reciprocal(ops.Sqrt(x))


@function
def Exp(ops: Builder, x: Number) -> Value:
    """e to the power x."""
    return ops.Exp(x)


@real(_one(0), split=by_element)
def Log(ops: Builder, x: Number) -> Value:
    """The natural logarithm."""
    return ops.Log(x)


@function
def Sin(ops: Builder, x: Number) -> Value:
    """The sine."""
    return ops.Sin(x)


@function
def Cos(ops: Builder, x: Number) -> Value:
    """The cosine."""
    return ops.Cos(x)


@function
def Tan(ops: Builder, x: Number) -> Value:
    """The tangent."""
    return ops.Tan(x)


@function
def Erf(ops: Builder, x: Number) -> Value:
    """The error function."""
    return ops.Erf(x)


@function
def Tanh(ops: Builder, x: Number) -> Value:
    """The hyperbolic tangent."""
    return ops.Tanh(x)


@exact_function
def Relu(ops: Builder, x: Number) -> Value:
    """max(x, 0)."""
    return ops.Relu(x) if x.dtype.is_float else ops.Max(x, 0)


@exact_function
def Relu1(ops: Builder, x: Number) -> Value:
    """x clamped to [-1, 1]."""
    return ops.Clip(x, -1, 1)


@exact_function
def Relu6(ops: Builder, x: Number) -> Value:
    """x clamped to [0, 6]."""
    return ops.Clip(x, 0, 6)


@real(_one(min=[0.0, -2.5, -1.0], max=[6.0, 0.75, 3.0]), split=by_element)
def Clip(ops: Builder, x: Number, *, min: float, max: float) -> Value:
    """x clamped to [min, max], which are real values."""
    require(min <= max, f"min cannot be above max, as {min} is above {max}")
    return ops.Clip(x, min, max)


@real(_one(alpha=[0.5, 0.01, 2.0]), split=by_element)
def LeakyRelu(ops: Builder, x: Number, *, alpha: float) -> Value:
    """x where it is positive, else alpha * x."""
    return ops.LeakyRelu(x, alpha=alpha)


def _draw_prelu(d: Draw) -> Sample:
    shape, dtype = d.shape(1), draw_float(d)
    return Sample([d.tensor(shape, dtype), d.tensor(d.broadcastable(shape) or (1,), dtype)])


@real(_draw_prelu)
def Prelu(ops: Builder, x: Number, alpha: Number, *, axis: Axis = 0) -> Value:
    """x where it is positive, else alpha * x. alpha broadcasts, so a vector lies along W. TIM-VX ignores `axis`."""
    fits = alpha.ndim <= x.ndim and all(n in (1, size) for n, size in zip(shown(alpha), shown(x)))
    require(fits, f"alpha {shown(alpha)} does not broadcast to {shown(x)}; a slope for each channel is [1, 1, C]")
    return ops.PRelu(x, alpha)


@real(_one(a=[2.0, -0.3], b=[None, 1.5]), split=by_element)
def Linear(ops: Builder, x: Number, *, a: float, b: float = 0.0) -> Value:
    """a * x + b."""
    return ops.Add(scaled(ops, x, a), b) if b else scaled(ops, x, a)


@real(_one(ratio=[0.5, 0.3]), split=by_element)
def Dropout(ops: Builder, x: Number, *, ratio: float) -> Value:
    """ratio * x. TIM-VX runs only inference, and drops nothing."""
    return scaled(ops, x, ratio)


@function
def Sigmoid(ops: Builder, x: Number) -> Value:
    """1 / (1 + exp(-x))."""
    return ops.Sigmoid(x)


@real(_one(alpha=[0.2, 0.3], beta=[0.5, 0.6]), split=by_element)
def HardSigmoid(ops: Builder, x: Number, *, alpha: float, beta: float) -> Value:
    """alpha * x + beta, clamped to [0, 1]."""
    return ops.HardSigmoid(x, alpha=alpha, beta=beta)


@function
def Swish(ops: Builder, x: Number) -> Value:
    """x * sigmoid(x)."""
    return ops.Mul(x, ops.Sigmoid(x))


@function
def HardSwish(ops: Builder, x: Number) -> Value:
    """x * clamp(x / 6 + 0.5, 0, 1)."""
    return ops.HardSwish(x)


@function
def Mish(ops: Builder, x: Number) -> Value:
    """x * tanh(log(1 + exp(x)))."""
    return ops.Mish(x)


@function
def SoftRelu(ops: Builder, x: Number) -> Value:
    """log(1 + exp(x)), also known as softplus."""
    return ops.Softplus(x)


@function
def SoftSign(ops: Builder, x: Number) -> Value:
    """x / (1 + |x|)."""
    return ops.Softsign(x)


@real(_one(approximate=[None, False]), split=by_element)
def Gelu(ops: Builder, x: Number, *, approximate: bool = True) -> Value:
    """x times the normal distribution function of x. The default is the tanh form, where ONNX's is the erf form."""
    return ops.Gelu(x, approximate="tanh" if approximate else "none")


@real(_one(alpha=[None, 0.5]), split=by_element)
def Elu(ops: Builder, x: Number, *, alpha: float = 1.0) -> Value:
    """x where it is positive, else alpha * (exp(x) - 1)."""
    return ops.Elu(x, alpha=alpha)


@real(_one(alpha=[None, 0.5], gamma=[None, 2.0]), split=by_element)
def Selu(ops: Builder, x: Number, *, alpha: float = 1.67326, gamma: float = 1.0507) -> Value:
    """gamma * Elu(x). The defaults have fewer digits than ONNX's."""
    return ops.Selu(x, alpha=alpha, gamma=gamma)


@real(_one(alpha=[1.0, 1.3, 0.5]), split=by_element)
def Celu(ops: Builder, x: Number, *, alpha: float) -> Value:
    """x where it is positive, else alpha * (exp(x / alpha) - 1)."""
    return ops.Celu(widened(ops, x), alpha=alpha)


def _draw_conversion(d: Draw) -> Sample:
    x = d.tensor(d.shape(1), draw_number(d), special=True)
    return Sample([x], declared=[TensorType(BOOL if d.flag(0.05) else draw_number(d))])


@moving(_draw_conversion)
def DataConvert(ops: Builder, x: Data) -> Value:
    """The same real values in the output's dtype and quantisation. They round to nearest and saturate."""
    return x


@composite("timvx", draw=_draw_conversion, stored=True)
def Cast(ops: Builder, x: Annotated[Value, EVERY], *, call: Call) -> Value:
    """The stored values in the output's dtype. They are truncated and saturate, and `quant` has no effect."""
    declared = call.declared_type()
    return saturated(ops, x, declared.dtype if declared else x.dtype)
