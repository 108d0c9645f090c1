"""A variant is the case with one typical fault built in. Diagnosis reruns them, and lint asks which would pass."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from vxcheck.errors import Unsupported
from vxcheck.ir import registry
from vxcheck.ir.call import Call
from vxcheck.ir.declare import Op
from vxcheck.ir.graph import Graph, Node
from vxcheck.ir.traits import Trait
from vxcheck.reference.apply import Builder
from vxcheck.reference.evaluate import Evaluation, bind_node, evaluate
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor, TensorType

Inputs = Mapping[str, Tensor]
Changed = tuple[Graph, Inputs]


class Variant(NamedTuple):
    kind: str
    text: str
    """Completes the phrase "the reference with ..."."""
    build: Callable[[], Changed]
    remedy: str = ""
    """For lint: how to change a case so that this variant fails it. Empty if passing it is no weakness."""
    key: str = ""
    """Names the fault across the cases of a sweep, where `text` holds values of one of them."""
    family: str = ""
    """Variants of one family may be hard to tell apart, so a match lists the others that match too."""
    is_formula: bool = False
    """A formula's values stand in for the node's. They have no bound of their own, so they borrow the case's."""
    setting: tuple[str, Any] | None = None
    """The line of a profile that allows this arithmetic."""

    def evaluate(self, bounds: bool = False) -> Evaluation | None:
        """None if the change makes the case invalid, in whichever way the op finds that out."""
        try:
            return evaluate(*self.build(), bounds)
        except Exception:
            return None


class FaultSite:
    """One node of an evaluated graph, and the ways to change it."""

    def __init__(self, evaluation: Evaluation, inputs: Inputs, position: int) -> None:
        self.evaluation, self.graph, self.values = evaluation, evaluation.graph, evaluation.values
        self.inputs, self.position = inputs, position
        self.node: Node = self.graph.nodes[position]
        self.op: Op = registry.lookup(self.node.op, self.graph.opset)
        self.traits: Trait = evaluation.traits(position)
        self.attrs = self.op.with_defaults(self.node.attrs)
        self.label = f" in {self.node.op} '{self.node.outputs[0]}'" if len(self.graph.nodes) > 1 else ""
        self.given = [position for position, name in enumerate(self.node.inputs) if name]

    def has(self, traits: Trait) -> bool:
        """Whether the op itself has any of `traits`. A composite's are found in the nodes of its lowering."""
        return bool(self.op.error and self.traits & traits)

    def variant(self, kind: str, text: str, build: Callable[[], Changed], remedy: str = "", key: str = "") -> Variant:
        return Variant(kind, text + self.label, build, remedy, (key or text) + self.label)

    def formula(self, kind: str, text: str, compute: Callable[[], Array]) -> Variant:
        """A variant whose first result is what `compute` gives, in the terms of `self.result`."""
        return self.variant(kind, text, partial(self._with_result, compute))._replace(is_formula=True)

    def name(self, position: int) -> str:
        """The operand's name, as the op's documentation has it."""
        operand = self.op.operand(position)
        return f"input {position}" if operand.variadic else operand.name

    def find(self, name: str) -> int | None:
        """The position of the operand of that name, in any case, if the node has it."""
        return next((i for i in self.given if self.name(i).lower() == name.lower()), None)

    def type(self, position: int) -> TensorType:
        return self.graph.types[self.node.inputs[position]]

    def shape(self, position: int) -> tuple[int, ...]:
        return self.graph.shape(self.node.inputs[position])

    def tensor(self, position: int) -> Tensor:
        return self.values[self.node.inputs[position]].tensor()

    @cached_property
    def call(self) -> Call:
        return bind_node(self.graph, self.node, self.values)[0]

    @cached_property
    def result(self) -> Array:
        """The first result, before it is rounded or quantised."""
        return self.result_with()

    def result_with(self, operands: Mapping[int, Array] | None = None, **attrs: Any) -> Array:
        changed = list(self.call.operands)
        for position, data in (operands or {}).items():
            changed[position] = replace(self.call.operand(position), data=data, stored=None, bound=None)
        return Builder().apply(replace(self.call, operands=changed, attrs=self.call.attrs | attrs))[0].data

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

    def with_operands(self, tensors: Mapping[int, Tensor], **attrs: Any) -> Changed:
        """Other operands, which may be optional ones that the node lacks, and other attributes."""
        own = dict(enumerate(self.node.inputs)) | {position: f"%changed{position}" for position in tensors}
        names = tuple(own.get(position, "") for position in range(max(own) + 1))
        node = self.node._replace(inputs=names, attrs={**self.node.attrs, **attrs})
        return self.with_nodes(node, inputs={own[position]: tensor for position, tensor in tensors.items()})

    def with_values(self, position: int, change: Callable[[Array], Array]) -> Changed:
        tensor = self.tensor(position)
        return self.with_operands({position: Tensor(change(tensor.data).copy(), tensor.quant)})

    def _with_result(self, compute: Callable[[], Array]) -> Changed:
        name, *others = self.node.outputs
        own = self.values[name]
        dtype = own.type.dtype if self.op.stored else own.dtype
        result = compute()
        if np.array_equal(result, self.result, equal_nan=dtype.is_float):
            raise Unsupported("the formula changes nothing here")
        tensor = Tensor(dtype.store(result), own.type.quant if self.op.stored else None)
        nodes = [self.node._replace(outputs=("%own", *others))] * bool(others)
        return self.with_nodes(*nodes, Node("Identity", ("%formula",), (name,)), inputs={"%formula": tensor})


def shown(value: Any) -> str:
    """An attribute's value as a spec writes it."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(shown, value))}]"
    if isinstance(value, float):
        return str(np.float32(value)).removesuffix(".0")
    return str(value).lower() if isinstance(value, bool) else str(value)
