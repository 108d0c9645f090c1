"""An ONNX TensorProto, read from the protobuf wire format so that the onnx package need not load."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from vxcheck.errors import InputError
from vxcheck.formats import raw
from vxcheck.formats.header import (
    MAPPED_FROM,
    Request,
    TensorHeader,
    check_bytes,
    checked_count,
    map_bytes,
    refuse_lfs_pointer,
)
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array, DType

# Field numbers of TensorProto. Where it has `segment`, a sequence or optional has its tensors.
DIMS, DATA_TYPE, SEGMENT, FLOATS, INT32S, INT64S, RAW, DOUBLES, UINT64S, EXTERNAL = 1, 2, 3, 4, 5, 7, 9, 10, 11, 13
_TYPED = {"float32": FLOATS, "float64": DOUBLES, "int64": INT64S, "uint32": UINT64S, "uint64": UINT64S}
_VARINT, _DELIMITED, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}
_NOT_A_TENSOR = "is not an ONNX TensorProto, or is truncated; save one tensor with onnx.save_tensor"


def entry(path: str, size: int) -> TensorHeader:
    if not size:
        raise InputError("is empty: 0 bytes; write it again")
    with open(path, "rb") as stream:
        data = map_bytes(stream, 0, size)
    refuse_lfs_pointer(data[:32].tobytes())
    spans = _fields(data.data)

    def field(number: int) -> Array:
        # Repeated numbers read the same whether or not they were packed, once their pieces are joined.
        pieces = spans[number][-1:] if number == RAW else spans[number]
        if len(pieces) == 1:
            return data[pieces[0]]
        return np.frombuffer(b"".join(data.data[piece] for piece in pieces), np.uint8)

    if spans[SEGMENT]:
        raise InputError("holds a sequence, optional or segment, not one tensor; save each tensor in its own file")
    if spans[EXTERNAL]:
        raise InputError("keeps its data in another file; name that file, as .bin, or save the data inside")
    if not spans[DATA_TYPE]:
        raise InputError(_NOT_A_TENSOR)
    code = int(_varints(field(DATA_TYPE))[-1])
    if (dtype := dtypes.BY_ONNX.get(code)) is None:
        found = {8: "strings", 14: "complex numbers", 15: "complex numbers"}.get(code, f"ONNX type {code}")
        raise InputError(f"holds {found}, not a tensor here; save bool, integer or float values")
    shape = tuple(_varints(field(DIMS)).tolist())
    checked_count(shape)

    def load(request: Request) -> Array:
        number = RAW if spans[RAW] else _TYPED.get(dtype.name, INT32S)
        stored = field(number) if number in (RAW, FLOATS, DOUBLES) else _low_bytes(_varints(field(number)), dtype)
        if not request.mapped or stored.size < MAPPED_FROM:
            check_bytes(stored.size)
            stored = stored.copy()
        return raw.decode(stored, dtype, shape)

    return TensorHeader(dtype, shape, load)


def _fields(data: memoryview) -> defaultdict[int, list[slice]]:
    """Where the content of each field lies."""
    spans: defaultdict[int, list[slice]] = defaultdict(list)
    at = 0
    while at < len(data):
        tag, start = _varint(data, at)
        number, wire = tag >> 3, tag & 7
        if wire == _VARINT:
            at = _varint(data, start)[1]
        elif wire == _DELIMITED and number != DATA_TYPE:
            length, start = _varint(data, start)
            at = start + length
        elif wire in _FIXED_SIZES:
            at = start + _FIXED_SIZES[wire]
        else:
            raise InputError(_NOT_A_TENSOR)
        if at > len(data) or not number:
            raise InputError(_NOT_A_TENSOR)
        spans[number].append(slice(start, at))
    return spans


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << (7 * place)
        if byte < 0x80:
            return value, at + place + 1
    raise InputError(_NOT_A_TENSOR)


def _varints(data: Array) -> Array:
    """A run of varints, as int64."""
    ends = np.flatnonzero(data < 0x80)
    lengths = np.diff(ends, prepend=-1)
    if data.size and (data[-1] >= 0x80 or lengths.max() > 10):
        raise InputError(_NOT_A_TENSOR)
    found = data[ends].astype(np.int64)
    for back in range(1, int(lengths.max(initial=0))):
        longer = np.flatnonzero(lengths > back)
        found[longer] = found[longer] << 7 | data[ends[longer] - back] & 0x7F
    return found


def _low_bytes(numbers: Array, dtype: DType) -> Array:
    """Typed fields hold narrow values, bit patterns of floats and packed bytes in wider integers."""
    bits = 8 * dtype.itemsize
    if bits < 64 and numbers.size and not -(1 << (bits - 1)) <= numbers.min() <= numbers.max() < 1 << bits:
        raise InputError(f"holds numbers too wide for its type, {dtype}; write it again")
    return numbers.astype(f"<u{dtype.itemsize}").view(np.uint8)
