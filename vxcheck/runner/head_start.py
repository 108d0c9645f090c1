"""Starting on a large case in the parent, while a lone worker is still importing its engine.

PyTorch takes over a second to import, on one core. Meanwhile the parent appends to a file the case's random inputs, and
then the reference's first blocks. The worker maps what is there and computes the rest, so no verdict depends on it.
"""

from __future__ import annotations

import contextlib
import math
import os
import shutil
from collections.abc import Generator, Iterator

import numpy as np

from vxcheck.ir.blocks import BLOCK, FEWEST
from vxcheck.reference.evaluate import is_blocked
from vxcheck.spec.case import Case
from vxcheck.tensor import tiles
from vxcheck.tensor.dtypes import FLOAT64, Array, DType
from vxcheck.tensor.generate import Random, seed_of
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.trial import BlockedTarget, Target, prepare, targets

_MOST_BYTES = 1 << 29
"""Of the file. It is little more than an import leaves time for."""
_ALIGNMENT = 64


def _path(case: Case, folder: str) -> str:
    return os.path.join(folder, f"head-start-{seed_of(case.id):x}")


def _random_inputs(case: Case) -> dict[str, tuple[DType, tuple[int, ...]]]:
    recipes = case.inputs.items()
    return {name: (r.dtype, r.shape) for name, r in recipes if isinstance(r.source, Random) and r.dtype and r.shape}


def write(case: Case, folder: str) -> Generator[bool, None, None]:
    """Does a step of the work at each `next`. The worker meets any error again, and reports it."""
    types = _random_inputs(case).values()
    size = sum(dtype.itemsize * math.prod(shape) for dtype, shape in types)
    # The engine may need room in the same folder.
    if not FEWEST * BLOCK <= size <= _MOST_BYTES or shutil.disk_usage(folder).free < 4 * _MOST_BYTES:
        return
    with contextlib.suppress(Exception), open(_path(case, folder), "wb") as file, tiles.blas_threads(tiles.cores() - 1):
        for array in _arrays(case):
            file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
            file.write(bytes(-array.nbytes % _ALIGNMENT))
            if file.tell() > _MOST_BYTES:
                return
            yield True


def _arrays(case: Case) -> Iterator[Array]:
    from vxcheck.verdict.screen import cheap_limits

    inputs: dict[str, Tensor] = {}
    for name in _random_inputs(case):
        inputs[name] = case.inputs[name].make(case.seed, name)
        yield inputs[name].data
    inputs = case.make_inputs(inputs)
    if is_blocked(case.graph, inputs) and (target := _screened(targets(prepare(case, made=inputs)))):
        for box in target.value.blocks.boxes:
            if (limits := cheap_limits(target.value.blocks.part(box))) is None:
                return
            yield from limits


def _screened(wanted: list[Target | None]) -> BlockedTarget | None:
    return next((each for each in wanted if isinstance(each, BlockedTarget) and not each.value.position), None)


class HeadStart:
    """What `write` got done, in the order that it wrote it."""

    def __init__(self, case: Case, folder: str) -> None:
        self._rest: Array = np.empty(0, np.uint8)
        self.inputs: dict[str, Tensor] = {}
        if not os.path.exists(path := _path(case, folder)) or not os.path.getsize(path):
            return
        self._rest = np.memmap(path, np.uint8, "r").view(np.ndarray)
        # Windows keeps a mapped file; it goes with the worker's folder.
        with contextlib.suppress(PermissionError):
            os.remove(path)
        for name, (dtype, shape) in _random_inputs(case).items():
            if (data := self._take(dtype, math.prod(shape))) is not None:
                self.inputs[name] = Tensor(data.reshape(shape), case.inputs[name].quant)

    def _take(self, dtype: DType, count: int) -> Array | None:
        """The next array; None if the file ends within it."""
        size = dtype.itemsize * count
        data, self._rest = self._rest[:size], self._rest[size + -size % _ALIGNMENT :]
        return data.view(dtype.numpy) if data.size == size else None

    def give_blocks(self, wanted: list[Target | None]) -> None:
        if not self._rest.size or not (target := _screened(wanted)):
            return
        for box in target.value.blocks.boxes:
            count = math.prod(side.stop - side.start for side in target.value.place(box))
            exact, radius = self._take(FLOAT64, count), self._take(FLOAT64, count)
            if exact is None or radius is None:
                return
            target.limits.append((exact, radius))
