"""From what an engine did to a status, and from statuses to the exit code."""

import pytest

from vxcheck.engines.base import Crashed, Failed, Faulty
from vxcheck.errors import InputError, Rejected, Unsupported
from vxcheck.runner.check import expect_failure, record_error
from vxcheck.runner.known import KnownFailure, KnownFailures
from vxcheck.spec.load import load
from vxcheck.verdict.result import STATUSES, Finding, Report, Result, exit_code

ADD = "op: Add\ninputs: [[1, 2], [10, 20]]\n"
CODES = {
    "pass": 0, "xfail": 0, "fail": 1, "crash": 1, "timeout": 1, "error": 1, "xpass": 1,
    "unsupported": 3, "skip": 3, "unchecked": 3,
}  # fmt: skip


def result(status, *kinds, engine="e", id="case", op="Add"):
    return Result(id, op, engine, status, findings=[Finding(kind, "") for kind in kinds])


@pytest.mark.parametrize("status", CODES)
def test_the_exit_code_of_each_status_alone_and_beside_others(status):
    code, one = CODES[status], result(status)
    assert exit_code([one]) == code
    assert exit_code([one, result("pass")]) == exit_code([result("pass"), one]) == (0 if code == 3 else code)
    assert exit_code([one, result("pass", engine="other")]) == code
    assert exit_code([result("error", "tail", "invalid"), one]) == exit_code([one, result("error", "invalid")]) == 2
    assert Report([one]).summary == {status: 1}


def test_a_run_passes_only_if_every_engine_checked_something():
    good, one, two = [result("pass")], {"e": "1"}, {"e": "1", "idle": "1"}
    for report, code, trouble in [
        (Report(good, one), 0, ""),
        (Report([result("fail")], one), 1, ""),
        (Report(), 3, "nothing was checked"),
        (Report([], one), 3, "nothing was checked"),
        (Report(good, two), 3, "nothing was checked on some engine"),
        (Report(good, one, errors=["a", "b"]), 2, "a\nb"),
        (Report(good, one, interrupted=True), 130, "interrupted"),
    ]:
        assert (report.exit_code, report.trouble, report.passed, bool(report)) == (code, trouble, not code, not code)


def test_an_inconclusive_case_keeps_a_run_from_passing():
    assert exit_code([result("pass"), result("inconclusive")]) == 3
    assert exit_code([result("fail"), result("inconclusive")]) == 1


def test_results_are_counted_and_grouped():
    results = [result(status, op=op) for op in ("Sub", "Add") for status in STATUSES]
    assert list(Report(results).summary.items()) == [(status, 2) for status in STATUSES]
    assert set(STATUSES) == {*CODES, "inconclusive"}
    assert list(Report(results).by_op().items()) == [("Add", {"e": results[11:]}), ("Sub", {"e": results[:11]})]


@pytest.mark.parametrize("status", CODES)
def test_xfail_covers_only_failures(status):
    expected = {"pass": "xpass", "fail": "xfail"}.get(status, status)
    assert expect_failure(result(status), "why").status == expected
    assert expect_failure(result(status), None).status == status


@pytest.mark.parametrize(
    ("error", "golden", "status", "kinds", "reason", "log"),
    [
        (Unsupported("no"), "any", "unsupported", [], "no", ""),
        (Unsupported("no"), "rejected", "unsupported", [], "no", ""),
        (Rejected("no"), "any", "fail", ["rejected"], "", ""),
        (Rejected("no"), "rejected", "pass", [], "no", ""),
        (Faulty([("overrun", "by 4")], log="said"), "rejected", "fail", ["overrun"], "", "said"),
        (Crashed("SIGSEGV", "said"), "rejected", "crash", [], "SIGSEGV", "said"),
        (Failed("code 7", "said"), "rejected", "error", [], "code 7", "said"),
        (InputError("typo"), "rejected", "error", ["invalid"], "", ""),
        (MemoryError(), "any", "error", [], "out of memory; make the case smaller, or lower -j", ""),
        (ValueError("odd"), "rejected", "error", [], "ValueError: odd", "ValueError: odd\n"),
    ],
)
def test_the_status_of_each_exception(write, error, golden, status, kinds, reason, log):
    (case,) = load([write(f"{ADD}golden: {golden}")])
    record_error(got := result("skip"), error, case)
    assert (got.status, [each.kind for each in got.findings], got.reason, got.log) == (status, kinds, reason, log)


@pytest.mark.parametrize(
    ("expect", "status", "kinds", "becomes"),
    [
        ("fail", "fail", [], "xfail"),
        ("crash", "crash", [], "xfail"),
        ("timeout", "timeout", [], "xfail"),
        ("tail", "fail", ["layout", "tail"], "xfail"),
        ("tail", "fail", ["layout"], "fail"),
        ("tail", "crash", ["tail"], "crash"),
        ("fail", "crash", [], "crash"),
        ("crash", "fail", [], "fail"),
        ("fail", "pass", [], "xpass"),
        ("pass", "pass", [], "xpass"),
        ("invalid", "error", ["invalid"], "error"),
        ("skip", "skip", [], "skip"),
    ],
)
def test_a_known_failure_covers_only_its_own_kind(write, expect, status, kinds, becomes):
    known = KnownFailures(str(write(f"e: [{{cases: case, expect: {expect}, reason: why}}]", "known.yaml")))
    got = known.apply(result(status, *kinds))
    assert got.status == becomes
    assert ("passes now" in got.reason) == (becomes == "xpass")
    assert (f"expects '{expect}' instead" in got.reason) == (becomes in ("fail", "crash"))
    for other in (result(status, *kinds, engine="other"), result(status, *kinds, id="case2")):
        assert (known.apply(other).status, other.reason) == (status, "")


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        ("ab", ["ab"], ["abc", "a"]),
        ("ab*ba", ["abba", "ab-ba"], ["aba", "xabba", "abbax"]),
        ("*b*b*c", ["bbc", "abxbxc"], ["bc", "abc", "c"]),
        ("a*xy*y", ["axyy"], ["axy", "ay"]),
    ],
)
def test_a_pattern_matches_whole_ids(pattern, matching, others):
    assert list(filter(KnownFailure("*", pattern, "fail", "").matches, matching + others)) == matching
