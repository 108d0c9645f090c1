"""However far the parent gets with a large case while the engine loads, the result is the same."""

import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from vxcheck.runner import head_start
from vxcheck.runner.check import Checker
from vxcheck.runner.task import Watch
from vxcheck.spec.load import load
from vxcheck.verdict.trial import prepare, targets

SPEC = """
op: LayerNormalization
inputs:
  X: {dtype: DTYPE, shape: [901, 777], random: normal}
  Scale: {dtype: DTYPE, shape: [777], fill: 2}
  B: {dtype: DTYPE, shape: [777], random: uniform}
golden: reference
"""
KERNEL = """
import numpy as np
def LayerNormalization(x, scale, bias):
    wide = x.astype("f")
    y = (wide - wide.mean(1, keepdims=True)) / np.sqrt(wide.var(1, keepdims=True) + np.float32(1e-5))
    y = y * scale.astype("f") + bias.astype("f")
    y[ROW, 5] += 0.25
    return y.astype(x.dtype)
"""


@pytest.fixture(autouse=True)
def disk(monkeypatch):
    usage = SimpleNamespace(free=2 << 30)
    monkeypatch.setattr("shutil.disk_usage", lambda folder: usage)
    return usage


def case_in(write, dtype="float32"):
    return load([write(SPEC.replace("DTYPE", dtype))])[0]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize(("row", "status"), [("0:0", "pass"), ("3", "fail"), ("-1", "fail")])
def test_the_result_does_not_depend_on_it(write, tmp_path, dtype, row, status):
    case, watch, results = case_in(write, dtype), Watch(), []
    engine = f"python:{write(KERNEL.replace('ROW', row), 'k.py')}"
    for steps in (0, 1, 5, None):
        checker, watch.scratch = Checker(engine), tempfile.mkdtemp(dir=tmp_path)
        checker.experiments, checker.options = False, checker.options._replace(explain=False)
        work = checker.head_start(case, watch.scratch)
        list(itertools.islice(work, steps))
        work.close()
        checker.start(watch)
        results.append(msgspec.to_builtins(checker(case)) | {"seconds": 0})
    assert results[0]["status"] == status and results == results[:1] * 4
    assert sys.platform == "win32" or not list(tmp_path.rglob("head-start*"))


def test_a_file_that_was_cut_short_gives_whole_arrays_only(write, tmp_path):
    case = case_in(write)
    list(head_start.write(case, str(tmp_path)))
    (path,) = tmp_path.glob("head-start*")
    content, made = path.read_bytes(), case.make_inputs()
    for size, inputs, blocks in ((100, [], 0), (901 * 777 * 4 + 100, ["input_0"], 0), (-100, [*made][::2], 7)):
        Path(folder := tempfile.mkdtemp(dir=tmp_path), path.name).write_bytes(content[:size])
        ahead, wanted = head_start.HeadStart(case, folder), targets(prepare(case))
        ahead.give_blocks(wanted)
        assert (list(ahead.inputs), len(wanted[0].limits)) == (inputs, blocks)
        assert all((tensor.data == made[name].data).all() for name, tensor in ahead.inputs.items())


def test_a_nearly_full_disk_is_left_to_the_engine(write, tmp_path, disk):
    disk.free -= 1
    assert not list(head_start.write(case_in(write), str(tmp_path)))


def test_a_small_case_gets_none(write, tmp_path):
    (case,) = load([write("{op: Relu, inputs: [{shape: [64, 64], random: normal}], golden: reference}")])
    assert not list(head_start.write(case, str(tmp_path))) and not list(tmp_path.glob("head-start*"))


@pytest.mark.parametrize(("row", "summary"), [("0:0", {"pass": 1}), ("3", {"fail": 1})])
def test_the_command_with_an_engine_that_is_slow_to_load(write, tmp_path, row, summary):
    case_in(write)
    write("import time; time.sleep(0.5)" + KERNEL.replace("ROW", row), "k.py")
    subprocess.run([sys.executable, "-m", "vxcheck", "run", "-e", "python:k.py", "--json", "r.json"], cwd=tmp_path)
    assert json.loads((tmp_path / "r.json").read_text())["summary"] == summary
