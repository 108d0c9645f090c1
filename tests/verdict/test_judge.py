"""Which golden an output is held against, what is left out, and who gets the blame."""

import numpy as np
import pytest

from vxcheck.errors import InputError
from vxcheck.ir.profile import Clause, Profile
from vxcheck.ir.value import Bound, Value
from vxcheck.runner.check import Ran, conclude
from vxcheck.runner.excuse import expect_failure
from vxcheck.spec.frozen import Digest, FrozenOutputs
from vxcheck.spec.load import load
from vxcheck.spec.tolerance import EXACT, parse
from vxcheck.tensor.dtypes import FLOAT16, named
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict import trial as trials
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.judge import unwritten_findings, where_it_counts
from vxcheck.verdict.result import Finding, Result
from vxcheck.verdict.trial import prepare, targets, with_profile

ADD = "op: Add\ninputs: [[1, 2], [10, 20]]\n"
INTEGERS = "op: Add\ninputs: [{dtype: int32, data: [1, 2]}, {dtype: int32, data: [10, 20]}]\n"
SQRT = "op: Sqrt\ninputs: [[2.25, 9]]\n"
SQUARE = "op: Identity\ninputs: [[[1, 2], [3, 4]]]\n"
TOP = "op: TopK\ninputs: [[1, 3, 2], [2]]\n"
BOX = "op: openvx.Box3x3\nattrs: {border: undefined}\ninputs: [{dtype: uint8, shape: [3, 4], fill: 9}]\n"
UNPOOL = """op: timvx.MaxUnpool2d
attrs: {ksize: [2, 2], stride: [2, 2]}
inputs: [{shape: [1, 1, 1, 1], data: [5]}, {dtype: uint8, shape: [1, 1, 1, 1], data: [0]}]
"""
NEGATED = """graph: [{op: Neg, inputs: [x], outputs: [t]}, {op: Neg, inputs: [t], outputs: [y]}]
inputs: {x: [1, 2]}
golden: {y: reference}
"""
CUSTOM = "op: custom.Op\ninputs: [[1, 2]]\n"
ULP = 2.0**-23
"""Of 1.5."""
NAN, INF, MAX = np.nan, np.inf, np.finfo(float).max


def arrays(outputs):
    return [np.float32(each) if isinstance(each, list) else each for each in outputs]


@pytest.fixture
def prepared(write):
    return lambda spec, **options: trials.prepare(load([write(spec)])[0], **options)


@pytest.fixture
def verdict(prepared):
    """The result of a case for given outputs; lists are float32."""

    def judged(spec, *outputs, against=None, digest=None, explain=True, faults=(), **ran):
        trial, result = prepared(spec), Result("case", "op", "engine", "error")
        oracle = against and trials.Oracle("other", lambda _: arrays(against))
        wanted = trials.targets(trial, oracle, digest and {trial.graph.outputs[0]: digest})
        conclude(result, trial, wanted, Ran(arrays(outputs), list(faults), **ran), explain)
        return result

    return judged


def kinds(result):
    return [finding.kind for finding in result.findings]


def boxed(inside=9, border=0):
    return np.pad(np.full((1, 2), inside, np.uint8), 1, constant_values=border)


@pytest.mark.parametrize(
    ("outputs", "problem"),
    [
        ([], "the output is missing"),
        ([None], "the output is missing"),
        ([[11, 22], [0]], "got 2 outputs, want 1"),
        ([np.complex64([11, 22])], "dtype is complex64, want float32"),
        ([np.float64([11, 22])], "dtype float64, expected float32"),
        ([[[11, 22]]], "shape [1, 2], expected [2]"),
    ],
)
@pytest.mark.parametrize("rest", ["golden: [11, 22]", "golden: [11, 22]\ntolerance: {abs: 9}", "golden: any"])
def test_an_output_that_is_absent_extra_or_of_another_type_fails(verdict, rest, outputs, problem):
    result = verdict(ADD + rest, *outputs)
    assert (result.status, result.outputs[-1].problem) == ("fail", problem)
    assert not {"golden", "tolerance"} & set(kinds(result))


def test_every_output_counts_and_only_the_first_failure_is_explained(verdict):
    spec, indices = TOP + "golden: reference", np.int64([1, 2])
    assert verdict(spec, [3, 2], indices).status == "pass"
    assert verdict(spec, [3, 2], indices + 1).status == verdict(spec, [3, 9], indices).status == "fail"
    assert [bool(stats.picture) for stats in verdict(spec, [NAN, 2], indices + 1).outputs] == [True, False]
    assert kinds(verdict(spec)) == ["missing", "missing"]
    assert verdict(spec, None, indices + 1).outputs[1].picture is None
    assert verdict(TOP + "golden: [[3, 2], null]", [3, 2]).status == "pass"


def test_a_fault_fails_right_values_and_takes_the_place_of_a_diagnosis(verdict):
    spec, fault = ADD + "golden: [11, 22]", Finding("overrun", "")
    result = verdict(spec, [11, 22], faults=[fault], lowered=True, log="said")
    assert (result.status, result.findings, result.lowered, result.log) == ("fail", [fault], True, "said")
    assert verdict(spec, [NAN, 22], faults=[fault]).outputs[0].picture is None
    assert kinds(verdict(spec, [NAN, 22])) == ["nonfinite"]
    assert kinds(verdict(spec, [NAN, 22], explain=False)) == []


def test_a_case_that_must_be_refused_fails_if_it_runs(verdict):
    invalid = verdict("op: Add\ninputs: [[1, 2], [1, 2, 3]]\ngolden: rejected", [0, 0])
    assert invalid.status == "fail" and "must refuse (" in invalid.findings[0].text
    assert verdict(CUSTOM + "golden: rejected", [0]).findings[0].text.endswith("must refuse")
    assert kinds(verdict(CUSTOM + "golden: rejected", [0], faults=[Finding("overrun", "")])) == ["overrun"]


def test_a_pass_keeps_one_worst_element_and_a_failure_all(verdict):
    spec = ADD + "golden: [11, 22]\ntolerance: "
    result = verdict(spec + "{outliers: {fraction: 1, abs: 9}}", [12, 23])
    assert (result.status, len(result.outputs[0].worst), result.outputs[0].picture) == ("pass", 1, None)
    assert len(verdict(spec + "exact", [12, 23], explain=False).outputs[0].worst) == 2


def test_the_order_is_free_only_where_the_op_says_so(verdict):
    unsorted, swapped = TOP + "attrs: {sorted: 0}\ngolden: reference", ([2, 3], np.int64([2, 1]))
    assert verdict(unsorted, *swapped).status == "pass"
    assert verdict(TOP + "golden: reference", *swapped).status == "fail"
    for outputs in [([2, 3], np.int64([1, 2])), ([2, 3], None), ([2, 3], np.int64([2])), (*swapped, [0])]:
        result = verdict(unsorted, *outputs, explain=False)
        assert result.status == "fail" and result.outputs[0].compared == 2
    longer = verdict(unsorted, [2, 3, 1], np.int64([2, 1, 0]), explain=False)
    assert longer.outputs[0].problem == "shape [3], expected [2]"
    typed = TOP + "attrs: {sorted: 0}\ntolerance: exact\ngolden: [[1, 2, 3], [0, 2, 1]]"
    assert verdict(typed, [1, 2, 3], np.int64([0, 2, 1])).status == "pass"


def test_a_graphs_outputs_are_not_reordered_as_its_first_nodes(verdict):
    top = "{op: TopK, attrs: {sorted: 0}, inputs: [x, k], outputs: [v, i]}"
    inputs = "inputs: {x: [3, 1, 2], k: {dtype: int64, data: [3]}}\n"
    assert verdict(f"{inputs}graph: [{top}]\ngolden: {{i: [0, 2, 1]}}", np.int64([0, 2, 1])).status == "pass"


@pytest.mark.parametrize(
    ("spec", "output", "status"),
    [
        (SQRT + "golden: [1.5, 3]", [1.5 + ULP, 3], "pass"),
        (SQRT + "golden: [1.5, 3]", [1.5 + 2 * ULP, 3], "fail"),
        (SQRT + "golden: reference", [1.5 - ULP, 3], "pass"),
        (SQRT + "golden: reference", [1.5 - 2 * ULP, 3], "fail"),
        (SQRT + "golden: reference\ntolerance: exact", [1.5 + ULP, 3], "fail"),
        (SQRT + "golden: reference\ntolerance: {ulp: 3}", [1.5 + 3 * ULP, 3], "pass"),
        # The bound lies around the reference, not around the golden.
        (SQRT + f"golden: [{1.5 + ULP}, 3]", [1.5 - ULP, 3], "pass"),
        (SQRT + f"golden: [{1.5 + ULP}, 3]", [1.5 + 2 * ULP, 3], "fail"),
        # Data movement is exact; only a custom op gets the default of `diff`.
        ("op: Identity\ninputs: [[1.5]]\ngolden: [1.5]", [1.5 + ULP], "fail"),
        (CUSTOM + "golden: [1.5]", [1.5 + 4 * ULP], "pass"),
        (CUSTOM + "golden: [1.5]", [1.5 + 5 * ULP], "fail"),
        (BOX + "golden: reference", boxed(), "pass"),
        (BOX + "golden: reference", boxed(inside=20), "fail"),
        (BOX + "golden: {dtype: uint8, shape: [3, 4], fill: 9}\ntolerance: exact", boxed(), "pass"),
        (BOX + "golden: {dtype: uint8, shape: [4, 3], fill: 9}\ntolerance: exact", boxed().T, "fail"),
        (BOX + "golden: {shape: [4, 3], data: any}", boxed().T, "pass"),
        (BOX + "golden: reference\nmargin: [0, 0, 2, 0]", boxed() * np.uint8([1, 0, 1, 1]), "pass"),
        (BOX + "golden: reference\nmargin: [0, 0, 0, 2]", boxed() * np.uint8([1, 0, 1, 1]), "fail"),
        (BOX + "golden: {dtype: int8, shape: [3, 4], fill: 9}\ntolerance: exact", boxed().view("i1"), "fail"),
        (UNPOOL + "golden: {shape: [1, 1, 1, 1], data: reference}", [[[[5]]]], "pass"),
        (UNPOOL + "golden: reference", [[[[5, 0], [0, 0]]]], "pass"),
        (CUSTOM + "golden: any", [0, 0], "pass"),
        (ADD + "golden: {dtype: int8, data: any}", np.int8([0, 0]), "pass"),
    ],
)
def test_what_an_output_is_held_against(verdict, spec, output, status):
    assert verdict(spec, output, explain=False).status == status


@pytest.mark.parametrize("margin", [(1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1), (0, 5, 0, 0), (0, 0, 0, 6)])
def test_each_side_of_a_margin(margin):
    top, bottom, left, right = margin
    inside = [[top <= row < 4 - bottom and left <= column < 5 - right for column in range(5)] for row in range(4)]
    assert trials.counted(None, margin, (2, 4, 5)).tolist() == inside
    with pytest.raises(InputError, match="two axes"):
        trials.counted(None, margin, (5,))


@pytest.mark.parametrize(
    ("rest", "output", "found", "text", "mismatched"),
    [
        ("golden: [11, 23]", [11, 22], ["golden"], "suspect: at [1] it has 23, outside", 1),
        ("golden: [11, 23]", [11, 23], ["golden"], "the golden's values, and the reference does not: at [1]", 1),
        ("golden: [11, 23]", [NAN, 22], ["nonfinite", "golden"], "contradicts the golden too", 1),
        ("golden: [11, 22, 0]", [11, 22], ["golden"], "it is float32 [3], and the reference gives float32 [2]", 0),
        ("golden: {dtype: int32, data: [11, 22]}", [11, 22], ["golden"], "it is int32 [2]", 0),
        ("golden: [11, 23]\ntolerance: exact", [11, 22], ["golden"], "the reference sides with the engine", 1),
        ("golden: [11, 22, 0]\ntolerance: exact", [11, 22], ["golden"], "the reference sides with the engine", 0),
        ("golden: [11, 22]\ntolerance: exact", [NAN, 22], ["nonfinite"], "", 1),
    ],
)
def test_who_is_blamed(verdict, rest, output, found, text, mismatched):
    result = verdict(ADD + rest, output)
    assert (result.status, kinds(result)[-len(found) :], result.outputs[0].mismatched) == ("fail", found, mismatched)
    assert text in result.findings[-1].text and bool(result.outputs[0].picture) == bool(mismatched)


def test_a_contradicted_golden_fails_unexplained_too_and_lists_only_its_wrong_elements(verdict):
    assert kinds(verdict(ADD + "golden: [11, 23]", [NAN, 22], explain=False)) == ["golden"]
    result = verdict(SQRT + "golden: [1.5, 4]", [1.5 + ULP, 3])
    assert [each.index for each in result.outputs[0].worst] == [[1]]
    result = verdict(SQUARE + "golden: {data: [[9, 2], [3, 5]]}\nmargin: [1, 0, 0, 0]", [[1, 2], [3, 4]])
    assert (result.status, result.outputs[0].mismatched) == ("fail", 1)
    result = verdict(SQUARE + "golden: {data: [[1, 2, 3]]}\nmargin: [1, 0, 0, 0]", [[1, 2], [3, 4]])
    assert (result.status, kinds(result)) == ("fail", ["golden"])
    assert result.outputs[0].problem == "shape [2, 2], expected [1, 3]"


def test_a_tolerance_is_blamed_where_auto_would_pass(verdict):
    near = [1.5 + ULP, 3]
    assert kinds(verdict(SQRT + "golden: [1.5, 3]\ntolerance: exact", near)) == ["tolerance"]
    assert kinds(verdict(SQRT + "golden: reference\ntolerance: {sqnr_db: 200}", near)) == ["tolerance"]
    assert kinds(verdict(SQRT + "golden: [1.5, 3.5]\ntolerance: {sqnr_db: 200}", near)) == ["golden"]
    for unblamed in (
        verdict(SQRT + "golden: [1.5, 3]\ntolerance: bitwise", near),
        verdict(SQRT + "golden: reference\ntolerance: exact", near, against=[[1.5, 3]]),
        verdict(CUSTOM + "golden: [1.5, 3]\ntolerance: exact", near),
    ):
        assert unblamed.status == "fail" and "auto would pass" not in str(unblamed.findings)
    # A golden that is off only where the output passes is not the cause.
    spec = f"op: Sqrt\ninputs: [[2.25, 0]]\ngolden: [1.5, {ULP / 4}]\ntolerance: {{abs: {ULP / 2}}}"
    assert kinds(verdict(spec, [1.5 + ULP, 0])) == ["tolerance"]
    spec = SQUARE + "golden: {data: [[9, 9], [3, 5]]}\nmargin: [1, 0, 0, 0]\ntolerance: exact"
    assert kinds(verdict(spec, [[0, 0], [3, 4]])) == ["golden"]
    spec = SQUARE + "golden: {dtype: int8, data: [[1, 2], [3, 4]]}\ntolerance: exact"
    assert kinds(verdict(spec, [[1, 2], [3, 4]])) == ["golden"]
    spec = SQUARE + "golden: {shape: [3, 3], fill: 1}\nmargin: 1\ntolerance: exact"
    assert kinds(verdict(spec, [[1, 2], [3, 4]])) == ["golden"]


def test_of_all_causes_only_a_rounding_rule_is_named_beside_the_tolerance(verdict, monkeypatch):
    tensor = "{dtype: int8, quant: {scale: %s}, data: %s}"
    spec = f"op: Identity\ninputs: [{tensor % (1, [1, 5, -1, -5, 3])}]\ngolden: {tensor % (2, 'reference')}"
    assert kinds(verdict(spec + "\ntolerance: exact", np.int8([1, 3, -1, -3, 2]))) == ["rounding", "tolerance"]
    monkeypatch.setattr("vxcheck.verdict.diagnose.explain", lambda *_: [Finding("scale", "by chance")])
    assert kinds(verdict(spec + "\ntolerance: exact", np.int8([1, 3, -1, -3, 2]))) == ["tolerance"]


def test_only_a_typed_golden_may_be_right_about_decimals(verdict, tmp_path):
    spec, difference = "op: Sub\ninputs: [[1.3, 2], [1.2, 1]]\ngolden: ", np.float32([1.3, 2]) - np.float32([1.2, 1])
    assert verdict(spec + "[0.1, 1]", difference).status == "pass"
    assert verdict(spec + "[0.1, 1]", [0.1, 1], explain=False).status == "fail"
    assert verdict(spec + "[0.1, 2]", difference).status == "fail"
    assert verdict(spec + f"[{difference[0]:.9g}, 1]", difference).status == "pass"
    np.save(tmp_path / "g.npy", np.float32([0.1, 1]))
    assert verdict(spec + "{file: ../g.npy}", difference).status == "fail"
    # Each element may be right in either way.
    both = "op: Sub\ninputs: [[1.3, 1.3], [1.2, 1.2]]\ngolden: " + f"[0.1, {difference[0]:.9g}]"
    assert verdict(both, difference[[0, 0]]).status == "pass"
    # Here the decimals would give one element less.
    assert verdict("op: Range\ninputs: [0, 0.3, 0.1]\ngolden: [0, 0.1, 0.2, 9]", [0, 0.1, 0.2, 0.3]).status == "fail"
    gather = "op: Gather\ninputs: [[1.3, 1.2], [1]]\ngolden: "
    assert [verdict(gather + golden, [1.2]).status for golden in ("[1.2]", "[1.3]")] == ["pass", "fail"]
    graph = "graph: [{op: Sub, inputs: [a, b], outputs: [d]}, {op: Gather, inputs: [d, i], outputs: [y]}]\n"
    indexed = graph + "inputs: {a: [1.3], b: [1.2], i: {dtype: int64, data: [0]}}\ngolden: {y: [0.1]}"
    assert verdict(indexed, difference[:1]).status == "pass"
    # An integer golden gets no such benefit: this float32 prints as 123456790.
    graph = "graph: [{op: Cast, attrs: {to: int32}, inputs: [a], outputs: [y]}]\ninputs: {a: [123456792]}\n"
    assert verdict(graph + "golden: {y: {dtype: int32, data: [123456790]}}", np.int32([123456792])).status == "fail"
    narrow = "op: Sub\ninputs: [{dtype: bfloat16, data: [1.5]}, {dtype: bfloat16, data: [1]}]\ngolden: [1]"
    assert verdict(narrow, named("bfloat16").store(np.array([0.5]))).status == "fail"
    with_integers = "op: Pow\ninputs: [[1.1], {dtype: int32, data: [40]}]\ngolden: [45.259255568]"
    assert verdict(with_integers, np.float32(np.float32([1.1]).astype(float) ** 40)).status == "pass"


@pytest.mark.parametrize(
    ("spec", "other", "output", "status"),
    [
        # Where the other engine is right, the reference's bound holds.
        (SQRT, [1.5 + ULP, 3], [1.5 - ULP, 3], "pass"),
        (SQRT, [1.5 + ULP, 3], [1.5 + 2 * ULP, 3], "fail"),
        # Elsewhere, as wide a bound around its value.
        (SQRT, [1.75, 3], [1.75 + ULP, 3], "pass"),
        (SQRT, [1.75, 3], [1.75 - ULP, 3], "pass"),
        (SQRT, [1.75, 3], [1.75 + 2 * ULP, 3], "fail"),
        (SQRT, [1.75, 3], [1.5, 3], "fail"),
        (SQRT, [NAN, 3], [NAN, 3], "pass"),
        (SQRT, [NAN, 3], [1.5, 3], "fail"),
        (SQRT, [INF, 3], [1.5, 3], "fail"),
        (SQRT.replace("[2.25, 9]", "{dtype: float64, data: [4]}"), np.float64([INF]), np.float64([MAX]), "fail"),
        (SQRT, [1.5], [1.5], "pass"),
        (SQRT, [1.5], [1.5 + ULP], "fail"),
        ("op: Sqrt\ninputs: [[inf]]\n", [2], [INF], "fail"),
        ("op: Identity\ninputs: [[1.5]]\n", [1.5], [1.5 + ULP], "fail"),
        (INTEGERS, np.int32([11, 23]), np.int32([11, 22]), "fail"),
        (BOX, boxed(inside=20), boxed(inside=21), "fail"),
        (BOX, boxed(inside=20).T, boxed(inside=20, border=1).T, "fail"),
        (SQRT.replace("2.25", "-1"), [2, 3], [NAN, 3], "fail"),
        (BOX, boxed(inside=20), boxed(inside=20, border=1), "pass"),
        (BOX, boxed(inside=20), boxed(inside=9), "fail"),
        (CUSTOM, [1.5], [1.5 + ULP], "pass"),
    ],
)
def test_against_another_engine(verdict, spec, other, output, status):
    result = verdict(spec + "golden: reference", output, against=[other], explain=False)
    assert (result.status, result.outputs[0].source) == (status, "other")


def test_the_other_engine_gives_only_the_reference_goldens(verdict):
    result = verdict(TOP + "golden: [[3, 2], reference]", [3, 2], np.int64([0, 0]), against=[[0, 0], np.int64([0, 0])])
    assert (result.status, [stats.source for stats in result.outputs]) == ("pass", ["typed", "other"])


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        (CUSTOM + "golden: reference", {}, "give a typed or frozen golden"),
        (ADD + "golden: {dtype: int8, data: reference}", {}, "the reference gives float32 \\[2\\], not"),
        (ADD + "golden: {shape: [3], data: reference}", {"against": [[1, 2]]}, "golden has float32 \\[2\\], not"),
        (ADD + "golden: reference", {"against": [None]}, "other gave no output"),
        (ADD + "golden: reference", {"against": [np.complex64([1, 2])]}, "no tensor type"),
        (ADD + "golden: frozen", {"digest": Digest.of(np.float32([0, 0]), None, False)}, "contradicts the frozen"),
        (ADD + "golden: frozen", {"against": [[11, 22]]}, "is missing from"),
        (NEGATED + "types: {t: {dtype: float32, shape: [3]}}", {}, "fix its entry in types"),
        ("op: Add\ninputs: [[1, 2], [1, 2, 3]]\ngolden: any", {}, "write golden: rejected"),
    ],
)
def test_a_golden_that_cannot_be_had_is_an_error(verdict, spec, options, message):
    with pytest.raises(InputError, match=message):
        verdict(spec, [11, 22], **options)


@pytest.mark.parametrize("spec", [SQUARE + "tolerance: exact\n", CUSTOM])
def test_a_digest_stands_for_the_counted_values(verdict, spec):
    frozen, lower = np.float32([[5, 6], [7, 8]]), np.array([[False], [True]])
    for margin, mask, compared in [("0", None, 4), ("[1, 0, 0, 0]", lower, 2)]:
        whole, digest = f"{spec}golden: frozen\nmargin: {margin}", Digest.of(frozen, mask, False)
        (stats,) = verdict(whole, frozen, digest=digest).outputs
        assert (stats.passed, stats.source, stats.compared, stats.left_out) == (True, "frozen", compared, 4 - compared)
        assert verdict(whole, [[0, 6], [7, 8]], digest=digest).status == ("fail" if mask is None else "pass")
        assert verdict(whole, [[5, 6], [7, 0]], digest=digest).status == "fail"
        assert verdict(whole, [5, 6, 7, 8], digest=digest).outputs[0].problem == "shape [4], expected [2, 2]"


def test_a_digest_of_the_references_values_names_elements_and_one_of_others_does_not(verdict):
    spec, inside = BOX + "golden: frozen\ntolerance: exact", boxed() > 0
    own, other = (Digest.of(boxed(inside=value), inside, False) for value in (9, 20))
    assert verdict(spec, boxed(inside=20), digest=own, explain=False).outputs[0].mismatched == 2
    assert verdict(spec, boxed(inside=20, border=1), digest=other).status == "pass"
    assert verdict(spec, boxed().T, digest=Digest.of(boxed().T, None, False)).outputs[0].compared == 12


def test_unwritten_elements_fail_only_where_they_count(verdict, prepared):
    spec, inside = BOX + "golden: reference", boxed() > 0
    assert verdict(spec, boxed(), unwritten={"output_0": ~inside}).status == "pass"
    result = verdict(spec, boxed(), unwritten={"output_0": np.ones((3, 4), bool)})
    assert result.status == "fail" and "2 of 12 elements of output_0, the first at [1, 1]" in result.findings[0].text
    assert where_it_counts(prepared(spec), "output_0", np.ones(5, bool)).startswith("5 of 5")
    assert where_it_counts(prepared(spec + "\nmargin: [0, 0, 2, 0]"), "output_0", inside).startswith("1 of 12")
    assert where_it_counts(prepared(TOP + "golden: [[3, 2], null]"), "output_1", np.ones(2, bool)) == ""
    graph = "graph: [{op: custom.Op, inputs: [x], outputs: [t]}, {op: Neg, inputs: [t], outputs: [y]}]"
    assert where_it_counts(prepared(graph + "\ninputs: {x: [1]}\ngolden: {y: [1]}"), "t", np.ones(1, bool))


@pytest.mark.parametrize(
    ("golden", "options", "bounded"),
    [
        ("[reference, any]", {}, True),
        ("[reference, any]", {"bounds": False}, False),
        ("[any, any]", {}, False),
        ("reference\ntolerance: exact", {}, False),
    ],
)
def test_bounds_are_derived_only_when_they_are_used(prepared, golden, options, bounded):
    spec = f"op: LayerNormalization\ninputs: [[1, 2], [1, 1]]\ngolden: {golden}"
    assert (prepared(spec, **options).reference.outputs[0].bound is not None) is bounded


def test_constants_and_a_tolerance_from_the_command_line_reach_the_trial(prepared):
    trial = prepared("op: Add\ninputs: [[1], {data: [2], const: true}]\ngolden: [3]")
    assert list(trial.graph.constants) == ["input_1"]
    assert trials.with_tolerance(trial.case, None).goldens["output_0"].tolerance.kind == "auto"
    assert trials.with_tolerance(trial.case, EXACT).goldens["output_0"].tolerance == EXACT


@pytest.mark.parametrize(
    ("rest", "types"),
    [
        ("golden: {y: [1, 2, 3]}", {"t": ("int8", (2,)), "y": ("float32", (3,))}),
        ("golden: {y: {dtype: int16, shape: [5], data: any}}", {"y": ("int16", (5,))}),
        ("golden: {y: {shape: [5], data: any}}", {"y": ("float32", (5,))}),
        ("golden: {y: [1, 2, 3], t: {dtype: int16, data: [1]}}", {"t": ("int16", (1,))}),
        ("golden: {y: any, t: {dtype: int16, data: any}}", {"t": ("int16", (2,))}),
        ("golden: {y: [1, 2, 3]}\ntypes: {y: {dtype: float32, shape: [4]}}", {"y": ("float32", (4,))}),
        ("golden: {y: any}\ntypes: {t: {dtype: int32}}", {"t": ("int32", (2,)), "y": ("float32", (2,))}),
    ],
)
def test_without_a_reference_types_come_from_the_case(prepared, rest, types):
    graph = "graph: [{op: custom.A, inputs: [x], outputs: [t]}, {op: custom.B, inputs: [t], outputs: [y]}]"
    trial = prepared(f"{graph}\ninputs: {{x: {{dtype: int8, data: [1, 2]}}}}\n{rest}")
    assert trial.graph.guessed
    assert {name: trial.graph.types[name][:2] for name in types} == {n: (named(d), s) for n, (d, s) in types.items()}


@pytest.mark.parametrize(
    ("golden", "outputs"),
    [("y*: any", ["y0"]), ("y*: [[1], [2]]", ["y0", "y1"]), ("y0: [1], y2: [1]", ["y0", "y1", "y2"])],
)
def test_without_a_reference_a_run_is_as_long_as_the_case_shows(prepared, golden, outputs):
    trial = prepared(f"graph: [{{op: custom.A, inputs: [x], outputs: [y*]}}]\ninputs: {{x: [1]}}\ngolden: {{{golden}}}")
    assert list(trial.graph.nodes[0].outputs) == outputs


@pytest.mark.parametrize(
    ("golden", "status"),
    [
        ("[[3, 2], reference]", "unchecked"),
        ("[any, any]", "unchecked"),
        ("[[3, 2], any]", "pass"),
        ("[{dtype: float32, data: any}, any]", "pass"),
        ("[{shape: [2], data: any}, any]", "pass"),
    ],
)
def test_the_reference_never_passes_on_its_own_word(check, golden, status):
    assert check(f"{TOP}golden: {golden}")["case"].status == status


def test_a_right_entry_in_types_changes_nothing(verdict):
    assert verdict(NEGATED + "types: {t: {dtype: float32, shape: [2]}}", [1, 2]).status == "pass"


def test_under_auto_a_wrong_output_is_diagnosed_and_the_spec_is_not_blamed(verdict):
    assert not {"golden", "tolerance"} & set(kinds(verdict(ADD + "golden: [11, 22]", [NAN, 22])))


def test_any_values_pass_but_undefined_ones_stay_left_out(prepared):
    (target,) = trials.targets(prepared(BOX + "golden: {shape: [3, 4], data: any}"))
    assert target.expected.counted.tolist() == (boxed() > 0).tolist()
    (target,) = trials.targets(prepared(BOX + "golden: {shape: [4, 3], data: any}"))
    assert target.expected.counted is None


def test_the_other_engine_runs_only_for_reference_goldens_and_never_replaces_frozen_ones(prepared):
    def never(trial):
        raise AssertionError

    assert trials.targets(prepared(ADD + "golden: [11, 22]"), trials.Oracle("other", never))
    trial, other = (
        prepared(TOP + "golden: [reference, frozen]\ntolerance: exact"),
        [np.float32([3, 2]), np.int64([0, 0])],
    )
    indices = {"output_1": Digest.of(np.int64([1, 2]), None, False)}
    wanted = trials.targets(trial, trials.Oracle("other", lambda _: other), indices)
    assert (wanted[1].expected.source, wanted[1].expected.value.data.tolist()) == ("frozen", [1, 2])
    record = FrozenOutputs("case", "engine", "1", {"output_1": np.int64([1, 2])})
    wanted = trials.targets(
        trial._replace(case=trial.case._replace(record=record)), trials.Oracle("other", lambda _: other)
    )
    assert [target.expected.source for target in wanted] == ["other", "frozen"]


@pytest.mark.parametrize(("spec", "dtype"), [(CUSTOM, "int8"), (ADD, "float32")])
def test_the_other_engine_corrects_only_a_guessed_type(prepared, spec, dtype):
    trial = prepared(spec + "golden: reference")
    wanted = trials.targets(trial, trials.Oracle("other", lambda _: [np.int8([1])]))
    assert trials.with_golden_types(trial, wanted).graph.types["output_0"].dtype is named(dtype)


def test_a_bound_that_moves_to_another_engines_value_keeps_no_infinite_end():
    accepted = Bound(np.array([MAX, 0, MAX / 2]), np.array([INF, INF, MAX]))
    reference = Expected(Tensor(np.array([INF, 1, MAX / 2])), accepted=accepted)
    low, high, _ = trials._around(Tensor(np.array([2, -2, 0.0])), reference)
    assert (low.tolist(), high.tolist()) == ([2, -3, 0], [2, -2, MAX / 2])


def test_a_goldens_shape_reaches_the_op_without_replacing_its_type(prepared):
    graph = prepared(UNPOOL + "golden: {shape: [1, 1, 1, 1], dtype: int8, data: reference}").graph
    assert graph.types["output_0"][:2] == (named("int8"), (1, 1, 1, 1))
    split = "{op: Split, attrs: {num_outputs: 2}, inputs: [x], outputs: [p*]}, {op: Neg, inputs: [p0], outputs: [y]}"
    spec = f"graph: [{split}]\ninputs: {{x: [1, 2]}}\ngolden: reference\n"
    trial = prepared(spec + "types: {y: {dtype: int8, quant: {scale: 1}}}")
    assert trial.graph.types["y"].dtype is named("int8")


def test_a_standard_op_after_a_custom_one_gets_the_types_that_the_reference_gives(prepared):
    def types(second, inputs="x: [1, 2, 3]"):
        nodes = f"{{op: custom.A, inputs: [x], outputs: [t*]}}, {second}"
        return prepared(f"graph: [{nodes}]\ninputs: {{{inputs}}}\ngolden: any").graph.types

    assert types("{op: Concat, attrs: {axis: 0}, inputs: [t0, t1], outputs: [y]}")["y"].shape == (6,)
    assert types("{op: Clip, inputs: [t100, null, x], outputs: [y]}")["y"].shape == (3,)
    sized = "x: [1, 2, 3], s: {dtype: int64, data: [3, 1]}"
    assert types("{op: Reshape, inputs: [t0, s], outputs: [y]}", sized)["y"].shape == (3, 1)
    with pytest.raises(InputError, match="no node gives 't1000'"):
        types("{op: Neg, inputs: [t1000], outputs: [y]}")


def test_a_custom_ops_outputs_take_their_types_from_goldens_of_every_form(prepared, tmp_path):
    np.float32([1, 2, 3]).tofile(tmp_path / "g.bin")
    trial = prepared(CUSTOM + "golden: [null, {file: ../g.bin}]")
    assert trials.targets(trial)[0] is None and trial.graph.shape("output_1") == (3,)
    nodes = "{op: custom.A, inputs: [x], outputs: [t0, t1]}, {op: custom.B, inputs: [t*], outputs: [y*]}"
    spec = f"graph: [{nodes}]\ninputs: {{x: [1]}}\n"
    graph = prepared(spec + "golden: {y*: {dtype: int8, data: any}}").graph
    assert (graph.nodes[1].inputs, graph.types["y0"].dtype) == (("t0", "t1"), named("int8"))
    trial = prepared(spec + "golden: {y0: [1, 2]}\ntypes: {y0: {dtype: float32, shape: [4]}}")
    assert trials.targets(trial) and trial.graph.shape("y0") == (4,)


@pytest.mark.parametrize(
    ("ops", "stated", "kinds"),
    [(("Exp",), "auto", "limits"), (("Exp", "Abs"), "auto", "auto"), (("Exp",), "exact", "exact")],
)
def test_a_profiles_tolerance_replaces_auto_only_if_every_op_has_it(write, ops, stated, kinds):
    spec = f"op: Exp\ninputs: [[1, 2]]\ngolden: reference\ntolerance: {stated}"
    case = load([write(spec)])[0]
    first = case.graph.nodes[0]
    if len(ops) > 1:
        nodes = (first._replace(outputs=("t",)), first._replace(op=ops[1], inputs=("t",)))
        case = case._replace(graph=case.graph._replace(nodes=nodes))
    promise = Profile("p", (Clause(("Exp",), (), {"tolerance": parse("rel=0.1")}),))
    assert targets(prepare(with_profile(case, promise)))[0].expected.tolerance.kind == kinds


@pytest.mark.parametrize(("status", "after"), [("error", "error"), ("unsupported", "unsupported"), ("fail", "xfail")])
def test_an_xfail_excuses_only_a_failure(status, after):
    assert expect_failure(Result("id", "Neg", "k", status), "known").status == after


@pytest.mark.parametrize(("store", "ends"), [("nearest", [2, 2]), ("truncate", [1, 1]), ("either", [1, 2])])
def test_the_ends_of_an_interval_are_stored_as_the_profile_says(store, ends):
    # From 1024 on, float16 holds whole numbers only.
    x = np.array(1025.75)
    assert [end - 1024 for end in Value(x, FLOAT16, Bound(x, x), store=store).accepted()[:2]] == ends


def test_an_open_element_may_stay_unwritten(write):
    trial = prepare(load([write("op: Softmax\ninputs: [[[.inf, 1], [1, 2]]]\ngolden: reference")])[0])
    assert not unwritten_findings(trial, {"output_0": np.array([[True, True], [False, False]])})
    (finding,) = unwritten_findings(trial, {"output_0": np.array([[True, False], [False, True]])})
    assert "1 of 4 elements of output_0, the first at [1, 1]" in finding.text
