"""Quantising a declared op's real result, once.

Fixed-point rounding rules work on an integer accumulator. An op says that it has one with a hook from
`vxcheck.reference.accumulate`, and its body stays a float one:

    @op(error=..., draw=..., accumulate=accumulate.convolution)     # Conv

The others are `transposed_convolution` (ConvTranspose), `matrix_product` (MatMul, Gemm), `product` (Mul), `addition`,
`subtraction`, `total` (ReduceSum), `mean` (ReduceMean, GlobalAveragePool), `window_mean` (AveragePool) and `leaky`
(LeakyRelu, PRelu). Data movement, Relu and maxima need none. Nor does a composite: the accumulator follows its values
through Transpose, Reshape, Pad, Slice and the like, a bias's Add and a Mul by a constant.

An op on stored integers, such as QLinearConv, builds a `Requantisation` from its sums:

    pending = Requantisation.of(sums, x_scale * w_scale, y_scale, y_zero_point, dtype)
    pending.value()             # the body's result, ties to even
    pending.accepted(radius)    # the error rule's Bound; the sums may be off by `radius`

It is declared `stored=True`, and its `accumulate=` hook returns that `Requantisation` for a call, so that a
golden can name a rule and diagnosis can try each.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from vxcheck.bounds.spread import QUANTISED_BIAS
from vxcheck.errors import InputError
from vxcheck.ir.accumulator import Accumulator
from vxcheck.ir.call import Call
from vxcheck.ir.value import Bound, Value
from vxcheck.reference.accumulate import accumulator_of
from vxcheck.tensor import tiles
from vxcheck.tensor.dtypes import FLOAT32, Array, DType
from vxcheck.tensor.quant import REAL_RULES, ROUNDINGS, Quant, saturate
from vxcheck.tensor.requantise import (
    SUM_RULES,
    TFLITE_RULES,
    Multiplier,
    rescale,
    rescale_sum,
    rndnu16,
    short_factors,
    shortened,
)
from vxcheck.tensor.tensor import Tensor, TensorType

_SLACK = 4 * FLOAT32.unit
"""Kernels form the multiplier, convert the sum and multiply the two in float32."""
_SUM_SLACK = 2.0**-12
"""In steps of the coarser input: what the 20-bit multipliers of an addition lose on operands of 9 bits."""
_BLOCK = 15000
_FAR = 2.0**70
"""Beyond every integer type, and finite."""


class Requantisation(NamedTuple):
    """Real values on their way to an integer type. The arrays are float64 and broadcast against `real`."""

    real: Array
    accumulator: Accumulator | None
    scale: Array
    zero: Array
    dtype: DType

    @staticmethod
    def of(sums: Array, scale: Array, y_scale: Array, y_zero_point: Array, dtype: DType) -> Requantisation:
        """For integer sums, each count of which is worth `scale`: the operands' scales multiplied in float64."""
        scale, y_scale, zero = (np.asarray(x, np.float64) for x in (scale, y_scale, y_zero_point))
        usable = (np.isfinite(scale) & (scale > 0)).all() and (np.isfinite(y_scale) & (y_scale > 0)).all()
        return Requantisation(np.asarray(sums * scale), Accumulator(scale) if usable else None, y_scale, zero, dtype)

    def refusal(self, rule: str) -> str:
        """Why `rule` has no meaning here; empty if it has one."""
        if rule in REAL_RULES:
            return ""
        if self.accumulator is None:
            return "it has no integer accumulator with one scale"
        if self.accumulator.terms and rule not in SUM_RULES:
            return "no kernel adds that way"
        return "" if self.accumulator.clamp else self.accumulator.flaw

    def value(self, rule: str | None = None) -> Array:
        """The stored integers, in `dtype.wide`. Without a rule, the real values are rounded with ties to even."""
        if rule:
            return self._store(self._round(self.real, rule))
        stored = np.empty(self.real.shape, self.dtype.wide)
        for index, (real, scale, zero) in _blocks(self.real, self.scale, self.zero):
            stored[index] = saturate(np.rint(_steps(real, scale)) + zero, self.dtype)
        return stored

    def accepted(self, radius: Array | float = 0.0) -> Bound:
        """What any real kernel's rule gives, for sums that are off by at most `radius` counts."""
        if not np.any(radius):
            return self.limits(self.real, self.real, False)
        assert self.accumulator is not None
        reach = radius * self.accumulator.scale
        return self.limits(self.real - reach, self.real + reach, True)

    def limits(self, low: Array, high: Array, carried: bool, rule: str | None = None) -> Bound:
        """The stored integers that a kernel may give, where a float one has a result from `low` to `high`.

        Unless the operands have `carried` an error into those limits, none is more than a step from `value()`.
        """
        if rule:
            low, high = (self._store(self._round(end, rule, end is not self.real)) for end in (low, high))
            return Bound(low, high)
        found, dtype = self.accumulator, self.dtype
        reach = 0.5 + _SUM_SLACK * found.scale / self.scale if found and found.terms else np.asarray(0.5)
        with np.errstate(all="ignore"):
            rules = _FixedPoint.of(found, self._multiplier(found)) if found and not found.terms else ()
            ends = np.empty(self.real.shape, dtype.wide), np.empty(self.real.shape, dtype.wide)
            for index, (real, *parts, zero) in _blocks(self.real, low, high, self.scale, reach, *rules, self.zero):
                for end, steps in zip(ends, _span(dtype, carried, real, *parts)):
                    end[index] = saturate(steps + zero, dtype)
        return Bound(*ends)

    def dequantise(self, stored: Array) -> Array:
        real = np.asarray(stored - self.zero)
        real *= self.scale
        return real

    def _store(self, steps: Array) -> Array:
        return saturate(steps + self.zero, self.dtype)

    def _multiplier(self, accumulator: Accumulator) -> Multiplier:
        return Multiplier(accumulator.scale, self.scale, accumulator.divisor)

    def _clamped(self, steps: Array, real: Array, low: float, high: float) -> Array:
        least, most = (REAL_RULES["half_away"](_steps(np.asarray(end), self.scale)) for end in (low, high))
        return np.where(real <= low, least, np.where(real >= high, most, np.clip(steps, least, most)))

    def _round(self, real: Array, rule: str, moved: bool = False) -> Array:
        found = self.accumulator
        if rule in REAL_RULES and (found is None or found.flaw or found.terms):
            return REAL_RULES[rule](_steps(real, self.scale))
        assert found is not None
        if found.pooled and rule in TFLITE_RULES and (found.scale == self.scale).all():
            # TFLite's pool rounds the mean of the stored values, so its ties go away from 0, not from the zero point.
            stored = found.counts(np.nan_to_num(real)) / found.divisor + self.zero
            steps = REAL_RULES["half_away"](stored) - self.zero
            return steps if found.clamp is None else self._clamped(steps, real, *found.clamp)
        if not found.terms:
            steps = rescale(found.counts(np.nan_to_num(real)), self._multiplier(found), rule, found.wide)
            return steps if found.clamp is None or rule in REAL_RULES else self._clamped(steps, real, *found.clamp)
        steps = rescale_sum(found.terms, self.scale, rule, found.bits)
        if not moved:
            return steps
        # Which terms another kernel holds is not known, only how far their sum has moved.
        change = _steps(real - self.real, self.scale)
        change = np.where(np.abs(change) < _SUM_SLACK * found.scale / self.scale, 0, change)
        return steps + np.sign(change) * np.ceil(np.abs(change))


def _steps(real: Array, scale: Array) -> Array:
    steps = np.asarray(real / scale)
    return steps if math.isfinite(steps.sum()) else np.nan_to_num(steps, nan=0.0, posinf=_FAR, neginf=-_FAR)


def _blocks(first: Array, *others: Array) -> Iterator[tuple[Any, Sequence[Array]]]:
    """Pieces of `first`, and of what broadcasts against it, whose temporaries stay in the cache."""
    shape = first.shape
    if first.size <= _BLOCK:
        yield ..., (first, *others)
        return
    arrays = [x.reshape(()) if x.size == 1 else np.broadcast_to(x, shape) for x in map(np.asarray, (first, *others))]
    for index in tiles.boxes(shape, _BLOCK):
        yield index, [x[index] if x.ndim else x for x in arrays]


class _FixedPoint(NamedTuple):
    """The rules that round twice or shorten the multiplier. The others differ from float32 only at ties."""

    per_unit: Array
    """Accumulator counts for each real unit."""
    multiplier: Array
    early: Array
    """Rounding twice moves the point at which a result goes up by half a unit of the first rounding."""
    slack: Array
    """The relative difference between the multipliers that kernels form."""
    power: Array
    fraction: Array
    wide: Array
    """The 16-bit multiplier of a 64-bit accumulator; NaN if no kernel has one."""

    @staticmethod
    def of(found: Accumulator, multiplier: Multiplier) -> _FixedPoint:
        double, single, (m, e) = multiplier.double, multiplier.single, multiplier.fixed()
        early = np.where(e < 0, np.ldexp(0.5, e), 0.0)
        slack = np.where((double == single) & (found.divisor == 1), 0.0, _SLACK)
        wide = np.ldexp(shortened(m), e - 15) if found.bits > 8 or found.wide else np.asarray(np.nan)
        # A kernel may round a bias or a limit to whole counts, but not where one count is a step or more.
        per_unit = np.where(bool(found.flaw) & (double >= 1), np.nan, found.divisor / found.scale)
        return _FixedPoint(per_unit, double, early, slack, *short_factors(single), wide)

    def span(self, real: Array, dtype: DType) -> tuple[Array, Array]:
        counts = np.rint(real * self.per_unit)
        steps = counts * self.multiplier
        slack = np.abs(steps) * self.slack
        steps += 0.5
        least, most = np.floor(steps - slack - self.early * (counts < 0)), np.floor(steps + slack + self.early)
        others = [rndnu16(counts, self.power, self.fraction)]
        if not math.isnan(self.wide.flat[0] if self.wide.size else math.nan):
            others.append(np.floor(counts * self.wide + 0.5))
        for other in others:
            if dtype.bits > 8:
                # 16-bit multipliers are meant for narrow outputs, so they count only near the exact result.
                other = np.where(np.abs(other - steps + 0.5) <= 1.5, other, np.nan)
            least, most = np.fmin(least, other), np.fmax(most, other)
        return least, most


def _span(
    dtype: DType, carried: bool, real: Array, low: Array, high: Array, scale: Array, reach: Array, *parts: Array
) -> tuple[Array, Array]:
    """The least and the most steps that a kernel may give."""
    steps = _steps(real, scale)
    nearest = np.rint(steps)
    reach = np.abs(steps) * _SLACK + reach
    least, most = np.ceil(_steps(low, scale) - reach), np.floor(_steps(high, scale) + reach)
    if parts:
        rules = _FixedPoint(*parts)
        lowest, highest = rules.span(low if carried else real, dtype)
        least, most = np.fmin(least, lowest), np.fmax(most, rules.span(high, dtype)[1] if carried else highest)
    least, most = np.minimum(least, nearest), np.maximum(most, nearest)
    if carried:
        return least, most
    # Kernels do not take 32-bit integers through float32, so a result that is a whole step must be exact.
    leeway = steps != nearest if dtype.bits > 16 else 1
    return np.maximum(least, nearest - leeway), np.minimum(most, nearest + leeway)


def pending(value: Value, dtype: DType, quant: Quant) -> Requantisation:
    """An op's real result, about to be quantised."""
    real = value.data.astype(np.float64, copy=False)
    found = accumulator_of(value)
    if found is None and value.dtype.is_integer:
        found = Accumulator(np.ones(()), bits=value.dtype.bits)
    return Requantisation(real, found, *quant.broadcast(real.shape), dtype)


def check_rule(op: str, result: Requantisation, rule: str) -> None:
    if reason := result.refusal(rule):
        usable = ", ".join(other for other in ROUNDINGS if not result.refusal(other))
        raise InputError(f"rounding '{rule}' has no meaning for this {op}: {reason}; use one of {usable}")


def own_requantisation(call: Call) -> Requantisation | None:
    """The requantisation of an op that has its scales as operands."""
    if not (call.op.stored and call.op.accumulate and call.dtype.is_integer):
        return None
    result: Requantisation | None = call.op.accumulate(call)
    return result


def by_named_rule(call: Call, value: Value, rule: str) -> Value:
    """The result of an op on stored values, whose golden names a rule."""
    result = own_requantisation(call)
    if result is None or value.data is not call.result:
        raise InputError(f"rounding '{rule}' has no meaning for this output of {call.op.name}; remove it")
    check_rule(call.op.name, result, rule)
    carried = any(map(carries, call.operands))
    return Value(result.value(rule), value.dtype, value.bound if carried else None, value.undefined)


def carries(value: Value | None) -> bool:
    """Whether a correct kernel may have been given other values for an operand."""
    if value is None or not value.quantised:
        return value is not None and value.bound is not None
    return value.steps is not None and (bool(value.steps.also) or bool((value.steps.low != value.steps.high).any()))


def is_bit_exact(call: Call) -> bool:
    """Whether each result names its rule and has only one right value, so that no bound is needed."""
    return all(t and t.quant and t.quant.rounding for t in call.declared) and not any(map(carries, call.operands))


def quantise(call: Call, value: Value, dtype: DType, quant: Quant, bounds: bool) -> Value:
    """`value`, a result of `call`, as a quantised tensor with the steps that a correct kernel may give."""
    result, rule = pending(value, dtype, quant), quant.rounding
    if rule:
        check_rule(call.op.name, result, rule)
    stored = result.value(rule)
    data = result.dequantise(stored)
    out = Value(data, FLOAT32, Bound(data, data), value.undefined, Tensor(dtype.store(stored), quant))
    carried = bounds and any(map(carries, call.operands))
    if bounds and (carried or not rule):
        out.steps = _accepted(result, value.bound, carried, rule)
        if value.bound and not carried and result.accumulator is None:
            others = _across_jumps(call, result, value.bound) + _from_rounded(call, value, result)
            out.steps = out.steps._replace(also=out.steps.also + others)
        low, high = out.steps.hull()
        out.bound = Bound(result.dequantise(low), result.dequantise(high))
    return out


def from_kernel(declared: TensorType | None, stored: Array, value: Value) -> Value:
    """What an op's integer kernel gives, in the place of the real result `value`."""
    declared = declared or value.type
    own = Value.of(Tensor(declared.dtype.store(stored), declared.quant))
    own.undefined = value.undefined
    return own


def with_kernel_result(value: Value, stored: Array) -> Value:
    """`value`, where what its op's integer kernel gives is accepted too, and anything between the two."""
    own = from_kernel(value.type, stored, value)
    if value.copies and np.mean(stored != value.tensor().data) > QUANTISED_BIAS:
        # A coarse table's errors are not those of a rounding.
        value.copies = None
    if value.steps:
        value.steps = _reaching(value.steps, np.asarray(stored, value.type.dtype.wide))
    if value.bound or not value.quantised:
        value.bound = _reaching(value.bound or Bound(value.data, value.data), own.data)
    return value


def _reaching(bound: Bound, x: Array) -> Bound:
    return Bound(np.minimum(bound.low, x), np.maximum(bound.high, x), bound.also)


def _across_jumps(call: Call, result: Requantisation, bound: Bound) -> tuple[tuple[Array, Array], ...]:
    """The other side of a jump, such as Floor's, that an operand crosses when it is dequantised to float32.

    Rounding errors reach both ways, so a limit that is far on one side only is such a jump.
    """
    below, above = result.real - bound.low, bound.high - result.real
    jumps = (np.maximum(below, above) > result.scale) & (np.minimum(below, above) < result.scale / 1024)
    if not jumps.any() or _dequantises_exactly(call):
        return ()
    other = np.where(jumps, np.where(below > above, bound.low, bound.high), result.real)
    return (result._replace(real=other).limits(other, other, False)[:2],)


def _from_rounded(call: Call, value: Value, result: Requantisation) -> tuple[tuple[Array, Array], ...]:
    """The result for operands that are dequantised to float32, as ONNX has it, where that is over a step away.

    It is near a pole, or at the edge of the op's domain, where only one of the two results is NaN.
    """
    assert value.bound
    position = next((i for i, each in enumerate(call.results) if each is value.data), None)
    steep = ~(value.bound.high - value.bound.low <= result.scale) | np.isnan(result.real)
    if call.op.error is None or position is None or not steep.any() or _dequantises_exactly(call):
        return ()
    other = call.rerun([v and (FLOAT32.round(v.data) if v.quantised else v.data) for v in call.operands])[position]
    if other.shape != value.shape:
        return ()
    other = np.where(steep, other, result.real)
    return (result._replace(real=other).limits(other, other, False)[:2],)


def _dequantises_exactly(call: Call) -> bool:
    return all((FLOAT32.round(v.data) == v.data).all() for v in call.operands if v and v.quantised)


def _accepted(result: Requantisation, bound: Bound | None, carried: bool, rule: str | None) -> Bound:
    if bound is None:
        return result.limits(result.real, result.real, False, rule)
    low, high, _ = result.limits(bound.low, bound.high, carried, rule)
    if (is_open := np.asarray(bound.low == -np.inf)).any():
        # An element for which the op accepts any value keeps that bound.
        is_open = is_open & (bound.high == np.inf)
        ends = np.array([result.dtype.min, result.dtype.max], result.dtype.wide)
        low, high = np.where(is_open, ends[0], low), np.where(is_open, ends[1], high)
    # An alternative, such as the other pixel at a tie, is quantised in its own right.
    others = (
        result._replace(real=np.asarray(a / 2 + b / 2), accumulator=None).limits(a, b, carried)[:2]
        for a, b in bound.also
    )
    return Bound(low, high, tuple(others))
