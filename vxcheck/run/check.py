"""Checking one case on one engine."""

from __future__ import annotations

import time
import traceback
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vxcheck.engines import registry
from vxcheck.engines.base import Crashed, Engine, Failed, Faulty, Outputs
from vxcheck.engines.offer import offer
from vxcheck.errors import InputError, Rejected, Unsupported
from vxcheck.run.task import Lost, Watch
from vxcheck.spec.case import Case, reason_for
from vxcheck.spec.tolerance import Tolerance
from vxcheck.tensor.dtypes import Array
from vxcheck.verdict.judge import judge
from vxcheck.verdict.result import BAD, INVALID, Finding, Result, Status
from vxcheck.verdict.trial import Oracle, Target, Trial, prepare, targets, with_tolerance


class Options(NamedTuple):
    tolerance: Tolerance | None = None
    """Replaces every tolerance in the specs."""
    against: str | None = None
    repeat: int = 1
    lower: bool = False
    """Offer users' engines the lowered graph too."""
    save: str | None = None
    explain: bool = True


class Ran(NamedTuple):
    outputs: list[Array | None]
    faults: list[Finding]
    lowered: bool = False
    log: str = ""


class Checker:
    """Checks cases on one engine. It can be sent to another process until it is started there."""

    engine: Engine

    def __init__(self, name: str, options: Options = Options()) -> None:  # noqa: B008
        self.name, self.options = name, options
        self.oracle: Oracle | None = None
        self.watch = Watch()

    def start(self, watch: Watch) -> str:
        """Load the engine, and return its version."""
        self.watch = watch
        self.engine = registry.load(self.name)
        if self.options.against not in (None, "reference"):
            other = Checker(str(self.options.against), Options(lower=self.options.lower))
            other.start(watch)
            self.oracle = Oracle(other.name, other.compute_goldens)
        return self.engine.version

    def __call__(self, case: Case) -> Result:
        result = self.blank(case)
        started = time.perf_counter()
        if (skip := reason_for(case.skip, self.name)) is not None:
            result.status, result.reason = "skip", skip
            self._save(case, result)
            return result
        case = with_tolerance(case, self.options.tolerance)
        saved: tuple[Trial, list[Target | None], Outputs] | None = None
        try:
            own_goldens = self.name == (self.options.against or "reference")
            trial = prepare(case, not own_goldens or any(g.recipe.source != "reference" for g in case.goldens.values()))
            if trial.reference is None and self.name == "reference" and isinstance(trial.refusal, Unsupported):
                raise trial.refusal
            wanted = targets(trial, self.oracle)
            saved = trial, wanted, ()
            saved = trial, wanted, self._check(trial, wanted, result)
            if result.status == "pass" and own_goldens and _rests_on_reference(case):
                result.status, result.reason = (
                    "unchecked",
                    f"{self.name} computed the golden too; choose an engine with -e",
                )
        except (Exception, SystemExit) as error:
            record_error(result, error, case)
        result.seconds = time.perf_counter() - started
        printed = self.watch.printed()
        if result.status in BAD:
            result.log = printed + result.log
        self._save(case, result, saved)
        return expect_failure(result, reason_for(case.xfail, self.name))

    def blank(self, case: Case, status: Status = "error") -> Result:
        return Result(case.id, case.graph.label, self.name, status, file=case.where.file, line=case.where.line)

    def lost(self, case: Case, loss: Lost) -> Result:
        """The result of a case whose worker died or hung."""
        result = self.blank(case, loss.status)
        result.reason, result.log = loss.reason, loss.log
        self._save(case, result)
        return expect_failure(result, reason_for(case.xfail, self.name))

    def _save(self, case: Case, result: Result, ran: tuple[Trial, list[Target | None], Outputs] | None = None) -> None:
        if self.options.save:
            from vxcheck.run.save import save

            save(self.options.save, case, result, ran)

    def _check(self, trial: Trial, wanted: Sequence[Target | None], result: Result) -> Outputs:
        ran = self.run(trial)
        result.lowered, result.log = ran.lowered, ran.log
        conclude(result, trial, wanted, ran.outputs, ran.faults, self.options.explain)
        return ran.outputs

    def run(self, trial: Trial) -> Ran:
        """The engine's outputs, and the faults that it showed on the way."""
        if self.name == "reference":
            if trial.reference is None:
                raise trial.refusal or Unsupported()
            return Ran([value.tensor().data for value in trial.reference.outputs], [])
        with self.watch:
            runner, lowered = offer(self.engine, trial.graph, trial.inputs, self.options.lower)
        first: list[Array | None] | None = None
        for attempt in range(self.options.repeat):
            try:
                with self.watch:
                    outputs = _arrays(runner(trial.inputs), copy=self.options.repeat > 1)
            except Faulty as faulty:
                return Ran(_arrays(faulty.outputs), [Finding(*fault) for fault in faulty.faults], lowered, faulty.log)
            first = outputs if first is None else first
            if attempt and (difference := _difference(trial.graph.outputs, first, outputs)):
                text = f"run {attempt + 1} of the same inputs differs from the first: {difference}"
                return Ran(first, [Finding("nondeterministic", text)], lowered)
        return Ran(first or [], [], lowered)

    def compute_goldens(self, trial: Trial) -> Outputs:
        try:
            ran = self.run(trial)
            if ran.faults:
                raise Failed(ran.faults[0].text, ran.log)
        except Unsupported as error:
            raise Unsupported(f"--against {self.name}: {error}") from None
        except (Rejected, Failed) as error:
            raise Failed(f"--against {self.name} gave no golden: {error}", getattr(error, "log", "")) from None
        return ran.outputs


def _rests_on_reference(case: Case) -> bool:
    """Whether a pass would only show that the engine which computes the goldens agrees with itself."""
    recipes = [golden.recipe for golden in case.goldens.values()]
    stating = [r for r in recipes if r.source != "any" or r.shape is not None or r.dtype is not None]
    return bool(recipes) and (not stating or any(r.source == "reference" for r in stating))


def conclude(
    result: Result,
    trial: Trial,
    wanted: Sequence[Target | None],
    outputs: Outputs,
    faults: list[Finding],
    explain: bool,
) -> None:
    """Fill in `result` for a case that ran to its end."""
    if trial.case.rejected:
        why = f" ({trial.refusal})" if isinstance(trial.refusal, Rejected) else ""
        result.status, result.findings = (
            "fail",
            [Finding("accepted", f"the engine ran a case that it must refuse{why}")],
        )
        return
    result.outputs, findings = judge(trial, wanted, outputs, explain and not faults)
    result.findings = faults or findings
    result.status = "pass" if not faults and all(stats.passed for stats in result.outputs) else "fail"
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


def _difference(names: Sequence[str], first: Outputs, later: Outputs) -> str:
    if len(first) != len(later):
        return "the number of outputs changed"
    for name, a, b in zip(names, first, later):
        if a is None or b is None or (a.shape, a.dtype) != (b.shape, b.dtype):
            if a is not b:
                return f"{name} changed its shape or dtype"
        elif a.tobytes() != b.tobytes():
            changed = a.view(f"V{a.itemsize}") != b.view(f"V{a.itemsize}")
            return (
                f"{changed.sum():,} of {a.size:,} elements of {name}, the first at {np.argwhere(changed)[0].tolist()}"
            )
    return ""
