"""Remembering which cases failed, in the user's cache folder."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from vxcheck import atomic
from vxcheck.errors import InputError
from vxcheck.spec.case import Case
from vxcheck.tensor.generate import seed_of
from vxcheck.verdict.result import ATTENTION, Result

_real = cache(os.path.realpath)


def _path() -> Path:
    folder = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(folder, "vxcheck", f"failed-{seed_of(os.getcwd()):016x}.json")


def _key(engine: str, file: str, id: str) -> str:
    """The same whichever folder the command was given."""
    return f"{engine} {_real(file)}::{id.split('::', 1)[-1]}"


def _remembered() -> set[str]:
    try:
        return set(json.loads(_path().read_bytes()))
    except (OSError, ValueError, TypeError):
        return set()


def failed_before(cases: Sequence[Case], engines: Sequence[str]) -> list[Case]:
    failed = _remembered()
    return [case for case in cases if any(_key(name, case.where.file, case.id) in failed for name in engines)]


def remember(results: Iterable[Result]) -> None:
    """Cases that did not run keep their state. A cache that cannot be written never fails a run."""
    before = _remembered()
    failed = set(before)
    for result in results:
        if result.status in ATTENTION:
            failed.add(_key(result.engine, result.file, result.id))
        elif before:
            failed.discard(_key(result.engine, result.file, result.id))
    if failed != before:
        with contextlib.suppress(InputError):
            atomic.write(_path(), json.dumps(sorted(failed)))
