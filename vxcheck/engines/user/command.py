"""exec:COMMAND, a program that is given a case folder, or that stays alive if it offers to."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from vxcheck.engines.base import Crashed, Failed, Outputs, Runner
from vxcheck.engines.signals import describe_exit, is_crash
from vxcheck.engines.user import faults, live
from vxcheck.engines.user.answers import outputs_of
from vxcheck.engines.user.c_engine import CEngine
from vxcheck.engines.vary import USUAL, Variation
from vxcheck.errors import InputError, Unsupported
from vxcheck.formats.c_form import CGraph, c_bytes
from vxcheck.formats.case_folder import answer, description, files, request
from vxcheck.ir.graph import Graph
from vxcheck.tensor.tensor import Tensor


def _words(command: str) -> list[str]:
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    # On Windows a backslash belongs to a path.
    words.escape = "" if os.name == "nt" else words.escape
    return list(words)


class CommandEngine(CEngine):
    """The command is split into words as a shell would, but no shell runs it."""

    def __init__(self, argument: str = "") -> None:
        try:
            self.command = [argument] if os.path.isfile(argument) else _words(argument)
        except ValueError as error:
            raise InputError(f"cannot split the command '{argument}': {error}; check its quotes") from None
        if not self.command:
            raise InputError("exec: needs a command, as in -e exec:./kernel")
        program = self.command[0]
        if shutil.which(program) is None:
            remedy = f"write ./{program}, and make it executable" if os.path.isfile(program) else "check its path"
            raise InputError(f"cannot run '{program}'; {remedy.replace('././', './')}")
        self._mode: Literal["unknown", "folders", "live"] = "unknown"
        self._program: live.LiveProgram | None = None
        self._patience, self._requests = 0.0, 0

    def runner(self, graph: Graph, form: CGraph, variation: Variation) -> Runner:
        def run(inputs: Mapping[str, Tensor]) -> Outputs:
            if self._mode == "unknown" and (outputs := self._in_folder(graph, form, inputs, variation)) is not None:
                return outputs
            if self._mode == "live" and (program := self._started()):
                return self._live(program, graph, form, inputs, variation)
            return self._in_folder(graph, form, inputs, variation) or ()

        return run

    def _started(self) -> live.LiveProgram | None:
        if self._program is None or not self._program.alive:
            program = live.LiveProgram(self.command)
            if not program.greet(self._patience):
                program.stop()
                # A board that has answered once may only be restarting.
                self._mode = "live" if self._program else "folders"
                return None
            self._program = program
        return self._program

    def _live(
        self, program: live.LiveProgram, graph: Graph, form: CGraph, inputs: Mapping[str, Tensor], variation: Variation
    ) -> Outputs:
        self._requests += 1
        values, stamp = {**graph.constants, **inputs}, str(self._requests)
        data = (c_bytes(values[tensor.name].data).data for tensor in form.tensors if tensor.given)
        given = program.ask(request.encoded(form, stamp), data)
        if given.stamp != stamp:
            program.stop()
            raise Crashed("the program's answer is for another case")
        outputs = outputs_of(given, graph, stamp)
        if variation.views and not given.strided:
            raise Unsupported(faults.NO_STRIDES)
        return outputs

    def _in_folder(
        self, graph: Graph, form: CGraph, inputs: Mapping[str, Tensor], variation: Variation
    ) -> Outputs | None:
        """None if the program offers to stay alive and has not answered: it may run where the folder is not."""
        described, contents = description.describe(graph, form, inputs)
        first = self._mode == "unknown"
        prefix = live.FIRST_FOLDER if first else "case-"
        with tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as name:
            place = Path(name)
            try:
                for file, content in {files.DESCRIPTION: described.encoded(), **contents}.items():
                    (place / file).write_bytes(content)
            except OSError as error:
                problem = f"cannot write the case's folder: {error.strerror}"
                raise InputError(f"{problem}; make room, or set TMPDIR") from None
            started = time.monotonic()
            code, printed, offers = self._execute(name)
            given = answer.read(place)
            # A wrapper that has moved the folder and brought the answer back is made for folders.
            offered = os.fsencode(name) in offers if given.started else bool(offers)
            if first:
                # A board that could not be reached may still offer.
                self._mode = "live" if offered else "unknown" if code == 255 else "folders"
                self._patience = 5 + 5 * (time.monotonic() - started)
            if offered and first and (not given.started or variation != USUAL):
                return None
            if is_crash(code):
                raise Crashed(describe_exit(code))
            if 128 < code <= 128 + 31:
                ending = describe_exit(128 - code)
                raise Failed(f"the command exited with {code}, as a shell does for a program {ending}")
            if variation != USUAL:
                raise Unsupported("--vary needs a program that stays alive, as that of vxcheck_main.c does")
            given.reason = given.reason or printed
            if not given.code:
                faults.check_code(code, graph.label, given.reason)
            return outputs_of(given, graph, described.stamp, described.modified_inputs(place))

    def _execute(self, folder: str) -> tuple[int, str, list[bytes]]:
        """The exit code, the last line printed, and the folder that each offer to stay alive names."""
        try:
            process = subprocess.Popen(
                [*self.command, folder], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
        except OSError as error:
            raise Failed(f"cannot run {self.command[0]}: {error.strerror}; does a script begin with #!?") from None
        printed, offers = live.Printed(), list[bytes]()

        def listen() -> None:
            assert process.stdout
            with process.stdout as lines:
                for line in lines:
                    if line.startswith(live.OFFER):
                        offers.append(line.removeprefix(live.OFFER).rstrip())
                    else:
                        printed.add(line)

        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        code = process.wait()
        # A server that the command has started, as adb does, may keep the pipe open.
        listener.join(1)
        return code, printed.last, offers
