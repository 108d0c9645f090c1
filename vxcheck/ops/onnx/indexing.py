"""Ops that read elements by index, or find indices."""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np

from vxcheck.bounds.rules import exact
from vxcheck.errors import Rejected, require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import allocatable, axis_of, scalar, shaped
from vxcheck.ir.signature import FLOATS, INDICES, Anything, Axis, Bool, Flag, Index, Types
from vxcheck.ir.value import Bound, Typed
from vxcheck.ops.onnx.layout import resized
from vxcheck.ops.onnx.shape import any_tensor, moving
from vxcheck.tensor.dtypes import BOOL, FLOAT32, INT32, INT64, Array, DType
from vxcheck.tensor.tensor import Tensor

Count = Annotated[Array, Types((INDICES | FLOATS).allowed, shared=False)]


def _positions(indices: Array, size: int) -> Array:
    """Indices into an axis of `size`, counted from its front."""
    if not indices.size:
        return indices
    low, high = indices.min(), indices.max()
    if low < -size or high >= size:
        raise Rejected(f"indices must be in [{-size}, {size - 1}], not {low if low < -size else high}")
    return np.where(indices < 0, indices + size, indices) if low < 0 else indices


def draw_indices(d: Draw, shape: tuple[int, ...] | list[int], size: int, dtype: DType = INT64) -> Tensor:
    return d.tensor(shape, dtype, -size if d.flag() else 0, size - 1)


def _draw_gather(d: Draw) -> Sample:
    shape = d.shape(1, elements=200)
    axis = d.axis(len(shape))
    indices = draw_indices(d, d.shape(0, 2, 20, empty=True), shape[axis], d.choice((INT64, INT32)))
    return Sample([any_tensor(d, shape), indices], {"axis": axis or None})


@moving(draw=_draw_gather, outputs="output")
def Gather(data: Anything, indices: Index, *, axis: Axis = 0) -> Array:
    """Replaces `axis` by the axes of `indices`, taking the slices that they name. Negative ones count from the end."""
    axis = axis_of(axis, data.ndim)
    allocatable(data.shape[:axis] + indices.shape + data.shape[axis + 1 :], data.itemsize)
    return data.take(_positions(indices, data.shape[axis]), axis)


def element_offsets(shape: tuple[int, ...], indices: Array, axis: int) -> Array:
    """The flat position in a tensor of `shape` that each index names."""
    axis = axis_of(axis, len(shape))
    if indices.ndim != len(shape) or any(n > m for n, m in zip(resized(indices.shape, axis, 0), shape)):
        raise Rejected(f"indices of shape {list(indices.shape)} must fit in {list(shape)} on every axis but {axis}")
    strides = [math.prod(shape[i + 1 :]) for i in range(len(shape))]
    grids = np.indices(resized(indices.shape, axis, 1), sparse=True)
    offsets = _positions(indices, shape[axis]) * strides[axis]
    for grid, stride in zip(grids, strides):
        offsets += grid * stride
    return offsets


def _draw_gather_elements(d: Draw) -> Sample:
    shape = d.shape(1, elements=400)
    axis = d.axis(len(shape))
    picked = resized([n - d.integer(0, n - 1) * d.flag(0.3) for n in shape], axis, d.size(9))
    indices = draw_indices(d, picked, shape[axis], d.choice((INT64, INT32)))
    return Sample([any_tensor(d, shape), indices], {"axis": axis or None})


@moving(draw=_draw_gather_elements, since=11, outputs="output")
def GatherElements(data: Anything, indices: Index, *, axis: Axis = 0) -> Array:
    """One element for each index: the one at the index's own coordinates, with that on `axis` replaced by it."""
    return data.take(element_offsets(data.shape, indices, axis))


def slice_numbers(shape: tuple[int, ...], indices: Array, batch: int) -> tuple[Array, tuple[int, ...]]:
    """The number of the slice that each tuple of `indices` names, in row-major order, and the shape of a slice."""
    require(
        0 <= batch < min(len(shape), indices.ndim) and indices.shape[:batch] == shape[:batch],
        f"data {list(shape)} and indices {list(indices.shape)} must share {batch} batch axes, and each have more",
    )
    depth = indices.shape[-1]
    require(batch + depth <= len(shape), f"an index has {depth} coordinates, but data has {len(shape) - batch} axes")
    firsts = np.arange(math.prod(shape[:batch])).reshape(shape[:batch] + (1,) * (indices.ndim - 1 - batch))
    numbers = np.broadcast_to(firsts, indices.shape[:-1])
    for i, size in enumerate(shape[batch : batch + depth]):
        numbers = numbers * size + _positions(indices[..., i], size)
    return np.asarray(numbers), shape[batch + depth :]


def _draw_gather_nd(d: Draw) -> Sample:
    shape = d.shape(1, elements=200)
    batch = d.integer(0, len(shape) - 1)
    outer = shape[:batch] + d.shape(0, 2, 12)
    sizes = shape[batch : batch + d.integer(1, len(shape) - batch)]
    indices = np.stack([draw_indices(d, outer, size).data for size in sizes], -1)
    return Sample([any_tensor(d, shape), Tensor(indices)], {"batch_dims": batch or None})


@moving(draw=_draw_gather_nd, since=11, outputs="output", added={"batch_dims": 12})
def GatherND(data: Anything, indices: Index, *, batch_dims: int = 0) -> Array:
    """One slice for each tuple of coordinates on the last axis of `indices`, after `batch_dims` shared axes."""
    numbers, inner = slice_numbers(data.shape, indices, batch_dims)
    allocatable(numbers.shape + inner, data.itemsize)
    return data.reshape(math.prod(data.shape[: data.ndim - len(inner)]), *inner).take(numbers, 0)


def _draw_compress(d: Draw) -> Sample:
    shape = d.shape(1, elements=400)
    axis = d.axis(len(shape)) if d.flag(0.7) else None
    length = math.prod(shape) if axis is None else shape[axis]
    condition = d.tensor([length - d.integer(0, length - 1) * d.flag(0.3)], BOOL)
    return Sample([any_tensor(d, shape), condition], {"axis": axis})


@moving(draw=_draw_compress, since=9, outputs="output")
def Compress(input: Anything, condition: Bool, *, axis: Axis | None = None) -> Array:
    """The slices along `axis`, or the flattened elements, whose condition is true. A short condition drops the rest."""
    require(
        input.ndim and condition.ndim == 1, f"needs ranks of 1 or more and 1, not {input.ndim} and {condition.ndim}"
    )
    length = input.size if axis is None else input.shape[axis_of(axis, input.ndim)]
    require(not condition[length:].any(), f"condition selects past the input's {length} entries")
    return input.compress(condition, axis)


def _draw_repeating(d: Draw, low: int) -> Tensor:
    dtype = d.dtype()
    data = d.tensor(d.shape(low, 3, 200, empty=True), INT64, max(dtype.min, -1), min(dtype.max, d.integer(1, 6))).data
    return d.given(data, dtype)


def _positions_error(call: Call) -> None:
    """Exact. The output's shape depends on the input's values, so an inexact input is taken at its value."""


@op(error=_positions_error, lossless=True, draw=lambda d: Sample([_draw_repeating(d, 1)]), since=9)
def NonZero(X: Anything) -> Array:
    """The coordinates of the elements that are not zero, one column each, in row-major order. NaN is not zero."""
    return np.argwhere(X != 0).T.astype(np.int64, copy=False)


def _draw_unique(d: Draw) -> Sample:
    x = _draw_repeating(d, 1)
    axis = d.axis(x.data.ndim) if x.data.size and d.flag() else None
    return Sample([x], {"axis": axis, **d.options("sorted")}, d.integer(1, 4))


def _unique_error(call: Call) -> Loss:
    """Exact; each value carries the error of the element that it was first found in."""
    if not call.inexact:
        return None
    places = Unique(call.inputs[0], **call.attrs)[1]
    low, high = (end.take(places, call.attrs["axis"]) for end in call.operand(0).span())
    return Bound(low, high)


@op(error=_unique_error, lossless=True, draw=_draw_unique, since=11, outputs="Y indices? inverse_indices? counts?")
def Unique(X: Anything, *, axis: Axis | None = None, sorted: Flag = 1) -> tuple[Array, ...]:
    """The distinct elements, or slices along `axis`, ascending or in order of first occurrence."""
    if axis is not None:
        axis_of(axis, X.ndim)
    _, places, inverse, counts = np.unique(X, True, True, True, axis)
    if not sorted:
        order = places.argsort()
        places, inverse, counts = places[order], order.argsort()[inverse], counts[order]
    return X.take(places, axis), *(each.astype(np.int64, copy=False).ravel() for each in (places, inverse, counts))


def _draw_one_hot(d: Draw) -> Sample:
    shape, depth = d.shape(1, 3, 60), d.size(17)
    indices = d.tensor(shape, INT64, -depth - 1, depth + 1).data
    kinds = (INT64, INT32, FLOAT32)
    count = d.given([depth] if d.flag(0.3) else depth, d.choice(kinds))
    inputs = [d.given(indices, d.choice(kinds)), count, d.tensor([2], d.dtype(2))]
    return Sample(inputs, {"axis": d.axis(len(shape) + 1) if d.flag(0.7) else None})


def _one_hot_error(call: Call) -> Loss | list[Loss]:
    """Exact; where an index is inexact, each class within its limits may be on or off."""
    if 0 not in call.inexact:
        return exact(call)
    indices, depth, _ = call.inputs
    low, high = (np.expand_dims(np.trunc(end * 1.0), call.attrs["axis"]) for end in call.operand(0).span())
    count = int(depth.item())
    classes = np.arange(count).reshape(resized([1] * low.ndim, call.attrs["axis"], count))
    unsure = (low < high) & (
        ((low <= classes) & (classes <= high)) | ((low <= classes - count) & (classes - count <= high))
    )
    ends = [(call.rerun([indices, depth, values])[0], values) for values in call.operand(2).span()]
    return Bound(np.where(unsure, ends[0][1].min(), ends[0][0]), np.where(unsure, ends[1][1].max(), ends[1][0]))


@op(error=_one_hot_error, lossless=True, draw=_draw_one_hot, since=9, outputs="output")
def OneHot(indices: Count, depth: Count, values: Anything, *, axis: Axis = -1, call: Call) -> Typed:
    """A new axis of `depth` that holds values[1] at each index and values[0] elsewhere.

    Negative indices count from the end, and those out of range turn nothing on. Float indices are truncated.
    """
    axis, count = axis_of(axis, indices.ndim + 1), scalar(depth, "depth")
    require(0 <= count < math.inf, f"depth must be finite and not negative, not {count}")
    count = int(count)
    allocatable((*indices.shape, count), values.itemsize)
    off, on = shaped(values, "values", 2)
    whole = np.trunc(indices.astype(np.float64))
    chosen = np.expand_dims(np.where(whole < 0, whole + count, whole), axis)
    classes = np.arange(count, dtype=np.float64).reshape(resized([1] * chosen.ndim, axis, count))
    return Typed(np.where(chosen == classes, on, off), call.operand(2).dtype)
