"""`--vary`: other ways to hand an engine the same inputs."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vxcheck.ir.graph import Graph
from vxcheck.ir.traits import Trait
from vxcheck.tensor.dtypes import Array

LAYOUTS = {
    "channels-last": "a channels-last view",
    "transposed": "a view with its last two axes transposed",
    "padded": "a view with padding after each row",
    "stepped": "a view of every second element",
}
_ROW_PADDING = 3
_READS_NEIGHBOURS = Trait.PRODUCT | Trait.CONVOLVES | Trait.POOLS | Trait.SLIDES


class Variation(NamedTuple):
    """Either strided views or a call in place. The default is the usual call."""

    layout: str = ""
    """A key of `LAYOUTS`."""
    views: tuple[str, ...] = ()
    """The inputs that have that layout."""
    shared: str = ""
    """The input whose memory the first output takes. The graph then has one node."""

    @property
    def kind(self) -> str:
        """As `--vary` names it."""
        return "in-place" if self.shared else "strides"

    def __str__(self) -> str:
        if self.shared:
            return f"run in place, with the output aliasing {self.shared}"
        return f"{' and '.join(self.views)} {'is' if len(self.views) == 1 else 'are each'} {LAYOUTS[self.layout]}"


USUAL = Variation()


def strides(shape: Sequence[int], layout: str = "") -> tuple[int, ...]:
    """In elements. Without a layout, those of a dense tensor."""
    order = list(range(len(shape)))
    if layout == "channels-last" and len(shape) > 2:
        order.append(order.pop(1))
    elif layout == "transposed":
        order[-2:] = order[-2:][::-1]
    found, step = [0] * len(shape), 2 if layout == "stepped" else 1
    for axis in reversed(order):
        found[axis] = step
        step *= shape[axis] + (_ROW_PADDING if layout == "padded" and axis == order[-1] else 0)
    return tuple(found)


def poisoned(shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """NaNs, or large integers."""
    array = np.empty(shape, dtype)
    array.reshape(-1).view(np.uint8)[:] = 1 if dtype.kind == "b" else 0x7B if dtype.kind in "iu" else 0xFF
    return array


def laid_out(array: Array, layout: str) -> Array:
    """A copy of `array` as a view of a flat block, its `base`. The gaps are poisoned."""
    steps = strides(array.shape, layout)
    length = max((size * step for size, step in zip(array.shape, steps)), default=1)
    block = poisoned((length,), array.dtype)
    view: Array = np.ndarray(array.shape, array.dtype, block, 0, [step * array.itemsize for step in steps])
    view[...] = array
    return view


def variations(graph: Graph, traits: Trait, kinds: Collection[str]) -> Iterator[Variation]:
    """Those of these kinds that apply to a settled graph. `traits` are those of its first node."""
    if "strides" in kinds:
        for layout in LAYOUTS:
            if views := tuple(name for name in graph.inputs if _differs(graph.shape(name), layout)):
                yield Variation(layout, views)
    reorders = Trait.MOVES in traits and Trait.KEEPS_ORDER not in traits
    if "in-place" in kinds and len(graph.nodes) == 1 and not reorders and not traits & _READS_NEIGHBOURS:
        node = graph.nodes[0]
        for name in dict.fromkeys(filter(None, node.inputs)):
            fits = graph.types[name][:2] == graph.types[node.outputs[0]][:2]
            if fits and name not in graph.constants and 0 not in graph.shape(name):
                yield Variation(shared=name)


def _differs(shape: tuple[int, ...], layout: str) -> bool:
    steps = zip(shape, strides(shape, layout), strides(shape))
    return 0 not in shape and any(size > 1 and step != dense for size, step, dense in steps)
