"""Reading attributes, and the nodes of a graph."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from string import digits
from typing import Any, TypeVar

from vxcheck.errors import InputError, Where, read_all
from vxcheck.ir import registry
from vxcheck.ir.declare import Op
from vxcheck.ir.graph import DEFAULT_OPSET, Node
from vxcheck.spec import settings, tensors
from vxcheck.spec.document import Map, Seq
from vxcheck.spec.scalars import LEADING_ZERO, not_a_number, show
from vxcheck.tensor.dtypes import FLOAT32
from vxcheck.tensor.tensor import Tensor

T = TypeVar("T")
NODE_KEYS = ("op", "attrs", "inputs", "outputs")


class Layers(Seq):
    """A file's attrs and a case's, kept apart until a sweep has filled in the one that is a `$name`."""

    __slots__ = ()


def _all(places: Iterable[tuple[Any, Where]], parse: Callable[[Any], T]) -> list[T]:
    """Parse each item, and raise the errors of all together."""
    return read_all(lambda pair: parse(pair[0]), places, lambda pair: pair[1])


def read_attrs(node: Any, op: Op | None, opset: int, folder: str) -> dict[str, Any]:
    """An attribute set to null is left out."""
    layers = [layer for layer in (node if isinstance(node, Layers) else [node]) if layer is not None]
    if not all(isinstance(layer, Map) for layer in layers):
        raise InputError("attrs is a mapping, as in attrs: {axis: 1}")
    owners = {name: layer for layer in layers for name in layer if not name.startswith("x-")}

    def attribute(name: str) -> tuple[str, Any]:
        value = owners[name][name]
        if op is None:
            return name, None if value is None else _custom(value)
        if value is None and name in op.attributes:
            return name, None
        if name in op.attributes and Tensor in op.attributes[name].forms:
            value = tensors.read_recipe(tensors.as_mapping(value, owners[name].at(name)), folder, FLOAT32).make(
                "", name
            )
        if isinstance(value, Seq):
            return name, value.read_once((op.name, opset, name), lambda: op.convert_attribute(name, value, opset))
        return name, op.convert_attribute(name, value, opset)

    pairs = _all(((name, layer.at(name)) for name, layer in owners.items()), attribute)
    return {name: value for name, value in pairs if value is not None}


def _custom(value: Any) -> Any:
    """A custom op's attribute as written, in plain Python types."""
    if isinstance(value, str) and LEADING_ZERO.fullmatch(value):
        raise InputError(not_a_number(value))
    if isinstance(value, dict):
        return {key: _custom(item) for key, item in value.items()}
    return value.read_once(_custom, lambda: list(map(_custom, value))) if isinstance(value, Seq) else value


def read_nodes(graph: Any, opset: int | None, folder: str) -> tuple[tuple[Node, ...], list[Where], int]:
    """The nodes, their places and the graph's opset."""
    if not isinstance(graph, Seq) or not graph:
        raise InputError("graph is a list of nodes, each {op, attrs, inputs, outputs}")
    places = [graph.at(index) for index in range(len(graph))]

    def first_opset(item: Any) -> int:
        found = tensors.field(tensors.mapping(item, NODE_KEYS, "a node"), "op", lambda op: settings.read_op(op, opset))
        if found is None:
            raise InputError("the node has no op; add one")
        return found[2]

    chosen = max([*_all(zip(graph, places), first_opset), opset or DEFAULT_OPSET])

    def node(item: Map) -> Node:
        op = None if registry.is_custom(item["op"]) else registry.lookup(item["op"], chosen)
        attrs = tensors.field(item, "attrs", lambda given: read_attrs(given, op, chosen, folder)) or {}
        inputs = tensors.field(item, "inputs", lambda given: _input_names(given, op)) or ()
        outputs = tensors.field(item, "outputs", _names) or ()
        if not any(outputs) or sum(name.endswith("*") for name in outputs) > 1:
            raise InputError("a node needs outputs, at most one of them a name* run; list their names")
        if op:
            has_run = any(name.endswith("*") for name in inputs)
            op.check_complete([True] * len(op.operands) if has_run else inputs, attrs, chosen)
            if not any(name.endswith("*") for name in outputs):
                outputs += ("",) * ((op.least_outputs or 0) - len(outputs))
        # An output that is not wanted still needs a name of its own.
        spare = f"_{next(filter(None, outputs)).rstrip('*')}_unused_"
        return Node(item["op"], inputs, tuple(name or f"{spare}{i}" for i, name in enumerate(outputs)), attrs)

    return tuple(_all(zip(graph, places), node)), places, chosen


def is_spare(name: str) -> bool:
    """Whether `name` was made up for an output that the case does not want."""
    return name.startswith("_") and name.rstrip(digits).endswith("_unused_")


def _input_names(given: Any, op: Op | None) -> tuple[str, ...]:
    if isinstance(given, Map) and op:
        tensors.mapping(given, tuple(operand.name for operand in op.operands), f"the inputs of {op.name}")
        given = [name for operand in op.operands for name in _names(given.get(operand.name))]
    names = list(_names(given))
    while names and not names[-1]:
        names.pop()
    return tuple(names)


def _names(given: Any) -> tuple[str, ...]:
    names = given if isinstance(given, list) else [given]
    for name in names:
        if name is not None and type(name) not in (str, int):
            raise InputError(f"found {show(name)} where a tensor's name belongs; describe tensors in the case's inputs")
        if str(name).startswith(("%", "x-")):
            raise InputError(f"{show(name)} cannot be a name; names that begin % or x- are reserved")
    return tuple("" if name is None else str(name) for name in names)
