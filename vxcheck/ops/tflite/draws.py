"""Drawing cases as a converter makes them: scales from calibration, symmetric weights, a bias at their product."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from vxcheck.ir.attributes import float32
from vxcheck.ir.draw import Draw, Drawer, Sample, as_graph, opset_for
from vxcheck.reference.evaluate import evaluate
from vxcheck.reference.integer_kernel import product_quant
from vxcheck.tensor.dtypes import FLOAT32, INT4, INT8, INT16, INT32, INT64, DType
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType

_CHANNEL_FACTORS = (1, 1.37, 2.9, 0.61, 1.81, 0.5, 1.13)
"""Neighbouring channels get unlike scales, so that taking the wrong one shows."""


def draw_type(d: Draw, *integers: DType) -> DType:
    """float32 now and then; otherwise one of `integers`, which are int8 and int16 unless given."""
    return d.choice(integers or (INT8, INT8, INT16)) if d.flag(0.8) else FLOAT32


def _scale(d: Draw, least: float) -> float:
    """At least `least`. A power of two now and then, so that results fall on ties."""
    return float32(least * (1 + d.integer(0, 99) / 317)) if d.flag(0.75) else 2.0 ** math.ceil(math.log2(least))


def fitted(d: Draw, dtype: DType, low: float, high: float) -> Quant:
    """For activations from `low` to `high`: asymmetric in 8 bits, symmetric in 16."""
    low, high = min(low, 0), max(high, 0)
    if dtype.bits > 8:
        return Quant((_scale(d, max(-low, high) / dtype.max),))
    step = _scale(d, (high - low) / 255)
    return Quant((step,), (min(dtype.min + round(-low / step), dtype.max),))


def activations(d: Draw, shape: Sequence[int], dtype: DType, reach: float | None = None) -> Tensor:
    """Real values up to about `reach`, which fill the type if it has 8 or 16 bits. int32 is not quantised."""
    if dtype.bits > 16:
        return d.tensor(shape, dtype)
    reach = reach or d.choice((4.0, 1.0, 8.0))
    quant = fitted(d, dtype, -reach * d.choice((1, 0, 0.3, 1.7)), reach)
    return Tensor(d.tensor(shape, dtype, dtype.min, dtype.max, special=True).data, quant)


def often_symmetric(d: Draw, x: Tensor) -> Tensor:
    """For kernels that are mostly met with a zero point of 0."""
    return Tensor(x.data, Quant(x.quant.scale)) if x.quant and not d.flag(0.3) else x


def like(d: Draw, shape: Sequence[int], x: Tensor) -> Tensor:
    """Other values, with the type and quantisation of `x`."""
    return Tensor(activations(d, shape, x.dtype).data, x.quant)


def pair(d: Draw, dtype: DType, alike: bool = False) -> list[Tensor]:
    """Two operands that broadcast; if `alike`, with one quantisation."""
    shape = d.shape()
    x, other = activations(d, d.broadcastable(shape), dtype), d.broadcastable(shape)
    return [x, like(d, other, x) if alike else activations(d, other, dtype)]


def weights(
    d: Draw, shape: Sequence[int], x: Tensor, axis: int | None = None, dtype: DType = INT8, reach: float = 1.0
) -> Tensor:
    """Weights for the input `x`; often per channel, if they have an `axis`."""
    if x.quant is None:
        return d.tensor(shape, x.dtype, -reach, reach)
    step = _scale(d, reach / dtype.max)
    data = d.tensor(shape, dtype, -dtype.max, dtype.max).data
    if axis is None or shape[axis] == 1 or not d.flag(0.7):
        return Tensor(data, Quant((step,)))
    return Tensor(
        data, Quant(tuple(FLOAT32.round(step * np.resize(_CHANNEL_FACTORS, shape[axis])).tolist()), axis=axis)
    )


def weight_type(d: Draw, x: Tensor) -> DType:
    return INT4 if x.dtype is INT8 and d.flag(0.2) else INT8


def bias(d: Draw, count: int, x: Tensor, w: Tensor, narrow: bool = False) -> Tensor:
    """About as large as one product. For int16 inputs it is int64, or either if the kernel has a `narrow` form."""
    if x.quant is None or w.quant is None:
        return d.tensor((count,), x.dtype, -1, 1)
    dtype = INT64 if x.dtype is INT16 and not (narrow and d.flag()) else INT32
    reach = x.dtype.max * w.dtype.max
    return Tensor(d.tensor((count,), dtype, -reach, reach).data, product_quant(x.quant, w.quant))


def with_output(inputs: Sequence[Tensor | None], attrs: dict[str, Any], dtype: DType, quant: Quant | None) -> Sample:
    return Sample(inputs, attrs, declared=[] if dtype.is_float or not quant else [TensorType(dtype, None, quant)])


def calibrated(d: Draw, inputs: Sequence[Tensor | None], attrs: dict[str, Any], x: Tensor, least: float = 0) -> Sample:
    """A sample whose output has the type of `x`, and a scale of at least `least` that about fits its values."""
    if x.quant is None:
        return Sample(inputs, attrs)
    # Calibration may have seen the values before the activation, which then has something to clamp.
    seen = attrs if d.flag(0.6) else {key: v for key, v in attrs.items() if key != "fused_activation_function"}
    graph, tensors = as_graph(d.op, Sample(inputs, seen, declared=[TensorType(FLOAT32)]), opset_for(d.op))
    real = evaluate(graph, tensors).outputs[0].data
    real = real[np.isfinite(real)] * d.choice((1.0, 1.0, 0.7))
    floor = max(least, x.quant.scale[0] / 16) * 2**x.dtype.bits
    low = float(real.min(initial=0))
    return with_output(inputs, attrs, x.dtype, fitted(d, x.dtype, low, max(float(real.max(initial=0)), low + floor)))


def unary(*integers: DType, **attrs: Sequence[Any]) -> Drawer:
    """One operand, of float32 or quantised to one of `integers`, and for each of `attrs` one of the values listed."""

    def draw(d: Draw) -> Sample:
        x = activations(d, d.shape(), draw_type(d, *integers) if integers else FLOAT32)
        return calibrated(d, [x], {name: d.choice(values) for name, values in attrs.items()}, x)

    return draw
