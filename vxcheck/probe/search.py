"""Running the probe's cases, and finding the tightest settings that an engine's outputs meet."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from vxcheck.errors import Where
from vxcheck.ir import registry
from vxcheck.ir.profile import BIT_EXACT, Clause, Profile
from vxcheck.ir.traits import Trait
from vxcheck.probe.behaviours import Behaviour, habits, shortcuts
from vxcheck.runner.check import Checker, conclude, record_error
from vxcheck.runner.driver import Ran
from vxcheck.runner.session import answers
from vxcheck.runner.task import Lost, Placement, Watch
from vxcheck.spec.case import Case
from vxcheck.spec.load import load
from vxcheck.spec.select import select
from vxcheck.tensor.dtypes import DType
from vxcheck.verdict.result import BAD, Report, Result
from vxcheck.verdict.trial import prepare, targets, with_profile

CASES = Path(__file__).with_name("cases.yaml")
_OF_EACH_KERNEL = 24
"""How many of the suite's cases show whether an op is bit for bit with its library."""
_MOST_SHORTCUTS = 2
"""More at once would explain almost any error."""


class Subject(NamedTuple):
    """One kernel: an op, or the ops of a graph, in one dtype."""

    ops: tuple[str, ...]
    dtype: DType


class Found(NamedTuple):
    subject: Subject
    topics: frozenset[str]
    behaviours: Sequence[Behaviour]


class _CaseRun(NamedTuple):
    case: Case
    result: Result
    ran: Ran | None
    """None if the engine gave no outputs; `result` then says why."""


class _Prober(Checker):
    interleaves = False

    def start(self, watch: Watch) -> str:
        version = super().start(watch)
        # A lowering's steps are probed in their own right.
        self.engine.lowers = False
        return version

    def __call__(self, case: Case) -> tuple[Result, Ran | None]:  # type: ignore[override]
        result = self.blank(case)
        try:
            # With no file, it does not count as a user's own spec, whose scales a kernel may have built in.
            trial = prepare(case._replace(where=Where("")), bounds=False)
            return result, self.run(trial)
        except Exception as error:
            record_error(result, error, case)
            return result, None


def _subject(case: Case) -> Subject:
    first = case.inputs[case.graph.nodes[0].inputs[0]]
    assert first.dtype
    return Subject(tuple(node.op for node in case.graph.nodes), first.dtype)


def _cases() -> list[Case]:
    own: dict[Subject, list[Case]] = defaultdict(list)
    for case in select(load(["builtin:tflite"])):
        if len(case.graph.nodes) == 1 and not case.rejected and not case.xfail:
            op, subject = registry.lookup(case.graph.nodes[0].op), _subject(case)
            if op.integer_kernel and subject.dtype.is_integer:
                own[subject].append(case._replace(tags=frozenset({BIT_EXACT})))
    spread = (cases[:: -(-len(cases) // _OF_EACH_KERNEL)] for cases in own.values())
    return [*load([CASES]), *itertools.chain(*spread)]


def probe(engine: str, placement: Placement, report: Report) -> Iterator[Found]:
    """What each kernel that the engine has does. `report` gains each case's result under what was found."""
    cases, prober = _cases(), _Prober(engine)
    runs: dict[Subject, list[_CaseRun]] = defaultdict(list)

    def greet(version: str) -> None:
        report.engines[engine] = version

    for index, answer in sorted(answers(prober, cases, placement, engine == "reference", greet), key=lambda x: x[0]):
        case = cases[index]
        run = _CaseRun(case, prober.lost(case, answer), None) if isinstance(answer, Lost) else _CaseRun(case, *answer)
        if run.result.status != "unsupported":
            runs[_subject(case)].append(run)
    known: list[Clause] = []
    # A graph's own ops come first, so that it shows only what fusing them adds.
    for subject in sorted(runs, key=lambda subject: len(subject.ops)):
        kernel = _KernelRuns(subject, runs[subject], known if len(subject.ops) > 1 else [])
        behaviours = kernel.search()
        report.results += kernel.results(behaviours or (), explain=True)
        if behaviours is not None:
            known += kernel.clauses([each for each in behaviours if each.setting != "intermediates"])
            yield Found(subject, kernel.topics, behaviours)


class _KernelRuns(NamedTuple):
    subject: Subject
    runs: Sequence[_CaseRun]
    known: Sequence[Clause]

    @property
    def topics(self) -> frozenset[str]:
        return frozenset(tag for run in self.runs for tag in run.case.tags)

    def clauses(self, behaviours: Sequence[Behaviour]) -> list[Clause]:
        return [Clause(self.subject.ops, (self.subject.dtype,), {b.setting: b.value}) for b in behaviours]

    def results(self, behaviours: Sequence[Behaviour], explain: bool = False) -> Iterator[Result]:
        profile = Profile("probe", (*self.known, *self.clauses(behaviours)))
        for case, result, ran in self.runs:
            if ran is not None:
                trial, result = prepare(with_profile(case, profile)), replace(result)
                conclude(result, trial, targets(trial), ran, explain)
            yield result

    def meets(self, behaviours: Sequence[Behaviour]) -> bool:
        return not any(result.status in BAD for result in self.results(behaviours))

    def search(self) -> list[Behaviour] | None:
        """None if no named behaviour explains its outputs."""
        ops, dtype = self.subject
        options = [each for topic in _ORDER if topic in self.topics for each in shortcuts(topic, ops[0], dtype)]
        choices = (
            list(some)
            for count in range(_MOST_SHORTCUTS + 1)
            for some in itertools.combinations(options, count)
            if len({each.setting for each in some}) == count
        )
        if (found := next(filter(self.meets, choices), None)) is None:
            return None
        for topic in sorted(self.topics):
            met = (each for each in habits(topic, dtype) if self._may_have(each, found) and self._shows(each, found))
            found += list(itertools.islice(met, 1))
        return found

    def _may_have(self, habit: Behaviour, found: Sequence[Behaviour]) -> bool:
        op, settings = registry.lookup(self.subject.ops[0], self.runs[0].case.graph.opset), {b.setting for b in found}
        if habit.setting in settings or (habit.setting in ("ulp", "intermediates") and settings - _APART):
            return False
        if habit.setting == "ulp":
            return Trait.SUMS not in op.traits
        # Only a normalisation's steps are fixed well enough to be held to their roundings.
        return habit.value != "narrow" or Trait.NORMALISES in op.traits

    def _shows(self, habit: Behaviour, found: Sequence[Behaviour]) -> bool:
        # One ULP is promised only of a kernel that kept within half of one, since only some values were tried.
        return self.meets([*found, habit._replace(value=_CORRECTLY_ROUNDED) if habit.setting == "ulp" else habit])


_ORDER = (
    "subnormals",
    "nan",
    "rounding",
    "store",
    "accuracy",
    "folds",
    "partial_sums",
    "winograd",
    "operands",
    "accumulator",
)
"""The mildest shortcuts first."""
_APART = frozenset({"subnormals", "nan", "ties"})
"""Settings that say nothing of accuracy."""
_CORRECTLY_ROUNDED = 0.501
