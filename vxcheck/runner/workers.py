"""Long-lived worker processes. A crash or a hang costs one item, and no process outlives the pool."""

from __future__ import annotations

import contextlib
import itertools
import mmap
import os
import pickle
import shutil
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar, cast

from vxcheck.engines.signals import describe_exit
from vxcheck.errors import InputError
from vxcheck.runner import system, worker
from vxcheck.runner.task import Lost, Task
from vxcheck.runner.worker import CLOCK, LENGTH, Channels
from vxcheck.tensor.tiles import cores

T = TypeVar("T")
_TICK = 0.05
_BATCH_SECONDS = 0.08
_START_SECONDS = 120
_LOG_LIMIT = 16 << 20
_REMEMBERED = 2000


def _scratch_file() -> int:
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def _overdue(since: float, limit: float | None) -> bool:
    return bool(since and limit and time.monotonic() - since > limit)


class _Worker:
    """The parent's side of one process."""

    def __init__(self, pool: Workers, others: Iterable[_Worker]) -> None:
        (requests, self.requests), (self.answers, answers), (self.bell, bell), (lifeline, self.lifeline) = (
            system.pipe() for _ in range(4)
        )
        self.log, self.clock = _scratch_file(), _scratch_file()
        os.ftruncate(self.clock, CLOCK.size)
        self.mapped_clock = mmap.mmap(self.clock, CLOCK.size)
        channels = Channels(requests, answers, bell, self.log, self.clock, lifeline)
        if pool.fork:
            ours = [end for w in (self, *others) for end in (w.requests, w.answers, w.bell, w.lifeline)]
            self.process = system.fork(lambda: worker.serve(channels, pool.threads), ours)
        else:
            command = [sys.executable, "-P", "-m", "vxcheck.runner.worker", str(pool.threads)]
            self.process = system.spawn(command, channels, self.log, pool.environment)
        for descriptor in (requests, answers, bell, lifeline):
            os.close(descriptor)
        self.buffer = bytearray()
        self.pending: deque[Any] = deque()
        self.started = self.idle = self.waited_for = False
        self.batch_size = 1
        self.sent_at = time.monotonic()
        self.done: deque[Any] = deque(maxlen=_REMEMBERED)
        self.scratch = tempfile.mkdtemp(prefix="vxcheck-")
        self.send((pool.task, self.scratch, pool.timeout))

    def send(self, message: Any) -> None:
        # A dead worker is noticed, and its items dealt with, on the next round.
        with contextlib.suppress(OSError), open(self.requests, "wb", closefd=False) as stream:
            worker.send(stream, message)

    def give(self, items: Iterator[Any]) -> None:
        """Batches grow while they are quick, so that small cases share the cost of a round trip."""
        elapsed = time.monotonic() - self.sent_at
        self.batch_size = max(
            1, min(self.batch_size * 2, int(self.batch_size * _BATCH_SECONDS / max(elapsed, 1e-4)), 256)
        )
        if batch := list(itertools.islice(items, self.batch_size)):
            self.pending.extend(batch)
            self.idle, self.sent_at = False, time.monotonic()
            self.send(batch)

    def drain(self) -> None:
        while chunk := system.read_ready(self.answers):
            self.buffer += chunk
            if len(chunk) >= 1 << 15:
                # A large answer is under way.
                system.readable([self.answers], 0.002)

    def receive(self) -> Iterator[Any]:
        self.drain()
        while len(self.buffer) >= LENGTH.size:
            end = LENGTH.size + LENGTH.unpack_from(self.buffer)[0]
            if len(self.buffer) < end:
                return
            fine, answer = pickle.loads(self.buffer[LENGTH.size : end])
            del self.buffer[:end]
            if not fine:
                raise answer
            yield answer

    def in_engine(self) -> tuple[float, int, bytes]:
        """The fields of `CLOCK`."""
        return CLOCK.unpack(self.mapped_clock)

    def close(self) -> None:
        self.process.kill()
        self.mapped_clock.close()
        for descriptor in (self.requests, self.answers, self.bell, self.lifeline, self.log, self.clock):
            os.close(descriptor)
        shutil.rmtree(self.scratch, ignore_errors=True)


class Workers:
    """Use it in a `with` block. `fork` starts quicker, and is safe only in a process that holds no engine."""

    def __init__(self, task: Task, jobs: int, timeout: float | None, fork: bool = False, threads: int = 0) -> None:
        self.task, self.timeout, self.jobs = task, timeout, min(jobs, system.most_workers())
        # Taken now, since an engine that is loaded later may change both.
        self.environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        self.threads = threads or max(1, cores() // jobs)
        self.fork = fork and sys.platform == "linux" and threading.current_thread() is threading.main_thread()
        # An engine in this process could have changed its floating-point environment, and so the reference.
        self._starts_ahead = fork and self.jobs == 1 < cores() and hasattr(task, "head_start")
        self.greeting: Any = None
        """What the task's `start` returned."""
        self.earlier: Sequence[Any] = ()
        """The items that a worker had done before the one that `map` has just given."""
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
                rung = system.readable([each.bell for each in self._workers], _TICK)
                if returned and not rung and self._starts_ahead and not self._workers[0].waited_for:
                    self._give_head_start(self._workers[0], returned[0])
                for each in list(self._workers):
                    yield from self._attend(each, each.bell in rung, returned)
        except KeyboardInterrupt:
            for each in self._workers:
                each.process.kill()
                yield from self._answers(each)
            raise

    def _give_head_start(self, each: _Worker, item: Any) -> None:
        each.waited_for = True
        if not each.started:
            with contextlib.closing(cast(Any, self.task).head_start(item, each.scratch)) as steps:
                while not system.readable([each.bell], 0) and next(steps, False):
                    pass

    def settle(self) -> None:
        """Between two answers of `map`, wait until no worker is using the engine."""
        for each in self._workers:
            while each.pending and not each.idle and each.process.exit() is None:
                if system.readable([each.bell], _TICK) or _overdue(each.in_engine()[0], self.timeout):
                    break
                each.drain()

    def _answers(self, each: _Worker) -> Iterator[tuple[Any, Any]]:
        for answer in each.receive():
            if each.started:
                self.earlier = each.done
                yield (item := each.pending.popleft()), answer
                each.done.append(item)
            else:
                each.started, self.greeting = True, answer

    def _attend(self, each: _Worker, rung: bool, returned: deque[Any]) -> Iterator[tuple[Any, Any]]:
        if rung:
            each.idle = bool(system.read_ready(each.bell))
        since = each.in_engine()[0] if each.started else each.sent_at
        limit = self.timeout if each.started or not self.timeout else max(self.timeout, _START_SECONDS)
        hung, code = _overdue(since, limit), each.process.exit()
        if hung:
            each.process.kill()
        elif os.fstat(each.log).st_size > _LOG_LIMIT:
            worker.clear_log(each.log)
        yield from self._answers(each)
        if not hung and code is None:
            return
        (in_engine, position, doing), log = each.in_engine(), worker.take_log(each.log)
        self._workers.remove(each)
        each.close()
        reason = f"no answer in {limit:g} s" if hung else describe_exit(code or 0)
        if not each.started:
            raise InputError(f"the engine did not load: {reason}; fix it, or try --in-process\n{log}".rstrip())
        # The slow call may have returned just before the kill; the next item is not to blame for it.
        if each.pending and not (hung and in_engine != since):
            lost = Lost("timeout" if hung else "crash", f"{reason} {doing.decode(errors='ignore')}".strip(), log)
            if not in_engine and not hung:
                lost = Lost("error", f"{reason}, outside the kernel: too little memory, or memory that it damaged", log)
            self.earlier = [*each.done, *itertools.islice(each.pending, position)]
            yield each.pending[position], lost
            del each.pending[position]
        returned.extendleft(reversed(each.pending))
