"""Worker processes on Windows. Each joins a job object, which ends all of its processes when the parent closes it."""
# ruff: noqa: E402

from __future__ import annotations

import sys

assert sys.platform == "win32"

import _winapi
import contextlib
import ctypes
import hashlib
import msvcrt
import os
import struct
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from ctypes import c_size_t, c_void_p

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.CreateMutexW.restype = c_void_p
_EXTENDED_LIMITS, _KILL_ON_JOB_CLOSE = 9, 0x2000
_NO_ERROR_DIALOGS = 0x8003
_UNBUFFERED = 4
_ACCESS_VIOLATION = 0xC0000005


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


class Process:
    def __init__(self, popen: subprocess.Popen[bytes], job: int) -> None:
        self._popen, self._job = popen, job

    def exit(self) -> int | None:
        return self._popen.poll()

    def kill(self) -> None:
        if self._job:
            _kernel.TerminateJobObject(c_void_p(self._job), 1)
            _winapi.CloseHandle(self._job)
            self._job = 0
        # It may not have joined the job yet.
        self._popen.kill()
        self._popen.wait()


def pipe() -> tuple[int, int]:
    """As large as on Linux, since the parent reads answers only now and then."""
    reader, writer = _winapi.CreatePipe(None, 1 << 16)
    return msvcrt.open_osfhandle(reader, os.O_RDONLY), msvcrt.open_osfhandle(writer, os.O_WRONLY)


def spawn(command: Sequence[str], descriptors: Sequence[int], log: int, environment: Mapping[str, str]) -> Process:
    job = _checked(_kernel.CreateJobObjectW(None, None))
    # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only LimitFlags is set.
    limits = struct.pack("16xI", _KILL_ON_JOB_CLOSE).ljust(struct.calcsize("2qI2PIP2I6Q4P"), b"\0")
    _checked(_kernel.SetInformationJobObject(c_void_p(job), _EXTENDED_LIMITS, limits, len(limits)))
    handles = [job, *map(msvcrt.get_osfhandle, descriptors)]
    for handle in handles:
        os.set_handle_inheritable(handle, True)
    try:
        popen = subprocess.Popen(
            [*command, *map(str, handles)],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles}),
            # Ctrl-C then reaches only the parent.
            creationflags=subprocess.CREATE_NEW_PROCESS_GROUP,
        )
    finally:
        for handle in handles:
            os.set_handle_inheritable(handle, False)
    return Process(popen, job)


def fork(work: Callable[[], None], to_close: Iterable[int]) -> Process:
    raise OSError("Windows cannot fork")


def most_workers() -> int:
    """The C runtime has 8,192 descriptors."""
    return 900


def _waiting(descriptor: int) -> int:
    """How many bytes a pipe holds; -1 once it has ended."""
    try:
        return _winapi.PeekNamedPipe(msvcrt.get_osfhandle(descriptor))[0]  # type: ignore[return-value]
    except BrokenPipeError:
        return -1


def readable(descriptors: Iterable[int], seconds: float) -> set[int]:
    """An anonymous pipe cannot be waited for, so this polls."""
    pipes, deadline = list(descriptors), time.monotonic() + seconds
    while not (ready := set(filter(_waiting, pipes))) and time.monotonic() < deadline:
        time.sleep(0.001)
    return ready


def read_ready(descriptor: int) -> bytes:
    return os.read(descriptor, count) if (count := _waiting(descriptor)) > 0 else b""


def c_library() -> ctypes.CDLL:
    return ctypes.CDLL("ucrtbase")


@contextlib.contextmanager
def locked(folder: str) -> Iterator[None]:
    name = hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(folder)))).hexdigest()
    mutex = _checked(_kernel.CreateMutexW(None, False, f"Global\\vxcheck-{name}"))
    try:
        _winapi.WaitForSingleObject(mutex, _winapi.INFINITE)
        yield
    finally:
        _kernel.ReleaseMutex(c_void_p(mutex))
        _winapi.CloseHandle(mutex)


# The rest runs in the worker.


def inherited(arguments: list[int]) -> list[int]:
    """The worker joins the job itself: in a virtual environment, what the parent starts is only a launcher."""
    job, *handles = arguments
    _checked(_kernel.AssignProcessToJobObject(c_void_p(job), c_void_p(_winapi.GetCurrentProcess())))
    _winapi.CloseHandle(job)
    return [msvcrt.open_osfhandle(handle, 0) for handle in handles]


def detach(log: int) -> None:
    """`spawn` has set the streams: replacing them now would close the handles that another C runtime holds."""
    # A crash must end the worker, and not wait for a click.
    _kernel.SetErrorMode(_NO_ERROR_DIALOGS)


def end_with_parent(lifeline: int, scratch: str) -> None:
    """The job object does that."""


def end_if_crashed(error: object) -> None:
    """ctypes turns a fault in native code into an OSError, and would go on with damaged memory."""
    while isinstance(error, BaseException):
        if isinstance(error, OSError):
            code = (error.winerror or 0) & 0xFFFFFFFF
            if code >> 28 == 0xC or str(error).startswith("exception: "):
                sys.stderr.write(f"{error}\n")
                _winapi.TerminateProcess(_winapi.GetCurrentProcess(), code or _code_of(str(error)))
        error = error.__context__


def _code_of(message: str) -> int:
    """ctypes names these faults in words, and drops their codes."""
    codes = {"divide by zero": 0xC0000094, "stack overflow": 0xC00000FD, "breakpoint": 0x80000003}
    return next((code for words, code in codes.items() if words in message), _ACCESS_VIOLATION)


def unbuffer_c_output() -> None:
    """In both C runtimes: MSVC's, and the older one that MinGW links to."""
    ucrt, old = c_library(), ctypes.CDLL("msvcrt")
    stream_at = ucrt["__acrt_iob_func"]
    stream_at.restype = c_void_p
    for index in (1, 2):
        ucrt.setvbuf(c_void_p(stream_at(index)), None, _UNBUFFERED, c_size_t(0))
        stream = ctypes.addressof(c_void_p.in_dll(old, "_iob")) + index * struct.calcsize("PiP4iP")
        old.setvbuf(c_void_p(stream), None, _UNBUFFERED, c_size_t(0))
