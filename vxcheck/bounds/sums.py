"""The statistical bounds of sums and of sums of products. docs/tolerances.md explains them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from vxcheck.bounds import drift
from vxcheck.bounds.rules import exact, rerounded, working
from vxcheck.ir.call import Call, Loss, Rule
from vxcheck.tensor.dtypes import FLOAT32, FLOAT64, Array

_SAMPLE_SUMS, _SAMPLE_TERMS = 128, 1 << 21
"""At most this much of a sum of products is looked at for drift."""
_SHORT_PRODUCT = 32
"""Up to this many products, not even constant data exceeds the square-root law."""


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


def _random_loss(call: Call, magnitude: Array, terms: Array | float, size: Array) -> Array:
    """The square-root law, for a sum of absolute value `size`."""
    unit, root = call.accumulator.unit, np.sqrt(terms)
    # The first part is the products' rounding, and the random walk of partial sums that cancel.
    return max(4 * unit, working(call).unit) * magnitude + 1.8 * unit * root * size


def _range_loss(call: Call, loss: Array, magnitude: Array, terms: Array | float, size: Array) -> Array:
    """`loss` with what underflow and overflow add."""
    accumulator = call.accumulator
    # Wide types may flush to zero; narrow ones keep their subnormals.
    least = accumulator.tiny if accumulator.emin <= FLOAT32.emin else accumulator.tiny * accumulator.unit
    loss = loss + np.minimum(magnitude, terms * least)
    if np.max(magnitude, initial=0) <= accumulator.max:
        return loss
    # The terms of one sign may overflow in one order and not in another.
    return np.where((magnitude / 2 + size / 2 > accumulator.max) & (magnitude > size), np.inf, loss)


def summation(call: Call, magnitude: Array, terms: Array | float, result: Array | None = None) -> Array:
    """What summing `terms` values in any order loses, their absolute values adding up to `magnitude`.

    Statistical: rounding errors grow as the square root of their number. Where the terms are at hand, use `summed`.
    """
    size = np.abs(call.result if result is None else result)
    return _range_loss(call, _random_loss(call, magnitude, terms, size), magnitude, terms, size)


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
        # With the usual order measured, the law is needed only for the others.
        loss = np.hypot(np.maximum(_random_loss(call, magnitude, count, 0.7 * size), wander), bias)
    return _range_loss(call, loss, magnitude, count, size)


def _sample_size(count: int) -> int:
    return min(_SAMPLE_SUMS, max(4, _SAMPLE_TERMS // count))


def _product_drift(call: Call, factors: Sequence[Array], count: int) -> float:
    """How far drift exceeds the square-root law, as a share of the terms' magnitude, at worst on a sample of sums."""
    rows = [x.reshape(-1, count) if x.size % count == 0 else _whole_rows(x, count) for x in factors]
    wanted = min(math.prod(map(len, rows)), _sample_size(count))
    turn = np.arange(wanted)
    # The first factor's rows go by slowly and the others' fast, so that a small product is covered whole.
    terms = reduce(
        np.multiply,
        (x[turn * max(1, len(x) // wanted) % len(x)] for x in rows[1:]),
        rows[0][turn * len(rows[0]) // wanted],
    )
    magnitude = np.abs(terms).sum(1)
    law = _random_loss(call, magnitude, count, np.abs(terms.sum(1)))
    wander, bias = drift.total(terms, call.accumulator)
    needed = np.hypot(np.maximum(law, wander), bias)
    # Among many sums of random terms, some exceed the law a little by chance.
    excess = np.where(needed > 1.4 * law, (needed - law) / magnitude, 0)
    return max(float(excess.max()), _unevenness_loss(call, terms, magnitude))


def _unevenness_loss(call: Call, terms: Array, magnitude: Array) -> float:
    """What the law misses, as a share of the magnitude, where a few terms dominate, as in trained layers.

    In some orders those hold the partial sum high while all the others are added. The ratio below is 1 for equal
    terms and up to 2 for normal ones, which the law covers.
    """
    shares = terms / magnitude[:, None]
    ratios = np.sqrt(np.count_nonzero(terms, 1) * np.einsum("ij,ij->i", shares, shares))
    return 4 * call.accumulator.unit * (float(np.fmax.reduce(ratios, initial=2)) / 2 - 1)


def _whole_rows(x: Array, count: int) -> Array:
    return np.resize(x.ravel()[:_SAMPLE_TERMS], (max(1, min(x.size, _SAMPLE_TERMS) // count), count))


def _patches(x: Array, count: int) -> Array:
    """Rows of `count` values that run through the channels of one item, as the terms of a convolution do."""
    items = x.reshape(len(x), -1)
    rows = np.arange(min(16, _sample_size(count)))[:, None]
    places = (np.arange(count) + rows / len(rows)) * items.shape[1] / count
    return items[rows % len(x), places.astype(np.intp)]


def products(
    call: Call,
    magnitude: Array,
    terms: Array | float,
    factors: Sequence[Array],
    start: Array | None = None,
    further: Array | float = 0.0,
) -> Array:
    """What a kernel loses on a sum of products, which it may begin from a bias `start`.

    The terms of one sum lie together in each of `factors`, or are as alike as neighbours there are. A kernel with a
    narrow output may lose `further` too.
    """
    size, count = np.abs(call.result), int(np.max(terms, initial=0))
    loss = _random_loss(call, magnitude, terms, size if start is None else size + np.abs(start))
    if count > _SHORT_PRODUCT and all(x.size for x in factors):
        loss += _product_drift(call, factors, count) * magnitude
    if call.dtype.bits < 32:
        loss += further
        if len(factors) > 1:
            # Tensor cores truncate as they accumulate, so their error grows with the number of terms.
            loss += FLOAT32.unit / 6 * (terms * size + 2 * np.sqrt(terms) * magnitude)
        if start is not None:
            # A narrow kernel may round the sum before it adds the bias; near a tie, to either neighbour.
            total = call.result - start
            reached = np.fmax(call.dtype.round(total + loss) - total, total - call.dtype.round(total - loss))
            loss = np.maximum(loss + rerounded(call, total), np.where(np.isfinite(reached), reached, 0))
    return _range_loss(call, loss, magnitude, terms, size)


def carried_products(
    call: Call, data: Sequence[int], linear: Callable[[list[Array]], Array], magnitude: Array
) -> Array | float:
    """What a sum of products carries from its operands `data`; `linear` computes it from other values of them.

    The worst case grows by the root of the number of terms at each layer, and soon accepts anything. So errors count
    as independent, or else as one shift or one gain that they share, whichever is largest.
    """
    values = [call.operand(position).data for position in data]
    loss: Array | float = 0.0
    unsure: dict[int, Array] = {}
    for slot, position in enumerate(data):
        if merely_rounded(call, position):
            loss = loss + FLOAT32.unit * magnitude
        elif (radius := call.radius(position)) is not None:
            unsure[slot] = radius

    def run(slot: int, own: Array, others: Sequence[Array]) -> Array:
        return linear([own if i == slot else other for i, other in enumerate(others)])

    sizes = [np.abs(x) for x in values] if unsure else []
    for slot, radius in unsure.items():
        is_open = np.isinf(radius)
        radius = np.where(is_open, 0, radius)
        part = run(slot, radius, sizes)
        if len(data) > 1:
            spread = _spread(call, data[slot], radius)
            peak = np.max(spread, initial=FLOAT64.tiny)
            independent = np.sqrt(run(slot, (spread / peak) ** 2, [x * x for x in sizes])) * peak
            shift, gain = (np.abs(run(slot, x, values)) for x in (radius, np.copysign(radius, values[slot])))
            part = np.fmin(part, np.maximum(independent, np.maximum(shift, gain)))
        if is_open.any():
            # Apart, since a zero weight times an infinite radius would be NaN.
            part = np.where(run(slot, is_open.astype(np.float64), sizes) > 0, np.inf, part)
        loss = loss + part
        sizes[slot] = sizes[slot] + radius
    return loss


def _spread(call: Call, position: int, radius: Array) -> Array:
    """About six standard deviations of an operand's error.

    A derived allowance is that wide already. A rounding, or a jump to one side, is a limit that errors do reach.
    """
    value = call.operand(position)
    low, high = value.span()
    lopsided = np.nan_to_num(np.abs((high - value.data) - (value.data - low)), nan=0, posinf=0)
    reached = radius if value.quantised else np.maximum(lopsided, np.minimum(radius, value.dtype.ulp(value.data)))
    return 1.25 * radius + 2.5 * reached


def sum_of_products(
    terms: Callable[[Call], Array | float],
    data: Sequence[int] = (0, 1),
    bias: int | None = None,
    transformed: Callable[[Call, Array], Array | float] = lambda call, magnitude: 0.0,
) -> Rule:
    """An op that is linear in each of `data`, with coefficients from 0 to 1; `terms(call)` make a result.

    `transformed` is what a kernel with a narrow output may lose by a fast algorithm, given the terms' magnitudes.
    """

    def rule(call: Call) -> Loss | list[Loss]:
        """The summation bound for the products, and the bias, that make each element."""
        if not call.dtype.is_float:
            return exact(call)
        inputs = call.inputs
        used = [i for i in data if inputs[i] is not None]
        factors = [inputs[i] for i in used]

        def linear(values: Sequence[Array], offset: Array | None = None) -> Array:
            changed = dict(zip(used, values)) | {bias: offset}
            return call.rerun([changed.get(i, x) for i, x in enumerate(inputs)])[0]

        magnitude = linear([np.abs(x) for x in factors])
        carried = carried_products(call, used, linear, magnitude)
        count, sample = terms(call), factors
        longest = int(np.max(count, initial=0))
        if longest > _SHORT_PRODUCT and len(factors) == 2 and factors[0].ndim > 2 and factors[0].size:
            sample = [_patches(factors[0], longest), factors[1]]
        further = transformed(call, magnitude)
        if bias is None or inputs[bias] is None:
            return products(call, magnitude, count, sample, None, further) + carried
        zeros = [np.zeros_like(x) for x in factors]
        start = linear(zeros, inputs[bias])
        if merely_rounded(call, bias):
            carried = carried + FLOAT32.unit * np.abs(start)
        elif bias in call.inexact:
            carried = carried + linear(zeros, call.radius(bias))
        return products(call, magnitude + np.abs(start), count, sample, start, further) + carried

    return rule
