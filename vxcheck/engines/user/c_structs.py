"""The structures of vxcheck.h, for ctypes."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, c_char, c_char_p, c_double, c_float, c_int, c_int32, c_int64, c_size_t, c_void_p
from typing import Any

from vxcheck.formats.c_form import CAttribute, CGraph, CNode, CTensor, dtype_code


def _struct(**fields: Any) -> Any:
    return type("Struct", (ctypes.Structure,), {"_fields_": list(fields.items())})


Allocate = ctypes.CFUNCTYPE(c_void_p, c_size_t, c_size_t, c_char_p)
Harness = _struct(
    allocate=Allocate,
    finish=ctypes.CFUNCTYPE(None, c_void_p),
    views=c_void_p,
    fused=c_int32,
    strided=c_int32,
    reason=c_char * 200,
)
Abi = _struct(
    version=c_int32, always_aligned=c_int32, attempt=ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p), escape=c_void_p
)
_Quant = _struct(
    count=c_int32, axis=c_int32, block=c_int32, scale=POINTER(c_float), zero_point=POINTER(c_int64), rounding=c_char_p
)
_Tensor = _struct(
    dtype=c_int32, itemsize=c_int32, rank=c_int32, shape=POINTER(c_int64), count=c_int64, data=c_void_p, quant=_Quant
)
_Attr = _struct(
    name=c_char_p, count=c_int32, ints=POINTER(c_int64), floats=POINTER(c_double), strings=POINTER(c_char_p)
)
_Param = _struct(name=c_char_p, count=c_int32, values=POINTER(c_int32))
_Detail = _struct(name=c_char_p, flags=c_int32, strides=POINTER(c_int64))
_Call = _struct(
    op=c_char_p,
    opset=c_int32,
    num_inputs=c_int32,
    num_outputs=c_int32,
    num_attrs=c_int32,
    inputs=POINTER(_Tensor),
    outputs=POINTER(_Tensor),
    attrs=POINTER(_Attr),
    num_params=c_int32,
    params=POINTER(_Param),
    details=POINTER(_Detail),
    next=c_void_p,
    harness=POINTER(Harness),
)


class Calls:
    """A vxc_call for each node of a graph."""

    def __init__(self, graph: CGraph, harness: Any) -> None:
        self._graph = graph
        self.calls = [_call(graph, node, harness) for node in graph.nodes]
        for call, following in zip(self.calls, self.calls[1:]):
            call.next = ctypes.addressof(following)

    def point_at(self, addresses: Sequence[int]) -> None:
        """Give each of the graph's tensors its data."""
        for node, call in zip(self._graph.nodes, self.calls):
            for positions, operands in ((node.inputs, call.inputs), (node.outputs, call.outputs)):
                for index, position in enumerate(positions):
                    operands[index].data = None if position < 0 else addresses[position]


def _array(kind: Any, items: Sequence[Any] | None) -> Any:
    return None if items is None else (kind * len(items))(*items)


def _call(graph: CGraph, node: CNode, harness: Any) -> Any:
    operands = [None if position < 0 else graph.tensors[position] for position in (*node.inputs, *node.outputs)]
    tensors = [_tensor(each) if each else _Tensor() for each in operands]
    details = [_Detail(t.file.encode(), t.flags, _array(c_int64, t.strides)) if t else _Detail() for t in operands]
    params = [_Param(name.encode(), len(values), _array(c_int32, values)) for name, values in node.params.items()]
    count = len(node.inputs)
    return _Call(
        *(node.op.encode(), graph.opset, count, len(node.outputs), len(node.attrs)),
        *(_array(_Tensor, tensors[:count]), _array(_Tensor, tensors[count:])),
        _array(_Attr, list(map(_attribute, node.attrs))),
        *(len(params), _array(_Param, params), _array(_Detail, details), None, ctypes.pointer(harness)),
    )


def _tensor(tensor: CTensor) -> Any:
    dtype, shape, quant = tensor.dtype, tensor.shape, tensor.quant
    scales, zeros = _array(c_float, quant.scale), _array(c_int64, quant.zero_point)
    described = _Quant(len(quant.scale), quant.axis, quant.block, scales, zeros, quant.rounding.encode())
    sizes = len(shape), _array(c_int64, shape), tensor.elements
    return _Tensor(dtype_code(dtype), dtype.itemsize, *sizes, None, described)


def _attribute(attr: CAttribute) -> Any:
    strings = None if attr.strings is None else [text.encode() for text in attr.strings]
    numbers = _array(c_int64, attr.ints), _array(c_double, attr.floats)
    return _Attr(attr.name.encode(), attr.length, *numbers, _array(c_char_p, strings))
