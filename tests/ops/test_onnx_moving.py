"""Layout, indexing and generators: what the shipped suite cannot say."""

import numpy as np
import pytest
from single_op import accepted, apply, result

from vxcheck.errors import Rejected, Unsupported
from vxcheck.ir import registry
from vxcheck.ir.draw import Draw, as_graph, opset_for
from vxcheck.ir.value import Bound, Value
from vxcheck.reference.apply import Builder, bind
from vxcheck.reference.evaluate import evaluate
from vxcheck.tensor.dtypes import FLOAT32

X = np.float32([[1, 2, 3], [4, 5, 6]])
HUGE = 1 << 40
FAMILIES = """
shape layout indexing scatter casts quantise integer_matmul recurrent attention linear_attention rotary signal losses
"""
OPS = [op for name in registry.names() if "." not in name for op in registry.versions(name)]


def label(op):
    return f"{op.name}-{op.since}"


@pytest.mark.parametrize(
    ("name", "inputs", "attrs", "message"),
    [
        ("Reshape", [X, [4, -1]], {}, "does not hold the input's 6 elements"),
        ("Reshape", [X, [0, 0, 0]], {}, "no size to copy"),
        ("Reshape", [X, [0, -1]], {"allowzero": 1}, "beside a size of 0"),
        ("Transpose", [X], {"perm": [0, 0]}, "0 to 1 once each"),
        ("Concat", [X, X.T], {"axis": 0}, r"\[2, 3\] and \[3, 2\]"),
        ("Split", [X, [1, 1]], {"axis": 1}, "add up to 3"),
        ("Split", [X], {"axis": 1}, "either the input split or"),
        ("Split", [X], {"axis": 1, "opset": 13, "outputs": 2}, "3 does not divide into 2"),
        ("Slice", [X, [0], [1], [0], [0]], {}, "steps cannot be 0"),
        ("Slice", [X, [0, 0], [1, 1], [0, -2]], {}, "must not repeat"),
        ("Pad", [X, [1, 1]], {}, r"pads must have shape \[4\]"),
        ("Pad", [X, [-2, 0, 1, 0]], {"mode": "edge"}, "needs an element to copy"),
        ("DepthToSpace", [X[None, None]], {"blocksize": 2}, "multiple of blocksize squared"),
        ("Gather", [X, [2]], {}, r"in \[-2, 1\], not 2"),
        ("GatherElements", [X, [[0], [0], [0]]], {"axis": 1}, "must fit in"),
        ("ScatterND", [X, [[0]], X], {}, r"updates must have shape \[1, 3\]"),
        ("TensorScatter", [X, X, [1, 0]], {"axis": 1}, "write_indices must be 0 to 0"),
        ("Range", [1, 5, 0], {}, "in steps of 0"),
        ("Expand", [X, [HUGE, 2, 3]], {}, "past the limit"),
        ("Tile", [X, [HUGE, HUGE]], {}, "past the limit"),
        ("Pad", [X, [0, 0, HUGE, 0]], {}, "past the limit"),
        ("OneHot", [[0], HUGE, X[0, :2]], {}, "past the limit"),
        ("ConstantOfShape", [[HUGE]], {}, "past the limit"),
        ("Range", [0, HUGE, 1], {}, "past the limit"),
        ("HannWindow", [HUGE], {}, "past the limit"),
        ("DFT", [X[..., None], HUGE], {}, "past the limit"),
    ],
)
def test_invalid_operands_name_their_constraint(name, inputs, attrs, message):
    with pytest.raises(Rejected, match=message):
        apply(name, *inputs, **attrs)


def test_slice_clamps_as_the_text_says():
    """Against the text's own recipe, which differs from Python's for a backward slice from before the front."""
    for start in range(-6, 7):
        for end in range(-6, 7):
            for step in (1, 2, -1, -3):
                first, last = (i + 4 if i < 0 else i for i in (start, end))
                first, last = np.clip(first, 0, 4 - (step < 0)), np.clip(last, -(step < 0), 4 - (step < 0))
                got = result("Slice", np.arange(4), [start], [end], [0], [step])
                assert got.tolist() == list(range(first, last, step))


def test_constant_pad_may_crop_more_than_there_is():
    assert result("Pad", [1, 2], [-3, 4], 9).tolist() == [9, 9, 9]
    assert result("Pad", [1, 2], [4, -3], 9).tolist() == [9, 9, 9]


def test_moving_keeps_the_bits_of_a_signalling_nan():
    bits = np.uint32([0x7F800001, 0xFFC12345])
    assert result("Gather", bits.view(np.float32), [1, 0]).view(np.uint32).tolist() == bits[::-1].tolist()
    assert result("BitCast", bits, to="float32").view(np.uint32).tolist() == bits.tolist()


def test_any_of_two_colliding_updates_may_win():
    (value,) = apply("ScatterElements", np.float32([0, 9]), [0, 0], np.float32([3, 4]))
    assert [accepted(value, [y, 9]).all() for y in (3, 4, 0, 7)] == [True, True, False, False]
    assert not accepted(value, [4, 8]).all()


def test_integer_scatter_mean_does_not_overflow():
    top = np.iinfo(np.int64).max
    got = result("ScatterElements", [top, -top], [0, 0, 1], [top, top - 1, -top + 1], reduction="mean", opset=29)
    assert got.tolist() == [top - 1, -top]


def test_range_may_be_summed_step_by_step_but_not_in_float16():
    (value,) = apply("Range", np.float32(0), np.float32(99.95), np.float32(0.1))
    steps = np.r_[0, np.full(999, 0.1)].astype(np.float32)
    assert accepted(value, np.cumsum(steps)).all()
    assert not accepted(value, value.data.astype(np.float16)).all()


def test_random_dropout_is_unsupported():
    with pytest.raises(Unsupported, match="random"):
        apply("Dropout", X, np.float32(0.5), True)


def draws(op, count):
    opset = opset_for(op)
    for seed in range(count):
        sample = op.draw(Draw(op, seed))
        graph, inputs = as_graph(op, sample, opset)
        yield graph, inputs, [tensor and Value.of(tensor) for tensor in sample.inputs]


def widened(op, graph, operands, bounds):
    node = graph.nodes[0]
    wanted = None if "*" in node.outputs[0] else len(node.outputs)
    with np.errstate(all="ignore"):
        return Builder(bounds).apply(bind(op, operands, node.attrs, wanted, (), graph.opset, None))


@pytest.mark.parametrize("op", [op for op in OPS if op.lossless or op.unwidened], ids=label)
def test_results_are_the_same_without_widening(op):
    for graph, inputs, operands in draws(op, 30):
        for fast, slow in zip(evaluate(graph, inputs).outputs, widened(op, graph, operands, True), strict=True):
            assert fast.dtype is slow.dtype and (slow.bound is None or not op.lossless)
            assert fast.tensor().data.flags.c_contiguous
            np.testing.assert_array_equal(fast.data, slow.tensor().real(), strict=True)


# The shapes or indices of these follow from values, which leaves no limits element by element.
SHAPED_BY_VALUES = ("NonZero", "Unique", "OneHot", "MelWeightMatrix")
CARRYING = [
    op for op in OPS if op.body.__module__.rpartition(".")[2] in FAMILIES.split() and op.name not in SHAPED_BY_VALUES
]


@pytest.mark.parametrize("op", CARRYING, ids=label)
def test_bounds_carry_inexact_operands(op):
    """With operands anywhere within their own limits, the exact results lie within the bound."""
    random = np.random.default_rng(0)
    for graph, _, operands in draws(op, 12):
        loose, moved = list(operands), list(operands)
        for i, value in enumerate(operands):
            if value and value.dtype is FLOAT32 and np.abs(value.data).max(initial=0) < 1e3:
                radius = 1e-3 * np.abs(value.data)
                loose[i] = Value(value.data, FLOAT32, Bound(value.data - radius, value.data + radius))
                shift = radius * random.uniform(-0.99, 0.99, value.shape)
                moved[i] = Value(FLOAT32.round(value.data + shift), FLOAT32)
        if op.name == "Dropout":
            loose[1:], moved[1:] = operands[1:], operands[1:]
        for value, other in zip(widened(op, graph, loose, True), widened(op, graph, moved, False)):
            value.data = value.tensor().real()
            assert accepted(value, other.tensor().data).all(), graph.nodes[0]
