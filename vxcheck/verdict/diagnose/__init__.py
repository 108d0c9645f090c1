"""Naming the cause of a failure."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.result import Finding, Stats

if TYPE_CHECKING:
    from vxcheck.verdict.trial import Trial


def from_tensors(actual: Tensor, expected: Expected) -> list[Finding]:
    return []


def explain(trial: Trial, actual: Tensor, expected: Expected, stats: Stats) -> list[Finding]:
    return from_tensors(actual, expected)
