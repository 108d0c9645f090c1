"""Building a .tflite model, operator by operator."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from vxcheck.errors import Unsupported
from vxcheck.tensor.dtypes import INT16, INT32, Array, DType
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType

_TYPES = ("float32", "int8", "uint8", "int16", "int32", "int64")
MAX_RANK = 5


def need(condition: object, reason: str) -> None:
    """Decline the case unless `condition` holds."""
    if not condition:
        raise Unsupported(f"LiteRT {reason}")


@dataclass(eq=False)
class Operand:
    """A tensor of the model. It is written down when an operator first uses it."""

    dtype: DType
    shape: tuple[int, ...]
    quant: Quant | None = None
    data: Array | None = None
    """Known for constants and for the graph's inputs."""
    fed: bool = False

    @staticmethod
    def of(tensor: Tensor) -> Operand:
        return Operand(tensor.dtype, tensor.shape, tensor.quant, tensor.data)

    @property
    def type(self) -> TensorType:
        return TensorType(self.dtype, self.shape, self.quant)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def known(self) -> Tensor:
        """The values of weights, sizes or axes."""
        if self.data is None:
            raise Unsupported("LiteRT needs weights, sizes and axes that no node computes")
        return Tensor(self.data, self.quant)

    def shaped(self, shape: Sequence[int]) -> TensorType:
        return TensorType(self.dtype, tuple(shape), self.quant)


def integers(values: Any) -> Operand:
    return Operand.of(Tensor(np.asarray(values, INT32.numpy)))


def same_quant(a: Quant | None, b: Quant | None) -> bool:
    return (a and replace(a, rounding=None)) == (b and replace(b, rounding=None))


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


class Model:
    def __init__(self, kernels: str) -> None:
        from ai_edge_litert import schema_py_generated

        self.kernels = kernels
        self.feeds: dict[int, Array] = {}
        self._schema = schema_py_generated
        self._indices: dict[Operand, int] = {}
        self._tensors: list[Any] = []
        self._buffers = [self._schema.BufferT()]
        self._operators: list[Any] = []
        self._codes: dict[int, int] = {}

    @staticmethod
    def feed(operand: Operand) -> Operand:
        """`operand` as an input of the model, and not a constant."""
        return replace(operand, fed=True)

    def add(
        self, name: str, inputs: Sequence[Operand | None], output: TensorType, options: str = "", **fields: Any
    ) -> Operand:
        """Add a builtin operator. `options` names its options table, which has the given `fields`."""
        schema = self._schema
        assert output.shape is not None
        result = Operand(output.dtype, tuple(map(int, output.shape)), output.quant)
        need(not result.quant or len(result.quant.scale) == 1, "has no per-channel outputs")
        operator = schema.OperatorT()
        operator.opcodeIndex = self._codes.setdefault(getattr(schema.BuiltinOperator, name), len(self._codes))
        operator.inputs = [-1 if x is None else self.index(x) for x in inputs]
        operator.outputs = [self.index(result)]
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        self._operators.append(operator)
        return result

    def transpose(self, x: Operand, order: Sequence[int]) -> Operand:
        if list(order) == sorted(order):
            return x
        return self.add("TRANSPOSE", [x, integers(order)], x.shaped([x.shape[i] for i in order]))

    def reshape(self, x: Operand, shape: Sequence[int]) -> Operand:
        return x if tuple(shape) == x.shape else self.add("RESHAPE", [x, integers(shape)], x.shaped(shape))

    def pad(self, x: Operand, pads: Sequence[Sequence[int]], stored: float | None = None) -> Operand:
        """Pad each axis at both ends with a stored value, or else with what stands for zero."""
        if not np.any(pads):
            return x
        padded = x.shaped([n + sum(pair) for n, pair in zip(x.shape, pads)])
        if stored is None:
            return self.add("PAD", [x, integers(pads)], padded)
        value = Operand(x.dtype, (1,), x.quant, np.array([stored], x.dtype.numpy))
        return self.add("PADV2", [x, integers(pads), value], padded)

    def retype(self, x: Operand, to: TensorType) -> Operand:
        """The same real values with another dtype or quantisation."""
        if x.dtype is to.dtype and same_quant(x.quant, to.quant):
            return x
        both_real = (x.quant or x.dtype.is_float) and (to.quant or to.dtype.is_float)
        need(both_real, f"does not convert {x.dtype} to {to.dtype} by rounding")
        need(not x.quant or not to.quant or len(x.quant.scale) == 1, "requantises per tensor only")
        if x.quant and to.quant:
            # Beyond this the kernel's 32-bit product wraps.
            need(x.quant.scale[0] / to.quant.scale[0] < 2.0 ** (30 - x.dtype.bits), "cannot requantise that far")
        return self.add("QUANTIZE" if to.quant else "DEQUANTIZE", [x], to._replace(shape=x.shape))

    def index(self, operand: Operand) -> int:
        if operand not in self._indices:
            self._indices[operand] = len(self._tensors)
            if operand.fed and operand.data is not None:
                self.feeds[len(self._tensors)] = operand.data
            self._tensors.append(self._tensor(operand))
        return self._indices[operand]

    def type_code(self, dtype: DType) -> int:
        return int(getattr(self._schema.TensorType, dtype.name.upper()))

    def _tensor(self, operand: Operand) -> Any:
        schema, quant = self._schema, operand.quant
        need(operand.dtype.name in _TYPES, f"has no kernels for {operand.dtype}")
        need(0 not in operand.shape, "kernels are not made for empty tensors")
        need(operand.ndim <= MAX_RANK, f"kernels take at most {MAX_RANK} axes")
        tensor = schema.TensorT(list(operand.shape), self.type_code(operand.dtype))
        if operand.data is not None and not operand.fed:
            tensor.buffer = len(self._buffers)
            self._buffers.append(AlignedBuffer(schema, operand.data.tobytes()))
        if quant:
            need(not quant.block, "has no kernels for blocks of scales")
            need(operand.dtype is not INT16 or not any(quant.zero_point), "needs a zero point of 0 for int16")
            tensor.quantization = schema.QuantizationParametersT(
                scale=np.array(quant.scale, np.float32),
                zeroPoint=np.resize(np.array(quant.zero_point, np.int64), len(quant.scale)),
                quantizedDimension=quant.axis or 0,
            )
        return tensor

    def finish(self, outputs: Sequence[Operand]) -> bytes:
        import flatbuffers

        schema = self._schema
        graph = schema.SubGraphT(self._tensors, outputs=list(dict.fromkeys(map(self.index, outputs))))
        graph.inputs, graph.operators = list(self.feeds), self._operators
        codes = [
            # Version 1 of BROADCAST_TO was never registered; no kernel depends on the version otherwise.
            schema.OperatorCodeT(min(code, 127), None, 1 + (code == schema.BuiltinOperator.BROADCAST_TO), code)
            for code in self._codes
        ]
        model = schema.ModelT(version=3, operatorCodes=codes, subgraphs=[graph], buffers=self._buffers)
        builder = flatbuffers.Builder(2048)
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())
