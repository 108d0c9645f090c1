"""A dialect's ops as ONNX ops on quantised tensors, for engines that have integer kernels under ONNX's names.

`tflite.CONV_2D` lowers to Transpose, Conv, Relu and Transpose. Here each of those reads and writes int8, and
`bare` leaves a kernel library only the Conv.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vxcheck.engines.base import Faulty, Outputs, Runner
from vxcheck.ir import registry
from vxcheck.ir.graph import Graph, Node
from vxcheck.ir.traits import Trait
from vxcheck.reference.evaluate import evaluate
from vxcheck.reference.lowering import lower
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor, TensorType


def quantised_steps(declared: Graph, inputs: Mapping[str, Tensor]) -> Graph:
    """The lowering of a settled graph. Only what passes between two steps that both compute stays float."""
    graph = lower(declared, inputs, keep_quant=True)
    types, nodes = dict(graph.types), list(graph.nodes)
    stated = {name for node in declared.nodes for name in (*node.inputs, *node.outputs)}

    def is_own(name: str) -> bool:
        return name in graph.constants and name not in stated

    def is_open(name: str) -> bool:
        return name not in stated and name not in graph.constants and types[name].dtype.is_float

    for node in filter(lambda node: Trait.MOVES in _traits(graph, node), nodes):
        # A step's own constant, such as what it pads with, is quantised along with the data.
        first, others = types[node.inputs[0]], [types[name] for name in node.inputs[1:] if name and not is_own(name)]
        if first.quant and all(each.quant == first.quant or not (each.quant or each.dtype.is_float) for each in others):
            types |= {name: _moved(node, first, types[name]) for name in filter(is_open, node.outputs)}
    readers = Counter(name for node in nodes for name in node.inputs)
    for node in reversed(nodes):
        # A clamp gives the same before quantising as after it.
        if not _traits(graph, node) & (Trait.MOVES | Trait.CLAMPS):
            continue
        source, (dtype, _, quant) = node.inputs[0], types[node.outputs[0]]
        if is_open(source) and readers[source] == len(node.outputs) == 1 and quant and len(quant.scale) == 1:
            types[source] = TensorType(dtype, types[source].shape, quant)
    graph = graph._replace(types=types)
    return graph._replace(nodes=tuple(_copy(node) if _saturation_does(graph, node) else node for node in nodes))


def _traits(graph: Graph, node: Node) -> Trait:
    return registry.lookup(node.op, graph.opset).traits


def _moved(node: Node, source: TensorType, target: TensorType) -> TensorType:
    """`target` with the dtype and quant of `source`, unless `node` would break up its channels."""
    quant, before, after = source.quant, source.shape or (), target.shape or ()
    assert quant
    axes: Sequence[int | None] = []
    if len(quant.scale) == 1 or quant.axis is None:
        axes = [None]
    elif "perm" in registry.lookup(node.op).attributes:
        axes = [list(node.attrs.get("perm") or reversed(range(len(after)))).index(quant.axis)]
    elif Trait.KEEPS_ORDER in registry.lookup(node.op).traits:
        outer = math.prod(before[: quant.axis])
        axes = [i for i, n in enumerate(after) if n == before[quant.axis] and math.prod(after[:i]) == outer]
    return TensorType(source.dtype, after, replace(quant, axis=axes[0])) if axes and not quant.block else target


def _saturation_does(graph: Graph, node: Node) -> bool:
    """Whether a clamp changes no value of its type. Converters choose most int8 ranges so."""
    dtype, _, quant = type_ = graph.types[node.outputs[0]]
    if Trait.CLAMPS not in _traits(graph, node) or not quant or len(quant.scale) > 1:
        return False
    if graph.types[node.inputs[0]] != type_ or not graph.constants.keys() >= set(filter(None, node.inputs[1:])):
        return False
    ends = Tensor(np.array([dtype.min, dtype.max], dtype.numpy), quant)
    (clamped,) = _evaluated(
        graph._replace(types={node.outputs[0]: ends.type}), [node], {node.inputs[0]: ends}, node.outputs
    )
    return np.array_equal(clamped.data, ends.data)


def _copy(node: Node) -> Node:
    return Node("Identity", node.inputs[:1], node.outputs)


def _evaluated(graph: Graph, nodes: Sequence[Node], given: Mapping[str, Tensor], wanted: Sequence[str]) -> list[Tensor]:
    part = graph._replace(nodes=tuple(nodes), inputs=tuple(given), outputs=tuple(wanted))
    return [value.tensor() for value in evaluate(part, given).outputs]


class Bare(NamedTuple):
    """A graph without the steps that only rearrange its inputs and outputs. The reference takes those."""

    whole: Graph
    before: Sequence[Node]
    graph: Graph
    after: Sequence[Node]

    def inputs(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        given = {name: Tensor(tensor.data, self.whole.types[name].quant) for name, tensor in inputs.items()}
        return dict(zip(self.graph.inputs, _evaluated(self.whole, self.before, given, self.graph.inputs)))

    def around(self, runner: Runner) -> Runner:
        """A runner for the whole graph, from one for `graph`."""

        def run(inputs: Mapping[str, Tensor]) -> Outputs:
            try:
                return self._finished(runner(self.inputs(inputs)))
            except Faulty as faulty:
                unwritten = dict(faulty.unwritten)
                for node in self.after:
                    if (mask := unwritten.pop(node.inputs[0], None)) is not None:
                        unwritten[node.outputs[0]] = self._rearranged(node, mask)
                raise Faulty(faulty.faults, self._finished(faulty.outputs), faulty.log, unwritten) from None

        return run

    def _finished(self, outputs: Outputs) -> Outputs:
        found = dict(zip(self.graph.outputs, outputs))
        for node in self.after:
            # An output of the wrong shape is passed on as it is, for the verdict to name.
            x = found.get(node.inputs[0])
            fits = x is not None and np.shape(x) == self.whole.shape(node.inputs[0])
            found[node.outputs[0]] = self._rearranged(node, np.asarray(x)) if fits else x
        return [*map(found.get, self.whole.outputs), *outputs[len(self.graph.outputs) :]]

    def _rearranged(self, node: Node, x: Array) -> Array:
        places = Tensor(np.arange(x.size).reshape(x.shape))
        (moved,) = _evaluated(self.whole._replace(types={}), [node], {node.inputs[0]: places}, node.outputs)
        return np.asarray(x.ravel()[moved.data])


def bare(graph: Graph, inputs: Mapping[str, Tensor]) -> Bare:
    """Of a settled graph. One that only moves data keeps all its steps."""
    whole = quantised_steps(graph, inputs)
    types, before, after = whole.types, list[Node](), list[Node]()

    def rearranges(node: Node) -> bool:
        """Whether its result holds the very elements of its first operand, and the rest are sizes."""
        if Trait.MOVES not in _traits(whole, node) or len(node.outputs) > 1:
            return False
        first, result = types[node.inputs[0]], types[node.outputs[0]]
        scales = [each.quant and replace(each.quant, axis=None) for each in (first, result)]
        sizes = all(n in whole.constants and types[n].dtype.is_integer for n in filter(None, node.inputs[1:]))
        alike = first.dtype is result.dtype and scales[0] == scales[1]
        whole_tensor = math.prod(first.shape or ()) == math.prod(result.shape or ())
        return sizes and alike and whole_tensor

    rest = list(whole.nodes)
    if not all(Trait.MOVES in _traits(whole, node) for node in rest):
        known = {*whole.inputs, *whole.constants}
        for node in whole.nodes:
            if rearranges(node) and node.inputs[0] in known and node.outputs[0] not in whole.outputs:
                before.append(node)
                known.add(node.outputs[0])
        rest = [node for node in rest if node not in before]
        for node in reversed(list(rest)):
            is_last = not any(node.outputs[0] in other.inputs for other in rest)
            if is_last and rearranges(node) and node.inputs[0] not in known:
                after.insert(0, node)
                rest.remove(node)
    made = [name for node in rest for name in node.outputs]
    read = tuple(dict.fromkeys(name for node in rest for name in node.inputs if name and name not in made))
    leaving = {*whole.outputs, *(node.inputs[0] for node in after)}
    inner = whole._replace(nodes=tuple(rest), inputs=read, outputs=tuple(name for name in made if name in leaving))
    found = Bare(whole, before, inner, after)
    fixed = set(whole.constants)
    fixed.update(node.outputs[0] for node in before if node.inputs[0] in fixed)
    constants = {name: tensor for name, tensor in found.inputs(inputs).items() if name in fixed}
    return found._replace(graph=inner._replace(types={n: types[n] for n in (*read, *made)}, constants=constants))
