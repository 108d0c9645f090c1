"""The elementwise, matrix, normalisation and reduction ops at a million elements, against onnx.reference."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row
from benchmarks.reference import PEER, normal, runners, seconds
from vxcheck.ops import registry
from vxcheck.tensor.dtypes import BOOL, FLOAT32

FAMILIES = "activation arithmetic lengths logic matrix normalisation ranking reduction scans softmax unary"
ATTRS: dict[str, dict[str, Any]] = {
    "BitShift": {"direction": "LEFT"},
    "Einsum": {"equation": "ij,kj->ik"},
    "LRN": {"size": 5},
    "Mod": {"fmod": 1},
}


def jobs() -> Iterator[tuple[str, list[Any]]]:
    x, y, row, image, channel = normal(1024, 1024), normal(1024, 1024), normal(1024), normal(4, 64, 64, 64), normal(64)
    fraction, counts, axes = np.abs(np.tanh(x)), (np.abs(y) * 2).astype(np.uint32), np.array([1])
    special = {
        **{name: [fraction] for name in ("Acos", "Asin", "Atanh", "Log", "Log1p", "Sqrt")},
        **{name: [x, y[:, :256]] for name in ("MatMul", "Gemm")},
        **{name: [image] for name in ("LRN", "MeanVarianceNormalization")},
        **{name: [x, row] for name in ("PRelu", "LayerNormalization", "RMSNormalization")},
        **{name: [1 + x / 100, np.array(1)] for name in ("CumSum", "CumProd")},
        "Acosh": [1 + fraction],
        "BatchNormalization": [image, channel, channel, channel, np.abs(channel)],
        "Clip": [x, np.float32(0), np.float32(1)],
        "Det": [normal(1024, 32, 32) / 3],
        "Einsum": [x, y[:256]],
        "GroupedMatMul": [x[:, :256], normal(8, 256, 256), counts[:, :2].astype(np.int64) % 8],
        "InstanceNormalization": [image, channel, channel],
        "Pow": [fraction, y],
        "TopK": [x, np.array([10])],
        "Where": [x > 0, x, y],
    }
    for name in registry.names():
        # The peer cannot run GroupNormalization without typed inputs.
        if (
            registry.module_of(name).removeprefix("vxcheck.ops.onnx.") in FAMILIES.split()
            and name != "GroupNormalization"
        ):
            operands = registry.versions(name)[-1].operands
            pair = {FLOAT32: [x, y], BOOL: [x > 0, y > 0]}.get(operands[0].types.allowed[0], [counts, counts])
            plain = [fraction, axes] if name.startswith("Reduce") else pair[: len(operands) + operands[0].variadic]
            yield name, special.get(name, plain)


def rows() -> Iterator[Row]:
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name, inputs in jobs():
            ours, peer = map(seconds, runners(name, inputs, ATTRS.get(name, {})))
            yield Row(name, ours, PEER, peer, target=1 / 3)
