"""Ops that rearrange, repeat, cut or pad a tensor."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import Literal

import numpy as np

from vxcheck.errors import Rejected, require
from vxcheck.ir.call import Call
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import allocatable, axes_of, axis_of, scalar, shaped, vector
from vxcheck.ir.signature import Anything, Axis, Flag, Index, Ints
from vxcheck.ir.traits import Trait
from vxcheck.ops.onnx.shape import any_tensor, moving, some_axes
from vxcheck.tensor.dtypes import INT32, INT64, Array

BlockOrder = Literal["DCR", "CRD"]
_MOST_PARTS = 1 << 20


def resized(shape: Sequence[int], axis: int, size: int) -> list[int]:
    """`shape` with another size on one axis."""
    sizes = list(shape)
    sizes[axis] = size
    return sizes


def _draw_transpose(d: Draw) -> Sample:
    shape = d.shape(0, 5, empty=True)
    return Sample([any_tensor(d, shape)], {"perm": d.permutation(len(shape)) if shape and d.flag(0.8) else None})


@moving(draw=_draw_transpose, outputs="transposed")
def Transpose(data: Anything, *, perm: Ints | None = None) -> Array:
    """Output axis i is input axis perm[i]. By default the axes are reversed."""
    if perm is not None:
        require(sorted(perm) == list(range(data.ndim)), f"perm must hold 0 to {data.ndim - 1} once each, not {perm}")
    return data.transpose(perm)


def _draw_concat(d: Draw) -> Sample:
    dtype, shape = d.dtype(), d.shape(1, elements=300, empty=True)
    axis = d.axis(len(shape))
    sizes = [0 if d.flag(0.1) else d.size(17) for _ in range(d.integer(1, 4))]
    return Sample([d.tensor(resized(shape, axis, n), dtype, special=True) for n in sizes], {"axis": axis})


@moving(draw=_draw_concat, since=4, outputs="concat_result", traits=Trait.MOVES | Trait.JOINS | Trait.ORDERED)
def Concat(*inputs: Anything, axis: Axis) -> Array:
    """Joins tensors along `axis`."""
    first = inputs[0].shape
    axis = axis_of(axis, len(first))
    for x in inputs:
        if x.ndim != len(first) or resized(x.shape, axis, first[axis]) != list(first):
            raise Rejected(f"shapes may differ only on axis {axis}, unlike {list(first)} and {list(x.shape)}")
    allocatable(resized(first, axis, sum(x.shape[axis] for x in inputs)), inputs[0].itemsize)
    return np.concatenate(inputs, axis)


def _draw_split(d: Draw) -> Sample:
    shape = d.shape(1, elements=100)
    axis, count, equal = d.axis(len(shape)), d.integer(1, 4), d.flag()
    sizes = [d.size(9)] * count if equal else [0 if d.flag(0.1) else d.size(9) for _ in range(count)]
    if equal and d.op.since >= 18:
        sizes[-1] -= d.integer(0, min(sizes[-1], count) - 1)
    data = any_tensor(d, resized(shape, axis, sum(sizes)))
    if equal:
        return Sample([data], {"axis": axis, "num_outputs": count if d.op.since >= 18 else None}, count)
    if "split" in d.op.attributes:
        return Sample([data], {"axis": axis, "split": sizes}, count)
    return Sample([data, d.given(sizes)], {"axis": axis}, count)


def _parts(x: Array, axis: int, sizes: Sequence[int] | None, count: int | None, ragged: bool = False) -> list[Array]:
    axis = axis_of(axis, x.ndim)
    length = x.shape[axis]
    if sizes is None:
        if count is None:
            raise Rejected("without split, the number of outputs must be known; list a golden for each")
        require(1 <= count <= _MOST_PARTS, f"the number of outputs must be 1 to {_MOST_PARTS}, not {count}")
        each = -(-length // count)
        sizes = [each] * (count - 1) + [length - each * (count - 1)]
        require(sizes[-1] >= 0 if ragged else sizes[-1] == each, f"{length} does not divide into {count} parts")
    require(
        sizes and min(sizes) >= 0 and sum(sizes) == length,
        f"split must be lengths that add up to {length}, not {list(sizes)}",
    )
    before = (slice(None),) * axis
    return [x[(*before, slice(end - n, end))] for n, end in zip(sizes, accumulate(sizes))]


@moving(draw=_draw_split, since=2, outputs="outputs*")
def Split_11(input: Anything, *, axis: Axis = 0, split: Ints | None = None, call: Call) -> list[Array]:
    """Cuts `axis` into parts of the given lengths, or into one equal part for each output."""
    return _parts(input, axis, split, call.wanted)


@moving(draw=_draw_split, since=13, outputs="outputs*")
def Split_13(input: Anything, split: Index | None = None, *, axis: Axis = 0, call: Call) -> list[Array]:
    """Cuts `axis` into parts of the given lengths, or into one equal part for each output."""
    return _parts(input, axis, None if split is None else vector(split, "split"), call.wanted)


@moving(draw=_draw_split, since=18, outputs="outputs*")
def Split(
    input: Anything, split: Index | None = None, *, axis: Axis = 0, num_outputs: int | None = None
) -> list[Array]:
    """Cuts `axis` into parts of the given lengths, or into `num_outputs` equal parts; the last may be short."""
    require((split is None) != (num_outputs is None), "give either the input split or the attribute num_outputs")
    return _parts(input, axis, None if split is None else vector(split, "split"), num_outputs, ragged=True)


def _draw_slice(d: Draw) -> Sample:
    shape = d.shape(1, empty=True)
    count, kind = d.integer(1, len(shape)), d.choice((INT64, INT32))
    axes = some_axes(d, len(shape), count) if count < len(shape) or d.flag() else None
    steps = [d.choice((1, -1, 2, -2, 3, -3, 7)) for _ in range(count)] if d.flag(0.7) else None
    starts, ends = [], []
    for axis, step in zip(axes or range(count), steps or [1] * count):
        n = shape[axis]
        first, last = sorted((d.integer(0, n), n - d.integer(0, n)))
        pair = [first, last + 1] if step > 0 else [last, first - 1]
        pair = [i - n if 0 <= i < n and d.flag(0.3) else i for i in pair]
        start, end = (d.choice((n + 2, -n - 2, kind.max, kind.min)) if d.flag(0.25) else i for i in pair)
        starts.append(start)
        ends.append(end)
    lists = (None if each is None else d.given(each, kind) for each in (starts, ends, axes, steps))
    return Sample([any_tensor(d, shape), *lists])


def _clamped(start: int, end: int, step: int, size: int) -> slice:
    start, end = (i + size if i < 0 else i for i in (start, end))
    if step > 0:
        return slice(max(start, 0), max(end, 0), step)
    # Unlike Python's, a backward slice that starts before the front still takes element 0.
    return slice(max(start, 0), end if end >= 0 else None, step)


@moving(draw=_draw_slice, since=10, outputs="output")
def Slice(data: Anything, starts: Index, ends: Index, axes: Index | None = None, steps: Index | None = None) -> Array:
    """Elements from `starts` up to `ends`. Negative positions count from the end, and all are then clamped."""
    firsts = vector(starts, "starts")
    count = len(firsts)
    chosen = axes_of(range(count) if axes is None else vector(axes, "axes", count), data.ndim)
    strides = [1] * count if steps is None else vector(steps, "steps", count)
    require(0 not in strides, f"steps cannot be 0, as in {strides}")
    window = [slice(None)] * data.ndim
    for axis, start, end, step in zip(chosen, firsts, vector(ends, "ends", count), strides):
        window[axis] = _clamped(start, end, step, data.shape[axis])
    return data[tuple(window)]


def _draw_pad(d: Draw) -> Sample:
    shape, attrs = d.shape(1, elements=200), d.options("mode")
    mode = attrs.get("mode", "constant")
    axes = some_axes(d, len(shape), d.integer(1, len(shape))) if d.flag(0.3) else None
    pairs = []
    for axis in axes or range(len(shape)):
        # Cropping one end while wrapping the other has two readings.
        crop = d.integer(0, shape[axis] - 1) if mode != "wrap" and d.flag(0.2) else 0
        most = min(shape[axis] - crop - 1, 4) if mode == "reflect" else 4
        pair = (-crop or d.integer(0, most), d.integer(0, most))
        pairs.append(pair[::-1] if d.flag() else pair)
    data = any_tensor(d, shape)
    fill = d.tensor((), data.dtype) if mode == "constant" and d.flag() else None
    pads = d.given([pair[end] for end in (0, 1) for pair in pairs])
    return Sample([data, pads, fill, None if axes is None else d.given(axes)], attrs)


@moving(draw=_draw_pad, since=11, outputs="output", added={"axes": 18, "mode=wrap": 19})
def Pad(
    data: Anything,
    pads: Index,
    constant_value: Anything | None = None,
    axes: Index | None = None,
    *,
    mode: Literal["constant", "reflect", "edge", "wrap"] = "constant",
) -> Array:
    """Adds elements at both ends of each axis: all the beginnings come first in `pads`. Negative pads crop, first."""
    chosen = range(data.ndim) if axes is None else axes_of(vector(axes, "axes"), data.ndim)
    amounts = vector(pads, "pads", 2 * len(chosen))
    window, widths, shape = [slice(None)] * data.ndim, [(0, 0)] * data.ndim, list(data.shape)
    for axis, before, after in zip(chosen, amounts, amounts[len(chosen) :]):
        window[axis] = slice(max(-before, 0), max(shape[axis] + min(after, 0), 0))
        widths[axis] = (max(before, 0), max(after, 0))
        shape[axis] += before + after
    allocatable(shape, data.itemsize)
    kept = np.asarray(data[tuple(window)])
    if mode == "constant":
        fill = 0 if constant_value is None else scalar(constant_value, "constant_value")
        padded = np.full(shape, fill, data.dtype)
        padded[tuple(slice(before, before + n) for (before, _), n in zip(widths, kept.shape))] = kept
        return padded
    require(
        all(n or not (size or any(width)) for n, size, width in zip(kept.shape, shape, widths)),
        f"mode {mode} needs an element to copy on each padded axis, and shape {list(kept.shape)} has none",
    )
    return np.pad(kept, widths, mode) if data.ndim else data


def _draw_expand(d: Draw) -> Sample:
    shape = d.shape(empty=True)
    return Sample([any_tensor(d, d.broadcastable(shape)), d.given(d.broadcastable(shape))])


@moving(draw=_draw_expand, since=8, outputs="output")
def Expand(input: Anything, shape: Index) -> Array:
    """Broadcasts the input and `shape` against each other, so a size of 1 in `shape` keeps the input's."""
    sizes = allocatable(vector(shape, "shape"), input.itemsize)
    require(
        all(a == b or 1 in (a, b) for a, b in zip(input.shape[::-1], sizes[::-1])),
        f"shapes {list(input.shape)} and {list(sizes)} do not broadcast",
    )
    return np.broadcast_to(input, allocatable(np.broadcast_shapes(input.shape, sizes), input.itemsize))


def _draw_tile(d: Draw) -> Sample:
    shape = d.shape(1, elements=100, empty=True)
    return Sample([any_tensor(d, shape), d.given([0 if d.flag(0.03) else d.integer(1, 3) for _ in shape])])


@moving(draw=_draw_tile, since=6, outputs="output")
def Tile(input: Anything, repeats: Index) -> Array:
    """Repeats the whole tensor along each axis."""
    counts = vector(repeats, "repeats", input.ndim)
    require(min(counts, default=0) >= 0, f"repeats cannot be negative, as in {counts}")
    shape = allocatable([n * count for n, count in zip(input.shape, counts)], input.itemsize)
    return np.zeros(shape, input.dtype) if 0 in shape else np.tile(input, counts)


def _draw_blocks(d: Draw) -> Sample:
    n, c, h, w, block = d.size(2), d.size(9), d.size(4), d.size(9), d.choice((2, 3, 1, 4))
    shape = (n, c * block * block, h, w) if d.op.name == "DepthToSpace" else (n, c, h * block, w * block)
    order = d.options("mode") if "mode" in d.op.attributes else {}
    return Sample([any_tensor(d, shape)], {"blocksize": block, **order})


def _image(x: Array, blocksize: int) -> tuple[int, ...]:
    require(x.ndim == 4, f"the input must be [N, C, H, W], not {list(x.shape)}")
    require(blocksize > 0, f"blocksize must be positive, not {blocksize}")
    return x.shape


@moving(draw=_draw_blocks, outputs="output", added={"mode": 11})
def DepthToSpace(input: Anything, *, blocksize: int, mode: BlockOrder = "DCR") -> Array:
    """Moves depth into square blocks. It is ordered (row, column, channel) in DCR, (channel, row, column) in CRD."""
    n, depth, h, w = _image(input, blocksize)
    c, rest = divmod(depth, blocksize**2)
    require(not rest, f"the {depth} channels must be a multiple of blocksize squared, {blocksize**2}")
    if mode == "DCR":
        blocks = input.reshape(n, blocksize, blocksize, c, h, w).transpose(0, 3, 4, 1, 5, 2)
    else:
        blocks = input.reshape(n, c, blocksize, blocksize, h, w).transpose(0, 1, 4, 2, 5, 3)
    return blocks.reshape(n, c, h * blocksize, w * blocksize)


@moving(draw=_draw_blocks, outputs="output")
def SpaceToDepth_11(input: Anything, *, blocksize: int) -> Array:
    """Moves square blocks into channels, ordered by (row, column, channel)."""
    return SpaceToDepth(input, blocksize=blocksize)


@moving(draw=_draw_blocks, since=28, outputs="output")
def SpaceToDepth(input: Anything, *, blocksize: int, mode: BlockOrder = "DCR") -> Array:
    """Moves square blocks into channels: the inverse of DepthToSpace in the same mode."""
    n, c, h, w = _image(input, blocksize)
    require(h % blocksize == w % blocksize == 0, f"height {h} and width {w} must be multiples of {blocksize}")
    h, w = h // blocksize, w // blocksize
    order = (0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4)
    return input.reshape(n, c, h, blocksize, w, blocksize).transpose(order).reshape(n, c * blocksize**2, h, w)


def _draw_reverse(d: Draw) -> Sample:
    shape, time = d.shape(2), d.integer(0, 1)
    lengths = d.tensor([shape[1 - time]], INT64, 0 if d.flag(0.2) else 1, shape[time])
    return Sample([any_tensor(d, shape), lengths], {"time_axis": 1, "batch_axis": 0} if time else {})


@moving(draw=_draw_reverse, since=10)
def ReverseSequence(input: Anything, sequence_lens: Index, *, batch_axis: Flag = 1, time_axis: Flag = 0) -> Array:
    """Reverses the first sequence_lens[i] steps of each sequence i, and copies the rest."""
    require(input.ndim >= 2, f"the input must have rank 2 or more, not {input.ndim}")
    require(batch_axis != time_axis, f"batch_axis and time_axis cannot both be {time_axis}")
    x = input.swapaxes(0, time_axis)
    steps, batch = x.shape[:2]
    lengths = shaped(sequence_lens, "sequence_lens", batch)
    require(((lengths >= 0) & (lengths <= steps)).all(), f"each of sequence_lens must be 0 to {steps}")
    time = np.arange(steps)[:, None]
    return x[np.where(time < lengths, lengths - 1 - time, time), np.arange(batch)].swapaxes(0, time_axis)


def _draw_trilu(d: Draw) -> Sample:
    shape = d.shape(2, empty=True)
    k = d.given(d.integer(0, max(shape[-2:]) + 1) * d.choice((1, -1))) if d.flag(0.7) else None
    return Sample([any_tensor(d, shape), k], d.options("upper"))


@moving(draw=_draw_trilu, since=14, outputs="output")
def Trilu(input: Anything, k: Index | None = None, *, upper: Flag = 1) -> Array:
    """Keeps the part of each matrix on and above (or below) diagonal `k`, and zeroes the rest."""
    require(input.ndim >= 2, f"the input must have rank 2 or more, not {input.ndim}")
    rows, columns = input.shape[-2:]
    diagonal = np.arange(rows)[:, None] + min(max(0 if k is None else scalar(k, "k"), -rows), columns)
    keep = np.arange(columns) >= diagonal if upper else np.arange(columns) <= diagonal
    return np.where(keep, input, input.dtype.type(0))
