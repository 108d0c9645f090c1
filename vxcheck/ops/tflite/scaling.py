"""From scales to the multipliers, shifts and limits of TFLite's integer kernels, and applying them.

Scales are float32, and multipliers are formed from them in float64.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from vxcheck.ir.value import Value
from vxcheck.ops.tflite.family import LIMITS
from vxcheck.reference.apply import Builder, bind
from vxcheck.reference.integer_kernel import Kernel, Parameters, Site, needs
from vxcheck.tensor.dtypes import FLOAT64, INT8, INT16, INT64, Array, DType
from vxcheck.tensor.quant import REAL_RULES, Quant
from vxcheck.tensor.requantise import round_twice, round_wide, split
from vxcheck.tensor.tensor import TensorType

round_away = REAL_RULES["half_away"]


def per_tensor(tensor: TensorType) -> Quant:
    needs(tensor.quant and len(tensor.quant.scale) == 1)
    assert tensor.quant
    return tensor.quant


def scale(tensor: TensorType) -> float:
    return per_tensor(tensor).scale[0]


def zero_point(tensor: TensorType) -> int:
    return per_tensor(tensor).zero_point[0]


def data_type(*tensors: TensorType, among: tuple[DType, ...] = (INT8, INT16)) -> DType:
    """The one type of a kernel's activations. In int16 they are symmetric."""
    dtype = tensors[0].dtype
    needs(dtype in among and all(each.dtype is dtype for each in tensors))
    zero_points = {zero_point(each) for each in tensors}
    needs(dtype is not INT16 or zero_points == {0})
    return dtype


def same_quant(*tensors: TensorType) -> bool:
    return len({(each.dtype, scale(each), zero_point(each)) for each in tensors}) == 1


def has_quant(tensor: TensorType, quant: Quant | None) -> bool:
    """Whether an output has the quantisation that its kernel assumes."""
    return quant is not None and (scale(tensor), zero_point(tensor)) == (quant.scale[0], quant.zero_point[0])


def multiplier(real: Any, prefix: str = "") -> Parameters:
    """`real` as `multiplier * 2^(shift - 31)`. One too small for any shift becomes 0."""
    real = np.asarray(real, np.float64)
    needs((np.abs(real) < 2.0**31).all())
    fraction, shift = split(np.abs(real))
    kept = shift >= -31
    return {f"{prefix}multiplier": np.where(real < 0, -fraction, fraction) * kept, f"{prefix}shift": shift * kept}


def output_stage(site: Site, activation: str | None = None) -> Parameters:
    """The output's offset, and the range that its type and the fused activation leave."""
    y = site.output
    ends = [y.dtype.min, y.dtype.max]
    for side, limit in enumerate(LIMITS[activation or site.attrs.get("fused_activation_function", "NONE")]):
        if limit is not None:
            steps = round_away(np.asarray(np.float32(limit) / np.float32(scale(y)), np.float64))
            ends[side] = int(np.clip(zero_point(y) + steps, y.dtype.min, y.dtype.max))
    return {"output_offset": zero_point(y), "activation_min": ends[0], "activation_max": ends[1]}


def input_offsets(site: Site) -> Parameters:
    return {"input1_offset": -zero_point(site.input(0)), "input2_offset": -zero_point(site.input(1))}


def sum_stage(site: Site) -> Parameters:
    """For a sum of int8 values of one scale, each of which is shifted left and then halved."""
    x = site.input()
    data_type(x, site.output, among=(INT8,))
    stage = multiplier(2 * scale(x) / (2**20 * scale(site.output)))
    return {"input_offset": -zero_point(x), "left_shift": 20, **stage, **output_stage(site)}


def int32(x: Array) -> Array:
    """`x`, which a kernel holds in 32 bits. C leaves the result of an overflow undefined."""
    needs(np.min(x) >= -(2**31) and np.max(x) < 2**31)
    return x


def multiply(x: Array, factor: Any, shift: Any) -> Array:
    """`x * factor * 2^(shift - 31)` for a 32-bit `x`."""
    x, shift = np.asarray(x), np.asarray(shift)
    int32(int32(x) << np.maximum(shift, 0) if shift.max() > 0 else x)
    return round_twice(x, np.asarray(factor), shift)


def rescale(x: Array, p: Parameters, prefix: str = "") -> Array:
    """`x` times the multiplier of that name. A 64-bit accumulator meets only the multiplier's top 16 bits."""
    factor, shift = p[f"{prefix}multiplier"], p[f"{prefix}shift"]
    if p.get(f"{prefix}accumulator_bits") != 64:
        return multiply(x, factor, shift)
    needs(np.abs(x).max() < 2**47 and shift.max() < 8)
    return int32(round_wide(x, factor, shift))


def aligned(p: Parameters, x: Array, y: Array) -> tuple[Array, Array]:
    """Two operands at a common scale."""
    first = rescale((x + p["input1_offset"]) << p["left_shift"], p, "input1_")
    return first, rescale((y + p["input2_offset"]) << p["left_shift"], p, "input2_")


def store(steps: Array, p: Parameters) -> Array:
    return np.clip(steps + p["output_offset"], p["activation_min"], p["activation_max"])


def requantise(sums: Array, p: Parameters) -> Array:
    return store(rescale(sums, p), p)


def prepare_rescaling(site: Site, activation: str = "NONE") -> Parameters:
    """From the input's quantisation to the output's."""
    x = site.input()
    data_type(x, site.output)
    return {
        "input_offset": -zero_point(x),
        **multiplier(scale(x) / scale(site.output)),
        **output_stage(site, activation),
    }


def run_rescaling(site: Site, p: Parameters, x: Array) -> Array:
    return requantise(x + p["input_offset"], p)


def lowered(site: Site, *operands: Array | None) -> Array:
    """The op's own lowering in float64, without its activation."""
    values = [
        None
        if x is None
        else Value(x, INT64)
        if site.op.operand(i).types.index
        else Value(np.asarray(x, float), FLOAT64)
        for i, x in enumerate(operands)
    ]
    attrs = {key: "NONE" if key == "fused_activation_function" else value for key, value in site.attrs.items()}
    return Builder().apply(bind(site.op, values, attrs, 1, (), site.op.since, None))[0].data


def exactly(site: Site, *operands: Array | None) -> Array:
    """The op's own lowering on whole numbers: the sums that its kernel accumulates."""
    return lowered(site, *operands).astype(np.int64)


def _prepare_unscaled(site: Site) -> Parameters:
    data = [x for i, x in enumerate(site.inputs) if x and not site.op.operand(i).types.index]
    needs(same_quant(*data, site.output))
    return {}


UNSCALED = Kernel(_prepare_unscaled, lambda site, p, *operands: exactly(site, *operands))
"""The kernel of an op that picks among stored values of one quantisation."""
