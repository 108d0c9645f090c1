"""The LSTM over a sequence. Its gates come in the order input, forget, cell, output."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.call import Call
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.signature import Floats, Ints
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Value
from vxcheck.ops.tflite import draws
from vxcheck.ops.tflite.family import Bias, Real, activate, builtin, require_shape
from vxcheck.ops.tflite.scaling import (
    data_type,
    multiplier,
    output_stage,
    requantise,
    rescale,
    same_quant,
    scale,
    zero_point,
)
from vxcheck.ops.tflite.sigmoids import logistic_by_table, tanh_by_table
from vxcheck.ops.tflite.weights import accumulator_bits, check_bias, is_symmetric
from vxcheck.ops.timvx.sequences import Step, unroll
from vxcheck.reference.apply import Builder
from vxcheck.reference.integer_kernel import Kernel, Parameters, Site, needs
from vxcheck.tensor.dtypes import INT8, INT16, Array
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.requantise import shift_up
from vxcheck.tensor.tensor import Tensor

_GATES = ("input", "forget", "cell", "output")
_WEIGHTS, _RECURRENT, _BIASES, _HIDDEN, _CELL, _NORMS = 1, 5, 12, 18, 19, 20
"""Where each group of operands starts."""
_PEEPHOLES, _PROJECTION = (9, 10, None, 11), (16, 17)
_GATE_SCALE, _UNIT_SCALE = 2.0**-12, 2.0**-15
"""Of a gate before and after its activation."""
_NORM_EPSILON = 1e-8


def _prepare(site: Site) -> Parameters:
    x, hidden, cell = site.input(0), site.input(_HIDDEN), site.input(_CELL)
    data_type(x, hidden, site.output)
    data_type(cell, among=(INT16,))
    extras = (*filter(None, _PEEPHOLES), *_PROJECTION, *range(_NORMS, _NORMS + 4))
    needs(not any(site.inputs[i] for i in extras) and site.attrs["fused_activation_function"] == "TANH")
    needs(same_quant(hidden, *site.outputs[:2]) and same_quant(cell, *site.outputs[2:]))
    step = scale(cell)
    power = round(math.log2(step))
    needs(abs(math.log2(step) - power) < 1e-3 and -31 <= power <= 0)
    p: Parameters = {"input_offset": -zero_point(x), "cell_scale_power": power}
    for i, gate in enumerate(_GATES):
        weights, recurrent, bias = (site.input(start + i) for start in (_WEIGHTS, _RECURRENT, _BIASES))
        data_type(weights, recurrent, among=(INT8,))
        needs(is_symmetric(weights) and is_symmetric(recurrent) and bias.dtype is not INT16)
        check_bias(bias, x, weights)
        for name, (a, b) in ((f"input_to_{gate}_", (x, weights)), (f"recurrent_to_{gate}_", (hidden, recurrent))):
            p |= multiplier(scale(a) * scale(b) / _GATE_SCALE, name)
            p[f"{name}accumulator_bits"] = accumulator_bits(site, x, bias, narrow=False)
    clip = site.attrs["cell_clip"]
    return {
        **p,
        "cell_clip": int(min(clip / step, INT16.max)) if clip else INT16.max,
        **multiplier(_UNIT_SCALE, "forget_to_cell_"),
        **multiplier(_UNIT_SCALE**2 / step, "update_to_cell_"),
        **multiplier(_UNIT_SCALE**2 / scale(hidden)),
        **output_stage(site, "NONE"),
    }


def _saturated(x: Array) -> Array:
    return np.asarray(np.clip(x, INT16.min, INT16.max))


def _run(site: Site, p: Parameters, *operands: Any) -> list[Array]:
    time_axis, hidden, cell = int(not site.attrs["time_major"]), operands[_HIDDEN], operands[_CELL]
    x = np.moveaxis(operands[0], time_axis, 0) + p["input_offset"]
    from_input = [
        _saturated(rescale(x @ operands[_WEIGHTS + i].T + operands[_BIASES + i], p, f"input_to_{gate}_"))
        for i, gate in enumerate(_GATES)
    ]

    def gate(i: int, time: int) -> Array:
        """In the steps of the activations' table."""
        sums = (hidden - p["output_offset"]) @ operands[_RECURRENT + i].T
        return 3 * _saturated(from_input[i][time] + _saturated(rescale(sums, p, f"recurrent_to_{_GATES[i]}_")))

    history = []
    for time in range(len(x)):
        admit, forget, emit = (logistic_by_table(gate(i, time)) for i in (0, 1, 3))
        update = _saturated(rescale(admit * tanh_by_table(gate(2, time)), p, "update_to_cell_"))
        cell = _saturated(_saturated(rescale(forget * cell, p, "forget_to_cell_")) + update)
        if site.attrs["cell_clip"]:
            cell = np.clip(cell, -p["cell_clip"], p["cell_clip"])
        hidden = requantise(tanh_by_table(shift_up(3 * cell, np.asarray(-12 - p["cell_scale_power"]))) * emit, p)
        history.append(hidden)
    return [np.stack(history, time_axis), hidden, cell]


def _draw(d: Draw) -> Sample:
    attrs = d.options("time_major") | {"cell_clip": d.choice((None, 10.0, 0.7))}
    steps, batch, depth, units = d.size(5), d.integer(1, 3), d.size(17), d.size(17)
    shape = (steps, batch, depth) if attrs.get("time_major") else (batch, steps, depth)
    x = draws.activations(d, shape, draws.draw_type(d), 1.0)
    weights = [draws.weights(d, (units, n), x, reach=2 / n**0.5) for n in (depth, units) for _ in _GATES]
    biases = [draws.bias(d, units, x, w) for w in weights[:4]]
    hidden = draws.activations(d, (batch, units), x.dtype, 1.0)
    cell = d.tensor((batch, units), x.dtype, -1, 1)
    if x.quant:
        cell = Tensor(
            d.tensor(cell.shape, INT16, -4096, 4096).data, Quant((2.0 ** d.choice((-12, -11, -13, -15, -10)),))
        )
    extras: list[Tensor | None] = [None] * 3
    if not x.quant and d.flag(0.3):
        # Only LiteRT has peepholes.
        extras = [draws.weights(d, (units,), x) for _ in extras]
    declared = [each.type._replace(shape=None) for each in (hidden, hidden, cell) if x.quant]
    return Sample([x, *weights, *extras, *biases, None, None, hidden, cell], attrs, 3, declared)


def _operand(call: Call, position: int | None, *shape: int, optional: bool = False) -> Any:
    """The operand at `position`, which must have that shape."""
    if position is None:
        return None
    value, name = call.operands[position], call.op.operands[position].name
    require(value or optional, f"the input '{name}' cannot be skipped")
    require(not value or value.shape == shape, f"{name} must be {list(shape)}, not {value and list(value.shape)}")
    return value


def _gate(call: Call, i: int, depth: int, units: int, size: int) -> Callable[[Builder, Value, Value, Value], Value]:
    """What gate `i` gives before its activation, from the input and the two states."""
    weights, recurrent = _operand(call, _WEIGHTS + i, units, depth), _operand(call, _RECURRENT + i, units, size)
    bias = _operand(call, _BIASES + i, units)
    peephole, norm = (_operand(call, position, units, optional=True) for position in (_PEEPHOLES[i], _NORMS + i))

    def gate(ops: Builder, x: Value, hidden: Value, cell: Value) -> Value:
        total = ops.Add(ops.Gemm(x, weights, None if norm else bias, transB=1), ops.Gemm(hidden, recurrent, transB=1))
        total = ops.Add(total, ops.Mul(cell, peephole)) if peephole else total
        return ops.LayerNormalization(total, norm, bias, epsilon=_NORM_EPSILON) if norm else total

    return gate


def _step(call: Call, depth: int, units: int, size: int) -> Step:
    attrs, activation = call.attrs, call.attrs["fused_activation_function"]
    coupled = not any(call.operands[i] for i in (_WEIGHTS, _RECURRENT, _BIASES))
    admit = None if coupled else _gate(call, 0, depth, units, size)
    forget, update, emit = (_gate(call, i, depth, units, size) for i in (1, 2, 3))
    projection = _operand(call, _PROJECTION[0], size, units, optional=True)
    projection_bias = _operand(call, _PROJECTION[1], size, optional=True)

    def step(ops: Builder, x: Value, states: Sequence[Value]) -> list[Value]:
        def squashed(y: Value) -> Value:
            return ops.Tanh(y) if activation == "TANH" else activate(ops, y, activation)

        def clipped(y: Value, limit: float) -> Value:
            return ops.Clip(y, -limit, limit) if limit else y

        hidden, cell = states
        kept = ops.Sigmoid(forget(ops, x, hidden, cell))
        share = ops.Sigmoid(admit(ops, x, hidden, cell)) if admit else ops.Sub(1, kept)
        added = ops.Mul(share, squashed(update(ops, x, hidden, cell)))
        cell = clipped(ops.Add(ops.Mul(kept, cell), added), attrs["cell_clip"])
        hidden = ops.Mul(ops.Sigmoid(emit(ops, x, hidden, cell)), squashed(cell))
        if projection:
            hidden = clipped(ops.Gemm(hidden, projection, projection_bias, transB=1), attrs["proj_clip"])
        return [hidden, cell]

    return step


@builtin(
    draw=_draw,
    outputs="output output_state? cell_state?",
    weights=_WEIGHTS,
    traits=Trait.COSTLY,
    integer_kernel=Kernel(_prepare, _run, {_BIASES + i: (0, _WEIGHTS + i) for i in range(len(_GATES))}),
)
def UNIDIRECTIONAL_SEQUENCE_LSTM(
    ops: Builder,
    input: Real,
    input_to_input_weights: Real | None,
    input_to_forget_weights: Real,
    input_to_cell_weights: Real,
    input_to_output_weights: Real,
    recurrent_to_input_weights: Real | None,
    recurrent_to_forget_weights: Real,
    recurrent_to_cell_weights: Real,
    recurrent_to_output_weights: Real,
    cell_to_input_weights: Real | None,
    cell_to_forget_weights: Real | None,
    cell_to_output_weights: Real | None,
    input_gate_bias: Bias | None,
    forget_gate_bias: Bias,
    cell_gate_bias: Bias,
    output_gate_bias: Bias,
    projection_weights: Real | None,
    projection_bias: Bias | None,
    output_state: Real,
    cell_state: Real,
    input_layer_norm_coefficients: Real | None = None,
    forget_layer_norm_coefficients: Real | None = None,
    cell_layer_norm_coefficients: Real | None = None,
    output_layer_norm_coefficients: Real | None = None,
    *,
    fused_activation_function: Literal["TANH", "RELU", "RELU6"] = "TANH",
    cell_clip: float = 0.0,
    proj_clip: float = 0.0,
    time_major: bool = False,
    asymmetric_quantize_inputs: bool = False,
    diagonal_recurrent_tensors: Literal[False] = False,
    intermediate_scales: Floats = (),
    intermediate_zero_points: Ints = (),
    call: Call,
) -> Sequence[Value]:
    """An LSTM over [batch, time, depth], or with `time_major` [time, batch, depth]. It can also give its last states.

    Weights are [units, depth] and [units, size], and the states [batch, size] and [batch, units], where size is units
    unless there is a projection. Without the input gate's tensors, that gate is 1 minus the forget gate.

    The integer kernel has all four gates, TANH, an int16 cell state whose scale is a power of two, and no peepholes,
    projection or layer norms. TFLite Micro ignores `asymmetric_quantize_inputs`, and the quantisation of a model's
    intermediate tensors, which the last two attributes keep for LiteRT.
    """
    require_shape("input", input, "time, batch, depth" if time_major else "batch, time, depth")
    require(all((input_to_forget_weights, output_state)), "the forget gate and the states cannot be skipped")
    require_shape("input_to_forget_weights", input_to_forget_weights, "units, depth")
    require(min(cell_clip, proj_clip) >= 0, "cell_clip and proj_clip cannot be negative; 0 turns one off")
    require(projection_weights or not projection_bias, "a projection_bias needs projection_weights")
    x = input if time_major else ops.Transpose(input, perm=[1, 0, 2])
    (_, batch, depth), units = x.shape, input_to_forget_weights.shape[0]
    require(min(*x.shape, units) > 0, "the sequence and the states cannot be empty")
    size = projection_weights.shape[0] if projection_weights and projection_weights.ndim else units
    states = [_operand(call, _HIDDEN, batch, size), _operand(call, _CELL, batch, units)]
    sequence, *states = unroll(ops, _step(call, depth, units, size), x, states, backward=False)
    return [sequence if time_major else ops.Transpose(sequence, perm=[1, 0, 2]), *states]
