"""Gathering, scattering and looking up."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.signature import Axis, Ints
from vxcheck.ir.value import Value
from vxcheck.ops.timvx.family import Data, Indices, Number, draw_number, moving, real, whole
from vxcheck.ops.timvx.slicing import Reverse
from vxcheck.ops.timvx.whcn import axis_of, draw_axis, per_axis, require_rank, require_size, reshape, shown
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import FLOAT32, INT32, UINT8
from vxcheck.tensor.tensor import Tensor


def _draw_gather(d: Draw) -> Sample:
    shape = d.shape(1, elements=200)
    axis, at = draw_axis(d, shape)
    shared = d.integer(0, at)
    indices = d.tensor(shape[:shared] + d.shape(0, 2, elements=12), INT32, 0, shape[at] - 1)
    return Sample([d.tensor(shape, draw_number(d)), indices], {"axis": axis, "batch_dims": shared})


@moving(_draw_gather)
def Gather(ops: Builder, x: Data, indices: Indices, *, axis: Axis, batch_dims: int = 0) -> Value:
    """Replaces `axis` by the axes of `indices`. `batch_dims` counts the outermost axes that x and indices share."""
    at = axis_of(axis, x.ndim)
    if not batch_dims:
        return ops.Gather(x, indices, axis=at)
    batch, picked, inner = x.shape[:batch_dims], indices.shape[batch_dims:], x.shape[at + 1 :]
    fits = 0 < batch_dims <= at and indices.shape[:batch_dims] == batch
    require(fits, f"x {shown(x)} and indices {shown(indices)} must share {batch_dims} axes outside axis {axis}")
    count, between, block = math.prod(batch), math.prod(x.shape[batch_dims:at]), math.prod(inner)
    spread = ops.Expand(reshape(ops, indices, (count, 1, math.prod(picked), 1)), [1, between, 1, block])
    y = ops.GatherElements(reshape(ops, x, (count, between, x.shape[at], block)), spread, axis=2)
    return reshape(ops, y, x.shape[:at] + picked + inner)


def _draw_gather_elements(d: Draw) -> Sample:
    shape = d.shape(1, elements=200)
    axis, at = draw_axis(d, shape)
    indices = d.tensor((*shape[:at], d.size(9), *shape[at + 1 :]), INT32, 0, shape[at] - 1)
    return Sample([d.tensor(shape, draw_number(d)), indices], {"axis": axis})


@moving(_draw_gather_elements)
def GatherElements(ops: Builder, x: Data, indices: Indices, *, axis: Axis) -> Value:
    """One element of x for each index, which takes the place of the coordinate on `axis`."""
    return ops.GatherElements(x, indices, axis=axis_of(axis, x.ndim))


def _draw_points(d: Draw, shape: tuple[int, ...], distinct: bool = False) -> Tensor:
    """Row-major [points, coordinates], into the outermost axes of `shape`."""
    outer = shape[: d.integer(1, len(shape))]
    flat = [d.integer(0, math.prod(outer) - 1) for _ in range(d.integer(1, 6))]
    return d.given(np.transpose(np.unravel_index(list(dict.fromkeys(flat)) if distinct else flat, outer)), INT32)


def _draw_gather_nd(d: Draw) -> Sample:
    shape = d.shape(1, elements=200)
    return Sample([d.tensor(shape, draw_number(d)), d.given(_draw_points(d, shape).data[:, ::-1], INT32)])


@moving(_draw_gather_nd)
def GatherNd(ops: Builder, x: Data, indices: Indices) -> Value:
    """Indices [k,...] name points on the k outermost axes of x, the fastest of them first: ONNX's order reversed."""
    return ops.GatherND(x, Reverse(ops, indices, axis=(0,)))


def _draw_embedding(d: Draw) -> Sample:
    shape = d.shape(2, elements=200)
    return Sample([d.tensor((d.size(9),), INT32, 0, shape[0] - 1), d.tensor(shape, draw_number(d))])


@moving(_draw_embedding)
def EmbeddingLookup(ops: Builder, indices: Indices, table: Data) -> Value:
    """Selects along the table's outermost axis."""
    return ops.Gather(table, indices, axis=0)


def _draw_hashtable(d: Draw) -> Sample:
    keys = sorted({d.integer(0, 12) for _ in range(d.integer(1, 8))})
    values = d.tensor((len(keys), *d.shape(0, 2, elements=40)), draw_number(d))
    return Sample([d.tensor((d.size(9),), INT32, 0, 12), d.given(keys, INT32), values])


@whole(_draw_hashtable, outputs="output hits")
def HashtableLookup(ops: Builder, queries: Indices, keys: Indices, values: Number) -> list[Value]:
    """For each query, the slice of `values` whose key it equals, and a uint8 hit of 1. A miss gives zeros and 0."""
    require_rank("queries", queries, "Q")
    require_rank("keys", keys, "K")
    require(values.shape[:1] == keys.shape, f"values {shown(values)} must end with one entry for each key")
    matches = ops.Cast(ops.Equal(ops.Unsqueeze(queries, [1]), keys), to=INT32)
    hits = ops.ReduceMax(matches, [1], keepdims=0)
    rows = ops.Gather(values, ops.ArgMax(matches, axis=1, keepdims=0), axis=0)
    found = ops.Equal(reshape(ops, hits, hits.shape + (1,) * (values.ndim - 1)), 1)
    return [ops.Where(found, rows, 0), ops.Cast(hits, to=UINT8)]


def _scatter(ops: Builder, x: Value, indices: Value, updates: Value, reduction: str) -> Value:
    points = ops.Unsqueeze(indices, [1]) if indices.ndim == 1 else indices
    require(points.ndim and points.shape[-1] <= x.ndim, f"indices {shown(indices)} do not fit the shape {shown(x)}")
    shape = points.shape[:-1] + x.shape[points.shape[-1] :]
    fits = [n for n in shape if n != 1] == [n for n in updates.shape if n != 1]
    require(fits, f"updates must be {list(shape[::-1])} for indices {shown(indices)}, not {shown(updates)}")
    return ops.ScatterND(x, points, reshape(ops, updates, shape), reduction=reduction)


def _draw_scatter(d: Draw) -> Sample:
    shape, dtype = d.shape(1, elements=200), draw_number(d)
    attrs = {"shape": shape[::-1]} if "shape" in d.op.attributes else d.options("reduction")
    points = _draw_points(d, shape, distinct=d.op.with_defaults(attrs).get("reduction") == "none")
    inputs = [points, d.tensor(points.shape[:1] + shape[points.shape[1] :], dtype)]
    return Sample(inputs if "shape" in attrs else [d.tensor(shape, dtype), *inputs], attrs)


@whole(_draw_scatter)
def ScatterND(ops: Builder, indices: Indices, updates: Number, *, shape: Ints) -> Value:
    """Adds the updates to zeros of that shape, so repeated indices add up.

    Indices [k,...] name points on the k outermost axes, the outermost first, as in ONNX. [n] stands for [1,n].
    """
    zeros = ops.Expand(ops.constant(0, updates.dtype), per_axis("shape", shape, len(shape)))
    return _scatter(ops, zeros, indices, updates, "add")


@whole(_draw_scatter)
def ScatterND_ONNX_V16(
    ops: Builder,
    x: Number,
    indices: Indices,
    updates: Number,
    *,
    reduction: Literal["none", "add", "mul", "max", "min"] = "none",
) -> Value:
    """A copy of x with the updates written, or combined by `reduction`, at indices like those of ScatterND."""
    return _scatter(ops, x, indices, updates, reduction)


def _draw_one_hot(d: Draw) -> Sample:
    shape, depth = d.shape(1, 3, elements=60), d.size(17)
    attrs = {"depth": depth, "on_value": d.choice([None, 5.0]), "off_value": d.choice([None, -0.5])}
    return Sample([d.tensor(shape, INT32, -1, depth)], attrs | {"axis": d.integer(-1, len(shape))})


@real(_draw_one_hot)
def OneHot(
    ops: Builder, indices: Indices, *, depth: int, on_value: float = 1.0, off_value: float = 0.0, axis: Axis = 0
) -> Value:
    """A new axis of length `depth` at `axis`, where -1 means 0. An index outside it, negative too, is all off."""
    at = axis_of(0 if axis == -1 else axis, indices.ndim + 1)
    require(depth > 0, f"depth must be positive, not {depth}")
    require_size((depth, *indices.shape))
    classes = np.arange(depth).reshape((depth,) + (1,) * (indices.ndim - at))
    return ops.Where(ops.Equal(ops.Unsqueeze(indices, [at]), classes), ops.constant(on_value, FLOAT32), off_value)
