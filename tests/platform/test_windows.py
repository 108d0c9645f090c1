"""Every command on Windows. .ci/nightly.d/windows runs these under wine, and names the folder of C builds."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from waiting import soon

from vxcheck.cli import COMMANDS

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="for Windows")
NEG = "op: Neg\nmatrix: {n: [1, 2, 3, 4, 5, 6]}\ninputs: [{shape: [$n], random: normal}]\ngolden: reference\n"
HANGS_WITH_A_CHILD = """
    import os, subprocess, sys, time
    def Neg(x):
        if len(x) == 3:
            child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
            with open("draft", "w") as file:
                file.write(f"{os.getpid()} {child.pid}")
            os.replace("draft", "pids")
            time.sleep(300)
        return -x
    """


@pytest.fixture
def built():
    return Path(os.environ.get("VXCHECK_BUILT") or pytest.skip("no C builds"))


def gone(pid):
    import _winapi

    try:
        handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, int(pid))
    except OSError:
        return True
    return _winapi.WaitForSingleObject(handle, 30_000) == _winapi.WAIT_OBJECT_0


@pytest.mark.parametrize("command", COMMANDS)
def test_help(cli, command):
    assert cli(command, "--help").code == 0


@pytest.mark.parametrize("words", ["ops Conv", "engines", "profiles", "schema spec", "run builtin:first"])
def test_a_command_that_needs_no_file(cli, words):
    assert cli(*words.split()).code == 0


def test_a_python_kernel_with_reports_and_the_fuzzer(cli, write):
    assert cli("init", "python").code == 0
    reports = ["--json", "r.json", "--junit", "r.xml", "--html", "r.html", "--markdown", "r.md"]
    assert cli("run", "-e", r"python:.\kernels.py", "-j", 2, *reports).code == 0
    assert cli("report", "r.json", "--baseline", "r.json", *reports[2:]).code == cli("lint").code == 0
    write("def Neg(x): return x", "wrong.py")
    assert cli("fuzz", "Neg", "-e", "python:wrong.py", "--cases", 100, "-o", "found").code == 1
    assert cli("run", "found", "-e", "python:wrong.py").code == 1


def test_a_dll_a_program_and_the_offline_route(cli, built, tmp_path):
    assert cli("init", "c").code == cli("export", "-o", "out").code == 0
    for engine in (f"lib:{built / 'kernel.dll'}", f"exec:{built / 'kernel.exe'}"):
        ran = cli("run", "-e", engine)
        assert ran.code == 0, ran.output
    for case in (tmp_path / "out").rglob("case.json"):
        subprocess.run([built / "kernel.exe", case.parent], check=True)
    assert cli("diff", "out").code == cli("export", "--format", "c", "-o", "bare").code == 0


def test_each_fault_of_a_dll_costs_one_case(cli, write, built):
    write(NEG)
    results = list(cli("run", "-e", f"lib:{built / 'faults.dll'}", "-j", 1, "--timeout", 5).results.values())
    assert [result["status"] for result in results] == ["pass", "crash", "crash", "timeout", "fail", "pass"]
    assert "access violation" in results[1]["reason"] and results[4]["findings"][0]["kind"] == "overrun"
    assert all("last words" in result["log"] for result in results[1:4])


def test_a_timeout_ends_the_kernels_children(cli, write, tmp_path):
    write(NEG)
    write(HANGS_WITH_A_CHILD, "k.py")
    assert cli("run", "-e", "python:k.py", "-j", 1, "--timeout", 8).report["summary"] == {"pass": 5, "timeout": 1}
    assert all(map(gone, (tmp_path / "pids").read_text().split()))


def test_no_process_outlives_a_killed_run(write, tmp_path):
    write(NEG)
    write(HANGS_WITH_A_CHILD, "k.py")
    run = subprocess.Popen([sys.executable, "-m", "vxcheck", "run", "-e", "python:k.py", "-j", "1"], cwd=tmp_path)
    assert soon((tmp_path / "pids").exists)
    run.kill()
    run.wait()
    assert all(map(gone, (tmp_path / "pids").read_text().split()))


def test_names_that_windows_refuses_and_large_tensors(cli, write, tmp_path):
    names = ["con", "NUL.txt", "a:b", "q?*", "end.", "a", "A", "\N{SNOWMAN}"]
    write(
        NEG.replace("1, 2, 3, 4, 5, 6", "100000").replace("reference", "frozen")
        + f"cases: {[{'name': n} for n in names]}"
    )
    write("def Neg(x): return -x", "k.py")
    shutil.copy(tmp_path / "k.py", tmp_path / "other.py")
    assert cli("freeze", "-e", "python:k.py").code == cli("freeze").code == 0
    assert cli("run", "-e", "python:k.py", "--save", "saved", "-v").code == 0
    assert cli("diff", "saved").report["summary"] == {"pass": len(names)}
    write(NEG.replace("6]", "100000]"))
    assert cli("run", "-e", "python:k.py", "--against", "python:other.py").code == 0


def test_diff_of_files_and_folders(cli, tmp_path):
    for side, last in (("got", 1), ("want", 2)):
        (tmp_path / side).mkdir()
        np.save(tmp_path / side / "a.npy", np.arange(1 << 23, dtype=np.float32))
        np.savetxt(tmp_path / side / "b.txt", [0, last])
    assert sorted(cli("diff", "got", "want").statuses.values()) == ["fail", "pass"]
    assert cli("diff", r"got\a.npy", str(tmp_path / "want" / "a.npy")).code == 0


def test_a_model_is_exported_imported_and_its_dumps_judged(cli, write, tmp_path):
    pytest.importorskip("onnx")
    write("op: Neg\ninputs: [[1, 2]]\ngolden: reference")
    assert cli("export", "--format", "onnx", "-o", "tests").code == 0
    (model,) = (tmp_path / "tests").rglob("model.onnx")
    for source, folder in (("tests", "from_tests"), (model, "from_model")):
        assert cli("import", source, "-o", folder).code == cli("run", folder).code == 0
    np.savez(tmp_path / "dumps.npz", input_0=np.float32([1, 2]), output_0=np.float32([-1, 2]))
    assert cli("diff", "dumps.npz", "--model", model).report["summary"] == {"fail": 1}


def test_probe(cli, write):
    write("def Add(a, b): return a + b", "k.py")
    assert cli("probe", "-e", "python:k.py", "-j", 1, "-o", "profile.yaml").code == 0


@pytest.mark.parametrize("engine", ["onnx-reference", "onnxruntime", "torch"])
def test_a_built_in_engine(cli, write, engine):
    write(NEG)
    assert cli("run", "-e", engine, "-j", 1).report["summary"] == {"pass": 6}


def test_a_kernel_against_a_pytorch_module(cli, write):
    problem = """
        import torch
        class Model(torch.nn.Module):
            def forward(self, x): return x.softmax(-1)
        def get_inputs(): return [torch.randn(8, 300)]
        def get_init_inputs(): return []
        """
    write(problem, "problem.py")
    write(problem.replace("Model", "ModelNew"), "right.py")
    write(problem.replace("Model", "ModelNew").replace("x.softmax(-1)", "x.softmax(0)"), "wrong.py")
    assert [cli("check", "problem.py", name).code for name in ("right.py", "wrong.py")] == [0, 1]
