"""vxcheck report"""

from __future__ import annotations

from typing import Any

import click

from vxcheck.cli.reporting import present, report_options


@click.command()
@click.argument("reports", nargs=-1, required=True, metavar="JSON...", type=click.Path(dir_okay=False))
@click.option(
    "--baseline",
    metavar="JSON",
    type=click.Path(dir_okay=False),
    help="List what has changed since this report; exit 1 if a case newly fails or is no longer checked.",
)
@report_options
def report(reports: tuple[str, ...], baseline: str | None, **reporting: Any) -> None:
    """Merge JSON reports, such as the shards of a run, and render them again. The exit code is that of the whole."""
    from vxcheck.reports import merge

    merged = merge.merge(reports)
    if baseline:
        merge.hold_against(merged, baseline, reporting["verbose"])
    results, merged.results = merged.results, []
    present(results, reporting, merged, len(results))
