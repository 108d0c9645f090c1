"""The table of torch's functions by ONNX name, and how a node is bound to one."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias, TypeVar

import numpy as np
import torch

from vxcheck.errors import Unsupported
from vxcheck.ir import registry
from vxcheck.ir.graph import Graph, Node
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array, DType
from vxcheck.tensor.tensor import Tensor

T: TypeAlias = torch.Tensor
Ints: TypeAlias = tuple[int, ...]
Function = TypeVar("Function", bound=Callable[..., Any])
KERNELS: dict[str, Callable[..., Any]] = {}


def kernel(function: Function) -> Function:
    """Register a function under its name, which is the ONNX op's.

    Operands come by position, and the attributes that it names by keyword, with the op's defaults. A case that sets
    any other attribute is unsupported. It may also name `opset`, `outputs` (how many the node has) and `device`.
    """
    KERNELS[function.__name__] = function
    return function


def direct(**functions: Callable[..., Any]) -> None:
    """Register functions of torch that take the op's operands as they are, and no attributes."""
    for name, function in functions.items():
        KERNELS[name] = _positional(function)


def _positional(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands: function(*operands)


def need(condition: object, difference: str) -> None:
    """Decline the case unless `condition` holds. `difference` says what torch does instead."""
    if not condition:
        raise Unsupported(difference)


@cache
def _keywords(op: str) -> frozenset[str]:
    return frozenset(p.name for p in inspect.signature(KERNELS[op]).parameters.values() if p.kind is p.KEYWORD_ONLY)


class BoundNode:
    """One node, bound to its function."""

    def __init__(self, node: Node, graph: Graph, device: str) -> None:
        need(node.op in KERNELS, f"torch has no {node.op}")
        op = registry.lookup(node.op, graph.opset)
        keywords = _keywords(node.op)
        for name, value in node.attrs.items():
            if name not in keywords and value != op.defaults.get(name):
                raise Unsupported(f"torch has no {node.op} with {name}={value}")
        known = op.with_defaults(node.attrs) | {"opset": graph.opset, "outputs": len(node.outputs), "device": device}
        self._attrs = {name: value for name, value in known.items() if name in keywords and value is not None}
        self._indices = [op.operand(position).types.index for position in range(len(node.inputs))]
        self._node, self._types = node, graph.types

    def run(self, values: dict[str, T]) -> None:
        node = self._node
        operands = [
            None if not name else _widened(values[name]) if is_index else values[name]
            for name, is_index in zip(node.inputs, self._indices)
        ]
        while operands and operands[-1] is None:
            operands.pop()
        out = KERNELS[node.op](*operands, **self._attrs)
        results = list(out) if isinstance(out, tuple | list) else [out]
        need(not any(node.outputs[len(results) :]), f"torch gives only {len(results)} of the outputs of {node.op}")
        for name, result in zip(node.outputs, results):
            if name in self._types and result.dtype != torch_dtype(wanted := self._types[name].dtype):
                raise Unsupported(f"torch's {node.op} gives {result.dtype} here, where ONNX gives {wanted}")
            values[name] = result


def _widened(indices: T) -> T:
    """Any type but an integer makes the case invalid, and torch has to see that."""
    return indices if indices.is_floating_point() or indices.dtype == torch.bool else indices.long()


@cache
def torch_dtype(dtype: DType) -> Any:
    need(dtype.bits >= 8 and hasattr(torch, dtype.name), f"torch has no {dtype}")
    return getattr(torch, dtype.name)


def to_torch(tensor: Tensor, device: str) -> T:
    dtype = tensor.dtype
    # A copy, since the inputs may be read-only and an output may be a view of one.
    data = np.array(tensor.data, order="C")
    return (
        torch.from_numpy(data if dtype.native else data.view(f"int{8 * dtype.itemsize}"))
        .view(torch_dtype(dtype))
        .to(device)
    )


def from_torch(tensor: T) -> Array:
    dtype = dtypes.BY_NAME[str(tensor.dtype).removeprefix("torch.")]
    if not dtype.native:
        tensor = tensor.view(getattr(torch, f"int{dtype.bits}"))
    return np.asarray(tensor.cpu().numpy(), order="C").view(dtype.numpy)


def listed(operand: T | None, attribute: Ints | None = None) -> list[int]:
    """Sizes or axes, which are an operand in some opsets and an attribute in others."""
    return list(attribute or ()) if operand is None else list(operand.reshape(-1).tolist())
