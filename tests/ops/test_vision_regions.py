"""Under an undefined border, a pixel is left out if the outside can change it, or the library's tests skip it."""

import numpy as np
import pytest
from vision_support import evaluated, left_out, node, noise, run, s16, u8

ROTATION = np.float32([[0.875, 0.5], [-0.5, 0.875], [4.3125, -2.4375]])
TILT = np.float32([[1.2, 0.3, 0.02], [-0.4, 1.1, -0.015], [3.37, -1.21, 1]])
PLACES = np.random.default_rng(0).integers(-3, 22, (9, 11, 2)).astype(np.float32) + np.float32([0.3, 0.7])
WINDOWS = ["Box3x3", "Gaussian3x3", "Median3x3", "Erode3x3", "Dilate3x3"]
ALONE = [
    ("acl.Gaussian5x5", [], {}),
    ("acl.GaussianPyramidHalf", [], {"levels": 4}),
    ("acl.LaplacianPyramid", [], {"levels": 3}),
    *((f"openvx.{name}", [], {}) for name in WINDOWS),
    ("openvx.Convolve", [s16(np.ones((3, 7)))], {"out_dtype": "int16"}),
    ("openvx.NonLinearFilter", [u8(np.ones((5, 2)))], {"function": "max"}),
    *(("openvx.HalfScaleGaussian", [], {"kernel_size": size}) for size in (1, 3, 5)),
    ("openvx.GaussianPyramid", [], {"levels": 3}),
    ("openvx.GaussianPyramid", [], {"levels": 3, "scale": "orb"}),
    ("openvx.LaplacianPyramid", [], {"levels": 2}),
    *(
        ("openvx.ScaleImage", [], {"out_shape": shape, "interpolation": method})
        for shape in ([50, 23], [12, 81], [37, 42])
        for method in ("nearest", "bilinear", "area")
    ),
    *(
        (f"openvx.{name}", [mapping], {"interpolation": method})
        for name, mapping in (("WarpAffine", ROTATION), ("WarpPerspective", TILT), ("Remap", PLACES))
        for method in ("nearest", "bilinear")
    ),
]


def left_out_and_changed(outputs, shape, trials=200):
    """For each of `outputs(image, **border)`: its mask, and the pixels that two borders change in some image."""
    masks = [left_out(value) for value in outputs(noise(shape), border="undefined")]
    changed = [np.zeros_like(mask) for mask in masks]
    for seed in range(trials):
        # A pixel that the border barely reaches changes only if its sum is close to a step.
        image = noise(shape, seed) if seed else np.zeros(shape, np.uint8)
        dark, bright = (outputs(image, border="constant", border_value=value) for value in (0, 255))
        for seen, a, b in zip(changed, dark, bright):
            seen |= a.data != b.data
        if seed >= 3 and all(map(np.array_equal, changed, masks)):
            break
    return list(zip(masks, changed))


def assert_region(outputs, shape, exact):
    for mask, seen in left_out_and_changed(outputs, shape, 200 if exact else 5):
        assert not (seen & ~mask).any(), "a counted pixel depends on the outside"
        assert not (exact and (mask & ~seen).any()), "a pixel is left out needlessly"


@pytest.mark.parametrize("shape", [(37, 42), (24, 19)])
@pytest.mark.parametrize(("name", "rest", "attrs"), ALONE, ids=[case[0] for case in ALONE])
def test_one_op(name, rest, attrs, shape):
    if name.startswith("openvx.Warp"):
        attrs = attrs | {"out_shape": [21, 25]}
    has_choices = name.startswith(("openvx.Half", "openvx.GaussianPyr", "openvx.Lap"))
    exact = not has_choices and attrs.get("interpolation", "bilinear") == "bilinear"
    assert_region(lambda image, **border: run(name, image, *rest, **attrs, **border), shape, exact)


@pytest.mark.parametrize(
    ("name", "rest", "attrs", "want"),
    [
        # Output x lies at 2 x + 0.5, and may come from 2 x - 1 to 2 x + 1, or for `area` from 2 x - 2 to 2 x + 2.
        ("ScaleImage", [], {"out_shape": [16, 16]}, [[1, 0, 1, 0]]),
        ("ScaleImage", [], {"out_shape": [16, 16], "interpolation": "area"}, [[1, 1, 1, 1]]),
        ("HalfScaleGaussian", [], {"kernel_size": 5}, [[2, 1, 2, 1]]),
        # Level L comes from 2 x or 2 x + 1, at least 2 + L pixels inside the level before.
        ("GaussianPyramid", [], {"levels": 3}, [[2, 2, 2, 2], [2, 2, 2, 2]]),
        ("LaplacianPyramid", [], {"levels": 1}, [[4, 4, 4, 4], [4, 4, 4, 4]]),
        # Any pixel within 1.5 of x - 0.25.
        ("WarpAffine", [np.float32([[1, 0], [0, 1], [-0.25, -0.25]])], {}, [[1, 1, 1, 1]]),
    ],
)
def test_the_border_is_as_wide_as_the_conformance_suite_takes_it(name, rest, attrs, want):
    outputs = run(f"openvx.{name}", noise((32, 32)), *rest, **attrs)
    assert [margins(value.undefined) for value in outputs if value.undefined is not None] == want


def test_even_a_tiny_warp_may_skip_what_rounds_down_to_outside():
    [result] = run("openvx.Remap", u8([[1, 2]]), np.float32([[[-0.25, 0], [1, 0]]]))
    assert result.undefined.tolist() == [[True, False]]


def test_sobel():
    # A flat outside cancels in a gradient along the edge, so here the outside is noise.
    changed = np.zeros((2, 7, 9), bool)
    for seed in range(3):
        first, second = noise((9, 11), seed), noise((9, 11), seed + 10)
        second[1:-1, 1:-1] = first[1:-1, 1:-1]
        changed |= np.not_equal(*([v.data[1:-1, 1:-1] for v in run("openvx.Sobel3x3", x)] for x in (first, second)))
    assert np.array_equal(changed, [value.undefined for value in run("openvx.Sobel3x3", noise((7, 9)))])


def round_trip(dialect, levels, source="x", **border):
    return [
        node(f"{dialect}.LaplacianPyramid", source, "p*", levels=levels, **border),
        node(f"{dialect}.LaplacianReconstruct", "p*", "y", **border),
    ]


@pytest.mark.parametrize("shape", [(37, 42), (60, 57)])
@pytest.mark.parametrize("levels", [1, 2, 3, 4])
def test_acl_round_trip(levels, shape):
    def outputs(x, **border):
        return evaluated(round_trip("acl", levels, **border), x=x).outputs

    [(mask, changed)] = left_out_and_changed(outputs, shape, trials=20)
    assert not (changed & ~mask).any()
    assert margins(mask) == [2**levels] * 4


def margins(mask):
    rows, columns = (np.flatnonzero(~mask.all(axis)) for axis in (1, 0))
    return [rows[0], mask.shape[0] - 1 - rows[-1], columns[0], mask.shape[1] - 1 - columns[-1]]


def test_parts_of_two_pyramids_do_not_cancel():
    nodes = [node("acl.LaplacianPyramid", name, f"{name}*", levels=1) for name in "ab"]
    nodes.append(node("acl.LaplacianReconstruct", "a0 b1", "y"))
    [result] = evaluated(nodes, a=noise((9, 9)), b=noise((9, 9), 1)).outputs
    assert margins(result.undefined) == [2, 2, 2, 2]


def test_each_side_has_its_own_margin():
    # An even axis keeps pixels 1, 3, 5, ..., which lie further from the top than from the bottom.
    levels = run("acl.GaussianPyramidHalf", noise((40, 37)), levels=3)
    assert levels[0].undefined is None
    assert [margins(level.undefined) for level in levels[1:]] == [[1, 1, 1, 1], [1, 2, 2, 2]]


def after_a_blur(*nodes):
    return lambda **border: [node("openvx.Box3x3", "x", "a", **border), *nodes]


GRAPHS = {
    "edges": lambda **border: [
        node("openvx.Gaussian3x3", "x", "a", **border),
        node("openvx.Sobel3x3", "a", "gx gy", **border),
        node("openvx.Magnitude", "gx gy", "y"),
    ],
    "replicated": after_a_blur(node("acl.Gaussian5x5", "a", "y", border="replicate")),
    "area": after_a_blur(node("openvx.ScaleImage", "a", "y", out_shape=[7, 5], interpolation="area")),
    "warp": after_a_blur(node("openvx.WarpAffine", "a m", "y", border="constant")),
    "integral": after_a_blur(node("openvx.IntegralImage", "a", "y")),
    "colour": after_a_blur(node("openvx.ColorConvert", "x a x", "y*", src_format="yuv4", dst_format="nv12")),
    "no_v_in_blue": after_a_blur(node("openvx.ColorConvert", "x x a", "y*", src_format="yuv4", dst_format="rgbx")),
    "openvx_pyramid": after_a_blur(node("openvx.LaplacianPyramid", "a", "y*", levels=1)),
    "openvx_round_trip": after_a_blur(*round_trip("openvx", 2, "a")),
    "onnx": after_a_blur(node("Transpose", "a", "y")),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_through_a_graph(name):
    exact = name not in ("area", "warp", "openvx_pyramid")
    assert_region(lambda x, **border: evaluated(GRAPHS[name](**border), x=x, m=ROTATION).outputs, (14, 18), exact)


def test_a_warp_needs_all_four_pixels_even_at_a_whole_position():
    identity = np.eye(3, 2, dtype=np.float32)
    [result] = run("openvx.WarpAffine", noise((5, 6)), identity, interpolation="bilinear")
    assert margins(result.undefined) == [0, 1, 0, 1]


def test_positions_that_are_not_finite_are_left_out_under_any_border():
    places = np.float32([[[0, 0], [np.nan, 0], [0, np.inf], [1e30, 0]]])
    for method in ("nearest", "bilinear"):
        [result] = run("openvx.Remap", u8([[7]]), places, interpolation=method, border="constant", border_value=9)
        assert result.undefined.tolist() == [[False, True, True, False]]
        assert result.data[0, [0, 3]].tolist() == [7, 9]


def test_an_index_outside_the_table_is_left_out():
    [result] = run("openvx.TableLookup", s16([[-2, -1, 1, 2]]), s16([5, 6, 7]))
    assert result.undefined.tolist() == [[True, False, False, True]]


def test_the_report_counts_what_is_left_out(check):
    spec = "{op: acl.Gaussian5x5, inputs: [{shape: [9, 13], fill: 7}], golden: {shape: [9, 13], fill: 7}}"
    [stats] = check(spec)["case"].outputs
    assert (stats.passed, stats.compared, stats.left_out) == (True, 5 * 9, 9 * 13 - 5 * 9)
