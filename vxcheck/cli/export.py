"""vxcheck export"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from vxcheck.cli import options
from vxcheck.reports.text import plural, printable

if TYPE_CHECKING:
    from vxcheck.spec.tolerance import Tolerance


@click.command()
@options.selection
@click.option("-o", "--output", required=True, metavar="DIR", type=click.Path(file_okay=False), help="Where to write.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["folders", "c", "onnx"], case_sensitive=False),
    default="folders",
    show_default=True,
    help="Case folders, C sources for bare metal, or ONNX test folders.",
)
@options.tolerance
@click.option("--force", is_flag=True, help="Overwrite ONNX test folders, and C sources that have been changed.")
def export(
    paths: tuple[str, ...],
    keyword: str | None,
    tags: str | None,
    output: str,
    form: str,
    tolerance: Tolerance | None,
    force: bool,
) -> None:
    """Write the cases in PATHS for a board or another test runner. Old outputs in their case folders are removed."""
    from vxcheck.runner.plan import load_all
    from vxcheck.spec.select import select
    from vxcheck.verdict.trial import with_tolerance

    known = load_all(paths)
    cases = [with_tolerance(case, tolerance) for case in select(known, keyword, tags)]
    if form == "folders":
        from vxcheck.exporters import folders

        left_out = folders.export(cases, output, known)
    elif form == "c":
        from vxcheck.exporters import c_sources

        left_out = c_sources.export(cases, output, force)
    else:
        from vxcheck.exporters import onnx_tests

        left_out = onnx_tests.export(cases, output, force)
    for reason, ids in left_out.items():
        click.echo(printable(f"left out {plural(len(ids), 'case')}, such as {ids[0]}: {reason}"))
    written = len(cases) - sum(map(len, left_out.values()))
    click.echo(printable(f"wrote {plural(written, 'case')} to {output}"))
    sys.exit(0 if written else 3)
