"""Statuses, exit codes and what the terminal shows."""

import os
import pty
import re
import resource
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from vxcheck.reports import text
from vxcheck.runner.check import Checker
from vxcheck.runner.task import Watch
from vxcheck.spec import tolerance
from vxcheck.spec.load import load
from vxcheck.spec.recipe import Recipe
from vxcheck.spec.select import select
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.result import exit_code

FIRST = Path(__file__).parents[2] / "specs" / "first"
ADD = "op: Add\ninputs: [[1, 2], [10, 20]]\n"


@pytest.mark.parametrize(
    ("rest", "status", "code"),
    [
        ("golden: [11, 22]", "pass", 0),
        ("golden: [11, 23]", "fail", 1),
        ("golden: [[11, 22]]", "pass", 0),
        ("golden: {data: [[11, 22]]}", "fail", 1),
        ("golden: {dtype: int32, data: [11, 22]}", "fail", 1),
        ("golden: reference", "unchecked", 3),
        ("golden: any", "unchecked", 3),
        ("golden: {shape: [2], data: any}", "pass", 0),
        ("golden: {shape: [3], data: any}", "fail", 1),
        ("golden: {shape: [3], data: reference}", "error", 2),
        ("golden: frozen", "error", 2),
        ("golden: frozen\nxfail: later", "error", 2),
        ("golden: rejected", "fail", 1),
        ("golden: [11, 23]\nxfail: known", "xfail", 0),
        ("golden: [11, 22]\nxfail: known", "xpass", 1),
        ("golden: [11, 23]\nxfail: {torch: known}", "fail", 1),
        ("golden: [11, 23]\nskip: {reference: slow}", "skip", 3),
        ("golden: [11, 23]\ntolerance: {abs: 1}", "pass", 0),
        ("golden: {data: [11, 23], tolerance: exact}\ntolerance: {abs: 1}", "fail", 1),
    ],
)
def test_status_and_exit_code(check, rest, status, code):

    results = check(ADD + rest).values()
    assert ([result.status for result in results], exit_code(results)) == ([status], code)


def test_exit_codes_outrank_each_other(cli, write):
    write(ADD + "cases: [{name: good, golden: [11, 22]}, {name: bad, golden: [0, 0]}, {name: stale, golden: frozen}]")
    write("", "nothing.py")
    assert cli("run").code == 2
    assert cli("run", "-k", "not stale", "-e", "reference", "-e", "python:nothing.py").code == 1
    assert cli("run", "-k", "good", "-e", "reference", "-e", "python:nothing.py").code == 3
    assert cli("run", "-k", "good").code == 0
    assert cli("run", "-k", "absent").code == 3
    assert cli("run", "-x").report["summary"] == {"pass": 1, "fail": 1}
    assert cli("run", "-k", "bad", "--tolerance", "abs=22").code == 0


def test_a_margin_that_leaves_nothing_is_an_error(check):
    spec = "op: Identity\ninputs: [[[1, 2], [3, 4]]]\ngolden: {data: [[9, 9], [9, 4]]}\nmargin: "
    assert check(spec + "[1, 0, 1, 0]")["case"].status == "pass"
    assert check(spec + "[1, 0, 0, 1]")["case"].status == "fail"
    assert check(spec + "1")["case"].status == "error"
    assert check(spec + "[0, 3, 0, 0]")["case"].status == "error"


def test_a_golden_outside_the_bound_fails_even_if_the_engine_gives_it(check, write):
    engine = f"python:{write('def Add(a, b): return a + b + 1', 'k.py')}"
    result = check(ADD + "golden: [12, 23]", engine)["case"]
    assert result.status == "fail" and result.findings[-1].kind == "golden"


@pytest.mark.parametrize("stated", ["auto", "exact", "{abs: 0.01}"])
def test_the_golden_is_the_suspect_when_the_reference_sides_with_the_engine(check, stated):
    result = check(ADD + f"golden: [11, 23]\ntolerance: {stated}")["case"]
    assert "the golden is the suspect" in result.findings[0].text


def test_the_first_cases_pass_and_each_names_a_changed_golden_value(check):

    assert [result.status for result in check(FIRST).values()] == ["pass"] * 72
    checker, rng = Checker("reference"), np.random.default_rng(0)
    checker.start(Watch())
    for case in select(load([FIRST])):
        ((name, golden),) = case.goldens.items()
        if golden.recipe.source == "any":
            continue
        data = golden.recipe.make().data.copy()
        index = [int(rng.integers(4, n - 4) if n > 30 else rng.integers(n)) for n in data.shape]
        data[tuple(index)] = 7 if data[tuple(index)] > 100 else data[tuple(index)] + 9
        changed = golden._replace(recipe=Recipe.of(Tensor(data, golden.recipe.quant)))
        result = checker(case._replace(goldens={name: changed}))
        assert result.status == "fail" and f"at {index}" in text.describe(result.outputs[0])


def test_a_failure_block_and_its_rerun_line(cli, write):
    write(ADD + "cases:\n  - name: '[red]a b[/x]'\n    golden: [11, $b]\n    matrix: {b: [22, 25]}")
    ran = cli("run", "--tolerance", "abs=0.5")
    assert (
        "FAIL case::[red]a b[/x][b=25]  specs/case.yaml:4\n  1 of 2 differ   max 3 at [1]: got 22, want 25"
        in ran.output
    )
    assert "\x1b" not in ran.output
    assert cli(*shlex.split(re.search("rerun: vxcheck (.*)", ran.output)[1])).report["summary"] == {"fail": 1}


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_colour_and_a_bar_unless_it_declines(write, tmp_path, no_color):
    write(ADD + 'golden: [11, 22]\ncases: [{name: "a\\e[31m"}, {name: b}]')
    write("import time\ndef Add(a, b): time.sleep(0.25); return a - b", "k.py")
    ours, theirs = pty.openpty()
    environment = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run(
        [sys.executable, "-m", "vxcheck", "run", "-e", "python:k.py"], cwd=tmp_path, stdout=theirs, env=environment
    )
    shown = os.read(ours, 1 << 16).decode()
    assert "case::a\\x1b[31m" in shown
    assert ("\x1b" in shown, "/2" in shown) == (not no_color, not no_color)


def test_help_loads_no_numpy():
    code = "import sys, vxcheck.cli as c; c.vxcheck(standalone_mode=False); assert 'numpy' not in sys.modules"
    for words in (["--help"], ["run", "--help"]):
        subprocess.run([sys.executable, "-c", code, *words], check=True, capture_output=True)


def test_a_closed_pipe_or_a_full_disk_gives_one_line(cli, write, tmp_path):
    write(ADD + "golden: [11, 22]")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "vxcheck", "run"], cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert cli("run", "--json", "r.json").code == 0
    ran = cli("run", "--json", "r.json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert ran.code == 2 and "r.json: cannot write" in ran.output
    assert not (tmp_path / "r.json").exists() and not list(tmp_path.glob(".*.part"))


def test_tolerances_survive_the_command_line():
    text = "abs=1e-05,steps=2,wrap=true,outliers.fraction=0.01,outliers.abs=3"
    assert str(tolerance.parse(text)) == text


def test_ops_and_engines_are_listed(cli):
    assert "timvx.Div" in cli("ops").output and "onnxruntime" in cli("engines").output
    assert "nearest_mode" in cli("ops", "Resize").output
    assert "did you mean 'Resize'?" in cli("ops", "resize").output
