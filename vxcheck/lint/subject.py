"""A case made ready for lint, and what a check says of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vxcheck.errors import InputError
from vxcheck.ir.value import Value
from vxcheck.reference.evaluate import before_rounding, evaluate
from vxcheck.reference.quantised import Requantisation
from vxcheck.spec.case import Case
from vxcheck.spec.tolerance import AUTO
from vxcheck.tensor.dtypes import Array
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.judge import judge
from vxcheck.verdict.trial import Target, counted, derived, prepare, targets


class Remark(NamedTuple):
    """One test of one case."""

    check: str
    key: str = ""
    """Tells apart the tests of one check. Remarks of a sweep with the same check and key are weighed together."""
    problem: str = ""
    """The weakness and its remedy; empty if the case passes the test."""


class LintedCase:
    def __init__(self, case: Case) -> None:
        self.case, self.trial = case, prepare(case)
        self.targets = [] if case.rejected else targets(self.trial)
        self.names = self.trial.graph.outputs
        self.checked: dict[str, Target] = {
            name: target for name, target in zip(self.names, self.targets) if target and _has_values(target)
        }
        """The outputs that have values to compare."""

    def passes(self, outputs: Sequence[Array | None]) -> bool:
        try:
            return all(stats.passed for stats in judge(self.trial, self.targets, outputs, explain=False)[0])
        except InputError:
            return False

    def passes_with(self, wrong: dict[str, Array]) -> bool:
        """Whether the case passes with `wrong` for some outputs and the right values for the rest."""
        right = [target.expected.value.data if target else None for target in self.targets]
        return self.passes([wrong.get(name, data) for name, data in zip(self.names, right)])

    @cached_property
    def bounded(self) -> dict[str, Value]:
        """The reference's values with their bounds, which a stated tolerance does without."""
        return evaluate(self.trial.graph, self.trial.inputs, bounds=True).values

    def under_auto(self, name: str) -> Expected:
        value, golden = self.bounded[name], self.case.golden(name)
        assert golden
        return derived(value, AUTO, counted(value, golden.margin, value.shape), "reference", name)

    @cached_property
    def requantised(self) -> list[tuple[str, Requantisation]]:
        """The checked outputs that are rounded to integers, with what is rounded."""

        def each() -> Iterator[tuple[str, Requantisation]]:
            for name, target in self.checked.items():
                reference = self.trial.reference
                if reference and target.expected.value.dtype.is_integer and (last := before_rounding(reference, name)):
                    yield name, last

        return list(each())

    def counted(self, name: str, values: Array) -> Array:
        """Those of `values`, one for each element of an output, that count."""
        mask = self.checked[name].expected.counted
        fits = mask is not None and values.shape == self.checked[name].expected.value.shape
        return values[np.broadcast_to(mask, values.shape)] if fits and mask is not None else values.ravel()

    def called(self, name: str) -> str:
        return name if len(self.names) > 1 else "the output"


def _has_values(target: Target) -> bool:
    return bool(target.expected.value.data.size) and (target.expected.source != "any" or target.digest is not None)
