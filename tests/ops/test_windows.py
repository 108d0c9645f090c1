"""Convolutions and pools: against torch, against arithmetic, and against wrong kernels."""

import numpy as np
import pytest
from window_support import accepts, result, value, values

from vxcheck.errors import Rejected
from vxcheck.ir import registry
from vxcheck.ir.draw import Draw
from vxcheck.ops.onnx.pooling import average_pool_whole_window
from vxcheck.ops.onnx.windows import explicit_attrs


def close(ours, theirs):
    assert ours.shape == theirs.shape
    np.testing.assert_allclose(ours, theirs.numpy(), rtol=1e-12, atol=1e-12)


def geometry(random):
    """A rank, and lists of kernel sizes, strides and dilations."""
    rank = int(random.integers(1, 4))
    return rank, *(random.integers(1, top, rank).tolist() for top in (5, 4, 3))


def torch_pads(pads):
    rank = len(pads) // 2
    return [pads[axis + end] for axis in reversed(range(rank)) for end in (0, rank)]


def test_conv_agrees_with_torch(torch):
    for random in map(np.random.default_rng, range(120)):
        rank, kernel, strides, dilations = geometry(random)
        pads, (group, c, m) = random.integers(0, 4, 2 * rank).tolist(), random.integers(1, 4, 3).tolist()
        x = random.standard_normal((2, group * c, *random.integers(7, 11, rank)))
        w, b = random.standard_normal((group * m, c, *kernel)), random.standard_normal(group * m)
        padded = torch.nn.functional.pad(torch.tensor(x), torch_pads(pads))
        theirs = getattr(torch, f"conv{rank}d")(padded, torch.tensor(w), torch.tensor(b), strides, 0, dilations, group)
        close(result("Conv", x, w, b, strides=strides, dilations=dilations, pads=pads, group=group), theirs)


@pytest.mark.parametrize(
    ("x", "w", "group"),
    [((2, 16, 45, 51), (5, 16, 3, 3), 1), ((1, 24, 41, 43), (48, 1, 3, 3), 24), ((70, 3, 9, 8), (4, 3, 3, 2), 1)],
    ids=["rows", "groups", "images"],
)
def test_conv_in_blocks_agrees_with_torch(torch, x, w, group):
    x, w = (np.random.default_rng(0).standard_normal(shape) for shape in (x, w))
    theirs = torch.conv2d(torch.tensor(x), torch.tensor(w), padding=1, groups=group)
    close(result("Conv", x, w, pads=[1] * 4, group=group), theirs)


def test_transposed_conv_agrees_with_torch(torch):
    for random in map(np.random.default_rng, range(120)):
        rank, kernel, strides, dilations = geometry(random)
        pads, extra = random.integers(0, 2, rank).tolist(), random.integers(0, strides).tolist()
        group, c, m = random.integers(1, 4, 3).tolist()
        x = random.standard_normal((2, group * c, *random.integers(3, 6, rank)))
        w, b = random.standard_normal((group * c, m, *kernel)), random.standard_normal(group * m)
        function = getattr(torch, f"conv_transpose{rank}d")
        theirs = function(*map(torch.tensor, (x, w, b)), strides, pads, extra, group, dilations)
        attrs = {"strides": strides, "dilations": dilations, "pads": pads * 2, "output_padding": extra, "group": group}
        close(result("ConvTranspose", x, w, b, **attrs), theirs)


def test_pools_agree_with_torch(torch):
    functions = torch.nn.functional
    for random in map(np.random.default_rng, range(150)):
        rank, kernel, strides, dilations = geometry(random)
        pads, (ceil, counted) = [int(random.integers(0, k // 2 + 1)) for k in kernel], random.integers(0, 2, 2).tolist()
        x = random.standard_normal((2, 2, *random.integers(7, 11, rank)))
        attrs = {"kernel_shape": kernel, "strides": strides, "pads": pads * 2, "ceil_mode": ceil}
        t = torch.tensor(x)
        theirs = getattr(functions, f"avg_pool{rank}d")(t, kernel, strides, pads, bool(ceil), bool(counted))
        close(result("AveragePool", x, count_include_pad=counted, **attrs), theirs)
        theirs, places = getattr(functions, f"max_pool{rank}d")(
            t, kernel, strides, pads, dilations, bool(ceil), return_indices=True
        )
        y, indices = values("MaxPool", x, outputs=2, dilations=dilations, **attrs)
        close(y.data, theirs)
        # torch counts within each channel.
        close(indices.data % x[0, 0].size, places)
        assert np.array_equal(x.ravel()[indices.data], y.data)
        if rank == 2:
            theirs = functions.lp_pool2d(t.abs(), 3, kernel, strides)
            close(result("LpPool", x, p=3, kernel_shape=kernel, strides=strides), theirs)


@pytest.mark.parametrize("op", ["Conv", "ConvTranspose", "QLinearConv", "MaxPool", "AveragePool", "LpPool"])
def test_explicit_attributes_mean_the_same(op):
    declared = registry.lookup(op)
    for seed in range(60):
        inputs, attrs, _, _ = declared.draw(Draw(declared, seed))
        arrays = [tensor and tensor.data for tensor in inputs]
        attrs = {name: stated for name, stated in attrs.items() if stated is not None}
        explicit = explicit_attrs(op, attrs, [tensor and tensor.shape for tensor in inputs])
        assert not {"auto_pad", "output_shape"} & set(explicit)
        spare = zip(explicit.get("output_padding", ()), explicit["strides"], explicit["dilations"])
        if all(extra < max(stride, dilation) for extra, stride, dilation in spare):
            np.testing.assert_array_equal(result(op, *arrays, **explicit), result(op, *arrays, **attrs))


def test_explicit_attributes_by_arithmetic():
    # 3 outputs of stride 2 reach 4 + 4 = 8 pixels, 3 more than there are.
    assert explicit_attrs("Conv", {"auto_pad": "SAME_LOWER", "strides": [2], "group": 1}, [(1, 1, 5), (1, 1, 4)]) == {
        "group": 1,
        "kernel_shape": (4,),
        "strides": (2,),
        "dilations": (1,),
        "pads": (2, 1),
    }
    grown = explicit_attrs("ConvTranspose", {"strides": [3], "output_shape": [7]}, [(1, 1, 2), (1, 1, 3)])
    assert (grown["pads"], grown["output_padding"]) == ((0, 0), (1,))
    assert explicit_attrs("Softmax", {"axis": 1}, [(2, 3)]) == {"axis": 1}


def test_ceil_mode_adds_no_padding_to_count():
    x, attrs = np.float64([[[2, 4, 6]]]), {"kernel_shape": (2,), "strides": (2,), "ceil_mode": 1}
    assert result("AveragePool", x, count_include_pad=1, **attrs).tolist() == [[[3, 6]]]
    assert average_pool_whole_window(x, **attrs).tolist() == [[[3, 3]]]


def test_any_tied_index_is_accepted_and_no_other():
    _, indices = values("MaxPool", [[[7.0, 1, 7, 7]]], outputs=2, kernel_shape=[4])
    assert indices.data.tolist() == [[[0]]]
    assert [accepts(indices, [place]) for place in range(4)] == [True, False, True, True]


def test_the_lowest_integer_is_not_taken_for_padding():
    y, indices = values("MaxPool", np.int8([[[-128, -128]]]), outputs=2, kernel_shape=[2], pads=[1, 0])
    assert (y.data.tolist(), indices.data.tolist()) == ([[[-128, -128]]], [[[0, 0]]])


def test_a_maximum_may_pass_over_nan_only_in_its_window():
    y = value("MaxPool", [[[1.0, np.nan, 3, 2]]], kernel_shape=[2], strides=[2])
    assert accepts(y, [np.nan, 3]) and accepts(y, [1, 3])
    assert not accepts(y, [3, 3]) and not accepts(y, [np.nan, np.nan]) and not accepts(y, [1, 2])


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
def test_only_a_window_of_padding_is_open(op):
    y = value(op, [[[5.0]]], kernel_shape=[1], pads=[1, 0])
    assert accepts(y, [123, 5]) and accepts(y, [np.nan, 5]) and not accepts(y, [0, 5.001])


def serial(terms, dtype=np.float32):
    return np.cumsum(terms, axis=-1, dtype=dtype)[..., -1]


@pytest.mark.parametrize("channels", [3, 64, 1024])
@pytest.mark.parametrize("offset", [0, 3])
def test_conv_bound_passes_a_serial_sum_and_no_faulty_one(channels, offset):
    random = np.random.default_rng(channels)
    x, w = (random.standard_normal((n, channels, 3, 3), np.float32) + offset for n in (6, 5))
    y, terms = value("Conv", x, w), (x[:, None] * w).reshape(6, 5, -1)
    assert accepts(y, serial(terms))
    assert not accepts(y, serial(terms[..., :-1]))
    assert not accepts(y, serial(terms, np.float16))


@pytest.mark.parametrize("op", ["AveragePool", "GlobalAveragePool", "LpPool", "GlobalLpPool"])
def test_pool_bounds_follow_the_drift_of_repeated_terms(op):
    x = np.full((1, 1, 64, 64), 0.1, np.float32)
    y = value(op, x, **({} if "Global" in op else {"kernel_shape": [64, 64]}))

    def kernel(pixels):
        return np.sqrt(serial(pixels * pixels)) if "Lp" in op else serial(pixels) / x.size

    assert accepts(y, kernel(x.ravel()))
    assert not accepts(y, kernel(x.ravel()[3:]))


def test_conv_integer_pads_with_the_zero_point_and_wraps():
    y = result("ConvInteger", np.uint8([[[5, 7]]]), np.int8([[[1, 10]]]), np.uint8(3), pads=[1, 1])
    assert y.tolist() == [[[20, 42, 4]]]
    full = np.full((1, 40_000, 1), 255, np.uint8)
    assert result("ConvInteger", full, full).item() == 255 * 255 * 40_000 - 2**32


def test_qlinear_conv_accepts_both_sides_of_a_tie_only():
    zero = np.int8(0)
    y = value("QLinearConv", np.int8([[[5, 6, 127]]]), 1.0, zero, np.int8([[[3]]]), 1.0, zero, 2.0, np.int8(1))
    assert y.data.tolist() == [[[9, 10, 127]]]
    assert accepts(y, [8, 10, 127]) and not accepts(y, [10, 10, 127]) and not accepts(y, [9, 11, 127])


def test_causal_chunks_join_up():
    random = np.random.default_rng(0)
    x, w = random.standard_normal((2, 3, 9)), random.standard_normal((3, 1, 3))
    attrs, state, parts = {"opset": 29, "dilation": 2, "activation": "silu"}, None, []
    for chunk in np.split(x, [1, 1, 4], axis=2):
        y, state = (each.data for each in values("CausalConvWithState", chunk, w, None, state, **attrs))
        parts.append(y)
    z = result("Conv", x, w, group=3, dilations=[2], pads=[4, 0])
    np.testing.assert_allclose(np.concatenate(parts, axis=2), z / (1 + np.exp(-z)), rtol=1e-12)


def test_col2im_is_exact_for_wide_integers():
    big = 2**60 + 1
    assert result("Col2Im", [[[big, 1], [big, 2]]], [1, 3], [1, 2]).tolist() == [[[[big, big + 1, 2]]]]


IMAGE, FILTER = np.ones((1, 2, 4, 4), np.float32), np.ones((3, 2, 2, 2), np.float32)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "reason"),
    [
        ("Conv", [IMAGE, FILTER], {"group": 2}, "with group 2"),
        ("Conv", [IMAGE, FILTER, [1.0]], {}, r"bias must have shape \[3\]"),
        ("Conv", [IMAGE, FILTER], {"kernel_shape": [3, 3]}, "not that of the weights"),
        ("Conv", [IMAGE, FILTER], {"pads": [1, 1]}, "pads needs 4 values"),
        ("Conv", [IMAGE, FILTER], {"strides": [0, 1]}, "strides must be at least 1"),
        ("Conv", [IMAGE, FILTER], {"dilations": [4, 1]}, "spans 5 does not fit an axis of 4"),
        ("Conv", [IMAGE, FILTER], {"pads": [1] * 4, "auto_pad": "VALID"}, "cannot be given with auto_pad"),
        ("Conv", [IMAGE, FILTER], {"pads": [10**9] * 4}, "limit"),
        ("ConvTranspose", [IMAGE, FILTER[:2]], {"output_padding": [1, 0]}, "less than the stride"),
        ("ConvTranspose", [IMAGE, FILTER[:2]], {"strides": [10**9] * 2}, "limit"),
        ("MaxPool", [IMAGE[0, 0]], {"kernel_shape": [2]}, "spatial axis"),
        ("LpPool", [IMAGE], {"kernel_shape": [2, 2], "p": 0}, "p must be at least 1"),
        ("MaxUnpool", [[[[1.0]]], [[[2]]]], {"kernel_shape": [2]}, "from 0 to 1"),
        ("Col2Im", [IMAGE[0, :, :3], [3, 3], [2, 2]], {}, "a multiple of 4, 4"),
    ],
)
def test_invalid_cases_name_their_constraint(op, inputs, attrs, reason):
    with pytest.raises(Rejected, match=reason):
        result(op, *inputs, **attrs)
