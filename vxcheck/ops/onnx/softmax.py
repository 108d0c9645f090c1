"""Softmax and its relatives. Before opset 13 they work on all the axes from `axis` on, as one."""

from __future__ import annotations

import math
from functools import partial

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from vxcheck.bounds import drift, noise
from vxcheck.bounds.rules import (
    EXP_REACH,
    EXP_ROUNDINGS,
    hull,
    narrow,
    narrow_noise,
    opened,
    rerounded,
    together,
    ulps,
    widen,
    working,
)
from vxcheck.bounds.sums import least_summed, merely_rounded, sum_noise, summed
from vxcheck.ir.call import Call, Loss, Noise
from vxcheck.ir.declare import FRACTION, op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.signature import Axis, Float
from vxcheck.ir.split import across
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound
from vxcheck.reference.integer_kernel import borrowed
from vxcheck.tensor.dtypes import FLOAT32, Array
from vxcheck.tensor.tensor import Tensor

Axes = tuple[int, ...]


def _from(axis: int, rank: int) -> Axes:
    return tuple(range(normalize_axis_index(axis, rank), rank))


def _axes(call: Call) -> Axes:
    axes = _from(call.attrs["axis"], call.operand(0).ndim)
    return axes if call.op.since < 13 else axes[:1]


def _shifted(x: Array, axes: Axes) -> Array:
    return x - x.max(axes, keepdims=True, initial=-np.inf)


def _softmax(x: Array, axes: Axes) -> Array:
    y = _shifted(x, axes)
    np.exp(y, out=y)
    y *= 1 / y.sum(axes, keepdims=True)
    return y


def _log_softmax(x: Array, axes: Axes) -> Array:
    y = _shifted(x, axes)
    terms = np.exp(y)
    total = terms.sum(axes, keepdims=True)
    if (total < 1 + 1e-6).any():
        # Beside the maximum's own 1, the sum would lose the small terms that are the whole answer.
        top = y == 0
        return y - np.log1p(np.where(top, 0.0, terms).sum(axes, keepdims=True) + (top.sum(axes, keepdims=True) - 1))
    y -= np.log(total)
    return y


def _joined(x: Array, axes: Axes) -> Array:
    """`x` with neighbouring axes as one, in the place of the first."""
    return x if len(axes) == 1 else x.reshape(*x.shape[: axes[0]], -1)


def _hardmax(x: Array, axes: Axes) -> Array:
    if not x.size:
        return x
    rows = _joined(x, axes)
    y = np.zeros(rows.shape, x.dtype)
    np.put_along_axis(y, rows.argmax(axes[0], keepdims=True), 1.0, axes[0])
    return y.reshape(x.shape)


def exponential_sum_error(call: Call, shifted: Array, axes: Axes) -> Array:
    """The relative error of the sum of exp(`shifted`), whose largest term is 1, with `axes` kept."""
    unit = working(call).unit
    terms = np.exp(shifted)
    total = terms.sum(axes, keepdims=True)
    relative = summed(call, terms, axes) / total
    own = unit * np.where(terms > 0, terms * (2 - 2 * shifted), 0).sum(axes, keepdims=True)
    own += unit * _rescalings(shifted, terms, axes)
    if len(axes) == 1 and shifted.shape[axes[0]] > drift.LONG:
        # An online kernel takes its terms from the maximum so far, so they drift in their own way.
        online = np.exp(shifted - np.maximum.accumulate(shifted, axes[0]))
        relative = np.fmax(relative, summed(call, online, axes) / online.sum(axes, keepdims=True))
    return relative + own / total


def _rescalings(shifted: Array, terms: Array, axes: Axes) -> Array | float:
    """The partial sums that an online kernel rescales, at each new maximum. On a ramp it always errs the same way."""
    if len(axes) != 1 or shifted.shape[axes[0]] <= drift.SHORT:
        return 0.0
    rises = np.diff(np.maximum.accumulate(shifted, axes[0]), axis=axes[0], prepend=0) > 0
    return np.asarray((np.cumsum(terms, axes[0]) * rises).sum(axes, keepdims=True))


def _log_limits(call: Call, axes: Axes) -> tuple[Array, Array]:
    """The limits of the log of softmax: each element at one end of its span, and all the others at the other."""
    x = call.inputs[0]
    top = x.max(axes, keepdims=True)
    ends = [end - top for end in call.operand(0).span()]
    limits = []
    for own, others in (ends, ends[::-1]):
        peak = others.max(axes, keepdims=True)
        terms = np.exp(others - peak)
        rest = np.log(np.maximum(terms.sum(axes, keepdims=True) - terms, 0)) + peak
        limits.append(-np.logaddexp(0, rest - own))
    broken = np.isnan(call.result)
    low, high = (np.where(np.isnan(end) & ~broken, far, end) for end, far in zip(limits, (-np.inf, 0)))
    return low, high


def _softmax_error(call: Call) -> Loss:
    """A relative error: the summation bound of the divisor, and two roundings of each exponent x - max."""
    if not call.result.size:
        return None
    axes, y = _axes(call), call.result
    shifted = _shifted(call.inputs[0], axes)
    relative = exponential_sum_error(call, shifted, axes) + working(call).unit * (
        EXP_ROUNDINGS - 2 * np.maximum(shifted, -EXP_REACH)
    )
    loss = y * relative + _least_exponential(call)
    if call.dtype.bits < 32:
        # A narrow kernel may store the exponentials before it divides them.
        loss += rerounded(call, np.exp(shifted)) * y.max(axes, keepdims=True)
    carried = hull([np.exp(end) for end in _log_limits(call, axes)]) if call.inexact else None
    return _without_answer(call, widen(carried, loss), axes)


def _divisor_floor(call: Call) -> float:
    """The least that `exponential_sum_error` can be."""
    count = math.prod(call.result.shape[axis] for axis in _axes(call))
    return float(least_summed(call, 1.0, count, 1.0)) + 2 * working(call).unit


def _softmax_floor(call: Call) -> Array:
    return call.result * (_divisor_floor(call) + EXP_ROUNDINGS * working(call).unit)


def _log_softmax_floor(call: Call) -> Array:
    return _divisor_floor(call) - 2 * working(call).unit * call.result


def _softmax_noise(call: Call) -> Noise:
    """Each row shares the error of its divisor. An exponential's own grows with its argument."""
    axes, y, unit = _axes(call), call.result, working(call).unit
    shifted = _shifted(call.inputs[0], axes)
    terms, depth = np.exp(shifted), np.minimum(-shifted, EXP_REACH)
    total = terms.sum(axes, keepdims=True)
    size, shared = sum_noise(call, terms, axes)
    own = unit * np.hypot(noise.FUNCTION, depth * noise.RELATIVE * 2)
    # The divisor takes in the errors of its terms too, and a rounded reciprocal.
    of_row = np.hypot(size / total, np.sqrt(np.square(y * own).sum(axes, keepdims=True) + (noise.RELATIVE * unit) ** 2))
    shared = shared / total + unit * (
        noise.FUNCTION_BIAS + depth * noise.RELATIVE + _rescalings(shifted, terms, axes) / total / 2
    )
    found = Noise(
        [(y * of_row, total), (y * own + _least_exponential(call), shifted)], y * shared + _least_exponential(call)
    )
    return together(found, narrow_noise(call, terms, 1 / total))


def _least_exponential(call: Call) -> float:
    """Kernels clamp or flush exponentials near the least normal number."""
    return 2 * FLOAT32.tiny * (call.dtype.bits < 64)


def _log_softmax_error(call: Call) -> Loss:
    """The summation bound of the divisor, as an absolute error, and a rounding each of the maximum and the result."""
    if not call.result.size:
        return None
    x, axes = call.inputs[0], _axes(call)
    top = x.max(axes, keepdims=True)
    logarithm = call.result.max(axes, keepdims=True)
    loss = exponential_sum_error(call, x - top, axes) + ulps(call, 2) + ulps(call, 2, logarithm)
    # A narrow kernel may round the sum and its logarithm.
    loss += narrow(call) + narrow(call, logarithm) + narrow(call, np.ones(()))
    carried = Bound(*_log_limits(call, axes)) if call.inexact else None
    return _without_answer(call, widen(carried, loss), axes)


def _without_answer(call: Call, loss: Loss, axes: Axes) -> Loss:
    """Accept any value in the slices that hold +inf or only -inf, where the formula is inf / inf or 0 / 0."""
    return opened(call, loss, np.isinf(call.inputs[0].max(axes, keepdims=True)))


def _hardmax_error(call: Call) -> Loss:
    """Exact, but any element that may be the largest of inexact ones may be the 1. A slice with NaN is open."""
    if not call.result.size:
        return None
    x, axes = call.inputs[0], _axes(call)
    unsure = np.isnan(x).any(axes, keepdims=True)
    if merely_rounded(call, 0):
        unsure = unsure | (_hardmax(FLOAT32.round(x), axes) != call.result)
    elif call.inexact:
        low, high = call.operand(0).span()
        rivals = high >= low.max(axes, keepdims=True)
        contested = (rivals.sum(axes, keepdims=True) > 1) & (rivals & (low < high)).any(axes, keepdims=True)
        unsure = unsure | (rivals & contested)
    return Bound(np.where(unsure, 0.0, call.result), np.where(unsure, 1.0, call.result)) if unsure.any() else None


def _draw(d: Draw) -> Sample:
    dtype, shape = d.dtype(), d.shape(1, empty=True)
    low, high = d.choice([(None, None), (-30, 30), (90, 100), (-110, -100)])
    x = d.tensor(shape, dtype, low, high)
    if dtype.has_inf and d.flag(0.15):
        # As an attention mask leaves them.
        x = Tensor(np.where(d.tensor(shape, dtype).data > 0, dtype.store(np.array(-np.inf)), x.data))
    has_default = len(shape) > 1 or d.op.since >= 13
    return Sample([x], {"axis": None if has_default and d.flag(0.3) else d.axis(len(shape))})


family = partial(op, draw=_draw, outputs="output", split=lambda call: across(call, _axes(call)))


@family(
    error=_softmax_error,
    noise=_softmax_noise,
    floor=_softmax_floor,
    range=FRACTION,
    since=13,
    traits=Trait.SUMS,
    integer_kernel=borrowed("tflite.SOFTMAX", last="axis"),
)
def Softmax(input: Float, *, axis: Axis = -1) -> Array:
    """exp(x) over its sum along the axis."""
    return _softmax(input, _from(axis, input.ndim)[:1])


@family(error=_softmax_error, noise=_softmax_noise, floor=_softmax_floor, range=FRACTION, traits=Trait.SUMS)
def Softmax_1(input: Float, *, axis: Axis = 1) -> Array:
    """exp(x) over its sum along all the axes from `axis` on."""
    return _softmax(input, _from(axis, input.ndim))


@family(
    error=_log_softmax_error,
    floor=_log_softmax_floor,
    range=(-np.inf, 0.0),
    since=13,
    traits=Trait.SUMS,
    integer_kernel=borrowed("tflite.LOG_SOFTMAX", last="axis"),
)
def LogSoftmax(input: Float, *, axis: Axis = -1) -> Array:
    """The logarithm of Softmax, without its underflow."""
    return _log_softmax(input, _from(axis, input.ndim)[:1])


@family(error=_log_softmax_error, floor=_log_softmax_floor, range=(-np.inf, 0.0), traits=Trait.SUMS)
def LogSoftmax_1(input: Float, *, axis: Axis = 1) -> Array:
    """The logarithm of Softmax along all the axes from `axis` on."""
    return _log_softmax(input, _from(axis, input.ndim))


@family(error=_hardmax_error, traits=Trait.JUMPS, since=13)
def Hardmax(input: Float, *, axis: Axis = -1) -> Array:
    """1 at the first maximum along the axis, else 0."""
    return _hardmax(input, _from(axis, input.ndim)[:1])


@family(error=_hardmax_error, traits=Trait.JUMPS)
def Hardmax_1(input: Float, *, axis: Axis = 1) -> Array:
    """1 at the first maximum along all the axes from `axis` on, else 0."""
    return _hardmax(input, _from(axis, input.ndim))
