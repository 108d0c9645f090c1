"""Recipes: tensors as a spec describes them, small enough to send to a worker."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from vxcheck import limits
from vxcheck.errors import InputError, Where
from vxcheck.spec.scalars import not_a_number, show
from vxcheck.tensor.dtypes import BOOL, FLOAT32, Array, DType
from vxcheck.tensor.generate import Random, generate, seed_of, words
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor

Word = Literal["reference", "frozen", "any"]
WORDS = ("reference", "frozen", "any")


class Cycle(NamedTuple):
    """Flat values, repeated to fill the shape: stored ones, or numbers while the dtype is not yet known."""

    values: Array | list[Any]
    origin: str = "typed"


class Iota(NamedTuple):
    start: float = 0
    step: float = 1
    shuffled: bool = False
    """In an order that depends only on their number, so that a wrong value is not taken for a wrong index."""


class File(NamedTuple):
    path: str
    key: str | None = None
    origin: str = "file"
    """Where the values first came from, for a file that vxcheck wrote."""


class Recipe(NamedTuple):
    source: Cycle | Iota | File | Random | Word
    dtype: DType | None = None
    """None only in a golden, which then has the dtype that its op prescribes."""
    shape: tuple[int, ...] | None = None
    quant: Quant | None = None
    const: bool = False
    where: Where | None = None

    @staticmethod
    def of(tensor: Tensor, const: bool = False) -> Recipe:
        return Recipe(Cycle(tensor.data.reshape(-1)), tensor.dtype, tensor.shape, tensor.quant, const)

    def make(self, case_seed: str = "", operand: str = "", default: DType = FLOAT32) -> Tensor:
        """The tensor. Its array may be shared between cases, so it must not be changed."""
        try:
            data = self._values(self.dtype or default, case_seed, operand)
            if self.quant:
                self.quant.grid(data.shape)
        except InputError as error:
            raise placed(error, self.where) from None
        return Tensor(data, self.quant)

    def _values(self, dtype: DType, case_seed: str, operand: str) -> Array:
        source, shape = self.source, self.shape
        if isinstance(source, File):
            from vxcheck import formats

            return formats.read(source.path, source.key, dtype, shape)
        assert shape is not None and not isinstance(source, str)
        if isinstance(source, Random):
            seed = seed_of(case_seed if source.seed is None else source.seed, operand)
            return generate(source, seed, dtype, shape, self.quant)
        count = math.prod(shape)
        if isinstance(source, Iota):
            return _iota(source, dtype, count).reshape(shape)
        values = stored(source.values, dtype) if isinstance(source.values, list) else source.values
        return (values if values.size == count else np.tile(values, -(-count // values.size))[:count]).reshape(shape)


def placed(error: InputError, where: Where | None) -> InputError:
    """`error` at a spec's line, still naming the tensor file that it may be about."""
    return InputError(str(error), where) if where else error


def check_size(shape: Sequence[int], dtype: DType | None) -> None:
    size = math.prod(max(n, 1) for n in shape) * (dtype or FLOAT32).itemsize
    if size > limits.TENSOR_BYTES:
        raise InputError(
            f"shape {list(shape)} needs {size:,} bytes; the limit is {limits.TENSOR_BYTES:,}, so shrink it"
        )


class BadValue(InputError):
    """One of a list of values does not fit."""

    index = 0


def _bad(index: int, message: str) -> BadValue:
    error = BadValue(message)
    error.index = index
    return error


def check_numbers(values: Sequence[Any], booleans: bool) -> None:
    allowed = {int, float, bool} if booleans else {int, float}
    if not set(map(type, values)) <= allowed:
        index = next(i for i, value in enumerate(values) if type(value) not in allowed)
        raise _bad(index, not_a_number(values[index]))


def stored(values: Sequence[Any], dtype: DType) -> Array:
    """Numbers converted straight to `dtype`. One that it cannot hold is an error, never wrapped or truncated."""
    if not values:
        return np.empty(0, dtype.numpy)
    check_numbers(values, dtype is BOOL)
    if dtype.is_float:
        return _floats(np.array(values, np.float64), dtype)
    for index, value in enumerate(values):
        if not dtype.min <= value <= dtype.max or (type(value) is float and not value.is_integer()):
            wanted = "true, false, 1 or 0" if dtype is BOOL else f"whole numbers from {dtype.min} to {dtype.max}"
            raise _bad(index, f"{show(value)} does not fit {dtype}; give {wanted}, or another dtype")
        if type(value) is float and abs(value) >= 2**53:
            raise _bad(index, f"{show(value)} may have lost digits as a float; write it as an integer")
    return dtype.store(np.array([int(value) for value in values], dtype.wide))


def _floats(values: Array, dtype: DType) -> Array:
    rounded = dtype.round(values)
    wrong = np.isinf(rounded) & ~(np.isinf(values) & dtype.has_inf)
    if not dtype.has_nan:
        wrong |= np.isnan(values)
    if dtype.min > 0:
        wrong |= values < dtype.min
    if wrong.any():
        index = int(wrong.argmax())
        span = f"{dtype.min:g} to {dtype.max:g}"
        raise _bad(index, f"{values[index]:g} is not representable in {dtype}; give {span}, or a wider dtype")
    return dtype.store(rounded)


def check_iota(iota: Iota, dtype: DType, count: int) -> None:
    """Its first two values and its last decide whether all fit."""
    try:
        stored([iota.start + i * iota.step for i in sorted({0, 1, count - 1}) if 0 <= i < count], dtype)
    except BadValue as error:
        raise InputError(f"iota: {error.message}") from None


def _iota(iota: Iota, dtype: DType, count: int) -> Array:
    check_iota(iota, dtype, count)
    order = np.argsort(words(0, count), kind="stable") if iota.shuffled else np.arange(count)
    if dtype.is_float:
        return dtype.store(iota.start + order.astype(np.float64) * iota.step)
    # Modulo 2**64, which is exact for every integer type.
    start, step = (np.uint64(int(n) % (1 << 64)) for n in (iota.start, iota.step))
    return dtype.store((start + order.astype(np.uint64) * step).astype(dtype.wide))
