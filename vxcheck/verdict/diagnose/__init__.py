"""Naming the cause of a failure: from the two tensors, from changed references, and from more runs of the engine.

`diff` loads this package, so what needs specs or ops is imported only by `explain`.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.diagnose.cause import Cause, combined, likeliest
from vxcheck.verdict.diagnose.patterns import WHOLE_IN_DIFF, WHOLE_IN_RUN, patterns, reshaped, sample_of
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.result import Finding, Stats

if TYPE_CHECKING:
    from vxcheck.verdict.trial import Trial

__all__ = ["combined", "explain", "from_tensors"]
_NO_PATTERN = "the errors follow no known pattern"


def from_tensors(
    actual: Tensor, expected: Expected, stats: Stats | None = None, most: int = WHOLE_IN_DIFF
) -> list[Finding]:
    """The likely causes of a failing pair. Past `most` elements it is sampled, guided by `stats` to its errors."""
    causes: list[Cause] = []
    tried = [_NO_PATTERN] * (actual.type[:2] == expected.value.type[:2])
    with _contained(tried):
        sample = sample_of(actual, expected, stats, most)
        causes += patterns(sample) if sample else reshaped(actual, expected, most)
    return _findings(causes, tried)


def explain(trial: Trial, actual: Tensor, expected: Expected, stats: Stats) -> list[Finding]:
    """The likely causes of a case's failing output."""
    if trial.reference is None or actual.dtype is not expected.value.dtype or expected.source == "any":
        return from_tensors(actual, expected, stats, WHOLE_IN_RUN)
    from vxcheck.verdict.diagnose.investigation import Investigation
    from vxcheck.verdict.diagnose.observation import Observation

    causes: list[Cause] = []
    tried = [_NO_PATTERN] * (actual.shape == expected.value.shape)
    with _contained(tried):
        investigation = Investigation(Observation(trial, actual, expected, stats), causes)
        investigation.run()
        tried.append(investigation.reruns.summary())
    return _findings(causes, tried)


@contextmanager
def _contained(tried: list[str]) -> Iterator[None]:
    """The verdict stands whatever goes wrong in diagnosis."""
    try:
        with np.errstate(all="ignore"):
            yield
    except Exception as error:
        tried[:] = [f"diagnosis stopped at {type(error).__name__}: {error}"]


def _findings(causes: list[Cause], tried: list[str]) -> list[Finding]:
    return likeliest(causes) or ([Finding("unknown", f"not found: {', and '.join(tried)}")] if tried else [])
