"""The opencv engine, which is also a second opinion on the vision ops."""

import numpy as np
import pytest
from vision_support import OPS, accepts, drawn, evaluated, left_out, node, noise, s16, u8

from vxcheck.engines.opencv import OpenCv
from vxcheck.errors import InputError, Unsupported
from vxcheck.reference.evaluate import evaluate
from vxcheck.tensor.tensor import Tensor

cv2 = pytest.importorskip("cv2")


def supported_draws(engine, name, count):
    """The reference's values and the engine's, for the draws that it runs."""
    pairs = []
    for seed in range(count):
        graph, inputs = drawn(name, seed)
        reference = evaluate(graph, inputs, bounds=True)
        try:
            pairs += zip(reference.outputs, engine.prepare(reference.graph)(inputs), strict=True)
        except Unsupported:
            continue
    assert len(pairs) >= count // 8
    assert all((data.shape, data.dtype) == (value.shape, value.dtype.numpy) for value, data in pairs)
    return pairs


def assert_same(nodes, **arrays):
    reference = evaluated(nodes, **arrays)
    outputs = OpenCv().prepare(reference.graph)({name: Tensor(array) for name, array in arrays.items()})
    for value, data in zip(reference.outputs, outputs, strict=True):
        assert data.shape == value.shape and ((data == value.data) | left_out(value)).all()


@pytest.mark.parametrize("name", OPS)
def test_it_rounds_as_the_reference_does(name):
    for value, data in supported_draws(OpenCv(), name, 40):
        assert ((data == value.data) | left_out(value)).all()


@pytest.mark.parametrize(
    "name",
    ["Box3x3", "EqualizeHist", "Phase", "ScaleImage", "WarpAffine", "WarpPerspective", "Remap", "GaussianPyramid"],
)
def test_stock_functions_differ_but_pass_auto(name):
    if name in ("WarpAffine", "WarpPerspective", "Remap") and cv2.__version__ < "5":
        pytest.skip("OpenCV 4 rounds positions to 1/32 pixel, which OpenVX does not allow")
    pairs = supported_draws(OpenCv("stock"), f"openvx.{name}", 100)
    assert all(accepts(value, data).all() for value, data in pairs)
    assert any((data != value.data).any() for value, data in pairs)


def test_resize():
    assert all(accepts(value, data)[data == data].all() for value, data in supported_draws(OpenCv(), "Resize", 200))


@pytest.mark.parametrize("shape", [(1, 1), (4, 1), (1, 4), (3, 1), (2, 2)])
def test_an_image_of_a_few_pixels_is_not_taken_for_a_scalar(shape):
    a, b = noise(shape), s16(noise(shape, 1)) - 100
    for name in ("Add", "Subtract", "Multiply"):
        assert_same([node(f"openvx.{name}", "a b", "y", out_dtype="int16")], a=a, b=b)
        assert_same([node(f"openvx.{name}", "b a", "y", out_dtype="int16", policy="wrap")], a=a, b=b)
    assert_same([node("openvx.Phase", "a b", "y")], a=s16(a), b=b)
    assert_same([node("openvx.LaplacianPyramid", "a", "y*", levels=2)], a=a)


@pytest.mark.parametrize(
    ("name", "attrs"),
    [
        ("acl.LaplacianPyramid", {"levels": 3}),
        ("openvx.LaplacianPyramid", {"levels": 2}),
        ("openvx.Median3x3", {}),
        ("openvx.Sobel3x3", {}),
    ],
)
def test_images_that_the_reference_takes_in_strips(name, attrs):
    assert_same([node(name, "x", "y*", border="constant", border_value=77, **attrs)], x=noise((163, 2491)))


def test_the_outside_goldens_pass_exactly(check, corpus):
    statuses = [result.status for result in check(corpus / "vision", "opencv").values()]
    assert set(statuses) <= {"pass", "unsupported"} and statuses.count("unsupported") <= 2


def test_a_half_in_equalization_is_unsupported():
    # 255 / 6 is 42.5, which OpenCV rounds to 42.
    with pytest.raises(Unsupported, match="rounds to even"):
        assert_same([node("openvx.EqualizeHist", "x", "y")], x=u8([range(7)]))


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ("op: Add, inputs: [[1], [2]], golden: [3]", "no function for Add"),
        ("op: openvx.Add, inputs: [[[1]], [[1, 2]]], golden: rejected", "does not check"),
        (
            "op: Resize, attrs: {mode: linear, coordinate_transformation_mode: align_corners},"
            "inputs: [[1, 3], null, null, [3]], golden: reference",
            "no align_corners",
        ),
    ],
)
def test_what_it_lacks_is_unsupported(check, spec, reason):
    result = check("{" + spec + "}", "opencv")["case"]
    assert result.status == "unsupported" and reason in result.reason


def test_an_unknown_option_is_refused():
    with pytest.raises(InputError, match="stock"):
        OpenCv("stok")


def test_inputs_are_left_unchanged():
    for name in OPS:
        graph, inputs = drawn(name, 1)
        before = [tensor.data.copy() for tensor in inputs.values()]
        OpenCv("stock" if name.endswith("Hist") else "").prepare(evaluate(graph, inputs).graph)(inputs)
        assert all(np.array_equal(a, b.data) for a, b in zip(before, inputs.values()))
