"""Functions of one operand."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated

import numpy as np

from vxcheck.bounds.intervals import function_noise
from vxcheck.bounds.rules import (
    EXP_ARGUMENT,
    EXP_REACH,
    corners,
    exact,
    first,
    narrow,
    opened,
    pointwise,
    turning,
    ulps,
    working,
)
from vxcheck.ir.call import Call, Loss, Rule
from vxcheck.ir.declare import POSITIVE, UNIT, op
from vxcheck.ir.draw import Draw, Drawer, Sample, elementwise
from vxcheck.ir.signature import FLOATS, SIGNED, Flag, Float, Numeric
from vxcheck.ir.split import by_element
from vxcheck.ir.traits import Trait
from vxcheck.ops.onnx.arithmetic import may_be_zero
from vxcheck.reference.integer_kernel import borrowed
from vxcheck.tensor.dtypes import Array

Signed = Annotated[Array, FLOATS | SIGNED]
_UNDERFLOW = 256
"""A margin, in least normal numbers, for a polynomial whose terms underflow."""


def at(*points: float) -> Rule:
    """What a function that turns, jumps or ends at these points carries from an inexact operand."""
    return turning(lambda call: points)


def within(count: float) -> Callable[[Call], Array]:
    def loss(call: Call) -> Array:
        return ulps(call, count) + narrow(call)

    loss.__doc__ = f"{count} ULP."
    return loss


def ranged(low: float | None, high: float | None, **attrs: Sequence[object]) -> Drawer:
    """Mostly values from `low` to `high`, where the function is of interest."""
    inside, anywhere = elementwise(1, low, high, **attrs), elementwise(1, None, None, **attrs)
    return lambda d: anywhere(d) if d.flag(0.3) else inside(d)


def _exponential(call: Call) -> Array:
    """3 ULP, and one rounding of the argument, which kernels scale to base 2."""
    size = np.minimum(np.abs(call.inputs[0]), EXP_REACH)
    slope = np.abs(call.result + 1) if call.op.name == "Expm1" else np.abs(call.result)
    return ulps(call, 3) + EXP_ARGUMENT * working(call).unit * size * slope + narrow(call)


def _logarithmic(call: Call) -> Array:
    """4 ULP, and one rounding of an argument near 1."""
    return ulps(call, 4) + working(call).unit + narrow(call)


def _periodic(call: Call) -> Array:
    """4 ULP, and one rounding of the argument once it is reduced to a period."""
    slope = 1 + call.result**2 if call.op.name == "Tan" else 1
    return ulps(call, 4) + working(call).unit * np.minimum(np.abs(call.inputs[0]), 2 * np.pi) * slope + narrow(call)


def polynomial(call: Call) -> Array:
    """8 ULP; near the least normal number, a polynomial's terms may underflow."""
    work = working(call)
    return ulps(call, 8) + _UNDERFLOW * work.tiny * (work.bits >= 32) + narrow(call)


def _crests(offset: float) -> Rule:
    """For a function that turns at `offset` and every half period from it."""

    def points(call: Call) -> list[Array]:
        start = np.ceil((np.maximum(call.operand(0).span()[0], -1e15) - offset) / np.pi)
        return [(start + step) * np.pi + offset for step in (0, 1)]

    return turning(points)


def _between_poles(call: Call) -> Loss:
    loss = first(corners(call))
    if not call.inexact:
        return loss
    low, high = (np.floor(end / np.pi + 0.5) for end in call.operand(0).span())
    return opened(call, loss, low < high)


def _beside_zero(call: Call) -> Loss:
    return opened(call, first(corners(call)), may_be_zero(call, 0))


def _nan_error(call: Call) -> Loss:
    """Exact, unless an inexact operand may be either."""
    bound = call.operand(0).bound
    if bound is None:
        return None
    low, high = bound.hull()
    unsure = (low == -np.inf) & (high == np.inf)
    for end in (bound.low, *(other for other, _ in bound.also)):
        unsure = unsure | (np.isnan(end) != call.result)
    return opened(call, None, unsure)


def _draw_special(d: Draw) -> Sample:
    x = d.tensor(d.shape(empty=True), d.dtype())
    specials = (np.nan, np.inf, -np.inf) if x.dtype.has_inf else (np.nan,)
    for start, value in enumerate(specials):
        x.data.reshape(-1)[start :: d.integer(2, 7)] = value
    return Sample([x], d.options(*d.op.attributes))


anywhere = elementwise()
unary_op = partial(op, split=by_element)
function = partial(unary_op, error=pointwise(within(4)), noise=function_noise(), draw=anywhere, outputs="output")
rounding = partial(op, error=exact, draw=anywhere, lossless=True, traits=Trait.JUMPS)
exponential = partial(function, error=pointwise(_exponential), draw=ranged(-20, 20))


@op(error=at(0), draw=anywhere, since=6, lossless=True, traits=Trait.KEEPS_SCALE)
def Abs(X: Numeric) -> Array:
    """The absolute value. The least signed integer wraps to itself."""
    return np.abs(X)


@op(error=corners, draw=anywhere, since=6, lossless=True, traits=Trait.KEEPS_SCALE)
def Neg(X: Signed) -> Array:
    """-X. The least integer wraps to itself."""
    return -X


def _sign_error(call: Call) -> Loss:
    """Exact. The operator text gives NaN no sign, so it is open."""
    return opened(call, first(exact(call)), np.isnan(call.result))


@unary_op(error=_sign_error, draw=anywhere, since=9, outputs="output", traits=Trait.JUMPS)
def Sign(input: Numeric) -> Array:
    """1, 0 or -1. NaN stays NaN."""
    return np.sign(input)


@rounding(since=6)
def Ceil(X: Float) -> Array:
    """The least whole number that is not below X."""
    return np.ceil(X)


@rounding(since=6)
def Floor(X: Float) -> Array:
    """The greatest whole number that is not above X."""
    return np.floor(X)


@rounding(since=11)
def Round(X: Float) -> Array:
    """The nearest whole number, ties to even."""
    return np.rint(X)


@op(error=_nan_error, draw=_draw_special, since=9, lossless=True)
def IsNaN(X: Float) -> Array:
    """Whether X is NaN."""
    return np.isnan(X)


@op(error=at(0), draw=_draw_special, since=10, lossless=True)
def IsInf(X: Float, *, detect_negative: Flag = 1, detect_positive: Flag = 1) -> Array:
    """Whether X is an infinity of a sign that is asked for."""
    if detect_negative == detect_positive:
        return np.isinf(X) if detect_positive else np.zeros(X.shape, bool)
    return np.equal(X, np.inf if detect_positive else -np.inf)


@unary_op(error=pointwise(within(2), _beside_zero), draw=anywhere, since=6)
def Reciprocal(X: Float) -> Array:
    """1 / X."""
    return 1 / X


@unary_op(error=pointwise(within(1), at(0)), draw=ranged(0, 100), since=6, range=POSITIVE)
def Sqrt(X: Float) -> Array:
    """The square root; NaN below zero."""
    return np.sqrt(X)


@exponential(since=6, range=POSITIVE, integer_kernel=borrowed("tflite.EXP"))
def Exp(input: Float) -> Array:
    """e to the power of the input."""
    return np.exp(input)


@exponential(since=29, range=(-1.0, np.inf))
def Expm1(input: Float) -> Array:
    """exp(x) - 1, accurate near zero."""
    return np.expm1(input)


@function(error=pointwise(_logarithmic, at(0)), draw=ranged(0, 100), since=6)
def Log(input: Float) -> Array:
    """The natural logarithm; NaN below zero."""
    return np.log(input)


@function(error=pointwise(within(4), at(-1)), draw=ranged(-1, 4), since=29)
def Log1p(input: Float) -> Array:
    """log(1 + x), accurate near zero."""
    return np.log1p(input)


@function(error=pointwise(polynomial), since=9, range=UNIT)
def Erf(input: Float) -> Array:
    """The error function."""
    from scipy.special import erf

    return erf(input)


@function(error=pointwise(_periodic, _crests(np.pi / 2)), since=7, range=UNIT)
def Sin(input: Float) -> Array:
    """The sine."""
    return np.sin(input)


@function(error=pointwise(_periodic, _crests(0)), since=7, range=UNIT)
def Cos(input: Float) -> Array:
    """The cosine."""
    return np.cos(input)


@function(error=pointwise(_periodic, _between_poles), since=7)
def Tan(input: Float) -> Array:
    """The tangent."""
    return np.tan(input)


@function(error=pointwise(within(6), at(-1, 1)), draw=ranged(-1, 1), since=7)
def Asin(input: Float) -> Array:
    """The arcsine; NaN outside -1 to 1."""
    return np.arcsin(input)


@function(error=pointwise(within(6), at(-1, 1)), draw=ranged(-1, 1), since=7, range=POSITIVE)
def Acos(input: Float) -> Array:
    """The arccosine; NaN outside -1 to 1."""
    return np.arccos(input)


@function(error=pointwise(within(5)), since=7)
def Atan(input: Float) -> Array:
    """The arctangent."""
    return np.arctan(input)


@exponential(since=9)
def Sinh(input: Float) -> Array:
    """The hyperbolic sine."""
    return np.sinh(input)


@exponential(error=pointwise(_exponential, at(0)), since=9, range=(1.0, np.inf))
def Cosh(input: Float) -> Array:
    """The hyperbolic cosine."""
    return np.cosh(input)


@function(since=9)
def Asinh(input: Float) -> Array:
    """The inverse hyperbolic sine."""
    return np.arcsinh(input)


@function(error=pointwise(within(4), at(1)), draw=ranged(1, 20), since=9, range=POSITIVE)
def Acosh(input: Float) -> Array:
    """The inverse hyperbolic cosine; NaN below 1."""
    return np.arccosh(input)


@function(error=pointwise(within(4), at(-1, 1)), draw=ranged(-1, 1), since=9)
def Atanh(input: Float) -> Array:
    """The inverse hyperbolic tangent; NaN outside -1 to 1."""
    return np.arctanh(input)
