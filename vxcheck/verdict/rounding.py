"""Naming the rounding rule behind a quantised output."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from vxcheck.errors import Rejected, Unsupported
from vxcheck.ir.graph import Graph
from vxcheck.reference.evaluate import Evaluation, before_rounding, evaluate
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.quant import ROUNDINGS
from vxcheck.tensor.tensor import Tensor


def rules_that_reproduce(graph: Graph, inputs: Mapping[str, Tensor], name: str, actual: Tensor | Array) -> list[str]:
    """The rules that give every defined element of the output `name` as `actual` has it, in the order of `ROUNDINGS`.

    In a graph, a rule is tried on that output alone and on every quantised tensor for which it has a meaning.
    """
    data = actual.data if isinstance(actual, Tensor) else actual
    try:
        evaluation = evaluate(graph, inputs)
    except (Rejected, Unsupported):
        return []
    value, last = evaluation.values[name], before_rounding(evaluation, name)
    if last is None or data.shape != value.shape or data.dtype != last.dtype.numpy or not data.size:
        return []
    wanted, ignored = data.astype(last.dtype.wide), False if value.undefined is None else value.undefined
    rounded = [each for node in evaluation.graph.nodes for each in node.outputs if evaluation.graph.types[each].quant]
    results = {each: before_rounding(evaluation, each) for each in rounded if each != name}

    def reproduces(rule: str) -> bool:
        usable = not last.refusal(rule)
        if usable and np.all((last.value(rule) == wanted) | ignored):
            return True
        earlier = [each for each, result in results.items() if result and not result.refusal(rule)]
        if not earlier:
            return False
        everywhere = _naming(evaluation, earlier + [name] * (usable and name in rounded), rule)
        return bool(np.all((evaluate(everywhere, inputs).values[name].tensor().data == data) | ignored))

    with np.errstate(all="ignore"):
        return [rule for rule in ROUNDINGS if reproduces(rule)]


def _naming(evaluation: Evaluation, names: list[str], rule: str) -> Graph:
    types = dict(evaluation.graph.types)
    for name in names:
        quant = types[name].quant
        types[name] = types[name]._replace(quant=quant and replace(quant, rounding=rule))
    return evaluation.graph._replace(types=types)
