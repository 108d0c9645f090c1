"""Nodes over named tensors. A single op is a graph of one node."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from vxcheck.ir.dialect import Dialect, dialect_of
from vxcheck.ir.profile import DEFAULT, Profile
from vxcheck.tensor.dtypes import DType
from vxcheck.tensor.tensor import Tensor, TensorType

DEFAULT_OPSET = 21
NEWEST_OPSET = 29


class Node(NamedTuple):
    op: str
    inputs: tuple[str, ...]
    """An empty name skips an optional operand."""
    outputs: tuple[str, ...]
    attrs: Mapping[str, Any] = {}
    """Those that the case states, converted. `Op.with_defaults` adds the rest."""

    @property
    def dialect(self) -> Dialect:
        return dialect_of(self.op)


class Graph(NamedTuple):
    """As a spec declares it, a graph may hold `name*` runs and few types.

    The reference resolves both. The result, a *settled* graph, has plain names and a full type for each.
    """

    nodes: tuple[Node, ...]
    inputs: tuple[str, ...]
    """Every input of the case, constant or not."""
    outputs: tuple[str, ...]
    types: Mapping[str, TensorType] = {}
    constants: Mapping[str, Tensor] = {}
    """Tensors to bind when the graph is built: inputs marked `const`, and the constants of a lowering."""
    opset: int = DEFAULT_OPSET
    accumulator: DType | None = None
    name: str = ""
    """The case's id."""
    converts: bool = False
    """Some result's declared dtype is not its op's own, so ONNX needs a conversion node."""
    guessed: bool = False
    """The reference could not evaluate the graph, so the types of its results are the case's own, or guesses."""
    profile: Profile = DEFAULT

    @property
    def label(self) -> str:
        """The op's name; for a graph, its ops joined by +."""
        if len(self.nodes) == 1:
            return self.nodes[0].op
        names = list(dict.fromkeys(node.op for node in self.nodes))
        return "+".join(names[:3]) + ("+..." if len(names) > 3 else "")

    def shape(self, name: str) -> tuple[int, ...]:
        """The shape of a tensor of a settled graph."""
        shape = self.types[name].shape
        assert shape is not None
        return shape
