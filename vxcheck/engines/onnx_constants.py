"""Many runtimes take sizes, axes or weights only as initializers, which is how models hold them."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from vxcheck.engines.base import Failed, Outputs, Runner
from vxcheck.errors import Rejected, Unsupported
from vxcheck.formats.onnx_model import fed
from vxcheck.ir import registry
from vxcheck.ir.graph import Graph
from vxcheck.tensor.tensor import Tensor


def data_operands(graph: Graph) -> set[str]:
    """The tensors that some node reads as data, and not as sizes, axes or indices."""
    return {
        name
        for node in graph.nodes
        for position, name in enumerate(node.inputs)
        if name and not registry.lookup(node.op, graph.opset).operand(position).types.index
    }


def sizes(graph: Graph) -> frozenset[str]:
    """The fed inputs that hold sizes, axes or indices."""
    return frozenset(fed(graph)) - data_operands(graph)


def parameters(graph: Graph) -> frozenset[str]:
    """The sizes, and every other fed input but the first: weights, scales and limits."""
    return sizes(graph) | frozenset(fed(graph)) - frozenset(graph.inputs[:1])


def with_constants(graph: Graph, compile_: Callable[[Graph], Runner], *choices: frozenset[str]) -> Runner:
    """Compile the graph as it is. If that is refused, bind each choice of inputs in turn, at run time."""
    choices = tuple(dict.fromkeys(filter(None, choices)))
    try:
        return compile_(graph)
    except (Unsupported, Rejected, Failed):
        if not choices:
            raise

    def run(inputs: Mapping[str, Tensor]) -> Outputs:
        bound = graph._replace(constants={**graph.constants, **{name: inputs[name] for name in choices[0]}})
        return with_constants(bound, compile_, *choices[1:])(inputs)

    return run
