"""What every format hands back: one tensor's header, and a way to load it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

import numpy as np

from vxcheck import limits
from vxcheck.errors import InputError
from vxcheck.tensor.dtypes import Array, DType

Shape = tuple[int, ...]
MAPPED_FROM = 1 << 20


class Request(NamedTuple):
    """What the user declared of a tensor, and how it may be loaded."""

    dtype: DType | None = None
    shape: Shape | None = None
    mapped: bool = False
    """Whether the array may be a read-only view of the file, in the file's own order of axes and bytes."""
    hex: bool = False
    """Whether text holds bit patterns in hexadecimal."""
    note: Callable[[str], None] | None = None
    """Told what was skipped or assumed."""


class TensorHeader(NamedTuple):
    """The dtype and shape are None where the file does not state them."""

    dtype: DType | None
    shape: Shape | None
    load: Callable[[Request], Array]


def checked_count(shape: Shape) -> int:
    if len(shape) > limits.RANK:
        raise InputError(f"has rank {len(shape)}, above the limit of {limits.RANK}; merge some axes")
    if min(shape, default=0) < 0 or math.prod(n or 1 for n in shape) >= 1 << 59:
        raise InputError(f"has the impossible shape {list(shape)}; write the file again")
    return math.prod(shape)


def squeezed(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)


def check_bytes(size: int) -> None:
    if size > limits.TENSOR_BYTES:
        raise InputError(
            f"needs {size:,} bytes of memory, above the limit of {limits.TENSOR_BYTES:,}; split the tensor "
            "(diff streams .npy, .safetensors and raw files of any size)"
        )


def refuse_lfs_pointer(head: bytes) -> None:
    if head.startswith(b"version https://git-lfs"):
        raise InputError("is a Git LFS pointer, not the data; run 'git lfs pull'")


def read_bytes(path: str, offset: int, size: int, mapped: bool) -> Array:
    with open(path, "rb", buffering=0) as stream:
        if mapped and size >= MAPPED_FROM:
            return map_bytes(stream, offset, size)
        check_bytes(size)
        data, done = np.empty(size, np.uint8), 0
        stream.seek(offset)
        while done < size:
            if not (got := stream.readinto(data.data[done:])):
                raise InputError(f"ends after {done:,} of {size:,} bytes of data; copy or write it again")
            done += got
        return data


def map_bytes(stream: BinaryIO, offset: int, size: int) -> Array:
    return np.asarray(np.memmap(stream, np.uint8, "r", offset, size))
