"""The kernel parameters of a layer with weights and a bias."""

from __future__ import annotations

import numpy as np

from vxcheck.ops.tflite.scaling import data_type, multiplier, output_stage, scale, zero_point
from vxcheck.reference.integer_kernel import Parameters, Site, needs, product_quant
from vxcheck.tensor.dtypes import INT4, INT8, INT16, INT32, INT64
from vxcheck.tensor.tensor import TensorType

_SAME_SCALE = 1e-5
"""How far a stated bias scale may be, relatively, from the one that the kernel assumes."""


def check_bias(bias: TensorType | None, x: TensorType, weights: TensorType) -> None:
    """Kernels add a bias as it is stored, which is only right at the accumulator's scale."""
    if bias is not None:
        needs(bias.quant and x.quant and weights.quant and not any(bias.quant.zero_point))
        assert bias.quant and x.quant and weights.quant
        stated, assumed = np.array(bias.quant.scale), np.array(product_quant(x.quant, weights.quant).scale)
        needs((np.abs(stated - assumed) <= _SAME_SCALE * assumed).all())


def accumulator_bits(site: Site, x: TensorType, bias: TensorType | None, narrow: bool) -> int:
    """int16 layers sum in 64 bits, unless their kernel has a `narrow` form and their bias is int32."""
    stated = bias.dtype if bias else INT32 if site.attrs.get("quantized_bias_type") == "INT32" else None
    bits = 32 if x.dtype is INT8 or (narrow and stated is INT32) else 64
    needs(bias is None or bias.dtype in ((INT32,) if bits == 32 else (INT64, INT16)))
    return bits


def layer(site: Site, positions: tuple[int, int, int] = (0, 1, 2), axis: int = 0, narrow: bool = True) -> Parameters:
    """For the input, weights and bias at `positions`: a multiplier for each output channel, which run along `axis`."""
    x, weights, bias = site.input(positions[0]), site.input(positions[1]), site.inputs[positions[2]]
    data_type(x, site.output)
    quant = weights.quant
    needs(weights.dtype in (INT8, INT4) and quant and not quant.block)
    assert quant and weights.shape
    needs(len(quant.scale) == 1 or quant.axis == axis)
    check_bias(bias, x, weights)
    scales = np.broadcast_to(quant.scale, weights.shape[axis])
    return {
        "input_offset": -zero_point(x),
        "accumulator_bits": accumulator_bits(site, x, bias, narrow),
        **multiplier(scale(x) * scales / scale(site.output)),
        **output_stage(site),
    }


def is_symmetric(weights: TensorType) -> bool:
    return weights.quant is not None and not any(weights.quant.zero_point)
