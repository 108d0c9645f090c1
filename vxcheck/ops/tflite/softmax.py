"""Softmax and its logarithm."""

from __future__ import annotations

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.split import by_row
from vxcheck.ir.value import Value
from vxcheck.ops.tflite import draws, fixed_point, tables
from vxcheck.ops.tflite.family import Real, builtin
from vxcheck.ops.tflite.scaling import has_quant, int32, multiplier, rescale, scale, zero_point
from vxcheck.reference.apply import Builder
from vxcheck.reference.integer_kernel import Kernel, Parameters, Site, needs
from vxcheck.tensor.dtypes import INT8, INT16, UINT8, Array
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.requantise import shift_away, shift_up

_OUTPUTS = {
    (INT8, INT8): Quant((2.0**-8,), (INT8.min,)),
    (UINT8, UINT8): Quant((2.0**-8,)),
    (INT8, INT16): Quant((2.0**-16,), (INT16.min,)),
    (INT16, INT16): Quant((2.0**-15,)),
}
_LOG_OUTPUT = Quant((2.0**-4,), (INT8.max,))
_DIFFERENCE_BITS, _SUM_BITS = 5, 12
"""The integer bits of an int8 kernel's differences from the row's maximum, and of its sum of exponentials."""


def _prepare_differences(step: float) -> Parameters:
    """`diff_min` is the lowest difference that Q5 holds; the exponentials of lower ones count as 0."""
    real = min(step * 2 ** (31 - _DIFFERENCE_BITS), fixed_point.ONE)
    needs(real > 1)
    p = multiplier(real, "input_")
    return p | {"diff_min": -(31 << (31 - _DIFFERENCE_BITS) >> p["input_shift"])}


def _prepare_softmax(site: Site) -> Parameters:
    x, y = site.input(), site.output
    needs(has_quant(y, _OUTPUTS.get((x.dtype, y.dtype))))
    step = scale(x) * site.attrs["beta"]
    if x.dtype is not INT16:
        return _prepare_differences(step)
    needs(zero_point(x) == 0 and step > 0)
    span = np.float32(65535)
    return {
        **multiplier(step / (10 / 65535), "input_"),
        "exp_table": tables.int16_table(tables.exp, (10 / span, INT16.max), (2 / span, 0)),
        "reciprocal_table": tables.int16_table(lambda v: 1 / (1 + v), (1 / span, INT16.min), (2 / span, 0)),
    }


def _exponentials(p: Parameters, differences: Array) -> tuple[Array, Array, Array]:
    """The differences in Q5, their exponentials in Q0, and each row's sum in Q12."""
    kept = differences >= p["diff_min"]
    scaled = rescale(differences * kept, p, "input_")
    powers = fixed_point.exp(scaled, _DIFFERENCE_BITS) * kept
    return scaled, powers, int32(shift_away(powers, _SUM_BITS).sum(-1, keepdims=True))


def _run_softmax(site: Site, p: Parameters, x: Array) -> Array:
    differences, dtype = x - x.max(-1, keepdims=True), site.output.dtype
    if site.input().dtype is INT16:
        return _softmax_by_tables(p, differences)
    _, powers, total = _exponentials(p, differences)
    inverse, shift = fixed_point.reciprocal(total, _SUM_BITS)
    steps = shift_away(fixed_point.times(inverse, powers), shift + 31 - dtype.bits)
    return np.asarray(np.minimum(steps + dtype.min, dtype.max))


def _softmax_by_tables(p: Parameters, differences: Array) -> Array:
    powers = tables.interpolate(p["exp_table"], np.maximum(rescale(differences, p, "input_") + INT16.max, INT16.min))
    total = int32(powers.sum(-1, keepdims=True))
    headroom = fixed_point.leading_zeros(total)
    # The sum is brought to between 1 and 2, which the table spans.
    fraction = np.clip(shift_up(total << (headroom - 1), np.asarray(14)) - 3 * 2**15, INT16.min, INT16.max)
    return np.clip(shift_up(powers * tables.interpolate(p["reciprocal_table"], fraction), 31 - headroom), 0, INT16.max)


def _draw_softmax(d: Draw) -> Sample:
    x = draws.activations(d, d.shape(1, 4), draws.draw_type(d))
    dtype = INT16 if x.dtype is INT8 and d.flag(0.2) else x.dtype
    attrs = {"beta": d.choice((None, None, 0.5, 2.0, 0.3))}
    return draws.with_output([x], attrs, dtype, _OUTPUTS.get((x.dtype, dtype)))


@builtin(split=by_row, draw=_draw_softmax, range=(0, 1), integer_kernel=Kernel(_prepare_softmax, _run_softmax))
def SOFTMAX(ops: Builder, input: Real, *, beta: float = 1.0) -> Value:
    """The softmax of `beta * input` along the last axis.

    The integer kernels give int8 at scale 1/256 and zero point -128; int16 from int8 at 1/65536 and -32768; and int16
    from int16 at 1/32768.
    """
    require(input.ndim > 0, "input must have at least one axis")
    return ops.Softmax(input if beta == 1 else ops.Mul(input, beta), axis=-1)


def _prepare_log_softmax(site: Site) -> Parameters:
    needs(site.input().dtype is site.output.dtype is INT8 and has_quant(site.output, _LOG_OUTPUT))
    p = _prepare_differences(scale(site.input()))
    return p | multiplier(2.0 ** (31 - p["input_shift"]) / p["input_multiplier"], "reverse_")


def _run_log_softmax(site: Site, p: Parameters, x: Array) -> Array:
    differences = x - x.max(-1, keepdims=True)
    scaled, _, total = _exponentials(p, differences)
    logarithm = fixed_point.log(total)
    lowest = np.maximum(p["diff_min"] - 1, rescale(logarithm - 2**31, p, "reverse_"))
    steps = shift_away(scaled - logarithm, 31 - _DIFFERENCE_BITS - 4) + INT8.max
    return np.where(differences > lowest, np.clip(steps, INT8.min, INT8.max), INT8.min)


def _draw_log_softmax(d: Draw) -> Sample:
    x = draws.activations(d, d.shape(1, 4), draws.draw_type(d, INT8))
    return draws.with_output([x], {}, x.dtype, _LOG_OUTPUT)


@builtin(split=by_row, draw=_draw_log_softmax, integer_kernel=Kernel(_prepare_log_softmax, _run_log_softmax))
def LOG_SOFTMAX(ops: Builder, input: Real) -> Value:
    """The logarithm of the softmax along the last axis. The int8 kernel gives scale 1/16 and zero point 127."""
    require(input.ndim > 0, "input must have at least one axis")
    return ops.LogSoftmax(input, axis=-1)
