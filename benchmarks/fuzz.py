"""vxcheck fuzz on onnxruntime, against a property test written with Hypothesis and onnx.reference."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from benchmarks.harness import ROOT, VXCHECK, Row, process, scratch

_CONV_CASES = 3_000


def property_test(cases: int) -> None:
    """The usual way to fuzz an ONNX runtime. It draws only plain 2-D float32 convolutions, which favours it."""
    import vxcheck  # noqa: F401, I001  (turns onnxruntime's telemetry off)
    import numpy as np
    import onnxruntime
    from hypothesis import HealthCheck, given, settings, strategies
    from onnx import TensorProto, helper
    from onnx.reference import ReferenceEvaluator

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL

    @settings(max_examples=cases, database=None, deadline=None, derandomize=True, suppress_health_check=[*HealthCheck])
    @given(strategies.data())
    def agrees(data: Any) -> None:
        def sizes(count: int, low: int, high: int) -> list[int]:
            return [data.draw(strategies.integers(low, high)) for _ in range(count)]

        kernel, (channels, filters), random = sizes(2, 1, 5), sizes(2, 1, 9), np.random.default_rng(sizes(1, 0, 999))
        image = [k + extra for k, extra in zip(kernel, sizes(2, 0, 9))]
        shapes = {"x": (1, channels, *image), "w": (filters, channels, *kernel)}
        feeds = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
        node = helper.make_node("Conv", ["x", "w"], ["y"], strides=sizes(2, 1, 3), pads=sizes(4, 0, 2))
        x, w, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shapes.get(name)) for name in "xwy")
        graph = helper.make_graph([node], "conv", [x, w], [y])
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 21)])
        (got,) = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
        (want,) = ReferenceEvaluator(model).run(None, feeds)
        np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-4)

    agrees()


def rows() -> Iterator[Row]:
    with scratch() as folder:
        fuzz = [*VXCHECK, "fuzz", "-e", "onnxruntime", "-o", folder]
        ours = process([*fuzz, "Conv", "--cases", _CONV_CASES], 2, (0, 1))
        peer = process([sys.executable, "-m", "benchmarks.fuzz"], 2, cwd=ROOT)
        yield Row(f"Fuzz {_CONV_CASES:,} Conv cases on onnxruntime", ours.seconds, "Hypothesis", peer.seconds)


if __name__ == "__main__":
    property_test(_CONV_CASES)
