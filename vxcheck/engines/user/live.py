"""A program that stays alive and answers one case after another, as `vxcheck_main.c --live` does.

Both directions are lines of text, which any pipe carries. A request is case.txt, then each input in hexadecimal. An
answer is the lines of status.txt, and `file NAME HEX` for the files, each after a mark.
"""

from __future__ import annotations

import contextlib
import os
import subprocess
import threading
import weakref
from collections.abc import Iterable, Sequence

from vxcheck.engines.base import Crashed
from vxcheck.engines.signals import describe_exit
from vxcheck.engines.user.c_engine import UPGRADE
from vxcheck.errors import InputError
from vxcheck.formats.c_form import ABI
from vxcheck.formats.case_folder.answer import Answer

MARK = b"@vxcheck "
FIRST_FOLDER = "vxcheck-first-case-"
"""A program that can stay alive says so when its folder's name holds this."""
OFFER = MARK + b"offers "
"""The start of the line by which it does. The rest is the folder's name, as the program got it."""


class Printed:
    """What a program prints goes on to our own stderr, for the report. Its last line is its reason for declining."""

    last = ""

    def add(self, line: bytes) -> None:
        if text := line.strip():
            self.last = text.decode(errors="replace")[:200]
            with contextlib.suppress(OSError):
                os.write(2, line.rstrip(b"\r\n") + b"\n")


class LiveProgram:
    def __init__(self, command: Sequence[str]) -> None:
        self._command = command
        self._process = subprocess.Popen([*command, "--live"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdin and self._process.stdout
        self._requests, self._lines = self._process.stdin, self._process.stdout
        self.stop = weakref.finalize(self, _stop, self._process)

    @property
    def alive(self) -> bool:
        return self.stop.alive and self._process.poll() is None

    def greet(self, seconds: float) -> bool:
        """Whether the pipe works both ways. A wrapper may take our input, or hold back the output until it ends."""
        self._send([b"%d\n" % ABI])
        timer = threading.Timer(seconds, self._requests.close)
        timer.start()
        try:
            ready, printed = MARK + b"ready ", Printed()
            for line in self._lines:
                if not line.startswith(ready):
                    printed.add(line)
                elif (version := line.removeprefix(ready).strip().decode(errors="replace")) != str(ABI):
                    raise InputError(f"{' '.join(self._command)} has ABI {version}, and vxcheck {ABI}; {UPGRADE}")
                else:
                    return not self._requests.closed
            return False
        finally:
            timer.cancel()

    def ask(self, request: bytes, inputs: Iterable[memoryview]) -> Answer:
        answer, printed, contents = Answer(), Printed(), dict[str, bytearray]()
        try:
            self._send([request, *(data.hex().encode() + b"\n" for data in inputs)])
            for line in self._lines:
                if line.startswith(MARK + b"file "):
                    name, _, digits = line.decode().removeprefix(f"{MARK.decode()}file ").partition(" ")
                    contents.setdefault(name, bytearray()).extend(bytes.fromhex(digits))
                elif line.startswith(MARK):
                    answer.add(line.removeprefix(MARK).decode(errors="replace"))
                else:
                    printed.add(line)
                if answer.code is not None:
                    answer.contents, answer.reason = {**contents}, answer.reason or printed.last
                    return answer
        except ValueError:
            self.stop()
            raise Crashed("the program's answer is garbled; does something else write to its pipe?") from None
        except BaseException:
            # The rest of this answer must not go to the next case.
            self.stop()
            raise
        code = self._process.wait()
        self.stop()
        # A shell or ssh gives 128 plus the signal.
        raise Crashed(describe_exit(128 - code if 128 < code <= 128 + 31 else code))

    def _send(self, parts: Iterable[bytes]) -> None:
        # If the program has ended, its output says why.
        with contextlib.suppress(OSError):
            self._requests.writelines(parts)
            self._requests.flush()


def _stop(process: subprocess.Popen[bytes]) -> None:
    """The end of its input ends the program, wherever it runs."""
    for stream in filter(None, (process.stdin, process.stdout)):
        with contextlib.suppress(OSError):
            stream.close()
    try:
        process.wait(2)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
