"""From shrunk failures to the faults that are reported: each is diagnosed, run in a fresh worker, and listed once."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from itertools import count

from vxcheck.engines import registry
from vxcheck.fuzz import writing
from vxcheck.fuzz.drawing import Scope, draw
from vxcheck.fuzz.drawn import Drawn
from vxcheck.fuzz.search import Group
from vxcheck.fuzz.shrink import Shrinker
from vxcheck.fuzz.symptoms import gist, is_slight, symptom_of, traits_of
from vxcheck.fuzz.trials import GivenCase, Trials
from vxcheck.runner.check import Checker
from vxcheck.runner.driver import Options
from vxcheck.runner.excuse import ERRATIC
from vxcheck.runner.fresh import is_worth_rechecking, recheck
from vxcheck.runner.task import Placement
from vxcheck.spec.case import Case
from vxcheck.verdict.diagnose import combined
from vxcheck.verdict.diagnose.cause import CONFIRMED, MATCHES
from vxcheck.verdict.result import Result

_LARGEST_EARLIER = 20_000
"""Elements, of a case that is run again to see whether a failure depends on it."""


@dataclass(eq=False)
class Fault:
    group: Group
    shrinker: Shrinker
    drawn: Drawn
    case: Case
    result: Result
    expected: bool = False
    """Whether it is a known failure."""
    alike: list[Fault] = field(default_factory=list)
    """Others that are taken for the same fault, and not written."""

    @staticmethod
    def of(group: Group, shrinker: Shrinker, options: Options) -> Fault:
        return Fault(group, shrinker, shrinker.best, writing.stated(shrinker.best, options), copy(shrinker.result))

    @property
    def identity(self) -> Hashable:
        """Faults that have the same are one."""
        label, symptom = self.drawn.graph.label, self.group.symptom
        cause = self.result.findings[0] if self.result.findings else None
        if cause and cause.kind in ERRATIC:
            return self.group.op, "state"
        if symptom.detail or symptom.kind in ("strides", "in_place"):
            return label, symptom
        if cause and is_slight(self.result) and is_slight(self.shrinker.failure.result):
            # Ops share the code that stores a float, however the diagnosis of each words it. Requantisers differ.
            stats = next(stats for stats in self.result.outputs if not stats.passed)
            if stats.max_ulp is not None:
                is_truncated = stats.max_ulp <= 1 and all(abs(each.got) <= abs(each.want) for each in stats.worst)
                return ("store" if is_truncated or cause.kind == "rounding" else label), stats.dtype
            return (gist(cause.text) if cause.kind == "rounding" else label), stats.dtype
        if cause and cause.text.startswith(MATCHES) and CONFIRMED in cause.text:
            return label, cause.kind, gist(cause.text.partition(";")[0].partition(":")[0])
        return label, symptom, traits_of(self.drawn)


def confirm(faults: Sequence[Fault], trials: Trials, placement: Placement, scope: Scope) -> Iterator[None]:
    """Run each fault as it will be written, and diagnose it. Yields after each step."""
    checker = trials.checker
    # A built-in engine is slow to load and makes each case a model of its own, so its faults share new workers.
    is_users = checker.name.partition(":")[0] in registry.USERS
    trials.restart()
    cases = [case for fault in faults for case in (fault.case, fault.shrinker.original.case())]
    results = []
    for result in trials.in_order([GivenCase(case, explain=True) for case in cases]):
        results.append(result)
        yield
    stateful: set[str] = set()
    for fault, shrunk, unshrunk in zip(faults, results[::2], results[1::2]):
        if fails := bool(symptom_of(shrunk)):
            fault.result = shrunk
            if symptom_of(unshrunk) and fault.drawn is not fault.shrinker.original:
                shrunk.findings = combined(shrunk.findings, unshrunk.findings)
        if not placement.in_process and fails and is_users and is_worth_rechecking(shrunk):
            fails = bool(symptom_of(recheck(checker, fault.case, shrunk, (), placement, search=False).alone))
        if not fails:
            fault.result = unshrunk if symptom_of(unshrunk) else copy(fault.shrinker.failure.result)
            _as_first_drawn(fault, checker, placement, scope, search=fault.group.op not in stateful)
            stateful |= {fault.group.op} if fault.case.after else set()
        yield


def _as_first_drawn(fault: Fault, checker: Checker, placement: Placement, scope: Scope, search: bool) -> None:
    """Shrinking relied on what the worker had run before, so the fault goes back to its first form."""
    failure = fault.shrinker.failure
    fault.drawn = fault.shrinker.original
    fault.case = writing.stated(fault.drawn, checker.options)

    def earlier() -> Iterator[Case]:
        numbers = count(1)
        for found in (draw(ticket, scope) for ticket in failure.earlier):
            if found and found[1].elements <= _LARGEST_EARLIER and found[1].evaluated():
                yield writing.stated(found[1], checker.options, name=f"earlier_{next(numbers)}")

    if not placement.in_process and fault.result.status != "timeout":
        fault.case = recheck(checker, fault.case, fault.result, earlier(), placement, search=search).case
    if not fault.result.findings or fault.result.findings[0].kind not in ERRATIC:
        remarks = [fault.result.reason, "not shrunk, as its smaller forms do not fail every time"]
        fault.result.reason = "; ".join(filter(None, remarks))


def distinct(faults: Sequence[Fault]) -> list[Fault]:
    """The first of each identity stands for the others. An expected failure never stands for an unexpected one."""
    found: dict[Hashable, Fault] = {}
    for fault in faults:
        first = found.setdefault((fault.identity, fault.expected), fault)
        if first is not fault:
            first.alike.append(fault)
    return list(found.values())
