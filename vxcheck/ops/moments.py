"""Means and variances along some axes, and what kernels lose on them. The normalisations share this."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from vxcheck.ops.call import Call
from vxcheck.ops.rules import summed
from vxcheck.tensor.dtypes import Array

ONE_PASS_OFFSET = 2.0
"""A variance taken as E[x^2] - E[x]^2 counts as correct while the mean is within this many standard deviations.

Beyond that it cancels, and to allow for it would hide a misplaced epsilon or a sample variance.
"""
_ONE_PASS_RUN = 256
"""Such a kernel is taken to sum in lanes or blocks, which lose no more than a serial sum of this length."""


class Moments(NamedTuple):
    """All but `centred` keep the reduced axes, with size 1."""

    mean: Array
    centred: Array
    variance: Array
    size: int
    """How many values each mean is of."""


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


def _stall(call: Call, axes: tuple[int, ...], of: Moments) -> Array:
    """How far off a running mean may stay, where most deviations grow too small to move it."""
    step = call.accumulator.ulp(of.mean) / 2
    share = (np.abs(of.centred) < of.size * step).sum(axes, keepdims=True) / of.size
    # It stalls after n values, when its sampling error, deviation / sqrt(n), is n steps.
    return share**4 * np.minimum(4 * np.cbrt(of.variance * step), of.size * step)


def moment_errors(
    call: Call, x: Array, radius: Array | None, axes: tuple[int, ...], of: Moments, offset: float = ONE_PASS_OFFSET
) -> MomentErrors:
    """For two-pass and Welford kernels, and one-pass ones up to a mean of `offset` standard deviations."""
    unit, count, deviation = call.accumulator.unit, of.size, np.sqrt(of.variance)
    variance = summed(call, np.square(of.centred), axes) / count + 2 * unit * of.variance
    mean = np.zeros(of.variance.shape)
    if of.centred is not x:
        mean = summed(call, x, axes) / count + unit * np.abs(of.mean)
        mean = np.hypot(mean, _stall(call, axes, of))
        # Welford's running mean errs while it is in use; two passes see only the square of its final error.
        variance += mean**2 + deviation * (mean / 4 + 2 * unit * np.abs(of.mean))
        squares = summed(call, np.square(x), axes) / count
        one_pass = np.hypot(squares, 2 * np.abs(of.mean) * mean)
        if offset < math.inf:
            one_pass *= np.fmin(1, (offset * deviation / of.mean) ** 4) * math.sqrt(
                _ONE_PASS_RUN / max(count, _ONE_PASS_RUN)
            )
        variance = np.maximum(variance, one_pass)
    if radius is None:
        return MomentErrors(mean, variance, np.zeros(()))
    shift = radius.sum(axes, keepdims=True) / count * (of.centred is not x)
    variance = variance + (radius * (2 * np.abs(of.centred) + radius)).sum(axes, keepdims=True) / count
    # A shift that all elements share cancels, so over many elements the two errors do not add up.
    return MomentErrors(mean + shift, variance, np.maximum(radius, shift) + shift * min(1, 3 / math.sqrt(count or 1)))
