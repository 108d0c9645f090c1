"""A .tflite file: its tensors and operators, and a model of any one of them."""

from __future__ import annotations

import copy
import math
import struct
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from vxcheck import limits
from vxcheck.engines.registry import BUILT_IN
from vxcheck.errors import InputError
from vxcheck.formats import raw
from vxcheck.formats.header import refuse_lfs_pointer
from vxcheck.formats.tflite_model import AlignedBuffer, Program, attributes_of, enum_names, serialise
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array, DType
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType

DAMAGE = (struct.error, ValueError, TypeError, LookupError, AttributeError, ArithmeticError, AssertionError)
"""A flatbuffer is not verified as it is read, so damage shows as any of these."""
_TENSOR_LISTS = ("inputs", "outputs", "intermediates")


def listed(vector: Any) -> list[Any]:
    """An absent vector is None, and one of numbers is an array."""
    return [] if vector is None else vector.tolist() if isinstance(vector, np.ndarray) else list(vector)


class TfliteFile:
    """The subgraphs that a program can call, one after another: the first, and that of each signature."""

    def __init__(self, path: Path) -> None:
        if not (entry := BUILT_IN["litert"]).installed:
            raise InputError(f"reading .tflite needs the schema in the ai-edge-litert package; run {entry.install}")
        from ai_edge_litert import schema_py_generated as schema

        self._schema, self._content = schema, path.read_bytes()
        refuse_lfs_pointer(self._content[:32])
        if self._content[4:8] != b"TFL3":
            raise ValueError("it does not begin as a .tflite file does")
        self._model = schema.ModelT.InitFromPackedBuf(self._content, 0)
        self._builtins, self._types = enum_names(schema.BuiltinOperator), enum_names(schema.TensorType)
        self.tensors: list[Any] = []
        self.operators: list[Any] = []
        self.inputs: list[int] = []
        self.outputs: list[int] = []
        self.signatures: list[str] = []
        """For each operator, `key/` if the model has several signatures."""
        keys = {0: b""} | {each.subgraphIndex: each.signatureKey for each in listed(self._model.signatureDefs)}
        for number, key in keys.items():
            prefix = f"{key.decode(errors='replace')}/" if key and len(keys) > 1 else ""
            self._append(self._model.subgraphs[number], prefix)

    def _append(self, graph: Any, signature: str) -> None:
        tensors, operators = listed(graph.tensors), listed(graph.operators)
        place = range(len(self.tensors), len(self.tensors) + len(tensors)).__getitem__
        self.tensors += [_renumbered_tensor(tensor, place) for tensor in tensors]
        self.operators += [_renumbered_operator(operator, place) for operator in operators]
        self.inputs += map(place, listed(graph.inputs))
        self.outputs += map(place, listed(graph.outputs))
        self.signatures += [signature] * len(operators)

    def type_of(self, index: int) -> TensorType | None:
        """None for strings, resources and the like."""
        tensor = self.tensors[index]
        dtype, shape = dtypes.BY_NAME.get(self._types.get(tensor.type, "").lower()), tuple(listed(tensor.shape))
        if len(shape) > limits.RANK or min(shape, default=0) < 0:
            raise ValueError(f"tensor {index} has shape {list(shape[: limits.RANK])}")
        if dtype is None or tensor.sparsity:
            return None
        if blocks := _blocks(tensor):
            return TensorType(dtype, shape, self._block_quant(index, blocks, dtype, shape))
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

    def _block_quant(self, index: int, blocks: Any, dtype: DType, shape: tuple[int, ...]) -> Quant:
        def table(position: int) -> list[Any]:
            type_ = None if _blocks(self.tensors[position]) else self.type_of(position)
            return Tensor(self.values(position, type_)).real().ravel().tolist() if type_ else []

        # Quantisers give a block of zeros the scale 0, and its codes stand for 0 under any other scale too.
        scales = [scale or 1.0 for scale in table(blocks.scales)]
        zeros = table(blocks.zeroPoints) if blocks.zeroPoints >= 0 else [0]
        count = math.prod(shape[:-1]) * -(-shape[-1] // blocks.blockSize)
        valid = all(0 < scale < np.inf for scale in scales) and dtype.min <= min(zeros) <= max(zeros) <= dtype.max
        if not (dtype.is_integer and valid and 0 < count == len(scales) and len(zeros) in (1, count)):
            raise ValueError(f"tensor {index} has scales or zero points that do not fit its blocks")
        return Quant(tuple(scales), tuple(map(int, zeros if any(zeros) else [0])), len(shape) - 1, blocks.blockSize)

    def stored(self, index: int) -> Array | None:
        """The bytes of a constant."""
        if getattr(self.tensors[index], "externalBuffer", 0):
            raise InputError("keeps weights in other files; convert it again as one file")
        buffer = self._model.buffers[self.tensors[index].buffer]
        if buffer.offset > 1:
            # A model above 2 GB has its weights after the flatbuffer.
            return np.frombuffer(self._content, np.uint8, buffer.size, buffer.offset)
        return None if buffer.data is None or not len(buffer.data) else np.asarray(buffer.data, np.uint8)

    def values(self, index: int, type_: TensorType) -> Array:
        if (stored := self.stored(index)) is None:
            raise ValueError(f"tensor {index} has no values")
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
        return attributes_of(self._schema, table) if table else {}

    def unset_options(self, operator: Any) -> dict[str, Any]:
        """What `options_of` would give for an empty table."""
        table = operator.builtinOptions or operator.builtinOptions2
        return attributes_of(self._schema, type(table)()) if table else {}

    def alone(
        self, operator: Any, values: Mapping[int, Array], fixed: Set[int], shapes: Mapping[int, tuple[int, ...]]
    ) -> Program:
        """A model of one operator, whose operands have those `values`. The `fixed` ones are its constants."""
        schema, model = self._schema, self._model
        calls = any("subgraph" in name for name in self.options_of(operator))
        buffers = list(model.buffers) if calls else [schema.BufferT()]
        codes = [*(model.operatorCodes if calls else ()), model.operatorCodes[operator.opcodeIndex]]
        used = [index for name in _TENSOR_LISTS for index in listed(getattr(operator, name)) if index >= 0]
        blocks = [found for index in used if (found := _blocks(self.tensors[index]))]
        used = list(dict.fromkeys([*used, *(i for each in blocks for i in (each.scales, each.zeroPoints) if i >= 0)]))
        place = {index: position for position, index in enumerate(used)}
        tensors, feeds = [_renumbered_tensor(self.tensors[index], place.__getitem__) for index in used], {}
        for index, tensor in zip(used, tensors):
            content = values[index] if index in fixed and self.stored(index) is None else self.stored(index)
            tensor.buffer = 0 if content is None or tensor.isVariable else len(buffers)
            if tensor.buffer:
                buffers.append(AlignedBuffer(schema, np.asarray(content).tobytes()))
            elif index in values and not tensor.isVariable:
                feeds[place[index]] = values[index]
            if (shape := values[index].shape if index in values else shapes.get(index)) is not None:
                tensor.shape, tensor.shapeSignature = list(shape), None
        operator = _renumbered_operator(operator, place.__getitem__)
        operator.opcodeIndex = len(codes) - 1
        graphs = [schema.SubGraphT(tensors, list(feeds), operator.outputs, [operator])]
        return Program(serialise(schema, codes, graphs + model.subgraphs[1:] * calls, buffers), feeds)


def _blocks(tensor: Any) -> Any:
    """Its table of blockwise quantisation, whose scales and zero points are other tensors."""
    details = tensor.quantization and tensor.quantization.details
    return details if hasattr(details, "blockSize") else None


def _renumbered_tensor(tensor: Any, place: Callable[[int], int]) -> Any:
    tensor = copy.deepcopy(tensor) if _blocks(tensor) else copy.copy(tensor)
    if blocks := _blocks(tensor):
        blocks.scales, blocks.zeroPoints = (i if i < 0 else place(i) for i in (blocks.scales, blocks.zeroPoints))
    return tensor


def _renumbered_operator(operator: Any, place: Callable[[int], int]) -> Any:
    operator = copy.copy(operator)
    for name in _TENSOR_LISTS:
        setattr(operator, name, [i if i < 0 else place(i) for i in listed(getattr(operator, name))])
    return operator
