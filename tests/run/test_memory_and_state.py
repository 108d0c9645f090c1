"""`--vary`, results that depend on earlier calls, and kernels that fork."""

import os

import numpy as np
import pytest

from vxcheck.engines import vary
from vxcheck.errors import InputError

SUB = "op: Sub\ninputs: [{shape: [2, 3, 4], random: normal}, {shape: [2, 3, 4], random: normal}]\ngolden: reference\n"


@pytest.fixture
def kernel(write):
    return lambda source: f"python:{write('import os, numpy as np' + chr(10) + source, 'k.py')}"


@pytest.mark.parametrize("layout", vary.LAYOUTS)
@pytest.mark.parametrize("dtype", ["float32", "int8", "bool"])
def test_a_view_has_the_same_values_and_other_strides(layout, dtype):
    dense = np.arange(24).reshape(2, 3, 4).astype(dtype)
    view = vary.laid_out(dense, layout)
    assert (view == dense).all() and not view.flags.c_contiguous
    assert np.isnan(view.base).sum() == (view.base.size - 24 if dtype == "float32" else 0)


@pytest.mark.parametrize(
    ("source", "kind", "varied", "finding"),
    [
        ("def Sub(a, b): return a - b", "strides", True, ""),
        ("def Sub(a, b): assert a.flags.c_contiguous; return a - b", "strides", False, ""),
        ("def Sub(a, b): return a - b.ravel('K').reshape(b.shape)", "strides", True, "input_1 is a channels-last view"),
        ("def Sub(a, b): return a - b", "in-place", False, ""),
        ("def Sub(a, b, out=None): return np.subtract(a, b, out)", "in-place", True, ""),
        ("def Sub(a, b, *, out): out[:] = a; out -= b", "in-place", True, "the output aliasing input_1"),
        ("def Sub(a, b, out): np.subtract(a, b, out); b *= out is not a", "in-place", True, "aliasing input_0"),
    ],
)
def test_only_a_kernel_that_misreads_a_variation_fails(check, kernel, source, kind, varied, finding):
    assert check(SUB, kernel(source))["case"].status == "pass"
    result = check(SUB, kernel(source), vary=(kind,))["case"]
    assert (result.status, result.varied) == ("fail" if finding else "pass", (kind,) * varied)
    assert not finding or finding in result.findings[0].text


def test_a_product_is_not_run_in_place(check, kernel):
    spec = SUB.replace("Sub", "MatMul").replace("2, 3, 4", "3, 3")
    assert check(spec, kernel("def MatMul(a, b, out=None): return a @ b"), vary=("in-place",))["case"].varied == ()


def test_an_engine_that_cannot_vary_says_so(check):
    with pytest.raises(InputError, match="cannot be run with --vary strides"):
        check(SUB, vary=("strides",))


def test_a_crash_names_its_variation(cli, write, kernel):
    write(SUB)
    ran = cli(
        "run", "-e", kernel("def Sub(a, b): return a - b if a.flags.c_contiguous else os._exit(9)"), "--vary", "strides"
    )
    assert "exit(9) when input_0 and input_1 are each a channels-last view" in ran.results["case"]["reason"]
    assert "--vary strides -k case" in ran.output


STALE = """
heights = {}
def Neg(x): return -x[np.arange(len(x)) % heights.setdefault(x.shape[1], len(x))]
"""
NEG = "op: Neg\ngolden: reference\n"


def shapes(**named):
    rows = (f"- {{name: {name}, inputs: [{{shape: {shape}, random: normal}}]}}\n" for name, shape in named.items())
    return NEG + "cases:\n" + "".join(rows)


def test_a_failure_that_needs_an_earlier_case_names_it(cli, write, kernel):
    write(shapes(a=[1, 2], b=[2, 5], c=[1, 3], d=[4, 5]))
    ran = cli("run", "-e", kernel(STALE), "-j", 1)
    assert ran.statuses == {"a": "pass", "b": "pass", "c": "pass", "d": "fail"}
    (finding,) = ran.results["d"]["findings"]
    assert finding["kind"] == "earlier_calls" and finding["text"].endswith("fails again after case::b")


def test_after_makes_it_fail_alone(cli, write, kernel):
    write(shapes(b=[2, 5], d=[4, 5]).replace("name: d", "name: d, after: [b]"))
    assert cli("run", "-e", kernel(STALE), "-k", "::d").results["d"]["findings"][0]["kind"] == "earlier_calls"
    write(shapes(first=[2, 5], d=[4, 5]).replace("name: d", "name: d, after: frist"))
    assert "did you mean 'first'" in cli("run").output


@pytest.mark.parametrize(
    ("error", "erratic"),
    [
        ("next(calls) ** 2", True),
        ("1 + 1e-6 * next(calls)", False),
        ("np.random.default_rng(os.getpid()).random(9) * 0 + 1", False),
    ],
)
def test_wrong_values_that_change_are_nondeterministic_but_noise_is_not(check, kernel, error, erratic):
    engine = kernel(f"calls = iter(range(1, 999))\ndef Neg(x): return (-x + {error}).astype(x.dtype)")
    assert (check(shapes(a=[9]), engine)["a"].findings[0].kind == "nondeterministic") == erratic


def test_wrong_values_that_change_between_processes_are_nondeterministic(cli, write, kernel):
    write(shapes(a=[9]))
    source = "junk = 9 if os.path.exists('ran') else 1\nopen('ran', 'w').close()\ndef Neg(x): return junk - x"
    assert cli("run", "-e", kernel(source)).results["a"]["findings"][0]["kind"] == "nondeterministic"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("option", ["-j1", "--in-process"])
def test_a_forked_child_that_returns_answers_nothing(cli, write, kernel, option):
    write(shapes(a=[8], b=[9], c=[8]))
    source = "def Neg(x):\n    if len(x) == 8 and os.fork(): os.wait()\n    return -x * (len(x) == 8)"
    ran = cli("run", "-e", kernel(source), option)
    assert ran.statuses == {"a": "pass", "b": "fail", "c": "pass"} and ran.output.count("2 pass, 1 fail in") == 1


def test_a_crash_during_diagnosis_does_not_hide_the_failure(cli, write, kernel):
    write(shapes(a=[9]))
    engine = kernel("calls = []\ndef Neg(x):\n    calls.append(calls and os._exit(7))\n    return x")
    result = cli("run", "-e", engine).results["a"]
    assert result["status"] == "fail" and result["outputs"][0]["mismatched"] == 9
    assert "exit(7) in a further call" in result["findings"][-1]["text"]
