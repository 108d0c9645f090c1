"""An ONNX model as a `Graph`. What cannot be carried over raises `Unsupported`, with a reason that many may share."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from vxcheck.engines.registry import BUILT_IN
from vxcheck.errors import InputError, Unsupported, Where
from vxcheck.formats.onnx_model import spelling
from vxcheck.ir import registry
from vxcheck.ir.graph import NEWEST_OPSET, Graph, Node
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import DType
from vxcheck.tensor.tensor import Tensor

DEFAULT_DOMAIN = ("", "ai.onnx")
RANDOM = ("Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike")


def require_onnx() -> Any:
    """The onnx package, which reading ONNX files needs."""
    if not (entry := BUILT_IN["onnx-reference"]).installed:
        raise InputError(f"reading ONNX needs the onnx package; run {entry.install}")
    import onnx

    return onnx


def read_model(path: Path) -> Any:
    """A ModelProto, with its external data, and with its own functions replaced by their bodies."""
    onnx = require_onnx()
    try:
        model = onnx.load(path, format="protobuf")
        if model.functions:
            from onnx.inliner import inline_local_functions

            model = inline_local_functions(model)
    except Exception as error:
        # Its parser, its checks of external files and the inliner each have error classes of their own.
        raise InputError(f"is not a whole ONNX model ({error}); copy or export it again", Where(str(path))) from None
    if not model.graph.node:
        raise InputError("holds no nodes; give an ONNX model", Where(str(path)))
    return model


def opset_of(model: Any) -> int:
    found = [entry.version for entry in model.opset_import if entry.domain in DEFAULT_DOMAIN]
    if found and found[0] > NEWEST_OPSET:
        raise Unsupported(f"an opset after {NEWEST_OPSET}")
    return int(found[0]) if found else NEWEST_OPSET


def tensor_of(value: Any) -> Tensor:
    """From a TensorProto, an array or a NumPy scalar."""
    from onnx import TensorProto, numpy_helper

    if isinstance(value, TensorProto):
        if value.data_location == TensorProto.EXTERNAL:
            raise Unsupported("a tensor whose data is in another file")
        try:
            value = numpy_helper.to_array(value)
        except (ValueError, TypeError, KeyError):
            raise Unsupported("a damaged tensor") from None
    if not isinstance(value, np.ndarray | np.generic):
        raise Unsupported("sequences, maps or optionals")
    if value.dtype.name not in dtypes.BY_NAME:
        raise Unsupported("complex numbers" if value.dtype.kind == "c" else "strings")
    return Tensor(np.asarray(value, order="C"))


def node_of(proto: Any, opset: int) -> Node:
    """With ONNX's tensor names. An output that is skipped before one that is not keeps its empty name."""
    from onnx import AttributeProto

    if any(a.type in (AttributeProto.GRAPH, AttributeProto.GRAPHS) for a in proto.attribute):
        raise Unsupported("a subgraph")
    if proto.op_type in RANDOM:
        raise Unsupported("random outputs")
    domain = "" if proto.domain in DEFAULT_DOMAIN else proto.domain
    if not (names := _by_spelling().get((domain, proto.op_type))):
        raise Unsupported(f"no reference for {proto.op_type}" + f" of the domain {domain}" * bool(domain))
    # onnxruntime has an op of its own under the same name for the opsets before ONNX's.
    name = next((name for name in names if registry.versions(name)[0].since <= opset), names[0])
    inputs, outputs = _trimmed(proto.input), _trimmed(proto.output)
    try:
        op = registry.lookup(name, opset)
        attrs = {}
        for attribute in proto.attribute:
            value, declared = attribute_value(attribute), op.attributes.get(attribute.name)
            if attribute.name in ("transA", "transB"):
                # The operator text reads any value but 0 as 1.
                value = int(value != 0)
            # ONNX writes "no dtype" as 0.
            if not (declared and DType in declared.forms and value == 0):
                attrs[attribute.name] = op.convert_attribute(attribute.name, value, opset)
        op.check_complete(inputs, attrs, opset)
    except InputError as error:
        raise Unsupported(error.message.partition(";")[0]) from None
    return Node(op.name, inputs, outputs + ("",) * ((op.least_outputs or 1) - len(outputs)), attrs)


def graph_of(model: Any) -> Graph:
    """Initializers are its constants, and every output of a node has a name. It declares no types."""
    opset, source = opset_of(model), model.graph
    if any(
        not value.type.HasField("tensor_type") for value in (*source.input, *source.output) if value.type.ByteSize()
    ):
        raise Unsupported("sequences, maps or optionals")
    if source.sparse_initializer:
        raise Unsupported("sparse tensors")
    nodes = [node_of(proto, opset) for proto in source.node]
    if any(name.endswith("*") for node in nodes for name in (*node.inputs, *node.outputs)):
        raise Unsupported("a tensor's name that ends in *")
    for index, node in enumerate(nodes):
        named = tuple(name or f"_node{index}_unused_{i}" for i, name in enumerate(node.outputs))
        nodes[index] = node._replace(outputs=named)
    constants = {tensor.name: tensor_of(tensor) for tensor in source.initializer}
    inputs = tuple(dict.fromkeys([*(value.name for value in source.input), *constants]))
    return Graph(tuple(nodes), inputs, tuple(value.name for value in source.output), {}, constants, opset)


@cache
def _by_spelling() -> dict[tuple[str, str], list[str]]:
    found: dict[tuple[str, str], list[str]] = {}
    for name in registry.names():
        found.setdefault(spelling(name), []).append(name)
    return found


def _trimmed(names: Any) -> tuple[str, ...]:
    listed = list(names)
    while listed and not listed[-1]:
        listed.pop()
    return tuple(listed)


def attribute_value(attribute: Any) -> Any:
    from onnx import TensorProto, helper

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return [plain(item) for item in value]
        if isinstance(value, bytes):
            return value.decode("utf-8", "replace")
        return tensor_of(value) if isinstance(value, TensorProto) else value

    return plain(helper.get_attribute_value(attribute))
