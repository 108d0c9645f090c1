"""Results, as plain data that crosses processes and goes into reports. This module loads no NumPy."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Literal, get_args

Status = Literal[
    "pass", "fail", "crash", "timeout", "error", "xpass", "inconclusive", "xfail", "unsupported", "skip", "unchecked"
]
STATUSES: tuple[Status, ...] = get_args(Status)
BAD = frozenset({"fail", "crash", "timeout", "error", "xpass"})
CHECKED = frozenset({"pass", "xfail"})
ATTENTION = BAD | {"inconclusive"}
"""The statuses that keep a run from passing."""
INVALID = "invalid"
"""The kind of finding that blames a spec or file, not the engine."""


class _Record:
    __slots__: tuple[str, ...] = ()

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        # Every result crosses a pipe, and this pickles in a third of the default's time.
        return type(self), attrgetter(*self.__slots__)(self)


@dataclass(slots=True)
class Finding(_Record):
    kind: str
    text: str


@dataclass(slots=True)
class Element(_Record):
    """One element of an output, in stored values."""

    index: list[int]
    got: int | float
    want: int | float
    low: int | float | None = None
    high: int | float | None = None
    """The accepted interval, under `auto`."""


@dataclass(slots=True)
class Stats(_Record):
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
    inconclusive: str = ""
    """For an output that passed, why that says nothing: zeros would have passed too."""


@dataclass(slots=True)
class LayerErrors(_Record):
    """A layer's errors, each as the RMS of the error over that of the wanted values; None where it is not known."""

    own: float | None = None
    """The dump against the reference on the device's own inputs."""
    inherited: float | None = None
    """That reference against a clean run from the model's inputs."""
    total: float | None = None
    """The dump against the clean run, or against its golden."""


@dataclass(slots=True)
class Result(_Record):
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
    varied: tuple[str, ...] = ()
    """The kinds of `--vary` that the engine took for this case."""
    layer: LayerErrors | None = None
    """For one of a network's dumps."""


def exit_code(results: Iterable[Result], engines: Iterable[str] = ()) -> int:
    """2 for an invalid spec or file, 1 for a bad status, 3 if a case is inconclusive or an engine checked nothing."""
    checked = dict.fromkeys(engines, False)
    code, inconclusive = 0, False
    for result in results:
        checked[result.engine] = checked.get(result.engine, False) or result.status in CHECKED
        inconclusive |= result.status == "inconclusive"
        if result.status in BAD:
            code = max(code, 2 if any(finding.kind == INVALID for finding in result.findings) else 1)
    return code or (0 if checked and all(checked.values()) and not inconclusive else 3)


@dataclass
class Shard:
    index: int
    count: int
    suite: str
    """A hash of every id in the whole run."""
    positions: list[int]
    """Where this shard's cases stand in the whole run."""
    content: str = ""
    """A hash of the inputs, goldens and tolerances of every case in the whole run."""


@dataclass
class Report:
    """A run as a whole."""

    results: list[Result] = field(default_factory=list)
    engines: dict[str, str] = field(default_factory=dict)
    """Each engine that was asked for, with its version."""
    seconds: float = 0.0
    interrupted: bool = False
    options: list[str] = field(default_factory=list)
    """The command-line options that a rerun needs."""
    notes: list[str] = field(default_factory=list)
    """Remarks on the run that belong to no case."""
    errors: list[str] = field(default_factory=list)
    """What stopped the run, or kept it from starting."""
    machine: dict[str, Any] = field(default_factory=dict)
    shard: Shard | None = None
    profiles: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By engine, the `name` and the `content` of the profile that it was held to."""
    vary: list[str] = field(default_factory=list)
    """What `--vary` asked for."""
    ordered: bool = False
    """The results are a network's layers, in the order in which it runs them."""
    regressions: int = 0
    """Cases that newly fail, or are no longer checked, since the baseline."""
    merged: bool = False
    """It was made from other reports."""

    @property
    def summary(self) -> dict[Status, int]:
        return tally(self.results)

    @property
    def exit_code(self) -> int:
        code = 130 if self.interrupted else 2 if self.errors else exit_code(self.results, self.engines)
        if self.regressions and code in (0, 3):
            return 1
        return code or (3 if self.unvaried else 0)

    @property
    def unvaried(self) -> list[tuple[str, str]]:
        """Each engine that took no case in a way that `--vary` asked for, with that way."""
        took = {(result.engine, kind) for result in self.results for kind in result.varied} if self.vary else set()
        return [(engine, kind) for engine in self.engines for kind in self.vary if (engine, kind) not in took]

    @property
    def trouble(self) -> str:
        """Why the run as a whole does not pass, where no result shows it."""
        if self.interrupted or self.errors:
            return "\n".join(self.errors) or "interrupted"
        if self.regressions:
            return f"since the baseline, {self.regressions:,} newly failing or no longer checked"
        if self.exit_code == 3 and "inconclusive" in self.summary:
            return "a bound was too wide for a verdict"
        if self.exit_code == 3 and self.unvaried:
            return "{} took no case with --vary {}".format(*self.unvaried[0])
        return "nothing was checked" + " on some engine" * (len(self.engines) > 1) if self.exit_code == 3 else ""

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        """So that `assert vxcheck.run(...)` cannot pass by accident."""
        return self.passed

    def by_op(self) -> dict[str, dict[str, list[Result]]]:
        """The results of each op, by engine."""
        groups: dict[str, dict[str, list[Result]]] = {}
        for result in self.results:
            groups.setdefault(result.op, {}).setdefault(result.engine, []).append(result)
        return dict(sorted(groups.items()))


def tally(results: Iterable[Result]) -> dict[Status, int]:
    counts = Counter(result.status for result in results)
    return {status: counts[status] for status in STATUSES if counts[status]}
