"""ONNX Runtime."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from vxcheck.engines.base import Engine, Failed, Outputs, Runner
from vxcheck.engines.onnx_form import GAP, gives_the_same, onnx_form, opsets, require_plain, takes_its_types
from vxcheck.engines.options import parse_options, thread_count
from vxcheck.errors import InputError, Rejected, Unsupported, suggest
from vxcheck.formats.onnx_model import fed, model_bytes, pack
from vxcheck.formats.raw import decode
from vxcheck.ir.graph import Graph
from vxcheck.tensor import dtypes
from vxcheck.tensor.tensor import Tensor

_LEVELS = {
    "none": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "all": "ORT_ENABLE_ALL",
}
_OPTIONS = {"provider": None, "opt": ("auto", *_LEVELS), "threads": None, "tf32": (), "exact_opset": ()}
_OWN_DIALECT = "microsoft"
_SUFFIX = "ExecutionProvider"

_MISSING = re.compile("No Op registered|not a registered|fallback to CPU EP|is deprecated")
_WRONG_TYPE = re.compile(r"Type Error: Type '.*' of input parameter .* is invalid")
_BREAKDOWN = re.compile(r"bad_alloc|Failed to allocate|(CUDA|CUDNN|CUBLAS) (failure|error)|SafeInt", re.IGNORECASE)
_NOISE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |Non-zero status code returned while running .*? Status Message: "
    r"|/\S+\.(?:cc|h|cpp|cu):\d+ (?:.*?\)(?: const)?(?: \[with .*?\])? )?"
)


class _TooNew(Unsupported):
    def __init__(self, newest: int) -> None:
        super().__init__(f"onnxruntime stops at opset {newest}")
        self.newest = newest


class OnnxRuntime(Engine):
    """Options: `provider=NAME`, `opt=auto|none|basic|extended|all`, `threads=N`, `tf32` and `exact_opset`."""

    def __init__(self, argument: str = "") -> None:
        options = parse_options("onnxruntime", argument, _OPTIONS)
        threads = thread_count("onnxruntime", options)
        import onnxruntime

        onnxruntime.set_default_logger_severity(4)
        self._ort = onnxruntime
        self.version = onnxruntime.__version__
        self._level = options.get("opt", "auto")
        self._relabels = "exact_opset" not in options
        self._provider = self._find_provider(options.get("provider", "CPU"))
        is_cuda = self._provider == "CUDA" + _SUFFIX
        if "tf32" in options and not is_cuda:
            raise InputError("the option 'tf32' of onnxruntime is for a GPU; add provider=CUDA")
        self._provider_options = {"use_tf32": str(int("tf32" in options))} if is_cuda else {}
        self._settings = {level: self._session_options(level, threads) for level in _LEVELS}

    def _find_provider(self, name: str) -> str:
        # Azure's provider only forwards calls to a remote service.
        available = [full.removesuffix(_SUFFIX) for full in self._ort.get_available_providers() if "Azure" not in full]
        for short in available:
            if name.lower() in (short.lower(), (short + _SUFFIX).lower()):
                return str(short + _SUFFIX)
        raise InputError(
            f"this onnxruntime has no provider '{name}'; install a build that has it, or {suggest('', available)}"
        )

    def _session_options(self, level: str, threads: int) -> Any:
        settings = self._ort.SessionOptions()
        settings.graph_optimization_level = getattr(self._ort.GraphOptimizationLevel, _LEVELS[level])
        settings.intra_op_num_threads = threads
        settings.log_severity_level = 4
        if self._provider != "CPU" + _SUFFIX:
            settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        return settings

    def prepare(self, graph: Graph) -> Runner:
        require_plain(graph, _OWN_DIALECT)
        level = self._level if self._level != "auto" else "all" if _invites_optimising(graph) else "none"
        try:
            return self._runner(graph, level)
        except _TooNew as gap:
            if not self._relabels:
                raise
            newest, reason = gap.newest, str(gap)

        def run_older(inputs: Mapping[str, Tensor]) -> Outputs:
            if not gives_the_same(graph, newest, inputs):
                raise Unsupported(reason)
            return self._runner(graph._replace(opset=newest), level)(inputs)

        return run_older

    def _runner(self, graph: Graph, level: str) -> Runner:
        session = self._session(graph, level)
        names, outputs = fed(graph), list(graph.outputs)
        native = all(name in graph.types and graph.types[name].dtype.native for name in (*names, *outputs))

        def run(inputs: Mapping[str, Tensor]) -> Outputs:
            feeds = {name: inputs[name].data if native else self._value(inputs[name]) for name in names}
            try:
                results: list[Any] = (session.run if native else session.run_with_ort_values)(outputs, feeds)
            except Exception as error:
                raise _translated(error, graph) from None
            return results if native else [_array(value) for value in results]

        return run

    def _session(self, graph: Graph, level: str) -> Any:
        """A session at the graph's opset or, where the runtime lacks that, at one with the same meaning."""
        gap = None
        for opset in opsets(graph) if self._relabels else [graph.opset]:
            model = model_bytes(onnx_form(graph if opset == graph.opset else graph._replace(opset=opset), _OWN_DIALECT))
            try:
                session = self._ort.InferenceSession(
                    model, self._settings[level], [self._provider], [self._provider_options], enable_fallback=0
                )
            except Exception as error:
                refusal = _translated(error, graph)
                if not isinstance(refusal, Unsupported):
                    raise refusal from None
                gap = refusal if gap is None or isinstance(gap, _TooNew) else gap
                continue
            if session.get_providers()[0] != self._provider:
                raise Failed(f"onnxruntime could not start its {self._provider}; check its libraries and the device")
            return session
        assert gap is not None
        raise gap

    def _value(self, tensor: Tensor) -> Any:
        value = self._ort.OrtValue.ortvalue_from_shape_and_type(list(tensor.shape), tensor.dtype.onnx)
        raw = pack(tensor.data)
        if raw:
            ctypes.memmove(value.data_ptr(), raw, min(len(raw), value.tensor_size_in_bytes()))
        return value


def _invites_optimising(graph: Graph) -> bool:
    """Whether the case has `const` inputs, or several nodes as written: a lowering names its steps %0, %1 and on."""
    if any(name in graph.constants for name in graph.inputs):
        return True
    return len(graph.nodes) > 1 and not any(name.startswith("%") for name in graph.types)


def _array(value: Any) -> Any:
    dtype, shape = dtypes.BY_ONNX[value.element_type()], tuple(value.shape())
    if 0 in shape:
        return np.empty(shape, dtype.numpy)
    raw = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    return decode(np.frombuffer(raw, np.uint8), dtype, shape)


def _translated(error: Exception, graph: Graph) -> Exception:
    kind, raw = type(error).__name__, " ".join(str(error).split())
    message = _NOISE.sub("", raw) or raw
    if found := re.findall(r"official support for domain ai.onnx is till opset (\d+)", raw):
        return _TooNew(int(found[0]))
    if _WRONG_TYPE.search(raw):
        found = re.findall(r"Type 'tensor\((\w+)\)'.*? of operator \((\w+)\)", raw)
        message = f"{found[0][1]} does not take {found[0][0]} at opset {graph.opset}" if found else message
        return Unsupported(message) if takes_its_types(graph) else Rejected(message)
    if found := re.findall(r"(?:Could not find an implementation|Failed to find kernel) for (\w+)\((\d+)\)", raw):
        given = dict.fromkeys(graph.types[name].dtype.name for name in graph.inputs)
        return Unsupported(f"no kernel for {found[0][0]}-{found[0][1]} with inputs of {', '.join(given)}")
    if kind == "NotImplemented" or GAP.search(message) or _MISSING.search(message):
        return Unsupported(message)
    if kind in ("Fail", "InvalidArgument", "InvalidGraph", "RuntimeException") and not _BREAKDOWN.search(raw):
        return Rejected(message)
    return Failed(message)
