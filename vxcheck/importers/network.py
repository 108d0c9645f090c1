"""A model, whatever its format: inputs, constants, and layers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vxcheck.errors import InputError, Where
from vxcheck.formats.tflite_model import Program
from vxcheck.ir import registry
from vxcheck.ir.graph import DEFAULT_OPSET, Graph, Node
from vxcheck.ir.profile import DEFAULT
from vxcheck.spec.scalars import LEADING_ZERO
from vxcheck.tensor.dtypes import DType
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType


class Input(NamedTuple):
    name: str
    dtype: DType
    dims: tuple[int | str, ...] | None
    """A dynamic axis has a name, which may be empty, or the digits of its usual size. None: no rank is stated."""
    quant: Quant | None = None
    rows: int | None = None
    """The length of the shortest table that it indexes."""
    sizes: tuple[int, ...] | None = None
    """The values that it must hold, where they are the sizes of a tensor whose shape the model states."""

    def fits(self, shape: tuple[int, ...]) -> bool:
        dims = ("",) * len(shape) if self.dims is None else self.dims
        return len(shape) == len(dims) and all(isinstance(dim, str) or dim == size for dim, size in zip(dims, shape))

    def shown(self) -> str:
        return "[" + ", ".join(str(dim) or "?" for dim in self.dims or ()) + "]"


class Layer(NamedTuple):
    """One operator of the model."""

    number: int
    """Its place among the model's operators."""
    name: str
    op: str
    """What the model calls it."""
    nodes: tuple[Node, ...]
    outputs: tuple[str, ...]
    lacking: str = ""
    """Why its node is a custom op."""
    steps: tuple[str, ...] = ()
    """The ONNX ops that compute it, once it has been evaluated."""

    @property
    def inputs(self) -> tuple[str, ...]:
        return read_by(self.nodes)


class Network:
    """Whoever walks the layers puts each one's results in `values` before asking for the next."""

    engines: tuple[str, ...]
    """Those that run this format, the most trusted first."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.opset, self.profile = DEFAULT_OPSET, DEFAULT
        self.inputs: list[Input] = []
        self.outputs: set[str] = set()
        self.values: dict[str, Tensor] = {}
        self.others: dict[str, Any] = {}
        """Values that no case can hold: sequences, maps and strings."""
        self.constants: set[str] = set()
        """The values that do not depend on the inputs' elements."""
        self.types: dict[str, TensorType] = {}
        """Those that evaluating a layer would not find by itself."""
        self.summary: list[str] = []
        """Which parts of the model its layers come from, where it has several."""

    def layers(self) -> Iterator[Layer]:
        raise NotImplementedError

    def own_name(self, name: str) -> str:
        """What the model's file calls a tensor."""
        return name

    def program(self, layer: Layer, shapes: Mapping[str, tuple[int, ...]]) -> Program:
        """A model of one layer, in the format that it came in. `shapes` are those of its outputs, where known.

        Raises `Unsupported` where no engine should be given the layer.
        """
        raise NotImplementedError

    def results(self, layer: Layer, outputs: Sequence[Any]) -> dict[str, Any]:
        """What a program gave, by name: a `Tensor` wherever it can be one."""
        raise NotImplementedError

    def stated_type(self, name: str) -> TensorType | None:
        """The dtype and shape that the model gives a layer's output, if it states both."""
        raise NotImplementedError

    def graph(self, nodes: Sequence[Node], outputs: Sequence[str]) -> tuple[Graph, dict[str, Tensor]]:
        """Some of the nodes as a graph, and all its inputs."""
        inputs = {name: self.values[name] for name in read_by(nodes)}
        types = {name: self.types[name] for node in nodes for name in node.outputs if name in self.types}
        constants = {name: tensor for name, tensor in inputs.items() if name in self.constants}
        graph = Graph(tuple(nodes), tuple(inputs), tuple(outputs), types, constants, self.opset, profile=self.profile)
        return graph, inputs

    def damaged(self, how: object) -> InputError:
        return InputError(f"is not a valid model ({how}); copy or export it again", Where(str(self.path)))


def read_by(nodes: Sequence[Node]) -> tuple[str, ...]:
    """The tensors that the nodes read and do not make."""
    made = {"", *(name for node in nodes for name in node.outputs)}
    return tuple(dict.fromkeys(name for node in nodes for name in node.inputs if name not in made))


def is_custom(layer: Layer) -> bool:
    return registry.is_custom(layer.nodes[0].op)


def custom_node(op: str, inputs: Sequence[str], outputs: Sequence[str], attrs: Mapping[str, Any]) -> Node:
    """An op that the reference lacks, with the attributes that a spec can spell."""
    name = re.sub(r"^(?=\d|$)|\W", "_", op, flags=re.ASCII)
    spelt = {key: value for key, value in attrs.items() if isinstance(key, str) and _spellable([key, value])}
    return Node(f"custom.{name}", tuple(inputs), tuple(outputs), spelt)


def _spellable(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_spellable, value))
    if isinstance(value, str):
        return not value.startswith("$") and not LEADING_ZERO.fullmatch(value)
    return isinstance(value, int | float)


def tensor_name(name: str | bytes) -> str:
    """A model's name for a tensor, unless a graph would take it for a run of them."""
    text = name.decode("utf-8", "backslashreplace") if isinstance(name, bytes) else name
    return text + "_" if text.endswith("*") else text
