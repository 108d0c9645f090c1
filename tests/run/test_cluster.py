"""A real Dask scheduler and two workers, all on loopback."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from vxcheck.errors import InputError
from vxcheck.runner import cluster as remote
from vxcheck.runner.driver import Options
from vxcheck.spec.load import load

pytest.importorskip("distributed")

SPEC = """
op: Add
cases:
  - name: swept
    matrix: {n: [1, 2, 3, 4, 5, 6, 7, 8], k: [1, 2, 3, 4, 5]}
    inputs: [{shape: [$n], fill: $k}, {shape: [1], random: uniform}]
    golden: reference
  - {name: files, inputs: [{file: x.npy}, [1]], golden: {file: y.npy}}
  - {name: frozen, inputs: [[1], [1]], golden: frozen}
"""
KERNEL = """
    import os, signal, time
    def Add(a, b):
        # On a cluster, this process's parent is the Dask worker. The first to get here takes that worker down.
        if a.size == 5 and "MARK" in os.environ and not os.path.exists(os.environ["MARK"]):
            os.mkdir(os.environ["MARK"])
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(60)
        if a.size == 3 and a[0] == 2:
            os.abort()
        return a + b + (a.size == 7)
    """


@pytest.fixture
def cluster(tmp_path_factory):
    """The workers have a folder of their own, so the specs' relative paths mean nothing to them."""
    home = tmp_path_factory.mktemp("cluster")
    local = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "s.json",
    ]
    environment = os.environ | {"MARK": str(home / "killed")}

    def start(*words):
        command = [sys.executable, "-m", "dask", *words, *local]
        return subprocess.Popen(command, cwd=home, env=environment, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0")]
    try:
        deadline = time.monotonic() + 120
        while not ((home / "s.json").exists() and (home / "s.json").stat().st_size) and time.monotonic() < deadline:
            time.sleep(0.1)
        processes += [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        yield json.loads((home / "s.json").read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_lost_worker_and_a_crash_lose_no_result(cli, write, tmp_path, cluster):
    address, workers = cluster
    write(SPEC)
    write(KERNEL, "k.py")
    np.save(tmp_path / "specs/x.npy", np.float32([1, 2]))
    np.save(tmp_path / "specs/y.npy", np.float32([2, 3]))
    cli("freeze")
    local, remote = (cli("run", "-e", "python:k.py", *where) for where in ([], ["--cluster", address]))
    assert local.report["summary"] == {"pass": 36, "fail": 5, "crash": 1}
    assert [r | {"seconds": 0} for r in remote.report["results"]] == [
        r | {"seconds": 0} for r in local.report["results"]
    ]
    assert sorted(worker.poll() is None for worker in workers) == [False, True]


@pytest.mark.parametrize("pause", [0, 1.5], ids=["running", "with results not yet fetched"])
def test_a_run_ends_when_its_last_worker_has_gone(write, cluster, monkeypatch, pause):
    address, workers = cluster
    engine = f"python:{write('import time' + chr(10) + 'def Add(a, b): time.sleep(0.2); return a + b', 'k.py')}"
    results = remote.check_on_cluster(
        address, load([write(SPEC.partition("  - {name: files")[0])]), engine, Options(), 60, {}
    )
    assert next(results)[1].status == "pass"
    monkeypatch.setattr(remote, "_WAIT_SECONDS", 1)
    time.sleep(pause)
    for worker in workers:
        worker.kill()
    with pytest.raises(InputError, match="no worker for 1 s"):
        list(results)


def test_a_timeout_in_a_batch_is_not_taken_for_a_slow_result(cluster):
    from distributed import Client

    with Client(cluster[0], set_as_default=False) as client:
        future = client.submit(exec, "raise TimeoutError('the disk')")
        with pytest.raises(TimeoutError, match="the disk"):
            remote._wait(client, lambda: remote._fetch(future))


def test_the_documented_commands_listen_only_on_loopback():
    page = (Path(__file__).parents[2] / "docs" / "ci.md").read_text()
    commands = [line for line in page.splitlines() if line.startswith("dask ")]
    assert len(commands) == 2
    assert all("--host 127.0.0.1" in line and "--dashboard-address 127.0.0.1:" in line for line in commands)
