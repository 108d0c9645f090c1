"""Naming the cause of a failure, from the two tensors and by rerunning the reference with one change.

`diff` loads this package, so what needs specs or ops is imported only by `explain`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.diagnose.cause import Cause, likeliest
from vxcheck.verdict.diagnose.patterns import patterns, reshaped, sample_of
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.result import Finding, Stats

if TYPE_CHECKING:
    from vxcheck.verdict.trial import Trial

WHOLE_IN_DIFF = 1 << 15
WHOLE_IN_RUN = 1 << 20
"""Outputs of more elements than these are sampled. A rerun always meets every element."""
_NO_PATTERN = "the errors follow no known pattern"


def from_tensors(actual: Tensor, expected: Expected, stats: Stats | None = None) -> list[Finding]:
    """The likely causes of a failing pair. `stats` lead the sample of a large one to its errors."""

    def find() -> tuple[list[Cause], str]:
        sample = sample_of(actual, expected, stats, WHOLE_IN_DIFF)
        if sample is None:
            return reshaped(actual, expected, WHOLE_IN_DIFF), _NO_PATTERN * (actual.type[:2] == expected.value.type[:2])
        return patterns(sample), _NO_PATTERN

    return _guarded(find)


def explain(trial: Trial, actual: Tensor, expected: Expected, stats: Stats) -> list[Finding]:
    """The likely causes of a case's failing output."""

    def find() -> tuple[list[Cause], str]:
        from vxcheck.verdict.diagnose.rerun import Reruns
        from vxcheck.verdict.diagnose.windows import reads_past_edges

        sample = sample_of(actual, expected, stats, WHOLE_IN_RUN)
        seen = patterns(sample, reads_past_edges(trial.graph)) if sample else reshaped(actual, expected, WHOLE_IN_RUN)
        if trial.reference is None or actual.dtype is not expected.value.dtype or expected.source == "any":
            return seen, _NO_PATTERN if sample else ""
        reruns = Reruns(trial, actual, expected, sample)
        matches = reruns.causes({cause.kind for cause in seen})
        return [*matches, *seen], (f"{_NO_PATTERN}, and " if sample else "") + reruns.summary()

    return _guarded(find)


def _guarded(find: Callable[[], tuple[list[Cause], str]]) -> list[Finding]:
    """`find` gives the causes, and what to say if there is none. The verdict stands whatever goes wrong here."""
    try:
        with np.errstate(all="ignore"):
            causes, otherwise = find()
    except Exception as error:
        causes, otherwise = [], f"diagnosis stopped at {type(error).__name__}: {error}"
    return likeliest(causes) or ([Finding("unknown", f"not found: {otherwise}")] if otherwise else [])
