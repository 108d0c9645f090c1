"""Data movement."""

from __future__ import annotations

from typing import Any

import numpy as np

from vxcheck.importers.tflite.forms import reshaped
from vxcheck.importers.tflite.step import Operator, converts, need
from vxcheck.tensor.dtypes import INT64, Array


def _blank(step: Operator) -> Array:
    """An array of the input's shape that takes no memory, for NumPy to work out shapes on."""
    return np.broadcast_to(np.False_, step.shape())


def _reshape(step: Operator, x: str, shape: tuple[int, ...]) -> None:
    step.add("Reshape", x, step.constant(shape), allowzero=1 if 0 in shape else None)


@converts("RESHAPE")
def reshape(step: Operator) -> None:
    sizes = step.integers(1) if step.has(1) and len(step.shape(1)) == 1 else step.options["new_shape"] or []
    _reshape(step, step.read(), _blank(step).reshape(sizes).shape)


@converts("SQUEEZE")
def squeeze(step: Operator) -> None:
    _reshape(step, step.read(), _blank(step).squeeze(tuple(step.options["squeeze_dims"] or ()) or None).shape)


@converts("EXPAND_DIMS")
def expand_dims(step: Operator) -> None:
    step.add("Unsqueeze", step.read(), step.constant(step.integers(1)))


@converts("TRANSPOSE")
def transpose(step: Operator) -> None:
    step.add("Transpose", step.read(), perm=[step.axis(axis) for axis in step.integers(1)])


@converts("CONCATENATION")
def concatenate(step: Operator) -> None:
    positions = range(len(step.inputs))
    step.follow_layout(*positions)
    step.add("Concat", *map(step.read, positions), axis=step.axis(step.options["axis"]))


@converts("PACK")
def pack(step: Operator) -> None:
    axis = step.options["axis"] % (len(step.shape()) + 1)
    shape = np.expand_dims(_blank(step), axis).shape
    step.add("Concat", *(step.forms.read(index, shape=shape) for index in step.inputs), axis=axis)


@converts("SPLIT", "SPLIT_V")
def split(step: Operator) -> None:
    source, where = (1, 0) if step.op == "SPLIT" else (0, 2)
    step.follow_layout(source)
    (axis,), count = step.integers(where), len(step.outputs)
    length = step.shape(source)[axis]
    sizes = [length // count] * count if step.op == "SPLIT" else step.integers(1)
    sizes = [length - sum(sizes) - 1 if size == -1 else size for size in sizes]
    step.add("Split", step.read(source), step.constant(sizes), axis=step.axis(axis, source))


@converts("UNPACK")
def unpack(step: Operator) -> None:
    for place in range(len(step.outputs)):
        step.add("Gather", step.read(), step.constant(place), axis=step.axis(step.options["axis"]))


def _slice(step: Operator, ranges: list[range]) -> str:
    # An end of -1 would count from the far end.
    ends = [r.stop if r.stop >= 0 else INT64.min for r in ranges]
    lists = [r.start if len(r) else 0 for r in ranges], [end if len(r) else 0 for r, end in zip(ranges, ends)]
    operands = [step.constant(step.by_axis(values)) for values in lists]
    if any(r.step != 1 for r in ranges):
        operands += [step.constant(range(len(ranges))), step.constant(step.by_axis([r.step for r in ranges]))]
    return step.add("Slice", step.read(), *operands)


@converts("SLICE")
def slice_(step: Operator) -> None:
    step.follow_layout(0)
    limits = zip(step.integers(1), step.integers(2), step.shape(), strict=True)
    _slice(step, [range(start, length if size < 0 else start + size) for start, size, length in limits])


@converts("STRIDED_SLICE")
def strided_slice(step: Operator) -> None:
    index: list[Any] = []
    for place, (start, stop, stride) in enumerate(zip(*map(step.integers, (1, 2, 3)), strict=True)):
        ellipsis, new_axis, shrink_axis, begin, end = (
            step.options[f"{mask}_mask"] >> place & 1
            for mask in ("ellipsis", "new_axis", "shrink_axis", "begin", "end")
        )
        stop += start if step.options["offset"] else 0
        piece = slice(None if begin else start, None if end else stop, stride)
        index.append(... if ellipsis else None if new_axis else (0 if begin else start) if shrink_axis else piece)
    shape, lengths = np.shape(_blank(step)[tuple(index)]), step.shape()
    pieces = [piece for piece in index if piece is not None]
    gap = pieces.index(...) if ... in pieces else len(pieces)
    pieces[gap : gap + 1] = [slice(None)] * (len(lengths) - len(pieces) + (... in pieces))
    pieces = [slice(piece, piece + 1 or None) if isinstance(piece, int) else piece for piece in pieces]
    ranges = [range(length)[piece] for length, piece in zip(lengths, pieces)]
    if shape == tuple(map(len, ranges)):
        step.follow_layout(0)
        _slice(step, ranges)
    else:
        _reshape(step, _slice(step, ranges), shape)


@converts("PAD", "PADV2", "MIRROR_PAD")
def pad(step: Operator) -> None:
    step.follow_layout(0)
    amounts = step.constant(np.transpose(step.by_axis(step.known(1).data.tolist())).ravel())
    if step.op == "MIRROR_PAD":
        # Repeating the edge is the same as mirroring it, for one element.
        is_symmetric = step.options["mode"]
        need(not is_symmetric or max(step.integers(1)) <= 1, "symmetric padding")
        step.add("Pad", step.read(), amounts, mode="edge" if is_symmetric else "reflect")
    else:
        step.add("Pad", step.read(), amounts, step.forms.constant(reshaped(step.known(2), ())) if step.has(2) else "")


@converts("GATHER")
def gather(step: Operator) -> None:
    need(not step.options["batch_dims"], "batch_dims")
    step.add("Gather", step.read(), step.read(1), axis=step.axis(step.options["axis"]))


@converts("EMBEDDING_LOOKUP")
def lookup(step: Operator) -> None:
    step.add("Gather", step.read(1), step.read())


@converts("GATHER_ND")
def gather_nd(step: Operator) -> None:
    step.add("GatherND", step.read(), step.read(1))


@converts("TILE")
def tile(step: Operator) -> None:
    step.follow_layout(0)
    step.add("Tile", step.read(), step.constant(step.by_axis(step.integers(1))))


@converts("BROADCAST_TO", "FILL")
def expand(step: Operator) -> None:
    source, sizes = (1, 0) if step.op == "FILL" else (0, 1)
    step.add("Expand", step.read(source), step.constant(step.integers(sizes)))


@converts("SHAPE")
def shape_of(step: Operator) -> None:
    y = step.add("Shape", step.read())
    if step.out.dtype is not INT64:
        step.add("Cast", y, to=step.out.dtype)
