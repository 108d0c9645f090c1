"""vxcheck run"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from vxcheck.cli import options
from vxcheck.cli.reporting import present, report_options

if TYPE_CHECKING:
    from vxcheck.spec.tolerance import Tolerance
    from vxcheck.verdict.result import Result


@click.command()
@options.selection
@options.engines
@click.option("-x", "--exitfirst", is_flag=True, help="Stop at the first failure.")
@options.tolerance
@click.option("--against", metavar="ENGINE", help="This engine computes the `reference` goldens.")
@click.option("--repeat", type=click.IntRange(1), default=1, metavar="N", help="Run each case N times; all must agree.")
@click.option("--lower", is_flag=True, help="Offer your engine the ONNX lowering of an op that it declines.")
@click.option("--save", metavar="DIR", type=click.Path(file_okay=False), help="Write case folders, with the outputs.")
@options.placement
@report_options
def run(
    paths: tuple[str, ...],
    keyword: str | None,
    tags: str | None,
    engines: tuple[str, ...],
    exitfirst: bool,
    tolerance: Tolerance | None,
    against: str | None,
    repeat: int,
    lower: bool,
    save: str | None,
    jobs: int | None,
    timeout: float,
    in_process: bool,
    **reporting: Any,
) -> None:
    """Run the cases in PATHS: spec files, folders of them, or builtin: for the shipped suite. The default is specs/."""
    from vxcheck.reports.report import Report
    from vxcheck.run.check import Options
    from vxcheck.run.naming import safe_name
    from vxcheck.run.session import check_cases
    from vxcheck.verdict.result import BAD

    names = list(dict.fromkeys(engines or ["reference"]))
    cases = options.load_cases(paths, keyword, tags, [*names, *filter(None, [against])])
    settings = Options(tolerance, against, repeat, lower, save)
    report = Report(engines=dict.fromkeys(names, ""), options=_rerun_options(settings, tags))
    if not cases:
        report.notes.append("no case was selected; check -k and --tags (nightly cases need --tags nightly)")
    placement = options.placed(jobs, timeout, in_process)

    def results() -> Iterator[Result]:
        order: list[int] = []
        try:
            for position, name in enumerate(names):
                own = (
                    settings._replace(save=os.path.join(save, safe_name(name))) if save and len(names) > 1 else settings
                )
                with closing(check_cases(cases, name, own, placement, report.engines)) as checked:
                    for index, result in checked:
                        order.append(index * len(names) + position)
                        yield result
                        if exitfirst and result.status in BAD:
                            return
        finally:
            # Workers finish in any order, and reports should not.
            report.results = [result for _, result in sorted(zip(order, report.results), key=lambda pair: pair[0])]

    present(results(), reporting, report, len(cases) * len(names))


def _rerun_options(settings: Any, tags: str | None) -> list[str]:
    repeat = settings.repeat if settings.repeat > 1 else None
    valued = {"--tags": tags, "--tolerance": settings.tolerance, "--against": settings.against, "--repeat": repeat}
    words = [word for option, value in valued.items() if value for word in (option, str(value))]
    return words + ["--lower"] * settings.lower
