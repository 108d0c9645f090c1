"""The reference: evaluating a graph, with bounds when asked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vxcheck.bounds.intervals import folded_weights
from vxcheck.errors import InputError, Rejected, Unsupported
from vxcheck.ir import registry
from vxcheck.ir.blocks import Blocks, blocks_of
from vxcheck.ir.call import Call
from vxcheck.ir.declare import Op
from vxcheck.ir.graph import Graph, Node
from vxcheck.ir.profile import BIT_EXACT
from vxcheck.ir.traits import Trait, inherited
from vxcheck.ir.value import Bound, Value
from vxcheck.reference.apply import Builder, bind
from vxcheck.reference.blocked import Blocked
from vxcheck.reference.lossless import apply_stored, deferred, stays
from vxcheck.reference.quantised import (
    Requantisation,
    by_named_rule,
    carries,
    from_kernel,
    is_bit_exact,
    own_requantisation,
    pending,
    quantise,
    with_kernel_result,
)
from vxcheck.tensor.dtypes import DType
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType
from vxcheck.tensor.tiles import Tile

_PLAIN = Quant((1.0,))


class Evaluation(NamedTuple):
    graph: Graph
    """Settled: no `name*` runs, a full type for every tensor, and its constants bound."""
    values: dict[str, Value]
    steps: Sequence[Sequence[Op]] = ()
    """For each node, the ops that computed it: its own, or the steps of its lowering."""

    def traits(self, position: int) -> Trait:
        """Of the node at `position`."""
        op = registry.lookup(self.graph.nodes[position].op, self.graph.opset)
        return op.traits if op.error else op.traits | inherited(step.traits for step in self.steps[position])

    @property
    def outputs(self) -> list[Value]:
        return [self.values[name] for name in self.graph.outputs]


def evaluate(graph: Graph, inputs: Mapping[str, Tensor], bounds: bool = False) -> Evaluation:
    """Raises `Rejected` for an invalid graph and `Unsupported` for one with a custom op."""
    values = {name: deferred(tensor) for name, tensor in {**graph.constants, **inputs}.items()}
    # A profile's choice among sound results is made by the error rules.
    bounds = bounds or graph.profile.chooses
    nodes: list[Node] = []
    steps, converts = [], False
    last_reader = {name: i for i, node in enumerate(graph.nodes) for name in node.inputs if name not in graph.outputs}
    with np.errstate(all="ignore"):
        for node in graph.nodes:
            if registry.is_custom(node.op):
                raise Unsupported(f"the reference has no {node.op}")
            if (names := _expand(node.inputs, values)) != node.inputs:
                node = node._replace(inputs=names)
                registry.lookup(node.op, graph.opset).check_complete(names, node.attrs, graph.opset)
            try:
                call, real = bind_node(graph, node, values)
                if bounds and call.arithmetic.folds and call.op.weights is not None and _is_scaled(graph, node):
                    call.operands[1:] = [x and folded_weights(x) for x in call.operands[1:]]
                builder = Builder(bounds, graph.accumulator, profile=graph.profile)
                results = _results(graph, node, call, real, builder)
                names = _output_names(node, len(results))
                values.update(zip(names, results))
                converts |= any(value.dtype is not own for value, own in zip(results, call.result_dtypes))
            except Rejected as error:
                raise Rejected(f"{node.op}: {error}") from error
            for name in node.inputs:
                if name and last_reader.get(name) == len(nodes):
                    values[name].copies = None
            nodes.append(node if names == node.outputs else node._replace(outputs=names))
            steps.append(builder.applied or [call.op])
    types = {name: value.type for name, value in values.items()}
    outputs = _expand(graph.outputs, values)
    graph = graph._replace(nodes=tuple(nodes), outputs=outputs, types=types, converts=converts)
    return Evaluation(graph, values, steps)


def _results(graph: Graph, node: Node, call: Call, real: bool, builder: Builder) -> list[Value]:
    """The node's results, as their tensors store them."""
    bounds, kernel = builder.bounds, call.op.integer_kernel if real else None
    if settled := apply_stored(call, bounds):
        return settled
    if call.op.split and (found := (_quantised_in_blocks if real else _blocked)(graph, node, call, builder)):
        return found
    if kernel and call.arithmetic.rounding == BIT_EXACT and not any(map(carries, call.operands)):
        # The kernel's result is the only right one, so no bound is needed.
        builder.bounds = False
        results = builder.apply(call)
        if (own := kernel(call)) is not None:
            return [from_kernel(call.declared_type(i) or v.type, own[i], v) for i, v in enumerate(results)]
    builder.quantised = real and any(t and t.quant for t in call.declared)
    builder.bounds, builder.applied = bounds and not (builder.quantised and is_bit_exact(call)), []
    results = builder.apply(call)
    # A dialect's own kernel is always right. One that an ONNX op borrows is a vendor's shortcut.
    own = kernel(call) if kernel and (call.arithmetic.rounding == BIT_EXACT or not call.op.dialect.is_onnx) else None
    names = _output_names(node, len(results))
    results = [_settle(graph, name, call, value, real, bounds) for name, value in zip(names, results)]
    return results if own is None else [with_kernel_result(*pair) for pair in zip(results, own)]


def _final_blocks(graph: Graph, node: Node, call: Call, builder: Builder, real: bool) -> Blocks | None:
    """The blocks of a large call on exact operands, if no node reads its results."""

    def run(part: Call) -> list[Value]:
        inner = replace(builder, applied=[])
        results = _results(graph, node, part, real, inner) if real else replace(inner, bounds=False).apply(part)
        builder.applied = inner.applied
        return results

    if any(map(carries, call.operands)) or (blocks := blocks_of(call, run)) is None:
        return None
    names = _output_names(node, len(blocks.shapes))
    is_read = any(name in names or name.endswith("*") for each in graph.nodes for name in each.inputs)
    return None if is_read or any(value.undefined is not None for value in blocks.trial) else blocks


def _blocked(graph: Graph, node: Node, call: Call, builder: Builder) -> list[Value] | None:
    """Float results that are computed when they are used."""
    if (blocks := _final_blocks(graph, node, call, builder, False)) is None:
        return None

    def settle(part: Call, bounds: bool) -> list[Value]:
        return _results(graph, node, part, False, Builder(bounds, graph.accumulator, profile=graph.profile))

    if not all(map(stays, map(graph.types.get, _output_names(node, len(blocks.shapes))), blocks.trial)):
        return None
    return [Blocked(blocks, position, like, settle, builder.bounds) for position, like in enumerate(blocks.trial)]


def _quantised_in_blocks(graph: Graph, node: Node, call: Call, builder: Builder) -> list[Value] | None:
    """Results with one scale each. Only their stored integers and limits are kept, which are small."""
    if not call.declared or not all(each and each.quant and each.quant.axis is None for each in call.declared):
        return None
    blocks = _final_blocks(graph, node, call, builder, True)
    # After two sums the errors are tested as a whole, which needs the whole.
    if blocks is None or any(value.copies and value.copies.sums > 1 for value in blocks.trial):
        return None

    def stored(box: Tile) -> list[Value]:
        results = _results(graph, node, blocks.part(box), True, replace(builder, applied=[]))
        return [Value(value.tensor().data, value.type.dtype, value.steps) for value in results]

    wholes = zip(blocks.values(stored), blocks.trial)
    return [deferred(Tensor(whole.data, like.type.quant), whole.bound) for whole, like in wholes]


def is_blocked(graph: Graph, inputs: Mapping[str, Tensor]) -> bool:
    """Whether the graph is one large call, which `evaluate` leaves to be computed a block at a time."""
    node = graph.nodes[0]
    if len(graph.nodes) > 1 or registry.is_custom(node.op) or not inputs.keys() >= set(filter(None, node.inputs)):
        return False
    call, real = bind_node(graph, node, {name: deferred(tensor) for name, tensor in inputs.items()})
    return not real and _blocked(graph, node, call, Builder(profile=graph.profile)) is not None


def _is_scaled(graph: Graph, node: Node) -> bool:
    readers = (each for each in graph.nodes if node.outputs[0] in each.inputs and not registry.is_custom(each.op))
    return any(Trait.SCALES in registry.lookup(reader.op, graph.opset).traits for reader in readers)


def bind_node(graph: Graph, node: Node, values: Mapping[str, Value]) -> tuple[Call, bool]:
    """The node's call, and whether it is a quantised one, computed on real values."""
    op = registry.lookup(node.op, graph.opset)
    operands = [values[name] if name else None for name in node.inputs]
    if op.stored:
        operands = [_as_stored(value) if value and value.quantised else value for value in operands]
    has_run = any(name.endswith("*") for name in node.outputs)
    declared = [graph.types.get(name) for name in (_typed_members(graph, node) if has_run else node.outputs)]
    real = not op.stored and (
        any(value is not None and value.quantised for value in operands) or any(t and t.quant for t in declared)
    )
    wanted = op.least_outputs if has_run else len(node.outputs)
    return bind(op, operands, node.attrs, wanted, declared, graph.opset, graph.accumulator, real, graph.profile), real


def _typed_members(graph: Graph, node: Node) -> tuple[str, ...]:
    """The node's outputs, with its run, whose length is not yet known, spelt out past the last member with a type."""
    prefix = next(name[:-1] for name in node.outputs if name.endswith("*"))
    suffixes = (name.removeprefix(prefix) for name in graph.types if name.startswith(prefix))
    last = max((int(suffix) for suffix in suffixes if suffix.isdecimal() and len(suffix) < 5), default=None)
    return node.outputs if last is None else _output_names(node, len(node.outputs) + last + 1)


def before_rounding(evaluation: Evaluation, name: str) -> Requantisation | None:
    """What the node that gives `name` rounds to integers; None if it does not quantise."""
    graph = evaluation.graph
    node = next((node for node in graph.nodes if name in node.outputs), None)
    if node is None:
        return None
    (dtype, _, quant), position = graph.types[name], node.outputs.index(name)
    call, _ = bind_node(graph, node, evaluation.values)
    real = quant is not None and not call.op.stored
    if not real and not (call.op.accumulate and position == 0 and dtype.is_integer):
        return None
    with np.errstate(all="ignore"):
        results = Builder(accumulator=graph.accumulator, quantised=real).apply(call)
        return pending(results[position], dtype, quant) if quant and real else own_requantisation(call)


def _as_stored(value: Value) -> Value:
    tensor = Tensor(value.tensor().data)
    return Value(tensor.real(), tensor.dtype, value.steps, value.undefined, tensor, name=value.name)


def _expand(names: Sequence[str], values: Mapping[str, Value]) -> tuple[str, ...]:
    """`names` with each `name*` replaced by name0, name1 and so on."""
    expanded = []
    for name in names:
        if name.endswith("*"):
            count = 0
            while f"{name[:-1]}{count}" in values:
                expanded.append(f"{name[:-1]}{count}")
                count += 1
        elif name and name not in values:
            raise InputError(f"no node gives '{name}'; its run of tensors is shorter than that")
        else:
            expanded.append(name)
    return tuple(expanded)


def _output_names(node: Node, count: int) -> tuple[str, ...]:
    spare = count - len(node.outputs) + 1
    names = tuple(
        each
        for name in node.outputs
        for each in ([f"{name[:-1]}{i}" for i in range(spare)] if name.endswith("*") else [name])
    )
    if len(names) != count:
        raise InputError(
            f"{node.op} gives {count} outputs here, not {len(names)}; list each (null leaves a golden unchecked)"
        )
    return names


def _settle(graph: Graph, name: str, call: Call, value: Value, real: bool, bounds: bool) -> Value:
    """A result as its tensor stores it."""
    declared = graph.types.get(name)
    if declared and declared.quant and not call.op.stored:
        return _quantised(call, value, declared.dtype, declared.quant, bounds)
    value.stored = value.steps = value.accumulator = None
    if (
        call.arithmetic.rounding
        and value.data is call.result
        and not (declared and declared.quant and declared.quant.rounding)
    ):
        rule = _promised_rule(call, own_requantisation(call))
        value = by_named_rule(call, value, rule) if rule else value
    if declared and declared.quant:
        rule = declared.quant.rounding
        return _labelled(by_named_rule(call, value, rule) if rule else value, declared.quant)
    is_output = name in graph.outputs or (graph.outputs == ("output_*",))
    takes_declared = call.op.dialect.takes_declared_dtype
    if real and value.dtype.is_float and is_output and not _states_real(declared, takes_declared):
        raise InputError("a quantised case must state the dtype and quant of its golden (or a float dtype); add them")
    retyped = takes_declared or not is_output or (real and value.dtype.is_float)
    if declared and declared.dtype is not value.dtype and retyped:
        value = _convert(value, declared, bounds)
        value.store = call.arithmetic_for(value.dtype).store
    if value.dtype.is_float:
        value.data = (value.dtype.truncate if value.store == "truncate" else value.dtype.round)(value.data)
    return value


def _quantised(call: Call, value: Value, dtype: DType, quant: Quant, bounds: bool) -> Value:
    rule = None
    if call.arithmetic.rounding and not quant.rounding:
        rule = _promised_rule(call, pending(value, dtype, quant))
    result = quantise(call, value, dtype, replace(quant, rounding=rule) if rule else quant, bounds)
    # The engine is given the case's own types.
    result.stored = Tensor(result.tensor().data, quant)
    if result.steps and (result.steps.low != result.steps.high).any():
        result.copies = value.copies
    return result


def _promised_rule(call: Call, result: Requantisation | None) -> str | None:
    """The profile's rounding rule, where it fixes the result: on an accumulator of whole counts."""
    rule = call.arithmetic.rounding
    if rule is None or rule == BIT_EXACT or result is None or result.accumulator is None:
        return None
    return None if result.accumulator.flaw or result.refusal(rule) else rule


def _states_real(declared: TensorType | None, takes_declared: bool) -> bool:
    return declared is not None and (takes_declared or declared.dtype.is_float)


def _labelled(value: Value, quant: Quant) -> Value:
    result = Value.of(Tensor(value.tensor().data, quant))
    result.undefined, result.steps = value.undefined, value.bound
    if value.bound:
        low, high = value.bound.hull()
        result.bound = Bound(quant.dequantise(low), quant.dequantise(high))
    return result


def _convert(value: Value, declared: TensorType, bounds: bool) -> Value:
    dtype: DType = declared.dtype

    def cast(x: np.ndarray) -> np.ndarray:
        if dtype.is_integer and value.dtype.is_float:
            return _PLAIN.quantise(x, dtype)
        if dtype.is_integer and value.dtype.is_integer:
            x = np.clip(x, max(dtype.min, value.dtype.min), min(dtype.max, value.dtype.max))
        return np.asarray(x).astype(dtype.wide)

    low, high = value.span()
    if dtype.is_integer and value.dtype.is_float:
        # Either neighbour of a tie.
        low, high = np.nextafter(low, -np.inf), np.nextafter(high, np.inf)
    bound = Bound(cast(low), cast(high)) if bounds else None
    return Value(cast(value.data), dtype, bound, value.undefined)
