"""A model's tensors in the layouts that their readers want. ONNX's windows are NCHW, and LiteRT's are NHWC."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vxcheck.errors import Unsupported
from vxcheck.importers.network import Layer, Network
from vxcheck.ir.graph import Node
from vxcheck.tensor.tensor import Tensor, TensorType

TO_NCHW, TO_NHWC = (0, 3, 1, 2), (0, 2, 3, 1)


class Form(NamedTuple):
    name: str
    nchw: bool = False


def transposed(tensor: Tensor, order: Sequence[int]) -> Tensor:
    data, quant = tensor
    if quant and quant.axis is not None:
        quant = replace(quant, axis=list(order).index(quant.axis))
    return Tensor(np.asarray(data.transpose(order), order="C"), quant)


def reshaped(tensor: Tensor, shape: Sequence[int]) -> Tensor:
    if tensor.quant and tensor.quant.axis is not None and tuple(shape) != tensor.shape:
        raise Unsupported("scales per channel on an operand that is not weights")
    return Tensor(tensor.data.reshape(shape), tensor.quant)


class Forms:
    """A tensor stays as the layer that made it left it. A reader that wants it otherwise gets glue in between."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.made: dict[int, Form] = {}
        """By the tensor's index in the file."""
        self.glue: list[Layer] = []
        """What has to come before the layer that is being converted."""

    def own(self, index: int) -> Tensor:
        """In the model's own layout."""
        name, nchw = self.made[index]
        tensor = self.network.values[name]
        return transposed(tensor, TO_NHWC) if nchw else tensor

    def shape(self, index: int) -> tuple[int, ...]:
        name, nchw = self.made[index]
        shape = self.network.values[name].shape
        return tuple(shape[axis] for axis in TO_NHWC) if nchw else shape

    def constant(self, tensor: Tensor) -> str:
        name = f"constant_{len(self.network.values)}"
        self.network.values[name] = tensor
        self.network.constants.add(name)
        return name

    def read(self, index: int, nchw: bool = False, shape: Sequence[int] | None = None) -> str:
        """The name of a tensor as NCHW, or else in its own layout and, if given, another shape."""
        network, (source, was_nchw) = self.network, self.made[index]
        shape = None if shape is None or tuple(shape) == self.shape(index) else tuple(shape)
        if nchw == was_nchw and shape is None:
            return source
        if source in network.constants:
            tensor = reshaped(self.own(index), shape) if shape else self.own(index)
            return self.constant(transposed(tensor, TO_NCHW) if nchw else tensor)
        name = f"tensor_{index}_" + ("x".join(map(str, shape)) if shape else "nchw" if nchw else "nhwc")
        if name not in network.types:
            nodes = []
            if nchw != was_nchw:
                between = name + "_nhwc" * bool(shape)
                nodes.append(Node("Transpose", (source,), (between,), {"perm": TO_NCHW if nchw else TO_NHWC}))
            if shape:
                sizes = self.constant(Tensor(np.array(shape, np.int64)))
                nodes.append(Node("Reshape", (nodes[0].outputs[0] if nodes else source, sizes), (name,)))
            tensor = network.values[source]
            network.types |= {node.outputs[0]: TensorType(tensor.dtype, None, tensor.quant) for node in nodes}
            self.glue.append(Layer(0, name, "layout", tuple(nodes), (name,), is_glue=True))
        return name
