"""Plain recurrent networks, GRUs and SVDF.

I is the input size, U the units, B the batch, T the time steps and D the directions. Input weights are [I,U] and
recurrent weights [U,U]. A missing state or bias is zero.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from vxcheck.errors import require
from vxcheck.ir.call import Call
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Value
from vxcheck.ops.timvx.convolution import dense
from vxcheck.ops.timvx.family import Number, real, widened
from vxcheck.ops.timvx.sequences import (
    Activation,
    NetworkDraw,
    activations,
    one_direction,
    or_zeros,
    returned,
    shaped,
    stacked,
    time_first,
)
from vxcheck.ops.timvx.slicing import take
from vxcheck.ops.timvx.whcn import pad_end, require_rank, reshape
from vxcheck.reference.apply import Builder

RnnActivation = Literal[Activation, "relu1"]
Gate = Literal["sigmoid", "hardsigmoid", "tanh", "relu", "none"]
Operands = Sequence[Value | None]


def _rnn_activation(name: str, directions: int = 1) -> dict[str, Any]:
    # ONNX limits an activation's input, which for these two is the same as limiting its output.
    unlimited, clip = {"relu1": ("none", 1.0), "relu6": ("relu", 6.0)}.get(name, (name, None))
    return activations(*[unlimited] * directions) | {"clip": clip}


def _rnn(ops: Builder, x: Value, operands: Operands, act_type: str, time_major: bool, direction: str) -> list[Value]:
    """The last state and the sequence, from W, R, the two biases and h."""
    x = time_first(ops, x, time_major)
    w, r, input_bias, recurrent_bias, h = operands
    units = w.shape[0] if w and w.ndim else 0
    weights = [stacked(ops, [shaped(*each)]) for each in (("W", w, units, x.shape[2]), ("R", r, units, units))]
    bias = stacked(ops, [or_zeros(ops, "a bias", each, x, units) for each in (input_bias, recurrent_bias)])
    start = h and stacked(ops, [shaped("h", h, x.shape[1], units)])
    attrs = _rnn_activation(act_type) | {"hidden_size": units, "direction": direction}
    sequence, state = one_direction(ops, ops.RNN(x, *weights, bias, None, start, outputs=2, **attrs))
    return [state, time_first(ops, sequence, time_major)]


def _draw_cell(d: Draw) -> Sample:
    n = NetworkDraw(d)
    inputs = [n.values(n.batch, n.width), n.weights(n.units, n.width), n.values(n.units), n.values(n.batch, n.units)]
    return Sample([*inputs, n.weights(n.units, n.units)], d.options("activation"), 2)


@real(_draw_cell, outputs="output state?")
def RNNCell(
    ops: Builder, x: Number, W: Number, bias: Number | None, h: Number, R: Number, *, activation: RnnActivation = "tanh"
) -> list[Value]:
    """tanh(W x + bias + R h), twice: each output has its own type. TIM-VX ignores `activation`."""
    require_rank("x", x, "I,B")
    state, _ = _rnn(ops, ops.Unsqueeze(x, [0]), (W, R, bias, None, h), "tanh", True, "forward")
    return [state, state]


def _draw_rnn(d: Draw) -> Sample:
    both, n = "merge_outputs" in d.op.attributes, NetworkDraw(d)
    attrs = d.options(*d.op.attributes)
    inputs: list[Any] = [n.sequence(attrs.get("time_major", False))]
    for _ in range(1 + both):
        inputs += [n.weights(n.units, n.width), n.weights(n.units, n.units)]
        inputs += [n.maybe(n.units), n.maybe(n.units), n.maybe(n.batch, n.units)]
    return Sample(inputs, attrs, 4 - attrs.get("merge_outputs", False) if both else 2)


@real(_draw_rnn, outputs="state sequence", traits=Trait.COSTLY)
def UnidirectionalSequenceRnn(
    ops: Builder,
    x: Number,
    W: Number,
    R: Number,
    input_bias: Number | None = None,
    recurrent_bias: Number | None = None,
    h: Number | None = None,
    *,
    act_type: RnnActivation,
    time_major: bool = False,
) -> list[Value]:
    """h = act(W x + R h + both biases) at each step of x [I,T,B], or with `time_major` [I,B,T]."""
    return _rnn(ops, x, (W, R, input_bias, recurrent_bias, h), act_type, time_major, "forward")


@real(_draw_rnn, outputs="forward_state backward_state sequences*", traits=Trait.COSTLY)
def BidirectionalSequenceRnn(
    ops: Builder,
    x: Number,
    forward_W: Number,
    forward_R: Number,
    forward_input_bias: Number | None = None,
    forward_recurrent_bias: Number | None = None,
    forward_h: Number | None = None,
    backward_W: Number | None = None,
    backward_R: Number | None = None,
    backward_input_bias: Number | None = None,
    backward_recurrent_bias: Number | None = None,
    backward_h: Number | None = None,
    *,
    act_type: RnnActivation,
    time_major: bool = False,
    merge_outputs: bool = False,
) -> list[Value]:
    """UnidirectionalSequenceRnn in both directions. The backward sequence is stored in forward time order.

    With `merge_outputs` the two sequences are one output, joined along axis 0.
    """
    forward = (forward_W, forward_R, forward_input_bias, forward_recurrent_bias, forward_h)
    backward = (backward_W, backward_R, backward_input_bias, backward_recurrent_bias, backward_h)
    states, sequences = zip(
        _rnn(ops, x, forward, act_type, time_major, "forward"), _rnn(ops, x, backward, act_type, time_major, "reverse")
    )
    return [*states, *([ops.Concat(*sequences, axis=2)] if merge_outputs else sequences)]


def _packed_rnn(ops: Builder, x: Value, operands: Operands, act_type: str, directions: int) -> list[Value]:
    w, r, bias, h = operands
    require_rank("x", x, "I,B,T")
    units = w.shape[1] if w and w.ndim == 3 else 0
    w, r = shaped("W", w, directions, units, x.shape[2]), shaped("R", r, directions, units, units)
    bias, h = bias and shaped("bias", bias, directions, 2 * units), h and shaped("h", h, directions, x.shape[1], units)
    attrs = _rnn_activation(act_type, directions) | {"direction": "bidirectional" if directions == 2 else "forward"}
    sequence, state = ops.RNN(x, w, r, bias, None, h, outputs=2, hidden_size=units, **attrs)
    return [state, sequence]


def _draw_packed(d: Draw) -> Sample:
    n, ways = NetworkDraw(d), 1 + ("Bidirectional" in d.op.name)
    weights = [n.weights(ways, n.units, n.width), n.weights(ways, n.units, n.units)]
    rest = [n.maybe(ways, 2 * n.units), n.maybe(ways, n.batch, n.units)]
    return Sample([n.sequence(True), *weights, *rest], d.options("act_type"))


@real(_draw_packed, outputs="state sequence", traits=Trait.COSTLY)
def UnidirectionalSequenceRnnExt(
    ops: Builder,
    x: Number,
    W: Number,
    R: Number,
    bias: Number | None = None,
    h: Number | None = None,
    *,
    act_type: RnnActivation,
) -> list[Value]:
    """ONNX's RNN, with its outputs in the other order and D = 1.

    x is [I,B,T], W [I,U,D], R [U,U,D], bias [2U,D] with the input's half first, h [U,B,D], the sequence [U,B,D,T].
    """
    return _packed_rnn(ops, x, (W, R, bias, h), act_type, 1)


@real(_draw_packed, outputs="state sequence", traits=Trait.COSTLY)
def BidirectionalSequenceRnnExt(
    ops: Builder,
    x: Number,
    W: Number,
    R: Number,
    bias: Number | None = None,
    h: Number | None = None,
    *,
    act_type: RnnActivation,
) -> list[Value]:
    """UnidirectionalSequenceRnnExt with D = 2. The backward sequence is stored in forward time order."""
    return _packed_rnn(ops, x, (W, R, bias, h), act_type, 2)


def _gru(
    ops: Builder, x: Value, h: Value | None, weights: Operands, units: int, names: tuple[str, str], reset_after: bool
) -> list[Value]:
    """The sequence and the last state."""
    require(6 <= len(weights) <= 12, f"a GRU takes 6 weights and up to 6 biases after h, not {len(weights)} tensors")
    w = stacked(ops, [shaped("an input weight", each, units, x.shape[2]) for each in weights[:3]])
    r = stacked(ops, [shaped("a recurrent weight", each, units, units) for each in weights[3:6]])
    biases = [*weights[6:], *[None] * (12 - len(weights))]
    bias = stacked(ops, [or_zeros(ops, "a bias", each, x, units) for each in biases]) if any(biases) else None
    start = h and stacked(ops, [shaped("h", h, x.shape[1], units)])
    attrs = {"outputs": 2, "hidden_size": units, "linear_before_reset": int(reset_after)}
    if names[1] != "relu6":
        return one_direction(ops, ops.GRU(x, w, r, bias, None, start, **attrs, **activations(*names)))
    # ONNX has no relu6, which is 6 * clamp(x / 6, 0, 1). So run on a sixth of the state.
    attrs |= activations(names[0], "hardsigmoid")
    attrs["activation_alpha"][-1], attrs["activation_beta"][-1] = 1 / 6, 0.0  # type: ignore[index]
    outputs = ops.GRU(x, w, ops.Mul(r, 6), bias, None, start and ops.Div(start, 6), **attrs)
    return one_direction(ops, [ops.Mul(each, 6) for each in outputs])


def _draw_gru(d: Draw) -> Sample:
    n, attrs = NetworkDraw(d), d.options(*(name for name in d.op.attributes if name != "num_units"))
    attrs |= {"num_units": n.units, "recurrent_activation": d.choice([None, "hardsigmoid"])}
    x = n.sequence(attrs.get("time_major", True)) if "time_major" in d.op.attributes else n.values(n.batch, n.width)
    weights = [n.weights(n.units, size) for size in (n.width, n.units) for _ in range(3)]
    return Sample([x, n.maybe(n.batch, n.units), *weights, *(n.maybe(n.units) for _ in range(6))], attrs, 2)


@real(_draw_gru, outputs="output state?", traits=Trait.COSTLY)
def GRUCell(
    ops: Builder,
    x: Number,
    h: Number | None,
    *weights: Number,
    num_units: int,
    activation: Activation = "tanh",
    recurrent_activation: Gate = "sigmoid",
    reset_after: bool = True,
) -> list[Value]:
    """One step, z*h + (1 - z)*candidate, for x [I,B]. Both outputs hold it.

    `weights` are W for z, r and the candidate, then R likewise, then optionally three input biases and three
    recurrent ones. With `reset_after`, r multiplies R h plus its bias; without, it multiplies h.
    """
    require_rank("x", x, "I,B")
    _, state = _gru(ops, ops.Unsqueeze(x, [0]), h, weights, num_units, (recurrent_activation, activation), reset_after)
    return [state, state]


@real(_draw_gru, outputs="output state?", traits=Trait.COSTLY)
def UnidirectionalSequenceGRU(
    ops: Builder,
    x: Number,
    h: Number | None,
    *weights: Number,
    num_units: int,
    activation: Activation = "tanh",
    recurrent_activation: Gate = "sigmoid",
    reset_after: bool = True,
    return_sequences: bool = False,
    time_major: bool = True,
    call: Call,
) -> list[Value]:
    """GRUCell at each step of x [I,B,T], or without `time_major` [I,T,B].

    Without `return_sequences` the output is the last step: [U,B], or with a time axis of 1 if its golden has one.
    """
    names = (recurrent_activation, activation)
    sequence, state = _gru(ops, time_first(ops, x, time_major), h, weights, num_units, names, reset_after)
    return [returned(ops, sequence, state, return_sequences, time_major, call), state]


def _draw_svdf(d: Draw) -> Sample:
    n, rank = NetworkDraw(d), d.integer(1, 3)
    filters, memory = rank * n.units, n.steps
    inputs = [n.values(n.batch, n.width), n.values(n.batch, filters * memory), n.values(filters, n.width)]
    attrs = {"rank": rank, "num_units": n.units, "spectrogram_length": memory}
    return Sample([*inputs, n.values(filters, memory), n.maybe(n.units)], attrs, 2)


@real(_draw_svdf, outputs="output state?")
def Svdf(
    ops: Builder,
    x: Number,
    state: Number,
    feature_weights: Number,
    time_weights: Number,
    bias: Number | None = None,
    *,
    rank: int,
    num_units: int,
    spectrogram_length: int = 0,
) -> list[Value]:
    """F = rank * num_units filters, each with a memory of M: x [I,B], state [M*F,B], weights [I,F] and [M,F].

    Each filter's new activation takes its last slot, the memory is dotted with the time weights, and each run of
    `rank` filters is summed. The new state is that memory moved down a slot, with zero in the last. TIM-VX ignores
    `spectrogram_length`.
    """
    require_rank("x", x, "I,B")
    require_rank("time_weights", time_weights, "M,F")
    require(rank > 0 and num_units > 0, f"rank and num_units must be positive, not {rank} and {num_units}")
    batch, filters, slots = x.shape[0], rank * num_units, time_weights.shape[1]
    shaped("time_weights", time_weights, filters, slots)
    old = reshape(ops, shaped("state", state, batch, filters * slots), (batch, filters, slots))
    new = ops.Unsqueeze(dense(ops, x, shaped("feature_weights", feature_weights, filters, x.shape[1])), [2])
    memory = ops.Concat(take(ops, old, [slice(None), slice(None), slice(-1)]), new, axis=2)
    products = reshape(ops, ops.Mul(widened(ops, memory), widened(ops, time_weights)), (batch, num_units, rank * slots))
    y = ops.ReduceSum(products, [2], keepdims=0)
    moved = take(ops, pad_end(ops, memory, [1]), [slice(None), slice(None), slice(1, None)])
    return [ops.Add(y, widened(ops, shaped("bias", bias, num_units))) if bias else y, reshape(ops, moved, state.shape)]
