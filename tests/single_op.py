"""One ONNX op on arrays, with its bounds."""

import numpy as np

from vxcheck.ir import registry
from vxcheck.ir.draw import Sample, as_graph
from vxcheck.reference.evaluate import evaluate
from vxcheck.tensor.tensor import Tensor


def apply(name, *arrays, opset=None, outputs=None, **attrs):
    """The op's results, as values."""
    opset = opset or registry.default_opset(name)
    sample = Sample([None if x is None else Tensor(np.asarray(x)) for x in arrays], attrs, outputs)
    return evaluate(*as_graph(registry.lookup(name, opset), sample, opset), bounds=True).outputs


def result(name, *arrays, **options):
    """The first result, as stored."""
    return apply(name, *arrays, **options)[0].tensor().data


def accepted(value, output):
    """Which elements of `output` a correct kernel may give."""
    got = np.asarray(output).astype(value.dtype.wide)
    assert got.shape == value.shape
    inside = (got == value.data) | ((got != got) & (value.data != value.data))
    if bound := value.accepted():
        for low, high in ((bound.low, bound.high), *bound.also):
            is_open = (low == -np.inf) & (high == np.inf)
            inside = inside | ((low <= got) & (got <= high)) | ((got != got) & (is_open | (low != low)))
    return inside
