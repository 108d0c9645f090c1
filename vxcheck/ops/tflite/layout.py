"""Operators that pad a tensor, or move its elements between axes."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import axes_of, shaped
from vxcheck.ir.value import Value
from vxcheck.ops.tflite.copying import COPY, Data, copied, draw_data, draw_like, integers, moving, reshaped, sizes
from vxcheck.ops.tflite.family import Indices, channels_first, channels_last
from vxcheck.ops.tflite.scaling import round_away
from vxcheck.reference.apply import Builder
from vxcheck.reference.integer_kernel import Kernel, Parameters, Site
from vxcheck.tensor.dtypes import Array


def _draw_transpose(d: Draw) -> Sample:
    x = draw_data(d, d.shape(1, 5, 400))
    return copied(x, [x, sizes(d.permutation(len(x.shape)))])


@moving(draw=_draw_transpose)
def TRANSPOSE(ops: Builder, input: Data, perm: Indices) -> Value:
    """Output axis i is input axis perm[i]."""
    order = axes_of(integers(perm, "perm", input.ndim), input.ndim, "perm")
    return ops.Transpose(input, perm=order or None)


def _pairs(amounts: Value, name: str, count: int) -> list[list[int]]:
    """How much goes before and after each of `count` axes."""
    pairs: list[list[int]] = shaped(amounts.data, name, count, 2).tolist()
    require(amounts.data.min(initial=0) >= 0, f"{name} cannot be negative, as in {pairs}")
    return pairs


def _onnx_pads(pairs: list[list[int]]) -> list[int]:
    return [pair[side] for side in (0, 1) for pair in pairs]


def _draw_pad(d: Draw) -> Sample:
    x = draw_data(d, d.shape(1, elements=100))
    # Kernels have a path of their own for an image that is padded only in height and width.
    fixed = (0, 3) if len(x.shape) == 4 and d.flag() else ()
    amounts = [[0 if axis in fixed else d.integer(0, 2) for _ in range(2)] for axis in range(len(x.shape))]
    return copied(x, [x, sizes(amounts), *(draw_like(d, (1,), x) for _ in d.op.operands[2:])])


@moving(draw=_draw_pad)
def PAD(ops: Builder, input: Data, paddings: Indices) -> Value:
    """Adds paddings[i] = [before, after] zeros to each axis; in a quantised tensor they are the zero point."""
    return ops.Pad(input, _onnx_pads(_pairs(paddings, "paddings", input.ndim)))


@moving(draw=_draw_pad)
def PADV2(ops: Builder, input: Data, paddings: Indices, constant_values: Data | None = None) -> Value:
    """PAD, with the one value of `constant_values` in place of zero."""
    quants = [x.type.quant for x in (input, constant_values) if x]
    require(quants[0] == quants[-1], "constant_values must be quantised as the input is")
    fill = reshaped(ops, constant_values, ()) if constant_values and constant_values.ndim else constant_values
    return ops.Pad(input, _onnx_pads(_pairs(paddings, "paddings", input.ndim)), fill)


def _draw_mirror_pad(d: Draw) -> Sample:
    x, mode = draw_data(d, d.shape(1, elements=60)), d.choice(("REFLECT", "SYMMETRIC"))
    amounts = [[d.integer(0, min(n - (mode == "REFLECT"), 3)) for _ in range(2)] for n in x.shape]
    return copied(x, [x, sizes(amounts)], {"mode": mode})


@moving(draw=_draw_mirror_pad)
def MIRROR_PAD(
    ops: Builder, input: Data, paddings: Indices, *, mode: Literal["REFLECT", "SYMMETRIC"] = "REFLECT"
) -> Value:
    """Pads with the input's mirror image, which repeats the edge if SYMMETRIC. It mirrors only once."""
    pairs = _pairs(paddings, "paddings", input.ndim)
    fits = all(max(pair) <= n - (mode == "REFLECT") for pair, n in zip(pairs, input.shape) if any(pair))
    require(fits, f"paddings {pairs} reach past the {mode} image of an input {list(input.shape)}")
    if mode == "REFLECT" or paddings.data.max(initial=0) <= 1:
        return ops.Pad(input, _onnx_pads(pairs), mode="reflect" if mode == "REFLECT" else "edge")
    for axis, pair in enumerate(pairs):
        if any(pair):
            input = ops.Gather(input, np.pad(np.arange(input.shape[axis]), pair, "symmetric"), axis=axis)
    return input


def _draw_blocks(d: Draw, to_depth: bool) -> Sample:
    block, (n, h, w, c) = d.integer(1, 3), (d.size(most) for most in (2, 4, 4, 9))
    x = draw_data(d, (n, h * block, w * block, c) if to_depth else (n, h, w, c * block * block))
    return copied(x, [x], {"block_size": block})


@moving(draw=lambda d: _draw_blocks(d, True))
def SPACE_TO_DEPTH(ops: Builder, input: Data, *, block_size: int) -> Value:
    """Moves each square block of pixels into the channels, ordered by row, then column, then channel."""
    return channels_last(ops, ops.SpaceToDepth(channels_first(ops, input), blocksize=block_size))


@moving(draw=lambda d: _draw_blocks(d, False))
def DEPTH_TO_SPACE(ops: Builder, input: Data, *, block_size: int) -> Value:
    """The inverse of SPACE_TO_DEPTH."""
    return channels_last(ops, ops.DepthToSpace(channels_first(ops, input), blocksize=block_size))


def _draw_batches(d: Draw, to_batch: bool) -> Sample:
    blocks = [d.integer(1, 3) for _ in range(d.integer(1, 2))]
    counts, batch = [d.size(4) for _ in blocks], d.size(2)
    pairs, inner = [], []
    for length in (block * count for block, count in zip(blocks, counts)):
        before = d.integer(0, min(2, length - 1))
        pairs.append([before, d.integer(0, min(2, length - 1 - before))])
        inner.append(length - sum(pairs[-1]))
    x = draw_data(d, (batch, *inner, d.size(9)) if to_batch else (batch * math.prod(blocks), *counts, d.size(9)))
    return copied(x, [x, sizes(blocks), sizes(pairs)])


def _block_sizes(input: Value, block_shape: Value) -> list[int]:
    require(input.ndim in (3, 4), f"input must have a batch, one or two more axes and channels, not {input.ndim} axes")
    blocks = integers(block_shape, "block_shape", input.ndim - 2)
    require(min(blocks) >= 1, f"block_shape must be positive, not {blocks}")
    return blocks


@moving(draw=lambda d: _draw_batches(d, True))
def SPACE_TO_BATCH_ND(ops: Builder, input: Data, block_shape: Indices, paddings: Indices) -> Value:
    """Pads the spatial axes as PAD does, then makes a batch of the pixels at each place within the blocks."""
    blocks = _block_sizes(input, block_shape)
    x = ops.Pad(input, _onnx_pads([[0, 0], *_pairs(paddings, "paddings", len(blocks)), [0, 0]]))
    batch, *lengths, channels = x.shape
    require(not any(n % b for n, b in zip(lengths, blocks)), f"block_shape {blocks} must divide the padded {lengths}")
    counts, end = [n // b for n, b in zip(lengths, blocks)], 2 * len(blocks) + 1
    x = reshaped(ops, x, [batch, *(size for pair in zip(counts, blocks) for size in pair), channels])
    x = ops.Transpose(x, perm=[*range(2, end, 2), 0, *range(1, end, 2), end])
    return reshaped(ops, x, [batch * math.prod(blocks), *counts, channels])


@moving(draw=lambda d: _draw_batches(d, False))
def BATCH_TO_SPACE_ND(ops: Builder, input: Data, block_shape: Indices, crops: Indices) -> Value:
    """The inverse of SPACE_TO_BATCH_ND: `crops` cuts off what that pads."""
    blocks = _block_sizes(input, block_shape)
    rank, (batches, *counts, channels) = len(blocks), input.shape
    (batch, rest), pairs = divmod(batches, math.prod(blocks)), _pairs(crops, "crops", rank)
    require(not rest, f"the batch, {batches}, must be a multiple of the pixels in a block of {blocks}")
    lengths = [count * block for count, block in zip(counts, blocks)]
    require(all(sum(pair) <= n for pair, n in zip(pairs, lengths)), f"crops {pairs} exceed the sizes {lengths}")
    x = reshaped(ops, input, [*blocks, batch, *counts, channels])
    x = ops.Transpose(x, perm=[rank, *(axis for i in range(rank) for axis in (rank + 1 + i, i)), 2 * rank + 1])
    x = reshaped(ops, x, [batch, *lengths, channels])
    ends = [n - after for n, (_, after) in zip(lengths, pairs)]
    return ops.Slice(x, [before for before, _ in pairs], ends, list(range(1, rank + 1)))


def _run_nearest(site: Site, p: Parameters, x: Array, size: Array) -> Array:
    """The kernel finds each source pixel in float32, and that settles its ties."""
    corners, centres = site.attrs["align_corners"], site.attrs["half_pixel_centers"]
    for axis, count in enumerate(size.tolist(), 1):
        length, less = x.shape[axis], int(corners and count > 1)
        step = np.float32(length - less) / np.float32(count - less)
        places = ((np.arange(count, dtype=np.float32) + np.float32(centres / 2)) * step).astype(np.float64)
        x = x.take(np.minimum(round_away(places) if corners else places, length - 1).astype(np.int64), axis)
    return x


def _draw_nearest(d: Draw) -> Sample:
    x = draw_data(d, [d.size(most) for most in (2, 9, 9, 5)])
    flag = d.choice((None, "half_pixel_centers", "align_corners"))
    return copied(x, [x, sizes([d.size(17), d.size(17)])], {flag: True} if flag else {})


@moving(draw=_draw_nearest, integer_kernel=Kernel(COPY.prepare, _run_nearest))
def RESIZE_NEAREST_NEIGHBOR(
    ops: Builder, input: Data, size: Indices, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Value:
    """Resizes to size = [height, width]. Output pixel i reads pixel floor(i * scale).

    With `half_pixel_centers` that is floor((i + 0.5) * scale). With `align_corners` the first and last pixels meet,
    and the nearest is read.
    """
    require(not (align_corners and half_pixel_centers), "align_corners and half_pixel_centers exclude each other")
    x = channels_first(ops, input)
    mode = "align_corners" if align_corners else "half_pixel" if half_pixel_centers else "asymmetric"
    rounding = "floor" if mode == "asymmetric" else "round_prefer_ceil"
    shape = [*x.shape[:2], *integers(size, "size", 2)]
    y = ops.Resize(x, None, None, shape, coordinate_transformation_mode=mode, nearest_mode=rounding)
    return channels_last(ops, y)
