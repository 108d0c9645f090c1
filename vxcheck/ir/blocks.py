"""Cutting a large call into blocks, working on them on all cores, and joining what they give."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from vxcheck.errors import Rejected
from vxcheck.ir.call import Block, Call, Follows, Noise, Split
from vxcheck.ir.operands import allocatable
from vxcheck.ir.value import Bound, Typed, Value
from vxcheck.tensor import tiles
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tiles import Tile

BLOCK = 1 << 17
"""About how many elements a block's temporaries have. With fewer, threads mostly wait for the interpreter's lock."""
FEWEST = 4
"""A call with the work of fewer blocks is not cut."""
R = TypeVar("R")
Run = Callable[[Call], Sequence[Any]]


class Blocks:
    """A call as independent calls of the same op, one for each box of its grid."""

    def __init__(self, call: Call, split: Split, run: Run) -> None:
        self.call, self.split = call, split
        self.boxes = list(tiles.boxes(split.grid, int(BLOCK / split.weight), split.strides))
        # The trial block is two long on an axis that operands share, so that sizes which do not match still fail.
        shared = Counter(axis for x, follows in zip(call.operands, split.operands) if x for axis in follows)
        self.corner = tuple(slice(0, min(n, shared[axis], 2) or 1) for axis, n in enumerate(split.grid))
        self.trial = run(self.part(self.corner))
        """The results for the corner."""
        shapes = (np.shape(x.data if isinstance(x, Typed | Value) else x) for x in self.trial)
        self.shapes = [allocatable(self._whole_shape(*pair), 4) for pair in zip(shapes, split.results)]

    def _whole_shape(self, corner: tuple[int, ...], follows: Follows) -> tuple[int, ...]:
        grid = self.split.grid
        cut = (n if axis is None else n * grid[axis] // self.corner[axis].stop for n, axis in zip(corner, follows))
        return (*cut, *corner[len(follows) :])

    def _index(self, box: Tile, shape: tuple[int, ...], follows: Follows) -> Tile:
        index = []
        for n, axis in zip(shape, follows):
            if axis is None or n == 1:
                index.append(slice(0, n))
            else:
                run = n // self.split.grid[axis]
                index.append(slice(box[axis].start * run, min(box[axis].stop * run, n)))
        return (*index, *(slice(0, n) for n in shape[len(index) :]))

    def place(self, box: Tile, position: int) -> Tile:
        """Where a block's result lies in the whole result."""
        return self._index(box, self.shapes[position], self.split.results[position])

    def are_disjoint(self, position: int) -> bool:
        """Whether each element of that result belongs to one block only."""
        return all(n == 1 or axis in self.split.results[position] for axis, n in enumerate(self.split.grid))

    def _operand_indexes(self, box: Tile) -> Iterator[Tile]:
        for position, value in enumerate(self.call.operands):
            follows = self.split.operands[position] if position < len(self.split.operands) else ()
            yield self._index(box, value.shape, follows) if value else ()

    def part(self, box: Tile) -> Call:
        call, grid = self.call, self.split.grid
        operands = [
            value and value.part((*index, ...)) for value, index in zip(call.operands, self._operand_indexes(box))
        ]
        results = [x[self._index(box, x.shape, follows)] for x, follows in zip(call.results, self.split.results)]
        box = tuple(slice(each.start, min(each.stop, n)) for each, n in zip(box, grid))
        return replace(call, operands=operands, results=results, block=Block(box, grid))

    def each(self, work: Callable[[Any], R], items: Iterable[Any] | None = None) -> Generator[R, None, None]:
        """`work` of each item, by default of each box, in order."""
        tiles.keep_heap()
        # The cores are taken, so BLAS must start no threads of its own.
        with tiles.blas_threads(1):
            yield from tiles.on_all_cores(np.errstate(all="ignore")(work), self.boxes if items is None else items)

    def joined(self, work: Callable[[Tile], Sequence[Any]], positions: Sequence[int] | None = None) -> list[Array]:
        """Whole arrays, from the parts that `work` gives. Each has the shape of the result at its position."""
        found: list[Array] = []
        for box, parts in zip(self.boxes, self.each(work), strict=True):
            shaped_as = positions or [0] * len(parts)
            found = found or [np.empty(self.shapes[i], np.result_type(x)) for x, i in zip(parts, shaped_as)]
            for whole, part, position in zip(found, parts, shaped_as, strict=True):
                whole[self.place(box, position)] = part
        return found

    def values(self, work: Callable[[Tile], Sequence[Value]], positions: Sequence[int] | None = None) -> list[Value]:
        """Whole values with their bounds, from the parts that `work` gives of the results at `positions`."""
        found: list[Value] = []
        positions = positions or range(len(self.shapes))
        for box, parts in zip(self.boxes, self.each(work), strict=True):
            found = found or [
                replace(part, data=np.empty(self.shapes[i], part.data.dtype), bound=None, copies=None)
                for part, i in zip(parts, positions)
            ]
            for whole, part, position in zip(found, parts, positions, strict=True):
                _insert(whole, part, self.place(box, position))
        return found


@np.errstate(invalid="ignore")  # parts that are still empty are converted too
def _insert(whole: Value, part: Value, place: Tile) -> None:
    """Blocks differ in whether they have a bound, and in its number of intervals. A missing one repeats the first."""
    whole.data[place] = part.data
    if whole.bound is None and part.bound is None:
        return
    low, high, also = part.bound or Bound(part.data, part.data)
    bound = whole.bound or Bound(whole.data.astype(low.dtype), whole.data.astype(high.dtype))
    more = tuple((bound.low.copy(), bound.high.copy()) for _ in also[len(bound.also) :])
    whole.bound = bound = bound._replace(also=bound.also + more)
    for i, (least, most) in enumerate((bound[:2], *bound.also)):
        least[place], most[place] = also[i - 1] if 0 < i <= len(also) else (low, high)


def blocks_of(call: Call, run: Run | None = None) -> Blocks | None:
    """None for a call that is small, that cannot be cut, or that is invalid: running it whole then says why.

    `run` gives the results of a block. Without it the op's body does, and quantised operands are not cut.
    """
    operands = call.operands
    if call.op.split is None or call.block or sum([math.prod(x.shape) for x in operands if x]) < BLOCK >> 6:
        return None
    if not (call.operand(0).dtype.is_float or call.op.stored) or not all(
        _can_be_cut(call, i, run is not None) for i, x in enumerate(operands) if x
    ):
        return None
    with suppress(Rejected, ValueError, IndexError):
        split = call.op.split(call)
        if split and math.prod(split.grid) > 1 and math.prod(split.grid) * split.weight >= FEWEST * BLOCK:
            lengths = (pair for x, follows in zip(operands, split.operands) if x for pair in zip(x.shape, follows))
            if all(axis is None or n == 1 or (n and n % split.grid[axis] == 0) for n, axis in lengths):
                return Blocks(call, split, run or (lambda part: part.run(part.inputs)))
    return None


def _can_be_cut(call: Call, position: int, quantised: bool) -> bool:
    value = call.operand(position)
    if (quant := value.type.quant) is None or value.undefined is not None:
        return value.undefined is None
    # Elsewhere than in a layer's weights and bias, one channel alone would pass for a tensor with one scale.
    by_channel = call.op.weights is not None and position > 0 and not quant.block
    return quantised and (quant.axis is None or by_channel)


def rerun(call: Call, inputs: Sequence[Any]) -> list[Array]:
    """As `Call.rerun`, in blocks where the call is large."""
    operands = [value and Value(x, value.dtype) for x, value in zip(inputs, call.operands)]
    if (blocks := blocks_of(replace(call, operands=operands, results=[]))) is None:
        return call.rerun(inputs)
    return blocks.joined(lambda box: (part := blocks.part(box)).rerun(part.inputs), range(len(blocks.shapes)))


def noise_of(call: Call) -> Noise | None:
    """What the op's `noise` gives, in blocks where the call is large."""
    noise = call.op.noise
    if noise is None or (blocks := blocks_of(call)) is None:
        return noise and noise(call)
    if noise(blocks.part(blocks.corner)) is None:
        return None

    def flat(box: Tile) -> list[Array | float]:
        found = noise(blocks.part(box))
        assert found
        return [found.shared, *(each for term in found.random for each in term)]

    shared, *terms = blocks.joined(flat)
    return Noise(list(zip(terms[::2], terms[1::2])), shared)
