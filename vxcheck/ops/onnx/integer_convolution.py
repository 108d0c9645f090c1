"""Convolutions on stored integers."""

from __future__ import annotations

import math
from typing import Annotated, Any

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import scalar
from vxcheck.ir.signature import Ints, types
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Typed
from vxcheck.ops.onnx.convolution import Conv, draw_conv_shapes
from vxcheck.ops.onnx.windows import AutoPad
from vxcheck.reference.quantised import Requantisation
from vxcheck.tensor.dtypes import FLOAT32, INT8, INT32, UINT8, Array
from vxcheck.tensor.tensor import Tensor

_BYTES = types("uint8 int8")
Pixels = Annotated[Array, _BYTES]
Weights = Annotated[Array, _BYTES.apart()]
Results = Annotated[Array, _BYTES.apart()]
Scale = Annotated[Array, types("float32")]
Bias = Annotated[Array, types("int32")]


def _per_filter(name: str, values: Array, w: Array) -> Array:
    """One value, or one for each filter, along the first axis of `w`."""
    fits = values.size == 1 or values.shape == w.shape[:1]
    require(fits, f"{name} must hold one value or have shape {list(w.shape[:1])}, not {list(values.shape)}")
    return values.reshape((-1,) + (1,) * (w.ndim - 1)).astype(np.float64)


def _centred(x: Array, x_zero: Array | None, w: Array, w_zero: Array | None) -> tuple[Array, Array]:
    """Both without their zero points. Float64 holds every sum of their products exactly."""
    pixels = x.astype(np.float64) - (0 if x_zero is None else scalar(x_zero, "x_zero_point"))
    return pixels, w.astype(np.float64) - (0 if w_zero is None else _per_filter("w_zero_point", w_zero, w))


def _carried(call: Call, *positions: int) -> Array | float:
    """How far the sums move with inexact operands. `positions` are those of x, its zero point, w and its."""
    if not set(positions) & set(call.inexact):
        return 0.0
    inputs = [call.inputs[i] for i in positions]
    radii = [call.radius(i) for i in positions]
    x, w = map(np.abs, _centred(*inputs))
    dx, dx_zero, dw, dw_zero = (np.zeros(()) if radius is None else radius for radius in radii)
    wider = x + dx + dx_zero.item(), w + dw + _per_filter("w_zero_point", dw_zero, w)
    return Conv(*wider, **call.attrs) - Conv(x, w, **call.attrs)


def _draw_operands(d: Draw) -> tuple[Tensor, Tensor, Tensor, Tensor, dict[str, Any]]:
    x_shape, w_shape, attrs = draw_conv_shapes(d)
    x_type, w_type = d.choice(((UINT8, UINT8), (UINT8, INT8), (INT8, INT8), (INT8, UINT8)))
    x, w = (d.tensor(shape, t, t.min, t.max) for shape, t in ((x_shape, x_type), (w_shape, w_type)))
    middle = (w_type.min + w_type.max + 1) // 2
    w_zero = d.tensor(w_shape[:1] if d.flag(0.2) else (), w_type, middle - 9 * d.flag(), middle)
    return x, d.tensor((), x_type, x_type.min, x_type.max), w, w_zero, attrs


def _draw_integer(d: Draw) -> Sample:
    x, x_zero, w, w_zero, attrs = _draw_operands(d)
    return Sample([x, w, x_zero if d.flag(0.7) else None, w_zero if d.flag(0.7) else None], attrs)


def _integer_loss(call: Call) -> Loss:
    """Exact."""
    return _carried(call, 0, 2, 1, 3)


@op(
    error=_integer_loss,
    draw=_draw_integer,
    since=10,
    outputs="y",
    stored=True,
    traits=Trait.SUMS | Trait.CONVOLVES | Trait.SLIDES,
    weights=1,
)
def ConvInteger(
    x: Pixels,
    w: Weights,
    x_zero_point: Pixels | None = None,
    w_zero_point: Weights | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints | None = None,
    group: int = 1,
    kernel_shape: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Typed:
    """Conv of x and w less their zero points, in int32, which wraps. The padding stands for zero: the zero point."""
    attrs: dict[str, Any] = {"auto_pad": auto_pad, "dilations": dilations, "group": group, "kernel_shape": kernel_shape}
    sums = Conv(*_centred(x, x_zero_point, w, w_zero_point), pads=pads, strides=strides, **attrs)
    return Typed(sums.astype(np.int64).astype(np.int32), INT32)


def _requantisation(inputs: list[Any], attrs: dict[str, Any], call: Call) -> Requantisation:
    x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, bias = inputs
    sums = Conv(*_centred(x, x_zero, w, w_zero), bias, **attrs)
    scale = scalar(x_scale, "x_scale") * _per_filter("w_scale", w_scale, w)[..., 0]
    y_scale, y_zero = np.array(scalar(y_scale, "y_scale")), np.array(scalar(y_zero, "y_zero_point"))
    return Requantisation.of(sums, scale, y_scale, y_zero, call.operand(7).dtype)


def _pending(call: Call) -> Requantisation:
    return _requantisation(call.inputs, call.attrs, call)


def _requantised_loss(call: Call) -> Loss:
    """The sums are exact, and may be requantised by any rule that real kernels use."""
    pending = _pending(call)
    if not call.inexact or pending.accumulator is None:
        return pending.accepted()
    radius, counts = _carried(call, 0, 2, 3, 5), np.abs(pending.accumulator.counts(pending.real))
    spread = (-1,) + (1,) * (counts.ndim - 2)
    for position in set(call.inexact) & {1, 4, 6, 7, 8}:
        own = np.reshape(call.radius(position), spread)  # type: ignore[arg-type]
        if position == 8:
            radius = radius + own
        elif position == 7:
            radius = radius + own * pending.scale / pending.accumulator.scale
        else:
            radius = radius + counts * own / call.inputs[position].reshape(spread)
    return pending.accepted(radius)


def _draw_requantised(d: Draw) -> Sample:
    x, x_zero, w, w_zero, attrs = _draw_operands(d)
    filters = w.shape[:1] if w_zero.shape or d.flag(0.4) else ()
    if filters and not w_zero.shape:
        w_zero = Tensor(np.full(filters, w_zero.data))
    # Powers of two make ties.
    x_scale = d.choice((0.25, 0.1, 0.0235))
    w_scale = d.tensor(filters, FLOAT32, 0.01, 0.02) if d.flag() else d.given(np.full(filters, 2.0**-6), FLOAT32)
    y_scale = x_scale * 2.0 ** round(math.log2(math.prod(w.shape[1:])) / 2 + d.choice((2, 1)))
    y_zero = d.given((x.dtype.min + x.dtype.max + 1) // 2 + d.choice((0, 5, -37)), x.dtype)
    bias = d.tensor(w.shape[:1], INT32, -9000, 9000) if d.flag() else None
    scales = d.given(x_scale, FLOAT32), d.given(y_scale, FLOAT32)
    return Sample([x, scales[0], x_zero, w, w_scale, w_zero, scales[1], y_zero, bias], attrs)


@op(
    error=_requantised_loss,
    draw=_draw_requantised,
    since=10,
    outputs="y",
    stored=True,
    accumulate=_pending,
    traits=Trait.SUMS | Trait.CONVOLVES | Trait.SLIDES,
    weights=3,
)
def QLinearConv(
    x: Pixels,
    x_scale: Scale,
    x_zero_point: Pixels,
    w: Weights,
    w_scale: Scale,
    w_zero_point: Weights,
    y_scale: Scale,
    y_zero_point: Results,
    B: Bias | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints | None = None,
    group: int = 1,
    kernel_shape: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
    call: Call,
) -> Typed:
    """ConvInteger plus B, times x_scale * w_scale / y_scale, rounded with ties to even, offset and saturated."""
    inputs = [x, x_scale, x_zero_point, w, w_scale, w_zero_point, y_scale, y_zero_point, B]
    attrs = {"auto_pad": auto_pad, "dilations": dilations, "group": group, "kernel_shape": kernel_shape}
    pending = _requantisation(inputs, attrs | {"pads": pads, "strides": strides}, call)
    return Typed(pending.value(), pending.dtype)
