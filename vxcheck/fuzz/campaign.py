"""A whole run of the fuzzer on one engine: search, shrink, confirm and write."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from vxcheck.engines import registry
from vxcheck.errors import InputError
from vxcheck.fuzz import lines, writing
from vxcheck.fuzz.drawing import Scope, replayed
from vxcheck.fuzz.drawn import Version
from vxcheck.fuzz.faults import Fault, confirm, distinct
from vxcheck.fuzz.search import MOST_HANGS, Search
from vxcheck.fuzz.steering import OpHistory
from vxcheck.fuzz.symptoms import describe, traits_of
from vxcheck.fuzz.triage import Triage, together
from vxcheck.fuzz.trials import Trials
from vxcheck.ir.dialect import dialect_of
from vxcheck.ops import fusions
from vxcheck.runner.driver import Options
from vxcheck.runner.known import KnownFailures
from vxcheck.runner.plan import profile_record
from vxcheck.runner.task import Placement
from vxcheck.spec.load import load
from vxcheck.spec.select import Filter
from vxcheck.verdict.result import STATUSES, Report, Result, Status

_BEST_FIRST: tuple[Status, ...] = ("pass", "inconclusive", "unchecked", "unsupported", "skip")
_NAMED_REASONS = 5
_SHOWN_FILES, _SHOWN_RANGES = 10, 12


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
    only: Filter = Filter()
    suite: Path | None = None
    """Where the cases that reach all of an instrumented kernel's code go."""


@dataclass
class FuzzReport(Report):
    """It has a result for each fault and for each op without one. Only its summary counts every case."""

    drawn: Counter[Status] = field(default_factory=Counter)

    @property
    def summary(self) -> dict[Status, int]:
        return {status: self.drawn[status] for status in STATUSES if self.drawn[status]}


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
        options = settings.options._replace(profile=settings.options.profile or registry.profile_of(engine))
        self.engine, self.settings, self.report = engine, settings._replace(options=options), report
        self.explain, self.show = explain, show
        self.scope = Scope(frozenset(version.name for version in settings.versions) & fusions.NAMES, settings.only)
        self.search = Search(settings.versions, settings.seed, self.scope)
        self.triages: list[Triage] = []

    def run(self) -> list[Result]:
        """Ctrl-C marks the report as interrupted, and the faults found so far are written as they stand."""
        settings, faults = self.settings, list[Fault]()
        with Trials(self.engine, settings.options, settings.placement, self.scope) as trials:
            self.report.profiles[self.engine] = profile_record(trials.checker.profile)
            try:
                self.search.run(trials, settings.cases, settings.seconds, self._tick)
                self._shrink(trials)
                faults = self._shrunk()
                for _ in confirm(faults, trials, settings.placement, self.scope):
                    self.show(lambda: f"{self.engine}: naming the causes")
            except KeyboardInterrupt:
                self.report.interrupted = True
                faults = faults or self._shrunk()
            self.report.engines[self.engine] = trials.version
        for fault in faults:
            fault.result.id = f"{_stem(fault)}::{fault.case.name}"
            fault.expected = settings.known.excuses(fault.result)
        self.report.vary = [kind for kind in settings.options.vary if not faults]
        results = [self._write(fault) for fault in distinct(faults)]
        self._count(faults)
        self.report.notes += [*self._coverage(), *self._notes(len(results))]
        return [*results, *self._sound_ops(faults)]

    def _tick(self) -> None:
        if self.settings.suite and self.search.statuses["pass"] and not self.search.coverage.reached:
            remedy = "build it with -g -fsanitize-coverage=trace-pc"
            raise InputError(f"{self.engine} does not report the code that it runs, which --suite needs; {remedy}")
        self.show(self._searching)

    def _searching(self) -> str:
        search = self.search
        rate = search.cases / max(search.seconds, 1e-3)
        kinds = len(search.groups)
        return (
            f"{self.engine}: {search.cases:,} cases in {search.seconds:.0f} s, {rate:,.0f} a second; failures: {kinds}"
        )

    def _triaged(self) -> list[Triage]:
        if not self.triages:
            groups = self.search.groups
            keys = sorted(groups, key=lambda key: (not dialect_of(key[0]).is_onnx, key))
            self.triages = [Triage(groups[key], self.scope) for key in keys]
        return self.triages

    def _shrunk(self) -> list[Fault]:
        options = self.settings.options
        return [Fault.of(triage.group, each, options) for triage in self._triaged() for each in triage.faults()]

    def _shrink(self, trials: Trials) -> None:
        deadline = time.monotonic() + self.settings.shrink_seconds
        self._triaged()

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

    def _write(self, fault: Fault) -> Result:
        result, version = fault.result, self.report.engines[self.engine]
        if others := sorted({each.drawn.graph.label for each in fault.alike} - {result.op}):
            result.reason = "; ".join(filter(None, [result.reason, f"the same fault shows in {', '.join(others)}"]))
        header = f"Found by vxcheck fuzz, with seed {self.settings.seed}."
        header += f" Run it with {' '.join(self.report.options)}" if self.report.options else ""
        comment = [f"{result.status.upper()} on {self.engine} {version}".strip(), *self.explain(result)]
        if traits := describe(traits_of(fault.drawn)):
            comment.append(f"with: {', '.join(traits)}")
        path = writing.write(fault.case, header, "\n".join(comment), self.settings.folder, _stem(fault))
        case = load([path])[-1]
        result.id, result.file, result.line = case.id, case.where.file, case.where.line
        return self.settings.known.apply(result)

    def _count(self, faults: Sequence[Fault]) -> None:
        """The failures of a group count as expected if each of its faults is."""
        self.report.drawn += self.search.statuses
        unexpected = {fault.group for fault in faults if not fault.expected}
        for group in (triage.group for triage in self.triages if triage.group not in unexpected):
            self.report.drawn -= group.statuses
            self.report.drawn["xfail"] += group.statuses.total()

    def _sound_ops(self, faults: Sequence[Fault]) -> Iterator[Result]:
        """A result for each op that was drawn and has no part in a fault."""
        faulty = {node.op for fault in faults for node in fault.drawn.graph.nodes}
        by_op: dict[str, list[OpHistory]] = {}
        for version, record in self.search.steering.records.items():
            if record.cases and version.name not in faulty:
                by_op.setdefault(version.name, []).append(record)
        declined = sum(not any(record.ran for record in records) for records in by_op.values())
        for op, records in by_op.items():
            counts = sum((record.statuses for record in records), Counter[Status]())
            status: Status = next((status for status in _BEST_FIRST if counts[status]), "skip")
            reason = records[-1].reason
            if status == "pass":
                reason = ", ".join(f"{n:,} {each}" for each, n in counts.most_common())
            elif status == "unsupported" and declined > _NAMED_REASONS:
                reason = "ops of which the engine ran no case; fuzz one alone to see why"
            varied = tuple(sorted({kind for record in records for kind in record.varied}))
            yield Result(f"fuzz::{op}", op, self.engine, status, reason=reason, varied=varied)

    def _coverage(self) -> Iterator[str]:
        """Says how much of an instrumented kernel was reached, and writes the suite."""
        coverage, path = self.search.coverage, self.settings.suite
        if not coverage.reached:
            return
        reached, missed = lines.summary(coverage.reached, coverage.listed)
        yield f"the cases reached {reached}"
        for file, ranges in missed[:_SHOWN_FILES]:
            yield f"not reached: {file}: {', '.join(ranges[:_SHOWN_RANGES])}{', ...' * (len(ranges) > _SHOWN_RANGES)}"
        if len(missed) > _SHOWN_FILES or any(len(ranges) > _SHOWN_RANGES for _, ranges in missed):
            yield f"more lines were not reached; {path or 'the file that --suite writes'} lists them all"
        if path and (kept := coverage.suite()):
            header = [f"Written by vxcheck fuzz, with seed {self.settings.seed}, which reached {reached}."]
            header += [f"Not reached: {file}: {', '.join(ranges)}" for file, ranges in missed]
            drawn = [replayed(each.version, self.scope, each.choices) for each in kept]
            writing.write_suite(drawn, self.settings.options, "\n".join(header), path)
            yield f"{path} has {len(kept):,} cases, which reach all the code that any passing case did"

    def _notes(self, faults: int) -> Iterator[str]:
        search, records = self.search, self.search.steering.records.values()
        if retired := dict.fromkeys(record.version.name for record in records if record.retired):
            yield f"stopped drawing {', '.join(retired)} after crashes or hangs that it found no way round"
        if search.statuses["timeout"] >= MOST_HANGS:
            yield f"stopped the search after {MOST_HANGS} hangs; if the engine is only slow, raise --timeout"
        if crowded := dict.fromkeys(triage.group.op for triage in self.triages if triage.waiting):
            yield f"more faults may lie behind those written for {', '.join(crowded)}"
        for kind in self.settings.options.vary:
            count = sum(record.varied[kind] for record in records)
            took = f"took {count:,} of the cases that way" if count else "took no case that way, so it is untested"
            yield f"--vary {kind}: {self.engine} {took}"
        if not search.cases and any(self.settings.only):
            yield "none of these ops has a case that --dtype and --attr admit"
        ran, named = ({record.version.name for record in records if record.ran >= least} for least in (1, 0))
        rate = search.cases / max(search.seconds, 1e-3)
        yield (
            f"{self.engine} ran {len(ran):,} of {len(named):,} ops: {search.cases:,} cases in {search.seconds:.1f} s, "
            f"{rate:,.0f} a second, with seed {self.settings.seed}"
        )
        if faults:
            yield f"distinct faults: {faults:,}, each a spec in {self.settings.folder}"


def _stem(fault: Fault) -> str:
    return f"{fault.drawn.graph.label}-{fault.group.symptom.kind}-{fault.drawn.fingerprint()[:6]}"
