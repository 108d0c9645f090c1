"""Where a case's folder lies."""

from __future__ import annotations

from pathlib import Path

from vxcheck.naming import safe_name


def place_of(root: str | Path, id: str) -> Path:
    file, _, name = id.partition("::")
    return Path(root, *map(safe_name, file.split("/")), safe_name(name))
