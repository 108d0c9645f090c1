"""Resize, GridSample and the region ops: against torch, against plain loops, and against wrong kernels."""

import itertools
import math

import numpy as np
import pytest
from window_support import accepts, result, value

from vxcheck.errors import Rejected
from vxcheck.ir import registry
from vxcheck.ops.onnx.regions import roi_align_max_of_samples

ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
single = np.float32


def close(ours, theirs):
    assert ours.shape == theirs.shape
    np.testing.assert_allclose(ours, theirs.numpy(), rtol=1e-11, atol=1e-11)


def resize(x, sizes, transform="half_pixel", **attrs):
    return value("Resize", x, None, None, sizes, coordinate_transformation_mode=transform, **attrs)


def test_resize_agrees_with_torch(torch):
    modes = [("linear", 1), ("bilinear", 2), ("trilinear", 3), ("bicubic", 2)]
    for seed, (mode, rank) in zip(range(160), itertools.cycle(modes)):
        random = np.random.default_rng(seed)
        top = 100 if rank == 1 else 40 // rank
        x = random.standard_normal((2, 2, *random.integers(1, top, rank)))
        sizes, aligned = random.integers(2, top, rank).tolist(), bool(random.integers(2))
        antialias = rank == 2 and not aligned and bool(random.integers(2))
        theirs = torch.nn.functional.interpolate(torch.tensor(x), sizes, None, mode, aligned, antialias=antialias)
        attrs = {"antialias": 1, "exclude_outside": 1, "cubic_coeff_a": -0.5} if antialias else {}
        transform = "align_corners" if aligned else "half_pixel"
        ours = resize(x, [2, 2, *sizes], transform, mode="cubic" if "cubic" in mode else "linear", **attrs)
        close(ours.data, theirs)


@pytest.mark.parametrize(
    ("mode", "transform", "rounding"),
    [("nearest", "asymmetric", "floor"), ("nearest-exact", "half_pixel", "round_prefer_ceil")],
)
def test_nearest_accepts_torch_at_every_small_ratio(torch, mode, transform, rounding):
    for length, size in itertools.product(range(1, 24), range(1, 48, 2)):
        x = np.arange(length, dtype=single).reshape(1, 1, -1)
        theirs = torch.nn.functional.interpolate(torch.tensor(x), size, mode=mode)
        assert accepts(resize(x, [1, 1, size], transform, nearest_mode=rounding), theirs), (length, size)


def test_large_images_resample_in_bands(torch):
    x = np.random.default_rng(0).standard_normal((1, 3, 70, 150))
    theirs = torch.nn.functional.interpolate(torch.tensor(x), (131, 101), mode="bicubic")
    close(resize(x, [1, 3, 131, 101], mode="cubic").data, theirs)


@pytest.mark.parametrize("size", [8, 12, 24])
def test_exact_ties_hold_the_kernel_to_its_nearest_mode(size):
    x = np.arange(4, dtype=single)
    found = {mode: resize(x, [size], "asymmetric", nearest_mode=mode) for mode in ROUNDINGS}
    for wanted, other in itertools.permutations(found.values(), 2):
        assert accepts(wanted, other.data) == np.array_equal(wanted.data, other.data)
    early = np.maximum(np.ceil(np.arange(size) * 4 / size) - 1, 0)
    assert not accepts(found["floor"], early)


def test_a_tie_that_float32_may_miss_takes_either_pixel():
    # Output 41 lies on pixel 1, but 41 times the float32 nearest to 1/41 is below 1.
    assert single(41) * single(1 / 41) < 1
    y = resize([10.0, 20.0], [82], "asymmetric", nearest_mode="floor")
    assert accepts(y, [10] * 41 + [20] * 41) and accepts(y, [10] * 42 + [20] * 40)
    assert not accepts(y, [10] * 43 + [20] * 39) and not accepts(y, [10] * 41 + [15] + [20] * 40)


def test_a_tie_that_only_a_float32_scale_moves_takes_either_pixel():
    # Output 2 lies at 2.5, but at 2.50000007 if the scale 5/6 is a float32 and the rest is float64.
    y = resize(np.arange(6, dtype=single), [5], "half_pixel", nearest_mode="round_prefer_floor")
    assert accepts(y, [0, 1, 2, 4, 5]) and accepts(y, [0, 1, 3, 4, 5]) and not accepts(y, [0, 1, 2, 3, 5])


def test_sizes_are_computed_in_float32():
    assert 10 * float(single(0.7)) < 7
    assert result("Resize", np.zeros(10, single), None, [0.7]).shape == (7,)


def test_a_crop_by_scales_counts_its_extent():
    y = result(
        "Resize", [0.0, 1, 2, 3, 4, 5, 6, 7], [0.0, 0.5], [1.0], coordinate_transformation_mode="tf_crop_and_resize"
    )
    assert y.tolist() == [0, 1, 2, 3]


def lerp(x, places, weights=single):
    left = np.clip(np.floor(places), 0, len(x) - 1).astype(int)
    t = np.clip(places - left, 0, 1).astype(weights).astype(single)
    return x[left] + t * (x[np.minimum(left + 1, len(x) - 1)] - x[left])


@pytest.mark.parametrize(("length", "size"), [(7, 19), (300, 701), (4000, 1777)])
def test_linear_bound_passes_float32_coordinates_and_no_worse(length, size):
    x = np.random.default_rng(length).standard_normal(length, single)
    y, i = resize(x, [size], mode="linear"), np.arange(size, dtype=single)
    places = (i + single(0.5)) * single(length / size) - single(0.5)
    assert accepts(y, lerp(x, places))
    assert not accepts(y, lerp(x, places, np.float16))
    assert not accepts(y, lerp(x, (i + 0.5) * (length * 1024 // size) / 1024 - 0.5))


def test_nan_reaches_only_its_neighbourhood():
    y = resize([0.0, 1, 2, np.nan, 4, 5, 6, 7, 8], [17], "align_corners", mode="linear")
    plain = np.arange(17) / 2
    assert np.flatnonzero(np.isnan(y.data)).tolist() == [5, 6, 7]

    def with_nan(*places):
        return np.where(np.isin(np.arange(17), places), np.nan, plain)

    assert accepts(y, with_nan(5, 6, 7)) and accepts(y, with_nan(4, 5, 6, 7))
    assert not accepts(y, with_nan(6)) and not accepts(y, with_nan(5, 6, 7, 14))


def test_interpolated_integers_round_or_truncate_and_saturate():
    y = resize(np.uint8([0, 7]), [5], "align_corners", mode="linear")
    assert y.data.tolist() == [0, 2, 4, 5, 7]
    assert accepts(y, [0, 1, 3, 5, 7]) and not accepts(y, [0, 2, 4, 6, 7])
    overshoot = resize(np.uint8([0, 0, 255, 255]), [8], mode="cubic").data
    assert overshoot[[2, 5]].tolist() == [0, 255]


def test_grid_sample_agrees_with_torch(torch):
    options = itertools.product(["linear", "nearest", "cubic"], ["zeros", "border", "reflection"], [0, 1], range(6))
    for seed, (mode, padding, aligned, _) in enumerate(options):
        random = np.random.default_rng(seed)
        rank = 2 if mode == "cubic" else int(random.integers(2, 4))
        x = random.standard_normal((2, 2, *random.integers(1, 8, rank)))
        grid = random.uniform(-1, 1, (2, *random.integers(2, 6, rank), rank)) * random.choice([1, 1.3, 5])
        name = mode if mode == "nearest" else f"bi{mode}"
        theirs = torch.nn.functional.grid_sample(torch.tensor(x), torch.tensor(grid), name, padding, bool(aligned))
        close(result("GridSample", x, grid, mode=mode, padding_mode=padding, align_corners=aligned), theirs)


@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_grid_bound_passes_float32_and_not_a_half_precision_grid(torch, mode):
    random = np.random.default_rng(0)
    x, grid = random.standard_normal((1, 2, 90, 301), single), random.uniform(-1.1, 1.1, (1, 40, 40, 2)).astype(single)
    y = value("GridSample", x, grid, mode=mode)

    def kernel(grid):
        return torch.nn.functional.grid_sample(torch.tensor(x), grid, f"bi{mode}", align_corners=False)

    assert accepts(y, kernel(torch.tensor(grid)))
    assert not accepts(y, kernel(torch.tensor(grid).half().float()))


def test_grid_ties_go_to_even_and_only_nan_is_open():
    y = value("GridSample", [[[10.0, 11, 12]]], [[[-0.5], [0.5], [np.nan]]], mode="nearest", align_corners=1)
    assert accepts(y, [10, 12, 99]) and not accepts(y, [11, 12, 0]) and not accepts(y, [10, 11, 0])


@pytest.mark.parametrize("aligned", [0, 1])
@pytest.mark.parametrize("size", [[2, 1, 3, 5], [2, 1, 2, 3, 4]])
def test_affine_grid_agrees_with_torch(torch, aligned, size):
    theta = np.random.default_rng(0).standard_normal((2, len(size) - 2, len(size) - 1))
    theirs = torch.nn.functional.affine_grid(torch.tensor(theta), size, bool(aligned))
    close(result("AffineGrid", theta, size, align_corners=aligned), theirs)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_deform_conv_by_whole_offsets_is_a_conv_of_the_shifted_image(rank):
    random = np.random.default_rng(rank)
    x, w = random.standard_normal((2, 4, *[4] * rank)), random.standard_normal((6, 2, *[2] * rank))
    offset = np.zeros((2, 2, 2**rank, rank, *[3] * rank))
    # The second offset group reads one pixel further along the first spatial axis.
    offset[:, 1, :, 0] = 1
    shifted = x.copy()
    shifted[:, 2:] = np.concatenate([x[:, 2:, 1:], 0 * x[:, 2:, :1]], axis=2)
    y = result("DeformConv", x, w, offset.reshape(2, -1, *[3] * rank), group=2, offset_group=2)
    np.testing.assert_allclose(y, result("Conv", shifted, w, group=2), atol=1e-12)


def roi_align_loop(image, box, bins, scale, ratio):
    """One channel of one region in float32, as kernels write it."""

    def samples(start, end, length):
        start, end = (edge * single(scale) - single(0.5) for edge in (start, end))
        size = (end - start) / single(bins)
        count = ratio or math.ceil(size)
        places = [
            [start + single(b) * size + single(i + 0.5) * size / single(count) for i in range(count)]
            for b in range(bins)
        ]
        return [[(min(max(p, single(0)), single(length - 1)), -1 <= p <= length) for p in row] for row in places]

    def sample(y, x):
        rows = image[int(y) : int(y) + 2]
        return lerp(np.array([lerp(row, np.array([x]))[0] for row in rows]), np.array([y - single(int(y))]))[0]

    down, across = samples(box[1], box[3], image.shape[0]), samples(box[0], box[2], image.shape[1])
    return [
        sum(sample(y, x) * (a and b) for y, a in ys for x, b in xs) / single(len(ys) * len(xs))
        for ys in down
        for xs in across
    ]


@pytest.mark.parametrize("ratio", [0, 2])
def test_roi_align_bound_passes_a_float32_loop_far_from_the_origin(ratio):
    random = np.random.default_rng(ratio)
    x = random.standard_normal((1, 1, 200, 300), single)
    corners = random.uniform(400, 640, (6, 2))
    boxes = np.hstack([corners, corners + random.uniform(5, 45, (6, 2))]).astype(single)
    attrs = {"output_height": 4, "output_width": 4, "sampling_ratio": ratio, "spatial_scale": 0.3}
    y = value("RoiAlign", x, boxes, [0] * 6, **attrs)
    assert accepts(y, [roi_align_loop(x[0, 0], box, 4, 0.3, ratio) for box in boxes])
    assert not accepts(y, [roi_align_loop(x[0, 0], box + single(0.01), 4, 0.3, ratio) for box in boxes])


def test_the_two_readings_of_roi_align_max():
    # One sample, halfway between 4 and 8.
    inputs = np.float64([[[[4, 8]]]]), np.float64([[0.5, 0, 1.5, 1]]), np.int64([0])
    assert result("RoiAlign", *inputs, mode="max").item() == 4
    assert roi_align_max_of_samples(*inputs, **registry.lookup("RoiAlign").defaults).item() == 6


def test_a_sample_exactly_on_the_limit_counts():
    y = value("RoiAlign", [[[[4.0, 8]]]], [[-1.0, 0, 0, 1]], [0], sampling_ratio=1)
    assert accepts(y, [4]) and not accepts(y, [0])


def test_max_roi_pool_by_arithmetic():
    # Columns 1 to 5 in two bins of 2.5 share column 3; the second region lies outside.
    x = [[[[9.0, -1, -4, -3, -5, -6, 9]]]]
    y = result("MaxRoiPool", x, [[0, 0.5, 0, 4.5, 0], [0, 8, 0, 9, 0]], pooled_shape=[1, 2])
    assert y.ravel().tolist() == [-1, -3, 0, 0]


def test_suppression_may_take_either_of_equal_scores():
    y = value("NonMaxSuppression", [[[0.0, 0, 1, 1]] * 2 + [[0.0, 0, 1, 0.9]]], [[[0.5, 0.5, 0.4]]], [5], [0.5])
    assert [accepts(y, [0, 0, box]) for box in range(3)] == [True, True, False]


IMAGE = np.ones((1, 1, 2, 2), single)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "reason"),
    [
        ("Resize", [IMAGE], {}, "exactly one of scales and sizes"),
        ("Resize", [IMAGE, None, [2.0, 2]], {}, r"scales must have shape \[4\]"),
        ("Resize", [IMAGE, None, [1.0, 1, 0, 1]], {}, "above 0"),
        ("Resize", [IMAGE, None, [1.0, 1, 1e9, 1e9]], {}, "limit"),
        ("Resize", [IMAGE, None, None, [3, 3]], {"axes": [2, -2]}, "repeat"),
        ("Resize", [IMAGE[:0], None, None, [1, 1, 2, 2]], {}, "cannot grow"),
        ("Resize", [IMAGE > 0, None, [1.0, 1, 2, 2]], {"mode": "linear"}, "booleans"),
        ("Resize", [IMAGE, None, [1.0] * 4], {"coordinate_transformation_mode": "tf_crop_and_resize"}, "finite roi"),
        ("Upsample", [IMAGE, [1.0, 1, 0.5, 1]], {"opset": 9}, "at least 1"),
        ("GridSample", [IMAGE, IMAGE[..., :1]], {}, "grid must have rank 4"),
        ("AffineGrid", [IMAGE[0], [1, 1, 2, 2]], {}, r"theta must have shape \[1, 2, 3\]"),
        ("RoiAlign", [IMAGE, [[0.0, 0, 1, 1]], [1]], {}, "from 0 to 0"),
        ("RoiAlign", [IMAGE, [[0.0, 0, 1e30, 1]], [0]], {}, "limit"),
        ("MaxRoiPool", [IMAGE, [[0.0, 0, 1, 1]]], {"pooled_shape": [1, 1]}, r"\[regions, 5\]"),
        ("CenterCropPad", [IMAGE, [-1]], {"axes": [0]}, "negative"),
        ("NonMaxSuppression", [[[[0.0] * 4]], [[[1.0]]], [1], [1.5]], {}, "from 0 to 1"),
    ],
)
def test_invalid_cases_name_their_constraint(op, inputs, attrs, reason):
    with pytest.raises(Rejected, match=reason):
        result(op, *inputs, **attrs)


CHAIN = """
matrix: {mode: [linear, nearest, cubic], padding: [zeros, reflection], dtype: [float32, float16]}
graph:
  - {op: Conv, inputs: [x, w], outputs: [features]}
  - {op: AffineGrid, inputs: [theta, size], outputs: [grid]}
  - {op: GridSample, attrs: {mode: $mode, padding_mode: $padding}, inputs: [features, grid], outputs: [warped]}
  - {op: MaxPool, attrs: {kernel_shape: [2, 3]}, inputs: [warped], outputs: [pooled, indices]}
  - {op: Resize, attrs: {mode: $mode}, inputs: [pooled, '', scales], outputs: [resized]}
  - {op: RoiAlign, attrs: {output_height: 2, output_width: 3}, inputs: [resized, rois, images], outputs: [y]}
inputs:
  x: {dtype: $dtype, shape: [1, 3, 12, 15], random: normal}
  w: {dtype: $dtype, shape: [2, 3, 3, 3], random: normal}
  theta: {dtype: $dtype, shape: [1, 2, 3], random: normal}
  size: {dtype: int64, data: [1, 2, 9, 11]}
  scales: [1, 1, 1.7, 2]
  rois: {dtype: $dtype, data: [[0.3, 1, 7, 9.5]]}
  images: {dtype: int64, data: [0]}
golden: {warped: {data: reference}, indices: {data: reference}, y: {data: reference}}
"""


def test_bounds_carry_inexact_pixels_and_coordinates_through_a_graph(check):
    pytest.importorskip("onnxruntime")
    assert [result.status for result in check(CHAIN, "onnxruntime").values()] == ["pass"] * 12
