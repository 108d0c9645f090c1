"""The inside of a worker process."""

from __future__ import annotations

import contextlib
import io
import itertools
import mmap
import os
import pickle
import struct
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from vxcheck.errors import InputError
from vxcheck.runner import system
from vxcheck.runner.task import Watch

LENGTH = struct.Struct("<Q")
CLOCK = struct.Struct("<dQ240p")
"""When the running call into the engine began, or 0; for which pending item; and what `Watch.doing` says of it."""
LOG_BYTES = 4000
_GROUP, _GROUP_SECONDS = 128, 0.03
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class Channels(NamedTuple):
    """A worker's file descriptors."""

    requests: int
    answers: int
    bell: int
    """Gets a byte when a batch is done. Answers wake nobody, which saves a context switch for each."""
    log: int
    clock: int
    """A mapped file that holds a `CLOCK`."""
    lifeline: int
    """A pipe that only the parent can write to, so it ends when the parent does."""


def send(stream: BinaryIO, message: Any) -> None:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    stream.write(LENGTH.pack(len(body)) + body)
    stream.flush()


def take_log(log: int) -> str:
    """The end of what was printed, which is then forgotten."""
    size = os.lseek(log, 0, os.SEEK_END)
    if not size:
        return ""
    os.lseek(log, max(size - LOG_BYTES, 0), os.SEEK_SET)
    tail = os.read(log, LOG_BYTES)
    clear_log(log)
    return ("..." if size > LOG_BYTES else "") + tail.decode(errors="replace")


def clear_log(log: int) -> None:
    """Everything that writes to the log shares this descriptor's position."""
    os.ftruncate(log, 0)
    os.lseek(log, 0, os.SEEK_SET)


class _WorkerWatch(Watch):
    isolated = True
    position = 0
    _doing = b""

    def __init__(self, channels: Channels) -> None:
        self.log, self.clock = channels.log, mmap.mmap(channels.clock, CLOCK.size)

    def __enter__(self) -> None:
        self.clock[:] = CLOCK.pack(time.monotonic(), self.position, self._doing)

    def __exit__(self, *exception: object) -> None:
        system.end_if_crashed(exception[1])
        self.clock[:] = bytes(CLOCK.size)

    @contextlib.contextmanager
    def doing(self, what: str) -> Iterator[None]:
        self._doing = what.encode(errors="replace")
        try:
            yield
        finally:
            self._doing = b""

    def printed(self) -> str:
        return take_log(self.log)


def serve(channels: Channels, threads: int) -> None:
    """Receive a task, then answer its start and each item of each batch, until the parent goes."""
    for descriptor in channels:
        os.set_inheritable(descriptor, False)
    system.detach(channels.log)
    _unbuffer_output()
    _limit_threads(threads)
    watch = _WorkerWatch(channels)
    with open(channels.requests, "rb") as requests, open(channels.answers, "wb") as answers:

        def receive() -> Any:
            header = requests.read(LENGTH.size)
            return pickle.loads(requests.read(*LENGTH.unpack(header))) if header else None

        def answer(work: Any, argument: Any) -> None:
            try:
                send(answers, (True, work(argument)))
            except InputError as error:
                send(answers, (False, InputError(error.message, error.where)))

        # The parent removes this folder, which a killed worker could not.
        task, scratch, watch.timeout = receive()
        tempfile.tempdir = watch.scratch = scratch
        system.end_with_parent(channels.lifeline, scratch)
        answer(task.start, watch)
        watch.printed()
        while os.write(channels.bell, b".") and (batch := receive()):
            if getattr(task, "interleaves", False):
                for state in _interleaved(task, iter(batch), watch):
                    answer(task.finish, state)
            else:
                for item in batch:
                    answer(task, item)


def _interleaved(task: Any, items: Iterator[Any], watch: _WorkerWatch) -> Iterator[Any]:
    """The state of each item, once a group of quick ones has taken the first two steps together.

    The reference and an engine evict each other from the processor's caches, so this saves a fifth of the time.
    """
    while True:
        group, deadline = [], time.monotonic() + _GROUP_SECONDS
        for item in itertools.islice(items, _GROUP):
            group.append(task.begin(item))
            if time.monotonic() > deadline:
                break
        if not group:
            return
        deadline += _GROUP_SECONDS
        for watch.position, state in enumerate(group):
            if time.monotonic() < deadline:
                task.advance(state)
        watch.position = 0
        yield from group


def _unbuffer_output() -> None:
    """In C too: a kernel's last output matters most when it crashes."""
    sys.stdout = sys.stderr = io.TextIOWrapper(io.FileIO(1, "w", False), "utf-8", "replace", write_through=True)
    system.unbuffer_c_output()


def _limit_threads(threads: int) -> None:
    for setting in _THREAD_SETTINGS:
        os.environ.setdefault(setting, str(threads))
    if "numpy" in sys.modules:
        from vxcheck.tensor.tiles import blas_threads

        blas_threads(threads)


if __name__ == "__main__":
    with contextlib.suppress(BrokenPipeError):
        serve(Channels(*system.inherited(list(map(int, sys.argv[2:])))), int(sys.argv[1]))
