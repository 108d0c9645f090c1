"""Running drawn cases on an engine, in workers."""

from __future__ import annotations

from collections.abc import Generator, Hashable, Sequence
from typing import Any, NamedTuple

from vxcheck.engines.user import coverage
from vxcheck.fuzz.drawing import CaseKind, Choices, Decision, Scope, Ticket, draw
from vxcheck.fuzz.drawn import Version
from vxcheck.fuzz.symptoms import Symptom, Traits, is_invalid, symptom_of, traits_of
from vxcheck.runner.check import Checker
from vxcheck.runner.driver import Options
from vxcheck.runner.task import Lost, Placement, Watch
from vxcheck.runner.workers import Workers
from vxcheck.spec.case import Case
from vxcheck.tensor.tiles import cores
from vxcheck.verdict.result import Result, Status


class GivenCase(NamedTuple):
    """A case to run as it is."""

    case: Case
    explain: bool = False


class Failure(NamedTuple):
    version: Version
    choices: Choices
    symptom: Symptom
    traits: Traits
    elements: int
    longest: int
    result: Result
    earlier: Sequence[Ticket] = ()
    """Cases that ran before it, in case it depends on one."""


class Outcome(NamedTuple):
    """What is kept of a drawn case."""

    status: Status
    reason: str
    lowered: bool
    seconds: float
    varied: tuple[str, ...]
    choices: Choices
    decisions: frozenset[Decision]
    fresh: frozenset[Decision]
    kind: CaseKind
    form: Hashable
    """The dtypes and ranks of its inputs, which sort the cases that an engine accepts."""
    elements: int
    trace: coverage.Trace | None
    failure: Failure | None


class _FuzzTask:
    def __init__(self, engine: str, options: Options, scope: Scope) -> None:
        self.checker, self.scope = Checker(engine, options), scope

    def start(self, watch: Watch) -> str:
        return self.checker.start(watch)

    def __call__(self, item: Ticket | GivenCase, loss: Lost | None = None) -> Outcome | Result | None:
        """With `loss`, the case is not run: this is the parent, accounting for a worker that it has lost.

        None for a ticket that gave no case within the scope.
        """
        if isinstance(item, GivenCase):
            return self._result(item, loss)
        if not (found := draw(item, self.scope)):
            return None
        d, drawn = found
        result = self._result(GivenCase(drawn.case()), loss)
        if is_invalid(result):
            # Only the reference may find a case invalid. Otherwise it is the other engine that gave no golden.
            blames_case = self.checker.options.against in (None, "reference") or not drawn.evaluated()
            result.status, result.reason = "skip" if blames_case else "error", result.findings.pop(0).text.lstrip(": ")
        failure = None
        if symptom := symptom_of(result):
            failure = Failure(item.version, d.choices, symptom, traits_of(drawn), drawn.elements, drawn.longest, result)
        first = next(iter(drawn.inputs.values()), None)
        return Outcome(
            *(result.status, result.reason, result.lowered, result.seconds, result.varied),
            *(d.choices, frozenset(d.decisions), frozenset(d.fresh)),
            kind=CaseKind(first.dtype, first.quant is not None) if first else CaseKind(None, False),
            form=tuple((tensor.dtype.name, len(tensor.shape)) for tensor in drawn.inputs.values())[:3],
            elements=drawn.elements,
            trace=coverage.take(),
            failure=failure,
        )

    def _result(self, check: GivenCase, loss: Lost | None) -> Result:
        if loss:
            return self.checker.lost(check.case, loss)
        if self.checker.options.explain != check.explain:
            self.checker.options = self.checker.options._replace(explain=check.explain)
        return self.checker(check.case)


class Trials:
    """An engine that answers tickets with outcomes, and checks with results. Use it in a `with` block."""

    def __init__(self, engine: str, options: Options, placement: Placement, scope: Scope) -> None:
        self._task = _FuzzTask(engine, options, scope)
        self._version = self._task.start(Watch()) if placement.in_process else None
        self.workers = Workers(self._task, placement.jobs or cores(), placement.timeout, placement.fork, threads=1)

    def __enter__(self) -> Trials:
        return self

    def __exit__(self, *exception: object) -> None:
        self.workers.__exit__()

    def restart(self) -> None:
        """What runs next does so in new workers."""
        self.workers.__exit__()

    @property
    def checker(self) -> Checker:
        return self._task.checker

    @property
    def version(self) -> str:
        return str(self._version or self.workers.greeting or "")

    def in_order(self, items: Sequence[Ticket | GivenCase]) -> Generator[Any, None, None]:
        """The answers, in the order of `items` whatever the number of workers. Closing it early stops the work."""
        if self._version is not None:
            yield from map(self._task, items)
            return
        early: dict[int, Any] = {}
        places = {id(item): place for place, item in enumerate(items)}
        given = 0
        try:
            for item, answer in self.workers.map(items):
                early[places[id(item)]] = self._task(item, answer) if isinstance(answer, Lost) else answer
                while given in early:
                    given += 1
                    yield early.pop(given - 1)
        finally:
            if given + len(early) < len(items):
                self.restart()
