"""Shrinking one failure, for as long as it fails in the same way."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Generator, Iterable, Iterator

import numpy as np

from vxcheck.errors import InputError, Rejected
from vxcheck.fuzz import simplify
from vxcheck.fuzz.drawing import SEEDS, Choices, Drawn, Recorder
from vxcheck.fuzz.symptoms import ODD, invites_other_faults, symptom_of, traits_of
from vxcheck.fuzz.trials import Failure
from vxcheck.reference.evaluate import evaluate
from vxcheck.verdict.result import Result

Attempts = Generator[Drawn, Result, bool]
"""Yields cases to run and is sent their results. Returns whether it found a simpler failure."""
_MOST_RUNS = 600
_MOST_LOST = {"timeout": 12, "crash": 60}
_FEW = 6
"""Of a choice among so few values every one is tried, since the first need not give the smallest case."""


class Shrinker:
    """`best` is the simplest failing case so far. Run `roughly`, and then `finely` if time allows."""

    def __init__(self, failure: Failure) -> None:
        self.failure, self.result = failure, failure.result
        self._recorder = Recorder(failure.version.op, choices=failure.choices)
        self.original = self.best = self._recorder.drawn()
        self.traits = failure.traits
        self._seen = {fingerprint(self.best)}
        self._vague = _vagueness(self.best)
        self._runs = self._lost = 0

    def roughly(self) -> Attempts:
        """Few runs, which leave only the traits that the failure needs."""
        yield from self._replay(self._zeroed(self._places()))
        sizes = [place for place in self._places() if self._recorder.counts[place] > _FEW]
        yield from self._replay(self._zeroed(sizes))
        for place in reversed(self._places()):
            yield from self._replay(self._zeroed([place]))
        return self.best is not self.original

    def finely(self) -> Attempts:
        """Choices first, since they no longer describe a case that has been edited."""
        while (yield from self._lower_each(_coarse)) or (yield from self._lower_each(range)):
            pass
        for _ in range(2):
            yield from self._edit(simplify.with_fewer_parts)
            yield from self._edit(simplify.cropped)
            # Other values may leave an error so slight that it would be taken for one of rounding.
            yield from self._edit(simplify.with_plainer_values, _is_glaring(self.result))
        return self.best is not self.original

    def _places(self) -> list[int]:
        return [place for place in self._recorder.made if self._recorder.counts[place] < SEEDS]

    def _zeroed(self, places: Iterable[int]) -> Choices:
        return {**self._recorder.made, **dict.fromkeys(places, ())}

    def _lower_each(self, lower: Callable[[int], Iterable[int]]) -> Attempts:
        improved = False
        for place in self._places():
            for index in range(len(self._recorder.made.get(place, ()))):
                for choices in self._variants(place, index, lower):
                    if (yield from self._replay(choices)):
                        improved = True
                        break
        return improved

    def _variants(self, place: int, index: int, lower: Callable[[int], Iterable[int]]) -> Iterator[Choices]:
        made = self._recorder.made
        if index >= len(values := made.get(place, [])) or self._spent:
            return
        count = self._recorder.counts[place]
        for value in range(count) if count <= _FEW else lower(min(values[index], 70)):
            if value != values[index]:
                changed = {**made, place: [*values[:index], value, *values[index + 1 :]]}
                yield changed
                yield from self._realigned(changed)

    def _realigned(self, changed: Choices) -> Iterator[Choices]:
        """A lower rank drops the last axis drawn. These drop each of the others in its place."""
        recorder = Recorder(self.failure.version.op, choices=changed)
        recorder.drawn()
        periods = {}
        for place, now in recorder.made.items():
            before = len(changed.get(place, ()))
            if before > len(now) and before % (before - len(now)) == 0:
                periods[place] = before // (before - len(now))
        for axis in range(max(periods.values(), default=1) - 1):
            kept = {
                at: [v for i, v in enumerate(changed[at]) if i % n != min(axis, n - 1)] for at, n in periods.items()
            }
            yield {**changed, **kept}

    def _replay(self, choices: Choices) -> Attempts:
        if self._spent:
            return False
        recorder = Recorder(self.failure.version.op, choices=choices)
        drawn = recorder.drawn()
        simpler = (_bulk(drawn), _effort(recorder)) < (_bulk(self.best), _effort(self._recorder))
        if simpler and (yield from self._attempt(drawn)):
            self._recorder = recorder
            return True
        return False

    def _edit(self, edits: Callable[[Drawn], Iterable[Drawn]], glaring: bool = False) -> Attempts:
        start = self.best
        while not self._spent:
            cost = _cost(self.best)
            for drawn in edits(self.best):
                if _cost(drawn) < cost and (yield from self._attempt(drawn, glaring)):
                    break
            else:
                break
        return self.best is not start

    @property
    def _spent(self) -> bool:
        return self._runs >= _MOST_RUNS or self._lost >= _MOST_LOST.get(self.failure.symptom.kind, 8)

    def _attempt(self, drawn: Drawn, glaring: bool = False) -> Attempts:
        traits, mark = traits_of(drawn), fingerprint(drawn)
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


def _is_glaring(result: Result) -> bool:
    failed = [stats for stats in result.outputs if not stats.passed]
    return any((stats.max_steps or 0) > 3 or (stats.max_ulp or 0) > 1e5 for stats in failed)


def _coarse(value: int) -> list[int]:
    """Lower values to try first. A fault in a tail is not monotonic in the size, so `range` follows."""
    return sorted({0, 1, 2, value // 2} & set(range(value)))


def _bulk(drawn: Drawn) -> tuple[int, ...]:
    shapes = [tensor.shape for tensor in drawn.inputs.values()]
    odd = sum(name in ODD for name, _ in traits_of(drawn))
    # An empty tensor still has axes to shorten.
    return odd, sum(map(_room, shapes)), sum(map(len, shapes)), len(drawn.graph.nodes[0].attrs)


def _room(shape: tuple[int, ...]) -> int:
    return max(shape[0], 1) * _room(shape[1:]) if shape else 1


def _effort(recorder: Recorder) -> int:
    return sum(sum(values) for place, values in recorder.made.items() if recorder.counts[place] < SEEDS)


def _cost(drawn: Drawn) -> tuple[int, ...]:
    return *_bulk(drawn), sum(map(simplify.clutter, drawn.inputs.values()))


def _vagueness(drawn: Drawn) -> int:
    """2 for an invalid case, 1 if a result is empty, not finite or left open, and else 0."""
    node = drawn.graph.nodes[0]
    try:
        drawn.op.check_complete(node.inputs, node.attrs, drawn.graph.opset)
        outputs = evaluate(drawn.graph, drawn.inputs, bounds=True).outputs
    except (Rejected, InputError):
        return 2
    return not all(value.data.size and value.undefined is None and np.isfinite(value.span()).all() for value in outputs)


def fingerprint(drawn: Drawn) -> str:
    graph = drawn.graph
    digest = hashlib.sha256(repr((graph.nodes, graph.types, graph.opset, drawn.const)).encode())
    for tensor in drawn.inputs.values():
        digest.update(repr(tensor.type).encode() + tensor.data.tobytes())
    return digest.hexdigest()
