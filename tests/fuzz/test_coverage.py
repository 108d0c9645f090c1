"""Fuzzing guided by the code that a C kernel runs."""

import shutil

import pytest

from vxcheck.spec.load import load

KERNEL = """#include "vxcheck.h"
int vxcheck_run(const vxc_call *call) {
    if (!vxc_is(call, "Neg")) return VXC_UNSUPPORTED;
    const vxc_tensor *x = vxc_input(call, 0), *y = vxc_output(call, 0);
    if (x->dtype != VXC_FLOAT32 || x->quant.count) return VXC_UNSUPPORTED;
    volatile int path = 0;
    if (x->rank == 3)
        path = 1;
    if (x->rank > 99) {
        path = 2;
        path += 3;
    }
    for (int64_t i = 0; i < x->count; i++) ((float *)y->data)[i] = -((float *)x->data)[i];
    if (x->count == RARE)
        *(float *)y->data = 12345;
    return VXC_OK;
}
"""
BUILDS = [
    ("gcc", "trace-pc"),
    ("clang", "trace-pc-guard,no-prune"),
    ("clang", "inline-8bit-counters,pc-table,no-prune"),
]


@pytest.mark.skipif(not shutil.which("objdump"), reason="no objdump")
@pytest.mark.parametrize(("compiler", "mode"), BUILDS)
def test_it_lists_the_lines_not_reached_and_writes_a_suite(compiler, mode, cli, compile_library, tmp_path):
    engine = compile_library(KERNEL, "-O0", "-g", "-DRARE=9999999", f"-fsanitize-coverage={mode}", compiler=compiler)
    ran = cli("fuzz", "Neg", "-e", engine, "--cases", 60, "-j1", "--suite", "kept.yaml")
    assert ran.code == 0 and "not reached: k.c: 10-1" in ran.output and ", 15\n" in ran.output
    cases = load([tmp_path / "kept.yaml"])
    assert len(cases) <= 3 and 3 in {len(case.inputs["input_0"].shape) for case in cases}
    assert cli("run", "kept.yaml", "-e", engine, "-j1").code == 0
    assert cli("fuzz", "Neg", "-e", engine, "--suite", "kept.yaml").code == 2


def test_a_constant_in_the_kernel_becomes_a_length(cli, compile_library, tmp_path):
    engine = compile_library(KERNEL, "-DRARE=2777", "-fsanitize-coverage=trace-pc,trace-cmp", compiler="gcc")
    ran = cli("fuzz", "Neg", "-e", engine, "--cases", 600, "-j1", "-o", "out", "--shrink-seconds", 0)
    assert ran.code == 1 and "build it with -g" in ran.output
    assert load([tmp_path / "out"])[0].make_inputs()["input_0"].data.size == 2777


def test_a_suite_needs_an_instrumented_library(cli, compile_library):
    ran = cli("fuzz", "Neg", "-e", compile_library(KERNEL, "-DRARE=9999999"), "-j1", "--suite", "kept.yaml")
    assert ran.code == 2 and "-fsanitize-coverage" in ran.output
