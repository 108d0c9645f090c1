"""What the tests of the vision ops share."""

import numpy as np

from vxcheck.ir import registry
from vxcheck.ir.draw import Draw, as_graph, opset_for
from vxcheck.ir.graph import Graph, Node
from vxcheck.reference.evaluate import evaluate
from vxcheck.tensor.tensor import Tensor

OPS = [name for name in registry.names() if name.startswith(("acl.", "openvx."))]


def u8(rows):
    return np.array(rows, np.uint8)


def s16(rows):
    return np.array(rows, np.int16)


def noise(shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def node(name, inputs, outputs, **attrs):
    op = registry.lookup(name)
    converted = {key: op.convert_attribute(key, value, 21) for key, value in attrs.items()}
    return Node(name, tuple(inputs.split()), tuple(outputs.split()), converted)


def evaluated(nodes, **arrays):
    """The last node's outputs, with bounds."""
    inputs = {name: Tensor(array) for name, array in arrays.items()}
    return evaluate(Graph(tuple(nodes), tuple(inputs), nodes[-1].outputs), inputs, bounds=True)


def run(name, *arrays, **attrs):
    inputs = {f"in{i}": array for i, array in enumerate(arrays)}
    return evaluated([node(name, " ".join(inputs), "out*", **attrs)], **inputs).outputs


def drawn(name, seed):
    op = registry.lookup(name)
    return as_graph(op, op.draw(Draw(op, seed)), opset_for(op))


def left_out(value):
    return np.zeros(value.shape, bool) if value.undefined is None else np.asarray(value.undefined)


def accepts(value, data):
    """Where `auto` lets `data` stand for `value`."""
    passed, bound = (data == value.data) | left_out(value), value.accepted()
    for low, high in ((bound.low, bound.high), *bound.also) if bound else ():
        passed |= (low <= data) & (data <= high)
    return passed


def allowed(value, *index):
    """Every value that `auto` accepts for one pixel of a uint8 result."""
    return [level for level in range(256) if accepts(value, np.full(value.shape, level))[index]]
