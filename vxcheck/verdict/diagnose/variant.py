"""A variant is the case with one typical fault built in. Diagnosis reruns them, and lint asks which would pass."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from vxcheck.ir import registry
from vxcheck.ir.declare import Op
from vxcheck.ir.graph import Graph, Node
from vxcheck.reference.evaluate import Evaluation, evaluate
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor, TensorType

Inputs = Mapping[str, Tensor]
Changed = tuple[Graph, Inputs]


class Variant(NamedTuple):
    kind: str
    text: str
    """Follows "the reference with"."""
    build: Callable[[], Changed]
    remedy: str = ""
    """Set if a case that this variant passes is a weak one: how to make it fail."""
    key: str = ""
    """Names the fault across the cases of a sweep, where `text` holds values of one of them."""
    family: str = ""
    """Variants of one family may be hard to tell apart, so a match lists the others that match too."""

    def evaluate(self, bounds: bool = False) -> Evaluation | None:
        """None if the change makes the case invalid, in whichever way the op finds that out."""
        try:
            return evaluate(*self.build(), bounds)
        except Exception:
            return None


class Site:
    """One node of an evaluated graph, and the ways to change it."""

    def __init__(self, evaluation: Evaluation, inputs: Inputs, position: int) -> None:
        self.graph, self.values, self.inputs, self.position = evaluation.graph, evaluation.values, inputs, position
        self.node: Node = self.graph.nodes[position]
        self.op: Op = registry.lookup(self.node.op, self.graph.opset)
        self.attrs = self.op.with_defaults(self.node.attrs)
        self.label = f" in {self.node.op} '{self.node.outputs[0]}'" if len(self.graph.nodes) > 1 else ""
        self.given = [position for position, name in enumerate(self.node.inputs) if name]

    def variant(self, kind: str, text: str, build: Callable[[], Changed], remedy: str = "", key: str = "") -> Variant:
        return Variant(kind, text + self.label, build, remedy, (key or text) + self.label)

    def name(self, position: int) -> str:
        """The operand's name, as the op's documentation has it."""
        operand = self.op.operand(position)
        return f"input {position}" if operand.variadic else operand.name

    def type(self, position: int) -> TensorType:
        return self.graph.types[self.node.inputs[position]]

    def shape(self, position: int) -> tuple[int, ...]:
        return self.graph.shape(self.node.inputs[position])

    def tensor(self, position: int) -> Tensor:
        return self.values[self.node.inputs[position]].tensor()

    def with_nodes(
        self, *nodes: Node, inputs: Inputs | None = None, types: Mapping[str, TensorType] | None = None
    ) -> Changed:
        """`nodes` in this one's place."""
        graph, at = self.graph, self.position
        nodes = (*graph.nodes[:at], *nodes, *graph.nodes[at + 1 :])
        return graph._replace(nodes=nodes, types={**graph.types, **(types or {})}), {**self.inputs, **(inputs or {})}

    def with_attrs(self, changes: Mapping[str, Any]) -> Changed:
        return self.with_nodes(self.node._replace(attrs={**self.node.attrs, **changes}))

    def with_names(self, names: Mapping[int, str], inputs: Inputs | None = None) -> Changed:
        """Other tensors as some of the operands; an empty name leaves one out."""
        renamed = tuple(names.get(position, name) for position, name in enumerate(self.node.inputs))
        return self.with_nodes(self.node._replace(inputs=renamed), inputs=inputs)

    def with_values(self, position: int, change: Callable[[Array], Array]) -> Changed:
        tensor = self.tensor(position)
        return self.with_names({position: "%changed"}, {"%changed": Tensor(change(tensor.data).copy(), tensor.quant)})


def shown(value: Any) -> str:
    """An attribute's value as a spec writes it."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(shown, value))}]"
    return f"{value:.7g}" if isinstance(value, float) else str(value).lower() if isinstance(value, bool) else str(value)
