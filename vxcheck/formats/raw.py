"""Raw little-endian bytes, as .bin and .raw files and other formats' payloads hold them."""

from __future__ import annotations

import numpy as np

from vxcheck.errors import InputError
from vxcheck.formats.header import (
    Request,
    Shape,
    TensorHeader,
    check_bytes,
    checked_count,
    read_bytes,
    refuse_lfs_pointer,
)
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array, DType


def entry(path: str, size: int) -> TensorHeader:
    def load(request: Request) -> Array:
        data = read_bytes(path, 0, size, request.mapped)
        refuse_lfs_pointer(data[:32].tobytes())
        if request.dtype is None:
            raise InputError("holds raw bytes, which do not say their type; give a dtype")
        if not size and request.shape is None:
            raise InputError("is empty; write it again, or give the shape of a tensor that has no elements")
        return decode(data, request.dtype, request.shape)

    return TensorHeader(None, None, load)


def packed_size(dtype: DType, count: int) -> int:
    return -(-count * dtype.bits // 8)


def decode(data: Array, dtype: DType, shape: Shape | None) -> Array:
    """The values in an array of bytes. Types under 8 bits may be packed, low bits first, or take a byte each."""
    if shape is None:
        if dtype.bits < 8:
            raise InputError(f"{dtype} may be packed or take a byte each; give a shape")
        if data.size % dtype.itemsize:
            raise InputError(f"has {data.size:,} bytes, not a whole number of {dtype} values; check the dtype")
        shape = (data.size // dtype.itemsize,)
    count = checked_count(shape)
    if dtype.bits >= 8 and data.size == count * dtype.itemsize:
        return data.view(dtype.numpy.newbyteorder("<") if dtype.native else dtype.numpy).reshape(shape)
    if dtype.bits < 8 and data.size == packed_size(dtype, count):
        return _unpack(data, dtype, count).reshape(shape)
    if dtype.bits < 8 and data.size == count:
        return one_a_byte(data, dtype).reshape(shape)
    raise InputError(_wrong_size(data, dtype, shape, count))


def one_a_byte(data: Array, dtype: DType) -> Array:
    """A type under 8 bits from bytes whose upper bits are zero or, for signed integers, copies of the sign."""
    fits = data >> dtype.bits == 0
    if dtype.kind == "int":
        fits |= data.view(np.int8) >> (dtype.bits - 1) == -1
    if not fits.all():
        at = int(fits.argmin())
        raise InputError(f"byte {at:,} is 0x{data.item(at):02x}, which is no {dtype} value; check the dtype and shape")
    return np.asarray(data & ((1 << dtype.bits) - 1)).view(dtype.numpy)


def _unpack(data: Array, dtype: DType, count: int) -> Array:
    check_bytes(count)
    if 8 % dtype.bits:
        bits = np.unpackbits(data, count=count * dtype.bits, bitorder="little").reshape(count, dtype.bits)
        return np.packbits(bits, axis=1, bitorder="little").view(dtype.numpy)
    out = np.empty((data.size, 8 // dtype.bits), np.uint8)
    for place in range(out.shape[1]):
        np.bitwise_and(data >> (place * dtype.bits), (1 << dtype.bits) - 1, out=out[:, place])
    return out.reshape(-1)[:count].view(dtype.numpy)


def _wrong_size(data: Array, dtype: DType, shape: Shape, count: int) -> str:
    needed = f"{packed_size(dtype, count):,}" + (f" packed, or {count:,}" if dtype.bits < 8 else "")
    common = (each for each in dtypes.ALL if each.native or each.name in ("bfloat16", "int4", "uint4"))
    fitting = [each.name for each in common if packed_size(each, count) == data.size]
    if data[:6].tobytes() == b"\x93NUMPY":
        remedy = "it is a NumPy file, so name it .npy"
    elif fitting:
        remedy = f"that size would fit {', '.join(fitting)}"
    else:
        remedy = "check the shape, and that the file was written to its end"
    return f"has {data.size:,} bytes, but {dtype} {list(shape)} needs {needed}; {remedy}"
