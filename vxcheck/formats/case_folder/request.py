"""case.txt: the graph as numbers and counted strings, in the order that vxcheck_main.c reads them."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any

from vxcheck.formats.c_form import ABI, CGraph, dtype_code

_FORMAT_VERSION = 1


def encoded(graph: CGraph, stamp: str) -> bytes:
    return b"".join(b" ".join(map(_token, line)) + b"\n" for line in _lines(graph, stamp))


def _lines(graph: CGraph, stamp: str) -> Iterator[list[Any]]:
    yield [_FORMAT_VERSION, stamp, graph.opset, len(graph.tensors), *(tensor.file for tensor in graph.tensors)]
    for tensor in graph.tensors:
        dtype, shape, quant = tensor.dtype, tensor.shape, tensor.quant
        yield [tensor.given, dtype_code(dtype), dtype.itemsize, tensor.elements, len(shape), *shape]
        yield [quant.axis, quant.block, len(quant.scale), *quant.scale, *quant.zero_point, quant.rounding]
    yield [len(graph.nodes)]
    for node in graph.nodes:
        yield [node.op, len(node.inputs), *node.inputs, len(node.outputs), *node.outputs, len(node.attrs)]
        for each in node.attrs:
            numbers = [0] if each.ints is None else [1, *each.ints, *(each.floats or ())]
            yield [each.name, each.length, *numbers, *([0] if each.strings is None else [1, *each.strings])]
    # A program that was built for ABI 1 reads no further.
    yield [ABI, graph.over_read]
    for tensor in graph.tensors:
        yield [tensor.flags, tensor.strides is not None, *(tensor.strides or ())]
    for node in graph.nodes:
        yield [len(node.params)]
        yield from ([name, len(values), *values] for name, values in node.params.items())


def _token(value: Any) -> bytes:
    """Floats are written as their bits, since small C libraries read neither hex floats nor inf."""
    if isinstance(value, str):
        return b"%d %s" % (len(value.encode()), value.encode())
    return b"%d" % (struct.unpack("<q", struct.pack("<d", value))[0] if isinstance(value, float) else value)
