"""The report in a terminal: a progress bar, a block for each failure, and a table of ops."""

from __future__ import annotations

import os
import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import click

from vxcheck.errors import Where
from vxcheck.ir.dialect import CUSTOM, dialect_of
from vxcheck.reports import github, text
from vxcheck.verdict.result import ATTENTION, BAD, CHECKED, Report, Result, tally

_COLOURS = dict.fromkeys(BAD, "red") | {"pass": "green"}
BLOCKS, LINES = 20, 100
"""Without -v, the failures that are shown in full, and then those that get a line each."""
_ALIKE = 3
"""Blocks for one cause in one op."""
_ROWS = 15
"""A longer table shows, without -v, only the ops that need attention."""


class Terminal:
    """Plain text when piped or under NO_COLOR."""

    def __init__(self, report: Report, total: int | None = None, verbose: bool = False) -> None:
        self.report, self.total, self.verbose = report, total, verbose
        self.styled = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self.done = self.bad = self.lines = 0
        self.blocks = Counter[tuple[str, ...]]()
        self._bar: Any = None
        self._next_draw = time.monotonic() + 0.2

    def paint(self, words: str, **style: Any) -> str:
        return click.style(words, **style) if self.styled else words

    def say(self, lines: Iterable[str]) -> None:
        joined = "\n".join(lines)
        if self._bar is None:
            sys.stdout.write(joined + "\n")
        else:
            from rich.text import Text

            self._bar.console.print(Text.from_ansi(joined), soft_wrap=True)

    def add(self, result: Result) -> None:
        self.done += 1
        if result.status in ATTENTION:
            self.bad += 1
            kind = (result.engine, result.op, result.status, *(finding.kind for finding in result.findings[:1]))
            if self.verbose or (self.blocks.total() < BLOCKS and (self.blocks[kind] < _ALIKE or not result.line)):
                self.blocks[kind] += 1
                self.say(self._block(result))
            elif self.lines < LINES:
                self.lines += 1
                self.say([self._heading(result)])
        elif self.verbose:
            remarks = [result.reason] if result.reason else map(text.describe, result.outputs)
            self.say([self._heading(result, False) + "  " + self.paint(text.printable("; ".join(remarks)), dim=True)])
        if self.styled and time.monotonic() > self._next_draw:
            self._draw()

    def _heading(self, result: Result, with_place: bool = True) -> str:
        status = self.paint(result.status.upper(), fg=_COLOURS.get(result.status, "yellow"), bold=True)
        engine = f"  on {result.engine}" if len(self.report.engines) > 1 else ""
        place = f"  {text.place(result)}" if with_place and result.file else ""
        return f"{status} {text.printable(result.id + engine)}" + self.paint(text.printable(place), dim=True)

    def _block(self, result: Result) -> list[str]:
        lines = [self._heading(result)]
        for line in text.printable("\n".join(text.details(result)), keep_lines=True).splitlines():
            lines.append("  " + (self.paint(line, fg="yellow") if line.startswith("cause: ") else line))
        if command := text.rerun(result, self.report.options):
            lines.append("  " + self.paint(f"rerun: {text.printable(command)}", dim=True))
        return [*lines, ""]

    def _draw(self) -> None:
        if self._bar is None:
            from rich import progress

            parts = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
            # No refresh thread and no redirection: workers are forked from this process.
            self._bar = progress.Progress(
                *parts,
                progress.TextColumn("{task.description}", style="red"),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._bar.add_task("", total=self.total)
            self._bar.start()
        failed = f"{self.bad:,} failed" if self.bad else ""
        self._bar.update(self._bar.task_ids[0], completed=self.done, description=failed, refresh=True)
        self._next_draw = time.monotonic() + 0.1

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

    def finish(self, table: bool = True) -> None:
        self.close()
        report = self.report
        lines = []
        if unlisted := self.bad - self.blocks.total() - self.lines:
            lines.append(f"... and {unlisted:,} more, which -v and the reports list")
        lines += [""] * bool(self.lines)
        if table and report.results:
            lines += self._table()
        lines += [text.printable(line) for line in (*_unrun(report.results), *text.profiles(report), *report.notes)]
        varied = Counter(kind for result in report.results for kind in result.varied)
        lines += [f"{count:,} also ran with --vary {kind}" for kind, count in varied.items()]
        if table and (advice := next_step(report)):
            lines.append(self.paint(f"next step: {text.printable(advice)}", dim=True))
        if lines:
            self.say(lines)
        bad = [result for result in report.results if result.status in ATTENTION]
        github.annotate(((Where(r.file, r.line), r.id, "\n".join(text.details(r))) for r in bad), len(bad))
        closing = f"{text.in_words(report.summary)} in {report.seconds:.2f} s"
        if report.trouble and not report.errors:
            closing += f"; {report.trouble}"
        self.say([self.paint(closing, fg="green" if report.passed else "red", bold=True)])

    def _table(self) -> list[str]:
        report, groups = self.report, self.report.by_op()
        shown, rest = groups, []
        if len(groups) > _ROWS and not self.verbose:
            needs = Counter(result.op for result in report.results if result.status in ATTENTION)
            shown = {op: groups[op] for op in sorted(op for op, _ in needs.most_common(_ROWS))}
            clean = {result.op for result in report.results if result.status == "pass"} - needs.keys()
            parts = [f"{len(needs) - len(shown):,} more ops need attention"] if len(needs) > len(shown) else []
            parts.append(f"{len(clean):,} of {len(groups):,} ops (and graphs) pass")
            rest = [f"{'; '.join(parts)}; -v lists each"]
        if not shown:
            return rest
        head, *rows = text.columns(_by_engine(report, shown) if len(report.engines) > 1 else _by_op(shown), left=2)
        return [self.paint(head, bold=True), *rows, *rest, ""]


Groups = dict[str, dict[str, list[Result]]]


def next_step(report: Report) -> str:
    """For a run of specs; empty for any other command."""
    results, summary = report.results, report.summary
    if report.interrupted or report.errors or report.regressions or not any(result.line for result in results):
        return ""
    if summary.keys() & BAD:
        return "see a failure alone with its rerun command, or browse them all with --html report.html"
    if "inconclusive" in summary:
        return "change the inconclusive cases as their lines say, so that a wrong result would fail"
    if list(report.engines) == ["reference"]:
        return "only the reference has run; add -e ENGINE to test a kernel (`vxcheck engines` lists them)"
    if not report.passed:
        return "the reasons above say why cases were not checked; -v lists each case"
    tested = (r for r in results if r.status == "pass" and r.engine != "reference" and "+" not in r.op)
    if (first := next((r for r in tested if "::" in r.id and dialect_of(r.op) is not CUSTOM), None)) is None:
        return ""
    return f"look for what these cases miss: {text.command(['vxcheck', 'fuzz', first.op, '-e', first.engine])}"


def _by_op(groups: Groups) -> list[Sequence[str]]:
    rows: list[Sequence[str]] = [("op", "cases", "compared", "max error", "ULP/steps", "min SQNR", "bound used")]
    for op, by_engine in groups.items():
        results = [result for each in by_engine.values() for result in each]
        outputs = [stats for result in results for stats in result.outputs if stats.compared]
        units = [n for stats in outputs for n in (stats.max_ulp, stats.max_steps) if n is not None]
        sqnr = min((stats.sqnr_db for stats in outputs if stats.sqnr_db is not None), default=None)
        used = max((s.bound_used for s in outputs if s.bound_used is not None and s.passed), default=None)
        rows.append(
            (
                text.printable(op),
                text.in_words(tally(results)),
                f"{sum(stats.compared for stats in outputs):,}",
                text.number(max((stats.max_abs for stats in outputs), default=None)),
                text.number(max(map(float, units), default=None)),
                "-" if sqnr is None else f"{sqnr:.1f} dB",
                "-" if used is None else f"{used:.0%}",
            )
        )
    return rows


def _by_engine(report: Report, groups: Groups) -> list[Sequence[str]]:
    rows = [["op", *map(text.printable, report.engines)]]
    for op, by_engine in groups.items():
        rows.append([text.printable(op), *(text.in_words(tally(by_engine.get(name, []))) for name in report.engines)])
    widths = [max(map(len, column)) for column in zip(*rows)]
    return [[cell.ljust(width) for cell, width in zip(row, widths)] for row in rows]


def _unrun(results: Iterable[Result]) -> list[str]:
    """The commonest reasons why cases were not checked."""
    reasons: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        if result.status not in ATTENTION | CHECKED and result.reason:
            reasons.setdefault((result.status, text.group(result)), []).append(result)
    lines = []
    for (status, shared), alike in sorted(reasons.items(), key=lambda item: -len(item[1]))[:5]:
        first, ops = alike[0].reason.partition("\n")[0][:200], {result.op for result in alike}
        likewise = f", and likewise for {text.plural(len(ops) - 1, 'other op')}" * (shared != first and len(ops) > 1)
        lines.append(f"{len(alike):,} {status}: {first}{likewise}")
    return lines + (["... and other reasons, which -v lists"] if len(reasons) > 5 else [])
