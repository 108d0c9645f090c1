"""Annotations that GitHub Actions shows on a spec's line."""

from __future__ import annotations

import os
from collections.abc import Iterable

from vxcheck.errors import Where
from vxcheck.reports.text import printable

MOST = 50
"""GitHub shows no more for a job."""


def commands(problems: Iterable[tuple[Where, str, str]]) -> list[str]:
    """A workflow command for each place, title and message; none outside GitHub Actions."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return []
    root = os.environ.get("GITHUB_WORKSPACE") or "."
    lines = []
    for _, (where, title, message) in zip(range(MOST), problems):
        place = {"file": os.path.relpath(where.file, root), "line": str(where.line)} if where.line else {}
        properties = ",".join(f"{key}={_property(value)}" for key, value in {**place, "title": title}.items())
        lines.append(f"::error {properties}::{_data(message)}")
    return lines


def _data(words: str) -> str:
    return printable(words, keep_lines=True).replace("%", "%25").replace("\n", "%0A")


def _property(words: str) -> str:
    return _data(words).replace(":", "%3A").replace(",", "%2C")
