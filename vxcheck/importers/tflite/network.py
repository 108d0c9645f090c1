"""A .tflite model as a `Network`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from vxcheck.errors import InputError, Unsupported, Where
from vxcheck.importers.network import Input, Layer, Network, Program, custom_node, tensor_name
from vxcheck.importers.tflite import elementwise, layers, movement  # noqa: F401 (they fill CONVERTERS)
from vxcheck.importers.tflite.file import DAMAGE, TfliteFile, listed
from vxcheck.importers.tflite.forms import TO_NCHW, Form, Forms, transposed
from vxcheck.importers.tflite.step import CONVERTERS, Operator, need
from vxcheck.ir.graph import Node
from vxcheck.spec.recipe import check_size
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor, TensorType

_KEEPING_VALUES = ("CAST", "EXPAND_DIMS", "RESHAPE", "SQUEEZE", "STRIDED_SLICE")
_LOOKUPS = {"GATHER": (0, 1), "EMBEDDING_LOOKUP": (1, 0)}
"""The positions of the table and of the indices."""


class TfliteNetwork(Network):
    engines = ("litert:reference", "litert:optimised", "litert:xnnpack")

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._forms = Forms(self)
        self._indices: dict[str, int] = {}
        with self._reading():
            self._file = file = TfliteFile(path)
            if not file.operators:
                raise ValueError("it holds no operators")
            self._ops = [file.op_of(operator) for operator in file.operators]
            self._stated = [file.type_of(index) for index in range(len(file.tensors))]
            for index in file.inputs:
                self.inputs.append(self._input(index))
            for index in range(len(file.tensors)):
                if index not in self._forms.made:
                    self._read_constant(index)
            self._check_wiring()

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

    def _input(self, index: int) -> Input:
        tensor, type_ = self._file.tensors[index], self._stated[index]
        name = tensor_name(tensor.name or "")
        if re.fullmatch(r"|(tensor|constant)_\d.*", name) or any(each.name == name for each in self.inputs):
            name = f"input_{index}"
        if type_ is None or type_.shape is None or (type_.quant and type_.quant.axis is not None):
            raise InputError(f"its input '{name}' is not a plain tensor of numbers; convert the part that follows it")
        self._forms.made[index] = Form(name)
        # A dynamic axis is stored as 1, unless the converter was given a size for it.
        signature = listed(tensor.shapeSignature) or type_.shape
        dims = tuple(size if stated >= 0 else str(size) * (size > 1) for size, stated in zip(type_.shape, signature))
        return Input(name, type_.dtype, dims, type_.quant, self._rows(index) if type_.dtype.is_integer else None)

    def _rows(self, index: int) -> int | None:
        """The length of the shortest table that an input's values reach as indices."""
        lengths, same = [], {index}
        for op, operator in zip(self._ops, self._file.operators):
            operands = listed(operator.inputs)
            if op in _KEEPING_VALUES and operands[0] in same:
                same.update(listed(operator.outputs))
            elif op in _LOOKUPS and operands[_LOOKUPS[op][1]] in same:
                shape = listed(self._file.tensors[operands[_LOOKUPS[op][0]]].shape)
                lengths.append(shape[self._file.options_of(operator).get("axis", 0)])
        return min(lengths, default=None)

    def _read_constant(self, index: int) -> None:
        name, type_ = f"tensor_{index}", self._stated[index]
        if type_ and self._file.tensors[index].isVariable:
            # The state of a recurrent layer, which starts at zero.
            assert type_.shape is not None
            check_size(type_.shape, type_.dtype)
            zero = type_.quant.zero_point[0] if type_.quant else 0
            self.values[name] = Tensor(np.full(type_.shape, zero, type_.dtype.numpy), type_.quant)
            self._forms.made[index] = Form(name)
            return
        if type_ and (data := self._file.values(index, type_)) is not None:
            self.values[name] = Tensor(data, type_.quant)
        elif type_ and type_.shape and 0 in type_.shape and index not in self._computed:
            check_size(type_.shape, type_.dtype)
            self.values[name] = Tensor(np.empty(type_.shape, type_.dtype.numpy), type_.quant)
        elif self._file.stored(index) is not None:
            self.others[name] = None
        else:
            return
        self._forms.made[index] = Form(name)
        self.constants.add(name)

    @cached_property
    def _computed(self) -> set[int]:
        return {index for operator in self._file.operators for index in listed(operator.outputs)}

    def _check_wiring(self) -> None:
        given = {-1, *self._forms.made}
        for number, operator in enumerate(self._file.operators):
            if absent := [index for index in listed(operator.inputs) if index not in given]:
                raise ValueError(f"nothing gives tensor {absent[0]}, which operator {number} reads")
            for index in listed(operator.outputs):
                if index in given or not 0 <= index < len(self._stated):
                    raise ValueError(f"operator {number} cannot write tensor {index}")
                given.add(index)

    def layers(self) -> Iterator[Layer]:
        for number, (op, operator) in enumerate(zip(self._ops, self._file.operators)):
            inputs, outputs = listed(operator.inputs), listed(operator.outputs)
            if not outputs:
                yield Layer(number, op, op, (custom_node(op, (), (), {}),), (), f"no reference for {op}")
                continue
            options, lacking = self._file.options_of(operator), ""
            try:
                nodes = self._converted(op, inputs, outputs, options)
            except Unsupported as reason:
                operands = ["" if index < 0 else self._as_it_was(index) for index in inputs]
                nodes, lacking = [custom_node(op, operands, self._name(outputs, False), options)], str(reason)
            yield from self._forms.glue
            self._forms.glue.clear()
            name = tensor_name(self._file.tensors[outputs[0]].name or op)
            yield Layer(number, name, op, tuple(nodes), tuple(self._forms.made[i].name for i in outputs), lacking)

    def _as_it_was(self, index: int) -> str:
        name = self._forms.made[index].name
        return self._forms.read(index) if name in self.values else name

    def _converted(self, op: str, inputs: list[int], outputs: list[int], options: dict[str, Any]) -> list[Node]:
        need(op in CONVERTERS, f"no reference for {op}")
        types = {index: type_ for index in outputs if (type_ := self._stated[index])}
        is_plain = all(index < 0 or self._forms.made[index].name in self.values for index in inputs)
        need(is_plain and len(types) == len(outputs), "tensors that are not of numbers")
        step = Operator(op, self._forms, inputs, types, options)
        try:
            CONVERTERS[op](step)
            step.add_fused_activation()
        except (*DAMAGE, InputError):
            raise Unsupported("options or operands that do not fit it") from None
        # Either the last node gives all the outputs, or each of the last nodes gives one.
        together = step.nodes[-1].op == "Split"
        need(together or len(outputs) == 1 or op == "UNPACK", "more outputs than it can have")
        names = self._name(outputs, step.nchw)
        groups = [names] if together else [(name,) for name in names]
        last = [node._replace(outputs=each) for node, each in zip(step.nodes[-len(groups) :], groups)]
        return [*step.nodes[: -len(groups)], *last]

    def _name(self, outputs: Sequence[int], nchw: bool) -> tuple[str, ...]:
        names = tuple(f"tensor_{index}" for index in outputs)
        for index, name in zip(outputs, names):
            self._forms.made[index], self._indices[name] = Form(name, nchw), index
            if type_ := self._stated[index]:
                self.types[name] = type_._replace(shape=None)
            if index in self._file.outputs:
                self.outputs.add(name)
        return names

    def program(self, layer: Layer) -> Program:
        operator, file = self._file.operators[layer.number], self._file
        feeds: dict[int, Array] = {}
        constants: dict[int, Array] = {}
        for index in listed(operator.inputs):
            if index >= 0 and file.stored(index) is None and not file.tensors[index].isVariable:
                name = self._forms.made[index].name
                need(name in self.values, "tensors that are not of numbers")
                (constants if name in self.constants else feeds)[index] = self._forms.own(index).data
        try:
            return file.alone(operator, feeds, constants)
        except (*DAMAGE, InputError):
            raise Unsupported("a damaged operator") from None

    def results(self, layer: Layer, outputs: Sequence[Any]) -> dict[str, Any]:
        results: dict[str, Any] = {}
        for name, data in zip(layer.outputs, outputs):
            type_, nchw = self._stated[self._indices[name]], self._forms.made[self._indices[name]].nchw
            need(
                not type_ or (data.dtype == type_.dtype.numpy and (data.ndim == 4 or not nchw)),
                "gives another dtype or rank than the model states",
            )
            tensor = Tensor(np.asarray(data, order="C"), type_ and type_.quant)
            results[name] = None if type_ is None else transposed(tensor, TO_NCHW) if nchw else tensor
        return results

    def stated_type(self, name: str) -> TensorType | None:
        if name not in self._indices or (type_ := self._stated[self._indices[name]]) is None:
            return None
        if not self._forms.made[self._indices[name]].nchw:
            return type_
        shape = type_.shape or ()
        return type_._replace(shape=tuple(shape[axis] for axis in TO_NCHW)) if len(shape) == 4 else None
