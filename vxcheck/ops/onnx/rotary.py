"""Rotary position embedding."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.blocks import BLOCK
from vxcheck.ir.call import Call, Loss, Split
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import shaped
from vxcheck.ir.signature import Flag, Float, Index
from vxcheck.ops.onnx.attention_scores import merge_heads, split_heads
from vxcheck.tensor.dtypes import FLOAT32, INT64, Array


def _by_token(cache: Array, name: str, positions: Array | None, batch: int, steps: int, half: int) -> Array:
    """[batch, 1, steps, half]."""
    if positions is None:
        return shaped(cache, f"{name}, without position_ids,", batch, steps, half)[:, None]
    rows = len(cache) if cache.ndim else 0
    shaped(cache, f"{name}, with position_ids,", rows, half)
    shaped(positions, "position_ids", batch, steps)
    require(((positions >= 0) & (positions < rows)).all(), f"each of position_ids must be 0 to {rows - 1}")
    return np.asarray(cache[positions][:, None])


def _turned(inputs: Sequence[Any], attrs: Mapping[str, Any], sign: int = -1, rest: int = 1) -> Array:
    """The rotation; with a `sign` of 1 and no `rest`, the sizes of its terms."""
    x = split_heads(inputs[0], attrs["num_heads"], "X", "num_heads")
    batch, _, steps, size = x.shape
    width = attrs["rotary_embedding_dim"] or size
    require(0 <= width <= size and width % 2 == 0, f"the rotated width must be even and at most {size}, not {width}")
    half = width // 2
    cos, sin = (
        _by_token(inputs[i], name, inputs[3], batch, steps, half)
        for i, name in enumerate(("cos_cache", "sin_cache"), 1)
    )
    first, second = (
        (slice(0, width, 2), slice(1, width, 2)) if attrs["interleaved"] else (slice(half), slice(half, width))
    )
    y = np.empty_like(x)
    sums, products = np.empty((2, *x.shape[:3], half))
    for own, other, factor in ((first, second, sign * sin), (second, first, sin)):
        np.multiply(cos, x[..., own], out=sums, dtype=np.float64)
        sums += np.multiply(factor, x[..., other], out=products, dtype=np.float64)
        y[..., own] = sums
    y[..., width:] = x[..., width:] if rest else 0
    return y if inputs[0].ndim == 4 else merge_heads(y)


def _rotation_error(call: Call) -> Loss:
    """Each of the two products may be rounded to the output type before they are added."""
    *floats, positions = call.inputs
    sizes = [np.abs(x) for x in floats]
    magnitude = _turned([*sizes, positions], call.attrs, 1, 0)
    loss = max(call.dtype.unit, call.accumulator.unit) * (magnitude + 2 * call.dtype.tiny * (magnitude > 0))
    if call.inexact:
        larger = [x if (radius := call.radius(i)) is None else x + radius for i, x in enumerate(sizes)]
        loss = loss + _turned([*larger, positions], call.attrs, 1) - _turned([*sizes, positions], call.attrs, 1)
    return np.asarray(loss)


def _split(call: Call) -> Split:
    """By item and token. Every block reads all of an indexed cache, so blocks are kept larger than that."""
    shape, indexed = call.operand(0).shape, call.operands[3] is not None
    tokens = len(shape) - 2
    own, weight = (0, None, 1) if len(shape) == 4 else (0, 1), math.prod(shape) / max(shape[0] * shape[tokens], 1)
    caches = () if indexed else (0, 1)
    fewest = 4 * math.prod(call.operand(1).shape) / max(weight, 1) if indexed else 1
    return Split((shape[0], shape[tokens]), [own, caches, caches, (0, 1)], [own], min(weight, BLOCK / max(fewest, 1)))


def _draw_rotary(d: Draw) -> Sample:
    dtype = d.dtype()
    dtype = dtype if dtype.bits >= 16 else FLOAT32
    batch, heads, steps, pairs, packed = d.size(3), d.size(3), d.size(9), d.size(17), d.flag()
    half = d.integer(1, pairs) if d.flag(0.4) else pairs
    x = d.tensor((batch, steps, heads * 2 * pairs) if packed else (batch, heads, steps, 2 * pairs), dtype)
    positions = d.tensor((batch, steps), INT64, 0, steps + 2) if d.flag() else None
    caches = [d.tensor((steps + 3, half) if positions else (batch, steps, half), dtype, -1, 1) for _ in range(2)]
    attrs = {
        "num_heads": heads if packed or half < pairs else None,
        "rotary_embedding_dim": 2 * half if half < pairs else None,
    }
    return Sample([x, *caches, positions], attrs | d.options("interleaved"))


@op(error=_rotation_error, draw=_draw_rotary, split=_split, since=23, unwidened=True)
def RotaryEmbedding(
    X: Float,
    cos_cache: Float,
    sin_cache: Float,
    position_ids: Index | None = None,
    *,
    interleaved: Flag = 0,
    num_heads: int | None = None,
    rotary_embedding_dim: int = 0,
) -> Array:
    """Rotates pairs among the first `rotary_embedding_dim` (or all) values of each head by their token's angles.

    A pair is two neighbours if `interleaved`, and otherwise one value from each half.
    """
    return _turned((X, cos_cache, sin_cache, position_ids), locals())
