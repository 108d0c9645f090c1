"""Finding an engine by the name that the command line gives."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from vxcheck.errors import InputError, suggest

if TYPE_CHECKING:
    from vxcheck.engines.base import Engine
    from vxcheck.ir.profile import Profile


class EngineInfo(NamedTuple):
    target: str
    """module:class"""
    summary: str
    needs: tuple[str, ...] = ()
    """Modules that must be installed."""
    extra: str = ""
    system: tuple[Callable[[], str | None], str] | None = None
    """For a system package: how to find its library, and how to install it."""

    @property
    def installed(self) -> bool:
        return bool(self.system[0]()) if self.system else all(find_spec(module) for module in self.needs)

    @property
    def install(self) -> str:
        return self.system[1] if self.system else f"pip install '.[{self.extra}]' in the vxcheck checkout"


def migraphx_library() -> str | None:
    """In ROCm's folder, which the loader may not search, or else where the system keeps its libraries."""
    from ctypes.util import find_library

    in_rocm = os.path.join(os.environ.get("ROCM_PATH", "/opt/rocm"), "lib", "libmigraphx_c.so.3")
    return in_rocm if os.path.exists(in_rocm) else find_library("migraphx_c")


def _own(target: str, summary: str, needs: str = "", extra: str = "") -> EngineInfo:
    return EngineInfo(f"vxcheck.engines.{target}", summary, tuple(needs.split()), extra)


BUILT_IN = {
    "reference": _own("reference:Reference", "vxcheck's own NumPy reference, in float64"),
    "onnxruntime": _own("onnxruntime:OnnxRuntime", "ONNX Runtime", "onnxruntime", "onnxruntime"),
    "onnx-reference": _own("onnx_reference:OnnxReference", "the onnx package's evaluator", "onnx", "onnx"),
    "openvino": _own("openvino:OpenVino", "OpenVINO on the CPU, in true float32", "openvino", "openvino"),
    "torch": _own("torch:Torch", "PyTorch; torch:cuda for a GPU", "torch", "torch"),
    "litert": _own("litert:LiteRt", "LiteRT (TensorFlow Lite)", "ai_edge_litert", "litert"),
    "tflite-micro": _own("litert:TfliteMicro", "TFLite Micro's reference kernels", "tflite_micro", "tflite-micro"),
    "opencv": _own("opencv:OpenCv", "OpenCV's image functions", "cv2", "opencv"),
    "migraphx": _own("migraphx:MiGraphX", "AMD's MIGraphX; migraphx:gpu for a GPU")._replace(
        system=(migraphx_library, "apt install migraphx from ROCm's packages, or set ROCM_PATH to where it is")
    ),
    "onnx": _own("user.backend:BackendEngine", "onnx:FILE_OR_MODULE, your runtime's Backend API", "onnx", "onnx"),
    "python": _own("user.python:PythonEngine", "python:FILE_OR_MODULE, your functions, one an op"),
    "lib": _own("user.library:LibraryEngine", "lib:PATH, your shared library, built against vxcheck.h"),
    "exec": _own("user.command:CommandEngine", "exec:COMMAND, your program, here or on a board"),
}
PROFILES = {
    "litert": "xnnpack",
    "litert:optimised": "litert-optimised",
    "litert:optimized": "litert-optimised",
    "litert:reference": "litert-reference",
    "migraphx": "migraphx",
    "onnx-reference": "onnx-reference",
    "onnxruntime": "onnxruntime",
    "openvino": "openvino",
    "torch": "torch",
    "torch:cuda": "cuda",
    "tflite-micro": "tflite",
}
"""The shipped profile of an engine, or of an engine with one of its options."""
USERS = frozenset({"onnx", "python", "lib", "exec"})


def entries() -> dict[str, EngineInfo]:
    """The built-in engines, then those that other packages register."""
    from importlib.metadata import entry_points

    plugins = entry_points(group="vxcheck.engines")
    return BUILT_IN | {p.name: EngineInfo(p.value, f"from {p.module}") for p in plugins if p.name not in BUILT_IN}


def find(name: str) -> EngineInfo:
    """The entry for `name` or `name:argument`. Nothing of the engine is imported."""
    kind = name.partition(":")[0]
    entry = BUILT_IN.get(kind) or entries().get(kind)
    if entry is None:
        raise InputError(f"unknown engine '{kind}'; {suggest(kind, entries())}")
    if not entry.installed:
        raise InputError(f"the engine '{kind}' is not installed; run {entry.install}")
    return entry


def profile_of(name: str) -> Profile:
    """The profile that a built-in engine brings; `default` for any other."""
    from vxcheck.spec.profile import load

    kind, _, argument = name.partition(":")
    options = [f"{kind}:{option.partition(':')[0].strip()}" for option in argument.split(",")]
    return load(next((PROFILES[key] for key in (*options, kind) if key in PROFILES), "default"))


def load(name: str) -> Engine:
    module, _, attribute = find(name).target.partition(":")
    engine: Engine = getattr(importlib.import_module(module), attribute)(name.partition(":")[2])
    return engine
