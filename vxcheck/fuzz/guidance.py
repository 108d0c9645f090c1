"""The code of an instrumented kernel that the search has reached, and the few cases that reach all of it."""

from __future__ import annotations

from typing import NamedTuple

from vxcheck.engines.user.coverage import Block
from vxcheck.fuzz.drawing import Choices
from vxcheck.fuzz.drawn import Version
from vxcheck.fuzz.trials import Outcome

_CHEAP = 2000
"""Cases of up to about so many elements cost a suite the same."""


class Kept(NamedTuple):
    version: Version
    choices: Choices
    elements: int
    reached: frozenset[Block]


class Coverage:
    def __init__(self) -> None:
        self.reached: set[Block] = set()
        self.listed: set[Block] = set()
        self._smallest: dict[Block, Kept] = {}
        """For each block, of the cases that reached it and passed."""

    def add(self, version: Version, outcome: Outcome) -> bool:
        """Whether the case reached new code."""
        if not (trace := outcome.trace):
            return False
        if outcome.status == "pass":
            kept = Kept(version, outcome.choices, outcome.elements, trace.reached)
            for block in trace.reached:
                held = self._smallest.get(block)
                if held is None or held.elements > max(kept.elements, _CHEAP):
                    self._smallest[block] = kept
        is_new = not trace.reached <= self.reached
        self.reached |= trace.reached
        self.listed |= trace.listed
        return is_new

    def suite(self) -> list[Kept]:
        """Cases that together reach all that any passing case did: each time, the one that adds most for its size."""
        left, chosen = set(self._smallest), []
        cases = sorted({id(kept): kept for kept in self._smallest.values()}.values(), key=lambda kept: kept[:3])
        while left:
            chosen.append(max(cases, key=lambda kept: len(kept.reached & left) / (_CHEAP + kept.elements)))
            left -= chosen[-1].reached
        return sorted(chosen, key=lambda kept: kept.version)
