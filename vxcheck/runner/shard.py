"""Splitting a run into shards."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence

from vxcheck.errors import InputError
from vxcheck.spec.case import Case
from vxcheck.tensor.generate import seed_of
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
    return Shard(index, count, suite, sorted(positions))
