"""Attention in BERT's and GPT-2's form, and rotary embedding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import scalar, shaped
from vxcheck.ir.signature import Flag, Ints
from vxcheck.ir.value import Value
from vxcheck.ops.microsoft.dynamic import draw_codes, scaled_product
from vxcheck.ops.microsoft.family import Byte, Float32, Int32, Int64, Real, contrib, draw_float, plus
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import FLOAT32, INT8, INT32, INT64, UINT8, DType
from vxcheck.tensor.tensor import Tensor

_FILTER = -10000.0


def by_head(ops: Builder, x: Value, heads: int, name: str) -> Value:
    """[batch, heads, steps, size], from [batch, steps, heads * size]."""
    fits = x.ndim == 3 and heads > 0 and x.shape[2] % heads == 0
    require(fits, f"{name} must be [batch, sequence, {heads} heads * size], not {list(x.shape)}")
    y: Value = ops.Transpose(ops.Reshape(x, [*x.shape[:2], heads, x.shape[2] // heads]), perm=[0, 2, 1, 3])
    return y


def merged(ops: Builder, x: Value) -> Value:
    """The inverse of `by_head`."""
    batch, heads, steps, size = x.shape
    y: Value = ops.Reshape(ops.Transpose(x, perm=[0, 2, 1, 3]), [batch, steps, heads * size])
    return y


def _kept_keys(ops: Builder, mask: Value, batch: int, steps: int, keys: int) -> Value:
    """Any of the forms of a padding mask, as booleans [batch, 1, 1 or steps, keys]."""
    if mask.shape in ((batch,), (2 * batch,)):
        limits, places = ops.Reshape(mask, [-1, batch, 1, 1, 1]), np.arange(keys)
        kept = ops.Less(places, ops.Gather(limits, 0))
        return ops.And(kept, ops.GreaterOrEqual(places, ops.Gather(limits, 1))) if limits.shape[0] == 2 else kept
    forms = f"[{batch}], [{2 * batch}], [{batch}, {keys}] or [{batch}, {steps}, {keys}]"
    require(mask.shape in ((batch, keys), (batch, steps, keys)), f"the mask must be {forms}, not {list(mask.shape)}")
    return ops.Reshape(ops.Greater(mask, 0), [batch, 1, -1, keys])


def _attend(
    ops: Builder,
    qkv: Sequence[Value],
    pasts: Sequence[Value | None],
    mask: Value | None,
    bias: Value | None,
    causal: int,
    scale: float,
    fill: float,
) -> list[Value]:
    """The output, and the keys and values with their past. All operands are by head."""
    q, k, v = qkv
    batch, _, steps, _ = q.shape
    keys = k.shape[2] + (pasts[0].shape[-2] if pasts[0] and pasts[0].ndim == 4 else 0)
    require(bias is None or bias.shape[2:] == (steps, keys), f"attention_bias must have 4 axes, ending {steps}, {keys}")
    if mask:
        added = ops.Where(_kept_keys(ops, mask, batch, steps, keys), ops.constant(0, q.dtype), fill)
        bias = ops.Add(bias, added) if bias else ops.Expand(added, [1, 1, steps, 1])
    # A lone query sees every key, even without a past.
    y, *present = ops.Attention(q, k, v, bias, *pasts, is_causal=causal * (steps > 1), scale=scale or None, outputs=3)
    return [merged(ops, y), *present]


def _self_attend(ops: Builder, qkv: Value, past: Value | None, heads: int, widths: Ints, *rest: Any) -> list[Value]:
    """From the projected input [batch, steps, Q + K + V]; the past and the present stack keys and values."""
    widths = widths or (qkv.shape[-1] // 3,) * 3
    require(len(widths) == 3 and sum(widths) == qkv.shape[-1], f"the weights' columns must be {list(widths)} in all")
    require(past is None or past.shape[:1] == (2,), "past must be [2, batch, heads, past sequence, size]")
    parts = [by_head(ops, x, heads, "each projection") for x in ops.Split(qkv, widths, axis=-1, outputs=3)]
    y, keys, values = _attend(ops, parts, [past and ops.Gather(past, i) for i in range(2)], *rest)
    if keys.shape != values.shape:
        return [y]
    return [y, ops.Concat(ops.Unsqueeze(keys, [0]), ops.Unsqueeze(values, [0]), axis=0)]


def _draw_mask(d: Draw, batch: int, steps: int, keys: int) -> Tensor | None:
    """Every query keeps its first key."""
    if not d.flag(0.6):
        return None
    lengths = np.array([d.integer(1, keys) for _ in range(batch)])
    kept = np.arange(keys) < lengths[:, None]
    return d.given(d.choice((lengths, kept, kept[:, None].repeat(steps, 1))), INT32)


def _draw_bias(d: Draw, dtype: DType, batch: int, heads: int, steps: int, keys: int) -> Tensor | None:
    return d.tensor((d.choice((batch, 1)), d.choice((heads, 1)), steps, keys), dtype, -2, 2) if d.flag(0.3) else None


def _draw_options(d: Draw, heads: int) -> dict[str, Any]:
    return {"num_heads": heads, "scale": d.choice((None, None, 0.25))} | d.options("unidirectional")


def _draw_attention(d: Draw) -> Sample:
    dtype, (batch, heads, steps, size, depth) = draw_float(d), (d.size(most) for most in (3, 3, 9, 17, 33))
    before, attrs = d.size(9) if d.flag(0.3) else 0, _draw_options(d, heads)
    widths = [heads * size] * 3
    if not before and d.flag(0.2):
        attrs["qkv_hidden_sizes"] = widths = [*widths[:2], heads * d.size(17)]
    inputs = [
        d.tensor((batch, steps, depth), dtype, -2, 2),
        d.tensor((depth, sum(widths)), dtype, -(depth**-0.5), depth**-0.5),
        d.tensor((sum(widths),), dtype, -1, 1),
        _draw_mask(d, batch, steps, before + steps),
        d.tensor((2, batch, heads, before, size), dtype, -2, 2) if before else None,
        None if before else _draw_bias(d, dtype, batch, heads, steps, steps),
    ]
    return Sample(inputs, attrs, 2 if before else 1)


@contrib(draw=_draw_attention, outputs="output present?", weights=1)
def Attention(
    ops: Builder,
    input: Real,
    weights: Real,
    bias: Real | None = None,
    mask_index: Int32 | None = None,
    past: Real | None = None,
    attention_bias: Real | None = None,
    *,
    num_heads: int,
    qkv_hidden_sizes: Ints = (),
    unidirectional: Flag = 0,
    scale: float = 0.0,
    mask_filter_value: float = _FILTER,
    do_rotary: Literal[0] = 0,
    past_present_share_buffer: Literal[0] = 0,
) -> list[Value]:
    """Self-attention on the projection input * weights + bias, whose columns are Q, K and V in turn.

    `mask_index` holds each sequence's length; or all the ends, then all the starts; or, as [batch, keys] or [batch,
    queries, keys], 0 for a key that is masked. Masking adds `mask_filter_value` to a score. A `scale` of 0 stands for
    1 / sqrt(head size). `past` and `present` are [2, batch, heads, sequence, size].
    """
    rest = mask_index, attention_bias, unidirectional, scale, mask_filter_value
    return _self_attend(ops, plus(ops, ops.MatMul(input, weights), bias), past, num_heads, qkv_hidden_sizes, *rest)


def _draw_quantised(d: Draw) -> Sample:
    batch, heads, steps, size, depth = (d.size(most) for most in (3, 3, 9, 17, 33))
    before, width = d.size(9) if d.flag(0.3) else 0, 3 * heads * size
    x, x_scale, x_zero = draw_codes(d, (batch, steps, depth), UINT8)
    w, w_scale, w_zero = draw_codes(d, (depth, width), d.choice((INT8, UINT8)), width, depth**-0.5)
    bias, mask = d.tensor((width,), FLOAT32, -1, 1), _draw_mask(d, batch, steps, before + steps)
    past = d.tensor((2, batch, heads, before, size), FLOAT32, -2, 2) if before else None
    return Sample([x, w, bias, x_scale, w_scale, mask, x_zero, w_zero, past], _draw_options(d, heads), 1 + bool(past))


@contrib(draw=_draw_quantised, outputs="output present?", stored=True, weights=1)
def QAttention(
    ops: Builder,
    input: Byte,
    weight: Byte,
    bias: Float32,
    input_scale: Float32,
    weight_scale: Float32,
    mask_index: Int32 | None = None,
    input_zero_point: Byte | None = None,
    weight_zero_point: Byte | None = None,
    past: Float32 | None = None,
    *,
    num_heads: int,
    unidirectional: Flag = 0,
    scale: float = 0.0,
    mask_filter_value: float = _FILTER,
    do_rotary: Literal[0] = 0,
    past_present_share_buffer: Literal[0] = 0,
) -> list[Value]:
    """Attention whose projection is a MatMulIntegerToFloat."""
    qkv = scaled_product(ops, input, weight, input_scale, weight_scale, input_zero_point, weight_zero_point, bias)
    return _self_attend(ops, qkv, past, num_heads, (), mask_index, None, unidirectional, scale, mask_filter_value)


def _draw_multi_head(d: Draw) -> Sample:
    dtype, (batch, heads, steps, size) = draw_float(d), (d.size(most) for most in (3, 3, 9, 17))
    before, attrs = d.size(9) if d.flag(0.3) else 0, _draw_options(d, heads)
    keys = steps if before or attrs.get("unidirectional") else d.size(17)
    is_static = not before and d.flag(0.2)
    shape = (batch, heads, keys, size) if is_static else (batch, keys, heads * size)
    inputs = [
        *(d.tensor(each, dtype, -2, 2) for each in ((batch, steps, heads * size), shape, shape)),
        d.tensor((3 * heads * size,), dtype, -1, 1) if d.flag() else None,
        _draw_mask(d, batch, steps, before + keys),
        _draw_bias(d, dtype, batch, heads, steps, before + keys),
        *(d.tensor((batch, heads, before, size), dtype, -2, 2) if before else None for _ in range(2)),
    ]
    return Sample(inputs, attrs, 3 if before else 1)


@contrib(draw=_draw_multi_head, outputs="output present_key? present_value?")
def MultiHeadAttention(
    ops: Builder,
    query: Real,
    key: Real | None = None,
    value: Real | None = None,
    bias: Real | None = None,
    key_padding_mask: Int32 | None = None,
    attention_bias: Real | None = None,
    past_key: Real | None = None,
    past_value: Real | None = None,
    *,
    num_heads: int,
    unidirectional: Flag = 0,
    scale: float = 0.0,
    mask_filter_value: float = _FILTER,
) -> list[Value]:
    """Attention on projections [batch, sequence, heads * size], to which `bias` is added in turn.

    Keys and values that come as [batch, heads, sequence, size] get no bias. Without `value`, the last operand given is
    packed as [batch, sequence, heads, 2 or 3, size]. The mask and the attributes are those of `Attention`.
    """
    given = [x for x in (query, key, value) if x]
    if len(given) < 3:
        packed, count = given.pop(), 3 - len(given)
        require(not value and packed.ndim == 5 and packed.shape[3] == count, f"without value, pack {count} on axis 3")
        given += [ops.Reshape(ops.Gather(packed, i, axis=3), [*packed.shape[:2], -1]) for i in range(count)]
    require(given[0].ndim == 3 and given[1].ndim == given[2].ndim > 2, "query must have 3 axes; key and value 3 or 4")
    widths = [x.shape[-1] * (num_heads if x.ndim == 4 else 1) for x in given]
    biases = ops.Split(bias, widths, outputs=3) if bias else [None] * 3
    named = zip(given, biases, ("query", "key", "value"))
    qkv = [x if x.ndim == 4 else by_head(ops, plus(ops, x, own), num_heads, name) for x, own, name in named]
    rest = key_padding_mask, attention_bias, unidirectional, scale, mask_filter_value
    return _attend(ops, qkv, (past_key, past_value), *rest)


def positions_from(ops: Builder, position_ids: Value, batch: int, steps: int) -> Value:
    """[batch, steps], from that or from the first position alone."""
    if position_ids.ndim == 2 and position_ids.shape != (1, 1):
        return position_ids
    scalar(position_ids.data, "position_ids, unless [batch, sequence],")
    positions: Value = ops.Add(position_ids, np.tile(np.arange(steps), (batch, 1)))
    return positions


def _draw_rotary(d: Draw) -> Sample:
    dtype, (batch, heads, steps, pairs) = draw_float(d), (d.size(most) for most in (3, 3, 9, 17))
    half = d.integer(1, pairs) if d.flag(0.3) else pairs
    x = d.tensor((batch, steps, heads * 2 * pairs) if d.flag() else (batch, heads, steps, 2 * pairs), dtype)
    positions = d.tensor((batch, steps), INT64, 0, steps + 2) if d.flag() else d.given([d.integer(0, 3)])
    attrs = {"num_heads": heads, "rotary_embedding_dim": 2 * half} if half < pairs else {}
    caches = [d.tensor((steps + 3, half), dtype, -1, 1) for _ in range(2)]
    return Sample([x, positions, *caches], attrs | d.options("interleaved"))


@contrib(draw=_draw_rotary, outputs="output")
def RotaryEmbedding(
    ops: Builder,
    input: Real,
    position_ids: Int64,
    cos_cache: Real,
    sin_cache: Real,
    *,
    interleaved: Flag = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    is_packed_batching: Literal[0] = 0,
    scale: float = 1.0,
) -> Value:
    """ONNX's RotaryEmbedding, with its operands in another order. `position_ids` may be the first position alone.

    Without `num_heads`, a head is twice as wide as the caches. onnxruntime ignores `scale`.
    """
    require(input.ndim in (3, 4), f"input must have 3 or 4 axes, not {input.ndim}")
    require(cos_cache.ndim == 2 and cos_cache.shape[1], f"cos_cache must be a table, not {list(cos_cache.shape)}")
    shaped(sin_cache.data, "sin_cache", *cos_cache.shape)
    heads = input.shape[1] if input.ndim == 4 else num_heads or input.shape[2] // (2 * cos_cache.shape[1])
    positions = positions_from(ops, position_ids, input.shape[0], input.shape[-2])
    attrs = {"interleaved": interleaved, "num_heads": heads, "rotary_embedding_dim": rotary_embedding_dim}
    return ops.RotaryEmbedding(input, cos_cache, sin_cache, positions, **attrs)
