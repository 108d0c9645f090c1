"""Ops on 8-bit tensors whose scales and zero points are operands, as static quantisation makes them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated, Any

from vxcheck.errors import require
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import axis_of, scalar
from vxcheck.ir.signature import Axis, Flag, Ints, types
from vxcheck.ir.value import Value
from vxcheck.ops.microsoft.dynamic import draw_codes, scaled
from vxcheck.ops.microsoft.family import Byte, Float32, Int32, Real, contrib
from vxcheck.ops.onnx.convolution import draw_conv_shapes
from vxcheck.ops.onnx.layout import resized
from vxcheck.ops.onnx.windows import AutoPad
from vxcheck.reference.allowance import allowing
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import BOOL, FLOAT32, INT8, INT32, UINT8, DType
from vxcheck.tensor.tensor import Tensor

Condition = Annotated[Value, types("bool")]
Part = Annotated[Value, types("uint8 int8 float32")]
Code = Annotated[Value, types("uint8 int8 uint16 int16 uint4 int4")]
WideCode = Annotated[Value, types("uint8 int8 uint16 int16 uint4 int4 int32")]
_STEP_SLACK = 8 * 256 * FLOAT32.unit
"""In steps. Kernels fold the scales and zero points into a few float32 constants, whose terms reach 256 steps."""


def _real(ops: Builder, x: Value, scale: Value, zero: Value | None) -> Value:
    scalar(scale.data, "a scale")
    real: Value = ops.DequantizeLinear(x, scale, zero)
    return real


def _codes(ops: Builder, real: Value, scale: Value, zero: Value | None, like: Value, *terms: Value) -> Value:
    """`real` quantised to the type of `like`. `terms` are the scales of the tensors that were added to give it."""
    step = max(abs(scalar(x.data, "a scale")) for x in (scale, *terms))
    real = allowing(ops, real, lambda: float(_STEP_SLACK * step))
    codes: Value = ops.QuantizeLinear(real, scale, zero or ops.constant(0, like.dtype))
    return codes


def _draw_output(d: Draw, dtype: DType, reach: float = 2) -> list[Tensor]:
    return draw_codes(d, (), dtype, reach=reach)[1:]


def _draw_binary(d: Draw) -> Sample:
    dtype, shape = d.dtype(), d.shape(1)
    operands = [*draw_codes(d, shape, dtype), *draw_codes(d, d.broadcastable(shape), dtype)]
    return Sample([*operands, *_draw_output(d, dtype, 4)])


@contrib(draw=_draw_binary, outputs="C", stored=True)
def QLinearAdd(
    ops: Builder,
    A: Byte,
    A_scale: Float32,
    A_zero_point: Byte | None,
    B: Byte,
    B_scale: Float32,
    B_zero_point: Byte | None,
    C_scale: Float32,
    C_zero_point: Byte | None = None,
) -> Value:
    """Dequantises A and B, adds them and quantises the sum. They broadcast."""
    total = ops.Add(_real(ops, A, A_scale, A_zero_point), _real(ops, B, B_scale, B_zero_point))
    return _codes(ops, total, C_scale, C_zero_point, A, A_scale, B_scale)


@contrib(draw=_draw_binary, outputs="C", stored=True)
def QLinearMul(
    ops: Builder,
    A: Byte,
    A_scale: Float32,
    A_zero_point: Byte | None,
    B: Byte,
    B_scale: Float32,
    B_zero_point: Byte | None,
    C_scale: Float32,
    C_zero_point: Byte | None = None,
) -> Value:
    """Dequantises A and B, multiplies them and quantises the product. They broadcast."""
    product = ops.Mul(_real(ops, A, A_scale, A_zero_point), _real(ops, B, B_scale, B_zero_point))
    return _codes(ops, product, C_scale, C_zero_point, A)


def _draw_unary(d: Draw, shape: Sequence[int] | None = None, reach: float = 2, **attrs: Any) -> Sample:
    dtype = d.dtype()
    return Sample([*draw_codes(d, shape or d.shape(1), dtype), *_draw_output(d, dtype, reach)], attrs)


@contrib(draw=lambda d: _draw_unary(d, alpha=d.choice((None, 0.25, 0.1))), stored=True)
def QLinearLeakyRelu(
    ops: Builder,
    X: Byte,
    X_scale: Float32,
    X_zero_point: Byte | None,
    Y_scale: Float32,
    Y_zero_point: Byte | None = None,
    *,
    alpha: float = 0.01,
) -> Value:
    """LeakyRelu of the dequantised input, quantised."""
    return _codes(ops, ops.LeakyRelu(_real(ops, X, X_scale, X_zero_point), alpha=alpha), Y_scale, Y_zero_point, X)


@contrib(draw=lambda d: _draw_unary(d, reach=1), stored=True)
def QLinearSigmoid(
    ops: Builder,
    X: Byte,
    X_scale: Float32,
    X_zero_point: Byte | None,
    Y_scale: Float32,
    Y_zero_point: Byte | None = None,
) -> Value:
    """Sigmoid of the dequantised input, quantised."""
    return _codes(ops, ops.Sigmoid(_real(ops, X, X_scale, X_zero_point)), Y_scale, Y_zero_point, X)


def _draw_softmax(d: Draw) -> Sample:
    dtype, shape = d.dtype(), d.shape(1, 3, 200)
    # The quantiser always gives a softmax this output range.
    inputs = [*draw_codes(d, shape, dtype, reach=4), d.given(1 / 256, FLOAT32), d.given(dtype.min, dtype)]
    return Sample(inputs, {"opset": d.choice((13, 11)), "axis": d.axis(len(shape))})


@contrib(draw=_draw_softmax, stored=True)
def QLinearSoftmax(
    ops: Builder,
    X: Byte,
    X_scale: Float32,
    x_zero_point: Byte | None,
    y_scale: Float32,
    y_zero_point: Byte,
    *,
    opset: int,
    axis: Axis = -1,
) -> Value:
    """Softmax of the dequantised input, quantised. With an `opset` before 13, it is over all axes from `axis` on."""
    x = _real(ops, X, X_scale, x_zero_point)
    if opset >= 13:
        y = ops.Softmax(x, axis=axis)
    else:
        y = ops.Reshape(ops.Softmax(ops.Flatten(x, axis=axis_of(axis, X.ndim))), X.shape)
    return _codes(ops, y, y_scale, y_zero_point, X)


def _moved(ops: Builder, x: Value, channels_last: int, source: int, target: int) -> Value:
    """With `channels_last`, `x` with its channel axis moved."""
    require(x.ndim >= 3, f"the input must have a batch, channels and at least one more axis, not {list(x.shape)}")
    order = list(range(x.ndim))
    order.insert(target % x.ndim, order.pop(source))
    return ops.Transpose(x, perm=order) if channels_last else x


def _draw_layout(d: Draw, shape: Sequence[int]) -> tuple[Sequence[int], dict[str, Any]]:
    attrs = d.options("channels_last")
    return (shape[0], *shape[2:], shape[1]) if attrs.get("channels_last") else shape, attrs


def _draw_global_pool(d: Draw) -> Sample:
    shape, attrs = _draw_layout(d, (d.size(2), d.size(33), *d.shape(1, 2, 64)))
    return _draw_unary(d, shape, 1, **attrs)


@contrib(draw=_draw_global_pool, stored=True)
def QLinearGlobalAveragePool(
    ops: Builder,
    X: Byte,
    x_scale: Float32,
    x_zero_point: Byte,
    y_scale: Float32,
    y_zero_point: Byte,
    *,
    channels_last: Flag = 0,
) -> Value:
    """GlobalAveragePool of the dequantised input, quantised."""
    y = ops.GlobalAveragePool(_moved(ops, _real(ops, X, x_scale, x_zero_point), channels_last, -1, 1))
    return _codes(ops, _moved(ops, y, channels_last, 1, -1), y_scale, y_zero_point, X)


def _draw_pool(d: Draw) -> Sample:
    kernel = [d.integer(1, 3) for _ in range(d.integer(1, 2))]
    shape, attrs = _draw_layout(d, (d.size(2), d.size(17), *(k + d.integer(0, 6) for k in kernel)))
    attrs |= {"strides": [d.integer(1, 2) for _ in kernel], "pads": [d.integer(0, k - 1) for k in kernel * 2]}
    return _draw_unary(d, shape, kernel_shape=kernel, **attrs, **d.options("count_include_pad"))


@contrib(draw=_draw_pool, stored=True)
def QLinearAveragePool(
    ops: Builder,
    X: Byte,
    x_scale: Float32,
    x_zero_point: Byte | None,
    y_scale: Float32,
    y_zero_point: Byte | None = None,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: Flag = 0,
    channels_last: Flag = 0,
    count_include_pad: Flag = 0,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Value:
    """AveragePool of the dequantised input, quantised."""
    x = _moved(ops, _real(ops, X, x_scale, x_zero_point), channels_last, -1, 1)
    window = {"kernel_shape": kernel_shape, "auto_pad": auto_pad, "pads": pads, "strides": strides}
    y = ops.AveragePool(x, ceil_mode=ceil_mode, count_include_pad=count_include_pad, **window)
    return _codes(ops, _moved(ops, y, channels_last, 1, -1), y_scale, y_zero_point, X)


def _draw_concat(d: Draw) -> Sample:
    dtype, shape = d.choice((UINT8, INT8)), d.shape(1, elements=200)
    axis = d.axis(len(shape))
    parts = [draw_codes(d, resized(shape, axis, d.size(9)), dtype) for _ in range(d.integer(1, 3))]
    return Sample([*_draw_output(d, dtype), *(x for part in parts for x in part)], {"axis": axis})


@contrib(draw=_draw_concat, stored=True)
def QLinearConcat(ops: Builder, Y_scale: Float32, Y_zero_point: Byte, *inputs: Part, axis: Axis) -> Value:
    """Requantises tensors to one scale and joins them. Each is followed by its scale and its zero point."""
    require(inputs and len(inputs) % 3 == 0, "each tensor must be followed by its scale and its zero point")
    parts = (_real(ops, *inputs[start : start + 3]) for start in range(0, len(inputs), 3))
    return _codes(ops, ops.Concat(*parts, axis=axis), Y_scale, Y_zero_point, Y_zero_point)


def _draw_where(d: Draw) -> Sample:
    dtype, shape = d.dtype(1), d.shape(1, elements=300)
    operands = [x for _ in range(2) for x in draw_codes(d, d.broadcastable(shape), dtype)]
    return Sample([d.tensor(shape, BOOL), *operands, *_draw_output(d, dtype)])


@contrib(draw=_draw_where, outputs="Z", stored=True)
def QLinearWhere(
    ops: Builder,
    condition: Condition,
    X: Byte,
    x_scale: Float32,
    x_zero_point: Byte,
    Y: Byte,
    y_scale: Float32,
    y_zero_point: Byte,
    z_scale: Float32,
    z_zero_point: Byte,
) -> Value:
    """X where the condition holds and Y elsewhere, requantised to one scale."""
    chosen = ops.Where(condition, _real(ops, X, x_scale, x_zero_point), _real(ops, Y, y_scale, y_zero_point))
    return _codes(ops, chosen, z_scale, z_zero_point, X)


def _draw_conv(d: Draw) -> Sample:
    x, w, attrs = draw_conv_shapes(d)
    shape, layout = _draw_layout(d, x)
    weights = draw_codes(d, w, INT8, w[0], math.prod(w[1:]) ** -0.5)
    bias = d.tensor(w[:1], INT32, -3000, 3000) if d.flag() else None
    return Sample([*draw_codes(d, shape, UINT8), *weights, *_draw_output(d, UINT8), bias], attrs | layout)


@contrib(draw=_draw_conv, outputs="y", stored=True, weights=3)
def QLinearConv(
    ops: Builder,
    x: Byte,
    x_scale: Float32,
    x_zero_point: Byte,
    w: Byte,
    w_scale: Float32,
    w_zero_point: Byte,
    y_scale: Float32,
    y_zero_point: Byte,
    B: Int32 | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    channels_last: Flag = 0,
    dilations: Ints | None = None,
    group: int = 1,
    kernel_shape: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Value:
    """ONNX's QLinearConv. With `channels_last`, x and y have their channels last; the weights do not."""
    window = {"dilations": dilations, "kernel_shape": kernel_shape, "pads": pads, "strides": strides}
    operands = x_scale, x_zero_point, w, w_scale, w_zero_point, y_scale, y_zero_point, B
    y = ops.QLinearConv(_moved(ops, x, channels_last, -1, 1), *operands, auto_pad=auto_pad, group=group, **window)
    return _moved(ops, y, channels_last, 1, -1)


def _draw_gemm(d: Draw) -> Sample:
    attrs, (m, k, n), dtype = d.options("transA", "transB"), (d.size(17), d.size(), d.size(33)), d.dtype()
    a = draw_codes(d, (k, m) if attrs.get("transA") else (m, k), dtype)
    b = draw_codes(d, (n, k) if attrs.get("transB") else (k, n), INT8, n, k**-0.5)
    bias = d.tensor(d.choice(((n,), (m, n))), INT32, -3000, 3000) if d.flag() else None
    output = _draw_output(d, dtype) if d.flag(0.7) else []
    return Sample([*a, *b, bias, *output], attrs | {"alpha": d.choice((None, None, 0.5))})


@contrib(draw=_draw_gemm, stored=True, weights=3)
def QGemm(
    ops: Builder,
    A: Byte,
    a_scale: Float32,
    a_zero_point: Byte,
    B: Byte,
    b_scale: Float32,
    b_zero_point: Byte,
    C: Int32 | None = None,
    y_scale: Float32 | None = None,
    y_zero_point: Byte | None = None,
    *,
    alpha: float = 1.0,
    transA: Flag = 0,
    transB: Flag = 0,
) -> Value:
    """alpha * a_scale * b_scale * (MatMulInteger(A, B) + C): quantised if there is a `y_scale`, and otherwise float."""
    require(A.ndim == B.ndim == 2, f"A and B must be matrices, not {list(A.shape)} and {list(B.shape)}")
    a, b = (ops.Transpose(x) if flag else x for x, flag in ((A, transA), (B, transB)))
    sums = ops.MatMulInteger(a, b, a_zero_point, b_zero_point)
    y = scaled(ops, ops.Add(sums, C) if C else sums, a_scale, b_scale, *([] if alpha == 1 else [alpha]))
    return _codes(ops, y, y_scale, y_zero_point, A) if y_scale else y


def _draw_conversion(d: Draw) -> Sample:
    dtype, shape = d.choice(types("uint8 int8 uint16 int16").allowed), d.shape(2, elements=300)
    codes, scale, zero = draw_codes(d, shape, dtype, shape[1])
    x = d.tensor(shape, FLOAT32) if d.op.operand(0).types.allowed[0].is_float else codes
    return Sample([x, scale, zero], {"axis": 1} if scale.shape else {})


@contrib(draw=_draw_conversion, outputs="y", stored=True)
def QuantizeLinear(ops: Builder, x: Real, y_scale: Real, y_zero_point: Code | None = None, *, axis: Axis = 1) -> Value:
    """ONNX's QuantizeLinear. The quantiser uses this one for 16-bit and 4-bit tensors before opset 21."""
    return ops.QuantizeLinear(x, y_scale, y_zero_point, axis=axis)


@contrib(draw=_draw_conversion, outputs="y", stored=True)
def DequantizeLinear(
    ops: Builder, x: WideCode, x_scale: Real, x_zero_point: WideCode | None = None, *, axis: Axis = 1
) -> Value:
    """ONNX's DequantizeLinear. The quantiser uses this one for 16-bit and 4-bit tensors before opset 21."""
    return ops.DequantizeLinear(x, x_scale, x_zero_point, axis=axis)
