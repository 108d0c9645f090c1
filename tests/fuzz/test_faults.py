"""One report for each fault, in a spec that fails again."""

import pytest

from vxcheck.spec.load import load

HEAD = """
    import os, signal
    import numpy as np

    def need(condition):
        if not condition:
            raise NotImplementedError
"""


@pytest.fixture
def fuzz(cli, write, tmp_path):
    def run(source, *words, again=()):
        engine = f"python:{write(HEAD + source, 'kernel.py')}"
        ran = cli("fuzz", *words, *again, "-e", engine, "-j1", "-o", "out")
        faults = [result for result in ran.report["results"] if result["status"] in ("fail", "crash", "error")]
        if faults:
            rerun = cli("run", "out", *again, "-e", engine, "-j2").report["results"]
            assert {result["id"] for result in rerun if result["status"] != "pass"} >= {each["id"] for each in faults}
        return ran, faults, load([tmp_path / "out"]) if faults else []

    return run


def test_faults_of_two_quantised_types_are_two(fuzz):
    source = """
    def Relu(x, *, input_quant, output_quant):
        need(input_quant[0] and input_quant == output_quant and x.ndim and x.dtype != np.uint8)
        y = np.maximum(x, x.dtype.type(input_quant[0].zero_point[0]))
        return y // 2 if x.dtype == np.int16 else y[..., ::-1] if x.shape[-1] > 8 else y
    """
    _, _, cases = fuzz(source, "Relu", "--cases", 600)
    assert sorted(case.inputs["input_0"].dtype.name for case in cases) == ["int16", "int8"]


def test_a_truncating_store_that_ops_share_is_one_fault(fuzz):
    source = """
    def stored(a, b, function):
        need(a.dtype == b.dtype == "bfloat16" and all(np.abs(x.astype(float)).max(initial=0) < 9 for x in (a, b)))
        return (np.asarray(function(a, b, dtype="float32")).view("uint32") >> 16).astype("uint16").view(a.dtype)

    def Add(a, b): return stored(a, b, np.add)
    def Mul(a, b): return stored(a, b, np.multiply)
    def Sub(a, b): return stored(a, b, np.subtract)
    """
    ran, (fault,), _ = fuzz(source, "Add", "Mul", "Sub", "--cases", 90, "--dtype", "bfloat16")
    assert "the same fault shows in Mul, Sub" in fault["reason"] and "pass" not in ran.statuses.values()


def test_a_fault_past_a_table_shrinks_to_the_first_length_that_shows_it(fuzz):
    source = """
    def Neg(x):
        need(x.dtype == np.float32 and x.ndim == 1)
        return -x[np.arange(len(x)) % 300]
    """
    _, _, (case,) = fuzz(source, "Neg", "--cases", 300)
    assert case.inputs["input_0"].shape == (301,)


def test_a_neighbours_fault_is_reported_once_and_alone(fuzz):
    source = """
    def Transpose(x, perm=None):
        return x.transpose(perm)

    def Relu(x):
        need(x.dtype == np.float32 and np.isfinite(x).all())
        return np.abs(x)
    """
    ran, (fault,), _ = fuzz(source, "Transpose", "Relu", "--cases", 200)
    assert fault["op"] == "Relu" and ran.statuses["Transpose"] == "pass"


def test_a_failure_that_needs_an_earlier_call_is_written_with_it(fuzz):
    source = """
    first = {}

    def Neg(x):
        need(x.dtype == np.float32 and x.shape[:1] == (2,) and np.isfinite(x).all())
        return -first.setdefault(x.shape, x)
    """
    _, (fault,), (earlier, case) = fuzz(source, "Neg", "--cases", 150)
    assert fault["findings"][0]["kind"] == "earlier_calls" and [each.id for each in case.after] == [earlier.id]


def test_the_search_steers_round_a_crash_that_needs_two_choices(fuzz):
    source = """
    def ArgMax(x, axis=0, keepdims=1, select_last_index=0):
        need(x.dtype == np.float32 and np.isfinite(x).all() and not select_last_index)
        if x.ndim > 1 and not keepdims:
            os.kill(os.getpid(), signal.SIGSEGV)
        return x.argmax(axis, keepdims=bool(keepdims))
    """
    ran, (fault,), _ = fuzz(source, "ArgMax", "--cases", 500)
    summary = ran.report["summary"]
    assert fault["status"] == "crash" and sum(summary.values()) == 500 and summary["pass"] > 250 > 30 > summary["crash"]


def test_a_function_that_cannot_see_scales_is_not_blamed_for_them(fuzz):
    ran, _, _ = fuzz("    def Relu(x):\n        return np.where(x < 0, np.zeros_like(x), x)\n", "Relu", "--cases", 80)
    assert ran.code == 0


def test_strided_views_are_fuzzed(fuzz):
    source = """
    def Neg(x):
        need(x.dtype == np.float32)
        return -np.ravel(x, "K").reshape(x.shape)
    """
    _, faults, _ = fuzz(source, "Neg", "--cases", 60, again=("--vary", "strides"))
    assert [fault["findings"][0]["kind"] for fault in faults] == ["strides"]


def test_dtype_and_attr_hold_the_search_and_the_shrinking(fuzz):
    source = "    def LeakyRelu(x, alpha=0.01):\n        return x + 1\n"
    _, _, (case,) = fuzz(source, "LeakyRelu", "Not", "--cases", 30, "--dtype", "float16", "--attr", "alpha=0.375")
    assert (case.inputs["input_0"].dtype.name, case.graph.nodes[0].attrs) == ("float16", {"alpha": 0.375})
    assert fuzz(source, "Not", "--dtype", "float16")[0].code == 3
    assert fuzz(source, "LeakyRelu", "--attr", "alhpa=1")[0].code == 2


def test_a_profile_sets_the_bounds(fuzz, write):
    source = """
    def Neg(x):
        need(x.dtype == np.float32 and (np.abs(x) < 9).all())
        return x * np.float32(-0.99)
    """
    profile = write("vxcheck: 1\nrules: [{ops: [Neg], tolerance: {abs: 1.0e-30, rel: 0.02}}]", "loose.yaml")
    ran, _, _ = fuzz(source, "Neg", "--cases", 30, "--profile", profile)
    assert ran.code == 0 and "loose" in str(ran.report["profiles"])
    assert fuzz(source, "Neg", "--cases", 30, "--shrink-seconds", 0)[0].code == 1


@pytest.mark.parametrize("golden", ["None", "x.astype(complex)"])
def test_a_case_for_which_the_other_engine_gave_nothing_is_no_pass(golden, fuzz, write):
    other = write(f"def Neg(x):\n    return -x if x.ndim < 2 else {golden}\n", "other.py")
    source = "    def Neg(x):\n        return -x\n"
    ran, faults, _ = fuzz(source, "Neg", "--cases", 20, "--dtype", "float32", again=("--against", f"python:{other}"))
    assert ran.code == 1 and {fault["status"] for fault in faults} == {"error"}
