"""Ways in which a case could check less than it seems to, or a failure could go unseen."""

import os
import py_compile
import shutil
import subprocess
import sys

import numpy as np
import pytest

import vxcheck
from vxcheck.errors import InputError
from vxcheck.exporters import c_sources, folders, returned
from vxcheck.runner import cluster, freeze
from vxcheck.runner.session import Placement
from vxcheck.spec.load import load
from vxcheck.spec.select import select
from vxcheck.verdict.result import exit_code
from vxcheck.verdict.trial import prepare

ADD = "op: Add\ninputs: [[1, 2], [10, 20]]\n"
SPLIT = "inputs: {x: [1, 2, 3]}\ngraph:\n- {op: Split, attrs: {num_outputs: 3}, inputs: [x], outputs: [part*]}\n"
KERNELS = """
import numpy as np
def Split(x, num_outputs): return x[:1], x[1:2], x[2:] * {last}
def Neg(x): return -x
def Abs(x): return -x
def Add(a, b): return a + b
def custom_Halves(x): return x[:1], x[1:]
def custom_Count(x): return np.int32(x.size)
"""


@pytest.fixture
def engine(write):
    return f"python:{write(KERNELS.format(last=0), 'wrong.py')}"


def judged(tree):
    return {result.id.split("::")[-1]: result for result in returned.judge_tree(tree)}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (ADD + "golden: [0, 0]\nxfail: no", "write false"),
        (ADD + "golden: [0, 0]\nskip: {torch: Off}", "write false"),
        (SPLIT + "golden: {}", "no output is checked"),
        (SPLIT + "golden: {part*: reference, part1: [2]}", "keep one"),
        (SPLIT + "golden: {part*: [[1], [2], [3]], part1: [9]}", "given twice"),
        (SPLIT + "golden: refrence", "did you mean 'reference'"),
        (SPLIT + "- {op: Neg, inputs: [x], outputs: [x-y]}\ngolden: {part0: [1], x-y: [0]}", "reserved"),
        (ADD + "golden: [0xffffffffffp999]", "write a smaller one"),
    ],
)
def test_a_spec_that_would_mislead_is_refused(write, spec, message):
    with pytest.raises(InputError, match=message):
        load([write(spec)])


def test_a_bad_default_is_reported_once(write):
    with pytest.raises(InputError) as raised:
        load([write(ADD + "golden: {dtype: int8, data: [300]}\ncases: [{name: a}, {name: b}]")])
    assert len(raised.value.each()) == 1


def test_tags_are_the_same_in_any_letter_case(write):
    cases = load([write(ADD + "golden: any\ntags: [Nightly]")])
    assert (select(cases), select(cases, tags="NIGHTLY")) == ([], cases)


def test_every_unread_tensor_of_a_graph_is_checked(check, engine):
    result = check(SPLIT + "- {op: Neg, inputs: [part0], outputs: [y]}\ngolden: reference", engine)["case"]
    assert {stats.name: stats.passed for stats in result.outputs} == {"y": True, "part1": True, "part2": False}
    graph = "graph: [{op: Neg, inputs: [x], outputs: [y]}, {op: Abs, inputs: [x], outputs: [an_unused_1]}]"
    assert check(f"{graph}\ninputs: {{x: [1]}}\ngolden: reference", engine)["case"].status == "fail"


def test_a_list_of_goldens_covers_its_whole_run(check, engine):
    result = check(SPLIT + "golden: {part*: [[1], [2]]}", engine)["case"]
    assert result.status == "error" and "a run of 3 tensors, but golden lists 2" in result.findings[0].text
    assert check(SPLIT + "golden: {part*: [[1], [2], null]}", engine)["case"].status == "pass"


def test_a_run_that_is_too_short_for_its_reader_is_a_bad_spec(check):
    spec = SPLIT.replace("outputs: 3", "outputs: 1") + "- {op: Sub, inputs: [part*], outputs: [y]}\ngolden: reference"
    assert check(spec)["case"].findings[0].kind == "invalid"


def test_a_runs_golden_types_each_of_its_tensors(write, tmp_path):
    typed = "dtype: int8, quant: {scale: 0.5}"
    spec = write(
        SPLIT.replace("[1, 2, 3]", f"{{{typed}, data: [1, 2, 3]}}") + f"golden: {{part*: {{{typed}, data: reference}}}}"
    )
    folders.export(load([spec]), tmp_path / "out")
    for index in range(3):
        (tmp_path / f"out/case/case/output_{index}.bin").write_bytes(bytes([index + 1]))
    assert judged(tmp_path / "out")["case"].status == "pass"


def test_a_custom_op_may_give_a_run(check, engine):
    spec = "graph: [{op: custom.Halves, inputs: [x], outputs: [y*]}]\ninputs: {x: [1, 2, 3]}\ngolden: "
    assert check(spec + "{y*: [[1], [2, 3]]}", engine)["case"].status == "pass"
    assert check(spec + "{y*: [[1], [2, 4]]}", engine)["case"].status == "fail"


def test_standard_ops_beside_a_custom_one_get_their_own_types(write):
    nodes = [("ReduceSum", "x", "s"), ("custom.A", "x", "a"), ("IsNaN", "a", "y")]
    graph = "".join(f"- {{op: {op}, inputs: [{x}], outputs: [{y}]}}\n" for op, x, y in nodes)
    (case,) = load([write(f"graph:\n{graph}inputs: {{x: [1, 2]}}\ngolden: {{y: [0, 0]}}")])
    types = {name: (type_.dtype.name, type_.shape) for name, type_ in prepare(case).graph.types.items()}
    assert (types["s"], types["a"], types["y"]) == (("float32", (1,)), ("float32", (2,)), ("bool", (2,)))


def test_types_is_never_ignored(check):
    spec = "graph: [{op: Neg, inputs: [x], outputs: [y]}]\ninputs: {x: [1]}\ngolden: reference\n"
    assert "'y' is float32 [1]" in check(spec + "types: {y: {dtype: float16}}")["case"].findings[0].text


@pytest.mark.parametrize(
    ("op", "inputs", "outputs"),
    [
        ("LayerNormalization", "[[1, 3], [1, 3]], [1, 1]", 1),
        ("custom.Op", "{shape: [5, 5], fill: 1}", 1),
        ("custom.Op", "[1, 2, 3, 4]", 2),
        ("Unique", "[1, 2, 1]", 2),
    ],
)
def test_bare_rows_are_one_tensor_if_they_look_like_the_input(write, op, inputs, outputs):
    (case,) = load([write(f"op: {op}\ninputs: [{inputs}]\ngolden: [[1, 2], [3, 4]]")])
    assert len(case.goldens) == outputs


def test_a_golden_sent_to_a_cluster_keeps_its_ops_dtype(write):
    write("1", "specs/golden.txt")
    (case,) = load([write("op: ArgMax\ninputs: [[1, 3]]\ngolden: {file: golden.txt}")])
    assert cluster._self_contained(case).goldens["output_0"].recipe.make().dtype.name == "int64"


def test_a_custom_ops_frozen_golden_gives_its_output_a_type(check, write, engine, tmp_path):
    cases = load([spec := write("op: custom.Count\ninputs: [[1, 2, 3]]\ngolden: frozen")])
    freeze.store(cases, list(freeze.freeze(cases, [engine], Placement(in_process=True))), cases)
    check(spec, engine, save=str(tmp_path / "saved"))
    assert judged(tmp_path / "saved")["case"].status == "pass"
    assert (tmp_path / "saved/case/case/output_0.bin").read_bytes() == np.int32(3).tobytes()


def test_cases_with_the_same_inputs_may_freeze_different_outputs(check, write):
    spec = write("op: TopK\ninputs: [[1, 3], [1]]\ncases: [{golden: [frozen, null]}, {golden: [null, frozen]}]")
    known = load([spec])
    for cases in (known, known[:1]):
        freeze.store(cases, list(freeze.freeze(cases, ["reference"], Placement(in_process=True))), known)
        assert [result.status for result in check(spec).values()] == ["pass", "pass"]


def test_a_golden_that_is_right_about_the_decimals_passes_by_every_route(check, write, tmp_path):
    spec = write("op: Sub\ninputs: [[1.3], [1.2]]\ngolden: [0.1]")
    assert (
        check(spec, save=str(tmp_path / "saved"))["case"].status == judged(tmp_path / "saved")["case"].status == "pass"
    )
    assert c_sources.export(load([spec]), tmp_path / "c") == {}


def test_bare_metal_leaves_out_results_that_may_come_in_any_order(write, tmp_path):
    spec = "op: TopK\ninputs: [[1, 3], [2]]\ngolden: reference\nattrs: {sorted: $s}\nmatrix: {s: [0, 1]}"
    assert list(c_sources.export(load([write(spec)]), tmp_path / "c").values()) == [["case::case[s=0]"]]


TWO = ADD + "cases: [{name: a, golden: [11, 22]}, {name: b, golden: reference}]"


def test_no_case_drops_out_of_a_tree_unseen(check, engine, tmp_path):
    check(TWO, engine, save=str(tmp_path / "saved"))
    shutil.move(tmp_path / "saved/case/b", tmp_path / "elsewhere")
    (tmp_path / "saved/case/b").symlink_to(tmp_path / "elsewhere")
    assert [result.status for result in judged(tmp_path / "saved").values()] == ["pass", "pass"]
    (tmp_path / "elsewhere/case.json").unlink()
    assert exit_code(returned.judge_tree(tmp_path / "saved")) == 2


def test_a_case_that_could_not_be_exported_fails_the_tree(write, tmp_path):
    with pytest.raises(InputError, match="frozen"):
        folders.export(load([write(TWO.replace("reference", "frozen"))]), tmp_path / "out")
    np.float32([11, 22]).tofile(tmp_path / "out/case/a/output_0.bin")
    assert exit_code(returned.judge_tree(tmp_path / "out")) == 2


def test_an_expected_failure_must_have_been_run(write, tmp_path):
    folders.export(load([write(ADD + "golden: [11, 22]\nxfail: a known fault")]), tmp_path / "out")
    assert judged(tmp_path / "out")["case"].status == "fail"
    np.float32([0, 0]).tofile(tmp_path / "out/case/case/output_0.bin")
    assert judged(tmp_path / "out")["case"].status == "xfail"


def test_a_saved_status_holds_only_until_a_kernel_answers(check, tmp_path):
    check(TWO, save=str(tmp_path / "saved"))
    assert judged(tmp_path / "saved")["b"].status == "unchecked"
    np.float32([11, 23]).tofile(tmp_path / "saved/case/b/output_0.bin")
    assert judged(tmp_path / "saved")["b"].status == "fail"


def test_saving_again_leaves_no_old_pass(cli, write, tmp_path):
    write(TWO.replace("reference}", "[11, 22]}, {name: gone, golden: [11, 22]}"))
    cli("run", "--save", "saved")
    write(TWO.replace("22]}", "23]}"))
    cli("run", "--save", "saved", "-x")
    assert [result.status for result in returned.judge_tree(tmp_path / "saved")] == ["fail", "error"]


def test_export_spares_files_that_are_not_its_own(write, tmp_path):
    mine = write("1 2", "specs/case/case/input_0.txt")
    with pytest.raises(InputError, match="no case folder"):
        folders.export(load([write(ADD + "golden: reference")]), tmp_path / "specs")
    assert mine.read_text() == "1 2"


def test_against_gets_a_process_of_its_own(cli, write):
    write("op: custom.Op\ninputs: [[$n]]\nmatrix: {n: [1, 2, 3]}\ngolden: reference\nxfail: the new kernel is wrong")
    for folder, body in (("old", "x + (x[0] == 2 and os.abort())"), ("new", "-x")):
        write("from shared import custom_Op", f"{folder}/k.py")
        write(f"import os\ndef custom_Op(x): return {body}", f"{folder}/shared.py")
    ran = cli("run", "-e", "python:new/k.py", "--against", "python:old/k.py", "-j", "1")
    assert list(ran.statuses.values()) == ["xfail", "error", "xfail"]
    assert "--against python:old/k.py gave no golden: killed by SIGABRT" in ran.output


def test_against_the_same_file_or_no_golden_says_so(check, write, engine):
    assert check(TWO, engine, against=engine.replace("/wrong", "/./wrong"))["b"].status == "unchecked"
    report = vxcheck.run(write(TWO), keyword="::a", against=engine, in_process=True)
    assert "--against changed nothing" in report.notes[0]


def test_an_edited_kernel_is_never_run_from_old_bytecode(check, write):
    kernel = write("def Add(a, b): return a + b", "k.py")
    py_compile.compile(str(kernel))
    stamp = kernel.stat().st_mtime_ns
    os.utime(write("def Add(a, b): return a - b", "k.py"), ns=(stamp, stamp))
    assert check(TWO, f"python:{kernel}")["a"].status == "fail"


def test_a_custom_attribute_outranks_a_parameter_of_the_same_name(check, write):
    engine = f"python:{write('def custom_Op(x, opset): return x * opset', 'k.py')}"
    assert check("op: custom.Op\nattrs: {opset: 2}\ninputs: [[1]]\ngolden: [2]", engine)["case"].status == "pass"


def test_a_kernels_folder_and_error_state_stay_its_own(check, write, tmp_path):
    source = f"""
        import os, numpy as np
        os.chdir({str(tmp_path)!r}); np.seterr(all="raise")
        def Add(a, b):
            assert os.path.exists("k.py") and np.geterr()["under"] == "raise"
            return a + b
        """
    before = os.getcwd(), np.geterr()
    assert check(TWO, f"python:{write(source, 'k.py')}")["b"].status == "pass"
    assert (os.getcwd(), np.geterr()) == before


@pytest.mark.skipif(not shutil.which("cc") or os.uname().machine != "x86_64", reason="needs a compiler for x86-64")
def test_a_library_that_flushes_subnormals_does_not_blind_the_judge(cli, write, tmp_path):
    source = """
        #include <xmmintrin.h>
        #include "vxcheck.h"
        __attribute__((constructor)) static void as_fast_math_does(void) { _mm_setcsr(_mm_getcsr() | 0x8040); }
        int vxcheck_run(const vxc_call *call) {
            *(float *)call->outputs[0].data = *(float *)call->inputs[0].data + *(float *)call->inputs[1].data;
            return 0;
        }
        """
    headers = os.path.join(os.path.dirname(vxcheck.__file__), "c")
    subprocess.run(
        ["cc", "-shared", "-fPIC", f"-I{headers}", write(source, "k.c"), "-o", tmp_path / "k.so"], check=True
    )
    write("op: Add\ninputs: [[$x], [$x]]\nmatrix: {x: [1, 1e-40]}\ngolden: reference\ntolerance: exact")
    assert list(cli("run", "-e", "lib:k.so").statuses.values()) == ["pass", "fail"]


@pytest.mark.parametrize(
    "words",
    [
        "run --json specs/case.yaml",
        "run -e python:./kernel --html kernel",
        "run --json new --junit ./new",
        "diff a.txt b.txt --markdown b.txt",
        "report b.txt --json b.txt",
    ],
)
def test_a_report_never_replaces_an_input(cli, write, words):
    files = {path: path.read_text() for path in (write(TWO), write("1", "b.txt"), write("1", "kernel"))}
    ran = cli(*words.split())
    assert ran.code == 2 and "would overwrite" in ran.output
    assert {path: path.read_text() for path in files} == files


def test_no_old_report_outlives_a_run_that_cannot_start(cli, write, tmp_path):
    write("op: Ad")
    write('<?xml version="1.0"?>\n<testsuites name="vxcheck"/>', "r.xml").chmod(0o600)
    ran = cli("run", "--junit", "r.xml")
    assert (ran.code, ran.report["exit_code"]) == (2, 2)
    assert 'errors="1"' in (tmp_path / "r.xml").read_text() and (tmp_path / "r.xml").stat().st_mode & 0o777 == 0o600


def test_a_closed_pipe_costs_no_report(write, tmp_path):
    write(ADD + f"golden: [11, 22]\nname: $n\nmatrix: {{n: {list(range(400))}}}")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "vxcheck", "run", "-v", "--json", "r.json"]
    assert subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=subprocess.DEVNULL).returncode == 2
    assert '"exit_code": 2' in (tmp_path / "r.json").read_text()
