"""vxcheck export"""

from __future__ import annotations

import re
import sys
from typing import TYPE_CHECKING

import click

from vxcheck.cli import options
from vxcheck.reports.text import plural, printable

if TYPE_CHECKING:
    from vxcheck.ir.profile import Profile
    from vxcheck.spec.tolerance import Tolerance


def _size(ctx: click.Context, parameter: click.Parameter, value: str | None) -> int | None:
    if value is None:
        return None
    if not (match := re.fullmatch(r"([1-9][0-9]{0,11}) *(?:([km])i?)?b?", value.lower())):
        raise click.BadParameter("give a number of bytes, with K or M for 1,024 or 1,048,576 of them")
    return int(match[1]) << {None: 0, "k": 10, "m": 20}[match[2]]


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
@options.profile
@click.option("--accepted-by", metavar="ENGINE", help="Leave out the cases that this engine, a host build, declines.")
@click.option("--flash", metavar="SIZE", callback=_size, help="Split C sources into parts whose cases fit, as in 256K.")
@click.option("--ram", metavar="SIZE", callback=_size, help="Leave out of C sources the cases that need more memory.")
@click.option("--force", is_flag=True, help="Overwrite ONNX test folders, and C sources that have been changed.")
def export(
    paths: tuple[str, ...],
    keyword: str | None,
    tags: str | None,
    output: str,
    form: str,
    tolerance: Tolerance | None,
    profile: Profile | None,
    accepted_by: str | None,
    flash: int | None,
    ram: int | None,
    force: bool,
) -> None:
    """Write the cases in PATHS for a board or another test runner. Old outputs in their case folders are removed."""
    from vxcheck.runner.plan import load_all
    from vxcheck.spec.select import select
    from vxcheck.verdict.trial import with_profile, with_tolerance

    if (flash or ram) and form != "c":
        raise click.UsageError("--flash and --ram are for --format c")
    known = load_all(paths, [accepted_by])
    cases = [with_tolerance(case, tolerance) for case in select(known, keyword, tags)]
    cases = [with_profile(case, profile) for case in cases] if profile else cases
    selected, declined = len(cases), cases[:0]
    if accepted_by:
        from vxcheck.exporters.accepted import accepted

        cases, declined = accepted(cases, accepted_by, profile)
    if form == "folders":
        from vxcheck.exporters import folders

        left_out = folders.export(cases, output, known, declined)
    elif form == "c":
        from vxcheck.exporters import c_sources

        left_out = c_sources.export(cases, output, force, flash, ram)
    else:
        from vxcheck.exporters import onnx_tests

        left_out = onnx_tests.export(cases, output, force)
    if declined:
        left_out = {f"{accepted_by} declines them": [case.id for case in declined]} | left_out
    for reason, ids in left_out.items():
        click.echo(printable(f"left out {plural(len(ids), 'case')}, such as {ids[0]}: {reason}"))
    written = selected - sum(map(len, left_out.values()))
    parts = f", in {plural(len(c_sources.parts_in(output)), 'part')}" if flash else ""
    click.echo(printable(f"wrote {plural(written, 'case')} to {output}{parts}"))
    sys.exit(0 if written else 3)
