"""The report files of one command: what they may replace, and how none outlives a run that failed."""

from __future__ import annotations

import contextlib
import importlib
import os
import re
from collections.abc import Iterable, Mapping

from vxcheck.errors import InputError, Where
from vxcheck.reports import github
from vxcheck.verdict.result import Report

_SIGNATURES = {
    "json": rb'\s*\{\s*"vxcheck":\s*\d+,\s*"summary":',
    "junit": rb'<\?xml [^>]*>\s*<testsuites name="vxcheck"',
    "html": rb"(?s)<!doctype html>.*<title>vxcheck report</title>",
    "markdown": rb"## vxcheck: ",
}
_HEAD_BYTES = 1000
UNFINISHED = "the run did not finish"


def claim(paths: Mapping[str, str], inputs: Iterable[str], merging: bool) -> dict[str, InputError]:
    """Mark each earlier report as unfinished, so that not even kill -9 leaves it to pass for this run's.

    `paths` are by format. Returns why a file may not be replaced, for each of those.
    """
    taken = [path for path in inputs if os.path.isfile(path)]
    refused = {}
    for name, path in paths.items():
        if not _is_replaced(name, path):
            continue
        in_use = any(_same_file(path, other) for other in taken)
        taken.append(path)
        if in_use or not _may_replace(name, path):
            what = "in use" if in_use else f"not a {name} report of vxcheck's"
            problem = f"--{name} would overwrite this file, which is {what}"
            refused[name] = InputError(f"{problem}; give the report a name of its own", Where(path))
        elif os.path.isfile(path) and (failed := write(Report(errors=[UNFINISHED], merged=merging), {name: path})):
            refused[name] = failed[0]
    return refused


def write(report: Report, paths: Mapping[str, str]) -> list[InputError]:
    """Write every report that can be. If one cannot, the others say so, and `report` has the error too."""
    errors: list[InputError] = []
    # What cannot be written twice comes last.
    left = sorted(paths, key=lambda name: not _is_replaced(name, paths[name]))
    written: list[str] = []
    while left:
        name = left.pop(0)
        try:
            importlib.import_module(f"vxcheck.reports.{name}").write(report, paths[name])
            written += [name] * _is_replaced(name, paths[name])
        except InputError as error:
            errors.append(error)
            report.errors.append(str(error))
            left, written = written + left, []
            _remove(name, paths[name])
    return errors


def _is_replaced(name: str, path: str) -> bool:
    """Not a pipe, a device or a file that is appended to."""
    streams = path.startswith("/dev/std") or (name == "markdown" and github.is_step_summary(path))
    return not streams and (os.path.isfile(path) or not os.path.exists(path))


def _same_file(first: str, second: str) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return os.path.normcase(os.path.realpath(first)) == os.path.normcase(os.path.realpath(second))


def _may_replace(name: str, path: str) -> bool:
    """An earlier report in that format, or an empty file, as mktemp makes."""
    try:
        with open(path, "rb") as stream:
            head = stream.read(_HEAD_BYTES)
    except OSError:
        return not os.path.exists(path)
    return not head or re.match(_SIGNATURES[name], head) is not None


def _remove(name: str, path: str) -> None:
    """A full disk still lets a file be emptied or removed."""
    if _is_replaced(name, path) and os.access(path, os.W_OK) and _may_replace(name, path):
        with contextlib.suppress(OSError):
            os.truncate(path, 0)
            os.remove(os.path.realpath(path))
