"""How ops declare that a large call is many independent ones. `blocks` does the cutting."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from vxcheck.ir.call import Call, Follows, Split

CHANNELS: Follows = (1,)
"""For an operand that holds one value for each channel."""


def across(call: Call, whole: Collection[int], others: Sequence[Follows] | None = None, keepdims: bool = True) -> Split:
    """For an op whose results each read the first operand only along the axes `whole`.

    The other operands broadcast against it, unless `others` says what they follow.
    """
    shape = call.operand(0).shape
    axes = tuple(range(len(shape)))
    grid = tuple(1 if axis in whole else n for axis, n in enumerate(shape))
    operands = _broadcasting(call, len(shape)) if others is None else [axes, *others]
    result = axes if keepdims else tuple(axis for axis in axes if axis not in whole)
    return Split(grid, operands, [result] * len(call.op.output_names), math.prod(shape[axis] for axis in whole))


def _broadcasting(call: Call, rank: int) -> list[Follows]:
    return [tuple(range(rank - x.ndim, rank)) if x and x.ndim <= rank else () for x in call.operands]


def by_element(call: Call) -> Split:
    shapes = {x.shape for x in call.operands if x}
    grid = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    return Split(grid, _broadcasting(call, len(grid)), [tuple(range(len(grid)))], 1)


def along_axis(call: Call) -> Split:
    """For an op that works along its attribute `axis`."""
    axis = normalize_axis_index(call.attrs["axis"], call.operand(0).ndim)
    return across(call, [axis], keepdims=call.attrs.get("keepdims", True))


def by_row(call: Call) -> Split:
    """For an op that works along the last axis."""
    return across(call, [call.operand(0).ndim - 1])


def from_axis(call: Call) -> Split:
    """For an op that works on all the axes from its attribute `axis` on."""
    rank = call.operand(0).ndim
    return across(call, range(normalize_axis_index(call.attrs["axis"], rank), rank))


def by_item(*others: Follows) -> Callable[[Call], Split]:
    """For an op that keeps the items of a batch apart."""
    return lambda call: across(call, range(1, call.operand(0).ndim), others)


def by_channel(*others: Follows) -> Callable[[Call], Split]:
    """For an op that keeps the channels of each item apart."""
    return lambda call: across(call, range(2, call.operand(0).ndim), others)
