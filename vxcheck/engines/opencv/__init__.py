"""OpenCV's image functions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from vxcheck.engines.base import Engine, Failed, Outputs, Runner
from vxcheck.engines.options import parse_options, thread_count
from vxcheck.errors import Rejected, Unsupported
from vxcheck.ir import registry
from vxcheck.ir.graph import Graph, Node
from vxcheck.reference.evaluate import evaluate
from vxcheck.tensor.tensor import Tensor

# Cases written to be refused are small, and a large one is not worth computing twice.
_SMALL = 1 << 16


class OpenCv(Engine):
    """Options: `stock`, for OpenCV's one-call functions with their own rounding, and `threads=N`.

    Without `stock`, OpenCV's functions are combined so as to round as the op does.
    """

    lowers = False

    def __init__(self, argument: str = "") -> None:
        options = parse_options("opencv", argument, {"stock": (), "threads": None})
        threads = thread_count("opencv", options)
        import cv2

        from vxcheck.engines.opencv import color, filters, geometry, pixels, pyramids, resize, stock

        cv2.setNumThreads(threads)
        self.version = cv2.__version__
        self._error = cv2.error
        modules = [color, filters, geometry, pixels, pyramids, resize, *([stock] if "stock" in options else [])]
        self._kernels = {name: kernel for module in modules for name, kernel in module.KERNELS.items()}

    def prepare(self, graph: Graph) -> Runner:
        steps = [(node, self._kernel(graph, node)) for node in graph.nodes]

        def run(inputs: Mapping[str, Tensor]) -> Outputs:
            _require_valid(graph, inputs)
            values = {name: tensor.data for name, tensor in {**graph.constants, **inputs}.items()}
            for node, kernel in steps:
                try:
                    results = kernel(*(values[name] if name else None for name in node.inputs))
                except self._error as error:
                    raise Failed(f"{node.op}: {error.err}", str(error)) from None
                values.update(zip(node.outputs, results if isinstance(results, list) else [results]))
            return [values.get(name) for name in graph.outputs]

        return run

    def _kernel(self, graph: Graph, node: Node) -> Callable[..., Any]:
        if node.op not in self._kernels:
            raise Unsupported(f"OpenCV has no function for {node.op}")
        op = registry.lookup(node.op, graph.opset)
        if not op.stored and any(graph.types[name].quant for name in (*node.inputs, *node.outputs) if name):
            raise Unsupported(f"OpenCV has no quantised {node.op}")
        return partial(self._kernels[node.op], **op.with_defaults(node.attrs))


def _require_valid(graph: Graph, inputs: Mapping[str, Tensor]) -> None:
    """OpenCV has constraints of its own, so neither its accepting nor its refusing an invalid case would mean much."""
    if sum(tensor.data.size for tensor in inputs.values()) <= _SMALL:
        try:
            evaluate(graph, inputs)
        except Rejected as error:
            raise Unsupported(f"OpenCV does not check the op's constraints ({error})") from None
