"""A copy of the reference in which each step loses, at random, what a kernel may lose there."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from vxcheck.bounds import noise as errors
from vxcheck.ir.profile import Arithmetic
from vxcheck.tensor.dtypes import FLOAT32
from vxcheck.torch_check import aten, decisions, sums
from vxcheck.torch_check.aten import Kind
from vxcheck.torch_check.decisions import Scatter
from vxcheck.torch_check.disturbing import Disturbance, format_of, pieces
from vxcheck.torch_check.exact import Following, Note, indices_of, selected, summed
from vxcheck.torch_check.rules import LOSSLESS, Rules
from vxcheck.torch_check.tape import Step, Tape, View, narrows, product_behind

_ARITHMETIC = 1.0
"""The RMS error of a float32 operation, in roundings. One rounding has 0.45; a kernel may use several for it."""
_SOFTMAX = 8.0
"""The same for softmax, without the part that grows with the largest logit: exp's error grows with its operand."""


class Disturbed(Following):
    """A copy with random errors. `turn` counts the copies in which near ties are pushed; it is negative before them."""

    def __init__(self, rules: Rules, notes: dict[int, Note], tape: Tape, seed: int, turn: int) -> None:
        super().__init__(rules, notes)
        self.tape, self.noise, self.turn = tape, Disturbance(seed), turn
        self.strayed = False
        """Whether a dynamic reference has left the path of the exact replay, whose notes then no longer apply."""

    def _note(self, step: Step) -> Note:
        twin = self.tape.steps[step.index] if step.index < len(self.tape.steps) else None
        if twin is not step:
            self.strayed |= twin is None or twin.signature != step.signature
            if twin is None or self.strayed:
                return Note(exact=step.kind is Kind.CAST and not narrows(step))
            step.final, step.prescaled = twin.final, twin.prescaled
            pairs = zip(step.reads, twin.reads)
            step.rounded = {own.buffer: twin.rounded[each.buffer] for own, each in pairs if each.buffer in twin.rounded}
            return replace(self.notes[step.index], total=None)
        return self.notes[step.index]

    def compute(self, step: Step) -> Any:
        note = self._note(step)

        def read(view: View) -> Tensor:
            if view.buffer not in step.rounded:
                return self.read(view)
            flat = self.flat(view.buffer).clone()
            return self.read(view, self.noise.round(flat, format_of(step.rounded[view.buffer]), view.buffer))

        args, kwargs = self.operands(step, read)
        if note.scatter:
            return self._decide(step, args, kwargs, note.scatter)
        if note.exact or step.kind in LOSSLESS:
            return self.evaluate(step, args, kwargs)
        arithmetic = self.rules.arithmetic(step)
        stored = self.rules.stored(step, arithmetic)
        if step.final and step.dtype.itemsize < 4:
            stored = None
        if step.kind in (Kind.SUM, Kind.PRODUCT):
            result = self._sum(step, args, kwargs, note, arithmetic)
        elif stored and step.kind in (Kind.ARITHMETIC, Kind.CAST):
            result = self.evaluate(step, args, kwargs)
        else:
            result = self._worked(step, args, kwargs, arithmetic)
        if stored:
            y = result if isinstance(result, Tensor) else next(y for y in result if y is not None)
            # Either kind of error may come, so the copies take turns.
            addend = _shared_addend(step, args, y) if self.noise.seed % 2 else None
            if addend is None:
                self.noise.round(y, stored)
            else:
                self.noise.shift(y, stored, addend)
        return result

    def _decide(self, step: Step, args: list[Any], kwargs: dict[str, Any], scatter: Scatter) -> Any:
        scatter.add(decisions.difference(step, args) if step.kind is Kind.COMPARISON else args[scatter.position])
        natural = self.evaluate(step, args, kwargs)
        if self.turn < 0:
            return natural
        if step.name in aten.KINKS:
            return natural.add_(decisions.beyond_kink(step, args, kwargs, scatter, self.turn))
        if step.kind is Kind.COMPARISON:
            return decisions.compared(step, natural, scatter, self.turn)
        if step.kind is Kind.STAIRCASE:
            return step.op(decisions.pushed(step, scatter, self.turn), *args[1:], **kwargs)
        indices = indices_of(step.op(decisions.contested(step, scatter, self.turn), *args[1:], **kwargs))
        return selected(step, natural[0] if len(step.results) > 1 else natural, indices)

    def _sum(self, step: Step, args: list[Any], kwargs: dict[str, Any], note: Note, arithmetic: Arithmetic) -> Any:
        narrowed = self.rules.narrowed(step, arithmetic) if step.kind is Kind.PRODUCT else {}
        for position, dtype in narrowed.items():
            args[position] = self.noise.round(args[position].clone(), dtype)
        places = sums.factors(step)
        # A scale that follows may be folded into attention's queries or, if the profile says so, a layer's weights.
        folded = places[0] if step.prescaled else places[-1] if arithmetic.folds and step.kind is Kind.PRODUCT else None
        if (
            folded is not None
            and not step.backward
            and folded not in narrowed
            and (own := step.args[folded].buffer.narrow)
        ):
            narrowed[folded] = format_of(own)
            args[folded] = self.noise.round(args[folded].clone(), narrowed[folded], always=True)
        kept = None if narrowed or step.rounded else note.total
        total = sums.total(step, args, kwargs) if kept is None else kept.clone()
        self.noise.add(total, self.rules.sum_loss(step, args, kwargs, total) if note.loss is None else note.loss)
        if step.dtype.itemsize >= 4:
            total *= 1 + self.noise.number() * errors.FUNCTION_BIAS * self.rules.working(step).unit
        # PyTorch's narrow kernels may round the sum before they add the bias, and its convolutions always do.
        narrow = step.writes[0].narrow if step.dtype.itemsize < 4 or step.name == "convolution" else None
        if narrow and sums.bias(step, args) is not None:
            self.noise.round(total, format_of(narrow))
        return summed(step, args, total)

    def _worked(self, step: Step, args: list[Any], kwargs: dict[str, Any], arithmetic: Arithmetic) -> Any:
        """The result of any other step, with the errors of its working type."""
        noise, unit = self.noise, self.rules.working(step).unit
        # The exact replay rounds in float64 too.
        unit *= 2 if unit < FLOAT32.unit else 1
        summing = max(unit, arithmetic.accumulator.unit) if arithmetic.accumulator else unit
        summing = max(summing, _inner_rounding(step) / errors.RELATIVE * (step.kind is Kind.CHAIN))
        x = args[0] if args else None
        if step.name in aten.SCALED_FIRST:
            args[0] = noise.scale(args[0].clone(), _ARITHMETIC * unit, errors.FUNCTION_BIAS * unit)
        elif step.kind is Kind.SOLVE:
            # A stable solver is exact for operands that are off by the rounding errors of their sums.
            size = errors.FUNCTION * unit * math.sqrt(args[0].shape[-1])
            args = [noise.scale(each.clone(), size) if isinstance(each, Tensor) else each for each in args]
        elif step.kind is Kind.SOFTMAX_GRADIENT:
            return self._softmax_gradient(step, args[0], args[1], args[2], unit)
        result = self.evaluate(step, args, kwargs)
        y = result if isinstance(result, Tensor) else result[0]
        if not y.numel():
            return result
        if step.name in ("add", "sub") and not y.is_complex():
            # A kernel may regroup its terms, so the error goes with the operands and not with their sum.
            for part, a, b in pieces(y, *args[:2]):
                noise.add(part, (abs(a) + abs(b)).nan_to_num_(0, 0).mul_(_ARITHMETIC * unit).expand_as(part))
        elif step.kind is Kind.FUNCTION:
            self._function(step, y, unit, arithmetic)
        elif step.kind is Kind.SOFTMAX:
            self._softmax(step, x, y, unit, summing, arithmetic)
        elif step.kind is Kind.CHAIN:
            size = errors.RELATIVE * summing * math.sqrt(sums.length(step)) + errors.FUNCTION * unit
            noise.scale(y, size, errors.FUNCTION_BIAS * unit)
            noise.add(y, size if step.name == "logcumsumexp" else 0.0)
        elif step.kind is Kind.FOURIER:
            rms = y.abs().square().mean(args[1], keepdim=True).sqrt().nan_to_num_(0, 0)
            noise.add(y, (y.abs().nan_to_num_(0, 0) + rms) * (errors.FUNCTION * unit * math.log2(2 * y.numel()) ** 0.5))
        elif step.kind is not Kind.CAST or step.dtype.itemsize >= 4:
            noise.scale(y, _ARITHMETIC * unit, errors.FUNCTION_BIAS * unit)
        return result

    def _function(self, step: Step, y: Tensor, unit: float, arithmetic: Arithmetic) -> None:
        size, gain = errors.FUNCTION * unit + _inner_rounding(step), errors.FUNCTION_BIAS * unit
        if arithmetic.ulp:
            # A limit of n ULP is 2n roundings at most, and an approximation's error seldom nears its limit.
            size = max(size, arithmetic.ulp * max(unit, format_of(step.dtype).unit))
            gain = size / 2
        general_power = step.name == "pow" and step.args[1] not in (2, 3, 0.5, -0.5, -1, -2)
        # pow(x, w) is exp(w log x).
        self.noise.scale(y, y.abs().log().abs().nan_to_num_(0, 0) * size + size if general_power else size, gain)
        floor = max(errors.FUNCTION * unit * (step.name in aten.ABSOLUTE), (arithmetic.abs or 0) / 2)
        if floor and step.name == "sigmoid":
            # It must stay above zero.
            self.noise.add(y, (y / 4).nan_to_num_(0, 0).clamp_(max=floor))
        elif floor:
            self.noise.add(y, floor).add_(self.noise.number() * floor / 4)

    def _softmax(self, step: Step, x: Any, y: Tensor, unit: float, summing: float, arithmetic: Arithmetic) -> None:
        dim = step.args[1]
        each = (x.amax(dim, keepdim=True).abs().nan_to_num_(0, 0).clamp_(max=1 / unit / 8) + _SOFTMAX) * unit
        each += (arithmetic.ulp or 0) * max(unit, format_of(step.dtype).unit)
        terms = x.shape[dim] if x.ndim else 1
        row = self.noise.uniform(each, size=errors.serial_sum(summing, terms, 1.0, 1.0), dtype=torch.float64)
        if inner := _inner_rounding(step):
            # Of the sum, and of its logarithm or of each term.
            row += self.noise.uniform(each) * inner * (1 if step.name == "_softmax" else 1 - y.amax(dim, keepdim=True))
            each += inner * (step.name == "_softmax")
        if step.name == "_softmax":
            for part, own, shared in pieces(y, each, row + 1):
                part.mul_(torch.addcmul(shared, self.noise.uniform(part), own))
        else:
            for part, own, shared in pieces(y, each, row):
                part.mul_(self.noise.uniform(part, 1.0, _ARITHMETIC * unit, torch.float64))
                part.add_(torch.addcmul(shared, self.noise.uniform(part), own))

    def _softmax_gradient(self, step: Step, gradient: Tensor, y: Tensor, dim: int, unit: float) -> Tensor:
        """y (g - sum(y g)). Flash attention takes that sum from its own output, with all of that output's errors."""
        terms = gradient * y
        inner, norm = terms.sum(dim, keepdim=True), torch.linalg.vector_norm(terms, dim=dim, keepdim=True)
        del terms
        loss = errors.serial_sum(unit, y.shape[dim] if y.ndim else 1, inner, norm) + errors.FUNCTION * unit * norm
        narrow = step.reads[0].buffer.narrow
        if y.ndim > 1 and product_behind(step.reads[0]):
            sizes = [torch.linalg.vector_norm(each, dim=dim, keepdim=True) for each in (y, gradient)]
            # The output's elements are about as large as this, whether or not the sum happens to cancel.
            usual = (sizes[0] * sizes[1]).square() / y.shape[dim] + inner.square().mean(-2, keepdim=True)
            loss += (errors.RELATIVE * format_of(narrow).unit if narrow else 2 * _SOFTMAX * unit) * usual.sqrt()
        if rounding := _inner_rounding(step):
            gradient, loss = self.noise.scale(gradient.clone(), rounding), loss + rounding * norm
        result = (gradient - self.noise.add(inner, loss.nan_to_num_(0, 0))).mul_(y)
        return self.noise.scale(result, errors.FUNCTION * unit)


def _shared_addend(step: Step, args: list[Any], y: Tensor) -> Any:
    """What is added to many elements alike, as a bias is; None if nothing is."""
    if step.name not in ("add", "sub"):
        return sums.bias(step, args)
    return next((x for x in args[:2] if not isinstance(x, Tensor) or x.numel() < y.numel()), None)


def _inner_rounding(step: Step) -> float:
    return errors.RELATIVE * format_of(step.dtype).unit if step.dtype is step.rounds_inside else 0.0
