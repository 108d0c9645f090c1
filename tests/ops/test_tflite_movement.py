"""TFLite's data-movement operators against its own kernels."""

import numpy as np
import pytest
from draws import drawn_runs

from vxcheck.ir import registry

FAMILIES = tuple(f"vxcheck.ops.tflite.{family}" for family in ("movement", "layout", "indexing"))


@pytest.mark.parametrize("name", [name for name in registry.names() if registry.module_of(name) in FAMILIES])
def test_litert_gives_the_same_bits(name):
    pytest.importorskip("ai_edge_litert")
    ran = list(drawn_runs(name, 12, "litert:reference", "tflite-micro"))
    for seed, outputs in ran:
        for value, data in outputs:
            assert np.array_equal(value.tensor().data, data), seed
    assert ran


def test_bytes_are_copied_whatever_the_outputs_scale(check):
    spec = """
        op: tflite.PAD
        inputs: [{dtype: int8, quant: {scale: 0.5}, data: [4, 6]}, [[1, 0]]]
        golden: {dtype: int8, quant: {scale: 2, zero_point: -3}, data: [-3, 4, 6]}
        """
    assert [result.status for result in check(spec).values()] == ["pass"]


def test_what_tflite_refuses_is_rejected(check):
    spec = """
        golden: rejected
        cases:
          - {name: index, op: tflite.GATHER, inputs: [[1, 2], [-1]]}
          - {name: pad, op: tflite.PAD, inputs: [[1, 2], [[-1, 0]]]}
          - {name: mirror, op: tflite.MIRROR_PAD, inputs: [[1, 2], [[2, 0]]]}
          - {name: slice, op: tflite.SLICE, inputs: [[1, 2], [1], [2]]}
          - {name: split, op: tflite.SPLIT, attrs: {num_splits: 2}, inputs: [0, [1, 2, 3]]}
          - {name: broadcast, op: tflite.BROADCAST_TO, inputs: [[1, 2], [1]]}
        """
    assert {result.status for result in check(spec).values()} == {"pass"}
