"""Matrix products of quantised tensors whose scales and zero points are operands."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np

from vxcheck.bounds.rules import hull, ulps
from vxcheck.bounds.sums import summation
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import allocatable
from vxcheck.ir.signature import types
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound, Typed
from vxcheck.ops.onnx.quantise import FLOAT8, draw_scale, encoded
from vxcheck.reference.quantised import Requantisation
from vxcheck.tensor.dtypes import FLOAT16, FLOAT32, INT8, INT32, UINT8, Array

_BYTES, _CODES = types("uint8 int8"), types(f"uint8 int8 {FLOAT8}")
ByteA = Annotated[Array, _BYTES]
ByteB = Annotated[Array, _BYTES.apart()]
CodeA = Annotated[Array, _CODES]
CodeB = Annotated[Array, _CODES.apart()]
CodeY = Annotated[Array, _CODES.apart()]
Scale = Annotated[Array, types("float32 float16 bfloat16")]


def _per_line(parameter: Array | None, name: str, shape: tuple[int, ...], summed: int) -> Array:
    """A parameter of a matrix, for all of it or for each line that runs along the axis `summed` (-1 or -2)."""
    if parameter is None or parameter.size == 1:
        return np.asarray(0 if parameter is None else parameter.item(), np.float64)
    lined = parameter[:, None] if parameter.ndim == 1 and summed == -1 else np.atleast_2d(parameter)
    fits = lined.ndim <= len(shape) and all(n in (1, m) for n, m in zip(lined.shape[::-1], shape[::-1]))
    require(
        fits and lined.shape[summed] == 1,
        f"{name} must be one value, or one for each {'row' if summed == -1 else 'column'} of {list(shape)}, "
        f"not of shape {list(parameter.shape)}",
    )
    return lined.astype(np.float64)


def _centred(a: Array, a_zero: Array | None, b: Array, b_zero: Array | None) -> tuple[Array, Array]:
    """The operands less their zero points, in float64, where sums of their products are exact and BLAS is fast."""
    require(
        a.ndim and b.ndim and a.shape[-1] == b.shape[-min(b.ndim, 2)],
        f"shapes {list(a.shape)} and {list(b.shape)} do not multiply",
    )
    allocatable((*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *a.shape[-2:-1], *b.shape[1:][-1:]))
    return a - _per_line(a_zero, "a_zero_point", a.shape, -1), b - _per_line(b_zero, "b_zero_point", b.shape, -2)


def _carried(call: Call, a: tuple[int, int], b: tuple[int, int]) -> Array | float:
    """How far the sums may be off, given the positions of each matrix and of its zero point."""
    if not set(call.inexact) & {*a, *b}:
        return 0.0
    inputs = call.inputs
    sizes = [np.abs(x) for x in _centred(*(inputs[i] for i in (*a, *b)))]
    larger = []
    for size, (data, zero), summed in zip(sizes, (a, b), (-1, -2)):
        own = call.radius(data)
        larger.append(size + (0 if own is None else own) + _per_line(call.radius(zero), "", size.shape, summed))
    return np.asarray(larger[0] @ larger[1] - sizes[0] @ sizes[1])


def _draw_matrices(d: Draw) -> tuple[list[Any], list[list[int]]]:
    """Both matrices, each followed by its zero point, and the shapes of their parameters."""
    batch, rows, depth, columns = d.shape(0, 2, 6), d.size(9), d.size(), d.size(17)
    shapes = (*batch, rows, depth), (*d.broadcastable(batch), depth, columns)
    grids = [
        ([rows] if not batch else [*batch, rows, 1]) if d.flag(0.1) else [],
        ([columns] if len(shapes[1]) == 2 else [*shapes[1][:-2], 1, columns]) if d.flag(0.3) else [],
    ]
    tensors = []
    for shape, grid in zip(shapes, grids):
        dtype = d.choice((UINT8, INT8))
        tensors += [d.tensor(shape, dtype, special=True), d.tensor(grid, dtype)]
    return tensors, grids


def _draw_integer(d: Draw) -> Sample:
    a, a_zero, b, b_zero = _draw_matrices(d)[0]
    return Sample([a, b, a_zero if d.flag(0.8) else None, b_zero if d.flag(0.8) else None])


def _integer_error(call: Call) -> Loss:
    """Exact."""
    return _carried(call, (0, 2), (1, 3))


@op(error=_integer_error, draw=_draw_integer, since=10, stored=True, traits=Trait.SUMS | Trait.PRODUCT, weights=1)
def MatMulInteger(A: ByteA, B: ByteB, a_zero_point: ByteA | None = None, b_zero_point: ByteB | None = None) -> Typed:
    """(A - a_zero_point) times (B - b_zero_point), in int32, which wraps.

    Zero points may be per row of A or per column of B.
    """
    a, b = _centred(A, a_zero_point, B, b_zero_point)
    return Typed(np.asarray(a @ b).astype(np.int64).astype(np.int32), INT32)


def _pending(call: Call, inputs: list[Any] | None = None) -> Requantisation:
    a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero = inputs or call.inputs
    left, right = _centred(a, a_zero, b, b_zero)
    sums = np.asarray(left @ right)
    scale = _per_line(a_scale, "a_scale", a.shape, -1) * _per_line(b_scale, "b_scale", b.shape, -2)
    if scale.ndim and min(a.ndim, b.ndim) == 1:
        scale = scale.squeeze(-2 if a.ndim == 1 else -1)
    require(y_scale.size == y_zero.size == 1, "y_scale and y_zero_point must each hold one value")
    found = Requantisation.of(sums, scale, y_scale.reshape(()), y_zero.reshape(()), call.operand(7).dtype)
    return found._replace(accumulator=None) if any(call.operand(i).dtype.is_float for i in (0, 3, 7)) else found


def _requantised_error(call: Call) -> Loss:
    """What any of the real requantisation rules gives from the exact sums; with float8, what float32 sums may give."""
    pending, inputs = _pending(call), call.inputs
    radius = _carried(call, (0, 2), (3, 5))
    moved = [i for i in call.inexact if i in (1, 4, 6, 7)]
    if pending.accumulator and not moved:
        return pending.accepted(radius)
    sizes = [np.abs(x) for x in _centred(inputs[0], inputs[2], inputs[3], inputs[5])]
    magnitude = _pending(call, [sizes[0], inputs[1], None, sizes[1], inputs[4], None, *inputs[6:]]).real
    loss = ulps(call, 4, pending.real) + summation(call, np.abs(magnitude), inputs[0].shape[-1], pending.real)
    loss = loss + radius * np.abs(inputs[1]).max(initial=0) * np.abs(inputs[4]).max(initial=0)
    for position in moved:
        for end in call.operand(position).span():
            other = _pending(call, [end if i == position else x for i, x in enumerate(inputs)])
            loss = loss + np.abs((other.real / other.scale + other.zero - pending.zero) * pending.scale - pending.real)
    ends = pending.real - loss, pending.real + loss
    if call.dtype.is_float:
        return hull([encoded(end / pending.scale, pending.zero, call.dtype) for end in ends])
    limits: Bound = pending.limits(*ends, True)
    return limits


def _draw_requantised(d: Draw) -> Sample:
    (a, a_zero, b, b_zero), grids = _draw_matrices(d)
    real = FLOAT16 if d.flag(0.1) else FLOAT32
    a_scale, b_scale = (draw_scale(d, grid, real) for grid in grids)
    # An output scale that leaves most results inside the type's range.
    first, second = _centred(a.real() * 1.0, a_zero.data, b.real() * 1.0, b_zero.data)
    reach = max(np.abs(first @ second).max() * float(a_scale.data.max()) * float(b_scale.data.max()), 1)
    y_scale = d.given(min(2.0 ** np.ceil(np.log2(reach / 100)) * d.choice((1, 0.7, 0.25)), real.max), real)
    y_zero = d.tensor([], a.dtype if d.flag(0.9) else b.dtype)
    return Sample([a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero])


@op(
    error=_requantised_error,
    draw=_draw_requantised,
    since=10,
    outputs="y",
    stored=True,
    accumulate=_pending,
    traits=Trait.SUMS | Trait.PRODUCT,
    weights=3,
)
def QLinearMatMul(
    a: CodeA,
    a_scale: Scale,
    a_zero_point: CodeA,
    b: CodeB,
    b_scale: Scale,
    b_zero_point: CodeB,
    y_scale: Scale,
    y_zero_point: CodeY,
    *,
    call: Call,
) -> Typed:
    """The product of two dequantised matrices, quantised with ties to even.

    Scales and zero points may be per row of `a` or per column of `b`.
    """
    pending = _pending(call, [a, a_scale, a_zero_point, b, b_scale, b_zero_point, y_scale, y_zero_point])
    return Typed(encoded(pending.real / pending.scale, pending.zero, pending.dtype), pending.dtype)
