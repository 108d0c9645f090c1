"""Shrinking one failure, for as long as it fails in the same way."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterable, Iterator

import numpy as np

from vxcheck.fuzz import simplify
from vxcheck.fuzz.drawing import Choices, FuzzDraw, Scope, replayed
from vxcheck.fuzz.drawn import Drawn
from vxcheck.fuzz.symptoms import ODD, invites_other_faults, is_slight, symptom_of, traits_of
from vxcheck.fuzz.trials import Failure
from vxcheck.ir.draw import SEED, SIZE
from vxcheck.tensor.dtypes import FLOAT32
from vxcheck.verdict.result import Result

Attempts = Generator[Drawn, Result, bool]
"""Yields cases to run and is sent their results. Returns whether it found a simpler failure."""
_MOST_RUNS = 600
_MOST_LOST = {"timeout": 12, "crash": 60}
_FEW = 6
"""Of a choice among so few values every one is tried, since the first need not give the smallest case."""
_EVERY_UP_TO = 70


class Shrinker:
    """`best` is the simplest failing case so far. Run `roughly`, and then `finely` if time allows."""

    def __init__(self, failure: Failure, scope: Scope) -> None:
        self.failure, self.result, self._scope = failure, failure.result, scope
        self._choices = failure.choices
        self.original = self.best = replayed(failure.version, scope, failure.choices)
        self.traits = failure.traits
        self._seen = {self.best.fingerprint()}
        self._vague = _vagueness(self.best)
        self._runs = self._lost = 0
        self._edited = False

    def roughly(self) -> Attempts:
        """Few runs, which leave only the traits that the failure needs.

        Sizes go first and the dtype last: a large case of another type would too easily meet another fault.
        """
        yield from self._replay([c._replace(value=0) if c.question == SIZE else c for c in self._choices])
        yield from self._lower_each(_coarse, lambda question: question == SIZE)
        at = len(self._choices)
        while (at := min(at, len(self._choices)) - 1) >= 0:
            if self._choices[at].value and self._choices[at].question not in (SEED, SIZE):
                yield from self._replay(_with(self._choices, at, 0))
        if len(self.best.graph.nodes) > 1:
            yield from self._edit(simplify.with_fewer_nodes)
        return self.best is not self.original

    def finely(self) -> Attempts:
        """Choices first, since they no longer describe a case that has been edited."""
        while not self._edited and ((yield from self._lower_each(_coarse)) or (yield from self._lower_each(_fine))):
            pass
        for _ in range(2):
            yield from self._edit(simplify.with_fewer_nodes)
            yield from self._edit(simplify.with_fewer_parts)
            yield from self._edit(simplify.cropped)
            if not is_slight(self.result):
                yield from self._edit(simplify.in_float32)
            # Other values may leave an error so slight that it would be taken for one of rounding.
            yield from self._edit(simplify.with_plainer_values, _is_glaring(self.result))
        return self.best is not self.original

    def _lower_each(
        self, lower: Callable[[int], Iterable[int]], asked: Callable[[str], bool] = lambda question: question != SEED
    ) -> Attempts:
        improved, at = False, -1
        while (at := at + 1) < len(self._choices) and not self._spent:
            if asked(self._choices[at].question):
                for choices in self._variants(at, lower):
                    if (yield from self._replay(choices)):
                        improved = True
                        break
        return improved

    def _variants(self, at: int, lower: Callable[[int], Iterable[int]]) -> Iterator[Choices]:
        question, now, options = self._choices[at]
        is_few = now < options <= _FEW and question != SIZE
        for value in range(options) if is_few else lower(now):
            if value != now:
                yield (changed := _with(self._choices, at, value))
                if question != SIZE:
                    yield from self._realigned(changed)

    def _realigned(self, changed: Choices) -> Iterator[Choices]:
        """A lower rank drops the last axis drawn. These drop each of the others in its place."""
        d = FuzzDraw(self.failure.version.op, self._scope, changed)
        if not d.drawn() or not d.replay:
            return
        unused = [at for at, choice in enumerate(d.replay.unused) if choice]
        for back in (1, 2, 3):
            siblings = {i - back for i in unused if i >= back and changed[i - back].question == changed[i].question}
            if siblings.difference(unused):
                yield [choice for at, choice in enumerate(changed) if at not in siblings]

    def _replay(self, choices: Choices) -> Attempts:
        if self._spent or choices == self._choices:
            return False
        d = FuzzDraw(self.failure.version.op, self._scope, choices)
        drawn = d.drawn()
        simpler = drawn and (_bulk(drawn), _effort(d.choices)) < (_bulk(self.best), _effort(self._choices))
        # A choice may have no effect on this case, and yet stand in the way of lowering another.
        if drawn and simpler and (drawn.fingerprint() == self.best.fingerprint() or (yield from self._attempt(drawn))):
            self._choices = d.choices
            return True
        return False

    def _edit(self, edits: Callable[[Drawn], Iterable[Drawn]], glaring: bool = False) -> Attempts:
        start = self.best
        while not self._spent:
            cost = _cost(self.best)
            for drawn in edits(self.best):
                if _cost(drawn) < cost and self._scope.admits(drawn) and (yield from self._attempt(drawn, glaring)):
                    self._edited = True
                    break
            else:
                break
        return self.best is not start

    @property
    def _spent(self) -> bool:
        return self._runs >= _MOST_RUNS or self._lost >= _MOST_LOST.get(self.failure.symptom.kind, 8)

    def _attempt(self, drawn: Drawn, glaring: bool = False) -> Attempts:
        traits, mark = traits_of(drawn), drawn.fingerprint()
        if self._spent or mark in self._seen or invites_other_faults(self.traits, traits):
            return False
        self._seen.add(mark)
        if (vague := _vagueness(drawn)) > self._vague:
            return False
        result = yield drawn
        self._runs += 1
        self._lost += result.status in _MOST_LOST
        if symptom_of(result) != self.failure.symptom or (glaring and not _is_glaring(result)):
            return False
        self.best, self.traits, self.result, self._vague = drawn, traits, result, vague
        return True


def _with(choices: Choices, at: int, value: int) -> Choices:
    return [*choices[:at], choices[at]._replace(value=value), *choices[at + 1 :]]


def _is_glaring(result: Result) -> bool:
    failed = [stats for stats in result.outputs if not stats.passed]
    return any((stats.max_steps or 0) > 3 or (stats.max_ulp or 0) > 1e5 for stats in failed)


def _coarse(value: int) -> list[int]:
    """Lower values to try first. A length is one more than its value, so these lie just past a block."""
    powers = (1 << bits for bits in range(value.bit_length()))
    return [each for each in (0, *powers) if each < value]


def _fine(value: int) -> list[int]:
    """A fault in a tail is not monotonic in the size, so every short one is tried. A long one is halved in on."""
    steps = (value - (value >> bits) for bits in range(1, value.bit_length())) if value > _EVERY_UP_TO else ()
    return sorted({*range(min(value, _EVERY_UP_TO)), *steps})


def _bulk(drawn: Drawn) -> tuple[int, ...]:
    shapes, nodes = [tensor.shape for tensor in drawn.inputs.values()], drawn.graph.nodes
    odd = sum(name in ODD for name, _ in traits_of(drawn))
    # An empty tensor still has axes to shorten.
    room = sum(math.prod(max(length, 1) for length in shape) for shape in shapes)
    return len(nodes), odd, room, sum(map(len, shapes)), sum(len(node.attrs) for node in nodes)


def _effort(choices: Choices) -> int:
    return sum(choice.value for choice in choices if choice.question != SEED)


def _cost(drawn: Drawn) -> tuple[int, ...]:
    unusual = sum(tensor.dtype is not FLOAT32 for tensor in drawn.inputs.values())
    return *_bulk(drawn), unusual, sum(map(simplify.clutter, drawn.inputs.values()))


def _vagueness(drawn: Drawn) -> int:
    """2 for an invalid case, 1 if a result is empty, not finite or left open, and else 0."""
    if not (evaluation := drawn.evaluated(bounds=True)):
        return 2
    outputs = evaluation.outputs
    return not all(value.data.size and value.undefined is None and np.isfinite(value.span()).all() for value in outputs)
