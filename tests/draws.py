"""Drawn cases, for tests that go through every op."""

from vxcheck.engines import registry as engines
from vxcheck.errors import Unsupported
from vxcheck.ir import registry
from vxcheck.ir.draw import Draw, as_graph, opset_for
from vxcheck.reference.evaluate import evaluate
from vxcheck.spec.write import case_of


def onnx_ops():
    return [op for name in registry.names() if "." not in name for op in registry.versions(name)]


def drawn_runs(name, seeds, engine, profile_of, bounds=False):
    """For each drawn case that the engine takes: its seed, and pairs of the reference's output and its own."""
    loaded, op = engines.load(engine), registry.lookup(name)
    for seed in range(seeds):
        graph, inputs = as_graph(op, op.draw(Draw(op, seed)), opset_for(op))
        reference = evaluate(graph._replace(profile=engines.profile_of(profile_of)), inputs, bounds=bounds)
        try:
            given = loaded.prepare(reference.graph)(inputs)
        except Unsupported:
            continue
        yield seed, zip(reference.outputs, given, strict=True)


def drawn_case(op, seed):
    graph, inputs = as_graph(op, op.draw(Draw(op, seed)), opset_for(op))
    return case_of(f"{op.name}-{op.since}-{seed}", graph, inputs, dict.fromkeys(graph.outputs, "reference"))
