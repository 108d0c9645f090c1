"""Which files of a case folder are vxcheck's or a kernel's, and so may be replaced."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from vxcheck import atomic
from vxcheck.errors import InputError, Where

DESCRIPTION, REQUEST, STATUS = "case.json", "case.txt", "status.txt"
SUSPECT = ".suspect.bin"
"""The suffix of an output that vxcheck_main.c wrote along with memory findings."""
_OWN = re.compile(
    r"case\.(json|txt)|status\.txt|(input|constant|golden|output|unwritten_[a-z]+)_\d+\.(bin|npy|txt|suspect\.bin)"
)


def is_own(file: str) -> bool:
    return bool(_OWN.fullmatch(file))


def is_answer(file: str) -> bool:
    """Whether a kernel writes the file."""
    return file.startswith(("output", "unwritten", "status")) and is_own(file)


def golden_file(index: int) -> str:
    return f"golden_{index}.bin"


def output_file(index: int) -> str:
    return f"output_{index}.bin"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _clear(place: Path) -> None:
    """Outputs go first, so that an interruption leaves none that could pass."""
    try:
        names = list(filter(is_own, os.listdir(place))) if place.is_dir() else []
        if names and DESCRIPTION not in names and REQUEST not in names:
            problem = f"holds {min(names)} but is no case folder"
            raise InputError(f"{problem}; move the file, or choose another folder", Where(str(place)))
        for name in sorted(names, key=lambda name: (not is_answer(name), name.startswith("case."))):
            (place / name).unlink()
    except OSError as error:
        raise InputError(f"cannot clear: {error.strerror}; choose another folder", Where(str(place))) from None


def remove(place: Path) -> None:
    """Remove a case folder's own files, and the folder if it holds no others."""
    _clear(place)
    with contextlib.suppress(OSError):
        place.rmdir()


def replace(place: Path, contents: Mapping[str, bytes]) -> None:
    _clear(place)
    for name, content in contents.items():
        atomic.write(place / name, content)
