"""Offering a graph to an engine: as declared first, then as plain ONNX."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from vxcheck.engines.base import Engine, Runner
from vxcheck.errors import Rejected, Unsupported
from vxcheck.ir.graph import Graph
from vxcheck.reference.lowering import is_plain, lower
from vxcheck.tensor.tensor import Tensor


class Offered(NamedTuple):
    runner: Runner
    lowered: bool


def offer(engine: Engine, graph: Graph, inputs: Mapping[str, Tensor], may_lower: bool = False) -> Offered:
    """`may_lower` extends the second offer to engines that do not ask for it."""
    try:
        return Offered(engine.prepare(graph), False)
    except Unsupported as declined:
        if not (engine.lowers or may_lower) or is_plain(graph):
            raise
        try:
            lowered = lower(graph, inputs)
        except (Unsupported, Rejected) as error:
            # A refusal by our own lowering must not count as the engine's.
            raise Unsupported(f"{declined}; {error}") from None
    return Offered(engine.prepare(lowered), True)
