"""A tree of case folders passes only if every case of its export came back from a run of that export."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import vxcheck
from vxcheck.errors import InputError
from vxcheck.exporters import c_sources, folders
from vxcheck.exporters.returned import judge_tree
from vxcheck.runner import save
from vxcheck.spec import profile as profiles
from vxcheck.spec.load import load
from vxcheck.verdict.trial import with_profile

C = Path(vxcheck.__file__).parent / "c"
HERE = Path(__file__).parent
SPEC = """
op: custom.Increment
attrs: {{fault: {fault}}}
inputs: [[1, 2]]
golden: [2, 3]
cases: [{names}]
"""


@pytest.fixture
def export(write, tmp_path):
    def export_spec(names="abc", file="specs/s.yaml", fault="none", only=None):
        cases = load([write(SPEC.format(fault=fault, names=", ".join(f"{{name: {n}}}" for n in names)), file)])
        folders.export([case for case in cases if case.name in (only or names)], tmp_path / "out", cases)
        return tmp_path / "out"

    return export_spec


@pytest.fixture
def board(compile_c):
    program = compile_c("kernel", HERE / "faulty.c", C / "vxcheck_main.c")
    return lambda root: subprocess.run([program, *(path.parent for path in root.rglob("case.json"))], check=True)


def verdicts(root, **options):
    """Each result's status, or the kind of its first finding."""
    return [result.findings[0].kind if result.findings else result.status for result in judge_tree(root, **options)]


def test_folders_that_never_came_back(export, board):
    board(out := export())
    assert verdicts(out) == ["pass"] * 3
    shutil.rmtree(out / "s/b")
    assert verdicts(out) == verdicts(out / "s") == ["pass", "missing", "pass"]
    assert verdicts(out / "s/a") == ["pass"]
    next(out.glob("export-*.json")).unlink()
    *_, last = judge_tree(out)
    assert last.status == "fail" and "only 2 of this export's 3 case folders" in last.findings[0].text


def test_no_folder_came_back(export):
    shutil.rmtree((out := export()) / "s")
    assert verdicts(out) == ["missing"] * 3


def test_an_export_that_was_cut_short(export, board, monkeypatch):
    board(out := export("ab"))
    saved, original = [], save.Tree.save

    def save_one(*arguments):
        if saved:
            raise KeyboardInterrupt
        saved.append(original(*arguments))

    monkeypatch.setattr(save.Tree, "save", save_one)
    with pytest.raises(KeyboardInterrupt):
        export("abc")
    board(out)
    assert verdicts(out) == ["pass", "invalid", "missing"]


@pytest.mark.parametrize(("pushed", "kind"), [(True, "stale"), (False, "invalid")])
def test_outputs_of_an_earlier_export_of_the_same_specs(export, board, tmp_path, pushed, kind):
    board(shutil.copytree(out := export(), tmp_path / "board"))
    export()
    if pushed:
        shutil.copytree(out, tmp_path / "board", dirs_exist_ok=True)
    shutil.copytree(tmp_path / "board", out, dirs_exist_ok=True, copy_function=shutil.copy)
    assert verdicts(out) == [kind] * 3


def test_outputs_without_a_stamp_are_judged_by_their_time(export):
    out = export()
    for name, written in zip("abc", (time.time(), time.time() - 3600, 86400)):
        np.float32([2, 3]).tofile(output := out / "s" / name / "output_0.bin")
        os.utime(output, (written, written))
    assert verdicts(out) == ["pass", "stale", "pass"]


@pytest.mark.parametrize("fault", ["overrun", "modify"])
def test_memory_findings_that_were_lost(export, board, fault):
    board(out := export("ab", fault=fault))
    (out / "s/a/status.txt").unlink()
    (out / "s/b/status.txt").write_text("")
    assert verdicts(out) == ["missing"] * 2


def test_exporting_one_suite_leaves_another_of_the_same_name(export, board):
    board(out := export("ab", "one/s.yaml"))
    for _ in range(2):
        export("bc", "two/s.yaml")
        assert verdicts(out) == ["pass", "pass", "missing", "missing"]
    assert len({result.id for result in judge_tree(out)}) == 4
    board(export("a", "one/s.yaml"))
    assert verdicts(out) == ["pass"] * 3
    assert len(list(out.glob("export-*.json"))) == 2


def test_exporting_a_selection_leaves_the_rest(export, board):
    board(export())
    assert verdicts(export(only="b")) == ["pass", "missing", "pass"]


def test_a_damaged_manifest_is_an_error(export):
    next((out := export()).glob("export-*.json")).write_text("{")
    with pytest.raises(InputError, match="not the list of an export's cases"):
        judge_tree(out)


def test_folders_of_version_0_1_still_open_and_run(board, tmp_path):
    place = tmp_path / "old/s/s"
    place.mkdir(parents=True)
    for name, content in json.loads((HERE / "folder_0_1.json").read_text()).items():
        (place / name).write_bytes(content.encode("latin-1"))
    assert verdicts(tmp_path / "old") == ["pass"]
    (place / "output_0.bin").unlink()
    assert verdicts(tmp_path / "old") == ["missing"]
    board(tmp_path / "old")
    assert verdicts(tmp_path / "old") == ["pass"]


@pytest.mark.parametrize(("engine", "verdict"), [("onnxruntime", "pass"), ("python:k.py", "fail")])
def test_a_folder_that_version_0_1_saved_gets_its_engines_profile(write, tmp_path, engine, verdict):
    folders.export(load([write("op: Sigmoid\ninputs: [[-20, 0]]\ngolden: reference")]), tmp_path / "out")
    place = tmp_path / "out/case/case"
    next((tmp_path / "out").glob("export-*.json")).unlink()
    old = {key: value for key, value in json.loads((place / "case.json").read_text()).items() if "export" not in key}
    (place / "case.json").write_text(json.dumps(old | {"engine": engine}))
    np.float32([0, 0.5]).tofile(place / "output_0.bin")
    assert [result.status for result in judge_tree(tmp_path / "out")] == [verdict]


def test_the_profile_is_recorded_and_can_be_replaced(write, tmp_path):
    cases = load([write("op: Neg\ninputs: [[1, 2]]\ngolden: reference")])
    loose = profiles.load(write("rules: [{ops: Neg, tolerance: {abs: 1e-2}}]", "loose.yaml"))
    folders.export([with_profile(case, loose) for case in cases], tmp_path / "out")
    (tmp_path / "loose.yaml").unlink()
    np.float32([-1.005, -2]).tofile(tmp_path / "out/case/case/output_0.bin")
    assert verdicts(tmp_path / "out") == ["pass"]
    assert [result.status for result in judge_tree(tmp_path / "out", profile=profiles.load("default"))] == ["fail"]


SIZES = """
op: custom.Increment
attrs: {fault: $fault}
matrix: {n: [200, 201, 202, 203, 4000], fault: [none, unsupported]}
inputs: [{shape: [$n], fill: 1}]
golden: {shape: [$n], fill: 2}
"""


def test_c_sources_keep_what_the_host_accepts_and_fit_the_flash(cli, write, compile_c, tmp_path):
    write(SIZES)
    host = f"lib:{compile_c('libk.so', '-shared', '-fPIC', HERE / 'faulty.c')}"
    ran = cli("export", "--format", "c", "-o", "bare", "--accepted-by", host, "--flash", "9K")
    assert "left out 5 cases" in ran.output and "alone is larger" in ran.output
    assert "wrote 4 cases to bare, in 2 parts" in ran.output
    runner = compile_c("runner", HERE / "faulty.c", "bare/part_2/vxcheck_runner.c")
    assert subprocess.check_output(runner, text=True).endswith("2 pass, 0 fail, 0 unsupported\n")
    left_out = c_sources.export(load([tmp_path / "specs"]), tmp_path / "bare", flash=1 << 20, ram=8192)
    assert [len(ids) for ids in left_out.values()] == [2]
    assert os.listdir(tmp_path / "bare") == ["part_1"]
