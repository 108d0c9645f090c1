"""Importing ONNX's tests, and exporting test folders."""

import json

import numpy as np
import pytest

from vxcheck.exporters.onnx_tests import export
from vxcheck.importers.onnx_tests import import_node_tests, import_test_folders
from vxcheck.spec.load import load
from vxcheck.spec.tolerance import EXACT

onnx = pytest.importorskip("onnx")

# Node tests whose goldens contradict the operator text.
CONTRADICTED = {
    # A window that ceil_mode adds reaches past the input, and there are no pads to count.
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
    # Imaginary parts that are 0 hold float32 noise of 1.9e-7, above the case's own limit of 1e-7.
    "test_dft_inverse",
    "test_dft_inverse_opset19",
}
SPEC = """
    cases:
      - name: "conv/1"
        op: Conv
        inputs: [{shape: [1, 3, 5, 5], random: uniform}, {shape: [2, 3, 3, 3], random: uniform, const: true}]
        golden: reference
      - {name: "conv:1", op: TopK, inputs: [[1, 3, 2], {dtype: uint8, data: [1]}], golden: [null, {data: [1]}]}
      - name: quantised
        op: timvx.Div
        inputs: [{dtype: uint8, quant: {scale: 0.5}, data: [8, 30]}, {dtype: uint8, quant: {scale: 1}, data: [2, 3]}]
        golden: {dtype: uint8, quant: {scale: 0.25}, data: [8, 20]}
      - {name: limits, op: Exp, inputs: [[0, 1]], golden: {data: [1, 2.7]}, tolerance: {abs: 0.01, rel: 0.005}}
      - {name: refused, op: Add, inputs: [[1, 2], [1, 2, 3]], golden: rejected}
      - {name: bordered, op: Abs, inputs: [{shape: [3, 3], fill: 1}], golden: reference, margin: 1}
      - {name: mine, op: custom.Mine, inputs: [[1]], golden: {data: [1]}}
    """


def test_the_node_tests_pass_on_the_reference(tmp_path, check):
    if onnx.__version__ != "1.24.0":
        pytest.skip("each version has other cases")
    imported = import_node_tests()
    assert imported.count + sum(map(len, imported.left_out.values())) == 2228
    imported.write(tmp_path / "node")
    results = check(tmp_path / "node", explain=False)
    assert len(results) >= 1474
    assert {name for name, result in results.items() if result.status != "pass"} == CONTRADICTED
    cases = {case.name: case for case in load([tmp_path / "node" / "TopK.yaml"])}
    assert [str(golden.tolerance) for golden in cases["test_top_k"].goldens.values()] == [
        "abs=1e-07,rel=0.001",
        "exact",
    ]


def tensors(folder, kind):
    return [onnx.load_tensor(path) for path in sorted((folder / "test_data_set_0").glob(f"{kind}_*.pb"))]


def test_exported_folders_run_as_a_test_runner_runs_them(tmp_path, write):
    ort = pytest.importorskip("onnxruntime")
    left_out = export(load([write(SPEC)]), tmp_path / "out")
    assert sorted(id for ids in left_out.values() for id in ids) == ["case::bordered", "case::mine", "case::refused"]
    folders = sorted((tmp_path / "out").iterdir())
    assert len(folders) == 4
    for folder in folders:
        onnx.checker.check_model(folder / "model.onnx", full_check=True)
        session = ort.InferenceSession(folder / "model.onnx")
        given, wanted = tensors(folder, "input"), tensors(folder, "output")
        assert [t.name for t in given + wanted] == [v.name for v in session.get_inputs() + session.get_outputs()]
        limits = json.loads((folder / "data.json").read_text())
        assert limits["atol"] < 1e-4 or "limits" in folder.name
        for got, golden in zip(session.run(None, {t.name: onnx.numpy_helper.to_array(t) for t in given}), wanted):
            np.testing.assert_allclose(got, onnx.numpy_helper.to_array(golden), **limits)


def test_export_then_import(cli, write, tmp_path):
    write(SPEC)
    assert cli("export", "--format", "onnx", "-o", "out").code == 0
    assert "--force" in cli("export", "--format", "onnx", "-o", "out").output
    (tmp_path / "out/test_case_limits/data.json").unlink()
    assert "wrote 4 cases" in cli("import", "out", "-o", "back").output
    assert set(cli("run", "back").statuses.values()) == {"pass"}
    assert "tolerance: {abs: 0.01, rel: 0.005}" in (tmp_path / "back/Exp.yaml").read_text()
    assert "const: true" in (tmp_path / "back/Conv.yaml").read_text()
    again = cli("import", "out", "-o", "back")
    assert (again.code, "exists already" in again.output) == (2, True)


def write_folder(folder, text, *data_sets):
    folder.mkdir(parents=True)
    onnx.save(onnx.parser.parse_model(text), folder / "model.onnx")
    for index, data_set in enumerate(data_sets):
        (place := folder / f"test_data_set_{index}").mkdir()
        for file, (name, values) in data_set.items():
            onnx.save_tensor(onnx.numpy_helper.from_array(np.array(values), name), place / f"{file}.pb")


SUB = '<ir_version: 8, opset_import: ["" : 14]> g (int64[1] a, int64[1] b) => (int64[1] c) { c = Sub(a, b) }'


def test_tensors_go_by_name_else_by_position(tmp_path, check):
    by_name = {"input_0": ("b", [1]), "input_1": ("a", [2**60]), "output_0": ("c", [2**60 - 1])}
    by_position = {"input_0": ("", [5]), "input_1": ("", [1]), "output_0": ("", [4])}
    write_folder(tmp_path / "in/sub", SUB, by_name, by_position, {"input_0": ("", [5])})
    write_folder(tmp_path / "in/odd", SUB.replace("Sub", "com.example.Odd"), by_name)
    imported = import_test_folders(tmp_path / "in")
    assert sorted(imported.left_out.values()) == [["odd"], ["sub_2"]]
    assert {(case.graph.opset, case.goldens["c"].tolerance) for case in imported.files["Sub"]} == {(14, EXACT)}
    imported.write(tmp_path / "specs")
    assert {name: r.status for name, r in check(tmp_path / "specs").items()} == {"sub_0": "pass", "sub_1": "pass"}


@pytest.mark.parametrize("damaged", ["model.onnx", "test_data_set_0/input_0.pb", "data.json"])
def test_a_damaged_file_is_named(cli, tmp_path, damaged):
    write_folder(tmp_path / "in", SUB, {"input_0": ("", [5]), "input_1": ("", [1]), "output_0": ("", [4])})
    (tmp_path / "in" / damaged).write_bytes(b"\xff" * 9)
    ran = cli("import", "in", "-o", "out")
    assert (ran.code, damaged in ran.output, (tmp_path / "out").exists()) == (2, True, False)
