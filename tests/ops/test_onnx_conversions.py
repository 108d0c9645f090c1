"""Casts, linear quantisation and packed formats."""

from fractions import Fraction

import numpy as np
import pytest
from single_op import accepted, apply, result

from vxcheck.errors import Rejected
from vxcheck.ir import registry

F = np.float32


def test_wide_integers_round_once():
    """By way of float64, the first would land on a tie and go down."""
    x = [(1 << 60) + (1 << 36) + 1, -(1 << 60) - (1 << 36) - 1, (1 << 60) + (1 << 36)]
    assert result("Cast", x, to="float32").tolist() == [(1 << 60) + (1 << 37), -(1 << 60) - (1 << 37), 1 << 60]


def test_a_double_may_pass_through_float32_on_its_way_to_float16():
    (value,) = apply("Cast", np.float64([2049.00001, 2049.5]), to="float16")
    assert value.data.tolist() == [2050, 2050]
    assert accepted(value, [2048, 2048]).tolist() == [True, False]


def test_only_floats_outside_an_integer_type_are_open():
    (value,) = apply("Cast", F([127.9, -128.9, 128, np.nan, -np.inf]), to="int8")
    assert value.data[:2].tolist() == [127, -128]
    assert accepted(value, [5] * 5).tolist() == [False, False, True, True, True]


def test_integers_wrap_into_narrow_types():
    assert result("Cast", np.int16([200, 7, 8, -9]), to="int4").astype(int).tolist() == [-8, 7, -8, 7]
    assert result("Cast", np.int16([200, -1]), to="uint2", opset=25).astype(int).tolist() == [0, 3]


def test_quantize_holds_exact_ties_to_even():
    x = (np.arange(-20, 20) + 0.5).astype(F)
    (value,) = apply("QuantizeLinear", x / 4, F(0.25), np.int8(3))
    assert value.accepted() is None
    assert value.data.tolist() == [round(Fraction(float(each))) + 3 for each in x]


@pytest.mark.parametrize("scale", [0.1, 0.037, 3, 0.75])
def test_quantize_accepts_float32_arithmetic_and_nothing_else(scale):
    scale = F(scale)
    near = (np.arange(-120, 120) + F(0.5)).astype(F) * scale
    x = np.concatenate([near, np.nextafter(near, F(-999)), np.nextafter(near, F(999)), near * F(1.00001)])
    (value,) = apply("QuantizeLinear", x, scale, np.int8(0))
    kernels = np.rint([x / scale, x * (1 / scale), x.astype(float) / scale])
    assert all(accepted(value, y).all() for y in kernels)
    assert not accepted(value, kernels.max(0) + 1).any()
    assert not accepted(value, kernels.min(0) - 1).any()
    assert not accepted(value, np.floor(x / scale + F(0.5))).all()


def test_quantize_divides_in_the_stated_precision():
    """2049.2 is 2050 in float16."""
    inputs = F([2049.2]), F(1), np.int16(0)
    assert result("QuantizeLinear", *inputs, opset=23).tolist() == [2049]
    assert result("QuantizeLinear", *inputs, opset=23, precision="float16").tolist() == [2050]


def test_dequantize_is_correctly_rounded_but_may_round_an_int32_first():
    x, scale = np.int32([5, (1 << 24) + 1]), F(0.3)
    (value,) = apply("DequantizeLinear", x, scale)
    assert accepted(value, x.astype(F) * scale).all()
    assert not accepted(value, np.nextafter(x.astype(F) * scale, F(0)))[0]


def test_qlinear_matmul_accepts_each_rule_at_a_tie_but_not_truncation():
    a, b, zero = np.int8([[10], [-6], [11], [12]]), np.int8([[1]]), np.int8(0)
    (value,) = apply("QLinearMatMul", a, F(0.5), zero, b, F(0.5), zero, F(1), zero)
    assert value.data.ravel().tolist() == [2, -2, 3, 3]
    assert accepted(value, [[3], [-1], [3], [3]]).all()
    assert accepted(value, [[1], [-3], [2], [4]]).sum() == 0


def test_matmul_integer_wraps_at_32_bits():
    a = np.full((1, 40_000), 255, np.uint8)
    assert result("MatMulInteger", a, a.T).item() == 40_000 * 255 * 255 - (1 << 32)


@pytest.mark.parametrize(
    ("name", "inputs", "attrs", "message"),
    [
        ("QuantizeLinear", [F([[1, 2]]), F([1, 2, 3])], {}, r"scale for axis 1 must have shape \[2\]"),
        ("QuantizeLinear", [F([1]), F(1), np.int8(0)], {"output_dtype": "uint8"}, "the zero point is int8"),
        ("DequantizeLinear", [np.int8([[1] * 5]), F([[1, 2]])], {"block_size": 2}, r"shape \[1, 3\]"),
        ("BitCast", [F([1])], {"to": "int16"}, "32 bits, but int16 has 16"),
        ("Pack", [np.uint8([8])], {"bits": 3}, "below 8, not 8"),
        ("Unpack", [np.uint8([243]), 5], {"radix": 3, "group_size": 5}, "below 243"),
        ("Unpack", [np.uint8([1]), 3], {"bits": 3}, "take 2 words, not 1"),
        ("DequantizePacked", [np.uint8([0] * 17)], {"format": "gguf:q4_0", "shape": [32]}, r"shape \[18\]"),
    ],
)
def test_invalid_operands_name_their_constraint(name, inputs, attrs, message):
    with pytest.raises(Rejected, match=message):
        apply(name, *inputs, **attrs)


@pytest.mark.parametrize("format", registry.lookup("DequantizePacked").attributes["format"].choices)
def test_gguf_formats_agree_with_onnx_on_any_bytes(format):
    onnx = pytest.importorskip("onnx", minversion="1.24")
    from onnx.reference import ReferenceEvaluator

    from vxcheck.ops.onnx.gguf import _FORMATS

    elements, size, _ = _FORMATS[format]
    x = np.random.default_rng(0).integers(0, 256, 600 * size, np.uint8)
    attrs = {"format": format, "shape": [600, elements]}
    with np.errstate(all="ignore"):
        (want,) = ReferenceEvaluator(onnx.helper.make_node("DequantizePacked", ["x"], ["y"], **attrs)).run(
            None, {"x": x}
        )
    np.testing.assert_array_equal(result("DequantizePacked", x, **attrs), want, strict=True)


def test_dynamically_quantised_zeros_have_a_scale_of_one_or_zero():
    scale = apply("DynamicQuantizeLinear", np.zeros(3, np.float32), outputs=3)[1]
    assert [bool(accepted(scale, np.float32(x))) for x in (0, 0.5, 1)] == [True, False, True]
