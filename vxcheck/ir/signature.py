"""The annotations that an op's signature is written in.

Positional parameters are operands and keyword-only ones are attributes. In an ONNX op, operands with the same
annotation must have the same dtype; `Annotated[Array, FLOATS.apart()]` makes a second type variable.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array, DType


@dataclass(frozen=True, eq=False)
class Types:
    """The dtypes that an operand takes. The first is its default in a spec."""

    allowed: tuple[DType, ...]
    shared: bool = True
    """Whether operands with this annotation must agree."""
    index: bool = False
    """Sizes, axes or indices: any integer type in a spec, and int64 in the op's body."""

    def apart(self) -> Types:
        return replace(self)

    def __or__(self, other: Types) -> Types:
        return Types(tuple(dict.fromkeys(self.allowed + other.allowed)))


def types(names: str) -> Types:
    return Types(tuple(dtypes.BY_NAME[name] for name in names.split()))


# The narrow floats are here though ONNX's arithmetic lacks them: users' kernels have them.
FLOATS = Types((dtypes.FLOAT32, *(t for t in dtypes.ALL if t.is_float and t is not dtypes.FLOAT32)))
SIGNED = types("int32 int8 int16 int64")
UNSIGNED = types("uint8 uint16 uint32 uint64")
INTEGERS = SIGNED | UNSIGNED
NUMBERS = FLOATS | INTEGERS
EVERY = FLOATS | Types(dtypes.ALL)
INDICES = Types((types("int64") | INTEGERS).allowed, shared=False, index=True)

Float = Annotated[Array, FLOATS]
Integer = Annotated[Array, INTEGERS]
Numeric = Annotated[Array, NUMBERS]
Bool = Annotated[Array, types("bool")]
Anything = Annotated[Array, EVERY]
Index = Annotated[Array, INDICES]

# An attribute is an int, float, bool, str, Literal, DType or Tensor, a tuple of one of these, or a union of them.
Flag = Literal[0, 1]
Ints = tuple[int, ...]
Floats = tuple[float, ...]
Axis = Annotated[int, "axis"]
"""An attribute that names an axis, so that diagnosis can try the others."""
