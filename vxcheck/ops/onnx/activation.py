"""Activations that work element by element."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from vxcheck.bounds.intervals import function_noise
from vxcheck.bounds.rules import (
    EXP_ARGUMENT,
    EXP_REACH,
    EXP_ROUNDINGS,
    exact,
    first,
    narrow,
    one_rounding,
    opened,
    pointwise,
    ulps,
    widen,
    working,
)
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss, Noise
from vxcheck.ir.declare import FRACTION, POSITIVE, UNIT, op
from vxcheck.ir.draw import Draw, Drawer, Sample, elementwise
from vxcheck.ir.signature import Float, Numeric
from vxcheck.ir.split import by_element
from vxcheck.ir.traits import Trait
from vxcheck.ops.onnx.arithmetic import broadcast_to
from vxcheck.ops.onnx.unary import Signed, at, polynomial, ranged, unary_op
from vxcheck.reference import accumulate
from vxcheck.reference.integer_kernel import borrowed
from vxcheck.tensor.dtypes import FLOAT32, INT64, Array
from vxcheck.tensor.quant import saturate

Approximation = Literal["none", "tanh"]
_NORMAL_FLOOR = 6.5
"""Roundings of 1 by which (1 + erf) / 2 may be off, however small it is: half of erf's 12, and the sum's own."""
_GELU_LEAST = {"none": -0.7517915246935645, "tanh": -0.7524614220710163}
_SWISH_LEAST = -1.2784645427610738
_MISH_LEAST = -1.1924312145154952
_ALPHAS = (None, 0.5, 2.0, 0.1)
_ELU_FLOOR, _SOFTPLUS_FLOOR = 3, 4
"""Margins, in roundings of 1, for exp(x) - 1 and log(1 + exp(x)), which cancel near 1."""
_LINE_ROUNDINGS = 3
"""Of alpha * x + beta: the attributes', the product's and the sum's."""
_QUOTIENT_ROUNDINGS = 5
"""Of 1 / (1 + e): the sum's, and four for a division's 2 ULP."""
_FLUSHED_SIGMOID = 4
"""A margin, in least normal numbers, for a sigmoid whose steps flush to zero."""
_MISH_FLOOR, _MISH_ROUNDINGS = 2, 6
"""Margins for tanh(softplus(x)): roundings of 1, and roundings of its own value."""
_FLOAT32_CONSTANT = 0.25
"""Roundings of 1 that a gate loses to a float32 constant. HardSwish's 1/6 is off by 0.083, and |x| <= 3."""


def _scale(call: Call, name: str) -> float:
    return float(abs(call.attrs.get(name, 1.0)))


def _logistic(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


@op(error=exact, draw=elementwise(), since=6, lossless=True, traits=Trait.KEEPS_SCALE | Trait.CLAMPS)
def Relu(X: Signed) -> Array:
    """max(X, 0). NaN stays NaN."""
    return np.maximum(X, 0)


def _slope_loss(call: Call) -> Array:
    """The negative side is correctly rounded, or scaled by a slope rounded to the type; the other is exact."""
    return np.where(call.inputs[0] < 0, 2 * narrow(call), 0.0)


@unary_op(
    error=pointwise(_slope_loss, at(0)),
    draw=elementwise(alpha=(*_ALPHAS, -0.5)),
    since=6,
    accumulate=accumulate.leaky,
)
def LeakyRelu(X: Float, *, alpha: float = 0.01) -> Array:
    """alpha * X below zero, else X."""
    # Looking the factor up is faster than np.where, which mispredicts branches.
    return X * np.array([1, alpha]).take((X < 0).view(np.uint8))


def _draw_prelu(d: Draw) -> Sample:
    dtype, shape = d.dtype(), d.shape(empty=True)
    return Sample([d.tensor(shape, dtype, special=True), d.tensor(d.broadcastable(shape), dtype)])


@op(error=pointwise(one_rounding, at(0)), draw=_draw_prelu, since=7, split=by_element, accumulate=accumulate.leaky)
def PRelu(X: Numeric, slope: Numeric) -> Array:
    """slope * X below zero, else X. The slope broadcasts to X from the last axis."""
    broadcast_to("slope", slope, X.shape)
    return np.where(X < 0, slope * X, X)


def _threshold_error(call: Call) -> Loss:
    """Exact. A narrow kernel may round the threshold to its type."""
    alpha = call.attrs["alpha"]
    loss = first(at(alpha, np.nextafter(alpha, np.inf))(call))
    return _either_side(call, loss, call.inputs[0], alpha)


def _either_side(call: Call, loss: Loss, x: Array, threshold: float) -> Loss:
    """Accept any value where x equals the threshold only after rounding, and for NaN, which ONNX leaves undefined."""
    if not call.dtype.is_float:
        return loss
    rounded = call.dtype.round(np.asarray(threshold))
    return opened(call, loss, np.isnan(x) | ((x == rounded) & (rounded != threshold)))


@unary_op(error=_threshold_error, draw=elementwise(alpha=(*_ALPHAS, -1.0)), since=10, traits=Trait.JUMPS)
def ThresholdedRelu(X: Float, *, alpha: float = 1.0) -> Array:
    """X above alpha, else 0."""
    return np.where(alpha < X, X, 0.0)


def _shrink_error(call: Call) -> Loss:
    """Correctly rounded, with the bias perhaps rounded first. An integer that leaves its type's range is open."""
    x, lambd, bias = call.inputs[0], call.attrs["lambd"], call.attrs["bias"]
    beyond = np.nextafter(lambd, np.inf)
    loss = first(at(-beyond, -lambd, lambd, beyond)(call))
    if call.dtype.is_float:
        loss = widen(loss, np.where(np.abs(x) > lambd, np.abs(call.dtype.round(np.asarray(bias)) - bias), 0.0))
        return _either_side(call, loss, np.abs(x), lambd)
    real = Shrink(x.astype(np.float64), bias=bias, lambd=lambd)
    return opened(call, loss, (real < call.dtype.min) | (real > call.dtype.max))


@unary_op(
    error=_shrink_error,
    draw=elementwise(lambd=(None, 1.5, 2.0), bias=(None, 1.0, 1.5)),
    since=9,
    outputs="output",
    traits=Trait.JUMPS,
)
def Shrink(input: Numeric, *, bias: float = 0.0, lambd: float = 0.5) -> Array:
    """x + bias below -lambd, x - bias above lambd, else 0. Integers round toward zero."""
    below, above = input < -lambd, input > lambd
    if input.dtype.kind == "f":
        return np.where(below, input + bias, np.where(above, input - bias, 0.0))
    # The shift is worked out apart from the value, so that 64-bit integers stay exact.
    shift = np.where(below, bias, -bias)
    whole = np.where(input + shift < 0, np.ceil(shift), np.floor(shift))
    return np.where(below | above, input + saturate(whole, INT64).astype(input.dtype), 0)


def _elu_loss(call: Call) -> Array:
    """3 ULP, and below zero the rounding of an exponential from which 1 is then taken."""
    floor = _ELU_FLOOR * working(call).unit * _scale(call, "alpha") * _scale(call, "gamma")
    loss = ulps(call, 3) + 2 * narrow(call)
    return np.where(call.inputs[0] < 0, loss + floor, loss if "gamma" in call.attrs else 0.0)


elu_error = pointwise(_elu_loss, at(0))


@unary_op(error=elu_error, draw=elementwise(alpha=_ALPHAS), since=6)
def Elu(X: Float, *, alpha: float = 1.0) -> Array:
    """alpha * (exp(X) - 1) below zero, else X."""
    return np.where(X < 0, alpha * np.expm1(X), X)


@unary_op(error=elu_error, draw=elementwise(alpha=_ALPHAS, gamma=_ALPHAS), since=6)
def Selu(X: Float, *, alpha: float = 1.67326319217681884765625, gamma: float = 1.05070102214813232421875) -> Array:
    """gamma * Elu(X)."""
    return gamma * Elu(X, alpha=alpha)


@unary_op(error=elu_error, draw=elementwise(alpha=_ALPHAS), since=12)
def Celu(X: Float, *, alpha: float = 1.0) -> Array:
    """alpha * (exp(X / alpha) - 1) below zero, else X."""
    require(alpha != 0, "alpha cannot be zero")
    return np.maximum(X, 0) + alpha * np.expm1(np.minimum(X, 0) / alpha)


def _line_loss(call: Call, alpha: float, beta: float) -> Array:
    """What clip(alpha * x + beta, 0, 1) loses: nothing where it is surely clipped."""
    product = alpha * call.inputs[0]
    loss = _LINE_ROUNDINGS * working(call).unit * (np.abs(product) + abs(beta)) + 2 * narrow(call, product)
    return np.where(np.abs(product + beta - 0.5) - loss < 0.5, loss, 0.0)


def _hard_sigmoid_loss(call: Call) -> Array:
    """The roundings of alpha * x + beta; exact where that is clipped."""
    return _line_loss(call, call.attrs["alpha"], call.attrs["beta"])


@unary_op(
    error=pointwise(_hard_sigmoid_loss),
    draw=elementwise(alpha=_ALPHAS, beta=(None, 0.25, 0.6)),
    since=6,
    range=FRACTION,
)
def HardSigmoid(X: Float, *, alpha: float = 0.2, beta: float = 0.5) -> Array:
    """alpha * X + beta, limited to 0 to 1."""
    return np.clip(alpha * X + beta, 0, 1)


def _gated_error(call: Call, gate: Array | float, least: float) -> Loss:
    """For x times a gate that may be off by `gate`, perhaps times a second operand. Its minimum is at `least`."""
    x, *others = call.inputs
    loss = np.abs(x) * gate
    for other in others:
        # The activation may be rounded, or flushed to zero, before the product.
        activation = call.rerun([x, np.ones_like(other)])[0]
        loss = (loss + narrow(call, activation) + working(call).tiny * (call.dtype.emin < -100)) * np.abs(other)
    limits = widen(first(at(least)(call)), loss + ulps(call, 3) + narrow(call))
    # At an infinity the formula gives NaN where its limit is a number, and kernels give either.
    return opened(call, limits, np.isinf(x) & np.isnan(call.result))


def _hard_swish_error(call: Call) -> Loss:
    """3 ULP, and x times the roundings of x / 6 + 0.5."""
    # ONNX's function body has 1/6 in float32, whatever the type.
    gate = _line_loss(call, 1 / 6, 0.5) + (np.abs(call.inputs[0]) <= 3) * FLOAT32.unit * _FLOAT32_CONSTANT
    return _gated_error(call, gate, -1.5)


@unary_op(error=_hard_swish_error, draw=elementwise(), since=14, integer_kernel=borrowed("tflite.HARD_SWISH"))
def HardSwish(X: Float) -> Array:
    """X times (X / 6 + 0.5, limited to 0 to 1)."""
    return X * np.clip(X / 6 + 0.5, 0, 1)


def _logistic_loss(call: Call, x: Array, value: Array) -> Array:
    """The exponential's error, scaled by its share of the divisor; the sum's rounding; and a division's 2 ULP."""
    work = working(call)
    exponential = EXP_ROUNDINGS + EXP_ARGUMENT * np.minimum(np.abs(x), EXP_REACH)
    relative = work.unit * (exponential * (1 - value) + _QUOTIENT_ROUNDINGS)
    # Where exp(-x) overflows, the quotient is zero.
    return np.asarray(
        value * relative + _FLUSHED_SIGMOID * work.tiny * (work.bits >= 32) + (x < -math.log(work.max)) * value
    )


def _sigmoid_loss(call: Call) -> Array:
    """What exp, a sum and a division lose, relative to the result. A polynomial's floor is a profile's `abs`."""
    return _logistic_loss(call, call.inputs[0], call.result) + narrow(call)


@unary_op(
    error=pointwise(_sigmoid_loss, exact),
    noise=function_noise(),
    draw=ranged(-20, 20),
    since=6,
    range=FRACTION,
    integer_kernel=borrowed("tflite.LOGISTIC"),
)
def Sigmoid(X: Float) -> Array:
    """1 / (1 + exp(-X))."""
    return _logistic(X)


@unary_op(
    error=pointwise(polynomial, exact),
    noise=function_noise(),
    draw=elementwise(),
    since=6,
    outputs="output",
    range=UNIT,
    integer_kernel=borrowed("tflite.TANH"),
)
def Tanh(input: Float) -> Array:
    """The hyperbolic tangent."""
    return np.tanh(input)


def _softplus_loss(call: Call) -> Array:
    """4 ULP, and the rounding of 1 + exp(x)."""
    return ulps(call, 4) + _SOFTPLUS_FLOOR * working(call).unit + narrow(call)


@unary_op(error=pointwise(_softplus_loss, exact), noise=function_noise(), draw=ranged(-30, 30), range=POSITIVE)
def Softplus(X: Float) -> Array:
    """log(1 + exp(X)), without overflow."""
    return np.maximum(X, 0) + np.log1p(np.exp(-np.abs(X)))


def _softsign_error(call: Call) -> Loss:
    """3 ULP; a narrow kernel may round the divisor. At an infinity the formula gives NaN and its limit 1: open."""
    return opened(call, widen(first(exact(call)), ulps(call, 3) + 2 * narrow(call)), np.isinf(call.inputs[0]))


@unary_op(error=_softsign_error, draw=elementwise(), outputs="output", range=UNIT)
def Softsign(input: Float) -> Array:
    """x / (1 + |x|)."""
    return input / (1 + np.abs(input))


def _mish_error(call: Call) -> Loss:
    """3 ULP, and x times the absolute error of the gate."""
    gate = np.tanh(Softplus(call.inputs[0]))
    return _gated_error(
        call, (_MISH_FLOOR + _MISH_ROUNDINGS * gate) * working(call).unit + 2 * narrow(call, gate), _MISH_LEAST
    )


@unary_op(error=_mish_error, draw=ranged(-20, 20), since=18)
def Mish(X: Float) -> Array:
    """X * tanh(log(1 + exp(X)))."""
    return X * np.tanh(Softplus(X))


def _swish_error(call: Call) -> Loss:
    """3 ULP, and x times the error of a sigmoid."""
    alpha = call.attrs["alpha"]
    scaled = alpha * call.inputs[0]
    value = _logistic(scaled)
    gate = _logistic_loss(call, scaled * (1 if alpha == 1 else 2), value) + narrow(call, value)
    gate = gate + (alpha != 1) * 2 * narrow(call, scaled) * value * (1 - value)
    gate = gate + (call.arithmetic_of("Sigmoid").abs or 0)
    return _gated_error(call, gate, _SWISH_LEAST / (alpha or 1))


def _draw_gated(**attrs: tuple[object, ...]) -> Drawer:
    def draw(d: Draw) -> Sample:
        (gate,), stated, *_ = elementwise(1, None, None, **attrs)(d)
        assert gate is not None
        return Sample([gate, d.tensor(gate.shape, gate.dtype)], stated)

    return draw


def _same_shape(a: Array, b: Array) -> None:
    require(a.shape == b.shape, f"A and B must have one shape, not {list(a.shape)} and {list(b.shape)}")


def _swish_noise(call: Call) -> Noise | None:
    """Another alpha may itself be rounded, which is a bias."""
    return function_noise(lambda call: _logistic(call.inputs[0]))(call) if call.attrs["alpha"] == 1 else None


@unary_op(error=_swish_error, noise=_swish_noise, draw=elementwise(alpha=(*_ALPHAS, 1.702)), since=24)
def Swish(X: Float, *, alpha: float = 1.0) -> Array:
    """X * Sigmoid(alpha * X)."""
    return X * _logistic(alpha * X)


@op(error=_swish_error, draw=_draw_gated(alpha=(*_ALPHAS, 1.702)), since=28, split=by_element)
def SwiGLU(A: Float, B: Float, *, alpha: float = 1.0) -> Array:
    """Swish(A) * B."""
    _same_shape(A, B)
    return Swish(A, alpha=alpha) * B


def _gelu_error(call: Call) -> Loss:
    """3 ULP, and x times the absolute error of 1 + erf or 1 + tanh, which cancel below zero."""
    approximate = call.attrs["approximate"]
    # ONNX's function body has float32 constants, whatever the type.
    gate = _NORMAL_FLOOR * working(call).unit + (approximate == "tanh") * FLOAT32.unit * _FLOAT32_CONSTANT
    return _gated_error(call, gate, _GELU_LEAST[approximate])


@unary_op(
    error=_gelu_error,
    noise=function_noise(),
    draw=elementwise(approximate=(None, "tanh", "none")),
    since=20,
    integer_kernel=borrowed("tflite.GELU", lambda call: {"approximate": call.attrs["approximate"] == "tanh"}),
)
def Gelu(X: Float, *, approximate: Approximation = "none") -> Array:
    """X times the normal distribution function at X, or times its approximation by tanh."""
    if approximate == "none":
        from scipy.special import ndtr

        return X * ndtr(X)
    # (1 + tanh(z)) / 2 is the sigmoid of 2z, which does not cancel.
    root = math.sqrt(8 / math.pi)
    return X * _logistic(X * (root + 0.044715 * root * X * X))


@op(error=_gelu_error, draw=_draw_gated(approximate=(None, "tanh", "none")), since=29, split=by_element)
def GeGLU(A: Float, B: Float, *, approximate: Approximation = "none") -> Array:
    """Gelu(A) * B."""
    _same_shape(A, B)
    return Gelu(A, approximate=approximate) * B
