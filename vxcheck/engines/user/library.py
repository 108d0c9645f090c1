"""lib:PATH, a shared library that defines the function of vxcheck.h."""

from __future__ import annotations

import ctypes
import math
import os
from collections.abc import Mapping, Sequence
from ctypes import POINTER, c_char_p, c_double, c_float, c_int32, c_int64, c_void_p
from functools import lru_cache
from typing import Any

import numpy as np

from vxcheck.engines.base import Engine, Faulty, Outputs, Runner
from vxcheck.engines.user import c_form, faults
from vxcheck.errors import InputError, Where
from vxcheck.ir.graph import Graph, Node
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor, TensorType

GUARD = 4096
POISONS = (0xFF, 0x5A)
"""vxcheck_guard.h gives the reasons for these and for the guard bytes."""


def _struct(**fields: Any) -> Any:
    return type("Struct", (ctypes.Structure,), {"_fields_": list(fields.items())})


_Quant = _struct(
    count=c_int32, axis=c_int32, block=c_int32, scale=POINTER(c_float), zero_point=POINTER(c_int64), rounding=c_char_p
)
_Tensor = _struct(
    dtype=c_int32, itemsize=c_int32, rank=c_int32, shape=POINTER(c_int64), count=c_int64, data=c_void_p, quant=_Quant
)
_Attr = _struct(
    name=c_char_p, count=c_int32, ints=POINTER(c_int64), floats=POINTER(c_double), strings=POINTER(c_char_p)
)
_Call = _struct(
    op=c_char_p,
    opset=c_int32,
    num_inputs=c_int32,
    num_outputs=c_int32,
    num_attrs=c_int32,
    inputs=POINTER(_Tensor),
    outputs=POINTER(_Tensor),
    attrs=POINTER(_Attr),
)


def _array(kind: Any, items: Sequence[Any] | None) -> Any:
    return None if items is None else (kind * len(items))(*items)


@lru_cache(maxsize=256)
def _guard(index: int, attempt: int) -> Array:
    return (0x91 + (index * 29 + np.arange(2 * GUARD) * 37 + attempt * 50) % 101).astype(np.uint8)


class _Buffer:
    """One tensor's memory, between guards."""

    def __init__(self, type_: TensorType, guard: Array, content: Array | int) -> None:
        self.type, self.guard = type_, guard
        self.count = math.prod(type_.shape or ())
        size = self.count * type_.dtype.itemsize
        block = np.empty(size + 2 * GUARD + 64, np.uint8)
        start = -block.ctypes.data % 64 + GUARD
        self.address = block.ctypes.data + start
        self.before, self.after = block[start - GUARD : start], block[start + size : start + size + GUARD]
        self.bytes = block[start : start + size]
        self.before[:], self.bytes[:], self.after[:] = guard[:GUARD], content, guard[GUARD:]

    def struct(self) -> Any:
        dtype, shape, quant = self.type.dtype, self.type.shape or (), c_form.c_quant(self.type)
        scales, zeros = _array(c_float, quant.scale), _array(c_int64, quant.zero_point)
        described = _Quant(len(quant.scale), quant.axis, quant.block, scales, zeros, quant.rounding.encode())
        code = c_form.dtype_code(dtype)
        return _Tensor(code, dtype.itemsize, len(shape), _array(c_int64, shape), self.count, self.address, described)

    def overruns(self) -> list[int]:
        reaches = []
        if self.before.tobytes() != self.guard[:GUARD].tobytes():
            reaches.append(int((self.before != self.guard[:GUARD]).argmax()) - GUARD)
        if self.after.tobytes() != self.guard[GUARD:].tobytes():
            reaches.append(int(np.flatnonzero(self.after != self.guard[GUARD:])[-1]) + 1)
        return reaches

    def poisoned(self, attempt: int) -> Array:
        size = self.type.dtype.itemsize
        poison = int.from_bytes(bytes([POISONS[attempt]]) * size)
        return np.asarray(self.bytes.view(f"u{size}") == poison).reshape(self.type.shape or ())


class LibraryEngine(Engine):
    lowers = False

    def __init__(self, argument: str = "") -> None:
        if not argument:
            raise InputError("lib: needs a path, as in -e lib:./libkernel.so")
        try:
            self.function = ctypes.CDLL(os.path.abspath(argument)).vxcheck_run
        except OSError as error:
            raise InputError(f"cannot load: {error}; build it with cc -shared -fPIC", Where(argument)) from None
        except AttributeError:
            raise InputError("it has no vxcheck_run; include vxcheck.h and define it", Where(argument)) from None
        self.function.argtypes = [POINTER(_Call)]

    def prepare(self, graph: Graph) -> Runner:
        attributes = [_attributes(graph, node) for node in graph.nodes]
        made = [name for node in graph.nodes for name in node.outputs]

        def attempt(number: int, given: Mapping[str, Array], found: list[faults.Fault]) -> dict[str, _Buffer]:
            contents: dict[str, Array | int] = {**given, **dict.fromkeys(made, POISONS[number])}
            buffers = {
                name: _Buffer(graph.types[name], _guard(index, number), content)
                for index, (name, content) in enumerate(contents.items())
            }
            for node, attrs in zip(graph.nodes, attributes):
                code = self._call(graph, node, attrs, buffers, found)
                if code and found:
                    raise Faulty(found)
                faults.check_code(code, node.op)
            return buffers

        def run(inputs: Mapping[str, Tensor]) -> Outputs:
            given = {name: c_form.c_bytes(tensor.data) for name, tensor in {**graph.constants, **inputs}.items()}
            found: list[faults.Fault] = []
            first = attempt(0, given, found)
            unwritten = {name: first[name].poisoned(0) for name in made}
            if not found and any(mask.any() or graph.types[n].dtype.itemsize == 1 for n, mask in unwritten.items()):
                second = attempt(1, given, found)
                unwritten = {n: both for n, mask in unwritten.items() if (both := mask & second[n].poisoned(1)).any()}
            else:
                unwritten = {}
            outputs = [faults.decode(n, first[n].bytes, graph.types[n], unwritten.get(n), found) for n in graph.outputs]
            if found or unwritten:
                raise Faulty(found, outputs, unwritten=unwritten)
            return outputs

        return run

    def _call(
        self, graph: Graph, node: Node, attrs: Any, buffers: Mapping[str, _Buffer], found: list[faults.Fault]
    ) -> int:
        before = {name: buffers[name].bytes.tobytes() for name in node.inputs if name}
        inputs = _array(_Tensor, [buffers[name].struct() if name else _Tensor() for name in node.inputs])
        outputs = _array(_Tensor, [buffers[name].struct() for name in node.outputs])
        call = _Call(node.op.encode(), graph.opset, len(inputs), len(outputs), len(attrs), inputs, outputs, attrs)
        code: int = self.function(ctypes.byref(call))
        found += [faults.modified(name) for name, was in before.items() if buffers[name].bytes.tobytes() != was]
        overruns = (faults.overrun(n, reach) for n in (*before, *node.outputs) for reach in buffers[n].overruns())
        found += [fault for fault in overruns if fault not in found]
        return code


def _attributes(graph: Graph, node: Node) -> Any:
    def struct(attr: c_form.CAttribute) -> Any:
        strings = None if attr.strings is None else [text.encode() for text in attr.strings]
        numbers = _array(c_int64, attr.ints), _array(c_double, attr.floats)
        return _Attr(attr.name.encode(), attr.length, *numbers, _array(c_char_p, strings))

    return _array(_Attr, list(map(struct, c_form.c_attributes(graph, node))))
