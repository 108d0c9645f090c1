"""Checking one case on one engine."""

from __future__ import annotations

import contextlib
import os
import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from vxcheck.engines import registry
from vxcheck.engines.base import Crashed, Engine, Failed, Faulty, Outputs
from vxcheck.engines.offer import offer
from vxcheck.errors import InputError, Rejected, Unsupported
from vxcheck.ir.profile import Profile
from vxcheck.runner.task import Lost, Watch
from vxcheck.spec.case import Case, reason_for
from vxcheck.spec.tolerance import Tolerance
from vxcheck.tensor.dtypes import Array
from vxcheck.verdict.judge import judge, unwritten_findings, where_it_counts
from vxcheck.verdict.result import BAD, INVALID, Finding, Result, Status
from vxcheck.verdict.trial import Oracle, Target, Trial, prepare, targets, with_profile, with_tolerance


class Options(NamedTuple):
    tolerance: Tolerance | None = None
    """Replaces every tolerance in the specs."""
    against: str | None = None
    repeat: int = 1
    lower: bool = False
    """Offer users' engines the lowered graph too."""
    save: str | None = None
    explain: bool = True
    profile: Profile | None = None
    """None for the engine's own."""


class Ran(NamedTuple):
    """What an engine gave for a case that it ran to its end."""

    outputs: list[Array | None]
    faults: list[Finding]
    lowered: bool = False
    log: str = ""
    unwritten: Mapping[str, Array] = {}

    @staticmethod
    def of(faulty: Faulty, lowered: bool = False) -> Ran:
        faults = [Finding(*fault) for fault in faulty.faults]
        return Ran(_arrays(faulty.outputs), faults, lowered, faulty.log, faulty.unwritten)

    def sound_outputs(self, trial: Trial) -> Outputs:
        if faults := [*self.faults, *unwritten_findings(trial, self.unwritten)]:
            raise Failed(faults[0].text, self.log)
        return self.outputs


class Checker:
    """Checks cases on one engine. It can be sent to another process until it is started there."""

    engine: Engine

    def __init__(self, name: str, options: Options = Options()) -> None:  # noqa: B008
        self.name, self.options = name, options
        self.profile = options.profile or registry.profile_of(name)
        self.oracle: Oracle | None = None
        self.watch = Watch()
        self.located: dict[str, str] = {}
        """The name to load an engine by, where its file has been moved."""

    def start(self, watch: Watch) -> str:
        """Load the engine, and return its version."""
        self.watch = watch
        self.own_goldens = _same_engine(self.name, self.options.against or "reference")
        if self.options.against not in (None, "reference"):
            from vxcheck.runner.against import oracle

            self.oracle = oracle(str(self.options.against), self.options.lower, self.located, watch)
        if self.name == "reference":
            self.engine = registry.load(self.name)
        else:
            from vxcheck.runner.float_environment import FloatEnvironment

            self.environment = FloatEnvironment()
            self.engine = self.environment.call(registry.load, self.located.get(self.name, self.name))
        return self.engine.version

    def __call__(self, case: Case) -> Result:
        return next(filter(None, self.stages(case)))

    @property
    def interleaves(self) -> bool:
        """Not a user's kernel: a crash would make it run the cases before that one a second time."""
        built_in = self.name.partition(":")[0] in registry.BUILT_IN.keys() - registry.USERS
        return built_in and not self.options.against and not self.options.save

    def stages(self, case: Case) -> Iterator[Result | None]:
        """None once the case is ready and again once it has run, unless it ends early; then its result."""
        result = self.blank(case)
        if (skip := reason_for(case.skip, self.name)) is not None:
            result.status, result.reason = "skip", skip
            yield self._finish(case, result)
            return
        case = with_tolerance(with_profile(case, self.profile), self.options.tolerance)
        own_goldens = self.own_goldens
        ready: Trial | None = None
        wanted: list[Target | None] = []
        ran, printed = Ran([], []), ""
        result.seconds -= time.perf_counter()
        try:
            trial = prepare(case, not own_goldens or any(g.recipe.source != "reference" for g in case.goldens.values()))
            if self.name == "reference" and isinstance(trial.refusal, Unsupported):
                raise trial.refusal
            ready, wanted = trial, targets(trial, self.oracle)
            yield from _pause(result)
            ran = self.run(trial)
            printed = self.watch.printed()
            yield from _pause(result)
            conclude(result, trial, wanted, ran, self.options.explain)
            if result.status == "pass" and own_goldens and _rests_on_reference(case):
                result.status = "unchecked"
                result.reason = f"{self.name} computed the golden too; choose another engine with -e"
        except Exception as error:
            record_error(result, error, case)
            printed += self.watch.printed()
        result.seconds += time.perf_counter()
        result.log = printed + result.log if result.status in BAD else ""
        yield self._finish(case, result, ready, wanted, ran.outputs)

    def blank(self, case: Case, status: Status = "error") -> Result:
        return Result(case.id, case.graph.label, self.name, status, file=case.where.file, line=case.where.line)

    def lost(self, case: Case, loss: Lost) -> Result:
        """The result of a case whose worker died or hung."""
        result = self.blank(case, loss.status)
        result.reason, result.log = loss.reason, loss.log
        if self.options.save:
            # The inputs that crashed a kernel are the ones most worth keeping.
            with contextlib.suppress(InputError):
                if loss.status != "error" and not self.options.against:
                    trial = prepare(case, bounds=False)
                    return self._finish(case, result, trial, targets(trial))
        return self._finish(case, result)

    def _finish(
        self,
        case: Case,
        result: Result,
        trial: Trial | None = None,
        wanted: Sequence[Target | None] = (),
        outputs: Outputs = (),
    ) -> Result:
        if self.options.save:
            from vxcheck.runner.save import save

            save(self.options.save, case, trial, wanted, outputs, result)
        return expect_failure(result, reason_for(case.xfail, self.name))

    def run(self, trial: Trial) -> Ran:
        """The engine's outputs, and the faults that it showed on the way."""
        if self.name == "reference":
            if trial.reference is None:
                raise trial.refusal or Unsupported()
            return Ran([value.tensor().data for value in trial.reference.outputs], [])
        with self.watch:
            runner, lowered = self.environment.call(offer, self.engine, trial.graph, trial.inputs, self.options.lower)

        def once() -> Ran:
            try:
                with self.watch:
                    return Ran(
                        _arrays(self.environment.call(runner, trial.inputs), self.options.repeat > 1), [], lowered
                    )
            except Faulty as faulty:
                return Ran.of(faulty, lowered)

        first = once()
        for attempt in range(2, 2 if first.faults else self.options.repeat + 1):
            try:
                later = once()
            except (Unsupported, Rejected):
                later = Ran([], [])
            if later.faults:
                return later
            if difference := _difference(trial, first.outputs, later.outputs):
                text = f"nondeterministic: run {attempt} of the same inputs differs from the first in {difference}"
                return first._replace(faults=[Finding("nondeterministic", text)])
        return first

    def sound_outputs(self, trial: Trial) -> Outputs:
        """The outputs, to serve as goldens; a run that showed a fault gives none."""
        return self.run(trial).sound_outputs(trial)


def _pause(result: Result) -> Iterator[None]:
    """Let other cases take a step, off this one's clock."""
    result.seconds += time.perf_counter()
    yield None
    result.seconds -= time.perf_counter()


def _same_engine(first: str, second: str) -> bool:
    """One file has many names."""

    def identity(name: str) -> tuple[str, str]:
        kind, _, argument = name.partition(":")
        file = argument if kind != "python" or os.path.isfile(argument) else argument.replace(".", os.sep) + ".py"
        return kind, os.path.realpath(file) if os.path.isfile(file) else argument

    return identity(first) == identity(second)


def _rests_on_reference(case: Case) -> bool:
    """Whether a pass would only show that the engine which computes the goldens agrees with itself."""
    recipes = [golden.recipe for golden in case.goldens.values()]
    stating = [r for r in recipes if r.source != "any" or r.shape is not None or r.dtype is not None]
    return bool(recipes) and (not stating or any(r.source == "reference" for r in stating))


def conclude(result: Result, trial: Trial, wanted: Sequence[Target | None], ran: Ran, explain: bool) -> None:
    """Fill in `result` for a case that ran to its end."""
    result.lowered, result.log = ran.lowered, ran.log
    faults = [*ran.faults, *unwritten_findings(trial, ran.unwritten)]
    if trial.case.rejected:
        why = f" ({trial.refusal})" if isinstance(trial.refusal, Rejected) else ""
        result.status, result.findings = (
            "fail",
            faults or [Finding("accepted", f"the engine ran a case that it must refuse{why}")],
        )
        return
    result.outputs, findings = judge(trial, wanted, ran.outputs, explain and not faults)
    result.findings = faults or findings
    result.status = "pass" if not faults and all(stats.passed for stats in result.outputs) else "fail"
    if result.status == "pass" and (doubt := next(filter(None, (s.inconclusive for s in result.outputs)), "")):
        result.status, result.reason = "inconclusive", doubt
    if result.status == "pass":
        # A large sweep keeps every result in memory.
        for stats in result.outputs:
            del stats.worst[1:]


def record_error(result: Result, error: BaseException, case: Case) -> None:
    """Fill in `result` for a case that ended with an exception."""
    result.status, result.reason = "error", str(error)
    if isinstance(error, Unsupported):
        result.status = "unsupported"
    elif isinstance(error, Rejected):
        result.status = "pass" if case.rejected else "fail"
        if not case.rejected:
            result.reason, result.findings = "", [Finding("rejected", f"the engine refused a valid case: {error}")]
    elif isinstance(error, Faulty):
        result.status, result.reason, result.log = "fail", "", error.log
        result.findings = [Finding(*fault) for fault in error.faults]
    elif isinstance(error, Failed):
        result.status, result.log = "crash" if isinstance(error, Crashed) else "error", error.log
    elif isinstance(error, InputError):
        result.reason, result.findings = "", [Finding(INVALID, str(error.at(case.where)))]
    elif isinstance(error, MemoryError):
        result.reason = "out of memory; make the case smaller, or lower -j"
    else:
        result.reason = f"{type(error).__name__}: {error}"
        result.log = "".join(traceback.format_exception(error, limit=-4))


def expect_failure(result: Result, reason: str | None) -> Result:
    """Apply an `xfail`. It never covers an `error`."""
    if reason is not None and result.status in ("pass", "fail", "crash", "timeout"):
        result.status, result.reason = "xpass" if result.status == "pass" else "xfail", reason
    return result


def _arrays(outputs: Outputs, copy: bool = False) -> list[Array | None]:
    arrays = [None if out is None else np.array(out, copy=copy or None, order="C") for out in outputs]
    return [out if out is None or out.dtype.isnative else out.astype(out.dtype.newbyteorder("=")) for out in arrays]


def _difference(trial: Trial, first: Outputs, later: Outputs) -> str:
    if len(first) != len(later):
        return "the number of outputs"
    for name, a, b in zip(trial.graph.outputs, first, later):
        if a is None or b is None or (a.shape, a.dtype) != (b.shape, b.dtype):
            if a is not b:
                return f"the shape or dtype of {name}"
        elif a.tobytes() != b.tobytes():
            changed = np.asarray(a.view(f"V{a.itemsize}") != b.view(f"V{a.itemsize}"))
            if where := where_it_counts(trial, name, changed):
                return where
    return ""
