"""The inside of a worker process."""

from __future__ import annotations

import contextlib
import ctypes
import io
import itertools
import mmap
import os
import pickle
import signal
import struct
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from vxcheck.errors import InputError
from vxcheck.runner.task import Watch

LENGTH = struct.Struct("<Q")
CLOCK = struct.Struct("<dQ")
LOG_BYTES = 4000
_GROUP, _GROUP_SECONDS = 32, 0.01
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class Channels(NamedTuple):
    """A worker's file descriptors."""

    requests: int
    answers: int
    bell: int
    """Gets a byte when a batch is done. Answers wake nobody, which saves a context switch for each."""
    log: int
    clock: int
    """A mapped file that holds when the running call into the engine began, or 0, and for which pending item."""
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
    tail = os.pread(log, LOG_BYTES, max(size - LOG_BYTES, 0))
    os.ftruncate(log, 0)
    return ("..." if size > LOG_BYTES else "") + tail.decode(errors="replace")


class _Watch(Watch):
    isolated = True
    position = 0

    def __init__(self, channels: Channels) -> None:
        self.log, self.clock = channels.log, mmap.mmap(channels.clock, CLOCK.size)

    def __enter__(self) -> None:
        self.clock[:] = CLOCK.pack(time.monotonic(), self.position)

    def __exit__(self, *exception: object) -> None:
        self.clock[:] = bytes(CLOCK.size)

    def printed(self) -> str:
        return take_log(self.log)


def serve(channels: Channels, threads: int) -> None:
    """Receive a task, then answer its start and each item of each batch, until the parent goes."""
    _detach(channels)
    _capture_output(channels.log)
    _limit_threads(threads)
    watch = _Watch(channels)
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
        tempfile.tempdir = scratch
        _end_with_parent(channels.lifeline, scratch)
        answer(task.start, watch)
        watch.printed()
        while os.write(channels.bell, b".") and (batch := receive()):
            if getattr(task, "interleaves", False):
                for stages in _interleaved(map(task.stages, batch), watch):
                    answer(lambda rest: next(filter(None, rest)), stages)
            else:
                for item in batch:
                    answer(task, item)


def _interleaved(items: Iterator[Iterator[Any]], watch: _Watch) -> Iterator[Iterator[Any]]:
    """What is left of each item's stages, once a group of quick ones has taken the first two together.

    The reference and an engine evict each other from the processor's caches, so this saves a fifth of the time.
    """
    while True:
        group, deadline = [], time.monotonic() + _GROUP_SECONDS
        for stages in itertools.islice(items, _GROUP):
            group.append(_advanced(stages))
            if time.monotonic() > deadline:
                break
        if not group:
            return
        deadline += _GROUP_SECONDS
        for watch.position, stages in enumerate(group):
            if time.monotonic() < deadline:
                group[watch.position] = _advanced(stages)
        watch.position = 0
        yield from group


def _advanced(stages: Iterator[Any]) -> Iterator[Any]:
    answer = next(stages)
    return stages if answer is None else iter([answer])


def _detach(channels: Channels) -> None:
    # In a group of its own, Ctrl-C reaches only the parent, and one signal ends all that a kernel has started.
    os.setsid()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    for descriptor in channels:
        os.set_inheritable(descriptor, False)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def _end_with_parent(lifeline: int, scratch: str) -> None:
    """End the group and remove its folder, even if the parent is killed outright and the worker hangs in C."""
    quiet = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_WRONLY, 0) for descriptor in (1, 2)]
    watchdog = ["sh", "-c", 'read line; rm -rf -- "$0"; kill -9 0', scratch]
    os.posix_spawn("/bin/sh", watchdog, {}, file_actions=[(os.POSIX_SPAWN_DUP2, lifeline, 0), *quiet])


def _capture_output(log: int) -> None:
    """Unbuffered, in C too: a kernel's last words matter most when it crashes."""
    for descriptor in (1, 2):
        os.dup2(log, descriptor)
    sys.stdout = sys.stderr = io.TextIOWrapper(io.FileIO(1, "w", False), errors="backslashreplace", write_through=True)
    libc = ctypes.CDLL(None)
    stdout = ctypes.c_void_p.in_dll(libc, "__stdoutp" if sys.platform == "darwin" else "stdout")
    libc.setvbuf(stdout, None, 2, ctypes.c_size_t(0))


def _limit_threads(threads: int) -> None:
    for setting in _THREAD_SETTINGS:
        os.environ.setdefault(setting, str(threads))
    if "numpy" in sys.modules:
        from threadpoolctl import threadpool_limits

        threadpool_limits(threads)


if __name__ == "__main__":
    with contextlib.suppress(BrokenPipeError):
        serve(Channels(*map(int, sys.argv[2:])), int(sys.argv[1]))
