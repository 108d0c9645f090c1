"""What the format promises."""

import numpy as np
import pytest

from vxcheck.errors import InputError
from vxcheck.spec.load import load
from vxcheck.spec.select import select
from vxcheck.tensor import dtypes
from vxcheck.tensor.generate import Random, generate, words


@pytest.fixture
def cases(write):
    return lambda text, name="specs/case.yaml": load([write(text, name)])


def test_defaults(cases):
    first, second = cases("""
        op: Resize
        tags: [a]
        attrs: {mode: linear, antialias: 1}
        inputs: [[1]]
        golden: reference
        tolerance: {abs: 1, rel: 1}
        cases:
          - {name: x, tags: b, attrs: {mode: cubic, cubic_coeff_a: 0.1}, tolerance: {abs: 2}}
          - {name: y, attrs: $more, matrix: {more: [{antialias: null}]}}
        """)
    assert first.graph.nodes[0].attrs == {"mode": "cubic", "antialias": 1, "cubic_coeff_a": float(np.float32(0.1))}
    assert (first.tags, first.goldens["output_0"].tolerance.plain()) == ({"a", "b"}, {"abs": 2})
    assert second.graph.nodes[0].attrs == {"mode": "linear"}


def test_sweeps_and_ids(write, tmp_path):
    text = """
        op: custom.Op
        attrs: {levels: $levels, m: $m}
        inputs: [{shape: $shape, fill: 0}]
        golden: [1]
        name: n
        matrix:
          - shape: [[37, 42], [6]]
            levels, m: [[2, 0.5], [3, a]]
            exclude: [{shape: [37, 42], levels: 3}]
          - {shape: [[]], levels: [1], m: [true]}
        """
    write(text, "specs/deep/s.yml")
    assert [case.id for case in load([tmp_path / "specs", tmp_path / "specs/deep/s.yml"])] == [
        "deep/s::n[shape=37x42,levels=2,m=0.5]",
        "deep/s::n[shape=6,levels=2,m=0.5]",
        "deep/s::n[shape=6,levels=3,m=a]",
        "deep/s::n[shape=empty,levels=1,m=true]",
    ]


def test_sources_whcn_and_quantisation(cases):
    (case,) = cases("""
        op: custom.Op
        golden: [1]
        inputs:
          - {shape: [5], cycle: [1, 2]}
          - {dtype: int8, shape: [3], iota: {start: 1, step: -2}}
          - null
          - {dtype: int8, shape_whcn: [3, 2], quant: {scale: [1, 2], axis: 1}, fill: 1}
          - {dtype: int16, quant: {fraction_bits: 2}, data: [[6]]}
          - {dtype: int4, shape: [1, 3], quant: {scale: [1, 2], zero_point: [0, 1], axis: -1, block: 2}, fill: 3}
        """)
    assert case.graph.nodes[0].inputs[2] == ""
    real = [tensor.real().tolist() for tensor in case.make_inputs().values()]
    assert real == [[1, 2, 1, 2, 1], [1, -1, -3], [[1, 1, 1], [2, 2, 2]], [[1.5]], [[3, 3, 4]]]


def test_dtypes_default_to_what_the_op_prescribes(cases, check):
    spec = "op: Slice\ninputs: {data: {dtype: int8, data: [1, 2, 3]}, starts: [1], ends: [3]}\ngolden: [2, 3]"
    assert [recipe.dtype.name for recipe in cases(spec)[0].inputs.values()] == ["int8", "int64", "int64"]
    assert check(spec)["case"].outputs[0].dtype == "int8"
    assert check("op: Add\ninputs: [{dtype: int32, data: [1]}, [2]]\ngolden: [3]")["case"].status == "pass"


def test_a_quantised_case_must_state_its_output(check):
    spec = "op: Relu\ninputs: [{dtype: int8, quant: {scale: 1}, data: [1]}]\ngolden: "
    assert "must state" in check(spec + "reference")["case"].findings[0].text
    assert check(spec + "{dtype: int8, quant: {scale: 0.5}, data: [2]}")["case"].status == "pass"


def test_random_streams(cases):
    spec = "op: Add\ninputs: [&x {shape: [8], random: %s}, *x]\ngolden: reference\n"

    def drawn(text, name="a.yaml"):
        return [tensor.data.tolist() for tensor in cases(text, name)[0].make_inputs().values()]

    a, b = drawn(spec % "uniform")
    assert a != b and [a, b] == drawn(spec % "uniform", "moved/b.yaml") != drawn(spec % "uniform" + "name: other")
    a, b = drawn(spec % "{seed: 1}")
    assert a != b and [a, b] == drawn(spec % "{seed: 1}" + "name: other")


def test_the_generator_is_splitmix64_and_keeps_to_its_range():
    # The published first outputs for seed 1234567.
    assert words(1234567, 3).tolist() == [6457827717110365317, 3203168211198807973, 9817491932198370423]
    normal = generate(Random("normal", mean=3, std=2), 1, dtypes.FLOAT64, (100_000,))
    assert normal.mean() == pytest.approx(3, abs=0.03) and normal.std() == pytest.approx(2, abs=0.03)
    assert set(generate(Random("uniform", -2, 1), 1, dtypes.INT64, (100,)).tolist()) == {-2, -1, 0, 1}
    for dtype in dtypes.ALL:
        for kind in ("uniform", "normal", "edges"):
            values = generate(Random(kind), 2, dtype, (300,)).astype(dtype.wide)
            assert dtype.min <= values.min() < values.max() <= dtype.max, (dtype, kind)


GRAPH = """
graph:
  - {op: Split, attrs: {num_outputs: 2}, inputs: [x], outputs: [half*]}
  - {op: Sub, inputs: [half*], outputs: [t]}
  - {op: Mul, inputs: [t, half1], outputs: [y]}
inputs: {x: [1.3, 2]}
"""


def test_graphs(check, cases):
    assert check(GRAPH + "golden: {y: [-1.4], half*: [[1.3], [2]]}")["case"].status == "pass"
    assert (
        check(GRAPH + "types: {t: {dtype: int8, quant: {scale: 0.5}}}\ngolden: {y: {dtype: float32, data: [-1]}}")[
            "case"
        ].status
        == "pass"
    )
    assert cases(GRAPH + "golden: reference")[0].graph.outputs == ("y",)
    for wrong, remedy in (("golden: {z: [1]}", "no node gives 'z'"), ("golden: {y: null}", "no output is checked")):
        with pytest.raises(InputError, match=remedy):
            cases(GRAPH + wrong)


@pytest.mark.parametrize(("member", "result"), [("half0", -1), ("half1", -1.4)])
def test_a_member_of_a_run_takes_its_type(check, member, result):
    types = f"types: {{{member}: {{dtype: int8, quant: {{scale: 0.5}}}}}}\n"
    golden = f"golden: {{y: {{dtype: float32, data: [{result}], tolerance: {{abs: 1e-6}}}}}}"
    assert check(GRAPH + types + golden)["case"].status == "pass"


def test_every_output_needs_a_golden_or_a_null(cases, check):
    spec = "op: TopK\ninputs: [[1, 3, 2], [1]]\ngolden: "
    with pytest.raises(InputError, match="null"):
        cases(spec + "{data: [3]}")
    assert [check(spec + golden)["case"].status for golden in ("[[3], [1]]", "[null, [1]]", "[[3], [2]]")] == [
        "pass",
        "pass",
        "fail",
    ]


@pytest.mark.parametrize(
    ("keyword", "tags", "names"),
    [
        (None, None, "ab"), (None, "nightly", "c"), (None, "x", "a"), (None, "x or nightly", "ac"),
        (None, "not (x or nightly)", "b"), ("::A or ::c", None, "a"), ("not ::a", None, "b"),
    ],
)  # fmt: skip
def test_selection(cases, keyword, tags, names):
    every = cases(
        "op: Neg\ninputs: [1]\ngolden: -1\ncases: [{name: a, tags: x}, {name: b}, {name: c, tags: [x, nightly]}]"
    )
    assert "".join(case.name for case in select(every, keyword, tags)) == names
