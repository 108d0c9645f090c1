"""Below the limits, the cost of reading a spec grows no faster than the spec; past them it is refused."""

import itertools

import pytest

from vxcheck import limits
from vxcheck.errors import InputError
from vxcheck.runner.known import KnownFailure, KnownFailures
from vxcheck.spec.load import load
from vxcheck.verdict.result import Result

HEAD = "op: custom.Op\ngolden: [1]\n"


def numbers(count):
    return str(list(range(count)))


def test_a_list_that_is_swept_or_aliased_is_read_once(write):
    spec = f"{HEAD}x-a: &a {numbers(100)}\nattrs: {{n: $n, table: *a}}\nmatrix: {{n: [1, 2]}}\n"
    first, second = load([write(spec + "inputs: [{dtype: int8, quant: {scale: $n}, data: *a}]")])
    assert first.inputs["input_0"].source is second.inputs["input_0"].source
    assert first.graph.nodes[0].attrs["table"] is second.graph.nodes[0].attrs["table"]


@pytest.mark.parametrize(
    "bomb",
    [
        "x-a: &a {" + ",".join(f"k{i}: 1" for i in range(100)) + "}\nx-b: [" + "{<<: *a}," * 20 + "\n",
        f"x-a: &a {numbers(100)}\n" + f"---\n{HEAD}inputs: [*a]\n" * 20,
        f"x-a: &a {'z' * 6400}\nx-b: [{'*a,' * 20}]\n",
        f"inputs: [[$n, {numbers(600)[1:]}]\nmatrix: {{n: {numbers(9)}}}\n",
    ],
    ids=["merges", "documents", "text", "sweep"],
)
def test_every_kind_of_expansion_counts_towards_the_limit(write, monkeypatch, bomb):
    monkeypatch.setattr(limits, "EXPANDED_VALUES", 1000)
    with pytest.raises(InputError, match="over 1,000 values"):
        load([write(HEAD + bomb)])


def test_excluded_cases_count_towards_the_limit_which_is_one_error(write, monkeypatch):
    monkeypatch.setattr(limits, "CASES", 10)
    spec = HEAD + "attrs: {n: $n}\nmatrix: {n: [1, 2, 3], exclude: [{n: 1}, {n: 2}]}\ncases: [" + "{}, " * 8 + "]"
    with pytest.raises(InputError, match="over 10") as raised:
        load([write(spec)])
    assert len(raised.value.each()) == 1


def test_exclude_matches_by_value(write):
    matrix = "{a: [1, nan], b: [[2], {k: 3}, 2], exclude: [{a: nan, b: [2]}, {b: {k: 3}}, {b: 2, a: 1.0}]}"
    cases = load([write(f"{HEAD}attrs: {{a: $a, b: $b}}\nmatrix: {matrix}")])
    assert [case.name for case in cases] == ["case[a=1,b=2]", "case[a=nan,b=2]"]
    assert [case.graph.nodes[0].attrs["b"] for case in cases] == [[2], 2]


def test_an_id_meets_few_of_many_patterns(write, monkeypatch):
    patterns = "".join(f"  - '*::conv[n={n},*'\n" for n in range(1000))
    known = KnownFailures(str(write(f"'*':\n- reason: r\n  cases:\n{patterns}", "known.yaml")))
    tried, matches = [], KnownFailure.matches
    monkeypatch.setattr(KnownFailure, "matches", lambda entry, id: tried.append(entry) or matches(entry, id))
    (entry,) = known.about(Result("a::conv[n=77,k=3]", "Conv", "torch", "fail"))
    assert (entry.pattern, entry.where.line) == ("*::conv[n=77,*", 81) and len(tried) < 20


def test_a_star_stands_for_any_text():
    from fnmatch import fnmatchcase

    def texts(letters):
        return ["".join(each) for length in range(5) for each in itertools.product(letters, repeat=length)]

    for pattern, id in itertools.product(texts("ab*"), texts("ab")):
        assert KnownFailure("*", pattern, "fail", "").matches(id) == fnmatchcase(id, pattern)
