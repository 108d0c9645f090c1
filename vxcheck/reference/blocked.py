"""A large output, which is computed a block at a time and only when something reads it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from vxcheck.ir.blocks import Blocks
from vxcheck.ir.call import Call
from vxcheck.ir.value import Bound, Value
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor, TensorType
from vxcheck.tensor.tiles import Tile

Settle = Callable[[Call, bool], list[Value]]
"""Gives a call's results as their tensors store them, with bounds if asked."""


class Blocked(Value):
    """`data`, `stored` and `bound` are made on first use. It has no `copies`, though each of its blocks has."""

    __slots__ = ("_settle", "blocks", "bounded", "position")

    def __init__(self, blocks: Blocks, position: int, like: Value, settle: Settle, bounded: bool) -> None:
        super().__init__(like.data, like.dtype, store=blocks.call.arithmetic_for(like.dtype).store)
        self.blocks, self.position, self._settle, self.bounded = blocks, position, settle, bounded
        del self.data, self.stored, self.bound

    def __getattr__(self, name: str) -> Any:
        if name == "stored":
            # Under some profiles the bound picks the result.
            bounds = self.blocks.call.arithmetic.chooses
            (data,) = self.blocks.joined(lambda box: [self.block(box, bounds).tensor().data], [self.position])
            self.stored = Tensor(data)
        elif name == "data":
            self.data = self.tensor().real()
        elif name == "bound":
            self.bound = self._joined(lambda part: part.bound)
        return object.__getattribute__(self, name)

    @np.errstate(all="ignore")
    def block(self, box: Tile, bounds: bool = True) -> Value:
        return self._settle(self.blocks.part(box), bounds)[self.position]

    def place(self, box: Tile) -> Tile:
        return self.blocks.place(box, self.position)

    def locator(self, index: Array) -> Callable[[Tile], tuple[Array, Array]]:
        """For rising flat places in the whole: which of them lie in a block, and their flat places there."""
        coordinates = np.array(np.unravel_index(index, self.shape))

        def located(box: Tile) -> tuple[Array, Array]:
            start, stop = np.array([(side.start, side.stop) for side in self.place(box)]).T[..., None]
            first, last = np.ravel_multi_index(tuple(np.hstack([start, stop - 1])), self.shape)
            near = slice(*index.searchsorted([first, last + 1]))
            inside = near.start + np.flatnonzero(
                ((start <= coordinates[:, near]) & (coordinates[:, near] < stop)).all(0)
            )
            return inside, np.asarray(np.ravel_multi_index(coordinates[:, inside] - start, (stop - start)[:, 0]))

        return located

    def _joined(self, limits: Callable[[Value], Bound | None]) -> Bound | None:
        if not self.bounded:
            return None

        def work(box: Tile) -> list[Value]:
            part = self.block(box)
            return [Value(part.tensor().data, self.dtype, limits(part))]

        (whole,) = self.blocks.values(work, [self.position])
        self.stored = Tensor(whole.data)
        return whole.bound

    def accepted(self) -> Bound | None:
        return self._joined(Value.accepted)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.blocks.shapes[self.position]

    @property
    def quantised(self) -> bool:
        return False

    @property
    def type(self) -> TensorType:
        return TensorType(self.dtype, self.shape)
