"""Variants that mishandle a zero point or a scale, be it a tensor's `quant` or an operand of the op."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from vxcheck.errors import Unsupported
from vxcheck.ir.graph import Graph
from vxcheck.ir.traits import Trait
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.diagnose.cause import listed
from vxcheck.verdict.diagnose.variant import Changed, FaultSite, Inputs, Variant

_SHOW_ZERO = "choose values on which it shows, or make it 0"
_SHOW_SCALES = "give the channels scales that differ more"


def stored_form(site: FaultSite, position: int) -> tuple[Array, Array, Array]:
    """An operand's stored integers, with scales and zero points that broadcast against them.

    In a lowered graph they are traced back to where they were dequantised. Raises `Unsupported` for a float operand.
    """
    tensor = site.tensor(position)
    if tensor.quant and not site.op.stored:
        return tensor.data.astype(np.float64), *tensor.quant.broadcast(tensor.shape)
    if tensor.dtype.is_integer:
        at = site.find(f"{site.name(position)}_zero_point")
        zero = np.zeros(()) if at is None else site.tensor(at).data.astype(np.float64)
        return tensor.data.astype(np.float64), np.ones(()), zero
    makers = (i for i, node in enumerate(site.graph.nodes) if site.node.inputs[position] == node.outputs[0])
    if (maker := next(makers, None)) is None:
        raise Unsupported("the operand is not quantised")
    before = FaultSite(site.evaluation, site.inputs, maker)
    if before.has(Trait.MOVES):
        parts = [np.broadcast_to(part, before.shape(0)) for part in stored_form(before, 0)]
        stored, scale, zero = (before.result_with({0: part}) for part in parts)
        return stored, scale, zero
    if before.find("x_scale") is None or "block_size" not in before.attrs:
        raise Unsupported("the operand is not quantised")
    stored = before.call.inputs[0]
    zeros, ones = (before.result_with({0: np.full_like(stored, code)}).astype(np.float64) for code in (0, 1))
    return stored.astype(np.float64), ones - zeros, np.rint(zeros / (zeros - ones))


def along_other_axes(shape: tuple[int, ...], axis: int | None) -> dict[str, Callable[[], Array]]:
    """Wrong ways to index one scale for each channel: words for each, and the index that each element would use."""

    def along(other: int) -> Array:
        return np.broadcast_to(np.indices(shape, sparse=True)[other], shape)

    ways = {f"read along axis {i}": partial(along, i) for i, n in enumerate(shape) if n > 1 and i != axis}
    return {**ways, "indexed by the flat position": lambda: np.arange(math.prod(shape)).reshape(shape)}


def _misindexed(shape: tuple[int, ...], axis: int, block: int | None) -> dict[str, Callable[[], Array]]:
    """The same for the scales of a tensor, which may be per block."""
    if not block:
        return along_other_axes(shape, axis)
    count = -(-shape[axis] // block)
    grid = (*shape[:axis], count, *shape[axis + 1 :])

    def index(pick: Callable[[Array], Array], order: Literal["C", "F"] = "C") -> Array:
        flat = np.arange(math.prod(grid)).reshape(grid, order=order)
        return flat.take(pick(np.arange(shape[axis])).clip(0, count - 1), axis)

    return {
        f"of the blocks interleaved: element i uses block i % {count}": partial(index, lambda i: i % count),
        "of the blocks read transposed": partial(index, lambda i: i // block, "F"),
        "of the first block used for every block": partial(index, np.zeros_like),
        f"taken for blocks of {2 * block}": partial(index, lambda i: i // (2 * block)),
        f"taken for blocks of {shape[axis] // count}": partial(index, lambda i: i // max(shape[axis] // count, 1)),
        "of the blocks indexed by the flat position": lambda: np.arange(math.prod(shape)).reshape(shape) // block,
    }


def _requantised(graph: Graph, inputs: Inputs, quants: Mapping[str, Quant]) -> Changed:
    types = {**graph.types, **{name: graph.types[name]._replace(quant=quant) for name, quant in quants.items()}}
    changed = {name: Tensor(inputs[name].data, quant) for name, quant in quants.items() if name in inputs}
    return graph._replace(types=types), {**inputs, **changed}


def of_tensors(site: FaultSite) -> Iterator[Variant]:
    """For the node's quantised operands that are inputs of the case, and its results."""
    graph, node = site.graph, site.node
    words = {node.inputs[i]: site.name(i) for i in site.given if node.inputs[i] in site.inputs}
    read = list(words)
    words |= {name: "the output" if len(node.outputs) == 1 else name for name in node.outputs}
    quants = {name: quant for name in words if (quant := graph.types[name].quant)}
    if site.op.stored:
        return

    def variant(kind: str, text: str, names: list[str], change: Callable[[Quant], Quant], remedy: str = "") -> Variant:
        build = partial(_requantised, graph, site.inputs, {name: change(quants[name]) for name in names})
        return site.variant(kind, text.format(listed([words[name] for name in names])), build, remedy)

    def groups(names: list[str]) -> list[list[str]]:
        """Each tensor alone, then the inputs together, then the inputs and outputs together."""
        inner = [name for name in names if name in read]
        return [[name] for name in names] + [inner] * (len(inner) > 1) + [names] * (len(names) > max(len(inner), 1))

    offset = [name for name, quant in quants.items() if any(quant.zero_point)]
    for names in groups(offset):
        remedy = _SHOW_ZERO if len(names) == 1 and names[0] in graph.outputs else ""
        yield variant(
            "zero_point", "the zero point of {} ignored", names, lambda q: replace(q, zero_point=(0,)), remedy
        )
    for names in groups(offset):
        yield variant("zero_point", "the zero point of {} negated", names, _negated)
    for names in groups([name for name, quant in quants.items() if len(quant.scale) > 1]):
        remedy = _SHOW_SCALES if len(names) == 1 and graph.types[names[0]].dtype.bits < 32 else ""
        yield variant("scale", "the first scale of {} for every channel", names, _first_scale, remedy)
    for name in read:
        if (own := quants.get(name)) and own.axis is not None and len(own.scale) > 1:
            for how, index in _misindexed(graph.shape(name), own.axis, own.block).items():
                build = partial(_per_element, site, name, index)
                yield site.variant("scale", f"{words[name]}'s scales {how}", build)
    for name in offset:
        if len(set(quants[name].zero_point)) > 1:
            text = "the first zero point of {} for every channel"
            yield variant("zero_point", text, [name], lambda q: replace(q, zero_point=q.zero_point[:1]))
    plain = [name for name, quant in quants.items() if quant.axis is None and graph.types[name].dtype.bits < 32]
    for name, other in itertools.permutations(plain[:3], 2):
        for what, quant in _borrowed(quants[name], quants[other]) if other in read else ():
            text = f"the {what} of {words[other]} used for {words[name]} too"
            build = partial(_requantised, graph, site.inputs, {name: quant})
            yield site.variant("zero_point" if what == "zero point" else "scale", text, build)


def _per_element(site: FaultSite, name: str, index: Callable[[], Array]) -> Changed:
    own, flat = site.graph.types[name].quant, index().ravel()
    assert own
    scale, zero = (tuple(np.take(values, flat, mode="wrap").tolist()) for values in (own.scale, own.zero_point))
    return _requantised(site.graph, site.inputs, {name: Quant(scale, zero, 0, 1)})


def _borrowed(own: Quant, theirs: Quant) -> Iterator[tuple[str, Quant]]:
    if own.scale != theirs.scale:
        yield "scale", replace(own, scale=theirs.scale)
    if own.zero_point != theirs.zero_point and any(theirs.zero_point):
        yield "zero point", replace(own, zero_point=theirs.zero_point)
    if own.scale != theirs.scale and own.zero_point != theirs.zero_point:
        yield "scale and zero point", replace(own, scale=theirs.scale, zero_point=theirs.zero_point)


def _negated(quant: Quant) -> Quant:
    return replace(quant, zero_point=tuple(-zero for zero in quant.zero_point))


def _first_scale(quant: Quant) -> Quant:
    return replace(quant, scale=quant.scale[:1] * len(quant.scale))


def _first(data: Array) -> Array:
    return np.full_like(data, data.flat[0])


def _operands_per_element(site: FaultSite, index: Callable[[], Array]) -> Changed:
    spread = {i: Tensor(np.take(site.tensor(i).data, index(), mode="wrap")) for i in site.given[1:]}
    return site.with_operands(spread, block_size=1)


def of_operands(site: FaultSite) -> Iterator[Variant]:
    """For ops such as QLinearConv."""
    converts = site.op.stored and "axis" in site.attrs and len(site.given) > 1 and site.name(1).endswith("_scale")
    if converts and math.prod(site.shape(1)) > 1:
        shape = site.shape(0)
        for how, index in _misindexed(shape, site.attrs["axis"] % len(shape), site.attrs.get("block_size")).items():
            yield site.variant("scale", f"the scales {how}", partial(_operands_per_element, site, index))
    for position in site.given if site.op.stored else ():
        name, change = site.name(position), partial(site.with_values, position)
        if not name.endswith(("_zero_point", "_scale")):
            continue
        data, kind = site.tensor(position).data, "scale" if name.endswith("scale") else "zero_point"
        if kind == "zero_point" and data.astype(bool).any():
            yield site.variant(kind, f"{name} ignored", partial(change, np.zeros_like), _SHOW_ZERO)
            if site.type(position).dtype.kind == "int":
                yield site.variant(kind, f"{name} negated", partial(change, np.negative))
        if data.size > 1 and (kind == "scale" or (data != data.flat[0]).any()):
            remedy = _SHOW_SCALES if kind == "scale" else ""
            yield site.variant(kind, f"the first {name} for every channel", partial(change, _first), remedy)
        if kind == "scale" and converts:
            yield site.variant(kind, f"the reciprocal of {name}", partial(change, np.reciprocal))
