"""LOGISTIC and TANH. Their int8 kernels compute in fixed point, and their int16 kernels share one table."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import cache, partial

import numpy as np

from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.value import Value
from vxcheck.ops.tflite import draws, fixed_point
from vxcheck.ops.tflite.family import Real, elementwise
from vxcheck.ops.tflite.scaling import data_type, has_quant, int32, multiplier, rescale, scale, zero_point
from vxcheck.reference.apply import Builder
from vxcheck.reference.integer_kernel import Kernel, Parameters, Site, needs
from vxcheck.tensor.dtypes import INT8, INT16, Array, DType
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.requantise import shift_away, shift_up

_LOGISTIC_OUTPUTS = {INT8: Quant((2.0**-8,), (INT8.min,)), INT16: Quant((2.0**-15,))}
_TANH_OUTPUTS = {INT8: Quant((2.0**-7,)), INT16: Quant((2.0**-15,))}
_TABLE_STEPS = 3 * 4096
"""The steps of the table's argument in a real 1."""


@cache
def _table() -> Array:
    """sigmoid(i / 24) in 16 bits, raised by half of what interpolating loses in the middle of the next stretch."""
    start, middle, end = (65536 / (1 + np.exp(-(np.arange(255) + part) / 24)) for part in (0, 0.5, 1))
    return np.append(np.rint(start + (middle - (start + end) / 2) / 2), 65535).astype(np.int64)


def _interpolated(x: Array, bits: int, beyond: int) -> Array:
    index, rest = np.divmod(np.abs(x), 1 << bits)
    low, high = (_table()[np.minimum(index + step, 255)] for step in (0, 1))
    return np.where(index < 255, (low << bits) + rest * (high - low), beyond)


def logistic_by_table(x: Array) -> Array:
    """From `_TABLE_STEPS` to 15 fraction bits."""
    y = _interpolated(x, 9, 0x7FFF << 10)
    return np.asarray((np.where(x >= 0, y, 2**25 - y - 1) + 2**9) >> 10)


def tanh_by_table(x: Array) -> Array:
    """From `_TABLE_STEPS` to 15 fraction bits, as 2 sigmoid(2x) - 1."""
    y = _interpolated(x, 8, 0xFFFF << 8) - 2**23
    return np.asarray((np.where(x >= 0, y, -y - 1) + 2**7) >> 8)


def _prepare(site: Site, outputs: Mapping[DType, Quant], powers: tuple[int, ...]) -> Parameters:
    """An int16 scale within 0.07% of 2 to one of the `powers` counts as that."""
    x = site.input()
    needs(has_quant(site.output, outputs[data_type(x, site.output)]))
    if x.dtype is INT8:
        p = multiplier(scale(x) * 2**27, "input_")
        needs(p["input_shift"] >= 0)
        return p | {"input_offset": -zero_point(x), "input_radius": 15 << 27 >> p["input_shift"]}
    power = math.log2(scale(x))
    if round(power) in powers and abs(power - round(power)) < 1e-3:
        return {"input_multiplier": 3 << (12 + round(power)), "input_right_shift": 0}
    factor, shift = scale(x) * _TABLE_STEPS, 0
    while factor <= INT16.max / 2 and shift <= 30:
        factor, shift = factor * 2, shift + 1
    needs(1 <= factor < 2**31)
    return {"input_multiplier": int(factor), "input_right_shift": shift}


def _run(
    site: Site, p: Parameters, x: Array, function: Callable[[Array], Array], by_table: Callable[[Array], Array]
) -> Array:
    if site.input().dtype is INT16:
        return by_table(shift_up(int32(x * p["input_multiplier"]), np.asarray(p["input_right_shift"])))
    x = x + p["input_offset"]
    inside = np.abs(x) < p["input_radius"]
    steps = shift_away(function(rescale(x * inside, p, "input_")), 31 + round(math.log2(scale(site.output))))
    steps = np.minimum(steps + zero_point(site.output), INT8.max)
    return np.select([inside, x > 0], [steps, INT8.max], INT8.min)


def _draw(d: Draw, outputs: Mapping[DType, Quant]) -> Sample:
    x = draws.activations(d, d.shape(), draws.draw_type(d), d.choice((4.0, 1.0, 7.0, 20.0)))
    return draws.with_output([x], {}, x.dtype, outputs.get(x.dtype))


@elementwise(
    draw=partial(_draw, outputs=_LOGISTIC_OUTPUTS),
    range=(0, 1),
    integer_kernel=Kernel(
        partial(_prepare, outputs=_LOGISTIC_OUTPUTS, powers=(-12,)),
        partial(_run, function=fixed_point.logistic, by_table=logistic_by_table),
    ),
)
def LOGISTIC(ops: Builder, input: Real) -> Value:
    """The sigmoid. The integer kernels give int8 at scale 1/256 and zero point -128, and int16 at 1/32768."""
    return ops.Sigmoid(input)


@elementwise(
    draw=partial(_draw, outputs=_TANH_OUTPUTS),
    range=(-1, 1),
    integer_kernel=Kernel(
        partial(_prepare, outputs=_TANH_OUTPUTS, powers=(-12, -11)),
        partial(_run, function=fixed_point.tanh, by_table=tanh_by_table),
    ),
)
def TANH(ops: Builder, input: Real) -> Value:
    """The hyperbolic tangent. The integer kernels give int8 at scale 1/128, and int16 at 1/32768."""
    return ops.Tanh(input)
