"""The error rules that families share. docs/tolerances.md explains them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from vxcheck.ops import drift
from vxcheck.ops.call import Call, Loss, Rule
from vxcheck.ops.value import Bound
from vxcheck.tensor.dtypes import FLOAT32, FLOAT64, Array, DType
from vxcheck.tensor.generate import words

_SAMPLE_SUMS, _SAMPLE_TERMS = 128, 1 << 21
"""At most this much of a sum of products is looked at for drift."""
_SHORT_PRODUCT = 32
"""Up to this many products, not even constant data exceeds the square-root law."""


def hull(candidates: Sequence[Array]) -> Bound:
    """The limits of several outcomes. If some are NaN, NaN is accepted beside the rest."""
    low, high = reduce(np.fmin, candidates), reduce(np.fmax, candidates)
    if low.dtype.kind == "f" and np.isnan(strict := reduce(np.minimum, candidates)).any():
        return Bound(low, high, ((strict, strict),))
    return Bound(low, high)


def _outcomes(call: Call, corners: Sequence[Sequence[int]]) -> list[Loss]:
    """Each result's limits, with the inexact operands at the given ends (0 low, 1 high) of their spans."""
    spans = {position: call.operand(position).span() for position in call.inexact}
    runs = [call.results]
    for corner in corners:
        inputs = call.inputs
        for (position, span), end in zip(spans.items(), corner):
            inputs[position] = span[end]
        runs.append(call.rerun(inputs))
    # A result whose shape depends on an inexact value has no limits element by element.
    return [hull([other for other in outs if other.shape == outs[0].shape]) for outs in zip(*runs)]


def exact(call: Call) -> Loss | list[Loss]:
    """Exact."""
    # For ops none of whose results falls as an operand rises: data movement, maxima, floors.
    count = len(call.inexact)
    return _outcomes(call, [[0] * count, [1] * count]) if count else None


def corners(call: Call) -> Loss | list[Loss]:
    """Exact."""
    # For elementwise ops whose operands may each push the result either way: negation, comparisons.
    count = len(call.inexact)
    if count > 4:
        return exact(call)
    return _outcomes(call, list(itertools.product((0, 1), repeat=count))) if count else None


def first(losses: Loss | list[Loss]) -> Loss:
    return losses[0] if isinstance(losses, list) else losses


def turning(points: Callable[[Call], Sequence[Array | float]]) -> Rule:
    """As `corners`, for a function that turns or jumps where its first operand is at one of `points(call)`."""

    def rule(call: Call) -> Loss:
        """Exact."""
        ends = first(corners(call))
        if not isinstance(ends, Bound) or 0 not in call.inexact:
            return ends
        low, high = call.operand(0).span()
        outcomes = [ends.low, ends.high, *(other for other, _ in ends.also)]
        for point in points(call):
            if ((low <= point) & (point <= high)).any():
                inside = np.clip(point, low, high).astype(low.dtype)
                others = [(None,) if x is None else x.span() if x.bound else (x.data,) for x in call.operands[1:]]
                outcomes += [call.rerun([inside, *rest])[0] for rest in itertools.product(*others)]
        return hull(outcomes)

    return rule


def widen(loss: Loss, radius: Array | float) -> Loss:
    """`loss` with a further `radius` on each side."""
    if not isinstance(loss, Bound):
        return radius if loss is None else loss + radius
    if isinstance(radius, float) and radius == 0:
        return loss
    radius = np.where(np.isfinite(loss.low) | np.isfinite(loss.high), np.nan_to_num(radius, nan=0, posinf=np.inf), 0)
    return Bound(np.fmin(loss.low - radius, loss.low), np.fmax(loss.high + radius, loss.high), loss.also)


def opened(call: Call, loss: Loss, mask: Array) -> Loss:
    """`loss` for the first result, with the elements of `mask` left open."""
    if not mask.any():
        return loss
    result, dtype = call.result, call.dtype
    if not isinstance(loss, Bound):
        radius = 0 if loss is None or not dtype.is_float else np.where(np.isfinite(result), loss, 0)
        loss = Bound(result - radius, result + radius)
    ends = np.array((-np.inf, np.inf) if dtype.is_float else (dtype.min, dtype.max), result.dtype)
    return Bound(np.where(mask, ends[0], loss.low), np.where(mask, ends[1], loss.high), loss.also)


def pointwise(own: Callable[[Call], Array | float], carried: Rule = corners) -> Rule:
    """An elementwise op whose float kernels lose `own(call)`. Integers are exact."""

    def rule(call: Call) -> Loss:
        loss = first(carried(call))
        return widen(loss, own(call)) if call.dtype.is_float else loss

    rule.__doc__ = own.__doc__
    return rule


def one_rounding(call: Call) -> float:
    """Correctly rounded."""
    return 0.0


correctly_rounded = pointwise(one_rounding)


def working(call: Call) -> DType:
    """The float type of all arithmetic but sums: float32 at least, unless a narrow kernel states its own."""
    if call.dtype is FLOAT64:
        return FLOAT64
    return call.accumulator if max(call.dtype.bits, call.accumulator.bits) < 32 else FLOAT32


def ulps(call: Call, count: Array | float, magnitude: Array | None = None) -> Array:
    """`count` ULP of the working type, at the result's magnitude unless another is given."""
    return count * working(call).ulp(call.result if magnitude is None else magnitude)


def narrow(call: Call, value: Array | None = None) -> Array | float:
    """For an output narrower than float32, one more rounding to its type: of the result, unless of another value."""
    if call.dtype.bits >= 32 or not call.dtype.is_float:
        return 0.0
    return call.dtype.ulp(call.result if value is None else value) / 2


def rerounded(call: Call, value: Array) -> Array | float:
    """As `narrow`, for a value that the kernel computes straight from the operands, so that its rounding is known."""
    if call.dtype.bits >= 32 or call.inexact:
        return narrow(call, value)
    return np.nan_to_num(np.abs(call.dtype.round(value) - value), nan=0, posinf=0)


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


def sampled(call: Call, trials: int = 8) -> list[Array | float]:
    """What each float result carries from inexact operands, for ops with no closed form.

    Statistical: twice the largest change seen with each element at one end of its span, chosen at random.
    """
    spans = {position: call.operand(position).span() for position in call.inexact}
    worst: list[Array | float] = [0.0] * len(call.results)
    for trial in range(trials if spans else 0):
        inputs = call.inputs
        for position, (low, high) in spans.items():
            coin = words(trial * 1000 + position, low.size).reshape(low.shape) >> np.uint64(63)
            inputs[position] = np.where(coin, high, low) if trial > 1 else (low, high)[trial]
        changes = (np.abs(np.subtract(a, b, dtype=np.float64)) for a, b in zip(call.rerun(inputs), call.results))
        worst = [np.maximum(old, 2 * change) for old, change in zip(worst, changes)]
    return worst
