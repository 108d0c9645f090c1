"""vxcheck freeze"""

from __future__ import annotations

import sys
from collections import Counter
from typing import TYPE_CHECKING

import click

from vxcheck.cli import options
from vxcheck.reports.text import plural, printable

if TYPE_CHECKING:
    from vxcheck.ir.profile import Profile


@click.command()
@options.selection
@options.engines
@options.profile
@click.option("--force", is_flag=True, help="Replace a record even with outputs that the reference contradicts.")
@options.placement
def freeze(
    paths: tuple[str, ...],
    keyword: str | None,
    tags: str | None,
    engines: tuple[str, ...],
    profile: Profile | None,
    force: bool,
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
    answers = list(freezing.freeze(cases, names, options.placed(jobs, timeout, in_process), profile))
    files, withheld = freezing.store(cases, answers, known, force)
    troubled = [answer.result for answer in answers if answer.result.status not in ("pass", "skip")]
    terminal = Terminal(Report(engines=dict.fromkeys(names, "")), verbose=True)
    for result in troubled:
        terminal.add(result)
    sources = Counter(answer.record.engine for answer in answers if answer.record and answer.result.id not in withheld)
    for engine, count in sources.items():
        click.echo(printable(f"froze {plural(count, 'case')} from {engine}"))
    for file in files:
        click.echo(printable(f"wrote {file}"))
    if withheld:
        click.echo(f"kept the earlier record of {plural(len(withheld), 'case')}; fix the engine, or pass --force")
    if missing := sum(answer.record is None and answer.result.status != "skip" for answer in answers):
        click.echo(f"{plural(missing, 'case')} could not be frozen; add another engine with -e")
    if not cases:
        click.echo("no selected case has a frozen golden; write golden: frozen")
    sys.exit(1 if troubled else 0 if sources else 3)
