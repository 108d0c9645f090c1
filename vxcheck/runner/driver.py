"""Loading an engine, and running trials on it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vxcheck.engines import registry
from vxcheck.engines.base import Engine, Failed, Faulty, Outputs, Runner
from vxcheck.engines.offer import offer
from vxcheck.engines.vary import Variation
from vxcheck.errors import Rejected, Unsupported
from vxcheck.ir.graph import Graph
from vxcheck.ir.profile import Profile
from vxcheck.reference.lowering import lower
from vxcheck.runner.task import Watch
from vxcheck.spec.case import Case
from vxcheck.spec.load import builtin_suite
from vxcheck.spec.tolerance import Tolerance
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.judge import unwritten_findings, where_it_counts
from vxcheck.verdict.result import Finding, Stats
from vxcheck.verdict.trial import Trial

if TYPE_CHECKING:
    from vxcheck.runner.save import Tree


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
    vary: tuple[str, ...] = ()
    """`strides`, `in-place` or both."""
    tree: Tree | None = None
    """Where `save` puts one engine's folders, once the run has begun."""
    shortcut: Callable[[Case], tuple[Trial, Callable[[Ran], list[Stats] | None]] | None] | None = None
    """For some cases, gives the trial and a judge that can pass it sooner than the reference would."""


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


class Driver:
    """One engine. It can be sent to another process until it is started there."""

    engine: Engine

    def __init__(self, name: str, options: Options = Options()) -> None:  # noqa: B008
        self.name, self.options = name, options
        self.watch = Watch()
        self.located: dict[str, str] = {}
        """The name to load an engine by, where its file has been moved."""

    def start(self, watch: Watch) -> str:
        """Load the engine, and return its version."""
        self.watch = watch
        if self.name == "reference":
            self.engine = registry.load(self.name)
        else:
            from vxcheck.runner.float_environment import FloatEnvironment

            self.environment = FloatEnvironment()
            self.engine = self.environment.call(registry.load, self.located.get(self.name, self.name))
        return self.engine.version

    def run(self, trial: Trial) -> Ran:
        """The engine's outputs, and the faults that it showed on the way."""
        if self.name == "reference":
            if trial.reference is None:
                raise trial.refusal or Unsupported()
            return Ran([value.tensor().data for value in trial.reference.outputs], [])
        graph = trial.graph
        # A user's own spec may suit the scales that are written into a kernel; no other case can.
        if (blind := self.engine.blind_to_scales(graph)) and not _is_users(trial.case.where.file):
            if not self.options.lower:
                raise Unsupported(blind)
            graph = lower(graph, trial.inputs)
        runner, lowered = self._offer(graph, trial.inputs)
        lowered |= graph is not trial.graph
        first = self._call(runner, trial.inputs, lowered)
        for attempt in range(2, 2 if first.faults else self.options.repeat + 1):
            try:
                later = self._call(runner, trial.inputs, lowered)
            except (Unsupported, Rejected):
                later = Ran([], [])
            if later.faults:
                return later
            if where := difference(trial, first.outputs, later.outputs):
                text = f"nondeterministic: run {attempt} of the same inputs differs from the first in {where}"
                return first._replace(faults=[Finding("nondeterministic", text)])
        return first

    def run_varied(self, trial: Trial, variation: Variation) -> Ran | None:
        """None if the engine refuses it, as a kernel that needs dense or separate tensors may."""
        with self.watch.doing(f"when {variation}"):
            try:
                with self.watch:
                    runner = self.environment.call(self.engine.prepare_varied, trial.graph, variation)
                return self._call(runner, trial.inputs)
            except (Unsupported, Rejected):
                return None

    def sound_outputs(self, trial: Trial) -> Outputs:
        """The outputs, to serve as goldens; a run that showed a fault gives none."""
        return self.run(trial).sound_outputs(trial)

    def experiment(self, graph: Graph, inputs: Mapping[str, Tensor]) -> Outputs | None:
        """One call on other inputs, for diagnosis. None if the engine refuses them or shows a fault."""
        with self.watch.doing(EXPERIMENT), contextlib.suppress(Exception):
            ran = self._call(self._offer(graph, inputs)[0], inputs)
            return None if ran.faults else ran.outputs
        return None

    def _offer(self, graph: Graph, inputs: Mapping[str, Tensor]) -> tuple[Runner, bool]:
        with self.watch:
            return self.environment.call(offer, self.engine, graph, inputs, self.options.lower)

    def _call(self, runner: Runner, inputs: Mapping[str, Tensor], lowered: bool = False) -> Ran:
        try:
            with self.watch:
                return Ran(_arrays(self.environment.call(runner, inputs), self.options.repeat > 1), [], lowered)
        except Faulty as faulty:
            return Ran.of(faulty, lowered)


EXPERIMENT = "in a further call, made to explain a wrong result"


@cache
def _is_users(spec: str) -> bool:
    return bool(spec) and not Path(spec).resolve().is_relative_to(builtin_suite().resolve())


def _arrays(outputs: Outputs, copy: bool = False) -> list[Array | None]:
    arrays = [None if out is None else np.array(out, copy=copy or None, order="C") for out in outputs]
    return [out if out is None or out.dtype.isnative else out.astype(out.dtype.newbyteorder("=")) for out in arrays]


def difference(trial: Trial, first: Outputs, later: Outputs) -> str:
    """Words for where two runs' outputs differ in any bit; empty if they do not."""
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
