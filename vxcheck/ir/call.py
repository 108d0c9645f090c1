"""One application of an op, as its error rule sees it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from vxcheck.ir.declare import Op
from vxcheck.ir.profile import DEFAULT, SOUND, Arithmetic, Profile
from vxcheck.ir.value import Bound, Typed, Value
from vxcheck.tensor.dtypes import FLOAT32, FLOAT64, Array, DType
from vxcheck.tensor.tensor import TensorType

Loss = Array | float | Bound | None
"""How far a correct kernel may be from one result before it rounds to the output type.

A radius around the result, or limits of its own. 0.0 means correctly rounded; None, no rounding at all.
"""
Rule = Callable[["Call"], Loss | list[Loss]]
"""An error rule. It covers the op's own rounding and what its operands carry. A single loss is the first output's."""


class Noise(NamedTuple):
    """The errors that the worst correct kernel makes in an op's first result, before it stores it."""

    random: Sequence[tuple[Array, Array]]
    """Independent errors: each one's standard deviation, and a key. Elements with equal keys share the error."""
    shared: Array | float = 0.0
    """The limit of the error that may have one sign over the whole tensor."""


Follows = tuple[int | None, ...]
"""For each leading axis of a tensor, the axis of a grid that it is cut along; None where it is not cut.

An axis may be a whole multiple of the grid's. One of length 1, or that follows one of length 1, is not cut.
"""


class Split(NamedTuple):
    """A grid, any box of which is a call of its own: the op on parts of the operands gives parts of the results."""

    grid: tuple[int, ...]
    operands: Sequence[Follows]
    """Those that are not listed are not cut."""
    results: Sequence[Follows]
    weight: float
    """How many elements of a temporary each point of the grid takes."""
    strides: Sequence[float] | None = None
    """Boxes are compact in a memory with these strides; by default, in C order."""


class Block(NamedTuple):
    """The place of a call that is part of a larger one."""

    box: tuple[slice, ...]
    grid: tuple[int, ...]


@dataclass(slots=True)
class Call:
    op: Op
    operands: list[Value | None]
    attrs: dict[str, Any]
    """With defaults."""
    wanted: int | None
    """How many outputs the node has; None where the body decides."""
    declared: Sequence[TensorType | None]
    """What the case says of each output; it may be shorter than the outputs."""
    opset: int
    stated_accumulator: DType | None = None
    """The case's, or else the profile's."""
    profile: Profile = DEFAULT
    within: tuple[str, ...] = ()
    """The composites that this call is a step of."""
    arithmetic: Arithmetic = SOUND
    """What the profile says of this op and its first operand's dtype."""
    results: list[Array] = field(default_factory=list)
    """The body's results, unrounded. Empty while the body runs."""
    result_dtypes: list[DType] = field(default_factory=list)
    block: Block | None = None
    for_floor: Any = None
    """In a block, an intermediate that the body leaves for the op's floor, which is asked straight after it."""

    @property
    def inputs(self) -> list[Any]:
        """The operands' arrays; None for a skipped or missing one."""
        return [None if value is None else value.data for value in self.operands]

    @property
    def result(self) -> Array:
        return self.results[0]

    @property
    def dtype(self) -> DType:
        """The dtype of the first result."""
        return self.result_dtypes[0]

    @property
    def accumulator(self) -> DType:
        """The float type that the kernel works in."""
        if self.stated_accumulator and self.stated_accumulator.is_float:
            return self.stated_accumulator
        return FLOAT64 if self.dtype is FLOAT64 else FLOAT32

    @property
    def inexact(self) -> list[int]:
        """The positions of the operands that carry an error."""
        return [i for i, value in enumerate(self.operands) if value is not None and value.bound is not None]

    def arithmetic_for(self, dtype: DType) -> Arithmetic:
        return self.profile.arithmetic(dtype, self.op.name, *self.within)

    def arithmetic_of(self, step: str) -> Arithmetic:
        """What the profile says of an op that a kernel for this one is built from."""
        return self.profile.arithmetic(self.dtype, step)

    def operand(self, position: int) -> Value:
        value = self.operands[position]
        assert value is not None
        return value

    def declared_type(self, position: int = 0) -> TensorType | None:
        return self.declared[position] if position < len(self.declared) else None

    def radius(self, position: int) -> Array | None:
        """How far an operand may be from its value; None if it is exact or absent."""
        value = self.operands[position]
        if value is None or value.bound is None:
            return None
        low, high = value.span()
        data = value.data.astype(np.float64, copy=False)
        return np.where(np.isfinite(data), np.maximum(high - data, data - low), 0.0)

    def run(self, inputs: Sequence[Any], **changed: Any) -> list[Array | Typed]:
        attrs = self.attrs | changed if changed else self.attrs
        out = self.op.body(*inputs, **attrs, call=self) if self.op.takes_call else self.op.body(*inputs, **attrs)
        results = list(out) if type(out) in (tuple, list) else [out]
        return results if self.op.least_outputs is None else results[: self.wanted]

    def rerun(self, inputs: Sequence[Any], **changed: Any) -> list[Array]:
        """The results of a NumPy body for other operands, or with some attributes changed."""
        return [np.asarray(out.data if isinstance(out, Typed) else out) for out in self.run(inputs, **changed)]
