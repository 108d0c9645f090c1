"""A tensor as the reference holds it: its value, and what a correct kernel may hold instead."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import reduce
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from vxcheck.ir.accumulator import Accumulator
from vxcheck.ir.profile import Store
from vxcheck.ir.signature import INDICES
from vxcheck.tensor.dtypes import FLOAT32, Array, DType
from vxcheck.tensor.tensor import Tensor, TensorType


class Bound(NamedTuple):
    """Inclusive limits for each element. From -inf to inf means that the op leaves the element open.

    `also` holds other intervals that are accepted, such as the other pixel at a tie. A NaN limit accepts NaN.
    """

    low: Array
    high: Array
    also: tuple[tuple[Array, Array], ...] = ()

    def hull(self) -> tuple[Array, Array]:
        """The one interval that holds them all."""
        lows, highs = zip((self.low, self.high), *self.also)
        return reduce(np.fmin, lows), reduce(np.fmax, highs)


class Typed(NamedTuple):
    """A body's result, computed in `dtype.wide`, whose dtype does not follow from the operands."""

    data: Array
    dtype: DType


@dataclass(slots=True, eq=False)
class Value:
    data: Array
    """Real values, in `dtype.wide`."""
    dtype: DType
    """float32 for a quantised tensor."""
    bound: Bound | None = None
    """Real limits, before rounding to `dtype`. None: `data` is the only right answer."""
    undefined: Array | None = None
    """True where no tolerance counts the element."""
    stored: Tensor | None = None
    """Set for inputs and for quantised values."""
    steps: Bound | None = None
    """The limits of a quantised value, as stored integers."""
    name: str = ""
    """The tensor's name while a lowering is recorded."""
    accumulator: Accumulator | None = None
    """In a quantised call, the integers that a kernel holds for a result."""
    store: Store | Literal["never"] = "nearest"
    """How a kernel rounds it to `dtype`."""
    widened_from: DType | None = None
    """The float8 type that it was converted from, in which a fused product reads it."""
    copies: Any = None
    """Its disturbed copies, a `bounds.spread.Copies`."""

    @staticmethod
    def of(tensor: Tensor) -> Value:
        real = tensor.real()
        if tensor.quant:
            # A float kernel rounds what it dequantises.
            return Value(real, FLOAT32, Bound(real, real), stored=tensor)
        return Value(real, tensor.dtype, stored=tensor)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def quantised(self) -> bool:
        return self.stored is not None and self.stored.quant is not None

    @property
    def type(self) -> TensorType:
        return TensorType(self.dtype, self.data.shape) if self.stored is None else self.stored.type

    def tensor(self) -> Tensor:
        return Tensor(self.dtype.store(self.data)) if self.stored is None else self.stored

    def part(self, index: Any) -> Value:
        """The elements that an index of slices picks. A quantised value must be exact, with no blocks of scales."""
        if self.stored and (quant := self.stored.quant):
            return Value.of(Tensor(self.stored.data[index], quant.part(index)))

        def cut(x: Array) -> Array:
            return np.broadcast_to(x, self.shape)[index]

        bound = self.bound and Bound(
            cut(self.bound.low), cut(self.bound.high), tuple((cut(low), cut(high)) for low, high in self.bound.also)
        )
        return replace(self, data=self.data[index], bound=bound, stored=None, copies=None)

    def span(self) -> tuple[Array, Array]:
        """What the next op may be given: rounded to the dtype or, in a fused kernel, not."""
        if self.bound is None:
            return self.data, self.data
        low, high = self.bound.hull()
        if not self.dtype.is_float or self.store == "never":
            return low, high
        least, most = self._stored(low, high)
        return np.fmin(low, least), np.fmax(high, most)

    def _stored(self, low: Array, high: Array) -> tuple[Array, Array]:
        nearest, truncated = self.dtype.round, self.dtype.truncate
        if self.store == "either":
            return np.minimum(nearest(low), truncated(low)), np.maximum(nearest(high), truncated(high))
        return (truncated(low), truncated(high)) if self.store == "truncate" else (nearest(low), nearest(high))

    def accepted(self) -> Bound | None:
        """The stored values that a correct kernel may give, in their wide type. None: only `tensor()`."""
        if self.quantised:
            return self.steps
        if self.bound is None or not self.dtype.is_float:
            return self.bound
        also = tuple(self._stored(low, high) for low, high in self.bound.also)
        low, high = self._stored(self.bound.low, self.bound.high)
        if not self.dtype.has_inf:
            # Without an infinity, kernels either saturate or give NaN.
            over = np.isinf(low) | np.isinf(high)
            if over.any():
                is_open = np.isinf(self.bound.low) & (self.bound.high == -self.bound.low)
                low, high = (np.where(is_open, x, np.clip(x, self.dtype.min, self.dtype.max)) for x in (low, high))
                also += ((np.where(over, np.nan, low), np.where(over, np.nan, high)),)
        return Bound(low, high, also)


IndexValue = Annotated[Value, INDICES]
"""A composite's operand that holds sizes, axes or indices."""
