"""What a converter from a builtin operator to ONNX nodes is, and the table of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from vxcheck.errors import Unsupported
from vxcheck.importers.tflite.forms import TO_NHWC, Forms, transposed
from vxcheck.ir import registry
from vxcheck.ir.graph import Node
from vxcheck.tensor.dtypes import FLOAT32, INT64, DType
from vxcheck.tensor.quant import REAL_RULES
from vxcheck.tensor.tensor import Tensor, TensorType

REAL = TensorType(FLOAT32)
_FUSED = {1: (0, np.inf), 2: (-1, 1), 3: (0, 6)}
_TANH = 4


class Operator:
    """One operator. The last node that a converter adds gives its outputs."""

    def __init__(
        self,
        op: str,
        forms: Forms,
        inputs: Sequence[int],
        outputs: Mapping[int, TensorType],
        options: Mapping[str, Any],
    ) -> None:
        self.op, self.forms, self.inputs, self.outputs = op, forms, inputs, outputs
        self.options: dict[str, Any] = defaultdict(int, options)
        """An operator without a table of options has them all at 0."""
        self.out = next(iter(outputs.values()))._replace(shape=None)
        self.nchw = False
        """The layout in which `read` gives operands of rank 4, and in which a result of that rank is."""
        self.nodes: list[Node] = []

    def has(self, position: int) -> bool:
        return position < len(self.inputs) and self.inputs[position] >= 0

    def shape(self, position: int = 0) -> tuple[int, ...]:
        return self.forms.shape(self.inputs[position])

    def type(self, position: int = 0) -> TensorType:
        return self.forms.network.values[self.forms.made[self.inputs[position]].name].type._replace(shape=None)

    def known(self, position: int) -> Tensor:
        """An operand's values, which the walk has settled by now, be it a constant or not."""
        return self.forms.own(self.inputs[position])

    def integers(self, position: int) -> list[int]:
        return [int(value) for value in self.known(position).data.ravel()]

    def is_constant(self, position: int) -> bool:
        return self.forms.made[self.inputs[position]].name in self.forms.network.constants

    def follow_layout(self, *positions: int) -> None:
        """For an op that has no layout of its own: work in NCHW if an operand is, and all the others can be."""
        is_nchw = any(self.forms.made[self.inputs[position]].nchw for position in positions)
        ranks = {position: len(self.shape(position)) for position in positions}
        self.nchw = is_nchw and all(n == 4 or (n < 4 and self.is_constant(p)) for p, n in ranks.items())

    def read(self, position: int = 0) -> str:
        index, shape = self.inputs[position], self.shape(position)
        if not self.nchw or not shape:
            return self.forms.read(index)
        return self.forms.read(index, True, (1,) * (4 - len(shape)) + shape)

    def axis(self, axis: int, position: int = 0) -> int:
        """Where an axis of the model's layout is in the one being used."""
        axis %= len(self.shape(position))
        return TO_NHWC[axis] if self.nchw else axis

    def by_axis(self, values: Sequence[Any]) -> list[Any]:
        """One value for each axis, from the model's layout to the one being used."""
        return [values[TO_NHWC.index(axis)] for axis in range(4)] if self.nchw else list(values)

    def weights(self, position: int, order: Sequence[int]) -> str:
        tensor = self.known(position)
        if self.is_constant(position):
            return self.forms.constant(transposed(tensor, order))
        source = self.forms.read(self.inputs[position])
        return self.add("Transpose", source, gives=self.type(position), perm=list(order))

    def optional(self, position: int) -> str:
        return self.forms.read(self.inputs[position]) if self.has(position) else ""

    def constant(self, values: Any, dtype: DType = INT64) -> str:
        return self.forms.constant(Tensor(np.array(values, dtype.numpy)))

    def number(self, value: float) -> str:
        """A real constant that goes with the output."""
        return self.constant(value, FLOAT32 if self.out.quant else self.out.dtype)

    def add(self, op: str, *inputs: str, gives: TensorType | None = None, **attrs: Any) -> str:
        """Add a node, whose result is quantised as the operator's is unless it `gives` another type."""
        network = self.forms.network
        declared = registry.lookup(op, network.opset)
        stated = {key: declared.convert_attribute(key, x, network.opset) for key, x in attrs.items() if x is not None}
        name = f"tensor_{next(iter(self.outputs))}_step{len(self.nodes)}"
        if (type_ := gives or self.out).quant:
            network.types[name] = type_
        while not inputs[-1]:
            inputs = inputs[:-1]
        self.nodes.append(Node(op, inputs, (name,), stated))
        return name

    def clip(self, x: str, low: float, high: float) -> None:
        if (low, high) == (0, np.inf):
            self.add("Relu", x)
        else:
            self.add("Clip", x, self.number(low), self.number(high))

    def add_fused_activation(self) -> None:
        kind, x = self.options["fused_activation_function"], self.nodes[-1].outputs[0]
        if kind == _TANH and not self.out.quant:
            self.add("Tanh", x)
        elif kind and kind not in _FUSED:
            raise Unsupported("a fused activation that LiteRT's own kernels lack")
        elif kind and not self._saturates_within(*_FUSED[kind]):
            self.clip(x, *_FUSED[kind])

    def _saturates_within(self, low: float, high: float) -> bool:
        """Converters choose the output's range so that saturating is the activation."""
        dtype, _, quant = self.out
        if quant is None:
            return False
        with np.errstate(invalid="ignore"):
            least, most = REAL_RULES["half_away"](np.array([low, high]) / quant.scale[0]) + quant.zero_point[0]
        return bool(least <= dtype.min and most >= dtype.max)


Converter = Callable[[Operator], object]
CONVERTERS: dict[str, Converter] = {}


def converts(*ops: str) -> Callable[[Converter], Converter]:
    def register(converter: Converter) -> Converter:
        CONVERTERS.update(dict.fromkeys(ops, converter))
        return converter

    return register


def need(condition: object, lacking: str) -> None:
    if not condition:
        raise Unsupported(lacking)
