"""How a case failed, how badly, and what an `xfail` excuses."""

from __future__ import annotations

import math
from typing import NamedTuple

from vxcheck.verdict.result import Result

FAILURES = ("fail", "crash", "timeout")
WRONG_ANSWERS = ("values", "shape", "rejected", "accepted")
"""What a plain `xfail` excuses."""
ERRATIC = ("unwritten", "nondeterministic", "earlier_calls")
"""Faults whose errors vary in size from run to run."""
FAULTS = (
    *ERRATIC, "overrun", "overread", "input_modified", "missing", "short", "unreadable", "stale", "strides", "in_place",
    "unsupported",
)  # fmt: skip
"""The kinds of finding that an excuse must name."""


class Size(NamedTuple):
    """How wrong the failing outputs are."""

    wrong: int = 0
    """Elements outside the tolerance."""
    max_error: float = 0.0
    nonfinite: int = 0

    @staticmethod
    def of(result: Result) -> Size:
        failing = [stats for stats in result.outputs if not stats.passed]
        largest = max((stats.max_abs for stats in failing if not math.isnan(stats.max_abs)), default=0.0)
        return Size(sum(stats.mismatched for stats in failing), largest, sum(stats.nonfinite for stats in failing))


def failure_kinds(result: Result) -> list[str]:
    """How a case failed: `crash`, `timeout`, its faults, or else the kind of its wrong answer."""
    if result.status != "fail":
        return [result.status]
    kinds = list(dict.fromkeys(finding.kind for finding in result.findings))
    failing = [stats for stats in result.outputs if not stats.passed]
    if faults := [kind for kind in kinds if kind in FAULTS or (result.outputs and not failing)]:
        return faults
    if refusal := [kind for kind in kinds if kind in ("rejected", "accepted")]:
        return refusal
    return ["shape" if any(not stats.compared for stats in failing) else "values"]


def named_by(reason: str) -> tuple[str, ...]:
    """What a reason excuses: the faults that it starts with, as in `crash: in the tail`, or else wrong answers."""
    words = [word.strip().replace(" ", "_").replace("-", "_") for word in reason.partition(":")[0].lower().split(",")]
    kinds = ("crash", "timeout", *FAULTS)
    named = (next((k for k in kinds if word == k or (k in _PLAIN_WORDS and word.startswith(k))), "") for word in words)
    return tuple(filter(None, named)) or WRONG_ANSWERS


_PLAIN_WORDS = ("crash", "timeout", "overrun")
"""These need no colon, so `crashes on odd widths` says enough."""


def expect_failure(result: Result, reason: str | None) -> Result:
    """Apply an `xfail`. It never covers an `error`."""
    if reason is None:
        return result
    if result.status == "pass":
        result.status, result.reason = "xpass", reason
    elif result.status in FAILURES:
        found = failure_kinds(result)
        if set(found) <= set(named_by(reason)):
            result.status, result.reason = "xfail", reason
        else:
            how = ", ".join(found)
            remedy = "" if found[0] in WRONG_ANSWERS else f"; to expect it, write xfail: '{how}: ...'"
            result.reason = "; ".join(filter(None, [result.reason, f"its xfail does not cover '{how}'{remedy}"]))
    return result
