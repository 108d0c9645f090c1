"""Running one layer, in the model's own format, on an outside engine.

Engines' adapters are not used: they would be given our reading of the layer, and so agree with a wrong one.
"""

from __future__ import annotations

import os
import pickle
import tempfile
from collections.abc import Sequence
from typing import Any

import numpy as np

from vxcheck.engines import registry
from vxcheck.errors import InputError, Unsupported, suggest
from vxcheck.formats.tflite_model import Program
from vxcheck.importers.network import Network
from vxcheck.runner.task import DEFAULT_TIMEOUT, Lost, Watch
from vxcheck.runner.workers import Workers

DECLINES = "cannot run it"


def choose_engines(network: Network, asked: Sequence[str]) -> list[str]:
    """Those asked for, or else all that are installed. `reference` stands for none."""
    if not asked:
        return [name for name in network.engines if registry.BUILT_IN[name.partition(":")[0]].installed]
    names = ["litert:xnnpack" if name == "litert" else name.replace("optimized", "optimised") for name in asked]
    for name in names:
        if name not in (choices := (*network.engines, "reference")):
            raise InputError(f"'{name}' cannot record a {network.path.suffix} model; {suggest('', choices)}")
        registry.find(name)
    return [name for name in names if name != "reference"]


class Recorder(Workers):
    """One worker, so that an engine that crashes or hangs costs one layer's golden."""

    def __init__(self, fork: bool) -> None:
        super().__init__(_RecordingTask(), 1, DEFAULT_TIMEOUT, fork)
        self.versions: dict[str, str] = {}

    def run(self, engine: str, program: Program) -> list[Any]:
        """Raises `Unsupported` if the engine gives nothing, with words to follow its name."""
        ((_, answer),) = self.map([(engine, program)])
        if isinstance(answer, Lost):
            raise Unsupported(f"does not survive it ({answer.reason})")
        with open(answer, "rb") as stream:
            result = pickle.load(stream)
        if result is None:
            raise Unsupported(DECLINES)
        self.versions[engine], outputs = result
        return list(outputs)


class _RecordingTask:
    def start(self, watch: Watch) -> None:
        self.watch = watch

    def __call__(self, item: tuple[str, Program]) -> str:
        engine, program = item
        try:
            with self.watch:
                result: Any = _ONNX_ENGINES[engine](program) if engine in _ONNX_ENGINES else _tflite(program, engine)
        except Exception:
            # Each library has error classes of its own. Running the case on the engine shows its words.
            result = None
        # The worker's own folder: a pipe would hold a large answer back until the pool next looks.
        path = os.path.join(tempfile.gettempdir(), "outputs")
        with open(path, "wb") as stream:
            pickle.dump(result, stream, pickle.HIGHEST_PROTOCOL)
        return path


def _onnxruntime(program: Program) -> tuple[str, list[Any]]:
    import onnxruntime

    # For random ops, so that two imports give the same files.
    onnxruntime.set_seed(0)
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # The same bits on any number of cores.
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(program.content, settings, ["CPUExecutionProvider"], enable_fallback=0)
    return onnxruntime.__version__, session.run(None, program.feeds)


def _onnx_reference(program: Program) -> tuple[str, list[Any]]:
    import onnx.reference

    if b"ImageDecoder" in program.content:
        # It would hand a model's bytes to Pillow, which runs other programs for some formats.
        raise Unsupported("ImageDecoder")
    np.random.seed(0)
    evaluator = onnx.reference.ReferenceEvaluator(onnx.load_model_from_string(program.content))
    return onnx.__version__, evaluator.run(None, dict(program.feeds))


def _tflite(program: Program, name: str) -> tuple[str, list[Any]]:
    engine: Any = registry.load(name)
    return engine.version, engine.invoke(program)


_ONNX_ENGINES = {"onnxruntime": _onnxruntime, "onnx-reference": _onnx_reference}
