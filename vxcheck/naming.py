"""File names for cases, engines and tensors, whose own names may hold anything."""

from __future__ import annotations

import hashlib
import re

_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
"""Windows takes these for devices, whatever suffix follows."""


def safe_name(text: str) -> str:
    """A name that every file system and shell takes. Different texts give different names, even in any letter case."""
    name = re.sub(r"[^A-Za-z0-9_=.-]+", "_", text).strip("_.-")[:80].rstrip(".")
    if _DEVICE.match(name):
        name = f"x{name}"
    if name and name == text == text.lower():
        return name
    return f"{name or 'x'}-{hashlib.sha256(ascii(text).encode()).hexdigest()[:10]}"
