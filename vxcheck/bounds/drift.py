"""The error of a running sum, measured on its actual terms where it exceeds that of random rounding.

Two kinds of data defeat a square-root law. Sorted or cancelling terms make partial sums far larger than the total.
Repeated terms, and terms too small to change the sum, round the same way at every step.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vxcheck.bounds.noise import ROUNDING
from vxcheck.tensor.dtypes import FLOAT32, Array, DType

SHORT = 16
"""Up to this many terms, the worst case is hardly wider than the square-root law, and nothing is measured."""
BLOCK = 1 << 16
"""Elements measured at once, so that temporaries stay in cache."""
DEVIATIONS = 6
"""How many standard deviations `Drift.wander` is."""
MARGIN = 1.5
"""The factor on a drift that is measured in one order of summation, to cover the other orders."""
LONG = 1024
"""From this length on, a pattern in the terms may bias each lane of a vectorised sum in its own way."""
_REPEAT_SHARE = 0.25
"""Runs of equal terms are measured only if at least this share of the terms repeat the one before."""
_TYPICAL_PARTIAL, _TYPICAL_LANE = 0.25, 0.75
"""Where the ULP of a typical partial sum is taken: at this share of the largest one, or of a lane's total.

Neither is derived; `benchmarks.verdicts` checks them on constant and sorted data.
"""


class Drift(NamedTuple):
    wander: Array
    """The limit of the random part of the error."""
    bias: Array
    """The limit of the systematic part."""


def as_rows(x: Array, axes: Sequence[int]) -> Array:
    """One row for each reduction of `x` along `axes`, in memory order."""
    return np.moveaxis(x, sorted(axes), range(-len(axes), 0)).reshape(-1, math.prod(x.shape[axis] for axis in axes))


def run_length(x: Array) -> Array:
    """For each row, the length of the run of equal, nonzero values that a typical element lies in."""
    changes = np.count_nonzero((x[..., 1:] != x[..., :-1]) | (x[..., 1:] == 0), -1, keepdims=True)
    # Where lengths vary, more elements lie in the longer runs.
    return np.asarray(np.minimum(2 * x.shape[-1] / (changes + 1) - 1, x.shape[-1]))


def residue(terms: Array, step: Array) -> Array:
    """The rounding error of each term, when it is added to a partial sum whose ULP is `step`."""
    return terms - np.rint(terms / step) * step


def serial_error(terms: Array, partial: Array, accumulator: DType) -> Array:
    """The error of a serial sum after each term."""
    if accumulator is FLOAT32:
        error = np.cumsum(terms, -1, np.float32) - partial
        if np.isfinite(error[..., -1]).all():
            return error
    return -np.cumsum(residue(terms, accumulator.ulp(partial)), -1)


def _steps(terms: Array, partial: Array, accumulator: DType) -> tuple[Array, Array]:
    """The ULP of each inexact addition, as a share of the row's largest so that squares stay in range; and that ULP."""
    steps = accumulator.ulp(partial)
    largest = steps.max(-1, keepdims=True)
    steps /= largest
    steps *= terms != 0
    return steps, largest


def running(terms: Array, accumulator: DType) -> Drift:
    """The drift of every prefix of each row."""
    partial = np.cumsum(terms, -1)
    steps, largest = _steps(terms, partial, accumulator)
    wander = np.sqrt(np.cumsum(steps * steps, -1)) * largest
    bias = np.maximum.accumulate(np.abs(serial_error(terms, partial, accumulator)), -1)
    return Drift(DEVIATIONS * ROUNDING * wander, MARGIN * bias)


def total(terms: Array, accumulator: DType) -> Drift:
    """The drift of each row's total, summed serially or in lanes. Rows that are not finite have none."""
    rows = max(1, BLOCK // terms.shape[1])
    parts = [_total(terms[start : start + rows], accumulator) for start in range(0, len(terms), rows)]
    return Drift(*(np.nan_to_num(np.concatenate(part), nan=0, posinf=0) for part in zip(*parts)))


def _of_runs(terms: Array, steps: Array) -> Array | float:
    """The bias from runs of equal terms, each of which rounds the same way at every step."""
    repeats = terms[:, 1:] == terms[:, :-1]
    if np.count_nonzero(repeats & (steps[:, 1:] > 0)) < _REPEAT_SHARE * repeats.size:
        return 0.0
    starts = np.flatnonzero(np.pad(~repeats, [(0, 0), (1, 0)], constant_values=True))
    lost = np.abs(np.add.reduceat(np.nan_to_num(residue(terms, steps)).ravel(), starts))
    rows = starts // terms.shape[1]
    return np.minimum(np.bincount(rows, lost), DEVIATIONS / MARGIN * np.sqrt(np.bincount(rows, lost * lost)))


def _total(terms: Array, accumulator: DType) -> Drift:
    partial = np.cumsum(terms, 1)
    bias = np.abs(serial_error(terms, partial, accumulator)).max(1)
    steps, largest = _steps(terms, partial, accumulator)
    # The serial order's errors may cancel by chance, so other orders are measured too.
    bias = np.maximum(
        bias, np.abs(residue(terms, accumulator.ulp(largest / accumulator.unit * _TYPICAL_PARTIAL)).sum(1))
    )
    if accumulator is FLOAT32:
        bias = np.fmax(bias, np.abs(np.cumsum(terms[:, ::-1], 1, np.float32)[:, -1] - partial[:, -1]))
    bias = np.fmax(bias, _of_runs(terms, steps * largest))
    for lanes in (2, 4, 16) if terms.shape[1] > LONG else ():
        split = terms[:, : terms.shape[1] // lanes * lanes].reshape(len(terms), -1, lanes).swapaxes(1, 2).copy()
        step = accumulator.ulp(split.sum(2, keepdims=True) * _TYPICAL_LANE)
        bias = np.maximum(bias, np.abs(residue(split, step).sum(2)).sum(1) / np.sqrt(lanes))
    wander = np.sqrt(np.einsum("ij,ij->i", steps, steps)) * largest[:, 0]
    return Drift(DEVIATIONS * ROUNDING * wander, MARGIN * bias)
