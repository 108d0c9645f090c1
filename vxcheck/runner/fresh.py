"""Running a failure again in a fresh worker, to tell a wrong kernel from one that keeps state between calls."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from vxcheck.engines import registry
from vxcheck.errors import InputError
from vxcheck.runner.check import ERRATIC_CAUSES, Checker, fails_alike
from vxcheck.runner.driver import EXPERIMENT, Options
from vxcheck.runner.excuse import ERRATIC, failure_kinds
from vxcheck.runner.task import Lost, Placement
from vxcheck.runner.workers import Workers
from vxcheck.spec.case import Case
from vxcheck.verdict.result import INVALID, Finding, Result

_SEARCH_SECONDS = 10
_SECONDS = 5
_NAMED = 3


def blame_state(first: Result, fresh: Result) -> Finding | None:
    """The finding, if any, for a case that gave `first` after other calls and `fresh` in a new process."""
    if fresh.status in ("pass", "xpass", "inconclusive"):
        return Finding("earlier_calls", "the result depends on earlier calls: the case passes alone in a new process")
    if failure_kinds(first) == failure_kinds(fresh) == ["values"] and not fails_alike(first, fresh):
        text = f"nondeterministic: a new process gives other wrong values for the same inputs; {ERRATIC_CAUSES}"
        return Finding("nondeterministic", text)
    return None


def is_worth_rechecking(result: Result) -> bool:
    """A hang would cost its timeout again, and the other kinds say nothing of the engine's state."""
    kinds = {finding.kind for finding in result.findings}
    return result.status in ("fail", "crash", "error") and not kinds & {
        INVALID,
        "golden",
        "strides",
        "in_place",
        *ERRATIC,
    }


def _unstarted(checker: Checker, options: Options) -> Checker:
    other = Checker(checker.name, options)
    other.located = checker.located
    return other


def _alone(checker: Checker, case: Case, placement: Placement, threads: int) -> Result:
    with Workers(checker, 1, placement.timeout, placement.fork, threads) as workers:
        ((_, answer),) = workers.map([case])
    return checker.lost(case, answer) if isinstance(answer, Lost) else answer


def recover(checker: Checker, case: Case, result: Result, placement: Placement, threads: int = 1) -> None:
    """If the worker died during diagnosis, give `result` the original failure that was being diagnosed."""
    if result.status in ("crash", "timeout") and result.reason.endswith(EXPERIMENT):
        careful = _unstarted(checker, checker.options)
        careful.experiments = False
        if (again := _alone(careful, case, placement, threads)).status == "fail":
            result.findings = [*again.findings, Finding("further_call", f"{result.status}: {result.reason}")]
            result.status, result.reason, result.outputs = "fail", "", again.outputs


class Rechecked(NamedTuple):
    case: Case
    alone: Result
    """What the case gave in a fresh worker."""


def recheck(
    checker: Checker,
    case: Case,
    result: Result,
    earlier: Iterable[Case],
    placement: Placement,
    threads: int = 1,
    search: bool = True,
) -> Rechecked:
    """Report leftover state as the cause, if it is. `earlier` is what the worker had run before `case`.

    With `search`, the case comes back with the fewest of those that were found to make it fail again, as its `after`.
    """
    plain = _unstarted(checker, checker.options._replace(save=None, explain=False))

    def outcome(after: Sequence[Case]) -> Result:
        return _alone(plain, case._replace(after=tuple(after), xfail=()), placement, threads)

    def fails(after: Sequence[Case]) -> bool:
        return outcome(after).status == result.status

    if not (finding := blame_state(result, alone := outcome(()))):
        return Rechecked(case, alone)
    if finding.kind == "earlier_calls" and search:
        calls = list(case.after) or [call for each in earlier for call in (*each.after, each)]
        if calls and fails(calls):
            deadline = time.monotonic() + _SEARCH_SECONDS
            while len(calls) > 1 and time.monotonic() < deadline:
                halves = calls[len(calls) // 2 :], calls[: len(calls) // 2]
                if (half := next(filter(fails, halves), None)) is None:
                    break
                calls = half
            case = case._replace(after=tuple(calls))
            names = ", ".join(each.id for each in calls) if len(calls) <= _NAMED else f"{len(calls):,} other cases"
            finding.text += f", and fails again after {names}"
        else:
            text = "nondeterministic: the case passes in a new process, even after the same earlier calls"
            finding = Finding("nondeterministic", f"{text}; {ERRATIC_CAUSES}")
    # A guess at the arithmetic would mislead, but a memory fault is a fact.
    result.findings = [finding, *(each for each in result.findings if each.kind in failure_kinds(result))]
    return Rechecked(case, alone)


class Rechecks:
    """Rechecks a run's failures. Each starts the engine again, so together they take about as long as the run at most.

    Always rechecked: the first failure of each op of a user's kernel, and every failure of an op that has shown state.
    """

    def __init__(self, checker: Checker, placement: Placement) -> None:
        self.checker, self.placement = checker, placement
        self.passed_over = 0
        self._started, self._spent = time.monotonic(), 0.0
        self._stateful: dict[str, bool] = {}

    def __call__(self, case: Case, result: Result, workers: Workers, earlier: Sequence[Case]) -> None:
        if result.reason.endswith(EXPERIMENT):
            with contextlib.suppress(InputError):
                recover(self.checker, case, result, self.placement, workers.threads)
        users = self.checker.name.partition(":")[0] in registry.USERS
        if self.checker.name == "reference" or not is_worth_rechecking(result) or not (earlier or case.after or users):
            return
        began = time.monotonic()
        in_time = self._spent < max(_SECONDS, began - self._started - self._spent)
        if not in_time and not self._stateful.get(result.op, users):
            self.passed_over += 1
            return
        if workers.jobs == 1:
            # -j 1 promises that a device runs one case at a time.
            workers.settle()
        known = self._stateful.get(result.op, False)
        try:
            recheck(self.checker, case, result, earlier, self.placement, workers.threads, search=in_time or not known)
        except InputError:
            # A device may refuse a second process.
            self.passed_over += 1
        self._stateful[result.op] = known or any(finding.kind == "earlier_calls" for finding in result.findings)
        self._spent += time.monotonic() - began
