"""A real Dask scheduler and two workers, all on loopback."""

import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest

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
