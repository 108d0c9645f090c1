"""Small codes packed into words, least significant bit first."""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple

import numpy as np

from vxcheck.bounds.rules import opened
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import axis_of, scalar
from vxcheck.ir.signature import Axis, Index, types
from vxcheck.ops.onnx.layout import resized
from vxcheck.tensor.dtypes import UINT8, UINT32, Array, DType
from vxcheck.tensor.tensor import Tensor

Bytes = Annotated[Array, types("uint8")]
Words = Annotated[Array, types("uint8 uint32")]


class _Grouping(NamedTuple):
    radix: int
    size: int

    @staticmethod
    def of(bits: int | None, radix: int | None, group_size: int | None) -> _Grouping:
        if bits is not None:
            require(radix is None and group_size is None, "give either bits, or radix and group_size")
            require(1 <= bits <= 8, f"bits must be 1 to 8, not {bits}")
            return _Grouping(1 << bits, 1)
        require(radix is not None and group_size is not None, "give either bits, or radix and group_size")
        assert radix is not None and group_size is not None
        require(
            2 <= radix <= 256 and 1 <= group_size < 63 and radix**group_size < 1 << 63,
            f"radix must be 2 to 256 and its power of a positive group_size under 2^63, not {radix} and {group_size}",
        )
        return _Grouping(radix, group_size)

    @property
    def width(self) -> int:
        """The bits that a group takes."""
        return int(self.radix**self.size - 1).bit_length()

    @property
    def holder(self) -> np.dtype[Any]:
        """A type for one group, and for the radix."""
        return np.min_scalar_type(max(self.radix**self.size - 1, self.radix))

    def groups(self, count: int) -> int:
        return -(-count // self.size)

    def words(self, count: int, word_bits: int) -> int:
        return -(-self.groups(count) * self.width // word_bits)


def _lengthened(x: Array, length: int) -> Array:
    """`x` with zeros after each row."""
    out = np.zeros((*x.shape[:-1], length), x.dtype)
    out[..., : x.shape[-1]] = x
    return out


def bits_error(call: Call) -> Loss:
    """Exact. If a correct kernel may have been given other bits, the result can be anything."""
    if not any((low != high).any() for low, high in (call.operand(i).span() for i in call.inexact)):
        return None
    return opened(call, None, np.ones(call.result.shape, bool))


def _draw_pack(d: Draw) -> Sample:
    shape = d.shape(1, 3, 400, empty=True)
    if d.flag(0.3):
        radix, size = d.choice(((3, 5), (5, 3), (6, 7), (256, 2), (3, 39)))
        attrs: dict[str, Any] = {"radix": radix, "group_size": size}
    else:
        attrs = {"bits": d.integer(1, 8)}
        radix = 1 << attrs["bits"]
    attrs |= {"axis": d.axis(len(shape)), "output_type": d.choice((UINT8, UINT32))}
    return Sample([d.tensor(shape, UINT8, 0, radix - 1)], attrs)


@op(error=bits_error, draw=_draw_pack, since=29, stored=True)
def Pack(
    X: Bytes,
    *,
    axis: Axis = -1,
    bits: int | None = None,
    group_size: int | None = None,
    output_type: DType = UINT8,
    radix: int | None = None,
) -> Array:
    """Packs each row along `axis` into uint8 or uint32 words: codes of `bits` bits, or groups of digits in `radix`.

    Earlier codes take the lower bits, codes run across words, and each row starts a new word.
    """
    grouping = _Grouping.of(bits, radix, group_size)
    require(output_type in (UINT8, UINT32), f"output_type must be uint8 or uint32, not {output_type}")
    require(X.max(initial=0) < grouping.radix, f"codes must be below {grouping.radix}, not {X.max(initial=0)}")
    rows = np.moveaxis(X, axis_of(axis, X.ndim), -1)
    count, width = rows.shape[-1], grouping.width
    digits = _lengthened(rows, grouping.groups(count) * grouping.size)
    numbers = np.zeros((*rows.shape[:-1], grouping.groups(count)), grouping.holder)
    for place in reversed(range(grouping.size)):
        numbers = numbers * grouping.radix + digits[..., place :: grouping.size]
    stream = np.zeros((*rows.shape[:-1], grouping.words(count, output_type.bits) * output_type.bits), np.uint8)
    for bit in range(width):
        stream[..., bit : numbers.shape[-1] * width : width] = numbers >> bit & 1
    words = np.packbits(stream.ravel(), bitorder="little").view(output_type.numpy.newbyteorder("<"))
    return np.moveaxis(words.reshape(*rows.shape[:-1], stream.shape[-1] // output_type.bits), -1, axis)


def _draw_unpack(d: Draw) -> Sample:
    (codes,), attrs, *_ = _draw_pack(d)
    assert codes is not None
    inputs = [Tensor(np.ascontiguousarray(Pack(codes.data, **attrs))), d.given(codes.shape[attrs["axis"]])]
    return Sample(inputs, {**attrs, "output_type": None})


@op(error=bits_error, draw=_draw_unpack, since=29, stored=True)
def Unpack(
    X: Words,
    count: Index,
    *,
    axis: Axis = -1,
    bits: int | None = None,
    group_size: int | None = None,
    radix: int | None = None,
) -> Array:
    """The inverse of Pack: `count` codes from each row of words. Spare bits and digits are ignored."""
    grouping, length = _Grouping.of(bits, radix, group_size), scalar(count, "count")
    rows = np.moveaxis(X, axis_of(axis, X.ndim), -1)
    word_bits, groups, width = 8 * X.itemsize, grouping.groups(length), grouping.width
    require(
        length >= 0 and rows.shape[-1] == grouping.words(length, word_bits),
        f"{length} codes take {grouping.words(length, word_bits)} words, not {rows.shape[-1]}",
    )
    stream = np.unpackbits(rows.astype(X.dtype.newbyteorder("<")).ravel().view(np.uint8), bitorder="little")
    stream = stream.reshape(resized(rows.shape, -1, rows.shape[-1] * word_bits))
    numbers = np.zeros((*rows.shape[:-1], groups), grouping.holder)
    for bit in range(width):
        numbers |= stream[..., bit : groups * width : width].astype(numbers.dtype) << bit
    limit = grouping.radix**grouping.size
    require(int(numbers.max(initial=0)) < limit, f"a group must be below {limit}, not {numbers.max(initial=0)}")
    codes = np.empty((*rows.shape[:-1], groups * grouping.size), np.uint8)
    for place in range(grouping.size):
        rest = numbers // grouping.radix
        codes[..., place :: grouping.size], numbers = numbers - rest * grouping.radix, rest
    return np.moveaxis(codes[..., :length], -1, axis)
