"""Damaged case folders and reports, odd names and closed streams give a clear answer, never a traceback."""

import copy
import json
import os
import random
import subprocess
import sys

import pytest

from vxcheck.errors import InputError
from vxcheck.exporters import folders, returned
from vxcheck.reports import json as json_report
from vxcheck.reports import junit, markdown, merge
from vxcheck.runner import known
from vxcheck.spec.load import load
from vxcheck.verdict.result import Report, Result

SPEC = """
op: Add
x-type: &type {dtype: int8, quant: {scale: [1, 2], axis: 0}}
inputs: [{<<: *type, data: [1, 2]}, {<<: *type, data: [3, 4]}]
golden: {<<: *type, data: [4, 6]}
"""
PIECES = [None, [], {}, [[]], -1, 0, 2, 1e99, "inf", True, "", "../x", 10**30, [10**12]]


def damaged(document, count):
    """Copies with one value replaced or removed."""

    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            yield node, key
            yield from places(node[key])

    rng = random.Random(0)
    for _ in range(count):
        node, key = rng.choice(list(places(changed := copy.deepcopy(document))))
        node[key] = rng.choice(PIECES)
        if rng.random() < 0.2:
            del node[key]
        yield json.dumps(changed)


def test_a_damaged_case_description_never_passes_a_wrong_output(write, tmp_path):
    folders.export(load([write(SPEC)]), tmp_path / "out")
    place = tmp_path / "out/case/case"
    (place / "output_0.bin").write_bytes(b"\x40\x40")
    for text in damaged(json.loads((place / "case.json").read_text()), 300):
        (place / "case.json").write_text(text)
        (result,) = returned.judge_tree(place)
        assert result.status in ("fail", "xfail") or result.findings[0].kind == "invalid", text


def test_a_damaged_report_is_refused_or_rendered(check, tmp_path):
    path, refused = str(tmp_path / "r.json"), 0
    json_report.write(Report(list(check(SPEC.replace("[4, 6]", "[4, 9]")).values())), path)
    whole = json.loads((tmp_path / "r.json").read_text())
    for text in [*damaged(whole, 200), json.dumps(whole | {"seconds": "inf"})]:
        (tmp_path / "r.json").write_text(text)
        try:
            report = merge.merge([path])
        except InputError:
            refused += 1
            continue
        for form in (json_report, junit, markdown):
            form.write(report, str(tmp_path / "again"))
    assert 50 < refused < 200


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file system that takes any bytes as a name")
def test_odd_text_survives_the_files_that_are_read_back(check, write, tmp_path):
    (result,) = check(write(SPEC, os.fsdecode(b"caf\xe9.yaml"))).values()
    json_report.write(Report([result]), path := str(tmp_path / "r.json"))
    assert merge.read(path).results[0].id == "caf\\xe9::caf\\xe9"
    failure = Result("a::\N{GRINNING FACE}\x85", "Add", "torch", "crash", reason="\N{GRINNING FACE}\n\u2028")
    known.write(path := str(tmp_path / "known.yaml"), [failure], known.KnownFailures())
    assert [(entry.pattern, entry.reason) for entry in known.KnownFailures(path).entries] == [
        (failure.id, failure.reason)
    ]


@pytest.mark.parametrize(
    ("rest", "code", "printed"),
    [
        ("run -e python:k.py <&- >&- 2>&-", 0, ""),
        ("--help >/dev/full", 2, "error: output: No space left on device\n"),
        ("run absent 2>/dev/full", 2, ""),
        ("run --json /dev/stdout >log && grep -c '\"results\"\\|1 pass in' log >&2", 0, "2\n"),
    ],
)
def test_closed_and_full_streams(write, tmp_path, rest, code, printed):
    write(SPEC)
    write("def Add(a, b): return a + b", "k.py")
    done = subprocess.run(
        ["sh", "-c", f'"$0" -m vxcheck {rest}', sys.executable], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (code, printed)
