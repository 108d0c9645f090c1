"""Spreading the cases over the ops: towards new code, and away from what the engine declines or crashes on."""

from __future__ import annotations

import heapq
from collections import Counter, deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from random import Random

from vxcheck.fuzz.drawing import CaseKind, Choices, Decision, Scope, Ticket
from vxcheck.fuzz.drawn import Version
from vxcheck.fuzz.trials import Outcome
from vxcheck.ir import registry
from vxcheck.ir.traits import Trait
from vxcheck.tensor import dtypes
from vxcheck.tensor.generate import seed_of
from vxcheck.verdict.result import Status

_LOST = ("crash", "timeout")
_UNRUN = ("unsupported", "skip")
_FIRST_TRIES = 3
_TRIES_FOR_NEW_CODE = 30
_EARLY_CASES = 8000
"""A slow engine gets no further, so these lean hard on the ops with most corners. Later ones are spread more evenly."""
_HOPELESS_SHARE = 0.15
"""Of the cases, for the ops that the engine has only declined so far."""
_LEAST_CHANCE = 0.01
_FIRST_KEPT, _SURVIVORS_KEPT, _DEADLY_KEPT = 300, 100, 8


@dataclass
class _Parent:
    """A case that reached new code."""

    choices: Choices
    promise: float
    children: int = 0


class OpHistory:
    """What one version of an op has met."""

    def __init__(self, version: Version) -> None:
        self.version = version
        is_usual = version.op is registry.lookup(version.name, registry.default_opset(version.name))
        self._modes = sum(len(attribute.choices) for attribute in version.op.attributes.values())
        # Steering by measured times would make a run unrepeatable.
        self._share = (1 if is_usual else 0.3) * (0.3 if Trait.COSTLY in version.op.traits else 1)
        self.statuses: Counter[Status] = Counter()
        self.reason = ""
        """Why the first case that was not checked was not."""
        self.cases = self.ran = self.lowered = self.direct = self.steps = 0
        self.varied: Counter[str] = Counter()
        self.misses = 0
        """Tickets for which no case within the scope was found."""
        self.first: list[Ticket] = []
        """The first that the engine ran, which fill whatever it caches."""
        self.kinds: dict[CaseKind, None] = {}
        """Of the cases that it ran."""
        self._accepted: dict[Hashable, Choices] = {}
        self._parents: list[_Parent] = []
        self._constants: set[int] = set()
        self._taken: Counter[Decision] = Counter()
        self._fruitful: Counter[Decision] = Counter()
        self._avoid: dict[Decision, float] = {}
        self._reviewed = 0
        self._survivors: deque[frozenset[Decision]] = deque(maxlen=_SURVIVORS_KEPT)
        self._deadly: list[frozenset[Decision]] = []

    def add(self, ticket: Ticket, outcome: Outcome, reached_new_code: bool) -> None:
        self.statuses[outcome.status] += 1
        self.cases += 1
        self.steps += len(outcome.decisions)
        self._taken.update(outcome.fresh)
        if outcome.status in _UNRUN or outcome.status in ("unchecked", "inconclusive"):
            self.reason = self.reason or outcome.reason
        if reached_new_code:
            # A case that was declined in a new way has passed one more of the kernel's conditions.
            self._parents.append(_Parent(outcome.choices, 0.15 if outcome.status in _UNRUN else 1))
        if outcome.status in _UNRUN:
            return
        self.ran += 1
        self.varied.update(outcome.varied)
        self.lowered += outcome.lowered
        self.direct += outcome.status == "pass" and not outcome.lowered
        if outcome.status in _LOST:
            self._add_loss(outcome.decisions)
            return
        self._fruitful.update(outcome.fresh)
        self._accepted[outcome.form], self.kinds[outcome.kind] = outcome.choices, None
        self._constants |= outcome.trace.constants if outcome.trace else set()
        self._survivors.append(outcome.decisions)
        self._deadly = [each for each in self._deadly if not each <= outcome.decisions]
        self.first += [ticket] * (len(self.first) < _FIRST_KEPT)

    def _add_loss(self, decisions: frozenset[Decision]) -> None:
        """What several crashes have in common, and no surviving case had, is taken for their cause."""
        for position, known in enumerate(self._deadly):
            if self._survivors and not any(known & decisions <= each for each in self._survivors):
                self._deadly = [*self._deadly[:position], known & decisions, *self._deadly[position + 1 :]]
                return
        self._deadly = [*self._deadly[-_DEADLY_KEPT:], decisions]

    @property
    def survived(self) -> int:
        return self.ran - self.statuses["crash"] - self.statuses["timeout"]

    @property
    def retired(self) -> bool:
        """Whether no way round its crashes was found. Each costs a new worker, and a hang the whole timeout too."""
        return self.statuses["crash"] >= 25 + self.survived / 4 or self.statuses["timeout"] >= 3 + self.survived / 200

    @property
    def out_of_scope(self) -> bool:
        return not self.cases and self.misses >= _FIRST_TRIES

    @property
    def hopeless(self) -> bool:
        return not self.ran and self.cases >= _FIRST_TRIES + _TRIES_FOR_NEW_CODE * len(self._parents)

    def weight(self, early: bool) -> float:
        """More choices hide more corners. A dialect's op that runs lowered repeats the ops that it is lowered to."""
        choices = min(self.steps / self.cases, 20) if self.cases else 10
        corners = (choices + 1) ** 2 * (1 + self._modes / 6) if early else choices + 1
        repeats = self.lowered and not self.direct and not self.version.op.dialect.is_onnx
        survival = (self.survived + 1) / (self.ran + 1)
        return corners * self._share * (0.05 if repeats else 1) * survival * (1 + len(self._parents)) ** 0.7

    def ticket(self, seed: int, number: int, kinds: Sequence[CaseKind]) -> Ticket:
        """`kinds` are what the engine is likely to accept, to try on an op that it has not run yet."""
        random = Random(seed)
        ticket = Ticket(self.version, seed, constants=sorted(self._constants))
        if number % 10 == 0 and self.ran:
            # An unsteered case now and then clears a choice that was only unlucky.
            return ticket
        if not self.ran:
            like = random.choice(kinds) if kinds and random.random() < 0.8 else None
            ticket = ticket._replace(plain=self.cases > 0 and number % 4 > 0, like=like)
        ticket = ticket._replace(avoid=self._avoided(), deadly=self._deadly)
        if self._parents and random.random() < 0.5:
            weights = [parent.promise / (4 + parent.children) for parent in self._parents]
            (parent,) = random.choices(self._parents, weights)
            parent.children += 1
            return ticket._replace(parent=parent.choices)
        # The narrower the engine, the more cases are variations of one that it has run.
        if self._accepted and random.random() < min(2 * (1 - self.ran / self.cases), 0.8):
            return ticket._replace(parent=random.choice(list(self._accepted.values())))
        return ticket

    def _avoided(self) -> dict[Decision, float]:
        """A chance under 1 for each decision that led to clearly fewer cases being run than its alternatives."""
        if 0 < self.survived < self.cases and self.cases > self._reviewed * 1.1:
            self._reviewed = self.cases
            taken, fruitful = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
            for step, n in self._taken.items():
                taken[step[:2]] += n
                fruitful[step[:2]] += self._fruitful[step]
            expected = {step: n * fruitful[step[:2]] / taken[step[:2]] for step, n in self._taken.items()}
            ratios = ((step, (1.3 * self._fruitful[step] + 2.5) / (n + 0.5)) for step, n in expected.items())
            self._avoid = {step: max(ratio**3, _LEAST_CHANCE) for step, ratio in ratios if ratio < 1}
        return self._avoid


class Steering:
    """Its plans depend only on the seed and on the outcomes so far, so never on timing."""

    def __init__(self, versions: Sequence[Version], seed: int, scope: Scope) -> None:
        self.seed = seed
        self.records = {version: OpHistory(version) for version in versions}
        wanted = map(dtypes.named, scope.only.dtypes)
        self._wanted = [CaseKind(dtype, quantised) for dtype in wanted for quantised in {False, dtype.is_integer}]

    def plan(self, count: int) -> list[Ticket]:
        """The next cases, each for the op that is furthest behind its share. None once every op is retired."""
        weights = self._weights()
        kinds = [kind for record in self.records.values() for kind in record.kinds]
        numbers = {record: record.cases + record.misses for record in weights}
        queue = [(numbers[record] / weight, i, record) for i, (record, weight) in enumerate(weights.items())]
        heapq.heapify(queue)
        tickets = []
        for _ in range(count if queue else 0):
            _, position, record = queue[0]
            number = numbers[record]
            numbers[record] += 1
            heapq.heapreplace(queue, (numbers[record] / weights[record], position, record))
            ticket = record.ticket(seed_of(self.seed, *record.version, number), number, kinds)
            tickets.append(ticket._replace(like=self._wanted[number % len(self._wanted)]) if self._wanted else ticket)
        # Cases of one op run faster back to back, with its code still in the processor's caches.
        return sorted(tickets, key=lambda ticket: ticket.version)

    def _weights(self) -> dict[OpHistory, float]:
        early = sum(record.cases for record in self.records.values()) < _EARLY_CASES
        active = (record for record in self.records.values() if not record.retired and not record.out_of_scope)
        weights = {record: record.weight(early) for record in active}
        hopeless = sum(weight for record, weight in weights.items() if record.hopeless)
        others = sum(weight for record, weight in weights.items() if not record.hopeless)
        if not others or not hopeless:
            return weights
        factor = min(_HOPELESS_SHARE * others / hopeless, 0.25)
        return {record: weight * factor if record.hopeless else weight for record, weight in weights.items()}
