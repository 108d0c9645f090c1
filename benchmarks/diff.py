"""`vxcheck diff` beside loading with NumPy and calling `assert_allclose`, both as whole processes."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import VXCHECK, Row, process, scratch
from vxcheck.tensor.dtypes import Array

PEER = "NumPy and assert_allclose"
SCALE = float(os.environ.get("VXCHECK_BENCHMARK_SCALE", 1))
"""Shrinks the tensors, for a machine without the 10 GB that the peer needs."""


def pair(count: int, dtype: str = "float32") -> tuple[Array, Array]:
    """An output and its golden. They are one step apart everywhere."""
    block = np.random.default_rng(0).standard_normal(1_000_003, np.float32) * (20 if "int" in dtype else 1)
    golden = np.resize(block.astype(dtype), int(count * SCALE))
    return (golden.view(f"u{golden.itemsize}") ^ 1).view(golden.dtype), golden


def timed(job: str, paths: list[Path], options: list[str], peer: str) -> Row:
    ours = process([*VXCHECK, "diff", *paths, *options])
    script = f"import os, sys, numpy as np\nsys.stderr = sys.stdout\na, b = sys.argv[1:]\n{peer}"
    theirs = process([sys.executable, "-c", script, *paths], repeat=2)
    return Row(job, ours.seconds, PEER, theirs.seconds, f"{ours.megabytes:,.0f} MB against {theirs.megabytes:,.0f}")


def two_files(
    job: str,
    arrays: tuple[Array, Array],
    suffix: str = "npy",
    save: Callable[[Path, Array], object] = np.save,
    load: str = "np.load(p)",
    options: str = "",
    limits: str = "rtol=1e-6",
) -> Row:
    with scratch() as folder:
        paths = [folder / f"{name}.{suffix}" for name in ("actual", "golden")]
        for path, array in zip(paths, arrays):
            save(path, array)
        peer = f"np.testing.assert_allclose(*[{load} for p in (a, b)], {limits})"
        return timed(job, paths, options.split(), peer)


def text_files() -> Row:
    def save(path: Path, array: Array) -> None:
        path.write_text("%.9g\n" * array.size % tuple(array.tolist()))

    return two_files("10 M float32, as text", pair(10**7), "txt", save, "np.loadtxt(p, 'f4')", "--dtype float32")


def small_files() -> Row:
    arrays = pair(int(2_560_000 / SCALE) + 1)
    with scratch() as folder:
        paths = [folder / "actual", folder / "golden"]
        for path, array in zip(paths, arrays):
            path.mkdir()
            for index in range(10_000):
                np.save(path / f"layer{index}.npy", array[256 * index : 256 * (index + 1)])
        peer = "for n in os.listdir(b): np.testing.assert_allclose(np.load(f'{a}/{n}'), np.load(f'{b}/{n}'), rtol=1e-6)"
        return timed("10,000 small .npy files", paths, [], peer)


def rows() -> Iterator[Row]:
    yield two_files("1 GiB float32 .npy, 1 ULP off everywhere", pair(1 << 28))
    yield two_files("64 M int8 .npy", pair(1 << 26, "int8"), options="--tolerance steps=1", limits="atol=1")
    yield text_files()
    yield small_files()
