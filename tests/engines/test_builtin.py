"""onnxruntime, onnx-reference, openvino and torch."""

import re
import subprocess
import sys

import pytest
from draws import drawn_case, onnx_ops

from vxcheck.engines import registry
from vxcheck.errors import InputError
from vxcheck.runner.check import Checker, Options
from vxcheck.runner.task import Watch
from vxcheck.verdict.result import INVALID

ENGINES = ["onnxruntime", "onnx-reference", "openvino", "torch"]


def needs(engine):
    if not registry.BUILT_IN[engine.partition(":")[0]].installed:
        pytest.skip(f"{engine} is not installed")
    if engine == "torch:cuda" and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("there is no GPU")
    return engine


@pytest.fixture(params=ENGINES)
def engine(request):
    return needs(request.param)


def statuses(results):
    return {name: result.status for name, result in results.items()}


def test_edge_cases_fail_on_the_engines_that_their_comments_name(check, corpus, engine):
    path = corpus / "onnx_edges" / "engine_faults.yaml"
    spelt = {"onnx-reference": "onnx.reference", "openvino": "OpenVINO"}.get(engine, engine)
    pairs = re.findall(r"# WRONG: (.*?) gives? .*?- name: (\w+)", path.read_text(), re.DOTALL)
    found = statuses(check(path, engine))
    assert len(pairs) == len(found)
    assert {name for name, status in found.items() if status == "fail"} == {n for who, n in pairs if spelt in who}
    assert set(found.values()) <= ({"pass", "unsupported"} if engine == "torch" else {"pass", "fail"})


def test_the_first_cases_pass_on_onnxruntime(check, corpus):
    for name in ("division", "resize", "roi_align", "strided_slice"):
        assert set(statuses(check(corpus / "first" / f"{name}.yaml", needs("onnxruntime"))).values()) == {"pass"}


def test_what_the_adapter_must_carry(check, engine):
    results = check(
        """
        cases:
          - name: constant_weights
            op: MatMul
            inputs: [[[1, 2]], {data: [[3], [4]], const: true}]
            golden: {data: [[11]]}
          - name: narrow_and_mixed_indices
            op: Slice
            inputs: [[1, 2, 3, 4], {dtype: uint8, data: [1]}, {dtype: int32, data: [3]}]
            golden: {data: [2, 3]}
          - name: skipped_operand
            op: Clip
            inputs: [[1, 5], null, 2]
            golden: {data: [1, 2]}
          - name: bfloat16
            op: Cast
            attrs: {to: bfloat16}
            inputs: [[1.00390625, 3]]
            golden: {dtype: bfloat16, data: [1, 3]}
          - name: float8
            op: Cast
            attrs: {to: float32}
            inputs: [{dtype: float8_e4m3fn, data: [448, -0.5]}]
            golden: {data: [448, -0.5]}
          - name: quantised
            op: Add
            inputs:
              - {dtype: int8, quant: {scale: 0.5, zero_point: 1}, data: [3, 127]}
              - {dtype: int8, quant: {scale: 0.25}, data: [4, 127]}
            golden: {dtype: int8, quant: {scale: 0.5, zero_point: -2}, data: [2, 127]}
          - name: declared_intermediate
            graph:
              - {op: Relu, inputs: [x], outputs: [half]}
              - {op: Cast, attrs: {to: float32}, inputs: [half], outputs: [y]}
            types: {half: {dtype: float16}}
            inputs: {x: [2048.25, -1]}
            golden: {y: {data: [2048, 0]}}
            skip: {openvino: it drops a cast to float16 and back}
          - name: passed_through
            op: Dropout
            inputs: [[1, 2], 0.5]
            golden: {data: [1, 2]}
        """,
        engine,
    )
    assert {
        name: (r.status, r.reason, r.findings) for name, r in results.items() if r.status not in ("pass", "skip")
    } == {}


@pytest.mark.parametrize("engine", ["onnxruntime", "onnx-reference", "openvino"], indirect=True)
def test_an_odd_count_of_int4_crosses_both_ways(check, engine):
    spec = """
        cases:
          - {name: in, op: DequantizeLinear, inputs: [{dtype: int4, data: [-8, 7, 1]}, 2], golden: {data: [-16, 14, 2]}}
          - {name: out, op: Cast, attrs: {to: int4}, inputs: [[-8, 7, 1]], golden: {dtype: int4, data: [-8, 7, 1]}}
        """
    assert statuses(check(spec, engine)) == {"in": "pass", "out": "pass"}


def test_a_refusal_is_told_from_a_gap(check, engine, capfd):
    spec = """
        cases:
          - {name: invalid, op: Add, inputs: [[1, 2], [1, 2, 3]], golden: rejected}
          - {name: valid, op: Add, inputs: [[1, 2], [1, 2]], golden: rejected}
          - {name: no_type, op: Sin, inputs: [{dtype: float8_e4m3, data: [1]}], golden: reference}
          - {name: custom, op: custom.Mine, inputs: [[1]], golden: {data: [1]}}
        """
    wanted = {"invalid": "pass", "valid": "fail", "no_type": "unsupported", "custom": "unsupported"}
    assert statuses(check(spec, engine)) == wanted
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("engine", ["onnxruntime", "torch"], indirect=True)
def test_the_adapter_does_not_mend_an_invalid_index(check, engine):
    spec = "{op: Gather, inputs: [[1, 2], {dtype: float32, data: [1]}], golden: rejected}"
    assert statuses(check(spec, engine)) == {"case": "pass"}


def test_onnxruntime_runs_a_newer_opset_only_where_the_meaning_is_the_same(check):
    spec = """
        golden: reference
        cases:
          - {name: no_kernel_at_22, op: RoiAlign, opset: 22, inputs: [[[[[1, 2], [3, 4]]]], [[0, 0, 1, 1]], [0]]}
          - {name: matrices, op: Gemm, opset: 29, inputs: [[[1, 2]], [[3], [4]]]}
          - {name: batches, op: Gemm, opset: 29, inputs: [[[[1, 2]]], [[3], [4]]]}
          - {name: other_coefficients, op: HammingWindow, opset: 29, inputs: [4]}
        """
    if registry.load(needs("onnxruntime")).version != "1.32.0":
        pytest.skip("each version lacks other opsets")
    assert list(statuses(check(spec, "onnxruntime")).values()) == ["pass", "pass", "unsupported", "unsupported"]
    assert set(statuses(check(spec, "onnxruntime:exact_opset")).values()) == {"unsupported"}


def test_openvino_is_not_blamed_for_types_that_it_does_not_claim(check):
    spec = """
        golden: reference
        cases:
          - {name: float64, op: Abs, inputs: [{dtype: float64, data: [1.000000000001]}]}
          - {name: wide_value, op: Transpose, inputs: [{dtype: int64, data: [1099511627777]}]}
          - {name: wide_result, op: Mul, inputs: [{dtype: int64, data: [100000]}, {dtype: int64, data: [100000]}]}
          - {name: fits, op: Transpose, inputs: [{dtype: int64, data: [7]}]}
        """
    assert list(statuses(check(spec, needs("openvino"))).values()) == ["unsupported"] * 3 + ["pass"]


@pytest.mark.parametrize(
    ("name", "forbidden"), [("openvino", "telemetry|tools.ovc|^onnx$"), ("onnxruntime", "^onnx$|^ml_dtypes$")]
)
def test_loading_an_engine_imports_no_telemetry_and_no_onnx(name, forbidden):
    code = f"import sys; from vxcheck.engines.registry import load; load({needs(name)!r}); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert name in modules
    assert [module for module in modules if re.search(forbidden, module)] == []


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("onnxruntime:provider=Nothing", "no provider 'Nothing'"),
        ("onnxruntime:provider=Azure", "no provider 'Azure'"),
        ("onnxruntime:opt=al", "did you mean 'all'"),
        ("onnxruntime:opt", "needs a value"),
        ("onnxruntime:opt=all,opt=none", "twice"),
        ("onnxruntime:threads=0", "from 1 to 1024"),
        ("onnx-reference:fast", "no option 'fast'"),
        ("openvino:precision=f64", "cannot be 'f64'"),
        ("torch:cude", "did you mean 'cuda'"),
        ("torch:tf32", "write torch:cuda,tf32"),
    ],
)
def test_bad_options(name, message):
    with pytest.raises(InputError, match=message):
        registry.load(needs(name))


def test_cuda_without_a_gpu_is_an_input_error():
    if pytest.importorskip("torch").cuda.is_available():
        pytest.skip("there is a GPU")
    with pytest.raises(InputError, match="CUDA"):
        registry.load("torch:cuda")


def test_tf32_is_off_unless_asked_for(check):
    spec = """
        op: MatMul
        inputs: [{shape: [64, 256], random: uniform}, {shape: [256, 64], random: uniform}]
        golden: reference
        """
    engines = [needs("torch:cuda"), "torch:cuda,tf32", "torch:cuda"]
    assert [check(spec, engine)["case"].status for engine in engines] == ["pass", "fail", "pass"]


@pytest.mark.parametrize("engine", ["torch", "torch:cuda"], indirect=True)
def test_each_function_of_torch_agrees_with_the_reference(engine):
    """In float32 only, since torch's half-precision kernels round more often than they need to."""
    checker = Checker(engine, Options(explain=False))
    checker.start(Watch())
    from vxcheck.engines.torch.kernels import KERNELS

    # Two overflow at the ends of float32's range. On a GPU, cuDNN's layers and float64 HardSwish are coarse.
    faulty = {"Gelu", "Mod"} | ({"GRU", "HardSwish", "LSTM", "RNN"} if "cuda" in engine else set())
    passed, wrong = set(), []
    for op in onnx_ops():
        for seed in range(6 if op.name in KERNELS else 0):
            case = drawn_case(op, seed)
            if not any(recipe.dtype.name.endswith("float16") for recipe in case.inputs.values()):
                result = checker(case)
                if result.status == "inconclusive" or any(finding.kind == INVALID for finding in result.findings):
                    continue  # the op leaves the whole output open
                status = result.status
                passed |= {op.name} if status == "pass" else set()
                wrong += [case.id] if status not in ("pass", "unsupported") and op.name not in faulty else []
    assert wrong == []
    assert len(passed) > 0.9 * len(KERNELS)


@pytest.mark.parametrize("opset", [21, 22, 23])
@pytest.mark.parametrize("op", ["Add", "tflite.ADD"])
def test_a_quantised_case_is_lowered_at_its_own_opset(check, op, opset):
    pytest.importorskip("onnx")
    spec = f"""
        op: {op}
        opset: {opset}
        inputs: [&x {{dtype: int8, shape: [3, 40], quant: {{scale: 0.05}}, random: uniform}}, *x]
        golden: {{dtype: int8, quant: {{scale: 0.07}}, data: reference}}
        """
    result = check(spec, "onnx-reference")["case"]
    assert (result.status, result.lowered) == ("pass", True)
