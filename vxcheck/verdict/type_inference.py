"""The types of a graph that the reference cannot evaluate: one with a custom op, or one that must be rejected."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import chain

import numpy as np

from vxcheck.errors import InputError, Rejected, Unsupported
from vxcheck.ir.graph import Graph, Node
from vxcheck.reference.evaluate import evaluate
from vxcheck.spec.case import Case, runs_of
from vxcheck.tensor.dtypes import FLOAT32
from vxcheck.tensor.tensor import Tensor, TensorType


def settle(case: Case, graph: Graph, inputs: Mapping[str, Tensor]) -> Graph:
    """A type comes from the case, else from the reference's run of that one node, else from the first input."""
    graph = _without_runs(case, graph)
    first = next((tensor.type for tensor in inputs.values()), TensorType(FLOAT32, ()))
    types = {name: tensor.type for name, tensor in inputs.items()}
    known = dict(inputs)
    for node in graph.nodes:
        if len(graph.nodes) > 1:
            known |= _results(graph, node, known, types)
        for name in node.outputs:
            fallback = TensorType(FLOAT32 if case.golden(name) else first.dtype, first.shape)
            types[name] = _type(case, name, known[name].type if name in known else fallback)
    return graph._replace(types=types, guessed=True)


def _without_runs(case: Case, graph: Graph) -> Graph:
    """Expand each `name*` run, to the length that the case's other names imply."""
    lengths = dict(case.listed)
    for name in chain(graph.inputs, graph.types, graph.outputs, *(node.inputs + node.outputs for node in graph.nodes)):
        for run in runs_of(name):
            if len(index := name[len(run) - 1 :]) <= 3:
                lengths[run] = max(lengths.get(run, 0), int(index) + 1)

    def plain(names: tuple[str, ...]) -> tuple[str, ...]:
        runs = ([f"{n[:-1]}{i}" for i in range(lengths.get(n) or 1)] if n.endswith("*") else [n] for n in names)
        return tuple(chain.from_iterable(runs))

    nodes = tuple(node._replace(inputs=plain(node.inputs), outputs=plain(node.outputs)) for node in graph.nodes)
    return graph._replace(nodes=nodes, outputs=plain(graph.outputs))


def _results(
    graph: Graph, node: Node, known: Mapping[str, Tensor], types: Mapping[str, TensorType]
) -> dict[str, Tensor]:
    """Ones stand in for what a custom op has made. Empty if the reference cannot run the node."""
    if missing := [name for name in node.inputs if name and name not in types]:
        raise InputError(f"no node gives '{missing[0]}'; name the tensors of its run one by one")
    operands = {
        name: known.get(name) or Tensor(np.ones(types[name].shape or (), types[name].dtype.numpy), types[name].quant)
        for name in filter(None, node.inputs)
    }
    try:
        values = evaluate(graph._replace(nodes=(node,), outputs=(), constants={}), operands).values
    except (Rejected, Unsupported, InputError):
        return {}
    return {name: values[name].tensor() for name in node.outputs}


def _type(case: Case, name: str, fallback: TensorType) -> TensorType:
    recipe = golden.recipe if (golden := case.golden(name)) else None
    stated = TensorType(recipe.dtype, None, recipe.quant) if recipe and recipe.dtype else fallback._replace(shape=None)
    dtype, shape, quant = case.graph.types.get(name, stated)
    if recipe and shape is None:
        shape = recipe.shape if isinstance(recipe.source, str) else recipe.make(case.seed, name, dtype).shape
    return TensorType(dtype, fallback.shape if shape is None else shape, quant)
