"""NumPy's .npy format. The header is read as text, so nothing is ever unpickled or evaluated."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vxcheck.errors import InputError
from vxcheck.formats import raw
from vxcheck.formats.header import Request, Shape, TensorHeader, checked_count, read_bytes, refuse_lfs_pointer
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array, DType

MAGIC = b"\x93NUMPY"
HEAD = 4096
"""No header of a plain tensor is longer."""
_KINDS = {"b": "bool", "i": "int", "u": "uint", "f": "float"}


class _Header(NamedTuple):
    dtype: DType | None
    """None for the types that NumPy saves as nameless bytes."""
    stored: np.dtype
    shape: Shape
    fortran: bool
    size: int


def entry(path: str, size: int) -> TensorHeader:
    # A file object would double the cost of a small file.
    descriptor = os.open(path, os.O_RDONLY)
    try:
        head = os.read(descriptor, HEAD)
    finally:
        os.close(descriptor)

    def payload(offset: int, mapped: bool) -> Array:
        if size == len(head):
            return np.frombuffer(bytearray(head[offset:]), np.uint8)
        return read_bytes(path, offset, size - offset, mapped)

    return from_head(head, size, payload)


def from_head(head: bytes, size: int, payload: Callable[[int, bool], Array]) -> TensorHeader:
    """From the first bytes of a file of `size` bytes; `payload(offset, mapped)` gives the rest from `offset` on."""
    start, offset = _header_span(head, size)
    header = _header(head[start:offset])
    if size - offset < header.size:
        raise InputError(
            f"is truncated: shape {list(header.shape)} needs {header.size:,} bytes of data, but {size - offset:,} "
            "are there; copy or write it again"
        )
    if size - offset > header.size:
        raise InputError(
            f"has {size - offset - header.size:,} trailing bytes after its array of {header.size:,}; "
            "save one array in a .npy file, and several in a .npz"
        )

    def load(request: Request) -> Array:
        data = payload(offset, request.mapped)
        array = data.view(header.stored) if header.dtype else _named(data, header.stored.itemsize, request.dtype)
        return array.reshape(header.shape, order="F" if header.fortran else "C")

    return TensorHeader(header.dtype, header.shape, load)


def _named(data: Array, itemsize: int, dtype: DType | None) -> Array:
    if dtype is None:
        likely = "bfloat16" if itemsize == 2 else "float8_e4m3fn, float8_e5m2 or int4"
        raise InputError(
            f"holds {itemsize}-byte values of a type that NumPy does not name; give a dtype, such as {likely}"
        )
    if dtype.native or dtype.itemsize != itemsize:
        raise InputError(f"holds {itemsize}-byte values of an ml_dtypes type, not {dtype}; correct the dtype")
    return raw.one_a_byte(data, dtype) if dtype.bits < 8 else data.view(dtype.numpy)


def _header_span(head: bytes, size: int) -> tuple[int, int]:
    if not head.startswith(MAGIC):
        refuse_lfs_pointer(head)
        if not size:
            raise InputError("is empty: 0 bytes, where a .npy header alone has 128; write it again")
        if head.startswith(b"PK\x03\x04"):
            raise InputError("is a zip archive, not a .npy file; name it .npz")
        if not MAGIC.startswith(head):
            raise InputError("has no .npy header; if it holds raw bytes, name it .bin and give a dtype and shape")
    start = 10 if head[6:7] == b"\x01" else 12
    end = start + int.from_bytes(head[8:start], "little")
    if end > size:
        raise InputError(
            f"is truncated: its header needs {end:,} bytes, but {size:,} are there; copy or write it again"
        )
    if end > len(head) or head[6] not in (1, 2, 3):
        raise InputError(
            f"has a header of {end:,} bytes and version {head[6]}, as no tensor has; save it with numpy.save"
        )
    return start, end


@lru_cache(maxsize=4096)
def _header(text: bytes) -> _Header:
    descr = re.search(rb"""["']descr["']\s*:\s*(?:["']([<>|=]?)([a-zA-Z])(\d{0,9})[^"']*["']|\[)""", text)
    fortran = re.search(rb"""["']fortran_order["']\s*:\s*(True|False)""", text)
    axes = re.search(rb"""["']shape["']\s*:\s*\(\s*((?:\d{1,20}L?\s*(?:,\s*|(?=\))))*)\)""", text)
    if not (descr and fortran and axes):
        raise InputError(f"has a damaged header, {text.strip()[:80]!r}; save it again with numpy.save")
    order, kind, width = (part.decode() for part in descr.groups(b""))
    if kind == "O":
        raise InputError("holds Python objects, which are never unpickled; save an array of numbers")
    dtype = dtypes.BY_NAME.get("bool" if kind + width == "b1" else f"{_KINDS.get(kind)}{int(width or 0) * 8}")
    # ml_dtypes' float8_e5m2 calls itself f1.
    if dtype is None and kind + width not in ("V1", "V2", "f1"):
        found = f"'{kind}{width}' values" if kind else "records"
        raise InputError(f"holds {found}, which are not tensors here; save bool, integer or float values")
    stored = dtype.numpy.newbyteorder(">" if order == ">" else "<") if dtype else np.dtype(f"V{width}")
    shape = tuple(map(int, re.findall(rb"\d+", axes[1])))
    return _Header(dtype, stored, shape, fortran[1] == b"True", checked_count(shape) * stored.itemsize)


def header_of(array: Array) -> bytes:
    """The bytes that precede a C-ordered array's own."""
    descr = array.dtype.str if array.dtype.kind in "biufU" and array.dtype.isbuiltin != 2 else f"|V{array.itemsize}"
    text = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {array.shape}, }}"
    text += " " * (-(len(text) + 11) % 64) + "\n"
    return MAGIC + b"\x01\x00" + len(text).to_bytes(2, "little") + text.encode()
