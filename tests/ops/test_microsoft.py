"""The microsoft.* ops against onnxruntime's own kernels, and their bounds against wrong kernels."""

from pathlib import Path

import numpy as np
import pytest
from draws import drawn_runs

from vxcheck.ir import registry
from vxcheck.ir.graph import Graph, Node
from vxcheck.reference.evaluate import evaluate
from vxcheck.spec.case import NO_MARGIN
from vxcheck.spec.load import load
from vxcheck.spec.tolerance import AUTO
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare
from vxcheck.verdict.trial import counted, derived

NAMES = [name for name in registry.names() if name.startswith("microsoft.")]
RANDOM = np.random.default_rng(0)


def passes(value, data):
    return compare(Tensor(data), derived(value, AUTO, counted(value, NO_MARGIN, value.shape), "reference", "")).passed


def outputs(op, *operands, count=1, **attrs):
    inputs = {f"x{i}": Tensor(np.asarray(x)) for i, x in enumerate(operands) if x is not None}
    names, results = (tuple(f"x{i}" if x is not None else "" for i, x in enumerate(operands)), tuple("abcd"[:count]))
    graph = Graph((Node(f"microsoft.{op}", names, results, attrs),), tuple(inputs), results)
    return evaluate(graph, inputs, bounds=True).outputs


def normal(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def test_every_op_has_a_shipped_case():
    assert {case.graph.label for case in load([Path(__file__).parents[2] / "specs" / "microsoft"])} == set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_onnxruntimes_own_kernel_passes(name):
    pytest.importorskip("onnxruntime")
    ran = list(drawn_runs(name, 5, "onnxruntime", "onnxruntime", bounds=True))
    for seed, outputs in ran:
        assert all(passes(value, data) for value, data in outputs), seed
    assert ran


@pytest.mark.parametrize(("level", "steps", "allowed"), [(0, 127, False), (4, 127, True), (4, 31, False)])
def test_matmul_nbits_rounds_its_input_only_as_far_as_its_level_says(level, steps, allowed):
    a, codes, scales = normal(8, 128), RANDOM.integers(0, 256, (64, 4, 16), np.uint8), np.abs(normal(64, 4))
    (y,) = outputs("MatMulNBits", a, codes, scales, K=128, N=64, block_size=32, accuracy_level=level)
    w = ((np.stack([codes & 15, codes >> 4], -1).reshape(64, 4, 32) - 8.0) * scales[..., None]).reshape(64, 128).T
    blocks = a.reshape(8, 4, 32).astype(np.float64)
    step = np.abs(blocks).max(-1, keepdims=True) / steps
    assert passes(y, (a @ w).astype(np.float32))
    assert passes(y, ((np.rint(blocks / step) * step).reshape(8, 128) @ w).astype(np.float32)) == allowed


def test_a_quantised_sum_may_go_either_way_only_at_a_tie():
    scale, zero = np.float32(0.5), np.uint8(0)
    (y,) = outputs("QLinearAdd", np.uint8([1, 2, 3]), scale, zero, np.uint8([0]), scale, zero, 2 * scale, zero)
    assert passes(y, np.uint8([0, 1, 1])) and passes(y, np.uint8([1, 1, 2]))
    assert not passes(y, np.uint8([0, 2, 2]))


def test_spare_slots_of_a_cache_are_neither_read_nor_compared():
    q, cache = normal(1, 1, 16), normal(1, 1, 6, 16)
    spoilt = np.where(np.arange(6)[:, None] < 3, cache, np.float32(np.nan))
    lengths, attrs = (np.int32([3]), np.int32(4)), {"num_heads": 1, "kv_num_heads": 1, "count": 3}
    clean = outputs("GroupQueryAttention", q, q, q, cache, cache, *lengths, **attrs)
    y, present, _ = outputs("GroupQueryAttention", q, q, q, spoilt, spoilt, *lengths, **attrs)
    assert np.array_equal(y.data, clean[0].data)
    assert not passes(present, spoilt)
    spoilt[0, 0, 3] = q
    assert passes(present, spoilt)


def test_packed_operands_give_what_separate_ones_do():
    q, k, v = parts = normal(3, 2, 5, 12)
    packed = parts.reshape(3, 2, 5, 3, 4).transpose(1, 2, 3, 0, 4)
    (wanted,) = outputs("MultiHeadAttention", q, k, v, num_heads=3)
    for operands in ((packed,), (q, packed[:, :, :, 1:])):
        assert np.array_equal(outputs("MultiHeadAttention", *operands, num_heads=3)[0].data, wanted.data)


def test_a_dynamic_lstm_with_wrong_scales_fails():
    w, r = (RANDOM.integers(-63, 64, (1, depth, 32), np.int8) for depth in (16, 8))
    x, zero = normal(5, 4, 16), np.int8([0])

    def lstm(gain):
        scale = np.float32([0.005 * gain])
        return outputs("DynamicQuantizeLSTM", x, w, r, *[None] * 5, scale, zero, scale, zero, hidden_size=8)[0]

    assert passes(lstm(1), lstm(1.002).tensor().data) and not passes(lstm(1), lstm(1.1).tensor().data)
