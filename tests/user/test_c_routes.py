"""One C adapter as a library, as a program, offline and on bare metal."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import vxcheck
from vxcheck.formats.c_form import dtype_code
from vxcheck.tensor import dtypes

C = Path(vxcheck.__file__).parent / "c"
FAULTY = Path(__file__).parent / "faulty.c"
# The uint8 outputs include 0xFF and 0x5A, which are the two poisons.
SPEC = """
op: custom.Increment
attrs: {{fault: $fault}}
matrix:
  fault: [{faults}]
cases:
  - name: u8
    inputs: [{{dtype: uint8, data: [0, 89, 254]}}]
    golden: {{dtype: uint8, data: [1, 90, 255]}}
  - name: f32
    inputs: [[0, 1.5, -1]]
    golden: [1, 2.5, 0]
"""
MEMORY_FAULTS = {"overrun": "overrun", "underrun": "overrun", "unwritten": "unwritten", "modify": "input_modified"}


def spec(*faults):
    return SPEC.format(faults=", ".join(faults))


def outcome(ran, fault):
    """The status and the first finding's kind, which both dtypes must share."""
    (found,) = {
        (result["status"], *[finding["kind"] for finding in result["findings"][:1]])
        for name, result in ran.results.items()
        if f"[fault={fault}]" in name
    }
    return found


def folders(root):
    return sorted(path.parent for path in root.rglob("case.json"))


@pytest.fixture(params=["lib", "exec"])
def engine(request, compile_c):
    if request.param == "lib":
        return f"lib:{compile_c('libk.so', '-shared', '-fPIC', FAULTY)}"
    return f"exec:{compile_c('kernel', FAULTY, C / 'vxcheck_main.c')}"


def test_each_fault_costs_only_its_own_case(cli, write, engine):
    write(spec("crash", "none", "hang", "exit", "killed", "code", "unsupported", "rejected", *MEMORY_FAULTS, "last"))
    ran = cli("run", "-e", engine, "--timeout", "2", "-j", "2", "--save", "saved")
    assert ran.code == 1
    assert outcome(ran, "none") == outcome(ran, "last") == ("pass",)
    assert outcome(ran, "crash") == outcome(ran, "killed") == outcome(ran, "exit") == ("crash",)
    assert "SIGSEGV" in ran.results["u8[fault=crash]"]["reason"]
    assert "last words" in ran.results["u8[fault=crash]"]["log"]
    assert outcome(ran, "hang") == ("timeout",)
    assert outcome(ran, "code") == ("error",)
    assert outcome(ran, "unsupported") == ("unsupported",)
    assert outcome(ran, "rejected") == ("fail", "rejected")
    for fault, kind in MEMORY_FAULTS.items():
        assert outcome(ran, fault) == ("fail", kind)
    assert "1 byte past the end of output_0" in ran.output and "3 bytes before the start" in ran.output
    assert "1 of 3 elements of output_0, the first at [2]" in ran.output
    assert cli("diff", "saved").statuses == ran.statuses


def test_an_output_that_is_added_to_without_being_cleared(cli, write, engine):
    write(spec("uncleared"))
    assert cli("run", "-e", engine, "-k", "f32").results["f32[fault=uncleared]"]["findings"][0]["kind"] == "unwritten"


def test_repeat_finds_nondeterminism(cli, write, compile_c):
    write(spec("flaky"))
    library = f"lib:{compile_c('libk.so', '-shared', '-fPIC', FAULTY)}"
    assert cli("run", "-e", library, "-k", "f32").code == 0
    assert outcome(cli("run", "-e", library, "-k", "f32", "--repeat", "3"), "flaky") == ("fail", "nondeterministic")


def test_unwritten_elements_outside_the_counted_region_are_no_fault(cli, write, engine):
    write("""
        op: custom.Increment
        attrs: {fault: unwritten}
        inputs: [[[1, 2], [3, 4]]]
        golden: {data: [[2, 3], [4, 5]], margin: [0, 1, 0, 0]}
        """)
    assert cli("run", "-e", engine).statuses == {"case": "pass"}


def test_offline_route(cli, write, compile_c, tmp_path):
    program = compile_c("kernel", FAULTY, C / "vxcheck_main.c")
    write(spec("none", "crash", "unsupported", "wrong", *MEMORY_FAULTS))
    assert cli("export", "-o", "outputs").code == 0
    assert set(cli("diff", "outputs").statuses.values()) == {"fail"}
    for folder in folders(tmp_path / "outputs"):
        subprocess.run([program, folder], capture_output=True)
    ran = cli("diff", "outputs")
    assert (outcome(ran, "none"), outcome(ran, "crash")) == (("pass",), ("crash",))
    assert outcome(ran, "unsupported") == ("unsupported",)
    assert ran.statuses["u8[fault=wrong]"] == ran.statuses["f32[fault=wrong]"] == "fail"
    for fault, kind in MEMORY_FAULTS.items():
        assert outcome(ran, fault) == ("fail", kind)


def test_missing_short_and_stale_outputs(cli, write, compile_c, tmp_path):
    program = compile_c("kernel", FAULTY, C / "vxcheck_main.c")
    write(spec("none"))
    cli("export", "-o", "outputs", "-k", "f32")
    (folder,) = folders(tmp_path / "outputs")
    subprocess.run([program, folder], check=True)
    assert cli("diff", "outputs").code == 0
    board = shutil.copytree(folder, tmp_path / "board")
    os.truncate(folder / "output_0.bin", 8)
    assert outcome(cli("diff", "outputs"), "none") == ("fail", "short")
    shutil.copy(board / "output_0.bin", folder)
    cli("export", "-o", "outputs", "-k", "f32")
    assert outcome(cli("diff", "outputs"), "none") == ("fail", "missing")
    np.savetxt(folder / "output_0.txt", [1, 2.5, 0])
    assert cli("diff", "outputs").code == 0
    # The old outputs still equal the golden, but they were not computed from these inputs.
    write(spec("none").replace("[0, 1.5, -1]", "[-0, 1.5, -1]"))
    cli("export", "-o", "outputs", "-k", "f32")
    for name in ("output_0.bin", "status.txt"):
        shutil.copy(board / name, folder)
    assert outcome(cli("diff", "outputs"), "none") == ("fail", "stale")
    write(spec("renamed"))
    cli("export", "-o", "outputs", "-k", "f32")
    assert list(cli("diff", "outputs").statuses) == ["f32[fault=renamed]"]


def test_a_program_sees_no_golden_and_must_write_its_output(cli, write):
    write(spec("none"))
    ran = cli("run", "-e", """exec:sh -c 'ls "$0"; cat "$0"/case.json'""")
    assert outcome(ran, "none") == ("fail", "missing")
    assert "input_0.bin" in ran.output and "golden" not in ran.output.replace("missing", "")
    ran = cli("run", "-e", """exec:sh -c 'echo > "$0"/input_0.bin'""")
    assert outcome(ran, "none") == ("fail", "input_modified")


def test_the_c_starter_passes_by_every_route(cli, compile_c, tmp_path):
    assert cli("init", "c").code == 0
    compile_c("libkernel.so", "-shared", "-fPIC", "kernel.c")
    compile_c("kernel", "kernel.c", "vxcheck_main.c")
    assert cli("run", "-e", "lib:./libkernel.so", "-e", "exec:./kernel").report["summary"] == {"pass": 20}
    assert cli("export", "--format", "c", "-o", "bare").code == 0
    done = subprocess.run([compile_c("runner", "kernel.c", "bare/vxcheck_runner.c")], capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "10 pass, 0 fail, 0 unsupported")


def test_bare_metal_names_each_fault(cli, write, compile_c):
    write(spec("none", "wrong", "unsupported", "rejected", *MEMORY_FAULTS))
    cli("export", "--format", "c", "-o", "bare")
    done = subprocess.run([compile_c("runner", FAULTY, "bare/vxcheck_runner.c")], capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "2 pass, 12 fail, 2 unsupported")
    for fault, kind in (MEMORY_FAULTS | {"wrong": "mismatch"}).items():
        assert done.stdout.count(f"[fault={fault}]\n  {kind}") == 2


@pytest.mark.skipif(not shutil.which("qemu-arm"), reason="no qemu-arm")
def test_bare_metal_cross_compiled_under_qemu(cli, compile_c, tmp_path):
    cli("init", "c")
    cli("export", "--format", "c", "-o", "bare")
    compile_c("runner.o", "-c", "-DVXC_OWN_PRINT", "bare/vxcheck_runner.c", compiler="arm-none-eabi-gcc")
    needed = subprocess.check_output(["arm-none-eabi-nm", "-u", tmp_path / "runner.o"], text=True).split()[1::2]
    assert {name for name in needed if not name.startswith("__aeabi")} <= {
        "memcpy",
        "memset",
        "vxcheck_run",
        "vxc_print",
    }
    image = compile_c("arm", "--specs=rdimon.specs", "kernel.c", "bare/vxcheck_runner.c", compiler="arm-none-eabi-gcc")
    done = subprocess.run(["qemu-arm", image], capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "10 pass, 0 fail, 0 unsupported")


COPY = """
#include "vxcheck.h"
int vxcheck_run(const vxc_call *call) {
    memcpy(call->outputs[0].data, call->inputs[0].data, (size_t)(call->inputs[0].count * call->inputs[0].itemsize));
    return 0;
}
"""


def test_bare_metal_gives_the_comparators_verdict(cli, write, compile_c):
    """A kernel that copies its input is held against goldens near and far, under each kind of tolerance."""
    write("""
        op: custom.Copy
        inputs: [{dtype: $dtype, data: [$got]}]
        golden: {dtype: $dtype, data: [$want]}
        tolerance: $tolerance
        name: 'a "*/ ??/ name'
        matrix:
          - dtype: [float32, float16, bfloat16, float64, float8_e5m2]
            got, want: [[1, 1], [-0, 0], [nan, nan], [nan, 1], [1, nan], [inf, inf], [inf, 448], [1.25, 1], [1.5, 1],
                        [-1.25, -1], [0.125, -0.125], [1.0078125, 1], [1.001, 1]]
            tolerance: [auto, exact, bitwise, {abs: 0.25}, {rel: 0.3}, {ulp: 1}]
          - dtype: [uint8]
            got, want: [[0, 255], [255, 0], [254, 0], [3, 4], [3, 5]]
            tolerance: [auto, {steps: 1}, {steps: 1, wrap: true}]
          - dtype: [int4, int8, int64]
            got, want: [[-1, 0], [-8, 7], [-3, -3], [1, -1], [7, 6]]
            tolerance: [exact, {abs: 1}]
        """)
    write(COPY, "copy.c")
    statuses = cli("run", "-e", f"lib:{compile_c('libk.so', '-shared', '-fPIC', 'copy.c')}").statuses
    assert cli("export", "--format", "c", "-o", "bare").code == 0
    printed = subprocess.run([compile_c("runner", "copy.c", "bare/vxcheck_runner.c")], capture_output=True, text=True)
    verdicts = re.findall(r"^case::(.*\])(?: (PASS)|\n)", printed.stdout, re.MULTILINE)
    assert {name: "pass" if word else "fail" for name, word in verdicts} == statuses
    assert set(statuses.values()) == {"pass", "fail"}


def test_the_header_has_every_dtype():
    codes = dict(re.findall(r"VXC_(\w+) = (\d+)", (C / "vxcheck.h").read_text()))
    assert all(codes[dtype.name.upper()] == str(dtype_code(dtype)) for dtype in dtypes.ALL)
