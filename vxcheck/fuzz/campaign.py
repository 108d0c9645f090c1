"""A whole run of the fuzzer on one engine: search, shrink, confirm and write."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from vxcheck.fuzz import writing
from vxcheck.fuzz.drawing import Drawn, Version
from vxcheck.fuzz.search import MOST_HANGS, Search
from vxcheck.fuzz.shrink import Shrinker, fingerprint
from vxcheck.fuzz.steering import OpHistory
from vxcheck.fuzz.symptoms import describe, symptom_of, traits_of
from vxcheck.fuzz.triage import Triage, together
from vxcheck.fuzz.trials import Check, Trials
from vxcheck.ir.dialect import dialect_of
from vxcheck.runner.check import Options
from vxcheck.runner.known import KnownFailures
from vxcheck.runner.session import Placement
from vxcheck.spec.case import Case
from vxcheck.spec.load import load
from vxcheck.verdict.result import STATUSES, Report, Result, Status

_BEST_FIRST: tuple[Status, ...] = ("pass", "unchecked", "unsupported", "skip")
_NAMED_REASONS = 5


class Settings(NamedTuple):
    versions: Sequence[Version]
    folder: Path
    seed: int = 0
    cases: float = math.inf
    seconds: float = math.inf
    shrink_seconds: float = math.inf
    options: Options = Options()
    placement: Placement = Placement()
    known: KnownFailures = KnownFailures()


@dataclass
class FuzzReport(Report):
    """It has a result for each fault and for each op without one. Only its summary counts every case."""

    drawn: Counter[Status] = field(default_factory=Counter)

    @property
    def summary(self) -> dict[Status, int]:
        return {status: self.drawn[status] for status in STATUSES if self.drawn[status]}


class Fault(NamedTuple):
    triage: Triage
    drawn: Drawn
    case: Case
    result: Result


class Campaign:
    """`explain` words a result for the comment in its spec, and `show` is given a function that words the progress."""

    def __init__(
        self,
        engine: str,
        settings: Settings,
        report: FuzzReport,
        explain: Callable[[Result], list[str]],
        show: Callable[[Callable[[], str]], None],
    ) -> None:
        self.engine, self.settings, self.report = engine, settings, report
        self.explain, self.show = explain, show
        self.search = Search(settings.versions, settings.seed)
        self.triages: list[Triage] = []

    def run(self) -> list[Result]:
        """Ctrl-C marks the report as interrupted, and the faults found so far are written as they stand."""
        settings = self.settings
        with Trials(self.engine, settings.options, settings.placement) as trials:
            try:
                self.search.run(trials, settings.cases, settings.seconds, partial(self.show, self._searching))
                self._shrink(trials)
                faults = self._confirmed(trials)
            except KeyboardInterrupt:
                self.report.interrupted = True
                faults = [self._fault(triage, each.best, each.result) for triage, each in self._shrunk()]
            self.report.engines[self.engine] = trials.version
        results = [self._write(fault) for fault in faults]
        self._count(faults)
        self.report.notes += self._notes(len(results))
        return [*results, *self._sound_ops()]

    def _searching(self) -> str:
        search = self.search
        rate = search.cases / max(search.seconds, 1e-3)
        kinds = len(search.groups)
        return (
            f"{self.engine}: {search.cases:,} cases in {search.seconds:.0f} s, {rate:,.0f} a second; failures: {kinds}"
        )

    def _shrunk(self) -> list[tuple[Triage, Shrinker]]:
        if not self.triages:
            groups = self.search.groups
            self.triages = [
                Triage(groups[key]) for key in sorted(groups, key=lambda key: (not dialect_of(key[0]).is_onnx, key))
            ]
        return [(triage, shrinker) for triage in self.triages for shrinker in triage.faults()]

    def _shrink(self, trials: Trials) -> None:
        deadline = time.monotonic() + self.settings.shrink_seconds
        self._shrunk()

        def tick(left: int) -> None:
            self.show(lambda: f"{self.engine}: shrinking; failures left: {left}")

        def shrink(triages: list[Triage]) -> bool:
            return together(trials, (triage.separate() for triage in triages), deadline, tick) and together(
                trials, (fault.finely() for triage in triages for fault in triage.faults()), deadline, tick
            )

        hangs = [triage for triage in self.triages if triage.group.symptom.kind == "timeout"]
        ended = shrink([triage for triage in self.triages if triage not in hangs])
        timeout = trials.workers.timeout
        # Each step of a hang's shrinking waits for the timeout. The result is confirmed under the full one.
        trials.workers.timeout = timeout and min(timeout, max(0.5, 4 * self.search.slowest))
        ended = ended and shrink(hangs)
        trials.workers.timeout = timeout
        if not ended:
            self.report.notes.append("shrinking ran out of time; name fewer ops, or raise --shrink-seconds")

    def _fault(self, triage: Triage, drawn: Drawn, result: Result) -> Fault:
        return Fault(triage, drawn, writing.stated(drawn, self.settings.options), result)

    def _confirmed(self, trials: Trials) -> list[Fault]:
        """Each fault is run again as it will be written, and diagnosed."""
        shrunk = self._shrunk()
        faults = [self._fault(triage, each.best, each.result) for triage, each in shrunk]
        for number, result in enumerate(trials.in_order([Check(fault.case, True) for fault in faults])):
            self.show(lambda: f"{self.engine}: naming the causes")
            triage, shrinker = shrunk[number]
            if symptom_of(result):
                faults[number] = faults[number]._replace(result=result)
            else:
                first = shrinker.failure.result
                first.reason = "; ".join(filter(None, [first.reason, "not shrunk, as it does not fail every time"]))
                faults[number] = self._fault(triage, shrinker.original, first)
        return faults

    def _write(self, fault: Fault) -> Result:
        result, version = fault.result, self.report.engines[self.engine]
        header = f"Found by vxcheck fuzz, with seed {self.settings.seed}."
        lines = [f"{result.status.upper()} on {self.engine} {version}".strip(), *self.explain(result)]
        if traits := describe(traits_of(fault.drawn)):
            lines.append(f"with: {traits}")
        stem = f"{result.op}-{fault.triage.group.symptom.kind}-{fingerprint(fault.drawn)[:6]}"
        path = writing.write(fault.case, header, "\n".join(lines), self.settings.folder, stem)
        (case,) = load([path])
        result.id, result.file, result.line = case.id, case.where.file, case.where.line
        return self.settings.known.apply(result)

    def _count(self, faults: Sequence[Fault]) -> None:
        """The failures of a group count as expected if each of its faults is."""
        self.report.drawn += self.search.statuses
        unexpected = {fault.triage for fault in faults if fault.result.status != "xfail"}
        for group in (triage.group for triage in self.triages if triage not in unexpected):
            self.report.drawn -= group.statuses
            self.report.drawn["xfail"] += group.statuses.total()

    def _sound_ops(self) -> Iterator[Result]:
        """A result for each op that was drawn and did not fail."""
        faulty = {op for op, _ in self.search.groups}
        by_op: dict[str, list[OpHistory]] = {}
        for version, record in self.search.steering.records.items():
            if record.cases and version.name not in faulty:
                by_op.setdefault(version.name, []).append(record)
        declined = sum(not any(record.ran for record in records) for records in by_op.values())
        for op, records in by_op.items():
            counts = sum((record.statuses for record in records), Counter[Status]())
            status = next(status for status in _BEST_FIRST if counts[status])
            reason = records[-1].reason
            if status == "pass":
                reason = ", ".join(f"{n:,} {each}" for each, n in counts.most_common())
            elif status == "unsupported" and declined > _NAMED_REASONS:
                reason = "ops of which the engine ran no case; fuzz one alone to see why"
            yield Result(f"fuzz::{op}", op, self.engine, status, reason=reason)

    def _notes(self, faults: int) -> Iterator[str]:
        search, records = self.search, self.search.steering.records.values()
        if retired := dict.fromkeys(record.version.name for record in records if record.retired):
            yield f"stopped drawing {', '.join(retired)} after repeated crashes or hangs"
        if search.statuses["timeout"] >= MOST_HANGS:
            yield f"stopped the search after {MOST_HANGS} hangs; if the engine is only slow, raise --timeout"
        if crowded := dict.fromkeys(triage.group.op for triage in self.triages if triage.waiting):
            yield f"more faults may lie behind those written for {', '.join(crowded)}"
        ran, named = ({record.version.name for record in records if record.ran >= least} for least in (1, 0))
        rate = search.cases / max(search.seconds, 1e-3)
        yield (
            f"{self.engine} ran {len(ran):,} of {len(named):,} ops: {search.cases:,} cases in {search.seconds:.1f} s, "
            f"{rate:,.0f} a second, with seed {self.settings.seed}"
        )
        if faults:
            yield f"distinct faults: {faults:,}, each a spec in {self.settings.folder}"
