"""Long-lived worker processes. A crash or a hang costs one item, and no process outlives the pool."""

from __future__ import annotations

import contextlib
import fcntl
import itertools
import os
import pickle
import resource
import select
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from vxcheck.engines.signals import describe_exit
from vxcheck.errors import InputError
from vxcheck.runner import worker
from vxcheck.runner.task import Lost, Task
from vxcheck.runner.worker import CLOCK, LENGTH, Channels
from vxcheck.tensor.tiles import cores

T = TypeVar("T")
_TICK = 0.05
_BATCH_SECONDS = 0.04
_START_SECONDS = 120
_LOG_LIMIT = 16 << 20


def _scratch_file() -> int:
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def _readable(descriptors: Iterable[int], seconds: float) -> set[int]:
    # select() takes no descriptor past 1023, which a machine with many cores reaches.
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return {descriptor for descriptor, _ in poll.poll(seconds * 1000)}


class _Worker:
    """The parent's side of one process."""

    def __init__(self, pool: Workers, others: Iterable[_Worker]) -> None:
        (requests, self.requests), (self.answers, answers), (self.bell, bell), (lifeline, self.lifeline) = (
            os.pipe() for _ in range(4)
        )
        self.log, self.clock = _scratch_file(), _scratch_file()
        fcntl.fcntl(self.log, fcntl.F_SETFL, os.O_APPEND)
        os.ftruncate(self.clock, CLOCK.size)
        os.set_blocking(self.answers, False)
        channels = Channels(requests, answers, bell, self.log, self.clock, lifeline)
        self.pid = self._fork(channels, pool.threads, others) if pool.fork else self._spawn(channels, pool)
        for descriptor in (requests, answers, bell, lifeline):
            os.close(descriptor)
        self.buffer = bytearray()
        self.pending: deque[Any] = deque()
        self.started = self.idle = False
        self.batch_size = 1
        self.sent_at = time.monotonic()
        self.exit: int | None = None
        self.scratch = tempfile.mkdtemp(prefix="vxcheck-")
        self.send((pool.task, self.scratch, pool.timeout))

    def _fork(self, channels: Channels, threads: int, others: Iterable[_Worker]) -> int:
        if pid := os.fork():
            return pid
        try:
            for each in (self, *others):
                for descriptor in (each.requests, each.answers, each.bell, each.lifeline):
                    os.close(descriptor)
            worker.serve(channels, threads)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    @staticmethod
    def _spawn(channels: Channels, pool: Workers) -> int:
        for descriptor in channels:
            os.set_inheritable(descriptor, True)
        command = [sys.executable, "-P", "-m", "vxcheck.runner.worker", str(pool.threads), *map(str, channels)]
        pid = os.posix_spawn(sys.executable, command, pool.environment)
        for descriptor in channels:
            os.set_inheritable(descriptor, False)
        return pid

    def send(self, message: Any) -> None:
        # A dead worker is noticed, and its items dealt with, on the next round.
        with contextlib.suppress(BrokenPipeError), open(self.requests, "wb", closefd=False) as stream:
            worker.send(stream, message)

    def give(self, items: Iterator[Any]) -> None:
        """Batches grow while they are quick, so that small cases share the cost of a round trip."""
        elapsed = time.monotonic() - self.sent_at
        self.batch_size = max(1, min(self.batch_size * 2, int(self.batch_size * _BATCH_SECONDS / elapsed), 256))
        if batch := list(itertools.islice(items, self.batch_size)):
            self.pending.extend(batch)
            self.idle, self.sent_at = False, time.monotonic()
            self.send(batch)

    def receive(self) -> Iterator[Any]:
        with contextlib.suppress(BlockingIOError):
            while chunk := os.read(self.answers, 1 << 20):
                self.buffer += chunk
                if len(chunk) >= 1 << 15:
                    # A large answer is under way.
                    _readable([self.answers], 0.002)
        while len(self.buffer) >= LENGTH.size:
            end = LENGTH.size + LENGTH.unpack_from(self.buffer)[0]
            if len(self.buffer) < end:
                return
            fine, answer = pickle.loads(self.buffer[LENGTH.size : end])
            del self.buffer[:end]
            if not fine:
                raise answer
            yield answer

    def in_engine(self) -> tuple[float, int]:
        """Since when, or 0, and for which of the pending items."""
        return CLOCK.unpack(os.pread(self.clock, CLOCK.size, 0))

    def has_exited(self) -> bool:
        if self.exit is None and (reaped := os.waitpid(self.pid, os.WNOHANG))[0]:
            self.exit = os.waitstatus_to_exitcode(reaped[1])
        return self.exit is not None

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        if self.exit is None:
            # It may not have made its own group yet.
            os.kill(self.pid, signal.SIGKILL)
            self.exit = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])

    def close(self) -> None:
        self.kill()
        for descriptor in (self.requests, self.answers, self.bell, self.lifeline, self.log, self.clock):
            os.close(descriptor)
        shutil.rmtree(self.scratch, ignore_errors=True)


class Workers:
    """Use it in a `with` block. `fork` starts quicker, and is safe only in a process that holds no engine."""

    def __init__(self, task: Task, jobs: int, timeout: float | None, fork: bool = False, threads: int = 0) -> None:
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self.task, self.timeout = task, timeout
        self.jobs = jobs if descriptors < 0 else max(1, min(jobs, descriptors // 8 - 4))
        # Taken now, since an engine that is loaded later may change both.
        self.environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        self.threads = threads or max(1, cores() // jobs)
        self.fork = fork and sys.platform == "linux" and threading.current_thread() is threading.main_thread()
        self.greeting: Any = None
        """What the task's `start` returned."""
        self._workers: list[_Worker] = []

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, *exception: object) -> None:
        while self._workers:
            self._workers.pop().close()

    def fill(self) -> None:
        """Start the workers that are missing. Call it early to let engines load during other work."""
        while len(self._workers) < self.jobs:
            self._workers.append(_Worker(self, self._workers))

    def map(self, items: Iterable[T]) -> Iterator[tuple[T, Any]]:
        """Each item with its answer or a `Lost`, as they finish. Read it to its end before the next `map`."""
        fresh, returned = iter(items), deque[T]()

        def waiting() -> Iterator[T]:
            while returned:
                yield returned.popleft()
            yield from itertools.islice(fresh, 256)

        try:
            while True:
                returned.extend(itertools.islice(fresh, 0 if returned else 1))
                if not returned and not any(each.pending for each in self._workers):
                    return
                if returned:
                    self.fill()
                for each in self._workers:
                    if each.idle:
                        each.give(waiting())
                rung = _readable([each.bell for each in self._workers], _TICK)
                for each in list(self._workers):
                    yield from self._attend(each, each.bell in rung, returned)
        except KeyboardInterrupt:
            for each in self._workers:
                each.kill()
                yield from self._answers(each)
            raise

    def _answers(self, each: _Worker) -> Iterator[tuple[Any, Any]]:
        for answer in each.receive():
            if each.started:
                yield each.pending.popleft(), answer
            else:
                each.started, self.greeting = True, answer

    def _attend(self, each: _Worker, rung: bool, returned: deque[Any]) -> Iterator[tuple[Any, Any]]:
        if rung:
            each.idle = bool(os.read(each.bell, 1))
        since = each.in_engine()[0] if each.started else each.sent_at
        limit = self.timeout if each.started or not self.timeout else max(self.timeout, _START_SECONDS)
        hung = bool(since and limit and time.monotonic() - since > limit)
        dead = each.has_exited()
        if hung:
            each.kill()
        elif os.fstat(each.log).st_size > _LOG_LIMIT:
            os.ftruncate(each.log, 0)
        yield from self._answers(each)
        if not hung and not dead:
            return
        (in_engine, position), log = each.in_engine(), worker.take_log(each.log)
        self._workers.remove(each)
        each.close()
        reason = f"no answer in {limit:g} s" if hung else describe_exit(each.exit or 0)
        if not each.started:
            raise InputError(f"the engine did not load: {reason}; fix it, or try --in-process\n{log}".rstrip())
        # The slow call may have returned just before the kill; the next item is not to blame for it.
        if each.pending and not (hung and in_engine != since):
            lost = Lost("timeout" if hung else "crash", reason, log)
            if not in_engine and not hung:
                lost = Lost("error", f"{reason}, outside the kernel: too little memory, or memory that it damaged", log)
            yield each.pending[position], lost
            del each.pending[position]
        returned.extendleft(reversed(each.pending))
