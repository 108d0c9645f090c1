"""Reductions, searches and scans. A list of axes may be unsorted, and may repeat one."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from vxcheck.errors import require
from vxcheck.ir.draw import Draw, Drawer, Sample
from vxcheck.ir.signature import Axis, Flag, Ints
from vxcheck.ir.value import Value
from vxcheck.ops.timvx.family import Number, Truth, draw_float, draw_number, moving, real, whole, widened
from vxcheck.ops.timvx.slicing import Reverse
from vxcheck.ops.timvx.whcn import axes_of, axis_of, draw_axis
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import BOOL, INT32, DType


def _reduce(step: Callable[..., Value], x: Value, axes: Sequence[int], keep_dims: bool) -> Value:
    require(axes, "the list of axes cannot be empty")
    return step(x, axes_of(axes, x.ndim), keepdims=int(keep_dims))


def _reductions(dtype: Callable[[Draw], DType], name: str = "axis", elements: int = 1200) -> Drawer:
    def draw(d: Draw) -> Sample:
        shape = d.shape(1, elements=elements)
        axes = [d.axis(len(shape)) for _ in range(d.integer(1, len(shape)))]
        return Sample([d.tensor(shape, dtype(d))], {name: axes} | d.options("keep_dims"))

    return draw


@whole(_reductions(draw_number))
def ReduceSum(ops: Builder, x: Number, *, axis: Ints, keep_dims: bool = False) -> Value:
    """The sum over the listed axes."""
    return _reduce(ops.ReduceSum, x, axis, keep_dims)


@real(_reductions(draw_number))
def ReduceMean(ops: Builder, x: Number, *, axis: Ints, keep_dims: bool = False) -> Value:
    """The mean over the listed axes."""
    return _reduce(ops.ReduceMean, x, axis, keep_dims)


@real(_reductions(draw_float, elements=24))
def ReduceProd(ops: Builder, x: Number, *, axis: Ints, keep_dims: bool = False) -> Value:
    """The product over the listed axes."""
    return _reduce(ops.ReduceProd, x, axis, keep_dims)


@whole(_reductions(draw_number))
def ReduceMax(ops: Builder, x: Number, *, axis: Ints, keep_dims: bool = False) -> Value:
    """The maximum over the listed axes."""
    return _reduce(ops.ReduceMax, x, axis, keep_dims)


@whole(_reductions(draw_number))
def ReduceMin(ops: Builder, x: Number, *, axis: Ints, keep_dims: bool = False) -> Value:
    """The minimum over the listed axes."""
    return _reduce(ops.ReduceMin, x, axis, keep_dims)


@moving(_reductions(lambda d: BOOL, elements=24))
def ReduceAll(ops: Builder, x: Truth, *, axis: Ints, keep_dims: bool = False) -> Value:
    """Whether every element over the listed axes is true."""
    return ops.Cast(_reduce(ops.ReduceMin, ops.Cast(x, to=INT32), axis, keep_dims), to=BOOL)


@moving(_reductions(lambda d: BOOL, elements=24))
def ReduceAny(ops: Builder, x: Truth, *, axis: Ints, keep_dims: bool = False) -> Value:
    """Whether some element over the listed axes is true."""
    return ops.Cast(_reduce(ops.ReduceMax, ops.Cast(x, to=INT32), axis, keep_dims), to=BOOL)


@real(_reductions(draw_float, "axes"), outputs="mean variance")
def Moments(ops: Builder, x: Number, *, axes: Ints, keep_dims: bool = False) -> list[Value]:
    """The mean and the biased variance over the listed axes."""
    x = widened(ops, x)
    mean = _reduce(ops.ReduceMean, x, axes, True)
    deviation = ops.Sub(x, mean)
    variance = _reduce(ops.ReduceMean, ops.Mul(deviation, deviation), axes, keep_dims)
    return [mean if keep_dims else ops.Squeeze(mean, axes_of(axes, x.ndim)), variance]


def _draw_along(d: Draw) -> Sample:
    shape = d.shape(1)
    axis, at = draw_axis(d, shape)
    attrs = d.options(*(name for name in ("exclusive", "reverse") if name in d.op.attributes))
    if "k" in d.op.attributes:
        attrs["k"] = d.integer(1, shape[at])
    return Sample([d.tensor(shape, draw_number(d))], attrs | {"axis": axis})


@whole(_draw_along)
def ArgMax(ops: Builder, x: Number, *, axis: Axis) -> Value:
    """The int32 index of the first maximum along `axis`, which is dropped."""
    return ops.Cast(ops.ArgMax(x, axis=axis_of(axis, x.ndim), keepdims=0), to=INT32)


@whole(_draw_along)
def ArgMin(ops: Builder, x: Number, *, axis: Axis) -> Value:
    """The int32 index of the first minimum along `axis`, which is dropped."""
    return ops.Cast(ops.ArgMin(x, axis=axis_of(axis, x.ndim), keepdims=0), to=INT32)


@whole(_draw_along, outputs="values indices")
def Topk(ops: Builder, x: Number, *, k: int, axis: Axis = 0) -> list[Value]:
    """The k largest values along `axis`, the largest first, and their int32 indices. At a tie the later comes first."""
    at = axis_of(axis, x.ndim)
    values, indices = ops.TopK(Reverse(ops, x, axis=(axis,)), [k], axis=at)
    return [values, ops.Cast(ops.Sub(x.shape[at] - 1, indices), to=INT32)]


@whole(_draw_along)
def CumSum(ops: Builder, x: Number, *, axis: Axis = 0, exclusive: Flag = 0, reverse: Flag = 0) -> Value:
    """The running sum along `axis`. `exclusive` leaves each element out of its own sum; `reverse` starts at the end."""
    return ops.CumSum(x, axis_of(axis, x.ndim), exclusive=exclusive, reverse=reverse)
