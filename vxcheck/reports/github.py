"""GitHub Actions: annotations on a spec's line, the job's summary, and text that its runner must not obey."""

from __future__ import annotations

import io
import itertools
import os
import re
import sys
from collections.abc import Iterable

from vxcheck.errors import Where
from vxcheck.reports.text import printable

MOST = 10
"""GitHub shows no more error annotations for a step."""


class _Command(str):
    """A workflow command of our own."""


def defused(text: str) -> str:
    """A runner obeys a line that starts with `::`, however it is indented, and `##[` anywhere; Azure's, `##vso[`."""
    if "::" not in text and "##" not in text:
        return text
    return re.sub(r"##(?=(?:vso)?\[)", "## ", re.sub(r"(?m)^([^\S\n]*)(?=::)", r"\1| ", text))


class SafeOutput(io.TextIOWrapper):
    """Standard output on which no name or log can be a workflow command."""

    def write(self, text: str) -> int:
        super().write(defused(text) if type(text) is str else text)
        return len(text)


def annotate(problems: Iterable[tuple[Where, str, str]], count: int) -> None:
    """Print a workflow command for each place, title and message of the `count`; none outside GitHub Actions."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    shown = list(itertools.islice(problems, MOST if count <= MOST else MOST - 1))
    if count > MOST:
        shown.append((Where(""), "vxcheck", f"{count - len(shown):,} more are in the log and the reports"))
    for where, title, message in shown:
        place = {"file": _in_workspace(where.file), "line": str(where.line)} if where.line else {}
        properties = ",".join(f"{key}={_property(value)}" for key, value in {**place, "title": title}.items())
        sys.stdout.write(_Command(f"::error {properties}::{_data(message)}\n"))


def is_step_summary(path: str) -> bool:
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    return bool(summary) and os.path.realpath(path) == os.path.realpath(str(summary))


def _in_workspace(path: str) -> str:
    try:
        return os.path.relpath(path, os.environ.get("GITHUB_WORKSPACE") or ".").replace(os.sep, "/")
    except ValueError:
        # On another drive.
        return path


def _data(words: str) -> str:
    return defused(printable(words, keep_lines=True)).replace("%", "%25").replace("\n", "%0A")


def _property(words: str) -> str:
    return _data(words).replace(":", "%3A").replace(",", "%2C")
