"""Variants that mishandle a zero point or a scale, be it a tensor's `quant` or an operand of the op."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from vxcheck.ir.graph import Graph
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.diagnose.cause import listed
from vxcheck.verdict.diagnose.variant import Changed, Inputs, Site, Variant

_SHOW_ZERO = "choose values on which it shows, or make it 0"
_SHOW_SCALES = "give the channels scales that differ more"


def _requantised(graph: Graph, inputs: Inputs, quants: Mapping[str, Quant]) -> Changed:
    types = {**graph.types, **{name: graph.types[name]._replace(quant=quant) for name, quant in quants.items()}}
    changed = {name: Tensor(inputs[name].data, quant) for name, quant in quants.items() if name in inputs}
    return graph._replace(types=types), {**inputs, **changed}


def of_tensors(site: Site) -> Iterator[Variant]:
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
        """Each alone, then those that are read, then all."""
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


def of_operands(site: Site) -> Iterator[Variant]:
    """For ops such as QLinearConv."""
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
        if kind == "scale" and "uantizeLinear" in site.op.name:
            yield site.variant(kind, f"the reciprocal of {name}", partial(change, np.reciprocal))
