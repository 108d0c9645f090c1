"""What the formats that another library reads have in common."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from vxcheck import limits
from vxcheck.errors import InputError
from vxcheck.formats.header import Shape, TensorHeader, check_bytes, checked_count, refuse_lfs_pointer
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array, DType

Index = dict[str, Callable[[], TensorHeader]]


@contextmanager
def reading(path: str, format: str, extra: str = "") -> Iterator[None]:
    """Turns a missing library, and whatever it raises on a damaged file, into input errors."""
    with open(path, "rb") as stream:
        refuse_lfs_pointer(stream.read(32))
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except ImportError as error:
        remedy = f"run pip install '.[{extra}]' in the vxcheck checkout"
        raise InputError(f"reading {format} needs {error.name}; {remedy}") from None
    except (InputError, MemoryError):
        raise
    except Exception as error:
        detail = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise InputError(f"cannot be read as {format} ({detail}); copy or write it again") from None


def dtype_named(name: str) -> DType:
    if name not in dtypes.BY_NAME:
        raise InputError(f"holds {name} values, which are not tensors here; save bool, integer or float values")
    return dtypes.BY_NAME[name]


def header(dtype: DType, shape: Shape, load: Callable[[], Array]) -> TensorHeader:
    check_bytes(checked_count(shape) * dtype.itemsize)
    return TensorHeader(dtype, shape, lambda request: load())


def header_of(value: Any) -> TensorHeader:
    """For an array or a number that is already in memory."""
    array = np.asarray(value)
    return header(dtype_named(array.dtype.name), array.shape, lambda: array)


def leaves(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """What nested mappings and lists hold, in order, named as `block.0.weight`. Text and None are not tensors."""
    if depth > limits.NESTING:
        raise InputError(f"is nested more than {limits.NESTING} deep; save a flat mapping of tensors")
    is_numbers = isinstance(value, list | tuple) and value and all(isinstance(item, int | float) for item in value)
    if isinstance(value, Mapping | list | tuple) and not is_numbers:
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(item, f"{name}.{key}" if name else str(key), depth + 1)
    elif value is not None and not isinstance(value, str | bytes):
        yield name, value


def index_of(members: Iterable[tuple[str, Callable[[], TensorHeader]]]) -> Index:
    index: Index = {}
    for key, member in members:
        if index.setdefault(key, member) is not member:
            raise InputError(f"holds {key!r} twice; write it again with each name once")
        if len(index) > limits.ARCHIVE_MEMBERS:
            break
    return index
