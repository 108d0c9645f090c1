"""Worker processes on Linux and macOS. Each leads a process group, so one signal ends all that it has started."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import os
import resource
import selectors
import signal
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

pipe = os.pipe


class Process:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._exit: int | None = None

    def exit(self) -> int | None:
        """The exit code, which is negative for a signal; None while it runs."""
        if self._exit is None and (reaped := os.waitpid(self._pid, os.WNOHANG))[0]:
            self._exit = os.waitstatus_to_exitcode(reaped[1])
        return self._exit

    def kill(self) -> None:
        """End it and its descendants."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGKILL)
        if self._exit is None:
            # It may not have made its own group yet.
            os.kill(self._pid, signal.SIGKILL)
            self._exit = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])


def spawn(command: Sequence[str], descriptors: Sequence[int], log: int, environment: Mapping[str, str]) -> Process:
    """The child prints to `log`. It gets further arguments, from which `inherited` gives it the descriptors."""
    for descriptor in descriptors:
        os.set_inheritable(descriptor, True)
    outputs = [(os.POSIX_SPAWN_DUP2, log, descriptor) for descriptor in (1, 2)]
    pid = os.posix_spawn(command[0], [*command, *map(str, descriptors)], environment, file_actions=outputs)
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return Process(pid)


def fork(work: Callable[[], None], to_close: Iterable[int]) -> Process:
    if pid := os.fork():
        return Process(pid)
    try:
        for descriptor in to_close:
            os.close(descriptor)
        work()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def most_workers() -> int:
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return sys.maxsize if descriptors < 0 else max(1, descriptors // 9 - 4)


def readable(descriptors: Iterable[int], seconds: float) -> set[int]:
    """The pipes that hold data or have ended, once there is one or the time is up."""
    # select() takes no descriptor past 1023, which a machine with many cores reaches.
    with selectors.PollSelector() as selector:
        for descriptor in descriptors:
            selector.register(descriptor, selectors.EVENT_READ)
        return {key.fd for key, _ in selector.select(seconds)}


def read_ready(descriptor: int) -> bytes:
    """What a pipe holds now, without waiting."""
    os.set_blocking(descriptor, False)
    try:
        return os.read(descriptor, 1 << 16)
    except BlockingIOError:
        return b""


def c_library() -> ctypes.CDLL:
    return ctypes.CDLL(None)


@contextlib.contextmanager
def locked(folder: str) -> Iterator[None]:
    """Keeps out other processes that ask for the same folder. It leaves no file, and ends with its process."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


# The rest runs in the worker.


def inherited(arguments: list[int]) -> list[int]:
    return arguments


def detach(log: int) -> None:
    """Ctrl-C then reaches only the parent, and all that is printed goes to `log`."""
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor in (1, 2):
        os.dup2(log, descriptor)
    os.setsid()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def end_with_parent(lifeline: int, scratch: str) -> None:
    """End the group and remove its folder, even if the parent is killed outright and the worker hangs in C."""
    quiet = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_WRONLY, 0) for descriptor in (1, 2)]
    watchdog = ["sh", "-c", 'read line; rm -rf -- "$0"; kill -9 0', scratch]
    os.posix_spawn("/bin/sh", watchdog, {}, file_actions=[(os.POSIX_SPAWN_DUP2, lifeline, 0), *quiet])


def end_if_crashed(error: object) -> None:
    """A fault in native code is a signal here, and has ended the process already."""


def unbuffer_c_output() -> None:
    libc = c_library()
    stdout = ctypes.c_void_p.in_dll(libc, "__stdoutp" if sys.platform == "darwin" else "stdout")
    libc.setvbuf(stdout, None, 2, ctypes.c_size_t(0))
