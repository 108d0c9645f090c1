"""docs/engine-faults.md, specs/faults/ and the engines agree. Run this file to write the page's table again."""

import itertools
import re
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

from vxcheck.engines import registry
from vxcheck.spec.load import load
from vxcheck.verdict.result import BAD

ROOT = Path(__file__).parent.parent.parent
SPECS, PAGE = ROOT / "specs" / "faults", ROOT / "docs" / "engine-faults.md"
ENGINES = {"onnxruntime": "onnxruntime", "OpenVINO": "openvino", "torch": "torch", "onnx.reference": "onnx-reference"}
ENGINES |= {"LiteRT": "litert:optimised", "XNNPACK": "litert:xnnpack", "TFLite Micro": "tflite-micro"}
ENGINES |= {"MIGraphX": "migraphx", "ACL": "exec"}
HEAD = "| Op | Spec | What happens, and what the operator text says |\n|---|---|---|\n"


class Fault(NamedTuple):
    op: str
    file: str
    name: str
    comment: str

    @property
    def engines(self):
        claim = re.split(r"Text\b|Right:", self.comment)[0]
        return [engine for word, engine in ENGINES.items() if word in claim]


def faults():
    for case in load([SPECS]):
        above = reversed(Path(case.where.file).read_text().splitlines()[: case.where.line - 1])
        lines = [line.strip("# ") for line in itertools.takewhile(lambda line: line.startswith("  #"), above)]
        yield Fault(case.graph.label, Path(case.where.file).name, case.name, " ".join(reversed(lines)))


def known_failures():
    """Each engine and fault that cases of the shipped suite are put down to."""
    files = [yaml.safe_load(path.read_text()) for path in (ROOT / "tests" / "known_failures").glob("*.yaml")]
    return {(key, each["reason"]) for file in files for key in file for each in file[key] or ()}


def table():
    known = known_failures()

    def row(fault):
        op, file, name, comment = fault
        if others := [word for word, engine in ENGINES.items() if (engine, name) in known and word not in comment]:
            comment += f" It also fails on {' and '.join(others)}."
        words = re.sub(r"([*|_])", r"\\\1", comment.removeprefix("WRONG: "))
        return f"| {op} | [`{name}`](../specs/faults/{file}) | {words} |\n"

    return HEAD + "".join(row(fault) for fault in sorted(faults()))


def test_the_page_lists_every_spec():
    assert all(fault.comment.startswith("WRONG: ") and fault.engines for fault in faults())
    assert PAGE.read_text().endswith(table()), "run python tests/fuzz/test_engine_faults.py"


def test_each_known_failure_is_put_down_to_a_spec():
    names = {fault.name for fault in faults()}
    # A reason in words is a crash that the page describes in its text.
    assert [reason for _, reason in known_failures() if " " not in reason and reason not in names] == []


def test_the_reference_passes_them_all(check):
    assert {result.status for result in check(SPECS).values()} == {"pass"}


@pytest.mark.parametrize(("word", "engine"), [pair for pair in ENGINES.items() if pair[1] != "exec"])
def test_each_engine_has_its_faults_at_the_version_listed(word, engine, cli):
    if not registry.BUILT_IN[engine.partition(":")[0]].installed:
        pytest.skip("not installed")
    if f"| {word} | {registry.load(engine).version.partition('+')[0]} |" not in PAGE.read_text():
        pytest.skip("another version has other faults")
    # In a process of its own, since some faults are crashes.
    listed = [fault.name for fault in faults() if engine in fault.engines]
    statuses = cli("run", SPECS, "-e", engine, "-j", "1", "-k", " or ".join(listed)).statuses
    assert [name for name in listed if statuses[name] not in BAD] == []


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(HEAD)[0] + table())
