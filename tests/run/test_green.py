"""A run that exits 0 has checked everything, and no run loses a file."""

import json
import os
import subprocess
import sys
import time
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner

from vxcheck.cli import vxcheck
from vxcheck.errors import Where
from vxcheck.naming import safe_name
from vxcheck.reports import files, github, merge, text
from vxcheck.reports.terminal import Terminal
from vxcheck.runner import known
from vxcheck.runner.excuse import expect_failure
from vxcheck.verdict.result import Element, Finding, Report, Result, Stats

NEG = "op: Neg\nmatrix: {n: [8, 9]}\ninputs: [{shape: [$n], iota: {start: 1}}]\ngolden: reference\n"
FIXED = "op: Neg\nmatrix: {n: [1, 2]}\nname: $n\ninputs: [{file: x.npy}]\ngolden: [-1]\n"
REPORTS = {"json": "r.json", "junit": "r.xml", "html": "r.html", "markdown": "r.md"}
EVERY_REPORT = [word for name, path in REPORTS.items() for word in (f"--{name}", path)]


@pytest.fixture
def here(tmp_path, monkeypatch, write):
    """Run a command in this process, beside a spec that passes. Returns its exit code and output."""
    monkeypatch.chdir(tmp_path)
    write(FIXED)
    np.save("specs/x.npy", np.float32([1]))

    def run(*words):
        ran = CliRunner().invoke(vxcheck, words, catch_exceptions=False)
        return ran.exit_code, ran.output

    return run


@pytest.fixture
def neg(write, check):
    return lambda body, spec=NEG: check(spec, f"python:{write(f'def Neg(x): {body}', 'k.py')}")["case[n=9]"]


def shows_green(path):
    return (
        "2 pass" in (content := path.read_text())
        or '"pass"}' in content
        or 'tests="2"' in content
        or "case::" in content
    )


@pytest.mark.parametrize(
    "words",
    [
        "run --tolerance bogus",
        "run --bogus",
        "run -j 0",
        "run nothing",
        "rnu",
        "diff",
        "fuzz --cases x",
        "report no.json",
    ],
)
def test_no_old_report_outlives_a_command_that_cannot_start(here, tmp_path, words):
    assert here("run", *EVERY_REPORT)[0] == 0 and all(shows_green(tmp_path / path) for path in REPORTS.values())
    assert here(*words.split(), *EVERY_REPORT)[0] == 2
    assert not any(shows_green(tmp_path / path) for path in REPORTS.values())
    assert merge.read("r.json").exit_code == 2 and ElementTree.parse("r.xml").getroot().get("errors") == "1"


def test_no_old_report_outlives_a_kill(here, write, tmp_path):
    here("run", "--json", "r.json")
    write("import time\ndef Neg(x): open('began', 'w'); time.sleep(300)", "k.py")
    run = subprocess.Popen([sys.executable, "-m", "vxcheck", "run", "-e", "python:k.py", "--json=r.json"])
    while not (tmp_path / "began").exists() and run.poll() is None:
        time.sleep(0.02)
    run.kill()
    run.wait()
    assert merge.read("r.json").errors == [files.UNFINISHED]


def test_a_failed_write_leaves_no_green_report(here, tmp_path, monkeypatch):
    here("run", *EVERY_REPORT)
    replace = os.replace
    monkeypatch.setattr(os, "replace", lambda a, b: replace(a, b) if b.suffix != ".html" else open("/no/such/place"))  # noqa: SIM115
    for _ in ("as the old one is marked", "at the end"):
        assert here("run", *EVERY_REPORT)[0] == 2
        assert not (tmp_path / "r.html").exists() and merge.read("r.json").exit_code == 2


@pytest.mark.parametrize(
    "words",
    [
        "run --html kernel.cpp",
        "run --json notes.json",
        "run --markdown README.md",
        "run --html 1.json",
        "diff specs specs --json specs/x.npy",
        "report --json 1.json 2.json",
        "report 2.json --json 1.json",
        "report --json whole.json 1.json 2.json",
        "report 1.json 2.json --baseline whole.json --json whole.json",
    ],
)
def test_a_report_replaces_only_an_earlier_one_that_is_no_input(here, write, tmp_path, words):
    for name, content in {"kernel.cpp": "int x;", "notes.json": '{"vxcheck": 1}', "README.md": "## vxcheck"}.items():
        write(content, name)
    for options in ("--shard 1/2 --json 1.json", "--shard 2/2 --json 2.json", "--json whole.json"):
        here("run", *options.split())
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    code, output = here(*words.split())
    assert code == 2 and "would overwrite" in output
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before
    assert [here("report", "--json", "all.json", "1.json", "2.json")[0] for _ in range(2)] == [0, 0]


def test_the_step_summary_is_appended_to(here, write, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary := write("earlier\n", "summary")))
    assert here("run", "--markdown", "summary")[0] == here("run", "--markdown", str(summary))[0] == 0
    assert [line for line in summary.read_text().splitlines() if line[:1] not in "|"] == [
        "earlier",
        *["## vxcheck: 2 pass"] * 2,
    ]


@pytest.mark.parametrize(
    ("spec", "data", "options", "problem"),
    [
        (FIXED, 1, "--timeout 5", ""),
        ("# A comment.\n" + FIXED, 1, "", ""),
        (FIXED, 1.0000001, "", "other inputs"),
        (FIXED + "tolerance: {abs: 9}", 1, "", "other inputs, goldens or tolerances"),
        (FIXED + "xfail: why", 1, "", "other inputs"),
        (FIXED, 1, "--tolerance abs=9", "with --tolerance"),
        (FIXED, 1, "--profile cuda", "another profile"),
    ],
)
def test_shards_must_have_run_alike(here, write, tmp_path, spec, data, options, problem):
    here("run", "--shard", "1/2", "--json", "1.json")
    write(spec, "elsewhere/case.yaml")
    np.save("elsewhere/x.npy", np.float32([data]))
    here("run", "elsewhere", "--shard", "2/2", "--json", "2.json", *options.split())
    code, output = here("report", "1.json", "2.json")
    assert code == (2 if problem else 0) and problem in output


@pytest.mark.parametrize(
    ("was", "now", "code"),
    [
        ("pass", "pass", 0),
        ("fail", "pass", 0),
        ("xfail", "xfail", 0),
        ("unsupported", "skip", 0),
        ("pass", "xfail", 1),
        ("pass", "unsupported", 1),
        ("pass", "inconclusive", 1),
        ("pass", None, 1),
        ("xfail", "skip", 1),
        ("fail", None, 1),
    ],
)
def test_the_baseline_sets_the_exit_code(here, was, now, code):
    for path, status in (("old.json", was), ("new.json", now)):
        results = [Result(id, "Neg", "e", each) for id, each in (("steady", "pass"), ("case", status)) if each]
        files.write(Report(results), {"json": path})
    assert here("report", "new.json", "--baseline", "old.json", "--json", "r.json")[0] == code
    assert here("report", "r.json")[0] == code


def test_an_empty_baseline_is_refused(here):
    here("run", "--json", "new.json")
    here("run", "--bogus", "--json", "old.json")
    assert here("report", "new.json", "--baseline", "old.json")[0] == 2


SLIGHT = "y = -x; y[8:] *= 1.001; return y"


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        (SLIGHT, "xfail", ""),
        (SLIGHT.replace("1.001", "1.0015"), "xfail", ""),
        (SLIGHT.replace("1.001", "1.01"), "fail", "max_error was 0.009, and is 0.09"),
        (SLIGHT.replace("8:", "5:"), "fail", "wrong was 1, and is 4"),
        (SLIGHT.replace("1.001", "float('nan')"), "fail", "nonfinite was 0"),
        ("return None", "fail", "instead of 'missing'"),
        ("return -x[1:]", "fail", "instead of 'shape'"),
        ("y = -x; x[0] = 0; return y", "fail", "instead of 'input_modified'"),
    ],
)
def test_a_known_failure_excuses_only_what_it_saw(neg, tmp_path, body, status, reason):
    known.write(path := str(tmp_path / "known.yaml"), [neg(SLIGHT)], known.KnownFailures())
    result = known.KnownFailures(path).apply(neg(body))
    assert result.status == status and reason in result.reason


@pytest.mark.parametrize(("count", "status"), [(2, "xfail"), (4, "xfail"), (5, "fail")])
def test_a_known_failure_bounds_how_much_is_unwritten(tmp_path, count, status):
    def result(wrong, error):
        stats = Stats(passed=False, compared=9, mismatched=wrong, max_abs=error)
        return Result("a", "Neg", "e", "fail", [stats], [Finding("unwritten", "some")])

    known.write(path := str(tmp_path / "known.yaml"), [result(2, 1.0)], known.KnownFailures())
    assert known.KnownFailures(path).apply(result(count, 1e30)).status == status


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [("k.h", "#define N 1\n", 2), ("k.md", "# Notes\n", 2), ("k.yaml", "# None yet.\n", 0), ("known", "", 0)],
)
def test_known_failures_replace_no_other_file(here, write, name, content, code):
    path = write(content, name)
    assert [here("run", "--write-known-failures", name)[0] for _ in range(2)] == [code, code]
    assert (path.read_text() == content) == bool(code)


def test_known_failures_of_the_first_release_open_and_are_completed(neg, write):
    modifies = "y = -x; x[0] = 0; return y"
    for body, reason, expect in (
        (SLIGHT, "why", "values"),
        (modifies, neg(modifies).findings[0].text, "input_modified"),
    ):
        result = neg(body)
        entry = {"reason": reason, "expect": "fail", "cases": [result.id]}
        old = known.KnownFailures(path := str(write(json.dumps({result.engine: [entry]}), "known.yaml")))
        assert old.apply(neg("return None")).status == "fail" and old.apply(result).status == "xfail"
        known.write(path, [result], old)
        (new,) = known.KnownFailures(path).entries
        assert (new.expect, new.reason, new.seen.wrong) == (expect, reason, body == SLIGHT)


@pytest.mark.parametrize(
    ("reason", "excused"),
    [
        ("off by one ULP", {"tail", "rejected"}),
        ("missing a bias", {"tail", "rejected"}),
        ("crashes on odd widths", {"crash"}),
        ("overrun, timeout: the tail loop", {"overrun", "timeout"}),
        ("missing: no second output", {"missing"}),
    ],
)
def test_xfail_excuses_wrong_answers_or_what_it_names(reason, excused):
    results = {
        kind: Result("", "", "", "fail", findings=[Finding(kind, "")])
        for kind in ("tail", "rejected", "overrun", "missing")
    }
    results |= {status: Result("", "", "", status) for status in ("crash", "timeout", "error")}
    assert {kind for kind, result in results.items() if expect_failure(result, reason).status == "xfail"} == excused


@pytest.mark.parametrize(("own", "other", "status"), [(0, 0, "pass"), (1.5e-5, 0, "fail"), (1.6e-5, 1.5e-5, "pass")])
def test_another_engines_goldens_keep_the_test_of_the_whole_tensor(check, write, own, other, status):
    kernel = "def MatMul(a, b): return (a.astype(float) @ b + {}).astype(a.dtype)"
    inputs = "[{shape: [48, 500], random: normal}, {shape: [500, 48], random: normal}]"
    spec = f"op: MatMul\ninputs: {inputs}\ngolden: reference"
    engine, against = (f"python:{write(kernel.format(bias), name)}" for bias, name in ((own, "k.py"), (other, "o.py")))
    result = check(spec, engine, against=against)["case"]
    assert (result.status, result.outputs[0].mismatched) == (status, 0)


def test_inconclusive_is_never_green(here, tmp_path):
    why = "zeros would pass; shorten the sum"
    report = Report([Result("f::a", "Add", "e", "pass"), Result("f::b", "Add", "e", "inconclusive", reason=why)])
    files.write(report, {"json": "first.json"})
    code, output = here("report", "first.json", *EVERY_REPORT)
    assert code == 3 and f"INCONCLUSIVE f::b\n  {why}" in output
    assert next(ElementTree.parse("r.xml").iter("error")).attrib == {
        "type": "inconclusive",
        "message": f"inconclusive: {why}",
    }
    assert "### INCONCLUSIVE" in (tmp_path / "r.md").read_text() and why in (tmp_path / "r.html").read_text()


def test_a_variation_that_no_case_took_is_not_green():
    results = [Result("a", "Add", "e", "pass", varied=("strides",))]
    assert Report(results, {"e": ""}, vary=["strides"]).exit_code == 0
    report = Report(results, {"e": ""}, vary=["strides", "in-place"])
    assert (report.exit_code, report.trouble) == (3, "e took no case with --vary in-place")


def test_reports_record_the_profile(here, tmp_path):
    assert "held to the profile cuda" in here("run", "--profile", "cuda", *EVERY_REPORT)[1]
    assert merge.read("r.json").profiles["reference"]["content"]["rules"]
    assert all("cuda" in (tmp_path / path).read_text() for path in REPORTS.values())


def test_no_name_is_a_workflow_command(cli, tmp_path):
    names = ["::error::x", "  ::add-mask::x", "a##[error]b", "##vso[task.complete]"]
    results = [Result(name, name, "e", "fail", reason=name, log=name) for name in names]
    files.write(Report(results, notes=names), {"json": str(tmp_path / "first.json")})
    output = cli("report", "first.json", "-v").output
    assert "add-mask" in output and "##[" not in output and "##vso[" not in output
    assert not any(line.lstrip().startswith("::") for line in output.splitlines())


@pytest.mark.parametrize(("count", "last"), [(10, "message 9"), (25, "16 more")])
def test_github_gets_ten_annotations(monkeypatch, capsys, count, last):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    github.annotate(((Where("a.yaml", 1), "case", f"message {index}") for index in range(count)), count)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 10 and last in lines[-1]


def test_the_terminal_shows_only_what_needs_attention(capsys):
    results = [
        Result(f"f::c{i}", f"Op{i}", "e", "fail" if i == 7 else "pass", file="f.yaml", line=1) for i in range(354)
    ]
    terminal = Terminal(Report(results, {"e": ""}))
    for result in results:
        terminal.add(result)
    terminal.finish()
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) < 12 and [line.split()[0] for line in lines if line.startswith("Op")] == ["Op7"]
    assert lines[-2].startswith("next step: ") and lines[-1].startswith("353 pass, 1 fail")


def test_numbers_are_told_apart_and_nan_is_not_zero():
    assert text.pair(Element([0], 1.0000002, 0.9, 0.8, 1.0000001)) == "got 1.0000002, want 0.9 (0.8 to 1.0000001)"
    stats = Stats(passed=False, compared=2, mismatched=1, differing=1, worst=[Element([1], float("nan"), 2.0)])
    assert text.describe(stats) == "1 of 2 differ   not finite at [1]: got nan, want 2"


def test_safe_names_differ_and_suit_windows():
    texts = ["con", "CON", "nul.txt", "com1", "a.", "a", "A", "a:b", "a?b", "", "..", "x" * 79 + ".y"]
    names = [safe_name(each).lower() for each in texts]
    assert len(set(names)) == len(texts) and names[5] == "a"
    assert not any(name.split(".")[0] in ("con", "nul", "com1", "") or name.endswith(".") for name in names)


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ("--dtype float16,int8", "half"),
        ("--attr strides=1", "plain half relu"),
        ("--attr strides=[2,1]", "strided relu"),
        ("--attr strides=1,[2,1] --attr group=1 --dtype float32", "plain strided relu"),
        ("--attr group=2", "relu"),
    ],
)
def test_filters(here, write, options, names):
    x = "{shape: [1, 1, 2, 2], fill: 1}"
    half = x.replace("{", "{dtype: float16, ")
    cases = f"{{name: plain}}, {{name: strided, attrs: {{strides: [2, 1]}}}}, {{name: half, inputs: [{half}, {half}]}}"
    write(f"op: Conv\ninputs: [{x}, {x}]\ngolden: any\ncases: [{cases}, {{name: relu, op: Relu, inputs: [[1]]}}]")
    here("run", "--json", "r.json", *options.split())
    assert [result.id.removeprefix("case::") for result in merge.read("r.json").results] == names.split()
    assert "did you mean 'strides'" in here("run", "--attr", "stride=1")[1]


def test_pytest_fails_an_inconclusive_case_and_an_engine_that_checked_nothing(write, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", raising=False)

    def pytest_says(*engines):
        options = [f"--vxcheck-engine=python:{name}.py" for name in engines]
        command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "specs", *options]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout

    write("def Neg(x): return -x\ndef ReduceSum(x): return x.sum(keepdims=True, dtype=float).astype(x.dtype)", "k.py")
    write("", "idle.py")
    write(NEG)
    assert pytest_says("k", "idle")[0] == pytest.ExitCode.NO_TESTS_COLLECTED
    write("op: ReduceSum\ninputs: [[1e9, 1, -1e9]]\ngolden: reference")
    code, output = pytest_says("k")
    assert code == 1 and "INCONCLUSIVE" in output
