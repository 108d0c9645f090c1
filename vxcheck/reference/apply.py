"""Applying one op to values: checking operands, running the body and deriving the bound."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from vxcheck.bounds import spread
from vxcheck.bounds.intervals import bound_results, flushed_operand
from vxcheck.errors import InputError, Rejected
from vxcheck.ir import registry
from vxcheck.ir.blocks import blocks_of
from vxcheck.ir.call import Call
from vxcheck.ir.declare import Op
from vxcheck.ir.graph import DEFAULT_OPSET, Node
from vxcheck.ir.profile import DEFAULT, SOUND, Profile
from vxcheck.ir.signature import Types
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound, Typed, Value
from vxcheck.reference import accumulate
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import FLOAT32, INT64, Array, DType
from vxcheck.tensor.tensor import Tensor, TensorType

_KEEPS_FLOAT8 = Trait.CONVERTS | Trait.MOVES | Trait.SCALES


@dataclass(slots=True)
class Recording:
    """The ONNX nodes that a lowering consists of."""

    nodes: list[Node] = field(default_factory=list)
    constants: dict[str, Tensor] = field(default_factory=dict)
    types: dict[str, TensorType] = field(default_factory=dict)
    ops: set[Op] = field(default_factory=set)

    def name(self, value: Value) -> Value:
        value.name = f"%{len(self.types)}"
        self.types[value.name] = TensorType(value.dtype, value.shape)
        return value


@dataclass(slots=True)
class Builder:
    """`ops.Mul(x, 0.5)` applies an ONNX op, at once, so a lowering can read the shapes and dtypes of its steps.

    An operand may be a number, list or array; it becomes a constant of its siblings' dtype. `outputs=N` asks for
    N outputs, which come as a list. A lowering never reads its operands' values.
    """

    bounds: bool = False
    accumulator: DType | None = None
    recording: Recording | None = None
    opset: int = DEFAULT_OPSET
    quantised: bool = False
    """Whether results are on their way to a quantised tensor, and so need their accumulators."""
    applied: list[Op] = field(default_factory=list)
    """The ops with a body of their own that have been applied, in order."""
    calls: list[Call] | None = None
    """If it is a list, it gains their calls."""
    profile: Profile = DEFAULT
    within: tuple[str, ...] = ()
    """The composites whose steps are being applied."""

    def __getattr__(self, name: str) -> Any:
        if not name[0].isupper():
            raise AttributeError(name)
        op = registry.lookup(name, max(self.opset, registry.default_opset(name)))

        def step(*operands: Any, outputs: int | None = None, **attrs: Any) -> Any:
            opset = max(self.opset, op.since)
            stated = {key: op.convert_attribute(key, v, opset) for key, v in attrs.items() if v is not None}
            results = self.step(op, self._operands(op, operands), stated, outputs or op.least_outputs, opset)
            return results[0] if outputs is None and op.least_outputs == 1 else results

        return step

    def constant(self, data: Any, dtype: DType) -> Value:
        array = np.asarray(data, dtype.wide)
        value = Value(array, dtype)
        if self.bounds and dtype.is_float and not np.array_equal(dtype.round(array), array, equal_nan=True):
            value.bound = Bound(array, array)
        if self.recording:
            self.recording.constants[self.recording.name(value).name] = value.tensor()
        return value

    def step(
        self, op: Op, operands: Sequence[Value | None], attrs: Mapping[str, Any], wanted: int | None, opset: int
    ) -> list[Value]:
        """Apply an ONNX op, and record it as one node whatever its body is."""
        inner = replace(self, recording=None) if self.recording else self
        call = bind(op, operands, attrs, wanted, (), opset, self.accumulator, False, self.profile, self.within)
        results = inner.apply(call)
        for value in results:
            if self.profile.arithmetic(value.dtype, *self.within).intermediates == "wide":
                value.store = "never"
        if self.recording:
            results = [self.recording.name(replace(value)) for value in results]
            names = tuple(value.name if value else "" for value in operands)
            while names and not names[-1]:
                names = names[:-1]
            self.recording.nodes.append(Node(op.name, names, tuple(value.name for value in results), attrs))
            self.recording.ops.add(op)
        return results

    def apply(self, call: Call) -> list[Value]:
        """The results of `call`, not yet rounded to their types."""
        op = call.op
        if op.split and op.error and not self.quantised and (blocks := blocks_of(call)):
            values = blocks.values(lambda box: self._computed(blocks.part(box)))
            call.results, call.result_dtypes = [v.data for v in values], [v.dtype for v in values]
        else:
            values = self._computed(call)
        if op.error:
            self.applied.append(op)
            if self.calls is not None:
                self.calls.append(call)
            if self.bounds:
                spread.follow(call, values, self.quantised)
        if op.undefined:
            for value, mask in zip(values, _listed(op.undefined(call))):
                value.undefined = mask
        elif op.error and any(v is not None and v.undefined is not None for v in call.operands):
            _probe_undefined(call, values)
        return values

    def _computed(self, call: Call) -> list[Value]:
        """The results, with their intervals."""
        op = call.op
        try:
            if op.error is None:
                # Recorded steps must suit the opset of the graph that they join.
                opset = max(self.opset if self.recording else DEFAULT_OPSET, op.since)
                inner = replace(self, opset=opset, within=(*self.within, op.name))
                extra = {"call": call} if op.takes_call else {}
                out = op.body(inner, *call.operands, **call.attrs, **extra)
                values = [replace(value) for value in (out if isinstance(out, tuple | list) else [out])]
                values = values if op.least_outputs is None else values[: call.wanted]
            else:
                values = [result_of(out, call) for out in call.run(call.inputs)]
            call.results, call.result_dtypes = [v.data for v in values], [v.dtype for v in values]
        except (ValueError, IndexError) as error:
            # NumPy's own refusal, for a constraint that the body does not spell out.
            raise Rejected(f"the operands do not fit: {error}") from error
        if self.quantised:
            accumulate.attach(call, values)
        if call.profile.clauses:
            _obey_profile(call, values)
        if op.error and self.bounds:
            bound_results(call, values)
        return values

    def _operands(self, op: Op, operands: Sequence[Any]) -> list[Value | None]:
        kinds = [op.operand(i).types for i in range(len(operands))]
        known = {kind: x.dtype for kind, x in zip(kinds, operands) if isinstance(x, Value) and kind.shared}
        return [
            x if x is None or isinstance(x, Value) else self.constant(x, known.get(kind, kind.allowed[0]))
            for kind, x in zip(kinds, operands)
        ]


def bind(
    op: Op,
    operands: Sequence[Value | None],
    attrs: Mapping[str, Any],
    wanted: int | None,
    declared: Sequence[TensorType | None],
    opset: int,
    accumulator: DType | None,
    real: bool = False,
    profile: Profile = DEFAULT,
    within: tuple[str, ...] = (),
) -> Call:
    """A call whose operands have been checked. In a `real` one, which is quantised, all numbers count as floats."""
    bound: list[Value | None] = []
    seen: dict[Types, tuple[str, DType]] = {}
    for position, value in enumerate(operands):
        try:
            name, kind, optional, _ = op.operand(position)
        except InputError as error:
            raise Rejected(error.message) from None
        if value is None:
            if not optional and op.dialect.is_onnx:
                raise Rejected(f"input '{name}' cannot be skipped")
            bound.append(None)
            continue
        if real and value.dtype is not FLOAT32 and value.dtype.kind != "bool" and FLOAT32 in kind.allowed:
            value = _retyped(value, FLOAT32)
        if value.dtype not in kind.allowed:
            allowed = ", ".join(dtype.name for dtype in kind.allowed if dtype.bits >= 16 or not dtype.is_float)
            raise Rejected(f"input '{name}' cannot be {'quantised' if value.quantised else value.dtype}; use {allowed}")
        if kind.index and value.dtype is not INT64 and op.error:
            value = _retyped(value, INT64)
        if kind.shared and op.dialect.is_onnx:
            first, dtype = seen.setdefault(kind, (name, value.dtype))
            if dtype is not value.dtype:
                raise Rejected(f"inputs '{first}' and '{name}' must have one dtype, not {dtype} and {value.dtype}")
        bound.append(value)
    bound += [None for operand in op.operands[len(bound) :] if not operand.variadic]
    arithmetic = SOUND
    if profile.clauses:
        leading = next(filter(None, bound), None)
        arithmetic = profile.arithmetic(leading.type.dtype if leading else None, op.name, *within)
        if leading and leading.widened_from and Trait.PRODUCT in op.traits:
            accumulator = accumulator or profile.arithmetic(leading.widened_from, op.name, *within).accumulator
        if arithmetic.subnormals == "flush" and op.error and Trait.MOVES not in op.traits:
            bound = [value and flushed_operand(value) for value in bound]
    accumulator = accumulator or arithmetic.accumulator
    return Call(op, bound, op.with_defaults(attrs), wanted, declared, opset, accumulator, profile, within, arithmetic)


def _obey_profile(call: Call, values: list[Value]) -> None:
    for value in values:
        value.store = call.arithmetic_for(value.dtype).store
    leading = call.operands[0] if call.operands else None
    if leading and values and (call.op.stored or call.op.traits & _KEEPS_FLOAT8):
        held = leading.widened_from or leading.type.dtype
        values[0].widened_from = held if held.is_float and held.bits == 8 else None


def _retyped(value: Value, dtype: DType) -> Value:
    low, high = value.span()
    limits = Bound(low.astype(dtype.wide), high.astype(dtype.wide)) if value.bound else None
    return Value(value.data.astype(dtype.wide), dtype, limits, value.undefined, value.stored, name=value.name)


def _listed(item: Any) -> list[Any]:
    return item if isinstance(item, list) else [item]


def result_of(out: Array | Typed, call: Call) -> Value:
    if isinstance(out, Typed):
        return Value(np.asarray(out.data, out.dtype.wide), out.dtype)
    data = np.asarray(out)
    is_float = data.dtype.kind == "f"
    for value in call.operands:
        if value is not None and (value.dtype.is_float if is_float else value.dtype.wide == data.dtype):
            return Value(data.astype(value.dtype.wide, copy=False), value.dtype)
    return Value(data.astype(np.float64), FLOAT32) if is_float else Value(data, dtypes.of(data.dtype))


def _probe_undefined(call: Call, values: list[Value]) -> None:
    """For an op with no rule of its own: leave out what changes when undefined operands take extreme values."""
    for end in ("min", "max"):
        inputs = call.inputs
        for position, operand in enumerate(call.operands):
            if operand is not None and operand.undefined is not None:
                inputs[position] = np.where(operand.undefined, getattr(operand.dtype, end), operand.data)
                inputs[position] = inputs[position].astype(operand.data.dtype)
        for value, other in zip(values, call.rerun(inputs)):
            if other.shape != value.shape:
                raise Rejected("the output's shape depends on undefined elements")
            changed = (other != value.data) & ((other == other) | (value.data == value.data))
            value.undefined = changed if value.undefined is None else value.undefined | changed
