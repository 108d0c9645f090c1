"""A whole run, as the command line and the Python API both start it."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, NamedTuple

from vxcheck.engines import registry
from vxcheck.errors import InputError, InputErrors
from vxcheck.ir.profile import Profile
from vxcheck.naming import safe_name
from vxcheck.runner.check import Options
from vxcheck.runner.known import KnownFailures
from vxcheck.runner.session import Placement, check_cases
from vxcheck.spec.case import Case
from vxcheck.spec.load import load
from vxcheck.spec.profile import plain
from vxcheck.verdict import picture
from vxcheck.verdict.result import BAD, Finding, Report, Result

if TYPE_CHECKING:
    from vxcheck.runner.save import Tree

_IN_FULL = 20_000
"""After this many results, passing ones no longer keep their worst element."""


class Plan(NamedTuple):
    engines: Sequence[str]
    options: Options = Options()
    placement: Placement = Placement()
    known: KnownFailures = KnownFailures()
    fail_unsupported: bool = False
    exit_first: bool = False
    cluster: str | None = None
    every: Sequence[Case] = ()
    """The cases of the specs, selected or not."""


def load_all(paths: Sequence[str | os.PathLike[str]], engines: Sequence[str | None] = ()) -> list[Case]:
    """Every case, by default those of specs/. Errors in the engines' names and in the specs are listed together."""
    errors = []
    for name in filter(None, engines):
        try:
            registry.find(name)
        except InputError as error:
            errors.append(error)
    try:
        cases = load(paths or ["specs"])
    except InputErrors as found:
        errors += found.errors
    if errors:
        raise InputErrors(errors)
    return cases


def profile_record(profile: Profile) -> dict[str, Any]:
    """An entry of `Report.profiles`."""
    return {"name": profile.name, "content": plain(profile)}


def execute(cases: list[Any], plan: Plan, report: Report) -> Generator[Result, None, None]:
    """Yield results as they finish, for the caller to add to `report`. At the end they are put in the cases' order.

    `cases` is used up: each is replaced by None after its last result, so that a large sweep does not hold both.
    """
    report.engines = dict.fromkeys(plan.engines, "")
    report.profiles = {name: profile_record(plan.options.profile or registry.profile_of(name)) for name in plan.engines}
    report.vary = list(plan.options.vary)
    order: list[int] = []
    failures = 0
    sources = (golden.recipe.source for case in cases for golden in case.goldens.values())
    if plan.options.against and cases and not any(source == "reference" for source in sources):
        report.notes.append("--against changed nothing: it computes `reference` goldens, and no case has one")
    try:
        trees = _begin_saving(cases, plan) if plan.options.save else {}
        for position, name in enumerate(plan.engines):
            with closing(_on_engine(cases, name, plan, report, trees.get(name))) as checked:
                for index, result in checked:
                    if plan.fail_unsupported and result.status == "unsupported":
                        result.findings = [Finding("unsupported", f"unsupported: {result.reason}")]
                        result.status, result.reason = "fail", ""
                    failures += result.status == "fail" or result.status == "xfail"
                    if failures > picture.KEPT or (len(order) > _IN_FULL and result.status == "pass"):
                        _lighten(result)
                    result.id = cases[index].id
                    if name == plan.engines[-1]:
                        cases[index] = None
                    order.append(index * len(plan.engines) + position)
                    yield plan.known.apply(result)
                    if plan.exit_first and result.status in BAD:
                        return
    finally:
        report.results = [result for _, result in sorted(zip(order, report.results), key=lambda pair: pair[0])]


def _on_engine(
    cases: Sequence[Case], name: str, plan: Plan, report: Report, tree: Tree | None
) -> Generator[tuple[int, Result], None, None]:
    options = plan.options
    if plan.cluster is not None:
        from vxcheck.runner.cluster import check_on_cluster

        return check_on_cluster(plan.cluster, cases, name, options, plan.placement.timeout, report.engines)
    return check_cases(cases, name, options._replace(tree=tree), plan.placement, report, plan.known.excuses)


def _begin_saving(cases: Sequence[Case], plan: Plan) -> dict[str, Tree]:
    from vxcheck.runner import save

    if plan.cluster is not None:
        raise InputError("--save would write on the cluster's workers; save the failures with --last-failed instead")
    folders = {name: safe_name(name) if len(plan.engines) > 1 else "" for name in plan.engines}
    return {name: save.begin(os.path.join(str(plan.options.save), f), cases, plan.every) for name, f in folders.items()}


def _lighten(result: Result) -> None:
    """Shrink a result and share its strings: all stay in memory, and a broken kernel fails a whole sweep."""
    result.op, result.engine, result.file = map(sys.intern, (result.op, result.engine, result.file))
    for stats in result.outputs:
        stats.picture, stats.worst = None, [] if stats.passed else stats.worst[:1]
        words = map(sys.intern, (stats.name, stats.dtype, stats.tolerance, stats.source))
        stats.name, stats.dtype, stats.tolerance, stats.source = words
