"""vxcheck run"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from vxcheck.cli import options
from vxcheck.cli.reporting import present, report_options

if TYPE_CHECKING:
    from vxcheck.ir.profile import Profile
    from vxcheck.runner.plan import Plan
    from vxcheck.spec.select import Filter
    from vxcheck.spec.tolerance import Tolerance
    from vxcheck.verdict.result import Result

_FILE = click.Path(dir_okay=False)


@click.command()
@options.selection
@options.only
@click.option("--last-failed", is_flag=True, help="Only the cases that failed when they last ran, if any did.")
@click.option("--shard", metavar="I/N", help="Only the I-th of N even parts, counted from 1.")
@options.engines
@click.option("-x", "--exitfirst", is_flag=True, help="Stop at the first failure.")
@options.tolerance
@options.profile
@click.option("--against", metavar="ENGINE", help="This engine computes the `reference` goldens.")
@click.option("--repeat", type=click.IntRange(1), default=1, metavar="N", help="Run each case N times; all must agree.")
@options.vary
@click.option("--lower", is_flag=True, help="Offer your engine the ONNX lowering of an op that it declines.")
@click.option("--fail-unsupported", is_flag=True, help="Fail the cases that an engine cannot run.")
@click.option("--known-failures", metavar="FILE", type=_FILE, help="Expect the failures that this file lists.")
@click.option("--write-known-failures", metavar="FILE", type=_FILE, help="Write, or update, such a file from this run.")
@click.option("--save", metavar="DIR", type=click.Path(file_okay=False), help="Write case folders, with the outputs.")
@options.placement
@click.option("--cluster", metavar="ADDRESS", help="Run on the Dask cluster whose scheduler is there.")
@report_options
def run(
    paths: tuple[str, ...],
    keyword: str | None,
    tags: str | None,
    only: Filter,
    last_failed: bool,
    shard: str | None,
    engines: tuple[str, ...],
    exitfirst: bool,
    tolerance: Tolerance | None,
    profile: Profile | None,
    against: str | None,
    repeat: int,
    vary: tuple[str, ...],
    lower: bool,
    fail_unsupported: bool,
    known_failures: str | None,
    write_known_failures: str | None,
    save: str | None,
    jobs: int | None,
    timeout: float,
    in_process: bool,
    cluster: str | None,
    **reporting: Any,
) -> None:
    """Run the cases in PATHS: spec files, folders of them, or builtin: for the shipped suite. The default is specs/."""
    from vxcheck.runner import known
    from vxcheck.runner.check import Options
    from vxcheck.runner.last_failed import failed_before, remember
    from vxcheck.runner.plan import Plan, execute, load_all
    from vxcheck.runner.shard import shard_of
    from vxcheck.spec.select import select
    from vxcheck.torch_check.spec_cases import on_gpu
    from vxcheck.verdict.result import Report

    names = list(dict.fromkeys(engines or ["reference"]))
    every = load_all(paths, [] if cluster else [*names, against])
    plan = Plan(
        names,
        Options(tolerance, against, repeat, lower, save, profile=profile, vary=vary, shortcut=on_gpu),
        options.placed(jobs, timeout, in_process),
        known.KnownFailures(known_failures),
        fail_unsupported,
        exitfirst,
        cluster,
        every if save else (),
    )
    report = Report(options=_rerun_options(plan, tags))
    report.notes += plan.known.unmatched([case.id for case in every], names)
    cases = select(every, keyword, tags)
    del every
    if cases:
        only.check_names((node, case.graph.opset) for case in cases for node in case.graph.nodes)
    if not (cases := list(filter(only.admits, cases))):
        report.notes.append("no case was selected; check -k, --tags, --dtype and --attr (nightly needs --tags nightly)")
    if shard is not None:
        report.shard = shard_of(cases, shard)
        cases = [cases[position] for position in report.shard.positions]
    if last_failed and (failed := failed_before(cases, names)):
        cases, report.shard = failed, None
    elif last_failed:
        report.notes.append("no selected case failed when it last ran, so all were run")

    def results() -> Iterator[Result]:
        try:
            yield from execute(cases, plan, report)
        finally:
            remember(report.results)
        if write_known_failures:
            known.write(write_known_failures, report.results, plan.known)
            report.notes.append(f"wrote {write_known_failures}")

    present(results(), reporting, report, len(cases) * len(names))


def _rerun_options(plan: Plan, tags: str | None) -> list[str]:
    from vxcheck.runner.task import DEFAULT_TIMEOUT

    settings = plan.options
    repeat = settings.repeat if settings.repeat > 1 else None
    valued = {"--tags": tags, "--tolerance": settings.tolerance, "--against": settings.against, "--repeat": repeat}
    valued["--profile"] = settings.profile.name if settings.profile else None
    valued["--timeout"] = None if (timeout := plan.placement.timeout) == DEFAULT_TIMEOUT else f"{timeout or 0:g}"
    words = [word for option, value in valued.items() if value for word in (option, str(value))]
    words += [word for kind in settings.vary for word in ("--vary", kind)]
    return words + ["--lower"] * settings.lower + ["--fail-unsupported"] * plan.fail_unsupported
