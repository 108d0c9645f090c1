"""Gathering and scattering."""

from __future__ import annotations

import math

import torch
import torch.nn.functional as F

from vxcheck.engines.torch.kernels import T, kernel, need

_REDUCTIONS = {"add": "sum", "mul": "prod", "max": "amax", "min": "amin"}


def _from_start(indices: T, size: int) -> T:
    """Checked here, since on a GPU a bad index would end the process's use of the device."""
    least, most = torch.aminmax(indices) if indices.numel() else (0, -1)
    if least < -size or most >= size:
        raise IndexError(f"an index is out of range for an axis of {size}")
    return torch.where(indices < 0, indices + size, indices) if least < 0 else indices


def _rows(indices: T, sizes: tuple[int, ...]) -> T:
    """The row-major position of each tuple along the last axis of `indices`."""
    rows = indices.new_zeros(indices.shape[:-1])
    for column, size in zip(indices.unbind(-1), sizes, strict=True):
        rows = rows * size + _from_start(column, size)
    return rows


@kernel
def Gather(x: T, indices: T, *, axis: int) -> T:
    picked = x.index_select(axis, _from_start(indices, x.shape[axis]).reshape(-1))
    return picked.reshape((*x.shape[:axis], *indices.shape, *x.shape[axis:][1:]))


@kernel
def GatherElements(x: T, indices: T, *, axis: int) -> T:
    return x.gather(axis, _from_start(indices, x.shape[axis]))


@kernel
def GatherND(x: T, indices: T, *, batch_dims: int = 0) -> T:
    end = batch_dims + indices.shape[-1]
    batches, count = math.prod(x.shape[:batch_dims]), math.prod(x.shape[batch_dims:end])
    rows = _rows(indices, x.shape[batch_dims:end]).reshape(batches, math.prod(indices.shape[batch_dims:-1]))
    table = x.reshape(batches, count, math.prod(x.shape[end:]))
    return table[torch.arange(batches, device=x.device)[:, None], rows].reshape((*indices.shape[:-1], *x.shape[end:]))


def _scatter(x: T, axis: int, indices: T, updates: T, reduction: str) -> T:
    if reduction == "none":
        return x.scatter(axis, indices, updates)
    need(reduction in _REDUCTIONS, f"torch has no scatter with reduction {reduction}")
    return x.scatter_reduce(axis, indices, updates, _REDUCTIONS[reduction])


@kernel
def ScatterElements(x: T, indices: T, updates: T, *, axis: int, reduction: str = "none") -> T:
    return _scatter(x, axis, _from_start(indices, x.shape[axis]), updates, reduction)


@kernel
def Scatter(x: T, indices: T, updates: T, *, axis: int) -> T:
    return ScatterElements(x, indices, updates, axis=axis)


@kernel
def ScatterND(x: T, indices: T, updates: T, *, reduction: str = "none") -> T:
    depth = indices.shape[-1]
    rows, width = _rows(indices, x.shape[:depth]).reshape(-1, 1), math.prod(x.shape[depth:])
    table = x.reshape(math.prod(x.shape[:depth]), width)
    return _scatter(table, 0, rows.expand(-1, width), updates.reshape(len(rows), width), reduction).reshape(x.shape)


@kernel
def Compress(x: T, condition: T, *, axis: int | None = None) -> T:
    x, axis = (x.reshape(-1), 0) if axis is None else (x, axis)
    return x.index_select(axis, _from_start(condition.nonzero()[:, 0], x.shape[axis]))


@kernel
def NonZero(x: T) -> T:
    return x.nonzero().t()


@kernel
def OneHot(indices: T, depth: T, values: T, *, axis: int) -> T:
    count, indices = int(depth.item()), indices.long()
    need(((indices >= -count) & (indices < count)).all(), "torch's OneHot has no index out of range")
    return values[F.one_hot(_from_start(indices, count), count)].movedim(-1, axis)


@kernel
def Unique(x: T, *, axis: int | None = None) -> T:
    need(not x.isnan().any(), "torch keeps each NaN apart")
    return torch.unique(x, dim=axis)
