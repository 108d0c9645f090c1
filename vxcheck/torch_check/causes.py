"""Why an output failed, and where in it the errors lie."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress

import torch
from torch import Tensor

from vxcheck.bounds import noise
from vxcheck.ir import value
from vxcheck.tensor.dtypes import BFLOAT16, FLOAT16
from vxcheck.tensor.tensor import Tensor as HostTensor
from vxcheck.tensor.torch import from_torch
from vxcheck.torch_check import judging, sums, variants
from vxcheck.torch_check.aten import Kind
from vxcheck.torch_check.bound import OutputBound
from vxcheck.torch_check.disturbing import binade, format_of, pieces
from vxcheck.torch_check.leaning import truncated
from vxcheck.torch_check.rules import Rules
from vxcheck.torch_check.tape import Tape
from vxcheck.torch_check.variants import Constant, TapeVariant, Varied
from vxcheck.verdict.diagnose import from_tensors
from vxcheck.verdict.diagnose.cause import listed
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.picture import picture
from vxcheck.verdict.result import Finding, Stats

_WORK = {"cpu": 5e8}
_DEVICE_WORK = 6e11
"""Elements that the replays of one diagnosis may write: a few seconds."""
_MOST_REPLAYS = 400
_MATCH, _CLOSE = 4.0, 1.5
"""Mean squares of the error that is left, in deviations: a match, and one that ends the search."""
_CLEARLY, _UNFITTED = 0.97, 0.9
"""A later match must leave less by the first factor. One that has no fitted number gains the second."""
_LEFT = 0.3
"""The share of the squared error that a match may leave."""
_INTEGER = 25.0
"""What a wrong integer counts for. A match may leave a few, since ties go either way."""
_FEWEST = 4
"""Fewer wrong integers might match by chance."""
_NOISIER = 1.5
"""In deviations: errors below this are not blamed on precision."""
_SAMPLE = 1 << 14
_LARGEST_ON_HOST = 1 << 26
_OWN_WORDS = ("unknown", "channel", "border", "tolerance")
"""Kinds of tensor pattern that speak of images or of stated tolerances."""


def explain(
    tape: Tape, rules: Rules, bound: OutputBound, got: Tensor, stats: Stats, wrong: Tensor | None
) -> list[Finding]:
    if wrong is None:
        return []
    got, needed = judging.placed(bound, got), _needed(tape, bound)
    place = list(_place(wrong, any(step.kind is Kind.SOFTMAX for step in needed.steps)))
    search = _CauseSearch(needed, rules, bound, got, wrong)
    pair = on_host(bound, got) if stats.mismatched else None
    stats.picture = picture(*pair, stats) if pair else None
    found = (
        search.match()
        or search.zeros()
        or (_patterns(pair, stats, got) if pair else [])
        or ([] if place else search.noise())
    )
    unknown = f"not found: the errors follow no known pattern, and none of {search.replays} changed references matches"
    return [*found, *place] or [Finding("unknown", unknown)]


def _needed(tape: Tape, bound: OutputBound) -> Tape:
    """The steps that lead to one output."""
    wanted, steps = {bound.view.buffer}, []
    for step in reversed(tape.steps):
        if not wanted.isdisjoint(step.writes):
            steps.append(step)
            wanted.update(view.buffer for view in step.reads)
    inputs = {name: view for name, view in tape.inputs.items() if view.buffer in wanted}
    return Tape(steps[::-1], inputs, {bound.name: bound.view})


class _CauseSearch:
    """Holds changed references against a sample of the output: some of all elements, then some of the wrong ones."""

    def __init__(self, tape: Tape, rules: Rules, bound: OutputBound, got: Tensor, wrong: Tensor) -> None:
        self.tape, self.rules, self.bound, self.dtype, self.replays = tape, rules, bound, got.dtype, 0
        missed = wrong.view(-1)[: 1 << 30].nonzero()[:, 0]
        self.split = len(bound.places)
        self.places = torch.cat([bound.places, missed[:: len(missed) // _SAMPLE + 1]])
        self.few = len(missed) < _FEWEST and not bound.is_float
        self.got, self.exact = judging.taken(got, self.places).double(), bound.exact.take(self.places).double()
        self.scale = torch.full_like(self.got, 0.05)
        if bound.is_float:
            kept = format_of(min(got.dtype, judging.own_type(bound), key=lambda dtype: dtype.itemsize))
            cell = binade(self.got.abs().maximum(self.exact.abs()).nan_to_num_(0, 0), kept) * (
                2.0**-kept.fraction * noise.ROUNDING
            )
            spread = bound.radius.take(self.places).double() / noise.DEVIATIONS
            # A fault changes the noise too, so no element is held to much less than the usual.
            self.scale = cell.hypot(spread.maximum(spread.median() / 2)).clamp_(min=bound.working.tiny)
        self.before = self._left(self.exact)
        work = sum(
            sum(buffer.size for buffer in step.writes)
            * (1 + sums.length(step) / 64 if step.kind is Kind.PRODUCT else 1)
            for step in tape.steps
        )
        self.budget = min(_MOST_REPLAYS, _WORK.get(got.device.type, _DEVICE_WORK) / (work + 1))

    def _left(self, values: Tensor) -> float:
        """The mean square of the error, in deviations, if `values` were right."""
        errors = ((self.got - values) / self.scale).nan_to_num_(1e6, 1e6, 1e6).clamp_(-1e6, 1e6)
        # A row that is masked whole is NaN in one kernel and zero in another.
        agree = (self.got == values) | (values.isnan() & (self.got.isnan() | (self.got == 0)))
        squares = errors.masked_fill_(agree, 0).square_() if self.bound.is_float else (~agree).double() * _INTEGER
        return max(float(part.mean()) for part in (squares[: self.split], squares[self.split :]) if len(part))

    def _run(self, variant: TapeVariant) -> Tensor | None:
        self.replays += 1
        with suppress(RuntimeError, IndexError, TypeError, ZeroDivisionError):
            (y,) = Varied(self.rules, variant).run(self.tape)
            y = torch.view_as_real(y) if y.is_complex() else y
            values = y.take(self.places).double()
            return values if y.shape == self.bound.exact.shape and values.isfinite().any() else None
        return None

    def _step(self, slope: Tensor, values: Tensor) -> float:
        """The multiple of `slope` that takes `values` nearest to the output."""
        slope, error = ((x / self.scale).nan_to_num_(0, 0, 0) for x in (slope, self.got - values))
        return float((slope @ error) / (slope @ slope))

    def _fitted(self, constant: Constant) -> tuple[float, TapeVariant]:
        """By the secant method."""
        old, new, old_values, left = constant.value, constant.value * 1.01, self.exact, math.inf
        for turn in range(8):
            if (values := self._run(constant.variant(new))) is None:
                return math.inf, constant.variant(new)
            last, left = left, self._left(values)
            if turn and left > min(0.8 * last, self.before):
                break
            move = self._step((values - old_values) / (new - old), values)
            if not math.isfinite(move) or new + move == new:
                break
            old, old_values, new, best = new, values, new + move, new
        else:
            new = best
        # An epsilon is a power of ten, so a fit that lands on one is no chance.
        round_number = constant.kind == "constant" and new > 0 and abs(math.remainder(math.log10(new), 1)) < 0.01
        return left * (_UNFITTED if round_number else 1), constant.variant(new)

    def _candidates(self) -> Iterator[tuple[float, Finding]]:
        def worded(variant: TapeVariant) -> Finding:
            return Finding(variant.kind, f"matches the reference with {variant.text}")

        many = len(self.exact[: self.split].unique()) >= 2 * _FEWEST
        gain = 1 + self._step(self.exact, self.exact)
        gained = self._left(self.exact * gain) if many and abs(gain) > 1e-6 and self.bound.is_float else math.inf
        yield gained, Finding("scale", f"a gain: the output is {gain:.5g} times the expected one")
        if self.bound.is_float and self.dtype.itemsize < 4:
            cut = truncated(self.exact.clone(), format_of(self.dtype))
            yield self._left(cut), Finding("rounding", "the output is truncated, not rounded to nearest")
        # Families take turns, so that a short budget tries the likeliest of each.
        families = itertools.chain.from_iterable(itertools.zip_longest(*variants.families(self.tape)))
        constants = variants.constants(self.tape) if many and self.bound.is_float else iter(())
        for turn, variant in enumerate(itertools.chain(filter(None, families), [None] * 32)):
            if self.replays >= self.budget:
                break
            if variant and (values := self._run(variant)) is not None:
                yield self._left(values) * _UNFITTED, worded(variant)
            if (variant is None or turn % 16 == 15) and (constant := next(constants, None)):
                left, fitted = self._fitted(constant)
                yield left, worded(fitted)

    def match(self) -> list[Finding]:
        # A gross fault changes the noise in proportion.
        best = min(max(_MATCH, 1e-4 * min(self.before, 1e6)), _LEFT * self.before)
        found: list[Finding] = []
        for left, finding in () if self.few or not self.got.any() else self._candidates():
            if left < best:
                gain = [each for each in found if each.text.startswith("a gain") and best < 1.3 * left]
                best, found = _CLEARLY * left, [finding, *gain]
                if left <= _CLOSE and left < 0.02 * self.before and self.replays:
                    break
        return found

    def zeros(self) -> list[Finding]:
        wrong = self.got[self.split :]
        if len(wrong) < _FEWEST or wrong.any():
            return []
        what = "every wrong value" if self.got.any() else "the whole output"
        return [Finding("unwritten", f"{what} is zero: it may never have been written")]

    def noise(self) -> list[Finding]:
        """For errors that are everywhere, lean no way, and are as large as a narrow type's roundings."""
        summing = [step for step in self.tape.steps if step.kind in (Kind.SUM, Kind.PRODUCT, Kind.SOFTMAX)]
        exact, error = self.exact[: self.split], (self.got - self.exact)[: self.split]
        if not summing or not self.bound.is_float or len(exact) < 64 or not error.isfinite().all():
            return []
        rms, share = (
            float((error / self.scale[: self.split]).square().mean().sqrt()),
            float(error.norm() / exact.norm()),
        )
        even = error / (exact.abs() + exact.abs().mean())
        size = even.square().mean().sqrt()
        if rms < _NOISIER or not even.abs().median() > size / 4 or (even * exact.sign()).mean().abs() > size / 3:
            return []
        narrow = self.bound.view.buffer.narrow
        types = [format_of(narrow)] if narrow else [FLOAT16, BFLOAT16]
        dtype = next((each for each in types if each.unit / 8 < share < 6 * each.unit), None)
        text = (
            f"the errors are everywhere and look like rounding noise, {rms:.3g} times as large as the reference allows"
        )
        return [Finding("precision", f"{text}: as from an accumulator or a step in {dtype}")] if dtype else []


def on_host(bound: OutputBound, got: Tensor) -> tuple[HostTensor, Expected] | None:
    """The pair as the comparator and its patterns take it."""
    if got.numel() > _LARGEST_ON_HOST:
        return None
    if bound.is_float:
        want, low, high = (torch.empty_like(got) for _ in range(3))
        for *parts, exact, radius in pieces(want, low, high, bound.exact, bound.radius):
            for part, x in zip(parts, (exact, *judging.interval(bound, exact, radius, got.dtype))):
                part.copy_(x)
    else:
        want, low, high = (x.to(got.dtype) for x in (bound.exact, bound.low, bound.high))
    actual, golden, least, most = (from_torch(x.cpu()) for x in (got, want, low, high))
    return actual, Expected(golden, accepted=value.Bound(least.real(), most.real()), source="reference")


def _patterns(pair: tuple[HostTensor, Expected], stats: Stats, got: Tensor) -> list[Finding]:
    """Those that the two tensors prove. The comparator's guesses at precision do not know this reference's noise."""
    unproven = set(_OWN_WORDS)
    if got.is_floating_point():
        fits = got.itemsize > 2 and any(
            got.equal(got.to(each).to(got.dtype)) for each in (torch.float16, torch.bfloat16)
        )
        unproven |= set() if fits else {"precision"}
        unproven.add("rounding")
    return [each for each in from_tensors(*pair, stats) if each.kind not in unproven and "on average" not in each.text][
        :2
    ]


def _place(wrong: Tensor, attends: bool) -> Iterator[Finding]:
    """The indices of each axis that hold errors, where chance would have spread them further."""
    count, rank, parts = int(wrong.count_nonzero()), wrong.ndim, []
    nouns = {rank - 1: "column", rank - 2: "row"} if rank > 1 else {0: "element"}
    nouns |= {0: "batch item", 1: "head"} if attends and rank == 4 else {}
    for axis, length in enumerate(wrong.shape):
        hit = wrong.movedim(axis, 0).reshape(length, -1).any(1).nonzero()[:, 0].tolist()
        if not hit or len(hit) == length:
            continue
        span = hit[-1] - hit[0] + 1
        noun = nouns.get(axis, "slice")
        where = f"of {length:,}" + (f" (axis {axis})" if rank > 2 else "")
        if 4 * span <= 3 * length and count * math.log2(length / span) > 16 and (2 * len(hit) > span or len(hit) > 8):
            run = f"{noun}s {hit[0]}..{hit[-1]}" if span > 1 else f"{noun} {hit[0]}"
            parts.append(f"{run} {where}{_tile(hit[0], hit[-1], length) if axis >= rank - 2 else ''}")
        elif count >= 8 * len(hit) and 4 * len(hit) <= 3 * length:
            more = [f"{len(hit) - 6:,} more"] if len(hit) > 8 else []
            parts.append(f"{noun}s {listed([*hit[: 6 if more else 8], *more])} {where}")
    if parts:
        yield Finding("place", f"the errors lie only in {'; '.join(parts)}")


def _tile(first: int, last: int, length: int) -> str:
    """Words for a run that is just one tile."""
    for size in (16, 32, 64, 128, 256):
        if first % size == 0 and last + 1 == min(first + size, length) and first + last:
            return f", which is {'the last tile' if last + 1 == length else f'tile {first // size}'} of size {size}"
    return ""
