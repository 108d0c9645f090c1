"""What an importer gives: specs to write, and an account of what it left out."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

from vxcheck.spec.case import Case
from vxcheck.spec.write import Spec, write_specs


@dataclass
class Imported:
    header: str
    """The comment at the top of each spec: where its cases came from."""
    files: dict[str, list[Case]] = field(default_factory=dict)
    """Cases by the name of their spec, without its suffix."""
    comments: dict[str, str] = field(default_factory=dict)
    """By the name of a case."""
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """For each reason, the names of what it applies to."""

    def add(self, file: str, case: Case) -> None:
        # The name may come from a model, and some file systems ignore letter case.
        stem = re.sub(r"[^\w+-]+", "_", file, flags=re.ASCII)[:100] or "cases"
        stem = next((known for known in self.files if known.lower() == stem.lower()), stem)
        self.files.setdefault(stem, []).append(case)

    def leave_out(self, name: str, reason: str) -> None:
        self.left_out.setdefault(reason, []).append(name)

    @property
    def count(self) -> int:
        return sum(map(len, self.files.values()))

    def write(self, folder: Path, overwrite: bool = False) -> list[Path]:
        specs = {folder / f"{stem}.yaml": Spec(cases, self.header, self.comments) for stem, cases in self.files.items()}
        return write_specs(specs, overwrite)
