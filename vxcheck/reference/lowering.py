"""A graph as plain ONNX: dialect ops replaced by their lowerings, and quantisation made explicit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from vxcheck.errors import Unsupported
from vxcheck.ir import registry
from vxcheck.ir.graph import DEFAULT_OPSET, Graph, Node
from vxcheck.ir.value import Value
from vxcheck.reference.apply import Builder, Recording
from vxcheck.reference.evaluate import bind_node
from vxcheck.reference.qdq import rearranging_stored_values
from vxcheck.tensor.dtypes import FLOAT32, FLOAT64, INT32, Array, DType
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType


def is_plain(graph: Graph) -> bool:
    """Whether a settled graph is ONNX as it stands."""
    is_onnx = all(node.dialect.is_onnx for node in graph.nodes)
    return is_onnx and not graph.converts and not any(t.quant for t in graph.types.values())


def lower(graph: Graph, inputs: Mapping[str, Tensor], keep_quant: bool = False) -> Graph:
    """A settled graph with the same inputs and outputs, as stored values, that holds only ONNX ops and no `quant`.

    With `keep_quant` the graph's own tensors keep their `quant`, and no node is added to convert them.
    """

    def held(name: str, data: Array) -> Tensor:
        return Tensor(data, graph.types[name].quant if keep_quant else None)

    recording = Recording()
    ops = Builder(recording=recording, opset=max(DEFAULT_OPSET, graph.opset))
    plain = {name: replace(Value.of(held(name, inputs[name].data)), name=name) for name in graph.inputs}
    recording.types.update({name: value.type for name, value in plain.items()})
    with np.errstate(all="ignore"):
        for node in graph.nodes:
            for name, value in zip(node.outputs, _lower_node(ops, graph, node, plain)):
                type_ = graph.types[name]
                plain[name] = _label(ops, value, type_) if keep_quant and type_.quant else _store(ops, value, type_)
    renamed: dict[str, str] = {}
    for name in graph.outputs:
        source = plain[name]
        if source.name in renamed or source.name in graph.inputs or source.name in recording.constants:
            source = ops.Identity(source)
        renamed[source.name] = name
    opset = max([graph.opset, *(op.since for op in recording.ops)])
    if stale := [op.name for op in recording.ops if registry.lookup(op.name, opset) is not op]:
        raise Unsupported(f"the lowering needs another opset than {stale[0]} has here")

    def rename(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(renamed.get(name, name) for name in names)

    lowered = graph._replace(
        nodes=tuple(n._replace(inputs=rename(n.inputs), outputs=rename(n.outputs)) for n in recording.nodes),
        types={renamed.get(name, name): type_ for name, type_ in recording.types.items()},
        constants={name: held(name, t.data) for name, t in graph.constants.items()} | recording.constants,
        opset=opset,
        converts=False,
    )
    return lowered if all(node.dialect.is_onnx for node in graph.nodes) else rearranging_stored_values(lowered)


def _lower_node(ops: Builder, graph: Graph, node: Node, plain: Mapping[str, Value]) -> list[Value]:
    if registry.is_custom(node.op):
        raise Unsupported(f"{node.op} has no ONNX form")
    op = registry.lookup(node.op, graph.opset)
    if not op.dialect.is_onnx and op.error:
        raise Unsupported(f"{node.op} has no ONNX form")
    values = {}
    for name in filter(None, node.inputs):
        quant = None if op.stored else graph.types[name].quant
        values[name] = plain[name]
        if op.stored and plain[name].quantised and not op.dialect.is_onnx:
            raise Unsupported(f"{node.op} reads stored values, which its steps cannot on a tensor with quant")
        if quant and not plain[name].quantised:
            values[name] = _dequantise(ops, plain[name], quant)
            values[name].stored = Tensor(plain[name].tensor().data, quant)
    call, _ = bind_node(graph, node, values)
    for position, (name, value) in enumerate(zip(node.inputs, call.operands)):
        if value and value.dtype.is_float and value.dtype is not values[name].dtype:
            call.operands[position] = ops.Cast(values[name], to=value.dtype)
        elif value and not plain[name].quantised:
            call.operands[position] = replace(values[name], stored=None)
    if not op.dialect.is_onnx:
        return ops.apply(call)
    return ops.step(op, call.operands, node.attrs, len(node.outputs), graph.opset)


def _label(ops: Builder, x: Value, type_: TensorType) -> Value:
    """`x`, which the last step now gives as a quantised tensor."""
    recording, (dtype, _, quant) = ops.recording, type_
    assert recording and quant
    if not recording.nodes or x.name not in recording.nodes[-1].outputs or recording.types[x.name].quant:
        x = ops.Identity(x)
    recording.types[x.name] = type_
    stored = x.data if x.dtype is dtype else quant.quantise(x.data.astype(np.float64), dtype)
    return replace(Value.of(Tensor(dtype.store(stored), quant)), name=x.name)


def _parameters(
    ops: Builder, quant: Quant, shape: tuple[int, ...], dtype: DType
) -> tuple[Value, Value, dict[str, Any]]:
    grid = quant.grid(shape) if quant.block else () if quant.axis is None else (len(quant.scale),)
    scale = np.reshape(quant.scale, grid)
    zero = np.resize(quant.zero_point, grid)
    return ops.constant(scale, FLOAT32), ops.constant(zero, dtype), {"axis": quant.axis, "block_size": quant.block}


def _dequantise(ops: Builder, x: Value, quant: Quant) -> Value:
    real: Value
    if x.dtype.bits in (4, 8, 16) or (x.dtype is INT32 and not any(quant.zero_point)):
        scale, zero, attrs = _parameters(ops, quant, x.shape, x.dtype)
        real = ops.DequantizeLinear(x, scale, zero, **attrs)
    else:
        scales, zeros = quant.broadcast(x.shape)
        real = ops.Cast(ops.Mul(ops.Sub(ops.Cast(x, to=FLOAT64), zeros), scales), to=FLOAT32)
    return real


def _store(ops: Builder, x: Value, type_: TensorType) -> Value:
    dtype, _, quant = type_
    stored: Value
    # A named rounding rule says what the engine should give, and is not for the lowering to bring about.
    if x.dtype is dtype:
        return x
    if quant and dtype.bits in (4, 8, 16):
        scale, zero, attrs = _parameters(ops, quant, x.shape, dtype)
        x = x if x.dtype is FLOAT32 else ops.Cast(x, to=FLOAT32)
        if np.isnan(x.data).any():
            # QuantizeLinear of NaN is undefined. Always guarding against it would keep engines from fusing the nodes.
            x = ops.Where(ops.IsNaN(x), 0.0, x)
        stored = ops.QuantizeLinear(x, scale, zero, **attrs)
    elif dtype.is_integer and (quant or x.dtype.is_float):
        scales, zeros = (quant or Quant((1.0,))).broadcast(x.shape)
        steps = ops.Add(ops.Round(ops.Div(ops.Cast(x, to=FLOAT64), scales)), zeros)
        top = float(dtype.max) if dtype.bits < 64 else np.nextafter(float(dtype.max), 0)
        stored = ops.Cast(ops.Clip(ops.Where(ops.IsNaN(steps), zeros, steps), float(dtype.min), top), to=dtype)
    else:
        if dtype.is_integer and x.dtype.is_integer and (dtype.min > x.dtype.min or dtype.max < x.dtype.max):
            x = ops.Clip(x, max(dtype.min, x.dtype.min), min(dtype.max, x.dtype.max))
        stored = ops.Cast(x, to=dtype)
    return stored
