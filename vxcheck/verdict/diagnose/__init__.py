"""Naming the cause of a failure, from the two tensors and by rerunning the reference with one change.

`diff` loads this package, so what needs specs or ops is imported only by `explain`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.diagnose.cause import Cause, likeliest
from vxcheck.verdict.diagnose.patterns import patterns, reshaped, sample_of
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.result import Finding, Stats

if TYPE_CHECKING:
    from vxcheck.verdict.trial import Trial

WHOLE_IN_DIFF = 1 << 14
WHOLE_IN_RUN = 1 << 20
"""Outputs of more elements than these are sampled. A rerun always meets every element."""
_NO_PATTERN = "the errors follow no known pattern"


def from_tensors(actual: Tensor, expected: Expected, stats: Stats | None = None) -> list[Finding]:
    """The likely causes of a failing pair. `stats` lead the sample of a large one to its errors."""
    with _Search() as search:
        sample = sample_of(actual, expected, stats, WHOLE_IN_DIFF)
        search.causes += patterns(sample) if sample else reshaped(actual, expected, WHOLE_IN_DIFF)
        search.tried += [_NO_PATTERN] * (actual.type[:2] == expected.value.type[:2])
    return search.findings()


def explain(trial: Trial, actual: Tensor, expected: Expected, stats: Stats) -> list[Finding]:
    """The likely causes of a case's failing output."""
    from vxcheck.verdict.diagnose.rerun import Reruns
    from vxcheck.verdict.diagnose.windows import reads_past_edges

    with _Search() as search:
        if sample := sample_of(actual, expected, stats, WHOLE_IN_RUN):
            search.causes += patterns(sample, reads_past_edges(trial.graph))
            search.tried.append(_NO_PATTERN)
        else:
            search.causes += reshaped(actual, expected, WHOLE_IN_RUN)
        if trial.reference and actual.dtype is expected.value.dtype and expected.source != "any":
            reruns = Reruns(trial, actual, expected, sample)
            search.causes += reruns.causes({cause.kind for cause in search.causes})
            search.tried.append(reruns.summary())
    return search.findings()


class _Search:
    """Gathers causes in a `with` block. The verdict stands whatever goes wrong there."""

    def __init__(self) -> None:
        self.causes: list[Cause] = []
        self.tried: list[str] = []
        """What to say if there is no cause."""
        self._quiet = np.errstate(all="ignore")

    def __enter__(self) -> _Search:
        self._quiet.__enter__()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        self._quiet.__exit__(None, None, None)
        if isinstance(error, Exception):
            self.tried.append(f"diagnosis stopped at {type(error).__name__}: {error}")
        return isinstance(error, Exception)

    def findings(self) -> list[Finding]:
        unknown = [Finding("unknown", f"not found: {', and '.join(self.tried)}")] if self.tried else []
        return likeliest(self.causes) or unknown
