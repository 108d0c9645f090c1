"""Means and variances along some axes, and what kernels lose on them. The normalisations share this."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from vxcheck.bounds import drift
from vxcheck.bounds.sums import summation, summed
from vxcheck.ir.call import Call
from vxcheck.tensor.dtypes import Array

ONE_PASS_OFFSET = 2.0
"""A variance taken as E[x^2] - E[x]^2 counts as correct while the mean is within this many standard deviations.

Beyond that it cancels, and to allow for it would hide a misplaced epsilon or a sample variance.
"""
_RUNNING = 32
"""Up to this many values, a running mean loses no more than a sum does."""
_ONE_PASS_RUN = 256
"""A one-pass kernel is taken to sum in lanes or blocks, which lose no more than a serial sum of this length."""

# The rest are margins, not derived. `benchmarks.verdicts` checks them against two-pass and Welford kernels.
_WELFORD_MEAN_MARGIN, _WELFORD_VARIANCE_MARGIN = 2, 4
"""Factors on the errors that are measured for a serial Welford loop."""
_STALL_SHARE, _STALL_DEVIATIONS = 0.8, 3
"""A running mean may stall if over this share of its updates round to nothing, give or take so many standard errors."""
_STALL_MARGIN = 4
"""The factor on the estimated error of a stalled mean."""
_MEAN_IN_USE = 0.25
"""The share of the mean's error, times the standard deviation, that reaches Welford's variance."""
_ONE_PASS_FADE = 8
"""Past `ONE_PASS_OFFSET`, the one-pass allowance falls with this power of the mean, so that it has no jump."""
_SHIFT_DEVIATIONS = 3
"""Divided by the root of the count: the share of the mean's carried error that adds to each element's own."""


class Moments(NamedTuple):
    """All but `centred` keep the reduced axes, with size 1."""

    mean: Array
    centred: Array
    variance: Array
    size: int
    """The number of values in each mean."""


def moments(x: Array, axes: tuple[int, ...], centre: bool = True) -> Moments:
    """Without `centre`, the mean is taken as zero, and the variance is the mean square."""
    count = math.prod(x.shape[axis] for axis in axes)
    mean = x.sum(axes, keepdims=True) / count if centre else np.zeros(())
    centred = x - mean if centre else x
    return Moments(mean, centred, np.square(centred).sum(axes, keepdims=True) / count, count)


class MomentErrors(NamedTuple):
    mean: Array
    variance: Array
    centred: Array
    """What each deviation from the mean carries from an inexact operand."""


def _running_errors(call: Call, x: Array, axes: tuple[int, ...], of: Moments) -> tuple[Array, Array]:
    """What Welford's method loses of the mean and the variance, where the updates of its mean round alike."""
    rows, seen = drift.as_rows(x, axes), np.arange(1, of.size + 1)
    means = np.cumsum(rows, 1) / seen
    deviations = (rows - means) * (seen / np.maximum(seen - 1, 1))
    # Each update's error is diluted by the values that come after it.
    errors = np.cumsum(drift.residue(deviations / seen, call.accumulator.ulp(means)) * seen, 1) / seen
    mean = _WELFORD_MEAN_MARGIN * np.abs(errors[:, of.size // 2 :]).max(1)
    variance = _WELFORD_VARIANCE_MARGIN * np.abs(np.einsum("ij,ij->i", deviations, errors))
    if of.size > drift.LONG:
        variance += drift.total(deviations * (rows - means), call.accumulator).bias
    return mean.reshape(of.mean.shape), variance.reshape(of.mean.shape) / of.size


def _stall(call: Call, axes: tuple[int, ...], of: Moments) -> Array:
    """The error of a running mean that has stagnated: most of its updates are under half an ULP, and are lost."""
    step = call.accumulator.ulp(of.mean) / 2
    wander = np.sqrt(of.variance / of.size)
    share = (np.abs(of.centred) < of.size * step + _STALL_DEVIATIONS * wander).sum(axes, keepdims=True) / of.size
    # It stalls after n values, when its sampling error, deviation / sqrt(n), is n steps.
    return (share > _STALL_SHARE) * np.minimum(_STALL_MARGIN * np.cbrt(of.variance * step), of.size * step / 2)


def moment_errors(
    call: Call, x: Array, radius: Array | None, axes: tuple[int, ...], of: Moments, offset: float = ONE_PASS_OFFSET
) -> MomentErrors:
    """For two-pass and Welford kernels, and one-pass ones up to a mean of `offset` standard deviations."""
    unit, count, deviation = call.accumulator.unit, of.size, np.sqrt(of.variance)
    variance = summed(call, np.square(of.centred), axes) / count + 2 * unit * of.variance
    mean = np.zeros(of.variance.shape)
    if of.centred is not x:
        mean = summed(call, x, axes) / count + unit * np.abs(of.mean)
        if count > _RUNNING and x.size:
            by_mean, by_variance = _running_errors(call, x, axes, of)
            mean = np.maximum(np.hypot(mean, by_mean), _stall(call, axes, of))
            variance = np.hypot(variance, by_variance)
        # The mean's error enters Welford's variance linearly, and a two-pass variance only as its square.
        variance += mean**2 + deviation * (mean * _MEAN_IN_USE + 2 * unit * np.abs(of.mean))
        if offset == math.inf:
            one_pass = np.hypot(summed(call, np.square(x), axes) / count, 2 * np.abs(of.mean) * mean)
        else:
            size = np.hypot(of.variance + of.mean**2, 2 * of.mean**2)
            one_pass = summation(call, size, min(count, _ONE_PASS_RUN), size)
            one_pass *= np.fmin(1, (offset * deviation / of.mean) ** _ONE_PASS_FADE)
        variance = np.maximum(variance, one_pass)
    if radius is None:
        return MomentErrors(mean, variance, np.zeros(()))
    shift = radius.sum(axes, keepdims=True) / count * (of.centred is not x)
    variance = variance + (radius * (2 * np.abs(of.centred) + radius)).sum(axes, keepdims=True) / count
    # A shift that all elements share cancels, so over many elements the two errors do not add up.
    return MomentErrors(
        mean + shift, variance, np.maximum(radius, shift) + shift * min(1, _SHIFT_DEVIATIONS / math.sqrt(count or 1))
    )
