"""A case: one graph, how to make its inputs, and what its outputs are compared with."""

from __future__ import annotations

from collections.abc import Container, Mapping
from itertools import count, takewhile
from string import digits
from typing import TYPE_CHECKING, NamedTuple

from vxcheck.errors import Where
from vxcheck.ir.graph import Graph
from vxcheck.spec.recipe import Recipe
from vxcheck.spec.tolerance import AUTO, Tolerance
from vxcheck.tensor.tensor import Tensor

if TYPE_CHECKING:
    from vxcheck.spec.frozen import FrozenOutputs

Margin = tuple[int, int, int, int]
"""Top, bottom, left, right."""
NO_MARGIN = (0, 0, 0, 0)
Reasons = tuple[tuple[str, str], ...]
"""Pairs of an engine, empty for all, and a reason."""
LINT_CHECKS = ("zeros", "copy", "fault", "tolerance", "saturation", "ties", "golden")


class Golden(NamedTuple):
    recipe: Recipe
    tolerance: Tolerance = AUTO
    margin: Margin = NO_MARGIN
    maybe_listed: bool = False
    """Written as [[...]], which may be a list of one tensor or a tensor whose first axis is 1."""


class Case(NamedTuple):
    id: str
    graph: Graph
    """As declared. A single op's tensors are input_0, input_1, ... and output_0, ..., by position."""
    inputs: Mapping[str, Recipe]
    goldens: Mapping[str, Golden]
    """By output name or `name*`. An output that is not here is not checked."""
    rejected: bool = False
    where: Where = Where("")
    seed: str = ""
    """What the default random streams depend on."""
    tags: frozenset[str] = frozenset()
    skip: Reasons = ()
    xfail: Reasons = ()
    lint: Reasons = ()
    """Pairs of a waived check and the reason."""
    vectors: str = ""
    """The file of frozen goldens."""
    record: FrozenOutputs | None = None
    """The frozen goldens themselves, in a case that is sent to another machine."""
    listed: tuple[tuple[str, int], ...] = ()
    """Each run whose goldens are given as a list, with that list's length."""
    after: tuple[Case, ...] = ()
    """Cases that the engine runs first, in the same process."""

    @property
    def name(self) -> str:
        """The id without its file."""
        return self.id.split("::", 1)[-1]

    def make_inputs(self, made: Mapping[str, Tensor] = {}) -> dict[str, Tensor]:
        """`made` has those that exist already."""
        return {name: made.get(name) or recipe.make(self.seed, name) for name, recipe in self.inputs.items()}

    def golden(self, output: str) -> Golden | None:
        if output in self.goldens:
            return self.goldens[output]
        return next((self.goldens[run] for run in runs_of(output) if run in self.goldens), None)


def runs_of(name: str) -> list[str]:
    """The runs that `name` could belong to: level12 to `level*` or `level1*`."""
    return [f"{name[:end]}*" for end in range(len(name.rstrip(digits)), len(name))]


def members(run: str, names: Container[str]) -> list[str]:
    """The tensors that `run` stands for: for `level*`, level0, level1 and so on, as far as `names` holds them."""
    return list(takewhile(names.__contains__, (f"{run[:-1]}{index}" for index in count())))


def reason_for(reasons: Reasons, engine: str) -> str | None:
    """`torch` covers `torch:cuda` as well."""
    return next((reason for key, reason in reasons if key in ("", engine, engine.partition(":")[0])), None)
