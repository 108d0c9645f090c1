"""Tensor files, chosen by their suffix. One module a format; each is imported when a file needs it."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Mapping
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from types import ModuleType, TracebackType

import numpy as np

from vxcheck import limits
from vxcheck.errors import InputError, Where, suggest
from vxcheck.formats.header import Request, Shape, TensorHeader, checked_count
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array, DType

__all__ = [
    "Request",
    "TensorHeader",
    "describe",
    "find",
    "format_of",
    "is_archive",
    "members",
    "read",
    "read_as_bytes",
    "write_npz",
]

_SUFFIXES = {
    "npy": ".npy",
    "npz": ".npz",
    "safetensors": ".safetensors",
    "pytorch": ".pt .pth",
    "matlab": ".mat",
    "hdf5": ".h5 .hdf5",
    "gguf": ".gguf",
    "c_arrays": ".h .c .hpp .cc .cpp .inc",
    "onnx_pb": ".pb",
    "raw": ".bin .raw",
    "text": ".txt .csv .tsv .tensor .hex .mem .memh .vmem .memb",
    "images": ".png .pgm .ppm .pbm .pnm .pfm .bmp .tif .tiff .jpg .jpeg .gif .webp",
}
_ARCHIVES = ("npz", "safetensors", "pytorch", "matlab", "hdf5", "gguf", "c_arrays")
_FORMATS = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def read(path: str | Path, key: str | None = None, dtype: DType | None = None, shape: Shape | None = None) -> Array:
    """Stored values, in memory, in C order and native byte order.

    Text read without a dtype gives int64 if it is all written as integers, else float64.
    """
    array = find(path, key).load(Request(dtype, None if shape is None else tuple(shape)))
    return np.require(array, array.dtype if array.dtype.isnative else array.dtype.newbyteorder("="), ["C", "A"])


def read_as_bytes(path: str) -> Array:
    """A whole file, whatever its format."""
    with _Blaming(path):
        return _module("raw").entry(path, _status(path).st_size).load(Request(dtypes.UINT8, None, True))


def describe(path: str | Path, key: str | None = None) -> tuple[DType | None, Shape | None]:
    """The dtype and shape, where the file's header states them."""
    return find(path, key)[:2]


def members(path: str | Path) -> list[str]:
    """The keys of an archive, in its own order; none for a file that is one tensor, and "" for a nameless one."""
    path = os.fspath(path)
    with _Blaming(path):
        status = _status(path)
        return list(_index_of(path, status)) if is_archive(path) else []


def write_npz(path: str | Path, arrays: Mapping[str, Array], compress: bool = True) -> None:
    """Write an archive whose bytes depend only on the names and values. ml_dtypes types lose their names."""
    from vxcheck.formats import npz

    npz.write(path, arrays, compress)


def format_of(path: str | Path) -> str | None:
    """The name of the format that a path's suffix stands for."""
    _, dot, suffix = os.fspath(path).rpartition(".")
    return _FORMATS.get(dot + suffix.lower())


def is_archive(path: str | Path) -> bool:
    return format_of(path) in _ARCHIVES


def find(path: str | Path, key: str | None = None) -> TensorHeader:
    """One tensor's header. Its `load` holds the values to what was declared, and its errors name the file."""
    path = os.fspath(path)
    with _Blaming(path):
        status, name = _status(path), format_of(path)
        if name is None:
            raise InputError(f"has a suffix that names no format; {suggest(os.path.splitext(path)[1], _FORMATS)}")
        if name in _ARCHIVES:
            index = _index_of(path, status)
            key = _chosen(index, key)
        elif key is not None:
            raise InputError(f"is one tensor, with no member {key!r}; drop the key")
    blame = _Blaming(f"{path}#{key}" if key else path)
    with blame:
        entry: TensorHeader = _module(name).entry(path, status.st_size) if key is None else index[key]()

    def load(request: Request) -> Array:
        with blame:
            return _as_declared(entry.load(request), request)

    return TensorHeader(entry.dtype, entry.shape, load)


class _Blaming:
    """Turns what goes wrong in a block into an input error that names the file."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is None:
            return
        # A tab or line feed in a path is usually a backslash that YAML read as an escape.
        where = Where(self.name if self.name.isprintable() else repr(self.name))
        if isinstance(error, InputError):
            raise error.at(where) from None
        if isinstance(error, FileNotFoundError):
            raise InputError(f"no such file; {_missing_remedy(self.name)}", where) from None
        if isinstance(error, OSError):
            raise InputError(
                f"cannot be read: {error.strerror or error}; check the path and its rights", where
            ) from None
        if isinstance(error, MemoryError):
            raise InputError("does not fit in memory; split the tensor", where) from None


def _missing_remedy(path: str) -> str:
    folder, name = os.path.split(path)
    try:
        nearest = suggest(name, os.listdir(folder or ".")[:2000])
    except OSError:
        nearest = ""
    return nearest if nearest.endswith("?") else "check the path"


def _status(path: str) -> os.stat_result:
    try:
        status = os.stat(path)
    except ValueError:
        raise InputError("is not a possible file name; check the path") from None
    if not stat.S_ISREG(status.st_mode):
        raise InputError("is a folder, pipe or device; name a regular file")
    return status


@lru_cache
def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


def _index_of(path: str, status: os.stat_result) -> dict[str, Callable[[], TensorHeader]]:
    return _index(path, status.st_size, (status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=64)
def _index(path: str, size: int, version: tuple[int, ...]) -> dict[str, Callable[[], TensorHeader]]:
    index: dict[str, Callable[[], TensorHeader]] = _module(format_of(path)).index(path, size)
    if len(index) > limits.ARCHIVE_MEMBERS:
        raise InputError(f"has more members than the limit of {limits.ARCHIVE_MEMBERS:,}; split it")
    return index


def _chosen(index: Mapping[str, object], key: str | None) -> str:
    if not index:
        raise InputError("holds no tensors; write it again")
    if key is None and len(index) > 1:
        listed = ", ".join(list(index)[:24]) + (", ..." if len(index) > 24 else "")
        raise InputError(f"holds {len(index):,} tensors; pick one with #key: {listed}")
    if key is not None and key not in index:
        raise InputError(f"has no member {key!r}; {suggest(key, list(index)[:2000])}")
    return next(iter(index)) if key is None else key


def _as_declared(array: Array, request: Request) -> Array:
    dtype, shape = request.dtype, request.shape
    if dtype is not None and (found := dtypes.of(array.dtype)) is not dtype:
        array = _retyped(array, found, dtype)
    if shape is None or array.shape == shape:
        return array
    # A flat array says how many values there are, and no more.
    if array.ndim <= 1 and array.size == checked_count(shape):
        return array.reshape(shape)
    remedy = (
        "that is the same axes in another order: shape is row-major" if sorted(shape) == sorted(array.shape) else ""
    )
    raise InputError(
        f"has shape {list(array.shape)}, not {list(shape)}; {remedy or 'correct the shape, or leave it out'}"
    )


def _retyped(array: Array, found: DType, dtype: DType) -> Array:
    """A type that NumPy lacks, from the integers in which it is commonly saved."""
    if not dtype.native and found.is_integer and found.native and found.itemsize == dtype.itemsize:
        if dtype.is_integer and (not array.size or dtype.min <= array.min() <= array.max() <= dtype.max):
            return array.astype(dtype.numpy)
        if dtype.is_float and dtype.bits >= 8 and (found.kind == "uint" or dtype.bits == 16):
            return array.astype(found.numpy, copy=False).view(dtype.numpy)
    raise InputError(f"holds {found}, not {dtype}; correct the dtype, or save the tensor as {dtype}")
