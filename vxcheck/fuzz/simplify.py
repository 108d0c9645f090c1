"""Simpler forms of a case, made from the case itself. Some are invalid, and the reference weeds those out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from vxcheck.fuzz.draw_quantised import PARAMETERS
from vxcheck.fuzz.drawn import Drawn
from vxcheck.ir.graph import Node
from vxcheck.tensor.dtypes import FLOAT32, Array
from vxcheck.tensor.tensor import Tensor

_ONE_BY_ONE = 12
"""Up to this many elements are simplified one at a time."""


def with_fewer_parts(drawn: Drawn) -> Iterator[Drawn]:
    """Without an attribute or an optional operand."""
    nodes = drawn.graph.nodes
    for at, node in enumerate(nodes):
        op, simpler = drawn.op(node), []
        for name in node.attrs:
            if not op.attributes[name].required:
                simpler.append(node._replace(attrs={key: value for key, value in node.attrs.items() if key != name}))
        for position, name in enumerate(node.inputs):
            if name and op.operand(position).optional:
                names = ["" if each == name else each for each in node.inputs]
                while names and not names[-1]:
                    names.pop()
                simpler.append(node._replace(inputs=tuple(names)))
        yield from (_of(drawn, (*nodes[:at], each, *nodes[at + 1 :]), drawn.inputs) for each in simpler)


def with_fewer_nodes(drawn: Drawn) -> Iterator[Drawn]:
    """With the reference's result in place of the first node, or without the last."""
    nodes = drawn.graph.nodes
    if len(nodes) < 2 or not (evaluation := drawn.evaluated()):
        return
    (last,), (first,) = nodes[-2].outputs, nodes[0].outputs
    reader = nodes[1]._replace(inputs=tuple("input_0" if name == first else name for name in nodes[1].inputs))
    yield _of(drawn, (reader, *nodes[2:]), {**drawn.inputs, "input_0": evaluation.values[first].tensor()})
    types = {"output_0" if name == last else name: t for name, t in drawn.graph.types.items() if name != "output_0"}
    shorter = drawn._replace(graph=drawn.graph._replace(types=types, outputs=("output_0",)))
    yield _of(shorter, (*nodes[:-2], nodes[-2]._replace(outputs=("output_0",))), drawn.inputs)


def in_float32(drawn: Drawn) -> Iterator[Drawn]:
    """With the real values of the data in the plainest type, for a fault that does not depend on the type."""
    tensors = {name: drawn.inputs[name] for name in _data(drawn)}
    if tensors:
        first = next(iter(tensors.values())).dtype
        with np.errstate(all="ignore"):
            plain = {
                name: Tensor(FLOAT32.store(t.real() * 1.0))
                for name, t in tensors.items()
                if t.quant or t.dtype is first
            }
        yield drawn._replace(graph=drawn.graph._replace(types={}), inputs={**drawn.inputs, **plain})


def _of(drawn: Drawn, nodes: tuple[Node, ...], tensors: Mapping[str, Tensor]) -> Drawn:
    """With these nodes, and only the tensors and types that they need."""
    used = {name for node in nodes for name in (*node.inputs, *node.outputs)}
    inputs = {name: tensor for name, tensor in tensors.items() if name in used}
    types = {name: each for name, each in drawn.graph.types.items() if name in used or "output_*" in used}
    graph = drawn.graph._replace(nodes=nodes, inputs=tuple(inputs), types=types)
    return Drawn(graph, inputs, drawn.const and len(inputs) > 1)


def cropped(drawn: Drawn) -> Iterator[Drawn]:
    """With some axes cut short. Unlike a smaller draw, this keeps the values that a failure may need."""
    lengths: dict[int, list[tuple[str, int]]] = {}
    for name in _data(drawn):
        for axis, length in enumerate(drawn.inputs[name].shape):
            if length > 1:
                lengths.setdefault(length, []).append((name, axis))
    for length, axes in sorted(lengths.items(), reverse=True):
        half = length // 2
        # Axes of one length are often one axis of the op, seen in several operands.
        for chosen in [axes, *([axis] for axis in axes if len(axes) > 1)]:
            for start, stop in dict.fromkeys([(0, half), (half, length), (0, length - 1), (1, length)]):
                yield _cut(drawn, chosen, slice(start, stop))
    for name in _data(drawn):
        tensor = drawn.inputs[name]
        if tensor.shape[:1] == (1,) and len(tensor.shape) > 1 and not (tensor.quant and tensor.quant.axis is not None):
            yield _with(drawn, {name: tensor._replace(data=tensor.data[0])})


def _cut(drawn: Drawn, axes: Sequence[tuple[str, int]], part: slice) -> Drawn:
    inputs = dict(drawn.inputs)
    for name, axis in axes:
        data, quant = inputs[name]
        if quant and quant.axis == axis and not quant.block:
            zero = quant.zero_point[part] if len(quant.zero_point) > 1 else quant.zero_point
            quant = replace(quant, scale=quant.scale[part], zero_point=zero)
        inputs[name] = Tensor(np.ascontiguousarray(data[(slice(None),) * axis + (part,)]), quant)
    return _with(drawn, inputs)


def _with(drawn: Drawn, inputs: Mapping[str, Tensor]) -> Drawn:
    """With inputs of other shapes, so the outputs' shapes are open again."""
    types = {name: declared._replace(shape=None) for name, declared in drawn.graph.types.items()}
    return Drawn(drawn.graph._replace(types=types), {**drawn.inputs, **inputs}, drawn.const)


def _data(drawn: Drawn) -> list[str]:
    """The inputs that are not sizes, axes or indices."""
    return [name for name, operand in drawn.operands.items() if not operand.types.index]


def with_plainer_values(drawn: Drawn) -> Iterator[Drawn]:
    """With one input's values easier to read."""
    for name in _data(drawn):
        tensor = drawn.inputs[name]
        is_setting = drawn.operands[name].name in PARAMETERS
        if tensor.data.size and not is_setting and (tensor.dtype.is_float or tensor.dtype.is_integer):
            for values in _plainer(Tensor(tensor.data).real()):
                data = tensor.dtype.store(values)
                yield drawn._replace(inputs={**drawn.inputs, name: tensor._replace(data=data.reshape(tensor.shape))})


def _plainer(values: Array) -> Iterator[Array]:
    """No value becomes zero or changes its sign unless the input has such values: they may be out of its domain."""
    flat = values.reshape(-1)
    sign = -1 if (flat < 0).all() else 1
    yield (np.arange(flat.size) % 7 + 1).astype(flat.dtype) * sign
    plain = np.ones_like(flat) * sign
    yield plain
    if (flat <= 0).any() and (flat >= 0).any():
        yield np.zeros_like(flat)
    if flat.dtype.kind == "f":
        with np.errstate(all="ignore"):
            for digits in (0, 1, 2):
                rounded = np.round(flat, digits)
                yield np.where(np.isfinite(rounded) & (rounded != 0), rounded, flat)
    step = max(1, flat.size // 4) if flat.size > _ONE_BY_ONE else 1
    for start in range(0, flat.size, step):
        yield np.concatenate([flat[:start], plain[start : start + step], flat[start + step :]])


def clutter(tensor: Tensor) -> int:
    """Roughly, the characters that the values take in a spec."""
    with np.errstate(all="ignore"):
        values = Tensor(tensor.data).real().astype(np.float64)
        sizes = np.abs(values[np.isfinite(values)])
        decimals = sum(np.count_nonzero(np.abs(np.round(sizes, n) - sizes) > sizes * 1e-7) for n in (0, 1, 2, 2))
    digits = int(np.log10(np.maximum(sizes, 1)).astype(int).sum())
    # Zeros are short, but show nothing of what a kernel does with them.
    digits += not values.any()
    return digits + int(decimals) + int(np.count_nonzero(values < 0)) + 9 * (values.size - sizes.size)
