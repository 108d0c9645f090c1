"""onnx:MODULE_OR_FILE, a runtime with ONNX's Backend API."""

from __future__ import annotations

import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from unittest import SkipTest

from vxcheck.engines.base import Engine, Failed, Faulty, Outputs, Runner
from vxcheck.engines.onnx_constants import parameters, sizes, with_constants
from vxcheck.engines.onnx_form import GAP, gives_the_same, require_plain
from vxcheck.engines.onnx_schema import standard_form
from vxcheck.engines.user import faults
from vxcheck.engines.user.loading import load_module
from vxcheck.engines.user.python import as_array
from vxcheck.errors import InputError, Rejected, Unsupported, Where
from vxcheck.formats.onnx_model import fed, model_bytes
from vxcheck.ir.graph import Graph
from vxcheck.tensor.tensor import Tensor

_OLDEST_OPSET = 7
_MISSING = re.compile(
    r"no (op|kernel|implementation|conver\w+|handler|lowering)\b|(unknown|unhandled|unregistered) (op|node|d?type)"
    r"|failed to (legalize|find kernel)|could not find an implementation|is deprecated|not a registered"
    r"|official support for|can't be converted to MLDataType|no corresponding numpy type",
    re.IGNORECASE,
)
_VERSION = re.compile(r"\b(ir[ _]version|opset ?(version|\d)|opsets)", re.IGNORECASE)
# Python's own wording for a mistake in the runtime's code, which GAP would take for a missing feature.
_SLIP = re.compile(r"unsupported operand type|not supported between|object does not support")
_BREAKDOWNS = (
    ArithmeticError, AttributeError, ImportError, KeyError, MemoryError, NameError, OSError, RecursionError, SystemExit,
    TypeError,
)  # fmt: skip


class _WrongVersion(Unsupported):
    """The runtime refused the model's opset or IR version."""


class BackendEngine(Engine):
    def __init__(self, argument: str = "") -> None:
        name, _, self._device = argument.partition(",device=")
        if not name:
            raise InputError("onnx: needs a file or a module, as in -e onnx:onnxruntime.backend")
        import onnx

        self._parse = onnx.load_model_from_string
        module = load_module(name)
        self._backend = _backend_in(module, name)
        if self._device and not getattr(self._backend, "supports_device", bool)(self._device):
            raise InputError(f"this runtime has no device '{self._device}'; name another, or leave device= out")
        package = sys.modules[module.__name__.partition(".")[0]]
        self.version = str(getattr(module, "__version__", getattr(package, "__version__", "")))

    def prepare(self, graph: Graph) -> Runner:
        require_plain(graph)
        runners: list[Runner] = []

        def run(inputs: Mapping[str, Tensor]) -> Outputs:
            try:
                runners[:] = runners or [self._runner(graph)]
                return runners[0](inputs)
            except _WrongVersion as refusal:
                reason = str(refusal)
            for opset in range(graph.opset - 1, _OLDEST_OPSET - 1, -1):
                if not gives_the_same(graph, opset, inputs):
                    break
                with suppress(_WrongVersion):
                    return self._runner(graph._replace(opset=opset))(inputs)
            raise Unsupported(reason)

        return run

    def _runner(self, graph: Graph) -> Runner:
        return with_constants(standard_form(graph), self._compile, sizes(graph), parameters(graph))

    def _compile(self, graph: Graph) -> Runner:
        model = self._parse(model_bytes(graph, typed_outputs=True))
        arguments = (model, self._device) if self._device else (model,)
        with _translating(graph):
            if getattr(self._backend, "is_compatible", lambda *_: True)(*arguments) is False:
                raise Unsupported("is_compatible() is false")
            prepared = self._backend.prepare(*arguments)

        def run(inputs: Mapping[str, Tensor]) -> Outputs:
            feeds = {name: inputs[name].data.copy() for name in fed(graph)}
            with _translating(graph):
                outputs = _in_order(prepared.run(list(feeds.values())), graph)
            if changed := [name for name, data in feeds.items() if data.tobytes() != inputs[name].data.tobytes()]:
                raise Faulty(list(map(faults.modified, changed)), outputs)
            return outputs

        return run


def _backend_in(module: Any, name: str) -> Any:
    """The module if it has `prepare`, and otherwise its one class that has."""
    if callable(getattr(module, "prepare", None)):
        return module
    classes = {each for each in vars(module).values() if isinstance(each, type) and hasattr(each, "prepare")}
    leaves = [each for each in classes if not classes.intersection(each.__subclasses__())]
    if len(leaves) != 1 or leaves[0].__module__ == "onnx.backend.base":
        remedy = "add `def prepare(model)` or `prepare = YourBackend.prepare`, or use -e python: for a function an op"
        raise InputError(f"it has no prepare(), nor just one class that has; {remedy}", Where(name))
    return leaves[0]


def _in_order(returned: Any, graph: Graph) -> Outputs:
    if isinstance(returned, Mapping):
        returned = [returned.get(name) for name in graph.outputs]
    elif not isinstance(returned, list | tuple):
        returned = [returned]
    # A copy, since the runtime may reuse its buffers.
    return [None if each is None else as_array(each).copy() for each in returned]


@contextmanager
def _translating(graph: Graph) -> Iterator[None]:
    try:
        yield
    except (Rejected, Unsupported):
        raise
    except (Exception, SystemExit) as error:
        raise _translated(error, graph) from None


def _translated(error: BaseException, graph: Graph) -> Exception:
    """The Backend API has no error codes, so the exception's class and words tell a gap from a refusal or a bug."""
    kind, words = type(error).__name__, " ".join(str(error).split())
    message = f"{kind}: {words[:300]}" if words else kind
    if isinstance(error, KeyError) and any(error.args == (node.op,) for node in graph.nodes):
        return Unsupported(f"the runtime has no {error.args[0]}")
    is_gap = isinstance(error, NotImplementedError | SkipTest) or re.search("NotImplemented|Unsupported", kind)
    if is_gap or ((GAP.search(words) or _MISSING.search(words)) and not _SLIP.search(words)):
        return (_WrongVersion if _VERSION.search(words) else Unsupported)(message)
    if isinstance(error, _BREAKDOWNS):
        frames = [frame for frame in traceback.extract_tb(error.__traceback__)[2:] if frame.filename != __file__]
        return Failed(message, "".join(traceback.format_list(frames[-5:])))
    return Rejected(message)
