"""The evaluator of the onnx package."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from vxcheck.engines.base import Engine, Failed, Outputs, Runner
from vxcheck.engines.onnx_form import GAP
from vxcheck.engines.onnx_schema import standard_form
from vxcheck.engines.options import parse_options
from vxcheck.errors import Rejected, Unsupported
from vxcheck.formats.onnx_model import fed, model_bytes
from vxcheck.ir.graph import Graph
from vxcheck.tensor.tensor import Tensor


class OnnxReference(Engine):
    """`onnx.reference.ReferenceEvaluator`, for the dtypes that each op's schema lists. It has no options."""

    def __init__(self, argument: str = "") -> None:
        parse_options("onnx-reference", argument, {})
        import onnx.reference

        self._onnx = onnx
        self.version = onnx.__version__

    def prepare(self, graph: Graph) -> Runner:
        # The evaluator checks no types, so it would compute something for those that ONNX does not claim.
        model = self._onnx.load_model_from_string(model_bytes(standard_form(graph)))
        with _translating():
            evaluator = self._onnx.reference.ReferenceEvaluator(model)
        names = fed(graph)

        def run(inputs: Mapping[str, Tensor]) -> Outputs:
            # Some of its ops write to their operands.
            feeds = {name: inputs[name].data.copy() for name in names}
            with _translating():
                return [None if out is None else np.asarray(out) for out in evaluator.run(None, feeds)]

        return run


@contextmanager
def _translating() -> Iterator[None]:
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            yield
    except Exception as raised:
        error: BaseException = raised
        # The evaluator wraps an op's own error in a TypeError that only lists Python classes.
        while isinstance(error, TypeError) and error.__cause__:
            error = error.__cause__
        message = " ".join(str(error).split())[:300] or type(error).__name__
        if type(error).__name__ == "RuntimeImplementationError":
            raise Unsupported(message.partition(", domain")[0]) from None
        if isinstance(error, NotImplementedError) or GAP.search(message) or "unexpected keyword" in message:
            raise Unsupported(message) from None
        if isinstance(error, ValueError | IndexError | RuntimeError | AssertionError):
            raise Rejected(message) from None
        raise Failed(f"{type(error).__name__}: {message}") from None
