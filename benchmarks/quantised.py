"""The named rounding rules against LiteRT's kernels, on as many outputs as wanted."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from vxcheck.engines import registry
from vxcheck.ir.graph import Graph, Node
from vxcheck.reference.evaluate import evaluate
from vxcheck.tensor.dtypes import INT8
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType

RULE_OF = {
    "litert:reference": "tflite_double",
    "litert:optimised": "tflite_double_up",
    "litert:xnnpack": "xnnpack_fp32",
}
Case = tuple[Graph, dict[str, Tensor]]


def layer(seed: int, channels: int, filters: int, size: int, kernel: int, group: int = 1) -> Case:
    """An int8 convolution whose channels' multipliers run from 0.0005 to 0.5, with few saturated outputs."""
    random = np.random.default_rng(seed)
    multipliers = np.geomspace(0.0005, 0.5, filters)
    # Every fourth is a power of two, which makes ties.
    multipliers[::4] = np.maximum(2.0 ** np.floor(np.log2(multipliers[::4])), 2.0**-10)
    x_scale = float(np.float32(random.uniform(0.01, 0.1)))
    y_scale = float(np.float32(x_scale * (2 if seed % 2 else random.uniform(1, 3))))
    w_scale = (multipliers * y_scale / x_scale).astype(np.float32)
    reach = np.clip(3 / multipliers / np.sqrt(channels // group * kernel**2), 1, 127).reshape(-1, 1, 1, 1)
    w = np.rint(random.uniform(-1, 1, (filters, channels // group, kernel, kernel)) * reach)
    inputs = {
        "x": Tensor(random.integers(-40, 33, (1, channels, size, size), np.int8), Quant((x_scale,), (-4,))),
        "w": Tensor(w.astype(np.int8), Quant(tuple(w_scale.tolist()), axis=0)),
        "b": Tensor(
            (random.uniform(-20, 20, filters) / multipliers).astype(np.int32),
            Quant(tuple((w_scale * np.float32(x_scale)).tolist()), axis=0),
        ),
    }
    node = Node("Conv", tuple(inputs), ("y",), {"pads": (kernel // 2,) * 4, "group": group})
    return Graph((node,), tuple(inputs), ("y",), {"y": TensorType(INT8, None, Quant((y_scale,), (5,)))}), inputs


def naming(graph: Graph, rule: str) -> Graph:
    quant = graph.types["y"].quant
    assert quant is not None
    return graph._replace(types={"y": graph.types["y"]._replace(quant=replace(quant, rounding=rule))})


def agreement(name: str, seeds: int) -> tuple[int, int, int]:
    """Outputs of 50,176 a seed, how many differ from the engine's rule, and how many `auto` fails."""
    engine = registry.load(name)
    outputs = differing = alarms = 0
    for seed in range(seeds):
        graph, inputs = layer(seed, 8, 64, 28, 3)
        evaluation = evaluate(graph, inputs, bounds=True)
        (actual,), accepted = engine.prepare(evaluation.graph)(inputs), evaluation.outputs[0].accepted()
        assert actual is not None and accepted is not None
        outputs += actual.size
        differing += int((actual != evaluate(naming(graph, RULE_OF[name]), inputs).outputs[0].tensor().data).sum())
        alarms += int(((actual < accepted.low) | (actual > accepted.high)).sum())
    return outputs, differing, alarms
