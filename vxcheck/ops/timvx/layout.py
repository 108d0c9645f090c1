"""Changing shapes, and moving elements between axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

from vxcheck.errors import require
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.signature import Axis, Ints
from vxcheck.ir.value import Value
from vxcheck.ops.timvx import whcn
from vxcheck.ops.timvx.family import Data, draw_number, moving, whole
from vxcheck.ops.timvx.slicing import take
from vxcheck.ops.timvx.whcn import Layout2d, axes_of, axis_of, per_axis, reshape, shown, transpose
from vxcheck.reference.apply import Builder


def _shuffle(ops: Builder, x: Value, view: Sequence[int], order: Sequence[int], shape: Sequence[int]) -> Value:
    """The memory of x seen as `view`, permuted, and relabelled as `shape`; all row-major."""
    return reshape(ops, transpose(ops, reshape(ops, x, view), order), shape)


def _draw_reshape(d: Draw) -> Sample:
    shape = d.shape(1)
    sizes, cut = [shape[i] for i in d.permutation(len(shape))], d.integer(0, len(shape))
    return Sample([d.tensor(shape, draw_number(d))], {"target_shape": [math.prod(sizes[:cut]), *sizes[cut:]]})


@moving(_draw_reshape)
def Reshape(ops: Builder, x: Data, *, target_shape: Ints) -> Value:
    """The same memory under another shape."""
    shape = per_axis("target_shape", target_shape, len(target_shape))
    require(math.prod(shape) == math.prod(x.shape), f"{shown(x)} and {list(target_shape)} differ in their elements")
    return reshape(ops, x, shape)


def _draw_squeeze(d: Draw) -> Sample:
    shape = list(d.shape(1, 3))
    for _ in range(d.integer(1, 2)):
        shape.insert(d.integer(0, len(shape)), 1)
    return Sample(
        [d.tensor(shape, draw_number(d))], {"axis": [i for i, n in enumerate(shape[::-1]) if n == 1 and d.flag()]}
    )


@moving(_draw_squeeze)
def Squeeze(ops: Builder, x: Data, *, axis: Ints = ()) -> Value:
    """Drops the listed axes, which have size 1; with an empty list, every axis of size 1."""
    axes = axes_of(axis, x.ndim) or [i for i, n in enumerate(x.shape) if n == 1]
    require(all(x.shape[i] == 1 for i in axes), f"the axes {list(axis)} of {shown(x)} must have size 1")
    return reshape(ops, x, [n for i, n in enumerate(x.shape) if i not in axes])


def _draw_transpose(d: Draw) -> Sample:
    shape = d.shape(1, 5)
    return Sample([d.tensor(shape, draw_number(d))], {"perm": d.permutation(len(shape))})


@moving(_draw_transpose)
def Transpose(ops: Builder, x: Data, *, perm: Ints = ()) -> Value:
    """Output axis i is input axis perm[i]. An empty list reverses the axes."""
    order = list(perm) or list(range(x.ndim))[::-1]
    require(sorted(order) == list(range(x.ndim)), f"perm {order} must list each axis of {shown(x)} once")
    return transpose(ops, x, [axis_of(axis, x.ndim) for axis in reversed(order)])


def _draw_tile(d: Draw) -> Sample:
    shape = d.shape(1, elements=60)
    return Sample([d.tensor(shape, draw_number(d))], {"multiples": [d.integer(1, 3) for _ in shape]})


@moving(_draw_tile)
def Tile(ops: Builder, x: Data, *, multiples: Ints) -> Value:
    """Repeats x that many times along each axis."""
    return ops.Tile(x, per_axis("multiples", multiples, x.ndim))


def _draw_broadcast(d: Draw) -> Sample:
    shape, dtype = d.shape(1), draw_number(d)
    if not d.flag():
        return Sample([d.tensor(d.broadcastable(shape), dtype)], {"shape": shape[::-1]})
    axes = d.permutation(len(shape))[: d.integer(1, len(shape))]
    x = d.tensor([1 if d.flag(0.2) else shape[-1 - axis] for axis in reversed(axes)], dtype)
    return Sample([x], {"shape": shape[::-1], "dimensions": axes})


@moving(_draw_broadcast)
def Broadcast(ops: Builder, x: Data, *, shape: Ints, dimensions: Ints = ()) -> Value:
    """Repeats x to fill `shape`. Input axis i becomes output axis dimensions[i]; without that list, axis i."""
    target = per_axis("shape", shape, len(shape))
    places = [axis_of(axis, len(shape)) for axis in reversed(dimensions or range(x.ndim))]
    require(len(set(places)) == len(places) == x.ndim, f"dimensions must place each axis of {shown(x)} once")
    sizes = dict(zip(places, x.shape))
    require(all(n in (1, target[i]) for i, n in sizes.items()), f"{shown(x)} does not broadcast to {list(shape)}")
    order = sorted(range(x.ndim), key=places.__getitem__)
    return ops.Expand(_shuffle(ops, x, x.shape, order, [sizes.get(i, 1) for i in range(len(shape))]), target)


def _draw_shuffle_channel(d: Draw) -> Sample:
    shape, groups = list(d.shape(1, elements=100)), d.integer(1, 4)
    axis, at = whcn.draw_axis(d, shape)
    shape[at] = groups * d.size(5)
    return Sample([d.tensor(shape, draw_number(d))], {"num_groups": groups, "index_axis": axis})


@moving(_draw_shuffle_channel)
def ShuffleChannel(ops: Builder, x: Data, *, num_groups: int, index_axis: Axis) -> Value:
    """Cuts the axis into `num_groups` runs, and interleaves them."""
    at = axis_of(index_axis, x.ndim)
    length = x.shape[at]
    require(num_groups > 0 and length % num_groups == 0, f"{length} elements do not make {num_groups} groups")
    view = (math.prod(x.shape[:at]), num_groups, length // num_groups, math.prod(x.shape[at + 1 :]))
    return _shuffle(ops, x, view, (0, 2, 1, 3), x.shape)


def _draw_blocks(d: Draw, attrs: dict[str, object], **multiples: int) -> Sample:
    """An image whose sizes are multiples of those given."""
    if "layout" in d.op.attributes:
        attrs |= d.options("layout")
    sizes = {axis: multiples.get(axis, 1) * d.integer(1, high) for axis, high in zip("whcn", (5, 4, 3, 2))}
    return Sample([d.tensor(whcn.shape_in(str(attrs.get("layout", "whcn")), **sizes), draw_number(d))], attrs)


def _blocks(image: Value, block_size: Ints) -> list[int]:
    """The image as [N, C, H / Bh, Bh, W / Bw, Bw]."""
    (n, c, h, w), (tall, wide) = image.shape, per_axis("block_size", block_size, 2)
    require(h % tall == 0 and w % wide == 0, f"blocks of {wide} x {tall} do not tile an image of {w} x {h}")
    return [n, c, h // tall, tall, w // wide, wide]


def _draw_depth_to_space(d: Draw) -> Sample:
    block = d.choice([2, 3, 1])
    return _draw_blocks(d, {"block_size": block} | d.options("mode"), c=block * block)


@moving(_draw_depth_to_space)
def DepthToSpace(
    ops: Builder, x: Data, *, block_size: int, mode: Literal["dcr", "crd"] = "dcr", layout: Layout2d = "whcn"
) -> Value:
    """Spreads channels over blocks of B x B.

    Channel c at dx, dy comes from channel (dy*B + dx)*C + c; with `crd`, from c*B*B + dy*B + dx.
    """
    image = whcn.planar(ops, x, layout)
    n, channels, h, w = image.shape
    require(block_size > 0 and channels % block_size**2 == 0, f"{channels} channels do not fill blocks of {block_size}")
    c, b = channels // block_size**2, block_size
    # Engines have ONNX DepthToSpace for few dtypes, and Transpose for all.
    view, order = (
        ((n, b, b, c, h, w), (0, 3, 4, 1, 5, 2)) if mode == "dcr" else ((n, c, b, b, h, w), (0, 1, 4, 2, 5, 3))
    )
    return whcn.restored(ops, _shuffle(ops, image, view, order, (n, c, h * b, w * b)), layout, x.ndim)


def _draw_space_to_depth(d: Draw) -> Sample:
    wide, tall = d.choice([2, 3, 1]), d.choice([2, 3, 1])
    return _draw_blocks(d, {"block_size": [wide, tall]}, w=wide, h=tall)


@moving(_draw_space_to_depth)
def SpaceToDepth(ops: Builder, x: Data, *, block_size: Ints, layout: Layout2d = "whcn") -> Value:
    """Folds blocks of [Bw,Bh] into channels: channel c at dx, dy goes to (dy*Bw + dx)*C + c."""
    image = whcn.planar(ops, x, layout)
    n, c, h, tall, w, wide = view = _blocks(image, block_size)
    return whcn.restored(
        ops, _shuffle(ops, image, view, (0, 3, 5, 1, 2, 4), (n, tall * wide * c, h, w)), layout, x.ndim
    )


def _draw_space_to_batch(d: Draw) -> Sample:
    block = [d.choice([2, 3, 1]), d.choice([2, 3, 1])]
    before = [d.integer(0, n) for n in block]
    pad = [amount for first, n in zip(before, block) for amount in (first, -first % n)]
    return _draw_blocks(d, {"block_size": block, "pad": pad}, w=block[0], h=block[1])


@whole(_draw_space_to_batch)
def Space2Batch(
    ops: Builder, x: Data, *, block_size: Ints, pad: Ints | None = None, layout: Layout2d = "whcn"
) -> Value:
    """Pads with zeros, then folds blocks of [Bw,Bh] into the batch: image n at dx, dy goes to (dy*Bw + dx)*N + n.

    An x of rank 3 is [W,C,N], and only the entries for W are read.
    """
    if x.ndim == 3 and layout == "whcn":
        row = Space2Batch(ops, ops.Unsqueeze(x, [2]), block_size=(*block_size[:1], 1), pad=pad and (*pad[:2], 0, 0))
        return reshape(ops, row, row.shape[:2] + row.shape[3:])
    image, (before, after) = whcn.planar(ops, x, layout), whcn.sides("pad", pad, 2)
    if any(before + after):
        image = ops.Pad(image, [0, 0, *before, 0, 0, *after])
    n, c, h, tall, w, wide = view = _blocks(image, block_size)
    return whcn.restored(
        ops, _shuffle(ops, image, view, (3, 5, 0, 1, 2, 4), (tall * wide * n, c, h, w)), layout, x.ndim
    )


def _draw_batch_to_space(d: Draw) -> Sample:
    block = [d.choice([2, 3, 1]), d.choice([2, 3, 1])]
    crop = [d.integer(0, (n - side) // 2) for n in block for side in (0, 1)]
    return _draw_blocks(d, {"block_size": block, "crop": crop}, n=math.prod(block))


@moving(_draw_batch_to_space)
def Batch2Space(
    ops: Builder, x: Data, *, block_size: Ints, crop: Ints | None = None, layout: Layout2d = "whcn"
) -> Value:
    """The inverse of Space2Batch. `crop` is left, right, top, bottom."""
    if x.ndim == 3 and layout == "whcn":
        row = Batch2Space(ops, ops.Unsqueeze(x, [2]), block_size=(*block_size[:1], 1), crop=crop and (*crop[:2], 0, 0))
        return reshape(ops, row, row.shape[:2] + row.shape[3:])
    image, (tall, wide) = whcn.planar(ops, x, layout), per_axis("block_size", block_size, 2)
    (batch, c, h, w), (before, after) = image.shape, whcn.sides("crop", crop, 2)
    n, spare = divmod(batch, tall * wide)
    require(not spare, f"a batch of {batch} does not fill blocks of {wide} x {tall}")
    y = _shuffle(ops, image, (tall, wide, n, c, h, w), (2, 3, 4, 0, 5, 1), (n, c, h * tall, w * wide))
    cuts = [slice(first, size - last) for first, size, last in zip(before, y.shape[2:], after)]
    require(all(cut.start < cut.stop for cut in cuts), f"crop {crop} leaves nothing of {shown(y)}")
    return whcn.restored(ops, take(ops, y, [slice(None), slice(None), *cuts]), layout, x.ndim)


def _draw_reorg(d: Draw) -> Sample:
    stride = d.choice([2, 3, 1])
    return _draw_blocks(d, {"stride": stride}, w=stride, h=stride, c=stride * stride)


@moving(_draw_reorg)
def Reorg(ops: Builder, x: Data, *, stride: int) -> Value:
    """YOLOv2's layer: it has the output shape of SpaceToDepth, but not its order.

    In row-major terms, the memory is viewed as [N, C/s², H, s, W, s], permuted by (0, 3, 5, 1, 2, 4) and relabelled.
    """
    image, s = whcn.planar(ops, x, "whcn"), stride
    n, c, h, w = image.shape
    require(s > 0 and not (c % (s * s) or h % s or w % s), f"W, H must be multiples of stride {s}, and C of its square")
    y = _shuffle(ops, image, (n, c // (s * s), h, s, w, s), (0, 3, 5, 1, 2, 4), (n, c * s * s, h // s, w // s))
    return whcn.restored(ops, y, "whcn", x.ndim)
