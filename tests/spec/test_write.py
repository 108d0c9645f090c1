"""What is written reads back as the same cases."""

import numpy as np
import pytest
from draws import drawn_case, onnx_ops

from vxcheck import formats
from vxcheck.errors import InputError
from vxcheck.ir.graph import Graph, Node
from vxcheck.spec.load import load
from vxcheck.spec.write import Spec, case_of, write_specs
from vxcheck.tensor import dtypes
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.trial import prepare, targets

IDENTITY = Graph((Node("Identity", ("x",), ("y",)),), ("x",), ("y",))


def copy_case(name, data):
    return case_of(name, IDENTITY, {"x": Tensor(data)}, {"y": Tensor(data)})


def reread(tmp_path, cases, name="out.yaml", **options):
    write_specs({tmp_path / name: Spec(cases, **options)})
    return load([tmp_path / name])


def bits(tensor):
    return tensor.type, tensor.data.tobytes()


def meaning(case):
    """All that a run depends on, without the tensors' names."""
    trial = prepare(case, bounds=False)
    attrs = [{k: bits(v) if isinstance(v, Tensor) else repr(v) for k, v in n.attrs.items()} for n in trial.graph.nodes]
    read = [name for node in trial.graph.nodes for name in node.inputs if name in trial.inputs]
    inputs = [(bits(trial.inputs[name]), case.inputs[name].const) for name in read]
    goldens = [
        t and (bits(t.golden or t.expected.value), t.expected.tolerance, np.sum(t.expected.counted))
        for t in targets(trial)
    ]
    rest = (case.name, case.rejected, case.tags, case.skip, case.xfail, case.lint, case.graph.accumulator)
    return trial.graph.label, trial.graph.opset, attrs, inputs, goldens, rest


def test_a_draw_of_every_onnx_op(tmp_path):
    cases = [drawn_case(op, 1) for op in onnx_ops()]
    assert list(map(meaning, reread(tmp_path, cases))) == list(map(meaning, cases))


def test_every_key_of_a_spec(tmp_path, write):
    path = write(
        """
        cases:
          - name: generators
            op: Sum
            tags: [a, nightly]
            accumulator: float16
            xfail: {torch: "a reason, with: marks"}
            skip: not today
            lint: {zeros: meant}
            inputs:
              - {shape: [3, 50], random: normal}
              - {shape: [3, 50], random: {low: 1, high: 2, seed: 4}, const: true}
              - {shape: [3, 50], iota: {step: 0.5}}
              - {shape: [3, 50], cycle: [1, 2]}
              - {shape: [3, 50], fill: 0.1}
            golden: reference
            margin: [0, 1, 2, 3]
          - {name: swept, op: Abs, inputs: [{shape: [$n], random: uniform}], golden: reference, matrix: {n: [2, 90]}}
          - {name: listed, op: Abs, inputs: [[-1, 2]], golden: [[1, 2]]}
          - {name: refused, op: Add, inputs: [[1, 2], [1, 2, 3]], golden: rejected}
          - {name: one_part, op: Split, attrs: {num_outputs: 1}, inputs: [[1, 2]], golden: [{data: [1, 2]}]}
          - {name: second_only, op: TopK, inputs: [[1, 2], [1]], golden: [null, {data: [1], tolerance: exact}]}
          - {name: mine, op: custom.Mine, attrs: {a: {b: [1, 0.1, "no"]}}, inputs: [[1]], golden: {data: [2]}}
          - name: graph
            graph:
              - {op: Mul, inputs: [x, x], outputs: [t]}
              - {op: Relu, inputs: [t], outputs: [y]}
            inputs: {x: {dtype: int8, quant: {scale: [0.1, 0.2], zero_point: [1, 2], axis: 0}, data: [10, 20]}}
            types: {t: {dtype: uint8, quant: {scale: 0.5, rounding: half_up}}}
            golden: {y: {dtype: float32, data: reference}}
            tolerance: {abs: 1e-5, outliers: {fraction: 0.1, abs: 1}}
        """
    )
    cases = load([path])
    assert list(map(meaning, reread(tmp_path, cases))) == list(map(meaning, cases))
    assert "random: normal" in (tmp_path / "out.yaml").read_text()


@pytest.mark.parametrize("inline", [0, 1000])
def test_any_bits_of_any_dtype(tmp_path, inline):
    raw = np.random.default_rng(0).integers(0, 256, 800, np.uint8)
    arrays = {d.name: (raw & (1 if d is dtypes.BOOL else (1 << min(d.bits, 8)) - 1)).view(d.numpy) for d in dtypes.ALL}
    arrays |= {f"{k}_numbers": x[~np.isnan(Tensor(x).real())] for k, x in arrays.items() if dtypes.of(x.dtype).has_nan}
    # The shortest form of the last one, read as float64, rounds to its neighbour.
    arrays["odd"] = np.array([-0.0, np.inf, np.nan, 1e-45, 3.4028235e38, 16777216, 1e16, 0], np.float32)
    arrays["odd"].view(np.uint32)[-1] = 0x15AE43FD
    arrays |= {"scalar": np.array(2.5), "empty": np.zeros((2, 0), np.int8), "zeros": np.array([0.0] * 8 + [-0.0])}
    for case in reread(tmp_path, [copy_case(name, data) for name, data in arrays.items()], inline=inline):
        assert bits(case.make_inputs()["input_0"]) == bits(Tensor(arrays[case.name])), case.name


def test_a_large_tensor_is_stored_once(tmp_path):
    data = np.arange(100, dtype=np.float32)
    assert len(reread(tmp_path, [copy_case("a", data), copy_case("b", data.copy())], name="a #1.yaml")) == 2
    assert len(formats.members(tmp_path / "a #1.npz")) == 1


def test_names_and_comments_stay_text(tmp_path):
    names = ["1.10", "null", "a: b, [c]", 'say "\\n"', "tab\there\u2028é😀", "# no", "x, " * 80 + "y"]
    comments = dict.fromkeys(names, "two\nlines: \x1b\x85- name: more")
    cases = reread(tmp_path, [copy_case(name, np.ones(1)) for name in names], header="top\rop: no", comments=comments)
    assert [case.name for case in cases] == names


def test_tensor_names_that_the_format_reserves(tmp_path):
    nodes = (Node("Add", ("x-a", "$b"), ("%0",)), Node("Sub", ("%0", "t_0"), ("007",)))
    inputs = {name: Tensor(np.array([n], np.float32)) for n, name in enumerate(("x-a", "$b", "t_0"))}
    case = case_of("names", Graph(nodes, tuple(inputs), ("007",)), inputs, {"007": "reference"})
    assert meaning(reread(tmp_path, [case])[0]) == meaning(case)


def test_nothing_is_written_if_one_file_exists(tmp_path):
    (tmp_path / "b.npz").write_text("mine")
    specs = {tmp_path / name: Spec([copy_case("c", np.arange(99))]) for name in ("a.yaml", "b.yaml")}
    with pytest.raises(InputError, match=r"b\.npz: exists already"):
        write_specs(specs)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("b.npz", "mine")]
    assert len(write_specs(specs, overwrite=True)) == 4
