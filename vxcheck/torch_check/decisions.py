"""Steps whose result jumps: comparisons, floor, top-k; and clamps, whose slope does.

A few random copies would seldom land on the other side of a near tie, while some kernel will. So the early copies
measure how far each operand scatters, and the later ones push it that many deviations each way.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from vxcheck.bounds.noise import DEVIATIONS
from vxcheck.torch_check import aten
from vxcheck.torch_check.disturbing import Disturbance
from vxcheck.torch_check.tape import Step

PUSHED = 8
"""How many of the copies are pushed."""
_NUDGE = 1e-12
"""Relative; it parts values that are equal, and no others."""


@dataclass
class Scatter:
    """An operand's exact value, and how far the copies so far lay from it."""

    exact: Tensor
    indices: Tensor | None = None
    """What a selection chose."""
    either: bool = False
    """Whether a selection may take any of several equal values."""
    position: int = 0
    """Of the operand."""
    _root: Tensor | None = None
    _count: int = 0

    def add(self, x: Tensor) -> None:
        apart = (x - self.exact).nan_to_num_(0, 1e30, 1e30).abs_().clamp_(max=1e30).float()
        self._root = apart if self._root is None else self._root.hypot_(apart)
        self._count += 1

    @property
    def reach(self) -> Tensor:
        if self._root is None:
            return torch.zeros_like(self.exact)
        return self._root * (DEVIATIONS / math.sqrt(self._count))


def _signs(like: Tensor, step: Step, turn: int) -> Tensor:
    """Random, and opposite in two successive turns."""
    return Disturbance(step.index * PUSHED + turn // 2).uniform(like).sign_().mul_(-1 if turn % 2 else 1)


def difference(step: Step, args: list[Any]) -> Tensor:
    return (args[0] - args[1]).double()


def compared(step: Step, natural: Tensor, scatter: Scatter, turn: int) -> Tensor:
    doubtful, chosen = scatter.exact.abs() < scatter.reach, _signs(natural, step, turn) > 0
    if step.name in ("eq", "ne"):
        # Only ever more are made equal, since x == x.max() must hold somewhere.
        return natural.masked_fill(doubtful & chosen, step.name == "eq")
    return torch.where(doubtful, chosen, natural)


def pushed(step: Step, scatter: Scatter, turn: int) -> Tensor:
    return torch.addcmul(scatter.exact, _signs(scatter.exact, step, turn), scatter.reach)


def beyond_kink(step: Step, args: list[Any], kwargs: dict[str, Any], scatter: Scatter, turn: int) -> Tensor:
    """An error for the elements that a clamp holds still in every copy, although they lie near its edge.

    Its RMS over the copies is about the distance that a push takes them past the edge, over `DEVIATIONS`.
    """
    op = getattr(torch.ops.aten, step.name)
    still, moved = (
        op(*args[: scatter.position], x, *args[scatter.position + 1 :], **kwargs)
        for x in (scatter.exact, pushed(step, scatter, turn))
    )
    return moved.sub_(still).masked_fill_(still == scatter.exact, 0).nan_to_num_(0, 0, 0).mul_(2 / DEVIATIONS)


def aligned(step: Step, x: Tensor, indices: Tensor) -> tuple[Tensor, Tensor, int]:
    """A selection's operand and indices as `gather` takes them, and the axis."""
    if step.name in aten.POOLS:
        rank = 3 if "3d" in step.name else 2
        return x.flatten(-rank), indices.flatten(-rank), -1
    dim = step.argument("dim")
    if dim is None or not x.ndim:
        return x.reshape(-1), indices.reshape(-1), 0
    return x, indices.unsqueeze(dim) if indices.ndim < x.ndim else indices, dim


def picked(step: Step, x: Tensor, indices: Tensor) -> Tensor:
    x, places, dim = aligned(step, x, indices)
    return x.gather(dim, places).reshape(indices.shape)


def contested(step: Step, scatter: Scatter, turn: int) -> Tensor:
    """A selection's operand, pushed so that the winners lose, or change places with their neighbours."""
    assert scatter.indices is not None
    exact = scatter.exact
    signs = torch.ones_like(exact, memory_format=torch.contiguous_format)
    flat, places, dim = aligned(step, signs, scatter.indices)
    if turn < 2:
        # The first of equal values wins, or the last.
        flat.copy_((flat.cumsum(dim) / flat.shape[dim] * 2 - 1) * (1 if turn else -1))
    else:
        descending = step.argument("largest") or step.argument("descending") or "max" in step.name
        toward_front = 1.0 if descending else -1.0
        ranks = torch.ones_like(places).cumsum(dim) + turn
        behind = torch.ones_like(ranks) if turn >= 6 else ranks % 2
        flat.fill_(toward_front).scatter_(dim, places, (1 - 2 * behind).to(flat.dtype) * toward_front)
        # Of several that might win, each must get its turn.
        signs.mul_(Disturbance(turn).uniform(signs, 1.0, 0.25))
    nudge = exact.abs().nan_to_num_(0, 0).mul_(_NUDGE).add_(1e-300) if scatter.either else 0.0
    return torch.addcmul(exact, signs, scatter.reach + nudge)


def wrong_choices(step: Step, scatter: Scatter, chosen: Tensor, seen: Tensor, rerun: Any) -> Tensor:
    """Where a kernel's indices are not the exact ones, nor those of a tie. Only those `seen` are the kernel's."""
    assert scatter.indices is not None
    exact, want, dim = aligned(step, scatter.exact, scatter.indices)
    got, seen, reach = chosen.reshape(want.shape), seen.reshape(want.shape), scatter.reach.reshape(exact.shape)
    wrong = (got < 0) | (got >= exact.shape[dim])
    got = torch.where(wrong, want, got)
    if step.name in ("topk", "sort"):
        ordered, order = torch.where(seen, got, -torch.ones_like(got).cumsum(dim)).sort(dim=dim, stable=True)
        again = ordered.diff(dim=dim, prepend=torch.full_like(ordered.narrow(dim, 0, 1), -(1 << 62))) == 0
        wrong |= torch.zeros_like(wrong).scatter_(dim, order, again)
    elif step.name in aten.POOLS or step.name.startswith("cum"):
        # An equal value outside the window is no tie.
        places = torch.ones_like(exact).cumsum(dim).reshape(scatter.exact.shape)
        first, last = (rerun(sign * places).reshape(want.shape) for sign in (-1, 1))
        wrong |= (got < first.minimum(last)) | (got > first.maximum(last))
    if step.argument("sorted") is False:
        ranks = exact.gather(dim, got).argsort(dim=dim, descending=step.argument("largest"), stable=True)
        want = want.gather(dim, ranks.argsort(dim))
    mine, best, room = exact.gather(dim, got), exact.gather(dim, want), reach.gather(dim, got) + reach.gather(dim, want)
    equal = (mine == best) | (mine.isnan() & best.isnan())
    tied = ((mine - best).abs() < room) | (equal & scatter.either)
    return (wrong | ~(tied | (got == want))).reshape(chosen.shape)
