"""Scaled dot-product attention."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from vxcheck.bounds.sums import summation
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import allocatable, shaped
from vxcheck.ir.signature import FLOATS, NUMBERS, Flag, Float, Index, types
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound, Typed
from vxcheck.tensor.dtypes import BOOL, FLOAT32, FLOAT64, INT64, Array, DType
from vxcheck.tensor.tensor import Tensor

Values = Annotated[Array, FLOATS.apart()]
Mask = Annotated[Array, NUMBERS | types("bool")]
Stage = Literal[0, 1, 2, 3]
_SPREAD = 3
"""Independent errors add up to no more than this many times their root sum of squares."""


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


def _grouped(a: Array, b: Array) -> Array:
    """a @ b, where each head of `b` serves a run of adjacent heads of `a`."""
    batch, heads, steps, size = a.shape
    product = a.reshape(batch, b.shape[1], heads // b.shape[1] * steps, size) @ b
    return product.reshape(batch, heads, steps, b.shape[3])


class _Operands(NamedTuple):
    """By head, with the past joined on."""

    q: Array
    k: Array
    v: Array


def _by_head(inputs: Sequence[Any], attrs: Mapping[str, Any]) -> _Operands:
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
    return _Operands(q, k, v)


def _full_mask(mask: Array, shape: tuple[int, ...], fill: float) -> Array:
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
        bias = _full_mask(np.where(mask, 0.0, -np.inf) if mask.dtype == bool else mask * 1.0, shape, -np.inf)
    if valid is None and left == right == -1:
        return bias
    keys, queries = np.arange(shape[3]), np.arange(shape[2])[:, None]
    seen = np.ones((), bool)
    if valid is not None:
        require(past_key is None, "nonpad_kv_seqlen cannot be used with past_key and past_value")
        valid = shaped(valid, "nonpad_kv_seqlen", shape[0]).reshape(-1, 1, 1, 1)
        require(((valid >= 0) & (valid <= shape[3])).all(), f"each of nonpad_kv_seqlen must be 0 to {shape[3]}")
        seen, queries = keys < valid, queries + valid - shape[2]
    elif past_key is not None:
        queries = queries + past_key.shape[2]
    if left >= 0:
        seen = seen & (queries - keys <= left)
    if right >= 0:
        seen = seen & (keys - queries <= right)
    return np.where(seen, 0.0 if bias is None else bias, -np.inf)


def _scale(q: Array, attrs: Mapping[str, Any]) -> float:
    scale: float = max(q.shape[3], 1) ** -0.5 if attrs["scale"] is None else attrs["scale"]
    return scale


def _stages(parts: _Operands, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> list[Array]:
    """The scores: scaled, capped, biased, and as probabilities."""
    raw = _grouped(parts.q * _scale(parts.q, attrs), parts.k.swapaxes(2, 3))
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


def _padded(operands: Sequence[Any]) -> list[Any]:
    return [*operands, *[None] * (7 - len(operands))]


def _attend(operands: Sequence[Any], attrs: Mapping[str, Any], call: Call) -> list[Array | Typed]:
    precision = attrs["softmax_precision"]
    require(precision is None or precision.is_float, f"softmax_precision must be a float type, not {precision}")
    inputs = _padded(operands)
    parts = _by_head(inputs, attrs)
    stages = _stages(parts, inputs, attrs)
    y = _grouped(stages[3], parts.v)
    present_value = Typed(parts.v, call.operand(2).dtype)
    return [
        y if inputs[0].ndim == 4 else merge_heads(y),
        parts.k,
        present_value,
        stages[attrs.get("qk_matmul_output_mode", 0)],
    ]


def _narrowest(call: Call) -> DType:
    """The coarsest type that a kernel may keep scores and probabilities in."""
    found = [call.accumulator, call.dtype, call.operand(2).dtype, call.attrs["softmax_precision"] or FLOAT64]
    return max(found, key=lambda dtype: dtype.unit)


def _score_losses(call: Call, parts: _Operands, radii: _Operands | None, stages: list[Array]) -> list[Array]:
    """What the first three stages may lose."""
    scale, unit = abs(_scale(parts.q, call.attrs)), _narrowest(call).unit
    q, k = np.abs(parts.q) * scale, np.abs(parts.k).swapaxes(2, 3)
    magnitude = _grouped(q, k)
    # Q and K may each be multiplied by the rounded root of the scale, and rounded.
    scaling = 2 * unit * np.minimum(magnitude, np.sqrt(_grouped(2 * q * q, k * k)))
    # ONNX's own function takes that root in float32, even for float64.
    scaling += 3 * max(unit, FLOAT32.unit) * np.abs(stages[0])
    raw = summation(call, magnitude, q.shape[3], stages[0]) + scaling
    if radii:
        raw = raw + _grouped(q + radii.q * scale, k + radii.k.swapaxes(2, 3)) - magnitude
    capped = raw
    if cap := abs(call.attrs.get("softcap", 0)):
        slope = 1 - np.tanh(np.maximum(np.abs(stages[0]) - raw, 0) / cap) ** 2
        capped = slope * raw + 3 * unit * np.abs(stages[1]) + 4 * call.accumulator.unit * cap
    biased = capped + unit * np.abs(stages[2]) * (stages[2] != stages[1])
    if 3 in call.inexact and (radius := call.radius(3)) is not None:
        biased = biased + _full_mask(radius, biased.shape, 0.0)
    return [raw, capped, np.where(stages[2] == -np.inf, 0.0, biased)]


def _shifted(weights: Array, change: Array) -> Array:
    """The most that each probability moves when every score moves by up to `change`."""
    up, down = weights * np.exp(change), weights * np.exp(-change)
    high = up / (up + np.maximum(down.sum(-1, keepdims=True) - down, 0))
    low = down / (down + np.maximum(up.sum(-1, keepdims=True) - up, 0))
    return np.where(change < 700, np.nan_to_num(np.maximum(high - weights, weights - low)), 1.0)


def _copies(parts: _Operands) -> Array:
    """How many times each key occurs in its head, as padding does, in a shape that broadcasts against the scores."""
    batch, heads, keys, size = parts.k.shape
    marks = (parts.k * np.sqrt(np.arange(size) + np.pi)).sum(-1) + 1j * np.arange(batch * heads).reshape(
        batch, heads, 1
    )
    _, which, counts = np.unique(marks.ravel(), return_inverse=True, return_counts=True)
    return np.asarray(counts[which].reshape(batch, heads, 1, keys).repeat(parts.q.shape[1] // heads, 1))


def _together(sizes: Array, v: Array, centre: Array | float, copies: Array) -> Array:
    """The sum over the keys of errors of up to sizes * (v - centre), which only `copies` of one key share."""

    def moment(weights: Array) -> Array:
        total = weights.sum(-1, keepdims=True)
        squares = _grouped(weights, v * v) - 2 * centre * _grouped(weights, v) + centre * centre * total
        return np.asarray(np.maximum(squares, 0))

    aligned = sizes.sum(-1, keepdims=True) * moment(sizes)
    return np.asarray(np.sqrt(np.minimum(aligned, _SPREAD**2 * moment(sizes * sizes * copies))))


def _attention_error(call: Call) -> list[Loss]:
    """The scores lose what sums of products do; that is carried through the softmax into a last such sum.

    Statistical: errors at distinct keys count as independent. A narrow kernel may round every stage to its type.
    """
    inputs, attrs, narrowest = _padded(call.inputs), call.attrs, _narrowest(call)
    parts, radii = _by_head(inputs, attrs), None
    if call.inexact:
        spans = [x if x is None or i in (3, 6) else _radius_of(call, i) for i, x in enumerate(inputs)]
        radii = _by_head(spans, attrs)
    stages = _stages(parts, inputs, attrs)
    weights, losses = stages[3], _score_losses(call, parts, radii, stages)
    y, unit, seen = _grouped(weights, parts.v), narrowest.unit, stages[2] != -np.inf
    below = np.where(seen, stages[2].max(-1, keepdims=True, initial=-np.inf) - stages[2], 0.0)
    change = losses[2] + (unit + 2 * call.accumulator.unit) * below + seen * (unit + 4 * call.accumulator.unit)
    # Scores far below the largest matter only if their errors could bring them up to it.
    lowest = (stages[2] - change).max(-1, keepdims=True, initial=-np.inf)
    change = np.where(stages[2] + change < lowest - 700, 0.0, change)
    dividing = 2 * unit + 3 * call.accumulator.unit * (1 + np.sqrt(weights.shape[3]))
    storing = seen * np.maximum(unit * weights, narrowest.tiny * (unit if narrowest.bits < 32 else 1))

    sizes = weights * np.expm1(change) / np.maximum((weights * np.exp(-change)).sum(-1, keepdims=True), 1e-300)
    magnitude = _grouped(weights, np.abs(parts.v))
    copies = _copies(parts)
    moved = _together(sizes, parts.v, y, copies)
    if radii:
        # Errors that the operands carry need not be independent.
        moved = np.maximum(moved, _grouped(sizes, np.abs(parts.v)) + np.abs(y) * sizes.sum(-1, keepdims=True))
        moved = moved + _grouped(weights + sizes, radii.v)
    # An average of the values cannot leave their range, however wrong the weights.
    moved = np.fmin(moved, np.abs(y) + (np.abs(parts.v) + (radii.v if radii else 0)).max(initial=0))
    loss = (
        moved
        + _together(storing, parts.v, 0.0, copies)
        + dividing * np.abs(y)
        + summation(call, magnitude, weights.shape[3], y)
    )
    found: list[Loss] = [loss if inputs[0].ndim == 4 else merge_heads(loss)]
    found += [radii and Bound(x - radii[i], x + radii[i]) for i, x in ((1, parts.k), (2, parts.v))]
    if len(call.results) > 3:
        mode = attrs["qk_matmul_output_mode"]
        last = losses[mode] if mode < 3 else _shifted(weights, change) + storing + dividing * weights
        # Kernels also mask with the type's least number.
        least = np.where(seen | (mode != 2), stages[mode], call.dtype.min)
        found.append(Bound(stages[mode] - last, stages[mode] + last, ((least, least),) if mode == 2 else ()))
    return found


def _radius_of(call: Call, position: int) -> Array:
    radius = call.radius(position)
    return np.zeros(call.operand(position).shape) if radius is None else radius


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


@op(
    error=_attention_error,
    draw=_draw_attention,
    since=23,
    outputs=_OUTPUTS,
    added={"nonpad_kv_seqlen": 24},
    traits=Trait.SUMS,
)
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


@op(error=_attention_error, draw=_draw_attention, since=25, outputs=_OUTPUTS, traits=Trait.SUMS)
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
    sees no key gives zeros. The fourth output is the scores: scaled (mode 0), capped (1), masked (2) or as
    probabilities (3). A narrow `softmax_precision` widens the tolerance.
    """
    return _attend((Q, K, V, attn_mask, past_key, past_value, nonpad_kv_seqlen), locals(), call)


@op(error=_attention_error, draw=lambda d: Sample(*_draw_heads(d)), since=26)
def FlexAttention(
    Q: Float, K: Float, V: Float, *, scale: float | None = None, softmax_precision: DType | None = None, call: Call
) -> Array | Typed:
    """softmax(scale * Q K') V on tensors of rank 4, from ONNX's preview domain.

    The subgraphs `score_mod` and `prob_mod` cannot be written in a spec; use Attention, or a graph.
    """
    require(Q.ndim == 4, f"Q, K and V must have rank 4, not {Q.ndim}")
    return _attend((Q, K, V), locals(), call)[0]
