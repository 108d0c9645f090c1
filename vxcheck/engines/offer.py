"""Offering a graph to an engine: as declared first, then as ONNX ops."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from vxcheck.engines.base import Engine, Failed, Faulty, Outputs, Runner
from vxcheck.errors import Rejected, Unsupported
from vxcheck.ir.graph import Graph
from vxcheck.reference.lowering import is_plain, lower
from vxcheck.tensor.tensor import Tensor


class Offered(NamedTuple):
    runner: Runner
    lowered: bool


def offer(engine: Engine, graph: Graph, inputs: Mapping[str, Tensor], may_lower: bool = False) -> Offered:
    """`may_lower` extends the second offer, of plain ONNX, to engines that do not ask for it.

    They also get a third: a dialect op's computing steps alone, on quantised tensors.
    """
    if is_plain(graph) or not (engine.lowers or may_lower):
        return Offered(engine.prepare(graph), False)

    def accepted(offered: Graph, given: Mapping[str, Tensor]) -> Runner:
        runner = engine.prepare(offered)
        return runner if engine.lowers else _tried(runner, given)

    try:
        return Offered(accepted(graph, inputs), False)
    except Unsupported as declined:
        try:
            lowered = lower(graph, inputs)
        except (Unsupported, Rejected) as error:
            # A refusal by our own lowering must not count as the engine's.
            raise Unsupported(f"{declined}; {error}") from None
    if engine.lowers or all(node.dialect.is_onnx for node in graph.nodes):
        return Offered(accepted(lowered, inputs), True)
    with suppress(Unsupported):
        return Offered(accepted(lowered, inputs), True)
    from vxcheck.engines.bare_steps import bare

    steps = bare(graph, inputs)
    if blind := engine.blind_to_scales(steps.graph):
        raise Unsupported(blind)
    return Offered(steps.around(accepted(steps.graph, steps.inputs(inputs))), True)


def _tried(runner: Runner, inputs: Mapping[str, Tensor]) -> Runner:
    """Run now, since users' kernels decline a case only when called. The runner's first answer is that of this run."""
    first: list[Outputs | Exception]
    try:
        first = [runner(inputs)]
    except (Faulty, Failed, Rejected) as error:
        first = [error]

    def run(given: Mapping[str, Tensor]) -> Outputs:
        answer = first.pop() if first else runner(given)
        if isinstance(answer, Exception):
            raise answer
        return answer

    return run
