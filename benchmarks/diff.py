"""`vxcheck diff` beside loading with NumPy and calling `assert_allclose`, both as whole processes."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import ml_dtypes
import numpy as np

from benchmarks.harness import VXCHECK, Row, best, process, scratch
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare
from vxcheck.verdict.expected import Expected

PEER = "NumPy and assert_allclose"
SCALE = float(os.environ.get("VXCHECK_BENCHMARK_SCALE", 1))
"""Shrinks the tensors, for a machine without the 10 GB that the peer needs."""
_SAFETENSORS = "np.fromfile(p, 'f4', offset=8 + int(np.fromfile(p, '<u8', 1)[0]))"


def pair(count: int, dtype: str = "float32", error: str = "slight") -> tuple[Array, Array]:
    """An output and its golden. `slight` is one step off everywhere, and `gross` has the wrong sign."""
    block = np.random.default_rng(0).standard_normal(1_000_003, np.float32) * (20 if "int" in dtype else 1)
    golden = np.resize(block.astype(getattr(ml_dtypes, dtype, dtype)), int(count * SCALE))
    if error == "slight":
        return (golden.view(f"u{golden.itemsize}") ^ 1).view(golden.dtype), golden
    return golden if error == "none" else -golden, golden


def timed(job: str, paths: list[Path], options: list[str], peer: str, target: float = 2, fails: bool = False) -> Row:
    ours = process([*VXCHECK, "diff", *paths, *options], codes=[int(fails)])
    script = f"import os, sys, numpy as np\nsys.stderr = sys.stdout\na, b = sys.argv[1:]\n{peer}"
    theirs = process([sys.executable, "-c", script, *paths], repeat=2, codes=[int(fails)])
    return Row(
        job, ours.seconds, PEER, theirs.seconds, target, f"{ours.megabytes:,.0f} MB against {theirs.megabytes:,.0f}"
    )


def two_files(
    job: str,
    arrays: tuple[Array, Array],
    suffix: str = "npy",
    save: Callable[[Path, Array], object] = np.save,
    load: str = "np.load(p)",
    options: str = "",
    limits: str = "rtol=1e-6",
    target: float = 2,
    fails: bool = False,
) -> Row:
    with scratch() as folder:
        paths = [folder / f"{name}.{suffix}" for name in ("actual", "golden")]
        for path, array in zip(paths, arrays):
            save(path, array)
        peer = "import ml_dtypes\n" * ("ml_dtypes" in load)
        peer += f"np.testing.assert_allclose(*[{load} for p in (a, b)], {limits})"
        return timed(job, paths, options.split(), peer, target, fails)


def save_safetensors(path: Path, array: Array) -> None:
    header = json.dumps({"x": {"dtype": "F32", "shape": array.shape, "data_offsets": [0, array.nbytes]}}).encode()
    header += b" " * (-len(header) % 8)
    path.write_bytes(len(header).to_bytes(8, "little") + header + array.tobytes())


def gibibyte() -> Iterator[Row]:
    yield two_files("1 GiB float32 .npy, identical", pair(1 << 28, error="none"), target=10)
    yield (whole := two_files("1 GiB float32 .npy, 1 ULP off everywhere", pair(1 << 28), target=10))
    tenth = two_files("", pair((1 << 28) // 10))
    yield Row("the same, against a tenth of the size", whole.seconds, "vxcheck, a tenth", tenth.seconds, 1 / 12)


def types() -> Iterator[Row]:
    count = 1 << 26
    yield two_files("64 M float32, abs and rel", pair(count), options="--tolerance abs=1e-8,rel=1e-6")
    yield two_files("64 M float32, wrong everywhere", pair(count, error="gross"), fails=True)
    yield two_files("64 M float64", pair(count, "float64"))
    yield two_files("64 M float16", pair(count, "float16"), limits="rtol=2e-3, atol=1e-7")
    for dtype in ("int8", "int64"):
        yield two_files(f"64 M {dtype}", pair(count, dtype), options="--tolerance steps=1", limits="atol=1")
    for dtype in ("bfloat16", "float8_e4m3fn"):
        load, options = f"np.load(p).view(ml_dtypes.{dtype})", f"--dtype {dtype} --tolerance ulp=1"
        yield two_files(
            f"128 M {dtype}", pair(2 * count, dtype), load=load, options=options, limits="rtol=0.2, atol=0.01"
        )


def formats() -> Iterator[Row]:
    arrays = pair(1 << 26)
    yield two_files("64 M float32, safetensors", arrays, "safetensors", save_safetensors, _SAFETENSORS)
    yield two_files("64 M float32, raw", arrays, "bin", lambda p, x: x.tofile(p), "np.fromfile(p, 'f4')", "--dtype f32")
    yield two_files("64 M float32, .npz", arrays, "npz", np.savez, "np.load(p)['arr_0']")
    yield two_files("32 M float32, compressed .npz", pair(1 << 25), "npz", np.savez_compressed, "np.load(p)['arr_0']")
    for dtype, style, options in (
        ("float32", "%.9g", ""),
        ("float32", "%.18e", ""),
        ("int8", "%d", " --tolerance steps=1"),
    ):

        def save(path: Path, array: Array, style: str = style) -> None:
            path.write_text(f"{style}\n" * array.size % tuple(array.tolist()))

        load = f"np.loadtxt(p, '{dtype}')"
        limits = "atol=1" if options else "rtol=1e-6"
        count = 20_000_000 if options else 10_000_000
        job = f"{count // 10**6} M {dtype}, text as {style}"
        yield two_files(job, pair(count, dtype), "txt", save, load, f"--dtype {dtype}{options}", limits)


def small_files() -> Iterator[Row]:
    arrays = pair(int(2_560_000 / SCALE) + 1)
    with scratch() as folder:
        paths = [folder / "actual", folder / "golden"]
        for path, array in zip(paths, arrays):
            path.mkdir()
            for index in range(10_000):
                np.save(path / f"layer{index}.npy", array[256 * index : 256 * (index + 1)])
        peer = "for n in os.listdir(b): np.testing.assert_allclose(np.load(f'{a}/{n}'), np.load(f'{b}/{n}'), rtol=1e-6)"
        yield timed("10,000 small .npy files", paths, [], peer)
    got, want = (array[:200] for array in arrays)
    actual, expected = Tensor(got), Expected(Tensor(want))
    ours = best(lambda: [compare(actual, expected) for _ in range(1000)]) / 1000
    theirs = best(lambda: [np.testing.assert_allclose(got, want, rtol=1e-6) for _ in range(1000)]) / 1000
    yield Row("one comparison of 200 values, in process", ours, "assert_allclose, which gives no statistics", theirs)


def rows() -> Iterator[Row]:
    for group in (gibibyte, types, formats, small_files):
        yield from group()
