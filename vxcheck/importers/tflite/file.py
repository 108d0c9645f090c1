"""A .tflite file: its tensors and operators, and a model of any one of them."""

from __future__ import annotations

import copy
import re
import struct
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from vxcheck import limits
from vxcheck.engines.registry import BUILT_IN
from vxcheck.errors import InputError
from vxcheck.formats import raw
from vxcheck.formats.header import refuse_lfs_pointer
from vxcheck.formats.tflite_model import AlignedBuffer
from vxcheck.importers.network import Program
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import TensorType

DAMAGE = (struct.error, ValueError, TypeError, LookupError, AttributeError, ArithmeticError, AssertionError)
"""A flatbuffer is not verified as it is read, so damage shows as any of these."""


def listed(vector: Any) -> list[Any]:
    """An absent vector is None, and one of numbers is an array."""
    return [] if vector is None else vector.tolist() if isinstance(vector, np.ndarray) else list(vector)


def _names(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if not name.startswith("_")}


class TfliteFile:
    """The first subgraph, which is the one that runs."""

    def __init__(self, path: Path) -> None:
        if not (entry := BUILT_IN["litert"]).installed:
            raise InputError(f"reading .tflite needs the schema in the ai-edge-litert package; run {entry.install}")
        from ai_edge_litert import schema_py_generated as schema

        self._schema, self._content = schema, path.read_bytes()
        refuse_lfs_pointer(self._content[:32])
        if self._content[4:8] != b"TFL3":
            raise ValueError("it does not begin as a .tflite file does")
        self._model = schema.ModelT.InitFromPackedBuf(self._content, 0)
        self._builtins, self._types = _names(schema.BuiltinOperator), _names(schema.TensorType)
        graph = self._model.subgraphs[0]
        self.tensors, self.operators = listed(graph.tensors), listed(graph.operators)
        self.inputs, self.outputs = listed(graph.inputs), listed(graph.outputs)

    def type_of(self, index: int) -> TensorType | None:
        """None for strings, resources and the like."""
        tensor = self.tensors[index]
        dtype, shape = dtypes.BY_NAME.get(self._types.get(tensor.type, "").lower()), tuple(listed(tensor.shape))
        if len(shape) > limits.RANK or min(shape, default=0) < 0:
            raise ValueError(f"tensor {index} has shape {list(shape[: limits.RANK])}")
        if dtype is None or tensor.sparsity:
            return None
        found = tensor.quantization
        scales, zeros = (listed(found.scale), listed(found.zeroPoint) or [0]) if found else ([], [])
        if not dtype.is_integer or not any(scales):
            return TensorType(dtype, shape)
        # Older converters give a depthwise bias the axis of its weights.
        axis = None if len(scales) == 1 else 0 if len(shape) == 1 else found.quantizedDimension
        valid = all(0 < scale < np.inf for scale in scales) and dtype.min <= min(zeros) <= max(zeros) <= dtype.max
        fits = len(zeros) in (1, len(scales)) and (axis is None or (axis >= 0 and shape[axis] == len(scales)))
        if not (valid and fits):
            raise ValueError(f"tensor {index} has scales or zero points that do not fit it")
        return TensorType(dtype, shape, Quant(tuple(scales), tuple(zeros if len(set(zeros)) > 1 else zeros[:1]), axis))

    def stored(self, index: int) -> Array | None:
        """The bytes of a constant."""
        if getattr(self.tensors[index], "externalBuffer", 0):
            raise InputError("keeps weights in other files; convert it again as one file")
        buffer = self._model.buffers[self.tensors[index].buffer]
        if buffer.offset > 1:
            # A model above 2 GB has its weights after the flatbuffer.
            return np.frombuffer(self._content, np.uint8, buffer.size, buffer.offset)
        return None if buffer.data is None or not len(buffer.data) else np.asarray(buffer.data, np.uint8)

    def values(self, index: int, type_: TensorType) -> Array | None:
        if (stored := self.stored(index)) is None:
            return None
        assert type_.shape is not None
        try:
            return np.require(raw.decode(stored, type_.dtype, type_.shape), None, ["C", "A"])
        except InputError:
            raise ValueError(f"tensor {index} has {stored.size:,} bytes, which do not fit its shape") from None

    def op_of(self, operator: Any) -> str:
        code = self._model.operatorCodes[operator.opcodeIndex]
        number = max(code.builtinCode, code.deprecatedBuiltinCode)
        name = self._builtins.get(number, f"BUILTIN_{number}")
        return str(code.customCode.decode("utf-8", "replace")) if name == "CUSTOM" else name

    def options_of(self, operator: Any) -> dict[str, Any]:
        """Under the schema's own names, such as stride_w."""
        from flatbuffers import flexbuffers

        if operator.customOptions is not None:
            # Their format is the op's own affair, though most use this one.
            with suppress(*DAMAGE, RecursionError):
                return dict(flexbuffers.Loads(bytes(operator.customOptions)))
        table = operator.builtinOptions or operator.builtinOptions2
        return {
            re.sub("[A-Z]", lambda found: f"_{found[0].lower()}", name): listed(x) if isinstance(x, np.ndarray) else x
            for name, x in (vars(table) if table else {}).items()
        }

    def alone(self, operator: Any, feeds: Mapping[int, Array], constants: Mapping[int, Array]) -> Program:
        """A model of one operator. Each operand that the file does not hold is in `feeds` or `constants`."""
        import flatbuffers

        schema, model = self._schema, self._model
        calls = any("subgraph" in name for name in self.options_of(operator))
        buffers = list(model.buffers) if calls else [schema.BufferT()]
        codes = [*(model.operatorCodes if calls else ()), model.operatorCodes[operator.opcodeIndex]]
        lists = {name: listed(getattr(operator, name)) for name in ("inputs", "outputs", "intermediates")}
        used = [index for index in dict.fromkeys(i for each in lists.values() for i in each) if index >= 0]
        tensors = [copy.copy(self.tensors[index]) for index in used]
        for index, tensor in zip(used, tensors):
            content = constants.get(index, self.stored(index))
            tensor.buffer = 0 if content is None else len(buffers)
            buffers += [] if content is None else [AlignedBuffer(schema, content.tobytes())]
            if (given := feeds.get(index, constants.get(index))) is not None:
                tensor.shape, tensor.shapeSignature = list(given.shape), None
        place = {-1: -1} | {index: position for position, index in enumerate(used)}
        operator = copy.copy(operator)
        operator.opcodeIndex = len(codes) - 1
        for name, indices in lists.items():
            setattr(operator, name, [place[index] for index in indices])
        graph = schema.SubGraphT(tensors, [place[index] for index in feeds], operator.outputs, [operator])
        graphs = [graph, *(model.subgraphs[1:] if calls else ())]
        builder = flatbuffers.Builder(2048)
        single = schema.ModelT(version=3, operatorCodes=codes, subgraphs=graphs, buffers=buffers)
        builder.Finish(single.Pack(builder), file_identifier=b"TFL3")
        return Program(bytes(builder.Output()), {place[index]: data for index, data in feeds.items()})
