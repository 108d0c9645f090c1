"""The search: rounds of drawn cases, of which only counts and a few failures are kept."""

from __future__ import annotations

import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import closing

from vxcheck.fuzz.drawing import Scope, Ticket
from vxcheck.fuzz.drawn import Version
from vxcheck.fuzz.guidance import Coverage
from vxcheck.fuzz.steering import Steering
from vxcheck.fuzz.symptoms import Symptom, Traits
from vxcheck.fuzz.trials import Failure, Outcome, Trials
from vxcheck.verdict.result import Status

MOST_HANGS = 8
"""The search ends after this many, over all ops."""
_KEPT_FAILURES = 200
_KEPT_MESSAGES = 6
_RECENT = 16
_ROUND, _GUIDED_ROUND = 4096, 256


class Group:
    """The failures of one op that have one symptom."""

    def __init__(self, op: str, symptom: Symptom) -> None:
        self.op, self.symptom = op, symptom
        self.statuses: Counter[Status] = Counter()
        self._smallest: dict[Traits, Failure] = {}

    def add(self, failure: Failure) -> None:
        self.statuses[failure.result.status] += 1
        held = self._smallest.get(failure.traits)
        if held is None or failure.elements < held.elements:
            self._smallest[failure.traits] = failure
        if len(self._smallest) > _KEPT_FAILURES:
            del self._smallest[self.failures()[-1].traits]

    def failures(self) -> list[Failure]:
        """The smallest for each set of traits, the plainest first."""
        return sorted(self._smallest.values(), key=lambda failure: (len(failure.traits), failure.elements))


class Search:
    def __init__(self, versions: Sequence[Version], seed: int, scope: Scope) -> None:
        self.steering = Steering(versions, seed, scope)
        self.coverage = Coverage()
        self._recent: deque[Ticket] = deque(maxlen=_RECENT)
        self.groups: dict[tuple[str, Symptom], Group] = {}
        self.statuses: Counter[Status] = Counter()
        self.cases = 0
        self.seconds = 0.0
        self.slowest = 0.0
        """Seconds for the slowest case that ended."""

    def run(self, trials: Trials, cases: float, seconds: float, tick: Callable[[], None]) -> None:
        """Each round is planned from the ones before it, which is why the number of workers changes nothing."""
        started = time.monotonic()
        while self.cases < cases and self.seconds < seconds and self.statuses["timeout"] < MOST_HANGS:
            size = min(max(self.cases // 6, 16), _GUIDED_ROUND if self.coverage.reached else _ROUND, cases - self.cases)
            if not (tickets := self.steering.plan(int(size))):
                return
            with closing(trials.in_order(tickets)) as outcomes:
                for number, outcome in enumerate(outcomes):
                    record = self.steering.records[tickets[number].version]
                    if outcome:
                        self._add(tickets[number], outcome)
                    else:
                        record.misses += 1
                    self.seconds = time.monotonic() - started
                    tick()
                    # The rest of the round was planned in ignorance of a hang, and may hold many more.
                    if self.seconds >= seconds or (outcome and (outcome.status == "timeout" or record.retired)):
                        break

    def _add(self, ticket: Ticket, outcome: Outcome) -> None:
        record = self.steering.records[ticket.version]
        self.cases += 1
        self.statuses[outcome.status] += 1
        self.slowest = max(self.slowest, outcome.seconds)
        if failure := outcome.failure:
            key = op, symptom = failure.version.name, failure.symptom
            if key not in self.groups:
                alike = [other for other in self.groups if other[0] == op and other[1].kind == symptom.kind]
                # An engine may word each refusal anew, and memory must not grow with that.
                key = alike[-1] if len(alike) >= _KEPT_MESSAGES else key
            self.groups.setdefault(key, Group(*key)).add(failure._replace(earlier=[*record.first, *self._recent]))
        record.add(ticket, outcome, self.coverage.add(ticket.version, outcome))
        self._recent.append(ticket)
