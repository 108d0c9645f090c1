"""Which pixels do not count. A mask is true where a pixel is undefined; None means that none is."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from vxcheck.ir.call import Call
from vxcheck.ir.value import Value
from vxcheck.ops.image.border import Border
from vxcheck.ops.image.filters import extreme
from vxcheck.ops.image.pixels import Shape
from vxcheck.ops.image.sampling import pick
from vxcheck.tensor.dtypes import Array

Mask = Array | None


def carried(value: Value) -> Mask:
    """What an earlier node left undefined."""
    mask = value.undefined
    return None if mask is None or not mask.any() else np.broadcast_to(mask, value.shape)


def filled(mask: Mask, shape: Shape) -> Array:
    return np.zeros(shape, bool) if mask is None else mask


def pruned(mask: Array) -> Mask:
    return mask if mask.any() else None


def union(*masks: Mask) -> Mask:
    given = [mask for mask in masks if mask is not None]
    return reduce(np.logical_or, given) if given else None


def spread(mask: Mask, shape: Shape, window: Shape, border: Border) -> Mask:
    """The pixels whose window holds an undefined one. Kernels skip these whatever the window's weights are."""
    if mask is not None:
        return extreme(border.for_masks.extend(mask, window), window, np.logical_or)
    if not border.undefined or window == (1, 1):
        return None
    edges = np.ones(shape, bool)
    edges[tuple(slice(k // 2, max(0, n - (k - 1) // 2)) for n, k in zip(shape, window))] = False
    return edges


def rim(shape: Shape, width: int) -> Array:
    """The `width` pixels along each side."""
    mask = np.ones(shape, bool)
    mask[width : max(0, shape[0] - width), width : max(0, shape[1] - width)] = False
    return mask


def widened(mask: Mask, wider: Mask) -> Mask:
    """What a library's own tests leave out beyond `mask`. They try no image so small that nothing would be left."""
    both = union(mask, wider)
    return mask if both is None or both.all() else both


def picked(mask: Mask, shape: Shape) -> Mask:
    return None if mask is None else pruned(pick(mask, shape))


def touched(mask: Mask, shape: Shape, border: Border, rows: Sequence[Array], columns: Sequence[Array]) -> Mask:
    """The outputs that read an undefined pixel at some pairing of `rows` and `columns`."""
    if mask is None and not border.undefined:
        return None
    return pruned(reduce(np.logical_or, border.for_masks.read(filled(mask, shape), rows, columns)))


def pixelwise(call: Call) -> Mask:
    return union(*(carried(value) for value in call.operands if value))


def spoiled(call: Call, first: int = 0) -> Mask:
    """The whole result, if any element is undefined in the operands from `first` on."""
    if any(value and carried(value) is not None for value in call.operands[first:]):
        return np.ones(call.result.shape, bool)
    return None


def windowed(size: int | None = None) -> Callable[[Call], list[Mask]]:
    """The region of a square filter, or of one whose window is its second operand."""

    def masks(call: Call) -> list[Mask]:
        source = call.operand(0)
        window = (size, size) if size else call.operand(1).shape
        mask = union(spread(carried(source), source.shape, window, Border.of(call)), spoiled(call, 1))
        return [mask] * len(call.results)

    return masks


class Cancelling(np.ndarray):
    """The mask of the last of `parts`, whose undefined values cancel when the parts are put together again.

    A pyramid subtracts what its reconstruction adds back, so only `left` is undefined in the sum.
    """

    parts: Sequence[Array] = ()
    left: Mask = None

    def __array_wrap__(self, array: Array, context: Any = None, return_scalar: bool = False) -> Any:
        """What is computed from the mask is a plain array."""
        return array[()] if return_scalar else np.asarray(array)

    @staticmethod
    def mark(mask: Mask, parts: Sequence[Array], left: Mask) -> Mask:
        if mask is None:
            return None
        marked = mask.view(Cancelling)
        marked.parts, marked.left = parts, left
        return marked

    @staticmethod
    def among(values: Sequence[Value]) -> Cancelling | None:
        """The mark, if `values` are the very parts that it names."""
        mask = values[-1].undefined
        if isinstance(mask, Cancelling) and [id(part) for part in mask.parts] == [id(v.data) for v in values]:
            return mask
        return None
