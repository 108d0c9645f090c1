"""vxcheck report"""

from __future__ import annotations

from typing import Any

import click

from vxcheck.cli.reporting import present, report_options


@click.command()
@click.argument("reports", nargs=-1, required=True, metavar="JSON...", type=click.Path(dir_okay=False))
@click.option(
    "--baseline", metavar="JSON", type=click.Path(dir_okay=False), help="List what has changed since this report."
)
@report_options
def report(reports: tuple[str, ...], baseline: str | None, **reporting: Any) -> None:
    """Merge JSON reports, such as the shards of a run, and render them again. The exit code is that of the whole."""
    from vxcheck.reports import merge

    merged = merge.merge(reports)
    if baseline:
        merged.notes += merge.change_notes(merge.changes(merged, merge.read(baseline)), reporting["verbose"])
    results, merged.results = merged.results, []
    present(results, reporting, merged, len(results))
