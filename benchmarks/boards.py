"""An exec: program under qemu: one that stays alive, against a process for each case."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import VXCHECK, Row, process, scratch
from benchmarks.running import ADD_IN_C, add_sweep

COMPILER, QEMU = "aarch64-linux-gnu-gcc", "qemu-aarch64 -L /usr/aarch64-linux-gnu"
FEW = 50


def per_case(folder: Path, engine: str, count: int) -> float:
    """What one more case adds to the whole run, the reference and the verdict included."""
    few, many = (
        process([*VXCHECK, "run", add_sweep(folder, n), "-e", engine, "-j", "1"], 2, (0, 3), folder).seconds
        for n in (FEW, FEW + count)
    )
    return (many - few) / count


def rows() -> Iterator[Row]:
    if not all(shutil.which(tool.split()[0]) for tool in (COMPILER, QEMU)):
        return
    sources = {
        "small": ADD_IN_C,
        "declined": '#include "vxcheck.h"\nint vxcheck_run(const vxc_call *c) { return vxc_decline(c, "no"); }',
    }
    with scratch() as folder:
        process([*VXCHECK, "init", "headers"], 1, cwd=folder)
        for name, source in sources.items():
            (folder / f"{name}.c").write_text(source)
            process([COMPILER, "-O2", f"{name}.c", "vxcheck_main.c", "-o", name], 1, cwd=folder)
            live = per_case(folder, f"exec:{QEMU} ./{name}", 2000)
            # With its output hidden, the program cannot offer to stay alive.
            each = per_case(folder, f"""exec:sh -c 'exec {QEMU} ./{name} "$0" >/dev/null'""", 100)
            yield Row(f"one more {name} case, live under qemu-aarch64", live, "a process for each", each)
