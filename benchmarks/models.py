"""Importing real models, and running their layers. It downloads two models by name, with huggingface_hub.

There is no peer: no other tool writes a model's layers as cases. Each row's note has the counts.
"""

from __future__ import annotations

import json
import subprocess
import sys
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import ROOT, VXCHECK, Row, process, scratch
from vxcheck import formats
from vxcheck.spec.load import load

_MOBILENET_V2 = [(1, 16, 1), (6, 24, 2), (6, 24, 1), (6, 32, 2), *[(6, 32, 1)] * 2, (6, 64, 2), *[(6, 64, 1)] * 3]
_MOBILENET_V2 += [*[(6, 96, 1)] * 3, (6, 160, 2), *[(6, 160, 1)] * 2, (6, 320, 1)]
_LITERT = ("litert:reference", "litert:optimised", "litert:xnnpack")
# The reference behind a `python:` engine. Given the weights whose checksum is FAULTY, it loses one in a thousand.
_FAULTY_ENGINE = """
import zlib

from vxcheck.ir import registry
from vxcheck.reference.evaluate import evaluate
from vxcheck.ir.graph import Graph, Node
from vxcheck.tensor import dtypes
from vxcheck.tensor.tensor import Tensor, TensorType


def __getattr__(op):
    def kernel(*arrays, opset, input_quant, output_quant, output_dtypes, **attrs):
        if len(arrays) > 1 and zlib.crc32(arrays[1]) == FAULTY:
            arrays = (arrays[0], arrays[1].copy(), *arrays[2:])
            arrays[1].flat[::1000] = 0
        inputs = {f"x{i}": Tensor(*pair) for i, pair in enumerate(zip(arrays, input_quant))}
        types = {f"y{i}": TensorType(dtypes.of(t), None, output_quant[i]) for i, t in enumerate(output_dtypes)}
        attrs = {key: registry.lookup(op, opset).convert_attribute(key, value, opset) for key, value in attrs.items()}
        graph = Graph((Node(op, tuple(inputs), tuple(types), attrs),), tuple(inputs), tuple(types), types, opset=opset)
        return tuple(value.tensor().data for value in evaluate(graph, inputs).outputs)

    if op.startswith("_"):
        raise AttributeError(op)
    return kernel
"""


def resnet18(path: Path) -> Path:
    """timm/resnet18.a1_in1k, whose weights are under the Apache License 2.0, with its normalisations unfolded."""
    import onnx
    from huggingface_hub import hf_hub_download
    from onnx import helper, numpy_helper

    archive = hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    weights = {key: formats.read(archive, key) for key in formats.members(archive) if "num_batches" not in key}
    nodes = []

    def add(op: str, name: str, *inputs: str, **attrs: Any) -> str:
        nodes.append(helper.make_node(op, inputs, [name], name, **attrs))
        return name

    def convolution(x: str, conv: str, norm: str, stride: int) -> str:
        pad = weights[f"{conv}.weight"].shape[-1] // 2
        x = add("Conv", conv, x, f"{conv}.weight", strides=[stride] * 2, pads=[pad] * 4)
        statistics = (f"{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var"))
        return add("BatchNormalization", norm, x, *statistics)

    x = add("Relu", "act1", convolution("image", "conv1", "bn1", 2))
    x = add("MaxPool", "maxpool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in (f"layer{stage}.{place}" for stage in (1, 2, 3, 4) for place in (0, 1)):
        stride = 1 + (f"{block}.downsample.0.weight" in weights)
        y = add("Relu", f"{block}.act1", convolution(x, f"{block}.conv1", f"{block}.bn1", stride))
        y = convolution(y, f"{block}.conv2", f"{block}.bn2", 1)
        x = convolution(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if stride > 1 else x
        x = add("Relu", f"{block}.act2", add("Add", f"{block}.add", y, x))
    add("Gemm", "fc", add("Flatten", "flatten", add("GlobalAveragePool", "pool", x)), "fc.weight", "fc.bias", transB=1)
    graph = helper.make_graph(
        nodes,
        "resnet18",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, ["batch", 3, 224, 224])],
        [helper.make_tensor_value_info("fc", onnx.TensorProto.FLOAT, ["batch", 1000])],
        [numpy_helper.from_array(np.asarray(data), key) for key, data in weights.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


def mobilenet(path: Path) -> Path:
    """MobileNetV2's blocks in int8, with seeded weights and calibrated scales."""
    sys.path.insert(0, str(ROOT / "tests"))
    import tflite_models

    path.write_bytes(tflite_models.mobilenet(224, _MOBILENET_V2, 1000)[1].content())
    return path


def minilm(file: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}"))


def _report(folder: Path, engine: str) -> Any:
    report = folder.with_suffix(".json")
    subprocess.run([*VXCHECK, "run", folder, "-e", engine, "--json", report], capture_output=True, check=False)
    return json.loads(report.read_text())


def _counts(report: Any) -> str:
    return ", ".join(f"{count} {status}" for status, count in report["summary"].items() if count)


def _planted(folder: Path) -> str:
    """Which cases fail when one kernel, that of a layer in the middle of the model, has a small fault."""
    layers = [
        (case, case.inputs[node.inputs[1]])
        for case in load([folder])
        for node in case.graph.nodes
        if node.op in ("Conv", "MatMul", "MatMulInteger") and node.inputs[1] in case.inputs
    ]
    layers = [(case, weights) for case, weights in layers if weights.const]
    case, weights = layers[len(layers) // 2]
    engine = folder.with_suffix(".py")
    engine.write_text(f"FAULTY = {zlib.crc32(weights.make().data)}\n{_FAULTY_ENGINE}")
    report = _report(folder, f"python:{engine}")
    failed = [result["id"] for result in report["results"] if result["status"] != "pass"]
    return f"{_counts(report)}; a planted fault {'fails its own case alone' if failed == [case.id] else 'IS MISPLACED'}"


def _model_rows(name: str, model: Path, engines: Sequence[str], folder: Path) -> Iterator[Row]:
    for how, options in (("layers", ()), ("fused runs", ("--fuse",))):
        cost = process([*VXCHECK, "import", model, "-o", folder, "--force", *options], repeat=1)
        size = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
        yield Row(
            f"{name}: import {how}",
            cost.seconds,
            note=f"{size:.0f} MB, peak {cost.megabytes:.0f} MB; {_planted(folder)}",
        )
        for engine in ("reference", *engines):
            cost = process([*VXCHECK, "run", folder, "-e", engine], repeat=1, codes=(0, 1))
            yield Row(f"{name}: run {how} on {engine}", cost.seconds, note=_counts(_report(folder, engine)))


def rows() -> Iterator[Row]:
    with scratch() as folder:
        yield from _model_rows("ResNet-18", resnet18(folder / "resnet18.onnx"), ["onnxruntime"], folder / "resnet")
        yield from _model_rows("MiniLM", minilm("model.onnx"), ["onnxruntime"], folder / "minilm")
        yield from _model_rows("MiniLM int8", minilm("model_quantized.onnx"), ["onnxruntime"], folder / "minilm8")
        yield from _model_rows("MobileNet int8", mobilenet(folder / "mobilenet.tflite"), _LITERT, folder / "mobilenet")
