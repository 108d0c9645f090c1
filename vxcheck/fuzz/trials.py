"""Running drawn cases on an engine, in workers."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from typing import Any, NamedTuple

from vxcheck.fuzz.drawing import Choices, Decision, Recorder, Version
from vxcheck.fuzz.symptoms import Symptom, Traits, is_invalid, symptom_of, traits_of
from vxcheck.runner.check import Checker, Options
from vxcheck.runner.session import Placement
from vxcheck.runner.task import Lost, Watch
from vxcheck.runner.workers import Workers
from vxcheck.spec.case import Case
from vxcheck.tensor.tiles import cores
from vxcheck.verdict.result import Result, Status


class Ticket(NamedTuple):
    """All that a worker needs to draw a case."""

    version: Version
    seed: int
    avoid: Mapping[Decision, float]
    plain: bool


class Check(NamedTuple):
    """A case to run as it is."""

    case: Case
    explain: bool = False


class Failure(NamedTuple):
    version: Version
    choices: Choices
    symptom: Symptom
    traits: Traits
    elements: int
    result: Result


class Outcome(NamedTuple):
    """What is kept of a drawn case."""

    status: Status
    reason: str
    lowered: bool
    seconds: float
    steps: Sequence[Decision]
    failure: Failure | None


class _Task:
    def __init__(self, engine: str, options: Options) -> None:
        self.checker = Checker(engine, options)

    def start(self, watch: Watch) -> str:
        return self.checker.start(watch)

    def __call__(self, item: Ticket | Check, loss: Lost | None = None) -> Outcome | Result:
        """With `loss`, the case is not run: this is the parent, accounting for a worker that it has lost."""
        if isinstance(item, Check):
            return self._result(item, loss)
        recorder = Recorder(item.version.op, item.seed, item.avoid, plain=item.plain)
        drawn = recorder.drawn()
        result = self._result(Check(drawn.case()), loss)
        if is_invalid(result):
            result.status, result.reason = "skip", result.findings[0].text.lstrip(": ")
        failure = None
        if symptom := symptom_of(result):
            elements = sum(tensor.data.size for tensor in drawn.inputs.values())
            failure = Failure(item.version, recorder.made, symptom, traits_of(drawn), elements, result)
        return Outcome(result.status, result.reason, result.lowered, result.seconds, recorder.steps, failure)

    def _result(self, check: Check, loss: Lost | None) -> Result:
        if loss:
            return self.checker.lost(check.case, loss)
        if self.checker.options.explain != check.explain:
            self.checker.options = self.checker.options._replace(explain=check.explain)
        return self.checker(check.case)


class Trials:
    """An engine that answers tickets with outcomes, and checks with results. Use it in a `with` block."""

    def __init__(self, engine: str, options: Options, placement: Placement) -> None:
        self._task = _Task(engine, options)
        self._version = self._task.start(Watch()) if placement.in_process else None
        self.workers = Workers(self._task, placement.jobs or cores(), placement.timeout, placement.fork, threads=1)

    def __enter__(self) -> Trials:
        return self

    def __exit__(self, *exception: object) -> None:
        self.workers.__exit__()

    @property
    def version(self) -> str:
        return str(self._version or self.workers.greeting or "")

    def in_order(self, items: Sequence[Ticket | Check]) -> Generator[Any, None, None]:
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
                self.workers.__exit__()
