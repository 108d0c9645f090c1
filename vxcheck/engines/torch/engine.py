"""Running a graph on PyTorch, one node after another."""

from __future__ import annotations

import importlib
import re
import warnings
from collections.abc import Mapping
from typing import Any

from vxcheck.engines.base import Engine, Failed, Outputs, Runner
from vxcheck.engines.onnx_form import require_plain
from vxcheck.engines.options import parse_options, thread_count
from vxcheck.engines.vary import USUAL, Variation
from vxcheck.errors import InputError, Rejected, Unsupported
from vxcheck.ir.graph import Graph
from vxcheck.reference.evaluate import evaluate
from vxcheck.tensor.tensor import Tensor

_FAMILIES = ("elementwise", "indexing", "layout", "matrix", "norms", "reduction", "sequence", "vision", "windows")
_OPTIONS = {"cpu": (), "cuda": (), "tf32": (), "reduced_precision": (), "threads": None}
_BREAKDOWN = re.compile(r"INTERNAL ASSERT|CUDA error|out of memory|can't allocate|(CUDNN|CUBLAS)_STATUS_(?!NOT_SUPP)")


class Torch(Engine):
    """Options: `cuda`, and with it `tf32` and `reduced_precision`; `threads=N`."""

    variations = ("strides",)

    def __init__(self, argument: str = "") -> None:
        options = parse_options("torch", argument, _OPTIONS)
        self._threads = thread_count("torch", options)
        self._device = "cuda" if "cuda" in options else "cpu"
        self._tf32, self._reduced = "tf32" in options, "reduced_precision" in options
        if "cuda" in options and "cpu" in options:
            raise InputError("torch runs on one device; keep cpu or cuda")
        if self._device == "cpu" and (self._tf32 or self._reduced):
            raise InputError(f"these options of torch are for a GPU; write torch:cuda,{argument.replace('cpu,', '')}")
        import torch

        self._torch = torch
        self.version = str(torch.__version__)
        if self._device == "cuda":
            if not torch.cuda.is_available():
                found = "sees no CUDA GPU" if torch.version.cuda else "was built without CUDA"
                raise InputError(f"torch {self.version} {found}; use -e torch, or a CUDA build on a machine with a GPU")
            self.version += f" on {torch.cuda.get_device_name()}"
        for family in _FAMILIES:
            importlib.import_module(f"{__package__}.{family}")

    def prepare(self, graph: Graph) -> Runner:
        return self.prepare_varied(graph, USUAL)

    def prepare_varied(self, graph: Graph, variation: Variation) -> Runner:
        from vxcheck.engines.torch.kernels import BoundNode, from_torch
        from vxcheck.engines.torch.views import laid_out

        layouts = dict.fromkeys(variation.views, variation.layout)
        require_plain(graph)
        steps = [BoundNode(node, graph, self._device) for node in graph.nodes]

        def run(inputs: Mapping[str, Tensor]) -> Outputs:
            self._configure()
            try:
                with warnings.catch_warnings(), self._torch.no_grad():
                    warnings.simplefilter("ignore")
                    given = {**graph.constants, **inputs}.items()
                    values = {name: laid_out(t, layouts.get(name, ""), self._device) for name, t in given}
                    for step in steps:
                        step.run(values)
                    return [from_torch(values[name]) for name in graph.outputs]
            except (RuntimeError, ValueError, IndexError, AssertionError, OverflowError) as error:
                raise _translated(error, graph, inputs) from None

        return run

    def _configure(self) -> None:
        """These settings belong to the process, which another `Torch` may share."""
        if self._torch.get_num_threads() != self._threads:
            self._torch.set_num_threads(self._threads)
        if self._device == "cuda":
            backends: Any = self._torch.backends
            backends.cudnn.allow_tf32 = backends.cuda.matmul.allow_tf32 = self._tf32
            backends.cuda.matmul.allow_fp16_reduced_precision_reduction = self._reduced
            backends.cuda.matmul.allow_bf16_reduced_precision_reduction = self._reduced


def _translated(error: Exception, graph: Graph, inputs: Mapping[str, Tensor]) -> Exception:
    message = str(error).strip().partition("\n")[0][:300] or type(error).__name__
    if _BREAKDOWN.search(str(error)):
        return Failed(message)
    # torch never promised to take all that ONNX allows, so its refusal of a valid case is only a gap.
    if isinstance(error, NotImplementedError) or "not implemented" in message or _is_valid(graph, inputs):
        return Unsupported(f"torch: {message}")
    return Rejected(message)


def _is_valid(graph: Graph, inputs: Mapping[str, Tensor]) -> bool:
    try:
        evaluate(graph, inputs)
    except Rejected:
        return False
    return True
