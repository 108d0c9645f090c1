"""LSTMs. I is the input size, U the cells, P the output size (U without a projection), B the batch and T the steps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from vxcheck.errors import require
from vxcheck.ir.call import Call
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Value
from vxcheck.ops.timvx.convolution import dense
from vxcheck.ops.timvx.family import Number, either, real
from vxcheck.ops.timvx.sequences import (
    Activation,
    NetworkDraw,
    activate,
    activations,
    one_direction,
    or_zeros,
    returned,
    shaped,
    stacked,
    time_first,
    unroll,
)
from vxcheck.reference.apply import Builder
from vxcheck.tensor.tensor import Tensor

Operands = Sequence[Value | None]
# TIM-VX adds nothing to the variance, and only guards against its being 0.
_NORM_EPSILON = 1e-30
_ONNX_ORDER = "iofc"


class Gate(NamedTuple):
    w: Value
    r: Value
    bias: Value
    peephole: Value | None
    norm: Value | None


class Cell(NamedTuple):
    gates: dict[str, Gate]
    """By letter. Without `i`, the input gate is 1 minus the forget gate."""
    projection: Value | None
    projection_bias: Value | None
    cell_clip: float
    proj_clip: float
    gate_activation: str
    as_documented: bool = False
    """TIM-VX's code never applies `proj_clip`, and shows the old cell state to the output gate's peephole."""

    @property
    def is_disputed(self) -> bool:
        return bool(self.gates["o"].peephole or (self.projection and self.proj_clip > 0))

    @property
    def is_onnx(self) -> bool:
        extras = self.projection or self.cell_clip > 0 or self.gates["f"].norm or self.gates["o"].peephole
        return "i" in self.gates and not extras and self.gate_activation != "relu6"

    def run(self, ops: Builder, x: Value, states: Sequence[Value], backward: bool = False) -> list[Value]:
        """The output at every step of a time-major sequence, and the last h and c."""
        return (
            _onnx_lstm(ops, self, x, states, backward) if self.is_onnx else unroll(ops, self.step, x, states, backward)
        )

    def step(self, ops: Builder, x: Value, states: Sequence[Value]) -> list[Value]:
        h, old = states
        forget = self._gate(ops, "f", x, h, old)
        admit = self._gate(ops, "i", x, h, old) if "i" in self.gates else ops.Sub(1, forget)
        c = _clip(ops, ops.Add(ops.Mul(forget, old), ops.Mul(admit, self._gate(ops, "c", x, h, old))), self.cell_clip)
        h = ops.Mul(self._gate(ops, "o", x, h, c if self.as_documented else old), ops.Tanh(c))
        if self.projection:
            h = dense(ops, h, self.projection, self.projection_bias)
            h = _clip(ops, h, self.proj_clip) if self.as_documented else h
        return [h, c]

    def _gate(self, ops: Builder, letter: str, x: Value, h: Value, c: Value) -> Value:
        gate = self.gates[letter]
        total = ops.Add(dense(ops, x, gate.w), dense(ops, h, gate.r, None if gate.norm else gate.bias))
        if gate.peephole:
            total = ops.Add(total, ops.Mul(c, gate.peephole))
        if gate.norm:
            total = ops.LayerNormalization(total, gate.norm, gate.bias, epsilon=_NORM_EPSILON)
        return activate(ops, total, "tanh" if letter == "c" else self.gate_activation)


def _clip(ops: Builder, x: Value, limit: float) -> Value:
    return ops.Clip(x, -limit, limit) if limit > 0 else x


def _cell(ops: Builder, x: Value, weights: Operands, norms: Operands, attrs: dict[str, Any]) -> Cell:
    """`weights` are 4 W, 4 R, 3 peepholes, 4 biases, and the projection and its bias."""
    projection, projection_bias = weights[15:17]
    require(projection or not projection_bias, "a projection bias needs the projection's weights")
    units, size = (each.shape[0] if each and each.ndim else 0 for each in (weights[1], projection or weights[1]))
    # One input of each kind tells TIM-VX whether there are any.
    peepholes = (*weights[8:10], None, weights[10]) if weights[10] else (None,) * 4
    norms = norms if norms[1] else (None,) * 4
    gates = {}
    for letter, w, r, peephole, bias, norm in zip("ifco", weights[:4], weights[4:8], peepholes, weights[11:15], norms):
        if letter == "i" and not w:
            continue
        bias = or_zeros(ops, f"the bias of gate {letter}", bias, x, units)
        gates[letter] = Gate(
            shaped(f"W of gate {letter}", w, units, x.shape[2]),
            shaped(f"R of gate {letter}", r, units, size),
            ops.Add(bias, attrs["forget_bias"]) if letter == "f" and attrs["forget_bias"] else bias,
            peephole and shaped(f"the peephole of gate {letter}", peephole, units),
            norm and shaped(f"the layer norm of gate {letter}", norm, units),
        )
    projection = projection and shaped("the projection", projection, size, units)
    squash = "sigmoid" if attrs["recurrent_act_type"] == "none" else attrs["recurrent_act_type"]
    return Cell(gates, projection, projection_bias, attrs["cell_clip"], attrs["proj_clip"], squash)


def _onnx_lstm(ops: Builder, cell: Cell, x: Value, states: Sequence[Value], backward: bool) -> list[Value]:
    w, r, bias, *_ = zip(*(cell.gates[letter] for letter in _ONNX_ORDER))
    units = states[1].shape[1]
    zeros = or_zeros(ops, "", None, x, 4 * units)
    outputs = ops.LSTM(
        x,
        stacked(ops, w),
        stacked(ops, r),
        stacked(ops, [*bias, zeros]),
        None,
        *(stacked(ops, [state]) for state in states),
        outputs=3,
        hidden_size=units,
        direction="reverse" if backward else "forward",
        **activations(cell.gate_activation, "tanh", "tanh"),
    )
    return one_direction(ops, outputs)


def _lstm(
    ops: Builder, x: Value, states: Operands, weights: Operands, norms: Operands, call: Call, at: int
) -> list[Value]:
    """The output, h and c of one direction, which are the op's outputs from `at`: 0 forward, 3 backward."""
    attrs = call.attrs
    x = time_first(ops, x, attrs["time_major"])
    cell = _cell(ops, x, weights, norms, attrs)
    units, size = cell.gates["f"].r.shape
    starts = [or_zeros(ops, name, state, x, x.shape[1], n) for name, state, n in zip("hc", states, (size, units))]

    def outputs(cell: Cell) -> list[Value]:
        sequence, h, c = cell.run(ops, x, starts, backward=bool(at))
        return [returned(ops, sequence, h, attrs["return_sequences"], attrs["time_major"], call, at), h, c]

    if cell.is_disputed:
        return either(ops, outputs(cell), lambda: outputs(cell._replace(as_documented=True)))
    return outputs(cell)


def _by_position(x: Value, operands: Operands, count: int) -> Operands:
    require(len(operands) < count, f"there are at most {count} inputs, not {len(operands) + 1}")
    return [x, *operands, *[None] * (count - 1 - len(operands))]


def _draw_direction(d: Draw, n: NetworkDraw) -> tuple[list[Tensor | None], ...]:
    """The states, the weights and the layer norms."""
    coupled, peeps, projects, normed = (d.flag(0.25) for _ in range(4))
    units = n.units + 2 * normed
    size = d.size(9) if projects else units
    weights: list[Tensor | None] = [n.weights(units, each) for each in (n.width, size) for _ in range(4)]
    weights += [n.values(units) if peeps else None for _ in range(3)] + [n.values(units) for _ in range(4)]
    weights += [n.weights(size, units), n.maybe(size)] if projects else [None, None]
    norms = [n.values(units) if normed else None for _ in range(4)]
    if coupled:
        weights[0] = weights[4] = weights[8] = weights[11] = norms[0] = None
    return [n.maybe(n.batch, size), n.maybe(n.batch, units)], weights, norms


def _draw_lstm(d: Draw) -> Sample:
    n, attrs = NetworkDraw(d), d.options("time_major", "return_sequences")
    attrs |= {name: d.choice([0.0, 0.0, 0.5]) for name in ("cell_clip", "proj_clip", "forget_bias")}
    attrs["recurrent_act_type"] = d.choice([None, "hardsigmoid"])
    x, (states, weights, norms) = n.sequence(attrs.get("time_major", False)), _draw_direction(d, n)
    if "Bidirectional" not in d.op.name:
        return Sample([x, *states, *weights, *norms], attrs, 3)
    back = _draw_direction(d, n)
    return Sample([x, *weights, *back[1], *states, *back[0], *[None] * 9, *norms, *back[2]], attrs, 6)


@real(_draw_lstm, outputs="output h? c?", traits=Trait.COSTLY)
def UnidirectionalSequenceLstm(
    ops: Builder,
    x: Number,
    *operands: Number,
    cell_clip: float = 0.0,
    proj_clip: float = 0.0,
    act_type: Activation = "tanh",
    forget_bias: float = 0.0,
    time_major: bool = False,
    recurrent_act_type: Activation = "sigmoid",
    return_sequences: bool = False,
    call: Call,
) -> list[Value]:
    """An LSTM over x [I,T,B], or with `time_major` [I,B,T]. Its gates come in the order i, f, c, o.

    Inputs: 0 x; 1 h [P,B]; 2 c [U,B]; 3-6 W [I,U]; 7-10 R [P,U]; 11-13 peepholes of i, f, o; 14-17 biases;
    18 projection [U,P]; 19 its bias; 20-23 layer norm weights. All but x, W and R are optional, and without W of
    gate i it is 1 - f. A clip of 0 is off. Without `return_sequences` the output is the last step: [P,B], or with a
    time axis of 1 if its golden has one.

    TIM-VX ignores `act_type` and always uses tanh; a `recurrent_act_type` of `none` means sigmoid. It never applies
    `proj_clip`, and every peephole sees the old cell state. For those two, `auto` also accepts the usual LSTM.
    """
    given = _by_position(x, operands, 24)
    return _lstm(ops, x, given[1:3], given[3:20], given[20:24], call, 0)


@real(_draw_lstm, outputs="forward forward_h forward_c backward backward_h? backward_c?", traits=Trait.COSTLY)
def BidirectionalSequenceLstm(
    ops: Builder,
    x: Number,
    *operands: Number,
    cell_clip: float = 0.0,
    proj_clip: float = 0.0,
    act_type: Activation = "tanh",
    forget_bias: float = 0.0,
    time_major: bool = False,
    recurrent_act_type: Activation = "sigmoid",
    return_sequences: bool = False,
    call: Call,
) -> list[Value]:
    """UnidirectionalSequenceLstm in both directions. The backward sequence is stored in forward time order.

    Inputs: 0 x; forward 1-4 W, 5-8 R, 9-11 peepholes, 12-15 biases, 16-17 projection; backward 18-34 likewise; 35-38
    forward h, c, backward h, c; 39-47 auxiliary, which TIM-VX ignores; 48-51 forward and 52-55 backward layer norm.
    """
    given = _by_position(x, operands, 56)
    forward = _lstm(ops, x, given[35:37], given[1:18], given[48:52], call, 0)
    return forward + _lstm(ops, x, given[37:39], given[18:35], given[52:56], call, 3)
