"""Attention with a cache, as in today's decoders."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.call import Call
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import allocatable, scalar, shaped
from vxcheck.ir.signature import Flag
from vxcheck.ir.value import Value
from vxcheck.ops.microsoft.attention import by_head, merged
from vxcheck.ops.microsoft.family import Int32, Int64, Real, contrib, draw_float
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import BOOL, INT32, Array


class _Lengths(NamedTuple):
    """How each sequence of the batch fills its cache. The arrays are [batch, 1]."""

    steps: int
    capacity: int
    before: Array
    after: Array

    @staticmethod
    def of(operands: Sequence[Value | None]) -> _Lengths:
        query, _, _, past, _, last, total = operands[:7]
        assert query and last and total
        (batch, steps, _), longest = query.shape, scalar(total.data, "total_sequence_length")
        require(last.data.size == batch, f"seqlens_k must hold {batch} values, not {list(last.shape)}")
        after, held = last.data.reshape(batch, 1).astype(np.int64) + 1, past.shape[-2] if past else 0
        # A first prompt has no past, and may be padded on the right.
        before = after - steps if longest != steps else np.zeros_like(after)
        fits = ((after > 0) & (after <= longest) & (before >= 0) & (before <= held)).all()
        counts = f"{held} cached and {steps} new tokens, up to total_sequence_length = {longest}"
        require(fits, f"seqlens_k must be each sequence's length less 1, with {counts}; it is {last.data.tolist()}")
        return _Lengths(steps, allocatable([max(longest, held)])[0], before, after)

    @property
    def positions(self) -> Array:
        return self.before + np.arange(self.steps)

    @property
    def filled(self) -> Array:
        return np.arange(self.capacity) < self.after


def _unspecified(call: Call) -> list[Array]:
    """The rows of padding tokens, and the cache past each sequence's end."""
    lengths = _Lengths.of(call.operands)
    padding, spare = (lengths.positions >= lengths.after)[..., None], ~lengths.filled[:, None, :, None]
    return [np.broadcast_to(mask, y.shape) for mask, y in zip((padding, spare, spare), call.results)]


def _appended(ops: Builder, past: Value | None, new: Value, lengths: _Lengths) -> Value:
    """The cache after this step. Its spare slots repeat the last token, since what they held may be NaN."""
    held = past.shape[-2] if past else 0
    slots = np.minimum(np.arange(lengths.capacity), lengths.after - 1)
    sources = np.where(slots < lengths.before, slots, slots - lengths.before + held)
    joined: Value = ops.Concat(past, new, axis=2) if past else new
    if sources.shape[1] == joined.shape[2] and (sources == np.arange(joined.shape[2])).all():
        return joined
    spread = ops.Expand(ops.constant(sources[:, None, :, None], INT32), [1, new.shape[1], 1, new.shape[3]])
    return ops.GatherElements(joined, spread, axis=2)


def _draw(d: Draw) -> Sample:
    dtype, shared, size = draw_float(d), d.size(3), d.choice((16, 32))
    heads, before = shared * d.size(3), d.size(17) if d.flag(0.6) else 0
    steps = d.size(9) if not before or d.flag(0.3) else 1
    batch = 1 if before and steps > 1 else d.size(3)
    after = [before + steps, *(d.integer(1, before + steps) for _ in range(batch - 1))]
    widths = [n * size for n in ((heads, shared, shared) if d.flag(0.7) else (heads + 2 * shared, 0, 0))]
    held, rotates = before + (steps + d.integer(0, 3) if d.flag(0.3) else 0), d.flag()
    half = d.choice((size // 2, 8))
    inputs = [
        *(d.tensor((batch, steps, width), dtype, -2, 2) if width else None for width in widths),
        *(d.tensor((batch, shared, held, size), dtype, -2, 2) if held else None for _ in range(2)),
        d.given(np.subtract(after, 1), INT32),
        d.given(after[0], INT32),
        *(d.tensor((after[0] + held, half), dtype, -1, 1) if rotates else None for _ in range(2)),
        None,
        d.tensor((batch, d.choice((heads, 1)), steps, after[0]), dtype, -2, 2) if d.flag(0.2) else None,
        d.tensor((heads,), dtype, -2, 2) if d.flag(0.15) else None,
    ]
    attrs = {
        "num_heads": heads,
        "kv_num_heads": shared,
        "scale": d.choice((None, None, 0.2)),
        "softcap": d.choice((2.0, 30.0)) if d.flag(0.2) else None,
        "local_window_size": d.integer(1, 5) if d.flag(0.2) else None,
        "smooth_softmax": 1 if d.flag(0.1) else None,
    }
    return Sample(inputs, attrs | ({"do_rotary": 1} | d.options("rotary_interleaved") if rotates else {}), 3)


@contrib(draw=_draw, outputs="output present_key? present_value?", undefined=_unspecified)
def GroupQueryAttention(
    ops: Builder,
    query: Real,
    key: Real | None,
    value: Real | None,
    past_key: Real | None,
    past_value: Real | None,
    seqlens_k: Int32,
    total_sequence_length: Int32,
    cos_cache: Real | None = None,
    sin_cache: Real | None = None,
    position_ids: Int64 | None = None,
    attention_bias: Real | None = None,
    head_sink: Real | None = None,
    *,
    num_heads: int,
    kv_num_heads: int,
    scale: float = 0.0,
    softcap: float = 0.0,
    local_window_size: int = -1,
    do_rotary: Flag = 0,
    rotary_interleaved: Flag = 0,
    smooth_softmax: Literal[-1, 0, 1] = -1,
    causal: Flag = 1,
    qk_output: Literal[0] = 0,
    call: Call,
) -> list[Value]:
    """Causal attention in which runs of query heads share a head of keys and values, which are appended to a cache.

    Without `key` and `value`, `query` holds all three. The caches are [batch, heads, slots, size]. `seqlens_k` is each
    sequence's length after this step, less 1. If `total_sequence_length` is the query's own length, there is no past,
    and a shorter sequence is padded on the right. Rows of padding and spare slots are not compared.

    `do_rotary` first turns queries and keys. A query sees the last `local_window_size` keys, its own among them.
    `head_sink` adds exp(head_sink) to the softmax's denominator, and `smooth_softmax` adds 1.
    """
    require((key is None) == (value is None), "key and value must be given together")
    if key and value:
        q = by_head(ops, query, num_heads, "query")
        k, v = by_head(ops, key, kv_num_heads, "key"), by_head(ops, value, kv_num_heads, "value")
    else:
        packed = by_head(ops, query, num_heads + 2 * kv_num_heads, "a packed query")
        q, k, v = ops.Split(packed, [num_heads, kv_num_heads, kv_num_heads], axis=1, outputs=3)
    require(q.shape[2] == k.shape[2], f"key must be as long as query, {q.shape[2]}, not {k.shape[2]}")
    lengths, (batch, _, steps, _) = _Lengths.of(call.operands), q.shape
    if do_rotary:
        require(cos_cache and sin_cache and cos_cache.ndim == 2, "do_rotary needs the tables cos_cache and sin_cache")
        assert cos_cache
        positions = position_ids or lengths.positions
        if position_ids and scalar(total_sequence_length.data, "") == steps:
            # Of a first prompt's positions, only the first is read.
            positions = ops.Add(ops.Gather(ops.Reshape(position_ids, [-1]), 0), lengths.positions)
        attrs = {"interleaved": rotary_interleaved, "rotary_embedding_dim": 2 * cos_cache.shape[1]}
        q, k = (ops.RotaryEmbedding(x, cos_cache, sin_cache, positions, **attrs) for x in (q, k))
    present = [_appended(ops, past, new, lengths) for past, new in ((past_key, k), (past_value, v))]

    longest = scalar(total_sequence_length.data, "total_sequence_length")
    k, v = (x if longest == lengths.capacity else ops.Slice(x, [0], [longest], [2]) for x in present)
    behind = lengths.positions[..., None] - np.arange(longest)
    seen = lengths.filled[:, None, :longest] & (behind >= 0 if causal else np.ones_like(behind, bool))
    mask = ops.constant((seen & (behind < local_window_size) if local_window_size > 0 else seen)[:, None], BOOL)
    if attention_bias:
        require(attention_bias.shape[2:] == (steps, longest), f"attention_bias must end in {steps}, {longest}")
    if attention_bias or head_sink or smooth_softmax == 1:
        mask = ops.Where(mask, attention_bias or ops.constant(0, q.dtype), -np.inf)
    if head_sink or smooth_softmax == 1:
        # One more key and value, both zero, whose score is then the sink.
        sink = head_sink or ops.constant(np.zeros(num_heads), q.dtype)
        shaped(sink.data, "head_sink", num_heads)
        columns = (ops.Expand(x, [batch, num_heads, steps, 1]) for x in (mask, ops.Reshape(sink, [-1, 1, 1])))
        mask, (k, v) = ops.Concat(*columns, axis=3), (ops.Pad(x, [0, 1], None, [2]) for x in (k, v))
    return [merged(ops, ops.Attention(q, k, v, mask, scale=scale or None, softcap=softcap)), *present]
