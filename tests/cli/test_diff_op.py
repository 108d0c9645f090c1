"""`vxcheck diff ACTUAL --op OP --input FILE...`"""

import shlex

import ml_dtypes
import numpy as np
import pytest
from click.testing import CliRunner

from vxcheck.cli import vxcheck

A, B = np.random.default_rng(0).normal(size=(2, 48, 48)).astype(np.float32)


@pytest.fixture(autouse=True)
def operands(in_scratch):
    np.save("a.npy", A), np.save("b.npy", B)


def diff(y, words):
    np.save("y.npy", y)
    return CliRunner().invoke(vxcheck, ["diff", *shlex.split(words)], catch_exceptions=False)


@pytest.mark.parametrize(
    "words",
    [
        "y.npy --op MatMul --input a.npy b.npy",
        "y.npy --input a.npy --input b.npy --op MatMul --profile default",
        "y.npy --op MatMul --input=a.npy b.npy",
        "--input both.npz --op MatMul y.npy",
        "y.npy --op Gemm --input both.npz#z turned.npy --attr transB=1 --opset 13",
        "y.npy --op MatMul --input a.npy '{file: b.bin, shape: [48, 48]}'",
    ],
)
def test_rounding_passes_and_a_bug_fails(words):
    np.savez("both.npz", z=A, b=B), np.save("turned.npy", B.T), B.tofile("b.bin")
    summed = np.cumsum(A[:, :, None] * B, 1)
    assert diff(summed[:, -1], words).exit_code == 0
    ran = diff(summed[:, -2], words)
    assert (ran.exit_code, "cause:" in ran.output) == (1, True)


def test_bfloat16_values_in_float32_files():
    a, b = (x.astype(ml_dtypes.bfloat16).astype(np.float32) for x in (A, B))
    np.save("a.npy", a), np.save("b.npy", b)
    y, words = (a @ b).astype(ml_dtypes.bfloat16).astype(np.float32), "y.npy --op MatMul --input a.npy b.npy"
    ran = diff(y, words)
    assert (ran.exit_code, "add --dtype bfloat16" in ran.output) == (1, True)
    assert diff(y, f"{words} --dtype bfloat16").exit_code == 0
    assert diff((y * 1.03).astype(ml_dtypes.bfloat16), f"{words} --dtype bfloat16").exit_code == 1


def test_typed_skipped_and_quantised_operands():
    assert diff(np.minimum(A, 0.5), "y.npy --op Clip --input a.npy null 0.5").exit_code == 0
    assert diff(A.reshape(2, -1), "y.npy --op Reshape --input a.npy '[2, -1]'").exit_code == 0
    np.save("q.npy", np.int8([-4, 2, 6]))
    words = "y.npy --op Relu --input '{file: q.npy, quant: {scale: 0.5}}'"
    assert [diff(np.int8(y), f"{words} --quant 1").exit_code for y in ([0, 1, 3], [0, 2, 6])] == [0, 1]
    assert "add --quant" in diff(np.int8([0, 1, 3]), words).output


def test_an_archive_holds_the_outputs():
    words = "y.npz --op TopK --input '[1.5, 3, 2]' [2]"
    for indices, code in (([1, 2], 0), ([1, 0], 1)):
        np.savez("y.npz", np.float32([3, 2]), np.int64(indices))
        assert diff(A, words).exit_code == code
    ran = diff(np.float32([3, 2]), words.replace("npz", "npy"))
    assert (ran.exit_code, "more output" in ran.output) == (0, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--op Matmul --input a.npy b.npy", "MatMul"),
        ("--op MatMul --input a.npy", "MatMul"),
        ("--op MatMul --input a.npy c.npy", "c.npy: no such file"),
        ("--op MatMul --input a.npy '[1, 2]'", "check the op"),
        ("--op MatMul --input a.npy b.bin", "shape"),
        ("--op Softmax --input a.npy --attr axes=1", "did you mean 'axis'"),
        ("--op Softmax --input a.npy --attr axis", "axis=1"),
        ("--op custom.Mine --input a.npy", "custom.Mine"),
        ("a.npy --op Relu --input a.npy", "give one"),
        ("--input a.npy", "add --op"),
        ("a.npy --profile default", "GOLDEN has no op"),
        ("--model a.npy", "is no model"),
    ],
)
def test_bad_input(words, message):
    B.tofile("b.bin")
    ran = diff(A, f"y.npy {words}")
    assert (ran.exit_code, message in ran.output) == (2, True), ran.output


@pytest.mark.parametrize(("operands_as", "gain", "code"), [("f2", 1, 0), ("f4", 1, 0), ("f4", 1.002, 1)])
def test_a_narrow_result_may_come_from_wide_operands(operands_as, gain, code):
    a, b = (x.astype(operands_as).astype(np.float32) for x in (A, B))
    assert diff((a @ b * gain).astype(np.float16), "y.npy --op MatMul --input a.npy b.npy").exit_code == code
