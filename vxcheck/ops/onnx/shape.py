"""Ops that read or change a tensor's shape and keep its elements in order."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from vxcheck.bounds.rules import exact
from vxcheck.errors import require
from vxcheck.ir.call import Call
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import allocatable, axes_of, vector
from vxcheck.ir.signature import Anything, Axis, Flag, Index, Ints
from vxcheck.ir.traits import Trait
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor

moving = partial(op, error=exact, lossless=True, traits=Trait.MOVES)


def any_tensor(d: Draw, shape: Sequence[int]) -> Tensor:
    """Data to be moved: any dtype, any values."""
    return d.tensor(shape, d.dtype(), special=True)


def some_axes(d: Draw, rank: int, count: int) -> list[int]:
    """Distinct axes in any order, counted from either end."""
    return [axis - rank * d.flag(0.3) for axis in d.permutation(rank)[:count]]


def certain(call: Call) -> None:
    """Exact, whatever error the operands carry: their values are not read."""


def draw_tensor(d: Draw) -> Sample:
    return Sample([any_tensor(d, d.shape(empty=True))])


@moving(draw=draw_tensor, outputs="output", traits=Trait.MOVES | Trait.KEEPS_ORDER)
def Identity(input: Anything) -> Array:
    """A copy of the input."""
    return input


def _draw_shape(d: Draw) -> Sample:
    ends = {name: d.integer(0, 5) * d.choice((1, -1)) for name in ("start", "end") if d.flag()}
    return Sample(draw_tensor(d).inputs, ends)


@op(error=certain, lossless=True, draw=_draw_shape, outputs="shape", added={"start": 15, "end": 15})
def Shape(data: Anything, *, start: int = 0, end: int | None = None) -> Array:
    """The sizes of the axes from `start` up to `end`, which count from either end and are clamped."""
    return np.array(data.shape[start:end], np.int64)


@op(error=certain, lossless=True, draw=draw_tensor, outputs="size")
def Size(data: Anything) -> Array:
    """The number of elements."""
    return np.array(data.size, np.int64)


def _draw_reshape(d: Draw) -> Sample:
    shape = d.shape(empty=True)
    target = [shape[axis] for axis in d.permutation(len(shape))]
    if len(target) > 1 and d.flag():
        target[:2] = [target[0] * target[1]]
    if d.flag(0.3):
        target.insert(d.integer(0, len(target)), 1)
    allowzero = 1 if 0 in shape else d.choice((None, 0, 1))
    if not allowzero:
        target = [0 if shape[i : i + 1] == (n,) and d.flag() else n for i, n in enumerate(target)]
    if target and 0 not in shape and d.flag():
        target[d.integer(0, len(target) - 1)] = -1
    return Sample([any_tensor(d, shape), d.given(target)], {"allowzero": allowzero})


@moving(
    draw=_draw_reshape, since=5, outputs="reshaped", added={"allowzero": 14}, traits=Trait.MOVES | Trait.KEEPS_ORDER
)
def Reshape(data: Anything, shape: Index, *, allowzero: Flag = 0) -> Array:
    """The same elements in another shape. One size may be -1; a 0 copies the input's size, unless `allowzero`."""
    sizes = stated = vector(shape, "shape")
    require(min(sizes, default=0) >= -1 and sizes.count(-1) <= 1, f"only one size may be negative, -1; not {sizes}")
    if not allowzero:
        require(0 not in sizes[data.ndim :], f"a 0 in {sizes} has no size to copy from shape {list(data.shape)}")
        sizes = [n or data.shape[i] for i, n in enumerate(sizes)]
    if -1 in sizes:
        require(0 not in sizes, f"-1 cannot be worked out beside a size of 0, as in {sizes}")
        sizes = [data.size // -math.prod(sizes) if n == -1 else n for n in sizes]
    require(math.prod(sizes) == data.size, f"shape {stated} does not hold the input's {data.size} elements")
    return data.reshape(allocatable(sizes, 1))


def _draw_flatten(d: Draw) -> Sample:
    shape = d.shape(empty=True)
    axis = d.integer(0, len(shape)) if d.flag(0.7) or not shape else -d.integer(1, len(shape))
    return Sample([any_tensor(d, shape)], {"axis": None if axis == 1 else axis})


@moving(draw=_draw_flatten, outputs="output", traits=Trait.MOVES | Trait.KEEPS_ORDER)
def Flatten(input: Anything, *, axis: Axis = 1) -> Array:
    """A matrix whose rows are the axes before `axis`, and whose columns are the rest."""
    require(abs(axis) <= input.ndim, f"axis must be in [{-input.ndim}, {input.ndim}], not {axis}")
    return input.reshape(math.prod(input.shape[:axis]), math.prod(input.shape[axis:]))


def _with_axes(d: Draw, data: Tensor, axes: list[int] | None) -> Sample:
    if "axes" in d.op.attributes:
        return Sample([data], {"axes": axes})
    return Sample([data, None if axes is None else d.given(axes)])


def _draw_squeeze(d: Draw) -> Sample:
    shape = list(d.shape(1, 5, empty=True))
    axes = some_axes(d, len(shape), d.integer(1, len(shape)))
    for axis in axes:
        shape[axis] = 1
    return _with_axes(d, any_tensor(d, shape), None if d.flag(0.3) else axes)


def _squeezed(data: Array, axes: Sequence[int] | None) -> Array:
    if axes is None:
        return data.squeeze()
    chosen = tuple(axes_of(axes, data.ndim))
    require(all(data.shape[i] == 1 for i in chosen), f"axes {list(axes)} of {list(data.shape)} must have size 1")
    return data.squeeze(chosen)


@moving(draw=_draw_squeeze, outputs="squeezed", traits=Trait.MOVES | Trait.KEEPS_ORDER)
def Squeeze_11(data: Anything, *, axes: Ints | None = None) -> Array:
    """Removes the given axes of size 1, or all of them."""
    return _squeezed(data, axes)


@moving(draw=_draw_squeeze, since=13, outputs="squeezed", traits=Trait.MOVES | Trait.KEEPS_ORDER)
def Squeeze(data: Anything, axes: Index | None = None) -> Array:
    """Removes the given axes of size 1, or all of them. An empty list of axes removes none."""
    return _squeezed(data, None if axes is None else vector(np.atleast_1d(axes), "axes"))


def _draw_unsqueeze(d: Draw) -> Sample:
    shape, count = d.shape(empty=True), d.integer(1, 3)
    return _with_axes(d, any_tensor(d, shape), some_axes(d, len(shape) + count, count))


def _unsqueezed(data: Array, axes: Sequence[int]) -> Array:
    allocatable([1] * (data.ndim + len(axes)))
    return np.expand_dims(data, tuple(axes_of(axes, data.ndim + len(axes))))


@moving(draw=_draw_unsqueeze, outputs="expanded", traits=Trait.MOVES | Trait.KEEPS_ORDER)
def Unsqueeze_11(data: Anything, *, axes: Ints) -> Array:
    """Inserts axes of size 1, at positions counted in the output."""
    return _unsqueezed(data, axes)


@moving(draw=_draw_unsqueeze, since=13, outputs="expanded", traits=Trait.MOVES | Trait.KEEPS_ORDER)
def Unsqueeze(data: Anything, axes: Index) -> Array:
    """Inserts axes of size 1, at positions counted in the output."""
    return _unsqueezed(data, vector(np.atleast_1d(axes), "axes"))
