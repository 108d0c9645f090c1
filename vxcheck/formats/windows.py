"""A stand-in for a mapped file, where a limit on address space (`ulimit -v`) leaves no room to map it whole."""

from __future__ import annotations

import math
import mmap
import resource
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from vxcheck.tensor.dtypes import Array


def needed(size: int) -> bool:
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return limit != resource.RLIM_INFINITY and size > limit // 8


@dataclass(frozen=True)
class Windows:
    """As much of an array as the readers and the comparator use. Slicing it maps just the part that is asked for."""

    path: str
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def view(self, dtype: np.dtype[Any]) -> Windows:
        """Of a flat array."""
        count = self.size * self.dtype.itemsize // dtype.itemsize
        return replace(self, dtype=dtype, shape=(count,), strides=(dtype.itemsize,))

    def reshape(self, shape: tuple[int, ...], order: str = "C") -> Windows:
        if self.strides != _strides(self.shape, self.dtype.itemsize):
            raise MemoryError
        if order == "F":
            return self.reshape(shape[::-1]).transpose(tuple(range(len(shape)))[::-1])
        return replace(self, shape=shape, strides=_strides(shape, self.dtype.itemsize))

    def transpose(self, axes: tuple[int, ...]) -> Windows:
        return replace(self, shape=tuple(self.shape[i] for i in axes), strides=tuple(self.strides[i] for i in axes))

    def __getitem__(self, box: Any) -> Array:
        parts = [part for part in (box if isinstance(box, tuple) else (box,)) if part is not ...]
        spans = [range(length)[part] for length, part in zip(self.shape, parts, strict=True)]
        first = self.offset + sum(span[0] * stride for span, stride in zip(spans, self.strides))
        last = self.offset + sum(span[-1] * stride for span, stride in zip(spans, self.strides))
        start = first - first % mmap.ALLOCATIONGRANULARITY
        with open(self.path, "rb", buffering=0) as stream:
            window = mmap.mmap(
                stream.fileno(), last + self.dtype.itemsize - start, access=mmap.ACCESS_READ, offset=start
            )
        return np.ndarray(tuple(map(len, spans)), self.dtype, window, first - start, self.strides)

    def __rshift__(self, bits: int) -> NoReturn:
        raise MemoryError

    def __getattr__(self, name: str) -> NoReturn:
        """Anything else would need the whole array."""
        raise MemoryError


def _strides(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    return tuple(itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
