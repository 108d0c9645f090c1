"""Rerunning the reference with one change, to find the change that gives a failing output."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from vxcheck.ir.value import Bound, Value
from vxcheck.reference.evaluate import Evaluation, before_rounding, evaluate
from vxcheck.spec.case import NO_MARGIN
from vxcheck.spec.tolerance import AUTO, Tolerance
from vxcheck.tensor.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT64, DType
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare, mismatches
from vxcheck.verdict.diagnose import variants
from vxcheck.verdict.diagnose.cause import Cause, Rank, listed
from vxcheck.verdict.diagnose.sample import Elements, distance, gather, wide
from vxcheck.verdict.diagnose.values import holds, narrower
from vxcheck.verdict.diagnose.variant import Variant
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.rounding import rules_that_reproduce
from vxcheck.verdict.trial import Trial, counted, derived

WORK = 200_000_000
"""The budget for one failure, in elements read and written: about a second."""
MOST_RERUNS = 96
_NODE_WORK = 10_000
_BOUND_WORK = 4
"""Deriving a bound costs about this many plain runs."""
_PROBES = 64
_SUMS = ("Conv", "Mat", "Gemm", "Connected", "Sum", "Mean", "Average")
_ORDER = ("attribute", "rounding", "saturation")
"""When several changes match, these kinds come first."""


def work_of(evaluation: Evaluation) -> int:
    """About how long one run takes. A product's terms are far cheaper than elements, and far more."""
    graph, total = evaluation.graph, 0
    for node in graph.nodes:
        read = sorted(math.prod(graph.shape(name)) for name in node.inputs if name)
        written = sum(math.prod(graph.shape(name)) for name in node.outputs)
        total += _NODE_WORK + sum(read) + written
        if any(word in node.op.lower() for word in ("conv", "mul", "gemm", "connected", "attention", "einsum")):
            total += int(math.sqrt(math.prod(read[-2:]) * written)) // 48
        elif any(word in node.op for word in ("Pool", "Elements", "Roi", "Gelu", "Erf", "openvx.", "acl.")):
            total += 3 * (sum(read) + written)
    return total


class Reruns:
    """The search for one failing output. `sample` is None when its shape is wrong."""

    def __init__(self, trial: Trial, actual: Tensor, expected: Expected, sample: Elements | None) -> None:
        assert trial.reference
        self.trial, self.reference, self.actual, self.expected = trial, trial.reference, actual, expected
        self.name, self.sample = expected.name, sample
        self.value = self.reference.values[self.name]
        golden = trial.case.golden(self.name)
        self.margin = golden.margin if golden else NO_MARGIN
        self.cost, self.left = work_of(self.reference), WORK
        self.tried = self.untried = 0

    def summary(self) -> str:
        text = f"no change to the reference gives this output ({self.tried} tried"
        return text + (f"; a smaller case would allow {self.untried} more)" if self.untried else ")")

    def causes(self, seen: set[str]) -> list[Cause]:
        """`seen` holds the kinds of pattern found, which say what to try first."""
        found = list(self._requantised()) if self.sample and self.actual.dtype.is_integer else []
        if self._is_right():
            if self.expected.source in ("typed", "file", "frozen", "reference"):
                return found
            text = f"{self.expected.source} is the suspect: the reference sides with the engine"
            return [*found, Cause(Rank.MATCH, "golden", text)]
        candidates = [*variants.variants(self.reference, self.trial.inputs, [self.name])]
        if self._afford(2):
            candidates += variants.lowered(self.reference, self.trial.inputs, self.name)
        if self._slight:
            candidates += variants.narrowed(self.trial.graph, self.trial.inputs, self.actual.dtype)
        if len(candidates) > min(MOST_RERUNS, self.left // self.cost - _BOUND_WORK):
            candidates.sort(key=lambda variant: variant.kind not in seen)
        # An attribute, such as a rounding policy, may be why another rule was used.
        found += self._matches([each for each in candidates if not found or each.kind == "attribute"])
        if not found and self.actual.dtype.is_float:
            found += self._accumulator()
        found.sort(key=lambda cause: (*_ORDER, cause.kind).index(cause.kind))
        return found if self.sample is None or self.sample.telling else [self._doubted(cause) for cause in found]

    def _doubted(self, cause: Cause) -> Cause:
        """A rounding rule that gives every element has been tested by the right ones too."""
        assert self.sample
        return cause if cause.kind == "rounding" and self.sample.got.size > self.sample.count + 2 else cause.doubted()

    def _afford(self, runs: int, reserve: int = 0) -> bool:
        if self.left < (runs + reserve) * self.cost:
            return False
        self.left -= runs * self.cost
        return True

    def _expecting(self, value: Value, tolerance: Tolerance = AUTO) -> Expected:
        return derived(value, tolerance, counted(value, self.margin, value.shape), "reference", self.name)

    @cached_property
    def _own(self) -> Expected:
        """The unchanged reference, within its derived bound."""
        if self.expected.tolerance.kind == "auto" and self.expected.source in ("typed", "file", "frozen", "reference"):
            return self.expected
        return self._expecting(evaluate(self.trial.graph, self.trial.inputs, True).values[self.name])

    def _is_right(self) -> bool:
        """Whether only the golden or its tolerance is against the output; any harmless change would match then."""
        if self._own is self.expected or self.value.shape != self.actual.shape:
            return False
        return not mismatches(self.actual, self._own).any()

    @cached_property
    def _slight(self) -> bool:
        """Whether the errors are small enough to come from a narrower type."""
        sample = self.sample
        if sample is None or not sample.dtype.is_float:
            return False
        errors = sample.error[sample.wrong]
        scale = np.maximum(np.abs(sample.want[sample.wrong]), sample.typical)
        return bool(2 * np.count_nonzero((errors < scale / 4) | np.isinf(errors)) >= errors.size)

    def _matches(self, candidates: list[Variant]) -> Iterator[Cause]:
        """The first change that matches, with others of its family that the output cannot tell from it."""
        matched: dict[str, str] = {}
        first = None
        for variant in candidates:
            if first and (len(matched) == 3 or variant.key in matched or _sort(variant) != _sort(first)):
                continue
            if self.tried == MOST_RERUNS or not self._afford(1, _BOUND_WORK):
                self.untried += 1
                continue
            self.tried += 1
            if self._nearer(variant.evaluate()) and self._afford(_BOUND_WORK) and (text := self._verified(variant)):
                first, matched[variant.key] = first or variant, text
        if first:
            yield Cause(Rank.MATCH, first.kind, f"matches the reference with {'; or with '.join(matched.values())}")

    @cached_property
    def _probes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Some wrong elements: their positions, their values, and how far the reference is from those."""
        assert self.sample
        at = np.flatnonzero(self.sample.wrong)
        at = at[:: at.size // _PROBES + 1]
        flat, got = self.sample.flat[at], self.sample.got[at]
        return flat, got, self.sample.error[at]

    def _nearer(self, evaluation: Evaluation | None) -> bool:
        """A quick test, before a bound is derived: does the change account for much of the error?"""
        value = evaluation.values.get(self.name) if evaluation else None
        if value is None or value.type[:2] != self.actual.type[:2]:
            return False
        if self.sample is None:
            return True
        flat, got, error = self._probes
        left = distance(wide(gather(value.tensor().data, value.shape, flat)), got)
        return bool(2 * np.count_nonzero(left < 0.6 * error) >= flat.size)

    def _verified(self, variant: Variant) -> str:
        """What may be said to match; empty if nothing."""
        evaluation = variant.evaluate(bounds=True)
        if evaluation is None:
            return ""
        value, stated = evaluation.values[self.name], self.expected.tolerance
        claims = {"": self._expecting(value)}
        if variant.kind == "precision" and self._fits:
            claims[f", and its result to {self._fits}"] = _rounded(claims[""], self._fits)
        if stated.kind == "limits":
            claims[", within the stated tolerance"] = self._expecting(value, stated)
        return next((variant.text + words for words, expected in claims.items() if self._meets(expected)), "")

    def _meets(self, expected: Expected) -> bool:
        """Whether the output passes `expected`, and not merely because that leaves out or allows too much."""
        if mismatches(self.actual, expected).any() and expected.tolerance.outliers is None:
            return False
        size = self.actual.data.size
        kept = size if expected.counted is None else np.broadcast_to(expected.counted, self.actual.shape).sum()
        if not size or not kept or _open_share(expected) > 0.5:
            return not size
        if not compare(self.actual, expected).passed:
            return False
        if self.sample is None:
            return True
        told = gather(mismatches(self.expected.value, expected), self.actual.shape, self._probes[0])
        return bool(4 * np.count_nonzero(told) >= told.size or expected.tolerance.kind == "limits")

    @cached_property
    def _fits(self) -> DType | None:
        """The coarsest narrower type that holds every value of the output."""
        values = wide(self.actual.data).ravel()
        return next((narrow for narrow in narrower(self.actual.dtype) if holds(narrow, values)), None)

    def _accumulator(self) -> Iterator[Cause]:
        """No one value follows from a narrow accumulator, only a wider bound, so this is never called a match."""
        sample, graph, dtype = self.sample, self.trial.graph, self.actual.dtype
        if sample is None or 8 * sample.count < sample.got.size:
            return
        small = (sample.error <= np.maximum(np.abs(sample.want), sample.typical) / 8).all()
        for narrow in (FLOAT32,) * (dtype.bits > 32) + ((FLOAT16, BFLOAT16) if dtype.bits >= 32 else (dtype,)):
            # A long sum may stall far from its value, and then the result is one of the narrow type's.
            stalls = any(word in graph.label for word in _SUMS) and holds(narrow, sample.got) and sample.got.any()
            if narrow is graph.accumulator or not (small or stalls) or not self._afford(_BOUND_WORK):
                continue
            value = evaluate(graph._replace(accumulator=narrow), self.trial.inputs, True).values[self.name]
            expected = self._expecting(value)
            if _open_share(expected) > 0.5 or mismatches(self.actual, expected).any():
                continue
            if (compare(self.actual, expected).bound_used or 0) > 0.01:
                text = f"every error is within what working in {narrow} may lose"
                yield Cause(
                    Rank.WEAK_MATCH if stalls else Rank.HINT,
                    "precision",
                    f"{text}; if that is meant, write accumulator: {narrow}",
                )
            return

    def _requantised(self) -> Iterator[Cause]:
        """The last step's own faults: another rounding rule, or no saturation."""
        sample, graph = self.sample, self.trial.graph
        assert sample
        if sample.error.max() <= (1 if len(graph.nodes) == 1 else 8) and self._afford(8):
            if rules := rules_that_reproduce(graph, self.trial.inputs, self.name, self.actual):
                yield Cause(Rank.MATCH, "rounding", f"matches the reference with rounding {listed(rules, 'or')}")
        elif sample.at_limit[sample.wrong].all() and sample.dtype.bits <= 32 and self._afford(_BOUND_WORK):
            last = before_rounding(self.reference, self.name)
            if last is None or last.real.shape != self.actual.shape:
                return
            low, high, _ = last._replace(dtype=INT64).limits(last.real, last.real, False)
            low, high = (gather(end, sample.shape, None) for end in (low, high))
            inside = (self.actual.data.ravel().astype(np.int64) - low) % (1 << sample.dtype.bits) <= high - low
            if (inside | ~mismatches(self.actual, self._own).ravel()).all():
                yield Cause(Rank.MATCH, "saturation", "matches the reference with wrap-around in place of saturation")


def _sort(variant: Variant) -> tuple[str, str]:
    return variant.family, variant.kind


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
    return expected._replace(value=stored, tolerance=AUTO, accepted=Bound(narrow.round(low), narrow.round(high)))
