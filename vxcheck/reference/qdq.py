"""Keeping QuantizeLinear and DequantizeLinear next to the op that computes.

Runtimes choose an integer kernel where they find an op between such nodes. A dialect op's lowering often transposes or
reshapes first and last, so those steps are moved to the stored values, as a converter would have them.
"""

from __future__ import annotations

from collections import Counter

from vxcheck.ir.graph import Graph, Node
from vxcheck.tensor.tensor import TensorType

_REARRANGING = ("Transpose", "Reshape")


def rearranging_stored_values(graph: Graph) -> Graph:
    """A lowered graph that gives the same results."""
    nodes, types = list(graph.nodes), dict(graph.types)
    readers = Counter(name for node in nodes for name in node.inputs) + Counter(graph.outputs)
    writers = {name: i for i, node in enumerate(nodes) for name in node.outputs}

    def source(node: Node) -> int | None:
        """The position of the node that gives this one its first input, and gives it to no other."""
        return writers.get(node.inputs[0]) if node.inputs and readers[node.inputs[0]] == 1 else None

    def swap(earlier: int, later: int, first: Node, second: Node, middle: TensorType) -> None:
        """`first` reads what the earlier node did, and `second` gives what the later one did."""
        start, (between,) = nodes[earlier].inputs[0], nodes[earlier].outputs
        nodes[earlier] = first._replace(inputs=(start, *first.inputs[1:]), outputs=(between,))
        nodes[later] = second._replace(inputs=(between, *second.inputs[1:]), outputs=nodes[later].outputs)
        types[between] = middle

    for i in range(len(nodes)):
        move = nodes[i]
        if move.op in _REARRANGING and (at := source(move)) is not None and nodes[at].op == "DequantizeLinear":
            convert, dtype = nodes[at], types[nodes[at].inputs[0]].dtype
            if (axis := convert.attrs.get("axis")) is not None:
                if move.op != "Transpose" or "perm" not in move.attrs or convert.attrs.get("block_size"):
                    continue
                convert = convert._replace(attrs={"axis": move.attrs["perm"].index(axis)})
            # Few engines move 4-bit values.
            if dtype.bits >= 8 and _is_fixed(graph, move):
                swap(at, i, move, convert, TensorType(dtype, types[move.outputs[0]].shape))
    for i in reversed(range(len(nodes))):
        convert = nodes[i]
        if convert.op == "QuantizeLinear" and "axis" not in convert.attrs and (at := source(convert)) is not None:
            move, dtype = nodes[at], types[convert.outputs[0]].dtype
            if move.op in _REARRANGING and dtype.bits >= 8:
                swap(at, i, convert, move, TensorType(dtype, types[move.inputs[0]].shape))
    return graph._replace(nodes=tuple(nodes), types=types)


def _is_fixed(graph: Graph, node: Node) -> bool:
    """Whether its other inputs are there from the start, so that it can run earlier."""
    return all(name in graph.constants or name in graph.inputs for name in node.inputs[1:])
