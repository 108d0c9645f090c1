"""Running many cases on an engine."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, NamedTuple, cast

from vxcheck.runner.check import Checker, Options
from vxcheck.runner.task import DEFAULT_TIMEOUT, Lost, Task, Watch
from vxcheck.spec.case import Case
from vxcheck.tensor.tiles import cores
from vxcheck.verdict.result import Result

_WORTH_WORKERS = 0.15
"""Seconds of work in this process after which the reference moves to workers."""


class Placement(NamedTuple):
    """Where cases run."""

    jobs: int | None = None
    """None: one for each core."""
    timeout: float | None = DEFAULT_TIMEOUT
    in_process: bool = False
    fork: bool = False


def answers(
    task: Task, items: Sequence[Any], placement: Placement, trusted: bool, greet: Callable[[Any], None]
) -> Iterator[tuple[int, Any]]:
    """The index of each item with the task's answer, or a `Lost`. A `trusted` task runs no native or user code."""
    done = 0
    if placement.in_process or trusted:
        greet(task.start(Watch()))
        deadline = time.monotonic() + _WORTH_WORKERS
        stay = placement.in_process or placement.jobs == 1
        while done < len(items) and (stay or time.monotonic() < deadline or done == len(items) - 1):
            yield done, task(items[done])
            done += 1
    if done == len(items):
        return
    from vxcheck.runner.workers import Workers

    jobs = min(placement.jobs or cores(), len(items) - done)
    with Workers(_Indexed(task), jobs, placement.timeout, placement.fork) as workers:
        try:
            for (index, _), answer in workers.map((i, items[i]) for i in range(done, len(items))):
                yield index, answer
        finally:
            if workers.greeting is not None:
                greet(workers.greeting)


class _Indexed(NamedTuple):
    task: Task

    def start(self, watch: Watch) -> Any:
        return self.task.start(watch)

    def __call__(self, item: tuple[int, Any]) -> Any:
        return self.task(item[1])

    @property
    def interleaves(self) -> bool:
        return getattr(self.task, "interleaves", False)

    def stages(self, item: tuple[int, Any]) -> Any:
        return cast(Checker, self.task).stages(item[1])


def check_cases(
    cases: Sequence[Case], engine: str, options: Options, placement: Placement, versions: dict[str, str]
) -> Generator[tuple[int, Result], None, None]:
    """The index of each case with its result, as they finish. The engine's version is put in `versions`."""
    checker = Checker(engine, options)
    trusted = engine == "reference" and options.against in (None, "reference")
    for index, answer in answers(
        checker, cases, placement, trusted, lambda version: versions.update({engine: version})
    ):
        yield index, checker.lost(cases[index], answer) if isinstance(answer, Lost) else answer
