"""A .onnx model as a `Network`."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from vxcheck.errors import InputError, Unsupported, Where
from vxcheck.formats.onnx_model import tensor_bytes
from vxcheck.importers.network import Input, Layer, Network, Program, custom_node, tensor_name
from vxcheck.importers.onnx_graph import (
    DEFAULT_DOMAIN,
    attribute_value,
    node_of,
    opset_of,
    read_model,
    tensor_of,
)
from vxcheck.importers.onnx_upgrade import OLDEST_OPSET, upgraded
from vxcheck.ir.graph import Node
from vxcheck.spec.recipe import check_size
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor, TensorType

_KEEPING_VALUES = ("Cast", "Expand", "Flatten", "Identity", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze")
_PROTOBUF_BYTES = (2 << 30) - (1 << 20)


class OnnxNetwork(Network):
    engines = ("onnxruntime", "onnx-reference")

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._model = read_model(path)
        try:
            self._own_opset = opset_of(self._model)
            self._read_constants()
        except Unsupported as reason:
            raise InputError(f"has {reason}, so it cannot be imported; export it again", Where(str(path))) from None
        self.opset = max(self._own_opset, OLDEST_OPSET)
        graph = self._model.graph
        self._nodes = {number: node for number, node in enumerate(graph.node) if not _is_constant(node)}
        self._readers: dict[str, list[Any]] = defaultdict(list)
        for node in self._nodes.values():
            for name in _operands(node):
                self._readers[name].append(node)
        known = self.values.keys() | self.others.keys()
        self.inputs = [self._input(value) for value in graph.input if tensor_name(value.name) not in known]
        self.outputs = {tensor_name(value.name) for value in graph.output}
        self._order = self._sorted()

    def _read_constants(self) -> None:
        from onnx import TensorProto

        graph = self._model.graph
        found = [(t.name, t) for t in graph.initializer] + [(t.values.name, t) for t in graph.sparse_initializer]
        found += [(node.output[0], _constant_of(node)) for node in graph.node if _is_constant(node)]
        for own_name, value in found:
            name = tensor_name(own_name)
            if getattr(value, "data_type", None) == TensorProto.STRING:
                value = _strings(value)
            if isinstance(value, np.ndarray) and value.dtype.kind in "OS":
                self.others[name] = value.astype(object)
            else:
                self.values[name] = _densified(value) if hasattr(value, "indices") else tensor_of(value)
            self.constants.add(name)

    def _input(self, value: Any) -> Input:
        name, stated = tensor_name(value.name), value.type.tensor_type
        if not stated.elem_type or (dtype := dtypes.BY_ONNX.get(stated.elem_type)) is None:
            problem = f"its input '{name}' is not a tensor of numbers"
            raise InputError(f"{problem}; export the part of the model that follows it", Where(str(self.path)))
        return Input(name, dtype, _dims(stated), rows=self._rows(name) if dtype.is_integer else None)

    def _rows(self, name: str) -> int | None:
        """The length of the shortest table that the values of `name` reach as indices."""
        lengths, waiting, seen = [], [name], {name}
        while waiting:
            current = waiting.pop()
            for node in self._readers[current]:
                operands, made = _operands(node), {tensor_name(output) for output in node.output} - seen
                if node.op_type in _KEEPING_VALUES and operands[0] == current:
                    waiting += made
                    seen |= made
                elif node.op_type == "Gather" and operands[1:] == [current] and (table := self._table(operands[0])):
                    axis = next((a.i for a in node.attribute if a.name == "axis"), 0)
                    lengths += [table.shape[axis]] if -table.data.ndim <= axis < table.data.ndim else []
        return min(lengths, default=None)

    def _table(self, name: str) -> Tensor | None:
        """A constant, or the one of the same shape that it is converted from."""
        converting = (n for n in self._nodes.values() if n.op_type in ("Cast", "DequantizeLinear") and name in n.output)
        return self.values.get(name) or next((self.values.get(n.input[0]) for n in converting if n.input), None)

    def _sorted(self) -> list[int]:
        """The nodes' numbers, in the file's order as far as that lets each node follow those that it reads."""
        given = {"", *self.constants, *(each.name for each in self.inputs)}
        makers: dict[str, int] = {}
        for number, node in self._nodes.items():
            for name in filter(None, map(tensor_name, node.output)):
                if name in given or name in makers:
                    raise self.damaged(f"two tensors are named '{name}'")
                makers[name] = number
        waits: dict[int, set[int]] = {number: set() for number in self._nodes}
        followers = defaultdict(set)
        for number, node in self._nodes.items():
            for name in set(_operands(node)) - given:
                if name not in makers:
                    raise self.damaged(f"nothing gives the tensor '{name}'")
                waits[number].add(makers[name])
                followers[makers[name]].add(number)
        ready, order = [number for number in self._nodes if not waits[number]], []
        while ready:
            order.append(done := heapq.heappop(ready))
            for number in followers[done]:
                waits[number].remove(done)
                if not waits[number]:
                    heapq.heappush(ready, number)
        if len(order) < len(self._nodes):
            raise self.damaged("its nodes form a cycle")
        return order

    def layers(self) -> Iterator[Layer]:
        for number in self._order:
            proto, lacking = self._nodes[number], ""
            op, domain = tensor_name(proto.op_type), tensor_name(proto.domain)
            outputs = tuple(filter(None, map(tensor_name, proto.output)))
            if not outputs:
                continue
            try:
                node = self._node(proto, number)
            except Unsupported as reason:
                lacking, attrs = str(reason), _plain_attributes(proto)
                node = custom_node(op, _operands(proto), outputs, attrs)
            label = op if domain in DEFAULT_DOMAIN else f"{domain}.{op}"
            yield Layer(number, tensor_name(proto.name) or f"{op}_{outputs[0]}", label, (node,), outputs, lacking)

    def _node(self, proto: Any, number: int) -> Node:
        inputs = [tensor_name(name) for name in proto.input]
        is_old = self._own_opset < OLDEST_OPSET and proto.domain in DEFAULT_DOMAIN
        try:
            if is_old and all(name in self.values for name in filter(None, inputs)):
                proto = upgraded(proto, self._own_opset, self.values, self._constant, inputs)
            node = node_of(proto, self.opset)
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError):
            raise Unsupported("attributes or operands that the op does not have") from None
        outputs = (tensor_name(name) or f"_node{number}_unused_{i}" for i, name in enumerate(node.outputs))
        return node._replace(inputs=tuple(map(tensor_name, node.inputs)), outputs=tuple(outputs))

    def _constant(self, data: Array) -> str:
        name = f"attribute:{len(self.values)}"
        self.values[name] = Tensor(data)
        self.constants.add(name)
        return name

    def program(self, layer: Layer) -> Program:
        from onnx import helper

        proto = self._nodes[layer.number]
        if any(tensor.external_data for tensor in _tensors_in(proto)):
            raise Unsupported("a tensor whose data is in another file")
        names = {tensor_name(name): name for name in (*proto.input, *_captured(proto)) if name}
        tensors = {names[name]: self.values[name].data for name in names.keys() & self.values.keys()}
        if sum(data.nbytes for data in tensors.values()) > _PROTOBUF_BYTES:
            raise Unsupported("more than 2 GiB of operands")
        feeds = {names[name]: self.others[name] for name in names.keys() - self.values.keys()}
        try:
            outputs = [helper.make_empty_tensor_value_info(name) for name in proto.output if name]
            graph = helper.make_graph([proto], "layer", [_value_info(*feed) for feed in feeds.items()], outputs)
            for name, data in tensors.items():
                graph.initializer.add().ParseFromString(tensor_bytes(data, name))
            opsets = self._model.opset_import
            # A file's own version may be newer than a runtime, or too old for initializers that are not inputs.
            version = max(helper.find_min_ir_version_for(opsets, ignore_unknown=True), 4)
        except (ValueError, TypeError, AttributeError):
            raise Unsupported("a damaged node") from None
        return Program(helper.make_model(graph, opset_imports=opsets, ir_version=version).SerializeToString(), feeds)

    def results(self, layer: Layer, outputs: Sequence[Any]) -> dict[str, Any]:
        results = dict(zip(layer.outputs, outputs))
        for name, value in results.items():
            with suppress(Unsupported):
                results[name] = tensor_of(value)
        return results

    def stated_type(self, name: str) -> TensorType | None:
        stated = self._stated.get(name)
        if stated is None or not stated.elem_type or stated.elem_type not in dtypes.BY_ONNX:
            return None
        dims = _dims(stated)
        sizes = [self._named_sizes.get(dim) if isinstance(dim, str) else dim for dim in dims or ()]
        shape = tuple(size for size in sizes if size is not None)
        return TensorType(dtypes.BY_ONNX[stated.elem_type], None if dims is None or None in sizes else shape)

    @cached_property
    def _stated(self) -> dict[str, Any]:
        graph = self._model.graph
        return {tensor_name(value.name): value.type.tensor_type for value in (*graph.value_info, *graph.output)}

    @cached_property
    def _named_sizes(self) -> dict[str, int]:
        pairs = (pair for each in self.inputs for pair in zip(each.dims or (), self.values[each.name].shape))
        return {dim: size for dim, size in pairs if dim and isinstance(dim, str)}


def _is_constant(node: Any) -> bool:
    is_standard = node.op_type == "Constant" and node.domain in DEFAULT_DOMAIN
    return is_standard and len(node.attribute) == len(node.output) == 1


def _constant_of(node: Any) -> Any:
    from onnx import helper

    try:
        name, value = tensor_name(node.attribute[0].name), helper.get_attribute_value(node.attribute[0])
        if name in ("value", "sparse_value"):
            return value
        return np.array(value, np.float32 if "float" in name else np.int64 if "int" in name else object)
    except (ValueError, TypeError):
        raise Unsupported("a damaged Constant") from None


def _strings(tensor: Any) -> Array:
    try:
        return np.array([text.decode() for text in tensor.string_data], object).reshape(tuple(tensor.dims))
    except ValueError:
        raise Unsupported("a damaged tensor") from None


def _densified(sparse: Any) -> Tensor:
    values, indices = tensor_of(sparse.values), tensor_of(sparse.indices).data
    check_size(sparse.dims, values.dtype)
    try:
        dense = np.zeros(tuple(sparse.dims), values.data.dtype)
        dense.flat[indices if indices.ndim == 1 else np.ravel_multi_index(indices.T, dense.shape)] = values.data
    except (ValueError, IndexError, TypeError):
        raise Unsupported("a damaged sparse tensor") from None
    return Tensor(dense)


def _dims(stated: Any) -> tuple[int | str, ...] | None:
    if not stated.HasField("shape"):
        return None
    dims = stated.shape.dim
    return tuple(
        d.dim_value if d.HasField("dim_value") and d.dim_value >= 0 else tensor_name(d.dim_param) for d in dims
    )


def _operands(node: Any) -> list[str]:
    return [tensor_name(name) for name in (*node.input, *_captured(node))]


def _captured(node: Any) -> list[str]:
    """The tensors of the enclosing graph that a node's subgraphs read."""
    found = []
    for graph in (g for a in node.attribute for g in (*a.graphs, *([a.g] if a.HasField("g") else []))):
        own = {"", *(each.name for each in (*graph.input, *graph.initializer))}
        own |= {sparse.values.name for sparse in graph.sparse_initializer}
        own |= {name for inner in graph.node for name in inner.output}
        read = [name for inner in graph.node for name in (*inner.input, *_captured(inner))]
        found += [name for name in (*read, *(output.name for output in graph.output)) if name not in own]
    return list(dict.fromkeys(found))


def _tensors_in(message: Any) -> Iterator[Any]:
    """Every TensorProto, at any depth."""
    if message.DESCRIPTOR.name == "TensorProto":
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors_in(inner)


def _plain_attributes(proto: Any) -> dict[str, Any]:
    attrs = {}
    for attribute in proto.attribute:
        with suppress(Unsupported, ValueError):
            value = attribute_value(attribute)
            attrs[attribute.name] = value.real().tolist() if isinstance(value, Tensor) else value
    return attrs


def _value_info(name: str, value: Any) -> Any:
    """For a tensor of strings, or a sequence of tensors."""
    from onnx import TensorProto, helper

    if isinstance(value, np.ndarray):
        return helper.make_tensor_value_info(name, TensorProto.STRING, None)
    if not isinstance(value, list) or not all(isinstance(item, np.ndarray) for item in value):
        raise Unsupported("maps or optionals")
    element = helper.np_dtype_to_tensor_dtype(value[0].dtype) if value else TensorProto.FLOAT
    return helper.make_tensor_sequence_value_info(name, element, None)
