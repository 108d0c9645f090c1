"""`diff DUMPS --model MODEL` on real models, against the time of importing the model. It downloads two by name.

Each model is dumped by a real engine four times: every layer or only the ends of fused runs, sound or with faults
planted in two layers. A row's note says whether exactly those layers failed.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import ROOT, VXCHECK, Row, process, scratch
from benchmarks.models import minilm, mobilenet, resnet18

sys.path.insert(0, str(ROOT / "tests"))
import dumping

Variant = tuple[str, Mapping[str, Any], Sequence[str]]
"""A title, the dumps, and the layers that must fail."""


def _onnx_variants(model: Any, ends: Sequence[str], faults: Mapping[str, str], gain: float = 1.05) -> Iterator[Variant]:
    """`faults` gives, for each faulty tensor, the end of its fused run."""
    every, faulty = dumping.computed(model), dumping.with_faults(model, list(faults), gain)
    ends = [name for name in every if name in {*ends, *(output.name for output in model.graph.output)}]
    yield "every layer", dumping.onnx_dumps(model, None, every), []
    yield "every layer, two faults", dumping.onnx_dumps(faulty, None, every), list(faults)
    yield "fused", dumping.onnx_dumps(model, None, ends, fuse=True), []
    yield "fused, two faults", dumping.onnx_dumps(faulty, None, ends, fuse=True), list(faults.values())


def _outputs(model: Any, *ops: str) -> list[str]:
    return [name for node in model.graph.node if node.op_type in ops for name in node.output if name]


def _next(model: Any, name: str, ends: Sequence[str]) -> str:
    """The first of `ends` that is computed from the tensor."""
    reached = {name}
    for node in model.graph.node:
        reached.update(node.output if reached.intersection(node.input) else ())
    return next(end for end in dumping.computed(model) if end in reached and end in ends)


def _networks(folder: Path) -> Iterator[tuple[str, Path, Iterator[Variant]]]:
    import onnx
    from onnxruntime.transformers.optimizer import optimize_model

    def variants(model: Any, faulty: str, *ends: str, gain: float = 1.05) -> Iterator[Variant]:
        candidates, dumped = _outputs(model, faulty), _outputs(model, *ends)
        chosen = candidates[len(candidates) // 6], candidates[len(candidates) * 2 // 3]
        return _onnx_variants(model, dumped, {name: _next(model, name, dumped) for name in chosen}, gain)

    path = resnet18(folder / "resnet18.onnx")
    yield "ResNet-18", path, variants(onnx.load(path), "Conv", "Relu", "MaxPool")
    qdq = folder / "qdq.onnx"
    yield "ResNet-18 QDQ", qdq, variants(dumping.quantised(path, qdq), "Conv", "QuantizeLinear", gain=1.2)
    path = folder / "minilm.onnx"
    optimize_model(str(minilm("model.onnx")), "bert", num_heads=12, hidden_size=384, opt_level=0).save_model_to_file(
        str(path)
    )
    ends = ("Attention", "SkipLayerNormalization", "EmbedLayerNormalization", "BiasGelu")
    yield "MiniLM, optimised", path, variants(onnx.load(path), "MatMul", *ends)
    path = mobilenet(folder / "mobilenet.tflite")
    yield "MobileNet int8", path, _tflite_variants(path.read_bytes(), (7, 39))


def _tflite_variants(content: bytes, faulty: Sequence[int]) -> Iterator[Variant]:
    for title, numbers in (("", ()), (", two faults", faulty)):
        dumps = dumping.tflite_dumps(content, numbers)
        given, *names = dumps
        yield f"every layer{title}", dumps, [names[number] for number in numbers]
        kept = {given, *names[1::2], names[-1], *(names[number] for number in faulty)}
        yield f"fused{title}", {name: dumps[name] for name in dumps if name in kept}, [names[n] for n in numbers]


def rows() -> Iterator[Row]:
    with scratch() as folder:
        for name, model, variants in _networks(folder):
            imported = process([*VXCHECK, "import", model, "-o", folder / "cases", "--force"], repeat=1)
            for title, dumps, faults in variants:
                np.savez(archive := folder / "dumps.npz", **dumps)
                command = [*VXCHECK, "diff", archive, "--model", model, "--json", report := folder / "report.json"]
                cost = process(command, repeat=1, codes=(0, 1, 3))
                results = json.loads(report.read_text())["results"]
                others = [result["id"].split(", ")[0] for result in results if result["status"] != "pass"]
                verdict = "as planted" if others == list(faults) else f"NOT AS PLANTED: {', '.join(others[:5])}"
                note = f"{len(results) - len(others)} pass, {len(others)} do not, {verdict}"
                yield Row(f"{name}: {title}", cost.seconds, "vxcheck import", imported.seconds, note)
