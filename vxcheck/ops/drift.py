"""What a running sum loses on these very terms, where that is more than random rounding would.

Two kinds of data defeat a square-root law. Sorted or cancelling terms make partial sums far larger than the total.
Repeated terms, and terms too small to change the sum, round the same way at every step.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from vxcheck.tensor.dtypes import FLOAT32, Array, DType

SHORT = 16
"""Up to this many terms, the worst case is hardly wider than the square-root law, and nothing is measured."""
BLOCK = 1 << 16
"""Elements measured at once, so that temporaries stay in cache."""
_DEVIATIONS = 2.8
"""One rounding's standard deviation is 0.3 to 0.6 units, so this is about six of them."""
_MARGIN = 1.5
_LONG = 1024
"""From this length on, a pattern in the terms may bias each lane of a vectorised sum in its own way."""


class Drift(NamedTuple):
    wander: Array
    """The limit of the random part of the error."""
    bias: Array
    """The limit of the systematic part."""


def _residue(terms: Array, step: Array) -> Array:
    """What each term loses when added to a multiple of `step`."""
    return terms - np.rint(terms / step) * step


def _serial_error(terms: Array, partial: Array, accumulator: DType) -> Array:
    """The error of a serial sum after each term."""
    if accumulator is FLOAT32:
        error = np.abs(np.cumsum(terms, -1, np.float32) - partial)
        if np.isfinite(error[..., -1]).all():
            return error
    return np.abs(np.cumsum(_residue(terms, accumulator.ulp(partial)), -1))


def running(terms: Array, accumulator: DType) -> Drift:
    """The drift of every prefix of each row."""
    partial = np.cumsum(terms, -1)
    # Scaled, so that float64's own range is enough for the squares.
    peak = np.abs(partial).max(-1, keepdims=True, initial=accumulator.tiny)
    wander = np.sqrt(np.cumsum(np.where(terms == 0, 0, partial / peak) ** 2, -1)) * peak
    bias = np.maximum.accumulate(_serial_error(terms, partial, accumulator), -1)
    return Drift(_DEVIATIONS * accumulator.unit * wander, _MARGIN * bias)


def total(terms: Array, accumulator: DType) -> Drift:
    """The drift of each row's total, summed serially or in lanes. Rows that are not finite have none."""
    rows = max(1, BLOCK // terms.shape[1])
    parts = [_total(terms[start : start + rows], accumulator) for start in range(0, len(terms), rows)]
    return Drift(*(np.nan_to_num(np.concatenate(part), nan=0, posinf=0) for part in zip(*parts)))


def _total(terms: Array, accumulator: DType) -> Drift:
    partial = np.cumsum(terms, 1)
    bias = _serial_error(terms, partial, accumulator).max(1)
    peak = np.abs(partial).max(1, keepdims=True, initial=accumulator.tiny)
    # A serial sum may be lucky where another order is not.
    bias = np.maximum(bias, np.abs(_residue(terms, accumulator.ulp(peak / 2)).sum(1)))
    for lanes in (2, 4, 16) if terms.shape[1] > _LONG else ():
        split = terms[:, : terms.shape[1] // lanes * lanes].reshape(len(terms), -1, lanes).swapaxes(1, 2).copy()
        step = accumulator.ulp(split.sum(2, keepdims=True) * 0.75)
        bias = np.maximum(bias, np.abs(_residue(split, step).sum(2)).sum(1) / np.sqrt(lanes))
    partial *= terms != 0
    partial /= peak
    wander = np.sqrt(np.einsum("ij,ij->i", partial, partial)) * peak[:, 0]
    return Drift(_DEVIATIONS * accumulator.unit * wander, _MARGIN * bias)
