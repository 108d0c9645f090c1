"""Comparisons, boolean and bitwise ops, and selection."""

from __future__ import annotations

from functools import partial
from typing import Annotated, Literal

import numpy as np

from vxcheck.bounds.rules import corners, exact, first, hull, opened
from vxcheck.bounds.sums import merely_rounded
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample, elementwise
from vxcheck.ir.signature import UNSIGNED, Anything, Bool, Integer, Numeric
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound
from vxcheck.ops.onnx.arithmetic import broadcast
from vxcheck.tensor.dtypes import BOOL, FLOAT32, Array
from vxcheck.tensor.tensor import Tensor

Unsigned = Annotated[Array, UNSIGNED]
Direction = Literal["LEFT", "RIGHT"]


def _comparison_error(call: Call) -> Loss:
    """Exact, but either answer passes where the limits of inexact operands overlap."""
    if not call.inexact:
        return None
    if all(merely_rounded(call, position) for position in call.inexact):
        # Equal values round alike, so a tie stays a tie.
        return hull([call.result, call.rerun([FLOAT32.round(x) for x in call.inputs])[0]])
    if call.op.name != "Equal":
        return first(corners(call))
    (a_low, a_high), (b_low, b_high) = (call.operand(position).span() for position in (0, 1))
    return Bound((a_low == b_high) & (a_high == b_low), (a_low <= b_high) & (b_low <= a_high))


def _draw_comparison(d: Draw) -> Sample:
    a, b = elementwise(2)(d).inputs
    assert a is not None and b is not None
    if a.shape == b.shape:
        b = Tensor(np.where(d.tensor(a.shape, BOOL).data, a.data, b.data))
    return Sample([a, b])


def _bitwise_error(call: Call) -> Loss:
    """Exact; open where an operand is inexact."""
    spans = (call.operand(position).span() for position in call.inexact)
    return opened(call, None, np.any(np.broadcast_arrays(False, *(low < high for low, high in spans)), 0))


comparison = partial(op, error=_comparison_error, draw=_draw_comparison, outputs="C", lossless=True)
logical = op(error=corners, draw=elementwise(2), since=7, outputs="C")
bitwise = op(error=_bitwise_error, draw=elementwise(2), since=18, outputs="C")


@comparison(since=7)
def Equal(A: Anything, B: Anything) -> Array:
    """A == B. NaN equals nothing, and 0 equals -0."""
    broadcast(A, B)
    return A == B


@comparison(since=7, traits=Trait.ORDERED)
def Greater(A: Numeric, B: Numeric) -> Array:
    """A > B."""
    broadcast(A, B)
    return A > B


@comparison(since=12, traits=Trait.ORDERED)
def GreaterOrEqual(A: Numeric, B: Numeric) -> Array:
    """A >= B."""
    broadcast(A, B)
    return A >= B


@comparison(since=7, traits=Trait.ORDERED)
def Less(A: Numeric, B: Numeric) -> Array:
    """A < B."""
    broadcast(A, B)
    return A < B


@comparison(since=12, traits=Trait.ORDERED)
def LessOrEqual(A: Numeric, B: Numeric) -> Array:
    """A <= B."""
    broadcast(A, B)
    return A <= B


@logical
def And(A: Bool, B: Bool) -> Array:
    """Whether both are true."""
    broadcast(A, B)
    return A & B


@logical
def Or(A: Bool, B: Bool) -> Array:
    """Whether either is true."""
    broadcast(A, B)
    return A | B


@logical
def Xor(A: Bool, B: Bool) -> Array:
    """Whether just one is true."""
    broadcast(A, B)
    return A ^ B


@op(error=corners, draw=elementwise())
def Not(X: Bool) -> Array:
    """Whether X is false."""
    return ~X


@bitwise
def BitwiseAnd(A: Integer, B: Integer) -> Array:
    """The bits set in both."""
    broadcast(A, B)
    return A & B


@bitwise
def BitwiseOr(A: Integer, B: Integer) -> Array:
    """The bits set in either."""
    broadcast(A, B)
    return A | B


@bitwise
def BitwiseXor(A: Integer, B: Integer) -> Array:
    """The bits set in just one."""
    broadcast(A, B)
    return A ^ B


@op(error=corners, draw=elementwise(), since=18)
def BitwiseNot(X: Integer) -> Array:
    """Every bit flipped."""
    return ~X


def _shift_error(call: Call) -> Loss:
    """Exact. Before opset 28, a shift by the type's width or more is open."""
    loss = first(corners(call)) if call.attrs["direction"] == "RIGHT" else _bitwise_error(call)
    return loss if call.op.since >= 28 else opened(call, loss, call.inputs[1] >= call.dtype.bits)


def _draw_shift(d: Draw) -> Sample:
    dtype, shape = d.dtype(), d.shape(empty=True)
    beyond = 2 if d.op.since >= 28 and d.flag(0.3) else 0
    x = d.tensor(d.broadcastable(shape), dtype, dtype.min, dtype.max)
    y = d.tensor(d.broadcastable(shape), dtype, max(dtype.min, -beyond), dtype.bits - 1 + beyond)
    return Sample([x, y], d.options("direction"))


@op(error=_shift_error, draw=_draw_shift, since=28, outputs="Z", traits=Trait.ORDERED)
def BitShift(X: Integer, Y: Integer, *, direction: Direction) -> Array:
    """X shifted by Y bits; to the right it keeps its sign. A Y outside the type's width shifts every bit out."""
    broadcast(X, Y)
    # NumPy defines shifts out of range in just this way.
    return X << Y if direction == "LEFT" else X >> Y


@op(error=_shift_error, draw=_draw_shift, since=11, outputs="Z", traits=Trait.ORDERED)
def BitShift_11(X: Unsigned, Y: Unsigned, *, direction: Direction) -> Array:
    """X shifted by Y bits."""
    return BitShift(X, Y, direction=direction)


def _choice_error(call: Call) -> Loss:
    """Exact; where an inexact condition may be either, so may the result."""
    if 0 not in call.inexact:
        return first(exact(call))
    conditions, x, y = (call.operand(position).span() for position in range(3))
    one, other = ((np.where(c, x[0], y[0]), np.where(c, x[1], y[1])) for c in conditions)
    return Bound(*one, (other,))


def _draw_where(d: Draw) -> Sample:
    dtype, shape = d.dtype(1), d.shape(empty=True)
    condition = d.tensor(d.broadcastable(shape), BOOL)
    return Sample([condition, *(d.tensor(d.broadcastable(shape), dtype, special=True) for _ in range(2))])


@op(error=_choice_error, draw=_draw_where, since=9, outputs="output", lossless=True, traits=Trait.MOVES | Trait.ORDERED)
def Where(condition: Bool, X: Anything, Y: Anything) -> Array:
    """X where the condition holds, else Y."""
    broadcast(condition, X, Y)
    return np.where(condition, X, Y)
