"""What the benchmarks share."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
VXCHECK = (sys.executable, "-m", "vxcheck")


class Row(NamedTuple):
    """One job, timed for vxcheck and for a peer in the same run."""

    job: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    note: str = ""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak resident size of the largest process."""


def best(work: Callable[[], object], repeat: int = 5, clock: Callable[[], float] = time.perf_counter) -> float:
    """The least time of `repeat` calls."""

    def once() -> float:
        started = clock()
        work()
        return clock() - started

    return min(once() for _ in range(repeat))


# A child's peak counts the size of its parent at the fork, so a small launcher stands between.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - started, usage.ru_maxrss)
"""


def process(command: Sequence[object], repeat: int = 3, codes: Sequence[int] = (0,), cwd: Path | None = None) -> Cost:
    """The quickest of `repeat` runs of a whole process, which must exit with one of `codes`."""
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    costs = []
    for _ in range(repeat):
        launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
        done = subprocess.run(launch, cwd=cwd, env=environment, capture_output=True, text=True, check=True)
        code, seconds, peak = done.stdout.split()
        if int(code) not in codes:
            raise RuntimeError(f"{command} exited with {code}: {done.stderr[-2000:]}")
        costs.append(Cost(float(seconds), int(peak) / (1e6 if sys.platform == "darwin" else 1e3)))
    return min(costs)


def in_turn(commands: Sequence[Sequence[object]], repeat: int, cwd: Path | None = None) -> list[Cost]:
    """The quickest run of each command. They take turns, since a shared machine's speed drifts."""
    rounds = [[process(command, 1, cwd=cwd) for command in commands] for _ in range(repeat)]
    return list(map(min, zip(*rounds)))


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="vxcheck-benchmark-") as folder:
        yield Path(folder)
