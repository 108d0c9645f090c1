"""What a converter is, and the table of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from vxcheck.engines.litert.model import Model, need
from vxcheck.formats.tflite_model import ModelTensor
from vxcheck.tensor.dtypes import FLOAT32, INT8, INT16, INT32, UINT8
from vxcheck.tensor.tensor import TensorType


class OnnxNode(NamedTuple):
    """One ONNX node."""

    op: str
    inputs: list[Any]
    """An `ModelTensor`, or None, for each operand that the op has."""
    attrs: Mapping[str, Any]
    """With defaults."""
    outputs: list[TensorType]
    opset: int

    @property
    def out(self) -> TensorType:
        return self.outputs[0]

    @property
    def shape(self) -> tuple[int, ...]:
        assert self.out.shape is not None
        return self.out.shape

    def values(self, position: int, attribute: str = "") -> list[Any] | None:
        """The values of a small operand, which older opsets have as an attribute."""
        if attribute in self.attrs or position >= len(self.inputs):
            return None if self.attrs.get(attribute) is None else list(self.attrs[attribute])
        operand = self.inputs[position]
        return None if operand is None else list(operand.known().real().ravel().tolist())

    def require_alike(self, *operands: ModelTensor, integers: bool = False) -> None:
        """Kernels take float32 throughout, or one quantised type throughout; some take plain int32."""
        kinds = {(t.dtype, bool(t.quant)) for t in (*(x.type for x in operands), self.out)}
        allowed = [{(FLOAT32, False)}, *({(t, True)} for t in (INT8, UINT8, INT16))] + [{(INT32, False)}] * integers
        found = " and ".join(sorted(f"{'quantised ' * quantised}{dtype}" for dtype, quantised in kinds))
        need(kinds in allowed, f"has no {self.op} for {found}")
        need(all(not x.quant or len(x.quant.scale) == 1 for x in operands), "has per-channel weights only")


Converter = Callable[[Model, OnnxNode], ModelTensor | list[ModelTensor]]
C = TypeVar("C", bound=Converter)
CONVERTERS: dict[str, Converter] = {}


def converts(*ops: str) -> Callable[[C], C]:
    def register(converter: C) -> C:
        CONVERTERS.update(dict.fromkeys(ops, converter))
        return converter

    return register


def scale_of(x: ModelTensor | TensorType) -> float:
    assert x.quant is not None
    return x.quant.scale[0]
