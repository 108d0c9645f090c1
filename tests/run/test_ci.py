"""Known failures, shards, baselines and reruns."""

import json
from collections import Counter

import pytest

from vxcheck.runner.shard import shard_of
from vxcheck.spec.load import load

SWEEP = """
op: custom.Op
attrs: {n: $n}
inputs: [[1, 2]]
golden: [1, 2]
tolerance: {abs: 0.5}
name: s
matrix: {n: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}
"""


@pytest.fixture
def run(cli, write):
    """Run the sweep on a kernel that does something else for some n."""
    write(SWEEP)

    def with_faults(*arguments, **faults):
        lines = "".join(f"    if n == {n[1:]}: {action}\n" for n, action in faults.items())
        write(f"import os\ndef custom_Op(x, n):\n{lines}    return x", "k.py")
        return cli("run", "-e", "python:k.py", *arguments)

    return with_faults


def test_known_failures(run, write):
    known = """
        python:
          - {cases: ["case::s[n=1]", "*[n=2]"], reason: off by one}
          - {cases: "*[n=3]", expect: input_modified, reason: works in place}
          - {cases: "gone::*", reason: old}
        torch:
          - {cases: "*", reason: another engine}
        """
    write(known, "known.yaml")
    faults = {"n1": "return x + 1", "n2": "return x + 1", "n3": "x += 1"}
    ran = run("--known-failures", "known.yaml", **faults)
    assert (ran.code, ran.report["summary"]) == (0, {"pass": 8, "xfail": 3})
    assert "known.yaml:4: the known failure 'gone::*' matches no case" in ran.output
    ran = run("--known-failures", "known.yaml", n1="os.abort()", n3="return x + 1")
    assert [ran.statuses[f"s[n={n}]"] for n in (1, 2, 3)] == ["crash", "xpass", "fail"] and ran.code == 1
    write("python: [{cases: x, reson: y}]", "known.yaml")
    assert "known.yaml:1: unknown key 'reson'" in run("--known-failures", "known.yaml").output


def test_writing_known_failures_keeps_what_the_run_does_not_refute(run, write, tmp_path):
    write("torch: [{cases: a, reason: theirs}]\npython: [{cases: ['*[n=1]', '*[n=5]'], reason: mine}]", "known.yaml")
    faults = {"n1": "return x + 1", "n2": "os.abort()"}
    assert run("--write-known-failures", "known.yaml", **faults).code == 1
    written = (tmp_path / "known.yaml").read_text()
    assert "theirs" in written and "mine" in written and "n=5" not in written
    assert run("--known-failures", "known.yaml", **faults).report["summary"] == {"pass": 9, "xfail": 2}
    assert run("--known-failures", "known.yaml", "--write-known-failures", "known.yaml", **faults).code == 0
    assert (tmp_path / "known.yaml").read_text() == written


def timeless(report):
    return [result | {"seconds": 0} for result in report["results"]]


def test_merged_shards_equal_the_whole_run(run, cli, tmp_path):
    whole = run(n4="return x + 1")
    for index in (1, 2, 3):
        run("--shard", f"{index}/3", "--json", f"{index}.json", n4="return x + 1")
    merged = cli("report", "3.json", "1.json", "2.json")
    assert (merged.code, timeless(merged.report)) == (1, timeless(whole.report))
    missing = cli("report", "1.json", "3.json")
    assert missing.code == 2 and "shard 2/3" in missing.output
    (tmp_path / "copy.json").write_text((tmp_path / "1.json").read_text())
    assert cli("report", "1.json", "2.json", "3.json", "copy.json").code == 2
    cut = json.loads((tmp_path / "2.json").read_text())
    (tmp_path / "2.json").write_text(json.dumps(cut | {"results": cut["results"][1:]}))
    assert "stopped after" in cli("report", "1.json", "2.json", "3.json").output
    assert run("--shard", "0/3").code == 2


def test_shards_are_even_and_stay_put_when_cases_are_added(write):
    cases = load([write(SWEEP)])
    more = load([write(SWEEP, "specs/a.yaml")]) + cases

    def shards(chosen):
        return {chosen[position].id: i for i in (1, 2, 3) for position in shard_of(chosen, f"{i}/3").positions}

    assert sorted(Counter(shards(cases).values()).values()) == [3, 4, 4]
    assert shards(cases).items() <= shards(more).items()


def test_baseline(run, cli):
    run("--json", "old.json", n1="return x + 1", n3="return x + 0.01", n5="return x + 0.01")
    run(
        "--json",
        "new.json",
        n2="return x + 1",
        n3="return x + 0.25",
        n4="raise NotImplementedError",
        n5="return x + 0.011",
    )
    notes = cli("report", "new.json", "--baseline", "old.json").report["notes"]
    assert [note.split(" (")[0] for note in notes[1:]] == [
        "newly failing: case::s[n=2]",
        "newly fixed: case::s[n=1]",
        "error grown: case::s[n=3]",
        "no longer checked: case::s[n=4]",
    ]


def test_last_failed(run):
    run(n1="return x + 1", n2="return x + 1")
    assert run("--last-failed", n2="return x + 1").statuses == {"s[n=1]": "pass", "s[n=2]": "fail"}
    assert run("--last-failed").statuses == {"s[n=2]": "pass"}
    assert run("--last-failed").report["summary"] == {"pass": 11}


def test_unsupported_can_fail_the_run(run):
    assert [run(*option, n1="raise NotImplementedError").code for option in ([], ["--fail-unsupported"])] == [0, 1]
