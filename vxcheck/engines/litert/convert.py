"""A graph as a LiteRT model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from vxcheck.engines.bare_steps import quantised_steps
from vxcheck.engines.litert import elementwise, layers, movement, windows  # noqa: F401 (they fill CONVERTERS)
from vxcheck.engines.litert.model import Model, need
from vxcheck.engines.litert.step import CONVERTERS, OnnxNode
from vxcheck.formats.tflite_model import ModelTensor, is_builtin
from vxcheck.ir import registry
from vxcheck.ir.graph import Graph, Node
from vxcheck.reference.evaluate import evaluate
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor

_REARRANGING = {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice"}
_WITH_WEIGHTS = {"Conv", "ConvTranspose", "Gemm", "MatMul"}


def expand(graph: Graph, inputs: Mapping[str, Tensor]) -> Graph:
    """`graph` in `tflite.*` ops, and ONNX ops that LiteRT has."""
    for node in graph.nodes:
        need(not registry.is_custom(node.op), f"has no {node.op}")
    # Converters work from the results' shapes, so they would mend a mistake that LiteRT should be left to find.
    need(not graph.guessed, "cannot be given an invalid case, which has no model")
    if any(not node.dialect.is_onnx and not is_builtin(node) for node in graph.nodes):
        graph = quantised_steps(graph, inputs)
    for node in graph.nodes:
        need(node.op in CONVERTERS or is_builtin(node), f"has no {node.op}")
    return graph


def convert(model: Model, graph: Graph, inputs: Mapping[str, Tensor]) -> list[ModelTensor]:
    """Add the nodes of an expanded graph to `model`, and return its outputs."""
    operands = {
        name: ModelTensor.of(Tensor(tensor.data, graph.types[name].quant), fed=name not in graph.constants)
        for name, tensor in {**inputs, **graph.constants}.items()
    }
    weights = _weights(graph)
    for node in graph.nodes:
        op = registry.lookup(node.op, graph.opset)
        given = [operands[name] if name else None for name in node.inputs]
        if is_builtin(node):
            operands.update(zip(node.outputs, model.node(graph, node, given)))
            continue
        if node.outputs[0] in weights and all(x is None or x.data is not None for x in given):
            operands[node.outputs[0]] = _fold(graph, node, given)
            continue
        given += [None for operand in op.operands[len(given) :] if not operand.variadic]
        types = [graph.types[name] for name in node.outputs]
        made = CONVERTERS[node.op](model, OnnxNode(node.op, given, op.with_defaults(node.attrs), types, graph.opset))
        results = made if isinstance(made, list) else [made]
        need(len(results) == len(types), f"gives only the first output of {node.op}")
        operands.update(zip(node.outputs, results))
    outputs = [operands[name] for name in graph.outputs]
    return [x if x.data is None or x.is_state else _copied(model, x) for x in outputs]


def _copied(model: Model, x: ModelTensor) -> ModelTensor:
    """An output that is an input or a constant still has to pass through a kernel."""
    return model.add("RESHAPE", [replace(x, fed=True), ModelTensor.of(Tensor(np.array(x.shape, np.int32)))], x.type)


def _weights(graph: Graph) -> set[str]:
    """The rearranged tensors that only serve as weights, which a converter works out beforehand."""
    weights: set[str] = set()
    others = set(graph.outputs)
    for node in reversed(graph.nodes):
        name = node.outputs[0]
        if node.op in _REARRANGING and name not in others and _keeps_scales(graph, node):
            weights.add(name)
        else:
            others.update(node.inputs[:1] if node.op in _WITH_WEIGHTS else node.inputs)
    return weights


def _keeps_scales(graph: Graph, node: Node) -> bool:
    before, after = graph.types[node.inputs[0]], graph.types[node.outputs[0]]
    return before.dtype is after.dtype and _parameters(before.quant) == _parameters(after.quant)


def _parameters(quant: Quant | None) -> Quant | None:
    return quant and replace(quant, axis=None, rounding=None)


def _fold(graph: Graph, node: Node, given: list[ModelTensor | None]) -> ModelTensor:
    inputs = {name: x.known() for name, x in zip(node.inputs, given) if x}
    alone = Graph((node,), tuple(inputs), node.outputs, {n: graph.types[n] for n in node.outputs}, opset=graph.opset)
    return ModelTensor.of(evaluate(alone, inputs).outputs[0].tensor())
