"""A finding with its rank, and the wording that findings share."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from vxcheck.verdict.result import Finding

MOST = 3
"""How many findings are shown."""
MATCHES = "matches the reference with"
PASSES = "the engine passes"
"""The first words of a finding from a rerun of the reference, and of one from a rerun of the engine."""
CONFIRMED = " (confirmed on fresh inputs)"
_DOUBT = " (few values show this, so it may be chance)"
_ONLY_SHRUNK = " (only after shrinking)"
_PATTERNS = {
    *("tail", "border", "channel", "batch", "layout", "shift", "scale", "offset", "zero_point"),
    *("saturation", "rounding", "precision", "nonfinite", "constant", "tolerance", "input"),
}


class Rank(IntEnum):
    """The likeliest first."""

    EXPERIMENT = auto()
    """The engine passes another form of the same computation."""
    MATCH = auto()
    """A changed reference gives the output."""
    LIMIT = auto()
    """The errors begin at a size or an offset that is a power of two."""
    RULE = auto()
    """One formula leads from the expected values to the actual ones."""
    CONDITION = auto()
    """The errors need inputs of some kind, such as large ones."""
    EDGE = auto()
    """The errors lie in a border or a tail."""
    WEAK_MATCH = auto()
    """A changed reference gives the output, but few values show it."""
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
    thin: bool = False
    """The evidence is thin: the cause ranks lower and says so, unless fresh inputs confirm it."""

    def doubted(self, thin: bool = True) -> Cause:
        return self._replace(thin=self.thin or thin)

    @property
    def standing(self) -> Rank:
        return (Rank.WEAK_MATCH if self.rank <= Rank.MATCH else Rank.CHANCE) if self.thin else self.rank


def likeliest(causes: Iterable[Cause]) -> list[Finding]:
    """Causes of one rank keep their order. Those far less likely than the first are left out."""
    ranked = sorted(causes, key=lambda cause: cause.standing)
    kept: list[Cause] = []
    for cause in ranked:
        best = ranked[0].standing
        least = Rank.EDGE if best <= Rank.MATCH else Rank.SPECIAL if best <= Rank.CONDITION else max(best, Rank.PLACE)
        if cause.standing <= (Rank.CHANCE if best > Rank.PLACE else least) and all(cause.kind != c.kind for c in kept):
            kept.append(cause)
    return [Finding(cause.kind, cause.text + (_DOUBT if cause.thin else "")) for cause in kept[:MOST]]


def combined(shrunk: Sequence[Finding], unshrunk: Sequence[Finding]) -> list[Finding]:
    """The findings for a fuzzed case, from before and after it was shrunk, the best supported first."""

    def weakness(finding: Finding) -> float:
        if finding.kind == "unknown" or _DOUBT in finding.text:
            return 3 if finding.kind == "unknown" else 2
        if finding.text.endswith(_ONLY_SHRUNK):
            return 0.5
        return int(finding.kind in _PATTERNS and not finding.text.startswith((MATCHES, PASSES)))

    def claim(finding: Finding) -> set[str]:
        """The changes that a match names, without the numbers that shrinking alters."""
        text = finding.text.removeprefix(MATCHES).partition(CONFIRMED)[0].removesuffix(_DOUBT)
        return {re.sub(r"\[.*?\]|[-+\d.,]+", "", part).strip() for part in text.split("; or with")}

    # In a tiny case, changes that differ elsewhere give the same values.
    larger = [claim(each) for each in unshrunk if each.text.startswith(MATCHES)]
    shrunk = [
        Finding(each.kind, each.text + _ONLY_SHRUNK)
        if unshrunk and each.text.startswith(MATCHES) and not any(claim(each) & other for other in larger)
        else each
        for each in shrunk
    ]
    earlier = [Finding(each.kind, f"{each.text} (before shrinking)") for each in unshrunk]
    # A pattern in the larger case rests on more values.
    is_better = earlier and (not shrunk or weakness(earlier[0]) < weakness(shrunk[0]) + (weakness(shrunk[0]) == 1))
    first, second = (earlier, shrunk) if is_better else (shrunk, earlier)
    others = [each for each in second if weakness(each) < 2 and all(each.kind != known.kind for known in first)]
    return [*first, *others][: max(MOST, len(first))]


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
