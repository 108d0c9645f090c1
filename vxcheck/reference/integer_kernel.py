"""A library's own integer kernel for an op, in the library's two stages.

`prepare` turns types and attributes into the kernel's parameters: multipliers, shifts, limits and tables. `run` applies
them to stored integers. C kernels are handed the same parameters, so both sides start from the same numbers.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from vxcheck.ir import registry
from vxcheck.ir.call import Call
from vxcheck.ir.declare import Op
from vxcheck.ir.graph import Graph, Node
from vxcheck.tensor.dtypes import FLOAT32, Array
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType

Parameters = dict[str, Any]
"""Whole numbers that fit an int32, or vectors of them."""


class NoKernel(Exception):
    """The library defines no result: it has no kernel for these types, or the kernel's arithmetic overflows."""


def needs(condition: object) -> None:
    if not condition:
        raise NoKernel


class Site(NamedTuple):
    """One node, without its values."""

    op: Op
    attrs: Mapping[str, Any]
    """With defaults."""
    inputs: Sequence[TensorType | None]
    """One for each of the op's operands."""
    outputs: Sequence[TensorType]

    def input(self, position: int = 0) -> TensorType:
        if (found := self.inputs[position]) is None:
            raise NoKernel
        return found

    @property
    def output(self) -> TensorType:
        return self.outputs[0]


@dataclass(frozen=True)
class Kernel:
    """An op's `integer_kernel=`. Either stage may raise `NoKernel`."""

    prepare: Callable[[Site], Parameters]
    run: Callable[..., Array | list[Array]]
    """Takes the site, its parameters and each operand's stored values, integers as int64."""
    biases: Mapping[int, tuple[int, int]] = field(default_factory=dict)
    """For the position of each bias, those of the two operands whose product it is added to."""

    def __call__(self, call: Call) -> list[Array] | None:
        outputs = [
            (call.declared_type(i) or TensorType(dtype))._replace(shape=result.shape)
            for i, (result, dtype) in enumerate(zip(call.results, call.result_dtypes))
        ]
        return self.at(
            Site(call.op, call.attrs, [x.type if x else None for x in call.operands], outputs),
            [x.tensor() if x else None for x in call.operands],
        )

    def at(self, site: Site, operands: Sequence[Tensor | None]) -> list[Array] | None:
        try:
            needs(all(0 not in (each.shape or ()) for each in (*site.inputs, *site.outputs) if each))
            out = self.run(site, self.prepare(site), *(x and _stored(x) for x in operands))
        except NoKernel:
            return None
        return [np.asarray(each) for each in (out if isinstance(out, list) else [out])][: len(site.outputs)]


def _stored(tensor: Tensor) -> Array:
    return tensor.data.astype(np.int64) if tensor.dtype.is_integer else tensor.data


def parameters(graph: Graph, node: Node) -> dict[str, Array]:
    """The integer kernel's parameters for a node of a settled graph, as int32 vectors; none without such a kernel."""
    op = None if registry.is_custom(node.op) else registry.lookup(node.op, graph.opset)
    if op is None or not isinstance(op.integer_kernel, Kernel):
        return {}
    inputs = [graph.types[name] if name else None for name in node.inputs]
    inputs += [None for operand in op.operands[len(inputs) :] if not operand.variadic]
    site = Site(op, op.with_defaults(node.attrs), inputs, [graph.types[name] for name in node.outputs])
    try:
        # The reference refused a guessed graph, so its shapes may fit no kernel.
        needs(not graph.guessed)
        with np.errstate(all="ignore"):
            found = op.integer_kernel.prepare(site)
    except NoKernel:
        return {}
    return {name: np.asarray(value).astype(np.int32).ravel() for name, value in found.items()}


def product_quant(first: Quant, second: Quant) -> Quant:
    """The quantisation of a bias that is added to the products of two tensors. The second may be per channel."""
    scales = FLOAT32.round(first.scale[0] * np.array(second.scale))
    return Quant(tuple(scales.tolist()), axis=0 if len(scales) > 1 else None)


def borrowed(
    name: str, options: Callable[[Call], Mapping[str, Any] | None] = lambda call: {}, last: int | str | None = None
) -> Callable[[Call], list[Array] | None]:
    """For an ONNX op of one operand, the integer kernel of the op `name`.

    `options` gives that op's attributes, or None where it computes something else. `last` is the axis that it wants
    last, or the attribute that names that axis.
    """

    def kernel(call: Call) -> list[Array] | None:
        op, attrs, x, y = registry.lookup(name), options(call), call.operand(0).tensor(), call.declared_type()
        if attrs is None or y is None or not isinstance(op.integer_kernel, Kernel):
            return None
        axis = call.attrs[last] if isinstance(last, str) else last

        def moved(data: Array) -> Array:
            return data if axis is None else np.moveaxis(data, axis, -1)

        x = Tensor(moved(x.data), x.quant)
        site = Site(op, op.with_defaults(attrs), [x.type], [y._replace(shape=moved(call.result).shape)])
        out = op.integer_kernel.at(site, [x])
        return out if out is None or axis is None else [np.moveaxis(out[0], -1, axis)]

    return kernel
