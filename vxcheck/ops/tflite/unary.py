"""Functions of one operand."""

from __future__ import annotations

import numpy as np

from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.value import Value
from vxcheck.ops.tflite import draws, fixed_point, tables
from vxcheck.ops.tflite.family import Number, Real, elementwise
from vxcheck.ops.tflite.scaling import (
    data_type,
    multiplier,
    multiply,
    output_stage,
    prepare_rescaling,
    requantise,
    scale,
    store,
    zero_point,
)
from vxcheck.reference.apply import Builder
from vxcheck.reference.integer_kernel import Kernel, Parameters, Site, needs
from vxcheck.tensor.dtypes import FLOAT32, INT8, INT16, Array
from vxcheck.tensor.tensor import Tensor

_ROOT_BITS = 20
"""The fraction bits of RSQRT's intermediate result."""


def _draw_positive(d: Draw) -> Sample:
    return Sample([d.tensor(d.shape(), FLOAT32, 0.01, 30)])


@elementwise(
    draw=draws.unary(INT8, INT16),
    integer_kernel=Kernel(prepare_rescaling, lambda site, p, x: requantise(np.abs(x + p["input_offset"]), p)),
)
def ABS(ops: Builder, input: Number) -> Value:
    """The magnitude."""
    return ops.Abs(input)


def _prepare_rsqrt(site: Site) -> Parameters:
    x = site.input()
    data_type(x, site.output, among=(INT8,))
    stage = multiplier(1 / (scale(x) ** 0.5 * scale(site.output)))
    return {"input_offset": -zero_point(x), **stage, **output_stage(site)}


def _run_rsqrt(site: Site, p: Parameters, x: Array) -> Array:
    x = x + p["input_offset"]
    needs((x >= 0).all())
    factor, shift = fixed_point.inverse_root(x)
    root = multiply(np.ones_like(x), factor, shift + _ROOT_BITS)
    return np.where(x, store(multiply(root, p["multiplier"], p["shift"] - _ROOT_BITS), p), INT8.max)


def _draw_rsqrt(d: Draw) -> Sample:
    if draws.draw_type(d, INT8) is FLOAT32:
        return _draw_positive(d)
    quant = draws.fitted(d, INT8, 0, d.choice((4.0, 1.0, 30.0)))
    x = Tensor(d.tensor(d.shape(), INT8, INT8.min, INT8.max, special=True).data, quant)
    return draws.calibrated(d, [x], {}, x)


@elementwise(draw=_draw_rsqrt, integer_kernel=Kernel(_prepare_rsqrt, _run_rsqrt))
def RSQRT(ops: Builder, input: Real) -> Value:
    """One over the square root."""
    return ops.Reciprocal(ops.Sqrt(input))


@elementwise(draw=draws.unary(INT8, INT16), integer_kernel=tables.kernel(tables.exp, INT8, INT16))
def EXP(ops: Builder, input: Real) -> Value:
    """The exponential. The integer kernels are LiteRT's."""
    return ops.Exp(input)


@elementwise(draw=draws.unary())
def SQUARE(ops: Builder, input: Number) -> Value:
    """The input times itself."""
    return ops.Mul(input, input)


@elementwise(draw=draws.unary())
def NEG(ops: Builder, input: Number) -> Value:
    """The negative."""
    return ops.Neg(input)


@elementwise(draw=draws.unary())
def SIGN(ops: Builder, input: Number) -> Value:
    """-1, 0 or 1."""
    return ops.Sign(input)


@elementwise(draw=_draw_positive)
def SQRT(ops: Builder, input: Real) -> Value:
    """The square root."""
    return ops.Sqrt(input)


@elementwise(draw=_draw_positive)
def LOG(ops: Builder, input: Real) -> Value:
    """The natural logarithm."""
    return ops.Log(input)


@elementwise(draw=draws.unary())
def SIN(ops: Builder, input: Real) -> Value:
    """The sine."""
    return ops.Sin(input)


@elementwise(draw=draws.unary())
def COS(ops: Builder, input: Real) -> Value:
    """The cosine."""
    return ops.Cos(input)


@elementwise(draw=draws.unary())
def FLOOR(ops: Builder, input: Real) -> Value:
    """Rounds down."""
    return ops.Floor(input)


@elementwise(draw=draws.unary())
def CEIL(ops: Builder, input: Real) -> Value:
    """Rounds up."""
    return ops.Ceil(input)


@elementwise(draw=draws.unary())
def ROUND(ops: Builder, input: Real) -> Value:
    """Rounds to nearest, with ties to even."""
    return ops.Round(input)
