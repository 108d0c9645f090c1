"""vxcheck freeze"""

from __future__ import annotations

import sys
from collections import Counter

import click

from vxcheck.cli import options
from vxcheck.reports.text import plural, printable


@click.command()
@options.selection
@options.engines
@options.placement
def freeze(
    paths: tuple[str, ...],
    keyword: str | None,
    tags: str | None,
    engines: tuple[str, ...],
    jobs: int | None,
    timeout: float,
    in_process: bool,
) -> None:
    """Record the `frozen` goldens of the cases in PATHS.

    With several engines, each case is recorded from the first that runs it and agrees with the reference.
    """
    from vxcheck.reports.terminal import Terminal
    from vxcheck.runner import freeze as freezing
    from vxcheck.runner.plan import load_all
    from vxcheck.spec.select import select
    from vxcheck.verdict.result import Report

    names = list(dict.fromkeys(engines or ["reference"]))
    known = load_all(paths, names)
    cases = [case for case in select(known, keyword, tags) if freezing.is_frozen(case)]
    answers = list(freezing.freeze(cases, names, options.placed(jobs, timeout, in_process)))
    files = freezing.store(cases, answers, known)
    troubled = [answer.result for answer in answers if answer.result.status not in ("pass", "skip")]
    terminal = Terminal(Report(engines=dict.fromkeys(names, "")), verbose=True)
    for result in troubled:
        terminal.add(result)
    sources = Counter(answer.record.engine for answer in answers if answer.record)
    for engine, count in sources.items():
        click.echo(printable(f"froze {plural(count, 'case')} from {engine}"))
    for file in files:
        click.echo(printable(f"wrote {file}"))
    if missing := sum(answer.record is None and answer.result.status != "skip" for answer in answers):
        click.echo(f"{plural(missing, 'case')} could not be frozen; add another engine with -e")
    if not cases:
        click.echo("no selected case has a frozen golden; write golden: frozen")
    sys.exit(1 if troubled else 0 if sources else 3)
