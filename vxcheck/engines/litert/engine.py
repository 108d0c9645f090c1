"""Running a graph on one of LiteRT's three kernel sets, or on TFLite Micro."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from vxcheck.engines.base import Engine, Failed, Outputs, Runner
from vxcheck.engines.litert.convert import convert, expand
from vxcheck.engines.litert.model import Model
from vxcheck.engines.native_log import captured_stderr
from vxcheck.engines.options import parse_options
from vxcheck.errors import InputError, Unsupported, suggest
from vxcheck.formats.tflite_model import ModelTensor, Program, is_builtin
from vxcheck.ir.graph import Graph
from vxcheck.tensor.dtypes import FLOAT32, INT8, Array
from vxcheck.tensor.tensor import Tensor

_RESOLVERS = {"xnnpack": "AUTO", "optimised": "BUILTIN_WITHOUT_DEFAULT_DELEGATES", "reference": "BUILTIN_REF"}
_GAP = re.compile(r"support|not implemented|failed to prepare| != .* \(\S+ != \S+\)|was not true", re.IGNORECASE)
"""The last two are how a kernel states a condition on its options or types."""
_SOURCE_LINE = re.compile(r"\S+\.(?:cc|h):\d+ ")
_SILENT_GAPS = {"tflite.MIRROR_PAD": (FLOAT32, INT8)}
"""The types of TFLite Micro's kernels that fail on any other without saying why."""
_ARENA_BYTES = 1 << 30
"""TFLite Micro's working memory. Only the pages that a model touches are ever allocated."""


class Interpreter(Engine):
    """An engine that runs .tflite models."""

    # A quantised case that passed on float kernels would say nothing of the integer ones.
    lowers = False
    schema: Any

    def prepare(self, graph: Graph) -> Runner:
        def run(inputs: Mapping[str, Tensor]) -> Outputs:
            # Kernels want their weights and sizes as constants, so the model is built once those are known.
            model = Model(self.schema)
            outputs = convert(model, expand(graph, inputs), inputs)
            results = dict(zip(dict.fromkeys(outputs), self.invoke(model.finish(outputs))))
            return [results[output] for output in outputs]

        return run

    def invoke(self, program: Program) -> list[Array]:
        """The model's outputs. Raises `Unsupported` or `Failed`."""
        raise NotImplementedError


class LiteRt(Interpreter):
    """`litert:xnnpack` (LiteRT's own default), `litert:optimised` or `litert:reference`."""

    def __init__(self, argument: str = "") -> None:
        kernels = (argument or "xnnpack").replace("optimized", "optimised")
        if kernels not in _RESOLVERS:
            raise InputError(f"litert has no kernel set '{argument}'; {suggest(argument, _RESOLVERS)}")
        import ai_edge_litert
        from ai_edge_litert import interpreter, schema_py_generated

        self._library, self._resolver = interpreter, getattr(interpreter.OpResolverType, _RESOLVERS[kernels])
        self.schema, self.version = schema_py_generated, ai_edge_litert.__version__
        if kernels == "xnnpack":
            # XNNPACK prints a greeting on its first use.
            model, x = Model(self.schema), ModelTensor.of(Tensor(np.zeros(1, np.float32)), fed=True)
            with captured_stderr():
                self.invoke(model.finish([model.add("RELU", [x], x.type)]))

    def invoke(self, program: Program) -> list[Array]:
        try:
            interpreter = self._library.Interpreter(
                model_content=program.content, num_threads=1, experimental_op_resolver_type=self._resolver
            )
            interpreter.allocate_tensors()
        except (RuntimeError, ValueError) as error:
            raise Unsupported(f"LiteRT declines the model: {_tidy(error)}") from None
        for index, data in program.feeds.items():
            interpreter.set_tensor(index, data)
        try:
            interpreter.invoke()
        except RuntimeError as error:
            raise _refusal(_tidy(error)) from None
        return [interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()]


class TfliteMicro(Interpreter):
    """TFLite Micro's reference kernels, for `tflite.*` ops."""

    def __init__(self, argument: str = "") -> None:
        parse_options("tflite-micro", argument, {})
        import tflite_micro
        from tflite_micro.tensorflow.lite.micro.python import schema_py_generated

        self._library = tflite_micro.runtime
        self.schema, self.version = schema_py_generated, tflite_micro.__version__

    def prepare(self, graph: Graph) -> Runner:
        if other := next((node.op for node in graph.nodes if not is_builtin(node)), None):
            raise Unsupported(f"TFLite Micro runs tflite.* ops only, not {other}")
        for node in graph.nodes:
            if node.op in _SILENT_GAPS and (dtype := graph.types[node.outputs[0]].dtype) not in _SILENT_GAPS[node.op]:
                raise Unsupported(f"TFLite Micro has no {node.op} for {dtype}")
        return super().prepare(graph)

    def invoke(self, program: Program) -> list[Array]:
        # Its exceptions say only that a step failed. The kernels print why.
        with captured_stderr() as printed:
            try:
                interpreter = self._library.Interpreter.from_bytes(program.content, arena_size=_ARENA_BYTES)
            except (RuntimeError, ValueError) as error:
                raise Unsupported(f"TFLite Micro declines the model: {_tidy(printed() or error)}") from None
            for position, data in enumerate(program.feeds.values()):
                interpreter.set_input(data, position)
            try:
                interpreter.invoke()
            except RuntimeError as error:
                raise _refusal(f"TFLite Micro: {_tidy(printed() or error)}") from None
        graph = self.schema.Model.GetRootAs(program.content).Subgraphs(0)
        return [np.asarray(interpreter.get_output(position)) for position in range(graph.OutputsLength())]


def _refusal(message: str) -> Exception:
    """Many kernels check their operands' types only when they run."""
    return Unsupported(message) if _GAP.search(message) else Failed(message)


def _tidy(error: object) -> str:
    return " ".join(_SOURCE_LINE.sub("", str(error)).replace("Node number", " Node").split())
