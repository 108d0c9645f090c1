"""Integer products with float results, as dynamic quantisation makes them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from vxcheck.bounds.noise import SUM_DEVIATIONS
from vxcheck.errors import require
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import shaped
from vxcheck.ir.signature import Flag, Floats
from vxcheck.ir.value import Value
from vxcheck.ops.microsoft.family import Byte, Float32, Int32, contrib, plus
from vxcheck.ops.onnx.recurrent import Activations, Direction
from vxcheck.reference.allowance import allowing
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import FLOAT32, INT8, INT32, UINT8, Array, DType
from vxcheck.tensor.tensor import Tensor

_GATE_SIGMAS = SUM_DEVIATIONS / 2
"""The rounding of a gate's inputs, in standard deviations, as the radius of its bias. The rule for what an operand
carries through a recurrence doubles it."""


def draw_codes(d: Draw, shape: Sequence[int], dtype: DType, channels: int = 0, reach: float = 2) -> list[Tensor]:
    """Values up to about `reach`, their scale and their zero point. Those of weights may be one for each channel."""
    grid = (channels,) if channels and d.flag() else ()
    middle = (dtype.min + dtype.max + 1) // 2
    # Weights keep to 7 bits. Without VNNI, x86 adds pairs of 8-bit products in 16 bits, which would saturate.
    spread = 63 if channels else 127
    data = d.tensor(shape, dtype, middle - spread, middle + spread)
    scale = d.tensor(grid, FLOAT32, reach / spread / 2, reach / spread)
    if not grid and d.flag(0.3):
        scale = d.given(2.0 ** np.round(np.log2(scale.data)), FLOAT32)
    offset = 0 if channels and dtype is INT8 else 40
    return [data, scale, d.tensor(grid, dtype, middle - offset, middle + offset)]


def scaled(ops: Builder, sums: Value, *scales: Value | float) -> Value:
    """Integer sums times their scales, in float32. A kernel may multiply in any order, with a rounding for each."""
    y: Value = ops.Mul(ops.Cast(sums, to=FLOAT32), reduce(ops.Mul, scales))
    return allowing(ops, y, lambda: len(scales) * FLOAT32.unit * np.abs(y.data))


def scaled_product(
    ops: Builder,
    a: Value,
    b: Value,
    a_scale: Value,
    b_scale: Value,
    a_zero: Value | None,
    b_zero: Value | None,
    bias: Value | None,
) -> Value:
    return plus(ops, scaled(ops, ops.MatMulInteger(a, b, a_zero, b_zero), a_scale, b_scale), bias)


def _draw_weights(d: Draw) -> tuple[tuple[int, ...], list[Tensor], Tensor | None]:
    """The shape of A; B with its scale and zero point; and a bias."""
    k, n = d.size(), d.size(33)
    weights = draw_codes(d, (k, n), d.choice((INT8, UINT8)), n)
    return (*d.shape(1, 2, 9), k), weights, d.tensor((n,), FLOAT32) if d.flag() else None


def _draw_to_float(d: Draw) -> Sample:
    shape, (b, b_scale, b_zero), bias = _draw_weights(d)
    a, a_scale, a_zero = draw_codes(d, shape, UINT8)
    return Sample([a, b, a_scale, b_scale, a_zero, b_zero, bias])


@contrib(draw=_draw_to_float, stored=True, weights=1)
def MatMulIntegerToFloat(
    ops: Builder,
    A: Byte,
    B: Byte,
    a_scale: Float32,
    b_scale: Float32,
    a_zero_point: Byte | None = None,
    b_zero_point: Byte | None = None,
    bias: Float32 | None = None,
) -> Value:
    """MatMulInteger times both scales, plus a bias. B's scale and zero point may be one for each column."""
    return scaled_product(ops, A, B, a_scale, b_scale, a_zero_point, b_zero_point, bias)


def _draw_dynamic(d: Draw) -> Sample:
    shape, weights, bias = _draw_weights(d)
    return Sample([d.tensor(shape, FLOAT32), *weights, bias])


@contrib(draw=_draw_dynamic, stored=True, weights=1)
def DynamicQuantizeMatMul(
    ops: Builder, A: Float32, B: Byte, b_scale: Float32, b_zero_point: Byte | None = None, bias: Float32 | None = None
) -> Value:
    """DynamicQuantizeLinear of A, then MatMulIntegerToFloat."""
    a, a_scale, a_zero = ops.DynamicQuantizeLinear(A)
    return scaled_product(ops, a, B, a_scale, b_scale, a_zero, b_zero_point, bias)


def _gate_weights(ops: Builder, name: str, codes: Value, scale: Value, zero: Value) -> Value:
    """[directions, 4 * hidden, depth] in float32, as ONNX's LSTM takes them."""
    require(codes.ndim == 3, f"{name} must be [directions, depth, 4 * hidden], not {list(codes.shape)}")
    grid = (codes.shape[0], codes.shape[2])[: max(scale.ndim, 1)]
    shaped(scale.data, f"{name}_scale", *grid), shaped(zero.data, f"{name}_zero_point", *grid)
    scale, zero = (ops.Reshape(x, [grid[0], -1, 1]) for x in (scale, ops.Cast(zero, to=FLOAT32)))
    real: Value = ops.Mul(ops.Sub(ops.Cast(ops.Transpose(codes, perm=[0, 2, 1]), to=FLOAT32), zero), scale)
    return real


def _gate_noise(weights: Value, *values: Array) -> Array:
    """The standard deviation that each gate gets from a uint8 step over the range of `values`."""
    step = (max(x.max(initial=0) for x in values) - min(x.min(initial=0) for x in values)) / 255
    return np.asarray(step * np.sqrt(np.square(weights.data).sum(-1) / 12))


def _draw_lstm(d: Draw) -> Sample:
    attrs, (steps, batch, depth, hidden) = d.options("direction"), (d.size(most) for most in (7, 3, 17, 9))
    count, dtype = 1 + (attrs.get("direction") == "bidirectional"), d.choice((INT8, UINT8))
    grid = (count, 4 * hidden) if d.flag() else (count,)
    middle = (dtype.min + dtype.max + 1) // 2
    codes = [d.tensor((count, n, 4 * hidden), dtype, middle - 63, middle + 63) for n in (depth, hidden)]
    scales = [d.tensor(grid, FLOAT32, n**-0.5 / 100, n**-0.5 / 50) for n in (depth, hidden)]
    zero = d.given(np.full(grid, middle), dtype)
    states = [d.tensor((count, batch, hidden), FLOAT32, -1, 1) if d.flag() else None for _ in range(2)]
    lengths = d.tensor((batch,), INT32, 1, steps) if d.flag(0.2) else None
    x, bias = d.tensor((steps, batch, depth), FLOAT32, -2, 2), d.tensor((count, 8 * hidden), FLOAT32, -1, 1)
    inputs = [x, *codes, bias, lengths, *states, None, scales[0], zero, scales[1], zero]
    return Sample(inputs, attrs | {"hidden_size": hidden}, d.integer(1, 3))


@contrib(draw=_draw_lstm, outputs="Y Y_h? Y_c?", stored=True)
def DynamicQuantizeLSTM(
    ops: Builder,
    X: Float32,
    W: Byte,
    R: Byte,
    B: Float32 | None,
    sequence_lens: Int32 | None,
    initial_h: Float32 | None,
    initial_c: Float32 | None,
    P: Float32 | None,
    W_scale: Float32,
    W_zero_point: Byte,
    R_scale: Float32,
    R_zero_point: Byte,
    *,
    hidden_size: int,
    activation_alpha: Floats | None = None,
    activation_beta: Floats | None = None,
    activations: Activations | None = None,
    clip: float | None = None,
    direction: Direction = "forward",
    input_forget: Flag = 0,
) -> list[Value]:
    """ONNX's LSTM with quantised weights [directions, depth, 4 * hidden], scaled by direction or by column.

    A kernel rounds X and each hidden state to 8 bits. Which values share a scale depends on how it divides its work,
    so the reference leaves them unrounded, and the tolerance allows for that rounding at every gate.
    """
    w, r = _gate_weights(ops, "W", W, W_scale, W_zero_point), _gate_weights(ops, "R", R, R_scale, R_zero_point)
    bias = B or ops.constant(np.zeros((len(w.data), 8 * hidden_size)), FLOAT32)
    attrs: dict[str, Any] = {"activation_alpha": activation_alpha, "activation_beta": activation_beta, "clip": clip}
    attrs |= {"activations": activations, "direction": direction, "input_forget": input_forget}

    def run(builder: Builder, bias: Value) -> list[Value]:
        rest = sequence_lens, initial_h, initial_c, P
        return list(builder.LSTM(X, w, r, bias, *rest, hidden_size=hidden_size, outputs=3, **attrs))

    def radius() -> Array:
        states = [x.data for x in (run(Builder(), bias)[0], initial_h) if x]
        return _GATE_SIGMAS * np.concatenate([_gate_noise(w, X.data), _gate_noise(r, *states)], -1)

    return run(ops, allowing(ops, bias, radius))
