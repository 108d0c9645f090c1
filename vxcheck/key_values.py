"""Settings on a command line, such as `abs=1e-5,rel=1e-3`."""

from __future__ import annotations

from collections.abc import Iterable

from vxcheck.errors import InputError


def key_values(items: Iterable[str], whose: str) -> dict[str, str | None]:
    """The value of each `key=value`, and None for a bare `key`."""
    found: dict[str, str | None] = {}
    for item in items:
        key, has_value, value = (part.strip() for part in item.partition("="))
        if key in found:
            raise InputError(f"{whose} gives '{key}' twice; keep one")
        found[key] = value if has_value else None
    return found
