"""No process outlives a run, and an interrupt loses no result."""

import importlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from waiting import soon

from vxcheck.runner.check import Options
from vxcheck.runner.session import Placement, check_cases
from vxcheck.runner.workers import Workers
from vxcheck.spec.load import load
from vxcheck.verdict.result import Report

SPEC = "op: custom.Op\nattrs: {n: $n}\nmatrix: {n: [0, 1, 2, 3, 4]}\ninputs: [[1]]\ngolden: [1]"
HANGS_WITH_A_CHILD = """
    import os, pathlib, subprocess, time
    def custom_Op(x, n):
        if n == 3:
            child = subprocess.Popen(["sleep", "300"])
            pathlib.Path("draft").write_text(f"{os.getpid()} {child.pid}")
            os.rename("draft", "pids")
            time.sleep(300)
        return x
    """


def gone(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return state[:1] in ("", "Z")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_to_the_parent_ends_every_process(write, tmp_path, number):
    write(SPEC)
    write(HANGS_WITH_A_CHILD, "k.py")
    command = [sys.executable, "-m", "vxcheck", "run", "-e", "python:k.py", "-j", "1", "--json", "r.json"]
    (scratch := tmp_path / "scratch").mkdir()
    # Under nohup, the child would inherit an ignored SIGHUP.
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    run = subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": str(scratch)}
    )
    signal.signal(signal.SIGHUP, inherited)
    assert soon((tmp_path / "pids").exists)
    run.send_signal(number)
    printed = run.communicate(timeout=60)[0]
    assert all(soon(lambda pid=pid: gone(pid)) for pid in (tmp_path / "pids").read_text().split())
    assert not list(scratch.iterdir())
    if number != signal.SIGKILL:
        assert run.returncode == 130 and "3 pass" in printed
        assert json.loads((tmp_path / "r.json").read_text())["summary"] == {"pass": 3}


def test_a_timeout_ends_the_cases_subprocess(cli, write, tmp_path):
    write(SPEC)
    write(HANGS_WITH_A_CHILD, "k.py")
    assert cli("run", "-e", "python:k.py", "--timeout", "2").report["summary"] == {"pass": 4, "timeout": 1}
    assert all(soon(lambda pid=pid: gone(pid)) for pid in (tmp_path / "pids").read_text().split())


def test_spawned_workers_survive_a_crash_and_an_odd_exception(write):
    source = """
        import os
        class Odd(Exception):
            def __init__(self, a, b): pass
        def custom_Op(x, n):
            if n == 1: os.abort()
            if n == 2: raise Odd(1, lambda: 2)
            return x
        """
    results = dict(
        check_cases(load([write(SPEC)]), f"python:{write(source, 'k.py')}", Options(), Placement(2), Report())
    )
    assert [results[i].status for i in range(5)] == ["pass", "crash", "error", "pass", "pass"]


def test_workers_share_the_cores_and_in_process_has_none(cli, write, tmp_path):
    write(SPEC)
    source = """
        import os, threadpoolctl
        def custom_Op(x, n):
            threads = max([pool["num_threads"] for pool in threadpoolctl.threadpool_info()], default=1)
            open("seen", "w").write(f"{threads} {os.getppid()}")
            return x
        """
    write(source, "k.py")
    cli("run", "-e", "python:k.py", "-j", "5")

    threads, parent = map(int, Path(tmp_path, "seen").read_text().split())
    assert threads <= max(1, os.cpu_count() // 5) and parent != os.getpid()
    cli("run", "-e", "python:k.py", "--in-process")
    assert Path(tmp_path, "seen").read_text().split()[1] == str(os.getpid())


class Staged:
    """Takes its stages in groups, as a built-in engine's checker does. Item 70 crashes and item 90 hangs."""

    interleaves = True

    def start(self, watch):
        self.watch = watch

    def begin(self, n):
        return {"n": n, "ran": n % 7 == 1}

    def advance(self, state):
        if not state["ran"]:
            with self.watch:
                if state["n"] == 70:
                    os.kill(os.getpid(), signal.SIGKILL)
                time.sleep(300 * (state["n"] == 90))
        state["ran"] = True

    def finish(self, state):
        self.advance(state)
        return f"{'early' if state['n'] % 7 == 1 else 'done'} {state['n']}"


def test_a_crash_in_a_group_of_cases_is_pinned_on_its_own(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    with Workers(importlib.import_module("test_workers").Staged(), 1, 1) as workers:
        answers = [(n, getattr(answer, "status", answer)) for n, answer in workers.map(range(200))]
    usual = {n: f"early {n}" if n % 7 == 1 else f"done {n}" for n in range(200)}
    assert sorted(answers) == sorted((usual | {70: "crash", 90: "timeout"}).items())
