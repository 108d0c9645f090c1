"""From many failures to a few faults: shrink one, and pass over the others that it accounts for."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress

from vxcheck.fuzz.drawing import Scope
from vxcheck.fuzz.drawn import Drawn
from vxcheck.fuzz.search import Group
from vxcheck.fuzz.shrink import Attempts, Shrinker
from vxcheck.fuzz.symptoms import Traits, is_slight
from vxcheck.fuzz.trials import Failure, GivenCase, Trials

_MOST_SHRUNK = {"timeout": 1, "crash": 4}
_MOST_SHRUNK_OTHERWISE = 16


class Triage:
    """Sorts one group's failures into faults."""

    def __init__(self, group: Group, scope: Scope) -> None:
        self.group, self._scope = group, scope
        self.waiting = group.failures()
        self._shrinkers = [Shrinker(self.waiting.pop(0), scope)]

    def separate(self) -> Attempts:
        most = _MOST_SHRUNK.get(self.group.symptom.kind, _MOST_SHRUNK_OTHERWISE)
        while True:
            yield from self._shrinkers[-1].roughly()
            self.waiting = [failure for failure in self.waiting if not _accounts_for(self._shrinkers[-1], failure)]
            if not self.waiting or len(self._shrinkers) >= most:
                return bool(self.waiting)
            self._shrinkers.append(Shrinker(self.waiting.pop(0), self._scope))

    def faults(self) -> list[Shrinker]:
        """Those that have shrunk to the same ops and traits count as one."""
        distinct: dict[tuple[str, Traits], Shrinker] = {}
        for shrinker in self._shrinkers:
            distinct.setdefault((shrinker.best.graph.label, shrinker.traits), shrinker)
        return list(distinct.values())


def _accounts_for(shrinker: Shrinker, failure: Failure) -> bool:
    """Whether the failure has all that the shrunk case needs: its length, and each trait as it is or as it began."""
    began, has = dict(shrinker.failure.traits), dict(failure.traits)
    if is_slight(shrinker.failure.result) and is_slight(failure.result):
        # An error of rounding shows only on some values, so what its case cannot lose says little.
        return has.get("dtype") == began.get("dtype")
    needed = {*shrinker.traits}
    if len(shrinker.best.graph.nodes) == 1 and shrinker.best.graph.label != failure.version.name:
        # The fault turned out to be a neighbour's.
        needed.add((shrinker.best.graph.label, ""))
    is_long_enough = 2 * failure.longest > shrinker.best.longest
    return is_long_enough and all(name in has and has[name] in (value, began.get(name)) for name, value in needed)


def together(trials: Trials, jobs: Iterable[Attempts], deadline: float, tick: Callable[[int], None]) -> bool:
    """Advance all jobs a step at a time, so that each has had its share at the deadline. Returns whether all ended."""
    active: Sequence[tuple[Attempts, Drawn]] = [(job, first) for job in jobs if (first := next(job, None))]
    while active:
        following = []
        with closing(trials.in_order([GivenCase(drawn.case()) for _, drawn in active])) as results:
            for (job, _), result in zip(active, results, strict=True):
                with suppress(StopIteration):
                    following.append((job, job.send(result)))
                tick(len(active))
                if time.monotonic() > deadline:
                    return False
        active = following
    return True
