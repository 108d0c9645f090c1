"""Changing a tensor's type. The output's `dtype` and `quant` say to what."""

from __future__ import annotations

from typing import Literal

import numpy as np

from vxcheck.ir.call import Call
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.value import Value
from vxcheck.ops.tflite import draws
from vxcheck.ops.tflite.family import Comparable, Real, builtin
from vxcheck.ops.tflite.scaling import (
    int32,
    multiplier,
    output_stage,
    round_away,
    run_rescaling,
    scale,
    store,
    zero_point,
)
from vxcheck.reference.apply import Builder
from vxcheck.reference.integer_kernel import Kernel, Parameters, Site, needs
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import BOOL, FLOAT32, INT8, INT16, INT32, UINT8, Array
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType

TypeName = Literal[
    "FLOAT32", "FLOAT16", "BFLOAT16", "FLOAT64", "BOOL", "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32"
]
_CONVERSIONS = {
    FLOAT32: (INT8, INT16),
    INT8: (INT8, INT16, UINT8, INT32),
    INT16: (INT8, INT16, INT32),
    UINT8: (INT8,),
    INT32: (INT8, INT16),
}
"""What QUANTIZE has a kernel for."""


def _prepare_quantize(site: Site) -> Parameters:
    x = site.input()
    needs(site.output.dtype in _CONVERSIONS.get(x.dtype, ()))
    if x.dtype is FLOAT32:
        return output_stage(site)
    stage = multiplier(scale(x) / scale(site.output))
    return {"input_offset": -zero_point(x), **stage, **output_stage(site)}


def _run_quantize(site: Site, p: Parameters, x: Array) -> Array:
    if site.input().dtype is not FLOAT32:
        return run_rescaling(site, p, x)
    return store(int32(round_away(np.asarray(x / np.float32(scale(site.output)), np.float64))).astype(np.int64), p)


def _draw_quantize(d: Draw) -> Sample:
    source = d.choice(list(_CONVERSIONS))
    target, reach = d.choice(_CONVERSIONS[source]), d.choice((4.0, 1.0, 8.0))
    x = draws.activations(d, d.shape(), INT16 if source is INT32 else source, reach)
    if source is INT32:
        x = Tensor(x.data.astype(np.int32), x.quant)
    quant = Quant((2.0**-16,)) if target is INT32 else draws.fitted(d, target, -reach * d.choice((1, 0, 0.3)), reach)
    return draws.with_output([x], {}, target, quant)


@builtin(draw=_draw_quantize, integer_kernel=Kernel(_prepare_quantize, _run_quantize))
def QUANTIZE(ops: Builder, input: Real) -> Value:
    """From floats, or from another quantisation. Floats are divided in float32, with ties away from zero."""
    return ops.Identity(input)


def _draw_dequantize(d: Draw) -> Sample:
    return Sample([draws.activations(d, d.shape(), d.choice((INT8, INT16, UINT8)))], declared=[TensorType(FLOAT32)])


@builtin(draw=_draw_dequantize)
def DEQUANTIZE(ops: Builder, input: Real) -> Value:
    """To float32, from a quantised tensor or from float16."""
    return ops.Cast(input, to=FLOAT32)


def _draw_cast(d: Draw) -> Sample:
    source, target = d.choice((FLOAT32, INT32, INT8, INT16, BOOL)), d.choice((INT32, FLOAT32, INT8, INT16))
    x = d.tensor(d.shape(), source) if source is BOOL else d.tensor(d.shape(), source, -100, 100)
    return Sample([x], {"out_data_type": target.name.upper()})


@builtin(draw=_draw_cast, stored=True)
def CAST(
    ops: Builder,
    input: Comparable,
    *,
    in_data_type: TypeName | None = None,
    out_data_type: TypeName | None = None,
    call: Call,
) -> Value:
    """Converts stored values as C does, to `out_data_type` or else to the output's stated dtype.

    TFLite ignores `in_data_type`.
    """
    stated = call.declared_type() or TensorType(FLOAT32)
    return ops.Cast(input, to=dtypes.named(out_data_type.lower()) if out_data_type else stated.dtype)
