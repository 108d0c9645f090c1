"""The values of the vision ops, where no outside golden pins them, and their constraints."""

import numpy as np
import pytest
from vision_support import OPS, noise, run, s16, u8

from vxcheck.errors import Rejected

PIXELS = noise((4, 6))


def values(name, *arrays, **attrs):
    return [value.data.tolist() for value in run(f"openvx.{name}", *arrays, **attrs)]


def test_the_outside_goldens(check, corpus):
    results = check(corpus / "vision")
    assert len(results) >= 457 and {result.op for result in results.values()} == set(OPS)
    results |= check(corpus / "first" / "laplacian.yaml")
    assert [name for name, result in results.items() if result.status != "pass"] == []


@pytest.mark.parametrize(
    ("rounding", "expected"), [("to_zero", [0, 1, 2, -1, -2]), ("to_nearest_even", [0, 2, 2, -2, -2])]
)
def test_multiply_rounding(rounding, expected):
    a, b = s16([[1, 3, 5, -3, -5]]), u8([[1] * 5])
    assert values("Multiply", a, b, scale=0.5, rounding=rounding, out_dtype="int16") == [[expected]]


def test_area_weighs_the_pixels_that_it_covers():
    # Three to two: (2 * 10 + 40) / 3 and (40 + 2 * 100) / 3. Two to three: the middle pixel is half of each.
    assert values("ScaleImage", u8([[10, 40, 100]]), out_shape=[1, 2], interpolation="area") == [[[20, 80]]]
    assert values("ScaleImage", u8([[10], [21]]), out_shape=[3, 1], interpolation="area") == [[[10], [16], [21]]]


def test_a_nearest_warp_takes_the_closest_centre():
    shift = np.float32([[1, 0], [0, 1], [0.5, -0.4]])
    assert values("WarpAffine", u8([[1, 2, 3]]), shift, border="constant", border_value=9) == [[[2, 3, 9]]]


def test_the_gaussian_pyramid_honours_a_constant_border():
    # The centre weighs 36 of 256.
    assert values("GaussianPyramid", u8([[0]]), levels=2, border="constant", border_value=128)[1] == [[110]]


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (7, 2), (13, 19), (47, 39)])
def test_the_laplacian_pair_is_lossless_at_any_size(shape):
    levels = [value.data for value in run("openvx.LaplacianPyramid", noise(shape), levels=3)]
    assert values("LaplacianReconstruct", *levels) == [noise(shape).tolist()]


def test_a_flat_image_is_not_equalized():
    assert values("EqualizeHist", u8([[9, 9]])) == [[[9, 9]]]


def test_the_widest_convolution_does_not_overflow():
    image, kernel = u8([[255]]), s16(np.full((17, 17), -32768))
    assert values("Convolve", image, kernel, scale=1 << 20, out_dtype="int16", border="replicate") == [[[-2302]]]


@pytest.mark.parametrize(
    ("name", "arrays", "attrs", "words"),
    [
        ("openvx.Add", [PIXELS, PIXELS[:1]], {}, "one size"),
        ("openvx.Add", [PIXELS, s16(PIXELS)], {}, "set out_dtype: int16"),
        ("openvx.AbsDiff", [PIXELS, s16(PIXELS)], {}, "one dtype"),
        ("openvx.Multiply", [PIXELS, PIXELS], {"scale": -1}, "scale must"),
        ("openvx.ConvertDepth", [PIXELS], {}, "uint8 already"),
        ("openvx.ConvertDepth", [s16(PIXELS)], {"shift": 8}, "from 0 to 7"),
        ("openvx.Threshold", [PIXELS], {"type": "range", "lower": 3}, "lower and upper"),
        ("openvx.TableLookup", [PIXELS, noise(257)], {}, "1 to 256"),
        ("openvx.Histogram", [PIXELS], {"bins": 1 << 40}, "bins must"),
        ("openvx.ColorConvert", [noise((3, 4, 3))], {"src_format": "rgb", "dst_format": "nv12"}, "even height"),
        ("openvx.ColorConvert", [PIXELS], {"src_format": "nv12", "dst_format": "rgb"}, r"\[2, 3, 2\]"),
        ("openvx.Box3x3", [PIXELS[None]], {}, "height, width"),
        ("openvx.Box3x3", [PIXELS[:0]], {}, "at least 1"),
        ("openvx.Box3x3", [PIXELS], {"border_value": 256}, "0 to 255"),
        ("openvx.Convolve", [PIXELS, s16(PIXELS)], {}, "odd"),
        ("openvx.Convolve", [PIXELS, s16([[1]])], {"scale": 3}, "power of two"),
        ("openvx.NonLinearFilter", [PIXELS, u8([[0]])], {"function": "min"}, "not zero"),
        ("openvx.ScaleImage", [PIXELS], {"out_shape": [1 << 20, 1 << 20]}, "out_shape"),
        ("openvx.WarpAffine", [PIXELS, np.eye(2, 3, dtype=np.float32)], {}, r"\[3, 2\]"),
        ("openvx.GaussianPyramid", [PIXELS], {"levels": 10**9}, "levels must"),
        ("openvx.LaplacianReconstruct", [s16(PIXELS), PIXELS], {}, "half that size"),
        ("openvx.LaplacianReconstruct", [s16(PIXELS), s16(PIXELS[:2, :3])], {}, "residual uint8"),
        ("acl.LaplacianReconstruct", [s16(PIXELS)], {}, "then the residual"),
        ("acl.LaplacianReconstruct", [s16(PIXELS), s16(PIXELS[:2, :3])], {}, "one size"),
    ],
)
def test_invalid_cases_are_rejected(name, arrays, attrs, words):
    with pytest.raises(Rejected, match=words):
        run(name, *arrays, **attrs)
