"""Splitting a run into shards."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from vxcheck.errors import InputError, Where
from vxcheck.spec.case import Case
from vxcheck.spec.recipe import File
from vxcheck.tensor.generate import seed_of
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.result import Shard


def shard_of(cases: Sequence[Case], text: str) -> Shard:
    """Shard `I/N`, counted from 1.

    The rows of each sweep are dealt out in turn, starting at a shard that the sweep's name picks. So every sweep is
    split evenly, and adding or removing other cases moves none of it.
    """
    match = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard cannot be '{text}'; write I/N with I from 1 to N, as in 2/8")
    index, count = int(match[1]), int(match[2])
    sweeps: dict[str, list[tuple[int, int]]] = {}
    for position, case in enumerate(cases):
        sweeps.setdefault(case.id.partition("[")[0], []).append((seed_of(case.id), position))
    positions = []
    for name, rows in sweeps.items():
        # In the order of their hashes, or a sweep's last key would decide the shard, and the large cases with it.
        positions += [position for _, position in sorted(rows)[(index + seed_of(name)) % count :: count]]
    suite = hashlib.sha256(repr(sorted(key for rows in sweeps.values() for key, _ in rows)).encode()).hexdigest()[:16]
    return Shard(index, count, suite, sorted(positions), _content(cases))


def _content(cases: Sequence[Case]) -> str:
    """A hash of all that decides these cases' verdicts, wherever their files lie."""
    seen: dict[int, str] = {}

    @cache
    def file(path: str) -> str:
        try:
            with open(path, "rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
        except OSError:
            return "unreadable"

    def text(value: Any) -> str:
        if isinstance(value, str | int | float | None):
            return repr(value)
        # The cases of a sweep share most of their parts.
        if id(value) not in seen:
            seen[id(value)] = hashlib.sha256(spelt(value).encode(errors="replace")).hexdigest()
        return seen[id(value)]

    def spelt(value: Any) -> str:
        if isinstance(value, Case):
            frozen = any(golden.recipe.source == "frozen" for golden in value.goldens.values())
            parts = (part for name, part in zip(value._fields, value) if name != "vectors")
            return ",".join(map(text, parts)) + (file(value.vectors) if frozen else "")
        if isinstance(value, Where):
            return ""
        if isinstance(value, File):
            return f"{file(value.path)} {value.key}"
        if isinstance(value, np.ndarray):
            return f"{value.dtype.name} {value.shape} {value.tobytes().hex()}"
        if isinstance(value, Tensor):
            return text(value.data) + text(value.quant)
        if isinstance(value, Mapping):
            return ",".join(sorted(f"{key}:{text(item)}" for key, item in value.items()))
        if isinstance(value, tuple | list | frozenset):
            return ",".join(sorted(map(text, value)) if isinstance(value, frozenset) else map(text, value))
        return repr(value)

    return hashlib.sha256("".join(sorted(map(text, cases))).encode()).hexdigest()[:16]
