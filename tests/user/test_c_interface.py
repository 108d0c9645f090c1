"""What vxcheck.h offers a kernel, guard pages, and programs that stay alive."""

import re
import subprocess
from pathlib import Path

import pytest

import vxcheck

C = Path(vxcheck.__file__).parent / "c"
SERVICES = Path(__file__).parent / "services.c"
COPY = """
op: custom.Copy
attrs: {{fault: $fault, reach: $reach}}
inputs: [{{dtype: uint8, data: [1, 2, 3, 4, 5]}}]
golden: {{dtype: uint8, data: [1, 2, 3, 4, 5]}}
matrix: {{"fault, reach": {pairs}}}
"""
USES = """
cases:
  - name: channels_last
    op: custom.ChannelsLast
    inputs: [[[[100, 200, 300], [400, 500, 600]]]]
    golden: [[[120, 222, 324], [421, 523, 625]]]
  - name: packed
    op: custom.Packed
    inputs: [{dtype: int4, data: [1, -2, 7]}]
    golden: {dtype: uint8, data: [0xE1, 0x07]}
  - name: constant
    op: custom.Constant
    inputs: [[5], {data: [5], const: true}]
    golden: [0, 1]
  - name: multipliers
    op: MatMul
    inputs:
      - {dtype: int8, quant: {scale: 0.5, zero_point: 3}, data: [[13]]}
      - {dtype: int8, quant: {scale: [0.25, 0.375, 8], axis: 1}, data: [[8, -16, 100]]}
    golden: {dtype: int8, quant: {scale: 2, zero_point: -1}, data: [[4, -16, 127]]}
  - name: undefined_and_unwritten
    op: openvx.WarpAffine
    inputs: [{dtype: uint8, shape: [7, 7], fill: 100}, [[1, 0], [0, 1], [0, 0]]]
    golden: reference
  - name: fused
    graph: [{op: Neg, inputs: [x], outputs: [t]}, {op: Relu, inputs: [t], outputs: [y]}]
    inputs: {x: [1, -2]}
    golden: {y: [0, 2]}
  - name: not_fused
    graph: [{op: Neg, inputs: [x], outputs: [t]}, {op: Relu, inputs: [t], outputs: [y]}]
    inputs: {x: [1, -2]}
    golden: {t: [-1, 2], y: [0, 2]}
"""


@pytest.fixture(params=["lib", "exec"])
def engine(request, compile_c):
    if request.param == "lib":
        return f"lib:{compile_c('libk.so', '-shared', '-fPIC', SERVICES)}"
    return f"exec:{compile_c('kernel', SERVICES, C / 'vxcheck_main.c')}"


def said(ran):
    """For each case in order: its status, and its findings or else its reason."""
    return [
        (result["status"], "; ".join(finding["text"] for finding in result["findings"]) or result["reason"])
        for result in ran.results.values()
    ]


def test_accesses_out_of_bounds_reasons_and_alignment(cli, write, engine):
    hint = "; if it is meant to, state over_read in a profile"
    expected = {
        "none, 0": ("pass", ""),
        "read, 1": ("fail", f"overread: read 1 byte past the end of input_0{hint}"),
        "read, -1": ("fail", "overread: read 1 byte before the start of input_0"),
        "read, 900000": ("fail", "overread: read 900,000 bytes past the end of input_0"),
        "write, 2": ("fail", "overrun: wrote up to 2 bytes past the end of output_0"),
        "write, 70000": ("fail", "overrun: wrote up to 70,000 bytes past the end of output_0"),
        "write, -70000": ("fail", "overrun: wrote up to 70,000 bytes before the start of output_0"),
        "scratch, 0": ("fail", "overrun: wrote up to 1 byte past the end of scratch"),
        "decline, 0": ("unsupported", "no 100% of this"),
        "error, 0": ("error", "the kernel returned -3: bad argument"),
        # Kernels may rely on the alignment, whatever they would do without it.
        "asserts, 0": ("pass", ""),
        "checks, 0": ("pass", ""),
        "traps, 1": ("pass", ""),
        "last, 0": ("pass", ""),
    }
    write(COPY.format(pairs="[" + ", ".join(f"[{pair}]" for pair in [*expected, "print, 0"]) + "]"))
    *found, printed = said(cli("run", "-e", engine, "-j", "1"))
    assert found == list(expected.values())
    assert printed[0] == "unsupported" and printed[1].endswith("not today")


def test_a_negative_scratch_size_is_no_pass_though_the_memory_is_never_used(cli, write, engine):
    write(COPY.format(pairs="[[negative, 0], [none, 0]]"))
    ran = cli("run", "-e", engine, "-j", "1")
    (status, reason), after = said(ran)
    assert (ran.code, status, after) == (1, "error", ("pass", "")) and "scratch" in reason


def test_a_profile_allows_just_the_over_read_that_it_states(cli, write, engine):
    write(COPY.format(pairs="[[read, 16], [read, 17], [write, 1], [read, -1]]"))
    write("over_read: 16", "wide.yaml")
    ran = cli("run", "-e", engine, "-j", "1", "--profile", "wide.yaml")
    assert list(ran.statuses.values()) == ["pass", "fail", "fail", "fail"]


def test_views_parameters_and_fusing(cli, write, engine):
    write(USES)
    assert said(cli("run", "-e", engine, "-j", "1")) == [("pass", "")] * 6 + [("unsupported", "only fused")]
    write(
        USES.replace(
            "op: custom.ChannelsLast",
            "op: custom.ChannelsLast\n    attrs: {fault: $f}\n    matrix: {f: [write, unwritten]}",
        )
    )
    overrun, unwritten = said(cli("run", "-e", engine, "-j", "1", "-k", "channels_last"))
    assert "4 bytes past the end of output_0" in overrun[1] and "the first at [0, 1, 2]" in unwritten[1]


def test_views_parameters_and_fusing_on_bare_metal(cli, write, compile_c):
    write(USES)
    cli("export", "--format", "c", "-o", "bare")
    done = subprocess.run([compile_c("runner", SERVICES, "bare/vxcheck_runner.c")], capture_output=True, text=True)
    assert done.stdout.splitlines()[-2:] == [
        "case::not_fused (only fused) UNSUPPORTED",
        "6 pass, 0 fail, 1 unsupported",
    ]


def test_vary(cli, write, engine):
    write("op: $op\nmatrix: {op: [Abs, Floor, Ceil]}\ninputs: [[[1, 2, 3], [4, 5, 6]]]\ngolden: reference")
    ran = cli("run", "-e", engine, "-j", "1", "--vary", "strides", "--vary", "in-place")
    kinds = [[finding["kind"] for finding in result["findings"][:1]] for result in ran.results.values()]
    assert kinds == [[], ["strides"], ["in_place"]]


def test_a_library_for_another_abi_is_refused(cli, write, compile_c):
    write(re.sub(r"VXC_ABI \d+", "VXC_ABI 99", (C / "vxcheck.h").read_text()), "new/vxcheck.h")
    write(SERVICES.read_text(), "new/kernel.c")
    write(COPY.format(pairs="[[none, 0]]"))
    ran = cli("run", "-e", f"lib:{compile_c('libk.so', '-shared', '-fPIC', 'new/kernel.c')}")
    assert ran.code == 2 and "has ABI 99" in ran.output and "init headers" in ran.output


@pytest.mark.parametrize(
    ("wrapper", "starts"),
    [
        ('./kernel "$1"', 2),
        # As ssh does: a greeting of its own, pipes, and another machine's files.
        ('echo welcome; cat | ./kernel "${1##*/}"', 2),
        # These cannot be live, and get a folder for each case.
        ('./kernel "$1" </dev/null', 5),
        ('./kernel "$1" >/dev/null', 4),
        ('cp -R "$1" there; ./kernel there; code=$?; cp there/* "$1"; rm -r there; exit $code', 4),
    ],
)
def test_a_program_stays_alive_where_its_wrapper_allows(cli, write, compile_c, tmp_path, wrapper, starts):
    compile_c("kernel", SERVICES, C / "vxcheck_main.c")
    write(f"echo >> starts; {wrapper}", "wrapper.sh")
    write(COPY.format(pairs="[[none, 0], [decline, 0], [other, 0], [last, 0]]"))
    ran = cli("run", "-e", "exec:sh wrapper.sh", "-j", "1")
    assert list(ran.statuses.values()) == ["pass", "unsupported", "pass", "pass"]
    assert len((tmp_path / "starts").read_text()) == starts
