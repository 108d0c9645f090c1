"""Variants of attention: the causal mask's offset, the heads of a group, the scale and the mask."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.diagnose.variant import Changed, FaultSite, Variant

_MASK = 3
"""The position of attn_mask."""


def attends(site: FaultSite) -> bool:
    return len(site.op.operands) > _MASK and site.op.operands[_MASK].name == "attn_mask" and bool(site.op.error)


def head_size(site: FaultSite) -> int:
    shape = site.shape(0)
    return int(shape[3] if len(shape) == 4 else shape[2] // site.attrs["q_num_heads"])


def _causal(site: FaultSite, offset: int, keys: int) -> Changed:
    """Query i sees the keys up to i + offset, as far as the case's own mask allows."""
    seen = np.tri(site.shape(0)[-2], keys, offset, bool)
    if _MASK in site.given:
        mask = site.tensor(_MASK)
        seen = seen[:, : mask.shape[-1]]
        seen = mask.data & seen if mask.data.dtype == bool else mask.dtype.store(np.where(seen, mask.real(), -np.inf))
    return site.with_operands({_MASK: Tensor(seen)}, is_causal=0)


def _offsets(site: FaultSite) -> Iterator[Variant]:
    past = 0 if (at := site.find("past_key")) is None else site.shape(at)[2]
    queries, keys = site.shape(0)[-2], site.shape(1)[-2] + past
    right = past if (at := site.find("nonpad_kv_seqlen")) is None else int(site.tensor(at).data.flat[0]) - queries
    notes = {right - 1: "hides each query's own key", right + 1: "shows one key too many"}
    notes |= {keys - queries: "is aligned with the last key", 0: "is aligned with the first key, and ignores the past"}
    for offset, note in reversed(notes.items()):
        if offset != right:
            text = f"the causal mask at offset {offset}, not {right}: it {note}"
            yield site.variant("mask", text, partial(_causal, site, offset, keys))


def _with_heads(site: FaultSite, kv_heads: int, chosen: list[int]) -> Changed:
    """K, V and their pasts with one head for each query head."""
    tensors = {}
    for position in filter(None, map(site.find, ("K", "V", "past_key", "past_value"))):
        data, quant = site.tensor(position).data, site.tensor(position).quant
        if data.ndim == 4:
            data = data[:, chosen]
        else:
            data = data.reshape(*data.shape[:2], kv_heads, -1)[:, :, chosen].reshape(*data.shape[:2], -1)
        tensors[position] = Tensor(np.ascontiguousarray(data), quant)
    return site.with_operands(tensors, kv_num_heads=len(chosen))


def _heads(site: FaultSite) -> Iterator[Variant]:
    stated = (site.attrs["q_num_heads"], site.attrs["kv_num_heads"])
    heads, kv_heads = (site.shape(0)[1], site.shape(1)[1]) if len(site.shape(0)) == 4 else stated
    picks: dict[str, Callable[[Array], Array]] = {
        f"h % {kv_heads}": lambda head: head,
        f"h / {kv_heads}": lambda head: head // kv_heads,
        "0": np.zeros_like,
    }
    known = [(np.arange(heads) // (heads // kv_heads)).tolist()]
    for words, pick in picks.items():
        if (chosen := (pick(np.arange(heads)) % kv_heads).tolist()) not in known:
            known.append(chosen)
            text = f"query head h reading key head {words}, not h" + f" / {heads // kv_heads}" * (heads > kv_heads)
            yield site.variant("layout", text, partial(_with_heads, site, kv_heads, chosen))


def _blind_rows(site: FaultSite) -> Array:
    """A query that sees no key has only zeros as its result."""
    result = site.result
    by_head = result.reshape(*result.shape[:2], site.attrs["q_num_heads"], -1) if result.ndim == 3 else result
    return np.where(by_head.any(-1, keepdims=True), by_head, np.nan).reshape(result.shape)


def attention(site: FaultSite) -> Iterator[Variant]:
    if not attends(site):
        return
    if site.attrs.get("is_causal"):
        yield from _offsets(site)
    yield from _heads(site)
    text = "NaN for a fully masked row, from -inf minus -inf in its softmax"
    yield site.formula("nonfinite", text, partial(_blind_rows, site))
    if _MASK in site.given and site.type(_MASK).dtype.kind == "bool":
        yield site.variant("mask", "attn_mask inverted", partial(site.with_values, _MASK, np.logical_not))
    if site.attrs["scale"] is None and (size := head_size(site)) > 1:
        text = f"the scores scaled by 1 / {size}, not by its square root"
        yield site.variant("attribute", text, partial(site.with_attrs, {"scale": 1 / size}))
