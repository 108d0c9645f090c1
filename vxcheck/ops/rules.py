"""The error rules that families share. docs/tolerances.md explains them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from vxcheck.ops.call import Call, Loss, Rule
from vxcheck.ops.value import Bound
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.generate import words


def _hull(candidates: Sequence[Array]) -> Bound:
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
    return [_hull([other for other in outs if other.shape == outs[0].shape]) for outs in zip(*runs)]


def exact(call: Call) -> Loss | list[Loss]:
    """No rounding, and no result falls as an operand rises: data movement, maxima, floors."""
    count = len(call.inexact)
    return _outcomes(call, [[0] * count, [1] * count]) if count else None


def corners(call: Call) -> Loss | list[Loss]:
    """No rounding; element by element, each operand may push the result either way: negation, comparisons."""
    count = len(call.inexact)
    if count > 4:
        return exact(call)
    return _outcomes(call, list(itertools.product((0, 1), repeat=count))) if count else None


def widen(loss: Loss, radius: Array | float) -> Loss:
    """`loss` with a further `radius` on each side."""
    if not isinstance(loss, Bound):
        return radius if loss is None else loss + radius
    radius = np.where(np.isfinite(loss.low) | np.isfinite(loss.high), np.nan_to_num(radius, nan=0, posinf=np.inf), 0)
    return Bound(loss.low - radius, loss.high + radius, loss.also)


def pointwise(own: Callable[[Call], Array | float]) -> Rule:
    """An elementwise op whose float kernels lose `own(call)`. Integers are exact."""

    def rule(call: Call) -> Loss:
        carried = corners(call)
        first = carried[0] if isinstance(carried, list) else carried
        return widen(first, own(call)) if call.dtype.is_float else first

    return rule


correctly_rounded = pointwise(lambda call: 0.0)


def ulps(call: Call, count: Array | float, magnitude: Array | None = None) -> Array:
    """`count` ULP of the working type, at the result's magnitude unless another is given."""
    return count * call.accumulator.ulp(call.result if magnitude is None else magnitude)


def summation(call: Call, magnitude: Array, terms: Array | float, result: Array | None = None) -> Array:
    """What summing `terms` values in any order loses, their absolute values adding up to `magnitude`.

    Statistical: rounding errors grow as the square root of their number.
    """
    result = call.result if result is None else result
    loss = 3 * call.accumulator.unit * (magnitude + np.sqrt(terms) * np.abs(result))
    # A partial sum may overflow in one order and not in another.
    return np.where(magnitude > call.accumulator.max, np.inf, loss)


def sum_of_products(
    terms: Callable[[Call], Array | float], data: Sequence[int] = (0, 1), bias: int | None = None
) -> Rule:
    """An op that is linear in each operand of `data`, with positive coefficients and `terms(call)` terms a result."""

    def rule(call: Call) -> Loss | list[Loss]:
        if not call.dtype.is_float:
            return exact(call)
        inputs = call.inputs
        used = [i for i in (*data, bias) if i is not None and inputs[i] is not None]
        for i in used:
            inputs[i] = np.abs(inputs[i])
        magnitude = call.rerun(inputs)[0]
        loss = summation(call, magnitude, terms(call))
        if call.dtype.bits < call.accumulator.bits and bias in used:
            # A narrow kernel may round the sum before it adds the bias.
            loss = (
                loss + call.dtype.ulp(call.rerun([None if i == bias else x for i, x in enumerate(call.inputs)])[0]) / 2
            )
        if call.inexact:
            for i in used:
                if (radius := call.radius(i)) is not None:
                    inputs[i] = inputs[i] + radius
            loss = loss + (call.rerun(inputs)[0] - magnitude)
        return loss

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
