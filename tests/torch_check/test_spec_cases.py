"""The route of large cases, with the CPU standing in for the GPU."""

import pytest

import vxcheck
from vxcheck.runner import check
from vxcheck.torch_check import spec_cases

SPEC = """
vxcheck: 1
cases:
  - name: product
    op: MatMul
    inputs:
      - {dtype: float32, shape: [8, 40], random: {kind: normal}}
      - {dtype: float32, shape: [40, 8], random: {kind: normal}}
    golden: reference
"""


@pytest.mark.parametrize(
    "result, status, on_host",
    [
        ("a @ b", "pass", False),
        ("a @ b * 1.001", "fail", True),
        ("(a @ b).astype('float16')", "fail", True),
        ("a @ b + (len(calls) == 1)", "fail", True),
    ],
)
def test_only_a_pass_is_taken_from_the_device(tmp_path, monkeypatch, result, status, on_host):
    prepared, prepare = [], check.prepare
    monkeypatch.setattr(check, "prepare", lambda *args: prepared.append(args) or prepare(*args))
    monkeypatch.setattr(spec_cases, "LARGE", 1)
    monkeypatch.setattr(spec_cases, "gpu", lambda: "cpu")
    (tmp_path / "spec.yaml").write_text(SPEC)
    (tmp_path / "kernels.py").write_text(f"calls = []\ndef MatMul(a, b):\n    calls.append(1)\n    return {result}\n")
    (found,) = vxcheck.run(tmp_path / "spec.yaml", f"python:{tmp_path / 'kernels.py'}", in_process=True).results
    assert (found.status, bool(prepared)) == (status, on_host)
