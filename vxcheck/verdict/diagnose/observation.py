"""One output of one run, and the budget for studying it."""

from __future__ import annotations

import math
from functools import cached_property

from vxcheck.ir.graph import Graph
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Value
from vxcheck.reference.evaluate import Evaluation, evaluate
from vxcheck.spec.case import NO_MARGIN
from vxcheck.spec.tolerance import AUTO, Tolerance
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare
from vxcheck.verdict.diagnose.elements import Elements
from vxcheck.verdict.diagnose.patterns import WHOLE_IN_RUN, sample_of
from vxcheck.verdict.diagnose.variant import FaultSite
from vxcheck.verdict.diagnose.variants import sites_of
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.result import Stats
from vxcheck.verdict.trial import Trial, counted, derived

WORK = 200_000_000
"""One budget, in elements read and written: about a second."""
BOUND_WORK = 4
"""Deriving a bound costs about this many plain runs."""
OWN_SOURCES = ("typed", "file", "frozen", "reference")
"""The goldens that are the case's own, and not another engine's."""
_NODE_WORK = 10_000
_TERMS_PER_ELEMENT = 48
"""A matrix product gets through about this many terms in the time that other ops take for one element."""


def work_of(evaluation: Evaluation) -> int:
    """About how long one run of the reference takes."""
    graph, total = evaluation.graph, 0
    for position, node in enumerate(graph.nodes):
        read = sorted(math.prod(graph.shape(name)) for name in node.inputs if name)
        written = sum(math.prod(graph.shape(name)) for name in node.outputs)
        total += _NODE_WORK + sum(read) + written
        traits = evaluation.traits(position)
        if traits & (Trait.POOLS | Trait.COSTLY) or node.dialect.images:
            total += 3 * (sum(read) + written)
        elif traits & Trait.SUMS and len(read) > 1:
            total += int(math.sqrt(math.prod(read[-2:]) * written)) // _TERMS_PER_ELEMENT
    return total


class Budget:
    """It counts work and not time, so that a failure gets the same findings on every machine."""

    def __init__(self, evaluation: Evaluation) -> None:
        self.runs = WORK // work_of(evaluation)

    def afford(self, runs: int, reserve: int = 0) -> bool:
        if self.runs < runs + reserve:
            return False
        self.runs -= runs
        return True


class Observation:
    """What the engine gave for one output of a case that the reference can compute."""

    def __init__(self, trial: Trial, actual: Tensor, expected: Expected, stats: Stats | None = None) -> None:
        assert trial.reference
        self.trial, self.reference, self.actual, self.expected = trial, trial.reference, actual, expected
        self.graph, self.inputs, self.name = trial.graph, trial.inputs, expected.name
        self.stats = stats or compare(actual, expected)

    @cached_property
    def sample(self) -> Elements | None:
        """None if the output's shape is wrong, or no error is in sight."""
        return sample_of(self.actual, self.expected, self.stats, WHOLE_IN_RUN)

    @cached_property
    def sites(self) -> list[FaultSite]:
        """The nodes that the output depends on, the last first."""
        return sites_of(self.reference, self.inputs, [self.name])

    def has(self, traits: Trait) -> bool:
        return any(site.traits & traits for site in self.sites)

    def expecting(self, value: Value, tolerance: Tolerance = AUTO, name: str = "") -> Expected:
        """What this output, or the tensor `name`, would be compared with if the reference gave `value`."""
        golden = self.trial.case.golden(name or self.name)
        mask = counted(value, golden.margin if golden else NO_MARGIN, value.shape)
        return derived(value, tolerance, mask, "reference", name or self.name)

    def expecting_of(self, graph: Graph) -> Expected:
        """The derived bound of another graph on the same inputs."""
        return self.expecting(evaluate(graph, self.inputs, True).values[self.name])

    @property
    def is_derived(self) -> bool:
        """Whether the output was held to the reference's own bound."""
        return self.expected.tolerance.kind == "auto" and self.expected.source in OWN_SOURCES

    @cached_property
    def derived(self) -> Expected:
        """The unchanged reference within its derived bound, whatever the case's golden and tolerance are."""
        return self.expected if self.is_derived else self.expecting_of(self.graph)
