"""Turning any op's float sample into a quantised one."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vxcheck.errors import InputError, Rejected
from vxcheck.ir.draw import Draw, Sample, as_graph, opset_for
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Value
from vxcheck.reference.evaluate import Evaluation, before_rounding, evaluate
from vxcheck.tensor.dtypes import FLOAT32, INT8, INT16, INT32, INT64, UINT8, Array, DType
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType

PARAMETERS = {
    *("roi", "rois", "scales", "grid", "offset", "min", "max", "constant_value", "ratio", "target_type"),
    *("start", "limit", "delta", "depth", "iou_threshold", "score_threshold"),
}
"""Operands that hold coordinates or settings, which integer kernels too take as floats."""
_WEIGHTS = {"w", "weight", "weights"}
_WELL_CONDITIONED = Trait.MOVES | Trait.SELECTS | Trait.POOLS | Trait.KEEPS_SCALE | Trait.SCALES


class _Style(NamedTuple):
    dtype: DType
    ties: bool
    """Power-of-two scales and few levels, so that many results fall halfway between two steps."""
    full: bool
    """The values reach the limits of the type."""


def quantise_sample(d: Draw, sample: Sample, full: bool = False) -> Sample | None:
    """`sample` with its float data and results quantised; None if the op or this sample has no such form."""
    positions = _data_positions(d, sample)
    if not positions or d.op.stored or any(t and t.quant for t in (*sample.inputs, *sample.declared)):
        return None
    style = _Style(d.choice((INT8, INT8, UINT8, UINT8, INT16)), not full and not d.flag(0.6), full)
    inputs = [t if t is None or not t.dtype.is_float else Tensor(FLOAT32.store(t.real())) for t in sample.inputs]
    reals = {i: np.nan_to_num(t.real(), nan=0, posinf=0, neginf=0) for i in positions if (t := inputs[i])}
    if any(np.abs(real).max(initial=0) > 1e6 for real in reals.values()):
        return None
    shared = not d.flag(0.75)
    together = _fit(d, np.concatenate([real.ravel() for real in reals.values()]), style) if shared else None
    for i, real in reals.items():
        inputs[i] = _stored(real, style.dtype, together or _fit(d, real, style))
    try:
        sample = sample._replace(inputs=inputs)
        if _has_weights(d, positions):
            sample = _with_weights(d, sample, reals, style)
        is_linear = _has_weights(d, positions) or d.op.traits & _WELL_CONDITIONED
        may_cancel = Trait.NORMALISES in d.op.traits or not is_linear
        results = _evaluate(d, _with_float_outputs(sample), bounds=may_cancel).outputs
        if _has_weights(d, positions) and _overflows(sample, results[0]):
            return None
        first = inputs[positions[0]]
        assert first is not None and first.quant is not None
        sample = sample._replace(declared=[_output(d, value, first.quant, style) for value in results])
        if any(map(_is_ill_conditioned, results, sample.declared)):
            return None
        if d.op.least_outputs is None:
            sample = sample._replace(outputs=len(results))
        _evaluate(d, sample)
    except (Rejected, InputError):
        return None
    return sample


def _is_ill_conditioned(value: Value, declared: TensorType | None) -> bool:
    """Whether a float32 kernel may be a step off, as it is for a singular matrix, or a constant that it normalises."""
    if value.bound is None or declared is None or declared.quant is None:
        return False
    with np.errstate(invalid="ignore"):
        return bool((value.bound.high - value.bound.low > 2 * declared.quant.scale[0]).any())


def _overflows(sample: Sample, result: Value) -> bool:
    """Whether a sum of 8-bit products nears the limit of the 32 bits that every kernel keeps it in."""
    x, weights = sample.inputs[:2]
    assert x and x.quant and weights and weights.quant
    count = x.quant.scale[0] * min(weights.quant.scale)
    return x.dtype.bits == 8 and bool(np.abs(result.data).max(initial=0) > count * 2**30)


def _data_positions(d: Draw, sample: Sample) -> list[int]:
    return [
        i
        for i, tensor in enumerate(sample.inputs)
        if tensor is not None
        and tensor.dtype.is_float
        and FLOAT32 in d.op.operand(i).types.allowed
        and d.op.operand(i).name not in PARAMETERS
    ]


def _has_weights(d: Draw, positions: list[int]) -> bool:
    """Whether the operands are data, weights and perhaps a bias."""
    if positions not in ([0, 1], [0, 1, 2]):
        return False
    return d.op.weights == 1 or d.op.operand(1).name.lower() in _WEIGHTS


def _scale(span: float, levels: float, style: _Style) -> float:
    scale = max(span, 0.01) / levels if span else 1.0
    return 2.0 ** math.ceil(math.log2(scale)) if style.ties else float(np.float32(scale))


def _fit(d: Draw, real: Array, style: _Style, symmetric: bool = False, share: float | None = None) -> Quant:
    """A quantisation in which `real` takes that `share` of the type's range."""
    dtype = style.dtype
    if share is None and style.full:
        share = 1
    elif share is None:
        share = d.choice((0.125, 0.25, 1.0)) if style.ties else 1 - d.integer(0, 30) / 100
    low, high = real.min(initial=0), real.max(initial=0)
    if symmetric or dtype is INT16 or not d.flag(0.8):
        middle = (dtype.min + dtype.max + 1) // 2
        return Quant((_scale(max(-low, high), (dtype.max - middle) * share, style),), (middle,))
    scale = _scale(high - low, (dtype.max - dtype.min) * share, style)
    spare = dtype.max - dtype.min - (high - low) / scale
    zero = round(dtype.min - low / scale + spare * d.choice((0.5, 0.25, 0.0, 0.9)))
    return Quant((scale,), (min(max(zero, dtype.min), dtype.max),))


def _stored(real: Array, dtype: DType, quant: Quant) -> Tensor:
    return Tensor(dtype.store(quant.quantise(real, dtype)), quant)


def _with_weights(d: Draw, sample: Sample, reals: dict[int, Array], style: _Style) -> Sample:
    """Weights as converters make them: symmetric int8, often per channel, and a bias at the accumulator's scale."""
    w = reals[1]
    narrow = style._replace(dtype=UINT8 if style.dtype is UINT8 else INT8)
    whole = _fit(d, w, narrow, symmetric=narrow.dtype is INT8)
    candidates = [whole]
    if narrow.dtype is INT8 and d.flag(0.6):
        # Neighbouring channels get unlike scales, so that taking the wrong one shows.
        factors = (1, 2, 4) if style.ties else (1, 1.37, 2.9, 1.13, 1.81)
        candidates[:0] = [
            replace(whole, scale=tuple(FLOAT32.round(whole.scale[0] * np.resize(factors, size)).tolist()), axis=axis)
            for axis, size in enumerate(w.shape)
            if size > 1
        ]
    wide = style.dtype is INT16 and d.flag()
    for quant in candidates:
        inputs = list(sample.inputs)
        inputs[1] = _stored(w, narrow.dtype, quant)
        if 2 in reals and not (bias := _bias(reals[2], inputs[0], quant, INT64 if wide else INT32)):
            continue
        if 2 in reals:
            inputs[2] = bias
        if quant is whole or _accumulates(d, sample._replace(inputs=inputs)):
            return sample._replace(inputs=inputs)
    return sample


def _bias(real: Array, x: Tensor | None, weights: Quant, dtype: DType) -> Tensor | None:
    assert x is not None and x.quant is not None
    scales = tuple(FLOAT32.round(x.quant.scale[0] * np.array(weights.scale)).tolist())
    if weights.axis is not None and real.shape[-1:] != (len(scales),):
        return None
    # Kept clear of the limits, where real accumulators wrap.
    limit = min(scales) * 2**28
    return _stored(real.clip(-limit, limit), dtype, Quant(scales, axis=None if weights.axis is None else real.ndim - 1))


def _accumulates(d: Draw, sample: Sample) -> bool:
    """Whether each result has one scale, as it does when the weights' scales run along the output channels."""
    evaluation = _evaluate(d, sample._replace(declared=[TensorType(INT8, None, Quant((1.0,)))]))
    result = before_rounding(evaluation, evaluation.graph.outputs[0])
    return result is not None and result.accumulator is not None


def _with_float_outputs(sample: Sample) -> Sample:
    return sample._replace(
        declared=[t._replace(dtype=FLOAT32) if t and t.dtype.is_float else t for t in sample.declared]
    )


def _evaluate(d: Draw, sample: Sample, bounds: bool = False) -> Evaluation:
    graph, inputs = as_graph(d.op, sample, opset_for(d.op))
    # As intermediates, results need not state their types.
    unstated = len(sample.declared) < len(graph.outputs) or not all(sample.declared)
    evaluation = evaluate(graph._replace(outputs=()) if unstated else graph, inputs, bounds)
    return evaluation._replace(graph=evaluation.graph._replace(outputs=evaluation.graph.nodes[0].outputs))


def _output(d: Draw, value: Value, source: Quant, style: _Style) -> TensorType:
    if not value.dtype.is_float:
        return TensorType(value.dtype, value.shape)
    real = value.data[np.abs(value.data) < 1e30]
    low, high = real.min(initial=0), real.max(initial=0)
    dtype = style.dtype
    steps = np.array([low, high]) / source.scale[0] + source.zero_point[0]
    fills_source = dtype.min - 0.5 <= steps[0] and steps[1] <= dtype.max + 0.5 and steps[1] - steps[0] >= 8
    if fills_source and not d.flag(0.6):
        quant = source
    elif low >= -1 and 0.25 < high <= 1 and d.flag():
        # What TFLite prescribes for Softmax, Sigmoid and Tanh.
        scale = 2.0**-15 if dtype is INT16 else 2.0**-7 if low < 0 else 2.0**-8
        quant = Quant((scale,), (0 if dtype is INT16 else dtype.min + 128 * bool(low < 0),))
    else:
        # A share over 1 saturates the largest results.
        quant = _fit(
            d, real, style, share=d.choice((1.0, 1.0, 0.25 if style.ties else 0.8, 2.0 if style.ties else 1.3))
        )
    return TensorType(dtype, value.shape, quant)
