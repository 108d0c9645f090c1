"""Running an op on floats as they are stored, where that changes no result.

Widening to float64 and back costs several times what moving the elements does, and it would quieten signalling NaNs.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from vxcheck.errors import Rejected
from vxcheck.ir.call import Call
from vxcheck.ir.profile import SOUND
from vxcheck.ir.value import Bound, Typed, Value
from vxcheck.tensor.dtypes import BFLOAT16, FLOAT16, FLOAT32
from vxcheck.tensor.tensor import Tensor, TensorType


class _Unwidened(Value):
    """A stored tensor whose `data`, and for a quantised one `bound`, are made when they are first read."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name == "data":
            self.data = self.tensor().real()
        elif name == "bound":
            quant = self.tensor().quant
            low, high = map(quant.dequantise, self.steps.hull()) if quant and self.steps else (self.data, self.data)
            self.bound = Bound(low, high)
        return object.__getattribute__(self, name)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.tensor().shape

    def part(self, index: Any) -> Value:
        return super().part(index) if self.quantised else Value.of(Tensor(self.tensor().data[index]))


def deferred(tensor: Tensor, steps: Bound | None = None) -> Value:
    """As `Value.of`, but a float or quantised tensor is widened only if something reads it so."""
    dtype = FLOAT32 if tensor.quant else tensor.dtype
    if dtype not in (FLOAT32, FLOAT16, BFLOAT16):
        return Value.of(tensor)
    value = _Unwidened(tensor.data, dtype, stored=tensor, steps=steps)
    del value.data
    if tensor.quant:
        del value.bound
    return value


def stays(declared: TensorType | None, result: Value) -> bool:
    return declared is None or (declared.quant is None and declared.dtype is result.dtype)


def apply_stored(call: Call, bounds: bool) -> list[Value] | None:
    """The results of a `lossless` or `unwidened` op on exact operands, as stored; None for any other call."""
    if not (call.op.lossless or (call.op.unwidened and not bounds)):
        return None
    if call.profile.clauses and (call.arithmetic != SOUND or not call.op.lossless):
        return None
    inputs = []
    for value in call.operands:
        if value is not None and (value.quantised or value.bound or value.undefined is not None):
            return None
        if value is not None and (
            not value.dtype.native or (value.dtype.is_float and not isinstance(value, _Unwidened))
        ):
            return None
        inputs.append(value and (value.tensor().data if value.dtype.is_float else value.data))
    try:
        outs = call.run(inputs)
    except (ValueError, IndexError) as error:
        raise Rejected(f"the operands do not fit: {error}") from error
    stored = (out.dtype.store(out.data) if isinstance(out, Typed) else np.asarray(out, order="C") for out in outs)
    results = [deferred(Tensor(data)) for data in stored]
    return results if all(map(stays, call.declared, results)) else None
