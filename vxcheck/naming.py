"""File names for cases, engines and tensors, whose own names may hold anything."""

from __future__ import annotations

import hashlib
import re

_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
"""Windows takes these for devices, whatever suffix follows."""


def plain_name(text: str) -> str:
    """A name that every file system and shell takes, close to `text`. It may be empty, or another text's."""
    name = re.sub(r"[^A-Za-z0-9_=.-]+", "_", text).strip("_.-")[:80].rstrip(".")
    return f"x{name}" if _DEVICE.match(name) else name


def safe_name(text: str) -> str:
    """A plain name that no other text has, in any letter case."""
    name = plain_name(text)
    if name and name == text == text.lower():
        return name
    return f"{name or 'x'}-{hashlib.sha256(ascii(text).encode()).hexdigest()[:10]}"
