"""Operators that pick elements by position."""

from __future__ import annotations

import math
from typing import Annotated, Any

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import axis_of
from vxcheck.ir.signature import Axis, types
from vxcheck.ir.value import Value
from vxcheck.ops.tflite import draws
from vxcheck.ops.tflite.copying import Data, copied, draw_data, draw_like, integers, moving, reshaped, sizes
from vxcheck.ops.tflite.family import Indices
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import BOOL, FLOAT32, INT8, INT32, INT64
from vxcheck.tensor.tensor import TensorType

Condition = Annotated[Value, types("bool")]


def _sliced(ops: Builder, x: Value, ranges: list[range]) -> Value:
    starts = [each.start if each else 0 for each in ranges]
    # An end of -1 would count from the far end.
    ends = [(each.stop if each.stop >= 0 else INT64.min) if each else 0 for each in ranges]
    steps = [each.step if each else 1 for each in ranges]
    strided = [list(range(x.ndim)), steps] if set(steps) != {1} else []
    y: Value = ops.Slice(x, starts, ends, *strided) if ranges else ops.Identity(x)
    return y


def _draw_slice(d: Draw) -> Sample:
    x = draw_data(d, d.shape(1, 5, 600))
    begin = [d.integer(0, n - 1) for n in x.shape]
    size = [-1 if d.flag(0.3) else d.integer(1, n - start) for n, start in zip(x.shape, begin)]
    return copied(x, [x, sizes(begin), sizes(size)])


@moving(draw=_draw_slice)
def SLICE(ops: Builder, input: Data, begin: Indices, size: Indices) -> Value:
    """size[i] elements of each axis from begin[i]; a size of -1 takes all the rest."""
    starts, counts = integers(begin, "begin", input.ndim), integers(size, "size", input.ndim)
    ranges = [range(start, n if count == -1 else start + count) for start, count, n in zip(starts, counts, input.shape)]
    fits = all(0 <= each.start <= each.stop <= n for each, n in zip(ranges, input.shape))
    require(fits, f"begin {starts} and size {counts} reach outside an input {list(input.shape)}")
    return _sliced(ops, input, ranges)


def _draw_strided_slice(d: Draw) -> Sample:
    x = draw_data(d, d.shape(1, elements=600))
    rows, masks = [], {"begin_mask": 0, "end_mask": 0, "shrink_axis_mask": 0}
    for axis, n in enumerate(x.shape):
        first = d.integer(0, n - 1)
        last, step = d.integer(first, n - 1), d.choice((1, 1, 2, 3, -1, -2))
        start, stop = (first, last + 1) if step > 0 else (last, first - 1 - n)
        rows.append((start - n * d.flag(0.3), stop, step))
        if step == 1 and d.flag(0.2):
            masks["shrink_axis_mask"] |= 1 << axis
        else:
            masks |= {name: masks[name] | d.flag(0.2) << axis for name in ("begin_mask", "end_mask")}
    return copied(x, [x, *map(sizes, zip(*rows))], {name: mask for name, mask in masks.items() if mask})


@moving(draw=_draw_strided_slice)
def STRIDED_SLICE(
    ops: Builder,
    input: Data,
    begin: Indices,
    end: Indices,
    strides: Indices,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    offset: bool = False,
) -> Value:
    """NumPy's basic indexing. Entry i is begin[i]:end[i]:strides[i], unless bit i of a mask says otherwise.

    The masks leave out the begin or the end, or make the entry `...`, `None` or the single index begin[i]. With
    `offset`, each end counts from its begin. TFLite Micro ignores `ellipsis_mask`, `new_axis_mask` and `offset`.
    """
    starts = integers(begin, "begin")
    entries = zip(starts, integers(end, "end", len(starts)), integers(strides, "strides", len(starts)))
    index: list[Any] = []
    for place, (start, stop, stride) in enumerate(entries):
        bit = 1 << place
        require(stride, "strides cannot hold 0")
        if (ellipsis_mask | new_axis_mask) & bit:
            index.append(... if ellipsis_mask & bit else None)
        elif shrink_axis_mask & bit:
            index.append(0 if begin_mask & bit else start)
        else:
            stop += start * offset
            index.append(slice(None if begin_mask & bit else start, None if end_mask & bit else stop, stride))
    shape = np.shape(np.broadcast_to(False, input.shape)[tuple(index)])
    pieces = [piece for piece in index if piece is not None]
    gap = pieces.index(...) if ... in pieces else len(pieces)
    pieces[gap : gap + 1] = [slice(None)] * (input.ndim - len(pieces) + (... in pieces))
    pieces = [slice(piece, piece + 1 or None) if isinstance(piece, int) else piece for piece in pieces]
    y = _sliced(ops, input, [range(n)[piece] for n, piece in zip(input.shape, pieces)])
    return y if y.shape == shape else reshaped(ops, y, shape)


def _require_from_zero(indices: Value, name: str) -> None:
    least = indices.data.min(initial=0)
    require(least >= 0, f"{name} cannot be negative, as {least} is: TFLite does not count them from the end")


def _draw_gather(d: Draw) -> Sample:
    x = draw_data(d, d.shape(1, elements=200))
    axis = d.axis(len(x.shape))
    shared = d.integer(0, axis % len(x.shape)) if d.flag(0.3) else 0
    indices = d.tensor((*x.shape[:shared], *d.shape(0, 2, 6)), INT32, 0, x.shape[axis] - 1)
    return copied(x, [x, indices], {"axis": axis, "batch_dims": shared or None})


@moving(draw=_draw_gather)
def GATHER(ops: Builder, input: Data, positions: Indices, *, axis: Axis = 0, batch_dims: int = 0) -> Value:
    """The slices at `positions` along `axis`. The first `batch_dims` axes of both operands are a shared batch."""
    _require_from_zero(positions, "positions")
    axis, shared = axis_of(axis, input.ndim), batch_dims + positions.ndim * (batch_dims < 0)
    if not shared:
        return ops.Gather(input, positions, axis=axis)
    batch = input.shape[:shared]
    fits = 0 < shared <= axis and positions.shape[:shared] == batch
    require(fits, f"batch_dims must count axes before axis {axis} that both operands share; it is {batch_dims}")
    shape = (*input.shape[:axis], *positions.shape[shared:], *input.shape[axis + 1 :])
    outer, inner = (math.prod(batch), math.prod(input.shape[shared:axis])), math.prod(input.shape[axis + 1 :])
    count = math.prod(positions.shape[shared:])
    spread = ops.Expand(reshaped(ops, positions, (outer[0], 1, count, 1)), [*outer, count, inner])
    y = ops.GatherElements(reshaped(ops, input, (*outer, input.shape[axis], inner)), spread, axis=2)
    return reshaped(ops, y, shape)


def _draw_gather_nd(d: Draw) -> Sample:
    x, outer = draw_data(d, d.shape(1, elements=200)), d.shape(0, 2, 6)
    columns = [d.tensor(outer, INT32, 0, n - 1).data for n in x.shape[: d.integer(1, len(x.shape))]]
    return copied(x, [x, sizes(np.stack(columns, -1))])


@moving(draw=_draw_gather_nd)
def GATHER_ND(ops: Builder, params: Data, indices: Indices) -> Value:
    """The slices of `params` whose leading coordinates the last axis of `indices` holds."""
    _require_from_zero(indices, "indices")
    return ops.GatherND(params, indices)


def _draw_lookup(d: Draw) -> Sample:
    table = draws.activations(d, d.shape(2, 3, 300), draws.draw_type(d, INT8))
    lookup = d.tensor((d.size(9),), INT32, 0, table.shape[0] - 1)
    if table.quant and d.flag():
        return Sample([lookup, draws.weights(d, table.shape, table)], declared=[TensorType(FLOAT32)])
    return copied(table, [lookup, table])


@moving(draw=_draw_lookup)
def EMBEDDING_LOOKUP(ops: Builder, lookup: Indices, value: Data) -> Value:
    """The rows of `value` that the 1-D `lookup` lists. With a float golden, a quantised table is dequantised."""
    fits = lookup.ndim == 1 and value.ndim >= 2
    require(fits, f"lookup must be 1-D and value a table, not {list(lookup.shape)} and {list(value.shape)}")
    _require_from_zero(lookup, "lookup")
    return ops.Gather(value, lookup)


def _draw_update(d: Draw) -> Sample:
    x = draw_data(d, d.shape(1, elements=300))
    update = draw_like(d, [d.integer(1, n) for n in x.shape], x)
    return copied(x, [x, update, sizes([d.integer(0, n + 1) - d.flag(0.2) for n in x.shape])])


@moving(draw=_draw_update)
def DYNAMIC_UPDATE_SLICE(ops: Builder, operand: Data, update: Data, start_indices: Indices) -> Value:
    """`operand` with `update` written into it. A start is moved as far as it must be for the update to fit."""
    fits = update.ndim == operand.ndim and all(n <= most for n, most in zip(update.shape, operand.shape))
    require(fits, f"update {list(update.shape)} does not fit into operand {list(operand.shape)}")
    room = np.subtract(operand.shape, update.shape)
    before = np.clip(integers(start_indices, "start_indices", operand.ndim), 0, room)
    y = update
    for axis in np.flatnonzero(room)[::-1].tolist():
        # Each axis in turn gets back what lay before and after the update.
        window = [range(start, start + n) for start, n in zip(before[: axis + 1].tolist(), update.shape)]
        whole = [range(n) for n in operand.shape[axis + 1 :]]
        sides = range(window[axis].start), range(window[axis].stop, operand.shape[axis])
        first, last = ([_sliced(ops, operand, [*window[:axis], side, *whole])] if side else [] for side in sides)
        y = ops.Concat(*first, y, *last, axis=axis)
    return ops.Identity(y) if y is update else y


def _draw_select(d: Draw) -> Sample:
    shape = d.shape(elements=300)
    x = draw_data(d, d.broadcastable(shape))
    return copied(x, [d.tensor(d.broadcastable(shape), BOOL), x, draw_like(d, d.broadcastable(shape), x)])


@moving(draw=_draw_select)
def SELECT_V2(ops: Builder, condition: Condition, x: Data, y: Data) -> Value:
    """`x` where the condition holds and `y` elsewhere. All three broadcast."""
    return ops.Where(condition, x, y)
