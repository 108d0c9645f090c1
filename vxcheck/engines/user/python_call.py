"""Calling a user's Python function: which arguments it gets, and in what form."""

from __future__ import annotations

import difflib
import inspect
import os
import re
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from vxcheck.engines.base import Failed
from vxcheck.errors import Unsupported, suggest
from vxcheck.ir import registry
from vxcheck.ir.graph import Graph, Node
from vxcheck.tensor.dtypes import DType
from vxcheck.tensor.tensor import Tensor

_ON_REQUEST: dict[str, Callable[[Graph, Node], Any]] = {
    "input_quant": lambda graph, node: [graph.types[name].quant if name else None for name in node.inputs],
    "output_quant": lambda graph, node: [graph.types[name].quant for name in node.outputs],
    "output_dtypes": lambda graph, node: [graph.types[name].dtype.numpy for name in node.outputs],
    "output_shapes": lambda graph, node: [graph.shape(name) for name in node.outputs],
    "opset": lambda graph, node: graph.opset,
}
FUSED = "custom.fused"
"""The op of a node that stands for a whole graph."""


@cache
def signature_of(function: Callable[..., Any]) -> inspect.Signature | None:
    """None for a compiled function that does not tell. It refuses what it cannot take by itself."""
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        return None


@cache
def misspelling_of(name: str, module: ModuleType) -> str:
    """A function of the module that looks like `name`, is no op's, and is no helper of another; empty if none is."""
    own = {key: f for key, f in vars(module).items() if inspect.isfunction(f) and f.__module__ == module.__name__}
    alike = {key.lower(): key for key in own if key[:1].isupper() == name[:1].isupper()}
    for match in difflib.get_close_matches(name.lower(), alike, cutoff=0.8):
        key, words = alike[match], re.findall(r"\w+", _source(module))
        is_op = key.startswith(("custom_", "graph_")) or key in {op.replace(".", "_") for op in registry.names()}
        if not is_op and words.count(key) == 1:
            return key
    return ""


def _source(module: ModuleType) -> str:
    return Path(module.__file__ or os.devnull).read_text("utf-8", "replace")


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return signature.parameters if (signature := signature_of(function)) else {}


def takes_torch(function: Callable[..., Any]) -> bool:
    """Whether its first parameter is annotated as a torch tensor, perhaps in a string."""
    annotation = next((parameter.annotation for parameter in parameters_of(function).values()), None)
    return bool(re.search(r"\btorch\.Tensor\b|^Tensor\b", str(annotation)))


def takes_out(function: Callable[..., Any], node: Node) -> bool:
    """Whether it has a parameter `out` that is neither an operand nor an attribute."""
    parameters = parameters_of(function)
    if "out" not in parameters or "out" in node.attrs:
        return False
    return not _is_positional(parameters["out"]) or list(parameters).index("out") >= len(node.inputs)


def keywords_for(name: str, function: Callable[..., Any], graph: Graph, node: Node) -> dict[str, Any]:
    """All but `out`. Raises `Unsupported` if the function lacks something, and `Failed` if it has a typing mistake."""
    keywords = {key: _plain(value, node) for key, value in node.attrs.items()}
    if (signature := signature_of(function)) is None:
        return keywords
    parameters = signature.parameters
    keywords = {key: make(graph, node) for key, make in _ON_REQUEST.items() if key in parameters} | keywords
    if node.op == FUSED and "attrs" in parameters:
        keywords["attrs"] = [_plain(_with_defaults(graph, each), each) for each in graph.nodes]
    if not registry.is_custom(node.op):
        op = registry.lookup(node.op, graph.opset)
        for position, (key, parameter) in enumerate(parameters.items()):
            by_position = parameter.kind is not parameter.KEYWORD_ONLY and position < len(node.inputs)
            if parameter.default is not parameter.empty or key in keywords or by_position or key == "out":
                continue
            if key in op.defaults:
                keywords[key] = _plain(op.defaults[key], node)
            elif parameter.kind is parameter.POSITIONAL_OR_KEYWORD and position < len(op.operands):
                keywords[key] = None
    try:
        signature.bind(*node.inputs, **keywords, **({"out": None} if takes_out(function, node) else {}))
    except TypeError as error:
        if mistake := _mistake(name, parameters, node):
            raise Failed(mistake) from None
        # Only this case has such a function, so it cannot be meant for others.
        raise (Failed if node.op == FUSED else Unsupported)(f"{name} cannot take this case: {error}") from None
    return keywords


def _is_positional(parameter: inspect.Parameter) -> bool:
    return parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)


def _mistake(name: str, parameters: Mapping[str, inspect.Parameter], node: Node) -> str:
    """Words for a parameter that no version of the op has; empty if there is none."""
    versions = [] if registry.is_custom(node.op) else registry.versions(node.op)
    known = {*node.attrs, *_ON_REQUEST, "out", *(key for op in versions for key in op.attributes)}
    operands = {operand.name.lower() for op in versions for operand in op.operands}
    slots = max((len(op.operands) for op in versions), default=0)
    variadic = any(operand.variadic for op in versions for operand in op.operands)
    dropped = [key for key in node.attrs if key not in parameters]
    for position, (key, parameter) in enumerate(parameters.items()):
        packs = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        positional = _is_positional(parameter)
        if packs or key in known or key.startswith("_") or (positional and position < len(node.inputs)):
            continue
        # An operand may have any name, and the attributes of a custom op are not declared.
        may_be_right = not versions or (positional and (variadic or position < slots))
        if not may_be_right or (key.lower() not in operands and difflib.get_close_matches(key, dropped, 1)):
            remedy = suggest(key, sorted(known))
            return f"{name} has a parameter '{key}' that {node.op} does not; {remedy} (start your own with _)"
    return ""


def _with_defaults(graph: Graph, node: Node) -> dict[str, Any]:
    if registry.is_custom(node.op):
        return dict(node.attrs)
    return registry.lookup(node.op, graph.opset).with_defaults(node.attrs)


def _plain(value: Any, node: Node) -> Any:
    """An attribute as upstream gives it, in an object that the kernel may change."""
    if isinstance(value, Tensor):
        return value.data.copy()
    if isinstance(value, DType):
        return value.onnx if node.dialect.is_onnx else value.name
    if isinstance(value, dict):
        return {key: _plain(item, node) for key, item in value.items()}
    return [_plain(item, node) for item in value] if isinstance(value, list | tuple) else value
