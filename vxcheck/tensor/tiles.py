"""Walking large arrays in cache-sized tiles, on all cores, without keeping mapped files resident."""

from __future__ import annotations

import itertools
import math
import mmap
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from vxcheck.tensor.dtypes import Array

TILE = 1 << 17
Tile = tuple[slice, ...]
T = TypeVar("T")
R = TypeVar("R")


class FileMap(mmap.mmap):
    """A read-only map, whose pages can be dropped at any time since the file still holds them."""


def tiles(arrays: Sequence[Array], size: int) -> Iterator[Tile]:
    """Boxes of at most `size` elements that cover arrays of one shape and are compact in the memory of each."""
    shape = arrays[0].shape
    strides = [min(abs(array.strides[axis]) or math.inf for array in arrays) for axis in range(len(shape))]
    box = [max(n, 1) for n in shape]
    while math.prod(box) > size:
        axis = max((i for i, n in enumerate(box) if n > 1), key=lambda i: box[i] * strides[i])
        box[axis] = -(-box[axis] // 2)
    return itertools.product(*([slice(i, i + step) for i in range(0, n, step)] for n, step in zip(shape, box)))


def file_of(view: Array) -> FileMap | None:
    """The map that an array is a view of. A file that is read through windows is no array."""
    base = view.base if isinstance(view, np.ndarray) else None
    while isinstance(base, np.ndarray):
        base = base.base
    return base if isinstance(base, FileMap) else None


def release(view: Array) -> None:
    """Drop the pages of a mapped file that `view` spans. Any other array is left alone."""
    if (file := file_of(view)) is not None and view.size and hasattr(mmap, "MADV_DONTNEED"):
        origin = np.frombuffer(file, np.uint8).ctypes.data
        low, high = np.lib.array_utils.byte_bounds(view)
        start = (low - origin) // mmap.PAGESIZE * mmap.PAGESIZE
        file.madvise(mmap.MADV_DONTNEED, start, high - origin - start)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_all_cores(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`work` of each item, in order, from threads. Few items are in flight, so an interrupt is quick."""
    from concurrent.futures import Future, ThreadPoolExecutor

    # Past this many, threads only queue for the interpreter's lock.
    threads = min(cores(), 6)
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def keep_heap() -> None:
    """Stop glibc from returning each tile's temporaries to the system, which it does until it has freed more."""
    np.empty(1 << 24, np.uint8)
