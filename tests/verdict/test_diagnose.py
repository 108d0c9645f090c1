"""Diagnosis: the planted faults, and what it must not claim."""

import subprocess
import sys

import numpy as np
import pytest

from benchmarks import diagnosis
from vxcheck.spec.tolerance import parse
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict import diagnose
from vxcheck.verdict.compare import compare
from vxcheck.verdict.diagnose import observation, retest
from vxcheck.verdict.expected import Expected


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def findings(got, want, quant=None, **options):
    actual, expected = Tensor(got, quant), Expected(Tensor(want, quant), **options)
    stats = compare(actual, expected)
    assert not stats.passed
    return [(each.kind, each.text) for each in diagnose.from_tensors(actual, expected, stats)]


@pytest.fixture
def causes(check, write):
    def of(spec, kernel, **options):
        kernels = write("import numpy as np\n" + kernel, "kernels.py")
        (result,) = check(spec, f"python:{kernels}", **options).values()
        assert result.status == "fail"
        return [(each.kind, each.text) for each in result.findings]

    return of


@pytest.mark.parametrize("name", diagnosis.SETS)
def test_planted_faults_are_named(name):
    pytest.importorskip("scipy")
    found = diagnosis.outcomes(name)
    assert len(found) > 80
    # Two tensors do not show that a gain per row and an offset per column go together.
    assert {(each.command, each.name) for each in found if not each.right} <= {("diff", "norm_sample_variance")}
    assert not any(each.false_match for each in found)


@pytest.mark.parametrize("seed", range(20))
def test_scattered_errors_have_no_pattern(seed):
    want = normal(2, 5, 9, 11, seed=seed)
    hit = np.random.default_rng(seed + 100).random(want.shape) < 0.03
    assert [kind for kind, _ in findings(want + hit * normal(*want.shape, seed=99), want)] == ["unknown"]


def test_a_border_has_a_depth_for_each_side():
    want = normal(1, 2, 12, 14)
    got = want + normal(*want.shape, seed=1)
    got[..., 2:, :-1] = want[..., 2:, :-1]
    assert findings(got, want)[0] == ("border", "only the border of axes 2 and 3: top 2 deep and right 1 deep")


def test_a_border_is_found_with_channels_last():
    want = normal(1, 10, 12, 3)
    got = normal(*want.shape, seed=1)
    got[:, 1:-1, 1:-1] = want[:, 1:-1, 1:-1]
    assert findings(got, want)[0] == ("border", "only the border of axes 1 and 2: every side, 1 deep")


def test_elements_that_are_left_out_do_not_hide_a_pattern():
    want = normal(9, 19)
    got = want * 2
    got[0] = np.nan
    assert findings(got, want, counted=np.arange(9)[:, None] > 0) == [
        ("scale", "every value is 2 times the expected one")
    ]


def test_a_gain_is_about_the_zero_point_and_survives_saturation():
    want = np.random.default_rng(0).integers(0, 256, 300).astype(np.uint8)
    got = np.clip(np.rint((want - 100.0) * 1.5) + 100, 0, 255).astype(np.uint8)
    found = findings(got, want, Quant((0.1,), (100,)), tolerance=parse("abs=0.15"))
    assert found[0] == ("scale", "every value is 1.5 times the expected one")


def test_an_offset_that_fails_somewhere_is_not_claimed_for_every_value():
    want = normal(500)
    got = want + 1
    got[321] += 0.01
    assert findings(got, want)[0] == ("offset", "roughly, every value is off by +1")


def test_a_nan_is_not_a_rounded_value():
    want = normal(40)
    got = want.astype(np.float16).astype(np.float32)
    got[7] = np.nan
    assert [kind for kind, _ in findings(got, want)] == ["nonfinite"]


def test_an_overflow_is_not_a_rounded_value():
    assert findings(np.full(17, np.inf, np.float32), np.full(17, 3e38, np.float32))[0][0] == "nonfinite"


def test_a_function_that_levels_off_is_not_clamped():
    want = np.tanh(np.linspace(7, 10, 400)).astype(np.float32)
    got = np.where(np.arange(400) % 9 == 8, np.float32(1 + 2**-23), want)
    assert "clamped" not in str(findings(got, want, tolerance=parse("ulp=1")))


def test_integers_that_went_through_a_float():
    want = np.array([5, 2**24 + 1, 7], np.int32)
    assert "went through float32" in findings(want.astype(np.float32).astype(np.int32), want)[0][1]


def test_rounding_noise_alone_suggests_a_tolerance():
    want = normal(300)
    assert findings(want + np.float32(3e-7) * normal(300, seed=1), want)[0][0] == "tolerance"


def test_a_limit_on_the_whole_tensor_is_diagnosed_too():
    want = normal(300)
    assert findings(want * np.float32(1.25), want, tolerance=parse("sqnr_db=40"))[0][0] == "scale"


def test_a_large_pair_is_sampled_and_says_so():
    want = normal(4, 67, 50, 50)
    got = want.copy()
    got[:, 64:] *= want[:, :3]
    kind, text = findings(got, want)[0]
    assert kind == "tail" and "channels 64..66 of 67" in text and "in a sample of" in text


def test_the_sample_finds_a_lone_error():
    want = normal(300, 1000)
    got = want.copy()
    got[123, 456] = np.inf
    assert "the first at [123, 456]" in findings(got, want)[0][1]


@pytest.mark.parametrize("dtype", ["bool", "int64", "uint64", "float16", "float64"])
@pytest.mark.parametrize("shape", [(), (1,), (2, 1, 3), (1,) * 7 + (4,)])
def test_odd_pairs_do_not_stop_it(dtype, shape):
    found = findings(np.ones(shape, dtype), np.zeros(shape, dtype))
    assert found and "diagnosis stopped" not in found[0][1]


def test_an_error_in_diagnosis_is_a_finding(monkeypatch):
    monkeypatch.setattr(diagnose, "patterns", lambda *_: 1 / 0)
    assert findings(normal(4), normal(4, seed=1)) == [
        ("unknown", "not found: diagnosis stopped at ZeroDivisionError: division by zero")
    ]


def test_diff_loads_no_specs_or_ops_for_it():
    code = "import sys, vxcheck.verdict.diagnose; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"yaml", "vxcheck.ir.registry", "vxcheck.verdict.trial"} & set(loaded)


SOFTMAX = "op: Softmax\nattrs: {axis: 0}\ninputs: [{shape: [7, 9], random: normal}]\ngolden: reference\n"
LAST_AXIS = "def Softmax(x, axis):\n    y = np.exp(x) / np.exp(x).sum(-1, keepdims=True)\n"


def test_a_match_needs_every_element(causes):
    assert causes(SOFTMAX, LAST_AXIS + "    return y")[0][1].startswith("matches the reference with axis=0 ignored")
    assert "matches" not in str(causes(SOFTMAX, LAST_AXIS + "    y[3, 4] *= 1.001\n    return y"))


def test_a_match_within_a_stated_tolerance_says_so(causes):
    found = causes(SOFTMAX + "tolerance: {abs: 1e-3}", LAST_AXIS + "    return y.round(3)")
    assert found[0][0] == "attribute" and "within the stated tolerance" in found[0][1]


def test_a_match_on_one_small_value_is_doubted_unless_fresh_inputs_confirm_it(causes, monkeypatch):
    spec = "op: Sub\ninputs: [{dtype: int8, data: [3]}, {dtype: int8, data: [2]}]\ngolden: reference"
    assert causes(spec, "def Sub(a, b): return b - a")[0][1].endswith("swapped (confirmed on fresh inputs)")
    assert "swapped" not in str(causes(spec, "def Sub(a, b): return a - b - 2"))
    monkeypatch.setattr(retest, "MOST_CALLS", 0)
    assert "may be chance" in causes(spec, "def Sub(a, b): return b - a")[0][1]


def test_an_output_of_zeros_is_not_put_down_to_an_attribute(causes):
    spec = "op: ThresholdedRelu\nattrs: {alpha: 0.1}\ninputs: [[0.2, 0.5, 0.05, 0.9, 0.7]]\ngolden: reference"
    assert causes(spec, "def ThresholdedRelu(x, alpha): return 0 * x")[0][0] == "constant"


def test_the_other_reading_of_roi_align_is_named(causes):
    # Each of the two samples in a row lies half way between two pixels.
    spec = """
    op: RoiAlign
    attrs: {mode: max, sampling_ratio: 2}
    inputs: [{shape: [1, 5, 2, 4], random: normal}, [[0, 0, 4, 2]], [0]]
    golden: reference
    """
    kernel = "def RoiAlign(x, *_, **__): return (x[..., ::2] / 2 + x[..., 1::2] / 2).max((2, 3), keepdims=True)"
    assert "the largest interpolated sample" in causes(spec, kernel)[0][1]


def test_the_engine_that_gave_the_golden_may_be_the_suspect(causes, write):
    other = write("def Softmax(x, axis): return x", "other.py")
    kernel = "def Softmax(x, axis): return np.exp(x) / np.exp(x).sum(0)"
    assert causes(SOFTMAX, kernel, against=f"python:{other}")[0][0] == "golden"


def test_the_budget_is_kept_and_told(causes, monkeypatch):
    monkeypatch.setattr(observation, "WORK", 1000)
    (found,) = causes(SOFTMAX, LAST_AXIS + "    return y * (1 + x * x)")
    assert found[0] == "unknown" and "too large to try changes" in found[1]


def test_a_passing_case_is_not_diagnosed(check, write, monkeypatch):
    called = []
    monkeypatch.setattr(diagnose, "explain", lambda *_: called.append(1) or [])
    kernels = write("import numpy as np\ndef Softmax(x, axis): return np.exp(x) / np.exp(x).sum(0)", "kernels.py")
    assert check(SOFTMAX, f"python:{kernels}")["case"].status == "pass" and not called
