"""Words of text as stored values. A value that its dtype cannot hold is an error, never wrapped or clamped."""

from __future__ import annotations

import math
import re

import numpy as np

from vxcheck.errors import InputError
from vxcheck.tensor.dtypes import FLOAT64, INT64, UINT64, Array, DType

_WORDS = {"true": 1, "false": 0}
UNDEFINED = re.compile(
    r"(?:0x)?[\da-f_]*[xz][\da-fxz_]*|u+|\?+|none|null|nil|n/?a|undef(?:ined)?|err(?:or)?", re.IGNORECASE
)
"""What simulators and programs print in the place of a value that they do not have."""


class BadWord(Exception):
    def __init__(self, index: int, message: str) -> None:
        self.index, self.message = index, message


def not_a_number(words: list[str], index: int, remedy: str) -> BadWord:
    word = words[index][:40]
    if "\0" in word:
        remedy = "the file is not UTF-8 text; save it as UTF-8, or name it .bin if it holds raw bytes"
    elif UNDEFINED.fullmatch(word):
        remedy = "the value is undefined, so whatever wrote the file did not compute it (begin a header with #)"
    return BadWord(index, f"{word!r} is not a number; {remedy}")


def plain(chunk: str, dtype: DType | None) -> Array | None:
    """Regular rows of ordinary numbers, faster than word by word; None for anything else."""
    if len(chunk) < 4096:
        return None
    whole = not dtype.is_float if dtype else not any(mark in chunk for mark in ".eE")
    spaced = "," not in chunk and ";" not in chunk
    values = _integers(_with_commas(chunk)) if whole else _floats(chunk if spaced else _with_commas(chunk), spaced)
    if values is None or dtype is None:
        return values
    fits = dtype.min <= values.min().item() and values.max().item() <= dtype.max
    return dtype.store(values) if fits else None


def _with_commas(chunk: str) -> str:
    """One row, with commas for the first row's separator and for line breaks."""
    text = chunk.strip()
    first = text[: text.find("\n")]
    separator = next((mark for mark in ",;\t " if mark in first.strip()), ",")
    if separator != ",":
        text = text.replace(separator, ",")
    return text.replace(",\n" if first.endswith(separator) else "\n", ",").removesuffix(",")


def _integers(row: str) -> Array | None:
    # NumPy 2.0 reads what is no int64 as a float, and casts it: 1.5 to 1, and 2^64 to an end of the range.
    if not row or row.encode(errors="replace").translate(None, b"0123456789+-, \t\r"):
        return None
    try:
        values = np.loadtxt([row], np.int64, comments=None, delimiter=",", ndmin=1)
    except ValueError:
        return None
    return values if INT64.min < values.min() <= values.max() < INT64.max else None


def _floats(text: str, spaced: bool) -> Array | None:
    """Numbers as JSON writes them, between commas or white space. msgspec reads long ones twice as fast as NumPy."""
    import msgspec

    encoded = (f"{text}\n" if spaced else f"[{text}\n]").encode()
    try:
        if spaced:
            numbers = msgspec.json.Decoder(float).decode_lines(encoded)
        else:
            numbers = msgspec.json.decode(encoded, type=list[float])
    except msgspec.MsgspecError:
        return None
    values, data = np.fromiter(numbers, np.float64, len(numbers)), np.frombuffer(encoded, np.uint8)
    # The decoder would read 1-2 as two numbers.
    if not numbers or (spaced and np.count_nonzero(np.diff(data > ord(" "), prepend=False)) != 2 * len(numbers)):
        return None
    # JSON reads -0 as the integer, which has no sign.
    if not values.all() and ((data[:-2] == ord("-")) & (data[1:-1] == ord("0")) & (data[2:] < ord("."))).any():
        return None
    return values


def parse(words: list[str], dtype: DType | None) -> Array:
    """Without a dtype: 64-bit integers if all the words are written as integers, else float64."""
    values = _usual(words, dtype)
    if values is None:
        numbers = [_number_at(words, index, dtype) for index in range(len(words))]
        if dtype is None:
            dtype = INT64 if max(numbers) <= INT64.max else UINT64
            if not all(isinstance(number, int) and dtype.min <= number <= dtype.max for number in numbers):
                dtype = FLOAT64
        values = np.array(numbers, float if dtype.is_float else object)
    if dtype is None:
        return values
    if (wrong := misfits(values, dtype)).any():
        raise _misfit(words, int(wrong.argmax()), dtype)
    return dtype.store(values if values.dtype != object else values.astype(dtype.wide))


def _usual(words: list[str], dtype: DType | None) -> Array | None:
    """The words, if Python's own int or float reads them all without loss."""
    if not (dtype and dtype.is_float):
        try:
            return np.fromiter(map(int, words), np.int64, len(words))
        except (ValueError, OverflowError):
            pass
    try:
        values = np.fromiter(map(float, words), np.float64, len(words))
    except ValueError:
        return None
    if dtype and dtype.is_float:
        # float() also makes an infinity of 1e999.
        return values if all("n" in words[at].lower() for at in np.flatnonzero(np.isinf(values))) else None
    return None if (np.abs(values) >= 2.0**53).any() else values


def misfits(values: Array, dtype: DType) -> Array:
    """Where numbers are not values of `dtype`, even after rounding to it if it is a float type."""
    with np.errstate(all="ignore"):
        if not dtype.is_float:
            outside = ~((values >= dtype.min) & (values < dtype.max + 1))
            return outside | (values != np.floor(values)) if values.dtype.kind == "f" else outside
        wrong = ~((values >= dtype.min) & (values <= dtype.max))
        if wrong.any():
            rounded = dtype.round(values.astype(np.float64))
            wrong &= ~((rounded >= dtype.min) & (rounded <= dtype.max))
            wrong &= ~((np.isnan(values) & dtype.has_nan) | (np.isinf(values) & dtype.has_inf))
        return wrong


def joined(parts: list[Array], dtype: DType | None) -> Array:
    if len(parts) == 1 and parts[0].flags.writeable:
        return parts[0]
    kinds = {part.dtype.kind for part in parts}
    if kinds == {"i", "u"} and all(part.min(initial=0) >= 0 for part in parts):
        return np.concatenate(parts, dtype=np.uint64, casting="unsafe")
    return np.concatenate(parts) if parts else np.empty(0, (dtype or FLOAT64).numpy)


def is_number(word: str, hex: bool) -> bool:
    try:
        int(word, 16) if hex else _number(word, False)
    except (ValueError, ArithmeticError):
        return False
    return True


def _number(word: str, whole: bool) -> int | float:
    word = word.lower().replace("\u2212", "-")
    if word in _WORDS:
        return _WORDS[word]
    if special := re.fullmatch(
        r"([-+]?)(?:1\.#(inf|ind|[qs]nan)\d*(?:e\+0+)?|[qs]?nan(?:\(\w*\))?|(inf|infinity))", word
    ):
        return float(special[1] + ("inf" if special[2] == "inf" or special[3] else "nan"))
    if re.fullmatch(r"[-+]?0x[\da-f.]+p[-+]?\d+", word):
        return float.fromhex(word)
    if re.match(r"[-+]?0[xb]", word):
        return int(word.rstrip("ul"), 0)
    if re.fullmatch(r"[-+]?\d+[ul]{0,3}", word) and word != "-0":
        return int(word.rstrip("ul"))
    # C's 0.5f has a point; a word such as 1f is hexadecimal.
    word = word.removesuffix("f") if "." in word else word
    if math.isinf(value := float(word)):
        raise OverflowError
    if whole and 2.0**53 <= abs(value) <= 2.0**64:
        from decimal import Decimal

        return int(exact) if (exact := Decimal(word)) == int(exact) else math.nan
    return value


def _number_at(words: list[str], index: int, dtype: DType | None) -> int | float:
    word = words[index]
    try:
        number = _number(word, whole := bool(dtype and not dtype.is_float))
        if not float(number).is_integer() and whole:
            raise OverflowError
        return int(number) if whole else number
    except ArithmeticError:
        raise _misfit(words, index, dtype or FLOAT64) from None
    except ValueError:
        remedy = "remove it, or begin a comment with #"
        if is_number(word, hex=True):
            remedy = "if the file holds hexadecimal bit patterns, name it .hex (diff: --hex)"
        raise not_a_number(words, index, remedy) from None


def _misfit(words: list[str], index: int, dtype: DType) -> BadWord:
    word = words[index][:40]
    if word.lower().startswith("0x"):
        remedy = "if these are bit patterns, name the file .hex (diff: --hex)"
    else:
        remedy = "check the dtype" + (
            "" if dtype.is_float else ", and that the file holds stored values, not real ones"
        )
    return BadWord(index, f"{word} is not representable in {dtype}; {remedy}")


def stored_as(values: Array, dtype: DType) -> Array:
    """Numbers that were read without a dtype, as values of one."""
    if (wrong := misfits(values, dtype)).any():
        raise InputError(f"{values.item(int(wrong.argmax()))} is not representable in {dtype}; check the dtype")
    return dtype.store(values)
