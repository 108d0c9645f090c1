"""Reductions and running sums. The axes are an operand; they may repeat, and an empty list reduces nothing."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import axis_of, scalar
from vxcheck.ir.value import Value
from vxcheck.ops.tflite import draws
from vxcheck.ops.tflite.family import Indices, Number, Truth, builtin
from vxcheck.ops.tflite.scaling import (
    UNSCALED,
    data_type,
    exactly,
    multiplier,
    output_stage,
    requantise,
    scale,
    sum_stage,
    zero_point,
)
from vxcheck.reference.apply import Builder
from vxcheck.reference.integer_kernel import Kernel, Parameters, Site
from vxcheck.tensor.dtypes import BOOL, FLOAT32, INT8, INT32, Array, DType
from vxcheck.tensor.tensor import Tensor

IndexType = Literal["INT32", "INT64"]


def _axes(axis: Array, rank: int) -> list[int]:
    """A scalar has nothing to reduce, whatever the axes say."""
    return sorted({axis_of(each, rank) for each in axis.ravel().tolist()}) if rank else []


def _reduce(step: Callable[..., Value], x: Value, axis: Value, keep_dims: bool) -> Value:
    axes = _axes(axis.data, x.ndim)
    return step(x, axes, keepdims=int(keep_dims), noop_with_empty_axes=None if axes else 1)


def _draw_axes(d: Draw, rank: int) -> Tensor:
    axes = [axis - rank * d.flag(0.2) for axis in d.permutation(rank)[: d.integer(1, rank)]]
    return d.given(axes[0] if len(axes) == 1 and d.flag(0.2) else axes, INT32)


def _prepare_sum(site: Site, mean: bool = False) -> Parameters:
    """For a mean, the count divides the multiplier."""
    x = site.input()
    data_type(x, site.output)
    p = multiplier(scale(x) / scale(site.output))
    if mean:
        count = math.prod(x.shape or ()) // math.prod(site.output.shape or ())
        shift = min(count.bit_length() - 1, 32, 31 + int(p["shift"]))
        p = {"multiplier": (p["multiplier"] << shift) // count, "shift": p["shift"] - shift}
    return {"input_offset": -zero_point(x), **p, **output_stage(site)}


def _run_sum(site: Site, p: Parameters, x: Array, axis: Array) -> Array:
    return requantise(np.sum(x + p["input_offset"], tuple(_axes(axis, x.ndim)), keepdims=site.attrs["keep_dims"]), p)


def _draw_sum(d: Draw) -> Sample:
    x = draws.activations(d, d.shape(1, 4), draws.draw_type(d))
    inputs, attrs = [x, _draw_axes(d, len(x.shape))], d.options("keep_dims")
    return draws.with_output(inputs, attrs, x.dtype, x.quant) if d.flag(0.2) else draws.calibrated(d, inputs, attrs, x)


@builtin(draw=_draw_sum, integer_kernel=Kernel(partial(_prepare_sum, mean=True), _run_sum))
def MEAN(ops: Builder, input: Number, axis: Indices, *, keep_dims: bool = False) -> Value:
    """The mean over the axes."""
    return _reduce(ops.ReduceMean, input, axis, keep_dims)


@builtin(draw=_draw_sum, integer_kernel=Kernel(_prepare_sum, _run_sum))
def SUM(ops: Builder, input: Number, axis: Indices, *, keep_dims: bool = False) -> Value:
    """The sum over the axes."""
    return _reduce(ops.ReduceSum, input, axis, keep_dims)


def _draw_unscaled(d: Draw, dtype: DType | None = None) -> Sample:
    shape = d.shape(1, 4, elements=1200 if dtype is None else 24)
    x = d.tensor(shape, dtype) if dtype else draws.activations(d, shape, draws.draw_type(d, INT8))
    return draws.with_output([x, _draw_axes(d, len(shape))], d.options("keep_dims"), x.dtype, x.quant)


@builtin(draw=_draw_unscaled, integer_kernel=UNSCALED)
def REDUCE_MAX(ops: Builder, input: Number, axis: Indices, *, keep_dims: bool = False) -> Value:
    """The maximum over the axes. The integer kernel keeps the input's quantisation."""
    return _reduce(ops.ReduceMax, input, axis, keep_dims)


@builtin(draw=_draw_unscaled, integer_kernel=UNSCALED)
def REDUCE_MIN(ops: Builder, input: Number, axis: Indices, *, keep_dims: bool = False) -> Value:
    """The minimum over the axes. The integer kernel keeps the input's quantisation."""
    return _reduce(ops.ReduceMin, input, axis, keep_dims)


@builtin(draw=partial(_draw_unscaled, dtype=FLOAT32))
def REDUCE_PROD(ops: Builder, input: Number, axis: Indices, *, keep_dims: bool = False) -> Value:
    """The product over the axes."""
    return _reduce(ops.ReduceProd, input, axis, keep_dims)


@builtin(draw=partial(_draw_unscaled, dtype=BOOL))
def REDUCE_ANY(ops: Builder, input: Truth, axis: Indices, *, keep_dims: bool = False) -> Value:
    """Whether any element along the axes is true."""
    return _reduce(ops.ReduceMax, input, axis, keep_dims)


@builtin(draw=partial(_draw_unscaled, dtype=BOOL))
def REDUCE_ALL(ops: Builder, input: Truth, axis: Indices, *, keep_dims: bool = False) -> Value:
    """Whether every element along the axes is true."""
    return _reduce(ops.ReduceMin, input, axis, keep_dims)


def _position(ops: Builder, step: Callable[..., Value], x: Value, axis: Value, output_type: str) -> Value:
    found = step(x, axis=axis_of(scalar(axis.data, "axis"), x.ndim), keepdims=0)
    return found if output_type == "INT64" else ops.Cast(found, to=INT32)


def _draw_along_axis(d: Draw) -> tuple[Tensor, Tensor]:
    x = draws.activations(d, d.shape(1, 4), draws.draw_type(d, INT8))
    return draws.often_symmetric(d, x), d.given(d.axis(len(x.shape)), INT32)


def _draw_position(d: Draw) -> Sample:
    return Sample(_draw_along_axis(d), {"output_type": "INT64" if d.flag(0.1) else None})


def _position_kernel(find: Callable[[Array, int], Array]) -> Kernel:
    def prepare(site: Site) -> Parameters:
        data_type(site.input())
        return {}

    return Kernel(prepare, lambda site, p, x, axis: find(x, axis.item()))


@builtin(draw=_draw_position, integer_kernel=_position_kernel(np.argmax))
def ARG_MAX(ops: Builder, input: Number, axis: Indices, *, output_type: IndexType = "INT32") -> Value:
    """The index of the first maximum along the axis."""
    return _position(ops, ops.ArgMax, input, axis, output_type)


@builtin(draw=_draw_position, integer_kernel=_position_kernel(np.argmin))
def ARG_MIN(ops: Builder, input: Number, axis: Indices, *, output_type: IndexType = "INT32") -> Value:
    """The index of the first minimum along the axis."""
    return _position(ops, ops.ArgMin, input, axis, output_type)


def _run_cumsum(site: Site, p: Parameters, x: Array, axis: Array) -> Array:
    return requantise(exactly(site, x + p["input_offset"], axis) << (p["left_shift"] - 1), p)


def _draw_cumsum(d: Draw) -> Sample:
    inputs = _draw_along_axis(d)
    return draws.calibrated(d, inputs, d.options("exclusive", "reverse"), inputs[0])


@builtin(draw=_draw_cumsum, integer_kernel=Kernel(sum_stage, _run_cumsum))
def CUMSUM(ops: Builder, input: Number, axis: Indices, *, exclusive: bool = False, reverse: bool = False) -> Value:
    """The running sum along the axis; `exclusive` leaves out each element's own value."""
    along = axis_of(scalar(axis.data, "axis"), input.ndim)
    return ops.CumSum(input, along, exclusive=int(exclusive), reverse=int(reverse))
