"""NumPy's .npy format. NumPy reads only the header, so nothing is ever unpickled."""

from __future__ import annotations

import io
import warnings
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


class _Header(NamedTuple):
    dtype: DType | None
    """None for the types that NumPy saves as nameless bytes."""
    stored: np.dtype
    shape: Shape
    fortran: bool
    size: int


def entry(path: str, size: int) -> TensorHeader:
    with open(path, "rb", buffering=0) as stream:
        head = stream.read(HEAD)

    def payload(offset: int, mapped: bool) -> Array:
        if size == len(head):
            return np.frombuffer(bytearray(head[offset:]), np.uint8)
        return read_bytes(path, offset, size - offset, mapped)

    return from_head(head, size, payload)


def from_head(head: bytes, size: int, payload: Callable[[int, bool], Array]) -> TensorHeader:
    """From the first bytes of a file of `size` bytes; `payload(offset, mapped)` gives the rest from `offset` on."""
    offset = _header_end(head, size)
    header = _header(head[:offset])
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


def _header_end(head: bytes, size: int) -> int:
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
    return end


@lru_cache(maxsize=4096)
def _header(head: bytes) -> _Header:
    # ml_dtypes' float8_e5m2 calls itself f1, which NumPy cannot read back.
    stream = io.BytesIO(head.replace(b"'<f1'", b"'|V1'"))
    try:
        with warnings.catch_warnings(action="ignore"):
            is_first = np.lib.format.read_magic(stream)[0] == 1
            read = np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0
            shape, fortran, stored = read(stream)
    except Exception:  # Python's parser of literals raises many kinds
        raise InputError(f"has a damaged header, {head[10:].strip()[:80]!r}; save it again with numpy.save") from None
    if stored.hasobject:
        raise InputError("holds Python objects, which are never unpickled; save an array of numbers")
    dtype = dtypes.BY_NAME.get(stored.name)
    if dtype is None and (stored.name not in ("void8", "void16") or stored.names or stored.shape):
        found = "records" if stored.names else f"'{stored.str[1:]}' values"
        raise InputError(f"holds {found}, which are not tensors here; save bool, integer or float values")
    shape = tuple(map(int, shape))
    return _Header(dtype, stored, shape, fortran, checked_count(shape) * stored.itemsize)


def header_of(array: Array) -> bytes:
    """The bytes that precede a C-ordered array's own."""
    descr = array.dtype.str if array.dtype.kind in "biufU" and array.dtype.isbuiltin != 2 else f"|V{array.itemsize}"
    text = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {array.shape}, }}"
    text += " " * (-(len(text) + 11) % 64) + "\n"
    return MAGIC + b"\x01\x00" + len(text).to_bytes(2, "little") + text.encode()
