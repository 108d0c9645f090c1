"""Writing a .tflite model from `tflite.*` ops, and the correspondence between their attributes and its schema.

`schema` is the module generated from TFLite's schema.fbs. LiteRT and TFLite Micro each ship a copy.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from vxcheck.errors import Unsupported
from vxcheck.formats.onnx_model import pack
from vxcheck.ir import registry
from vxcheck.ir.graph import Graph, Node
from vxcheck.tensor.dtypes import FLOAT16, FLOAT32, INT16, INT32, Array, DType
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType

PREFIX = "tflite."
_SHARED_TABLES = {
    r".*_POOL_2D": "Pool2D",
    r"MEAN|SUM|REDUCE_(ALL|ANY|MAX|MIN|PROD)": "Reducer",
    r"L2_NORMALIZATION": "L2Norm",
}
"""Any other operator's table of options has the operator's own name."""
_ENUMS = {
    "padding": "Padding",
    "fused_activation_function": "ActivationFunctionType",
    "weights_format": "FullyConnectedOptionsWeightsFormat",
    "mode": "MirrorPadMode",
    **dict.fromkeys(("output_type", "out_type", "in_data_type", "out_data_type", "quantized_bias_type"), "TensorType"),
}
_STATES = {"SVDF": (4,), "UNIDIRECTIONAL_SEQUENCE_LSTM": (18, 19)}
"""The operands that a kernel updates in place. The op's later outputs are their final values."""
_COUNTS_OPERANDS = ("DEPTHWISE_CONV_2D", "TRANSPOSE_CONV")
"""These kernels count their operands to find whether there is a bias. Others want -1 in its place."""
_LSTM_INTERMEDIATES = 5


class Program(NamedTuple):
    """A model, and the values of its inputs in the order in which it lists them: for TFLite, by tensor index."""

    content: bytes
    feeds: Mapping[Any, Any]


@dataclass(eq=False)
class ModelTensor:
    """A tensor of the model. It is written down when an operator first uses it."""

    dtype: DType
    shape: tuple[int, ...]
    quant: Quant | None = None
    data: Array | None = None
    """Known for constants and for the graph's inputs."""
    fed: bool = False
    """It is an input of the model, and not a constant."""
    is_state: bool = False

    @staticmethod
    def of(tensor: Tensor, fed: bool = False) -> ModelTensor:
        return ModelTensor(tensor.dtype, tensor.shape, tensor.quant, tensor.data, fed)

    @property
    def type(self) -> TensorType:
        return TensorType(self.dtype, self.shape, self.quant)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def known(self) -> Tensor:
        """The values of weights, sizes or axes."""
        if self.data is None:
            raise Unsupported("TFLite needs weights, sizes and axes that no node computes")
        return Tensor(self.data, self.quant)

    def shaped(self, shape: Sequence[int]) -> TensorType:
        return TensorType(self.dtype, tuple(shape), self.quant)


class AlignedBuffer(NamedTuple):
    """Constant data. The schema's own class leaves it unaligned, and the interpreter then prints a warning."""

    schema: Any
    data: bytes

    def Pack(self, builder: Any) -> Any:
        builder.Prep(16, len(self.data))
        vector = builder.CreateByteVector(self.data)
        self.schema.BufferStart(builder)
        self.schema.BufferAddData(builder, vector)
        return self.schema.BufferEnd(builder)


def is_builtin(node: Node) -> bool:
    return node.op.startswith(PREFIX)


@cache
def enum_names(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if not name.startswith("_")}


def attributes_of(schema: Any, table: Any) -> dict[str, Any]:
    """A table of options as attributes: snake_case names, and the names of enums' values."""
    attrs = {}
    for field, value in vars(table).items():
        name = _snake_case(field)
        if name in _ENUMS:
            value = enum_names(getattr(schema, _ENUMS[name])).get(value, value)
        attrs[name] = value.tolist() if isinstance(value, np.ndarray) else value
    return attrs


def _snake_case(field: str) -> str:
    return re.sub("[A-Z]", lambda found: f"_{found[0].lower()}", field)


@cache
def _table_of(schema: Any, builtin: str) -> str:
    """The name of a builtin operator's table of options; empty if it has none."""
    stem = next((table for pattern, table in _SHARED_TABLES.items() if re.fullmatch(pattern, builtin)), builtin)
    wanted = f"{stem.replace('_', '').lower()}options"
    return next((name for name in enum_names(schema.BuiltinOptions).values() if name.lower() == wanted), "")


def serialise(schema: Any, codes: Sequence[Any], subgraphs: Sequence[Any], buffers: Sequence[Any]) -> bytes:
    import flatbuffers

    builder = flatbuffers.Builder(2048)
    model = schema.ModelT(version=3, operatorCodes=codes, subgraphs=subgraphs, buffers=buffers)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


class Writer:
    """Builds a model, operator by operator."""

    def __init__(self, schema: Any) -> None:
        self._schema = schema
        self._feeds: dict[int, Array] = {}
        self._indices: dict[ModelTensor, int] = {}
        self._tensors: list[Any] = []
        self._buffers = [schema.BufferT()]
        self._operators: list[Any] = []
        self._codes: dict[int, int] = {}

    def node(self, graph: Graph, node: Node, given: Sequence[ModelTensor | None]) -> list[ModelTensor]:
        """Add a `tflite.*` node of a settled graph."""
        op, builtin = registry.lookup(node.op, graph.opset), node.op.removeprefix(PREFIX)
        operands = [*given, *(None for each in op.operands[len(given) :] if not each.variadic)]
        states = _STATES.get(builtin, ())
        while operands and operands[-1] is None and op.weights is None:
            operands.pop()
        # Kernels want sizes, weights and biases as constants, whether or not the case marks them so.
        varying = [i for i in range(len(operands)) if not op.operand(i).types.index and i != op.weights]
        varying = varying if op.weights is None else varying[:1]
        is_hybrid = operands[0] is not None and operands[0].dtype.is_float
        for position, x in enumerate(operands):
            if x and position == op.weights and x.quant and len(x.quant.scale) > 1 and any(x.quant.zero_point):
                raise Unsupported("TFLite's weights have no zero point where they have a scale for each channel")
            if x and position in states:
                operands[position] = replace(x, data=x.known().data, fed=True, is_state=True)
            elif x and x.data is not None and op.operand(position).types.index:
                # Many kernels read sizes as int32 without looking at their type.
                operands[position] = ModelTensor.of(
                    Tensor(np.clip(x.data.astype(np.int64), INT32.min, INT32.max).astype(np.int32))
                )
            elif x and x.fed and (position not in varying or x.dtype.bits < 8 or (is_hybrid and x.quant)):
                operands[position] = replace(x, fed=False)
        if builtin in _COUNTS_OPERANDS and operands[-1] is None:
            operands.pop()
        attrs = {name: value for name, value in op.with_defaults(node.attrs).items() if value is not None}
        types = [graph.types[name] for name in (node.outputs[:1] if states else node.outputs)]
        results = self.operator(builtin, operands, types, attrs)
        return [*results, *filter(None, (operands[position] for position in states))][: len(node.outputs)]

    def operator(
        self,
        builtin: str,
        inputs: Sequence[ModelTensor | None],
        outputs: Sequence[TensorType],
        attrs: Mapping[str, Any],
    ) -> list[ModelTensor]:
        schema, attrs = self._schema, dict(attrs)
        results = [ModelTensor(dtype, tuple(map(int, shape or ())), quant) for dtype, shape, quant in outputs]
        operator = schema.OperatorT()
        operator.opcodeIndex = self._codes.setdefault(getattr(schema.BuiltinOperator, builtin), len(self._codes))
        operator.inputs = [-1 if x is None else self.index(x) for x in inputs]
        operator.outputs = [self.index(result) for result in results]
        if builtin.endswith("LSTM"):
            operator.intermediates = [self.index(x) for x in _intermediates(attrs, results[0])]
        table = _table_of(schema, builtin)
        options = getattr(schema, f"{table}T")() if table else None
        fields = {_snake_case(field): field for field in (vars(options) if table else ())}
        kinds = [x.dtype for x in inputs if x]
        if "quantized_bias_type" in fields and INT16 in kinds and kinds[-1] is INT32:
            # Up to LiteRT 2.2 at least, an int16 layer reads its bias as int64 unless this says otherwise.
            attrs["quantized_bias_type"] = "INT32"
        for name, value in attrs.items():
            if name not in fields:
                raise Unsupported(f"a .tflite model has no place for the attribute {name} of {builtin}")
            if name in _ENUMS:
                value = self._code(_ENUMS[name], str(value))
            setattr(options, fields[name], list(value) if isinstance(value, tuple) else value)
        if table:
            operator.builtinOptionsType, operator.builtinOptions = getattr(schema.BuiltinOptions, table), options
        self._operators.append(operator)
        return results

    def index(self, operand: ModelTensor) -> int:
        if operand not in self._indices:
            tensor = self._tensor(operand)
            self._indices[operand] = len(self._tensors)
            if operand.fed and operand.data is not None:
                self._feeds[len(self._tensors)] = operand.data
            self._tensors.append(tensor)
        return self._indices[operand]

    def finish(self, outputs: Sequence[ModelTensor]) -> Program:
        """The model lists each of `outputs` once."""
        schema = self._schema
        graph = schema.SubGraphT(self._tensors, outputs=list(dict.fromkeys(map(self.index, outputs))))
        graph.inputs, graph.operators = list(self._feeds), self._operators
        codes = [
            # Version 1 of BROADCAST_TO was never registered; no kernel depends on the version otherwise.
            schema.OperatorCodeT(min(code, 127), None, 1 + (code == schema.BuiltinOperator.BROADCAST_TO), code)
            for code in self._codes
        ]
        return Program(serialise(schema, codes, [graph], self._buffers), self._feeds)

    def _code(self, enumeration: str, name: str) -> int:
        if (code := getattr(getattr(self._schema, enumeration), name.upper(), None)) is None:
            raise Unsupported(f"TFLite has no {name}")
        return int(code)

    def _tensor(self, operand: ModelTensor) -> Any:
        schema, quant, dtype = self._schema, operand.quant, operand.dtype
        is_constant = operand.data is not None and not operand.fed
        # An empty list of sizes, and a tensor that only holds a scale, are fine.
        if 0 in operand.shape and not (operand.shape == (0,) and (dtype.is_float if quant else is_constant)):
            raise Unsupported("TFLite's kernels are not made for empty tensors")
        if not is_constant and not dtype.native:
            raise Unsupported(f"TFLite's interpreters take {dtype} only as constants")
        tensor = schema.TensorT(list(operand.shape), self._code("TensorType", dtype.name), isVariable=operand.is_state)
        if is_constant:
            tensor.buffer = len(self._buffers)
            self._buffers.append(AlignedBuffer(schema, pack(operand.known().data)))
        if quant and quant.block:
            tensor.quantization = self._blockwise(quant, operand.shape)
        elif quant:
            tensor.quantization = schema.QuantizationParametersT(
                scale=np.array(quant.scale, np.float32),
                zeroPoint=np.resize(np.array(quant.zero_point, np.int64), len(quant.scale)),
                quantizedDimension=quant.axis or 0,
            )
        return tensor

    def _blockwise(self, quant: Quant, shape: tuple[int, ...]) -> Any:
        schema, scales = self._schema, np.reshape(quant.scale, quant.grid(shape))
        if quant.axis != len(shape) - 1 or any(quant.zero_point) or (FLOAT16.round(scales) != scales).any():
            raise Unsupported("TFLite's blocks lie along the last axis, with float16 scales and no zero points")
        table = self.index(ModelTensor.of(Tensor(FLOAT16.store(scales))))
        return schema.QuantizationParametersT(
            detailsType=schema.QuantizationDetails.BlockwiseQuantization,
            details=schema.BlockwiseQuantizationT(table, -1, quant.block),
        )


def _intermediates(attrs: dict[str, Any], output: ModelTensor) -> list[ModelTensor]:
    """An integer LSTM's tensors that only hold scales: of its four gates, and of its hidden state."""
    scales, zeros = attrs.pop("intermediate_scales", ()), attrs.pop("intermediate_zero_points", ())
    if not output.quant:
        return []
    stated = [Quant((scale,), (zero,)) for scale, zero in zip(scales, zeros or (0,) * len(scales))]
    return [ModelTensor(FLOAT32, (0,), quant) for quant in stated or [output.quant] * _LSTM_INTERMEDIATES]
