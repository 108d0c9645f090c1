"""Drawn cases, for tests that go through every op."""

from vxcheck.ir import registry
from vxcheck.ir.draw import Draw, as_graph, opset_for
from vxcheck.spec.write import case_of


def onnx_ops():
    return [op for name in registry.names() if "." not in name for op in registry.versions(name)]


def drawn_case(op, seed):
    graph, inputs = as_graph(op, op.draw(Draw(op, seed)), opset_for(op))
    return case_of(f"{op.name}-{op.since}-{seed}", graph, inputs, dict.fromkeys(graph.outputs, "reference"))
