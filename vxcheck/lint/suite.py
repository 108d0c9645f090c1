"""Linting many cases. A sweep is judged as a whole, since it may hold a degenerate row on purpose."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vxcheck.errors import InputError, InputErrors, Where
from vxcheck.lint import checks
from vxcheck.lint.subject import LintedCase, Remark
from vxcheck.runner.session import Placement, answers
from vxcheck.runner.task import Lost, Watch
from vxcheck.spec.case import Case

_BATCH = 48
_ONE_IS_ENOUGH = ("fault", "ties")
"""A sweep passes these checks if any of its cases does."""
_MOST_MUST = ("zeros", "copy", "saturation")
"""It passes these unless most of its cases are weak. Every case must pass the others."""
Sweep = tuple[Where, str, str]


class Weakness(NamedTuple):
    where: Where
    check: str
    text: str
    id: str
    """The first case that has it."""
    cases: int
    """How many of the sweep have it."""


def sweep_of(case: Case) -> Sweep:
    """The rows of a sweep are judged together only if they have the same op."""
    return case.where, case.name.partition("[")[0], case.graph.label


class _Examiner:
    """The task that workers run, on some cases of one sweep."""

    def start(self, watch: Watch) -> None:
        pass

    def __call__(self, cases: Sequence[Case]) -> list[list[Remark] | InputError]:
        settled: set[tuple[str, str]] = set()
        found: list[list[Remark] | InputError] = []
        for case in cases:
            try:
                with np.errstate(all="ignore"):
                    remarks = _examine(case, settled)
            except InputError as error:
                found.append(error.at(case.where))
                continue
            settled.update(each[:2] for each in remarks if each.check in _ONE_IS_ENOUGH and not each.problem)
            found.append(remarks)
        return found


def _examine(case: Case, settled: checks.Settled) -> list[Remark]:
    subject, waived = LintedCase(case), dict(case.lint)
    remarks = list(checks.golden(subject, settled))
    if subject.checked and not remarks:
        for check in checks.ON_VALUES:
            remarks += () if check.__name__ in waived else check(subject, settled)
    return [remark for remark in remarks if remark.check not in waived]


def lint(
    chosen: Sequence[Case], known: Sequence[Case], placement: Placement
) -> tuple[list[Weakness], list[InputError]]:
    """The weaknesses of the `chosen` cases, and the errors of those that cannot run. `known` holds their sweeps."""
    sweeps: dict[Sweep, list[Case]] = {sweep_of(case): [] for case in chosen}
    ids = {case.id for case in chosen}
    for case in known:
        # A case that every engine skips may well be one that cannot be prepared.
        if sweep_of(case) in sweeps and "" not in dict(case.skip) and (case.id in ids or "nightly" not in case.tags):
            sweeps[sweep_of(case)].append(case)
    batches = [cases[i : i + _BATCH] for cases in sweeps.values() for i in range(0, len(cases), _BATCH)]
    remarks: dict[str, list[Remark]] = {}
    errors = []
    for index, answer in answers(_Examiner(), batches, placement, True, lambda _: None):
        if isinstance(answer, Lost):
            errors.append(InputError(f"lint stopped: {answer.reason}; make the case smaller", batches[index][0].where))
            continue
        for case, found in zip(batches[index], answer):
            if not isinstance(found, InputError):
                remarks[case.id] = found
            elif case.id in ids:
                errors += found.errors if isinstance(found, InputErrors) else [found]
    weaknesses = [each for cases in sweeps.values() for each in _weigh(cases, remarks, ids)]
    return weaknesses, sorted(errors, key=lambda error: (error.where or Where(""), error.message))


def _weigh(cases: Sequence[Case], remarks: dict[str, list[Remark]], chosen: set[str]) -> Iterator[Weakness]:
    tests: dict[tuple[str, str], list[tuple[Case, str]]] = defaultdict(list)
    for case in cases:
        for check, key, problem in remarks.get(case.id, ()):
            tests[check, key].append((case, problem))
    is_blind = False
    for (check, _), tried in tests.items():
        weak = [(case, problem) for case, problem in tried if problem]
        allowed = len(tried) - 1 if check in _ONE_IS_ENOUGH else len(tried) // 2 if check in _MOST_MUST else 0
        shown = [(case, problem) for case, problem in weak if case.id in chosen]
        # If zeros or a copy would pass a case, so would subtler faults, and those are not listed.
        if len(weak) > allowed and shown and not (is_blind and check == "fault"):
            is_blind |= check in ("zeros", "copy")
            case, problem = shown[0]
            yield Weakness(case.where, check, problem, case.id, len({case.id for case, _ in weak}))
