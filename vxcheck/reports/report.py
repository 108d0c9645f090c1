"""A run as a whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from vxcheck.verdict.result import STATUSES, Result, Status, exit_code


@dataclass
class Report:
    results: list[Result] = field(default_factory=list)
    engines: dict[str, str] = field(default_factory=dict)
    """Each engine that was asked for, with its version."""
    seconds: float = 0.0
    interrupted: bool = False
    options: list[str] = field(default_factory=list)
    """The command-line options that a rerun needs."""
    notes: list[str] = field(default_factory=list)
    """Remarks on the run that belong to no case."""
    machine: dict[str, Any] = field(default_factory=dict)
    shard: dict[str, Any] | None = None

    @property
    def summary(self) -> dict[Status, int]:
        return tally(self.results)

    @property
    def exit_code(self) -> int:
        return 130 if self.interrupted else exit_code(self.results, self.engines)

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    def by_op(self) -> dict[str, dict[str, list[Result]]]:
        """The results of each op, by engine."""
        groups: dict[str, dict[str, list[Result]]] = {}
        for result in self.results:
            groups.setdefault(result.op, {}).setdefault(result.engine, []).append(result)
        return dict(sorted(groups.items()))


def tally(results: Iterable[Result]) -> dict[Status, int]:
    counts = Counter(result.status for result in results)
    return {status: counts[status] for status in STATUSES if counts[status]}


def in_words(counts: dict[Status, int]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in counts.items()) or "no cases"
