"""Elementwise arithmetic on several operands, which broadcast."""

from __future__ import annotations

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Value
from vxcheck.ops.tflite import draws, fixed_point
from vxcheck.ops.tflite.family import Activation, Number, Real, activate, elementwise
from vxcheck.ops.tflite.scaling import (
    UNSCALED,
    aligned,
    data_type,
    input_offsets,
    multiplier,
    multiply,
    output_stage,
    requantise,
    same_quant,
    scale,
    store,
    sum_stage,
)
from vxcheck.reference.apply import Builder
from vxcheck.reference.integer_kernel import Kernel, Parameters, Site, needs
from vxcheck.tensor.dtypes import FLOAT32, INT8, INT32, Array, DType
from vxcheck.tensor.tensor import Tensor


def _to_common_scale(site: Site, left_shift: int) -> tuple[Parameters, float]:
    """Each operand is shifted left and brought to twice the larger scale, which is given too."""
    first, second = (scale(site.input(i)) for i in (0, 1))
    common = 2 * max(first, second)
    inputs = multiplier(first / common, "input1_") | multiplier(second / common, "input2_")
    return {"left_shift": left_shift, **input_offsets(site), **inputs, **output_stage(site)}, common


def _prepare_sum(site: Site) -> Parameters:
    left_shift = 20 if data_type(site.input(0), site.input(1), site.output) is INT8 else 15
    p, common = _to_common_scale(site, left_shift)
    return p | multiplier(common / (2**left_shift * scale(site.output)))


def _draw_arithmetic(d: Draw) -> Sample:
    if d.flag(0.08):
        return Sample(draws.pair(d, INT32))
    inputs = draws.pair(d, draws.draw_type(d))
    # TFLite stops at a sum whose multiplier is 1 or more.
    least = max((x.quant.scale[0] for x in inputs if x.quant), default=0) / 1024
    attrs = d.options(*{"fused_activation_function"} & set(d.op.attributes))
    return draws.calibrated(d, inputs, attrs, inputs[0], least)


def _sum_kernel(combine: np.ufunc) -> Kernel:
    return Kernel(_prepare_sum, lambda site, p, x, y: requantise(combine(*aligned(p, x, y)), p))


@elementwise(draw=_draw_arithmetic, integer_kernel=_sum_kernel(np.add))
def ADD(
    ops: Builder,
    input1: Number,
    input2: Number,
    *,
    fused_activation_function: Activation = "NONE",
    pot_scale_int16: bool = True,
) -> Value:
    """The sum. TFLite Micro ignores `pot_scale_int16`, which chooses an older kernel in LiteRT."""
    return activate(ops, ops.Add(input1, input2), fused_activation_function)


@elementwise(draw=_draw_arithmetic, integer_kernel=_sum_kernel(np.subtract), traits=Trait.ORDERED)
def SUB(
    ops: Builder,
    input1: Number,
    input2: Number,
    *,
    fused_activation_function: Activation = "NONE",
    pot_scale_int16: bool = True,
) -> Value:
    """The difference. `pot_scale_int16` is as for ADD."""
    return activate(ops, ops.Sub(input1, input2), fused_activation_function)


def _prepare_mul(site: Site) -> Parameters:
    tensors = site.input(0), site.input(1), site.output
    data_type(*tensors)
    first, second, result = (scale(each) for each in tensors)
    return input_offsets(site) | multiplier(first * second / result) | output_stage(site)


def _run_mul(site: Site, p: Parameters, x: Array, y: Array) -> Array:
    return requantise((x + p["input1_offset"]) * (y + p["input2_offset"]), p)


@elementwise(draw=_draw_arithmetic, integer_kernel=Kernel(_prepare_mul, _run_mul))
def MUL(ops: Builder, input1: Number, input2: Number, *, fused_activation_function: Activation = "NONE") -> Value:
    """The product."""
    return activate(ops, ops.Mul(input1, input2), fused_activation_function)


def _prepare_div(site: Site) -> Parameters:
    x, y = site.input(0), site.input(1)
    data_type(x, y, site.output, among=(INT8,))
    return input_offsets(site) | multiplier(scale(x) / (scale(y) * scale(site.output))) | output_stage(site)


def _run_div(site: Site, p: Parameters, x: Array, y: Array) -> Array:
    y = y + p["input2_offset"]
    needs(y.all())
    x = (x + p["input1_offset"]) * np.sign(y)
    inverse, shift = fixed_point.reciprocal(np.abs(y), 31)
    headroom = fixed_point.leading_zeros(np.maximum(x, ~x)) - 1
    shift = p["shift"] - shift - headroom
    return store(multiply(fixed_point.times(x << headroom, inverse), p["multiplier"], shift), p)


def _draw_quotient(d: Draw, *integers: DType) -> Sample:
    x, y = draws.pair(d, draws.draw_type(d, *integers) if integers else FLOAT32)
    zero = y.quant.zero_point[0] if y.quant else 0
    y = Tensor(np.where(y.data == zero, zero + (1 if zero < INT8.max else -1), y.data).astype(y.data.dtype), y.quant)
    return draws.calibrated(d, [x, y], d.options(*d.op.attributes), x)


@elementwise(
    draw=lambda d: _draw_quotient(d, INT8), integer_kernel=Kernel(_prepare_div, _run_div), traits=Trait.ORDERED
)
def DIV(ops: Builder, input1: Number, input2: Number, *, fused_activation_function: Activation = "NONE") -> Value:
    """The quotient. That of plain integers is truncated."""
    return activate(ops, ops.Div(input1, input2), fused_activation_function)


@elementwise(draw=_draw_quotient, traits=Trait.ORDERED)
def FLOOR_DIV(ops: Builder, input1: Number, input2: Number) -> Value:
    """The quotient, rounded down."""
    if input1.dtype.is_float:
        return ops.Floor(ops.Div(input1, input2))
    return ops.Div(ops.Sub(input1, ops.Mod(input1, input2)), input2)


@elementwise(draw=_draw_quotient, traits=Trait.ORDERED)
def FLOOR_MOD(ops: Builder, input1: Number, input2: Number) -> Value:
    """The remainder, with the sign of the divisor."""
    if not input1.dtype.is_float:
        return ops.Mod(input1, input2)
    rest = ops.Mod(input1, input2, fmod=1)
    return ops.Where(ops.Less(ops.Mul(ops.Sign(rest), ops.Sign(input2)), 0.0), ops.Add(rest, input2), rest)


def _draw_power(d: Draw) -> Sample:
    shape = d.shape()
    return Sample([d.tensor(d.broadcastable(shape), FLOAT32, low, 4) for low in (0.25, -3)])


@elementwise(draw=_draw_power)
def POW(ops: Builder, input1: Number, input2: Number) -> Value:
    """`input1` to the power of `input2`."""
    return ops.Pow(input1, input2)


def _prepare_squared_difference(site: Site) -> Parameters:
    left_shift = 7 if data_type(site.input(0), site.input(1), site.output) is INT8 else 0
    p, common = _to_common_scale(site, left_shift)
    return p | multiplier(common * common / (4**left_shift * scale(site.output)))


def _run_squared_difference(site: Site, p: Parameters, x: Array, y: Array) -> Array:
    return requantise(np.subtract(*aligned(p, x, y)) ** 2, p)


@elementwise(draw=_draw_arithmetic, integer_kernel=Kernel(_prepare_squared_difference, _run_squared_difference))
def SQUARED_DIFFERENCE(ops: Builder, input1: Number, input2: Number) -> Value:
    """`(input1 - input2)^2`."""
    difference = ops.Sub(input1, input2)
    return ops.Mul(difference, difference)


def _draw_extreme(d: Draw) -> Sample:
    x, y = draws.pair(d, draws.draw_type(d), alike=True)
    return draws.with_output([x, y], {}, x.dtype, x.quant)


@elementwise(draw=_draw_extreme, integer_kernel=UNSCALED)
def MAXIMUM(ops: Builder, input1: Number, input2: Number) -> Value:
    """The larger. The integer kernel needs one quantisation for all three tensors."""
    return ops.Max(input1, input2)


@elementwise(draw=_draw_extreme, integer_kernel=UNSCALED)
def MINIMUM(ops: Builder, input1: Number, input2: Number) -> Value:
    """The smaller. The integer kernel needs one quantisation for all three tensors."""
    return ops.Min(input1, input2)


def _prepare_add_n(site: Site) -> Parameters:
    needs(same_quant(*filter(None, site.inputs)))
    return sum_stage(site)


def _run_add_n(site: Site, p: Parameters, *inputs: Array) -> Array:
    return requantise(np.sum([x + p["input_offset"] for x in inputs], axis=0) << (p["left_shift"] - 1), p)


def _draw_add_n(d: Draw) -> Sample:
    x = draws.often_symmetric(d, draws.activations(d, d.shape(), draws.draw_type(d, INT8)))
    return draws.calibrated(d, [x, *(draws.like(d, x.shape, x) for _ in range(d.integer(1, 4)))], {}, x)


@elementwise(draw=_draw_add_n, integer_kernel=Kernel(_prepare_add_n, _run_add_n))
def ADD_N(ops: Builder, *inputs: Real) -> Value:
    """The sum of two or more tensors of one shape. The int8 kernel needs one quantisation for all of them."""
    require(all(inputs), "no input can be skipped")
    shapes = [list(x.shape) for x in inputs]
    require(len(shapes) > 1 and shapes.count(shapes[0]) == len(shapes), f"give two or more of one shape, not {shapes}")
    return ops.Sum(*inputs)
