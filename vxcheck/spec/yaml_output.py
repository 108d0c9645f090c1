"""Values as YAML text that the loader reads back unchanged."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np

from vxcheck.spec.scalars import resolve
from vxcheck.tensor.dtypes import FLOAT32, DType

WIDTH = 120
_PLAIN = re.compile(r"[A-Za-z_][\w./#-]*", re.ASCII)


class Spelt(str):
    """Text that is YAML already."""


def flow(value: Any) -> str:
    """On one line."""
    if isinstance(value, Spelt):
        return value
    if isinstance(value, str):
        return value if _PLAIN.fullmatch(value) and isinstance(resolve(value), str) else _quoted(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(flow, value)) + "]"
    return "null" if value is None else str(value).lower()


def _quoted(text: str) -> str:
    def escaped(letter: str) -> str:
        return "\\" + letter if letter in '"\\' else letter if letter.isprintable() else f"\\U{ord(letter):08x}"

    return '"' + "".join(map(escaped, text)) + '"'


def wrapped(start: str, value: Any) -> list[str]:
    """`start` and then the value, broken after commas where a line would be too long."""
    indent = " " * (len(start) - len(start.lstrip()) + 4)
    # The first choice keeps a quoted string whole.
    first, *pieces = re.findall(r'(?:"(?:\\.|[^"\\])*"|[^,])+,?', flow(value))
    lines = [start + first]
    for piece in pieces:
        if len(lines[-1]) + len(piece) <= WIDTH:
            lines[-1] += piece
        else:
            lines.append(indent + piece.lstrip())
    return lines


def comment(text: str, indent: str = "") -> list[str]:
    printable = ("".join(c if c.isprintable() else " " for c in line) for line in text.splitlines())
    return [f"{indent}# {part}" for line in printable for part in textwrap.wrap(line, WIDTH - len(indent) - 2)]


def short_float(value: float, dtype: DType = FLOAT32) -> Spelt:
    """The shortest decimal that is read back as this value of `dtype`."""
    text = repr(value)
    if dtype.native and dtype.bits < 64 and len(text) > 6:
        brief = str(dtype.numpy.type(value))
        # The loader goes through float64, which for a few values rounds the shortest form the other way.
        with np.errstate(over="ignore"):
            text = repr(float(brief)) if float(dtype.numpy.type(float(brief))) == value else text
    return Spelt(text if text == "-0.0" else text.removesuffix(".0"))
