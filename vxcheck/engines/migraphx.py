"""AMD's MIGraphX, through libmigraphx_c, which works with any version of Python."""

from __future__ import annotations

import ctypes
import re
import weakref
from collections.abc import Callable, Mapping
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from vxcheck.engines import registry
from vxcheck.engines.base import Crashed, Engine, Failed, Outputs, Runner
from vxcheck.engines.native_log import captured_stderr
from vxcheck.engines.onnx_constants import data_operands, parameters, sizes, with_constants
from vxcheck.engines.onnx_form import GAP, onnx_form
from vxcheck.engines.options import parse_options
from vxcheck.errors import InputError, Rejected, Unsupported
from vxcheck.formats.onnx_model import fed, model_bytes
from vxcheck.ir.graph import Graph, Node
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array, DType
from vxcheck.tensor.tensor import Tensor, TensorType

T = TypeVar("T")

_TARGETS = ("ref", "cpu", "gpu")
_OPTIONS = dict.fromkeys((*_TARGETS, "fast_math"), ())
_DTYPES = "bool float16 bfloat16 float32 float64 float8_e4m3fnuz int8 uint8 int16 uint16 int32 uint32 int64 uint64"
_MISSING = re.compile(r"Unknown operator|not float type|Invalid type for input|should be rank 2")
_OTHER_MEANING = {"Attention", "RotaryEmbedding"}
"""It ignores a node's domain, and reads these as com.microsoft's ops of the same names."""
_BREAKDOWN = re.compile(r"\bhip\w* (error|fail)|out of memory", re.IGNORECASE)
_NOISE = re.compile(r".*?: Error: (\S+:\d+: \S+ )?")


class _Error(Exception):
    """A call failed. The C API gives its reason only by printing it."""


class _Handle:
    """An object of the C API, which is destroyed with this one."""

    def __init__(self, library: _Library, kind: str, maker: str, *arguments: Any) -> None:
        self._as_parameter_ = library.get(c_void_p, maker, *arguments)
        weakref.finalize(self, library.call, f"{kind}_destroy", self._as_parameter_).atexit = False


class _Library:
    """Functions are named without their prefix. Those that give a value take its address first."""

    def __init__(self, path: str) -> None:
        self._functions = ctypes.CDLL(path)

    def call(self, name: str, *arguments: Any) -> None:
        if getattr(self._functions, f"migraphx_{name}")(*arguments):
            raise _Error(f"migraphx_{name} failed")

    def get(self, type_: Any, name: str, *arguments: Any) -> Any:
        self.call(name, byref(value := type_()), *arguments)
        return value

    def create(self, kind: str, *arguments: Any) -> _Handle:
        return _Handle(self, kind, f"{kind}_create", *arguments)

    def sizes(self, name: str, shape: c_void_p) -> tuple[int, ...]:
        self.call(name, byref(values := POINTER(c_size_t)()), byref(count := c_size_t()), shape)
        return tuple(values[: count.value])

    def parse(self, graph: Graph) -> _Handle:
        model, options = model_bytes(graph), self.create("onnx_options")
        return _Handle(self, "program", "parse_onnx_buffer", model, c_size_t(len(model)), options)

    def parameter_shapes(self, program: _Handle) -> tuple[_Handle, dict[str, c_void_p]]:
        """The shapes live as long as the handle."""
        owner = _Handle(self, "program_parameter_shapes", "program_get_parameter_shapes", program)
        names = (c_char_p * self.get(c_size_t, "program_parameter_shapes_size", owner).value)()
        self.call("program_parameter_shapes_names", names, owner)
        return owner, {name.decode(): self.get(c_void_p, "program_parameter_shapes_get", owner, name) for name in names}


class MiGraphX(Engine):
    """Options: the target, which is `ref`, `cpu` or `gpu`; and `fast_math`."""

    def __init__(self, argument: str = "") -> None:
        options = parse_options("migraphx", argument, _OPTIONS)
        target, *others = [name for name in _TARGETS if name in options] or ["ref"]
        if others:
            raise InputError(f"migraphx takes one target; write -e migraphx:{target} -e migraphx:{others[0]}")
        path = registry.migraphx_library() or ""
        try:
            self._library = library = _Library(path)
            self._target = _explained(lambda: library.create("target", target.encode()))
        except (OSError, Failed, Rejected, Unsupported) as error:
            raise InputError(f"cannot load MIGraphX's target {target}: {error}; check its installation") from None
        self._options = library.create("compile_options")
        # On a GPU, the program then copies its tensors from and to the host itself.
        library.call("compile_options_set_offload_copy", self._options, c_bool(True))
        library.call("compile_options_set_fast_math", self._options, c_bool("fast_math" in options))
        self._dtypes = self._type_codes()
        self.version = _version(Path(path))

    def _type_codes(self) -> dict[int, DType]:
        """The enum's numbers differ between releases, so each is read from a parsed model."""
        codes = {}
        for dtype in map(dtypes.named, _DTYPES.split()):
            graph = Graph((Node("Identity", ("x",), ("y",)),), ("x",), ("y",), {"x": TensorType(dtype, (1,))})
            try:
                _owner, shapes = self._library.parameter_shapes(self._library.parse(graph))
            except _Error:
                continue
            codes[self._library.get(c_int, "shape_type", shapes["x"]).value] = dtype
        return codes

    def prepare(self, graph: Graph) -> Runner:
        form = onnx_form(graph)
        if confused := _OTHER_MEANING.intersection(node.op for node in graph.nodes):
            raise Unsupported(f"MIGraphX has only com.microsoft's {min(confused)}")
        for type_ in graph.types.values():
            # Its parser would take these for something else: int4 for int8, and a length of 0 for an unknown length.
            if type_.dtype not in self._dtypes.values():
                raise Unsupported(f"MIGraphX has no {type_.dtype}")
        if any(0 in graph.shape(name) for name in graph.types.keys() & {*data_operands(graph), *graph.outputs}):
            raise Unsupported("MIGraphX has no empty tensors")
        return with_constants(form, self._compile, sizes(graph), parameters(graph))

    def _compile(self, graph: Graph) -> Runner:
        if any(0 in graph.shape(name) for name in fed(graph)):
            raise Unsupported("MIGraphX takes an empty list of sizes only as a constant")

        def compiled() -> _Handle:
            program = self._library.parse(graph)
            self._library.call("program_compile", program, self._target, self._options)
            return program

        program = _explained(compiled)
        return lambda inputs: _explained(lambda: self._run(program, graph, inputs))

    def _run(self, program: _Handle, graph: Graph, inputs: Mapping[str, Tensor]) -> Outputs:
        library = self._library
        given = library.create("program_parameters")
        _owner, shapes = library.parameter_shapes(program)
        buffers = {name: np.array(inputs[name].data, order="C") for name in fed(graph) if name in shapes}
        for name, data in buffers.items():
            assert library.get(c_size_t, "shape_bytes", shapes[name]).value == data.nbytes
            argument = library.create("argument", shapes[name], c_void_p(data.ctypes.data))
            library.call("program_parameters_add", given, name.encode(), argument)
        results = _Handle(library, "arguments", "program_run", program, given)
        count = library.get(c_size_t, "arguments_size", results).value
        arrays = [self._array(library.get(c_void_p, "arguments_get", results, c_size_t(at))) for at in range(count)]
        # It has no rank 0: a scalar has one axis of length 1.
        return [
            array.reshape(()) if array is not None and array.shape == (1,) and not graph.shape(name) else array
            for name, array in zip(graph.outputs, arrays)
        ]

    def _array(self, argument: c_void_p) -> Array | None:
        """A dense copy of a result, which may be a transposed or broadcast view."""
        library = self._library
        shape = library.get(c_void_p, "argument_shape", argument)
        lengths, strides = library.sizes("shape_lengths", shape), library.sizes("shape_strides", shape)
        dtype = self._dtypes.get(library.get(c_int, "shape_type", shape).value)
        if dtype is None or not lengths:
            return None
        if 0 in lengths:
            return np.empty(lengths, dtype.numpy)
        size = library.get(c_size_t, "shape_bytes", shape).value
        memory = ctypes.string_at(library.get(c_void_p, "argument_buffer", argument), size)
        return np.ndarray(lengths, dtype.numpy, memory, strides=[n * dtype.numpy.itemsize for n in strides]).copy()


def _explained(work: Callable[[], T]) -> T:
    """What fails is done again to read its message. Capturing from the start would lose the words of an abort."""
    try:
        return work()
    except _Error as error:
        message = str(error)
    with captured_stderr() as printed:
        try:
            work()
        except _Error:
            message = _NOISE.sub("", " ".join(printed().split()), count=1)[:300] or message
    if "bad_alloc" in message:
        # It gets here on tiny tensors, by taking a negative size for a huge one. That is no refusal of an invalid case.
        raise Crashed(f"MIGraphX threw {message}")
    if GAP.search(message) or _MISSING.search(message):
        raise Unsupported(message)
    raise (Failed if _BREAKDOWN.search(message) else Rejected)(message)


def _version(library: Path) -> str:
    """The C API has no version, but the core library's name holds it: libmigraphx.so.2014000 is 2.14."""
    numbers = (re.search(r"\.so\.(\d{7})", each.name) for each in library.parent.glob("migraphx/lib/libmigraphx.so.*"))
    return next((f"{int(found[1][0])}.{int(found[1][1:4])}" for found in numbers if found), "")
