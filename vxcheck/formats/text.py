"""Numbers as text: one a line, in rows, or as NumPy, PyTorch and JSON print them."""

from __future__ import annotations

import io
import itertools
import math
import re
from collections.abc import Iterator
from typing import TextIO

import numpy as np

from vxcheck.errors import InputError, Where
from vxcheck.formats import numerals, readmem
from vxcheck.formats.header import (
    Request,
    Shape,
    TensorHeader,
    check_bytes,
    checked_count,
    refuse_lfs_pointer,
    squeezed,
)
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array, DType
from vxcheck.tensor.tiles import keep_heap

NOT_UTF8 = "is not UTF-8 text; save it as UTF-8, or name it .bin if it holds raw bytes"
_PATTERN_SUFFIXES = (".hex", ".mem", ".memh", ".vmem", ".memb")
_CHUNK = 1 << 17
_SEPARATORS = str.maketrans(',;|"[]{}', " " * 8)
# Each pattern starts with a literal, which makes searching a large file fast.
# 1.#INF is a value, and #DIV/0! a spreadsheet's error in the place of one.
_COMMENT = re.compile(r"#(?<!1\.#)(?!N/A|[A-Z/0]+[!?](?![ \w])).*|//.*")
_BLOCK_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_WRAPPING = re.compile(r"\A\s*(?:np\.|torch\.)?(?:array|tensor)\(|(?:,\s*\w+=[^\[\]]{0,200})?\)\s*\Z")
_INDEX_NAMES = ("", "index", "idx", "i", "unnamed: 0")


def entry(path: str, size: int) -> TensorHeader:
    stated = _printed_dtype(path, size)

    def load(request: Request) -> Array:
        request = request._replace(dtype=request.dtype or stated, hex=request.hex or holds_bit_patterns(path))
        if request.hex and request.dtype is None:
            raise InputError("holds bit patterns, which do not say their type; give a dtype")
        try:
            with open(path, encoding="utf-8-sig") as stream:
                text = io.StringIO(_BLOCK_COMMENT.sub(blank, stream.read())) if request.hex else stream
                return Reader(path, request).read(text)
        except UnicodeDecodeError:
            raise InputError(NOT_UTF8) from None

    return TensorHeader(stated, None, load)


def holds_bit_patterns(path: str) -> bool:
    return path.lower().endswith(_PATTERN_SUFFIXES)


def blank(comment: re.Match[str]) -> str:
    """What replaces a comment and keeps the numbers of the lines."""
    return " " + "\n" * comment[0].count("\n")


def _printed_dtype(path: str, size: int) -> DType | None:
    """The dtype at the end of a NumPy or PyTorch print."""
    with open(path, "rb") as stream:
        stream.seek(max(size - 256, 0))
        tail = _COMMENT.sub("", stream.read().decode(errors="replace"))
    found = re.search(r",\s*dtype=(?:torch\.|np\.)?(\w+)[^\[\]]*\)\s*\Z", tail)
    return dtypes.BY_NAME.get(found[1]) if found else None


class Reader:
    def __init__(self, path: str, request: Request, line: int = 1) -> None:
        self.path, self.request = path, request
        self.line = line
        """The number of the first line of the chunk in hand."""
        self.first_row = ""
        self.rows = 0
        self.printed: Shape | None = None
        """The axes that brackets show, but for the last."""
        self.nested = False
        """Whether it is one list of lists, whose shape means more than its line breaks."""

    def read(self, stream: TextIO) -> Array:
        parts, size = [], 0
        keep_heap()
        for chunk in self._chunks(stream):
            parts.append(self._parse(chunk))
            check_bytes(size := size + parts[-1].nbytes)
            self.line += _line_feeds(chunk)
        values = numerals.joined(parts, self.request.dtype)
        return values.reshape(self._shape(values.size))

    def _error(self, message: str, chunk: str = "", at: int = 0) -> InputError:
        return InputError(message, Where(self.path, self.line + chunk.count("\n", 0, at)))

    def _chunks(self, stream: TextIO) -> Iterator[str]:
        """Whole lines, from the first that holds numbers."""
        self.first_row = first = self._skip_header(stream)
        if re.match(r"\s*(?:[\[{]|[\w.]+\()", first):
            yield self._unwrapped(first + stream.read())
            return
        while chunk := first + stream.read(-1 if self.request.hex else _CHUNK) + stream.readline():
            yield chunk
            first = ""

    def _skip_header(self, stream: TextIO) -> str:
        skipped = False
        while line := stream.readline():
            refuse_lfs_pointer(line[:32].encode())
            row = _COMMENT.sub("", line[:4096])
            if row.strip() and not row.strip().strip("[{ "):
                return line
            if words := _words(row):
                if not skipped:
                    self._refuse_index(row, words)
                if not self._is_header(row, words):
                    return line
                if skipped:
                    raise self._error(
                        f"{words[0][:40]!r} is not a number, and only one header row is skipped; begin others with #"
                    )
                skipped = True
                if self.request.note:
                    self.request.note(f"skipped line {self.line}, a header: {row.strip()[:60]!r}")
            self.line += 1
        return ""

    def _is_header(self, row: str, words: list[str]) -> bool:
        if not words[0][0].isalpha() or re.match(r"\s*(?:np\.|torch\.)?(?:array|tensor)\(", row):
            return False
        if row.count("{") + row.count("[") > row.count("}") + row.count("]") or re.search(r"\].*=\s*\{", row):
            raise self._error("this is source code; name a file of C arrays .h, or save the values alone")
        others = [word for word in words if not numerals.is_number(word, self.request.hex)]
        is_undefined = all(map(numerals.UNDEFINED.fullmatch, others))
        return not is_undefined and others[0] == words[0] and 2 * len(others) > len(words)

    def _refuse_index(self, row: str, words: list[str]) -> None:
        name, *others = re.split("[,;\t]", row.strip("\n"))
        if others and name.strip('" ').lower() in _INDEX_NAMES and (not row.startswith(("\t", " ")) or name.strip()):
            raise self._error("the first column is an index or is empty; save the values alone (pandas: index=False)")

    def _unwrapped(self, text: str) -> str:
        """A print without its `array(` and `, dtype=...)`; notes the shape that its brackets give."""
        text = _COMMENT.sub("", text).rstrip().removesuffix(";")
        if text.endswith(")"):
            text = _WRAPPING.sub("", text[:32], 1) + text[32:]
            text = text[:-256] + _WRAPPING.sub("", text[-256:], 1)
        marks = np.frombuffer(text.encode(), np.uint8) | 0x20  # makes braces of brackets
        opens = marks[(marks == ord("{")) | (marks == ord("}"))] == ord("{")
        depth = np.cumsum(np.where(opens, 1, -1))
        if depth.size and (depth[-1] or depth.min() < 0):
            raise self._error("its brackets do not match, so the print is cut short; write it again", text, len(text))
        lists = np.bincount(depth[opens])[1:].tolist()
        if lists and all(inner % outer == 0 for outer, inner in itertools.pairwise(lists)):
            outer = [inner // outer for outer, inner in itertools.pairwise(lists)]
            self.printed, self.nested = (*lists[: lists[0] > 1], *outer), lists[0] == 1 and bool(outer)
        return text

    def _parse(self, chunk: str) -> Array:
        request = self.request
        # Between tabs, a .tsv file may have empty cells.
        tabbed = self.path.lower().endswith(".tsv") and ("\t\t" in chunk or "\n\t" in chunk or chunk[0] == "\t")
        if not request.hex and not tabbed and (plain := numerals.plain(chunk, request.dtype)) is not None:
            self.rows += _line_feeds(chunk.strip()) + 1 if request.shape is None else 0
            return plain
        chunk = _COMMENT.sub("", chunk) if "#" in chunk or "//" in chunk else chunk
        self._refuse_ambiguous(chunk)
        spaced = chunk.translate(_SEPARATORS)
        if request.shape is None:
            self.rows += sum(map(bool, map(str.strip, spaced.split("\n"))))
        try:
            if request.hex and request.dtype:
                return readmem.values(spaced.split(), request.dtype, request, self.path.lower().endswith(".memb"))
            return numerals.parse(spaced.split(), request.dtype)
        except numerals.BadWord as bad:
            word = next(itertools.islice(re.finditer(r"\S+", spaced), bad.index, None))
            raise self._error(bad.message, chunk, word.start()) from None

    def _refuse_ambiguous(self, chunk: str) -> None:
        if (at := max(chunk.find("..."), chunk.find("\u2026"))) >= 0:
            raise self._error("'...' marks an abbreviated print; save every value, with numpy.savetxt", chunk, at)
        # Elsewhere, a run of tabs only aligns the columns.
        chunk = chunk.replace("\t", ",") if self.path.lower().endswith(".tsv") and "," not in chunk else chunk
        if "," not in chunk and ";" not in chunk and '""' not in chunk:
            return
        # Separators that only end a row are harmless: spreadsheets pad short rows with them.
        if gap := re.search(r'(?m)(?:^[ \t]*[,;]|[,;][ \t]*(?:""[ \t]*)?[,;])[ \t]*[^\s,;]|^""$', chunk):
            raise self._error(
                "a value is missing between separators; fill it in, with nan if need be", chunk, gap.start()
            )
        if comma := re.search(r",(?<=\d,)\d", chunk):
            mixed = re.search(r'[;|] *"?[-+]?\d|\d[ \t]+[-+]?\d|"[-+]?[\d.]+,\d', chunk)
            if mixed:
                raise self._error(
                    "numbers seem to have decimal commas or thousands separators; write 1.5 and 1000, "
                    "with one kind of separator between them",
                    chunk,
                    comma.start(),
                )

    def _shape(self, count: int) -> Shape:
        if (shape := self.request.shape) is not None:
            if self.nested and squeezed(printed := self._own_shape(count)) != squeezed(shape):
                raise InputError(f"is printed with shape {list(printed)}, not {list(shape)}; correct one of them")
            if count != (needed := checked_count(shape)):
                raise InputError(
                    f"has {count:,} values, but shape {list(shape)} needs {needed:,}; {self._remedy(count, needed)}"
                )
            return shape
        return self._own_shape(count)

    def _own_shape(self, count: int) -> Shape:
        if not count and self.printed is None:
            raise InputError("holds no numbers; write it again")
        if self.printed is not None:
            if count % (outer := math.prod(self.printed)):
                return (count,)
            checked_count(shape := (*self.printed, count // outer))
            return shape
        columns = len(_words(_COMMENT.sub("", self.first_row))) if self.rows > 1 else 1
        return (self.rows, columns) if columns > 1 and self.rows * columns == count else (count,)

    def _remedy(self, count: int, needed: int) -> str:
        first = _words(self.first_row[:4096])
        if count - needed == len(first):
            return "if the first row is a header, begin it with #"
        if needed < count <= 2 * needed and re.search(r"\d,\d", self.first_row):
            return "if it has decimal commas or an index column, write the values alone, as 1.5"
        return "check the shape, and that the file was written once and to its end"


def _line_feeds(chunk: str) -> int:
    """Several times as fast as str.count."""
    return int(np.count_nonzero(np.frombuffer(chunk.encode(), np.uint8) == ord("\n")))


def _words(row: str) -> list[str]:
    return row.translate(_SEPARATORS).split()
