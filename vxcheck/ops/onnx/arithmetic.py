"""Arithmetic with broadcasting."""

from __future__ import annotations

from functools import partial

import numpy as np

from vxcheck.errors import Rejected, require
from vxcheck.ops import accumulate
from vxcheck.ops.call import Call
from vxcheck.ops.declare import op
from vxcheck.ops.draw import Draw, Sample, elementwise
from vxcheck.ops.rules import correctly_rounded, pointwise, ulps
from vxcheck.ops.signature import Numeric
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor


def broadcast(*operands: Array) -> None:
    try:
        np.broadcast_shapes(*(x.shape for x in operands))
    except ValueError:
        raise Rejected("shapes " + " and ".join(str(list(x.shape)) for x in operands) + " do not broadcast") from None


binary = partial(op, error=correctly_rounded, draw=elementwise(2), since=7, outputs="C")


@binary(accumulate=accumulate.addition)
def Add(A: Numeric, B: Numeric) -> Array:
    """A + B. Integers wrap."""
    broadcast(A, B)
    return A + B


@binary(accumulate=accumulate.subtraction)
def Sub(A: Numeric, B: Numeric) -> Array:
    """A - B. Integers wrap."""
    broadcast(A, B)
    return A - B


@binary(accumulate=accumulate.product)
def Mul(A: Numeric, B: Numeric) -> Array:
    """A * B. Integers wrap."""
    broadcast(A, B)
    return A * B


def _quotient_loss(call: Call) -> Array:
    # Many kernels multiply by a rounded reciprocal.
    loss = ulps(call, 2)
    if 1 in call.inexact:
        low, high = call.operand(1).span()
        loss = np.where((low < high) & (low <= 0) & (high >= 0), np.inf, loss)
    return loss


def draw_division(d: Draw) -> Sample:
    a, b = elementwise(2)(d).inputs
    assert a is not None and b is not None
    if b.dtype.is_integer:
        # x86 traps on a zero divisor, and on the minimum over -1.
        unsafe = (b.data == 0) | (b.data.astype(np.int64) == -1)
        b = Tensor(np.where(unsafe, b.data.dtype.type(3), b.data))
    return Sample([a, b])


@op(error=pointwise(_quotient_loss), draw=draw_division, since=7, outputs="C")
def Div(A: Numeric, B: Numeric) -> Array:
    """A / B. Integers round toward zero, and their divisor cannot be zero."""
    broadcast(A, B)
    if A.dtype.kind == "f":
        return A / B
    require(B.all() or not A.size, "an integer divisor cannot be zero")
    return (A - np.fmod(A, B)) // B
