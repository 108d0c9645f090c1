"""exec:COMMAND, a program that is given a case folder."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from vxcheck.engines.base import Crashed, Engine, Failed, Outputs, Runner
from vxcheck.engines.signals import describe_exit
from vxcheck.engines.user import faults, folder
from vxcheck.engines.user.c_form import REJECTED, UNSUPPORTED
from vxcheck.errors import InputError
from vxcheck.ir.graph import Graph
from vxcheck.tensor.tensor import Tensor


class CommandEngine(Engine):
    """The command is split into words as a shell would, but no shell runs it."""

    lowers = False

    def __init__(self, argument: str = "") -> None:
        try:
            self.command = [argument] if os.path.isfile(argument) else shlex.split(argument)
        except ValueError as error:
            raise InputError(f"cannot split the command '{argument}': {error}; check its quotes") from None
        if not self.command:
            raise InputError("exec: needs a command, as in -e exec:./kernel")
        program = self.command[0]
        if shutil.which(program) is None:
            remedy = f"write ./{program}, and make it executable" if os.path.isfile(program) else "check its path"
            raise InputError(f"cannot run '{program}'; {remedy.replace('././', './')}")

    def prepare(self, graph: Graph) -> Runner:
        def run(inputs: Mapping[str, Tensor]) -> Outputs:
            description, contents = folder.problem(graph, inputs)
            with tempfile.TemporaryDirectory(prefix="case-", ignore_cleanup_errors=True) as name:
                path = Path(name)
                try:
                    for file, content in {"case.json": folder.encoded(description), **contents}.items():
                        (path / file).write_bytes(content)
                except OSError as error:
                    raise InputError(
                        f"cannot write the case's folder: {error.strerror}; make room, or set TMPDIR"
                    ) from None
                code = self._execute(name)
                found = folder.modified_inputs(path, description)
                if code not in (UNSUPPORTED, REJECTED) or not (path / folder.STATUS).exists():
                    faults.check_code(code, graph.label)
                outputs = folder.read_outputs(path, graph, description["stamp"], found)
            faults.check_code(code, graph.label)
            return outputs

        return run

    def _execute(self, path: str) -> int:
        try:
            code = subprocess.call([*self.command, path], stdin=subprocess.DEVNULL)
        except OSError as error:
            raise Failed(f"cannot run {self.command[0]}: {error.strerror}; does a script begin with #!?") from None
        if code < 0:
            raise Crashed(describe_exit(code))
        if 128 < code <= 128 + 31:
            raise Failed(f"the command exited with {code}, as a shell does for a program {describe_exit(128 - code)}")
        return code
