"""The Python API. docs/python.md describes it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from vxcheck.reports import text
from vxcheck.runner.task import DEFAULT_TIMEOUT
from vxcheck.spec import tolerance as tolerances
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor
from vxcheck.tensor.torch import from_torch
from vxcheck.verdict import compare as comparator
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.result import Finding, Report, Result, Stats

if TYPE_CHECKING:
    from vxcheck.torch_check.expectation import Expectation

Tolerance = str | Mapping[str, Any]
Path = str | os.PathLike[str]


def run(
    paths: Path | Sequence[Path] = "specs",
    engine: str | Sequence[str] = "reference",
    *,
    keyword: str | None = None,
    tags: str | None = None,
    tolerance: Tolerance | None = None,
    profile: Path | None = None,
    against: str | None = None,
    repeat: int = 1,
    vary: Sequence[str] = (),
    known_failures: Path | None = None,
    jobs: int | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    in_process: bool = False,
) -> Report:
    """Run cases as `vxcheck run` does, and print nothing. Invalid specs raise `InputError`."""
    from vxcheck.runner.check import Options
    from vxcheck.runner.known import KnownFailures
    from vxcheck.runner.plan import Plan, execute, load_all
    from vxcheck.runner.session import Placement
    from vxcheck.spec.profile import load as load_profile
    from vxcheck.spec.select import select
    from vxcheck.torch_check.spec_cases import on_gpu

    names = [engine] if isinstance(engine, str) else list(dict.fromkeys(engine))
    cases = load_all([paths] if isinstance(paths, str | os.PathLike) else paths, [*names, against])
    options = Options(None if tolerance is None else tolerances.parse(tolerance), against, repeat, shortcut=on_gpu)
    options = options._replace(vary=(vary,) if isinstance(vary, str) else tuple(vary))
    options = options._replace(profile=None if profile is None else load_profile(profile))
    known = KnownFailures(None if known_failures is None else os.fspath(known_failures))
    report = Report(notes=list(known.unmatched([case.id for case in cases], names)))
    for result in execute(
        select(cases, keyword, tags), Plan(names, options, Placement(jobs, timeout, in_process), known), report
    ):
        report.results.append(result)
    return report


@dataclass
class Comparison:
    """True if it passed. As text, it is what `vxcheck diff` would print."""

    stats: Stats
    findings: list[Finding]

    @property
    def passed(self) -> bool:
        return self.stats.passed

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        lines = text.details(Result("", "", "", "fail", [self.stats], self.findings))
        return "\n".join(lines) or text.describe(self.stats)


def compare(actual: Any, golden: Any, tolerance: Tolerance = "auto", **limits: Any) -> Comparison:
    """Compare two NumPy arrays or torch tensors. Limits may be keywords too, as in `abs=1e-5, rel=1e-3`."""
    if limits and tolerance != "auto":
        raise TypeError("give either a tolerance or limits as keywords, not both")
    got, want = _tensor(actual), _tensor(golden)
    expected = Expected(want, tolerances.parse(limits or tolerance))
    if got.quant != want.quant:
        return Comparison(Stats(passed=False, problem=f"quantisation {got.quant}, expected {want.quant}"), [])
    stats = comparator.compare(got, expected)
    if stats.passed:
        return Comparison(stats, [])
    from vxcheck.verdict.diagnose import from_tensors

    return Comparison(stats, from_tensors(got, expected, stats))


def assert_close(actual: Any, golden: Any, tolerance: Tolerance = "auto", **limits: Any) -> None:
    """Raise `AssertionError`, with the statistics and the likely cause, unless `compare` passes."""
    __tracebackhide__ = True
    if not (comparison := compare(actual, golden, tolerance, **limits)):
        raise AssertionError(f"tensors differ (tolerance: {comparison.stats.tolerance})\n{comparison}")


def expect(reference: Callable[..., Any], *args: Any, profile: Path | None = None) -> Expectation:
    """What a PyTorch function or module gives for `args`, with derived bounds. Its `compare` judges a kernel's."""
    from vxcheck.spec.profile import load as load_profile
    from vxcheck.torch_check.kernel import expect

    return expect(reference, args, load_profile(profile or "default"))


def check(
    kernel: Callable[..., Any],
    reference: Callable[..., Any],
    *args: Any,
    grad: bool = False,
    profile: Path | None = None,
    strided: bool = True,
) -> None:
    """Raise `AssertionError`, with the likely cause, unless `kernel(*args)` is right by PyTorch's `reference`."""
    __tracebackhide__ = True
    from vxcheck.spec.profile import load as load_profile
    from vxcheck.torch_check.kernel import Check

    if not (comparison := Check(reference, args, grad, load_profile(profile or "default")).run(kernel, strided)):
        heading = "the kernel differs from the reference\n" if comparison.status == "fail" else ""
        raise AssertionError(f"{heading}{comparison}")


def _tensor(value: Any) -> Tensor:
    if isinstance(value, Tensor):
        return value
    if hasattr(value, "detach"):
        return from_torch(value.detach().cpu())
    array: Array = np.asarray(value)
    dtypes.of(array.dtype)
    return Tensor(array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("=")))
