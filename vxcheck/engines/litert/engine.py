"""Running a graph on one of LiteRT's three kernel sets."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from vxcheck.engines.base import Engine, Failed, Outputs, Runner
from vxcheck.engines.litert.convert import convert, expand
from vxcheck.engines.litert.model import Model, Operand
from vxcheck.errors import InputError, Unsupported, suggest
from vxcheck.ir.graph import Graph
from vxcheck.tensor.dtypes import FLOAT32
from vxcheck.tensor.tensor import Tensor

_RESOLVERS = {"xnnpack": "AUTO", "optimised": "BUILTIN_WITHOUT_DEFAULT_DELEGATES", "reference": "BUILTIN_REF"}
_GAP = re.compile(r"support|not implemented|failed to prepare", re.IGNORECASE)
_SOURCE_LINE = re.compile(r"\S+\.(?:cc|h):\d+ ")


class LiteRt(Engine):
    """`litert:xnnpack` (LiteRT's own default), `litert:optimised` or `litert:reference`."""

    # A quantised case that passed on float kernels would say nothing of the integer ones.
    lowers = False

    def __init__(self, argument: str = "") -> None:
        self.kernels = (argument or "xnnpack").replace("optimized", "optimised")
        if self.kernels not in _RESOLVERS:
            raise InputError(f"litert has no kernel set '{argument}'; {suggest(argument, _RESOLVERS)}")
        import ai_edge_litert
        from ai_edge_litert import interpreter

        self._library = interpreter
        self.version = ai_edge_litert.__version__
        if self.kernels == "xnnpack":
            self._greet()

    def _greet(self) -> None:
        """Have XNNPACK print its one greeting where nobody sees it."""
        model = Model(self.kernels)
        x = model.feed(Operand(FLOAT32, (1,), None, np.zeros(1, np.float32)))
        content = model.finish([model.add("RELU", [x], x.type)])
        saved = os.dup(2)
        try:
            with open(os.devnull, "wb") as sink:
                os.dup2(sink.fileno(), 2)
            self.interpreter(content)
        finally:
            os.dup2(saved, 2)
            os.close(saved)

    def prepare(self, graph: Graph) -> Runner:
        graph = expand(graph)

        def run(inputs: Mapping[str, Tensor]) -> Outputs:
            # Kernels want their weights and sizes as constants, so the model is built once those are known.
            model = Model(self.kernels)
            outputs = convert(model, graph, inputs)
            interpreter = self.interpreter(model.finish(outputs))
            for index, data in model.feeds.items():
                interpreter.set_tensor(index, data)
            try:
                interpreter.invoke()
            except RuntimeError as error:
                raise (Unsupported if _GAP.search(str(error)) else Failed)(_tidy(error)) from None
            return [interpreter.get_tensor(model.index(output)) for output in outputs]

        return run

    def interpreter(self, content: bytes) -> Any:
        resolver = getattr(self._library.OpResolverType, _RESOLVERS[self.kernels])
        try:
            interpreter = self._library.Interpreter(
                model_content=content, num_threads=1, experimental_op_resolver_type=resolver
            )
            interpreter.allocate_tensors()
        except (RuntimeError, ValueError) as error:
            raise Unsupported(f"LiteRT declines the model: {_tidy(error)}") from None
        return interpreter


def _tidy(error: Exception) -> str:
    return " ".join(_SOURCE_LINE.sub("", str(error)).replace("Node number", " Node").split())
