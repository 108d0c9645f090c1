"""The evaluator of the onnx package."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache

import numpy as np

from vxcheck.engines.base import Engine, Failed, Outputs, Runner
from vxcheck.engines.onnx_form import GAP, onnx_form, takes_its_types
from vxcheck.engines.options import parse_options
from vxcheck.errors import Rejected, Unsupported
from vxcheck.formats.onnx_model import DOMAINS, fed, model_bytes
from vxcheck.ir.graph import Graph
from vxcheck.tensor.dtypes import DType
from vxcheck.tensor.tensor import Tensor


class OnnxReference(Engine):
    """`onnx.reference.ReferenceEvaluator`, for the dtypes that each op's schema lists. It has no options."""

    def __init__(self, argument: str = "") -> None:
        parse_options("onnx-reference", argument, {})
        import onnx.reference

        self._onnx = onnx
        self.version = onnx.__version__

    def prepare(self, graph: Graph) -> Runner:
        form = onnx_form(graph)
        if graph.opset > (newest := self._onnx.defs.onnx_opset_version()):
            raise Unsupported(f"onnx {self.version} stops at opset {newest}")
        if takes_its_types(graph):
            _require_schema_types(form)
        model = self._onnx.load_model_from_string(model_bytes(form))
        with _translating():
            evaluator = self._onnx.reference.ReferenceEvaluator(model)
        names = fed(graph)

        def run(inputs: Mapping[str, Tensor]) -> Outputs:
            # Some of its ops write to their operands.
            feeds = {name: inputs[name].data.copy() for name in names}
            with _translating():
                return [None if out is None else np.asarray(out) for out in evaluator.run(None, feeds)]

        return run


def _require_schema_types(graph: Graph) -> None:
    """The evaluator checks no types, so it would compute something for those that ONNX does not claim."""
    for node in graph.nodes:
        allowed = _schema_types(node.op, graph.opset)
        for position, name in enumerate(node.inputs):
            if name in graph.types and (dtype := graph.types[name].dtype) not in allowed[: position + 1][-1]:
                raise Unsupported(f"{node.op} does not take {dtype} at opset {graph.opset}")


@cache
def _schema_types(op: str, opset: int) -> list[set[DType]]:
    from onnx import TensorProto, defs

    from vxcheck.tensor.dtypes import BY_ONNX

    try:
        schema = defs.get_schema(op, 1, DOMAINS[op]) if op in DOMAINS else defs.get_schema(op, opset)
    except defs.SchemaError:
        raise Unsupported(f"this onnx has no {op} at opset {opset}") from None
    known = {f"tensor({name.lower()})": BY_ONNX.get(code) for name, code in TensorProto.DataType.items()}
    return [{dtype for text in operand.types if (dtype := known.get(text))} for operand in schema.inputs]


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
        if isinstance(error, NotImplementedError) or GAP.search(message):
            raise Unsupported(message) from None
        if isinstance(error, ValueError | IndexError | RuntimeError | AssertionError):
            raise Rejected(message) from None
        raise Failed(f"{type(error).__name__}: {message}") from None
