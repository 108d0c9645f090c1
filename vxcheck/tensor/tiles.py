"""Walking large arrays in cache-sized tiles, on all cores, without keeping mapped files resident."""

from __future__ import annotations

import itertools
import math
import mmap
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

import numpy as np

from vxcheck.tensor.dtypes import Array

TILE = 1 << 17
Tile = tuple[slice, ...]
T = TypeVar("T")
R = TypeVar("R")


def boxes(shape: Sequence[int], size: int, strides: Sequence[float] | None = None) -> Iterator[Tile]:
    """Boxes of at most `size` elements that cover `shape`, compact in memory of those strides; by default, C order."""
    box = [max(n, 1) for n in shape]
    steps = strides or [math.prod(box[axis + 1 :]) for axis in range(len(box))]
    while math.prod(box) > max(size, 1):
        axis = max((i for i, n in enumerate(box) if n > 1), key=lambda i: box[i] * steps[i])
        box[axis] = -(-box[axis] // 2)
    return itertools.product(*([slice(i, i + step) for i in range(0, n, step)] for n, step in zip(shape, box)))


def tiles(arrays: Sequence[Array], size: int) -> Iterator[Tile]:
    """Boxes that cover arrays of one shape and are compact in the memory of each."""
    shape = arrays[0].shape
    strides = [min(abs(array.strides[axis]) or math.inf for array in arrays) for axis in range(len(shape))]
    return boxes(shape, size, strides)


def release(view: Array) -> None:
    """Drop the pages that `view` spans of a read-only `np.memmap`. Any other array is left alone."""
    root = view
    while isinstance(root.base, np.ndarray):
        root = root.base
    is_mapped = isinstance(root, np.memmap) and root.mode == "r"
    if is_mapped and isinstance(file := root.base, mmap.mmap) and view.size and hasattr(mmap, "MADV_DONTNEED"):
        origin = np.frombuffer(file, np.uint8).ctypes.data
        low, high = np.lib.array_utils.byte_bounds(view)
        start = (low - origin) // mmap.PAGESIZE * mmap.PAGESIZE
        file.madvise(mmap.MADV_DONTNEED, start, high - origin - start)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def blas_threads(count: int) -> AbstractContextManager[Any]:
    """Limit NumPy's BLAS, from now until the end of the `with` block, if there is one."""
    return _thread_pools().limit(limits=count, user_api="blas")


@cache
def _thread_pools() -> Any:
    """Finding them reads every loaded library, which is slow once an engine has been imported."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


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
