"""Attention as a recurrence over a matrix of state."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np

from vxcheck.bounds.jitter import TRIALS, Jitter, Steady, carried
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import allocatable, shaped
from vxcheck.ir.signature import FLOATS, Float
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Typed
from vxcheck.ops.onnx.attention_scores import merge_heads, split_heads
from vxcheck.tensor.dtypes import BFLOAT16, FLOAT16, FLOAT32, Array

State = Annotated[Array, FLOATS.apart()]
UpdateRule = Literal["gated_delta", "linear", "gated", "delta"]


def _heads(inputs: Sequence[Any], attrs: Mapping[str, Any]) -> tuple[Array, Array, Array]:
    """Queries as [batch, state heads, steps, queries of a head, size]; keys and values with one row there."""
    queries, keys, values = attrs["q_num_heads"], attrs["kv_num_heads"], attrs.get("v_num_heads", 0)
    require(all(x.ndim == 3 for x in inputs[:3]), "query, key and value must have rank 3")
    q, k = split_heads(inputs[0], queries, "query", "q_num_heads"), split_heads(inputs[1], keys, "key", "kv_num_heads")
    v = split_heads(inputs[2], values or keys, "value", "v_num_heads" if values else "kv_num_heads")
    batch, _, steps, size = q.shape
    shaped(k, "key, by head,", batch, keys, steps, size)
    shaped(v, "value, by head,", batch, values or keys, steps, v.shape[3])
    require(size and v.shape[3], "the heads of key and value cannot be empty")
    if values:
        require(
            queries == keys and values % keys == 0,
            f"with {values} value heads, q_num_heads and kv_num_heads must be one divisor of it",
        )
        q, k = q.repeat(values // keys, 1), k.repeat(values // keys, 1)
    require(queries % keys == 0, f"q_num_heads, {queries}, must be a multiple of kv_num_heads, {keys}")
    q = q.reshape(batch, k.shape[1], queries // keys, steps, size).swapaxes(2, 3)
    return q, k[..., None, :], v[..., None, :]


def _gate(x: Array | None, name: str, rule: str, needed: bool, keys: Array, widths: Sequence[int]) -> Array | None:
    """A decay or a rate as [batch, heads or 1, steps, size or 1, 1]."""
    require((x is not None) == needed, f"update_rule {rule} {'needs' if needed else 'does not take'} the input {name}")
    if x is None:
        return None
    batch, heads, steps = keys.shape[:3]
    require(
        x.shape in [(batch, steps, width) for width in widths],
        f"{name} must have shape [{batch}, {steps}, {' or '.join(map(str, widths))}], not {list(x.shape)}",
    )
    return split_heads(x, min(heads, x.shape[2]), name, "")[..., None]


def _recurrence(inputs: Sequence[Any], attrs: Mapping[str, Any], math: Steady, history: bool) -> list[Array]:
    """The output, the last state and, if asked for, every state; with a leading axis of trials under `Jitter`."""
    q, k, v = _heads(inputs, attrs)
    batch, heads, steps, group, size = q.shape
    rule, shape = attrs["update_rule"], (batch, heads, size, v.shape[4])
    require(attrs["chunk_size"] > 0, f"chunk_size must be positive, not {attrs['chunk_size']}")
    decay = _gate(inputs[4], "decay", rule, "gated" in rule, k, (heads, heads * size))
    rate = _gate(inputs[5], "beta", rule, "delta" in rule, k, (heads, 1))
    decay = None if decay is None else np.exp(decay)
    q = q * (attrs["scale"] or size**-0.5)
    trials = (TRIALS,) if isinstance(math, Jitter) else ()
    state = np.zeros(allocatable(shape)) if inputs[3] is None else shaped(inputs[3], "past_state", *shape)
    out = np.empty((*trials, batch, heads, group, steps, shape[3]))
    states = np.empty(allocatable((*trials, batch, steps * history, *shape[1:])))
    for t in range(steps):
        math.next_step()
        if decay is not None:
            state = math.rounded(math.approximated(decay[:, :, t]) * state)
        update = v[:, :, t]
        if rate is not None:
            update = math.rounded(rate[:, :, t] * math.rounded(update - math.matmul(k[:, :, t], state)))
        state = math.rounded(state + math.rounded(k[:, :, t].swapaxes(2, 3) * update))
        out[..., t, :] = math.matmul(q[:, :, t], state)
        if history:
            states[..., t, :, :, :] = state
    return [merge_heads(out.reshape(*trials, batch, heads * group, steps, shape[3])), state, states]


def _results(inputs: Sequence[Any], attrs: Mapping[str, Any], call: Call) -> list[Array | Typed]:
    output, *states = _recurrence(inputs, attrs, Steady(), call.wanted == 3)
    dtype = call.operand(0 if inputs[3] is None else 3).dtype
    return [output, *(Typed(state, dtype) for state in states)]


def _linear_error(call: Call) -> list[Loss]:
    """Statistical: five times the RMS change over 12 runs in which every step is disturbed by float32's errors."""
    math = Jitter(call, 4, stores_narrow=False)
    trials = _recurrence(call.inputs, call.attrs, math, call.wanted == 3)
    return [math.radius(*pair) + more for *pair, more in zip(trials, call.results, carried(call))]


def _draw_linear(d: Draw) -> Sample:
    dtype, attrs = d.choice((FLOAT32, FLOAT32, FLOAT16, BFLOAT16)), d.options("update_rule")
    batch, steps, keys, group, size, value_size = d.size(2), d.size(17), d.size(3), d.size(2), d.size(9), d.size(9)
    queries, values = keys * group, keys
    if "v_num_heads" in d.op.attributes and d.flag():
        queries, values = values, queries
        attrs["v_num_heads"] = values
    attrs |= {"q_num_heads": queries, "kv_num_heads": keys, "scale": d.choice((None, 0.25))}
    attrs["chunk_size"] = d.choice((None, 4))
    rule = attrs.get("update_rule", "gated_delta")
    inputs = [
        d.tensor((batch, steps, queries * size), dtype),
        # Keys no longer than 1 keep the delta rule stable.
        d.tensor((batch, steps, keys * size), dtype, -0.9 * size**-0.5, 0.9 * size**-0.5),
        d.tensor((batch, steps, values * value_size), dtype),
        d.tensor((batch, values, size, value_size), d.choice((dtype, FLOAT32))) if d.flag() else None,
        d.tensor((batch, steps, values * d.choice((1, size))), dtype, -0.9, 0) if "gated" in rule else None,
        d.tensor((batch, steps, d.choice((values, 1))), dtype, 0.1, 1) if "delta" in rule else None,
    ]
    return Sample(inputs, attrs, d.integer(2, len(d.op.output_names)))


@op(error=_linear_error, traits=Trait.SUMS | Trait.COSTLY, draw=_draw_linear, since=27, outputs="output present_state")
def LinearAttention_27(
    query: Float,
    key: Float,
    value: Float,
    past_state: State | None = None,
    decay: Float | None = None,
    beta: Float | None = None,
    *,
    chunk_size: int = 64,
    kv_num_heads: int,
    q_num_heads: int,
    scale: float = 0.0,
    update_rule: UpdateRule = "gated_delta",
    call: Call,
) -> list[Array | Typed]:
    """LinearAttention as from opset 29, with as many value heads as key heads, and no output of every state."""
    return _results((query, key, value, past_state, decay, beta), locals(), call)


@op(
    error=_linear_error,
    traits=Trait.SUMS | Trait.COSTLY,
    draw=_draw_linear,
    since=29,
    outputs="output present_state states?",
)
def LinearAttention(
    query: Float,
    key: Float,
    value: Float,
    past_state: State | None = None,
    decay: Float | None = None,
    beta: Float | None = None,
    *,
    chunk_size: int = 64,
    kv_num_heads: int,
    q_num_heads: int,
    scale: float = 0.0,
    update_rule: UpdateRule = "gated_delta",
    v_num_heads: int = 0,
    call: Call,
) -> list[Array | Typed]:
    """For each token, the state S becomes exp(decay) S + k u', and the output is scale * q' S.

    u is v, or under a delta rule beta (v - S' k), from the decayed state. `chunk_size` is a hint to kernels that
    changes no result.
    """
    return _results((query, key, value, past_state, decay, beta), locals(), call)
