"""The reference evaluator, without bounds, against onnx.reference on one BLAS thread."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, best
from vxcheck.ir import registry
from vxcheck.ir.draw import Sample, as_graph
from vxcheck.reference.evaluate import evaluate
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor

PEER = "onnx.reference"
Job = tuple[str, str, Sequence[Any], dict[str, Any]]
"""A label, an op, its inputs and its attributes."""
_random = np.random.default_rng(0)


def normal(*shape: int) -> Array:
    return _random.standard_normal(shape, np.float32)


def octets(*shape: int) -> Array:
    return _random.integers(0, 256, shape, np.uint8)


def boxes(count: int, size: int) -> Array:
    corners = _random.uniform(0, size / 2, (count, 4)).astype(np.float32)
    return np.hstack([corners[:, :2], corners[:, :2] + corners[:, 2:]])


def layers() -> Iterator[Job]:
    """Layers of ResNet-18, MobileNet, U-Net, Mask R-CNN and BERT-base, at batch 1."""
    same, halve = {"pads": [1] * 4}, {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
    yield "Conv 64x56x56, 3x3", "Conv", [normal(1, 64, 56, 56), normal(64, 64, 3, 3), normal(64)], same
    depthwise = [normal(1, 144, 56, 56), normal(144, 1, 3, 3), normal(144)]
    yield "depthwise Conv 144x56x56, 3x3", "Conv", depthwise, same | {"group": 144}
    transposed = [normal(1, 64, 28, 28), normal(64, 32, 4, 4), normal(32)]
    yield "ConvTranspose 64x28x28, 4x4", "ConvTranspose", transposed, same | {"strides": [2, 2]}
    yield "MaxPool 64x112x112, 3x3", "MaxPool", [normal(1, 64, 112, 112)], halve
    yield "AveragePool 64x56x56, 3x3", "AveragePool", [normal(1, 64, 56, 56)], halve
    yield (
        "Resize 64x56x56, linear",
        "Resize",
        [normal(1, 64, 56, 56), None, np.array([1, 1, 2, 2], np.float32)],
        {"mode": "linear"},
    )
    regions = [normal(1, 256, 50, 50), boxes(16, 50), np.zeros(16, np.int64)]
    yield (
        "RoiAlign 256x50x50, 16 regions",
        "RoiAlign",
        regions,
        {"output_height": 7, "output_width": 7, "sampling_ratio": 2},
    )
    yield "GridSample 32x56x56", "GridSample", [normal(1, 32, 56, 56), normal(1, 56, 56, 2) / 2], {}
    yield "Softmax 12x128x128", "Softmax", [normal(1, 12, 128, 128)], {}
    yield "MatMul 128x768x3072", "MatMul", [normal(128, 768), normal(768, 3072)], {}
    yield "Gelu 128x3072", "Gelu", [normal(128, 3072)], {}


def millions() -> Iterator[Job]:
    """The window and sampling ops at about a million elements, where the peer does not take minutes."""
    x, same = normal(1, 16, 256, 256), {"pads": [1] * 4}
    yield "3x3", "Conv", [x, normal(16, 16, 3, 3)], same
    yield "1x1", "Conv", [x, normal(16, 16, 1, 1)], {}
    yield "2x2", "ConvTranspose", [normal(1, 4, 256, 256), normal(4, 4, 2, 2)], {"strides": [2, 2]}
    yield "4 taps", "CausalConvWithState", [normal(1, 1024, 1024), normal(1024, 1, 4)], {}
    q, w, zero, scale = octets(*x.shape), octets(16, 16, 3, 3), np.array(128, np.uint8), np.array(0.01, np.float32)
    yield "3x3", "ConvInteger", [q, w, zero, zero], same
    yield "3x3", "QLinearConv", [q, scale, zero, w, scale, zero, scale * 10, zero], same
    yield (
        "2x2",
        "Col2Im",
        [normal(1, 64, 128 * 128), np.array([256, 256], np.int64), np.array([2, 2], np.int64)],
        {"strides": [2, 2]},
    )
    halve = {"kernel_shape": [2, 2], "strides": [2, 2]}
    for op in ("MaxPool", "AveragePool", "LpPool"):
        yield "2x2", op, [x], halve
    for op in ("GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool"):
        yield "", op, [x], {}
    quarter = normal(1, 16, 128, 128)
    yield "2x2", "MaxUnpool", [quarter, np.arange(quarter.size).reshape(quarter.shape) * 4], halve
    double = np.array([1, 1, 2, 2], np.float32)
    for mode in ("nearest", "linear", "cubic"):
        yield mode, "Resize", [quarter, None, double], {"mode": mode}
    yield "antialias", "Resize", [x, None, 1 / double], {"mode": "linear", "antialias": 1}
    yield "nearest", "Upsample", [quarter, double], {}
    yield "", "AffineGrid", [normal(2, 2, 3), np.array([2, 1, 512, 512], np.int64)], {}
    yield "", "CenterCropPad", [x, np.array([1, 16, 240, 272], np.int64)], {}
    candidates = [boxes(300, 100)[None], normal(1, 4, 300), np.array([50], np.int64), np.array([0.5], np.float32)]
    yield "300 boxes", "NonMaxSuppression", candidates, {}


def runners(op: str, inputs: Sequence[Any], attrs: dict[str, Any]) -> tuple[Callable[..., Any], Callable[[], Any]]:
    """One call of the reference and one of the peer, each on a graph that is already built."""
    from onnx import helper
    from onnx.reference import ReferenceEvaluator

    opset = 9 if op == "Upsample" else registry.default_opset(op)
    sample = Sample([None if x is None else Tensor(np.asarray(x)) for x in inputs], attrs)
    graph, tensors = as_graph(registry.lookup(op, opset), sample, opset)
    node = helper.make_node(op, graph.nodes[0].inputs, graph.outputs, **attrs)
    ends = ([helper.make_empty_tensor_value_info(name) for name in names] for names in (tensors, graph.outputs))
    peer = ReferenceEvaluator(helper.make_graph([node], op, *ends), opsets={"": opset})
    feeds = {name: tensor.data for name, tensor in tensors.items()}
    return partial(evaluate, graph, tensors), partial(peer.run, None, feeds)


def seconds(work: Callable[[], Any]) -> float:
    """CPU time: the best of several calls, unless the first is slow."""
    first = best(work, 1, time.process_time)
    return first if first > 1 else min(first, best(work, 3 if first > 0.1 else 15, time.process_time))


def rows() -> Iterator[Row]:
    with threadpool_limits(1):
        timed = []
        for label, op, inputs, attrs in layers():
            ours, peer = map(seconds, runners(op, inputs, attrs))
            timed.append((ours, peer))
            yield Row(label, ours, PEER, peer)
        ours, peer = map(statistics.geometric_mean, zip(*timed))
        yield Row(f"geometric mean of these {len(timed)} layers", ours, PEER, peer, target=8)
        for label, op, inputs, attrs in millions():
            ours, peer = map(seconds, runners(op, inputs, attrs))
            yield Row(f"{op} {label}".strip(), ours, PEER, peer, target=1 / 3)
        tiny, other = runners("Conv", [normal(1, 3, 8, 8), normal(4, 3, 3, 3)], {})
        ours, peer = (best(run, 500, time.process_time) for run in (partial(tiny, True), other))
        yield Row("Conv 3x8x8, 3x3, with bounds", ours, PEER, peer, note="the peer derives no bound")
