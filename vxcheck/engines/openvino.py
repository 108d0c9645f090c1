"""OpenVINO, on the CPU."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from vxcheck.engines.base import Engine, Failed, Outputs, Runner
from vxcheck.engines.onnx_constants import data_operands, sizes, with_constants
from vxcheck.engines.onnx_form import GAP, onnx_form
from vxcheck.engines.options import parse_options, thread_count
from vxcheck.errors import Rejected, Unsupported
from vxcheck.formats.onnx_model import model_bytes, pack
from vxcheck.formats.raw import decode
from vxcheck.ir.graph import Graph
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import FLOAT64, INT16, INT32, INT64, UINT16, UINT32, UINT64, Array
from vxcheck.tensor.tensor import Tensor

_CONVERTER = "openvino.tools.ovc"
_OPTIONS = {"precision": ("f32", "bf16", "f16"), "threads": None}
_TYPE_NAMES = {
    "boolean": "bool",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
    "f8e8m0": "float8_e8m0fnu",
    "f4e2m1": "float4_e2m1fn",
}
# The CPU plugin does not claim these types. It computes them as int32, which only shows past int32's or their range.
_AS_INT32 = {INT16, UINT16, UINT32, INT64, UINT64}
_MAY_OVERFLOW = re.compile(
    "Abs|Add|BitCast|BitShift|BitwiseNot|Cast.*|Cum.*|Einsum|Gemm|MatMul|Mul|Neg|PRelu|Pow|Re(duce.*|size)|Scatter.+|Su[bm]"
)
_MISSING = re.compile(
    r"No conversion rule|must be (a )?constant|static|Unexpected|Cannot fallback|element type must be", re.IGNORECASE
)
_NOISE = re.compile(
    r"Exception from \S+:\d+:|Check '.*?' failed at \S+:\d+:|FrontEnd API failed with \w+:|While validating .*?':"
    r"|To facilitate the conversion.*|Summary:.*|Model wasn't fully converted.*?message:|\[\w+\] END: .*? THROWN:"
)


def import_openvino() -> Any:
    """The package without its model converter, which reports its own import over the network."""
    hidden = _CONVERTER not in sys.modules
    sys.modules.setdefault(_CONVERTER, None)  # type: ignore[arg-type]
    try:
        import openvino
    finally:
        if hidden:
            del sys.modules[_CONVERTER]
    return openvino


class OpenVino(Engine):
    """Options: `precision=f32|bf16|f16` and `threads=N`."""

    def __init__(self, argument: str = "") -> None:
        options = parse_options("openvino", argument, _OPTIONS)
        self._precision = options.get("precision", "f32")
        self._settings = {
            "INFERENCE_PRECISION_HINT": self._precision,
            "INFERENCE_NUM_THREADS": thread_count("openvino", options),
            # Left on, these would quantise activations unasked, and pin every worker to the same core.
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
            "ENABLE_CPU_PINNING": False,
        }
        self._ov = import_openvino()
        self._core = self._ov.Core()
        self.version = self._ov.__version__.partition("-")[0]

    def prepare(self, graph: Graph) -> Runner:
        form = onnx_form(graph)
        _require_claimed_types(graph)
        data = data_operands(graph)
        runner = with_constants(form, lambda each: partial(self._infer, self._compile(each), graph), sizes(graph))

        def run(inputs: Mapping[str, Tensor]) -> Outputs:
            for name, tensor in {**graph.constants, **inputs}.items():
                if name in data and tensor.dtype in _AS_INT32 and not _fits_int32(tensor.data):
                    raise Unsupported(f"OpenVINO computes {tensor.dtype} as int32, which these values do not fit")
            return runner(inputs)

        return run

    def _compile(self, graph: Graph) -> Any:
        model = model_bytes(graph)
        with _translating():
            compiled = self._core.compile_model(self._core.read_model(model), "CPU", self._settings)
        if (used := compiled.get_property("INFERENCE_PRECISION_HINT").to_string()) != self._precision:
            raise Unsupported(f"OpenVINO would compute in {used} on this CPU, not in {self._precision}")
        return compiled

    def _infer(self, compiled: Any, graph: Graph, inputs: Mapping[str, Tensor]) -> Outputs:
        request = compiled.create_infer_request()
        for port in compiled.inputs:
            tensor = inputs[_input_at(graph, port.get_names())]
            native = self._ov.Tensor(port.get_element_type(), self._ov.Shape(list(tensor.shape)))
            if tensor.data.size:
                native.data.reshape(-1).view(np.uint8)[:] = np.frombuffer(pack(tensor.data), np.uint8)
            request.set_tensor(port, native)
        with _translating():
            request.start_async()
            request.wait()
        return [_array(request.get_tensor(port)) for port in compiled.outputs]


def _input_at(graph: Graph, port_names: set[str]) -> str:
    """Unread inputs have no port, and one that feeds a node which OpenVINO drops takes the name of its result."""
    # By position, since Attention without a past hands on its K and V as its second and third results.
    sources = {result: operand for node in graph.nodes for result, operand in zip(node.outputs, node.inputs)}
    name = min(port_names, key=lambda each: each not in graph.inputs)
    while name not in graph.inputs:
        name = sources[name]
    return name


def _require_claimed_types(graph: Graph) -> None:
    if any(type_.dtype is FLOAT64 for type_ in graph.types.values()):
        raise Unsupported("OpenVINO computes float64 as float32")
    for node in graph.nodes:
        result = graph.types.get(node.outputs[0])
        if result and result.dtype in _AS_INT32 and _MAY_OVERFLOW.fullmatch(node.op):
            raise Unsupported(f"OpenVINO computes {result.dtype} as int32, so {node.op} overflows otherwise")


def _fits_int32(data: Array) -> bool:
    return not data.size or INT32.min <= int(data.min()) <= int(data.max()) <= INT32.max


def _array(tensor: Any) -> Array:
    name, shape = tensor.element_type.to_string(), tuple(tensor.shape)
    dtype = dtypes.named(_TYPE_NAMES.get(name, name))
    return decode(np.frombuffer(b"" if 0 in shape else tensor.data.tobytes(), np.uint8), dtype, shape)


@contextmanager
def _translating() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raw = " ".join(str(error).split())
        message = " ".join(_NOISE.sub("", raw).split())[:300] or raw[:300]
        if GAP.search(message) or _MISSING.search(message) or "No conversion rule" in raw:
            raise Unsupported(message) from None
        raise (Rejected if "Check '" in raw or "While validating" in raw else Failed)(message) from None
