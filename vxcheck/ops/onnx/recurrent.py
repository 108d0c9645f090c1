"""One-layer recurrent networks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from vxcheck.bounds.jitter import TRIALS, Jitter, Steady, carried
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import allocatable, shaped
from vxcheck.ir.signature import Flag, Float, Floats, Index
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound
from vxcheck.ops.onnx import activation
from vxcheck.tensor.dtypes import INT32, Array

Direction = Literal["forward", "reverse", "bidirectional"]
Activation = Literal[
    "Tanh", "Sigmoid", "Relu", "Affine", "LeakyRelu", "ThresholdedRelu", "ScaledTanh", "HardSigmoid", "Elu",
    "Softsign", "Softplus",
]  # fmt: skip
Activations = tuple[Activation, ...]
Function = Callable[[Array], Array]


class _Curve(NamedTuple):
    function: Callable[..., Array]
    defaults: tuple[float, ...] = ()
    """Alpha, then beta, for those that take them."""
    floor: float = 1.0
    """Kernels approximate most of them to an absolute error, not a relative one."""


_CURVES = {
    "Tanh": _Curve(activation.Tanh),
    "Sigmoid": _Curve(activation.Sigmoid),
    "Relu": _Curve(activation.Relu, floor=0),
    "Affine": _Curve(lambda x, alpha, beta: alpha * x + beta, (1, 0)),
    "LeakyRelu": _Curve(activation.LeakyRelu, (0.01,), floor=0),
    # Unlike the op of that name, this one keeps alpha itself.
    "ThresholdedRelu": _Curve(lambda x, alpha: np.where(x < alpha, 0, x), (1,), floor=0),
    "ScaledTanh": _Curve(lambda x, alpha, beta: alpha * np.tanh(beta * x), (1, 1)),
    "HardSigmoid": _Curve(activation.HardSigmoid, (0.2, 0.5)),
    "Elu": _Curve(activation.Elu, (1,)),
    "Softsign": _Curve(activation.Softsign),
    "Softplus": _Curve(activation.Softplus),
}


class _Direction(NamedTuple):
    """One direction of a network. `recurrence` is [hidden, gates * hidden]."""

    math: Steady
    recurrence: Array
    bias: Array
    """The recurrence's own; the input's is already in the projected input."""
    peepholes: Array | None
    activations: Sequence[Function]
    attrs: dict[str, Any]

    def recur(self, h: Array, gates: slice = slice(None)) -> Array:
        return self.math.rounded(self.math.matmul(h, self.recurrence[:, gates]) + self.bias[gates])

    def gate(self, which: int, x: Array) -> Array:
        x, clip = self.math.rounded(x), self.attrs["clip"]
        return self.activations[which](x if clip is None else np.clip(x, -clip, clip))


def _gates(x: Array, count: int) -> list[Array]:
    width = x.shape[-1] // count
    return [x[..., i * width : (i + 1) * width] for i in range(count)]


def _rnn_step(layer: _Direction, x: Array, h: Array) -> list[Array]:
    return [layer.gate(0, x + layer.recur(h))]


def _gru_step(layer: _Direction, x: Array, h: Array) -> list[Array]:
    rounded, both, last = layer.math.rounded, slice(2 * h.shape[-1]), slice(2 * h.shape[-1], None)
    update, reset = _gates(layer.gate(0, x[..., both] + layer.recur(h, both)), 2)
    if layer.attrs["linear_before_reset"]:
        recalled = rounded(reset * layer.recur(h, last))
    else:
        recalled = layer.recur(rounded(reset * h), last)
    candidate = layer.gate(1, x[..., last] + recalled)
    # Kernels that compute candidate + update * (h - candidate) round at the candidate's size.
    return [rounded(rounded(candidate) + rounded(update * rounded(h - candidate)))]


def _lstm_step(layer: _Direction, x: Array, h: Array, c: Array) -> list[Array]:
    rounded = layer.math.rounded
    i, o, f, candidate = _gates(x + layer.recur(h), 4)
    if layer.peepholes is not None:
        i, f = i + rounded(layer.peepholes[0] * c), f + rounded(layer.peepholes[2] * c)
    i = layer.gate(0, i)
    f = 1 - i if layer.attrs["input_forget"] else layer.gate(0, f)
    c = rounded(rounded(f * c) + rounded(i * layer.gate(1, candidate)))
    if layer.peepholes is not None:
        o = o + rounded(layer.peepholes[1] * c)
    squashed = layer.gate(2, c) if layer.attrs.get("clips_cell") else layer.activations[2](c)
    return [rounded(layer.gate(0, o) * squashed), c]


class _CellKind(NamedTuple):
    step: Callable[..., list[Array]]
    gates: int
    activations: tuple[str, ...]
    states: int = 1


_CELLS = {
    "RNN": _CellKind(_rnn_step, 1, ("Tanh",)),
    "GRU": _CellKind(_gru_step, 3, ("Sigmoid", "Tanh")),
    "LSTM": _CellKind(_lstm_step, 4, ("Sigmoid", "Tanh", "Tanh"), 2),
}


def _activations(cell: _CellKind, attrs: dict[str, Any], directions: int, math: Steady) -> list[Function]:
    count = len(cell.activations) * directions
    names = attrs["activations"] or cell.activations * directions
    # RNN's own default lists two, whatever the direction.
    names = names[:1] if count == 1 and len(names) == 2 else names
    require(len(names) == count, f"activations must list {count} functions, not {len(names)}")
    supplies = iter(attrs["activation_alpha"] or ()), iter(attrs["activation_beta"] or ())

    def bound(curve: _Curve) -> Function:
        sources = zip(("alpha", "beta"), supplies, curve.defaults)
        parameters = {name: next(supply, default) for name, supply, default in sources}
        return lambda x: math.approximated(curve.function(x, **parameters), curve.floor)

    return [bound(_CURVES[name]) for name in names]


def _unrolled(
    cell: _CellKind,
    layer: _Direction,
    inputs: Callable[[int], Array],
    states: list[Array],
    live: Array,
    y: Array,
    back: bool,
) -> list[Array]:
    """Runs one direction, filling `y`, and returns its last states. `live` is [steps, batch, 1]."""
    ragged = not live.all()
    for t in reversed(range(len(live))) if back else range(len(live)):
        layer.math.next_step()
        new = cell.step(layer, inputs(t), *states)
        y[..., t, :, :] = np.where(live[t], new[0], 0.0) if ragged else new[0]
        states = [np.where(live[t], *pair) for pair in zip(new, states)] if ragged else new
    return states


def _projection(x: Array, weights: Array, bias: Array, math: Steady) -> Callable[[int], Array]:
    """The gates' share of the input at each step."""
    if isinstance(math, Jitter):
        return lambda t: math.rounded(math.matmul(x[t], weights) + bias)
    whole = x.reshape(x.shape[0] * x.shape[1], x.shape[2]) @ weights + bias
    return whole.reshape(*x.shape[:2], len(bias)).__getitem__


def _network(name: str, operands: Sequence[Any], attrs: dict[str, Any], math: Steady) -> list[Array]:
    """Y and the last states, with a leading axis of trials under `Jitter`."""
    cell, batch_first = _CELLS[name], attrs["layout"]
    x, w, r, bias, lengths, *rest = operands
    require(x.ndim == r.ndim == 3, f"X and R must have rank 3, not {x.ndim} and {r.ndim}")
    require(attrs["clip"] is None or attrs["clip"] > 0, f"clip must be positive, not {attrs['clip']}")
    x = x.swapaxes(0, batch_first)
    steps, batch, width = x.shape
    directions = 1 + (attrs["direction"] == "bidirectional")
    hidden = r.shape[2] if attrs["hidden_size"] is None else attrs["hidden_size"]
    rows = cell.gates * hidden
    shaped(w, "W", directions, rows, width)
    shaped(r, "R", directions, rows, hidden)
    bias = np.zeros((directions, 2 * rows)) if bias is None else shaped(bias, "B", directions, 2 * rows)
    lengths = np.full(batch, steps) if lengths is None else shaped(lengths, "sequence_lens", batch)
    require(((lengths >= 0) & (lengths <= steps)).all(), f"each of sequence_lens must be 0 to {steps}")
    allocatable((steps, directions, batch, rows))
    kept = (batch, directions, hidden) if batch_first else (directions, batch, hidden)
    starts = [
        (np.zeros(kept) if state is None else shaped(state, label, *kept)).swapaxes(0, batch_first)
        for label, state in zip(("initial_h", "initial_c"), rest)
    ]
    peepholes = shaped(rest[2], "P", directions, 3 * hidden) if rest[2:] and rest[2] is not None else None

    functions, each = _activations(cell, attrs, directions, math), len(cell.activations)
    trials = (TRIALS,) if isinstance(math, Jitter) else ()
    y = np.empty((*trials, steps, directions, batch, hidden))
    lasts = [np.empty((*trials, directions, batch, hidden)) for _ in starts]
    live = np.arange(steps)[:, None, None] < lengths[:, None]
    for d in range(directions):
        eyes = None if peepholes is None else peepholes[d].reshape(3, hidden)
        layer = _Direction(math, r[d].T, bias[d, rows:], eyes, functions[d * each : (d + 1) * each], attrs)
        inputs, back = _projection(x, w[d].T, bias[d, :rows], math), bool(d) or attrs["direction"] == "reverse"
        ends = _unrolled(cell, layer, inputs, [state[d] for state in starts], live, y[..., d, :, :], back)
        for last, end in zip(lasts, ends):
            last[..., d, :, :] = end
    return [np.moveaxis(y, -2, -4), *(last.swapaxes(-2, -3) for last in lasts)] if batch_first else [y, *lasts]


def _recurrent_error(call: Call) -> list[Loss]:
    """Statistical: five times the RMS change over 12 runs in which every step is disturbed by its rounding errors.

    A narrow kernel may round each intermediate to its own type. The last state of an empty sequence is open.
    """
    math = Jitter(call, 2)
    name, inputs, attrs = call.op.name, call.inputs, call.attrs
    trials = _network(name, inputs, attrs, math)
    losses = [math.radius(*pair) + more for *pair, more in zip(trials, call.results, carried(call))]
    if (lengths := inputs[4]) is not None and not lengths.all():
        empty = (lengths == 0).reshape((-1, 1, 1) if attrs["layout"] else (-1, 1))
        losses[1:] = [np.where(empty, np.inf, loss) for loss in losses[1:]]
    if name != "LSTM" or attrs["clip"] is None:
        return list(losses)
    attrs = attrs | {"clips_cell": True}
    others, trials = (_network(name, inputs, attrs, each) for each in (Steady(), math))
    radii = [np.maximum(math.radius(*pair), loss) for *pair, loss in zip(trials, others, losses)]
    return [
        Bound(y - loss, y + loss, ((other - radius, other + radius),))
        for y, loss, other, radius in zip(call.results, losses, others, radii)
    ]


def _draw_activations(d: Draw, cell: _CellKind, directions: int) -> dict[str, Any]:
    gates = ("Sigmoid", "HardSigmoid")
    names = [d.choice(gates if default == "Sigmoid" else list(_CURVES)) for default in cell.activations * directions]
    counts = [sum(len(_CURVES[name].defaults) > i for name in names) for i in (0, 1)]
    alpha, beta = ([d.choice((0.25, 0.5, 0.3)) for _ in range(count)] or None for count in counts)
    return {"activations": names, "activation_alpha": alpha, "activation_beta": beta}


def _draw_recurrent(d: Draw) -> Sample:
    cell, dtype = _CELLS[d.op.name], d.dtype()
    dtype = dtype if dtype.bits >= 16 else d.op.operand(0).types.allowed[0]
    steps, batch, width, hidden = d.size(9), d.size(4), d.size(17), d.size(17)
    flags = [name for name in ("linear_before_reset", "input_forget") if name in d.op.attributes]
    attrs = {"hidden_size": hidden, **d.options("direction", *flags)}
    directions, rows = 1 + (attrs.get("direction") == "bidirectional"), cell.gates * hidden
    if d.flag(0.3):
        attrs |= _draw_activations(d, cell, directions)
    if d.flag(0.2):
        attrs["clip"] = d.choice((0.5, 2.0))
    batch_first = d.flag(0.2)
    attrs["layout"] = 1 if batch_first else None

    def some(*shape: int, reach: float = 1, chance: float = 0.6) -> Any:
        return d.tensor(shape, dtype, -reach, reach) if chance == 1 or d.flag(chance) else None

    inputs = [
        some(*((batch, steps) if batch_first else (steps, batch)), width, reach=2, chance=1),
        some(directions, rows, width, reach=0.9 / width**0.5, chance=1),
        some(directions, rows, hidden, reach=0.9 / hidden**0.5, chance=1),
        some(directions, 2 * rows),
        d.tensor([batch], INT32, 1, steps) if d.flag(0.3) else None,
        *(some(*((batch, directions) if batch_first else (directions, batch)), hidden) for _ in range(cell.states)),
    ]
    if cell.states == 2:
        inputs.append(some(directions, 3 * hidden, chance=0.3))
    return Sample(inputs, attrs, d.integer(1, 1 + cell.states))


@op(
    error=_recurrent_error,
    traits=Trait.SUMS | Trait.COSTLY,
    draw=_draw_recurrent,
    since=7,
    outputs="Y Y_h?",
    added={"layout": 14},
)
def RNN(
    X: Float,
    W: Float,
    R: Float,
    B: Float | None = None,
    sequence_lens: Index | None = None,
    initial_h: Float | None = None,
    *,
    activation_alpha: Floats | None = None,
    activation_beta: Floats | None = None,
    activations: Activations = ("Tanh", "Tanh"),
    clip: float | None = None,
    direction: Direction = "forward",
    hidden_size: int | None = None,
    layout: Flag = 0,
) -> list[Array]:
    """H = f(X W' + H R' + B) at each step. Y is zero past a sequence's length, and Y_h is the last state within it.

    Each activation that has an alpha or a beta takes the next one listed. `clip` limits the activations' inputs.
    """
    return _network("RNN", (X, W, R, B, sequence_lens, initial_h), locals(), Steady())


@op(
    error=_recurrent_error,
    traits=Trait.SUMS | Trait.COSTLY,
    draw=_draw_recurrent,
    since=7,
    outputs="Y Y_h?",
    added={"layout": 14},
)
def GRU(
    X: Float,
    W: Float,
    R: Float,
    B: Float | None = None,
    sequence_lens: Index | None = None,
    initial_h: Float | None = None,
    *,
    activation_alpha: Floats | None = None,
    activation_beta: Floats | None = None,
    activations: Activations | None = None,
    clip: float | None = None,
    direction: Direction = "forward",
    hidden_size: int | None = None,
    layout: Flag = 0,
    linear_before_reset: Flag = 0,
) -> list[Array]:
    """A gated recurrent unit, with its gates in the order update, reset, hidden. The rest is as in RNN.

    With `linear_before_reset`, the reset gate multiplies H R' plus its bias, and not H.
    """
    return _network("GRU", (X, W, R, B, sequence_lens, initial_h), locals(), Steady())


@op(
    error=_recurrent_error,
    traits=Trait.SUMS | Trait.COSTLY,
    draw=_draw_recurrent,
    since=7,
    outputs="Y Y_h? Y_c?",
    added={"layout": 14},
)
def LSTM(
    X: Float,
    W: Float,
    R: Float,
    B: Float | None = None,
    sequence_lens: Index | None = None,
    initial_h: Float | None = None,
    initial_c: Float | None = None,
    P: Float | None = None,
    *,
    activation_alpha: Floats | None = None,
    activation_beta: Floats | None = None,
    activations: Activations | None = None,
    clip: float | None = None,
    direction: Direction = "forward",
    hidden_size: int | None = None,
    input_forget: Flag = 0,
    layout: Flag = 0,
) -> list[Array]:
    """Long short-term memory, with its gates in the order input, output, forget, cell. The rest is as in RNN.

    With `input_forget`, the forget gate is 1 minus the input gate. `clip` limits the four gates' inputs; a kernel
    that also limits the cell state on its way into the last activation, as the text can be read, is accepted too.
    """
    return _network("LSTM", (X, W, R, B, sequence_lens, initial_h, initial_c, P), locals(), Steady())
