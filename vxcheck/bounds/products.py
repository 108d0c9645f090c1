"""The statistical bounds of sums of products. docs/tolerances.md explains them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial, reduce
from typing import NamedTuple

import numpy as np

from vxcheck.bounds import drift, noise
from vxcheck.bounds.rules import exact, noise_before_bias, rerounded, stores_narrow, together, working
from vxcheck.bounds.sums import (
    OF_MAGNITUDE,
    SAMPLE_TERMS,
    against_the_model,
    merely_rounded,
    random_loss,
    range_loss,
    sample_size,
    sum_unit,
)
from vxcheck.ir.call import Call, Loss, Noise, Rule
from vxcheck.tensor.dtypes import FLOAT22, FLOAT32, FLOAT64, Array, DType

_SHORT_PRODUCT = 32
"""Up to this many products, not even constant data exceeds the square-root law."""
_BY_CHANCE = 1.4
"""Measured drift exceeds the law by up to this factor on sums of random terms, in `benchmarks.verdicts`."""
_SHORTCUT_DEVIATIONS = 3
"""The limits of Winograd's transform and of stored parts are at least this many standard deviations."""
_TRUNCATED = 0.6
"""Truncation loses half an ULP on average, and a little more where values cluster."""
_DERIVED, _REACHED = 1.25, 2.5
"""Factors that scale a limit to six standard deviations: a derived limit is about five, and a rounding's is 1.7."""
_NORMAL_UNEVENNESS = 2
"""sqrt(K) times the terms' norm, over their magnitude, is 1 for equal terms and up to this for normal ones."""


def sampled_terms(factors: Sequence[Array], count: int) -> Array:
    """The terms of some of a product's sums, a row for each."""
    rows = [x.reshape(-1, count) if x.size % count == 0 else _whole_rows(x, count) for x in factors]
    wanted = min(math.prod(map(len, rows)), sample_size(count))
    turn = np.arange(wanted)
    # The first factor's rows go by slowly and the others' fast, so that a small product is covered whole.
    return reduce(
        np.multiply,
        (x[turn * max(1, len(x) // wanted) % len(x)] for x in rows[1:]),
        rows[0][turn * len(rows[0]) // wanted],
    )


def _product_drift(call: Call, factors: Sequence[Array], count: int) -> float:
    """How far drift exceeds the square-root law, as a share of the terms' magnitude, at worst on a sample of sums."""
    terms = sampled_terms(factors, count)
    magnitude = np.abs(terms).sum(1)
    law = random_loss(call, magnitude, count, np.abs(terms.sum(1)))
    wander, bias = drift.total(terms, call.accumulator)
    needed = np.hypot(np.maximum(law, wander), bias)
    excess = np.where(needed > _BY_CHANCE * law, (needed - law) / magnitude, 0)
    return max(float(excess.max()), _unevenness_loss(call, terms, magnitude))


def _unevenness_loss(call: Call, terms: Array, magnitude: Array) -> float:
    """What the law misses, as a share of the magnitude, where a few terms dominate, as in trained layers.

    In some orders those hold the partial sum high while all the others are added.
    """
    shares = terms / magnitude[:, None]
    ratios = np.sqrt(np.count_nonzero(terms, 1) * np.einsum("ij,ij->i", shares, shares))
    return (
        OF_MAGNITUDE
        * call.accumulator.unit
        * (float(np.fmax.reduce(ratios, initial=_NORMAL_UNEVENNESS)) / _NORMAL_UNEVENNESS - 1)
    )


def _whole_rows(x: Array, count: int) -> Array:
    return np.resize(x.ravel()[:SAMPLE_TERMS], (max(1, min(x.size, SAMPLE_TERMS) // count), count))


def _patches(x: Array, count: int) -> Array:
    """Rows of `count` values like the terms of a convolution: a few neighbouring pixels from each channel in turn."""
    return x.take(_patch_places(x.shape, count))


@lru_cache(4)
def _patch_places(shape: tuple[int, ...], count: int) -> Array:
    (items, channels), pixels = shape[:2], math.prod(shape[2:])
    rows = np.arange(min(16, sample_size(count)))[:, None]
    channel, tap = np.divmod(np.arange(count), -(-count // channels))
    return (rows % items * channels + channel) * pixels + (rows * pixels // len(rows) + tap) % pixels


def _longest(terms: Array | float) -> int:
    return int(terms.max(initial=0) if isinstance(terms, np.ndarray) else terms)


def products(
    call: Call,
    magnitude: Array,
    terms: Array | float,
    factors: Sequence[Array],
    start: Array | None = None,
    further: Array | float = 0.0,
) -> Array:
    """What a kernel loses on a sum of products, which it may begin from a bias `start`.

    Each factor's last axis is the reduction axis. They are only sampled for drift, so any array of like values will
    do. `further` is what the profile's shortcuts lose.
    """
    size, count = np.abs(call.result), _longest(terms)
    loss = random_loss(call, magnitude, terms, size if start is None else size + np.abs(start))
    loss *= _scatter(call)
    if count > _SHORT_PRODUCT and all(x.size for x in factors):
        loss += _product_drift(call, factors, count) * magnitude
    loss += further + _truncation(call, magnitude, terms, factors)
    if start is not None and stores_narrow(call):
        # A narrow kernel may round the sum before it adds the bias; near a tie, to either neighbour.
        total = call.result - start
        reached = np.fmax(call.dtype.round(total + loss) - total, total - call.dtype.round(total - loss))
        loss = np.maximum(loss + rerounded(call, total), np.where(np.isfinite(reached), reached, 0))
    return range_loss(call, loss, magnitude, terms, size)


def _scatter(call: Call) -> float:
    return noise.EIGHT_BIT_SCATTER if call.accumulator is FLOAT22 else 1.0


def product_floor(call: Call, multiply: Callable[[Array, Array], Array], terms: int) -> Array:
    """A cheap lower bound on `products`. `multiply` computes the op from its first two operands."""
    # float32 halves the time. Its worst-case error is subtracted, so that this stays a lower bound.
    work = FLOAT64 if call.dtype is FLOAT64 else FLOAT32
    magnitude = multiply(*(np.abs(call.operand(i).tensor().data.astype(work.numpy, copy=False)) for i in (0, 1)))
    magnitude = np.multiply(magnitude, max(1 - 2 * (terms + 1) * work.unit, 0), dtype=np.float64)
    return random_loss(call, magnitude, terms, np.abs(call.result))


def _truncation(call: Call, magnitude: Array, terms: Array | float, factors: Sequence[Array]) -> Array | float:
    """What tensor cores lose, where they may be used: on narrow operands."""
    if len(factors) < 2:
        return 0.0
    size, loss = np.abs(call.result), 0.0
    if call.accumulator is FLOAT22:
        loss = size * noise.eight_bit_lean(FLOAT22.unit, terms, np.fmin(size / magnitude, 1))
    elif call.dtype.bits < 32 or call.arithmetic.operands:
        loss = noise.truncating_sum(FLOAT32.unit, terms, size, magnitude)
    return loss


def carried_products(
    call: Call, data: Sequence[int], linear: Callable[[list[Array]], Array], magnitude: Array
) -> Array | float:
    """The error that a sum of products inherits from the operands at `data`. `linear` computes the sum from them.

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
            # Handled separately, since a zero weight times an infinite radius would be NaN.
            part = np.where(run(slot, is_open.astype(np.float64), sizes) > 0, np.inf, part)
        loss = loss + part
        sizes[slot] = sizes[slot] + radius
    return loss


def _spread(call: Call, position: int, radius: Array) -> Array:
    """About six standard deviations of an operand's error.

    A statistical bound is nearly that wide already. A rounding or a one-sided jump is a limit that real errors reach.
    """
    value = call.operand(position)
    low, high = value.span()
    lopsided = np.nan_to_num(np.abs((high - value.data) - (value.data - low)), nan=0, posinf=0)
    reached = radius if value.quantised else np.maximum(lopsided, np.minimum(radius, value.dtype.ulp(value.data)))
    return _DERIVED * radius + _REACHED * reached


class Product(NamedTuple):
    """A call as `gain * linear(operands) + start`, where `linear` is linear in each operand."""

    linear: Callable[[Sequence[Array]], Array]
    data: Sequence[int]
    """The operands' positions."""
    terms: Array | float
    """How many products make each result."""
    factors: Sequence[Array]
    """The operands, or arrays like them, with the reduction axis last."""
    start: Array | None = None
    gain: float = 1.0
    shortcuts: Callable[[Array], Array | float] = lambda magnitude: 0.0
    """What a fast algorithm that the profile allows may lose, given the terms' magnitudes."""

    def operands(self, call: Call) -> list[Array]:
        return [call.operand(position).data for position in self.data]

    def magnitude(self, call: Call) -> Array:
        """The sum of the terms' absolute values, before the gain."""
        return self.linear([np.abs(x, dtype=np.float64) for x in self.operands(call)])

    def narrowing(self, call: Call, to: DType | None) -> tuple[Array | float, Array | float]:
        """What rounding or truncating the operands to a narrower type loses: a standard deviation, and a gain."""
        values = self.operands(call)
        variance: Array | float = 0.0
        shared: Array | float = 0.0
        for slot, position in enumerate(self.data if to and len(values) > 1 else ()):
            assert to
            x = values[slot]
            if to.unit > call.operand(position).dtype.unit:
                step = np.where((to.round(x) == x) & (position not in call.inexact), 0, to.ulp(x))
                variance = variance + self.linear([step**2 if i == slot else y**2 for i, y in enumerate(values)])
                gain = self.linear([np.copysign(step, x) if i == slot else y for i, y in enumerate(values)])
                shared = shared + np.abs(gain)
        return noise.ROUNDING * np.sqrt(variance) * abs(self.gain), shared * abs(self.gain)

    def loss(self, call: Call) -> Array:
        """The limit of the error, with what the operands carry, but not what `start` does."""
        magnitude = self.magnitude(call)
        carried = carried_products(call, self.data, self.linear, magnitude) * abs(self.gain)
        if not call.dtype.is_float:
            return np.ceil(carried) + np.zeros(magnitude.shape)
        magnitude = magnitude if self.gain == 1 else magnitude * abs(self.gain)
        deviation, shared = self.narrowing(call, call.arithmetic.operands)
        further = self.shortcuts(magnitude) + (noise.SUM_DEVIATIONS * deviation + shared)
        magnitude = magnitude if self.start is None else magnitude + np.abs(self.start)
        return products(call, magnitude, self.terms, self.factors, self.start, further) + carried

    def noise(self, call: Call) -> Noise:
        """The typical errors of a serial loop, and of the shortcuts that the profile allows."""
        result, count = call.result, _longest(self.terms)
        if not count or not all(x.size for x in self.factors):
            return Noise(())
        magnitude, start = self.magnitude(call) * abs(self.gain), 0.0 if self.start is None else self.start
        norm = np.sqrt(self.linear([np.square(x) for x in self.operands(call)])) * abs(self.gain)
        # With one operand the op is an average. The maximum covers squares that underflowed.
        norm = np.maximum(norm if len(self.data) > 1 else norm / np.sqrt(count), magnitude / np.sqrt(count))
        unit, total = sum_unit(call), result - start
        size = np.maximum(*(noise.serial_sum(unit, self.terms, total, norm, first) for first in (start, 0.0)))
        factor, drifting = against_the_model(call, sampled_terms(self.factors, count))
        shared = drifting * size + _truncation(call, magnitude, self.terms, self.factors)
        if self.gain != 1 or len(self.data) == 1:
            # The factor is itself rounded.
            shared += noise.FUNCTION_BIAS * working(call).unit * np.abs(total)
        deviation, narrowed = self.narrowing(call, call.arithmetic.operands)
        size = np.hypot(
            factor * _scatter(call) * size, np.hypot(deviation, self.shortcuts(magnitude) / _SHORTCUT_DEVIATIONS)
        )
        own = Noise(
            [(size + range_loss(call, 0 * size, magnitude, count, np.abs(result)), result)],
            shared + narrowed * _TRUNCATED,
        )
        return own if self.start is None else together(own, noise_before_bias(call, total, self.start))


def as_product(
    terms: Callable[[Call], Array | float],
    data: Sequence[int] = (0, 1),
    bias: int | None = None,
    shortcuts: Callable[[Call, Array], Array | float] = lambda call, magnitude: 0.0,
) -> Callable[[Call], Product]:
    """For an op whose body is linear in each of `data`, with coefficients from 0 to 1; `terms(call)` make a result."""

    def describe(call: Call) -> Product:
        inputs, count = call.inputs, terms(call)
        used = [i for i in data if inputs[i] is not None]
        factors, longest, start = [inputs[i] for i in used], _longest(count), None
        if bias is not None and inputs[bias] is not None:
            start = _with(call, dict(zip(used, map(np.zeros_like, factors))))
        if longest and len(factors) == 2 and factors[0].ndim > 2 and factors[0].size:
            factors[0] = _patches(factors[0], longest)

        def linear(values: Sequence[Array]) -> Array:
            return _with(call, dict(zip(used, values)) | ({} if bias is None else {bias: None}))

        return Product(linear, used, count, factors, start, 1.0, partial(shortcuts, call))

    return describe


def _with(call: Call, changed: Mapping[int, Array | None]) -> Array:
    return call.rerun([changed.get(i, x) for i, x in enumerate(call.inputs)])[0]


def sum_of_products(describe: Callable[[Call], Product], bias: int | None = None) -> Rule:
    def rule(call: Call) -> Loss | list[Loss]:
        """The summation bound for the products, and the bias, that make each element."""
        if not call.dtype.is_float:
            return exact(call)
        product = describe(call)
        loss = product.loss(call)
        if bias is None or product.start is None or bias not in call.inexact:
            return loss
        if merely_rounded(call, bias):
            return loss + FLOAT32.unit * np.abs(product.start)
        zeros = dict(zip(product.data, map(np.zeros_like, product.operands(call))))
        return loss + _with(call, {**zeros, bias: call.radius(bias)})

    return rule
