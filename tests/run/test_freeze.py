import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from vxcheck.runner import freeze
from vxcheck.runner.task import Placement
from vxcheck.spec.frozen import Vectors
from vxcheck.spec.load import load

SPEC = """
op: Add
golden: frozen
cases:
  - {name: a, inputs: [[1, 2], [10, 20]]}
  - {name: b, inputs: [[1, 2], [3]]}
"""
GOOD = "__version__ = '3'\ndef Add(a, b): return a + b"


def test_missing_then_frozen_then_stale(cli, write):
    write(SPEC)
    write(GOOD, "good.py")
    ran = cli("run")
    assert ran.code == 2 and "missing" in ran.output and "vxcheck freeze specs/case.yaml" in ran.output
    assert cli("freeze", "-e", "python:good.py").code == 0
    assert (
        cli("run").statuses
        == cli("run", "specs/case.yaml", "--tolerance", "exact").statuses
        == {"a": "pass", "b": "pass"}
    )
    write(SPEC.replace("[3]", "[4]"))
    ran = cli("run")
    assert ran.statuses == {"a": "pass", "b": "error"} and "stale" in ran.output
    assert cli("freeze", "-k", "::b", "-e", "python:good.py").code == cli("run").code == 0


def test_the_first_engine_that_is_right_is_recorded(cli, write):
    write(SPEC)
    write(GOOD, "good.py")
    write("def Add(a, b): return a + b + (b.size == 1)", "bad.py")
    ran = cli("freeze", "-e", "python:bad.py")
    assert ran.code == 1 and "the reference contradicts it" in ran.output
    assert cli("run").statuses == {"a": "pass", "b": "fail"}
    assert cli("freeze", "-e", "python:bad.py", "-e", "python:good.py").code == cli("run").code == 0


def test_a_users_members_in_the_vectors_file_stay(cli, write, tmp_path):
    write(SPEC + "vectors: ../mine.npz")
    np.savez(tmp_path / "mine.npz", weights=np.arange(3))
    assert cli("freeze").code == cli("run").code == 0
    assert np.load(tmp_path / "mine.npz")["weights"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("op", ["Identity", "custom.Same"])
def test_a_large_exact_output_is_kept_as_a_digest(cli, write, tmp_path, op):
    tensor = "dtype: uint8, shape: [500, 500]"
    golden = f"golden: {{{tensor}, data: frozen, margin: 1}}\ntolerance: exact"
    write(f"op: {op}\ninputs: [{{{tensor}, random: uniform}}]\n{golden}")
    for name, place in (("good", "0, 0"), ("bad", "7, 9")):
        write(f"def {op.replace('.', '_')}(x): y = x.copy(); y[{place}] ^= 1; return y", f"{name}.py")
    assert cli("freeze", "-e", "python:good.py").code == 0
    assert (tmp_path / "specs/case.frozen.npz").stat().st_size < 2000
    for name, code in (("good", 0), ("bad", 1)):
        assert cli("run", "-e", f"python:{name}.py", "--save", "saved").code == cli("diff", "saved").code == code


def test_a_contradicted_output_replaces_no_record_unless_forced(cli, write, check):
    spec = write(SPEC + "tolerance: exact")
    write("def Add(a, b): return a * 0", "bad.py")
    assert cli("freeze").code == 0
    ran = cli("freeze", "-e", "python:bad.py")
    assert ran.code == 1 and "kept the earlier record of 2 cases" in ran.output and check(spec)["a"].status == "pass"
    assert cli("freeze", "-e", "python:bad.py", "--force").code == 1 and check(spec)["a"].status == "fail"


def test_two_freezes_at_once_lose_no_record(write, check, monkeypatch):
    cases = load([spec := write(SPEC)])
    answers = list(freeze.freeze(cases, ["reference"], Placement(in_process=True)))
    save = Vectors.save
    monkeypatch.setattr(Vectors, "save", lambda *arguments: (time.sleep(0.2), save(*arguments)))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda case, answer: freeze.store([case], [answer], cases), cases, answers))
    assert [result.status for result in check(spec).values()] == ["pass", "pass"]
