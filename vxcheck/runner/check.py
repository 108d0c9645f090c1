"""Checking one case on one engine."""

from __future__ import annotations

import contextlib
import os
import time
import traceback
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field

from vxcheck.engines import registry
from vxcheck.engines.base import Crashed, Failed, Faulty, Outputs
from vxcheck.engines.vary import Variation, variations
from vxcheck.errors import InputError, Rejected, Unsupported
from vxcheck.ir.traits import Trait
from vxcheck.runner import head_start
from vxcheck.runner.driver import Driver, Options, Ran, difference
from vxcheck.runner.excuse import Size, expect_failure, failure_kinds
from vxcheck.runner.task import Lost, Watch
from vxcheck.spec.case import Case, reason_for
from vxcheck.verdict.judge import judge, unwritten_findings
from vxcheck.verdict.result import BAD, INVALID, Finding, Result, Status
from vxcheck.verdict.trial import (
    Oracle,
    Target,
    Trial,
    prepare,
    targets,
    with_golden_types,
    with_profile,
    with_tolerance,
)


@dataclass(slots=True)
class Attempt:
    """A case on its way through `begin`, `advance` and `finish`."""

    case: Case
    result: Result
    trial: Trial | None = None
    wanted: list[Target | None] = field(default_factory=list)
    ran: Ran | None = None
    printed: str = ""
    ended: bool = False
    """It was skipped, or a step raised an exception, so `result` is final."""


class Checker(Driver):
    """Checks cases on one engine."""

    def __init__(self, name: str, options: Options = Options()) -> None:  # noqa: B008
        super().__init__(name, options)
        self.profile = options.profile or registry.profile_of(name)
        self.oracle: Oracle | None = None
        self._scratch: str | None = None
        self.experiments = name != "reference"
        """Whether to call the engine again in order to explain a failure."""

    def start(self, watch: Watch) -> str:
        self._scratch = watch.scratch
        self.own_goldens = _same_engine(self.name, self.options.against or "reference")
        if self.options.against not in (None, "reference"):
            from vxcheck.runner.against import oracle

            self.oracle = oracle(str(self.options.against), self.options.lower, self.located, watch)
        version = super().start(watch)
        for kind in self.options.vary:
            if kind not in self.engine.variations:
                raise InputError(f"the engine {self.name} cannot be run with --vary {kind}; leave that out")
        return version

    def __call__(self, case: Case) -> Result:
        return self.finish(self.begin(case))

    @property
    def interleaves(self) -> bool:
        """Whether cases may run in groups. Not on a user's kernel: after a crash, the group would run again."""
        built_in = self.name.partition(":")[0] in registry.BUILT_IN.keys() - registry.USERS
        return built_in and not self.options.against and not self.options.save

    def begin(self, case: Case) -> Attempt:
        """Make the inputs, and the expected outputs."""
        attempt = Attempt(self._as_judged(case), self.blank(case))
        # Only a worker's first case can have a head start.
        folder, self._scratch = self._scratch, None
        if (skip := reason_for(case.skip, self.name)) is not None:
            attempt.result.status, attempt.result.reason, attempt.ended = "skip", skip, True
            return attempt
        with self._step(attempt):
            if self._ends_by_shortcut(attempt):
                return attempt
            bounds = not self.own_goldens or any(g.recipe.source != "reference" for g in case.goldens.values())
            ahead = head_start.HeadStart(case, folder) if folder else None
            trial = prepare(attempt.case, bounds, ahead.inputs if ahead else {})
            if self.name == "reference" and isinstance(trial.refusal, Unsupported):
                raise trial.refusal
            attempt.wanted = targets(trial, self.oracle)
            if ahead:
                ahead.give_blocks(attempt.wanted)
            attempt.trial = with_golden_types(trial, attempt.wanted)
        return attempt

    def _as_judged(self, case: Case) -> Case:
        return with_tolerance(with_profile(case, self.profile), self.options.tolerance)

    def head_start(self, case: Case, folder: str) -> Generator[bool, None, None]:
        """Runs in the parent; see `Task`."""
        if reason_for(case.skip, self.name) is None:
            yield from head_start.write(self._as_judged(case), folder)

    def _ends_by_shortcut(self, attempt: Attempt) -> bool:
        """Try `Options.shortcut`. If it gives no verdict, the engine may still have run, and that run is judged."""
        options = self.options
        # The shortcut's reference is PyTorch, which cannot check itself.
        own = self.own_goldens or self.name.partition(":")[0] in ("reference", "torch")
        if own or options.against or options.save or options.vary or not options.shortcut:
            return False
        if (found := options.shortcut(attempt.case)) is None:
            return False
        attempt.trial, passed = found
        self.advance(attempt)
        # The caller's timer covers this time too.
        result, ran, attempt.result.seconds = attempt.result, attempt.ran, 0.0
        if ran and (stats := passed(ran)):
            result.status, result.outputs, result.lowered, attempt.ended = "pass", stats, ran.lowered, True
        return attempt.ended

    def advance(self, attempt: Attempt) -> None:
        """Run the engine, unless that has been done."""
        if attempt.trial and not attempt.ended and not attempt.ran:
            with self._step(attempt):
                for earlier in attempt.case.after:
                    # Only its effect on the engine matters here; it is judged as a case of its own.
                    with self.watch.doing(f"in {earlier.id}, which runs first"), contextlib.suppress(Exception):
                        self.run(prepare(with_profile(earlier, self.profile), bounds=False))
                attempt.ran = self.run(attempt.trial)
            attempt.printed += self.watch.printed()

    def finish(self, attempt: Attempt) -> Result:
        self.advance(attempt)
        result, ran = attempt.result, attempt.ran
        if attempt.trial and ran and not attempt.ended:
            with self._step(attempt):
                ran = self._judge(result, attempt.trial, attempt.wanted, ran)
            # Later calls mostly print the same again.
            later = self.watch.printed() if self.options.vary or result.status != "pass" else ""
            attempt.printed = attempt.printed or later
        result.log = attempt.printed + result.log if result.status in BAD else ""
        return self._record(attempt.case, result, attempt.trial, attempt.wanted, ran.outputs if ran else ())

    @contextlib.contextmanager
    def _step(self, attempt: Attempt) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        except Exception as error:
            record_error(attempt.result, error, attempt.case)
            attempt.printed += (printed := self.watch.printed())
            attempt.ended = True
            # A C kernel can give its reason only by printing it.
            if isinstance(error, Unsupported) and self.name.startswith("lib:") and printed.strip():
                attempt.result.reason += f": {printed.strip().splitlines()[-1][:200]}"
        attempt.result.seconds += time.perf_counter() - started

    def _judge(self, result: Result, trial: Trial, wanted: Sequence[Target | None], ran: Ran) -> Ran:
        """Fill in `result`, and return the run that it describes."""
        explain = self.options.explain
        # An expected failure must not turn into a crash on inputs that its spec never asked for.
        probing = explain and self.experiments and reason_for(trial.case.xfail, self.name) is None
        conclude(result, trial._replace(engine=self.experiment) if probing else trial, wanted, ran, explain)
        if probing and failure_kinds(result) == ["values"]:
            self._repeat_failure(result, trial, wanted, ran)
        if result.status == "fail" and not ran.lowered and (blind := self.engine.blind_to_scales(trial.graph)):
            result.reason = blind
        if result.status == "pass" and self.options.vary:
            ran = self._vary(result, trial, wanted) or ran
        if result.status == "pass" and self.own_goldens and _rests_on_reference(trial.case):
            result.status = "unchecked"
            result.reason = f"{self.name} computed the golden too; choose another engine with -e"
        return ran

    def _repeat_failure(self, result: Result, trial: Trial, wanted: Sequence[Target | None], ran: Ran) -> None:
        """Run a failure again: wrong values that change from call to call are not an arithmetic fault."""
        first = [None if output is None else output.copy() for output in ran.outputs]
        outputs = self.experiment(trial.graph, trial.inputs)
        if outputs is not None and (where := difference(trial, first, outputs)):
            conclude(again := self.blank(trial.case), trial, wanted, Ran(list(outputs), []), False)
            if not fails_alike(result, again):
                text = f"nondeterministic: a second call on the same inputs differs in {where}; {ERRATIC_CAUSES}"
                result.findings = [Finding("nondeterministic", text)]

    def _vary(self, result: Result, trial: Trial, wanted: Sequence[Target | None]) -> Ran | None:
        """Run a case that has passed in each of the other ways. Returns the run that fails, if one does."""

        def failure(variation: Variation) -> tuple[Result, Ran] | None:
            if (ran := self.run_varied(trial, variation)) is None:
                return None
            if variation.kind not in result.varied:
                result.varied += (variation.kind,)
            conclude(varied := self.blank(trial.case), trial, wanted, ran, False)
            return (varied, ran) if varied.status == "fail" else None

        traits = trial.reference.traits(0) if trial.reference else Trait.NONE
        for variation in variations(trial.graph, traits, self.options.vary):
            if not (found := failure(variation)):
                continue
            for alone in (variation._replace(views=(name,)) for name in variation.views if len(variation.views) > 1):
                if narrowed := failure(alone):
                    variation, found = alone, narrowed
                    break
            varied, ran = found
            if variation.shared:
                finding = Finding("in_place", f"right with separate tensors, but wrong when {variation}")
            else:
                finding = Finding("strides", f"strides are misread: right on dense inputs, but wrong when {variation}")
            result.status, result.outputs, result.findings = "fail", varied.outputs, [finding, *varied.findings]
            return ran
        return None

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
                    trial = prepare(with_profile(case, self.profile), bounds=False)
                    wanted = targets(trial)
                    return self._record(case, result, with_golden_types(trial, wanted), wanted)
        return self._record(case, result)

    def _record(
        self,
        case: Case,
        result: Result,
        trial: Trial | None = None,
        wanted: Sequence[Target | None] = (),
        outputs: Outputs = (),
    ) -> Result:
        if self.options.save and self.options.tree:
            self.options.tree.save(case, trial, wanted, outputs, result)
        return expect_failure(result, reason_for(case.xfail, self.name))


ERRATIC_CAUSES = "look for uninitialised memory, a race, or state left by an earlier call"


def fails_alike(first: Result, second: Result) -> bool:
    """Whether two runs of a case have the same errors, apart from the noise of a varying order of summation."""
    if first.status != second.status or Size.of(first).nonfinite != Size.of(second).nonfinite:
        return False
    for a, b in zip(first.outputs, second.outputs):
        noise = 0.25 * max(a.rms, b.rms) if a.max_steps is None or a.max_steps <= 1 else 1e-9 * a.rms
        if not (a.passed and b.passed) and (abs(a.rms - b.rms) > noise or abs(a.bias - b.bias) > noise):
            return False
    return True


def _same_engine(first: str, second: str) -> bool:
    """Whether two names mean one engine, as different paths to one file do."""

    def identity(name: str) -> tuple[str, str]:
        kind, _, argument = name.partition(":")
        file = (
            argument
            if kind not in ("python", "onnx") or os.path.isfile(argument)
            else argument.replace(".", os.sep) + ".py"
        )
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
