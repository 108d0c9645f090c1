"""Arithmetic, activations, reductions and conversions."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from vxcheck.engines.litert.model import Model, integers, need, same_quant
from vxcheck.engines.litert.step import OnnxNode, converts, scale_of
from vxcheck.formats.tflite_model import ModelTensor
from vxcheck.tensor.dtypes import FLOAT32, INT8, INT16, INT32, INT64
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType

_ANY_TYPE = {"Relu": "RELU", "Sigmoid": "LOGISTIC", "Tanh": "TANH", "HardSwish": "HARD_SWISH", "Abs": "ABS"}
_ANY_TYPE |= {"Exp": "EXP", "Elu": "ELU", "Gelu": "GELU", "LeakyRelu": "LEAKY_RELU"}
_FLOAT_ONLY = {name: name.upper() for name in ("Neg", "Sqrt", "Log", "Sin", "Cos", "Floor", "Ceil", "Round")}
_CLIPS = {(0, 6): "RELU6", (-1, 1): "RELU_N1_TO_1", (0, 1): "RELU_0_TO_1", (0, np.inf): "RELU"}
_REDUCTIONS = {"ReduceMean": "MEAN", "ReduceSum": "SUM", "ReduceMax": "REDUCE_MAX", "ReduceMin": "REDUCE_MIN"}


def _need_fixed_output(step: OnnxNode, low: float) -> None:
    """Kernels for results from `low` to 1 assume that those fill the type, or abort."""
    dtype, _, quant = step.out
    if quant:
        scale = 2.0**-15 if dtype is INT16 else (1 - low) / 256
        zero = 0 if dtype is INT16 else dtype.min - round(low / scale)
        need(same_quant(quant, Quant((scale,), (zero,))), f"needs scale 1/{1 / scale:.0f} and zero point {zero} here")


def _need_ratio(step: OnnxNode, x: ModelTensor, factor: float = 1.0) -> None:
    if x.quant:
        ratio = abs(factor) * scale_of(x) / scale_of(step.out)
        need(ratio < 2.0 ** (30 - x.dtype.bits), f"overflows 32 bits in {step.op} with scales this far apart")


@converts(*_ANY_TYPE, *_FLOAT_ONLY)
def unary(model: Model, step: OnnxNode) -> ModelTensor:
    x, op, attrs = step.inputs[0], step.op, step.attrs
    step.require_alike(x)
    need(op in _ANY_TYPE or not x.quant, f"has {op} for float32 only")
    need(op != "Elu" or attrs["alpha"] == 1, "has Elu with alpha 1 only")
    if op in ("Sigmoid", "Tanh"):
        _need_fixed_output(step, 0 if op == "Sigmoid" else -1)
    if op in ("Relu", "Abs", "LeakyRelu"):
        _need_ratio(step, x, max(1, abs(attrs.get("alpha", 1))))
    if op == "LeakyRelu":
        return model.add("LEAKY_RELU", [x], step.out, alpha=attrs["alpha"])
    if op == "Gelu":
        return model.add("GELU", [x], step.out, approximate=attrs["approximate"] == "tanh")
    return model.add((_ANY_TYPE | _FLOAT_ONLY)[op], [x], step.out)


@converts("Clip")
def clip(model: Model, step: OnnxNode) -> ModelTensor:
    x = step.inputs[0]
    step.require_alike(x)
    (low,), (high,) = step.values(1) or [-np.inf], step.values(2) or [np.inf]
    if name := _CLIPS.get((low, high)):
        _need_ratio(step, x)
        return model.add(name, [x], step.out)
    need(not np.isnan([low, high]).any(), "has no Clip with a NaN limit")
    x = model.retype(x, step.out)
    for name, limit in (("MAXIMUM", np.array([low])), ("MINIMUM", np.array([high]))):
        stored = x.quant.quantise(limit, x.dtype) if x.quant else limit
        x = model.add(name, [x, ModelTensor(x.dtype, (), x.quant, x.dtype.store(stored))], x.type)
    return x


@converts("Add", "Sub", "Mul", "Div", "Sum")
def arithmetic(model: Model, step: OnnxNode) -> ModelTensor:
    need(len(step.inputs) == 2, "adds two tensors at a time")
    a, b = step.inputs
    op = "Add" if step.op == "Sum" else step.op
    step.require_alike(a, b, integers=True)
    if a.quant and op in ("Add", "Sub"):
        headroom = 2.0 ** (15 if a.dtype is INT16 else 20)
        need(2 * max(scale_of(a), scale_of(b)) < headroom * scale_of(step.out), "aborts on so fine an output scale")
        return model.add(op.upper(), [a, b], step.out, pot_scale_int16=False)
    if a.quant:
        need(op == "Mul", "has no dependable quantised Div")
        need(scale_of(a) * scale_of(b) / scale_of(step.out) < (1 if a.dtype is INT16 else 2.0**14), "overflows in Mul")
    return model.add(op.upper(), [a, b], step.out)


@converts("Max", "Min")
def extreme(model: Model, step: OnnxNode) -> ModelTensor:
    step.require_alike(*step.inputs, integers=True)
    result, *rest = step.inputs
    need(all(same_quant(x.quant, result.quant) for x in rest), "compares only equal quantisations")
    for x in rest:
        shape = np.broadcast_shapes(result.shape, x.shape)
        result = model.add("MAXIMUM" if step.op == "Max" else "MINIMUM", [result, x], x.shaped(shape))
    return model.retype(result, step.out)


@converts("PRelu")
def parametric_relu(model: Model, step: OnnxNode) -> ModelTensor:
    x, slope = step.inputs
    step.require_alike(*([x] if x.dtype is INT16 else [x, slope]))
    # The kernel would read any other slope as bytes.
    per_tensor = slope.dtype is INT8 and slope.quant and len(slope.quant.scale) == 1
    need(x.dtype is not INT16 or per_tensor, "needs an int8 slope with one scale for int16 inputs")
    need(x.ndim <= 4, "has PRelu for at most 4 axes")
    _need_ratio(step, x, max(1, scale_of(slope) * 2**slope.dtype.bits) if slope.quant else 1)
    return model.add("PRELU", [x, slope], step.out)


@converts("Softmax", "LogSoftmax")
def softmax(model: Model, step: OnnxNode) -> ModelTensor:
    x = step.inputs[0]
    step.require_alike(x)
    axis, order = step.attrs["axis"] % x.ndim, list(range(x.ndim))
    if step.opset < 13:
        x, order = model.reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))), [0, 1]
    else:
        order[axis], order[-1] = order[-1], order[axis]
    x = model.transpose(x, order)
    out = step.out._replace(shape=x.shape)
    if step.op == "Softmax":
        _need_fixed_output(step, 0)
        need(not x.quant or 2.0**-25 < scale_of(x) < 16, "aborts on a Softmax with this input scale")
        y = model.add("SOFTMAX", [x], out, beta=1.0)
    else:
        need(not x.quant, "has no dependable quantised LogSoftmax")
        y = model.add("LOG_SOFTMAX", [x], out)
    return model.reshape(model.transpose(y, order), step.shape)


@converts("GlobalAveragePool", *_REDUCTIONS)
def reduction(model: Model, step: OnnxNode) -> ModelTensor:
    x, name = step.inputs[0], _REDUCTIONS.get(step.op, "MEAN")
    step.require_alike(x)
    axes = step.values(1, "axes") if step.op in _REDUCTIONS else range(2, x.ndim)
    if not x.ndim or (not axes and step.attrs.get("noop_with_empty_axes", step.op not in _REDUCTIONS)):
        return model.retype(x, step.out)
    axes = sorted({axis % x.ndim for axis in axes or range(x.ndim)})
    out = x.shaped(step.shape) if name.startswith("REDUCE") else step.out
    keep = bool(step.attrs.get("keepdims", 1))
    return model.retype(model.add(name, [x, integers(axes)], out, keep_dims=keep), step.out)


@converts("ArgMax", "ArgMin")
def position(model: Model, step: OnnxNode) -> ModelTensor:
    x, name = step.inputs[0], "ARG_MAX" if step.op == "ArgMax" else "ARG_MIN"
    need(not step.attrs.get("select_last_index"), "gives the first index only")
    need(not x.quant or len(x.quant.scale) == 1, "has per-channel weights only")
    axis = step.attrs["axis"] % x.ndim
    out = TensorType(INT64, x.shape[:axis] + x.shape[axis + 1 :])
    y = model.add(name, [x, integers([axis])], out, output_type=INT64)
    return model.retype(model.reshape(y, step.shape), step.out)


@converts("Cast")
def cast(model: Model, step: OnnxNode) -> ModelTensor:
    x = step.inputs[0]
    if x.quant or step.out.quant or x.dtype is step.out.dtype:
        need(step.attrs["to"] in (FLOAT32, None if x.quant else x.dtype), "casts quantised tensors to float32 only")
        return model.retype(x, step.out)
    need(
        step.attrs["to"] is step.out.dtype and {x.dtype, step.out.dtype} <= {FLOAT32, INT32, INT64}, "has no such Cast"
    )
    return model.add("CAST", [x], step.out)


def quant_from(scale: ModelTensor, zero: ModelTensor | None, axis: int | None) -> Quant:
    """The quantisation that an ONNX op has as operands."""
    scales = scale.known().data
    need(scale.dtype is FLOAT32 and np.isfinite(scales).all() and (scales > 0).all(), "needs positive float32 scales")
    need(scales.size == 1 or (scales.ndim == 1 and axis is not None), "has per-channel scales for weights only")
    need(zero is None or zero.dtype.is_integer, "quantises to integers only")
    zeros = zero.known().data.ravel().astype(np.int64).tolist() if zero else [0]
    need(len(zeros) in (1, scales.size), "needs a scale for each zero point")
    return Quant(tuple(scales.ravel().tolist()), tuple(zeros), axis if scales.size > 1 else None)


def labelled(x: ModelTensor, quant: Quant) -> ModelTensor:
    """Stored integers as a quantised tensor."""
    need(x.dtype.is_integer and x.dtype.bits <= 16, f"has no quantised {x.dtype} tensors")
    if x.data is not None:
        return replace(x, quant=quant)
    need(same_quant(x.quant, quant), "gives a tensor one quantisation only")
    return x


def unlabelled(y: ModelTensor, declared: TensorType) -> ModelTensor:
    need(not declared.quant or same_quant(y.quant, declared.quant), "gives a tensor one quantisation only")
    return y


@converts("QuantizeLinear")
def quantise(model: Model, step: OnnxNode) -> ModelTensor:
    x, scale, zero = step.inputs
    need(x.dtype is FLOAT32 and not x.quant and step.out.dtype.is_integer, "quantises float32 to integers only")
    need(not step.attrs.get("precision"), "has no choice of precision")
    return unlabelled(model.retype(x, step.out._replace(quant=quant_from(scale, zero, None))), step.out)


@converts("DequantizeLinear")
def dequantise(model: Model, step: OnnxNode) -> ModelTensor:
    x, scale, zero = step.inputs
    need(not step.attrs.get("block_size"), "has no kernels for blocks of scales")
    need(step.out.dtype is FLOAT32 and not step.out.quant, "dequantises to float32 only")
    quant = quant_from(scale, zero, step.attrs.get("axis", 1) % max(x.ndim, 1))
    if x.dtype.bits == 32 and x.data is not None:
        # LiteRT cannot dequantise a bias, so a converter does.
        return ModelTensor.of(Tensor(FLOAT32.store(quant.dequantise(x.data))))
    return model.retype(labelled(x, quant), step.out)
