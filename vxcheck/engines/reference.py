"""The reference as an engine."""

from __future__ import annotations

from vxcheck import __version__
from vxcheck.engines.base import Engine, Runner
from vxcheck.errors import InputError
from vxcheck.ops.evaluate import evaluate
from vxcheck.ops.graph import Graph


class Reference(Engine):
    version = __version__
    lowers = False

    def __init__(self, argument: str = "") -> None:
        if argument:
            raise InputError(f"the reference engine has no option '{argument}'; write -e reference")

    def prepare(self, graph: Graph) -> Runner:
        return lambda inputs: [value.tensor().data for value in evaluate(graph, inputs).outputs]
