"""What an importer gives: specs to write, and an account of what it left out."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from vxcheck.naming import plain_name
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
    notes: dict[str, list[str]] = field(default_factory=dict)
    """For each thing that the user should know of some cases, their names."""
    summary: list[str] = field(default_factory=list)
    is_model: bool = False
    """Its tensors are not worth reading in the spec, or compressing."""

    def add(self, file: str, case: Case) -> None:
        # The name may come from a model, and some file systems ignore letter case.
        stem = plain_name(file.replace(".", "_")) or "cases"
        stem = next((known for known in self.files if known.lower() == stem.lower()), stem)
        self.files.setdefault(stem, []).append(case)

    def leave_out(self, name: str, reason: str) -> None:
        self.left_out.setdefault(reason, []).append(name)

    def note(self, name: str, text: str) -> None:
        self.notes.setdefault(text, []).append(name)
        self.comments[name] = f"{self.comments.get(name, '')}\n{text}".lstrip()

    @property
    def count(self) -> int:
        return sum(map(len, self.files.values()))

    def write(self, folder: Path, overwrite: bool = False) -> list[Path]:
        spec = Spec((), self.header, self.comments)
        spec = spec._replace(inline=8, compress=False) if self.is_model else spec
        specs = {folder / f"{stem}.yaml": spec._replace(cases=cases) for stem, cases in self.files.items()}
        return write_specs(specs, overwrite)
