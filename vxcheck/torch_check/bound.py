"""The bound of each output, from the scatter of its disturbed copies."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from statistics import NormalDist

import torch
from torch import Tensor

from vxcheck.bounds import whole
from vxcheck.bounds.noise import DEVIATIONS
from vxcheck.ir.profile import Arithmetic
from vxcheck.tensor.dtypes import FLOAT32, FLOAT64, DType
from vxcheck.torch_check import decisions
from vxcheck.torch_check.aten import Kind
from vxcheck.torch_check.copies import Disturbed
from vxcheck.torch_check.disturbing import pieces
from vxcheck.torch_check.exact import Exact, Note
from vxcheck.torch_check.leaning import RoundedConstants, Truncated
from vxcheck.torch_check.replay import Replay
from vxcheck.torch_check.rules import Rules
from vxcheck.torch_check.tape import Tape, View

_COPIES, _FEWER_COPIES, _HUGE = 16, 12, 1 << 28
"""A tape with a buffer of `_HUGE` elements gets fewer copies."""
_SAMPLE = 1 << 15
"""How many elements the test of the whole tensor looks at."""
_RISK = 1e-5
"""The chance that some element of a tensor as noisy as the copies lies outside its bound."""
_SPARE = 1.25
"""That chance must also hold for a kernel that is this much noisier."""
_GOLDEN_RATIO = 0.6180339887498949

Runner = Callable[[Replay], tuple[Tape, list[Tensor]]]


@dataclass
class OutputBound:
    """One output. Complex values are pairs of real ones."""

    name: str
    view: View
    exact: Tensor
    working: DType
    arithmetic: Arithmetic
    radius: Tensor = field(init=False)
    """How far a float may be from `exact` before it is stored."""
    low: Tensor = field(init=False)
    high: Tensor = field(init=False)
    """The ends of what an integer may be."""
    places: Tensor = field(init=False)
    """Of the sample, flat."""
    deviations: list[Tensor] = field(default_factory=list)
    """Of each copy, in the sample."""
    shared: Tensor = field(init=False)
    """The most that errors of one sign add, in the sample."""
    other_shapes: set[tuple[int, ...]] = field(default_factory=set)
    """That a near tie gives the output."""

    def __post_init__(self) -> None:
        self.exact = _real(self.exact).contiguous()
        size, device = self.exact.numel(), self.exact.device
        self.places = torch.arange(min(size, _SAMPLE), device=device)
        if size > _SAMPLE:
            self.places = (self.places.double() * _GOLDEN_RATIO).frac_().mul_(size).long()
        self.shared = torch.zeros(len(self.places), dtype=torch.float64, device=device)
        if self.is_float:
            self.radius = torch.zeros_like(
                self.exact, dtype=torch.float64 if self.working is FLOAT64 else torch.float32
            )
        else:
            self.low = self.high = self.exact = self.exact.long()

    @property
    def is_float(self) -> bool:
        return self.exact.is_floating_point()

    def sampled(self, x: Tensor) -> Tensor:
        return x.take(self.places)

    def _apart(self, copy: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Pieces of the radius, each with the copy's distance. A copy that is NaN leaves the element open."""
        for radius, exact, own in pieces(self.radius, self.exact, copy):
            apart = (own - exact).to(radius.dtype).nan_to_num_(math.inf, math.inf, math.inf)
            yield radius, apart.masked_fill_((own == exact) | (own.isnan() & exact.isnan()), 0)

    def _admits(self, copy: Tensor) -> bool:
        if copy.shape != self.exact.shape:
            self.other_shapes.add(tuple(copy.shape))
        elif not self.is_float:
            self.low, self.high = self.low.minimum(copy.long()), self.high.maximum(copy.long())
        return self.is_float and copy.shape == self.exact.shape

    def add_random(self, copy: Tensor) -> None:
        if self._admits(copy := _real(copy)):
            self.deviations.append(self.sampled(copy) - self.sampled(self.exact))
            for radius, apart in self._apart(copy):
                radius.hypot_(apart)

    def add_shared(self, copy: Tensor) -> None:
        if self._admits(copy := _real(copy)):
            self.shared += (self.sampled(copy) - self.sampled(self.exact)).abs().nan_to_num(0, 0)
            for radius, apart in self._apart(copy):
                radius.add_(apart.abs_(), alpha=2)

    def widen(self, floor_at_median: bool) -> None:
        """Turn the root of the summed squares into a limit.

        So few copies underrate some of many elements' deviations, which Student's t allows for. That is needed only
        where an element's seems smaller than its neighbours'.
        """
        if not self.is_float or not self.exact.numel():
            return
        count = max(len(self.deviations), 2)
        quantile = -NormalDist().inv_cdf(_RISK / 2 / self.exact.numel())
        student = whole.student(quantile, count)
        most, least = (each / math.sqrt(count) for each in (_SPARE * student, min(DEVIATIONS, _SPARE * student)))
        median = self.sampled(self.radius).median() if floor_at_median else 0.0
        for radius, exact in pieces(self.radius, self.exact):
            usual = radius.nan_to_num(0, 0).mean(-1, keepdim=True)
            radius.copy_(
                torch.minimum(radius * most, radius.maximum(usual) * least).maximum((radius > 0) * median * least)
            )
            if self.view.buffer.computed:
                radius += exact.abs().nan_to_num_(0, 0) * (2 * self.working.unit) + self.working.tiny


def _real(x: Tensor) -> Tensor:
    return torch.view_as_real(x.resolve_conj()) if x.is_complex() else x


def bounds_of(run: Runner, rules: Rules) -> tuple[Tape, list[OutputBound], dict[int, Note]]:
    exact = Exact(rules)
    tape, values = run(exact)
    bounds = []
    for (name, view), value in zip(tape.outputs.items(), values):
        double = rules.double and view.dtype in (torch.float64, torch.complex128)
        arithmetic = rules.arithmetic(view.buffer.maker) if view.buffer.maker else Arithmetic()
        bounds.append(OutputBound(name, view, value, FLOAT64 if double else FLOAT32, arithmetic))
    del values, value
    notes = exact.notes
    largest = max((buffer.size for step in tape.steps for buffer in step.writes), default=0)
    count = _FEWER_COPIES if largest >= _HUGE else _COPIES
    for seed in range(count if exact.unsure else 0):
        _add(
            bounds, OutputBound.add_random, run(Disturbed(rules, notes, tape, seed, seed + decisions.PUSHED - count))[1]
        )
    for note in notes.values():
        note.loss = note.total = None
    regrouped = _may_be_attentions_gradient(tape)
    for bound in bounds:
        bound.widen(regrouped)
    for biased in (RoundedConstants, Truncated):
        if any(biased.changes(step, rules) for step in tape.steps):
            _add(bounds, OutputBound.add_shared, run(biased(rules, notes))[1])
    return tape, bounds, notes


def _may_be_attentions_gradient(tape: Tape) -> bool:
    """A fused one sums other terms than the reference does, so it need not cancel where the reference happens to."""
    products = sum(step.kind is Kind.PRODUCT for step in tape.steps)
    return products > 2 and any(step.name in ("_softmax", "exp", "exp2") for step in tape.steps)


def _add(bounds: list[OutputBound], add: Callable[[OutputBound, Tensor], None], copies: list[Tensor]) -> None:
    for bound, copy in zip(bounds, copies):
        add(bound, copy)
