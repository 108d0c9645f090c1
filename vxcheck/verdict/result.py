"""Results, as plain data that crosses processes and goes into reports. This module loads no NumPy."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

Status = Literal["pass", "fail", "crash", "timeout", "error", "xpass", "xfail", "unsupported", "skip", "unchecked"]
STATUSES: tuple[Status, ...] = (
    "pass", "fail", "crash", "timeout", "error", "xpass", "xfail", "unsupported", "skip", "unchecked",
)  # fmt: skip
BAD = frozenset({"fail", "crash", "timeout", "error", "xpass"})
CHECKED = frozenset({"pass", "xfail"})
INVALID = "invalid"
"""The kind of finding that blames a spec or file, not the engine."""


@dataclass(slots=True)
class Finding:
    kind: str
    text: str


@dataclass(slots=True)
class Element:
    """One element of an output, in stored values."""

    index: list[int]
    got: float
    want: float
    low: float | None = None
    high: float | None = None
    """The accepted interval, under `auto`."""


@dataclass(slots=True)
class Stats:
    """How one output compares. Errors are in real values, over the counted elements that are finite on both sides."""

    name: str = ""
    passed: bool = True
    problem: str = ""
    """Why it fails, unless by elements out of tolerance: a shape, a dtype, a limit on the whole tensor."""
    dtype: str = ""
    shape: list[int] = field(default_factory=list)
    tolerance: str = ""
    source: str = ""
    compared: int = 0
    left_out: int = 0
    mismatched: int = 0
    """Elements outside the tolerance."""
    differing: int = 0
    """Elements that are not equal."""
    nonfinite: int = 0
    """Elements that are NaN or infinite on either side."""
    max_abs: float = 0.0
    mean_abs: float = 0.0
    max_rel: float = 0.0
    max_ulp: float | None = None
    max_steps: int | None = None
    rms: float = 0.0
    bias: float = 0.0
    sqnr_db: float | None = None
    """None when there is no error."""
    cosine: float | None = None
    bound_used: float | None = None
    """The largest share of its allowance that an element takes."""
    worst: list[Element] = field(default_factory=list)
    """The worst first; failing elements come before passing ones."""
    picture: dict[str, Any] | None = None
    """For a failing output, what the HTML report draws."""


@dataclass(slots=True)
class Result:
    id: str
    op: str
    engine: str
    status: Status
    outputs: list[Stats] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """The likeliest cause first."""
    reason: str = ""
    """Why the case was skipped, is unsupported, is expected to fail, or broke."""
    log: str = ""
    """What the kernel printed, for a case that did not pass."""
    file: str = ""
    line: int = 0
    lowered: bool = False
    seconds: float = 0.0


def exit_code(results: Iterable[Result], engines: Iterable[str] = ()) -> int:
    """2 for an invalid spec or file, 1 for a bad status, 3 if some engine checked nothing, else 0."""
    checked = dict.fromkeys(engines, False)
    code = 0
    for result in results:
        checked[result.engine] = checked.get(result.engine, False) or result.status in CHECKED
        if result.status in BAD:
            code = max(code, 2 if any(finding.kind == INVALID for finding in result.findings) else 1)
    return code or (0 if checked and all(checked.values()) else 3)
