"""Choosing the cases that a host build of a kernel does not decline."""

from __future__ import annotations

from collections.abc import Sequence

from vxcheck.ir.profile import Profile
from vxcheck.runner.driver import Options
from vxcheck.runner.session import Placement, check_cases
from vxcheck.spec.case import Case
from vxcheck.verdict.result import Report


def accepted(cases: Sequence[Case], engine: str, profile: Profile | None) -> tuple[list[Case], list[Case]]:
    """Those cases, and the others. A case that fails or crashes on the host is kept."""
    results = check_cases(cases, engine, Options(explain=False, profile=profile), Placement(fork=True), Report())
    declined = {index for index, result in results if result.status == "unsupported"}
    return [case for index, case in enumerate(cases) if index not in declined], [cases[i] for i in sorted(declined)]
