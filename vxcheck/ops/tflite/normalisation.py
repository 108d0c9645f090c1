"""Normalising along the last axis."""

from __future__ import annotations

from typing import Literal

from vxcheck.errors import require
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Value
from vxcheck.ops.tflite import draws, fixed_point
from vxcheck.ops.tflite.family import Real, builtin, channels_first, channels_last
from vxcheck.ops.tflite.scaling import data_type, has_quant, int32, multiply, output_stage, store, zero_point
from vxcheck.reference.apply import Builder
from vxcheck.reference.integer_kernel import Kernel, Parameters, Site, needs
from vxcheck.tensor.dtypes import FLOAT32, INT8, Array
from vxcheck.tensor.quant import Quant

_UNIT_BITS = 7
_UNIT = Quant((2.0**-_UNIT_BITS,))
_LEAST_LENGTH = 1e-6


def _prepare_l2(site: Site) -> Parameters:
    data_type(site.input(), site.output, among=(INT8,))
    needs(has_quant(site.output, _UNIT))
    return {"input_offset": -zero_point(site.input()), **output_stage(site)}


def _run_l2(site: Site, p: Parameters, x: Array) -> Array:
    x = x + p["input_offset"]
    factor, shift = fixed_point.inverse_root(int32((x * x).sum(-1, keepdims=True)))
    return store(multiply(x, factor, shift + _UNIT_BITS), p)


def _draw_l2(d: Draw) -> Sample:
    x = draws.activations(d, d.shape(1, 4), draws.draw_type(d, INT8))
    return draws.with_output([x], {}, x.dtype, _UNIT)


@builtin(draw=_draw_l2, range=(-1, 1), traits=Trait.NORMALISES, integer_kernel=Kernel(_prepare_l2, _run_l2))
def L2_NORMALIZATION(ops: Builder, input: Real, *, fused_activation_function: Literal["NONE"] = "NONE") -> Value:
    """The input over its length, or over 1e-6 if that is more. The int8 kernel gives scale 1/128."""
    require(input.ndim > 0, "input must have at least one axis")
    return ops.Div(input, ops.Max(ops.ReduceL2(input, [-1]), _LEAST_LENGTH))


def _draw_local_response(d: Draw) -> Sample:
    attrs = {"radius": d.integer(0, 3), "bias": d.choice((1.0, 2.0)), "alpha": d.choice((0.5, 1e-4)), "beta": 0.75}
    return Sample([d.tensor(d.shape(4, 4), FLOAT32)], attrs)


@builtin(draw=_draw_local_response)
def LOCAL_RESPONSE_NORMALIZATION(
    ops: Builder, input: Real, *, radius: int = 0, bias: float = 0.0, alpha: float = 0.0, beta: float = 0.0
) -> Value:
    """An NHWC input over `(bias + alpha * s)^beta`, where `s` sums the squares of the channels within `radius`."""
    require(radius >= 0, f"radius cannot be negative, as {radius} is")
    size = 2 * radius + 1
    return channels_last(ops, ops.LRN(channels_first(ops, input), size=size, alpha=alpha * size, beta=beta, bias=bias))
