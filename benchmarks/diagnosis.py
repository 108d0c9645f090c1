"""How often the first finding names a planted fault, and what diagnosis costs.

`python -m benchmarks.diagnosis` lists each fault with its first finding.
"""

from __future__ import annotations

import importlib
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import VXCHECK, Row, best, scratch
from benchmarks.planted.parts import Fault
from vxcheck.runner.check import Checker, Options
from vxcheck.runner.task import Watch
from vxcheck.spec.load import load
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare
from vxcheck.verdict.diagnose import from_tensors
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.result import Finding
from vxcheck.verdict.trial import prepare

SETS = ("first", "second")
# Graphs put a correct Relu after the faulty op.
_ENGINE = """
from benchmarks.planted.{set} import {name} as {op}
globals().setdefault("Relu", lambda x: x.clip(0))
"""
_OVERRUN = "import sys; open(sys.argv[1] + '/output_0.bin', 'wb').write(bytes(44))"


class Outcome(NamedTuple):
    name: str
    command: str
    wanted: str
    findings: list[Finding]
    seconds: float = 0.0

    @property
    def right(self) -> bool:
        kind, _, words = self.wanted.partition(": ")
        return bool(self.findings) and self.findings[0].kind == kind and words in self.findings[0].text

    @property
    def false_match(self) -> bool:
        """Strict: a claimed match counts as false unless the planted fault was named first."""
        return not self.right and any(finding.text.startswith("matches") for finding in self.findings)


def _started(engine: str) -> Checker:
    checker = Checker(engine, Options(repeat=2))
    checker.start(Watch())
    return checker


def _run(fault: Fault, set_name: str, folder: Path) -> Outcome:
    """Check one faulty kernel, and leave its output and the right one for `diff`."""
    name = fault.kernel.__name__
    (folder / f"{name}.yaml").write_text(fault.spec)
    (folder / f"{name}.py").write_text(_ENGINE.format(set=set_name, name=name, op=fault.op.replace(".", "_")))
    (case,), checker = load([folder / f"{name}.yaml"]), _started(f"python:{folder / name}.py")
    result = checker(case)
    if result.status != "fail":
        raise RuntimeError(f"{name} should fail, and its status is {result.status}: {result.reason}{result.findings}")
    if fault.diff:
        trial = prepare(case)
        assert trial.reference
        np.save(folder / "actual" / name, np.asarray(checker.run(trial).outputs[0]))
        np.save(folder / "golden" / name, trial.reference.outputs[0].tensor().data)
    return Outcome(name, "run", fault.run, result.findings, best(lambda: checker(case), 2, time.process_time))


def _overrun(folder: Path) -> Outcome:
    """A Python function cannot write past its output, so this kernel is a program."""
    (folder / "overrun.py").write_text(_OVERRUN)
    (folder / "overrun.yaml").write_text("op: Relu\ninputs: [{shape: [9], fill: -1}]\ngolden: reference")
    result = _started(f"exec:{sys.executable} {folder / 'overrun.py'}")(load([folder / "overrun.yaml"])[0])
    return Outcome("relu_writes_a_whole_vector", "run", "overrun", result.findings)


def outcomes(set_name: str) -> list[Outcome]:
    faults: list[Fault] = importlib.import_module(f"benchmarks.planted.{set_name}").FAULTS
    with scratch() as folder:
        for side in ("actual", "golden"):
            (folder / side).mkdir()
        found = [_run(fault, set_name, folder) for fault in faults] + [_overrun(folder)] * (set_name == "first")
        subprocess.run([*VXCHECK, "diff", "actual", "golden", "--json", "diff.json"], cwd=folder, capture_output=True)
        results = json.loads((folder / "diff.json").read_text())["results"]
    by_name = {Path(each["id"]).stem: [Finding(**f) for f in each.get("findings", [])] for each in results}
    told = [(fault.kernel.__name__, fault.diff) for fault in faults if fault.diff]
    return found + [Outcome(name, "diff", wanted, by_name[name]) for name, wanted in told]


def _score(found: list[Outcome], command: str) -> str:
    own = [outcome for outcome in found if outcome.command == command]
    right, false = sum(outcome.right for outcome in own), sum(outcome.false_match for outcome in own)
    return f"{command}: {right} of {len(own)} right, {false} false matches"


def _large_case() -> Row:
    with scratch() as folder:
        shapes = ([1, 64, 112, 112], [64, 64, 3, 3], [64])
        inputs = ", ".join(f"{{shape: {shape}, random: normal}}" for shape in shapes)
        (folder / "large.yaml").write_text(
            f"op: Conv\nattrs: {{pads: [1, 1, 1, 1]}}\ninputs: [{inputs}]\ngolden: reference"
        )
        (folder / "large.py").write_text("def Conv(x, w, b, pads):\n    return x")
        (case,), checker = load([folder / "large.yaml"]), _started(f"python:{folder / 'large.py'}")
        seconds = best(lambda: checker(case), 1)
        checker.options = checker.options._replace(explain=False)
        return Row("Diagnose a Conv of 803,000 outputs that nothing explains", seconds - best(lambda: checker(case), 1))


def _large_pair() -> Row:
    want = np.random.default_rng(0).standard_normal((16, 67, 224, 224), np.float32)
    got = want.copy()
    got[:, 64:] *= want[:, :3]
    actual, expected = Tensor(got), Expected(Tensor(want))
    stats = compare(actual, expected)
    seconds, own = best(lambda: from_tensors(actual, expected, stats)), best(lambda: compare(actual, expected), 2)
    return Row("Diagnose a pair of 54 million floats", seconds, "comparing them", own)


def rows() -> Iterator[Row]:
    for name in SETS:
        found = outcomes(name)
        seconds = float(np.median([outcome.seconds for outcome in found if outcome.seconds]))
        note = f"{_score(found, 'run')}; {_score(found, 'diff')}"
        yield Row(f"Check and diagnose a planted fault, {name} set (median)", seconds, note=note)
    yield _large_case()
    yield _large_pair()


if __name__ == "__main__":
    for name in sys.argv[1:] or SETS:
        found = outcomes(name)
        for each in found:
            texts = " | ".join(f"{finding.kind}: {finding.text}" for finding in each.findings)
            print("ok  " if each.right else "MISS", each.command, each.name, f"{each.seconds * 1e3:.0f} ms", texts)
        print(f"{name} set; {_score(found, 'run')}; {_score(found, 'diff')}")
