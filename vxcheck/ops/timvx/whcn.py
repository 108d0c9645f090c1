"""TIM-VX's conventions in row-major terms. Its shapes, axes and per-axis lists begin with the fastest axis."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Literal

from vxcheck import limits
from vxcheck.errors import require
from vxcheck.ir.draw import Draw
from vxcheck.ir.value import Value
from vxcheck.reference.apply import Builder

Padding = Literal["auto", "valid", "same"]
Layout1d = Literal["wcn", "cwn"]
Layout2d = Literal["whcn", "cwhn"]
Layout3d = Literal["whdcn", "cwhdn"]


def shown(x: Value) -> list[int]:
    """The shape as a TIM-VX user writes it, for messages."""
    return list(x.shape[::-1])


def axis_of(axis: int, rank: int) -> int:
    """The row-major axis. -1 is the outermost."""
    require(-rank <= axis < rank, f"axis {axis} is not an axis of a tensor of rank {rank}")
    return rank - 1 - axis % rank


def axes_of(axes: Sequence[int], rank: int) -> list[int]:
    """The row-major axes, in order and without repeats."""
    return sorted({axis_of(axis, rank) for axis in axes})


def per_axis(name: str, values: int | Sequence[int], count: int, least: int = 1) -> list[int]:
    """A list with an entry for each of `count` axes, in row-major order. A single number stands for them all."""
    listed = [values] * count if isinstance(values, int) else list(values)
    require(len(listed) == count, f"{name} must have {count} entries, not {listed}")
    require(all(n >= least for n in listed), f"{name} must be at least {least}, not {values}")
    return listed[::-1]


def sides(name: str, pad: Sequence[int] | None, count: int) -> tuple[list[int], list[int]]:
    """The row-major amounts before and after, from [left, right, top, bottom, front, rear]."""
    amounts = per_axis(name, 0 if pad is None else pad, 2 * count, least=0)
    return amounts[1::2], amounts[::2]


def window_padding(
    padding: Padding, pad: Sequence[int] | None, sizes: Sequence[int], spans: Sequence[int], strides: Sequence[int]
) -> tuple[list[int], list[int]]:
    """The row-major amounts before and after. `valid` and `same` override `pad`."""
    if padding != "same":
        return sides("pad", pad if padding == "auto" else None, len(sizes))
    totals = [max((n - 1) // stride * stride + span - n, 0) for n, span, stride in zip(sizes, spans, strides)]
    return [total // 2 for total in totals], [total - total // 2 for total in totals]


def require_rank(name: str, x: Value, axes: str) -> None:
    """`axes` is a shape in letters, such as `W,H,C,N`."""
    require(x.ndim == axes.count(",") + 1, f"{name} must be [{axes}], not {shown(x)}")


def require_size(shape: Sequence[int]) -> None:
    """Refuse a shape that comes from attributes before anything of that size is made."""
    require(math.prod(shape) * 8 <= limits.TENSOR_BYTES, f"a tensor of shape {list(shape[::-1])} is too large")


def reshape(ops: Builder, x: Value, shape: Sequence[int]) -> Value:
    if x.shape == tuple(shape):
        return x
    return ops.Reshape(x, list(shape), allowzero=1 if 0 in shape else None)


def transpose(ops: Builder, x: Value, order: Sequence[int]) -> Value:
    return x if list(order) == sorted(order) else ops.Transpose(x, perm=list(order))


def swap(ops: Builder, x: Value, a: int, b: int) -> Value:
    order = list(range(x.ndim))
    order[a], order[b] = order[b], order[a]
    return transpose(ops, x, order)


def pad_end(ops: Builder, x: Value, amounts: Sequence[int]) -> Value:
    """Zeros after each of the last axes."""
    return ops.Pad(x, [0] * (2 * x.ndim - len(amounts)) + list(amounts)) if any(amounts) else x


def _axis_names(layout: str) -> list[str]:
    return re.findall("[io]c|.", layout)


def _order(have: str, want: str) -> list[int]:
    return [_axis_names(have)[::-1].index(name) for name in _axis_names(want)[::-1]]


def arrange(ops: Builder, x: Value, have: str, want: str) -> Value:
    """`x` in another layout. Missing outer axes count as size 1."""
    rank = len(_axis_names(have))
    require(x.ndim <= rank, f"a tensor in the layout {have} has up to {rank} axes, not the shape {shown(x)}")
    return transpose(ops, reshape(ops, x, (1,) * (rank - x.ndim) + x.shape), _order(have, want))


def planar(ops: Builder, x: Value, layout: str) -> Value:
    """An image as ONNX has it: [N, C, ...] in row-major order."""
    return arrange(ops, x, layout, _planar(layout))


def restored(ops: Builder, y: Value, layout: str, rank: int) -> Value:
    """Undoes `planar`. Outer axes that the input lacked are dropped while they have size 1."""
    y = arrange(ops, y, _planar(layout), layout)
    spare = next(i for i, n in enumerate(y.shape) if n != 1 or i == y.ndim - max(rank, 1))
    return reshape(ops, y, y.shape[spare:])


def _planar(layout: str) -> str:
    return layout.replace("c", "").replace("n", "cn")


def shape_in(layout: str, **sizes: int) -> tuple[int, ...]:
    """The row-major shape of a tensor in `layout`, for draws."""
    return tuple(sizes[name] for name in _axis_names(layout)[::-1])


def draw_axis(d: Draw, shape: Sequence[int]) -> tuple[int, int]:
    """An axis as an attribute gives it, and the same axis in row-major order."""
    axis = d.axis(len(shape))
    return axis, axis_of(axis, len(shape))
