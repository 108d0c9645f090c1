"""Ops that read or write elements by index."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np

from vxcheck.errors import Rejected, require
from vxcheck.ops.call import Call, Loss, Rule
from vxcheck.ops.declare import op
from vxcheck.ops.draw import Draw, Sample
from vxcheck.ops.onnx.layout import resized
from vxcheck.ops.onnx.shape import any_tensor, moving
from vxcheck.ops.operands import allocatable, axis_of, scalar, shaped
from vxcheck.ops.rules import exact, first, widen
from vxcheck.ops.signature import FLOATS, INDICES, Anything, Axis, Bool, Flag, Index, Types
from vxcheck.ops.value import Bound, Typed
from vxcheck.tensor.dtypes import BOOL, FLOAT32, INT32, INT64, Array, DType
from vxcheck.tensor.generate import words
from vxcheck.tensor.tensor import Tensor

Reduction = Literal["none", "add", "mul", "max", "min", "mean"]
Count = Annotated[Array, Types((INDICES | FLOATS).allowed, shared=False)]
_REDUCTIONS_ADDED = {"reduction": 16, "reduction=max": 18, "reduction=min": 18}
_UFUNCS: dict[str, np.ufunc] = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


def _positions(indices: Array, size: int) -> Array:
    """Indices into an axis of `size`, counted from its front."""
    if not indices.size:
        return indices
    low, high = indices.min(), indices.max()
    if low < -size or high >= size:
        raise Rejected(f"indices must be in [{-size}, {size - 1}], not {low if low < -size else high}")
    return np.where(indices < 0, indices + size, indices) if low < 0 else indices


def _draw_indices(d: Draw, shape: tuple[int, ...] | list[int], size: int, dtype: DType = INT64) -> Tensor:
    return d.tensor(shape, dtype, -size if d.flag() else 0, size - 1)


def _draw_gather(d: Draw) -> Sample:
    shape = d.shape(1, elements=200)
    axis = d.axis(len(shape))
    indices = _draw_indices(d, d.shape(0, 2, 20, empty=True), shape[axis], d.choice((INT64, INT32)))
    return Sample([any_tensor(d, shape), indices], {"axis": axis or None})


@moving(draw=_draw_gather, outputs="output")
def Gather(data: Anything, indices: Index, *, axis: Axis = 0) -> Array:
    """Replaces `axis` by the axes of `indices`, taking the slices that they name. Negative ones count from the end."""
    axis = axis_of(axis, data.ndim)
    allocatable(data.shape[:axis] + indices.shape + data.shape[axis + 1 :], data.itemsize)
    return data.take(_positions(indices, data.shape[axis]), axis)


def _element_offsets(shape: tuple[int, ...], indices: Array, axis: int) -> Array:
    """The flat position in a tensor of `shape` that each index names."""
    axis = axis_of(axis, len(shape))
    if indices.ndim != len(shape) or any(n > m for n, m in zip(resized(indices.shape, axis, 0), shape)):
        raise Rejected(f"indices of shape {list(indices.shape)} must fit in {list(shape)} on every axis but {axis}")
    strides = [math.prod(shape[i + 1 :]) for i in range(len(shape))]
    grids = np.indices(resized(indices.shape, axis, 1), sparse=True)
    return _positions(indices, shape[axis]) * strides[axis] + sum(grid * n for grid, n in zip(grids, strides))


def _draw_gather_elements(d: Draw) -> Sample:
    shape = d.shape(1, elements=400)
    axis = d.axis(len(shape))
    picked = resized([n - d.integer(0, n - 1) * d.flag(0.3) for n in shape], axis, d.size(9))
    indices = _draw_indices(d, picked, shape[axis], d.choice((INT64, INT32)))
    return Sample([any_tensor(d, shape), indices], {"axis": axis or None})


@moving(draw=_draw_gather_elements, since=11, outputs="output")
def GatherElements(data: Anything, indices: Index, *, axis: Axis = 0) -> Array:
    """One element for each index: the one at the index's own coordinates, with that on `axis` replaced by it."""
    return data.take(_element_offsets(data.shape, indices, axis))


def _slice_numbers(shape: tuple[int, ...], indices: Array, batch: int) -> tuple[Array, tuple[int, ...]]:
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
    indices = np.stack([_draw_indices(d, outer, size).data for size in sizes], -1)
    return Sample([any_tensor(d, shape), Tensor(indices)], {"batch_dims": batch or None})


@moving(draw=_draw_gather_nd, since=11, outputs="output", added={"batch_dims": 12})
def GatherND(data: Anything, indices: Index, *, batch_dims: int = 0) -> Array:
    """One slice for each tuple of coordinates on the last axis of `indices`, after `batch_dims` shared axes."""
    numbers, inner = _slice_numbers(data.shape, indices, batch_dims)
    allocatable(numbers.shape + inner, data.itemsize)
    return data.reshape(math.prod(data.shape[: data.ndim - len(inner)]), *inner).take(numbers, 0)


def _scattered(data: Array, offsets: Array, updates: Array, reduction: str) -> Array:
    out, offsets, updates = data.flatten(), offsets.ravel(), updates.ravel()
    if reduction == "none":
        out[offsets] = updates
    elif reduction != "mean":
        _UFUNCS[reduction].at(out, offsets, updates)
    else:
        require(data.dtype.kind != "b", "booleans have no mean")
        out = _mean(out, offsets, updates)
    return out.reshape(data.shape)


def _mean(data: Array, offsets: Array, updates: Array) -> Array:
    counts = np.bincount(offsets, minlength=data.size) + 1
    if data.dtype.kind == "f":
        return _scattered(data, offsets, updates, "add") / counts
    # Quotients and remainders are summed apart, since the plain sum may not fit in 64 bits.
    counts = counts.astype(f"{data.dtype.kind}8")
    pairs = zip(np.divmod(data, counts), np.divmod(updates, counts[offsets]))
    whole, rest = (_scattered(own, offsets, added, "add") for own, added in pairs)
    return (whole + rest // counts).astype(data.dtype)


def _scatter_error(locate: Callable[[Call], Array]) -> Rule:
    def rule(call: Call) -> Loss:
        """Exact, but for float sums and products, which may round to the element type after every update.

        Of updates that collide with no reduction, any may win; max and min may ignore NaN.
        """
        reduction = call.attrs.get("reduction", "none")
        offsets = locate(call).ravel()
        counts = np.bincount(offsets, minlength=call.result.size).reshape(call.result.shape)
        if reduction == "none" and counts.max(initial=0) > 1:
            ends = zip(call.operand(0).span(), call.operand(2).span(), ("min", "max"))
            low, high = (_scattered(_scattered(x, offsets, u, "none"), offsets, u, how) for x, u, how in ends)
            return Bound(low, high)
        loss = first(exact(call))
        if not call.dtype.is_float or reduction == "none":
            return loss
        if reduction in ("max", "min"):
            return _ignoring_nan(call, offsets, loss) if np.isnan(call.result).any() else loss
        return _accumulation_loss(call, offsets, counts, loss)

    return rule


def _ignoring_nan(call: Call, offsets: Array, loss: Loss) -> Bound:
    data, _, updates = call.inputs
    numbers = data.flatten()
    (np.fmax if call.attrs["reduction"] == "max" else np.fmin).at(numbers, offsets, updates.ravel())
    strict = loss if isinstance(loss, Bound) else Bound(call.result, call.result)
    return strict._replace(also=(*strict.also, (numbers.reshape(data.shape),) * 2))


def _accumulation_loss(call: Call, offsets: Array, counts: Array, carried: Loss) -> Loss:
    reduction, dtype = call.attrs["reduction"], call.dtype
    data, updates = np.abs(call.inputs[0]), np.abs(call.inputs[2])
    # The last rounding of a sum or product is the output's own.
    roundings = np.where(counts > 0, counts + (1 if reduction == "mean" else -1), 0)
    roundings = np.minimum(roundings, 3 * np.sqrt(roundings))
    if reduction == "mul":
        peak = _scattered(np.maximum(data, 1), offsets, np.maximum(updates, 1), "mul")
        loss = roundings * dtype.unit * (np.abs(call.result) + peak * dtype.tiny)
        if call.inexact:
            more = [x if (r := call.radius(i)) is None else x + r for i, x in ((0, data), (2, updates))]
            loss = loss + _scattered(more[0], offsets, more[1], "mul") - np.abs(call.result)
        carried = None
    else:
        peak = _scattered(data, offsets, updates, "add")
        loss = roundings * dtype.unit * peak / (counts + 1 if reduction == "mean" else 1)
    return widen(carried, np.where((peak > dtype.max) & (roundings > 0), np.inf, loss))


def _draw_scatter_data(
    d: Draw, shape: tuple[int, ...], updated: tuple[int, ...], reduction: str | None
) -> list[Tensor]:
    dtype = d.dtype()
    dtype = FLOAT32 if dtype is BOOL and reduction == "mean" else dtype
    reach = 2 if reduction == "mul" and dtype.is_float else None
    return [d.tensor(each, dtype, reach and -reach, reach, special=not reduction) for each in (shape, updated)]


def _draw_reduction(d: Draw) -> str | None:
    if "reduction" not in d.op.attributes:
        return None
    return d.choice((None, "add", "mul", "max", "min", *(["mean"] if d.op.since >= 29 else [])))


def _shuffled(d: Draw, shape: tuple[int, ...], axis: int) -> Array:
    """A permutation along `axis`, so that no index repeats."""
    return words(d.integer(0, 0xFFFF), math.prod(shape)).reshape(shape).argsort(axis).astype(np.int64)


def _draw_scatter_elements(d: Draw) -> Sample:
    shape, reduction = d.shape(1, elements=400), _draw_reduction(d)
    axis = d.axis(len(shape))
    updated = tuple(n - d.integer(0, n - 1) * d.flag(0.4) for n in shape)
    if reduction:
        indices = _draw_indices(d, updated, shape[axis]).data
    else:
        indices = _shuffled(d, shape, axis)[tuple(map(slice, updated))] - shape[axis] * d.flag(0.3)
    data, updates = _draw_scatter_data(d, shape, updated, reduction)
    attrs = {"axis": axis or None, "reduction": reduction}
    return Sample([data, d.given(indices, d.choice((INT64, INT32))), updates], attrs)


_by_element = _scatter_error(lambda call: _element_offsets(call.result.shape, call.inputs[1], call.attrs["axis"]))


@op(error=_by_element, draw=_draw_scatter_elements, since=9, outputs="output")
def Scatter(data: Anything, indices: Index, updates: Anything, *, axis: Axis = 0) -> Array:
    """ScatterElements under its name up to opset 10; ONNX has deprecated it since."""
    return ScatterElements(data, indices, updates, axis=axis)


@op(error=_by_element, draw=_draw_scatter_elements, since=11, outputs="output", added=_REDUCTIONS_ADDED)
def ScatterElements_11(
    data: Anything,
    indices: Index,
    updates: Anything,
    *,
    axis: Axis = 0,
    reduction: Literal["none", "add", "mul", "max", "min"] = "none",
) -> Array:
    """Writes each update at its own coordinates, with that on `axis` replaced by its index, or combines it there."""
    return ScatterElements(data, indices, updates, axis=axis, reduction=reduction)


@op(error=_by_element, draw=_draw_scatter_elements, since=29, outputs="output")
def ScatterElements(
    data: Anything, indices: Index, updates: Anything, *, axis: Axis = 0, reduction: Reduction = "none"
) -> Array:
    """Writes each update at its own coordinates, with that on `axis` replaced by its index, or combines it there.

    A mean counts the element of `data` too, and for integers rounds down.
    """
    offsets = _element_offsets(data.shape, indices, axis)
    return _scattered(data, offsets, shaped(updates, "updates", *indices.shape), reduction)


def _slice_offsets(shape: tuple[int, ...], indices: Array) -> Array:
    numbers, inner = _slice_numbers(shape, indices, 0)
    width = math.prod(inner)
    return (numbers[..., None] * width + np.arange(width)).reshape(numbers.shape + inner)


def _draw_scatter_nd(d: Draw) -> Sample:
    shape, reduction = d.shape(1, elements=200), _draw_reduction(d)
    depth = d.integer(1, len(shape))
    slices = math.prod(shape[:depth])
    outer = d.shape(0, 2, 12 if reduction else min(slices, 12))
    numbers = d.tensor(outer, INT64, 0, slices - 1).data if reduction else _shuffled(d, (slices,), 0)
    coordinates = np.unravel_index(numbers.ravel()[: math.prod(outer)], shape[:depth])
    indices = np.stack([i - n * d.flag(0.3) for i, n in zip(coordinates, shape)], -1).reshape(*outer, depth)
    data, updates = _draw_scatter_data(d, shape, outer + shape[depth:], reduction)
    return Sample([data, d.given(indices), updates], {"reduction": reduction})


_by_slice = _scatter_error(lambda call: _slice_offsets(call.result.shape, call.inputs[1]))


@op(error=_by_slice, draw=_draw_scatter_nd, since=11, outputs="output", added=_REDUCTIONS_ADDED)
def ScatterND_11(
    data: Anything,
    indices: Index,
    updates: Anything,
    *,
    reduction: Literal["none", "add", "mul", "max", "min"] = "none",
) -> Array:
    """Writes a slice of `updates` at each tuple of coordinates on the last axis of `indices`, or combines it there."""
    return ScatterND(data, indices, updates, reduction=reduction)


@op(error=_by_slice, draw=_draw_scatter_nd, since=29, outputs="output")
def ScatterND(data: Anything, indices: Index, updates: Anything, *, reduction: Reduction = "none") -> Array:
    """Writes a slice of `updates` at each tuple of coordinates on the last axis of `indices`, or combines it there.

    A mean counts the element of `data` too, and for integers rounds down.
    """
    numbers, inner = _slice_numbers(data.shape, indices, 0)
    shaped(updates, "updates", *numbers.shape, *inner)
    if reduction != "none":
        return _scattered(data, _slice_offsets(data.shape, indices), updates, reduction)
    out = data.copy()
    out.reshape(math.prod(data.shape[: indices.shape[-1]]), *inner)[numbers] = updates
    return out


def _draw_tensor_scatter(d: Draw) -> Sample:
    shape, attrs = d.shape(2, elements=400), d.options("mode")
    axis = d.integer(1, len(shape) - 1) - len(shape) * d.flag()
    length, cache = d.integer(1, shape[axis]), any_tensor(d, shape)
    last = 2 * shape[axis] if attrs.get("mode") == "circular" else shape[axis] - length
    starts = d.tensor(shape[:1], INT64, 0, last) if d.flag(0.8) else None
    update = d.tensor(resized(shape, axis, length), cache.dtype, special=True)
    return Sample([cache, update, starts], {"axis": None if axis == -2 else axis, **attrs})


@moving(draw=_draw_tensor_scatter, since=24, outputs="present_cache")
def TensorScatter(
    past_cache: Anything,
    update: Anything,
    write_indices: Index | None = None,
    *,
    axis: Axis = -2,
    mode: Literal["linear", "circular"] = "linear",
) -> Array:
    """Writes each batch entry's update into its cache along `axis`, from its write index on, wrapping if circular."""
    axis = axis_of(axis, past_cache.ndim)
    require(axis, "axis cannot be 0, the batch axis")
    batch, capacity = len(past_cache), past_cache.shape[axis]
    length = update.shape[axis] if update.ndim > axis else 0
    shaped(update, "update", *resized(past_cache.shape, axis, min(length, capacity)))
    starts = np.zeros(batch, np.int64) if write_indices is None else shaped(write_indices, "write_indices", batch)
    if mode == "linear":
        require(
            ((starts >= 0) & (starts <= capacity - length)).all(), f"write_indices must be 0 to {capacity - length}"
        )
    out = past_cache.copy()
    if length:
        steps = (starts[:, None] % capacity + np.arange(length)) % capacity
        out.swapaxes(1, axis)[np.arange(batch)[:, None], steps] = update.swapaxes(1, axis)
    return out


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
