"""Fixtures that run vxcheck as a user does."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest

import vxcheck  # noqa: F401  (turns engines' telemetry off before any test imports them)

ROOT = Path(__file__).parent.parent


class Ran(NamedTuple):
    code: int
    output: str
    report: dict | None

    @property
    def results(self):
        """By case name: the id without its file."""
        return {result["id"].split("::")[-1]: result for result in self.report["results"]}

    @property
    def statuses(self):
        return {name: result["status"] for name, result in self.results.items()}


@pytest.fixture(autouse=True)
def _own_environment(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)


@pytest.fixture
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cli(tmp_path):
    """Run a command in its own process, in `tmp_path`. Commands that have `--json` get it."""

    def run(*arguments, **options):
        report = tmp_path / ".report.json"
        report.unlink(missing_ok=True)
        words = [str(argument) for argument in arguments]
        if words[0] in ("run", "diff", "fuzz", "report") and "--json" not in words:
            words += ["--json", str(report)]
        done = subprocess.run(
            [sys.executable, "-m", "vxcheck", *words],
            **{"cwd": tmp_path, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "timeout": 300} | options,
        )
        output = done.stdout.decode()
        assert "Traceback" not in "".join(line for line in output.splitlines() if not line.startswith("  | ")), output
        return Ran(done.returncode, output, json.loads(report.read_text()) if report.exists() else None)

    return run


@pytest.fixture
def write(tmp_path):
    """Write a text file under `tmp_path`, by default specs/case.yaml."""

    def write_file(text, name="specs/case.yaml"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    return write_file


@pytest.fixture
def check(write):
    """Check a spec's text, or a path, in this process. Returns the results by case name."""
    from vxcheck.runner import save
    from vxcheck.runner.check import Checker, Options
    from vxcheck.runner.task import Watch
    from vxcheck.spec.load import load
    from vxcheck.spec.select import select

    def check_spec(spec, engine="reference", **options):
        cases = select(load([write(spec) if isinstance(spec, str) else spec]))
        tree = save.begin(options["save"], cases) if "save" in options else None
        checker = Checker(engine, Options(**options, tree=tree))
        checker.start(Watch())
        unique = len({case.name for case in cases}) == len(cases)
        return {case.name if unique else case.id: checker(case) for case in cases}

    return check_spec


@pytest.fixture
def corpus():
    """The folder of outside cases beside the checkout, where there is one."""
    folder = ROOT.parent / "shared" / "corpus"
    if not folder.is_dir():
        pytest.skip("no corpus beside the checkout")
    return folder
