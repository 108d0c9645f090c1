"""Array initialisers in C and C++ source, named by their variables. Nothing is preprocessed or compiled."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from vxcheck.errors import InputError, Where
from vxcheck.formats import libraries, text
from vxcheck.formats.header import Request, TensorHeader, check_bytes, checked_count
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array, DType

_IGNORED = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
# Attributes and macros may stand between the sizes and the equals sign.
_ARRAY = re.compile(r"\b(\w+)\s{0,80}((?:\[[^\[\];]{0,200}\]\s*){1,32})[\w\s(),]{0,200}=\s*(\{[^;]*)(;?)")
_CAST = re.compile(r"\(\s*[a-z_][\w ]*\)(?=\s*[-+\w.])")
_FLOAT_SUFFIX = re.compile(r"(?<![\w.])([\d.]+(?:e[-+]?\d+)?)(?:f16|f|l)\b", re.IGNORECASE)
_OCTAL = re.compile(r"(?<![\w.])(?<![eEpP][-+])0([0-7]+)(?=[uUlL]*(?![\w.]))")
_HEXADECIMAL = re.compile(r"(?<![\w-])0[xX]([\da-fA-F]+)[uUlL]*\b(?!\.)")
# Plain char and long differ between targets, so they state no dtype.
_TYPES = {
    "float": "float32", "double": "float64", "bool": "bool", "_Bool": "bool",
    "__fp16": "float16", "_Float16": "float16", "half": "float16", "__half": "float16", "__bf16": "bfloat16",
    "signed char": "int8", "unsigned char": "uint8", "short": "int16", "unsigned short": "uint16",
    "int": "int32", "unsigned": "uint32", "long long": "int64", "unsigned long long": "uint64",
    "q7_t": "int8", "q15_t": "int16", "q31_t": "int32", "q63_t": "int64",
} | {f"{dtype.name}_t": dtype.name for dtype in dtypes.ALL}  # fmt: skip
_KEYWORDS = {*_TYPES, "signed", "char", "long"}


def index(path: str, size: int) -> libraries.Index:
    check_bytes(size)
    # Only comments and strings may hold other letters, and they are dropped.
    with open(path, encoding="utf-8-sig", errors="replace") as stream:
        source = _IGNORED.sub(text.blank, stream.read())
    if "\0" in source:
        raise InputError(text.NOT_UTF8)
    return libraries.index_of((found[1], partial(_entry, path, line, found)) for line, found in _arrays(source))


def _arrays(source: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Each initialiser, and the line of its opening brace."""
    line, position = 1, 0
    for found in _ARRAY.finditer(source):
        line, position = line + source.count("\n", position, found.start(3)), found.start(3)
        yield line, found


def _dtype(before: str) -> DType | None:
    declaration = re.split(r"[;{}]", re.sub(r"(?m)^\s*#.*", ";", before))[-1]
    words = [word for word in re.findall(r"\w+", declaration) if word in _KEYWORDS]
    if len(words) > 1:
        words = [word for word in words if word != "int" and (word != "signed" or "char" in words)] or ["int"]
    return dtypes.BY_NAME.get(_TYPES.get(" ".join(words), ""))


def _entry(path: str, line: int, found: re.Match[str]) -> TensorHeader:
    dtype, body = _dtype(found.string[max(found.start() - 200, 0) : found.start()]), found[3]
    sizes = [size.strip().rstrip("uU") for size in re.findall(r"\[([^\]]*)\]", found[2])]
    stated = tuple(map(int, sizes)) if all(size.isdecimal() and len(size) < 19 for size in sizes) else None

    def load(request: Request) -> Array:
        if "#" in body or "=" in body:
            problem = "the initialiser holds a directive, a designator or a second array; list the values alone"
            raise InputError(problem, Where(path, line))
        wanted = request._replace(dtype=dtype or request.dtype, shape=None, hex=False)
        values = text.Reader(path, wanted, line).read(io.StringIO(_literals(body, wanted.dtype)))
        if stated and values.size == 1 and not values.any():
            check_bytes(checked_count(stated) * values.itemsize)
            return np.zeros(stated, values.dtype)
        if stated and values.size != math.prod(stated):
            problem = f"{found[1]}{found[2].strip()} is given {values.size:,} values; list every one"
            raise InputError(problem, Where(path, line))
        return values.reshape(stated or values.shape)

    # Most arrays are flat, whatever tensor they hold.
    return TensorHeader(dtype, stated if len(sizes) > 1 else None, load)


def _literals(body: str, dtype: DType | None) -> str:
    """C's spellings of numbers as a text dump's."""
    body = _OCTAL.sub(lambda found: str(int(found[1], 8)), _FLOAT_SUFFIX.sub(r"\1", _CAST.sub("", body)))
    if dtype is None or dtype.kind != "int":
        return body

    def signed(found: re.Match[str]) -> str:
        """A compiler takes 0xff in an int8_t array for -1."""
        number = int(found[1], 16)
        return str(number - (1 << dtype.bits)) if number >> dtype.bits - 1 == 1 else found[0]

    return _HEXADECIMAL.sub(signed, body)
