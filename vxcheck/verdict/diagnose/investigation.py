"""Gathering the causes of a case's failing output, with the cheapest sources first."""

from __future__ import annotations

import copy
from collections.abc import Iterator

import numpy as np

from vxcheck.ir.traits import Trait
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare, mismatches
from vxcheck.verdict.diagnose import arithmetic, conditions, experiments
from vxcheck.verdict.diagnose.cause import CONFIRMED, Cause, Rank
from vxcheck.verdict.diagnose.observation import OWN_SOURCES, Budget, Observation
from vxcheck.verdict.diagnose.patterns import WHOLE_IN_RUN, patterns, reshaped
from vxcheck.verdict.diagnose.places import places
from vxcheck.verdict.diagnose.rerun import Reruns
from vxcheck.verdict.diagnose.retest import Retests
from vxcheck.verdict.diagnose.windows import reads_past_edges

_STRUCTURAL = {"tail", "border", "channel", "batch", "size", "layout", "shift", "scale", "offset", "zero_point"}
"""Patterns that a fault shows on any values. If fresh ones do not show them, they came from the values."""
_FEW_RUNS = 30
"""With a budget of fewer runs of the reference, most changes to it would stay untried."""
_MORE_DRAWS = 4
"""A failure of a few elements is repeated on this many more inputs, to see whether it keeps its place."""


def patterns_of(seen: Observation) -> list[Cause]:
    if seen.sample is None:
        return reshaped(seen.actual, seen.expected, WHOLE_IN_RUN)
    return patterns(seen.sample, reads_past_edges(seen.reference), seen.has(Trait.SUMS))


class Investigation:
    """`causes` grows step by step, so that it keeps what was found if a later step breaks."""

    def __init__(self, failure: Observation, causes: list[Cause]) -> None:
        self.failure, self.causes = failure, causes
        self.retests, self.budget = Retests(failure), Budget(failure.reference)
        self.reruns = Reruns(self.retests, self.budget)

    def _found(self, rank: Rank) -> bool:
        return any(cause.standing <= rank for cause in self.causes)

    def run(self, nested: bool = False) -> None:
        failure, retests, causes = self.failure, self.retests, self.causes
        causes += patterns_of(failure)
        if not nested and self.budget.runs < _FEW_RUNS and (matches := self._in_one_block()):
            causes += matches
            return
        if not self.budget.runs:
            return
        if self._is_right():
            causes += self.reruns.requantised()
            if (source := failure.expected.source) not in OWN_SOURCES:
                causes.append(
                    Cause(Rank.MATCH, "golden", f"{source} is the suspect: the reference sides with the engine")
                )
            return
        if failure.sample:
            causes[:] = self._retested(list(causes))
        causes += _extra_window(failure)
        causes += arithmetic.truncating_store(failure, self.budget)
        if broken := list(self._placed(arithmetic.broken_promise(failure, self.budget))):
            # The output is within the default bound, so only a variant with little effect could match it.
            causes[:] = [*self.reruns.requantised(), *broken, *(each for each in causes if each.rank > Rank.RULE)]
            return
        if not self._found(Rank.MATCH):
            causes += self.reruns.causes(list(causes))
        if not self._found(Rank.RULE) and failure.actual.dtype.is_float:
            causes += arithmetic.approximation(failure, self.budget)
        causes += experiments.negatives(retests)
        if not nested:
            causes += list(self._by_node())
        for experiment in (experiments.broadcasts, experiments.centred, experiments.sizes):
            causes += () if self._found(Rank.LIMIT) else experiment(retests)
        for condition in (conditions.magnitudes, conditions.special_values):
            causes += () if self._found(Rank.CONDITION) else condition(retests)
        if not self._found(Rank.CONDITION):
            causes += conditions.elementwise(failure) if retests.needs_its_values or not retests.fresh else ()
            causes += arithmetic.narrow_sums(retests, self.budget)
        if not nested and not self._found(Rank.CONDITION):
            causes += self._on_fresh_inputs()
        if not self._found(Rank.EDGE):
            causes += self._in_several_runs()
        if not self._found(Rank.EDGE):
            causes += experiments.options(retests)

    def _is_right(self) -> bool:
        """Whether the output meets the derived bound, and fails only by its golden or its tolerance."""
        failure = self.failure
        return not failure.is_derived and compare(failure.actual, failure.derived).passed

    def _retested(self, found: list[Cause]) -> Iterator[Cause]:
        """The patterns that fresh inputs do not contradict."""
        fresh = self.retests.fresh if any(cause.kind in _STRUCTURAL for cause in found) else None
        again = [] if fresh is None or fresh.stats.passed else patterns_of(fresh)
        for cause in found:
            if fresh is None or cause.kind not in _STRUCTURAL:
                yield cause
            elif same := [each for each in again if each.kind == cause.kind]:
                is_same = cause.thin and same[0].text == cause.text
                yield cause._replace(text=cause.text + CONFIRMED, thin=False) if is_same else cause
            elif not cause.thin:
                # A fault that shows only on some values, such as a wrong rounding, may still keep to one place.
                yield Cause(Rank.PLACE, cause.kind, f"{cause.text}, though not on fresh inputs")

    def _placed(self, found: Iterator[Cause]) -> Iterator[Cause]:
        """Add the tail that the errors are confined to, if there is one."""
        tail = next((cause for cause in self.causes if cause.kind == "tail"), None)
        return (cause._replace(text=f"{cause.text}; {tail.text}") if tail else cause for cause in found)

    def _nested(self, seen: Observation) -> list[Cause]:
        inner = Investigation(seen, [])
        inner.retests.calls, inner.retests.budget, inner.budget.runs = (
            self.retests.calls,
            self.retests.budget,
            self.budget.runs,
        )
        inner.run(nested=True)
        self.retests.calls, self.budget.runs = inner.retests.calls, inner.budget.runs
        return inner.causes

    def _in_one_block(self) -> list[Cause]:
        """A large case leaves no budget to change the reference, but one of its blocks does."""
        if not self.failure.is_derived or not (seen := experiments.block_alone(self.retests)):
            return []
        inner = Investigation(seen, [])
        inner.retests.calls = self.retests.calls
        inner.run(nested=True)
        self.retests.calls = inner.retests.calls
        where = f", on the block of shape {list(seen.actual.shape)} with the worst element, run alone"
        return [cause._replace(text=cause.text + where) for cause in inner.causes if cause.standing <= Rank.MATCH]

    def _by_node(self) -> Iterator[Cause]:
        found = experiments.apart(self.retests)
        if isinstance(found, Cause):
            yield found
        elif found and not self._found(Rank.MATCH):
            site, seen = found
            where = f"{site.node.op} '{site.node.outputs[0]}'"
            yield from (cause._replace(text=f"{cause.text}, in {where} run alone") for cause in self._nested(seen))
            yield Cause(Rank.PLACE, "node", f"{where} fails when it is run alone")

    def _in_several_runs(self) -> Iterator[Cause]:
        """A fault in one region may show only at some values. Several runs together fill the region in."""
        own = self.failure.sample
        if own is None or not own.whole or not own.gross:
            return
        more = (self.retests.draw() for _ in range(_MORE_DRAWS * (own.count < 8)))
        runs = [
            seen.sample for seen in (self.retests.fresh, self.retests.unlike, *more) if seen and not seen.stats.passed
        ]
        if masks := [each.wrong for each in runs if each and np.array_equal(each.flat, own.flat)]:
            union = copy.copy(own)
            union.wrong = np.logical_or.reduce([own.wrong, *masks])
            union.count = int(np.count_nonzero(union.wrong))
            for cause in places(union, reads_past_edges(self.failure.reference), int(np.sum([own.wrong, *masks]))):
                if not cause.thin:
                    yield cause._replace(text=cause.text + CONFIRMED)

    def _on_fresh_inputs(self) -> Iterator[Cause]:
        """Random values show more than the zeros and ones of a small case do."""
        sample, fresh = self.failure.sample, self.retests.fresh
        if sample and not sample.conclusive and fresh and not fresh.stats.passed:
            matched = Reruns(
                Retests(Observation(fresh.trial._replace(engine=None), fresh.actual, fresh.expected)), self.budget
            )
            found = patterns_of(fresh)
            for cause in (*matched.causes(found), *found):
                yield cause._replace(text=f"{cause.text}, on fresh inputs of the same shapes")


def _extra_window(failure: Observation) -> Iterator[Cause]:
    """For a pool whose output is right but for one more row or column."""
    got, want = failure.actual, failure.expected.value
    if not failure.has(Trait.POOLS) or got.shape == want.shape or len(got.shape) != len(want.shape):
        return
    if any(a - b not in (0, 1) for a, b in zip(got.shape, want.shape)):
        return
    common = Tensor(got.data[*map(slice, want.shape)].copy(), got.quant)
    if any(site.attrs.get("ceil_mode") for site in failure.sites) and not mismatches(common, failure.expected).any():
        text = (
            "the values are right, with one more at the end: with ceil_mode, a last window that starts in the padding"
        )
        yield Cause(Rank.MATCH, "shape", f"{text} or beyond must be dropped")
