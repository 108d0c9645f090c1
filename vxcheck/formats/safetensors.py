"""The safetensors format: eight bytes of length, a JSON header, then the tensors' bytes."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from vxcheck.errors import InputError
from vxcheck.formats import raw
from vxcheck.formats.header import TensorHeader, checked_count, read_bytes, refuse_lfs_pointer
from vxcheck.tensor import dtypes

_HEADER_BYTES = 100_000_000  # the format's own limit
_NAMES = {
    "BOOL": "bool", "BF16": "bfloat16", "F8_E4M3": "float8_e4m3fn", "F8_E5M2": "float8_e5m2",
    "F8_E4M3FNUZ": "float8_e4m3fnuz", "F8_E5M2FNUZ": "float8_e5m2fnuz", "F8_E8M0": "float8_e8m0fnu",
    "F6_E2M3": "float6_e2m3fn", "F6_E3M2": "float6_e3m2fn", "F4": "float4_e2m1fn",
}  # fmt: skip
_NAMES |= {dtype.name[0].upper() + str(dtype.bits): dtype.name for dtype in dtypes.ALL[1:] if dtype.native}


def index(path: str, size: int) -> dict[str, Callable[[], TensorHeader]]:
    with open(path, "rb") as stream:
        refuse_lfs_pointer(stream.peek(32))
        start = 8 + int.from_bytes(stream.read(8), "little")
        if start > min(size, _HEADER_BYTES):
            raise InputError(
                f"is truncated or not safetensors: its header needs {start:,} bytes, and the file has {size:,}; "
                "copy or write it again"
            )
        try:
            header = json.loads(stream.read(start - 8), object_pairs_hook=_once_each)
        except (ValueError, RecursionError):
            header = None
    if not isinstance(header, dict):
        raise InputError("has a header that is not a JSON object; write it again")
    return {key: partial(_entry, path, start, size, fields) for key, fields in header.items() if key != "__metadata__"}


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise InputError("gives one name twice in its header; write it again")
    return found


def _entry(path: str, start: int, size: int, fields: Any) -> TensorHeader:
    match fields:
        case {"dtype": str(name), "shape": list(axes), "data_offsets": [int(begin), int(end)]} if all(
            type(n) is int and n >= 0 for n in (*axes, begin)
        ):
            shape = tuple(axes)
        case _:
            raise InputError("lacks a valid dtype, shape or data_offsets; write the file again")
    if name not in _NAMES:
        raise InputError(f"holds {name!r:.40} values, which are not tensors here; save bool, integer or float values")
    dtype = dtypes.BY_NAME[_NAMES[name]]
    needed = raw.packed_size(dtype, checked_count(shape))
    if end - begin != needed or start + end > size:
        there = max(min(end, size - start) - begin, 0)
        raise InputError(
            f"{dtype} {list(shape)} needs {needed:,} bytes, but {there:,} are there; copy or write it again"
        )
    return TensorHeader(
        dtype, shape, lambda request: raw.decode(read_bytes(path, start + begin, needed, request.mapped), dtype, shape)
    )
