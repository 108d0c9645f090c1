"""NumPy's .npz archives. Only the index is kept, never an open file, so forks and threads share nothing."""

from __future__ import annotations

import io
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from vxcheck import atomic, limits
from vxcheck.errors import InputError
from vxcheck.formats import libraries, npy
from vxcheck.formats.header import MAPPED_FROM, TensorHeader, check_bytes, map_bytes, read_bytes, refuse_lfs_pointer
from vxcheck.tensor.dtypes import Array

_PIECE = 1 << 18
_SPILLED_FROM = 512 << 20


def index(path: str, size: int) -> libraries.Index:
    with open(path, "rb") as stream:
        head = stream.read(32)
        refuse_lfs_pointer(head)
        if head.startswith(npy.MAGIC):
            raise InputError("is a single array, not an archive; name it .npy")
        try:
            _refuse_crowd(stream, size)
            listed = [info for info in zipfile.ZipFile(stream).infolist() if not info.filename.endswith("/")]
        except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
            raise InputError(f"is not a whole .npz archive ({size:,} bytes: {error}); copy or write it again") from None
    return libraries.index_of(
        (info.filename.removesuffix(".npy"), partial(_entry, path, size, info)) for info in listed
    )


def _refuse_crowd(stream: io.BufferedReader, size: int) -> None:
    """Refuse too many members before zipfile builds an object for each. Only zip64 can count past 65,535."""
    stream.seek(max(size - 98, 0))
    end = stream.read(56)
    if end.startswith(b"PK\x06\x06") and (count := int.from_bytes(end[32:40], "little")) > limits.ARCHIVE_MEMBERS:
        raise InputError(f"has {count:,} members, above the limit of {limits.ARCHIVE_MEMBERS:,}; split it")


def _entry(path: str, size: int, info: zipfile.ZipInfo) -> TensorHeader:
    if info.flag_bits & 1 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("is encrypted, or compressed as NumPy never does; write it with numpy.savez")
    if not 0 <= info.header_offset <= size - info.compress_size:
        raise _damaged("it lies outside the file")
    with open(path, "rb") as stream:
        stream.seek(info.header_offset)
        local = stream.read(30)
        if not local.startswith(b"PK\x03\x04"):
            raise _damaged("its header is missing")
        start = stream.tell() + int.from_bytes(local[26:28], "little") + int.from_bytes(local[28:30], "little")
        head = next(_pieces(stream, start, info, npy.HEAD), b"")

    def payload(offset: int, mapped: bool) -> Array:
        if info.file_size == len(head):
            return np.frombuffer(bytearray(head[offset:]), np.uint8)
        if mapped and info.file_size >= MAPPED_FROM and info.compress_type == zipfile.ZIP_STORED:
            if info.file_size != info.compress_size or start + info.file_size > size:
                raise _damaged("its size is wrong")
            return read_bytes(path, start + offset, info.file_size - offset, mapped)
        check_bytes(info.file_size - offset)
        with open(path, "rb") as stream:
            pieces = _pieces(stream, start, info, _PIECE)
            gather = _spill if mapped and info.file_size >= _SPILLED_FROM else _gather
            return gather(pieces, info.file_size)[offset:]

    return npy.from_head(head, info.file_size, payload)


def _pieces(stream: io.BufferedReader, start: int, info: zipfile.ZipInfo, most: int) -> Iterator[bytes]:
    """A member's bytes, `most` at a time, so that a small archive cannot fill memory. The last is checked."""
    stream.seek(start)
    try:
        with zipfile.ZipExtFile(stream, "r", info) as member:
            for done in range(0, info.file_size, most):
                if len(piece := member.read(most)) < min(most, info.file_size - done):
                    raise EOFError
                yield piece
    except zipfile.BadZipFile:
        raise _damaged("its checksum is wrong") from None
    except (EOFError, zlib.error) as error:
        raise _damaged(str(error) or f"it has fewer than its {info.file_size:,} bytes") from None


def _gather(pieces: Iterator[bytes], size: int) -> Array:
    data, done = np.empty(size, np.uint8), 0
    for piece in pieces:
        data.data[done : done + len(piece)] = piece
        done += len(piece)
    return data


def _spill(pieces: Iterator[bytes], size: int) -> Array:
    """Through a nameless temporary file, whose pages need not stay in memory."""
    import tempfile

    try:
        with tempfile.TemporaryFile() as spill:
            spill.writelines(pieces)
            spill.flush()
            return map_bytes(spill, 0, size)
    except OSError as error:
        raise InputError(f"cannot be unpacked: {error.strerror}; point TMPDIR at {size:,} free bytes") from None


def _damaged(how: str) -> InputError:
    return InputError(f"is damaged: {how}; copy or write the archive again")


def write(path: str | Path, arrays: Mapping[str, Array], compress: bool = True) -> None:
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with atomic.writing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for key in sorted(arrays):
            array = np.asarray(arrays[key], order="C")
            info = zipfile.ZipInfo(f"{key}.npy")
            info.compress_type, info.create_system, info.file_size = method, 3, array.nbytes
            info.external_attr = 0o644 << 16
            with archive.open(info, "w") as member:
                member.write(npy.header_of(array))
                member.write(array.reshape(-1).view(np.uint8).data)
