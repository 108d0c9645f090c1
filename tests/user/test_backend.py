"""-e onnx:, a runtime with ONNX's Backend API."""

from pathlib import Path

import pytest

from vxcheck.engines import registry
from vxcheck.errors import InputError

pytest.importorskip("onnx")

RUNTIME = """
import os, unittest
import numpy as np
import onnx.backend.base, onnx.reference

class Rep:
    def __init__(self, model):
        self.model, self.op = model, model.graph.node[0].op_type
    def run(self, inputs):
        names = [each.name for each in self.model.graph.input]
        outputs = onnx.reference.ReferenceEvaluator(self.model).run(None, dict(zip(names, inputs)))
        {after}
        return outputs

class Mine(onnx.backend.base.Backend):
    @classmethod
    def prepare(cls, model, device="CPU"):
        {before}
        onnx.checker.check_model(model, full_check=True)
        return Rep(model)
    @classmethod
    def supports_device(cls, device):
        return device in ("CPU", "NPU")
"""
NEG = "{name: neg, op: Neg, inputs: [[1, -2]], golden: [-1, 2]}"


@pytest.fixture
def runtime(write):
    return lambda before="", after="": f"onnx:{write(RUNTIME.format(before=before, after=after), 'runtime.py')}"


@pytest.mark.parametrize(
    ("before", "status"),
    [
        ("", "pass"),
        ("raise NotImplementedError", "unsupported"),
        ("raise unittest.SkipTest('later')", "unsupported"),
        ("raise RuntimeError('Neg is not supported')", "unsupported"),
        ("{}['Neg']", "unsupported"),
        ("{}['alpha']", "error"),
        ("None + 1", "error"),
        ("raise ValueError('bad axis')", "fail"),
    ],
)
def test_an_exception_decides_the_status(check, runtime, before, status):
    result = check(NEG, runtime(before))["neg"]
    assert result.status == status
    assert ("runtime.py" in result.log) == (status == "error")


@pytest.mark.parametrize(
    ("after", "status"),
    [
        ("outputs = outputs[0]", "pass"),
        ("outputs = {self.model.graph.output[0].name: outputs[0]}", "pass"),
        ("outputs[0][1] += 1", "fail"),
        ("outputs = [outputs[0].astype('f8')]", "fail"),
        ("outputs = None", "fail"),
        ("inputs[0][0] = 7", "fail"),
    ],
)
def test_what_run_gives(check, runtime, after, status):
    assert check(NEG, runtime(after=after))["neg"].status == status


def test_an_invalid_case_passes_only_if_it_is_refused(check, runtime):
    spec = "{name: bad, op: Add, inputs: [[1, 2], [1, 2, 3]], golden: rejected}"
    assert check(spec, runtime())["bad"].status == "pass"
    assert check(spec, runtime("return type('Rep', (), {'run': lambda self, x: x[:1]})()"))["bad"].status == "fail"


def test_sizes_and_then_weights_become_initializers(check, runtime):
    spec = """
        cases:
          - {name: sizes, op: Reshape, inputs: [[1, 2], [2, 1]], golden: [[1], [2]]}
          - {name: weights, op: MatMul, inputs: [[[1, 2]], [[3], [4]]], golden: [[11]]}
        """
    results = check(spec, runtime("assert len(model.graph.input) == 1"))
    assert [result.status for result in results.values()] == ["pass", "pass"]


def test_an_older_opset_is_offered_where_the_case_means_the_same(check, runtime):
    spec = f"cases: [{NEG}, {{name: gelu, op: Gelu, inputs: [[0]], golden: [0]}}]"
    results = check(spec, runtime("assert model.opset_import[0].version < 18, 'opset 21 is not supported'"))
    assert (results["neg"].status, results["gelu"].status) == ("pass", "unsupported")


def test_a_dialect_op_comes_as_its_lowering(check, runtime):
    result = check("{name: square, op: timvx.Square, inputs: [[3]], golden: [9]}", runtime())["square"]
    assert (result.status, result.lowered) == ("pass", True)


def test_the_device_and_bad_arguments(check, runtime, write):
    assert check(NEG, runtime("assert device == 'NPU'") + ",device=NPU")["neg"].status == "pass"
    only_base = write("from onnx.backend.base import Backend", "base.py")
    for name, words in {
        runtime() + ",device=TPU": "no device",
        f"onnx:{only_base}": "no prepare",
        "onnx": "needs",
    }.items():
        with pytest.raises(InputError, match=words):
            registry.load(name)


def test_a_crash_costs_one_case(cli, runtime, write):
    write(f"cases: [{{name: abs, op: Abs, inputs: [[-1]], golden: [1]}}, {NEG}]")
    ran = cli("run", "-j", 1, "-e", runtime(after="self.op == 'Abs' and os.abort()"))
    assert ran.statuses == {"abs": "crash", "neg": "pass"}


@pytest.mark.parametrize(
    ("needs", "backend"),
    [("onnxruntime", "onnxruntime.backend"), ("iree.compiler", Path(__file__).parents[2] / "examples/iree/backend.py")],
)
def test_real_runtimes(check, needs, backend):
    pytest.importorskip(needs)
    spec = "{name: add, op: Add, inputs: [{dtype: uint8, data: [200]}, {dtype: uint8, data: [1]}], golden: reference}"
    assert check(spec, f"onnx:{backend}")["add"].status == "pass"
