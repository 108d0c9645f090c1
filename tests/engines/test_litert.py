"""The litert engine, and the rounding rules against its kernels."""

from pathlib import Path

import numpy as np
import pytest

from vxcheck.engines import registry as engines
from vxcheck.errors import InputError, Unsupported
from vxcheck.fuzz.draw_quantised import quantise_sample
from vxcheck.ir import registry
from vxcheck.ir.draw import Draw, as_graph, opset_for
from vxcheck.reference.evaluate import evaluate
from vxcheck.spec.tolerance import AUTO
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import mismatches
from vxcheck.verdict.trial import derived

pytest.importorskip("ai_edge_litert")
ROOT = Path(__file__).parents[2]
SPECS = ROOT / "specs" / "quantisation"
KERNELS = ["litert:reference", "litert:optimised", "litert:xnnpack"]


@pytest.mark.parametrize("engine", KERNELS)
def test_a_million_outputs_follow_the_engines_rule(engine, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.quantised import agreement

    assert agreement(engine, 20) == (1_003_520, 0, 0)


@pytest.mark.parametrize(
    ("engine", "rules"),
    [
        ("litert:reference", ["conv_tflite_double", "matmul_half_away", "add_tflite_double"]),
        ("litert:optimized", ["conv_tflite_double_up", "matmul_tflite_double_up", "add_tflite_double"]),
        ("litert", ["conv_xnnpack_fp32", "matmul_xnnpack_fp32", "add_xnnpack_rndnu"]),
    ],
)
def test_one_command_shows_the_rule(cli, engine, rules):
    ran = cli("run", SPECS / "rounding.yaml", "--tags", "nightly", "-v", "-e", engine)
    assert {name for name, status in ran.statuses.items() if status != "fail"} == set(rules)
    assert "INFO" not in ran.output and "WARNING" not in ran.output


@pytest.mark.parametrize("engine", KERNELS)
@pytest.mark.parametrize("family", ["products", "graphs"])
def test_shipped_layers_pass(check, capfd, engine, family):
    statuses = [result.status for result in check(SPECS / f"{family}.yaml", engine).values()]
    assert set(statuses) <= {"pass", "unsupported"} and statuses.count("pass") > 0.8 * len(statuses)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "name",
    [
        *("Conv", "ConvTranspose", "Gemm", "MatMul", "QLinearConv", "QLinearMatMul", "Add", "Sub", "Mul", "PRelu"),
        *("Relu", "Clip", "MaxPool", "AveragePool", "GlobalAveragePool", "ReduceMean", "ReduceSum", "ArgMax"),
        *("Pad", "Concat", "Slice", "Split", "Reshape", "Transpose", "Gather", "Expand", "Tile", "SpaceToDepth"),
        *("timvx.Conv2d", "timvx.DeConv2d", "timvx.FullyConnected", "timvx.Pool2d", "timvx.StridedSlice"),
    ],
)
def test_quantised_draws_pass_or_are_declined(name):
    engine, op, ran = engines.load("litert:reference"), registry.lookup(name, registry.default_opset(name)), 0
    for seed in range(50):
        d = Draw(op, seed)
        sample = op.draw(d)
        if not op.stored and not (sample := quantise_sample(d, sample)):
            continue
        graph, inputs = as_graph(op, sample, opset_for(op))
        evaluation = evaluate(graph, inputs, bounds=True)
        try:
            outputs = engine.prepare(evaluation.graph)(inputs)
        except Unsupported as reason:
            assert str(reason).startswith("LiteRT ")
            continue
        ran += 1
        for output, value in zip(outputs, evaluation.outputs, strict=True):
            want = value.tensor()
            assert (output.dtype, output.shape) == (want.data.dtype, want.shape)
            assert not np.any(mismatches(Tensor(output, want.quant), derived(value, AUTO, None, "reference", ""))), seed
    assert ran


def test_named_rules_reproduce_the_other_reference_kernels(check):
    spec = """
        x-x: &x {dtype: int8, shape: [6, 50], quant: {scale: $x, zero_point: -9}, random: uniform}
        matrix: {x: [0.0625, 0.037, 0.071], y: [0.25, 0.093, 0.0598, 0.21]}
        golden: {dtype: int8, quant: {scale: $y, zero_point: 4, rounding: tflite_double}, data: reference}
        cases:
          - {name: relu6, op: timvx.Relu6, inputs: [*x]}
          - {name: clip, op: Clip, inputs: [*x, -1, 1]}
          - {name: leaky, op: LeakyRelu, attrs: {alpha: 0.25}, inputs: [*x]}
          - {name: requantise, op: Identity, inputs: [*x]}
          - {name: mean, op: ReduceMean, inputs: [*x, [0]]}
          - {name: add, op: Add, inputs: [*x, {<<: *x, quant: {scale: 0.05}}]}
          - {name: sub, op: Sub, inputs: [*x, {<<: *x, quant: {scale: 0.05}}]}
          - {name: mul, op: Mul, inputs: [*x, {<<: *x, quant: {scale: 0.015625}}]}
    """
    results = check(spec, "litert:reference")
    assert len(results) == 96 and not [name for name, result in results.items() if result.status != "pass"]


def test_a_float_graph(check):
    spec = """
        graph:
          - {op: Conv, attrs: {pads: [1, 0, 2, 1], strides: [1, 2]}, inputs: [x, w, b], outputs: [c]}
          - {op: HardSwish, inputs: [c], outputs: [h]}
          - {op: Resize, attrs: {mode: linear}, inputs: [h, null, null, sizes], outputs: [r]}
          - {op: Softmax, attrs: {axis: 1}, inputs: [r], outputs: [y]}
        inputs:
          x: {shape: [1, 3, 5, 6], random: normal}
          w: {shape: [4, 3, 3, 2], random: normal}
          b: {shape: [4], random: normal}
          sizes: {dtype: int64, data: [1, 4, 7, 5]}
        golden: {y: reference, c: reference}
    """
    for engine in KERNELS:
        assert check(spec, engine)["case"].status == "pass"


def test_what_would_abort_or_mislead_is_unsupported(check):
    results = check(
        """
        x-x: &x {dtype: int8, shape: [2, 2], quant: {scale: 1}, random: uniform}
        golden: {dtype: int8, quant: {scale: 1e-7}, data: reference}
        cases:
          - {name: output scale, op: Add, inputs: [*x, *x]}
          - {name: 1/256, op: Sigmoid, inputs: [*x]}
          - {name: zero point of 0, op: Gemm, inputs: [*x, {<<: *x, quant: {scale: 1, zero_point: 3}}]}
          - name: bias at input scale
            op: Gemm
            inputs: [*x, *x, {dtype: int32, data: [1, 2], quant: {scale: 3}}]
            golden: {dtype: int8, quant: {scale: 90}, data: reference}
          - {name: empty, op: Relu, inputs: [{shape: [0], fill: 1}], golden: reference}
          - {name: no Erf, op: Erf, inputs: [[1.5]], golden: reference}
          - {name: invalid, op: Add, inputs: [[1, 2], [1, 2, 3]], golden: rejected}
        """,
        "litert",
    )
    for name, result in results.items():
        assert result.status == "unsupported" and name in result.reason


def test_an_unknown_kernel_set():
    with pytest.raises(InputError, match="did you mean 'xnnpack'"):
        engines.load("litert:xnpack")
