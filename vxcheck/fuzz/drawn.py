"""A drawn case, and the op that it was drawn for."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from typing import NamedTuple

from vxcheck.errors import InputError, Rejected
from vxcheck.ir import registry
from vxcheck.ir.declare import Op, Operand
from vxcheck.ir.graph import Graph, Node
from vxcheck.reference.evaluate import Evaluation, evaluate
from vxcheck.spec.case import Case
from vxcheck.spec.write import case_of
from vxcheck.tensor.tensor import Tensor


class Version(NamedTuple):
    """Names one declaration of an op, in a form that can be sent to a worker."""

    name: str
    since: int

    @property
    def op(self) -> Op:
        return registry.lookup(self.name, self.since)


class Drawn(NamedTuple):
    """One node, or a chain of a few, and the inputs."""

    graph: Graph
    inputs: Mapping[str, Tensor]
    const: bool = False
    """Whether every input but the first is a constant, as in a model."""

    def op(self, node: Node) -> Op:
        return registry.lookup(node.op, self.graph.opset)

    @property
    def constants(self) -> dict[str, Tensor]:
        return dict(list(self.inputs.items())[1:]) if self.const else {}

    @property
    def operands(self) -> dict[str, Operand]:
        """What each input is to the node that reads it."""
        read = ((node, position, name) for node in self.graph.nodes for position, name in enumerate(node.inputs))
        return {name: self.op(node).operand(position) for node, position, name in read if name in self.inputs}

    @property
    def elements(self) -> int:
        return sum(tensor.data.size for tensor in self.inputs.values())

    @property
    def longest(self) -> int:
        return max((length for tensor in self.inputs.values() for length in tensor.shape), default=1)

    def case(self, name: str = "drawn") -> Case:
        graph = self.graph._replace(constants=self.constants)
        return case_of(name, graph, self.inputs, dict.fromkeys(graph.outputs, "reference"))

    def evaluated(self, bounds: bool = False) -> Evaluation | None:
        """None if the case is invalid."""
        try:
            for node in self.graph.nodes:
                self.op(node).check_complete(node.inputs, node.attrs, self.graph.opset)
            return evaluate(self.graph, self.inputs, bounds)
        except (Rejected, InputError):
            return None

    def fingerprint(self) -> str:
        graph = self.graph
        digest = hashlib.sha256(repr((graph.nodes, graph.types, graph.opset, self.const)).encode())
        for tensor in self.inputs.values():
            digest.update(repr(tensor.type).encode() + tensor.data.tobytes())
        return digest.hexdigest()
