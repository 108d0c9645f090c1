"""Every report format, with hostile names."""

import json
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from vxcheck.reports import schemas

ROOT = Path(__file__).parents[2]
NAMES = ['<b>&"]]>', "[red]", "../x", "</script><img src=x onerror=alert(1)>", "@DATA@ | `a` é", "/abs", "..", "A", "a"]
SPEC = f"""
op: Add
inputs: [[[1, 2, 3], [4, 5, 6]], [1]]
golden: [[2, 3, 4], [5, 6, nan]]
tolerance: exact
cases:
  - {{name: $name, matrix: {{name: {json.dumps(NAMES)}}}}}
  - {{name: "bell\\a\\n::warning::x", skip: "why <not>"}}
  - {{name: fine, golden: [[2, 3, 4], [5, 6, 7]]}}
  - {{name: known, xfail: later}}
  - {{name: crash, op: Sub}}
"""
KERNELS = "import os\ndef Add(a, b): return a + b\ndef Sub(a, b): print('\\x1b[2J\\0]]>'); os.abort()"


@pytest.fixture
def ran(cli, write):
    write(SPEC)
    write(KERNELS, "k.py")
    formats = ["--junit", "r.xml", "--html", "r.html", "--markdown", "r.md", "--save", "out/saved"]
    return cli(
        "run", "-e", "python:k.py", *formats, env=os.environ | {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": "."}
    )


def test_names_stay_text_and_inside_the_output_folder(ran, cli, tmp_path):
    ids = [result["id"] for result in ran.report["results"]]
    assert ran.report["summary"] == {"pass": 1, "fail": len(NAMES), "crash": 1, "xfail": 1, "skip": 1}
    assert all(f"FAIL case::{name}[" in ran.output for name in NAMES) and "\x1b" not in ran.output
    commands = [line for line in ran.output.splitlines() if line.lstrip().startswith("::")]
    assert len(commands) == len(NAMES) + 1
    assert commands[0].startswith("::error file=specs/case.yaml,line=6,title=case%3A%3A<b>")

    tests = ElementTree.parse(tmp_path / "r.xml").getroot()
    assert (tests.get("tests"), tests.get("failures"), tests.get("errors")) == (str(len(ids)), str(len(NAMES)), "1")
    assert [case.get("name") for case in tests.iter("testcase")][: len(NAMES)] == ids[: len(NAMES)]
    assert not re.search(r"https?:|url\(|@import|<link", (tmp_path / "r.html").read_text())
    assert "SIGABRT" in next(tests.iter("error")).get("message")

    markdown_it = pytest.importorskip("markdown_it")
    page = markdown_it.MarkdownIt().enable("table").render((tmp_path / "r.md").read_text())
    assert not re.search("<(b|img|script|a)[ >]", page) and "FAIL case::[red][name=[red]]" in page

    assert [path.name for path in (tmp_path / "out").iterdir()] == ["saved"]
    assert len({str(path).lower() for path in (tmp_path / "out/saved/case").glob("*/case.json")}) == len(ids)
    assert cli("diff", "out/saved").statuses == ran.statuses


def test_junit_meets_the_schema(ran, tmp_path):
    """JUNIT_XSD names junit-10.xsd of Jenkins' xUnit plugin, which .ci/run provides."""
    schema = os.environ.get("JUNIT_XSD") or pytest.skip("JUNIT_XSD is not set")
    pytest.importorskip("xmlschema").validate(tmp_path / "r.xml", schema)


def test_a_run_that_checks_nothing_is_not_green_in_junit(cli, write, tmp_path):
    write("op: Neg\ninputs: [1]\ngolden: reference")
    assert cli("run", "--junit", "r.xml").code == 3
    assert ElementTree.parse(tmp_path / "r.xml").getroot().get("errors") == "1"


def test_json_is_strict_meets_its_schema_and_reads_back(ran, cli, tmp_path):
    json.dumps(ran.report, allow_nan=False)
    pytest.importorskip("jsonschema").validate(ran.report, schemas.report())
    (tmp_path / "first.json").write_text(json.dumps(ran.report))
    again = cli("report", "first.json", "--html", "again.html")
    assert (again.code, again.report) == (ran.code, ran.report | {"merged": True})
    assert cli("report", "specs/case.yaml").code == 2


def test_the_spec_schema_takes_the_shipped_specs_and_refuses_a_misspelling():
    validator = pytest.importorskip("jsonschema").Draft7Validator(schemas.spec())
    for path in sorted(ROOT.glob("specs/**/*.yaml"))[::4]:
        validator.validate(yaml.load(path.read_bytes(), yaml.CSafeLoader))
    for wrong in ({"tolerence": "exact"}, {"op": "Cnov"}, {"cases": [{"inputs": [{"shap": [1]}]}]}):
        assert not validator.is_valid(wrong)


@pytest.mark.parametrize(
    ("file", "command"),
    [("spec.schema.json", "schema spec"), ("report.schema.json", "schema report"), ("ops.md", "ops --markdown")],
)
def test_published_files_are_current(cli, file, command):
    assert (ROOT / "docs" / file).read_text() == cli(*command.split()).output, f"run: vxcheck {command} > docs/{file}"
