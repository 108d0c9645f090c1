"""Large layers as whole processes: `vxcheck run -e torch` against PyTorch in float64 with `assert_close`.

Name layers to time only those:

    python -m benchmarks.layers Softmax Gelu
"""

from __future__ import annotations

import json
import statistics
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness import VXCHECK, Row, in_turn, scratch

PEER = "PyTorch in float64"
USUAL_TEST = """
import torch, torch.nn.functional as F
torch.manual_seed(0)
inputs = [torch.randn(shape).to(torch.{dtype}) for shape in {shapes}]
layer = lambda x, y=None, z=None: {expression}
expected = layer(*(x.double() for x in inputs))
actual = layer(*inputs)
torch.testing.assert_close(actual, expected.to(actual.dtype), rtol=0.02, atol=1)
"""
_LEAST = 0.1
"""Seconds. A smaller remainder is mostly noise, and would carry a geometric mean."""
SQUARE, IMAGES, HEADS = [4096, 4096], [32, 64, 112, 112], [1, 8, 2048, 64]


class Layer(NamedTuple):
    op: str
    shapes: list[list[int]]
    expression: str
    attrs: dict[str, Any] | None = None
    dtype: str = "float32"
    given: Sequence[Any] = ()
    """Further operands, as a spec writes them."""
    golden: Any = "reference"
    engine: str = "torch"

    @property
    def label(self) -> str:
        return f"{self.op}, {'x'.join(map(str, self.shapes[0]))}" + f", {self.dtype}" * (self.dtype != "float32")


HEADLINE = [
    Layer("MatMul", [[2048, 2048]] * 2, "x @ y"),
    Layer("Conv", [[8, 128, 56, 56], [128, 128, 3, 3]], "F.conv2d(x, y, padding=1)", {"pads": [1] * 4}),
    Layer("Attention", [HEADS] * 3, "F.scaled_dot_product_attention(x, y, z, is_causal=True)", {"is_causal": 1}),
    Layer("LayerNormalization", [SQUARE, [4096], [4096]], "F.layer_norm(x, [4096], y, z)"),
    Layer("Softmax", [[512, 32000]], "x.softmax(-1)"),
    Layer("Gelu", [SQUARE], "F.gelu(x)"),
]
_LAST_AXIS, _WINDOW = [{"dtype": "int64", "data": [1]}], {"kernel_shape": [3, 3], "strides": [2, 2]}
_STATISTICS = [{"shape": [64], "fill": fill} for fill in (0, 1)]
_SCALE = [{"shape": [4096], "fill": 1}]
_PLACES = "torch.randint(4096, [4096, 4096], generator=torch.Generator())"
_RECURRENT = "(torch.manual_seed(0) and torch.nn.{}(256, 256).to(x.dtype).requires_grad_(False))(x)[0]"


def _indices(shape: list[int], length: int) -> dict[str, Any]:
    return {"dtype": "int64", "shape": shape, "random": {"low": 0, "high": length - 1}}


def _weights(gates: int) -> list[dict[str, Any]]:
    return [{"shape": [1, gates * 256, 256], "random": {"low": -0.0625, "high": 0.0625}}] * 2


def _quantised(scale: float) -> dict[str, Any]:
    return {"dtype": "int8", "quant": {"scale": scale}, "data": "reference"}


FAMILIES = [
    Layer("Add", [SQUARE] * 2, "x + y"),
    Layer("Relu", [SQUARE], "x.relu()"),
    Layer("Exp", [SQUARE], "x.exp()"),
    Layer("Sigmoid", [SQUARE], "x.sigmoid()"),
    Layer("Greater", [SQUARE] * 2, "x > y"),
    Layer("Cast", [SQUARE], "x.half()", {"to": "float16"}),
    Layer("Transpose", [SQUARE], "x.T.contiguous()"),
    Layer("ReduceSum", [SQUARE], "x.sum(1, keepdim=True)", given=_LAST_AXIS),
    Layer("ReduceMax", [SQUARE], "x.amax(1, keepdim=True)", given=_LAST_AXIS),
    Layer("ArgMax", [SQUARE], "x.argmax(1, keepdim=True)", {"axis": 1}),
    Layer("CumSum", [SQUARE], "x.cumsum(1)", given=[{"dtype": "int64", "shape": [], "data": [1]}]),
    Layer("LogSoftmax", [[512, 32000]], "x.log_softmax(-1)"),
    Layer("RMSNormalization", [SQUARE, [4096]], "F.rms_norm(x, [4096], y, 1e-5)"),
    Layer("GroupNormalization", [IMAGES, [64], [64]], "F.group_norm(x, 8, y, z)", {"num_groups": 8}),
    Layer("MaxPool", [IMAGES], "F.max_pool2d(x, 3, 2)", _WINDOW),
    Layer("AveragePool", [IMAGES], "F.avg_pool2d(x, 3, 2)", _WINDOW),
    Layer(
        "ConvTranspose", [[8, 128, 56, 56], [128, 64, 4, 4]], "F.conv_transpose2d(x, y, stride=2)", {"strides": [2, 2]}
    ),
    Layer(
        "Resize",
        [[8, 128, 56, 56]],
        "F.interpolate(x, scale_factor=2, mode='bilinear')",
        {"mode": "linear"},
        given=[None, [1, 1, 2, 2]],
    ),
    Layer("GridSample", [[8, 64, 128, 128], [8, 128, 128, 2]], "F.grid_sample(x, y, align_corners=False)"),
    Layer("MatMul", [[2048, 2048]] * 2, "x @ y", dtype="bfloat16"),
    Layer("Softmax", [[512, 32000]], "x.softmax(-1)", dtype="bfloat16"),
    Layer("Gelu", [SQUARE], "F.gelu(x)", dtype="float16"),
    Layer("Conv", [[1, 64, 224, 224], [64, 64, 3, 3]], "F.conv2d(x, y, padding=1)", {"pads": [1] * 4}),
    Layer("BatchNormalization", [IMAGES, [64], [64]], "F.batch_norm(x, 0 * y, 0 * y + 1, y, z)", given=_STATISTICS),
    Layer("Einsum", [HEADS] * 2, "torch.einsum('bhqd,bhkd->bhqk', x, y)", {"equation": "bhqd,bhkd->bhqk"}),
    Layer("Concat", [SQUARE] * 2, "torch.cat([x, y], 1)", {"axis": 1}),
    Layer("Gather", [[32000, 512]], "x[torch.arange(8192) * 3]", given=[_indices([8192], 32000)]),
    Layer("GatherElements", [SQUARE], f"x.gather(0, {_PLACES})", given=[_indices(SQUARE, 4096)]),
    Layer(
        "ScatterElements",
        [[2048, 4096]],
        f"x.scatter_add(0, {_PLACES}[:2048] // 2, x)",
        {"reduction": "add"},
        given=[_indices([2048, 4096], 2048), {"shape": [2048, 4096], "random": "normal"}],
    ),
    Layer("TopK", [[512, 32000]], "x.topk(50)[0]", given=[{"dtype": "int64", "data": [50]}], golden=["reference"] * 2),
    Layer("DFT", [[4096, 1024, 2]], "torch.view_as_real(torch.fft.fft(torch.view_as_complex(x)))"),
    Layer("LSTM", [[128, 32, 256]], _RECURRENT.format("LSTM"), {"hidden_size": 256}, given=_weights(4)),
    Layer(
        "GRU", [[128, 32, 256]], _RECURRENT.format("GRU"), {"hidden_size": 256}, given=_weights(3), engine="onnxruntime"
    ),
    Layer(
        "Conv",
        [[8, 128, 56, 56], [128, 128, 3, 3]],
        "(F.conv2d(x, y, padding=1) / 500).round()",
        {"pads": [1] * 4},
        "int8",
        golden=_quantised(2),
        engine="onnxruntime",
    ),
    Layer(
        "MatMul", [[2048, 2048]] * 2, "(x @ y / 500).round()", dtype="int8", golden=_quantised(2), engine="onnxruntime"
    ),
    Layer(
        "Add", [SQUARE] * 2, "(0.5 * x + 0.5 * y).round()", dtype="int8", golden=_quantised(0.07), engine="onnxruntime"
    ),
    Layer(
        "tflite.CONV_2D",
        [[8, 56, 56, 128], [128, 3, 3, 128]],
        "(F.conv2d(x.permute(0, 3, 1, 2), y.permute(0, 3, 1, 2), padding=1) / 500).round()",
        dtype="int8",
        golden=_quantised(2),
        engine="onnxruntime",
    ),
    Layer("tflite.SOFTMAX", [[512, 32000]], "x.softmax(-1)"),
    Layer("timvx.Conv2d", [[8, 128, 56, 56], [128, 128, 3, 3]], "F.conv2d(x, y)"),
    Layer("microsoft.BiasGelu", [SQUARE, [4096]], "F.gelu(x + y)"),
    Layer("microsoft.SkipLayerNormalization", [[2, 2048, 4096]] * 2, "F.layer_norm(x + y, [4096])", given=_SCALE),
    Layer("openvx.Box3x3", [[2160, 3840]], "F.avg_pool2d(x[None], 3, 1)", dtype="uint8", engine="opencv"),
]


def commands(layer: Layer, folder: Path) -> list[list[object]]:
    quant = {"quant": {"scale": 0.05}} if layer.dtype == "int8" else {}
    inputs = [{"shape": shape, "dtype": layer.dtype, "random": "normal", **quant} for shape in layer.shapes]
    spec = {
        "op": layer.op,
        "opset": 23,
        "attrs": layer.attrs or {},
        "inputs": [*inputs, *layer.given],
        "golden": layer.golden,
    }
    (folder / "layer.yaml").write_text(json.dumps(spec))
    # The usual test of an integer kernel computes in floats too.
    usual = USUAL_TEST.format(
        dtype="float32" if "int" in layer.dtype else layer.dtype, shapes=layer.shapes, expression=layer.expression
    )
    return [[*VXCHECK, "run", folder / "layer.yaml", "-e", layer.engine], [sys.executable, "-c", usual]]


def rows(only: Collection[str] = ()) -> Iterator[Row]:
    # Each side loses only what it pays: vxcheck ends its worker without waiting for torch to shut down.
    imports = [[sys.executable, "-c", f"import os, torch; {end}"] for end in ("os._exit(0)", "")]
    for group, layers, repeat in (("these six", HEADLINE, 7), ("the others on torch", FAMILIES, 1)):
        remainders: list[list[float]] = []
        for layer in (each for each in layers if not only or each.op in only):
            with scratch() as folder:
                # The imports are timed beside each layer, since the machine drifts by more than what is left.
                ours, peer, *paid = in_turn([*commands(layer, folder), *imports], repeat, folder)
            note = f"{ours.megabytes:.0f} against {peer.megabytes:.0f} MB"
            if layer.engine == "torch":
                remainders.append([max(a.seconds - b.seconds, _LEAST) for a, b in zip((ours, peer), paid)])
                note += "; less the import, {:.2f} against {:.2f} s".format(*remainders[-1])
            label = layer.label + f", on {layer.engine}" * (layer.engine != "torch")
            yield Row(label, ours.seconds, PEER, peer.seconds, note)
        if len(remainders) == sum(layer.engine == "torch" for layer in layers):
            own, usual = map(statistics.geometric_mean, zip(*remainders))
            yield Row(f"Geometric mean of {group}, less the import", own, PEER, usual)


if __name__ == "__main__":
    from benchmarks.__main__ import line

    for each in rows(sys.argv[1:]):
        print(line(each), flush=True)
