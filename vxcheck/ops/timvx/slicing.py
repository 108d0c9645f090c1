"""Cutting, joining and padding tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.signature import Axis, Flag, Ints
from vxcheck.ir.value import Value
from vxcheck.ops.timvx import whcn
from vxcheck.ops.timvx.elementwise import require_count
from vxcheck.ops.timvx.family import Data, as_float, draw_number, moving, whole
from vxcheck.ops.timvx.whcn import axes_of, axis_of, draw_axis, per_axis, reshape, shown
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import INT32

PadMode = Literal["constant", "edge", "symmetric", "reflect"]


def take(ops: Builder, x: Value, cuts: Sequence[slice]) -> Value:
    """x[cuts], as NumPy means it. Engines differ in how they clamp, so ONNX gets positions that need none."""
    nodes = []
    for axis, (cut, size) in enumerate(zip(cuts, x.shape)):
        kept = range(size)[cut]
        if len(kept) < 2:
            kept = range(kept[0], kept[0] + 1) if kept else range(0)
        if kept != range(size):
            nodes.append((kept.start, kept.stop if kept.stop >= 0 else -size - 1, axis, kept.step))
    return ops.Slice(x, *zip(*nodes)) if nodes else x


def _draw_slice(d: Draw) -> Sample:
    shape = d.shape(1)
    start = [d.integer(0, n - 1) for n in shape[::-1]]
    length = [d.integer(1, n - first) for n, first in zip(shape[::-1], start)]
    step = [d.integer(1, 3) for _ in shape] if d.flag() else None
    return Sample(
        [d.tensor(shape, draw_number(d))], {"dims": len(shape), "start": start, "length": length, "step": step}
    )


@moving(_draw_slice)
def Slice(ops: Builder, x: Data, *, dims: int = 0, start: Ints, length: Ints, step: Ints | None = None) -> Value:
    """Every `step`-th element from `start` up to start + length. `dims` only repeats the rank, and is not read."""
    firsts, spans = per_axis("start", start, x.ndim, least=0), per_axis("length", length, x.ndim)
    cuts = [slice(a, a + n, s) for a, n, s in zip(firsts, spans, per_axis("step", step or 1, x.ndim))]
    inside = all(cut.stop <= size for cut, size in zip(cuts, x.shape))
    require(inside, f"start {list(start)} and length {list(length)} reach past the shape {shown(x)}")
    return take(ops, x, cuts)


def _draw_strided_slice(d: Draw) -> Sample:
    shape = d.shape(1, 5)
    attrs: dict[str, Any] = {"begin_dims": [], "end_dims": [], "stride_dims": []}
    for n in shape[: d.integer(1, len(shape)) if d.flag(0.2) else None][::-1]:
        stride, first = d.choice([1, 2, -1, 3, -2]), d.integer(0, n - 1)
        end = d.integer(first + 1, n + 1) if stride > 0 else d.integer(-1, first - 1) - n
        for name, value in zip(attrs, (first - n * d.flag(0.3), end, stride)):
            attrs[name].append(value)
    for name in ("begin_mask", "end_mask", "shrink_axis_mask"):
        attrs[name] = sum(d.flag(0.25) << bit for bit in range(len(shape)))
    return Sample([d.tensor(shape, draw_number(d))], attrs)


@moving(_draw_strided_slice)
def StridedSlice(
    ops: Builder,
    x: Data,
    *,
    begin_dims: Ints,
    end_dims: Ints,
    stride_dims: Ints,
    begin_mask: int = 0,
    end_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Value:
    """begin:end:stride on each axis. Negative positions count from the end, and `begin` is clamped to the axis.

    Lists shorter than the rank belong to the outermost axes, and the others stay whole. Bit i of a mask belongs to
    axis i, so bit 0 is W. A begin or end bit extends that end fully. A shrink bit then takes the first element of
    the range, whatever its end, and drops the axis.
    """
    counts = [len(begin_dims), len(end_dims), len(stride_dims)]
    require(min(counts) == max(counts) <= x.ndim, f"the lists must have one length, up to {x.ndim}, not {counts}")
    cuts, dropped = [slice(None)] * x.ndim, []
    for bit, (begin, end, stride) in enumerate(zip(begin_dims, end_dims, stride_dims), x.ndim - counts[0]):
        axis = axis_of(bit, x.ndim)
        size = x.shape[axis]
        if begin_mask >> bit & 1:
            begin = 0 if stride > 0 else -1
        begin = max(min(begin + size if begin < 0 else begin, size - 1), 0)
        if shrink_axis_mask >> bit & 1:
            require(size, f"axis {bit} of {shown(x)} is empty, so it cannot be shrunk")
            cuts[axis] = slice(begin, begin + 1)
            dropped.append(axis)
        else:
            require(stride, f"a stride cannot be 0, as in {list(stride_dims)}")
            cuts[axis] = slice(begin, None if end_mask >> bit & 1 else end, stride)
    y = take(ops, x, cuts)
    return ops.Squeeze(y, sorted(dropped)) if dropped else y


def _draw_reverse(d: Draw) -> Sample:
    shape = d.shape(1)
    axes = d.permutation(len(shape))[: d.integer(1, len(shape))]
    return Sample([d.tensor(shape, draw_number(d))], {"axis": axes})


@moving(_draw_reverse)
def Reverse(ops: Builder, x: Data, *, axis: Ints) -> Value:
    """Reverses each of the listed axes."""
    axes = axes_of(axis, x.ndim)
    return take(ops, x, [slice(None, None, -1 if i in axes else 1) for i in range(x.ndim)])


def _draw_concat(d: Draw) -> Sample:
    shape, dtype, count = d.shape(1, elements=200), draw_number(d), d.integer(2, 4)
    axis, at = draw_axis(d, shape)
    inputs = [d.tensor((*shape[:at], d.size(9), *shape[at + 1 :]), dtype) for _ in range(count)]
    return Sample(inputs, {"axis": axis, "input_cnt": count})


@moving(_draw_concat)
def Concat(ops: Builder, *inputs: Data, axis: Axis, input_cnt: int | None = None) -> Value:
    """Joins the inputs along `axis`. `input_cnt` only repeats their number."""
    require_count("input_cnt", input_cnt, inputs)
    return ops.Concat(*inputs, axis=axis_of(axis, inputs[0].ndim))


def _draw_stack(d: Draw) -> Sample:
    shape, dtype, count = d.shape(1, 3, elements=300), draw_number(d), d.integer(2, 4)
    return Sample([d.tensor(shape, dtype) for _ in range(count)], {"axis": d.axis(len(shape) + 1), "input_cnt": count})


@moving(_draw_stack)
def Stack(ops: Builder, *inputs: Data, axis: Axis, input_cnt: int | None = None) -> Value:
    """Joins the inputs along a new axis, counted in the output's rank. `input_cnt` only repeats their number."""
    require_count("input_cnt", input_cnt, inputs)
    at = axis_of(axis, inputs[0].ndim + 1)
    return ops.Concat(*(ops.Unsqueeze(x, [at]) for x in inputs), axis=at)


def _draw_split(d: Draw) -> Sample:
    shape, slices = list(d.shape(1, elements=100)), [d.size(9) for _ in range(d.integer(2, 4))]
    axis, at = draw_axis(d, shape)
    shape[at] = sum(slices)
    return Sample([d.tensor(shape, draw_number(d))], {"axis": axis, "slices": slices}, len(slices))


@moving(_draw_split, outputs="parts*")
def Split(ops: Builder, x: Data, *, axis: Axis, slices: Ints) -> list[Value]:
    """Cuts `axis` into parts whose lengths are `slices`."""
    at = axis_of(axis, x.ndim)
    fits = slices and min(slices) > 0 and sum(slices) == x.shape[at]
    require(fits, f"slices {list(slices)} must be positive and add up to {x.shape[at]}, the length of axis {axis}")
    return ops.Split(x, slices, axis=at, outputs=len(slices))


def _draw_unstack(d: Draw) -> Sample:
    shape = list(d.shape(1, elements=200))
    axis, at = draw_axis(d, shape)
    shape[at] = d.integer(1, 4)
    return Sample([d.tensor(shape, draw_number(d))], {"axis": axis, "output_num": shape[at]}, shape[at])


@moving(_draw_unstack, outputs="parts*")
def Unstack(ops: Builder, x: Data, *, axis: Axis, output_num: int | None = None) -> list[Value]:
    """One output for each index of `axis`, without that axis. `output_num` only repeats their number."""
    at = axis_of(axis, x.ndim)
    require(output_num in (None, x.shape[at]), f"output_num is {output_num}, but axis {axis} has {x.shape[at]}")
    return [ops.Squeeze(part, [at]) for part in Split(ops, x, axis=axis, slices=(1,) * x.shape[at])]


def _draw_pad(d: Draw) -> Sample:
    shape, attrs = d.shape(1, elements=200), d.options("pad_mode")
    for name in ("front_size", "back_size"):
        attrs[name] = [d.integer(0, min(3, n - (attrs.get("pad_mode") == "reflect"))) for n in shape[::-1]]
    attrs["const_val"] = d.choice([0, 7, -3] if d.op.name.endswith("Pad") else [0, 9.25, -0.75])
    return Sample([d.tensor(shape, draw_number(d))], attrs)


@whole(_draw_pad)
def PadV2(
    ops: Builder, x: Data, *, front_size: Ints, back_size: Ints, const_val: float = 0.0, pad_mode: PadMode = "constant"
) -> Value:
    """Pads each axis. `const_val` is a real value, which is quantised like the output.

    `edge` repeats the border element, `symmetric` mirrors with it and `reflect` mirrors without it.
    """
    front, back = per_axis("front_size", front_size, x.ndim, 0), per_axis("back_size", back_size, x.ndim, 0)
    whcn.require_size([a + n + b for a, n, b in zip(front, x.shape, back)])
    if pad_mode == "constant":
        is_whole = float(const_val).is_integer() and INT32.min <= const_val <= INT32.max
        return ops.Pad(x if is_whole else as_float(ops, x), front + back, const_val)
    fits = all(max(a, b) <= n - (pad_mode == "reflect") for a, n, b in zip(front, x.shape, back))
    require(fits or pad_mode == "edge", f"the shape {shown(x)} is too small to mirror that much padding")
    if pad_mode != "symmetric":
        return ops.Pad(x, front + back, mode=pad_mode)
    for axis, amounts in enumerate(zip(front, back)):
        if any(amounts):
            x = ops.Gather(x, np.pad(np.arange(x.shape[axis]), amounts, "symmetric"), axis=axis)
    return x


@whole(_draw_pad)
def Pad(
    ops: Builder, x: Data, *, front_size: Ints, back_size: Ints, const_val: int = 0, pad_mode: PadMode = "constant"
) -> Value:
    """PadV2 with a whole `const_val`. It is still a real value, and not a stored one."""
    return PadV2(ops, x, front_size=front_size, back_size=back_size, const_val=const_val, pad_mode=pad_mode)


def _draw_frames(d: Draw) -> Sample:
    shape = d.shape(1, 3, elements=200)
    axis, at = draw_axis(d, shape)
    attrs = {"window_length": d.integer(1, min(shape[at], 8)), "step": d.integer(1, 4), "axis": axis}
    return Sample([d.tensor(shape, draw_number(d))], attrs | d.options("pad_end"))


@whole(_draw_frames)
def SignalFrame(ops: Builder, x: Data, *, window_length: int, step: int, pad_end: Flag = 0, axis: Axis = 0) -> Value:
    """Replaces `axis` by [window_length, frames], a frame beginning every `step` elements.

    With `pad_end`, frames go on while they begin inside the signal, and read zeros past its end.
    """
    at = axis_of(axis, x.ndim)
    length = x.shape[at]
    require(window_length > 0 and step > 0, f"window_length and step must be positive, not {window_length}, {step}")
    require(pad_end or window_length <= length, f"a window of {window_length} does not fit a signal of {length}")
    starts = np.arange(0, length if pad_end else length - window_length + 1, step)
    shape = (*x.shape[:at], len(starts), window_length, *x.shape[at + 1 :])
    whcn.require_size(shape)
    x = whcn.pad_end(ops, x, [max(int(starts[-1]) + window_length - length, 0)] + [0] * (x.ndim - 1 - at))
    return reshape(ops, ops.Gather(x, (starts[:, None] + np.arange(window_length)).ravel(), axis=at), shape)
