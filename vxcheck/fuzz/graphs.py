"""Putting a drawn node between the neighbours that runtimes fuse it with."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from vxcheck.fuzz.drawn import Drawn
from vxcheck.ir import registry
from vxcheck.ir.declare import Op
from vxcheck.ir.draw import Draw, Sample, as_graph
from vxcheck.ir.graph import DEFAULT_OPSET, Node
from vxcheck.ops import fusions
from vxcheck.ops.fusions import Neighbour
from vxcheck.tensor.tensor import Tensor

_LARGEST = 1e4
"""What an op does with larger values, or with NaN, is tested on the op alone."""


def stages(op: Op, partners: Collection[str]) -> list[list[Neighbour]]:
    """The neighbours among `partners` that may stand before `op`, be folded into it, and end the graph."""
    if not op.dialect.is_onnx or op is not registry.lookup(op.name, max(op.since, DEFAULT_OPSET)):
        return []
    return [
        [each for each in stage if each.op in partners and (each.beside is None or each.beside & op.traits)]
        for stage in (fusions.BEFORE, fusions.FOLDED, fusions.LAST)
    ]


def fused(d: Draw, drawn: Drawn, neighbours: Sequence[Sequence[Neighbour]]) -> Drawn:
    """`drawn` as it is, if no neighbour suits it."""
    if not drawn.inputs or not all(map(_is_moderate, drawn.inputs.values())):
        return drawn
    chance = 0.6 if sum(map(bool, neighbours)) > 1 else 0.9
    for number, stage in enumerate(neighbours):
        if not stage or not d.flag(chance):
            continue
        shared = _result(drawn) if number else next(iter(drawn.inputs.values()))
        if shared is None or (shared.quant and shared.quant.axis is not None):
            continue
        if suited := [each for each in stage if shared.dtype.is_float or (shared.quant and each.quantised)]:
            neighbour = d.choice(suited)
            join = _followed if number else _preceded
            longer = join(drawn, registry.lookup(neighbour.op, drawn.graph.opset), neighbour.draw(d, shared), shared)
            drawn = longer if longer.evaluated() else drawn
    return drawn


def _is_moderate(tensor: Tensor) -> bool:
    return bool(tensor.data.size and (np.abs(tensor.real().astype(np.float64)) <= _LARGEST).all())


def _result(drawn: Drawn) -> Tensor | None:
    evaluation = drawn.evaluated()
    if evaluation is None or drawn.graph.outputs != ("output_0",) or evaluation.outputs[0].undefined is not None:
        return None
    result = evaluation.outputs[0].tensor()
    return result if _is_moderate(result) else None


def _node(drawn: Drawn, op: Op, sample: Sample, first: str, output: str) -> tuple[Node, dict[str, Tensor]]:
    """The neighbour's node, which reads `first`, and its other inputs under names that `drawn` does not use."""
    graph, inputs = as_graph(op, sample, drawn.graph.opset)
    node, number = graph.nodes[0], len(drawn.graph.nodes)
    names = [name and f"{op.operand(i).name.lower()}_{number}" for i, name in enumerate(node.inputs)]
    others = {new: inputs[old] for new, old in zip(names[1:], node.inputs[1:]) if old}
    return node._replace(inputs=(first, *names[1:]), outputs=(output,)), others


def _preceded(drawn: Drawn, op: Op, sample: Sample, shared: Tensor) -> Drawn:
    graph, first, source = drawn.graph, next(iter(drawn.inputs)), sample.inputs[0]
    assert source is not None
    node, others = _node(drawn, op, sample, first, "between_0")
    main = graph.nodes[0]
    main = main._replace(inputs=tuple("between_0" if name == first else name for name in main.inputs))
    inputs = {**drawn.inputs, first: source, **others}
    types = {**graph.types, "between_0": shared.type._replace(shape=None)} if shared.quant else graph.types
    return Drawn(graph._replace(nodes=(node, main), inputs=tuple(inputs), types=types), inputs)


def _followed(drawn: Drawn, op: Op, sample: Sample, shared: Tensor) -> Drawn:
    graph = drawn.graph
    between = f"between_{len(graph.nodes)}"
    node, others = _node(drawn, op, sample, between, "output_0")
    nodes = (*graph.nodes[:-1], graph.nodes[-1]._replace(outputs=(between,)), node)
    inputs = {**drawn.inputs, **others}
    types = {between if name == "output_0" else name: declared for name, declared in graph.types.items()}
    if shared.quant:
        types |= dict.fromkeys((between, "output_0"), shared.type._replace(shape=None))
    return Drawn(graph._replace(nodes=nodes, inputs=tuple(inputs), types=types), inputs)
