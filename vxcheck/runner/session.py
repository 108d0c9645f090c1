"""Running many cases on an engine."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from vxcheck.runner.check import Checker, Options
from vxcheck.runner.task import Lost, Placement, Task, Watch
from vxcheck.spec.case import Case
from vxcheck.tensor.tiles import cores
from vxcheck.verdict.result import BAD, Report, Result

if TYPE_CHECKING:
    from vxcheck.runner.workers import Workers

_WORTH_WORKERS = 0.15
"""Seconds of work in this process after which the reference moves to workers."""


def answers(
    task: Task, items: Sequence[Any], placement: Placement, trusted: bool, greet: Callable[[Any], None]
) -> Iterator[tuple[int, Any]]:
    """The index of each item with the task's answer, or a `Lost`. A `trusted` task runs no native or user code."""
    return ((index, answer) for index, answer, _ in _answers(task, items, placement, trusted, greet))


def _answers(
    task: Task, items: Sequence[Any], placement: Placement, trusted: bool, greet: Callable[[Any], None]
) -> Iterator[tuple[int, Any, Workers | None]]:
    done = 0
    if placement.in_process or trusted:
        greet(task.start(Watch()))
        deadline = time.monotonic() + _WORTH_WORKERS
        stay = placement.in_process or placement.jobs == 1
        while done < len(items) and (stay or time.monotonic() < deadline or done == len(items) - 1):
            yield done, task(items[done]), None
            done += 1
    if done == len(items):
        return
    from vxcheck.runner.workers import Workers

    jobs = min(placement.jobs or cores(), len(items) - done)
    with Workers(_Indexed(task), jobs, placement.timeout, placement.fork) as workers:
        try:
            for (index, _), answer in workers.map((i, items[i]) for i in range(done, len(items))):
                yield index, answer, workers
        finally:
            if workers.greeting is not None:
                greet(workers.greeting)


class _Indexed:
    """A task whose items come with their indices."""

    def __init__(self, task: Any) -> None:
        self.task, self.interleaves = task, getattr(task, "interleaves", False)

    def start(self, watch: Watch) -> Any:
        return self.task.start(watch)

    def __call__(self, item: tuple[int, Any]) -> Any:
        return self.task(item[1])

    def head_start(self, item: tuple[int, Any], folder: str) -> Generator[bool, None, None]:
        if hasattr(self.task, "head_start"):
            yield from self.task.head_start(item[1], folder)

    def begin(self, item: tuple[int, Any]) -> Any:
        return self.task.begin(item[1])

    def advance(self, state: Any) -> None:
        self.task.advance(state)

    def finish(self, state: Any) -> Any:
        return self.task.finish(state)


def check_cases(
    cases: Sequence[Case],
    engine: str,
    options: Options,
    placement: Placement,
    report: Report,
    excused: Callable[[Result], bool] = lambda _: False,
) -> Generator[tuple[int, Result], None, None]:
    """The index of each case with its result, as they finish. `report` gains the engine's version, and notes."""
    checker = Checker(engine, options)
    trusted = engine == "reference" and options.against in (None, "reference")
    rechecks = None
    for index, answer, workers in _answers(
        checker, cases, placement, trusted, lambda version: report.engines.update({engine: version})
    ):
        result = checker.lost(cases[index], answer) if isinstance(answer, Lost) else answer
        if result.status in BAD and workers and not trusted and options.explain and not excused(result):
            from vxcheck.runner.fresh import Rechecks

            rechecks = rechecks or Rechecks(checker, placement)
            rechecks(cases[index], result, workers, [case for _, case in workers.earlier])
        yield index, result
    if rechecks and rechecks.passed_over:
        count = f"{rechecks.passed_over:,} of the failures on {engine}"
        report.notes.append(f"{count} were not run again in a new process; a rerun command does that")
