"""The error rules that families share. docs/tolerances.md explains them.

A *rounding* is a relative error of one unit roundoff, and an ULP is up to two. A rule's docstring states its ULP. A
number that is called a *margin* is not derived: real kernels must pass it, in `benchmarks.verdicts` or in the shipped
suite on the built-in engines, and tests/ops/test_bounds_are_tight.py keeps it from growing.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from vxcheck.bounds.noise import ROUNDING
from vxcheck.ir.call import Call, Loss, Noise, Rule
from vxcheck.ir.value import Bound
from vxcheck.tensor.dtypes import FLOAT32, FLOAT64, Array, DType
from vxcheck.tensor.generate import words

EXP_ROUNDINGS = 6
"""Exp's 3 ULP."""
EXP_ARGUMENT = 1.25
"""Roundings of x * log2(e): the product's own, and 0.22 that float32's log2(e) is off by."""
EXP_REACH = 1000
"""Past this |x|, exp(x) is 0 or infinite in every type. Capping x there keeps a loss finite."""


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
    # For ops that are non-decreasing in every operand: data movement, maxima, floors.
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
    """As `corners`, for a function with extrema or jumps where its first operand is at one of `points(call)`."""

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
    """`loss` for the first result, with any value accepted at the elements of `mask`."""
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


def stores_narrow(call: Call) -> bool:
    """Whether the kernel may keep the values between its steps in an output type narrower than float32."""
    return call.dtype.bits < 32 and call.dtype.is_float and call.arithmetic.intermediates != "wide"


def narrow(call: Call, value: Array | None = None) -> Array | float:
    """One more rounding to a narrow output's type: of the result, unless of another value."""
    if not stores_narrow(call):
        return 0.0
    return call.dtype.ulp(call.result if value is None else value) * (0.5 if call.arithmetic.store == "nearest" else 1)


def rerounded(call: Call, value: Array) -> Array | float:
    """As `narrow`, for a value that the kernel computes straight from the operands, so that its rounding is known."""
    if not stores_narrow(call) or call.inexact or call.arithmetic.store != "nearest":
        return narrow(call, value)
    return np.nan_to_num(np.abs(call.dtype.round(value) - value), nan=0, posinf=0)


def stored_noise(dtype: DType, value: Array, slope: Array | float = 1.0) -> tuple[Array, Array]:
    """The term of `Noise` for storing `value` in `dtype`, where the result moves by `slope` times that error."""
    step = dtype.ulp(value)
    # Values within a quarter of a step of each other round alike.
    return ROUNDING * step * slope, np.floor(value / step * 4) * step


def narrow_noise(call: Call, value: Array, slope: Array | float = 1.0) -> Noise:
    """What `narrow` allows for one intermediate `value`."""
    if not stores_narrow(call):
        return Noise(())
    truncated = 0.0 if call.arithmetic.store == "nearest" else call.dtype.ulp(value) / 2 * np.abs(slope)
    return Noise([stored_noise(call.dtype, value, slope)], truncated)


def noise_before_bias(call: Call, value: Array, bias: Array) -> Noise:
    """For a narrow `value` that is stored before `bias` is added.

    The final rounding then drops the bias's low bits, equally wherever that bias is added, and all of a small bias.
    """
    if not stores_narrow(call):
        return Noise(())
    stored, step = narrow_noise(call, value), call.dtype.ulp(value)
    lost = np.where(np.abs(bias) < step, np.minimum(np.abs(bias), step / 2), 0)
    # Small biases of both signs cancel over the tensor.
    return Noise([(stored.random[0][0] * (bias != 0), bias)], stored.shared + lost * abs(np.sign(bias).mean()))


def together(*parts: Noise) -> Noise:
    return Noise([term for part in parts for term in part.random], sum(part.shared for part in parts))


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
