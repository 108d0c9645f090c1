"""Spreading the cases over the ops, and away from what the engine declines."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Sequence

from vxcheck.fuzz.drawing import Decision, Version
from vxcheck.fuzz.trials import Outcome, Ticket
from vxcheck.ir import registry
from vxcheck.tensor.generate import seed_of
from vxcheck.verdict.result import Status

MOST_LOST = {"timeout": 3, "crash": 25}
"""An op is left alone after this many: each costs a new worker, and a hang the whole timeout as well."""
_UNRUN = ("unsupported", "skip")
_FIRST_TRIES = 3
_EARLY_CASES = 8000
"""A slow engine gets no further, so these lean hard on the ops with most corners. Later ones are spread more evenly."""
_HOPELESS_SHARE = 0.1
"""Of the cases, for the ops that the engine has only declined so far."""
_LEAST_CHANCE = 0.01
_SLOW_FAMILIES = ("recurrent", "lstm", "attention", "linear_attention", "regions", "warping")
"""Their cases take several times as long as most. Steering by measured times would make a run unrepeatable."""


class OpHistory:
    """What one version of an op has met."""

    def __init__(self, version: Version) -> None:
        self.version = version
        is_usual = version.op is registry.lookup(version.name, registry.default_opset(version.name))
        is_slow = registry.module_of(version.name).rpartition(".")[2] in _SLOW_FAMILIES
        self._modes = sum(len(attribute.choices) for attribute in version.op.attributes.values())
        self._share = (1 if is_usual else 0.3) * (0.3 if is_slow else 1)
        self.statuses: Counter[Status] = Counter()
        self.reason = ""
        """Why the first case that was not checked was not."""
        self.cases = self.ran = self.lowered = self.direct = self.steps = 0
        self._taken: Counter[Decision] = Counter()
        self._fruitful: Counter[Decision] = Counter()
        self._avoid: dict[Decision, float] = {}
        self._reviewed = 0

    def add(self, outcome: Outcome) -> None:
        self.statuses[outcome.status] += 1
        self.cases += 1
        self.steps += len(outcome.steps)
        self._taken.update(outcome.steps)
        if outcome.status in _UNRUN or outcome.status == "unchecked":
            self.reason = self.reason or outcome.reason
        if outcome.status not in _UNRUN:
            self.ran += 1
            self.lowered += outcome.lowered
            self.direct += outcome.status == "pass" and not outcome.lowered
            if outcome.status not in MOST_LOST:
                self._fruitful.update(outcome.steps)

    @property
    def lost(self) -> int:
        return self.statuses["crash"] + self.statuses["timeout"]

    @property
    def retired(self) -> bool:
        return self.statuses["crash"] >= MOST_LOST["crash"] or self.statuses["timeout"] >= MOST_LOST["timeout"]

    @property
    def hopeless(self) -> bool:
        return not self.ran and self.cases >= _FIRST_TRIES

    def weight(self, early: bool) -> float:
        """More choices hide more corners. A dialect's op that runs lowered repeats the ops that it is lowered to."""
        choices = min(self.steps / self.cases, 20) if self.cases else 10
        corners = (choices + 1) ** 2 * (1 + self._modes / 6) if early else choices + 1
        repeats = self.lowered and not self.direct and not self.version.op.dialect.is_onnx
        return corners * self._share * (0.05 if repeats else 1) / (1 + self.lost)

    def avoid(self) -> dict[Decision, float]:
        """A chance under 1 for each step that has led to clearly fewer cases being run than the op's rate predicts."""
        fruitful = self.ran - self.lost
        if 0 < fruitful < self.cases and self.cases > self._reviewed * 1.1:
            self._reviewed, rate = self.cases, fruitful / self.cases
            ratios = ((step, (1.3 * self._fruitful[step] + 2.5) / (n * rate + 0.5)) for step, n in self._taken.items())
            self._avoid = {step: max(ratio**3, _LEAST_CHANCE) for step, ratio in ratios if ratio < 1}
        return self._avoid


class Steering:
    """Its plans depend only on the seed and on the outcomes so far, so never on timing."""

    def __init__(self, versions: Sequence[Version], seed: int) -> None:
        self.seed = seed
        self.records = {version: OpHistory(version) for version in versions}

    def plan(self, count: int) -> list[Ticket]:
        """The next cases, each for the op that is furthest behind its share. None once every op is retired."""
        weights = self._weights()
        queue = [(record.cases / weight, i, record.cases, record) for i, (record, weight) in enumerate(weights.items())]
        heapq.heapify(queue)
        tickets = []
        for _ in range(count if queue else 0):
            _, position, number, record = queue[0]
            heapq.heapreplace(queue, ((number + 1) / weights[record], position, number + 1, record))
            seed = seed_of(self.seed, *record.version, number)
            plain = record.cases > 0 and not record.ran and number % 4 > 0
            # An unsteered case now and then clears a choice that was only unlucky.
            tickets.append(Ticket(record.version, seed, record.avoid() if number % 10 else {}, plain))
        # Cases of one op run faster back to back, with its code still in the processor's caches.
        return sorted(tickets, key=lambda ticket: ticket.version)

    def _weights(self) -> dict[OpHistory, float]:
        early = sum(record.cases for record in self.records.values()) < _EARLY_CASES
        weights = {record: record.weight(early) for record in self.records.values() if not record.retired}
        hopeless = sum(weight for record, weight in weights.items() if record.hopeless)
        others = sum(weight for record, weight in weights.items() if not record.hopeless)
        if not others or not hopeless:
            return weights
        factor = min(_HOPELESS_SHARE * others / hopeless, 0.25)
        return {record: weight * factor if record.hopeless else weight for record, weight in weights.items()}
