"""Deep graphs of the layers that engines fuse, with seeded weights."""

import numpy as np

from vxcheck.ir.graph import Graph, Node
from vxcheck.tensor.tensor import Tensor


class Network:
    def __init__(self, dtype, shape, seed=0):
        self.dtype, self.random, self.nodes, self.constants = dtype, np.random.default_rng(seed), [], {}
        self.inputs = {"x": Tensor(dtype.store(self.random.standard_normal(shape)))}

    def weight(self, *shape, std=1.0, mean=0.0):
        name = f"w{len(self.constants)}"
        self.constants[name] = Tensor(self.dtype.store(mean + std * self.random.standard_normal(shape)))
        return name

    def add(self, op, *inputs, **attrs):
        self.nodes.append(Node(op, inputs, (f"t{len(self.nodes)}",), attrs))
        return self.nodes[-1].outputs[0]

    def finish(self):
        inputs = self.inputs | self.constants
        return Graph(tuple(self.nodes), tuple(inputs), self.nodes[-1].outputs, constants=self.constants), inputs


def convolutions(dtype, depth, channels=32, seed=0):
    """Conv, BatchNormalization, Relu."""
    net, x = Network(dtype, (1, channels, 8, 8), seed), "x"
    for _ in range(depth):
        x = net.add("Conv", x, net.weight(channels, channels, 3, 3, std=(4.5 * channels) ** -0.5), pads=(1, 1, 1, 1))
        x = net.add("BatchNormalization", x, *(net.weight(channels, std=0.1, mean=mean) for mean in (1, 0, 0, 1)))
        x = net.add("Relu", x)
    return net.finish()


def dense(dtype, depth, width=256, seed=0):
    """MatMul, Add, LayerNormalization."""
    net, x = Network(dtype, (8, width), seed), "x"
    for _ in range(depth):
        x = net.add("Add", net.add("MatMul", x, net.weight(width, width, std=width**-0.5)), net.weight(width, std=0.1))
        x = net.add("LayerNormalization", x, net.weight(width, std=0.1, mean=1), net.weight(width, std=0.1))
    return net.finish()


def attention(dtype, depth, width=64, seed=0):
    """Softmax(Q K^T) V with a residual, then a Gelu layer."""
    net, x = Network(dtype, (24, width), seed), "x"
    for _ in range(depth):
        q, k, v = (net.add("MatMul", x, net.weight(width, width, std=width**-power)) for power in (1, 0.5, 0.5))
        scores = net.add("Softmax", net.add("MatMul", q, net.add("Transpose", k)))
        x = net.add("Add", x, net.add("MatMul", scores, v))
        x = net.add("LayerNormalization", x, net.weight(width, std=0.1, mean=1))
        x = net.add("Add", x, net.add("Gelu", net.add("MatMul", x, net.weight(width, width, std=width**-0.5))))
    return net.finish()
