"""python:FILE_OR_MODULE, a function for each op."""

from __future__ import annotations

import inspect
import re
import sys
import traceback
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

import numpy as np

from vxcheck.engines import vary
from vxcheck.engines.base import Engine, Failed, Faulty, Outputs, Runner
from vxcheck.engines.user import faults
from vxcheck.engines.user.loading import load_module
from vxcheck.engines.user.python_call import FUSED, keywords_for, misspelling_of, parameters_of, takes_out, takes_torch
from vxcheck.engines.vary import USUAL, Variation
from vxcheck.errors import InputError, Rejected, Unsupported
from vxcheck.ir import registry
from vxcheck.ir.graph import Graph, Node
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor


class PythonEngine(Engine):
    lowers = False
    variations = ("strides", "in-place")

    def __init__(self, argument: str = "") -> None:
        if not argument:
            raise InputError("python: needs a file or a module, as in -e python:kernels.py")
        self.module = load_module(argument)
        self.version = str(getattr(self.module, "__version__", ""))

    def prepare(self, graph: Graph) -> Runner:
        return self.prepare_varied(graph, USUAL)

    def prepare_varied(self, graph: Graph, variation: Variation) -> Runner:
        steps = [_FunctionCall(self.module, name, graph, node, variation) for name, node in self._calls(graph)]

        def run(inputs: Mapping[str, Tensor]) -> Outputs:
            values = {name: tensor.data for name, tensor in {**graph.constants, **inputs}.items()}
            found: list[faults.Fault] = []
            surplus: list[Array | None] = []
            for step in steps:
                if absent := [name for name in step.node.inputs if name and name not in values]:
                    raise Faulty([*found, ("missing", f"the engine gave no {absent[0]}")])
                results = step.run(values, found)
                values |= {name: result for name, result in zip(step.node.outputs, results) if result is not None}
                surplus += results[_most_outputs(graph, step.node) :]
            outputs = [*map(values.get, graph.outputs), *surplus]
            if found:
                raise Faulty(found, outputs)
            return outputs

        return run

    def blind_to_scales(self, graph: Graph) -> str:
        if not any(type_.quant for type_ in graph.types.values()):
            return ""
        for name, node in self._calls(graph):
            function = getattr(self.module, name, None)
            quantised = any(each and graph.types[each].quant for each in (*node.inputs, *node.outputs))
            if quantised and callable(function) and not parameters_of(function).keys() & _SCALES:
                return f"{name} cannot see scales; give it the parameters input_quant and output_quant"
        return ""

    def _calls(self, graph: Graph) -> list[tuple[str, Node]]:
        """The name of each function to call, with its node. `graph_NAME` takes the whole of the case NAME."""
        fused = "graph_" + re.sub(r"\W", "_", graph.name.split("::", 1)[-1].partition("[")[0])
        if len(graph.nodes) > 1 and callable(getattr(self.module, fused, None)):
            return [(fused, Node(FUSED, graph.inputs, graph.outputs))]
        return [(node.op.replace(".", "_"), node) for node in graph.nodes]


_SCALES = {"input_quant", "output_quant"}


class _FunctionCall:
    """One call of a user's function, on copies of its operands."""

    def __init__(self, module: ModuleType, name: str, graph: Graph, node: Node, variation: Variation) -> None:
        self.function: Any = getattr(module, name, None)
        if not callable(self.function):
            if near := misspelling_of(name, module):
                raise Failed(f"there is no function {name}, but there is {near}, which names no op; rename it")
            raise Unsupported(f"there is no function {name}")
        self.graph, self.node, self.variation = graph, node, variation
        self.keywords = keywords_for(name, self.function, graph, node)
        self.device = getattr(module, "vxcheck_device", None)
        if self.device is None and takes_torch(self.function) and sys.modules.get("torch"):
            self.device = sys.modules["torch"].get_default_device()
        has_out = takes_out(self.function, node)
        if variation.shared and not has_out:
            raise Unsupported(f"{name} has no parameter out")
        self.needs_out = has_out and parameters_of(self.function)["out"].default is inspect.Parameter.empty

    def run(self, values: Mapping[str, Array], found: list[faults.Fault]) -> list[Array | None]:
        names, shared = self.node.inputs, self.variation.shared
        layouts = dict.fromkeys(self.variation.views, self.variation.layout)
        operands = [self._given(values[name], layouts.get(name, "")) if name else None for name in names]
        out = operands[names.index(shared)] if shared else self._poisoned() if self.needs_out else None
        keywords = self.keywords if out is None else self.keywords | {"out": out}
        try:
            returned = _guarded(lambda: _listed(self.function(*operands, **keywords)))
        except Failed as error:
            if self.variation is USUAL:
                raise
            # Such a refusal is most often an assertion, and gives no wrong answer.
            raise Unsupported(str(error)) from None
        for name, operand in zip(names, operands):
            if name and operand is not out and as_array(operand).tobytes() != values[name].tobytes():
                found.append(faults.modified(name))
        return [as_array(out)] if out is not None and len(returned) == 1 and returned[0] is None else returned

    def _given(self, array: Array, layout: str = "") -> Any:
        if self.device is None:
            return vary.laid_out(array, layout) if layout else array.copy()
        from vxcheck.engines.torch.views import laid_out

        return laid_out(Tensor(array), layout, str(self.device))

    def _poisoned(self) -> Any:
        """The first output's memory."""
        name = self.node.outputs[0]
        return self._given(vary.poisoned(self.graph.shape(name), self.graph.types[name].dtype.numpy))


def _guarded(call: Callable[[], list[Array | None]]) -> list[Array | None]:
    try:
        return call()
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
    return [None if each is None else as_array(each).copy() for each in (returned if several else [returned])]


def as_array(value: Any) -> Array:
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        from vxcheck.engines.torch.kernels import from_torch

        return from_torch(value.detach())
    return np.asarray(value)


def _most_outputs(graph: Graph, node: Node) -> int:
    """A function may return an optional output that the case does not ask for."""
    if registry.is_custom(node.op):
        return len(node.outputs)
    op = registry.lookup(node.op, graph.opset)
    return len(node.outputs if op.least_outputs is None else op.output_names)
