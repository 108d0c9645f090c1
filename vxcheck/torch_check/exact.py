"""The replay with no errors, which also takes the notes that the disturbed copies need."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from vxcheck.tensor.dtypes import FLOAT64
from vxcheck.torch_check import aten, decisions, sums
from vxcheck.torch_check.aten import Kind
from vxcheck.torch_check.decisions import Scatter
from vxcheck.torch_check.disturbing import pieces
from vxcheck.torch_check.replay import Arguments, Replay
from vxcheck.torch_check.rules import LOSSLESS, Rules
from vxcheck.torch_check.tape import Buffer, Step, View, narrows

_KEPT = 1 << 22
"""A product of undisturbed operands is kept for the copies, up to this many elements."""


@dataclass
class Note:
    """What the exact replay found out about a step."""

    exact: bool = False
    """No kernel needs to round in it."""
    loss: Tensor | None = None
    total: Tensor | None = None
    scatter: Scatter | None = None


class Following(Replay):
    """Takes the kernel's side in the selections whose indices it gave."""

    def __init__(self, rules: Rules, notes: dict[int, Note]) -> None:
        super().__init__()
        self.rules, self.notes = rules, notes

    def operands(self, step: Step, read: Callable[[View], Tensor] | None = None) -> Arguments:
        args, kwargs = super().operands(step, read)
        if any(view.buffer.computed and view.dtype in (torch.int32, torch.int64) for view in step.reads):
            _keep_in_range(step, args)
        return args, kwargs

    def evaluate(self, step: Step, args: list[Any], kwargs: dict[str, Any]) -> Any:
        if (indices := self.rules.chosen.get(step.index)) is not None:
            return selected(step, decisions.picked(step, args[0], indices), indices.clone())
        return super().evaluate(step, args, kwargs)


def _keep_in_range(step: Step, args: list[Any]) -> None:
    """A disturbed index may leave its table, which would break a GPU's context."""
    if step.name in aten.INDEXED:
        position, axis = (1, 0) if step.name == "embedding" else (2, args[1])
        args[position] = args[position].clamp(0, max(args[0].shape[axis] - 1, 0) if args[0].ndim else 0)
    elif step.name in ("index", "_unsafe_index", "index_put", "_unsafe_index_put"):
        axis = 0
        for position, index in enumerate(args[1]):
            masks = index is not None and index.dtype in (torch.bool, torch.uint8)
            if index is not None and not masks:
                args[1][position] = index.clamp(-args[0].shape[axis], args[0].shape[axis] - 1)
            axis += index.ndim if masks else 1


def selected(step: Step, values: Tensor, indices: Tensor) -> Any:
    return (values, indices) if len(step.results) > 1 else indices


def indices_of(result: Any) -> Tensor:
    return result if isinstance(result, Tensor) else result[-1]


def summed(step: Step, args: list[Any], total: Tensor) -> Any:
    """What the op returns, from its sum."""
    if (bias := sums.bias(step, args)) is not None:
        total += bias
    return [total if view else None for view in step.results]


class Exact(Following):
    def __init__(self, rules: Rules) -> None:
        super().__init__(rules, {})
        self.unsure: set[Buffer] = set()
        """Those whose values differ among the copies."""

    def compute(self, step: Step) -> Any:
        args, kwargs = self.operands(step)
        note = self.notes[step.index] = Note()
        unsure = step.name not in aten.SHAPE_ONLY and any(view.buffer in self.unsure for view in step.reads)
        if unsure and step.name in aten.KINKS and aten.is_real(step.dtype):
            position = int(
                len(step.reads) == 2 and step.args[1] is step.reads[1] and step.reads[0].buffer not in self.unsure
            )
            note.scatter = Scatter(args[position].to(torch.float64, copy=True), position=position)
        if step.kind in (Kind.SUM, Kind.PRODUCT):
            result = self._sum(step, args, kwargs, note, unsure)
        else:
            result = self.evaluate(step, args, kwargs)
        if step.selects and step.index not in self.rules.chosen:
            either = self.rules.arithmetic(step).ties == "either" and not step.argument("stable")
            note.scatter = Scatter(args[0].to(torch.float64, copy=True), indices_of(result).clone(), either)
            self.unsure.add(step.writes[-1])
        elif unsure and step.kind is Kind.COMPARISON and not args[0].is_complex():
            note.scatter = Scatter(decisions.difference(step, args))
        elif unsure and step.kind is Kind.STAIRCASE:
            note.scatter = Scatter(args[0].clone())
        elif step.kind is Kind.CAST and not narrows(step):
            note.exact = True
        elif not unsure and step.kind in (Kind.ARITHMETIC, Kind.CAST):
            kept = self.rules.stored(step, self.rules.arithmetic(step)) or self.rules.working(step)
            note.exact = kept is not FLOAT64 and _fits(result, getattr(torch, kept.name))
        if unsure or not (note.exact or step.kind in LOSSLESS):
            self.unsure.update(step.writes)
        return result

    def _sum(self, step: Step, args: list[Any], kwargs: dict[str, Any], note: Note, unsure: bool) -> Any:
        total = sums.total(step, args, kwargs)
        arithmetic = self.rules.arithmetic(step)
        if not unsure and step.kind is Kind.SUM and step.dtype.itemsize >= 4 and not arithmetic.accumulator:
            note.exact = sums.holds_integers(step, args, total)
        if not note.exact:
            note.loss = self.rules.sum_loss(step, args, kwargs, total)
        if step.kind is Kind.PRODUCT and not unsure and total.numel() <= _KEPT:
            note.total = total.clone()
        return summed(step, args, total)


def _fits(y: Tensor, dtype: torch.dtype) -> bool:
    return not y.is_complex() and all(part.equal(part.to(dtype).double()) for (part,) in pieces(y))
