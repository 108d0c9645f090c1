"""Ops that write elements by index."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

from vxcheck.bounds.rules import exact, first, widen
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss, Rule, Split
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import axis_of, shaped
from vxcheck.ir.signature import Anything, Axis, Index
from vxcheck.ir.value import Bound
from vxcheck.ops.onnx.indexing import draw_indices, element_offsets, slice_numbers
from vxcheck.ops.onnx.layout import resized
from vxcheck.ops.onnx.shape import any_tensor, moving
from vxcheck.tensor.dtypes import BOOL, FLOAT32, INT32, INT64, Array
from vxcheck.tensor.generate import words
from vxcheck.tensor.tensor import Tensor

Reduction = Literal["none", "add", "mul", "max", "min", "mean"]
_REDUCTIONS_ADDED = {"reduction": 16, "reduction=max": 18, "reduction=min": 18}
_UFUNCS: dict[str, np.ufunc] = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}
_OF_ROOT = 3
"""n roundings lose at most this times sqrt(n): 5 standard deviations of uniform errors."""


def _scattered(data: Array, offsets: Array, updates: Array, reduction: str) -> Array:
    working = np.float64 if data.dtype.kind == "f" and reduction != "none" else data.dtype
    out, offsets, updates = data.astype(working, "C").ravel(), offsets.ravel(), updates.astype(working).ravel()
    if reduction == "none":
        out[offsets] = updates
    elif reduction != "mean":
        _UFUNCS[reduction].at(out, offsets, updates)
    else:
        require(data.dtype.kind != "b", "booleans have no mean")
        out = _mean(out, offsets, updates)
    return out.reshape(data.shape).astype(data.dtype, copy=False)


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
    roundings = np.minimum(roundings, _OF_ROOT * np.sqrt(roundings))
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
        indices = draw_indices(d, updated, shape[axis]).data
    else:
        indices = _shuffled(d, shape, axis)[tuple(map(slice, updated))] - shape[axis] * d.flag(0.3)
    data, updates = _draw_scatter_data(d, shape, updated, reduction)
    attrs = {"axis": axis or None, "reduction": reduction}
    return Sample([data, d.given(indices, d.choice((INT64, INT32))), updates], attrs)


def _element_split(call: Call) -> Split:
    """Along the other axes on which the updates cover all of the data."""
    data, indices, updates = (call.operand(i).shape for i in range(3))
    axis = axis_of(call.attrs["axis"], len(data))
    cut = tuple(i if i != axis and len({*sizes}) == 1 else None for i, sizes in enumerate(zip(data, indices, updates)))
    grid = tuple(1 if i is None else data[i] for i in cut)
    return Split(grid, [cut] * 3, [cut], math.prod(data) / max(math.prod(grid), 1))


_element_error = _scatter_error(lambda call: element_offsets(call.result.shape, call.inputs[1], call.attrs["axis"]))
by_element = partial(
    op, error=_element_error, split=_element_split, draw=_draw_scatter_elements, outputs="output", unwidened=True
)


@by_element(since=9)
def Scatter(data: Anything, indices: Index, updates: Anything, *, axis: Axis = 0) -> Array:
    """ScatterElements under its name up to opset 10; ONNX has deprecated it since."""
    return ScatterElements(data, indices, updates, axis=axis)


@by_element(since=11, added=_REDUCTIONS_ADDED)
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


@by_element(since=29)
def ScatterElements(
    data: Anything, indices: Index, updates: Anything, *, axis: Axis = 0, reduction: Reduction = "none"
) -> Array:
    """Writes each update at its own coordinates, with that on `axis` replaced by its index, or combines it there.

    A mean counts the element of `data` too, and for integers rounds down.
    """
    offsets = element_offsets(data.shape, indices, axis)
    return _scattered(data, offsets, shaped(updates, "updates", *indices.shape), reduction)


def _slice_offsets(shape: tuple[int, ...], indices: Array) -> Array:
    numbers, inner = slice_numbers(shape, indices, 0)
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


_slice_error = _scatter_error(lambda call: _slice_offsets(call.result.shape, call.inputs[1]))
by_slice = partial(op, error=_slice_error, draw=_draw_scatter_nd, outputs="output", unwidened=True)


@by_slice(since=11, added=_REDUCTIONS_ADDED)
def ScatterND_11(
    data: Anything,
    indices: Index,
    updates: Anything,
    *,
    reduction: Literal["none", "add", "mul", "max", "min"] = "none",
) -> Array:
    """Writes a slice of `updates` at each tuple of coordinates on the last axis of `indices`, or combines it there."""
    return ScatterND(data, indices, updates, reduction=reduction)


@by_slice(since=29)
def ScatterND(data: Anything, indices: Index, updates: Anything, *, reduction: Reduction = "none") -> Array:
    """Writes a slice of `updates` at each tuple of coordinates on the last axis of `indices`, or combines it there.

    A mean counts the element of `data` too, and for integers rounds down.
    """
    numbers, inner = slice_numbers(data.shape, indices, 0)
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
