"""The scale of a bias that states none."""

from __future__ import annotations

from vxcheck.ir import registry
from vxcheck.ir.graph import Graph
from vxcheck.reference.integer_kernel import Kernel, product_quant
from vxcheck.spec.recipe import Recipe


def with_bias_scales(graph: Graph, inputs: dict[str, Recipe]) -> dict[str, Recipe]:
    """An integer kernel adds its bias to a sum of products, so a bias without `quant` has that sum's scale."""
    for node in graph.nodes:
        kernel = None if registry.is_custom(node.op) else registry.lookup(node.op, graph.opset).integer_kernel
        if not isinstance(kernel, Kernel):
            continue
        names = dict(enumerate(node.inputs))
        for position, factors in kernel.biases.items():
            bias = inputs.get(name := names.get(position, ""))
            found = (inputs.get(each) or graph.types.get(each) for each in (names.get(i, "") for i in factors))
            first, second = (each.quant if each else None for each in found)
            if bias and bias.dtype and bias.dtype.is_integer and not bias.quant and first and second:
                quant = product_quant(first, second)
                if len(first.scale) == 1 and (quant.axis is None or bias.shape == (len(quant.scale),)):
                    inputs = inputs | {name: bias._replace(quant=quant)}
    return inputs
