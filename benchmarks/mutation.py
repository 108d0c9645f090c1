"""Plant faults in the verdict, one at a time, and list those that no test catches.

    python -m benchmarks.mutation [--survivors] [FILE...]

Each fault lives in the memory of a forked child, so no source file changes. The child runs the quickest tests that
reach the line, until one fails. The exit code is 1 if a fault survives that `equivalent_mutants.txt` does not list.
"""

from __future__ import annotations

import argparse
import gc
import importlib
import os
import resource
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import pytest

from benchmarks.mutants import mutants, plant

ROOT = Path(__file__).resolve().parent.parent
EQUIVALENT = ROOT / "benchmarks" / "equivalent_mutants.txt"
SECONDS_A_MUTANT = 1.5
"""How much CPU time of tests a fault must withstand to survive."""
HANG_SECONDS = 2
MEMORY = 4 << 30
# Engines start threads, which a fork does not carry over.
ENGINES = ("onnx", "onnxruntime", "torch", "openvino", "ai_edge_litert", "cv2", "dask")

COMPARING = ["tests/verdict/test_compare*.py", "tests/verdict/test_whole.py", "tests/verdict/test_blocks.py"]
JUDGING = ["tests/verdict/test_judg*.py", "tests/run/test_statuses.py", "tests/run/test_hidden_failures.py"]
JUDGING += ["tests/run/test_green.py", "tests/verdict/test_profiles.py", "tests/verdict/test_auto.py"]
BOUNDING = ["tests/ops/test_bound*.py", "tests/ops/test_narrow_products.py", "tests/ops/test_uneven_sums.py"]
TARGETS: dict[str, tuple[list[str], list[str]]] = {
    # File: its tests, and the functions and constants to change (all, if none is named).
    "vxcheck/verdict/compare.py": (COMPARING, []),
    "vxcheck/verdict/compare_errors.py": (COMPARING, []),
    "vxcheck/verdict/compare_limits.py": (COMPARING, []),
    "vxcheck/verdict/screen.py": (COMPARING, []),
    "vxcheck/verdict/result.py": (JUDGING, []),
    "vxcheck/verdict/judge.py": (JUDGING, []),
    "vxcheck/verdict/trial.py": (JUDGING, []),
    "vxcheck/verdict/type_inference.py": (JUDGING, []),
    "vxcheck/runner/check.py": (JUDGING, ["conclude", "record_error", "_rests_on_reference"]),
    "vxcheck/runner/excuse.py": (JUDGING, []),
    "vxcheck/runner/known.py": (JUDGING, ["is_for", "matches", "objection", "covers", "about", "apply"]),
    "vxcheck/ir/value.py": (BOUNDING, []),
    "vxcheck/reference/apply.py": (BOUNDING, ["constant", "_probe_undefined"]),
    "vxcheck/bounds/intervals.py": (BOUNDING, ["bound_of", "_around", "_integer_limits"]),
    "vxcheck/bounds/products.py": (BOUNDING, []),
    "vxcheck/bounds/rules.py": (BOUNDING, []),
    "vxcheck/bounds/sums.py": (BOUNDING, []),
    "vxcheck/reference/quantised.py": ([*BOUNDING, "tests/ops/test_quantised.py"], []),
}


class Test(NamedTuple):
    item: pytest.Item
    seconds: float
    lines: dict[str, set[int]]
    """Those that it reaches, by file."""


class Campaign:
    """A pytest plugin that takes over the loop over the tests."""

    def __init__(self, files: Sequence[str], survivors_only: bool) -> None:
        self.modules = {file: importlib.import_module(file.removesuffix(".py").replace("/", ".")) for file in files}
        self.sources = {file: (ROOT / file).read_text(encoding="utf-8") for file in files}
        self.survivors_only = survivors_only
        self.in_child = self.failed = False
        self.counts: Counter[str] = Counter()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo) -> None:
        if call.excinfo and self.in_child:
            os._exit(1)
        self.failed |= call.excinfo is not None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        in_process = [item for item in session.items if "cli" not in getattr(item, "fixturenames", ())]
        tests = _quickest_first([test for item in in_process if (test := self._trace(item))])
        functions = [each for each in gc.get_objects() if type(each) is FunctionType]
        self._clear_caches()
        gc.freeze()
        print()
        for file, module in self.modules.items():
            own = [function for function in functions if function.__code__.co_filename == module.__file__]
            self._mutate_file(file, own, tests, session.config.cache)
        return True

    def _trace(self, item: pytest.Item) -> Test | None:
        """Run a test on the sound code. One that fails or is skipped is of no use."""
        lines: dict[str, set[int]] = {str(module.__file__): set() for module in self.modules.values()}

        def note(frame: Any, *_: Any) -> Any:
            if (reached := lines.get(frame.f_code.co_filename)) is None:
                return None
            reached.add(frame.f_lineno)
            return note

        self._clear_caches()
        self.failed, started = False, time.process_time()
        for set_trace in (threading.settrace, sys.settrace):
            set_trace(note)
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        for set_trace in (sys.settrace, threading.settrace):
            set_trace(None)
        return None if self.failed else Test(item, time.process_time() - started, lines)

    def _clear_caches(self) -> None:
        for module in self.modules.values():
            for value in vars(module).values():
                if hasattr(value, "cache_clear"):
                    value.cache_clear()

    def _mutate_file(self, file: str, functions: list[FunctionType], tests: list[Test], cache: pytest.Cache) -> None:
        module, equivalent = self.modules[file], listed_as_equivalent(file)
        tests = [test for test in tests if test.lines[str(module.__file__)]]
        catchers: dict[str, str] = cache.get(f"mutation/{file}", {})
        counts: Counter[str] = Counter()
        catches: Counter[tuple[str, str]] = Counter()
        for mutant in mutants(self.sources[file], TARGETS[file][1]):
            if mutant.key in equivalent:
                equivalent.remove(mutant.key)
                counts["equivalent"] += 1
                continue
            if not (self.survivors_only and catchers.get(mutant.key)):
                reaching = [t for t in tests if not mutant.scope or mutant.lines & t.lines[str(module.__file__)]]
                last = catchers.get(mutant.key)
                reaching.sort(key=lambda t: (t.item.nodeid != last, -catches[mutant.scope, t.item.nodeid]))
                catchers[mutant.key] = self._catcher(partial(plant, mutant, module, functions), _affordable(reaching))
                catches[mutant.scope, catchers[mutant.key]] += 1
            counts["caught" if catchers[mutant.key] else "surviving"] += 1
            if not catchers[mutant.key]:
                print(f"{file}:{mutant.old.lineno}: {mutant.key}", flush=True)
        used = {name for _, name in catches}
        if unsound := self._catcher(lambda: None, [test for test in tests if test.item.nodeid in used]):
            pytest.exit(f"{unsound} fails in a child without any fault, so it proves nothing")
        cache.set(f"mutation/{file}", catchers)
        for key in sorted(equivalent):
            print(f"{EQUIVALENT.name}: {file} no longer has this fault; remove it: {key}")
        print(f"== {file}: {_summary(counts)}", flush=True)
        self.counts += counts

    def _catcher(self, plant_fault: Callable[[], None], tests: list[Test]) -> str:
        """The test that fails, hangs or crashes with the fault in place; empty if none does."""
        if not tests:
            return ""
        read, write = os.pipe()
        if (child := os.fork()) == 0:
            try:
                self.in_child = True
                os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
                resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
                plant_fault()
                for test in tests:
                    signal.setitimer(signal.ITIMER_PROF, test.seconds + HANG_SECONDS)
                    signal.alarm(20 * HANG_SECONDS)
                    os.write(write, b".")
                    test.item.ihook.pytest_runtest_protocol(item=test.item, nextitem=None)
                os._exit(0)
            finally:
                os._exit(1)
        os.close(write)
        with open(read, "rb") as pipe:
            started = len(pipe.read())
        if os.waitpid(child, 0)[1] == 0:
            return ""
        return tests[started - 1].item.nodeid if started else "the import"


def _quickest_first(tests: list[Test]) -> list[Test]:
    """Test functions take turns, so that one with many parameters does not crowd out the rest."""
    spent: dict[str, float] = {}
    turns = {}
    for test in sorted(tests, key=lambda test: test.seconds):
        function = test.item.nodeid.partition("[")[0]
        turns[test.item] = spent[function] = spent.get(function, 0.0) + test.seconds
    return sorted(tests, key=lambda test: turns[test.item])


def _affordable(tests: list[Test]) -> list[Test]:
    chosen, left = [], SECONDS_A_MUTANT
    for test in tests:
        if left > 0:
            chosen.append(test)
            left -= test.seconds
    return chosen


def _summary(counts: Counter[str]) -> str:
    parts = ", ".join(f"{counts[kind]} {kind}" for kind in ("caught", "equivalent", "surviving"))
    return f"{counts.total()} planted, {parts}"


def listed_as_equivalent(file: str) -> set[str]:
    keys, current = set(), ""
    for line in EQUIVALENT.read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            current = line.strip("[]")
        elif line and not line.startswith("#") and current == file:
            keys.add(line)
    return keys


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", metavar="FILE", help=f"default: {', '.join(TARGETS)}")
    parser.add_argument("--survivors", action="store_true", help="try only the faults that the last run did not catch")
    arguments = parser.parse_args()
    files = [os.path.relpath(Path(file).resolve(), ROOT) for file in arguments.files] or list(TARGETS)
    if unknown := [file for file in files if file not in TARGETS]:
        parser.error(f"no tests are named for {unknown[0]}; add it to TARGETS")
    os.chdir(ROOT)
    os.environ.update(OPENBLAS_NUM_THREADS="1", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    sys.modules.update(dict.fromkeys(ENGINES))  # type: ignore[arg-type]
    paths = sorted({str(path) for file in files for pattern in TARGETS[file][0] for path in Path().glob(pattern)})
    campaign = Campaign(files, arguments.survivors)
    with tempfile.TemporaryDirectory() as folder:
        options = ["-qq", "-s", "--tb=line", "--assert=plain", "-p", "no:logging", "--disable-warnings"]
        code = pytest.main(
            [*paths, *options, f"--basetemp={folder}", "-o", "tmp_path_retention_policy=none"], [campaign]
        )
    print(f"== all: {_summary(campaign.counts)}")
    return int(code) or int(campaign.counts["surviving"] > 0)


if __name__ == "__main__":
    sys.exit(main())
