"""Which code a shared library has run, if it was built with -fsanitize-coverage."""

from __future__ import annotations

import ctypes
import os
import shlex
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from vxcheck.errors import InputError, Where

Block = tuple[str, int]
"""A library's path, and the offset in it of a run of code without branches."""
_REACHED, _EXISTS, _COMPARED = range(3)
_runtime: ctypes.CDLL | None = None


class Trace(NamedTuple):
    reached: frozenset[Block] = frozenset()
    listed: frozenset[Block] = frozenset()
    """Every block, the first time, of a library that counts them inline. Others show theirs by the calls they hold."""
    constants: frozenset[int] = frozenset()
    """What the code compared its variables with."""


def load(path: str) -> ctypes.CDLL:
    """As `ctypes.CDLL`, but an instrumented library gets the callbacks that it lacks."""
    global _runtime
    try:
        return ctypes.CDLL(path)
    except OSError as error:
        if "__sanitizer_cov_" not in str(error) and "__sancov_" not in str(error):
            raise
    _runtime = _runtime or _built_runtime(path)
    return ctypes.CDLL(path)


def _built_runtime(kernel: str) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        built, compiler = os.path.join(folder, "coverage.so"), shlex.split(os.environ.get("CC", "cc"))
        command = [*compiler, "-O1", "-shared", "-fPIC", str(Path(__file__).with_suffix(".c")), "-o", built, "-ldl"]
        try:
            subprocess.run(command, check=True, capture_output=True)
        except (OSError, subprocess.CalledProcessError):
            problem = f"it was built with -fsanitize-coverage, and {compiler[0]} could not build the callbacks for that"
            raise InputError(f"{problem}; set CC to a C compiler, or build it without", Where(kernel)) from None
        runtime = ctypes.CDLL(built, ctypes.RTLD_GLOBAL)
    runtime.vxcheck_locate.restype = ctypes.c_char_p
    return runtime


def take() -> Trace | None:
    """What has run in this process since the last call; None if it holds no instrumented library."""
    if _runtime is None:
        return None
    events = (ctypes.c_uint64 * _runtime.vxcheck_take_events()).in_dll(_runtime, "vxcheck_events")
    found: tuple[list[int], ...] = [], [], []
    for event in events[:]:
        found[event >> 62].append(event & (1 << 62) - 1)
    reached, listed = (frozenset(map(_block, found[kind])) for kind in (_REACHED, _EXISTS))
    return Trace(reached, listed, frozenset(found[_COMPARED]))


@cache
def _block(address: int) -> Block:
    """The same in every process, wherever the library was loaded."""
    assert _runtime is not None
    base = ctypes.c_void_p()
    path = _runtime.vxcheck_locate(ctypes.c_void_p(address), ctypes.byref(base))
    return os.fsdecode(path), address - (base.value or 0)
