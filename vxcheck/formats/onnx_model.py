"""A graph as the bytes of an ONNX model.

The few protobuf fields are written here, since importing `onnx` costs more than thousands of small cases. The
field numbers are those of onnx.proto.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, get_args

import numpy as np

from vxcheck.errors import Unsupported
from vxcheck.ir import registry
from vxcheck.ir.graph import Graph, Node
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array, DType
from vxcheck.tensor.tensor import Tensor, TensorType

DOMAINS = {
    "FlexAttention": "ai.onnx.preview",
    "microsoft.LayerNormalization": "",
    "microsoft.SimplifiedLayerNormalization": "",
}
"""The ops that are outside their dialect's domain. Every domain but the default one is at version 1."""
_DIALECT_DOMAINS = {"microsoft": "com.microsoft"}
_PROTOBUF_BYTES = (2 << 30) - (1 << 20)
# Each IR version with the first opset and dtype code that need it. Runtimes refuse a version newer than themselves.
_IR_VERSIONS = (
    (14, 28, 27),
    (13, 25, 25),
    (12, 24, 24),
    (11, 23, 23),
    (10, 21, 21),
    (9, 19, 17),
    (8, 15, 17),
    (7, 0, 0),
)
# For each kind of attribute value: its field, its type code, and those of a list of them.
_ATTRIBUTE_FIELDS: dict[type, tuple[int, int, int, int]] = {
    float: (2, 1, 7, 6),
    int: (3, 2, 8, 7),
    str: (4, 3, 9, 8),
    Tensor: (5, 4, 10, 9),
}


def model_bytes(graph: Graph, typed_outputs: bool = False) -> bytes:
    """The model of a graph that `onnx_form` has passed.

    Without `typed_outputs` the engine works out each output's type itself, so the verdict sees what it really gives.
    """
    if sum(tensor.data.nbytes for tensor in graph.constants.values()) > _PROTOBUF_BYTES:
        raise Unsupported("an ONNX model holds at most 2 GiB of constants; drop `const` from the large inputs")
    parts = [_field(1, _node(node, graph.opset)) for node in graph.nodes]
    parts.append(_text(2, "vxcheck"))
    parts += [_field(5, tensor_bytes(tensor.data, name)) for name, tensor in graph.constants.items()]
    parts += [_value_info(11, name, graph.types[name]) for name in fed(graph)]
    parts += [_value_info(12, name, graph.types[name] if typed_outputs else None) for name in graph.outputs]
    newest_type = max((type_.dtype.onnx for type_ in graph.types.values()), default=0)
    domains = sorted({spelling(node.op)[0] for node in graph.nodes} - {""})
    return _header(graph.opset, newest_type, *domains) + _field(7, b"".join(parts))


def spelling(op: str) -> tuple[str, str]:
    """The domain and the op_type that an op has in a model."""
    dialect, _, op_type = op.rpartition(".")
    return DOMAINS.get(op, _DIALECT_DOMAINS.get(dialect, dialect)), op_type


def fed(graph: Graph) -> list[str]:
    """The inputs of the model: those of the graph that are not constants."""
    return [name for name in graph.inputs if name not in graph.constants]


def tensor_bytes(data: Array, name: str = "") -> bytes:
    """A TensorProto."""
    head = b"".join(_integer(1, size) for size in data.shape) + _integer(2, _code(dtypes.of(data.dtype)))
    return head + _text(8, name) + _field(9, pack(data))


def pack(data: Array) -> bytes:
    """Values as ONNX lays them out: those under 8 bits follow one another, from each byte's lowest bit."""
    bits = dtypes.of(data.dtype).bits
    if bits >= 8:
        return data.tobytes()
    column = np.ascontiguousarray(data).reshape(-1, 1).view(np.uint8)
    return np.packbits(np.unpackbits(column, axis=1, count=bits, bitorder="little"), bitorder="little").tobytes()


def _code(dtype: DType) -> int:
    if not dtype.onnx:
        raise Unsupported(f"ONNX has no {dtype}")
    return dtype.onnx


@lru_cache
def _header(opset: int, newest_type: int, *domains: str) -> bytes:
    version = next(version for version, first, code in _IR_VERSIONS if opset >= first or newest_type >= code)
    imports = (_field(8, _text(1, domain) + _integer(2, 1 if domain else opset)) for domain in ("", *domains))
    return _integer(1, version) + _text(2, "vxcheck") + b"".join(imports)


def _node(node: Node, opset: int) -> bytes:
    parts = [_text(1, name) for name in node.inputs] + [_text(2, name) for name in node.outputs]
    domain, op_type = spelling(node.op)
    parts.append(_text(4, op_type))
    if domain:
        parts.append(_text(7, domain))
    for name, value in node.attrs.items():
        if isinstance(value, Tensor) or (isinstance(value, tuple) and not value):
            parts.append(_attribute(name, value, _item_kind(node, name, opset)))
        else:
            parts.append(_cached_attribute(name, value, repr(value)))
    return b"".join(parts)


def _item_kind(node: Node, name: str, opset: int) -> type:
    """What a list attribute holds, for when it is empty."""
    forms = registry.lookup(node.op, opset).attributes[name].forms
    item = next((get_args(form)[0] for form in forms if Ellipsis in get_args(form)), int)
    return item if item in _ATTRIBUTE_FIELDS else type(get_args(item)[0])


@lru_cache(4096)
def _cached_attribute(name: str, value: Any, text: str) -> bytes:
    """`text` keeps apart values that compare equal, such as 0, 0.0 and -0.0."""
    return _attribute(name, value, int)


def _attribute(name: str, value: Any, kind: type) -> bytes:
    is_list = isinstance(value, tuple) and not isinstance(value, Tensor)
    items = [_code(item) if isinstance(item, DType) else item for item in (value if is_list else [value])]
    if items:
        kind = next(known for known in _ATTRIBUTE_FIELDS if isinstance(items[0], known))
    number, code = _ATTRIBUTE_FIELDS[kind][2:] if is_list else _ATTRIBUTE_FIELDS[kind][:2]
    return _field(5, _text(1, name) + b"".join(_items(number, items)) + _integer(20, code))


def _items(number: int, items: Iterable[Any]) -> Iterable[bytes]:
    for item in items:
        if isinstance(item, float):
            yield _varint(number << 3 | 5) + struct.pack("<f", item)
        elif isinstance(item, int):
            yield _integer(number, item)
        else:
            yield _text(number, item) if isinstance(item, str) else _field(number, tensor_bytes(item.data))


@lru_cache(4096)
def _value_info(number: int, name: str, type_: TensorType | None) -> bytes:
    if type_ is None:
        return _field(number, _text(1, name))
    shape = b"" if type_.shape is None else _field(2, b"".join(_field(1, _integer(1, n)) for n in type_.shape))
    return _field(number, _text(1, name) + _field(2, _field(1, _integer(1, _code(type_.dtype)) + shape)))


@lru_cache(4096)
def _varint(value: int) -> bytes:
    value &= (1 << 64) - 1
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def _integer(number: int, value: int) -> bytes:
    return _varint(number << 3) + _varint(value)


def _field(number: int, content: bytes) -> bytes:
    return _varint(number << 3 | 2) + _varint(len(content)) + content


@lru_cache(4096)
def _text(number: int, text: str) -> bytes:
    return _field(number, text.encode())
