"""A graph as vxcheck.h presents it: the same for a library, a program and bare metal."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from vxcheck.errors import Rejected
from vxcheck.ir import registry
from vxcheck.ir.graph import Graph, Node
from vxcheck.ir.traits import Trait
from vxcheck.reference import integer_kernel
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array, DType
from vxcheck.tensor.requantise import Multiplier
from vxcheck.tensor.tensor import Tensor, TensorType

ABI = 2
"""VXC_ABI. A library without one was built for 1, whose structures are the start of today's."""
SUCCESS, UNSUPPORTED, REJECTED = 0, 77, 78
CONSTANT, INTERMEDIATE, IN_PLACE = 1, 2, 4
_NOT_IN_ONNX = [dtype for dtype in dtypes.ALL if not dtype.onnx]


class CAttribute(NamedTuple):
    name: str
    length: int
    ints: list[int] | None
    floats: list[float] | None
    strings: list[str] | None


class CQuant(NamedTuple):
    axis: int = -1
    block: int = 0
    scale: tuple[float, ...] = ()
    zero_point: tuple[int, ...] = ()
    rounding: str = ""


class CTensor(NamedTuple):
    name: str
    """As the case has it."""
    file: str
    """Its name in a case folder and in C."""
    dtype: DType
    shape: tuple[int, ...]
    quant: CQuant
    given: bool
    """Whether it is an input or a constant."""
    flags: int
    strides: Sequence[int] | None

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def size(self) -> int:
        return self.elements * self.dtype.itemsize


class CNode(NamedTuple):
    op: str
    inputs: list[int]
    """Positions among the graph's tensors; -1 skips an operand."""
    outputs: list[int]
    attrs: list[CAttribute]
    params: dict[str, list[int]]


class CGraph(NamedTuple):
    opset: int
    over_read: int
    tensors: list[CTensor]
    nodes: list[CNode]


def c_graph(graph: Graph, strides: Mapping[str, Sequence[int]] | None = None, shared: str = "") -> CGraph:
    """`strides` are for vxc_strided, by tensor. `shared` names the input whose memory the first output takes."""
    files = file_names(graph)
    given, in_place = {*graph.inputs, *graph.constants}, (shared, graph.nodes[0].outputs[0]) if shared else ()

    def tensor(name: str, file: str) -> CTensor:
        flags = CONSTANT * (name in graph.constants) | IN_PLACE * (name in in_place)
        flags |= INTERMEDIATE * (name not in given and name not in graph.outputs)
        type_, steps = graph.types[name], strides.get(name) if strides else None
        return CTensor(name, file, type_.dtype, graph.shape(name), c_quant(type_), name in given, flags, steps)

    def node(each: Node) -> CNode:
        inputs, outputs = ([positions[name] for name in side] for side in (each.inputs, each.outputs))
        attrs = list(_attributes(resolved_attrs(graph, each), ""))
        return CNode(each.op, inputs, outputs, attrs, parameters(graph, each))

    positions = {"": -1} | {name: index for index, name in enumerate(files)}
    tensors = [tensor(*names) for names in files.items()]
    return CGraph(graph.opset, graph.profile.over_read, tensors, list(map(node, graph.nodes)))


def parameters(graph: Graph, node: Node) -> dict[str, list[int]]:
    """What an integer kernel takes in place of scales."""
    found = integer_kernel.parameters(graph, node) or _layer_parameters(graph, node)
    return {name: np.ravel(values).tolist() for name, values in found.items()}


def _layer_parameters(graph: Graph, node: Node) -> dict[str, Any]:
    """For a quantised layer with weights whose op defines no integer kernel, under the names of those that do."""
    if graph.guessed or not node.dialect.is_onnx or node.attrs.get("alpha", 1) != 1:
        return {}
    op = registry.lookup(node.op, graph.opset)
    if op.weights is None or op.stored:
        return {}
    x, weights, y = (graph.types[name] for name in (node.inputs[0], node.inputs[op.weights], node.outputs[0]))
    if not (x.quant and weights.quant and y.quant and y.shape) or weights.quant.block or y.dtype.bits > 16:
        return {}
    if len(x.quant.scale) > 1 or len(y.quant.scale) > 1:
        return {}
    scales = weights.quant.scale
    scales *= y.shape[1 if Trait.CONVOLVES in op.traits else -1] if len(scales) == 1 else 1
    multiplier, shift = Multiplier(x.quant.scale[0] * np.array(scales), np.array(y.quant.scale[0])).fixed()
    offsets = {"input_offset": -x.quant.zero_point[0], "output_offset": y.quant.zero_point[0]}
    limits = {"activation_min": y.dtype.min, "activation_max": y.dtype.max}
    return {"multiplier": multiplier, "shift": shift, **offsets, **limits}


def dtype_code(dtype: DType) -> int:
    return dtype.onnx or 100 + _NOT_IN_ONNX.index(dtype)


def c_quant(type_: TensorType) -> CQuant:
    quant = type_.quant
    if quant is None:
        return CQuant()
    zeros = quant.zero_point * (len(quant.scale) // len(quant.zero_point))
    return CQuant(-1 if quant.axis is None else quant.axis, quant.block or 0, quant.scale, zeros, quant.rounding or "")


def c_bytes(data: Array) -> Array:
    """Stored values as the bytes that C reads. Small signed integers get their sign extended."""
    dtype = dtypes.of(data.dtype)
    values = data.astype(dtype.wide) if dtype.is_integer and not dtype.native else data
    return np.ascontiguousarray(values).reshape(-1).view(np.uint8)


def file_names(graph: Graph) -> dict[str, str]:
    """Each tensor's name in a case folder and in C. Users' own names may hold anything, and these do not."""
    single = len(graph.nodes) == 1 and set(graph.nodes[0].inputs) - {""} == set(graph.inputs)
    by_position = single and all(name in ("", f"input_{i}") for i, name in enumerate(graph.nodes[0].inputs))
    names = {name: name if by_position else f"input_{i}" for i, name in enumerate(graph.inputs)}
    names |= {name: f"output_{i}" for i, name in enumerate(graph.outputs)}
    made = [name for node in graph.nodes for name in node.outputs]
    others = [name for name in dict.fromkeys([*graph.constants, *made]) if name not in names]
    return names | {
        name: f"{'constant' if name in graph.constants else 'temporary'}_{i}" for i, name in enumerate(others)
    }


def resolved_attrs(graph: Graph, node: Node) -> dict[str, Any]:
    """With the op's defaults, and with `auto_pad` turned into `pads`."""
    if registry.is_custom(node.op):
        return dict(node.attrs)
    attrs = registry.lookup(node.op, graph.opset).with_defaults(node.attrs)
    if "kernel_shape" in attrs:
        from vxcheck.ops.onnx.windows import explicit_attrs

        # If the attributes are invalid, the refusal is for the kernel to make.
        with contextlib.suppress(Rejected, IndexError, ValueError):
            attrs = explicit_attrs(node.op, attrs, [graph.shape(name) if name else None for name in node.inputs])
    return {name: value for name, value in attrs.items() if value is not None}


def _attributes(attrs: Mapping[str, Any], prefix: str) -> Iterator[CAttribute]:
    for name, value in attrs.items():
        if isinstance(value, Mapping):
            yield from _attributes(value, f"{prefix}{name}.")
        elif isinstance(value, DType):
            yield CAttribute(prefix + name, 1, [dtype_code(value)], [float(dtype_code(value))], [value.name])
        elif all(isinstance(item, int | float) for item in _leaves(value)):
            numbers = list(_leaves(value))
            yield CAttribute(prefix + name, len(numbers), list(map(_int64, numbers)), list(map(float, numbers)), None)
        else:
            words = list(map(str, _leaves(value)))
            yield CAttribute(prefix + name, len(words), None, None, words)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Tensor):
        yield from value.real().reshape(-1).tolist()
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _int64(number: float) -> int:
    if isinstance(number, float):
        return 0 if math.isnan(number) else int(max(-(1 << 63), min(number, (1 << 63) - 1)))
    return (number + (1 << 63)) % (1 << 64) - (1 << 63)
