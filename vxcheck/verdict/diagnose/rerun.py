"""Rerunning the reference with one change, to find the change that gives a failing output."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vxcheck.ir.value import Bound, Value
from vxcheck.reference.evaluate import before_rounding
from vxcheck.spec.tolerance import AUTO, EXACT
from vxcheck.tensor.dtypes import FLOAT32, INT64, Array, DType
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare, mismatches
from vxcheck.verdict.diagnose import variants
from vxcheck.verdict.diagnose.arithmetic import advice
from vxcheck.verdict.diagnose.cause import CONFIRMED, MATCHES, Cause, Rank, listed
from vxcheck.verdict.diagnose.elements import distance, gather, narrower, type_name, wide
from vxcheck.verdict.diagnose.fitting import fitted
from vxcheck.verdict.diagnose.noise import rms
from vxcheck.verdict.diagnose.observation import BOUND_WORK, Budget, Observation
from vxcheck.verdict.diagnose.retest import Retests
from vxcheck.verdict.diagnose.variant import Variant
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.rounding import rules_that_reproduce

MOST_RERUNS = 160
_MOST_MATCHES = 3
_PROBES = 64
_ORDER = ("attribute", "overflow", "rounding", "saturation")
"""When several changes match, these kinds come first."""


class _Match(NamedTuple):
    variant: Variant
    text: str
    whole: bool
    """Otherwise it gives the wrong elements, and the unchanged reference gives the rest."""


class _Matcher:
    """Compares variants with one output."""

    def __init__(self, seen: Observation, budget: Budget) -> None:
        self.seen, self.sample, self.actual, self.budget = seen, seen.sample, seen.actual, budget

    @cached_property
    def candidates(self) -> list[Variant]:
        seen = self.seen
        found = [*variants.variants(seen.reference, seen.inputs, [seen.name])]
        if self.budget.afford(2):
            found += variants.lowered(seen.reference, seen.inputs, seen.name)
            found += variants.flushed(seen.graph, seen.inputs)
        return [*found, *variants.narrowed(seen.graph, seen.inputs, self.actual.dtype)]

    def value(self, variant: Variant, bounds: bool = False) -> Value | None:
        evaluation = variant.evaluate(bounds)
        value = evaluation.values.get(self.seen.name) if evaluation else None
        return value if value and value.type[:2] == self.actual.type[:2] else None

    def match(self, variant: Variant) -> _Match | None:
        """The change must account for much of the error before its bound is derived."""
        value = self.value(variant)
        if value is None or not self._nearer(value) or not self.budget.afford(BOUND_WORK):
            return None
        if not variant.is_formula and (value := self.value(variant, bounds=True)) is None:
            return None
        claims = {"": self._around(value) if variant.is_formula else self.seen.expecting(value)}
        if variant.family == "narrowed" and self.sample and (narrow := self.sample.precision) in narrower(value.dtype):
            claims[f", and its result to {type_name(narrow)}"] = _rounded(claims[""], narrow)
        if (stated := self.seen.expected.tolerance).kind == "limits":
            claims[", within the stated tolerance"] = self.seen.expecting(value, stated)
        for words, expected in claims.items():
            if self._meets(expected):
                return _Match(variant, variant.text + words, True)
        return _Match(variant, variant.text, False) if self._meets_where_wrong(claims[""]) else None

    @cached_property
    def _probes(self) -> Array:
        """Some of the sample's wrong elements."""
        assert self.sample
        at = np.flatnonzero(self.sample.wrong)
        return at[:: at.size // _PROBES + 1]

    def _left(self, predicted: Tensor, at: Array | slice) -> Array:
        assert self.sample
        return distance(wide(gather(predicted.data, predicted.shape, self.sample.flat[at])), self.sample.got[at])

    def _nearer(self, value: Value) -> bool:
        if self.sample is None:
            return True
        left, error = self._left(value.tensor(), self._probes), self.sample.error[self._probes]
        # Wide integers can differ where their float64 values do not.
        return bool(2 * np.count_nonzero((left < 0.6 * error) | (left == 0)) >= left.size)

    def _around(self, value: Value) -> Expected:
        """A formula's values, with the interval widths of the unchanged case."""
        own, other = self.seen.derived, self.seen.expecting(value, EXACT)
        dtype, want, centre = own.value.dtype, wide(other.value.data), wide(own.value.data)
        if own.accepted is None and not dtype.is_float:
            return other
        low, high = own.accepted.hull() if own.accepted else (centre, centre)
        room = np.ones(())
        if dtype.is_float:
            room = 2 * np.nan_to_num(np.fmax(high - centre, centre - low), posinf=0.0) + 2 * dtype.ulp(want)
            room = np.where(np.isfinite(want), room + 16 * FLOAT32.unit * np.abs(want) + FLOAT32.tiny, 0)
        same = distance(want, centre) == 0
        bound = Bound(np.where(same, low, want - room), np.where(same, high, want + room))
        return other._replace(tolerance=AUTO, accepted=bound, counted=own.counted)

    def _meets(self, expected: Expected) -> bool:
        """Whether the output passes `expected`, and not merely because that leaves out or allows too much."""
        size = self.actual.data.size
        kept = size if expected.counted is None else np.broadcast_to(expected.counted, self.actual.shape).sum()
        if not size or not kept or _open_share(expected) > 0.5:
            return not size
        if not compare(self.actual, expected).passed:
            return False
        return self.sample is None or expected.tolerance.kind == "limits" or self._explains(expected)

    def _explains(self, expected: Expected) -> bool:
        """Whether the change itself moves the values, and does not just widen their bound."""
        assert self.sample
        moved = gather(
            mismatches(self.seen.expected.value, expected), self.actual.shape, self.sample.flat[self._probes]
        )
        if 4 * np.count_nonzero(moved) >= moved.size:
            return True
        if expected.counted is not None and self.seen.expected.counted is None:
            return False
        finite = np.isfinite(self.sample.error)
        return self.sample.count > 8 and rms(self._left(expected.value, finite)) < rms(self.sample.error[finite]) / 3

    def _meets_where_wrong(self, expected: Expected) -> bool:
        """As when only a kernel's tail loop has the fault."""
        sample = self.sample
        if sample is None or sample.count < 3 or not sample.conclusive or _open_share(expected):
            return False
        missed = gather(mismatches(self.actual, expected), sample.shape, sample.flat)
        return (
            not missed[sample.wrong].any() and np.unique(sample.got[sample.wrong]).size > 2 and self._explains(expected)
        )


class Reruns:
    """The search for one failing output."""

    def __init__(self, retests: Retests, budget: Budget) -> None:
        self.retests, self.failure, self.budget = retests, retests.failure, budget
        self.matcher = _Matcher(self.failure, budget)
        self.tried = self.untried = 0
        self._fresh: dict[Observation, _Matcher] = {}

    def summary(self) -> str:
        if not self.tried and not self.budget.runs:
            return "the case is too large to try changes to the reference; a smaller one that fails would show more"
        text = f"no change to the reference gives this output ({self.tried} tried"
        return text + (f"; a smaller case would allow {self.untried} more)" if self.untried else ")")

    def causes(self, patterns: list[Cause]) -> list[Cause]:
        """The `patterns` found say what to try first."""
        found, candidates = list(self.requantised()), self.matcher.candidates
        if len(candidates) > min(MOST_RERUNS, self.budget.runs - BOUND_WORK):
            seen = {cause.kind for cause in patterns}
            candidates.sort(key=lambda variant: variant.kind not in seen)
        # An attribute, such as a rounding policy, may be why another rule was used.
        is_settled = any(not cause.thin for cause in found)
        found += self._search([each for each in candidates if not is_settled or each.kind == "attribute"])
        if not any(cause.standing <= Rank.RULE for cause in (*found, *patterns)):
            found += self._search(list(fitted(self.failure, self.budget)))
        return sorted(found, key=lambda cause: (*_ORDER, cause.kind).index(cause.kind))

    def _on_fresh_inputs(self, match: _Match) -> bool | None:
        """Whether the engine follows the variant on other values too; None if they do not show it either way."""
        found = self._follows(self.retests.fresh, match)
        return self._follows(self.retests.unlike, match) if found is None else found

    def _follows(self, seen: Observation | None, match: _Match) -> bool | None:
        if seen is None:
            return None
        fresh = self._fresh.setdefault(seen, _Matcher(seen, self.retests.budget))
        if match.variant.family == "fitted":
            same = [each for each in fitted(seen, fresh.budget) if each.key == match.variant.key]
        else:
            same = [each for each in fresh.candidates if each.text == match.variant.text]
        if not same or fresh.budget.runs <= BOUND_WORK:
            return None
        if seen.stats.passed:
            value = fresh.value(same[0])
            return False if value and mismatches(value.tensor(), seen.expected).any() else None
        again, sample = fresh.match(same[0]), fresh.sample
        if again is None or again.whole < match.whole:
            return False
        return True if sample is None or sample.conclusive or 1 < sample.count < sample.got.size else None

    def _search(self, candidates: list[Variant]) -> Iterator[Cause]:
        """The first changes that match, which neither this output nor fresh ones tell apart."""
        matched: dict[str, tuple[_Match, bool | None]] = {}
        fallback: list[Cause] = []
        thin = self.failure.sample is not None and not self.failure.sample.conclusive
        for variant in candidates:
            if len(matched) == _MOST_MATCHES or variant.key in matched:
                continue
            if self.tried >= MOST_RERUNS or not self.budget.afford(1, BOUND_WORK):
                self.untried += 1
                continue
            self.tried += 1
            if (match := self.matcher.match(variant)) is None:
                continue
            confirmed = self._on_fresh_inputs(match)
            # A fitted number can absorb many small faults.
            if variant.family == "fitted" and not confirmed:
                fallback += [Cause(Rank.HINT, variant.kind, f"{MATCHES} {match.text}, a value fitted to this output")]
            elif match.whole and confirmed is not False:
                matched[variant.key] = match, confirmed
            elif confirmed is not False:
                fallback.append(Cause(Rank.PLACE, variant.kind, f"where it is wrong, it {MATCHES} {match.text}"))
            elif match.whole and not thin:
                text = f"on these inputs, though not on fresh ones, it {MATCHES} {match.text}"
                fallback.append(Cause(Rank.WEAK_MATCH, variant.kind, text))
        if not matched:
            yield from sorted(fallback, key=lambda cause: cause.rank)[:1]
            return
        best = [match for match, confirmed in matched.values() if confirmed]
        shown = best or [match for match, _ in matched.values()]
        text = f"{MATCHES} {'; or with '.join(match.text for match in shown)}" + CONFIRMED * bool(best)
        first = shown[0].variant
        # Zeros are thin evidence, except just where an input is subnormal.
        thin &= not best and first.family != "flushed"
        if first.setting and not thin:
            text += advice(self.failure, self.budget, *first.setting)
        yield Cause(Rank.MATCH, first.kind, text, thin)

    def requantised(self) -> Iterator[Cause]:
        """The last step's own faults: another rounding rule, or no saturation."""
        failure, sample = self.failure, self.failure.sample
        if sample is None or not sample.dtype.is_integer:
            return
        if sample.error.max() <= (1 if len(failure.graph.nodes) == 1 else 8) and self.budget.afford(8):
            yield from self._rounding_rules()
        elif sample.at_limit[sample.wrong].all() and sample.dtype.bits <= 32 and self.budget.afford(BOUND_WORK):
            last = before_rounding(failure.reference, failure.name)
            if last is None or last.real.shape != sample.shape:
                return
            low, high, _ = last._replace(dtype=INT64).limits(last.real, last.real, False)
            low, high = (gather(end, sample.shape, None) for end in (low, high))
            inside = (failure.actual.data.ravel().astype(np.int64) - low) % (1 << sample.dtype.bits) <= high - low
            if (inside | ~mismatches(failure.actual, failure.derived).ravel()).all():
                text = f"{MATCHES} wrap-around in place of saturation"
                yield Cause(Rank.MATCH, "saturation", text, not sample.conclusive)

    def _rounding_rules(self) -> Iterator[Cause]:
        def rules_of(seen: Observation) -> list[str]:
            return rules_that_reproduce(seen.graph, seen.inputs, seen.name, seen.actual)

        sample, rules = self.failure.sample, rules_of(self.failure)
        assert sample
        # The right elements test a rule as much as the wrong ones do.
        thin = not sample.conclusive and sample.got.size <= sample.count + 2
        if rules and (fresh := self.retests.fresh):
            again = rules_of(fresh)
            kept = [rule for rule in rules if rule in again]
            rules, thin = kept or rules, not kept or (thin and fresh.stats.passed)
        if rules:
            yield Cause(Rank.MATCH, "rounding", f"{MATCHES} rounding {listed(rules, 'or')}", thin)


def _open_share(expected: Expected) -> float:
    """The share of the elements that may hold any value."""
    if expected.accepted is None or expected.value.dtype.kind == "bool":
        return 0.0
    low, high = expected.accepted.hull()
    return float(np.mean((low <= expected.value.dtype.min) & (high >= expected.value.dtype.max)))


def _rounded(expected: Expected, narrow: DType) -> Expected:
    value = expected.value.real()
    low, high = expected.accepted.hull() if expected.accepted else (value, value)
    stored = Tensor(expected.value.dtype.store(narrow.round(value)))
    bound = Bound(narrow.round(low), narrow.round(high))
    return Expected(stored, AUTO, bound, expected.counted, expected.source, expected.name)
