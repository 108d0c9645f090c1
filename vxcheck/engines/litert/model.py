"""What the converters of ONNX ops build a model with."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from vxcheck.errors import Unsupported
from vxcheck.formats.tflite_model import ModelTensor, Writer
from vxcheck.tensor.dtypes import INT16, INT32
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType

_TYPES = ("float32", "int8", "uint8", "int16", "int32", "int64")
MAX_RANK = 5


def need(condition: object, reason: str) -> None:
    """Decline the case unless `condition` holds."""
    if not condition:
        raise Unsupported(f"LiteRT {reason}")


def integers(values: Any) -> ModelTensor:
    return ModelTensor.of(Tensor(np.asarray(values, INT32.numpy)))


def same_quant(a: Quant | None, b: Quant | None) -> bool:
    return (a and replace(a, rounding=None)) == (b and replace(b, rounding=None))


class Model(Writer):
    def add(self, builtin: str, inputs: Sequence[ModelTensor | None], output: TensorType, **attrs: Any) -> ModelTensor:
        """Add a builtin operator, with the attributes of its `tflite.*` op."""
        need(not output.quant or len(output.quant.scale) == 1, "has no per-channel outputs")
        for dtype, shape, quant in (*(x.type for x in inputs if x), output):
            need(dtype.name in _TYPES, f"has no kernels for {dtype}")
            need(0 not in (shape or ()), "kernels are not made for empty tensors")
            need(len(shape or ()) <= MAX_RANK, f"kernels take at most {MAX_RANK} axes")
            need(not quant or not quant.block, "has no kernels for blocks of scales")
            need(dtype is not INT16 or not quant or not any(quant.zero_point), "needs a zero point of 0 for int16")
        return self.operator(builtin, inputs, [output], attrs)[0]

    def transpose(self, x: ModelTensor, order: Sequence[int]) -> ModelTensor:
        if list(order) == sorted(order):
            return x
        return self.add("TRANSPOSE", [x, integers(order)], x.shaped([x.shape[i] for i in order]))

    def reshape(self, x: ModelTensor, shape: Sequence[int]) -> ModelTensor:
        return x if tuple(shape) == x.shape else self.add("RESHAPE", [x, integers(shape)], x.shaped(shape))

    def pad(self, x: ModelTensor, pads: Sequence[Sequence[int]], stored: float | None = None) -> ModelTensor:
        """Pad each axis at both ends with a stored value, or else with what stands for zero."""
        if not np.any(pads):
            return x
        padded = x.shaped([n + sum(pair) for n, pair in zip(x.shape, pads)])
        if stored is None:
            return self.add("PAD", [x, integers(pads)], padded)
        value = ModelTensor(x.dtype, (1,), x.quant, np.array([stored], x.dtype.numpy))
        return self.add("PADV2", [x, integers(pads), value], padded)

    def retype(self, x: ModelTensor, to: TensorType) -> ModelTensor:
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
