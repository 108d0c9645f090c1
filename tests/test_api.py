"""The Python API and the pytest plugin."""

import subprocess
import sys

import numpy as np
import pytest

import vxcheck

SPEC = """
op: Add
inputs: [[1, 2], [10, 20]]
golden: [11, 22]
cases:
  - {name: good}
  - {name: bad, golden: [11, 23]}
  - {name: known, golden: [11, 23], xfail: later}
  - {name: absent, op: Mul, golden: [10, 40]}
  - {name: crash, op: Sub, golden: [-9, -18]}
  - {name: slow, tags: nightly}
"""
KERNELS = "import os\ndef Add(a, b): return a + b\ndef Sub(a, b): os.abort()"


def test_run(write, capfd):
    report = vxcheck.run(write(SPEC), f"python:{write(KERNELS, 'k.py')}")
    assert [result.status for result in report.results] == ["pass", "fail", "xfail", "unsupported", "crash"]
    assert (bool(report), report.exit_code, capfd.readouterr().out) == (False, 1, "")
    assert vxcheck.run([write(SPEC)], keyword="::bad", tolerance={"abs": 1})
    assert not vxcheck.run(write(SPEC), keyword="no such case")
    with pytest.raises(vxcheck.InputError, match=r"case\.yaml:1"):
        vxcheck.run(write("op: Ad\ngolden: reference"))


def test_compare_and_assert_close():
    golden = np.linspace(1, 2, 40, dtype=np.float32).reshape(5, 8)
    actual = golden.copy()
    actual[3, 2] += 0.5
    assert vxcheck.compare(golden.astype(">f4"), np.asfortranarray(golden)) and vxcheck.compare(actual, golden, abs=0.6)
    assert vxcheck.compare(actual, golden).stats.worst[0].index == [3, 2]
    assert not vxcheck.compare(golden.astype(float), golden) and not vxcheck.compare(golden[:1], golden[0])
    with pytest.raises(AssertionError, match=r"1 of 40 differ .* at \[3, 2\]"):
        vxcheck.assert_close(actual, golden, "abs=0.1")
    with pytest.raises(vxcheck.InputError, match="did you mean 'abs'"):
        vxcheck.assert_close(actual, golden, asb=1)


@pytest.mark.filterwarnings("ignore")
def test_torch_tensors():
    torch = pytest.importorskip("torch")
    values = torch.tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True)
    vxcheck.assert_close(values.T, np.float32([[1, 3], [2, 4]]), "exact")
    for dtype in (torch.bfloat16, torch.float8_e4m3fn):
        assert vxcheck.compare(values.to(dtype).T, (values * 2).to(dtype).T).stats.max_abs == 4
    fine, coarse = (torch.quantize_per_tensor(values.detach() * n, n / 2, 0, torch.qint8) for n in (1, 2))
    assert vxcheck.compare(fine, fine) and not vxcheck.compare(fine, coarse)


def test_the_plugin_collects_specs_only_when_asked(write, tmp_path):
    write(SPEC)
    write(KERNELS, "k.py")

    def pytest_says(*options):
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "specs", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    assert "no tests ran" in pytest_says()
    printed = pytest_says("--vxcheck-engine", "python:k.py")
    assert "2 failed, 1 passed, 1 skipped, 1 xfailed" in printed and "SIGABRT" in printed


@pytest.mark.parametrize(("golden", "code"), [("reference", 5), ("-1", 0)])
def test_the_plugin_does_not_pass_a_run_that_checked_nothing(write, tmp_path, golden, code):
    write(f"op: Neg\ninputs: [1]\ngolden: {golden}")
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "specs", "--vxcheck"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == code


def test_shell_completion(tmp_path):
    environment = {"_VXCHECK_COMPLETE": "bash_complete", "COMP_WORDS": "vxcheck run -e onnxr", "COMP_CWORD": "3"}
    done = subprocess.run([sys.executable, "-m", "vxcheck"], env=environment, capture_output=True, text=True)
    assert done.stdout.split() == ["plain,onnxruntime"]
