"""The statistical bounds of sums. docs/tolerances.md explains them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from vxcheck.bounds import drift, noise
from vxcheck.bounds.rules import working
from vxcheck.ir.call import Call, Noise
from vxcheck.tensor.dtypes import FLOAT32, FLOAT64, Array

_SAMPLE_SUMS, SAMPLE_TERMS = 128, 1 << 21
"""Drift is measured on at most this many of a product's sums, and this many terms in all."""
OF_MAGNITUDE = 4
"""Roundings of A, the sum of |terms|. The products' own take 1, at worst. Partial sums that cancel walk at random,
which loses a standard deviation of 0.29 roundings of A for products of normal numbers; 3 more are 10 of those."""
_OF_TOTAL = 1.8
"""Roundings of the total, times the root of the length: 7 standard deviations, of 0.45 / sqrt(3) each."""
_OTHER_ORDERS = 0.7
"""A sum split in two already loses only 1 / sqrt(2) of what a serial one does, and finer splits lose less."""
_USUAL_DRIFT = 3.3
"""The RMS of `drift.total`'s bias on random terms, in standard deviations of the sum's error: measured, 2.4 to 3.1."""


def merely_rounded(call: Call, position: int) -> bool:
    """Whether an operand is either its value or that rounded to float32, as a dequantised tensor is."""
    value = call.operand(position)
    if value.bound is None or value.dtype is not FLOAT32:
        return False
    if value.bound.low is value.data and value.bound.high is value.data:
        return True
    rounded = FLOAT32.round(value.data)
    low, high = value.bound.hull()
    return bool((low >= np.minimum(value.data, rounded)).all() and (high <= np.maximum(value.data, rounded)).all())


def random_loss(call: Call, magnitude: Array, terms: Array | float, size: Array) -> Array:
    """The square-root law, for a sum of absolute value `size`."""
    unit, root = call.accumulator.unit, np.sqrt(terms)
    # The first part is the products' rounding, and the random walk of partial sums that cancel.
    return max(OF_MAGNITUDE * unit, working(call).unit) * magnitude + _OF_TOTAL * unit * root * size


def range_loss(call: Call, loss: Array, magnitude: Array, terms: Array | float, size: Array) -> Array:
    """`loss` with what underflow and overflow add."""
    accumulator = call.accumulator
    # Wide types may flush to zero; narrow ones keep their subnormals.
    least = accumulator.tiny if accumulator.emin <= FLOAT32.emin else accumulator.tiny * accumulator.unit
    loss = loss + np.minimum(magnitude, terms * least)
    if np.maximum.reduce(magnitude, None, initial=0) <= accumulator.max:
        return loss
    # The terms of one sign may overflow in one order and not in another.
    return np.where((magnitude / 2 + size / 2 > accumulator.max) & (magnitude > size), np.inf, loss)


def summation(call: Call, magnitude: Array, terms: Array | float, result: Array | None = None) -> Array:
    """What summing `terms` values in any order loses, their absolute values adding up to `magnitude`.

    Statistical: rounding errors grow as the square root of their number. Where the terms are at hand, use `summed`.
    """
    size = np.abs(call.result if result is None else result)
    return range_loss(call, random_loss(call, magnitude, terms, size), magnitude, terms, size)


def summed(call: Call, terms: Array, axes: Sequence[int]) -> Array:
    """What summing `terms` along `axes` loses, with those axes kept. Statistical, and measured on the terms."""
    axes = tuple(axes)
    count = math.prod(terms.shape[axis] for axis in axes)
    magnitude, size = np.abs(terms).sum(axes, keepdims=True), np.abs(terms.sum(axes, keepdims=True))
    if not terms.size:
        return np.zeros(size.shape)
    rows = drift.as_rows(terms, axes)
    if count <= drift.SHORT:
        # The worst case: the largest terms first, and half an ULP lost at each step.
        partial = np.cumsum(np.sort(np.abs(rows))[:, ::-1], 1) * (1 + count * call.accumulator.unit)
        worst = call.accumulator.ulp(partial[:, 1:]).sum(1).reshape(size.shape) / 2
        loss = worst + max(call.accumulator.unit, working(call).unit) * magnitude
    else:
        wander, bias = (part.reshape(size.shape) for part in drift.total(rows, call.accumulator))
        # The serial order is measured, so the square-root law need only cover the other orders.
        loss = np.hypot(np.maximum(random_loss(call, magnitude, count, _OTHER_ORDERS * size), wander), bias)
    return range_loss(call, loss, magnitude, count, size)


def least_summed(call: Call, magnitude: Array | float, count: int, size: Array | float) -> Array:
    """A cheap lower bound on `summed`, for `count` terms of that magnitude whose sum has the absolute value `size`."""
    if count <= drift.SHORT:
        return np.asarray(call.accumulator.unit * magnitude)
    return random_loss(call, np.asarray(magnitude), count, np.asarray(_OTHER_ORDERS * size))


def sample_size(count: int) -> int:
    return min(_SAMPLE_SUMS, max(4, SAMPLE_TERMS // count))


def against_the_model(call: Call, rows: Array) -> tuple[float, float]:
    """How far sums of these terms exceed `noise.serial_sum`, as sorted or repeated terms make them.

    Gives the factor on the standard deviation, and the error that they may share, in standard deviations.
    """
    total, peak = rows.sum(1), np.abs(rows).max(1, keepdims=True) + FLOAT64.tiny
    norm = np.linalg.norm(rows / peak, axis=1) * peak[:, 0]
    model = noise.serial_sum(call.accumulator.unit, rows.shape[1], total, norm)
    if not (usable := np.isfinite(model) & (norm > 0)).any():
        return 1.0, 0.0
    rows, model, total = rows[usable], model[usable], total[usable]
    wander, bias = (float(np.sqrt(np.mean((part / model) ** 2))) for part in drift.total(rows, call.accumulator))
    serial = drift.serial_error(rows, np.cumsum(rows, 1), call.accumulator)[:, -1] / model
    # An average over few sums is mostly chance, which the test of the whole tensor allows for anyway.
    chance = 1 / math.sqrt(len(rows))
    # Equal terms round alike, so runs of them lose more than their partial sums suggest.
    repeated = max(float(np.sqrt(np.mean(serial**2))) * (1 - chance / 2), bias / _USUAL_DRIFT)
    factor = max(1.0, wander / drift.DEVIATIONS, repeated)
    mean = max(abs(serial.mean()), abs((serial * np.sign(total)).mean())) - factor * chance
    return factor, max(
        math.sqrt(max(bias**2 - (_USUAL_DRIFT * max(1, wander / drift.DEVIATIONS)) ** 2, 0)), drift.MARGIN * float(mean)
    )


def sum_noise(call: Call, terms: Array, axes: Sequence[int]) -> tuple[Array, Array]:
    """For a sum of `terms` along `axes`, which are kept: its error's standard deviation, and its shared error."""
    axes, rows = tuple(axes), drift.as_rows(terms, axes)
    peak = np.abs(terms).max(axes, keepdims=True) + FLOAT64.tiny
    norm = np.sqrt(np.square(terms / peak).sum(axes, keepdims=True)) * peak
    size = noise.serial_sum(sum_unit(call), rows.shape[1], terms.sum(axes, keepdims=True), norm)
    factor, shared = against_the_model(call, rows[:: -(-len(rows) // sample_size(rows.shape[1]))])
    return factor * size, shared * size


def mean_noise(call: Call, terms: Array, axes: Sequence[int]) -> Noise:
    """The typical errors of a result that is the mean of `terms`. 1 / count is itself rounded."""
    size, shared = (
        part.reshape(call.result.shape) * (call.result.size / terms.size) for part in sum_noise(call, terms, axes)
    )
    rounding = working(call).unit * np.abs(call.result)
    return Noise([(np.hypot(size, noise.RELATIVE * rounding), call.result)], shared + noise.FUNCTION_BIAS * rounding)


def sum_unit(call: Call) -> float:
    return max(call.accumulator.unit, working(call).unit / OF_MAGNITUDE)
