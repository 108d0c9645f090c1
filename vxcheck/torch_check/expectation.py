"""`vxcheck.expect`: a reference's outputs with their bounds, and the comparison of a kernel's with them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from vxcheck.errors import InputError
from vxcheck.ir.profile import Profile
from vxcheck.reports import text
from vxcheck.torch_check import decisions, judging
from vxcheck.torch_check.aten import Kind
from vxcheck.torch_check.bound import bounds_of
from vxcheck.torch_check.recording import record
from vxcheck.torch_check.replay import Replay
from vxcheck.torch_check.rules import Rules
from vxcheck.torch_check.tape import Step, Tape, View
from vxcheck.verdict.result import Finding, Result, Stats, Status


@dataclass
class OutputsComparison:
    """True if every output passed, and none is inconclusive."""

    outputs: list[Stats]
    findings: list[Finding]

    @property
    def status(self) -> Status:
        if self.findings or not all(each.passed for each in self.outputs):
            return "fail"
        return "inconclusive" if any(each.inconclusive for each in self.outputs) else "pass"

    @property
    def passed(self) -> bool:
        return self.status == "pass"

    @property
    def stats(self) -> Stats:
        """Of the first output that did not pass, or else of the first."""
        return min(self.outputs, key=lambda each: (each.passed, not each.inconclusive), default=Stats())

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        if self.status == "inconclusive":
            return f"inconclusive: {self.stats.name}: {self.stats.inconclusive}"
        lines = text.details(Result("", "", "", "fail", self.outputs, self.findings))
        return "\n".join(lines or [f"{each.name}: {text.describe(each)}" for each in self.outputs])


def leaves(tree: Any, name: str) -> Iterator[tuple[str, Any]]:
    """What nested tuples, lists and mappings hold, but for None."""
    if isinstance(tree, Mapping):
        for key in sorted(tree, key=str):
            yield from leaves(tree[key], f"{name}[{key!r}]")
    elif isinstance(tree, tuple | list):
        for position, each in enumerate(tree):
            yield from leaves(each, f"{name}[{position}]")
    elif tree is not None:
        yield name, tree


def as_outputs(returned: Any, source: str) -> dict[str, Tensor]:
    outputs = dict(leaves(returned, "output"))
    for name, value in outputs.items():
        if not isinstance(value, Tensor):
            try:
                outputs[name] = torch.as_tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
            except (TypeError, RuntimeError, ValueError):
                raise InputError(f"{source}'s {name} is a {type(value).__name__}; return tensors or numbers") from None
    return outputs


@contextmanager
def own_random_state(tensors: Sequence[Tensor]) -> Iterator[None]:
    with torch.random.fork_rng(list({x.device for x in tensors if x.is_cuda}), device_type="cuda"):
        yield


class Expectation:
    """`reference` gives named outputs, from the tensors in `inputs` among others."""

    def __init__(self, reference: Callable[[], Mapping[str, Tensor]], inputs: Mapping[str, Tensor], profile: Profile):
        with own_random_state(list(inputs.values())):
            tape = record(reference, inputs)
            if not tape.outputs:
                raise InputError("the reference returned no tensor and changed no input; return its result")
            if tape.draws:
                _refuse_unseeded(tape, record(reference, inputs))

            def follow(replay: Replay) -> tuple[Tape, list[Tensor]]:
                own = record(reference, inputs, replay)
                return own, replay.outputs(own)

            floats = [x for x in inputs.values() if x.is_floating_point() or x.is_complex()]
            double = bool(floats) and max(floats, key=Tensor.numel).dtype in (torch.float64, torch.complex128)
            self.rules, self.tape = Rules(profile, double), tape
            self.tape, self.bounds, self._notes = bounds_of(follow if tape.dynamic else self._replayed, self.rules)

    def _replayed(self, replay: Replay) -> tuple[Tape, list[Tensor]]:
        with torch.no_grad(), torch._C._DisableAutocast():
            return self.tape, replay.run(self.tape)

    def compare(self, outputs: Any) -> OutputsComparison:
        """Judge a tensor, or a tuple of them in the reference's order."""
        return self.judged(list(as_outputs(outputs, "the kernel").values()))

    def judged(self, outputs: Sequence[Tensor], explained: bool = True) -> OutputsComparison:
        if len(outputs) != len(self.bounds):
            problem = f"{text.plural(len(outputs), 'output')}, expected {len(self.bounds)}"
            return OutputsComparison([Stats(passed=False, problem=problem)], [])
        with torch.no_grad():
            wrong_indices, chosen = self._choices(outputs)
            rules, bounds = self.rules, self.bounds
            if chosen and len(wrong_indices) < len(outputs) and not self.tape.dynamic:
                # The other outputs must agree with the side that the kernel took in each tie.
                rules = replace(rules, chosen=chosen)
                again = bounds_of(self._replayed, rules)[1]
                bounds = [bounds[i] if i in wrong_indices else again[i] for i in range(len(bounds))]
            verdicts = [judging.judge(bounds[i], got, wrong_indices.get(i)) for i, got in enumerate(outputs)]
            comparison = OutputsComparison([stats for stats, _ in verdicts], [])
            # Wrong indices explain the values that go with them.
            failing = next((i for i in (*wrong_indices, *range(len(bounds))) if not verdicts[i][0].passed), None)
            if explained and failing is not None:
                from vxcheck.torch_check.causes import explain

                comparison.findings = explain(self.tape, rules, bounds[failing], outputs[failing], *verdicts[failing])
        return comparison

    def _choices(self, outputs: Sequence[Tensor]) -> tuple[dict[int, Tensor], dict[int, Tensor]]:
        """Where each output of indices is wrong; and for each selection, the kernel's indices if they tie with ours."""
        wrong, chosen = {}, {}
        for position, (bound, got) in enumerate(zip(self.bounds, outputs)):
            origin = _selection_behind(bound.view)
            if origin is None or judging.type_problem(bound, got) or not got.numel():
                continue
            step, flat = origin
            if not (scatter := self._notes[step.index].scatter) or scatter.indices is None:
                continue
            places, result = bound.view.of(flat), step.results[-1]
            assert result
            own = places.new_empty(result.buffer.size)
            result.of(own).copy_(scatter.indices)
            given = torch.zeros_like(own, dtype=torch.bool)
            own[places], given[places] = judging.placed(bound, got).long(), True
            missed = torch.empty_like(given)

            def rerun(x: Tensor, step: Step = step) -> Tensor:
                return step.op(x, *step.args[1:], **step.kwargs)[-1]

            result.of(missed).copy_(decisions.wrong_choices(step, scatter, result.of(own), result.of(given), rerun))
            wrong[position] = missed[places].contiguous()
            if not wrong[position].any() and not result.of(own).equal(scatter.indices):
                chosen[step.index] = result.of(own)
        return wrong, chosen


def _refuse_unseeded(first: Tape, second: Tape) -> None:
    for (values, error), again in zip(first.draws, [*(each for each, _ in second.draws), None], strict=False):
        if again is None or not values.equal(again):
            raise error


def _selection_behind(view: View) -> tuple[Step, Tensor] | None:
    """The selection whose indices a buffer holds, and where among them each of its elements comes from."""
    step = view.buffer.maker
    if step is None or view.dtype.is_floating_point or view.dtype is torch.bool:
        return None
    if step.kind is Kind.SELECTION and view.buffer is step.writes[-1]:
        return step, torch.arange(view.buffer.size, device=view.buffer.device)
    if step.name not in ("clone", "_to_copy") or not (origin := _selection_behind(step.reads[0])):
        return None
    assert step.results[0]
    flat = origin[1].new_zeros(view.buffer.size)
    step.results[0].of(flat).copy_(step.reads[0].of(origin[1]))
    return origin[0], flat
