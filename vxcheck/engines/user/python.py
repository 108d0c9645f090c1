"""python:FILE_OR_MODULE, a function for each op."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from vxcheck.engines.base import Engine, Failed, Faulty, Outputs, Runner
from vxcheck.engines.user import faults
from vxcheck.errors import InputError, Rejected, Unsupported, Where
from vxcheck.ir import registry
from vxcheck.ir.graph import Graph, Node
from vxcheck.tensor.dtypes import Array, DType
from vxcheck.tensor.tensor import Tensor

NodeFunction = Callable[[list[Array | None]], Any]
_signature = cache(inspect.signature)


class PythonEngine(Engine):
    lowers = False

    def __init__(self, argument: str = "") -> None:
        if not argument:
            raise InputError("python: needs a file or a module, as in -e python:kernels.py")
        # Python trusts cached bytecode after an edit that keeps the file's size and second, so none is made or read.
        caching, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            self.module = _load(argument)
        except (Exception, SystemExit) as error:
            if isinstance(error, OSError) and error.filename == str(Path(argument).resolve()):
                raise InputError(f"cannot read: {error.strerror}; check the engine's path", Where(argument)) from None
            lines = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
            where = Where(lines[0].filename, lines[0].lineno or 0) if lines else Where(argument)
            raise InputError(f"cannot load the engine: {type(error).__name__}: {error}; fix it", where) from None
        finally:
            sys.dont_write_bytecode = caching
        self.version = str(getattr(self.module, "__version__", ""))

    def prepare(self, graph: Graph) -> Runner:
        steps = [self._step(graph, node) for node in graph.nodes]

        def run(inputs: Mapping[str, Tensor]) -> Outputs:
            values = {name: tensor.data for name, tensor in {**graph.constants, **inputs}.items()}
            found: list[faults.Fault] = []
            surplus: list[Array | None] = []
            for node, step in zip(graph.nodes, steps):
                if absent := [name for name in node.inputs if name and name not in values]:
                    raise Faulty([*found, ("missing", f"the engine gave no {absent[0]}")])
                copies = [values[name].copy() if name else None for name in node.inputs]
                results = _listed(_guarded(step, copies))
                for name, copy in zip(node.inputs, copies):
                    if copy is not None and copy.tobytes() != values[name].tobytes():
                        found.append(faults.modified(name))
                values |= {name: result for name, result in zip(node.outputs, results) if result is not None}
                surplus += results[_most_outputs(graph, node) :]
            outputs = [*map(values.get, graph.outputs), *surplus]
            if found:
                raise Faulty(found, outputs)
            return outputs

        return run

    def _step(self, graph: Graph, node: Node) -> NodeFunction:
        name = node.op.replace(".", "_")
        function = getattr(self.module, name, None)
        if not callable(function):
            raise Unsupported(f"there is no function {name}")
        keywords = {key: _plain(value, not node.dialect.is_onnx) for key, value in node.attrs.items()}
        try:
            signature = _signature(function)
        except (TypeError, ValueError):
            # A compiled function may not tell its parameters; it refuses what it cannot take by itself.
            return lambda arrays: function(*arrays, **keywords)
        parameters = signature.parameters
        keywords = {key: make(graph, node) for key, make in _ON_REQUEST.items() if key in parameters} | keywords
        if not registry.is_custom(node.op):
            op = registry.lookup(node.op, graph.opset)
            for position, (key, parameter) in enumerate(parameters.items()):
                by_position = parameter.kind is not parameter.KEYWORD_ONLY and position < len(node.inputs)
                if parameter.default is not parameter.empty or key in keywords or by_position:
                    continue
                if key in op.defaults:
                    keywords[key] = _plain(op.defaults[key], not node.dialect.is_onnx)
                elif parameter.kind is parameter.POSITIONAL_OR_KEYWORD and position < len(op.operands):
                    keywords[key] = None
        try:
            signature.bind(*node.inputs, **keywords)
        except TypeError as error:
            raise Unsupported(f"{name} cannot take this case: {error}") from None
        return lambda arrays: function(*arrays, **keywords)


_ON_REQUEST: dict[str, Callable[[Graph, Node], Any]] = {
    "input_quant": lambda graph, node: [graph.types[name].quant if name else None for name in node.inputs],
    "output_quant": lambda graph, node: [graph.types[name].quant for name in node.outputs],
    "output_dtypes": lambda graph, node: [graph.types[name].dtype.numpy for name in node.outputs],
    "output_shapes": lambda graph, node: [graph.shape(name) for name in node.outputs],
    "opset": lambda graph, node: graph.opset,
}


def _load(name: str) -> ModuleType:
    if not name.endswith(".py") and os.sep not in name:
        sys.path.insert(0, os.getcwd())
        return importlib.import_module(name)
    path = Path(name).resolve()
    # Under a name of its own, since the file may be called json.py, or share its name with another engine's.
    own = f"vxcheck_engine_{len(sys.modules)}"
    spec = importlib.util.spec_from_file_location(own, path)
    if spec is None or spec.loader is None:
        raise ImportError("it is not a .py file")
    sys.path.append(str(path.parent))
    module = sys.modules[own] = importlib.util.module_from_spec(spec)
    if path.suffix == ".py":
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    else:
        spec.loader.exec_module(module)
    return module


def _plain(value: Any, is_dialect: bool) -> Any:
    """An attribute as upstream gives it, in an object that the kernel may change."""
    if isinstance(value, Tensor):
        return value.data.copy()
    if isinstance(value, DType):
        return value.name if is_dialect else value.onnx
    if isinstance(value, dict):
        return {key: _plain(item, is_dialect) for key, item in value.items()}
    return [_plain(item, is_dialect) for item in value] if isinstance(value, list | tuple) else value


def _guarded(step: NodeFunction, arrays: list[Array | None]) -> Any:
    try:
        return step(arrays)
    except (Rejected, Unsupported):
        raise
    except NotImplementedError as error:
        raise Unsupported(str(error) or "the function raised NotImplementedError") from None
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
        raise Failed(f"{type(error).__name__}: {error}", "".join(traceback.format_list(frames[-5:]))) from None


def _listed(returned: Any) -> list[Array | None]:
    several = isinstance(returned, tuple) or (isinstance(returned, list) and all(hasattr(x, "shape") for x in returned))
    # A copy, since the kernel may reuse its buffer for the next node.
    return [None if each is None else np.asarray(each).copy() for each in (returned if several else [returned])]


def _most_outputs(graph: Graph, node: Node) -> int:
    """A function may return an optional output that the case does not ask for."""
    if registry.is_custom(node.op):
        return len(node.outputs)
    op = registry.lookup(node.op, graph.opset)
    return len(node.outputs if op.least_outputs is None else op.output_names)
