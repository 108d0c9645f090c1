"""`auto` accepts what the OpenVX conformance suite does, and no more."""

import numpy as np
import pytest
from vision_support import OPS, accepts, allowed, drawn, left_out, noise, run, s16, u8

from vxcheck.ir import registry
from vxcheck.ir.value import Bound, Value
from vxcheck.reference.apply import Builder, bind
from vxcheck.reference.evaluate import evaluate

# Levels ten apart, so that a value between two pixels is no pixel.
GRID = u8(np.arange(25).reshape(5, 5) * 10)
EXACT = "AbsDiff Add Subtract ConvertDepth Threshold TableLookup Histogram IntegralImage Gaussian3x3 Median3x3"
EXACT += " Erode3x3 Dilate3x3 Sobel3x3 NonLinearFilter"


@pytest.mark.parametrize("name", [n for n in OPS if n.startswith("acl.") or n.split(".")[1] in EXACT.split()])
def test_exact_ops(name):
    for seed in range(5):
        assert all(value.accepted() is None for value in evaluate(*drawn(name, seed), bounds=True).outputs)


@pytest.mark.parametrize("name", ["Box3x3", "Convolve", "Magnitude", "EqualizeHist", "LaplacianReconstruct"])
def test_ops_within_one(name):
    for seed in range(5):
        [value] = evaluate(*drawn(f"openvx.{name}", seed), bounds=True).outputs
        for step in (-2, -1, 1, 2):
            moved = value.data.astype(int) + step
            fits = (moved >= value.dtype.min) & (moved <= value.dtype.max) & ~left_out(value)
            assert (accepts(value, moved)[fits] == (abs(step) == 1)).all()


def test_phase_wraps_around():
    [value] = run("openvx.Phase", s16([[9, 400, 0]]), s16([[0, -10, 9]]))
    assert [allowed(value, 0, x) for x in range(3)] == [[0, 1, 255], [0, 254, 255], [63, 64, 65]]


@pytest.mark.parametrize(("policy", "expected"), [("wrap", [[7, 8], [0, 255]]), ("saturate", [[7, 8], [255]])])
def test_a_scaled_product_is_either_neighbour(policy, expected):
    [value] = run("openvx.Multiply", u8([[3, 73]]), u8([[5, 7]]), scale=0.5, policy=policy)
    assert [allowed(value, 0, x) for x in range(2)] == expected
    assert run("openvx.Multiply", u8([[3]]), u8([[5]]), policy=policy)[0].accepted() is None


def test_nearest_scaling_takes_a_neighbouring_pixel_and_nothing_between():
    [value] = run("openvx.ScaleImage", GRID, out_shape=[4, 4], border="replicate")
    assert allowed(value, 1, 1) == [0, 10, 20, 50, 60, 70, 100, 110, 120]


@pytest.mark.parametrize(("shape", "exact"), [([10, 15], True), ([1, 5], True), ([5, 5], True), ([10, 7], False)])
def test_nearest_scaling_is_exact_at_whole_ratios_without_ties(shape, exact):
    assert (run("openvx.ScaleImage", GRID, out_shape=shape)[0].accepted() is None) == exact


def test_bilinear_scaling_is_within_one_but_exact_at_the_same_size():
    [value] = run("openvx.ScaleImage", u8([[40, 200]]), out_shape=[1, 4], interpolation="bilinear")
    assert allowed(value, 0, 1) == [79, 80, 81]
    assert run("openvx.ScaleImage", GRID, interpolation="bilinear")[0].accepted() is None


def test_area_scaling_stays_in_the_range_around_it():
    [value] = run(
        "openvx.ScaleImage", u8([range(0, 240, 10)]), out_shape=[1, 6], interpolation="area", border="replicate"
    )
    assert allowed(value, 0, 2) == list(range(70, 111))


def test_a_nearest_warp_reaches_a_pixel_and_a_half():
    [value] = run("openvx.Remap", GRID, np.float32([[[1.5, 2.2], [0.2, 2.2]]]), border="constant", border_value=255)
    assert allowed(value, 0, 0) == [10 * (5 * y + x) for y in (1, 2, 3) for x in (0, 1, 2, 3)]
    assert allowed(value, 0, 1) == [50, 60, 100, 110, 150, 160, 255]


def test_a_neighbour_in_an_undefined_border_may_be_anything():
    [value] = run("openvx.Remap", GRID, np.float32([[[2, 2], [0, 2]]]))
    assert len(allowed(value, 0, 0)) == 9
    assert left_out(value).tolist() == [[False, True]]


def test_an_output_that_is_all_rim_is_still_checked():
    [value] = run("openvx.ScaleImage", u8([[10, 20], [30, 40]]), out_shape=[1, 1])
    assert allowed(value, 0, 0) == [10, 20, 30, 40]
    assert len(allowed(run("openvx.LaplacianPyramid", noise((12, 12)), levels=1)[1], 0, 0)) == 3


def test_half_scale_is_within_one_of_a_neighbour():
    [value] = run("openvx.HalfScaleGaussian", GRID, kernel_size=1, border="replicate")
    assert allowed(value, 1, 1) == sorted(int(pixel) + step for pixel in GRID[1:4, 1:4].flat for step in (-1, 0, 1))


def test_a_gaussian_level_is_within_one_of_four_blurred_pixels():
    image = noise((12, 12))
    [blurred] = run("acl.Gaussian5x5", image, border="replicate")
    first, second = run("openvx.GaussianPyramid", image, levels=2, border="replicate")
    assert first.accepted() is None
    assert allowed(second, 2, 3) == sorted({int(p) + step for p in blurred.data[4:6, 6:8].flat for step in (-1, 0, 1)})


@pytest.mark.parametrize(("border", "rim"), [("undefined", 256), ("replicate", 3)])
def test_the_laplacian_pyramid_has_a_free_rim_under_undefined(border, rim):
    residual = run("openvx.LaplacianPyramid", noise((24, 24)), levels=1, border=border)[1]
    assert [len(allowed(residual, 5, x)) for x in (3, 4, 7, 8)] == [rim, 3, 3, rim]


def test_colour_is_within_one_only_between_rgb_and_yuv():
    pixel = u8([[[200, 0, 0]]])
    assert allowed(run("openvx.ColorConvert", pixel, src_format="rgb", dst_format="yuv4")[0], 0, 0) == [41, 42, 43]
    assert run("openvx.ColorConvert", pixel, src_format="rgb", dst_format="rgbx")[0].accepted() is None


def applied(graph, operands):
    [only] = graph.nodes
    op = registry.lookup(only.op)
    with np.errstate(all="ignore"):
        return Builder(bounds=True).apply(bind(op, operands, only.attrs, op.least_outputs, (), graph.opset, None))


def uncertain(tensor, rng, holes):
    """An operand as an earlier node might leave it, and some of the things that a kernel could then hold."""
    data, dtype = tensor.data, tensor.dtype
    low, high = (np.clip(data + sign * rng.integers(0, 4, data.shape), dtype.min, dtype.max) for sign in (-1, 1))
    mask = rng.random(data.shape) < 0.03 if holes else None
    held = [low, high, *(rng.integers(low, high + 1) for _ in range(3))]
    if holes:
        held = [np.where(mask, rng.integers(dtype.min, dtype.max + 1, data.shape), each) for each in held]
    limits = Bound(low.astype(data.dtype), high.astype(data.dtype))
    return Value(data, dtype, limits, mask), [Value(each.astype(data.dtype), dtype) for each in held]


@pytest.mark.parametrize("name", OPS)
def test_inexact_and_undefined_operands_are_carried(name):
    rng = np.random.default_rng(0)
    for seed in range(10):
        graph, inputs = drawn(name, seed)
        pairs = [
            (Value.of(tensor), [Value.of(tensor)] * 5)
            if tensor.dtype.is_float or (position and name.endswith(("Convolve", "NonLinearFilter")))
            else uncertain(tensor, rng, holes=seed % 2)
            for position, tensor in enumerate(inputs.values())
        ]
        carried = applied(graph, [operand for operand, _ in pairs])
        for held in zip(*(options for _, options in pairs)):
            for wide, narrow in zip(carried, applied(graph, held), strict=True):
                bound = narrow.accepted() or Bound(narrow.data, narrow.data)
                for end in (narrow.data, bound.low, bound.high, *(end for pair in bound.also for end in pair)):
                    assert (accepts(wide, end) | left_out(narrow)).all(), seed
