"""Scaled dot-product attention."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.call import Call
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.signature import FLOATS, NUMBERS, Flag, Float, Index, types
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Typed
from vxcheck.ops.onnx.attention_errors import attention_error, attention_floor, attention_noise
from vxcheck.ops.onnx.attention_scores import (
    Heads,
    all_operands,
    attention_split,
    by_head,
    grouped,
    merge_heads,
    score_stages,
    settings,
    without_padding,
)
from vxcheck.tensor.dtypes import BOOL, FLOAT32, INT64, Array, DType
from vxcheck.tensor.tensor import Tensor

Values = Annotated[Array, FLOATS.apart()]
Mask = Annotated[Array, NUMBERS | types("bool")]
Stage = Literal[0, 1, 2, 3]


def _without_future(parts: Heads, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> Heads:
    """Without the keys that come after a causal block's last query, unless one could still give NaN."""
    if not attrs.get("is_causal") or inputs[3] is not None or inputs[6] is not None:
        return parts
    end = attrs["first_query"] + parts.q.shape[2] + parts.k.shape[2] - inputs[1].shape[-2]
    if not all(np.linalg.norm(x) < np.inf for x in (parts.q, parts.k[:, :, end:], parts.v[:, :, end:])):
        return parts
    return Heads(parts.q, parts.k[:, :, :end], parts.v[:, :, :end])


def _attend(operands: Sequence[Any], attrs: Mapping[str, Any], call: Call) -> list[Array | Typed]:
    attrs = settings(call) if call.block else attrs
    precision = attrs["softmax_precision"]
    require(precision is None or precision.is_float, f"softmax_precision must be a float type, not {precision}")
    inputs = all_operands(operands)
    parts = by_head(inputs, attrs)
    read = without_padding(parts, inputs)
    if call.block and call.wanted != 4:
        read = _without_future(read, inputs, attrs)
    stages = score_stages(read, inputs, attrs)
    y = grouped(stages[3], read.v)
    call.for_floor = call.block and (stages[3], read.v)
    present_value = Typed(parts.v, call.operand(2).dtype)
    return [
        y if inputs[0].ndim == 4 else merge_heads(y),
        parts.k,
        present_value,
        stages[attrs.get("qk_matmul_output_mode", 0)],
    ]


def _draw_heads(d: Draw) -> tuple[list[Tensor], dict[str, Any]]:
    """Q, K and V by head."""
    dtype = d.dtype()
    dtype = dtype if dtype.bits >= 16 else FLOAT32
    batch, heads, group = d.size(3), d.size(3), d.size(3)
    queries, keys, size, value_size = d.size(9), d.size(17), d.size(33), d.size(17)
    shapes = (batch, heads * group, queries, size), (batch, heads, keys, size), (batch, heads, keys, value_size)
    attrs = {"scale": d.choice((None, None, 0.25, 0.1)), "softmax_precision": FLOAT32 if d.flag(0.1) else None}
    return [d.tensor(shape, dtype, -2, 2) for shape in shapes], attrs


def _draw_mask(d: Draw, shape: tuple[int, ...], dtype: DType) -> Tensor:
    rank = d.integer(2, 4)
    sizes = [*(n if d.flag() else 1 for n in shape[4 - rank : 2]), *shape[2:]]
    return d.tensor(sizes, BOOL) if d.flag() else d.tensor(sizes, dtype, -4, 0)


def _draw_attention(d: Draw) -> Sample:
    (q, k, v), attrs = _draw_heads(d)
    attrs |= d.options("is_causal") | {"softcap": d.choice((2.0, 30.0)) if d.flag(0.2) else None}
    past = d.size(9) if d.flag(0.3) else 0
    pasts = [d.tensor((*x.shape[:2], past, x.shape[3]), x.dtype, -2, 2) if past else None for x in (k, v)]
    mask = _draw_mask(d, (*q.shape[:3], past + k.shape[2]), q.dtype) if d.flag() else None
    valid = None
    if not past and d.flag(0.3):
        valid = d.tensor(q.shape[:1], INT64, 1, k.shape[2])
    if d.op.since >= 25:
        attrs |= {f"{side}_window_size": d.integer(0, 3) for side in ("left", "right") if d.flag(0.4)}
    if d.flag(0.4):
        attrs |= {"q_num_heads": q.shape[1], "kv_num_heads": k.shape[1]}
        q, k, v = (Tensor(np.ascontiguousarray(merge_heads(x.data))) for x in (q, k, v))
    outputs = d.choice((3, 4)) if past else 1
    if outputs == 4:
        attrs |= d.options("qk_matmul_output_mode")
    return Sample([q, k, v, mask, *pasts, *([valid] if valid else [])], attrs, outputs)


_OUTPUTS = "Y present_key? present_value? qk_matmul_output?"
attending = partial(
    op, error=attention_error, noise=attention_noise, split=attention_split, floor=attention_floor, traits=Trait.SUMS
)


@attending(draw=_draw_attention, since=23, outputs=_OUTPUTS, added={"nonpad_kv_seqlen": 24})
def Attention_23(
    Q: Float,
    K: Float,
    V: Values,
    attn_mask: Mask | None = None,
    past_key: Float | None = None,
    past_value: Values | None = None,
    nonpad_kv_seqlen: Index | None = None,
    *,
    is_causal: Flag = 0,
    kv_num_heads: int | None = None,
    q_num_heads: int | None = None,
    qk_matmul_output_mode: Stage = 0,
    scale: float | None = None,
    softcap: float = 0.0,
    softmax_precision: DType | None = None,
    call: Call,
) -> list[Array | Typed]:
    """Attention as from opset 25, without its windows."""
    return _attend((Q, K, V, attn_mask, past_key, past_value, nonpad_kv_seqlen), locals(), call)


@attending(draw=_draw_attention, since=25, outputs=_OUTPUTS)
def Attention(
    Q: Float,
    K: Float,
    V: Values,
    attn_mask: Mask | None = None,
    past_key: Float | None = None,
    past_value: Values | None = None,
    nonpad_kv_seqlen: Index | None = None,
    *,
    is_causal: Flag = 0,
    kv_num_heads: int | None = None,
    left_window_size: int = -1,
    q_num_heads: int | None = None,
    qk_matmul_output_mode: Stage = 0,
    right_window_size: int = -1,
    scale: float | None = None,
    softcap: float = 0.0,
    softmax_precision: DType | None = None,
    call: Call,
) -> list[Array | Typed]:
    """softmax(softcap(scale * Q K') + mask) V, where adjacent query heads may share a head of K and V.

    Causal masks and windows count a query's position after the past, or back from `nonpad_kv_seqlen`. A query that
    sees no key gives zeros, and keys past `nonpad_kv_seqlen` are not read. The fourth output is the scores:
    scaled (mode 0), capped (1), masked (2) or as probabilities (3).
    A narrow `softmax_precision` widens the tolerance.
    """
    return _attend((Q, K, V, attn_mask, past_key, past_value, nonpad_kv_seqlen), locals(), call)


@attending(draw=lambda d: Sample(*_draw_heads(d)), since=26)
def FlexAttention(
    Q: Float, K: Float, V: Float, *, scale: float | None = None, softmax_precision: DType | None = None, call: Call
) -> Array | Typed:
    """softmax(scale * Q K') V on tensors of rank 4, from ONNX's preview domain.

    The subgraphs `score_mod` and `prob_mod` cannot be written in a spec; use Attention, or a graph.
    """
    require(Q.ndim == 4, f"Q, K and V must have rank 4, not {Q.ndim}")
    return _attend((Q, K, V), locals(), call)[0]
