"""The examples in the manual."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from vxcheck import limits
from vxcheck.cli import vxcheck as commands
from vxcheck.verdict.result import STATUSES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    """Each fenced block's language, mark and text."""
    return re.findall(r"^```(\w*) *(.*)\n((?:.*\n)*?)```$", page.read_text(), re.MULTILINE)


def shell(script, folder, **more):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | more
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"


def play(page, folder):
    for language, mark, text in blocks(page):
        for package in re.findall(r"^import (onnx|torch)$", text, re.MULTILINE):
            pytest.importorskip(package)
        if mark == "fails":
            shell(f"code=0; {text.strip()} || code=$?; test $code = 1", folder)
        elif mark.startswith("file="):
            (folder / mark.removeprefix("file=")).write_text(text)
        elif mark == "run":
            if re.search(r"^cc ", text, re.MULTILINE) and not shutil.which("cc"):
                pytest.skip("no C compiler")
            shell(text if language == "sh" else f"python -c {shlex.quote(text)}", folder)


@pytest.mark.parametrize("page", [p for p in PAGES if any(b[1] == "run" for b in blocks(p))], ids=lambda p: p.name)
def test_marked_examples_run(page, tmp_path):
    play(page, tmp_path)


@every_page
def test_specs_pass_commands_parse_and_links_lead_somewhere(page, check):
    for language, mark, text in blocks(page):
        keys = set(re.findall(r"\b(op|golden|inputs):", text))
        if language == "yaml" and not mark and len(keys) == 3 and "file:" not in text and "frozen" not in text:
            assert {result.status for result in check(text).values()} <= {"pass", "unchecked"}, text
        for line in re.findall(r"^(?:\$ )?vxcheck (\w+ .*)", text.replace("\\\n", ""), re.MULTILINE):
            name, *words = shlex.split(re.split(r" [|>&]", line)[0], comments=True)
            context = click.Context(commands)
            commands.get_command(context, name).make_parser(context).parse_args(words)
    for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text()):
        assert (page.parent / target).exists(), target


@pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
def test_the_board_wrapper_with_a_stand_in_for_adb(tmp_path):
    (wrapper,) = (text for _, mark, text in blocks(ROOT / "docs/your-kernel.md") if mark == "file=on_board.sh")
    (tmp_path / "on_board.sh").write_text(wrapper.replace("/data/local/tmp", "board"))
    (tmp_path / "adb").write_text('#!/bin/sh\nverb=$1; shift\nif [ $verb = shell ]; then "$@"; else cp -R "$@"; fi\n')
    build = "vxcheck init c; mkdir board; cc kernel.c vxcheck_main.c -lm -o board/kernel; chmod +x adb"
    shell(f"{build}; PATH=$PWD:$PATH vxcheck run -e 'exec:sh on_board.sh' -j 1", tmp_path)


def test_adding_an_op_takes_one_source_file_and_one_spec(tmp_path):
    play(ROOT / "docs/contributing.md", tmp_path)
    shutil.copytree(ROOT / "vxcheck", tmp_path / "vxcheck")
    shell("cat new_op.py >> vxcheck/ops/timvx/elementwise.py; python -m vxcheck run new_op.yaml", tmp_path)


def test_the_page_of_commands_is_complete():
    words = set(re.findall(r"`([\w-]+)", (ROOT / "docs/commands.md").read_text()))
    context = click.Context(commands)
    for name in commands.list_commands(context):
        options = [each for each in commands.get_command(context, name).params if isinstance(each, click.Option)]
        assert {name, *STATUSES, *(flag for each in options for flag in each.opts + each.secondary_opts)} <= words


def test_the_stated_limits_are_the_codes():
    page = (ROOT / "docs/limits.md").read_text()
    for name, value in vars(limits).items():
        if name.isupper():
            forms = [f"{value:,}", f"{value >> 20:,} MiB", f"{value >> 30} GiB"]
            assert any(f"| {form}" in page for form in forms), name
