"""vxcheck lint"""

from __future__ import annotations

import sys

import click

from vxcheck.cli import options
from vxcheck.errors import InputErrors
from vxcheck.ir.profile import Profile
from vxcheck.reports.text import plural, printable


@click.command()
@options.selection
@click.option("-j", "--jobs", type=click.IntRange(1, 1024), metavar="N", help="Workers.  [default: the cores]")
@options.profile
def lint(
    paths: tuple[str, ...], keyword: str | None, tags: str | None, jobs: int | None, profile: Profile | None
) -> None:
    """Find invalid specs in PATHS, and cases that a wrong kernel would pass.

    With --profile, a wrong kernel is held to that profile's bounds, and not to the default's.

    Exits 0 if there is none, 1 for weak cases, 2 for invalid specs and 3 if no case was selected.
    """
    from vxcheck.lint import suite
    from vxcheck.runner.plan import load_all
    from vxcheck.spec.select import select
    from vxcheck.verdict.trial import with_profile

    known = [with_profile(case, profile) if profile else case for case in load_all(paths)]
    cases = select(known, keyword, tags)
    weaknesses, errors = suite.lint(cases, known, options.placed(jobs, 0, False))
    for each in weaknesses:
        more = f" and {each.cases - 1:,} more of its sweep" if each.cases > 1 else ""
        click.echo(printable(f"{each.where}: {each.check}: {each.id}{more}"))
        click.echo(printable(f"  {each.text}"))
    if weaknesses:
        click.echo(
            f"\nWhere a weakness is the point of a case, write lint: {{{weaknesses[0].check}: the reason}} in it."
        )
    if errors:
        raise InputErrors(errors)
    if not cases:
        click.echo("no case was selected; check -k and --tags (nightly cases need --tags nightly)")
        sys.exit(3)
    waived = sum(bool(case.lint) for case in cases)
    found = plural(len(weaknesses), "finding") if weaknesses else "no findings"
    click.echo(f"{found} in {plural(len(cases), 'case')}" + f", {waived:,} of them with a waiver" * bool(waived))
    sys.exit(1 if weaknesses else 0)
