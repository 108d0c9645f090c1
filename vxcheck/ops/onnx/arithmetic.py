"""Arithmetic with broadcasting."""

from __future__ import annotations

from functools import partial, reduce
from typing import Annotated, Any

import numpy as np

from vxcheck.bounds.rules import (
    corners,
    correctly_rounded,
    exact,
    first,
    hull,
    narrow,
    one_rounding,
    opened,
    pointwise,
    turning,
    ulps,
    widen,
    working,
)
from vxcheck.bounds.sums import summation
from vxcheck.errors import Rejected, require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample, elementwise
from vxcheck.ir.signature import FLOATS, NUMBERS, Flag, Float, Numeric, types
from vxcheck.ir.split import across, by_element
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound
from vxcheck.reference import accumulate
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor

Base = Annotated[Array, FLOATS | types("int32 int64")]
Exponent = Annotated[Array, NUMBERS.apart()]
_MODEST_QUOTIENT = 1024
"""A margin: up to this quotient, a kernel may compute a remainder as a - trunc(a / b) * b."""
_ROOT_ROUNDINGS = 4
"""A margin, for an integer's fractional power that is computed in floats and truncated."""


def broadcast(*operands: Array) -> None:
    if all(x.shape == operands[0].shape for x in operands):
        return
    try:
        np.broadcast_shapes(*(x.shape for x in operands))
    except ValueError:
        raise Rejected("shapes " + " and ".join(str(list(x.shape)) for x in operands) + " do not broadcast") from None


def broadcast_to(name: str, operand: Array, shape: tuple[int, ...]) -> None:
    """Reject an operand that does not broadcast one way to `shape`."""
    fits = operand.ndim <= len(shape) and all(n in (1, m) for n, m in zip(operand.shape[::-1], shape[::-1]))
    require(fits, f"{name} of shape {list(operand.shape)} must broadcast to {list(shape)}")


binary = partial(op, error=correctly_rounded, draw=elementwise(2), since=7, outputs="C", split=by_element)


@binary(error=pointwise(one_rounding, exact), accumulate=accumulate.addition)
def Add(A: Numeric, B: Numeric) -> Array:
    """A + B. Integers wrap."""
    broadcast(A, B)
    return A + B


@binary(accumulate=accumulate.subtraction, traits=Trait.ORDERED)
def Sub(A: Numeric, B: Numeric) -> Array:
    """A - B. Integers wrap."""
    broadcast(A, B)
    return A - B


@binary(accumulate=accumulate.product, traits=Trait.SCALES)
def Mul(A: Numeric, B: Numeric) -> Array:
    """A * B. Integers wrap."""
    broadcast(A, B)
    return A * B


def may_be_zero(call: Call, position: int) -> Array:
    """Where an inexact operand may lie on either side of zero."""
    if position not in call.inexact:
        return np.zeros((), bool)
    low, high = call.operand(position).span()
    return (low < 0) & (high > 0)


def _quotient_error(call: Call) -> Loss:
    """2 ULP, since many kernels multiply by a rounded reciprocal; open where an inexact divisor may be zero."""
    if not call.dtype.is_float and 1 in call.inexact:
        low, high = call.operand(1).span()
        if (unsafe := (low <= 0) & (high >= 0)).any():
            return opened(call, None, unsafe | (low < high))
    loss = first(corners(call))
    if call.dtype.is_float:
        loss = widen(loss, ulps(call, 2) + narrow(call))
    return opened(call, loss, may_be_zero(call, 1))


def draw_division(d: Draw) -> Sample:
    a, b = elementwise(2)(d).inputs
    assert a is not None and b is not None
    if b.dtype.is_integer:
        # x86 traps on a zero divisor, and on the minimum over -1.
        unsafe = (b.data == 0) | (b.data.astype(np.int64) == -1)
        b = Tensor(np.where(unsafe, b.data.dtype.type(3), b.data))
    return Sample([a, b])


def truncated_quotient(a: Array, b: Array) -> Array:
    return (a - np.fmod(a, b)) // b


@binary(error=_quotient_error, draw=draw_division, traits=Trait.ORDERED | Trait.DIVIDES)
def Div(A: Numeric, B: Numeric) -> Array:
    """A / B. Integers round toward zero, and their divisor cannot be zero."""
    broadcast(A, B)
    if A.dtype.kind == "f":
        return A / B
    require(B.all() or not A.size, "an integer divisor cannot be zero")
    return truncated_quotient(A, B)


def _remainder_error(call: Call) -> Loss:
    """One rounding of quotient times divisor; where inexact operands may change the quotient, any remainder."""
    loss = _remainders(call) if call.inexact else None
    if not call.dtype.is_float:
        return loss
    a, b = map(np.abs, call.inputs)
    # Past a modest quotient that product has lost the remainder, and only an exact method is right.
    # With no remainder, the product is the dividend itself and does not round.
    return widen(
        loss, np.where((a < b) | (call.result == 0), 0, working(call).unit * np.minimum(a, _MODEST_QUOTIENT * b))
    )


def _remainders(call: Call) -> Bound:
    dividends, divisors = (call.operand(i).span() for i in (0, 1))
    whole = np.trunc if call.attrs["fmod"] else np.floor
    quotients = hull([whole(a / b) for a in dividends for b in divisors])
    ends = hull(
        [call.result, *((np.fmod if call.attrs["fmod"] else np.mod)(a, b) for a in dividends for b in divisors)]
    )
    signs = dividends if call.attrs["fmod"] else divisors
    size = np.maximum(*map(np.abs, divisors))
    jumps = quotients.low < quotients.high
    low, high = np.where(signs[0] < 0, -size, 0), np.where(signs[1] > 0, size, 0)
    return Bound(np.where(jumps, low, ends.low), np.where(jumps, high, ends.high), ends.also)


def _draw_mod(d: Draw) -> Sample:
    inputs = draw_division(d).inputs
    assert inputs[0] is not None
    return Sample(inputs, {"fmod": 1} if inputs[0].dtype.is_float and d.op.since < 28 else d.options("fmod"))


@binary(error=_remainder_error, draw=_draw_mod, since=28, traits=Trait.ORDERED | Trait.JUMPS)
def Mod(A: Numeric, B: Numeric, *, fmod: Flag = 0) -> Array:
    """The remainder of A / B, with the sign of B, or of A if `fmod` is 1. An integer divisor cannot be zero."""
    broadcast(A, B)
    require(A.dtype.kind == "f" or B.all() or not A.size, "an integer divisor cannot be zero")
    return np.fmod(A, B) if fmod else np.mod(A, B)


@binary(error=_remainder_error, draw=_draw_mod, since=10, traits=Trait.ORDERED | Trait.JUMPS)
def Mod_10(A: Numeric, B: Numeric, *, fmod: Flag = 0) -> Array:
    """The remainder of A / B, with the sign of B, or of A if `fmod` is 1, as it must be for floats."""
    require(fmod or A.dtype.kind != "f", "fmod must be 1 for floats before opset 28")
    return Mod(A, B, fmod=fmod)


def _power_error(call: Call) -> Loss:
    """4 ULP, and two roundings of y * log(x); an integer power that does not fit its type is open."""
    loss = first(turning(lambda call: (0.0, -0.0))(call))
    x, y = call.inputs
    if call.dtype.is_float:
        exponent = np.nan_to_num(np.abs(np.log(np.abs(call.result))), posinf=0)
        loss = widen(loss, ulps(call, 4) + 2 * working(call).unit * exponent * np.abs(call.result) + narrow(call))
        # Here pow gives a number, and the square root that kernels put in its place gives NaN.
        return opened(call, loss, (x == -np.inf) & (np.abs(y) == 0.5))
    real = np.power(x, y, dtype=np.float64)
    if y.dtype.kind == "f" and loss is None:
        # A root that is a whole number may come out just below it.
        slack = np.where(y == np.floor(y), 0, _ROOT_ROUNDINGS * call.operand(1).dtype.unit)
        loss = hull([call.result, *(np.trunc(real * (1 + sign * slack)).astype(x.dtype) for sign in (-1, 1))])
    return opened(call, loss, ~(np.abs(real) < call.dtype.max))


def _draw_pow(d: Draw) -> Sample:
    dtype, shape = d.dtype(), d.shape(empty=True)
    other = d.dtype(1) if d.op.since >= 12 and d.flag(0.3) else dtype
    low = -3 if dtype.is_float and other.min < 0 else 0
    if d.flag(0.3):
        # Kernels have a path of their own for each of these.
        y = d.given(d.choice([2, 3, 1, 0, *([0.5, -1, -0.5, -2] if low and other.is_float else [])]), other)
    else:
        y = d.tensor(d.broadcastable(shape), other, low, 3)
    if not dtype.is_float:
        return Sample([d.tensor(shape, dtype, 0 if other.is_float else -9, 9), y])
    return Sample([d.tensor(d.broadcastable(shape), dtype, d.choice([0, None]), special=True), y])


@op(error=_power_error, draw=_draw_pow, since=12, outputs="Z", split=by_element, traits=Trait.ORDERED)
def Pow(X: Base, Y: Exponent) -> Array:
    """X to the power Y, in X's type. Integer results round toward zero."""
    broadcast(X, Y)
    if X.dtype.kind == "f":
        if (roots := Y == 0.5).any():
            # NumPy sometimes takes a square root instead, which differs from pow at -inf.
            X = np.where(roots & np.isneginf(X), -X, X)
        return np.power(X, Y)
    Y = Y.astype(np.float64) if Y.dtype.kind == "f" else Y
    negative = Y < 0
    whole = np.abs(Y).astype(np.uint64)
    # A negative power keeps its parity, which is all that matters for 1 and -1.
    power = np.power(X.astype(np.uint64), whole).astype(X.dtype)
    power = np.where(negative & (np.abs(X) != 1), 0, power)
    if Y.dtype.kind == "f":
        return np.where(np.abs(Y) == whole, power, np.power(X, Y).astype(X.dtype))
    return power


@op(error=_power_error, draw=_draw_pow, since=7, outputs="Z", split=by_element, traits=Trait.ORDERED)
def Pow_7(X: Float, Y: Float) -> Array:
    """X to the power Y."""
    return Pow(X, Y)


def _draw_several(d: Draw) -> Sample:
    return elementwise(d.choice([2, 1, 3, 5]))(d)


def _folded(combine: Any, operands: tuple[Array, ...]) -> Array:
    broadcast(*operands)
    return reduce(combine, operands)


@op(error=exact, draw=_draw_several, since=8, outputs="max", lossless=True, traits=Trait.SELECTS | Trait.JOINS)
def Max(*data_0: Numeric) -> Array:
    """The largest of the operands. NaN wins."""
    return _folded(np.maximum, data_0)


@op(error=exact, draw=_draw_several, since=8, outputs="min", lossless=True, traits=Trait.SELECTS | Trait.JOINS)
def Min(*data_0: Numeric) -> Array:
    """The smallest of the operands. NaN wins."""
    return _folded(np.minimum, data_0)


def _total_error(call: Call) -> Loss:
    """The summation bound; a narrow kernel may round after each operand."""
    count = len(call.operands)
    carried = first(exact(call))
    if count == 1 or (count == 2 and call.op.name == "Sum"):
        return widen(carried, 0.0)
    sizes = [np.where(np.isfinite(x), np.abs(x), 0) for x in call.inputs]
    magnitude = call.rerun(sizes)[0]
    loss = summation(call, magnitude, count) + (count - 1) * narrow(call, magnitude)
    return opened(call, widen(carried, loss), reduce(np.add, sizes) > call.dtype.max)


@op(error=_total_error, draw=_draw_several, since=8, outputs="sum", split=by_element, traits=Trait.JOINS)
def Sum(*data_0: Float) -> Array:
    """The sum of the operands."""
    return _folded(np.add, data_0)


@op(error=_total_error, draw=_draw_several, since=8, outputs="mean", split=by_element, traits=Trait.JOINS)
def Mean(*data_0: Float) -> Array:
    """The mean of the operands."""
    return _folded(np.add, data_0) / len(data_0)


def _clip_error(call: Call) -> Loss:
    """Exact. A missing limit may also be the type's largest finite number, as the operator text has it."""
    loss = first(exact(call))
    if not call.dtype.is_float or not np.isinf(call.result).any():
        return loss
    low, high, also = loss if isinstance(loss, Bound) else Bound(call.result, call.result)
    _, below, above = call.inputs
    finite = np.clip(
        call.result, call.dtype.min if below is None else -np.inf, call.dtype.max if above is None else None
    )
    return Bound(low, high, (*also, (finite, finite)))


def _draw_clip(d: Draw) -> Sample:
    dtype = d.dtype()
    x = d.tensor(d.shape(empty=True), dtype, special=True)
    return Sample([x, *(d.tensor((), dtype) if d.flag(0.8) else None for _ in range(2))])


@op(
    error=_clip_error,
    draw=_draw_clip,
    since=11,
    unwidened=True,
    split=lambda call: across(call, (), ()),
    outputs="output",
    traits=Trait.KEEPS_SCALE | Trait.CLAMPS,
)
def Clip(input: Numeric, min: Numeric | None = None, max: Numeric | None = None) -> Array:
    """The input limited to `min` and then to `max`, so `max` wins where they cross. NaN stays NaN."""
    for name, limit in (("min", min), ("max", max)):
        if limit is not None:
            require(limit.size == 1, f"{name} must be a scalar, not of shape {list(limit.shape)}")
    low, high = (None if limit is None else limit.reshape(()) for limit in (min, max))
    return input if low is None and high is None else np.clip(input, low, high)
