"""A .tflite model as a `Network`. Each builtin operator is the `tflite.*` op of its name."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from vxcheck.errors import InputError, Unsupported, Where
from vxcheck.formats.tflite_model import PREFIX, Program
from vxcheck.importers.network import Input, Layer, Network, custom_node, tensor_name
from vxcheck.importers.tflite.file import DAMAGE, TfliteFile, listed
from vxcheck.ir import registry
from vxcheck.ir.graph import Node
from vxcheck.spec.recipe import check_size
from vxcheck.tensor.tensor import Tensor, TensorType

_KEEPING_VALUES = ("CAST", "EXPAND_DIMS", "RESHAPE", "SQUEEZE", "STRIDED_SLICE")
_LOOKUPS = {"GATHER": (0, 1), "EMBEDDING_LOOKUP": (1, 0)}
"""The positions of the table and of the indices."""
_SIZES = {
    **dict.fromkeys(("TRANSPOSE_CONV", "FILL"), (0, slice(None))),
    **dict.fromkeys(("RESHAPE", "BROADCAST_TO"), (1, slice(None))),
    **dict.fromkeys(("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"), (1, slice(1, 3))),
}
"""The position of the operand that holds the output's sizes, and which sizes those are."""


class TfliteNetwork(Network):
    engines = ("tflite-micro", "litert:reference", "litert:optimised", "litert:xnnpack")

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._builtins = {name.removeprefix(PREFIX) for name in registry.names() if name.startswith(PREFIX)}
        with self._reading():
            self._file = file = TfliteFile(path)
            if not file.operators:
                raise ValueError("it holds no operators")
            self._ops = [file.op_of(operator) for operator in file.operators]
            self._stated = [file.type_of(index) for index in range(len(file.tensors))]
            self._names = {index: f"tensor_{index}" for index in range(len(file.tensors))} | {-1: ""}
            for index in dict.fromkeys(file.inputs):
                self.inputs.append(self._input(index))
            self._indices = {name: index for index, name in self._names.items()}
            self.outputs = {self._names[index] for index in file.outputs}
            self._read_operands()
        for prefix, count in Counter(filter(None, file.signatures)).items():
            self.summary.append(f"layers of the signature {prefix[:-1]}: {count:,}")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise error.at(Where(str(self.path))) from None
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}; check its rights", Where(str(self.path))) from None
        except DAMAGE as error:
            raise self.damaged(error if type(error) is ValueError else "it is cut short, or damaged") from None

    def own_name(self, name: str) -> str:
        return tensor_name(self._file.tensors[self._indices[name]].name or name)

    def _input(self, index: int) -> Input:
        tensor, type_ = self._file.tensors[index], self._stated[index]
        name = tensor_name(tensor.name or "")
        name = f"input_{index}" if re.fullmatch(r"|tensor_\d+", name) else name
        while any(each.name == name for each in self.inputs):
            name += f"_{index}"
        if type_ is None or type_.shape is None or (type_.quant and type_.quant.axis is not None):
            raise InputError(f"its input '{name}' is not a plain tensor of numbers; convert the part that follows it")
        self._names[index] = name
        # A dynamic axis is stored as 1, unless the converter was given a size for it.
        signature = listed(tensor.shapeSignature) or type_.shape
        dims = tuple(size if stated >= 0 else str(size) * (size > 1) for size, stated in zip(type_.shape, signature))
        found = Input(name, type_.dtype, dims, type_.quant)
        return self._with_uses(found, index) if type_.dtype.is_integer else found

    def _with_uses(self, found: Input, index: int) -> Input:
        """With the length of the shortest table that the input indexes, or the sizes that it must hold."""
        lengths, same = [], {index}
        for op, operator in zip(self._ops, self._file.operators):
            operands, outputs = listed(operator.inputs), listed(operator.outputs)
            if op in _SIZES and index in operands and operands.index(index) == _SIZES[op][0]:
                sizes = tuple(listed(self._file.tensors[outputs[0]].shape)[_SIZES[op][1]])
                found = found._replace(sizes=sizes) if found.fits((len(sizes),)) else found
            elif op in _KEEPING_VALUES and operands[0] in same:
                same.update(outputs)
            elif op in _LOOKUPS and operands[_LOOKUPS[op][1]] in same:
                shape = listed(self._file.tensors[operands[_LOOKUPS[op][0]]].shape)
                lengths.append(shape[self._file.options_of(operator).get("axis", 0)])
        return found._replace(rows=min(lengths, default=None))

    def _read_operands(self) -> None:
        """Give a value to each operand that is no input of the model, and that no operator before it has written."""
        given = {-1, *self._file.inputs}
        computed = {index for operator in self._file.operators for index in listed(operator.outputs)}
        for number, (op, operator) in enumerate(zip(self._ops, self._file.operators)):
            for index in listed(operator.inputs):
                if index not in given and (index in computed or index < 0 or not self._read(index, op)):
                    raise ValueError(f"nothing gives tensor {index}, which operator {number} reads")
                given.add(index)
            for index in listed(operator.outputs):
                if index in given or not 0 <= index < len(self._stated):
                    raise ValueError(f"operator {number} cannot write tensor {index}")
                given.add(index)
                if type_ := self._stated[index]:
                    self.types[self._names[index]] = type_._replace(shape=None)

    def _read(self, index: int, op: str) -> bool:
        name, type_, is_state = self._names[index], self._stated[index], self._file.tensors[index].isVariable
        if not is_state and self._file.stored(index) is not None:
            if type_:
                self.values[name] = Tensor(self._file.values(index, type_), type_.quant)
            else:
                self.others[name] = None
            self.constants.add(name)
            return True
        # A recurrent layer's state starts at zero. So does the scratch memory that a custom op is given.
        if type_ is None or type_.shape is None or not (is_state or 0 in type_.shape or op not in self._builtins):
            return False
        check_size(type_.shape, type_.dtype)
        zero = type_.quant.zero_point[0] if type_.quant else 0
        self.values[name] = Tensor(np.full(type_.shape, zero, type_.dtype.numpy), type_.quant)
        if 0 in type_.shape:
            self.constants.add(name)
        return True

    def layers(self) -> Iterator[Layer]:
        for number, (op, operator) in enumerate(zip(self._ops, self._file.operators)):
            inputs, outputs = (tuple(self._names[i] for i in listed(x)) for x in (operator.inputs, operator.outputs))
            try:
                node, lacking = self._node(op, operator, inputs, outputs), ""
            except Unsupported as reason:
                node, lacking = custom_node(op, inputs, outputs, self._file.options_of(operator)), str(reason)
            label = tensor_name(self._file.tensors[self._indices[outputs[0]]].name or op) if outputs else op
            yield Layer(number, self._file.signatures[number] + label, op, (node,), outputs, lacking)

    def _node(self, op: str, operator: Any, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> Node:
        if op not in self._builtins:
            raise Unsupported(f"no reference for {op}")
        if self.others.keys() & inputs or not outputs or not self.types.keys() >= set(outputs):
            raise Unsupported("tensors that are not of numbers")
        declared = registry.lookup(PREFIX + op)
        while inputs and not inputs[-1]:
            inputs = inputs[:-1]
        stated = {key: x for key, x in self._attributes(op, operator).items() if x is not None}
        try:
            attrs = {key: declared.convert_attribute(key, x, self.opset) for key, x in stated.items()}
            declared.check_complete(inputs, attrs, self.opset)
        except InputError as error:
            raise Unsupported(error.message.partition(";")[0]) from None
        attrs = {key: x for key, x in attrs.items() if key not in declared.defaults or x != declared.defaults[key]}
        return Node(declared.name, inputs, outputs, attrs)

    def _attributes(self, op: str, operator: Any) -> dict[str, Any]:
        declared, unset = registry.lookup(PREFIX + op).attributes, self._file.unset_options(operator)
        # A field that the op lacks is harmless while it has the schema's default.
        attrs = {key: x for key, x in self._file.options_of(operator).items() if key in declared or x != unset.get(key)}
        # An integer LSTM has tensors that only hold scales. Its op has those as attributes.
        types = [self._stated[index] for index in listed(operator.intermediates) if 0 <= index < len(self._stated)]
        quants = [type_ and type_.quant for type_ in types]
        if any(quants):
            attrs["intermediate_scales"] = [quant.scale[0] if quant else 0.0 for quant in quants]
            attrs["intermediate_zero_points"] = [quant.zero_point[0] if quant else 0 for quant in quants]
        return attrs

    def program(self, layer: Layer, shapes: Mapping[str, tuple[int, ...]]) -> Program:
        if self.others.keys() & layer.inputs:
            raise Unsupported("tensors that are not of numbers")
        fixed = {self._indices[name] for name in self.constants.intersection(layer.inputs)}
        values = {self._indices[name]: self.values[name].data for name in layer.inputs}
        sizes = {self._indices[name]: shape for name, shape in shapes.items()}
        try:
            return self._file.alone(self._file.operators[layer.number], values, fixed, sizes)
        except (*DAMAGE, InputError):
            raise Unsupported("a damaged operator") from None

    def results(self, layer: Layer, outputs: Sequence[Any]) -> dict[str, Any]:
        results: dict[str, Any] = {}
        for name, data in zip(layer.outputs, outputs):
            if (type_ := self.stated_type(name)) and data.dtype != type_.dtype.numpy:
                raise Unsupported("gives another dtype than the model states")
            results[name] = type_ and Tensor(np.asarray(data, order="C"), type_.quant)
        return results

    def stated_type(self, name: str) -> TensorType | None:
        return self._stated[self._indices[name]]
