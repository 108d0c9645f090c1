"""The heads, masks and scores of scaled dot-product attention."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.blocks import BLOCK
from vxcheck.ir.call import Call, Split
from vxcheck.ir.operands import allocatable, shaped
from vxcheck.tensor.dtypes import Array


def split_heads(x: Array, heads: int | None, name: str, attribute: str) -> Array:
    """[batch, heads, steps, size], from that or from [batch, steps, heads * size]."""
    require(x.ndim in (3, 4), f"{name} must have rank 3 or 4, not {x.ndim}")
    if x.ndim == 4:
        require(heads in (None, 0, x.shape[1]), f"{attribute} is {heads}, but {name} has {x.shape[1]} heads")
        return x
    require(
        heads and heads > 0 and x.shape[2] % heads == 0,
        f"{attribute} must be given and divide {name}'s last axis, {x.shape[2]}; it is {heads}",
    )
    assert heads
    return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).swapaxes(1, 2)


def merge_heads(x: Array) -> Array:
    """The inverse of `split_heads`."""
    batch, heads, steps, size = x.shape[-4:]
    return x.swapaxes(-3, -2).reshape(*x.shape[:-4], batch, steps, heads * size)


def grouped(a: Array, b: Array) -> Array:
    """a @ b, where each head of `b` serves a run of adjacent heads of `a`."""
    batch, heads, steps, size = a.shape
    product = a.reshape(batch, b.shape[1], heads // b.shape[1] * steps, size) @ b
    return product.reshape(batch, heads, steps, b.shape[3])


class Heads(NamedTuple):
    """By head, with the past joined on."""

    q: Array
    k: Array
    v: Array


def settings(call: Call) -> Mapping[str, Any]:
    """The attributes. A block of a larger call has fewer heads, and `first_query` of `queries` says where it lies."""
    if call.block is None:
        return call.attrs
    (_, heads, queries), grid = call.block
    counts = {name: call.attrs.get(name) for name in ("q_num_heads", "kv_num_heads")}
    fewer = {name: count and count * (heads.stop - heads.start) // grid[1] for name, count in counts.items()}
    return call.attrs | fewer | {"first_query": queries.start, "queries": grid[2]}


def attention_split(call: Call) -> Split | None:
    """By item, head of K and run of queries, so that no call holds all the scores."""
    blank = [x and np.broadcast_to(0.0, x.shape) for x in all_operands(call.operands)]
    q, k = (
        split_heads(blank[i], call.attrs.get(name), "", "") for i, name in enumerate(("q_num_heads", "kv_num_heads"))
    )
    if not (q.size and k.size) or q.shape[1] % k.shape[1]:
        return None
    steps, keys = q.shape[2], k.shape[2] + (0 if blank[4] is None else blank[4].shape[2])
    of_queries, of_keys = ((0, 1, 2), (0, 1)) if blank[0].ndim == 4 else ((0, 2, 1), (0, None, 1))
    mask = () if blank[3] is None else (0, 1, 2)[4 - blank[3].ndim :]
    operands = [of_queries, of_keys, of_keys, mask, (0, 1), (0, 1), (0,)]
    # Scores count double, since the rule keeps many stages. With fewer queries, a block would mostly read K and V.
    weight = min(2 * keys * (q.shape[1] // k.shape[1] + k.shape[3] / steps), BLOCK / min(steps, 32))
    return Split((len(q), k.shape[1], steps), operands, [of_queries, (0, 1), (0, 1), (0, 1, 2)], weight)


def by_head(inputs: Sequence[Any], attrs: Mapping[str, Any]) -> Heads:
    q, k, v, _, past_key, past_value, _ = inputs
    require(q.ndim == k.ndim == v.ndim, f"Q, K and V must have one rank, not {q.ndim}, {k.ndim} and {v.ndim}")
    require((past_key is None) == (past_value is None), "past_key and past_value must be given together")
    q = split_heads(q, attrs.get("q_num_heads"), "Q", "q_num_heads")
    k, v = (split_heads(x, attrs.get("kv_num_heads"), name, "kv_num_heads") for x, name in ((k, "K"), (v, "V")))
    batch, heads, steps = len(q), k.shape[1], k.shape[2]
    require(heads and q.shape[1] % heads == 0, f"Q's {q.shape[1]} heads must be a multiple of K's {heads}")
    shaped(k, "K, by head,", batch, heads, steps, q.shape[3])
    shaped(v, "V, by head,", batch, heads, steps, v.shape[3])
    if past_key is not None:
        past = past_key.shape[2] if past_key.ndim > 2 else 0
        k = np.concatenate([shaped(past_key, "past_key", batch, heads, past, k.shape[3]), k], 2)
        v = np.concatenate([shaped(past_value, "past_value", batch, heads, past, v.shape[3]), v], 2)
    allocatable((*q.shape[:3], k.shape[2]))
    return Heads(q, k, v)


def without_padding(parts: Heads, inputs: Sequence[Any]) -> Heads:
    """With zeros for any NaN or infinity in the cache slots past `nonpad_kv_seqlen`, which no kernel may use."""
    if inputs[6] is None:
        return parts
    valid = shaped(inputs[6], "nonpad_kv_seqlen", len(parts.k)).reshape(-1, 1, 1, 1)
    used = np.arange(parts.k.shape[2])[:, None] < valid
    return Heads(parts.q, *(np.where(used | np.isfinite(x), x, 0) for x in parts[1:]))


def full_mask(mask: Array, shape: tuple[int, ...], fill: float) -> Array:
    """A float mask, padded to the number of keys, that broadcasts against scores of `shape`."""
    fits = 1 <= mask.ndim <= 4 and all(n in (1, m) for n, m in zip(mask.shape[-2::-1], shape[-2::-1]))
    require(fits and mask.shape[-1] <= shape[-1], f"attn_mask {list(mask.shape)} must broadcast to {list(shape)}")
    return np.concatenate([mask, np.full((*mask.shape[:-1], shape[-1] - mask.shape[-1]), fill)], -1)


def _bias(inputs: Sequence[Any], attrs: Mapping[str, Any], shape: tuple[int, ...]) -> Array | None:
    """What is added to scores of `shape`: -inf where a query does not see a key."""
    mask, past_key, _, valid = inputs[3:]
    left, right = attrs.get("left_window_size", -1), attrs.get("right_window_size", -1)
    require(min(left, right) >= -1, f"a window size must be -1 or more, not {min(left, right)}")
    right = 0 if attrs.get("is_causal") else right
    bias = None
    if mask is not None:
        bias = full_mask(np.where(mask, 0.0, -np.inf) if mask.dtype == bool else mask * 1.0, shape, -np.inf)
    if valid is None and left == right == -1:
        return bias
    keys, queries = np.arange(shape[3]), np.arange(shape[2])[:, None] + attrs.get("first_query", 0)
    seen: list[Array] = []
    if valid is not None:
        require(past_key is None, "nonpad_kv_seqlen cannot be used with past_key and past_value")
        valid = shaped(valid, "nonpad_kv_seqlen", shape[0]).reshape(-1, 1, 1, 1)
        require(((valid >= 0) & (valid <= shape[3])).all(), f"each of nonpad_kv_seqlen must be 0 to {shape[3]}")
        seen, queries = [keys < valid], queries + valid - attrs.get("queries", shape[2])
    elif past_key is not None:
        queries = queries + past_key.shape[2]
    if left >= 0:
        seen.append(keys >= queries - min(left, 1 << 40))
    if right >= 0:
        seen.append(keys <= queries + min(right, 1 << 40))
    return np.where(reduce(np.logical_and, seen), 0.0 if bias is None else bias, -np.inf)


def scale_of(q: Array, attrs: Mapping[str, Any]) -> float:
    scale: float = max(q.shape[3], 1) ** -0.5 if attrs["scale"] is None else attrs["scale"]
    return scale


def score_stages(parts: Heads, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> list[Array]:
    """The scores: scaled, capped, biased, and as probabilities."""
    raw = grouped(parts.q * scale_of(parts.q, attrs), parts.k.swapaxes(2, 3))
    cap = attrs.get("softcap", 0)
    capped = cap * np.tanh(raw / cap) if cap else raw
    bias = _bias(inputs, attrs, raw.shape)
    biased = capped if bias is None else capped + bias
    peak = biased.max(-1, keepdims=True, initial=-np.inf)
    # A query that sees no key gets zeros, where Softmax would give NaN.
    blind = peak == -np.inf
    weights = biased - np.where(blind, 0.0, peak)
    np.exp(weights, out=weights)
    weights /= np.where(blind, 1.0, weights.sum(-1, keepdims=True))
    return [raw, capped, biased, weights]


def all_operands(operands: Sequence[Any]) -> list[Any]:
    return [*operands, *[None] * (7 - len(operands))]
