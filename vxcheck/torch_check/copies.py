"""The replays from which a bound is made: the exact one, and copies that lose what a kernel may lose."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from vxcheck.bounds import noise as errors
from vxcheck.ir.profile import Arithmetic, Profile
from vxcheck.tensor.dtypes import FLOAT32, FLOAT64, DType
from vxcheck.torch_check import aten, decisions, sums
from vxcheck.torch_check.aten import Kind
from vxcheck.torch_check.decisions import Scatter
from vxcheck.torch_check.disturbing import Noise, binade, format_of, pieces
from vxcheck.torch_check.replay import Arguments, Replay, rounded_number
from vxcheck.torch_check.tape import Buffer, Step, Tape, View, narrows, product_behind

_ARITHMETIC = 1.0
"""The RMS error of a float32 operation, in roundings. One rounding has 0.45; a kernel may use several for it."""
_SOFTMAX = 8.0
"""The same for softmax, without the part that grows with the largest logit: exp's error grows with its operand."""
_KEPT = 1 << 22
"""A product of undisturbed operands is kept for the copies, up to this many elements."""
_DECIDING = (Kind.COMPARISON, Kind.STAIRCASE, Kind.SELECTION)
_LOSSLESS = (Kind.MOVE, Kind.EMPTY, *_DECIDING)


@dataclass
class Note:
    """What the exact replay found out about a step."""

    exact: bool = False
    """No kernel needs to round in it."""
    loss: Tensor | None = None
    total: Tensor | None = None
    scatter: Scatter | None = None


@dataclass
class Rules:
    """What a kernel may do in each step: the reference's dtypes, and the profile."""

    profile: Profile
    double: bool
    """Whether the inputs are float64. If not, float64 steps only make the reference better, and count as float32."""
    chosen: dict[int, Tensor] = field(default_factory=dict)
    """The indices that the kernel gave for some selections."""
    _found: WeakKeyDictionary[Step, Arithmetic] = field(default_factory=WeakKeyDictionary)

    def working(self, step: Step) -> DType:
        return FLOAT64 if self.double and format_of(step.dtype) is FLOAT64 else FLOAT32

    def arithmetic(self, step: Step) -> Arithmetic:
        if step not in self._found:
            self._found[step] = self._look_up(step)
        return self._found[step]

    def _look_up(self, step: Step) -> Arithmetic:
        views = [step.args[i] for i in sums.factors(step)] if step.kind is Kind.PRODUCT else step.reads[:1]
        eights, narrows = [v.buffer.eight for v in views], [v.buffer.narrow for v in views if v.buffer.narrow]
        dtype = eights[0] if eights and all(eights) else narrows[0] if narrows else views[0].dtype if views else None
        # The gradient of a convolution's input is the other kind of convolution.
        transposed = bool(step.argument("transposed")) != (
            step.name == "convolution_backward" and bool(step.results[0])
        )
        names = ["ConvTranspose" if transposed else aten.onnx_name(step.name)]
        names += [aten.onnx_name(step.scope)] if step.scope else []
        return self.profile.arithmetic(format_of(dtype) if dtype else None, *names)

    def stored(self, step: Step, arithmetic: Arithmetic) -> DType | None:
        """The narrow type that the result may be rounded to."""
        if not aten.is_real(step.dtype) or step.dtype.is_complex:
            return None
        if step.dtype.itemsize < 4:
            return format_of(step.dtype)
        narrow = step.writes[0].narrow if arithmetic.intermediates == "narrow" else step.rounds_inside
        return format_of(narrow) if narrow else None

    def narrowed(self, step: Step, arithmetic: Arithmetic) -> dict[int, DType]:
        """The operands of a product that may be rounded first, by position."""
        views = {i: step.args[i] for i in sums.factors(step)}
        types = [format_of(view.buffer.narrow) for view in views.values() if view.buffer.narrow]
        types += [arithmetic.operands] if arithmetic.operands else []
        if not types or step.dtype.is_complex:
            return {}
        coarsest = min(types, key=lambda dtype: dtype.fraction)
        held = {i: format_of(view.buffer.holds or view.dtype) for i, view in views.items()}
        return {i: coarsest for i in views if held[i].fraction > coarsest.fraction or not held[i].is_float}

    def accumulator(self, step: Step, arithmetic: Arithmetic) -> DType:
        own = format_of(step.dtype) if sums.gathers_in_place(step) and step.dtype.itemsize < 4 else None
        return arithmetic.accumulator or own or self.working(step)

    def tensor_cores(self, step: Step, arithmetic: Arithmetic) -> bool:
        if step.kind is not Kind.PRODUCT:
            return False
        return bool(arithmetic.operands) or any(view.buffer.narrow or view.buffer.eight for view in step.reads)

    def sum_loss(self, step: Step, args: list[Any], kwargs: dict[str, Any], y: Tensor) -> Tensor:
        arithmetic = self.arithmetic(step)
        accumulator = self.accumulator(step, arithmetic)
        return sums.loss(step, args, kwargs, y, accumulator, arithmetic, self.tensor_cores(step, arithmetic))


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
            return _selected(step, decisions.picked(step, args[0], indices), indices.clone())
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


def _selected(step: Step, values: Tensor, indices: Tensor) -> Any:
    return (values, indices) if len(step.results) > 1 else indices


def _indices(result: Any) -> Tensor:
    return result if isinstance(result, Tensor) else result[-1]


def _summed(step: Step, args: list[Any], total: Tensor) -> Any:
    """What the op returns, from its sum."""
    if (bias := sums.bias(step, args)) is not None:
        total += bias
    return [total if view else None for view in step.results]


class Exact(Following):
    """Also takes the notes that the copies need."""

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules, {})
        self.unsure: set[Buffer] = set()
        """Those whose values differ among the copies."""

    def compute(self, step: Step) -> Any:
        args, kwargs = self.operands(step)
        note = self.notes[step.index] = Note()
        unsure = step.name not in aten.SHAPE_ONLY and any(view.buffer in self.unsure for view in step.reads)
        if step.kind in (Kind.SUM, Kind.PRODUCT):
            result = self._sum(step, args, kwargs, note, unsure)
        else:
            result = self.evaluate(step, args, kwargs)
        if step.kind is Kind.SELECTION and not step.unread and step.index not in self.rules.chosen:
            either = self.rules.arithmetic(step).ties == "either" and not step.argument("stable")
            note.scatter = Scatter(args[0].to(torch.float64, copy=True), _indices(result).clone(), either)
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
        if unsure or not (note.exact or step.kind in _LOSSLESS):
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
        return _summed(step, args, total)


def _fits(y: Tensor, dtype: torch.dtype) -> bool:
    return not y.is_complex() and all(part.equal(part.to(dtype).double()) for (part,) in pieces(y))


class Disturbed(Following):
    """A copy with random errors. `turn` counts the copies in which near ties are pushed; it is negative before them."""

    def __init__(self, rules: Rules, notes: dict[int, Note], tape: Tape, seed: int, turn: int) -> None:
        super().__init__(rules, notes)
        self.tape, self.noise, self.turn = tape, Noise(seed), turn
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
            return Note(**vars(self.notes[step.index]) | {"total": None})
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
        if note.exact or step.kind in _LOSSLESS:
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
        scatter.add(decisions.difference(step, args) if step.kind is Kind.COMPARISON else args[0])
        natural = self.evaluate(step, args, kwargs)
        if self.turn < 0:
            return natural
        if step.kind is Kind.COMPARISON:
            return decisions.compared(step, natural, scatter, self.turn)
        if step.kind is Kind.STAIRCASE:
            return step.op(decisions.pushed(step, scatter, self.turn), *args[1:], **kwargs)
        indices = _indices(step.op(decisions.contested(step, scatter, self.turn), *args[1:], **kwargs))
        return _selected(step, natural[0] if len(step.results) > 1 else natural, indices)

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
        return _summed(step, args, total)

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
            return self._softmax_gradient(step, *args[:3], unit)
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


class RoundedConstants(Following):
    """A copy in which the Python numbers of narrow steps are narrow too."""

    @staticmethod
    def changes(step: Step, rules: Rules) -> bool:
        return bool(_narrow_constants(step))

    def evaluate(self, step: Step, args: list[Any], kwargs: dict[str, Any]) -> Any:
        constants = _narrow_constants(step)
        return super().evaluate(step, [constants.get(i, x) for i, x in enumerate(args)], kwargs)


def _narrow_constants(step: Step) -> dict[int, float]:
    if step.dtype.itemsize >= 4 or step.kind not in (Kind.ARITHMETIC, Kind.MOVE) or step.name == "arange":
        return {}
    numbers = (float, int) if step.kind is Kind.ARITHMETIC else (float,)
    held = {i: rounded_number(x, step.dtype) for i, x in enumerate(step.args) if type(x) in numbers}
    return {i: x for i, x in held.items() if x is not step.args[i]}


class Truncated(Following):
    """A copy with the errors that all lean toward zero: of tensor cores, and of stores that truncate."""

    @staticmethod
    def changes(step: Step, rules: Rules) -> bool:
        if step.kind in _LOSSLESS:
            return False
        arithmetic = rules.arithmetic(step)
        return rules.tensor_cores(step, arithmetic) or arithmetic.store != "nearest"

    def evaluate(self, step: Step, args: list[Any], kwargs: dict[str, Any]) -> Any:
        if not self.changes(step, self.rules):
            return super().evaluate(step, args, kwargs)
        arithmetic = self.rules.arithmetic(step)
        truncates = arithmetic.store != "nearest"
        if step.kind is Kind.PRODUCT:
            # cuDNN's kernels for the gradients of weights take TF32 by truncation.
            cuts = truncates or (step.name == "convolution_backward" and arithmetic.operands)
            for position, dtype in self.rules.narrowed(step, arithmetic).items() if cuts else ():
                args[position] = truncated(args[position].clone(), dtype)
            result = _summed(step, args, sums.truncate(step, args, kwargs, self.rules.accumulator(step, arithmetic)))
        else:
            result = super().evaluate(step, args, kwargs)
        if truncates and not step.final and (stored := self.rules.stored(step, arithmetic)):
            truncated(result if isinstance(result, Tensor) else next(y for y in result if y is not None), stored)
        return result


def truncated(y: Tensor, dtype: DType) -> Tensor:
    """Rounds toward zero, in place."""
    for (part,) in pieces(y):
        spacing = binade(part, dtype).mul_(2.0**-dtype.fraction)
        part.div_(spacing).trunc_().mul_(spacing)
    return y
