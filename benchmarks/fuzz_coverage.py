"""How many lines of CMSIS-NN's integer kernels a minute of guided fuzzing reaches. Set CMSIS_NN to a checkout.

The lines are gcov's, in a build of its own, and only those that the suite written by `fuzz --suite` reaches count.
"""

from __future__ import annotations

import json
import os
import resource
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import ROOT, VXCHECK, Row, scratch

_OWN_TESTS = 2038
"""Lines that CMSIS-NN's own unit tests reach, at 99f736a6."""


def build(library: Path, folder: Path, flags: str) -> str:
    make = ["make", "-s", "-f", f"{ROOT}/examples/cmsis-nn/Makefile", f"CMSIS_NN={library}", f"BUILD={folder}"]
    subprocess.run([*make, f"CFLAGS=-O0 -g {flags}"], check=True)
    return f"lib:{folder}/libadapter.so"


def lines(folder: Path) -> dict[tuple[str, int], bool]:
    """Each line with code in the int8 and int16 files that the adapter calls into, and whether it has run."""
    gcov = subprocess.run(["gcov", "--json-format", "--stdout", *folder.glob("*/*.gcno")], capture_output=True)
    files = [file for text in gcov.stdout.splitlines() for file in json.loads(text)["files"]]
    found: dict[tuple[str, int], bool] = {}
    for file in (file for file in files if file["file"].endswith(".c")):
        for line in file["lines"]:
            place = file["file"], line["line_number"]
            found[place] = found.get(place, False) or line["count"] > 0
    called = {file for (file, _), ran in found.items() if ran and "_s4" not in file}
    return {place: ran for place, ran in found.items() if place[0] in called}


def rows() -> Iterator[Row]:
    if "CMSIS_NN" not in os.environ:
        return
    library = Path(os.environ["CMSIS_NN"]).resolve()
    with scratch() as folder:
        guided = build(library, folder / "guided", "-fsanitize-coverage=trace-pc,trace-cmp")
        counted = build(library, folder / "counted", "--coverage")
        suite, options = str(folder / "suite.yaml"), ["--profile", "tflite", "-j1"]
        # On a busy machine, FUZZ_CASES fixes the work, and the row gives the processor time that it took.
        budget = ["--cases", os.environ["FUZZ_CASES"]] if "FUZZ_CASES" in os.environ else ["--seconds", "60"]
        fuzz = [*VXCHECK, "fuzz", "tflite", "-e", guided, *options, *budget, "--shrink-seconds", "0", "--suite", suite]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(fuzz, cwd=folder, capture_output=True)
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        subprocess.run(
            [*VXCHECK, "run", suite, "-e", counted, *options, "--in-process"], capture_output=True, check=True
        )
        found = lines(folder / "counted")
        reached = f"{sum(found.values()):,} of {len(found):,} lines"
        note = f"processor time; {reached}, where its own tests reach {_OWN_TESTS:,} of 2,209"
        yield Row("Fuzz CMSIS-NN's integer kernels, guided by coverage", seconds, note=note)
