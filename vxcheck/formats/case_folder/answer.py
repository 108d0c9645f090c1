"""What a kernel leaves in a case folder, or sends down a pipe: status.txt and its outputs."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vxcheck.formats.case_folder import files
from vxcheck.tensor.dtypes import Array

_FINDINGS = ("overrun", "overread", "input_modified", "unwritten", "out_of_memory")


@dataclass
class Answer:
    """A program need write nothing but its outputs."""

    contents: dict[str, Path | bytearray] = field(default_factory=dict)
    """The files other than status.txt, by name."""
    stamp: str = ""
    started: bool = False
    code: int | None = None
    reason: str = ""
    strided: bool = False
    findings: list[tuple[str, str, int]] = field(default_factory=list)
    """Each one's kind, its tensor's name in C, and how many bytes it reaches."""
    unknown: list[str] = field(default_factory=list)
    """Lines that mean nothing."""

    def add(self, line: str) -> None:
        """Take in a line of status.txt."""
        match line.lower().split():
            case []:
                pass
            case ["stamp", stamp]:
                self.stamp = stamp
            case ["started"]:
                self.started = True
            case ["strided"]:
                self.strided = True
            case ["reason", *_]:
                self.reason = line.strip()[len("reason") :].strip()
            case ["exit", number] if re.fullmatch(r"-?[0-9]{1,10}", number):
                self.code = int(number)
            case [kind, name, reach] if kind in _FINDINGS and re.fullmatch(r"-?[0-9]{1,18}", reach):
                self.findings.append((kind, name, int(reach)))
            case _:
                self.unknown.append(line.strip())

    @property
    def lost_findings(self) -> bool:
        """Whether the files show that vxcheck_main.c found something, and its status.txt is not here to say what."""
        return not self.started and any(n.endswith(files.SUSPECT) or n.startswith("unwritten") for n in self.contents)

    def output_files(self, tensor: str) -> list[str]:
        """More than one means that some are left from another run."""
        if (self.findings or self.lost_findings) and tensor + files.SUSPECT in self.contents:
            return [tensor + files.SUSPECT]
        return [tensor + suffix for suffix in (".bin", ".npy", ".txt") if tensor + suffix in self.contents]

    def size(self, file: str) -> int:
        content = self.contents[file]
        return content.stat().st_size if isinstance(content, Path) else len(content)

    def raw(self, file: str) -> Array:
        content = self.contents[file]
        return np.fromfile(content, np.uint8) if isinstance(content, Path) else np.frombuffer(content, np.uint8)

    def unwritten(self, tensor: str, shape: tuple[int, ...]) -> Array:
        """The mask of a tensor with that finding. Without its file, any element may be unwritten."""
        file, every = f"unwritten_{tensor}.bin", np.ones(shape, bool)
        return (
            (self.raw(file) != 0).reshape(shape) if file in self.contents and self.size(file) == every.size else every
        )


def read(place: Path) -> Answer:
    paths = {name: place / name for name in os.listdir(place) if files.is_answer(name) and (place / name).is_file()}
    status = paths.pop(files.STATUS, None)
    answer = Answer({**paths})
    for line in status.read_text("utf-8-sig", "replace").splitlines() if status else ():
        answer.add(line)
    return answer
