"""Bit patterns as Verilog's $readmemh and $readmemb take them: words in hexadecimal or binary, and @addresses."""

from __future__ import annotations

import itertools
import math
import re

import numpy as np

from vxcheck.errors import InputError
from vxcheck.formats import raw
from vxcheck.formats.header import Request
from vxcheck.formats.numerals import BadWord, not_a_number
from vxcheck.tensor.dtypes import Array, DType

_WORD = re.compile(r"(?:0[xX])?([\da-fA-F][\da-fA-F_]*)")


def values(words: list[str], dtype: DType, request: Request, binary: bool) -> Array:
    """Flat values. Words as many as the values hold one each; other words are little-endian memory."""
    places = _in_address_order(words)
    digits = [_digits(words, place) for place in places]
    needed = None if request.shape is None else math.prod(request.shape)
    lengths = set(map(len, digits))
    length = lengths.pop() if len(lengths) == 1 else 0
    if binary and (place := next((at for at, word in zip(places, digits) if word.strip("01")), None)) is not None:
        raise BadWord(place, f"{words[place][:40]!r} is not binary; name a file of hexadecimal words .hex")
    binary = binary or _is_binary(digits, length, dtype, needed)
    numbers, width = [int(word, 2 if binary else 16) for word in digits], length * (1 if binary else 4)
    is_whole = width and width != dtype.bits and (width % dtype.bits == 0 or dtype.bits % width == 0)
    if needed is None:
        is_packed = width > dtype.bits and any(number >> dtype.bits for number in numbers)
    else:
        is_packed = len(numbers) != needed and len(numbers) == -(-needed * dtype.bits // (width or 1))
    if is_whole and is_packed:
        if request.note:
            request.note(f"read its {width}-bit words as little-endian memory that holds {dtype} values")
        return _unpacked(numbers, width, dtype, needed)
    for place, number in zip(places, numbers):
        is_negative = dtype.kind == "int" and is_whole and number >> dtype.bits - 1 == 2 ** (width - dtype.bits + 1) - 1
        if number >> dtype.bits and not is_negative:
            base = "binary" if binary else "hexadecimal"
            raise BadWord(place, f"{words[place][:40]!r} is not {dtype.bits} bits in {base}; check the dtype and shape")
    mask = (1 << dtype.bits) - 1
    return np.array([number & mask for number in numbers], f"u{dtype.itemsize}").view(dtype.numpy)


def _digits(words: list[str], place: int) -> str:
    if not (found := _WORD.fullmatch(words[place])):
        raise not_a_number(words, place, "a bit pattern holds the digits 0 to f")
    return found[1].replace("_", "")


def _in_address_order(words: list[str]) -> list[int]:
    """The places of the data words. They must fill one range of addresses, once."""
    found: dict[int, int] = {}
    address = 0
    for place, word in enumerate(words):
        if word.startswith("@"):
            if not (digits := _WORD.fullmatch(word, 1)):
                raise BadWord(place, f"{word[:40]!r} is no address; write @ and hexadecimal digits")
            address = int(digits[1].replace("_", ""), 16)
        elif found.setdefault(address, place) != place:
            raise BadWord(place, f"address @{address:x} is written twice; keep one dump in the file")
        else:
            address += 1
    addresses = sorted(found)
    for before, after in itertools.pairwise(addresses):
        if after > before + 1:
            problem = f"no word is given for the addresses @{before + 1:x} to @{after - 1:x}"
            raise BadWord(found[after], f"{problem}; dump every word (an address counts words, not bytes)")
    return [found[address] for address in addresses]


def _is_binary(digits: list[str], length: int, dtype: DType, needed: int | None) -> bool:
    """Whether words that are all 0s and 1s have a digit for each bit of the tensor."""
    if not length or length % dtype.bits or any(word.strip("01") for word in digits):
        return False
    if needed is not None and len(digits) != -(-needed * dtype.bits // length):
        return False
    if length == dtype.bits and 1 < max(int(word, 16) for word in digits) < 1 << dtype.bits:
        raise InputError("its words may be binary or hexadecimal; name it .memb if binary, else drop leading zeros")
    return True


def _unpacked(numbers: list[int], width: int, dtype: DType, needed: int | None) -> Array:
    size = -(-width // 8)
    data = np.frombuffer(b"".join(number.to_bytes(size, "little") for number in numbers), np.uint8)
    bits = np.unpackbits(data.reshape(-1, size), axis=1, count=width, bitorder="little").ravel()
    count = bits.size // dtype.bits if needed is None else needed
    return raw.decode(np.packbits(bits[: count * dtype.bits], bitorder="little"), dtype, (count,))
