"""Ops on weights of a few bits, quantised in blocks."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.call import Noise
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import axis_of, shaped
from vxcheck.ir.signature import Axis, types
from vxcheck.ir.value import Value
from vxcheck.ops.microsoft.family import Int32, Real, cast, contrib, draw_float, plus
from vxcheck.ops.onnx.layout import resized
from vxcheck.reference.allowance import allowing
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import BFLOAT16, FLOAT16, INT4, INT32, INT64, UINT4, UINT8

Packed = Annotated[Value, types("uint8")]
Zeros = Annotated[Value, types("uint8 float32 float16 bfloat16")]
Table = Annotated[Value, types("uint8 int4 uint4")]
Positions = Annotated[Value, types("int64 int32")]
Bits = Literal[4, 2, 8]
_NARROWED = {2: FLOAT16, 3: BFLOAT16}
"""By `accuracy_level`, the type that A may be rounded to."""
_INT8_LEVEL = 4
_SHIFT_DEVIATIONS = 4
"""A single row's shift is one normal draw, which passes this once in 16,000."""


def _unpacked(ops: Builder, x: Value, bits: int, count: int) -> Value:
    """The first `count` codes of each row of bytes, the low bits of a byte first."""
    if bits < 8:
        shifted = ops.BitShift(ops.Unsqueeze(x, [-1]), np.arange(0, 8, bits), direction="RIGHT")
        x = ops.Reshape(ops.BitwiseAnd(shifted, (1 << bits) - 1), [*x.shape[:-1], x.shape[-1] * 8 // bits])
    return x if x.shape[-1] == count else ops.Slice(x, [0], [count], [-1])


def _rows(ops: Builder, x: Value, name: str, count: int, length: int) -> Value:
    """Older models hold these tensors flat."""
    require(x.data.size == count * length, f"{name} must hold {count} by {length} values, not {list(x.shape)}")
    return x if x.shape == (count, length) else ops.Reshape(x, [count, length])


def _require_block(size: int) -> None:
    require(size >= 16 and size.bit_count() == 1, f"block_size must be a power of two, 16 or more, not {size}")


def _rounded_operands(a: Value, w: Value, y: Value, level: int, block: int) -> Noise:
    """The errors that the product `y` gets from rounding its weights, and A as `level` allows."""
    # A rounding error is uniform within half a step: its variance is a twelfth of the step squared.
    unit = max(w.dtype.unit, _NARROWED.get(level, w.dtype).unit)
    variance = (2 * unit * a.data) ** 2 / 12 * (1 + (level in _NARROWED))
    if level == _INT8_LEVEL and a.data.size:
        peaks = np.maximum.reduceat(np.abs(a.data), np.arange(0, a.shape[-1], block), -1)
        variance += np.repeat(peaks / 127, block, -1)[..., : a.shape[-1]] ** 2 / 12
    # All of a row's results meet the same errors of A, which the weights' mean turns into one shift.
    shift = np.sqrt(variance @ np.square(w.data.mean(1, keepdims=True)))
    return Noise([(np.sqrt(variance @ np.square(w.data)), y.data)], _SHIFT_DEVIATIONS * shift)


def _draw_matmul(d: Draw) -> Sample:
    dtype, bits, block = draw_float(d), d.choice((4, 4, 8, 2)), d.choice((32, 16, 64, 128))
    blocks, n = d.integer(1, 3), d.size(33)
    k = blocks * block - (d.integer(1, block - 1) if d.flag(0.3) else 0)
    inputs = [
        d.tensor((*d.shape(1, 2, 9), k), dtype),
        d.tensor((n, blocks, block * bits // 8), UINT8, 0, 255),
        d.tensor((n, blocks), dtype, 0.1 / 2**bits, 2 / 2**bits),
        d.tensor((n, -(-blocks * bits // 8)), UINT8, 0, 255) if d.flag() else None,
        None,
        d.tensor((n,), dtype) if d.flag(0.3) else None,
    ]
    if bits == 4 and d.flag(0.1):
        inputs[3] = d.tensor((n, blocks), dtype, 0, 15)
    level = d.choice((None, None, _INT8_LEVEL, 1))
    return Sample(inputs, {"K": k, "N": n, "bits": bits, "block_size": block, "accuracy_level": level})


@contrib(draw=_draw_matmul, weights=1)
def MatMulNBits(
    ops: Builder,
    A: Real,
    B: Packed,
    scales: Real,
    zero_points: Zeros | None = None,
    g_idx: Int32 | None = None,
    bias: Real | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: Bits = 4,
    accuracy_level: Literal[0, 1, 2, 3, 4] = 0,
    weight_prepacked: Literal[0] = 0,
) -> Value:
    """A [..., K] times N columns of weights, plus a bias. Each weight is (code - zero point) * scale.

    B is [N, blocks, bytes]: a column's codes, the low bits of a byte first, in blocks that each have a scale and a zero
    point. Zero points are packed like the codes, or are floats; without any they are 2^(bits - 1). `g_idx` gives each
    of the K rows a block of its choice. A kernel may round the weights to A's type. From `accuracy_level` 2 it may
    also round A: to float16 (2), to bfloat16 (3), or to int8 with a scale for each block (4).
    """
    _require_block(block_size)
    require(min(K, N) > 0 and A.shape[-1:] == (K,), f"A must end in K = {K}, not be {list(A.shape)}, and N be positive")
    blocks = -(-K // block_size)
    codes = _unpacked(ops, _rows(ops, B, "B", N, blocks * block_size * bits // 8), bits, K)
    if g_idx:
        require(g_idx.data.size >= K and g_idx.ndim == 1, f"g_idx must hold K = {K} values, not {list(g_idx.shape)}")
    block_of = ops.Slice(g_idx, [0], [K]) if g_idx else np.arange(K) // block_size

    def by_row(x: Value) -> Value:
        return ops.Gather(cast(ops, x, A.dtype), block_of, axis=1)

    zeros: Value | int = 1 << (bits - 1)
    if zero_points and zero_points.dtype is UINT8:
        zeros = by_row(_unpacked(ops, _rows(ops, zero_points, "zero_points", N, -(-blocks * bits // 8)), bits, blocks))
    elif zero_points:
        zeros = by_row(_rows(ops, zero_points, "zero_points", N, blocks))
    # The weights' roundings are independent, so they are allowed for as a sum, and not each at its worst.
    unbounded = replace(ops, bounds=ops.bounds and any(x and x.bound for x in (B, scales, zero_points)))
    steps = unbounded.Sub(unbounded.Cast(codes, to=A.dtype), zeros)
    w = unbounded.Transpose(unbounded.Mul(steps, by_row(_rows(ops, scales, "scales", N, blocks))))
    y = ops.MatMul(A, w)
    return plus(ops, allowing(ops, y, lambda: _rounded_operands(A, w, y, accuracy_level, block_size)), bias)


def _draw_gather(d: Draw) -> Sample:
    code, block, rows, blocks = d.choice((UINT8, INT4, UINT4)), d.choice((16, 32)), d.size(17), d.integer(1, 3)
    bits = d.choice((4, 8)) if code is UINT8 else 4
    per_element = 8 // bits if code is UINT8 else 1
    inputs = [
        d.tensor((rows, blocks * block // per_element), code, code.min, code.max),
        d.tensor(d.shape(1, 2, 9), d.choice((INT64, INT32)), 0, rows - 1),
        d.tensor((rows, blocks), draw_float(d), 0.01, 0.2),
        d.tensor((rows, -(-blocks // per_element)), code, code.min, code.max) if d.flag() else None,
    ]
    return Sample(inputs, {"bits": bits, "block_size": block})


@contrib(draw=_draw_gather, outputs="output")
def GatherBlockQuantized(
    ops: Builder,
    data: Table,
    indices: Positions,
    scales: Real,
    zero_points: Table | None = None,
    *,
    bits: Bits = 4,
    block_size: int = 128,
    gather_axis: Axis = 0,
    quantize_axis: Axis = 1,
) -> Value:
    """Gathers from a table that is quantised in blocks along another axis, and dequantises the result.

    In uint8, codes and zero points are packed along the last axis as for MatMulNBits, and the zero point is by default
    2^(bits - 1). In int4 and uint4 it is by default 0.
    """
    _require_block(block_size)
    axis, along = axis_of(gather_axis, data.ndim, "gather_axis"), axis_of(quantize_axis, data.ndim, "quantize_axis")
    is_packed = data.dtype is UINT8
    require(axis != along, "gather_axis and quantize_axis must differ")
    require(not is_packed or (axis, along) == (0, data.ndim - 1), "uint8 data is gathered by row and quantised last")
    require(is_packed or bits == 4, f"bits must be 4 for {data.dtype} data, not {bits}")
    length = data.shape[along] * (8 // bits if is_packed else 1)
    blocks = -(-length // block_size)
    shaped(scales.data, "scales", *resized(data.shape, along, blocks))

    def picked(x: Value, count: int) -> Value:
        x = ops.Gather(x if is_packed else ops.Cast(x, to=INT32), indices, axis=axis)
        return ops.Cast(_unpacked(ops, x, bits, count) if is_packed else x, to=scales.dtype)

    def spread(x: Value) -> Value:
        return ops.Gather(x, np.arange(length) // block_size, axis=along + (indices.ndim - 1) * (along > axis))

    zeros = spread(picked(zero_points, blocks)) if zero_points else is_packed << (bits - 1)
    return ops.Mul(ops.Sub(picked(data, length), zeros), spread(ops.Gather(scales, indices, axis=axis)))
