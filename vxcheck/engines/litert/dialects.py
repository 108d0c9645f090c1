"""Dialect ops as ONNX ops whose tensors keep their `quant`, so that they reach integer kernels.

That is possible where a lowering has at most one step that computes. The steps before it move stored inputs, and the
steps after it move the stored result.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from vxcheck.engines.litert.model import need
from vxcheck.errors import Rejected, Unsupported
from vxcheck.formats.tflite_model import is_builtin
from vxcheck.ir import registry
from vxcheck.ir.graph import Graph, Node
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Value
from vxcheck.reference.apply import Builder, Recording
from vxcheck.reference.evaluate import bind_node
from vxcheck.tensor.tensor import Tensor, TensorType

RESHAPING = {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze"}


def without_dialects(graph: Graph) -> Graph:
    recording = Recording(types=dict(graph.types))
    for node in graph.nodes:
        if not node.dialect.is_onnx and not is_builtin(node):
            _lower(graph, node, recording)
        else:
            recording.nodes.append(node)
    opset = max([graph.opset, *(op.since for op in recording.ops)])
    need(all(registry.lookup(op.name, opset) is op for op in recording.ops), "cannot mix the opsets of this lowering")
    constants = {**graph.constants, **recording.constants}
    return graph._replace(nodes=tuple(recording.nodes), types=recording.types, constants=constants, opset=opset)


def _lower(graph: Graph, node: Node, recording: Recording) -> None:
    need(not registry.lookup(node.op, graph.opset).error, f"has no {node.op}")
    # A lowering reads its operands' types, and never their values.
    blanks = {
        name: Tensor(np.zeros(graph.shape(name), graph.types[name].dtype.numpy), graph.types[name].quant)
        for name in filter(None, node.inputs)
    }
    start = len(recording.nodes)
    try:
        with np.errstate(all="ignore"):
            call, real = bind_node(graph, node, {n: replace(Value.of(t), name=n) for n, t in blanks.items()})
            results = Builder(recording=recording).apply(call)
    except Rejected:
        raise Unsupported(f"LiteRT has no {node.op}") from None
    if real:
        _keep_quantised(node, recording, recording.nodes[start:], graph.types[node.outputs[0]])
    recording.nodes += [Node("Identity", (value.name,), (name,)) for value, name in zip(results, node.outputs)]


def _keep_quantised(node: Node, recording: Recording, steps: list[Node], result: TensorType) -> None:
    types = recording.types
    computing = [step for step in steps if Trait.MOVES not in registry.lookup(step.op).traits]
    need(len(computing) <= 1, f"has no one integer kernel for {node.op}")
    need(len(node.outputs) == 1 or not computing, f"has no integer kernel with the outputs of {node.op}")
    computed: set[str] = set()
    for step in steps:
        source = types[step.inputs[0]]
        if step in computing or computed.intersection(step.inputs) or (not computing and len(node.outputs) == 1):
            computed.update(step.outputs)
            source = result
        else:
            need(step.op != "Concat" or not computing, f"has no one integer kernel for {node.op}")
        for name in step.outputs:
            if types[name].dtype.is_float:
                types[name] = _moved(step, source, types[name])


def _moved(step: Node, source: TensorType, target: TensorType) -> TensorType:
    """`target` with the dtype and quant of `source`, whose channel axis has moved through `step`."""
    quant, before, after = source.quant, source.shape or (), target.shape or ()
    if quant and quant.axis is not None and len(quant.scale) > 1:
        axes = []
        if step.op == "Transpose":
            axes = [list(step.attrs.get("perm") or reversed(range(len(after)))).index(quant.axis)]
        elif step.op in RESHAPING:
            outer = math.prod(before[: quant.axis])
            axes = [i for i, n in enumerate(after) if n == before[quant.axis] and math.prod(after[:i]) == outer]
        need(axes and not quant.block, f"cannot keep per-channel scales through {step.op}")
        quant = replace(quant, axis=axes[0])
    elif quant and not quant.block:
        quant = replace(quant, axis=None)
    return TensorType(source.dtype, target.shape, quant)
