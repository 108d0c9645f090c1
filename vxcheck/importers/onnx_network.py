"""A .onnx model as a `Network`."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from vxcheck.errors import InputError, Unsupported, Where
from vxcheck.formats.onnx_model import tensor_bytes
from vxcheck.formats.tflite_model import Program
from vxcheck.importers.network import Input, Layer, Network, custom_node, tensor_name
from vxcheck.importers.onnx_graph import (
    DEFAULT_DOMAIN,
    attribute_value,
    node_of,
    opset_of,
    read_model,
    tensor_of,
)
from vxcheck.importers.onnx_upgrade import OLDEST_OPSET, in_steps, upgraded
from vxcheck.ir.graph import Node
from vxcheck.spec.recipe import check_size
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor, TensorType

_KEEPING_VALUES = ("Cast", "Expand", "Flatten", "Identity", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze")
_LOOKUPS = {"Gather": {1: 0}, "GatherBlockQuantized": {1: 0}, "EmbedLayerNormalization": {0: 2, 1: 4, 8: 3}}
"""For the position of each operand that holds indices, that of its table."""
_PROTOBUF_BYTES = (2 << 30) - (1 << 20)


class OnnxNetwork(Network):
    engines = ("onnxruntime", "onnx-reference")

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._model = read_model(path)
        try:
            self._own_opset = opset_of(self._model)
            self._read_constants(self._model.graph)
        except Unsupported as reason:
            raise InputError(f"has {reason}, so it cannot be imported; export it again", Where(str(path))) from None
        self.opset = max(self._own_opset, OLDEST_OPSET)
        graph = self._model.graph
        self._nodes: list[Any] = []
        self._graphs = [graph, *(inner for node in graph.node for inner in _graphs_in(node))]
        self._readers: dict[str, list[Any]] = defaultdict(list)
        for node in (node for each in self._graphs for node in each.node):
            for name in map(tensor_name, node.input):
                self._readers[name].append(node)
        known = self.values.keys() | self.others.keys()
        self.inputs = [self._input(value) for value in graph.input if tensor_name(value.name) not in known]
        self.outputs = {tensor_name(value.name) for value in graph.output}
        self._named = {*self.constants, *(each.name for each in self.inputs)}
        """The tensors of the model's graph, and of the branches that have been taken."""
        self._order = self._add(graph.node)

    def _read_constants(self, graph: Any) -> None:
        from onnx import TensorProto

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
                for position, table in _LOOKUPS.get(node.op_type, {}).items():
                    if operands[position : position + 1] == [current] and table < len(operands):
                        axis = next((a.i for a in node.attribute if a.name in ("axis", "gather_axis")), 0)
                        shape = self._table_shape(operands[table])
                        lengths += [shape[axis]] if -len(shape) <= axis < len(shape) else []
        return min(lengths, default=None)

    def _table_shape(self, name: str) -> Sequence[int]:
        """That of a constant, or of the one that it is converted from; empty if it is neither."""
        nodes = (node for graph in self._graphs for node in graph.node)
        sources = (
            n.input[0] for n in nodes if n.op_type in ("Cast", "DequantizeLinear") and name in n.output and n.input
        )
        shapes = {tensor.name: tensor.dims for graph in self._graphs[1:] for tensor in graph.initializer}
        shapes |= {known: tensor.shape for known, tensor in self.values.items()}
        return shapes.get(name) or shapes.get(next(sources, ""), ())

    def _add(self, protos: Sequence[Any]) -> list[int]:
        """Number the nodes, and list them in the file's order as far as that lets each follow those that it reads."""
        nodes = {number: node for number, node in enumerate(protos, len(self._nodes)) if not _is_constant(node)}
        self._nodes += protos
        given = {"", *self._named}
        makers: dict[str, int] = {}
        for number, node in nodes.items():
            for name in filter(None, map(tensor_name, node.output)):
                if name in given or name in makers:
                    raise self.damaged(f"two tensors are named '{name}'")
                makers[name] = number
        waits: dict[int, set[int]] = {number: set() for number in nodes}
        followers = defaultdict(set)
        for number, node in nodes.items():
            for name in set(_operands(node)) - given:
                if name not in makers:
                    raise self.damaged(f"nothing gives the tensor '{name}'")
                waits[number].add(makers[name])
                followers[makers[name]].add(number)
        ready, order = [number for number in nodes if not waits[number]], []
        while ready:
            order.append(done := heapq.heappop(ready))
            for number in followers[done]:
                waits[number].remove(done)
                if not waits[number]:
                    heapq.heappush(ready, number)
        if len(order) < len(nodes):
            raise self.damaged("its nodes form a cycle")
        self._named.update(makers)
        return order

    def layers(self) -> Iterator[Layer]:
        waiting, branches = self._order[::-1], Counter[str]()
        while waiting:
            proto, lacking = self._nodes[number := waiting.pop()], ""
            if (branch := self._taken(proto)) is not None:
                branches[self._branch_name(proto)] += 1
                waiting += self._inline(branch, proto.output)[::-1]
                continue
            op, domain = tensor_name(proto.op_type), tensor_name(proto.domain)
            outputs = tuple(filter(None, map(tensor_name, proto.output)))
            if not outputs:
                continue
            try:
                nodes = self._converted(proto, number)
            except Unsupported as reason:
                lacking, attrs = str(reason), _plain_attributes(proto)
                nodes = (custom_node(op, _operands(proto), outputs, attrs),)
            label = op if domain in DEFAULT_DOMAIN else f"{domain}.{op}"
            yield Layer(number, tensor_name(proto.name) or f"{op}_{outputs[0]}", label, nodes, outputs, lacking)
        self.summary += [f"If nodes replaced by their {name}: {count:,}" for name, count in branches.items()]

    def _branch_name(self, proto: Any) -> str:
        return "then_branch" if self.values[tensor_name(proto.input[0])].data.item() else "else_branch"

    def _taken(self, proto: Any) -> Any:
        """The branch that an If takes on these inputs; None for any other node."""
        is_if = proto.op_type == "If" and proto.domain in DEFAULT_DOMAIN and len(proto.input) == 1
        if not is_if or (condition := self.values.get(tensor_name(proto.input[0]))) is None or condition.data.size != 1:
            return None
        wanted = self._branch_name(proto)
        return next((a.g for a in proto.attribute if a.name == wanted and len(a.g.output) == len(proto.output)), None)

    def _inline(self, branch: Any, outputs: Sequence[str]) -> list[int]:
        """Make a branch's nodes the model's own, and list them. The last ones give the If's `outputs`."""
        from onnx import helper

        made = {name for node in branch.node if not _is_constant(node) for name in node.output if name}
        # Another branch that has been taken may have used the same names.
        new = {name: f"{name}@{len(self._nodes)}" for name in _defined_in(branch) if tensor_name(name) in self._named}
        results = [value.name for value in branch.output]
        new |= {result: output for result, output in zip(results, outputs) if result in made and output}
        for node in (node for each in (branch, *(g for n in branch.node for g in _graphs_in(n))) for node in each.node):
            for names in (node.input, node.output):
                names[:] = [new.get(name, name) for name in names]
        for named in (*branch.initializer, *(v for n in branch.node for g in _graphs_in(n) for v in g.output)):
            named.name = new.get(named.name, named.name)
        pairs = ((new.get(result, result), output) for result, output in zip(results, outputs))
        copies = [helper.make_node("Identity", [old], [output]) for old, output in pairs if output not in ("", old)]
        try:
            self._read_constants(branch)
        except Unsupported as reason:
            raise self.damaged(reason) from None
        self._named = (self._named | self.constants) - set(map(tensor_name, outputs))
        return self._add([*branch.node, *copies])

    def _converted(self, proto: Any, number: int) -> tuple[Node, ...]:
        inputs = [tensor_name(name) for name in proto.input]
        is_old = self._own_opset < OLDEST_OPSET and proto.domain in DEFAULT_DOMAIN
        try:
            if is_old and all(name in self.values for name in filter(None, inputs)):
                proto = upgraded(proto, self._own_opset, self.values, self._constant, inputs)
            node = node_of(proto, self.opset)
            outputs = (tensor_name(name) or f"_node{number}_unused_{i}" for i, name in enumerate(node.outputs))
            node = node._replace(inputs=tuple(map(tensor_name, node.inputs)), outputs=tuple(outputs))
            return in_steps(node, self._own_opset, self.values, self._constant)
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError):
            raise Unsupported("attributes or operands that the op does not have") from None

    def _constant(self, data: Array) -> str:
        name = f"attribute:{len(self.values)}"
        self.values[name] = Tensor(data)
        self.constants.add(name)
        return name

    def program(self, layer: Layer, shapes: Mapping[str, tuple[int, ...]]) -> Program:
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


def _subgraphs(node: Any) -> list[Any]:
    return [graph for a in node.attribute for graph in (*a.graphs, *([a.g] if a.HasField("g") else []))]


def _graphs_in(node: Any) -> list[Any]:
    """A node's subgraphs, at any depth."""
    return [each for g in _subgraphs(node) for each in (g, *(deeper for n in g.node for deeper in _graphs_in(n)))]


def _defined_in(graph: Any) -> set[str]:
    names = {each.name for each in (*graph.input, *graph.initializer)}
    names |= {sparse.values.name for sparse in graph.sparse_initializer}
    return names | {name for node in graph.node for name in node.output if name}


def _captured(node: Any) -> list[str]:
    """The tensors of the enclosing graph that a node's subgraphs read."""
    found = []
    for graph in _subgraphs(node):
        own = {"", *_defined_in(graph)}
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
