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

from benchmarks.harness import VXCHECK, Cost, Row, in_turn, scratch

PEER = "PyTorch in float64"
USUAL_TEST = """
import torch, torch.nn.functional as F
torch.manual_seed(0)
inputs = [torch.randn(shape).to(torch.{dtype}) for shape in {shapes}]
layer = lambda x, y=None, z=None: {expression}
expected = layer(*(x.double() for x in inputs))
actual = layer(*inputs)
torch.testing.assert_close(actual, expected.to(actual.dtype), rtol=0.02, atol=0.5)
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
]


def commands(layer: Layer, folder: Path) -> list[list[object]]:
    inputs = [{"shape": shape, "dtype": layer.dtype, "random": "normal"} for shape in layer.shapes]
    spec = {
        "op": layer.op,
        "opset": 23,
        "attrs": layer.attrs or {},
        "inputs": [*inputs, *layer.given],
        "golden": "reference",
    }
    (folder / "layer.yaml").write_text(json.dumps(spec))
    usual = USUAL_TEST.format(dtype=layer.dtype, shapes=layer.shapes, expression=layer.expression)
    return [[*VXCHECK, "run", folder / "layer.yaml", "-e", "torch"], [sys.executable, "-c", usual]]


def rows(only: Collection[str] = ()) -> Iterator[Row]:
    # Each side loses only what it pays: vxcheck ends its worker without waiting for torch to shut down.
    endings = [[sys.executable, "-c", f"import os, torch; {end}"] for end in ("os._exit(0)", "")]
    imports = [cost.seconds for cost in in_turn(endings, 5)]
    yield Row("Importing torch", imports[0], "importing it and shutting it down", imports[1])
    for group, layers, repeat in (("these six", HEADLINE, 3), ("the other families", FAMILIES, 1)):
        costs: list[list[Cost]] = []
        for layer in (each for each in layers if not only or each.op in only):
            with scratch() as folder:
                ours, peer = in_turn(commands(layer, folder), repeat, folder)
            costs.append([ours, peer])
            yield Row(
                layer.label, ours.seconds, PEER, peer.seconds, f"{ours.megabytes:.0f} against {peer.megabytes:.0f} MB"
            )
        if len(costs) == len(layers):
            own, usual = (
                statistics.geometric_mean(max(cost.seconds - paid, _LEAST) for cost in side)
                for side, paid in zip(zip(*costs), imports)
            )
            yield Row(f"Geometric mean of {group}, less the import", own, PEER, usual)


if __name__ == "__main__":
    from benchmarks.__main__ import line

    for each in rows(sys.argv[1:]):
        print(line(each), flush=True)
