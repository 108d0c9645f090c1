"""Folder names for cases and engines, whose own names may hold anything."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path


def safe_name(text: str) -> str:
    """A name that every file system and shell takes. Different texts give different names, even in any letter case."""
    name = re.sub(r"[^A-Za-z0-9_=.-]+", "_", text).strip("_.-")[:80]
    return (
        name
        if name == text.lower() == text
        else f"{name or 'x'}-{hashlib.sha256(ascii(text).encode()).hexdigest()[:10]}"
    )


def place_of(root: str | Path, id: str) -> Path:
    file, _, name = id.partition("::")
    return Path(root, *map(safe_name, file.split("/")), safe_name(name))
