"""vxcheck fuzz, on kernels with planted faults."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import vxcheck
from vxcheck.spec.load import load

PACKAGE = Path(vxcheck.__file__).parent
FLOAT32_ONLY = """
    import os, signal, time
    import numpy as np

    def only_float32(x):
        if x.dtype != np.float32 or not np.isfinite(x).all():
            raise NotImplementedError
"""
TAIL = """
    def GlobalMaxPool(x):
        only_float32(x)
        y = x.max(tuple(range(2, x.ndim)), keepdims=True)
        whole = x.shape[1] // 8 * 8
        if whole:
            y[:, whole:] = y[:, : x.shape[1] - whole] - 1
        return y
"""


@pytest.fixture
def kernel(write):
    return lambda text: f"python:{write(FLOAT32_ONLY + text, 'kernel.py')}"


def found(folder):
    return load([folder])


def shapes(case):
    return [recipe.shape for recipe in case.inputs.values()]


def test_a_tail_bug_in_python_shrinks_to_its_smallest_shape(cli, kernel, tmp_path):
    engine = kernel(TAIL)
    ran = cli("fuzz", "GlobalMaxPool", "-e", engine, "--cases", 150, "-o", "out")
    (case,) = found(tmp_path / "out")
    assert ran.code == 1 and sum(ran.report["summary"].values()) == 150 and ran.report["summary"]["fail"] > 1
    assert shapes(case) == [(1, 9, 1)]
    text = Path(case.where.file).read_text()
    assert "# FAIL on python:" in text and "# cause: " in text and "reference" not in text.split("- name")[1]
    assert "rerun: vxcheck run out/GlobalMaxPool-values-" in ran.output
    assert (cli("run", "out", "-e", engine).code, cli("run", "out").code) == (1, 0)


def test_a_tail_bug_in_c_shrinks_to_its_smallest_shape(cli, compile_library, tmp_path):
    """The kernel takes only int8 2-D convolutions, which the search has to find out."""
    source = (PACKAGE / "starters" / "c" / "kernel.c").read_text()
    loop = "for (int64_t c = 0; c < channels; c++)"
    assert loop in source
    engine = compile_library(
        source.replace(loop, "for (int64_t c = 0; c < (channels < 8 ? channels : channels / 8 * 8); c++)")
    )
    ran = cli("fuzz", "Conv", "-e", engine, "--cases", 800, "-o", "out")
    (case,) = found(tmp_path / "out")
    assert ran.code == 1 and shapes(case) == [(1, 9, 1, 1), (1, 9, 1, 1)] and not case.graph.nodes[0].attrs
    assert (cli("run", "out", "-e", engine).code, cli("run", "out").code) == (1, 0)


def test_it_steers_to_what_the_engine_supports(cli, compile_library, tmp_path):
    engine = compile_library((PACKAGE / "starters" / "c" / "kernel.c").read_text())
    ran = cli("fuzz", "Conv*", "*Pool", "-e", engine, "--cases", 2000)
    assert ran.code == 0 and ran.report["summary"]["pass"] > 1000
    assert ran.statuses["Conv"] == "pass" and ran.statuses["MaxPool"] == "unsupported"
    assert not (tmp_path / "fuzz-failures").exists()


def test_two_faults_of_one_op_give_two_specs_whatever_the_jobs(cli, kernel, tmp_path):
    engine = kernel("""
    def ArgMax(x, axis=0, keepdims=1, select_last_index=0):
        only_float32(x)
        y = x.argmax(axis, keepdims=bool(keepdims))
        return y if keepdims else y * 0
    """)
    runs = [cli("fuzz", "ArgMax", "-e", engine, "--cases", 300, "-o", jobs, "-j", jobs) for jobs in (1, 3)]
    texts = [{path.name: path.read_text() for path in (tmp_path / jobs).iterdir()} for jobs in "13"]
    assert texts[0] == texts[1] and runs[0].report["summary"] == runs[1].report["summary"]
    attrs = sorted(list(case.graph.nodes[0].attrs.items()) for case in found(tmp_path / "1"))
    assert attrs == [[("keepdims", 0)], [("select_last_index", 1)]]
    other = cli("fuzz", "ArgMax", "-e", engine, "--cases", 300, "--seed", 1, "--in-process", "--shrink-seconds", 0)
    assert other.report["summary"] != runs[0].report["summary"] and "ran out of time" in other.output


def test_crashes_and_hangs_are_shrunk_and_do_not_eat_the_run(cli, kernel, tmp_path):
    engine = kernel("""
    def Abs(x):
        only_float32(x)
        if x.ndim > 1:
            os.kill(os.getpid(), signal.SIGSEGV)
        return np.abs(x)

    def Neg(x):
        time.sleep(1000)

    def Relu(x):
        only_float32(x)
        return np.maximum(x, 0)
    """)
    ran = cli("fuzz", "Abs", "Neg", "Relu", "-e", engine, "--cases", 300, "--timeout", 0.5, "-o", "out")
    summary = ran.report["summary"]
    assert ran.code == 1 and sum(summary.values()) == 300 and summary["timeout"] == 3 and summary["pass"] > 100
    assert [(r["op"], r["status"]) for r in ran.report["results"]] == [
        ("Abs", "crash"),
        ("Neg", "timeout"),
        ("Relu", "pass"),
    ]
    assert [shapes(case) for case in found(tmp_path / "out")] == [[(1, 1)], [()]]


def test_no_file_is_overwritten_and_known_failures_apply(cli, kernel, write, tmp_path):
    command = ("fuzz", "GlobalMaxPool", "-e", kernel(TAIL), "--cases", 60, "-o", "out")
    cli(*command)
    (path,) = (tmp_path / "out").iterdir()
    path.write_text(mine := "# My note.\n" + path.read_text())
    known = write('python: [{cases: "GlobalMaxPool-values-*", reason: the tail}]', "known.yaml")
    ran = cli(*command, "--known-failures", known)
    assert ran.code == 0 and "fail" not in ran.report["summary"] and ran.report["summary"]["xfail"]
    assert list(path.parent.iterdir()) == [path] and path.read_text() == mine
    path.write_text("mine")
    assert cli(*command).code == 1
    assert path.read_text() == "mine" and path.with_stem(path.stem + "-2").exists()


def test_tolerance_and_against_carry_into_the_spec(cli, kernel, write, tmp_path):
    engine = kernel("""
    def Exp(x):
        only_float32(x)
        return np.exp(x) * np.float32(1.001)
    """)
    command = ("fuzz", "Exp", "-e", engine, "--cases", 20)
    assert cli(*command, "--tolerance", "abs=1e-30,rel=0.01").code == 0
    assert cli(*command, "--against", engine, "--tolerance", "exact").code == 3
    assert cli(*command, "--tolerance", "rel=1e-4", "-o", "out").code == 1
    assert {case.goldens["output_0"].tolerance.rel for case in found(tmp_path / "out")} == {1e-4}
    other = write("import numpy as np\ndef Exp(x): return np.exp(x)\n", "other.py")
    ran = cli(*command, "--against", f"python:{other}", "-o", "against")
    assert ran.code == 1 and "--against python:" in ran.output
    assert {case.goldens["output_0"].recipe.source for case in found(tmp_path / "against")} == {"reference"}


def test_exit_codes_when_nothing_is_checked_or_the_command_is_wrong(cli, kernel, write):
    assert cli("fuzz", "Abs", "--cases", 10).code == 3
    assert cli("fuzz", "Abs", "-e", kernel(""), "--seconds", 0.2).code == 3
    write("", "file")
    ran = cli("fuzz", "Abz", "-e", "nope", "-o", "file/out")
    assert ran.code == 2 and "3 errors" in ran.output


def test_an_interrupt_writes_what_was_found(kernel, tmp_path):
    engine = kernel("""
    calls = iter(range(10**9))

    def Abs(x):
        if next(calls) == 100:
            open("running", "w").close()
        return x
    """)
    command = [sys.executable, "-m", "vxcheck", "fuzz", "Abs", "-e", engine, "--seconds", "200", "-o", "out"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        while not (tmp_path / "running").exists() and process.poll() is None:
            time.sleep(0.05)
        os.kill(process.pid, signal.SIGINT)
        output = process.communicate(timeout=60)[0].decode()
    assert process.returncode == 130 and "FAIL Abs-values-" in output and found(tmp_path / "out")


def test_it_finds_the_faults_of_onnxruntime_1_32(cli, tmp_path):
    if pytest.importorskip("onnxruntime").__version__ != "1.32.0":
        pytest.skip("another version has other faults")
    cli("fuzz", "MaxPool", "AveragePool", "Slice", "-e", "onnxruntime", "--cases", 900, "-o", "out")
    cases = found(tmp_path / "out")
    dilated = {c.graph.label for c in cases if {"auto_pad", "dilations"} <= c.graph.nodes[0].attrs.keys()}
    assert dilated == {"MaxPool", "AveragePool"} and "Slice" in {case.graph.label for case in cases}
    assert set(cli("run", "out", "-e", "onnxruntime").report["summary"]) == {"fail"}
    assert set(cli("run", "out").report["summary"]) == {"pass"}
