"""Rectifiers and their smooth relatives."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.value import Value
from vxcheck.ops.tflite import draws, tables
from vxcheck.ops.tflite.family import Real, activate, elementwise
from vxcheck.ops.tflite.scaling import (
    data_type,
    multiplier,
    multiply,
    output_stage,
    prepare_rescaling,
    rescale,
    run_rescaling,
    same_quant,
    scale,
    store,
    zero_point,
)
from vxcheck.reference.apply import Builder
from vxcheck.reference.integer_kernel import Kernel, Parameters, Site, needs
from vxcheck.tensor.dtypes import INT8, INT16, UINT8, Array
from vxcheck.tensor.requantise import shift_away, shortened


@elementwise(
    draw=draws.unary(INT8, INT16), integer_kernel=Kernel(partial(prepare_rescaling, activation="RELU"), run_rescaling)
)
def RELU(ops: Builder, input: Real) -> Value:
    """`max(input, 0)`."""
    return activate(ops, input, "RELU")


def _prepare_relu6(site: Site) -> Parameters:
    needs(same_quant(site.input(), site.output))
    return prepare_rescaling(site, "RELU6")


def _draw_relu6(d: Draw) -> Sample:
    x = draws.activations(d, d.shape(), draws.draw_type(d))
    return draws.with_output([x], {}, x.dtype, x.quant)


@elementwise(draw=_draw_relu6, integer_kernel=Kernel(_prepare_relu6, run_rescaling))
def RELU6(ops: Builder, input: Real) -> Value:
    """Clamps to [0, 6]. The integer kernel keeps the input's quantisation."""
    return activate(ops, input, "RELU6")


# A function's last `_1` is read as the op's version, so these two names need another.
@elementwise(draw=draws.unary(INT8))
def RELU_N1_TO_1_1(ops: Builder, input: Real) -> Value:
    """Clamps to [-1, 1]."""
    return activate(ops, input, "RELU_N1_TO_1")


@elementwise(draw=draws.unary(INT8))
def RELU_0_TO_1_1(ops: Builder, input: Real) -> Value:
    """Clamps to [0, 1]."""
    return ops.Clip(input, 0, 1)


def _prepare_leaky(site: Site) -> Parameters:
    slope = scale(site.input()) * site.attrs["alpha"] / scale(site.output)
    return prepare_rescaling(site) | multiplier(slope, "alpha_")


def _run_leaky(site: Site, p: Parameters, x: Array) -> Array:
    x, slope = x + p["input_offset"], p["alpha_multiplier"]
    return store(np.where(x >= 0, rescale(x, p), np.sign(slope) * multiply(x, abs(slope), p["alpha_shift"])), p)


@elementwise(
    draw=draws.unary(INT8, INT16, alpha=(None, 0.01, 0.5, 1.5, -0.25)),
    integer_kernel=Kernel(_prepare_leaky, _run_leaky),
)
def LEAKY_RELU(ops: Builder, input: Real, *, alpha: float = 0.0) -> Value:
    """`alpha * input` below zero."""
    return ops.LeakyRelu(input, alpha=alpha)


def _prepare_prelu(site: Site) -> Parameters:
    x, alpha = site.input(0), site.input(1)
    data_type(x, site.output)
    needs(alpha.dtype is INT8)
    step, result = scale(x), scale(site.output)
    return {
        "input_offset": -zero_point(x),
        "alpha_offset": -zero_point(alpha),
        **multiplier(step / result),
        **multiplier(step * scale(alpha) / result, "alpha_"),
        **output_stage(site),
    }


def _run_prelu(site: Site, p: Parameters, x: Array, alpha: Array) -> Array:
    x = x + p["input_offset"]
    return store(np.where(x >= 0, rescale(x, p), rescale(x * (alpha + p["alpha_offset"]), p, "alpha_")), p)


def _draw_prelu(d: Draw) -> Sample:
    x = draws.activations(d, d.shape(1, 4), draws.draw_type(d))
    alpha = draws.activations(d, d.broadcastable(x.shape), INT8 if x.quant else x.dtype, 1.0)
    return draws.calibrated(d, [x, alpha], {}, x)


@elementwise(draw=_draw_prelu, integer_kernel=Kernel(_prepare_prelu, _run_prelu))
def PRELU(ops: Builder, input: Real, alpha: Real) -> Value:
    """`alpha * input` below zero. The integer kernels take an int8 `alpha`."""
    shape = np.broadcast_shapes(input.shape, alpha.shape)
    return ops.PRelu(input if shape == input.shape else ops.Expand(input, shape), alpha)


def _prepare_hard_swish(site: Site) -> Parameters:
    """The kernel works in int16, on the input shifted left by 7 bits."""
    data_type(site.input(), site.output, among=(INT8, UINT8))
    fine = scale(site.input()) / 128
    p = multiplier(fine / scale(site.output)) | multiplier(fine / (3 / 32768), "ramp_")
    needs(p["shift"] <= 0)
    short = {name: shortened(p[name]) for name in ("multiplier", "ramp_multiplier")}
    return p | short | {"input_offset": -zero_point(site.input())} | output_stage(site)


def _run_hard_swish(site: Site, p: Parameters, x: Array) -> Array:
    def saturated(values: Array) -> Array:
        return np.asarray(np.clip(values, INT16.min, INT16.max))

    fine, shift = (x + p["input_offset"]) << 7, int(p["ramp_shift"])
    ramp = (saturated(fine << max(shift - 1, 0)) * p["ramp_multiplier"] + 2**14) >> 15
    ramp = saturated(ramp << 1) if shift > 0 else shift_away(ramp, -shift)
    product = ((ramp + 2**15) >> 1) * ((fine * p["multiplier"] + 2**14) >> 15)
    return store(shift_away(np.sign(product) * (np.abs(product) >> 15), -p["shift"]), p)


@elementwise(draw=draws.unary(INT8), integer_kernel=Kernel(_prepare_hard_swish, _run_hard_swish))
def HARD_SWISH(ops: Builder, input: Real) -> Value:
    """`input * relu6(input + 3) / 6`."""
    return ops.HardSwish(input)


@elementwise(
    draw=draws.unary(INT8), integer_kernel=tables.kernel(lambda x: np.where(x < 0, tables.exp(x) - 1, x), INT8)
)
def ELU(ops: Builder, input: Real) -> Value:
    """`exp(input) - 1` below zero."""
    return ops.Elu(input)


def _gelu(x: Array, approximate: bool) -> Array:
    if approximate:
        inner = np.float32(math.sqrt(2 / math.pi)) * (x + np.float32(0.044715) * (x * x * x))
        return np.asarray(x / 2 * (1 + np.tanh(inner.astype(np.float64)).astype(np.float32)))
    return np.asarray(x / 2 * np.array([math.erfc(v) for v in x * np.float32(-(0.5**0.5))], np.float32))


@elementwise(draw=draws.unary(INT8, INT16, approximate=(None, True)), integer_kernel=tables.kernel(_gelu, INT8, INT16))
def GELU(ops: Builder, input: Real, *, approximate: bool = False) -> Value:
    """The input times the normal distribution function, or its tanh form. The integer kernels are LiteRT's."""
    return ops.Gelu(input, approximate="tanh" if approximate else "none")
