"""Normalisations by the length of a vector, or of a window of channels."""

from __future__ import annotations

from typing import Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from vxcheck.bounds.rules import narrow, opened, ulps, working
from vxcheck.bounds.sums import summation, summed
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.signature import Axis, Float
from vxcheck.ir.split import along_axis, by_item
from vxcheck.ir.traits import Trait
from vxcheck.tensor.dtypes import Array

_SLIDING_ROUNDINGS, _POWER_ROUNDINGS = 3, 6
"""Margins for LRN: for a window that slides by adding and subtracting, and for the power and the division."""


def _length(x: Array, axis: int, p: int) -> Array:
    return np.abs(x).sum(axis, keepdims=True) if p == 1 else np.sqrt(np.square(x).sum(axis, keepdims=True))


def _lp_error(call: Call) -> Loss:
    """The summation bound of the length, as a relative error, and 2 ULP; a narrow kernel may round the length."""
    x, p = call.inputs[0], call.attrs["p"]
    axis = normalize_axis_index(call.attrs["axis"], x.ndim)
    length, radius = _length(x, axis, p), call.radius(0)
    least = np.maximum(length**p - summed(call, np.abs(x) ** p, (axis,)), 0) ** (1 / p) - narrow(call, length)
    if radius is None:
        radius = np.zeros(())
    else:
        least = least - _length(radius, axis, p)
    reach = np.abs(x) + radius
    # Whatever its input, no element exceeds 1.
    loss = np.where(reach == 0, 0, np.fmin(reach / np.maximum(least, 0) - np.abs(call.result), 2))
    return opened(call, loss + ulps(call, 2) + narrow(call), np.isfinite(length) & (length**p > call.accumulator.max))


def _draw_lp(d: Draw) -> Sample:
    shape = d.shape(1)
    axis = d.axis(len(shape)) if d.flag(0.7) else None
    return Sample([d.tensor(shape, d.dtype())], {"axis": axis, **d.options("p")})


@op(error=_lp_error, draw=_draw_lp, split=along_axis, outputs="output", traits=Trait.SUMS | Trait.NORMALISES)
def LpNormalization(input: Float, *, axis: Axis = -1, p: Literal[1, 2] = 2) -> Array:
    """The input over its L1 or L2 length along the axis. A vector of zeros stays zero."""
    length = _length(input, normalize_axis_index(axis, input.ndim), p)
    return input / np.where(length == 0, 1, length)


def _window_sums(values: Array, size: int) -> Array:
    """Sums over the channels from (size - 1) // 2 before each to size // 2 after it."""
    total, channels = values.copy(), values.shape[1]
    for step in range(1, min(size // 2, channels - 1) + 1):
        total[:, :-step] += values[:, step:]
        if step <= (size - 1) // 2:
            total[:, step:] += values[:, :-step]
    return total


def _lrn_error(call: Call) -> Loss:
    """The summation bound of the squares, or that of a window which slides by adding and subtracting; then a power."""
    x, radius, unit = call.inputs[0], call.radius(0), working(call).unit
    alpha, beta, bias, size = (call.attrs[name] for name in ("alpha", "beta", "bias", "size"))
    gain = abs(alpha) / size
    squares = _window_sums(x * x, size)
    base = bias + alpha / size * squares
    sliding = _SLIDING_ROUNDINGS * unit * np.sqrt(np.cumsum(base * base, 1))
    error = np.fmax(gain * summation(call, squares, size, squares), sliding) + 2 * unit * np.abs(base)
    error += 2 * narrow(call, base)
    if radius is not None:
        error += gain * _window_sums(radius * (2 * np.abs(x) + radius), size)
    relative = np.expm1(-abs(beta) * np.log1p(-error / np.abs(base))) + unit * (
        _POWER_ROUNDINGS + 2 * np.abs(beta * np.log(base))
    )
    loss = np.abs(call.result) * relative + 2 * narrow(call)
    return loss if radius is None else loss + radius * base**-beta * (1 + relative)


def _draw_lrn(d: Draw) -> Sample:
    shape = (d.integer(1, 2), d.size(17), *(d.shape(0, 3, 40) if d.flag(0.2) else d.shape(2, 2, 40)))
    attrs: dict[str, list[float | None]] = {
        "alpha": [None, 1.0, 0.02],
        "beta": [None, 0.5, 1.0, 0.3],
        "bias": [None, 2.0, 0.5],
        "size": [3, 1, 5, 2, 4],
    }
    return Sample([d.tensor(shape, d.dtype())], {name: d.choice(values) for name, values in attrs.items()})


@op(error=_lrn_error, draw=_draw_lrn, split=by_item(), traits=Trait.SUMS | Trait.NORMALISES)
def LRN(X: Float, *, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0, size: int) -> Array:
    """X / (bias + alpha / size * the sum of squares over `size` channels) ^ beta. An even window reaches further up."""
    require(X.ndim >= 2, f"X must be [N, C, ...], not {list(X.shape)}")
    require(size > 0, f"size must be positive, not {size}")
    return X * (bias + alpha / size * _window_sums(X * X, size)) ** -beta
