"""Elementwise arithmetic and logic. Broadcasting aligns axis 0, which is NumPy's rule once shapes are reversed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

from vxcheck.errors import require
from vxcheck.ir.call import Call
from vxcheck.ir.draw import Draw, Drawer, Sample
from vxcheck.ir.signature import Flag
from vxcheck.ir.split import by_element
from vxcheck.ir.value import Value
from vxcheck.ops.timvx.family import Data, Number, Truth, as_float, draw_float, draw_number, moving, real, whole
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import BOOL


def _pair(low: float | None = None, high: float | None = None, **attrs: Sequence[Any]) -> Drawer:
    def draw(d: Draw) -> Sample:
        shape, first = d.shape(1), draw_number(d)
        types = (first, draw_number(d) if d.flag(0.15) else first)
        inputs = [d.tensor(d.broadcastable(shape), dtype, low, high, special=True) for dtype in types]
        return Sample(inputs, {name: d.choice(values) for name, values in attrs.items()})

    return draw


def scaled(ops: Builder, x: Value, scale: float) -> Value:
    return x if scale == 1 else ops.Mul(as_float(ops, x), scale)


@whole(_pair(), split=by_element)
def Add(ops: Builder, a: Number, b: Number) -> Value:
    """a + b."""
    return ops.Add(a, b)


@whole(_pair(), split=by_element)
def Sub(ops: Builder, a: Number, b: Number) -> Value:
    """a - b."""
    return ops.Sub(a, b)


@whole(_pair(scale=[None, 0.5, 3.0]), split=by_element)
def Multiply(ops: Builder, a: Number, b: Number, *, scale: float = 1.0) -> Value:
    """scale * a * b."""
    return scaled(ops, ops.Mul(a, b), scale)


@real(_pair(scale=[None, 0.5, 3.0]), split=by_element)
def Div(ops: Builder, a: Number, b: Number, *, scale: float = 1.0) -> Value:
    """scale * a / b. A positive value over zero is +inf, which saturates in an integer output.

    The quotient of plain integers is rounded to nearest, where ONNX truncates it.
    """
    return scaled(ops, ops.Div(a, b), scale)


@real(_pair(), split=by_element)
def FloorDiv(ops: Builder, a: Number, b: Number) -> Value:
    """The floor of the real quotient a / b. A zero divisor gives an infinity, as for Div."""
    quotient = ops.Div(a, b)
    # Div may lose an ULP, and Floor alone would then let 6 // 2 be 2.
    divides = ops.Equal(ops.Mod(a, b, fmod=1), 0.0)
    return ops.Where(divides, ops.Round(quotient), ops.Floor(quotient))


def _draw_mod(d: Draw) -> Sample:
    shape, dtype = d.shape(1), draw_number(d)
    low, high = (-9, -1) if dtype.min < 0 and d.flag() else (1, 9)
    return Sample([d.tensor(shape, dtype), d.tensor(d.broadcastable(shape), dtype, low, high)], d.options("fmod"))


@whole(_draw_mod, split=by_element)
def Mod(ops: Builder, a: Number, b: Number, *, fmod: Flag = 0, call: Call) -> Value:
    """The remainder of a / b, with the sign of a. With `fmod: 0`, a plain or quantised integer has the sign of b."""
    remainder, declared = ops.Mod(a, b, fmod=1 if a.dtype.is_float else fmod), call.declared_type()
    if fmod or not (declared and declared.quant):
        return remainder
    return ops.Where(ops.Less(ops.Mul(remainder, b), 0.0), ops.Add(remainder, b), remainder)


def _draw_pow(d: Draw) -> Sample:
    shape, dtype = d.shape(1), draw_float(d)
    return Sample([d.tensor(shape, dtype, d.choice([0, -4]), 6), d.tensor(d.broadcastable(shape), dtype, -3, 3)])


@real(_draw_pow, split=by_element)
def Pow(ops: Builder, a: Number, b: Number) -> Value:
    """a to the power b."""
    return ops.Pow(a, b)


@whole(_pair(), split=by_element)
def Minimum(ops: Builder, a: Number, b: Number) -> Value:
    """The smaller of a and b."""
    return ops.Min(a, b)


@whole(_pair(), split=by_element)
def Maximum(ops: Builder, a: Number, b: Number) -> Value:
    """The larger of a and b."""
    return ops.Max(a, b)


def _draw_terms(d: Draw) -> Sample:
    shape, dtype, count = d.shape(1), draw_number(d), d.integer(2, 5)
    return Sample([d.tensor(shape, dtype) for _ in range(count)], {"num_inputs": count})


def require_count(name: str, stated: int | None, inputs: Sequence[Value | None]) -> None:
    require(all(inputs), "no input can be skipped")
    require(stated in (None, len(inputs)), f"{name} is {stated}, but there are {len(inputs)} inputs")


@whole(_draw_terms, split=by_element)
def AddN(ops: Builder, *inputs: Number, num_inputs: int | None = None) -> Value:
    """The sum of the inputs. `num_inputs` only repeats their number."""
    require_count("num_inputs", num_inputs, inputs)
    return ops.Sum(*inputs) if inputs[0].dtype.is_float else reduce(ops.Add, inputs)


comparison = whole(_pair(), split=by_element)


@comparison
def Equal(ops: Builder, a: Data, b: Data) -> Value:
    """a == b, as bool."""
    return ops.Equal(a, b)


@comparison
def NotEqual(ops: Builder, a: Data, b: Data) -> Value:
    """a != b, as bool."""
    return ops.Not(ops.Equal(a, b))


@comparison
def Less(ops: Builder, a: Data, b: Data) -> Value:
    """a < b, as bool."""
    return ops.Less(a, b)


@comparison
def LessOrEqual(ops: Builder, a: Data, b: Data) -> Value:
    """a <= b, as bool."""
    return ops.LessOrEqual(a, b)


@comparison
def Greater(ops: Builder, a: Data, b: Data) -> Value:
    """a > b, as bool."""
    return ops.Greater(a, b)


@comparison
def GreaterOrEqual(ops: Builder, a: Data, b: Data) -> Value:
    """a >= b, as bool."""
    return ops.GreaterOrEqual(a, b)


def _draw_truths(d: Draw) -> Sample:
    shape = d.shape(1)
    return Sample([d.tensor(d.broadcastable(shape), BOOL) for _ in d.op.operands])


logical = moving(_draw_truths)


@logical
def LogicalAnd(ops: Builder, a: Truth, b: Truth) -> Value:
    """a and b."""
    return ops.And(a, b)


@logical
def LogicalOr(ops: Builder, a: Truth, b: Truth) -> Value:
    """a or b."""
    return ops.Or(a, b)


@logical
def LogicalNot(ops: Builder, x: Truth) -> Value:
    """not x."""
    return ops.Not(x)


def _draw_select(d: Draw) -> Sample:
    shape, dtype = d.shape(1), draw_number(d)
    return Sample([d.tensor(d.broadcastable(shape), each) for each in (BOOL, dtype, dtype)])


@whole(_draw_select)
def Select(ops: Builder, condition: Truth, a: Data, b: Data) -> Value:
    """a where the condition holds, else b. All three broadcast."""
    return ops.Where(condition, a, b)
