"""vxcheck probe"""

from __future__ import annotations

import os
import sys

import click

from vxcheck.cli import options
from vxcheck.errors import InputError, Where
from vxcheck.reports.text import plural, printable


@click.command()
@click.option("-e", "--engine", required=True, metavar="ENGINE", help="`vxcheck engines` lists them.")
@click.option("-o", "--output", required=True, metavar="FILE", type=click.Path(dir_okay=False), help="The profile.")
@click.option("--force", is_flag=True, help="Replace FILE even if `probe` did not write it.")
@options.placement
def probe(engine: str, output: str, force: bool, jobs: int | None, timeout: float, in_process: bool) -> None:
    """Find an engine's arithmetic, and write the tightest profile that it meets.

    Only named behaviours are chosen. Errors that none explains are failures, and widen no bound.
    """
    from vxcheck import atomic
    from vxcheck.engines import registry
    from vxcheck.probe import search, writing
    from vxcheck.reports.terminal import Terminal
    from vxcheck.spec.load import read_file
    from vxcheck.verdict.result import BAD, Report

    registry.find(engine)
    if (
        not force
        and os.path.isfile(output)
        and not writing.HEADER.encode().startswith(read_file(output)[: len(writing.HEADER)])
    ):
        raise InputError("this file is not one that probe wrote; choose another name, or pass --force", Where(output))
    report = Report(engines={engine: ""})
    found = list(search.probe(engine, options.placed(jobs, timeout, in_process), report))
    failed = [result for result in report.results if result.status in BAD]
    terminal = Terminal(report)
    for result in failed:
        terminal.add(result)
    terminal.close()
    if not report.results:
        click.echo("the engine ran none of the probe's cases, so no profile was written")
        sys.exit(3)
    unexplained = list(dict.fromkeys(result.op for result in failed))
    atomic.write(output, writing.render(found, engine, report.engines[engine], unexplained))
    counts = f"{plural(sum(len(each.behaviours) for each in found), 'setting')} for {plural(len(found), 'kernel')}"
    click.echo(printable(f"wrote {output}: {counts}; use it with --profile"))
    if failed:
        click.echo(f"no named behaviour explains {plural(len(failed), 'failure')} of {', '.join(unexplained)}")
    sys.exit(1 if failed else 0)
