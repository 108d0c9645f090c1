"""Faults of vxcheck's own that fuzzing found."""

from typing import Literal

import pytest

from vxcheck.ir.attributes import Attribute


def test_a_quantised_exponent_that_is_whole_only_in_float32(check, write):
    # 10 * float32(0.3) is 3.0000001192, where a negative base gives NaN. Dequantised to float32 it is 3.
    spec = """
        op: Pow
        cases:
          - name: cube
            inputs:
              - {dtype: int8, quant: {scale: 1}, data: [-2, 2]}
              - {dtype: int8, quant: {scale: 0.3}, data: [10, 10]}
            golden: {dtype: int8, quant: {scale: 1}, data: reference}
    """
    for first, status in ((-8, "pass"), (0, "pass"), (8, "fail"), (-4, "fail")):
        kernel = write(f"import numpy as np\ndef Pow(x, y): return np.array([{first}, 8], 'int8')\n", f"k{first}.py")
        assert check(spec, f"python:{kernel}")["cube"].status == status


def test_equal_enums_keep_their_own_order():
    assert Attribute("mode", Literal["a", "b"], True).choices == ("a", "b")
    assert Attribute("mode", Literal["b", "a"], True).choices == ("b", "a")


def test_a_case_is_not_moved_to_an_opset_where_it_means_less(check):
    pytest.importorskip("onnxruntime")
    results = check(
        """
        opset: 29
        cases:
          # Before opset 29 the result for a constant input is open.
          - {name: constant, op: MeanVarianceNormalization, attrs: {axes: [0]}, inputs: [[-1]], golden: [0]}
          # Before opset 29 there is no third output.
          - name: three_outputs
            op: LinearAttention
            attrs: {update_rule: linear, q_num_heads: 1, kv_num_heads: 1}
            inputs: [&one {shape: [1, 1, 1], data: [1]}, *one, *one]
            golden: [reference, reference, reference]
        """,
        "onnxruntime",
    )
    assert {result.status for result in results.values()} <= {"unsupported", "pass"}


def test_what_openvino_lacks_is_unsupported(check):
    pytest.importorskip("openvino")
    results = check(
        """
        cases:
          - name: activation
            op: RNN
            attrs: {hidden_size: 1, activations: [Softsign]}
            inputs: [&one {shape: [1, 1, 1], data: [1]}, *one, *one]
            golden: reference
          - name: dtype
            op: Resize
            inputs: {X: {dtype: int16, data: [[1, 2]]}, sizes: [1, 4]}
            golden: reference
        """,
        "openvino",
    )
    assert [result.status for result in results.values()] == ["unsupported"] * 2
    assert results["activation"].reason == "Unknown activation function: softsign"


def test_torch_normalises_a_transposed_tensor_as_a_dense_one(check):
    pytest.importorskip("torch")
    spec = """
        op: timvx.BatchNorm
        cases:
          - name: cwhn
            attrs: {input_layout: cwhn, eps: 0.001}
            inputs:
              - {dtype: float16, shape: [1, 2, 2], data: [-4, 1, 1, 1]}
              - {dtype: float16, data: [-1, -2]}
              - {dtype: float16, data: [2, 3]}
              - {dtype: float16, data: [2, 4]}
              - {dtype: float16, data: [1, 2]}
            golden: {dtype: float16, shape: [1, 2, 2], data: [-3.242, 8.93, 3.828, 8.93]}
    """
    assert check(spec, "torch")["cwhn"].status == "pass"


@pytest.mark.parametrize(
    ("op", "inputs", "scale", "rounded", "wrong"),
    [
        # Dequantised to float32 the angle moves by 0.002, and the tangent by 128 steps or more.
        ("Tan", "inputs: [{dtype: int16, quant: {scale: 2.0192773}, data: [-32439]}]", 6.4795226e-05, -32639, -32700),
        # The quotient is whole, but not for the dividend in float32.
        (
            "Mod",
            "attrs: {fmod: 1}, inputs: [{dtype: int16, quant: &q {scale: 1.9990845}, data: [-32767]}, "
            "{dtype: int16, quant: *q, data: [-1]}]",
            6.100908e-05,
            -32752,
            -16000,
        ),
    ],
)
def test_operands_may_be_dequantised_to_float32(op, inputs, scale, rounded, wrong, check, write):
    golden = f"{{dtype: int16, quant: {{scale: {scale}}}, data: reference}}"
    spec = f"cases: [{{name: a, op: {op}, {inputs}, golden: {golden}}}]"
    for value, status in ((rounded, "pass"), (wrong, "fail")):
        kernel = write(f"import numpy as np\ndef {op}(*x, **a): return np.array([{value}], 'int16')\n", f"k{value}.py")
        assert check(spec, f"python:{kernel}")["a"].status == status


@pytest.mark.parametrize(
    ("indices", "status"), [([0, 4], "pass"), ([4, 0], "pass"), ([0, 1], "fail"), ([4, 4], "fail")]
)
def test_unsorted_top_k_whose_values_saturate(indices, status, check, write):
    spec = """
        op: TopK
        cases:
          - name: a
            attrs: {largest: 0, sorted: 0}
            inputs: [{dtype: int8, quant: {scale: 0.25}, data: [-10, 0, 1, 0, -12]}, [2]]
            golden: [{dtype: int8, quant: {scale: 0.015625}, data: [-128, -128]}, {data: [4, 0]}]
    """
    kernel = write(f"import numpy as np\ndef TopK(*x, **a): return np.int8([-128] * 2), np.array({indices})\n", "k.py")
    assert check(spec, f"python:{kernel}")["a"].status == status


@pytest.mark.parametrize(("values", "status"), [([0, 2], "pass"), ([1, 3], "pass"), ([2, 2], "fail")])
def test_a_cast_to_int4_may_round_a_tie_either_way(values, status, check, write):
    kernel = write(f"import ml_dtypes, numpy\ndef Cast(x, to): return numpy.array({values}, ml_dtypes.int4)\n", "k.py")
    spec = "cases: [{name: a, op: Cast, attrs: {to: int4}, inputs: [[0.5, 2.5]], golden: reference}]"
    assert check(spec, f"python:{kernel}")["a"].status == status


def test_cubic_resize_may_read_an_infinity_that_weighs_nothing(check):
    pytest.importorskip("torch")
    spec = """
        op: Resize
        cases:
          - {name: a, attrs: {mode: cubic}, inputs: {X: [[[[1, 0, inf]]]], sizes: [1, 1, 2, 3]}, golden: reference}
    """
    assert check(spec, "torch")["a"].status == "pass"
