"""The reference as an engine."""

from __future__ import annotations

from vxcheck import __version__
from vxcheck.engines.base import Engine, Runner
from vxcheck.errors import InputError
from vxcheck.ir.graph import Graph
from vxcheck.reference.evaluate import evaluate


class Reference(Engine):
    version = __version__
    lowers = False

    def __init__(self, argument: str = "") -> None:
        if argument:
            raise InputError(f"the reference engine has no option '{argument}'; write -e reference")

    def prepare(self, graph: Graph) -> Runner:
        return lambda inputs: [value.tensor().data for value in evaluate(graph, inputs).outputs]
