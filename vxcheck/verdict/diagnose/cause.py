"""A finding with its rank, and the wording that findings share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from vxcheck.verdict.result import Finding

MOST = 3
"""How many findings are shown."""


class Rank(IntEnum):
    """The likeliest first."""

    MATCH = auto()
    """A changed reference gives the output."""
    RULE = auto()
    """One rule leads from the expected values to those found."""
    EDGE = auto()
    """The errors lie in a border or a tail."""
    WEAK_MATCH = auto()
    """A changed reference gives the output, but few values tell."""
    SPECIAL = auto()
    """The wrong values are of one sort, such as NaN or zero."""
    PLACE = auto()
    HINT = auto()
    """True, but other faults would look the same."""
    CHANCE = auto()
    """True, but of so few values that it may be a coincidence."""


class Cause(NamedTuple):
    rank: Rank
    kind: str
    text: str

    def doubted(self) -> Cause:
        rank = Rank.WEAK_MATCH if self.rank is Rank.MATCH else Rank.CHANCE
        return Cause(rank, self.kind, f"{self.text} (few values tell, so this may be chance)")


def likeliest(causes: Iterable[Cause]) -> list[Finding]:
    """Causes of one rank keep their order. Those far less likely than the first are left out."""
    ranked = sorted(causes, key=lambda cause: cause.rank)
    kept: list[Cause] = []
    for cause in ranked:
        best = ranked[0].rank
        least = Rank.WEAK_MATCH if best <= Rank.RULE else Rank.PLACE if best <= Rank.PLACE else Rank.CHANCE
        if cause.rank <= least and all(cause.kind != each.kind for each in kept):
            kept.append(cause)
    return [Finding(cause.kind, cause.text) for cause in kept[:MOST]]


def listed(words: Sequence[object], last: str = "and") -> str:
    *head, tail = map(str, words)
    return f"{', '.join(head)} {last} {tail}" if head else tail


def axis_noun(axis: int, rank: int) -> str:
    """What one index of an axis is called, in NCHW's terms."""
    if rank == 1:
        return "element"
    if axis == 1 and rank > 2:
        return "channel"
    return {rank - 1: "column", rank - 2: "row"}.get(axis, "slice" if axis else "batch item")


def blocks_leaving(length: int, start: int) -> list[int]:
    """The usual block sizes after which the remainder of `length` begins at `start`."""
    for sizes in ((4, 8, 16, 32, 64, 128, 256, 512, 1024), (6, 12, 24, 48, 2, 3)):
        if found := [size for size in sizes if 0 < start == length - length % size < length]:
            return found
    return []


def remainder(blocks: Sequence[int]) -> str:
    return f"the remainder after blocks of {listed(blocks[-4:], 'or')}"
